"""The types in which reduce, scan and transform work, and those of their results."""

from functools import lru_cache
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from .._arrays.nodes import Items, Node, check_one_value, constant, zipped
from .._arrays.operands import Operands, each
from .._core import Array, CompileError
from .._operators import OperatorLike, OpKind, expressions, ufuncs
from .._operators.binding import (
    AND,
    MAX,
    MIN,
    OR,
    ORDER_FREE_PLUS,
    PLUS,
    XOR,
    Bound,
    Signature,
    bind,
    bind_fold,
    builtin_of,
    is_device_function,
    text_of,
    ufunc_of,
    unwrap,
)
from .._types import BOOL, I64, NARROW, DType, as_dtype, has_floats, members, promote, widened

_ONLY_ARRAYS = {Array}
_PYTHON_NUMBERS = (bool, int, float, complex)
# Operators of these classes mean the same on every call.
_CONSTANT_OPERATORS = (OpKind, np.ufunc, str)


class Fold(NamedTuple):
    """What a reduce or a scan gets from its operator and its map, and the type of its result."""

    items: Items
    op: Bound | int
    accumulator: DType
    result: DType

    def initial(self, value: Any) -> Items:
        """A host value as the fold's initial value."""
        check_one_value(value, "init")
        return constant(value, self.result)


def order_free_form(op: Bound | int, accumulator: DType) -> Bound | int | None:
    """The operator whose results depend only on which items it folds, or None if there is none."""
    if not has_floats(accumulator) or op in (MIN, MAX):
        return op
    return ORDER_FREE_PLUS if op == PLUS else None


def repeatable(fold: Fold, order_free: bool) -> Bound | int:
    """The fold's operator, in its order-free form if that is wanted."""
    op = order_free_form(fold.op, fold.accumulator) if order_free else fold.op
    if op is None:
        raise ValueError(
            "of floats, only the built-in sum, minimum and maximum can be `order_free`"
        )
    return op


def accumulator_of(op: OperatorLike, dtype: DType) -> DType:
    """The type in which items of `dtype` are folded: float32 in the place of a narrower float.

    The C library does that for its own operators, and a device function takes what it declares.
    """
    if dtype.itemsize > 2 and dtype.names is None:
        return dtype
    return dtype if builtin_of(op) or is_device_function(op) else widened(dtype)


@lru_cache(1024)
def _holding(dtype: DType, made: DType | None) -> DType:
    """The type for a fold of bools or integers whose operator gives `made`."""
    if made is None or made == BOOL or made.names:
        return dtype
    if made.kind in "iu":
        return I64 if dtype == BOOL else dtype
    return made


def settled(op: OperatorLike, dtype: DType, fixed: bool) -> tuple[Bound | int, DType, DType]:
    """A fold's operator, its accumulator and its result, for items of `dtype`.

    Unless the result is `fixed`, bools that are added become a count, and integers from which
    floats are made become floats.
    """
    options, code = unwrap(op)
    if not fixed and type(code) is not FunctionType and (kind := builtin_of(code)):
        dtype = BOOL if kind in (AND, OR, XOR) else I64 if kind == PLUS and dtype == BOOL else dtype
    elif dtype.kind in "biu" and not fixed and options._name is None and options._returns is None:
        if isinstance(code, str):
            made = expressions.result_type(code, (dtype, dtype), False, options._state_type)
            dtype = _holding(dtype, made)
        elif isinstance(code, OpKind | np.ufunc):
            dtype = _holding(dtype, bind(op, Signature((dtype, dtype)))[1])
        else:
            bound = bind(op, Signature((dtype, dtype), dtype))[0]
            assert isinstance(bound, Bound)
            holding = _holding(dtype, bound.returned)
            if holding == dtype:
                return bound, dtype, dtype
            dtype = holding
    accumulator = accumulator_of(op, dtype)
    return bind_fold(op, accumulator), accumulator, dtype


_settled_once = lru_cache(1024)(settled)


def _adds(op: OperatorLike) -> bool:
    """Whether it makes a count of truth values."""
    try:
        return settled(op, BOOL, False)[2] == I64
    except (CompileError, TypeError):
        return False


def _for_ufunc(ufunc: np.ufunc, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """Python's numbers take the types that the ufunc's loop has for them."""
    kinds: Any = tuple(BOOL if type(a) is bool else getattr(a, "dtype", type(a)) for a in arguments)
    plain = len(kinds) == ufunc.nin and not any(isinstance(part, tuple) for part in arguments)
    loop = ufuncs.loop_of(ufunc, kinds) if plain else None
    if loop is None:
        return arguments
    exponent = arguments[-1]
    if ufunc is np.power and loop.result.kind in "iu" and type(exponent) is int and exponent < 0:
        raise ValueError(f"numpy.power takes no integer to the negative power {exponent}")
    return tuple(
        ufuncs.typed_scalar(ufunc, part, dtype) if type(part) in _PYTHON_NUMBERS else part
        for part, dtype in zip(arguments, loop.inputs, strict=True)
    )


def _with_typed_scalars(op: OperatorLike, x: Operands) -> tuple[Any, Any]:
    """The arguments as the operator gets them, and as they count toward the type of its result.

    Python's numbers follow the arrays' type, but a user's operator gets none as a narrow float.
    """
    arguments = x.tree
    if {*map(type, arguments)} == _ONLY_ARRAYS:
        return arguments, arguments
    if (ufunc := ufunc_of(op)) is not None:
        arguments = _for_ufunc(ufunc, arguments)
        return arguments, arguments
    first = x.first.dtype
    if (first.itemsize > 2 and not first.names) or is_device_function(op) or builtin_of(op):
        return arguments, arguments

    def zero(leaf: Any) -> Any:
        return type(leaf)() if type(leaf) in _PYTHON_NUMBERS else leaf

    def typed(leaf: Any) -> Any:
        rounds = type(leaf) in _PYTHON_NUMBERS and x.lower(zero(leaf), False).dtype in NARROW
        return np.float32(leaf) if rounds else leaf

    return each(typed, arguments), each(zero, arguments)


def _is_untyped_text(op: OperatorLike) -> bool:
    return text_of(op) is not None and unwrap(op)[0]._returns is None


def _mapped(
    op: OperatorLike, map: OperatorLike, x: Operands, walked: bool, wanted: DType | None
) -> tuple[Items, DType]:
    """The mapped items, and the type that they count as. A narrow float is not rounded to yet."""
    spread = isinstance(x.tree, tuple)
    given, counted = _with_typed_scalars(map, x) if spread else (x.tree, x.tree)
    base = x.lower(given, walked)
    result = wanted
    if wanted is None and _is_untyped_text(map):
        options, text = unwrap(map)
        operand = base.dtype if counted is given else x.lower(counted, walked).dtype
        question = text, (operand,), spread, options._state_type
        counts = builtin_of(op) in (None, PLUS) and expressions.counts(*question) and _adds(op)
        result = I64 if counts else expressions.result_type(*question)
    made = result if result is None or is_device_function(map) else widened(result)
    bound, made = bind(map, Signature((base.dtype,), made, spread), wanted is not None)
    return Node(
        "transform", made, (), (base,), bound, base.size
    ), made if result is None else result


def folded(
    op: OperatorLike, x: Operands, walked: bool, init: Any, map: OperatorLike | None, dtype: Any
) -> Fold:
    wanted = None if dtype is None else as_dtype(dtype)
    init_type = as_dtype(init.dtype) if hasattr(init, "dtype") else None
    if wanted is None and init_type is not None and init_type.names:
        wanted = init_type
    if map is None:
        items = x.items(walked)
        result = items.dtype
    else:
        items, result = _mapped(op, map, x, walked, wanted)

    if wanted is not None:
        result = wanted
    elif init is not None and not members(result) and not isinstance(init, tuple):
        logical = builtin_of(op) in (AND, OR, XOR)
        result = BOOL if logical else promote(result, init if init_type is None else init_type)
    settle = _settled_once if type(op) in _CONSTANT_OPERATORS else settled
    bound, accumulator, result = settle(op, result, wanted is not None)
    return Fold(items, bound, accumulator, result)


def _operands(inputs: Operands, arguments: tuple[Any, ...], walked: bool) -> list[Items]:
    """The C library takes one or two, so more are zipped."""
    parts = [inputs.lower(part, walked) for part in arguments]
    return [zipped(parts)] if len(parts) > 2 else parts


def applied(
    op: OperatorLike, inputs: Operands, walked: bool, wanted: DType | None, typed: bool = False
) -> tuple[list[Items], Bound | int, DType]:
    """The inputs of a transform, its operator, and the type of its result.

    `typed` says that `wanted` is the caller's `dtype`, and not the type of `out`.
    """
    given, counted = _with_typed_scalars(op, inputs)
    spread = len(given) > 2
    if counted is not given and wanted is None and _is_untyped_text(op):
        operands = tuple(part.dtype for part in _operands(inputs, counted, walked))
        wanted = bind(op, Signature(operands, None, spread))[1]
    parts = _operands(inputs, given, walked)
    bound, result = bind(
        op, Signature(tuple([part.dtype for part in parts]), wanted, spread), typed
    )
    return parts, bound, result
