"""The types of the numbers in a Python operator.

Numba makes a literal an int64 or a float64, and mixes a uint64 with it as a signed integer or as a
float. So each number here has two types: the one that NumPy would give it, which decides values,
and the one that Numba would, which is that of the operator's result. The values differ from
NumPy's in one documented way: integers are widened to 64 bits, and then do not overflow.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from ..._types import BOOL, BUILTINS, F32, F64, I64, NARROW, U64, DType, fits
from .frontend import from_dtype, types

_C64, _C128 = (d for d in BUILTINS if d.kind == "c")
DTYPES = {from_dtype(dtype): dtype for dtype in BUILTINS if dtype not in NARROW}
NUMBA_TYPES = {dtype: kind for kind, dtype in DTYPES.items()}


class Single(float):
    """A Python float in a function that computes in float32."""


class Precision:
    """That of the function which is being compiled. Compiles take turns.

    If it is `single`, only an operand of 64-bit floats makes a result such. Otherwise Python's
    floats, the quotients of integers and the functions of `math` do so too.
    """

    single = False
    quick_exp = False  # see takes_quick_exp

    @classmethod
    def limit(cls, found: Any, *operands: "Number") -> Any:
        """A result's type, as a dtype or a class."""
        if not cls.single or any(n.dtype in (F64, _C128) for n in operands):
            return found
        if isinstance(found, type):
            return Single if found is float else found
        return {F64: F32, _C128: _C64}.get(found, found)


# Python's numbers, which NumPy calls weak: they take the type of the other operand.
_WEAK: dict[Any, DType] = {int: I64, Single: F32, float: F64, complex: _C128}


class Number(NamedTuple):
    """What is known of a number when it is compiled."""

    numpy: Any  # its dtype in NumPy, or the class of a Python number
    shown: DType  # its dtype as a result
    value: int | None = None  # that of a Python integer which is a constant
    borrows: bool = False  # it is a difference of short unsigned integers, and may be below zero
    signed: bool = False  # it is a Python integer, and one of its possible values is negative
    # No type holds both a uint64 and a signed integer. What may be either has both types, the
    # unsigned first, and its code has 64 bits and a flag that is set for the second.
    ways: tuple["Number", ...] = ()
    # It is a Python integer that stands for a constant, and is passed at run time. This is -1 if
    # it is negative, and otherwise 1.
    varies: int = 0

    @property
    def weak(self) -> bool:
        return isinstance(self.numpy, type)

    @property
    def dtype(self) -> DType:
        """That of NumPy, if it stood alone."""
        found: DType = _WEAK[self.numpy] if self.weak else self.numpy
        return found

    @property
    def resolved(self) -> Any:
        """As NumPy's rules for types take it."""
        return float if self.numpy is Single else self.numpy

    @property
    def integral(self) -> bool:
        return self.dtype.kind in "biu"

    @property
    def held(self) -> DType:
        """The type of its code, or with two `ways` the one in which Numba is given it."""
        return self.shown if self.integral else np.promote_types(self.dtype, self.shown)

    @property
    def huge(self) -> bool:
        """An integer constant beyond 64 bits, which is held as a float."""
        return self.integral and self.shown == F64

    @property
    def negative(self) -> bool:
        return (self.varies or self.value or 0) < 0

    @property
    def unsigned(self) -> bool:
        return self.held.kind in "bu" or (self.stated and not self.negative)

    @property
    def stated(self) -> bool:
        """Whether it is an integer constant, or stands for one."""
        return self.value is not None or self.varies != 0


def constant(value: int) -> Number:
    return Number(int, I64 if fits(value, I64) else U64 if fits(value, U64) else F64, value)


def python_number(value: complex) -> Number:
    if isinstance(value, int):
        return constant(value)
    return Number(Precision.limit(type(value)), _WEAK[type(value)])


def _strong(dtype: DType) -> Number:
    return Number(dtype, dtype)


class Scalar(types.Type):  # type: ignore[misc]
    """A number that no type of Numba's describes. Of Numba's own functions only `bool` gets one."""

    def __init__(self, number: Number) -> None:
        self.number = number
        numpy = number.numpy.__name__ if number.weak else f"numpy.{number.numpy}"
        literal = "" if number.value is None else f" {number.value}"
        notes = " with a borrow" * number.borrows + " with a sign" * number.signed
        notes += f" that varies from {number.varies}" if number.varies else ""
        notes += "".join(f" or ({Scalar(way)})" for way in number.ways)
        super().__init__(f"{numpy}{literal} as {number.shown}{notes}")

    def unify(self, context: Any, other: Any) -> Any:
        number = number_of(other)
        return None if number is None else type_of(either(self.number, number))


def number_of(kind: Any) -> Number | None:
    if isinstance(kind, Scalar):
        return kind.number
    if isinstance(kind, types.IntegerLiteral):
        return constant(kind.literal_value)
    dtype = DTYPES.get(types.unliteral(kind))
    return None if dtype is None else _strong(dtype)


def type_of(number: Number) -> Any:
    """Never Numba's uint64, which becomes a float where one variable also holds an int64."""
    ordinary = not number.weak and number == _strong(number.shown) and number.shown != U64
    return NUMBA_TYPES[number.shown] if ordinary else Scalar(number)


def marked(kind: Any) -> Any:
    """The type here of a value that has one of Numba's. Its code stays the same."""
    if isinstance(kind, types.BaseTuple):
        parts = [*map(marked, kind)]
        return types.BaseTuple.from_types(parts, getattr(kind, "instance_class", None))
    return type_of(_strong(U64)) if kind == types.uint64 else kind


def promoted(*numbers: Number) -> Any:
    """NumPy's type for a result of these."""
    if all(number.weak for number in numbers):
        return max((number.numpy for number in numbers), key=list(_WEAK).index)
    found = np.result_type(*(n.resolved() if n.weak else n.numpy for n in numbers))
    found = BUILTINS[BUILTINS.index(found)]
    return found if all(n.integral for n in numbers) else Precision.limit(found, *numbers)


def result_number(numpy: Any, shown: DType | None) -> Number:
    """With Numba's type as the one that is shown, unless that would lose NumPy's values."""
    own = Number(numpy, I64).dtype
    if own.kind in "iu":
        usable = shown is not None and shown.kind in "iu" and own != U64
        return Number(numpy, shown if shown is not None and usable else U64 if own == U64 else I64)
    if shown is None or own == BOOL or shown.kind != own.kind or Precision.single:
        return Number(numpy, own)
    return Number(numpy, shown if isinstance(numpy, type) else np.promote_types(own, shown))


def either(a: Number, b: Number) -> Number:
    """The type of a variable that may hold either number."""
    if a == b and a.weak == b.weak:
        return a
    ways = [*(a.ways or [a]), *(b.ways or [b])]
    common = _common(a, b)
    if not all(way.integral and not way.huge for way in ways):
        return common
    large = any(way.held == U64 and (way.weak or way.dtype == U64) for way in ways)
    signed = any(w.negative or w.signed or (not w.weak and w.dtype.kind == "i") for w in ways)
    if not (large and signed):
        return common._replace(signed=signed and common.weak)
    halves = [way for way in ways if way.unsigned], [way for way in ways if not way.unsigned]
    return common._replace(ways=tuple(reduce(either, half) for half in halves))


def _common(a: Number, b: Number) -> Number:
    numpy, shown = promoted(a, b), np.promote_types(a.shown, b.shown)
    if a.integral and b.integral and shown == F64:
        if a.huge or b.huge:
            return Number(float, F64)
        if U64 in (a.dtype, b.dtype) and any(n.negative or n.signed for n in (a, b)):
            return _strong(F64)
        shown = U64 if a.unsigned and b.unsigned else I64
    return result_number(numpy, shown)


def described(kind: Any) -> str:
    """A type as the user knows it."""
    if isinstance(kind, types.BaseAnonymousTuple):
        return f"({', '.join(map(described, kind))})"
    number = number_of(kind)
    if number is None:
        return str(kind)
    return str(number.resolved.__name__ if number.weak else number.numpy)
