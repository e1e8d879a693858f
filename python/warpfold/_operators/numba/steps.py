"""The operations that rewrite.py puts into a function.

Each is a step: a function of an Arithmetic and of values, which gives a value. It runs once to find
that value's type, and again to write its code. The constants here have a method `write` for theirs.
"""

import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ..._types import I64, U64, DType
from . import scalars
from .arithmetic import Arithmetic
from .frontend import MARK, USES_MLIR, TypingError, from_dtype, templates, types
from .scalars import NUMBA_TYPES, Number, Scalar, number_of, python_number
from .writer import Value

Step = Callable[..., Value]


class _StepSignature(templates.Signature):  # type: ignore[misc]
    __slots__ = ("step",)


class StepType(types.Callable):  # type: ignore[misc]
    """The type of a function whose type and code are both found by `step(arithmetic, *values)`."""

    def __init__(self, step: Step) -> None:
        self.step = step
        super().__init__("an operation")

    @property
    def key(self) -> Step:
        return self.step

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        found = self.step(Arithmetic(context), *(Value(kind, None) for kind in arguments))
        signature = _StepSignature(found.kind, arguments, None)
        signature.step = self.step
        return signature

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Any:
        return StepType


class Operation:
    """A function that Numba compiles by a step. It gets numbers in the types of scalars.py."""

    def __init__(self, step: Step) -> None:
        self._numba_type_ = StepType(step)

    def write(self, c: Arithmetic) -> Any:
        return c.writer.none()


class PythonNumber:
    """A constant, as Numba is given it."""

    def __init__(self, value: complex) -> None:
        self.value = value
        self._numba_type_ = Scalar(python_number(value))

    def write(self, c: Arithmetic) -> Any:
        held = self._numba_type_.number.held
        return c.writer.constant(held, held.type(self.value).item())


class RunTimeNumber:
    """A number that is read from the state by `load(arithmetic, dtype)`.

    Numba takes it for a constant. If it asks for the value, as it does to remove a branch, the
    code might have other types than a true constant's, and is not used.
    """

    def __init__(self, example: Any, load: Callable[..., Any]) -> None:
        self._example, self.load, self.was_asked = example, load, False

    @property
    def stored(self) -> DType:
        return np.asarray(self._example).dtype

    @property
    def _numba_type_(self) -> Scalar:
        example = self._example
        if type(example) is int:
            return Scalar(Number(int, I64, varies=-1 if example < 0 else 1))
        strong = Number(self.stored, self.stored)
        return Scalar(python_number(example) if type(example) is float else strong)

    def write(self, c: Arithmetic) -> Any:
        kinds = NUMBA_TYPES[self.stored], NUMBA_TYPES[self._numba_type_.number.held]
        return c.writer.cast(self.load(c, self.stored), *kinds)

    def _ask(self, *other: Any) -> Any:
        self.was_asked = True
        raise TypingError("this number must be a constant")

    def __eq__(self, other: object) -> Any:
        return self._ask() if isinstance(other, Real | RunTimeNumber) else NotImplemented

    __hash__ = object.__hash__
    __bool__ = __index__ = __lt__ = __le__ = __gt__ = __ge__ = _ask


class CapturedType(types.Array):  # type: ignore[misc]
    """An array that, as a constant, is read from the state."""

    def __init__(self, dtype: DType, ndim: int, layout: str) -> None:
        item, self.itemsize = from_dtype(dtype), dtype.itemsize
        name = f"captured({item}, {ndim}d, {layout})"
        # numba-cuda-mlir counts the strides of an aligned array in items, which these may not be.
        in_bytes = USES_MLIR and layout != "C" and dtype.alignment != dtype.itemsize
        super().__init__(item, ndim, layout, name=name, aligned=not in_bytes)

    def copy(self, *args: Any, **changes: Any) -> Any:
        """Numba would make a global array a plain, read-only one."""
        return self if changes == {"readonly": True} else super().copy(*args, **changes)


def constant(value: Any, c: Arithmetic, x: Value) -> Value:
    """Marks the Python numbers in a constant."""
    if isinstance(value, tuple):
        parts = zip(value, c.parts(x), strict=True)
        return c.pack([constant(member, c, part) for member, part in parts], x.kind)
    if type(value) is int:
        return c.literal(value)
    if type(value) in (float, complex):
        return Value(Scalar(python_number(value)), x.code)
    return x


def taken(c: Arithmetic, x: Value) -> Value:
    """A value that Numba made."""
    return Value(scalars.marked(x.kind), x.code)


def attribute_owner(c: Arithmetic, x: Value) -> Value:
    """What an attribute is read from. The members of a tuple keep their types."""
    return x if isinstance(x.kind, types.BaseTuple) else c.plain(x)


def extent(c: Arithmetic, x: Value, owner: Value) -> Value:
    return c.weakened(x) if isinstance(owner.kind, types.Array) else x


def looped(c: Arithmetic, x: Value, iterator: Value) -> Value:
    """The item of a loop, where what counts is a Python integer."""

    def marked(item: Value, kind: Any) -> Value:
        if isinstance(kind, types.RangeIteratorType):
            return c.weakened(item)
        if isinstance(kind, types.EnumerateType):
            index, inner = c.parts(item)
            return c.pack([c.weakened(index), marked(inner, kind.source_type)])
        if isinstance(kind, types.ZipType):
            return c.pack([*map(marked, c.parts(item), kind.source_types)])
        return taken(c, item)

    return marked(x, iterator.kind)


def iterable(c: Arithmetic, x: Value) -> Value:
    return c.uniform(x) if isinstance(x.kind, types.BaseTuple) else c.plain(x)


def subscript(c: Arithmetic, whole: Value, index: Value) -> Value:
    number = number_of(index.kind)
    if not isinstance(whole.kind, types.BaseTuple) or number is None:
        return taken(c, c.numba(operator.getitem, whole, c.plain(index)))
    if number.varies:
        raise TypingError("the index of a tuple must be a constant")
    if number.value is None:
        return c.numba(operator.getitem, c.uniform(whole), c.plain(index))
    if not -len(whole.kind) <= number.value < len(whole.kind):
        raise TypingError(f"the index {number.value} is outside a tuple of {len(whole.kind)}")
    return c.parts(whole)[number.value]


def inexact(c: Arithmetic, x: Value) -> Value:
    """An argument of `cmath`, where Numba would compute in complex64 for a short integer."""
    number = number_of(x.kind)
    return c.cast(x, types.float64) if number is not None and number.integral else c.plain(x)


def recurring(c: Arithmetic, x: Value, *arguments: Value) -> Value:
    """An argument of a recursive function, which Numba compiles for only one set of types."""
    number = number_of(x.kind)
    if number is None or number.dtype.kind not in "iu":
        return c.plain(x)
    others = [n.dtype for n in (number_of(other.kind) for other in arguments) if n is not None]
    unsigned = number.dtype == U64 or (number.weak and not number.negative and U64 in others)
    return c.cast(x, types.uint64 if unsigned else types.int64)


def as_declared(kind: Any, c: Arithmetic, x: Value) -> Value:
    if isinstance(kind, types.BaseTuple) and len(kind) == getattr(x.kind, "count", None):
        parts = zip(kind, c.parts(x), strict=True)
        return c.pack([as_declared(member, c, part) for member, part in parts], x.kind)
    if number_of(kind) is None:
        return x
    number = number_of(x.kind)
    if number is None or (number.dtype.kind == "c" and not isinstance(kind, types.Complex)):
        raise TypingError(f"a value of type {x.kind} does not convert to the declared {kind}")
    return taken(c, c.cast(x, kind))


def declared(
    signatures: Any, place: int | None, c: Arithmetic, x: Value, *arguments: Value
) -> Value:
    """An argument, or with no place the result, by the signature that Numba would choose."""
    chosen = signatures[0]
    if len(signatures) > 1:
        kinds = [types.unliteral(c.plain(argument).kind) for argument in arguments]
        chosen = c.typing.resolve_overload(None, signatures, kinds, {})
        if chosen is None:
            raise TypingError(f"no declared signature takes {', '.join(map(str, kinds))}")
    return as_declared(chosen.return_type if place is None else chosen.args[place], c, x)


def refuse(reason: str, c: Arithmetic) -> Value:
    raise TypingError(reason)


def calling(function: Any, c: Arithmetic, *values: Value) -> Value:
    return c.call(function, *values)


def calling_unpacked(function: Any, c: Arithmetic, *values: Value) -> Value:
    return c.call(function, *values[:-1], *c.parts(values[-1]))


def for_callee(c: Arithmetic, callee: Value, x: Value) -> Value:
    dispatcher = getattr(callee.kind, "dispatcher", None)
    return x if dispatcher and MARK in dispatcher.py_func.__globals__ else c.plain(x)
