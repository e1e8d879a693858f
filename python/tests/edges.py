"""The values at the edges of each type, and a comparison that knows NaN and the sign of zero."""

import ml_dtypes
import numpy as np

BF16 = np.dtype(ml_dtypes.bfloat16)
DTYPES = [*map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()), BF16]  # noqa: SIM905


def edges(dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        some = {0, 1, 2, 3, 7, 8 * dtype.itemsize, 100, 2**24 + 1, 2**60 + 1, 2**63 + 3, -1, -2, -7}
        return np.array(sorted(n for n in {*some, low, low + 1, high} if low <= n <= high), dtype)
    if dtype.kind == "c":
        finite = [0, 1, -2, 3, 0.5 + 0.25j, -1.5 + 2j, 2 - 3j, 2 + 1j, 0.75j, -0.3 - 0.1j]
        return np.array([*finite, complex(np.nan, 1), complex(1, np.nan), np.inf], dtype)
    limits = ml_dtypes.finfo(dtype)
    some = [0.0, -0.0, 1, -1, 0.1, 0.5, -0.75, 2, 2.5, -3, 3.5, 7, 100, np.inf, -np.inf, np.nan]
    return np.array([*some, limits.max, limits.smallest_subnormal], dtype)


def all_pairs(first, second):
    return tuple(x.ravel() for x in np.meshgrid(edges(first), edges(second)))


def differs(found, wanted, ulps=0):
    """Where two arrays of one type differ. With no `ulps`, the signs of real zeros count."""
    if wanted.dtype.kind in "biu":
        return found != wanted
    limits = ml_dtypes.finfo(wanted.dtype)
    wide = "c16" if wanted.dtype.kind == "c" else "f8"
    found, wanted = found.astype(wide), wanted.astype(wide)
    if ulps >= 1 and wide == "f8":
        # Infinity is the neighbour of the largest number.
        found, wanted = (x.clip(-float(limits.max), float(limits.max)) for x in (found, wanted))
    with np.errstate(all="ignore"):
        unit = np.maximum(float(limits.eps) * abs(wanted), float(limits.smallest_subnormal))
        close = (found == wanted) | (np.isfinite(wanted) & (abs(found - wanted) <= ulps * unit))
    if not ulps and wide == "f8":
        close &= np.signbit(found) == np.signbit(wanted)
    return ~(close | (np.isnan(found) & np.isnan(wanted)))
