"""The functions of Python and NumPy that arithmetic.py leaves to Numba.

numba-cuda-mlir has its own for many, but some give other values than NumPy's: it sums an array in
the type of its items, for one. So those that an operator may use are all here.
"""

import cmath
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ...._types import BOOL, F32, I64
from ..frontend import UnsupportedError, as_dtype, types
from ..scalars import DTYPES, described, number_of
from ..writer import Value
from . import loops

_I32 = np.dtype(np.int32)
_FLOAT_INSTRUCTIONS = {
    operator.add: "fadd",
    operator.sub: "fsub",
    operator.mul: "fmul",
    operator.truediv: "fdiv",
    operator.neg: "fneg",
}
_FACTORS: dict[Any, float] = {math.degrees: 180 / math.pi, math.radians: math.pi / 180}
# libdevice's names for a float64 and a float32, where they are not those of `math`, and with an f.
_LIBDEVICE: dict[Any, tuple[str, str]] = {
    abs: ("fabs", "fabsf"),
    round: ("llrint", "llrintf"),
    math.gamma: ("tgamma", "tgammaf"),
    math.isnan: ("isnand", "isnanf"),
    math.isinf: ("isinfd", "isinff"),
    math.isfinite: ("isfinited", "finitef"),
}
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_IDENTITIES = {operator.is_: operator.eq, operator.is_not: operator.ne}
# The reductions of an array. Its methods of the same names are these too.
FOLDS: dict[Any, np.ufunc] = {
    np.sum: np.add,
    np.prod: np.multiply,
    np.min: np.minimum,
    np.max: np.maximum,
    np.any: np.logical_or,
    np.all: np.logical_and,
}


def refusal(what: str) -> Exception:
    error: Exception = UnsupportedError(f"with numba-cuda-mlir, an operator cannot use {what}")
    return error


def call(w: Any, function: Any, result: Any, *values: Value) -> Any:
    """The code of `function(*values)`, which has the type `result`. `w` is the MlirWriter."""
    kinds = [x.kind for x in values]
    if function in _IDENTITIES or (function in _IDENTITIES.values() and types.none in kinds):
        made = _identical(w, _IDENTITIES.get(function, function), *values)
    elif kinds and all(isinstance(kind, types.EnumMember) for kind in kinds):
        made = _of_numbers(
            w, function, result, *(w.arithmetic.cast(x, x.kind.dtype) for x in values)
        )
    elif kinds and None not in map(number_of, kinds):
        made = _of_numbers(w, function, result, *values)
    elif kinds and isinstance(kinds[0], types.BaseTuple):
        made = _of_tuple(w, function, result, *values)
    elif kinds and isinstance(kinds[0], types.Array):
        made = _of_array(w, function, result, *values)
    else:
        made = None
    if made is None:
        raise refusal(f"{function.__name__} of {' and '.join(map(described, kinds)) or 'nothing'}")
    return w.cast(made.code, made.kind, result)


def _identical(w: Any, equality: Any, a: Value, b: Value) -> Value | None:
    if types.none in (a.kind, b.kind):
        other = b if a.kind == types.none else a
        if isinstance(other.kind, types.Optional):
            same = w.not_(w.extract_value(other.code, 1))
        else:
            same = w.constant(BOOL, other.kind == types.none)
        return Value(types.boolean, same if equality is operator.eq else w.not_(same))
    singletons = isinstance(a.kind, types.Boolean | types.EnumMember)
    if singletons and types.unliteral(a.kind) == types.unliteral(b.kind):
        return Value(types.boolean, call(w, equality, types.boolean, a, b))
    return None


def _of_numbers(w: Any, function: Any, result: Any, *values: Value) -> Value | None:
    c, x = w.arithmetic, values[0]
    if function in (bool, operator.not_):
        truth = c.cast(x, types.boolean)
        return Value(types.boolean, w.not_(truth.code)) if function is operator.not_ else truth
    if function is complex and len(values) == 1 or function in (int, float):
        return x
    if function is complex and not any(isinstance(v.kind, types.Complex) for v in values):
        return Value(result, w.complex(*(c.cast(v, result.underlying_float).code for v in values)))
    if function is range:
        return w.lowering.natively(function, result, *values)  # type: ignore[no-any-return]
    if getattr(cmath, function.__name__, None) is function:
        return _of_cmath(w, function, result, *values)
    code = None
    if isinstance(x.kind, types.Complex):
        code = _of_complex(w, function, *values)
    elif isinstance(x.kind, types.Float):
        code = _of_floats(w, function, result, *values)
    if code is not None:
        return Value(result, code)
    # What is left are the operands that Numba has converted, such as the members of an IntEnum.
    return c.call(function, *values) if c.computes(function, *values) else None


def _of_floats(w: Any, function: Any, result: Any, x: Value, *others: Value) -> Any:
    dtype, codes = as_dtype(x.kind), [value.code for value in (x, *others)]
    if function in _FLOAT_INSTRUCTIONS:
        return getattr(w, _FLOAT_INSTRUCTIONS[function])(*codes)
    if function is operator.pos:
        return x.code
    if function in _FACTORS:
        return w.fmul(x.code, w.constant(dtype, _FACTORS[function]))
    if function not in _LIBDEVICE and getattr(math, function.__name__, None) is not function:
        return None
    names = _LIBDEVICE.get(function, (function.__name__, f"{function.__name__}f"))
    name = f"__nv_{names[dtype == F32]}"
    if isinstance(result, types.BaseTuple):
        second = w.reserve(result[1])
        return w.call(name, dtype, x.code, second), w.load(second, result[1])
    if result == types.boolean:
        return w.cast(w.call(name, _I32, *codes), types.int32, result)
    return w.call(name, as_dtype(result), *codes)


def _of_complex(w: Any, function: Any, *values: Value) -> Any:
    parts = [w.members(x.code) for x in values]
    if function in (operator.add, operator.sub, operator.neg):
        return w.complex(*map(getattr(w, _FLOAT_INSTRUCTIONS[function]), *parts))
    if function is operator.mul:
        (a, b), (x, y) = parts
        return w.complex(w.fsub(w.fmul(a, x), w.fmul(b, y)), w.fadd(w.fmul(a, y), w.fmul(b, x)))
    if function is abs:
        part = values[0].kind.underlying_float
        return _of_floats(w, math.hypot, part, *(Value(part, code) for code in parts[0]))
    if function is operator.truediv:
        return w.arithmetic.call(np.divide, *values).code
    return values[0].code if function is operator.pos else None


def _of_cmath(w: Any, function: Any, result: Any, *values: Value) -> Value | None:
    """By the ufuncs. Those of numba-cuda-mlir overflow early, and lose small parts."""
    call: Callable[..., Value] = w.arithmetic.call
    if function is cmath.rect:
        radius, angle = (w.arithmetic.cast(x, result.underlying_float) for x in values)
        parts = [w.fmul(radius.code, call(f, angle).code) for f in (np.cos, np.sin)]
        return Value(result, w.complex(*parts))
    single = all(x.kind in (types.float32, types.complex64) for x in values)
    single &= result not in (types.float64, types.complex128, types.UniTuple(types.float64, 2))
    kind = types.complex64 if single else types.complex128
    z, *others = (w.arithmetic.cast(x, kind) for x in values)
    if function in (cmath.phase, cmath.polar):
        real, imaginary = (Value(kind.underlying_float, code) for code in w.members(z.code))
        angle = call(np.arctan2, imaginary, real)
        return angle if function is cmath.phase else w.arithmetic.pack([call(abs, z), angle])
    if function is cmath.log and others:
        return call(np.divide, call(np.log, z), call(np.log, *others))
    ufunc = getattr(np, function.__name__, None)
    return call(ufunc, z) if isinstance(ufunc, np.ufunc) else None


def _of_tuple(w: Any, function: Any, result: Any, x: Value, *others: Value) -> Value | None:
    c = w.arithmetic
    items = c.parts(x)
    if function is tuple:
        return x
    if function in (len, bool):
        return Value(types.int64, w.length(x))
    if len(others) != 1:
        return None
    (other,) = others
    if function is operator.getitem and isinstance(other.kind, types.Integer):
        index, count = c.cast(other, types.int64).code, w.constant(I64, len(items))
        if other.kind.signed:
            from_end = w.icmp_signed("<", index, w.constant(I64, 0))
            index = w.select(from_end, w.add(index, count), index)
        w.require(w.icmp_unsigned("<", index, count))
        return Value(result, loops.member(w, x, index, result))
    if not isinstance(other.kind, types.BaseTuple):
        return None
    pairs = [*zip(items, c.parts(other), strict=False)]
    if function in (operator.eq, operator.ne):
        same = w.constant(BOOL, len(items) == len(other.kind))
        same = reduce(w.and_, (c.call(operator.eq, *pair).code for pair in pairs), same)
        return Value(types.boolean, same if function is operator.eq else w.not_(same))
    if function in _ORDERS:
        # The first members that differ decide, or else the lengths.
        code = w.constant(BOOL, function(len(items), len(other.kind)))
        for pair in reversed(pairs):
            code = w.select(c.call(operator.eq, *pair).code, code, c.call(function, *pair).code)
        return Value(types.boolean, code)
    return None


def _of_array(w: Any, function: Any, result: Any, x: Value, *others: Value) -> Value | None:
    c = w.arithmetic
    natively: Callable[..., Value] = w.lowering.natively
    if function is len:
        return Value(types.int64, w.length(x))
    if function in (operator.getitem, operator.setitem):
        index = _index(w, others[0])
        if index is None or any(isinstance(v.kind, types.Array) for v in others[1:]):
            return None
        return natively(function, result, x, index, *(c.cast(v, x.kind.dtype) for v in others[1:]))
    if function not in FOLDS or others or x.kind.ndim != 1 or x.kind.dtype not in DTYPES:
        return None
    step = FOLDS[function]
    if DTYPES[result] != step.reduce(np.ones(1, DTYPES[x.kind.dtype])).dtype:
        return None
    if step.identity is None:
        zero = Value(types.int64, w.constant(I64, 0))
        w.require(w.icmp_signed(">", w.length(x), zero.code))
        start = natively(operator.getitem, x.kind.dtype, x, zero)
    else:
        start = c.literal(int(step.identity))
    # The operators need no C++, whose compile would take longer than all the rest.
    combine = operator.add if step is np.add else operator.mul if step is np.multiply else step
    return loops.fold(w, x, c.cast(start, result), partial(c.call, combine))


def _index(w: Any, index: Value) -> Value | None:
    """With integers of 64 bits, since numba-cuda-mlir would take a uint8 of 200 for -56."""
    if isinstance(index.kind, types.SliceType):
        return index
    several = isinstance(index.kind, types.BaseTuple)
    kinds = [*index.kind] if several else [index.kind]
    if not all(isinstance(kind, types.Integer) for kind in kinds):
        return None
    wide = [types.int64 if kind.signed else types.uint64 for kind in kinds]
    return w.arithmetic.cast(index, types.Tuple(wide) if several else wide[0])  # type: ignore[no-any-return]
