"""The Writer of numba-cuda."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir

from ...._types import DType
from ..frontend import types
from ..scalars import NUMBA_TYPES
from ..writer import Value

_I64 = ir.IntType(64)
TWO_WAYS = ir.LiteralStructType([_I64, ir.IntType(1)])


class LlvmWriter:
    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._builder = context, builder
        self.name: str = builder.function.name
        self.parameters: Sequence[Any] = builder.function.args

    def __getattr__(self, name: str) -> Callable[..., Any]:
        return getattr(self._builder, name)  # type: ignore[no-any-return]

    def _type(self, dtype: DType) -> Any:
        return self._context.get_value_type(NUMBA_TYPES[dtype])

    def _typed(self, address: Any, kind: Any) -> Any:
        return self._builder.bitcast(address, self._context.get_data_type(kind).as_pointer())

    def _call(self, name: str, result: Any, codes: Sequence[Any]) -> Any:
        module = self._builder.module
        declared = module.globals.get(name) or ir.Function(
            module, ir.FunctionType(result, [code.type for code in codes]), name
        )
        return self._builder.call(declared, codes)

    def constant(self, dtype: DType, value: complex) -> Any:
        if dtype.kind == "c":
            return self._context.get_constant_generic(self._builder, NUMBA_TYPES[dtype], value)
        return self._type(dtype)(value)

    def none(self) -> Any:
        return self._context.get_dummy_value()

    def cast(self, code: Any, source: Any, target: Any) -> Any:
        return self._context.cast(self._builder, code, source, target)

    def bitcast(self, code: Any, dtype: DType) -> Any:
        return self._builder.bitcast(code, self._type(dtype))

    def make_tuple(self, kind: Any, codes: Sequence[Any]) -> Any:
        return self._context.make_tuple(self._builder, kind, codes)

    def two_ways(self, bits: Any, second: bool) -> Any:
        return self._builder.insert_value(TWO_WAYS([0, int(second)]), bits, 0)

    def offset(self, address: Any, count: int) -> Any:
        return self._builder.gep(self._typed(address, types.uint8), [_I64(count)])

    def load(self, address: Any, kind: Any) -> Any:
        return self._context.unpack_value(self._builder, kind, self._typed(address, kind))

    def store(self, code: Any, address: Any, kind: Any) -> None:
        self._context.pack_value(self._builder, kind, code, self._typed(address, kind))

    def array(self, kind: Any, data: Any, shape: Sequence[Any], strides: Sequence[Any]) -> Any:
        context = self._context
        array = context.make_array(kind)(context, self._builder)
        context.populate_array(
            array,
            data=self._builder.inttoptr(data, array.data.type),
            shape=shape,
            strides=strides,
            itemsize=_I64(kind.itemsize),
            meminfo=None,
        )
        return array._getvalue()

    def assembly(self, text: str, constraints: str, result: DType, operand: Any) -> Any:
        signature = ir.FunctionType(self._type(result), [operand.type])
        return self._builder.asm(signature, text, constraints, [operand], False)

    def call(self, name: str, result: DType, *codes: Any) -> Any:
        return self._call(name, self._type(result), codes)

    def call_by_address(self, name: str, operands: Sequence[Value], results: Any) -> Any:
        with self._builder.goto_entry_block():
            kinds = [*(x.kind for x in operands), results]
            places = [self._builder.alloca(self._context.get_data_type(kind)) for kind in kinds]
        for x, place in zip(operands, places, strict=False):
            self.store(x.code, place, x.kind)
        self._call(name, ir.VoidType(), [self._typed(place, types.uint8) for place in places])
        return self.load(places[-1], results)

    def builtin(self, function: Any, signature: Any, codes: Sequence[Any]) -> Any:
        callee = self._context.typing_context.resolve_value_type(function)
        return self._context.get_function(callee, signature)(self._builder, codes)
