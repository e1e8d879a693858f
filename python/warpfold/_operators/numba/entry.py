"""Compiles a Python function to LTO-IR with numba-cuda, behind the C library's device signature.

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
from llvmlite import ir
from numba import cuda
from numba.cuda import cudaimpl, types
from numba.cuda.core.errors import TypingError
from numba.cuda.extending import core_models, register_model
from numba.cuda.np.numpy_support import as_dtype, from_dtype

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
from .arithmetic import Arithmetic, Value
from .helpers import LOWEST_ARCH, Helper, Partial, needing_no_gpu
from .scalars import Number, Precision, Scalar, described, marked, number_of
from .steps import Operation, RunTimeNumber

_I8, _I16, _I32, _I64 = map(ir.IntType, (8, 16, 32, 64))
_FLOAT = ir.FloatType()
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
    """Writes LLVM code that moves values between memory and Numba's types."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def load(self, address: Any, dtype: DType) -> Any:
        kind = _numba_type(dtype)
        if members(dtype):
            values = [self.load(place, part) for place, part in self._members(address, dtype)]
            return self.context.make_tuple(self.builder, kind, values)
        if dtype in (E4M3, E5M2):
            return self._float8(
                "value", dtype, _FLOAT, self.builder.load(self._typed(address, types.uint8))
            )
        if dtype not in NARROW:
            return self.context.unpack_value(self.builder, kind, self._typed(address, kind))
        bits = self.builder.load(self._typed(address, types.uint16))
        if dtype == F16:
            return self._assembly("cvt.f32.f16 $0, $1;", "=f,h", _FLOAT, bits)
        return self.builder.bitcast(
            self.builder.shl(self.builder.zext(bits, _I32), _I32(16)), _FLOAT
        )

    def store(self, value: Any, address: Any, dtype: DType) -> None:
        kind = _numba_type(dtype)
        if members(dtype):
            for i, (place, part) in enumerate(self._members(address, dtype)):
                self.store(self.builder.extract_value(value, i), place, part)
        elif dtype in (E4M3, E5M2):
            self.builder.store(
                self._float8("of", dtype, _I8, value), self._typed(address, types.uint8)
            )
        elif dtype in NARROW:
            self.builder.store(self._narrow(value, dtype), self._typed(address, types.uint16))
        else:
            self.context.pack_value(self.builder, kind, value, self._typed(address, kind))

    def convert(self, value: Any, kind: Any, dtype: DType) -> Any:
        """By value, and a struct member by member."""
        if isinstance(kind, types.Record):
            stored = _dtype_of(kind)
            value, kind = self.load(self._typed(value, types.uint8), stored), _numba_type(stored)
        parts = members(dtype)
        if not parts:
            if kind == types.boolean and dtype.kind == "c":
                value, kind = self.builder.uitofp(value, _FLOAT), types.float32
            number = number_of(kind)
            if dtype in NARROW and number is not None and number.held not in (BOOL, F32):
                wide: DType = (
                    U64 if number.held == U64 else I64 if number.held.kind in "iu" else F64
                )
                code = self.context.cast(self.builder, value, kind, from_dtype(wide))
                return self._rounded_to_odd(code, wide)
            return self.context.cast(self.builder, value, kind, _numba_type(dtype))
        values = [
            self.convert(self.builder.extract_value(value, i), kind[i], part)
            for i, part in enumerate(parts)
        ]
        return self.context.make_tuple(self.builder, _numba_type(dtype), values)

    def from_state(self, word: int, dtype: DType) -> Any:
        entry = self.builder.function
        if not entry.name.startswith("wf_python_"):
            raise TypingError(
                "a helper can capture an array only if it is not recursive, and is called by its "
                "name with a known number of arguments"
            )
        return self.load(self.builder.gep(entry.args[0], [_I64(8 * word)]), dtype)

    def array(self, captured: Captured, kind: Any) -> Any:
        count = 1 + 2 * captured.ndim
        data, *words = [self.from_state(captured.word + i, I64) for i in range(count)]
        array = self.context.make_array(kind)(self.context, self.builder)
        self.context.populate_array(
            array,
            data=self.builder.inttoptr(data, array.data.type),
            shape=words[: captured.ndim],
            strides=words[captured.ndim :],
            itemsize=_I64(captured.dtype.itemsize),
            meminfo=None,
        )
        return array._getvalue()

    def _members(self, address: Any, dtype: DType) -> list[tuple[Any, DType]]:
        parts = members(dtype)
        starts = zip(offsets(parts), parts, strict=False)
        return [(self.builder.gep(address, [_I64(start)]), part) for start, part in starts]

    def _typed(self, address: Any, kind: Any) -> Any:
        return self.builder.bitcast(address, self.context.get_data_type(kind).as_pointer())

    def _assembly(self, text: str, constraints: str, result: Any, operand: Any) -> Any:
        signature = ir.FunctionType(result, [operand.type])
        return self.builder.call(ir.InlineAsm(signature, text, constraints), [operand])

    def _float8(self, method: str, dtype: DType, result: Any, operand: Any) -> Any:
        """Converts by the C library's own code, which the linker inlines."""
        Arithmetic.modules[_FLOAT8] = None
        name = f"wf_{dtype}_{method}"
        # A byte is passed as a word.
        b, kinds = self.builder, [_I32, _FLOAT] if method == "of" else [_FLOAT, _I32]
        declared = b.module.globals.get(name) or ir.Function(
            b.module, ir.FunctionType(kinds[0], kinds[1:]), name
        )
        made = b.call(declared, [operand if method == "of" else b.zext(operand, _I32)])
        return b.trunc(made, result) if method == "of" else made

    def _rounded_to_odd(self, value: Any, dtype: DType) -> Any:
        """A 64-bit number as a float32 whose last bit is set if any were lost.

        That narrows as the number itself would, where the nearest float32 may be a tie.
        """
        b = self.builder
        source, constraint = {F64: ("f64", "d"), I64: ("s64", "l"), U64: ("u64", "l")}[dtype]
        cut = self._assembly(f"cvt.rz.f32.{source} $0, $1;", f"=f,{constraint}", _FLOAT, value)
        back = self.context.cast(b, cut, types.float32, from_dtype(dtype))
        lost = (b.fcmp_ordered if dtype == F64 else b.icmp_signed)("!=", back, value)
        return b.bitcast(b.or_(b.bitcast(cut, _I32), b.zext(lost, _I32)), _FLOAT)

    def _narrow(self, value: Any, dtype: DType) -> Any:
        if dtype == F16:
            return self._assembly("cvt.rn.f16.f32 $0, $1;", "=h,f", _I16, value)
        # To the nearest even, by hand: the instruction needs sm_80.
        b = self.builder
        bits = b.bitcast(value, _I32)
        bias = b.add(b.and_(b.lshr(bits, _I32(16)), _I32(1)), _I32(0x7FFF))
        rounded = b.trunc(b.lshr(b.add(bits, bias), _I32(16)), _I16)
        return b.select(b.fcmp_unordered("uno", value, value), _I16(0x7FFF), rounded)


class _CapturedType(types.Array):  # type: ignore[misc]
    """An array that, as a constant, is read from the state."""

    def __init__(self, dtype: Any, ndim: int, layout: str) -> None:
        super().__init__(dtype, ndim, layout, name=f"captured({dtype}, {ndim}d, {layout})")

    def copy(self, *args: Any, **changes: Any) -> Any:
        """Numba would make a global array a plain, read-only one."""
        return self if changes == {"readonly": True} else super().copy(*args, **changes)


class _CapturedConstant:
    def __init__(self, captured: Captured) -> None:
        self.captured = captured
        layout = "C" if captured.dense else "A"
        self._numba_type_ = _CapturedType(from_dtype(captured.dtype), captured.ndim, layout)


register_model(_CapturedType)(core_models.ArrayModel)


@cudaimpl.registry.lower_constant(_CapturedType)  # type: ignore[untyped-decorator]
def _lower_captured(context: Any, builder: Any, kind: Any, value: _CapturedConstant) -> Any:
    return _Emitter(context, builder).array(value.captured, kind)


def _load_word(word: int, context: Any, builder: Any, dtype: DType) -> Any:
    return _Emitter(context, builder).from_state(word, dtype)


def _defined(source: str, prefix: str, **scope: Any) -> Helper:
    exec(source, scope)
    helper = Helper(FrozenFunction(scope["function"].__code__), prefix)
    helper.complete({name: scope[name] for name in scope if name[:2] != "__"}, (), (), {})
    return helper


def _converted(dtype: DType, c: Arithmetic, x: Value) -> Value:
    _check_converts(x.kind, dtype)
    code = c.context and _Emitter(c.context, c.builder).convert(x.code, x.kind, dtype)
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
        return value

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


def _trap(builder: Any, *exception: Any, **details: Any) -> None:
    """In the place of an exception of Numba's own, as for an index outside a tuple, or for None.

    Under the C ABI Numba writes nothing there, which leaves code that is invalid or that goes on.
    """
    builder.call(ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "trap;", "", True), [])
    builder.unreachable()


def _linked(module: Any) -> tuple[bytes, str]:
    """Code that Numba made or was asked to link, and its format. See DeviceCode."""
    if isinstance(module, bytes):
        return module, "ltoir"
    if not isinstance(module, cuda.LinkableCode):
        return bytes(module.code), "ltoir"
    if isinstance(module, cuda.Cubin | cuda.Archive):
        raise TypingError(
            f"{module.name} is a {type(module).__name__}, which cannot be linked: give C++ source, "
            "PTX, or LTO-IR, which may lie in a fatbin or an object"
        )
    code = module.data.encode() if isinstance(module.data, str) else bytes(module.data)
    return code, "ptx" if isinstance(module, cuda.PTXSource) else "ltoir"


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
        if c.context is None:
            return Value(kind, None)
        address = c.builder.gep(c.builder.function.args[stateful + operand], [_I64(start)])
        # The loads are the entry's first steps, and the calling convention is the entry's alone.
        convention = c.context.fndesc.call_conv
        convention.return_user_exc = convention.return_status_propagate = _trap
        return Value(kind, _Emitter(c.context, c.builder).load(address, dtype))

    def store(c: Arithmetic, x: Value) -> Value:
        if x.kind == types.none:
            raise TypingError("the function returns nothing, or None")
        # A path that returns nothing may be one that no item takes. This cast traps if one does.
        x = c.cast(x, x.kind.type) if isinstance(x.kind, types.Optional) else x
        dtype = _dtype_of(x.kind) if result is None else result
        code = _converted(dtype, c, x).code
        if c.context is None:
            return Value(types.none, None)
        _Emitter(c.context, c.builder).store(code, c.builder.function.args[-1], dtype)
        returned.append(None if isinstance(x.kind, types.IntEnumMember) else _dtype_of(x.kind))
        return Value(types.none, c.context.get_dummy_value())

    thaw = _Thaw(name, words)
    loads = {f"load{i}": Operation(partial(load, each)) for i, each in enumerate(arguments)}
    source = f"def function(pointers): store(operator({', '.join(f'{n}()' for n in loads)}))"
    entry = _defined(source, name, store=Operation(store), operator=thaw(frozen), **loads)
    # The C ABI passes a tuple as one parameter for each member.
    signature = types.void(types.UniTuple(types.voidptr, stateful + len(operands) + 1))
    try:
        with _lock, needing_no_gpu():
            errors.check_inner_calls(thaw.functions)
            Arithmetic.modules.clear()
            Precision.single, Precision.quick_exp = single, quick_exp
            made, _ = cuda.compile_all(
                entry.function, signature, cc=LOWEST_ARCH, abi_info={"abi_name": name}
            )
            sources = [(source, "cpp_source") for source in Arithmetic.modules]
        if any(number.was_asked for number in thaw.numbers):
            raise TypingError("a number that is passed at run time must be a constant")
        return [*map(_linked, made), *sources], returned[-1]
    except Exception as error:
        raise errors.explained(error, frozen.code, thaw.functions) from error
