"""The operands of CUDA's own functions, which numba-cuda-mlir would convert without their signs."""

from typing import Any

from numba_cuda_mlir import cuda

from ...._types import I64
from ..frontend import types
from ..writer import Value
from . import functions

# For a short integer, these count other bits than numba-cuda's do.
_OF_WORDS = (cuda.clz, cuda.brev)
_atomic = cuda.atomic
_EXACT = (
    _atomic.add,
    _atomic.sub,
    _atomic.and_,
    _atomic.or_,
    _atomic.xor,
    _atomic.exch,
    _atomic.cas,
)
# These compare all integers as signed ones, and `min` and `max` replace a NaN.
_ORDERING = (_atomic.min, _atomic.max, _atomic.nanmin, _atomic.nanmax)
_WRAPPING = (_atomic.inc, _atomic.dec)


def converts(function: Any) -> bool:
    """Whether `operands` takes this function."""
    return function in (cuda.fma, cuda.cbrt, cuda.selp, *_OF_WORDS, *_EXACT, *_ORDERING, *_WRAPPING)


def operands(w: Any, function: Any, result: Any, values: list[Value]) -> list[Value]:
    """In the types that the function computes in. `w` is the MlirWriter."""
    c = w.arithmetic
    if function in (cuda.fma, cuda.cbrt):
        return [c.cast(x, result) for x in values]
    if function is cuda.selp:
        return [c.cast(values[0], types.boolean), *(c.cast(x, result) for x in values[1:])]
    if function in _OF_WORDS:
        if values[0].kind.bitwidth < 32:
            raise functions.refusal(f"{function.__name__} of {values[0].kind}")
        return values

    array, index, *items = values
    kind = array.kind.dtype
    unsigned = isinstance(kind, types.Integer) and not kind.signed
    if function in _WRAPPING or (function in _ORDERING and unsigned):
        raise functions.refusal(f"atomic.{function.__name__} of {kind}")
    if function in (_atomic.min, _atomic.max) and isinstance(kind, types.Float):
        name = function.__name__
        raise functions.refusal(f"atomic.{name} of {kind}, but it can use atomic.nan{name}")
    return [array, _from_start(w, array, index), *(c.cast(x, kind) for x in items)]


def _from_start(w: Any, array: Value, index: Value) -> Value:
    """An index whose members are not negative."""
    c = w.arithmetic
    parts = c.parts(index) if isinstance(index.kind, types.BaseTuple) else [index]
    if len(parts) != array.kind.ndim:
        raise functions.refusal(f"{index.kind} as an index of {array.kind}")
    places = []
    for axis, part in enumerate(parts):
        code = c.cast(part, types.int64).code
        negative = w.icmp_signed("<", code, w.constant(I64, 0))
        code = w.select(negative, w.add(code, w.length(array, axis)), code)
        places.append(Value(types.int64, code))
    return c.pack(places)  # type: ignore[no-any-return]
