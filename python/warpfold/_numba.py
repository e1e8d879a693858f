"""Compiles a Python function to LTO-IR with numba-cuda, behind the C library's device signature.

Structs are named tuples there, and 16-bit floats are float32. Everything is inlined into one entry
function, whose first parameter is the state in which captured arrays are found.
"""

import inspect
import threading
import types as python_types
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import cuda
from numba.cuda import cudaimpl, types
from numba.cuda.core.errors import TypingError
from numba.cuda.extending import core_models, intrinsic, register_model
from numba.cuda.np.numpy_support import as_dtype, from_dtype

from ._core import CompileError
from ._meaning import Captured, FrozenFunction, FrozenModule
from ._structs import Struct
from ._types import BF16, F16, DType, is_tuple, members, offsets, struct

# The linker takes LTO-IR of this architecture for any later one.
_LOWEST_ARCH = (7, 5)
_I16, _I32, _I64, _FLOAT = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_lock = threading.Lock()


@cache
def _tuple_class(dtype: DType) -> Any:
    made: Any = namedtuple("Struct", dtype.names or (), rename=True)  # type: ignore[misc]
    made._dtype = dtype  # type: ignore[attr-defined]
    return made


def _numba_type(dtype: DType) -> Any:
    parts = [_numba_type(part) for part in members(dtype)]
    if parts:
        return types.BaseTuple.from_types(parts, None if is_tuple(dtype) else _tuple_class(dtype))
    if dtype.type is np.void:
        raise TypeError(f"a Python operator cannot take the opaque type {dtype}")
    return types.float32 if dtype in (F16, BF16) else from_dtype(dtype)


def _dtype_of(kind: Any) -> DType:
    kind = types.unliteral(kind)
    if isinstance(kind, types.BaseNamedTuple) and hasattr(kind.instance_class, "_dtype"):
        return kind.instance_class._dtype  # type: ignore[no-any-return]
    if isinstance(kind, types.BaseTuple):
        return struct(tuple(map(_dtype_of, kind)), getattr(kind, "fields", None))
    if not isinstance(kind, types.Number | types.Boolean | types.Record):
        raise TypingError(f"an operator returns a number, a tuple or a struct, not {kind}")
    return as_dtype(kind)  # type: ignore[no-any-return]


class _Emitter:
    """Writes LLVM code that moves values between memory and Numba's types."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def load(self, address: Any, dtype: DType) -> Any:
        kind = _numba_type(dtype)
        if members(dtype):
            values = [self.load(place, part) for place, part in self._members(address, dtype)]
            return self.context.make_tuple(self.builder, kind, values)
        if dtype not in (F16, BF16):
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
        elif dtype in (F16, BF16):
            self.builder.store(self._narrow(value, dtype), self._typed(address, types.uint16))
        else:
            self.context.pack_value(self.builder, kind, value, self._typed(address, kind))

    def convert(self, value: Any, kind: Any, dtype: DType) -> Any:
        """By value, and a struct member by member."""
        if isinstance(kind, types.Record):
            stored = _dtype_of(kind)
            value, kind = self.load(self._typed(value, types.uint8), stored), _numba_type(stored)
        parts = members(dtype)
        if (len(kind) if isinstance(kind, types.BaseTuple) else 0) != len(parts):
            raise TypingError(f"a value of type {kind} does not convert to {dtype}")
        if not parts:
            return self.context.cast(self.builder, value, kind, _numba_type(dtype))
        values = [
            self.convert(self.builder.extract_value(value, i), kind[i], part)
            for i, part in enumerate(parts)
        ]
        return self.context.make_tuple(self.builder, _numba_type(dtype), values)

    def array(self, captured: Captured, kind: Any) -> Any:
        entry = self.builder.function
        if not entry.name.startswith("wf_python_"):
            raise TypingError("a function that is recursive or takes *args cannot capture an array")
        state = self._typed(entry.args[0], types.int64)
        data, *words = [
            self.builder.load(self.builder.gep(state, [_I64(captured.word + i)]))
            for i in range(1 + 2 * captured.ndim)
        ]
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


def _emitted(typed: Callable[[Any], Any], emit: Callable[[_Emitter, Any, Any], Any]) -> Any:
    """A unary function with the type `typed(kind)` and the code `emit(_, value, kind)`."""

    def definition(_: Any, kind: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(_Emitter(context, builder), values[0], kind)

        return typed(kind)(kind), generate

    return intrinsic(definition)


def _define(source: str, **scope: Any) -> Any:
    exec(source, scope)
    return scope["function"]


def _inlined(function: Any, inline: bool = True) -> Any:
    return cuda.jit(function, device=True, inline="always" if inline else "never")


@cache
def _constructor(dtype: DType) -> Any:
    # A named tuple's fields are identifiers.
    fields = ", ".join(_tuple_class(dtype)._fields)
    convert = _emitted(lambda _: _numba_type(dtype), lambda e, v, kind: e.convert(v, kind, dtype))
    return _inlined(_define(f"def function({fields}): return _make(({fields},))", _make=convert))


def _constant(value: Any, dtype: DType) -> Any:
    parts = [_constant(value[i], part) for i, part in enumerate(members(dtype))]
    if not parts:
        return np.float32(value) if dtype in (F16, BF16) else value
    return tuple(parts) if is_tuple(dtype) else _tuple_class(dtype)(*parts)


class _Thaw:
    """Turns a snapshot into objects that Numba compiles."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._made: dict[int, Any] = {}

    def __call__(self, value: Any) -> Any:
        if id(value) in self._made:
            return self._made[id(value)]
        if isinstance(value, FrozenFunction):
            return self._function(value)
        if isinstance(value, FrozenModule):
            module = self._made[id(value)] = python_types.ModuleType(value.name)
            vars(module).update({name: self(part) for name, part in value.scope.items()})
            return module
        if isinstance(value, Captured):
            return _CapturedConstant(value)
        if isinstance(value, tuple):
            parts = map(self, value)
            return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
        if isinstance(value, Struct):
            return _constant(value, value.dtype)
        if isinstance(value, np.generic) and value.dtype in (F16, BF16):
            return np.float32(value)
        if isinstance(value, type) and issubclass(value, Struct):
            return _constructor(value.dtype)
        return value

    def _function(self, frozen: FrozenFunction) -> Any:
        # The module's name keeps this function's symbol apart from those of other operators.
        scope: dict[str, Any] = {"__name__": self._name}
        cells = tuple(python_types.CellType() for _ in frozen.cells)
        function = python_types.FunctionType(frozen.code, scope, None, self(frozen.defaults), cells)
        inline = not frozen.recursive and not frozen.code.co_flags & inspect.CO_VARARGS
        made = self._made[id(frozen)] = _inlined(function, inline)
        scope.update({name: self(part) for name, part in frozen.scope.items()})
        for cell, part in zip(cells, frozen.cells, strict=True):
            cell.cell_contents = self(part)
        return made


def compile_function(
    name: str,
    frozen: FrozenFunction,
    operands: Sequence[DType],
    result: DType | None,
    spread: bool,
    stateful: bool,
) -> tuple[list[bytes], DType]:
    """The modules that define `name`, and the type of its result. See _operators.Signature."""
    arity = len(members(operands[0])) if spread else len(operands)
    loaded = [_numba_type(dtype) for dtype in operands]
    loaded_type = types.BaseTuple.from_types(list(loaded[0]) if spread else loaded)
    results = []

    def load(emitter: _Emitter, pointers: Any, _: Any) -> Any:
        builder = emitter.builder
        values = [
            emitter.load(builder.extract_value(pointers, stateful + i), dtype)
            for i, dtype in enumerate(operands)
        ]
        if spread:
            values = [builder.extract_value(values[0], i) for i in range(arity)]
        return emitter.context.make_tuple(builder, loaded_type, values)

    def store(emitter: _Emitter, value: Any, kind: Any) -> Any:
        results.append(_dtype_of(kind) if result is None else result)
        out = emitter.builder.function.args[-1]
        emitter.store(emitter.convert(value, kind, results[-1]), out, results[-1])
        return emitter.context.get_dummy_value()

    arguments = ", ".join(f"operands[{i}]" for i in range(arity))
    entry = _define(
        f"def function(pointers):\n operands = load(pointers)\n store(operator({arguments}))",
        load=_emitted(lambda _: loaded_type, load),
        store=_emitted(lambda _: types.none, store),
        operator=_Thaw(name)(frozen),
    )
    # The C ABI passes a tuple as one parameter for each member.
    signature = types.void(types.UniTuple(types.voidptr, stateful + len(operands) + 1))
    try:
        with _lock:
            modules, _ = cuda.compile_all(
                entry, signature, cc=_LOWEST_ARCH, abi_info={"abi_name": name}
            )
    except Exception as error:
        raise CompileError(f"Numba cannot compile {frozen.code.co_name}: {error}") from error
    return [m if isinstance(m, bytes) else bytes(m.code) for m in modules], results[-1]
