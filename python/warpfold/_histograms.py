"""Histogram and bincount. Their edges are worked out on the host, by NumPy."""

from operator import index
from typing import Any

import numpy as np

from ._core import Array, array, run
from ._libraries import empty, is_device_array, to_device, to_host
from ._nodes import advanced, converted, copy, mapped, zipped
from ._operands import GpuArray
from ._operators import MINMAX, Operator
from ._types import BF16, BOOL, F32, F64, I64, U8, as_dtype, is_real_float, pack, struct

# wf_binning and wf_histogram_desc.flags.
_EDGES, _INDEX = 1, 2
_CLOSED = 1

# NumPy rounds the edges of narrow floats to their type, which leaves them a little uneven. This
# guesses the bin as if they were even, and steps from there.
_NEARLY_EVEN = """
    const auto* edges = reinterpret_cast<const float*>(state.f0);
    const int last = state.f1 - 1;
    if (!(a >= __ldg(edges) && a <= __ldg(edges + last + 1))) return -1;
    int bin = min(static_cast<int>(fminf((a - __ldg(edges)) * state.f2, 2e9f)), last);
    while (a < __ldg(edges + bin)) --bin;
    while (bin < last && a >= __ldg(edges + bin + 1)) ++bin;
    return bin;"""


def _extremes(x: Array) -> np.ndarray[Any, Any]:
    """The minimum and the maximum, or nothing if there are no items."""
    if x.size == 0:
        return np.empty(0, x.dtype)
    both = empty((2,), x.dtype, x)
    run(
        "reduce", {"in": x, "out": zipped([both, advanced(both, 1)]), "op": MINMAX, "count": x.size}
    )
    return to_host(both)


def _weights_for(x: Array, weights: GpuArray | None) -> Array | None:
    given = None if weights is None else array(weights)
    if given is not None and given.shape != x.shape:
        raise ValueError(f"the weights have the shape {given.shape}, but the samples {x.shape}")
    return given


def _edges_for(x: Array, bins: Any, range: Any) -> np.ndarray[Any, Any]:
    if isinstance(bins, str):
        raise TypeError(f"estimators such as {bins!r} are not supported: give a number of bins")
    if is_device_array(bins):
        given = array(bins)
        bins = to_host(
            given if given.dense else copy(given, empty(given.shape, given.dtype, given))
        )
    samples = _extremes(x) if range is None and np.ndim(bins) == 0 else np.empty(0, x.dtype)
    known = U8 if x.dtype == BOOL else F32 if x.dtype == BF16 else x.dtype
    return np.histogram_bin_edges(samples.astype(known), bins, range)


def histogram(
    a: GpuArray,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: GpuArray | None = None,
) -> tuple[GpuArray, GpuArray]:
    """The counts and the edges, as `numpy.histogram`. `bins` is a number, or edges on either side.

    It waits for the GPU if it must find the range, read the edges, or compute a density.
    """
    x = array(a)
    if x.dtype.kind == "c" or x.dtype.names:
        raise TypeError(f"a histogram needs real samples, not {x.dtype}")
    weighted = _weights_for(x, weights)
    edges = _edges_for(x, bins, range)
    device_edges = to_device(edges, x)
    counts = empty((max(edges.size - 1, 0),), I64 if weighted is None else weighted.dtype, x)

    fields: dict[str, Any] = {"in": x, "flags": _CLOSED}
    if len(getattr(bins, "shape", None) or np.shape(bins)) == 1:
        exact = converted(device_edges, F64) if is_real_float(x.dtype) else device_edges
        fields.update(binning=_EDGES, edges=exact)
    elif edges.dtype == F64:
        fields.update(bounds=F64, lower=pack(edges[0], F64), upper=pack(edges[-1], F64))
    else:
        table = device_edges if edges.dtype == F32 else to_device(edges.astype(F32), x)
        scale = min(counts.size / (float(edges[-1]) - float(edges[0])), 1e38)
        state = np.array((table.data, counts.size, scale), struct((I64, as_dtype("i4"), F32)))
        indices = mapped(x, Operator(_NEARLY_EVEN, state=state), as_dtype("i4"))
        fields = {"in": indices, "binning": _INDEX}
    if counts.size:
        fields.update(out=counts, weights=weighted, count=x.size, bin_count=counts.size)
        run("histogram", fields)
    if density:
        found = to_host(counts)
        counts = to_device(found / np.diff(edges).astype(F64) / found.sum(), x)
    return counts.owner, device_edges.owner


def bincount(x: GpuArray, /, weights: GpuArray | None = None, minlength: int = 0) -> GpuArray:
    """How often each integer from 0 up occurs, as `numpy.bincount`. It waits for the largest."""
    samples = array(x)
    if samples.dtype.kind not in "biu":
        raise TypeError(f"bincount needs integers, not {samples.dtype}")
    if samples.ndim != 1:
        raise ValueError(f"bincount needs an array of one dimension, not of shape {samples.shape}")
    weighted = _weights_for(samples, weights)
    lowest, highest = map(int, _extremes(samples)) if samples.size else (0, -1)
    if lowest < 0 or index(minlength) < 0:
        raise ValueError("bincount takes no negative items, and no negative minlength")
    bins = max(highest + 1, index(minlength))
    if bins >= 2**31:
        raise ValueError(f"{bins} bins are above the limit of 2^31 - 1")
    counts = empty((bins,), I64 if weighted is None else F64, samples)
    if bins:
        fields = {"in": samples, "out": counts, "weights": weighted and converted(weighted, F64)}
        run("histogram", {**fields, "binning": _INDEX, "count": samples.size, "bin_count": bins})
    return counts.owner
