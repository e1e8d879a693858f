"""NumPy's arithmetic on scalars, in the place of Numba's own."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ..._types import BOOL, F32, F64, I64, U64, DType, fits, widened
from .. import ufuncs
from ..arguments import HALF_LOG2_E, QUICK_EXP2
from .frontend import NumbaError, TypingError, backend, cudadecl, templates, types
from .scalars import (
    DTYPES,
    NUMBA_TYPES,
    Number,
    Precision,
    Scalar,
    constant,
    described,
    either,
    number_of,
    promoted,
    result_number,
    type_of,
)
from .writer import Value, Writer

# Up to this exponent a literal power is multiplied out.
_MAX_MULTIPLIED = 8


class _NoWriter:
    """While types are inferred, no code is written."""

    def __getattr__(self, name: str) -> Callable[..., None]:
        return lambda *arguments: None


_RING: dict[Any, str] = {np.add: "add", np.subtract: "sub", np.multiply: "mul"}
_BITWISE: dict[Any, str] = {np.bitwise_and: "and_", np.bitwise_or: "or_", np.bitwise_xor: "xor"}
_SHIFTS = (np.left_shift, np.right_shift)
_BINARY: dict[Any, np.ufunc] = {
    operator.add: np.add,
    operator.sub: np.subtract,
    operator.mul: np.multiply,
    operator.truediv: np.divide,
    operator.floordiv: np.floor_divide,
    operator.mod: np.remainder,
    operator.pow: np.power,
    operator.lshift: np.left_shift,
    operator.rshift: np.right_shift,
    operator.and_: np.bitwise_and,
    operator.or_: np.bitwise_or,
    operator.xor: np.bitwise_xor,
}
_IN_PLACE = {getattr(operator, "i" + f.__name__.rstrip("_")): f for f in _BINARY}
_COMPARISONS: dict[Any, tuple[str, np.ufunc]] = {
    operator.eq: ("==", np.equal),
    operator.ne: ("!=", np.not_equal),
    operator.lt: ("<", np.less),
    operator.le: ("<=", np.less_equal),
    operator.gt: (">", np.greater),
    operator.ge: (">=", np.greater_equal),
}
_COMPARING = {ufunc: function for function, (_, ufunc) in _COMPARISONS.items()}
_UNARY = (operator.neg, operator.pos, operator.invert, abs, operator.abs)
_OTHERS = (pow, divmod, min, max, sum, round, int, float, len, operator.contains)
_KNOWN = {*_BINARY, *_IN_PLACE, *_COMPARISONS, *_UNARY, *_OTHERS}


def is_arithmetic(function: Any) -> bool:
    """Whether `Arithmetic.call` takes this function."""
    if isinstance(function, np.ufunc):
        return ufuncs.is_known(function)
    named = isinstance(function, type(abs) | type)
    return function is np.clip or (named and (function in _KNOWN or function.__module__ == "math"))


class Arithmetic:
    """Computes on values. With no writer it finds only their types, by the same steps."""

    # The C++ modules that the code written so far calls. Compiles take turns, under Numba's lock.
    modules: dict[bytes, None] = {}

    def __init__(self, typing: Any, writer: Writer | None = None) -> None:
        self.typing, self.writes = typing, writer is not None
        self.writer: Writer = _NoWriter() if writer is None else writer  # type: ignore[assignment]

    @property
    def in_entry(self) -> bool:
        """Whether the code goes into the entry function, which has the operands and the state."""
        return self.writer.name.startswith("wf_python_")

    # Moving between types.

    def _int(self, value: int) -> Any:
        return self.writer.constant(I64, value)

    def cast(self, x: Value, kind: Any) -> Value:
        return Value(kind, self.writer.cast(x.code, x.kind, kind))

    def recast(self, x: Value, kind: Any) -> Any:
        """The code of a cast between numbers, of which either may be a Scalar."""
        number = Value(kind, None).number
        if not number.ways:
            return self.read(x, number.held)
        if x.number.ways:
            return x.code
        return self.writer.two_ways(self.read(x, I64), not x.number.unsigned)

    def read(self, x: Value, dtype: DType, settle: bool = True) -> Any:
        """The number's code as a `dtype`. `settle` wraps a borrow as NumPy would have."""
        number, code, b = x.number, x.code, self.writer
        if number.ways:
            second, ways = self._ways(x)
            return b.select(second, *(self.read(way, dtype) for way in reversed(ways)))
        if number.borrows and settle:
            wrapped = b.and_(code, self._int(int(np.iinfo(number.dtype).max)))
            code = b.select(b.icmp_signed("<", code, self._int(0)), wrapped, code)
        held = number.held
        if held == BOOL and dtype.kind == "c":
            code, held = self.writer.cast(code, types.boolean, types.float32), F32
        return self.writer.cast(code, NUMBA_TYPES[held], NUMBA_TYPES[dtype])

    def _ways(self, x: Value) -> tuple[Any, list[Value]]:
        """Whether a number that has two types has the second, and its value as each."""
        bits, second = (self.writer.extract_value(x.code, i) for i in range(2))
        return second, [self.made(way, bits, I64) for way in x.number.ways]

    def _each_way(self, function: Any, values: tuple[Value, ...], place: int) -> Value:
        """Calls the function for both types of one operand, and takes the result that applies."""
        second, ways = self._ways(values[place])
        results = [self.call(function, *values[:place], way, *values[place + 1 :]) for way in ways]
        number = number_of(results[1].kind)
        if number is not None and number.numpy is int and number.value is None:
            results[1] = Value(Scalar(number._replace(signed=not number.unsigned)), results[1].code)
        kind = self.typing.unify_pairs(results[0].kind, results[1].kind)
        codes = [self.cast(result, kind).code for result in reversed(results)]
        return Value(kind, self.writer.select(second, *codes))

    def made(self, number: Number, code: Any, dtype: DType) -> Value:
        """From code of the type `dtype`."""
        return Value(
            type_of(number), self.writer.cast(code, NUMBA_TYPES[dtype], NUMBA_TYPES[number.held])
        )

    def literal(self, value: int) -> Value:
        number = constant(value)
        return Value(Scalar(number), self.writer.constant(F64 if number.huge else I64, value))

    def parts(self, x: Value) -> list[Value]:
        return [Value(k, self.writer.extract_value(x.code, i)) for i, k in enumerate(x.kind)]

    def pack(self, parts: list[Value], like: Any = None) -> Value:
        kinds = [part.kind for part in parts]
        kind = types.BaseTuple.from_types(kinds, getattr(like, "instance_class", None))
        codes = [part.code for part in parts]
        return Value(kind, self.writer.make_tuple(kind, codes))

    def plain(self, x: Value) -> Value:
        """As Numba's own functions take it."""
        if isinstance(x.kind, Scalar):
            number = x.number
            literal = number.value is not None and not number.huge
            kind = types.literal(number.value) if literal else NUMBA_TYPES[number.held]
            return Value(kind, self.read(x, number.held))
        if isinstance(x.kind, types.Optional) and isinstance(x.kind.type, Scalar):
            return self.cast(x, types.Optional(NUMBA_TYPES[x.kind.type.number.held]))
        if isinstance(x.kind, types.BaseTuple):
            parts = [self.plain(part) for part in self.parts(x)]
            changed = any(part.kind != kind for part, kind in zip(parts, x.kind, strict=True))
            return self.pack(parts, x.kind) if changed else x
        return x

    def weakened(self, x: Value) -> Value:
        """A count or an index of Numba's, as the Python integer that it would be."""
        if isinstance(x.kind, types.BaseTuple):
            return self.pack([self.weakened(part) for part in self.parts(x)], x.kind)
        return Value(Scalar(Number(int, x.number.held)), x.code)

    def uniform(self, x: Value) -> Value:
        """A tuple of numbers with one type for all, which a loop or a variable index needs."""
        numbers = [*map(number_of, x.kind)] if isinstance(x.kind, types.BaseTuple) else []
        if not numbers or None in numbers:
            return x
        kind = type_of(reduce(either, numbers))  # type: ignore[arg-type]
        return self.pack([self.cast(part, kind) for part in self.parts(x)], x.kind)

    # Calling what others have written.

    def _signature(self, function: Any, kinds: list[Any]) -> Any:
        typing = backend().rules(self.typing, kinds)
        try:
            return typing.resolve_function_type(typing.resolve_value_type(function), (*kinds,), {})
        except (NumbaError, ValueError):
            return None

    def _shown(self, function: Any, *numbers: Number) -> DType | None:
        """The type that Numba gives to the result."""
        signature = self._signature(function, [NUMBA_TYPES[number.shown] for number in numbers])
        return None if signature is None else DTYPES.get(signature.return_type)

    def numba(self, function: Any, *values: Value) -> Value:
        """Numba's own implementation."""
        signature = self._signature(function, [x.kind for x in values])
        if signature is None:
            raise unsupported(function, values)
        if not self.writes:
            return Value(signature.return_type, None)
        codes = [self.cast(x, k).code for x, k in zip(values, signature.args, strict=True)]
        return Value(signature.return_type, self.writer.builtin(function, signature, codes))

    def _device(self, loop: ufuncs.Loop, *codes: Any) -> list[Any]:
        """The results of a loop in C++, which the linker inlines. It gets float32 for halves."""
        if not self.writes:
            return [None] * len(loop.outputs)
        operands, result = [*map(widened, loop.inputs)], widened(loop.result)
        name = "_".join(["wf_scalar", loop.name, *map(str, loop.inputs)])
        self.modules[ufuncs.module([ufuncs.function(name, loop, operands, result)])] = None

        values = [Value(NUMBA_TYPES[t], code) for t, code in zip(operands, codes, strict=True)]
        outputs = types.Tuple([NUMBA_TYPES[widened(dtype)] for dtype in loop.outputs])
        results = self.writer.call_by_address(name, values, outputs)
        return [self.writer.extract_value(results, i) for i in range(len(outputs))]

    def _in(self, name: str, dtype: DType, *codes: Any) -> Any:
        return self._device(ufuncs.Loop(name, (dtype,) * len(codes), (dtype,)), *codes)[0]

    def _quick_exp(self, code: Any) -> Any:
        b = self.writer
        half = b.fmul(code, b.constant(F32, HALF_LOG2_E))
        root = b.assembly(f"{QUICK_EXP2} $0, $1;", "=f,f", F32, half)
        return b.fmul(root, root)

    # Python's operators and functions.

    def call(self, function: Any, *values: Value) -> Value:
        """`function(*values)`, where `is_arithmetic(function)`."""
        values = (*(self._present(x) for x in values),)
        for place, x in enumerate(values):
            if isinstance(x.kind, Scalar) and x.number.ways:
                return self._each_way(function, values, place)
        _check_may_vary(function, [number_of(x.kind) for x in values])
        method = self._method(function, values)
        if method is not None:
            return method()
        found = self.numba(function, *map(self.plain, values))
        return self.weakened(found) if function is len else found

    def computes(self, function: Any, *values: Value) -> bool:
        """Whether `call` has a method of its own for these operands."""
        return is_arithmetic(function) and self._method(function, values) is not None

    def _present(self, x: Value) -> Value:
        optional = isinstance(x.kind, types.Optional) and number_of(x.kind.type) is not None
        return self.cast(x, x.kind.type) if optional else x

    def _method(self, function: Any, values: Any) -> Callable[[], Value] | None:
        if values and isinstance(values[0].kind, types.BaseTuple):
            items, rest = self.parts(values[0]), values[1:]
            if function in (operator.add, operator.iadd) and isinstance(
                rest[0].kind, types.BaseTuple
            ):
                return partial(self.pack, items + self.parts(rest[0]))
            if not items or any(number_of(x.kind) is None for x in (*items, *rest)):
                return None
            if function in (min, max) and not rest:
                return partial(reduce, partial(self._extreme, function), items)
            if function is sum and len(rest) <= 1:
                start = rest[0] if rest else self.literal(0)
                return partial(reduce, partial(self.call, operator.add), items, start)
            if function is operator.contains:
                found = [self.call(operator.eq, item, *rest) for item in items]
                return partial(reduce, partial(self._binary, operator.or_), found)
            return None
        if not values or any(number_of(x.kind) is None for x in values):
            return None

        function = operator.pow if function is pow else _IN_PLACE.get(function, function)
        count = len(values)
        if isinstance(function, np.ufunc):
            return partial(self._ufunc, function, *values) if count == function.nin else None
        if function is np.clip and count == 3:
            return lambda: self.call(np.minimum, self.call(np.maximum, *values[:2]), values[2])
        if function.__module__ == "math":
            return partial(self._math, function, *values)
        if function in (min, max) and count > 1:
            return partial(reduce, partial(self._extreme, function), values)
        if function is round and count <= 2:
            return partial(self._round, *values)
        if count == 1 and function in (int, float):
            return partial(self._python_number, function, *values)
        if count == 1 and function in _UNARY:
            return partial(self._unary, function, *values)
        if count == 2 and function is divmod:
            steps = operator.floordiv, operator.mod
            return lambda: self.pack([self._binary(step, *values) for step in steps])
        if count == 2 and function in _COMPARISONS:
            return partial(self._compare, function, *values)
        return (
            partial(self._binary, function, *values) if count == 2 and function in _BINARY else None
        )

    def _binary(self, function: Any, a: Value, b: Value) -> Value:
        x, y, ufunc = a.number, b.number, _BINARY[function]
        if (folded := _folded(function, x.value, y.value)) is not None:
            return self.literal(folded)
        # Bitwise results widen as sums do, though numba-cuda-mlir would keep them short.
        shown = self._shown(operator.add if ufunc in _BITWISE else function, x, y)
        numpy = promoted(x, y)
        if x.integral and y.integral:
            if ufunc is np.divide or (ufunc is np.power and x.weak and y.negative):
                numpy = Precision.limit(float if x.weak and y.weak else F64)
            elif x.huge or y.huge:
                raise TypingError(f"the integer {x.value if x.huge else y.value} has over 64 bits")
            elif ufunc in _SHIFTS or ufunc in _BITWISE:
                # NumPy has no such loop for a uint64 and a signed integer.
                return self._integers(ufunc, a, b, x.numpy if numpy is F64 else numpy, shown)
            elif numpy is not F64:
                return self._integers(ufunc, a, b, int if numpy is BOOL else numpy, shown)

        number = result_number(numpy, shown)
        dtype = number.dtype
        if ufuncs.loop_of(ufunc, (dtype, dtype)) is None:
            raise unsupported(function, (a, b))
        left, right = (Value(NUMBA_TYPES[dtype], self.read(v, dtype)) for v in (a, b))
        if ufunc in _RING or (ufunc is np.divide and dtype.kind == "f"):
            code = self.numba(function, left, right).code
        elif ufunc is np.power and y.value is not None and 0 < y.value <= _MAX_MULTIPLIED:
            code = reduce(partial(self.numba, operator.mul), [left] * y.value).code
        else:
            code = self._in(ufunc.__name__, dtype, left.code, right.code)
        return self.made(number, code, dtype)

    def _integers(self, ufunc: np.ufunc, a: Value, b: Value, numpy: Any, shown: Any) -> Value:
        x, y, build = a.number, b.number, self.writer
        if x.held == BOOL == y.held and ufunc in _BITWISE:
            return Value(types.boolean, getattr(build, _BITWISE[ufunc])(a.code, b.code))
        if ufunc is np.power and y.negative:
            raise TypingError(f"NumPy takes no integer to the negative power {y.value}")
        number = result_number(int if numpy is BOOL else numpy, shown)
        # A Python integer that came from a uint64 may need all of its bits.
        large = any(n.weak and n.held == U64 for n in (x, y)) and x.unsigned and y.unsigned
        if large and number.weak and ufunc is not np.subtract:
            number = Number(int, U64)

        # The low bits of these results need only those of the operands, so a borrow can wait.
        modular = ufunc in _RING or ufunc in _BITWISE or ufunc is np.left_shift
        modular &= number.dtype != U64
        left = self.read(a, I64, not modular)
        right = self.read(b, I64, not modular or ufunc in _SHIFTS)
        if modular and _is_short_unsigned(number):
            number = number._replace(borrows=ufunc is np.subtract or x.borrows or y.borrows)

        unsigned = (x.unsigned and y.unsigned) or (number.dtype == U64 and not y.negative)
        if ufunc in _RING or ufunc in _BITWISE:
            code = getattr(build, {**_RING, **_BITWISE}[ufunc])(left, right)
        elif ufunc in _SHIFTS:
            code = self._shift(ufunc, left, right, x.unsigned)
        elif ufunc is not np.power:
            code = self._divide(ufunc, left, right, unsigned and not x.negative)
        elif y.value is not None and y.value <= _MAX_MULTIPLIED:
            code = reduce(build.mul, [left] * y.value, self._int(1))
        else:
            code = self._in("power", U64 if y.unsigned else I64, left, right)
        return self.made(number, code, I64)

    def _shift(self, ufunc: np.ufunc, value: Any, count: Any, unsigned: bool) -> Any:
        """A count that is negative or too large shifts every bit out."""
        b = self.writer
        within = b.icmp_unsigned("<", count, self._int(64))
        count = b.select(within, count, self._int(63))
        if ufunc is np.right_shift and not unsigned:
            return b.ashr(value, count)
        shifted = b.shl(value, count) if ufunc is np.left_shift else b.lshr(value, count)
        return b.select(within, shifted, self._int(0))

    def _divide(self, ufunc: np.ufunc, left: Any, right: Any, unsigned: bool) -> Any:
        """Rounds down. A divisor of 0 gives 0, and LLVM must see neither it nor -1."""
        b, zero = self.writer, self._int(0)
        by_zero = b.icmp_signed("==", right, zero)
        if unsigned:
            step = b.udiv if ufunc is np.floor_divide else b.urem
            return b.select(by_zero, zero, step(left, b.select(by_zero, self._int(1), right)))
        negates = b.icmp_signed("==", right, self._int(-1))
        divisor = b.select(b.or_(by_zero, negates), self._int(1), right)
        rest = b.srem(left, divisor)
        opposed = b.icmp_signed("<", b.xor(rest, divisor), zero)
        down = b.and_(b.icmp_signed("!=", rest, zero), opposed)
        if ufunc is np.remainder:
            return b.select(down, b.add(rest, divisor), rest)
        quotient = b.sub(b.sdiv(left, divisor), b.cast(down, types.boolean, types.int64))
        return b.select(by_zero, zero, b.select(negates, b.neg(left), quotient))

    def _compare(self, function: Any, a: Value, b: Value) -> Value:
        x, y, build = a.number, b.number, self.writer
        symbol, ufunc = _COMPARISONS[function]
        if x.integral and y.integral:
            if x.huge or y.huge:
                known = function(x.value or 0, y.value or 0)
                return Value(types.boolean, build.constant(BOOL, known))
            left, right = self.read(a, I64), self.read(b, I64)
            if U64 not in (x.held, y.held):
                return Value(types.boolean, build.icmp_signed(symbol, left, right))
            signs = [
                build.constant(BOOL, False)
                if n.unsigned
                else build.icmp_signed("<", code, self._int(0))
                for n, code in ((x, left), (y, right))
            ]
            by_sign = build.icmp_unsigned(symbol, signs[1], signs[0])
            by_bits = build.icmp_unsigned(symbol, left, right)
            return Value(types.boolean, build.select(build.xor(*signs), by_sign, by_bits))
        dtype = Number(promoted(x, y), F64).dtype
        codes = self.read(a, dtype), self.read(b, dtype)
        if dtype.kind == "c":
            loop = ufuncs.Loop(ufunc.__name__, (dtype, dtype), (BOOL,))
            return Value(types.boolean, self._device(loop, *codes)[0])
        test = build.fcmp_unordered if function is operator.ne else build.fcmp_ordered
        return Value(types.boolean, test(symbol, *codes))

    def _extreme(self, function: Any, a: Value, b: Value) -> Value:
        """As in Python, the first wins unless the second is beyond it, which no NaN is."""
        for low, high in ((a, b), (b, a)):
            if low.number.negative and high.number.dtype == U64:
                return low if function is min else high
        kind = type_of(either(a.number, b.number))
        beyond = self.call(operator.lt if function is min else operator.gt, b, a)
        codes = self.cast(b, kind).code, self.cast(a, kind).code
        return Value(kind, self.writer.select(beyond.code, *codes))

    def _unary(self, function: Any, a: Value) -> Value:
        x, b = a.number, self.writer
        function = abs if function is operator.abs else function
        if x.value is not None:
            return self.literal(function(x.value))
        if x.held == BOOL and function is operator.invert:
            return Value(types.boolean, b.not_(a.code))
        if not x.integral:
            if function is operator.invert:
                raise unsupported(function, (a,))
            found = self.numba(function, Value(NUMBA_TYPES[x.dtype], self.read(a, x.dtype)))
            dtype = DTYPES[found.kind]
            numpy = (x.numpy if dtype == x.dtype else float) if x.weak else dtype
            return self.made(result_number(numpy, self._shown(function, x)), found.code, dtype)

        number = result_number(int if x.dtype == BOOL else x.numpy, self._shown(function, x))
        code = self.read(a, I64, function is not operator.neg)
        if function is operator.neg:
            number = Number(int, I64) if x.weak else number
            number, code = number._replace(borrows=_is_short_unsigned(number)), b.neg(code)
        elif function is abs and not x.unsigned:
            code = b.select(b.icmp_signed("<", code, self._int(0)), b.neg(code), code)
        elif function is operator.invert:
            # Only the bits of NumPy's type are flipped, unless widening has set others.
            number = Number(int, I64) if x.weak else number
            mask = self._int(int(np.iinfo(x.dtype).max) if x.dtype.kind == "u" else -1)
            code = b.xor(code, b.select(b.icmp_unsigned("<=", code, mask), mask, self._int(-1)))
        return self.made(number, code, I64)

    def _python_number(self, function: Any, a: Value) -> Value:
        x = a.number
        if x.dtype.kind == "c":
            raise unsupported(function, (a,))
        if function is int and x.value is not None:
            return a
        dtype = x.held if x.held.kind in "iu" else I64
        if function is float:
            function = Precision.limit(float, x)
            dtype = Number(function, F64).dtype
        return Value(Scalar(Number(function, dtype)), self.read(a, dtype))

    def _round(self, a: Value, digits: Value | None = None) -> Value:
        x = a.number
        if x.dtype.kind == "c" or (digits is not None and not digits.number.integral):
            raise unsupported(round, (a,) if digits is None else (a, digits))
        if x.huge:
            return a
        dtype = (U64 if x.held == U64 else I64) if x.integral else x.dtype
        code = self.read(a, dtype)
        if digits is not None:
            loop = ufuncs.Loop("round", (dtype, I64), (dtype,))
            code = self._device(loop, code, self.read(digits, I64))[0]
            return self.made(result_number(x.numpy, dtype if x.integral else x.shown), code, dtype)
        if not x.integral:
            code, dtype = self.numba(round, Value(NUMBA_TYPES[dtype], code)).code, I64
        return self.made(Number(int, dtype), code, dtype)

    def _math(self, function: Any, *values: Value) -> Value:
        """These compute in the type of Python's floats, and give those."""
        numbers = [x.number for x in values]
        if any(number.dtype.kind == "c" for number in numbers):
            raise unsupported(function, values)
        numpy = Precision.limit(float, *numbers)
        dtype = Number(numpy, F64).dtype
        operands = [Value(NUMBA_TYPES[dtype], self.read(x, dtype)) for x in values]
        if function is math.ldexp:
            operands[1:] = map(self.plain, values[1:])
        if function is math.exp and dtype == F32 and Precision.quick_exp and len(values) == 1:
            found = Value(types.float32, self._quick_exp(operands[0].code))
        else:
            found = self.numba(function, *operands)
        if isinstance(found.kind, types.BaseTuple) and numbers[0].shown == F32 != dtype:
            # The parts of a float32 that frexp and modf give are exact in float32.
            narrow = partial(self.made, result_number(float, F32), dtype=F64)
            return self.pack(
                [x if x.number.integral else narrow(x.code) for x in self.parts(found)]
            )
        if not isinstance(found.kind, types.Float):
            return found
        number = result_number(numpy, self._shown(function, *numbers))
        return self.made(number, found.code, DTYPES[found.kind])

    def _ufunc(self, ufunc: np.ufunc, *values: Value) -> Value:
        if ufunc in _COMPARING:
            return self._compare(_COMPARING[ufunc], *values)
        numbers = [x.number for x in values]
        weak = all(number.weak for number in numbers)
        loop = ufuncs.loop_of(ufunc, (*(n.dtype if weak else n.resolved for n in numbers),))
        if loop is not None and not all(map(_fits, numbers, loop.inputs)):
            loop = ufuncs.loop_of(ufunc, (*(number.held for number in numbers),))
        if loop is None:
            raise unsupported(ufunc, values)
        loop = ufuncs.Loop(
            loop.name, *((*(Precision.limit(t, *numbers) for t in side),) for side in loop[1:])
        )
        codes = [self.read(x, widened(t)) for x, t in zip(values, loop.inputs, strict=True)]
        shown = self._shown(ufunc, *numbers)
        quick = ufunc is np.exp and loop.inputs == (F32,) and Precision.quick_exp
        outputs = [self._quick_exp(*codes)] if quick else self._device(loop, *codes)
        results = [
            self.made(result_number(dtype, shown if dtype.kind in "fc" else dtype), code, dtype)
            for dtype, code in zip(map(widened, loop.outputs), outputs, strict=True)
        ]
        return results[0] if len(results) == 1 else self.pack(results)


def _is_short_unsigned(number: Number) -> bool:
    return number.shown == U64 and number.dtype.kind == "u" and number.dtype != U64


def _fits(number: Number, dtype: DType) -> bool:
    """Whether an operand of a loop keeps its value, which an integer that was widened may not."""
    if not number.integral or dtype.kind in "bc" or dtype.itemsize == 8:
        return True
    if number.weak:
        return dtype.kind == "f" or (number.value is not None and fits(number.value, dtype))
    return number.held.itemsize <= number.dtype.itemsize or dtype == F32


def _check_may_vary(function: Any, numbers: list[Number | None]) -> None:
    """Refuses an integer that is passed at run time, where its value could decide a type."""
    if not any(n and n.varies for n in numbers):
        return
    floats = function in (float, operator.truediv) or getattr(function, "__module__", "") == "math"
    folds = all(n is None or n.stated for n in numbers) and not floats
    if folds or function in (pow, operator.pow, operator.ipow) or isinstance(function, np.ufunc):
        raise TypingError("this integer must be a constant")


def _folded(function: Any, a: int | None, b: int | None) -> int | None:
    """Python's own result for two constants, which may be beyond 64 bits."""
    if a is None or b is None or (function in (operator.pow, operator.lshift) and b > 128):
        return None
    try:
        result = function(a, b)
    except (ArithmeticError, ValueError):
        return None
    return result if isinstance(result, int) and result.bit_length() < 1024 else None


def unsupported(function: Any, values: Any) -> Exception:
    kinds = " and ".join(described(x.kind) for x in values)
    error: Exception = TypingError(f"{function.__name__} is not supported for {kinds}")
    return error


@cudadecl.registry.register_global(bool)
class _Truth(templates.AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, keywords: Any) -> Any:
        ours = len(arguments) == 1 and isinstance(arguments[0], Scalar)
        return types.boolean(*arguments) if ours else None
