"""Compiles a Python function to LTO-IR with Numba, behind the C library's device signature.

Structs are named tuples there, and narrow floats are float32. Everything is inlined into one entry
function, whose first parameter is the state in which captured arrays are found.
"""

import keyword
import threading
import types as python_types
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from ..._structs import Struct, new_tuple_class
from ..._types import (
    BOOL,
    E4M3,
    E5M2,
    F16,
    F32,
    F64,
    I64,
    NARROW,
    U64,
    DType,
    is_tuple,
    members,
    offsets,
    struct,
)
from ..arguments import Argument, takes_quick_exp
from ..meaning import Captured, FrozenFunction, FrozenModule, FrozenNumber, FrozenPartial
from ..ufuncs import FLOAT8_HEADER
from . import (
    errors,
    rewrite,  # noqa: F401 (importing it registers it with Numba)
)
from .arithmetic import Arithmetic
from .frontend import TypingError, as_dtype, backend, from_dtype, linkable_code, own_type, types
from .helpers import Helper, Partial
from .scalars import Number, Precision, Scalar, described, marked, number_of
from .steps import CapturedType, Operation, RunTimeNumber
from .writer import Value

_U16, _U32 = np.dtype(np.uint16), np.dtype(np.uint32)
_FLOAT8 = (
    FLOAT8_HEADER
    + "".join(
        f'extern "C" float wf_{dtype}_value(unsigned x) '
        f"{{ return {name}{{(unsigned char)x}}.value(); }}"
        f'extern "C" unsigned wf_{dtype}_of(float x) {{ return {name}::of(x).bits; }}'
        for dtype, name in ((E4M3, "wf::E4M3"), (E5M2, "wf::E5M2"))
    )
).encode()
_lock = threading.Lock()


@cache
def _tuple_class(dtype: DType) -> Any:
    made: Any = new_tuple_class("Struct", dtype.names or ())
    made.__dtype__ = dtype
    return made


def _numba_type(dtype: DType) -> Any:
    parts = [_numba_type(part) for part in members(dtype)]
    if parts:
        return types.BaseTuple.from_types(parts, None if is_tuple(dtype) else _tuple_class(dtype))
    if dtype.type is np.void:
        raise TypeError(f"a Python operator cannot take the opaque type {dtype}")
    return types.float32 if dtype in NARROW else from_dtype(dtype)


def _dtype_of(kind: Any) -> DType:
    if isinstance(kind, Scalar):
        return kind.number.shown
    kind = types.unliteral(kind)
    if isinstance(kind, types.BaseNamedTuple) and hasattr(kind.instance_class, "__dtype__"):
        return kind.instance_class.__dtype__  # type: ignore[no-any-return]
    if isinstance(kind, types.BaseTuple):
        return struct(tuple(map(_dtype_of, kind)), getattr(kind, "fields", None))
    if not isinstance(kind, types.Number | types.Boolean | types.Record):
        raise TypingError(f"an operator returns a number, a tuple or a struct, not {kind}")
    return as_dtype(kind)  # type: ignore[no-any-return]


def _check_converts(kind: Any, dtype: DType) -> None:
    if isinstance(kind, types.Record):
        kind = _numba_type(_dtype_of(kind))
    given, parts = [*kind] if isinstance(kind, types.BaseTuple) else [], members(dtype)
    number = number_of(kind)
    imaginary = number is not None and number.dtype.kind == "c" and dtype.kind not in "bc"
    if len(given) != len(parts) or imaginary:
        raise TypingError(f"a value of type {described(kind)} does not convert to {dtype}")
    for member, part in zip(given, parts, strict=True):
        _check_converts(member, part)


class _Emitter:
    """Writes code that moves values between memory and Numba's types."""

    def __init__(self, c: Arithmetic) -> None:
        self.writer = c.writer

    def load(self, address: Any, dtype: DType) -> Any:
        kind, b = _numba_type(dtype), self.writer
        if members(dtype):
            values = [self.load(place, part) for place, part in self._members(address, dtype)]
            return b.make_tuple(kind, values)
        if dtype not in NARROW:
            return b.load(address, kind)
        stored = types.uint8 if dtype in (E4M3, E5M2) else types.uint16
        bits = b.load(address, stored)
        if dtype == F16:
            return b.assembly("cvt.f32.f16 $0, $1;", "=f,h", F32, bits)
        word = b.cast(bits, stored, types.uint32)
        if dtype in (E4M3, E5M2):
            return self._float8("value", dtype, F32, word)
        return b.bitcast(b.shl(word, b.constant(_U32, 16)), F32)

    def store(self, value: Any, address: Any, dtype: DType) -> None:
        b = self.writer
        if members(dtype):
            for i, (place, part) in enumerate(self._members(address, dtype)):
                self.store(b.extract_value(value, i), place, part)
        elif dtype in (E4M3, E5M2):
            word = self._float8("of", dtype, _U32, value)
            b.store(b.cast(word, types.uint32, types.uint8), address, types.uint8)
        elif dtype in NARROW:
            b.store(self._narrow(value, dtype), address, types.uint16)
        else:
            b.store(value, address, _numba_type(dtype))

    def convert(self, value: Any, kind: Any, dtype: DType) -> Any:
        """By value, and a struct member by member."""
        b = self.writer
        if isinstance(kind, types.Record):
            stored = _dtype_of(kind)
            value, kind = self.load(value, stored), _numba_type(stored)
        parts = members(dtype)
        if not parts:
            if kind == types.boolean and dtype.kind == "c":
                value, kind = b.cast(value, kind, types.float32), types.float32
            number = number_of(kind)
            if dtype in NARROW and number is not None and number.held not in (BOOL, F32):
                wide: DType = (
                    U64 if number.held == U64 else I64 if number.held.kind in "iu" else F64
                )
                return self._rounded_to_odd(b.cast(value, kind, from_dtype(wide)), wide)
            return b.cast(value, kind, _numba_type(dtype))
        values = [
            self.convert(b.extract_value(value, i), kind[i], part) for i, part in enumerate(parts)
        ]
        return b.make_tuple(_numba_type(dtype), values)

    def _members(self, address: Any, dtype: DType) -> list[tuple[Any, DType]]:
        parts = members(dtype)
        starts = zip(offsets(parts), parts, strict=False)
        return [(self.writer.offset(address, start), part) for start, part in starts]

    def _float8(self, method: str, dtype: DType, result: DType, operand: Any) -> Any:
        """Converts by the C library's own code, which the linker inlines. It takes words."""
        Arithmetic.modules[_FLOAT8] = None
        return self.writer.call(f"wf_{dtype}_{method}", result, operand)

    def _rounded_to_odd(self, value: Any, dtype: DType) -> Any:
        """A 64-bit number as a float32 whose last bit is set if any were lost.

        That narrows as the number itself would, where the nearest float32 may be a tie.
        """
        b = self.writer
        source, constraint = {F64: ("f64", "d"), I64: ("s64", "l"), U64: ("u64", "l")}[dtype]
        cut = b.assembly(f"cvt.rz.f32.{source} $0, $1;", f"=f,{constraint}", F32, value)
        back = b.cast(cut, types.float32, from_dtype(dtype))
        lost = (b.fcmp_ordered if dtype == F64 else b.icmp_signed)("!=", back, value)
        last = b.cast(lost, types.boolean, types.uint32)
        return b.bitcast(b.or_(b.bitcast(cut, _U32), last), F32)

    def _narrow(self, value: Any, dtype: DType) -> Any:
        b = self.writer
        if dtype == F16:
            return b.assembly("cvt.rn.f16.f32 $0, $1;", "=h,f", _U16, value)
        # To the nearest even, by hand: the instruction needs sm_80.
        bits, word = b.bitcast(value, _U32), partial(b.constant, _U32)
        bias = b.add(b.and_(b.lshr(bits, word(16)), word(1)), word(0x7FFF))
        rounded = b.cast(b.lshr(b.add(bits, bias), word(16)), types.uint32, types.uint16)
        return b.select(b.fcmp_unordered("!=", value, value), b.constant(_U16, 0x7FFF), rounded)


def _load_word(word: int, c: Arithmetic, dtype: DType) -> Any:
    if not c.in_entry:
        raise TypingError(
            "a helper can capture an array only if it is not recursive, and is called by its "
            "name with a known number of arguments"
        )
    return _Emitter(c).load(c.writer.offset(c.writer.parameters[0], 8 * word), dtype)


class _CapturedConstant:
    def __init__(self, captured: Captured) -> None:
        self.captured = captured
        layout = "C" if captured.dense else "A"
        self._numba_type_ = CapturedType(captured.dtype, captured.ndim, layout)

    def write(self, c: Arithmetic) -> Any:
        first, ndim = self.captured.word, self.captured.ndim
        data, *words = [_load_word(first + i, c, I64) for i in range(1 + 2 * ndim)]
        return c.writer.array(self._numba_type_, data, words[:ndim], words[ndim:])


def _defined(source: str, prefix: str, **scope: Any) -> Helper:
    exec(source, scope)
    helper = Helper(FrozenFunction(scope["function"].__code__), prefix)
    helper.complete({name: scope[name] for name in scope if name[:2] != "__"}, (), (), {})
    return helper


def _converted(dtype: DType, c: Arithmetic, x: Value) -> Value:
    _check_converts(x.kind, dtype)
    code = _Emitter(c).convert(x.code, x.kind, dtype) if c.writes else None
    return Value(marked(_numba_type(dtype)), code)


@cache
def _constructor(dtype: DType) -> Helper:
    # A struct class's fields are identifiers.
    fields = ", ".join(name + "_" * keyword.iskeyword(name) for name in dtype.names or ())
    source = f"def function({fields}): return wf_convert(({fields},))"
    helper = _defined(source, __name__, wf_convert=Operation(partial(_converted, dtype)))
    helper.name = "Struct"
    return helper


def _constant(value: Any, dtype: DType) -> Any:
    parts = [_constant(value[i], part) for i, part in enumerate(members(dtype))]
    if not parts:
        return np.float32(value) if dtype in NARROW else value
    return tuple(parts) if is_tuple(dtype) else _tuple_class(dtype)(*parts)


class _Thaw:
    """Turns a snapshot into objects that Numba compiles."""

    def __init__(self, name: str, words: dict[int, int]) -> None:
        self._name, self._words = name, words
        self.numbers: list[RunTimeNumber] = []
        self._made: dict[int, Any] = {}
        self.functions: list[python_types.CodeType] = []

    def __call__(self, value: Any) -> Any:
        if id(value) in self._made:
            return self._made[id(value)]
        if isinstance(value, FrozenFunction):
            return self._function(value)
        if isinstance(value, FrozenPartial):
            return Partial(self(value.function), self(value.arguments), self._each(value.keywords))
        if isinstance(value, FrozenModule):
            module = self._made[id(value)] = python_types.ModuleType(value.name)
            vars(module).update(self._each(value.scope))
            return module
        if isinstance(value, Captured):
            return _CapturedConstant(value)
        if isinstance(value, FrozenNumber):
            return self._number(value)
        if isinstance(value, tuple):
            parts = map(self, value)
            return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
        if isinstance(value, Struct):
            return _constant(value, value.dtype)
        if isinstance(value, np.generic) and value.dtype in NARROW:
            return np.float32(value)
        if isinstance(value, type) and issubclass(value, Struct):
            return _constructor(value.dtype)
        return own_type(value)

    def _number(self, frozen: FrozenNumber) -> Any:
        if frozen.place not in self._words:
            return frozen.value
        load = partial(_load_word, self._words[frozen.place])
        self.numbers.append(RunTimeNumber(frozen.value, load))
        return self.numbers[-1]

    def _each(self, named: dict[str, Any]) -> dict[str, Any]:
        return {name: self(part) for name, part in named.items()}

    def _function(self, frozen: FrozenFunction) -> Helper:
        helper = self._made[id(frozen)] = Helper(frozen, self._name)
        scope, keywords = self._each(frozen.scope), self._each(frozen.keyword_defaults)
        helper.complete(scope, self(frozen.cells), self(frozen.defaults), keywords)
        self.functions.append(frozen.code)
        return helper


def _linked(module: Any) -> tuple[bytes, str]:
    """Code that Numba made or was asked to link, and its format. See DeviceCode."""
    if isinstance(module, bytes):
        return module, "ltoir"
    if isinstance(module, linkable_code.Cubin | linkable_code.Archive):
        raise TypingError(
            f"{module.name} is a {type(module).__name__}, which cannot be linked: give C++ source, "
            "PTX, or LTO-IR, which may lie in a fatbin or an object"
        )
    code = module.data.encode() if isinstance(module.data, str) else bytes(module.data)
    return code, "ptx" if isinstance(module, linkable_code.PTXSource) else "ltoir"


def compile_function(
    name: str,
    frozen: FrozenFunction,
    words: dict[int, int],
    operands: Sequence[DType],
    result: DType | None,
    spread: bool,
    stateful: bool,
    arguments: Sequence[Argument] | None = None,
    single: bool = False,
) -> tuple[list[tuple[bytes, str]], DType | None]:
    """The modules that define `name`, and the type that the function returns, if it has a dtype.

    See binding.Signature. With `arguments` the function takes those, and the operands are only
    where they lie. `single` is its Precision. The numbers whose places are in `words` are read
    from those words of the state.
    """
    returned: list[DType | None] = []
    quick_exp = takes_quick_exp(arguments or ())
    if arguments is None:
        arguments = [Argument("", i, 0, dtype) for i, dtype in enumerate(operands)]
    if spread:
        parts = members(operands[0])
        arguments = [Argument("", 0, *place) for place in zip(offsets(parts), parts, strict=False)]
    # An opaque type is refused now, with an error of its own.
    for argument in arguments:
        _numba_type(argument.dtype)

    def load(argument: Argument, c: Arithmetic) -> Value:
        _, operand, start, dtype, counts = argument
        kind = Scalar(Number(int, dtype)) if counts else marked(_numba_type(dtype))
        if not c.writes:
            return Value(kind, None)
        address = c.writer.offset(c.writer.parameters[stateful + operand], start)
        return Value(kind, _Emitter(c).load(address, dtype))

    def store(c: Arithmetic, x: Value) -> Value:
        if x.kind == types.none:
            raise TypingError("the function returns nothing, or None")
        # A path that returns nothing may be one that no item takes. This cast traps if one does.
        x = c.cast(x, x.kind.type) if isinstance(x.kind, types.Optional) else x
        dtype = _dtype_of(x.kind) if result is None else result
        code = _converted(dtype, c, x).code
        if not c.writes:
            return Value(types.none, None)
        _Emitter(c).store(code, c.writer.parameters[-1], dtype)
        returned.append(None if isinstance(x.kind, types.IntEnumMember) else _dtype_of(x.kind))
        return Value(types.none, c.writer.none())

    thaw = _Thaw(name, words)
    loads = {f"load{i}": Operation(partial(load, each)) for i, each in enumerate(arguments)}
    source = f"def function(pointers): store(operator({', '.join(f'{n}()' for n in loads)}))"
    entry = _defined(source, name, store=Operation(store), operator=thaw(frozen), **loads)
    # The C ABI passes a tuple as one parameter for each member.
    pointers = types.UniTuple(types.voidptr, stateful + len(operands) + 1)
    try:
        with _lock, backend().compiling():
            errors.check_inner_calls(thaw.functions)
            Arithmetic.modules.clear()
            Precision.single, Precision.quick_exp = single, quick_exp
            made = backend().compile_entry(entry.function, pointers, name)
            sources = [(source, "cpp_source") for source in Arithmetic.modules]
        if any(number.was_asked for number in thaw.numbers):
            raise TypingError("a number that is passed at run time must be a constant")
        return [*map(_linked, made), *sources], returned[-1]
    except Exception as error:
        raise errors.explained(error, frozen.code, thaw.functions) from error
