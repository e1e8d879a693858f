"""NumPy's dtypes as the C library's types. A struct is a structured dtype with C's layout."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from . import _core

DType: TypeAlias = np.dtype[Any]

BOOL = np.dtype(np.bool_)
U8 = np.dtype(np.uint8)
I32 = np.dtype(np.int32)
U32 = np.dtype(np.uint32)
I64 = np.dtype(np.int64)
U64 = np.dtype(np.uint64)
F32 = np.dtype(np.float32)
F64 = np.dtype(np.float64)
F16 = np.dtype(np.float16)
BF16: DType = np.dtype(ml_dtypes.bfloat16)
E4M3: DType = np.dtype(ml_dtypes.float8_e4m3fn)
E5M2: DType = np.dtype(ml_dtypes.float8_e5m2)
# The floats that are only stored. Arithmetic on them is in float32.
NARROW = frozenset({F16, BF16, E4M3, E5M2})

# In the order of wf_type_kind.
BUILTINS: list[DType] = [
    *map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f2".split()),  # noqa: SIM905
    BF16,
    *map(np.dtype, ["f4", "f8", "c8", "c16"]),
    E4M3,
    E5M2,
]
_OPAQUE, _STRUCT = 16, 17
_BUILTIN_KINDS = [*range(1, _OPAQUE), 18, 19]
_MAX_MEMBERS = 255
# A union of these would be made anew in each test, and every operand of a call is tested.
_SPELLINGS = np.dtype, type, str


def members(dtype: DType) -> list[DType]:
    """The fields of a struct, or the rows of a subarray. Other types have none."""
    if dtype.subdtype is None:
        return [dtype[name] for name in dtype.names or ()]
    base, (rows, *rest) = dtype.subdtype
    if rows > _MAX_MEMBERS:
        raise ValueError(f"a field of {rows} items is above the limit of {_MAX_MEMBERS}")
    return [np.dtype((base, tuple(rest)))] * rows


def alignment(dtype: DType) -> int:
    """As on the device, where a complex number is aligned to its whole size."""
    return max(map(alignment, members(dtype)), default=min(dtype.itemsize & -dtype.itemsize, 16))


def offsets(parts: Iterable[DType]) -> list[int]:
    """Where C puts each member, and then where the last one ends."""
    found, end = [], 0
    for part in parts:
        found.append(end + -end % alignment(part))
        end = found[-1] + part.itemsize
    return [*found, end]


@lru_cache(1024)
def struct(parts: tuple[DType, ...], names: tuple[str, ...] | None = None) -> DType:
    """With no names it is a tuple, whose fields have NumPy's default names."""
    if not parts or not all(part.itemsize for part in parts):
        raise ValueError("a struct needs at least one field, and each field a size")
    *starts, end = offsets(parts)
    layout: Any = {
        "names": names or [f"f{i}" for i in range(len(parts))],
        "formats": parts,
        "offsets": starts,
        "itemsize": end + -end % max(map(alignment, parts)),
    }
    made: DType = np.dtype(layout, align=True)
    return made


def is_tuple(dtype: DType) -> bool:
    return all(name == f"f{i}" for i, name in enumerate(dtype.names or ()))


def is_real_float(dtype: DType) -> bool:
    return dtype.kind == "f" or dtype in NARROW


def has_floats(dtype: DType) -> bool:
    return is_real_float(dtype) or dtype.kind == "c" or any(map(has_floats, members(dtype)))


def has_doubles(dtype: DType) -> bool:
    return dtype in (F64, np.complex128) or any(map(has_doubles, members(dtype)))


def fits(value: int, dtype: DType) -> bool:
    """Whether an integer type has this value."""
    return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)


@lru_cache(1024)
def widened(dtype: DType) -> DType:
    """The type with float32 in the place of each narrower float, in a struct too."""
    if dtype.subdtype is not None:
        return np.dtype((widened(dtype.base), dtype.shape))
    parts = members(dtype)
    wider = [*map(widened, parts)]
    if wider != parts:
        return struct(tuple(wider), dtype.names)
    return F32 if dtype in NARROW else dtype


def promote(*operands: Any) -> DType:
    """NumPy's rule. Where it has none, for bfloat16 and 8-bit floats, those count as float32."""
    if all(isinstance(x, np.dtype) and x == operands[0] for x in operands):
        same: DType = operands[0]
        return same
    # Before 0.7, ml_dtypes would take a Python float for a float64.
    strong = [x for x in operands if type(x) not in (float, int)]
    if strong and all(isinstance(x, np.dtype) and x == strong[0] and x in NARROW for x in strong):
        narrow: DType = strong[0]
        return narrow
    try:
        return np.result_type(*operands)
    except np.exceptions.DTypePromotionError:
        return np.result_type(
            *(F32 if x is BF16 or x is E4M3 or x is E5M2 else x for x in operands)
        )


def as_dtype(spec: Any) -> DType:
    """From anything that NumPy takes, a gpu_struct, or one of PyTorch's dtypes."""
    if type(spec).__module__ == "torch":
        spec = str(spec).removeprefix("torch.")
    return TYPES[np.dtype(spec)].dtype


def is_dtype(spec: object) -> bool:
    return isinstance(spec, _SPELLINGS) or type(spec).__name__ == "dtype"


def pack(value: Any, dtype: DType) -> bytes:
    """A host value as the bytes of an item. A struct is given member by member."""
    value = getattr(value, "_record", value)
    if isinstance(value, np.ndarray) and dtype.subdtype is None:
        if value.size != 1:
            raise ValueError(f"one value is needed, not an array of shape {value.shape}")
        value = value.ravel()[0]
    parts = members(dtype)
    if not parts:
        return np.array(value, dtype).reshape(()).tobytes()
    value = value.item() if isinstance(value, np.void) else value
    if not isinstance(value, Sequence | np.ndarray) or len(value) != len(parts):
        raise TypeError(f"{value!r} does not give the {len(parts)} members of {dtype}")
    packed = bytearray(dtype.itemsize)
    for i, (part, start) in enumerate(zip(parts, offsets(parts), strict=False)):
        packed[start : start + part.itemsize] = pack(value[i], part)
    return bytes(packed)


class _Types(dict[Any, _core.Type]):
    """By dtype, and the built-in ones by their wf_type_kind too."""

    def __missing__(self, dtype: DType) -> _core.Type:
        parts = members(dtype)
        if dtype.kind in "mM":
            raise TypeError(
                f"the dtype {dtype} is not supported: view it as int64, in which NaT is the least"
            )
        if dtype.names and dtype != struct(tuple(parts), dtype.names):
            raise TypeError(f"{dtype} does not have C's layout: use gpu_struct(dtype).dtype")
        if not parts and (dtype.type is not np.void or dtype.itemsize == 0):
            raise TypeError(f"the dtype {dtype} is not supported")
        kind = _STRUCT if parts else _OPAQUE
        made = _core.Type.create(dtype, kind, parts, dtype.itemsize, alignment(dtype))
        return self.setdefault(dtype, made)


TYPES = _Types()
for _kind, _dtype in zip(_BUILTIN_KINDS, BUILTINS, strict=True):
    TYPES[_kind] = TYPES[_dtype] = _core.Type.create(_dtype, _kind, [], _dtype.itemsize, 0)
