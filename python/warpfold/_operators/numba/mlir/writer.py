"""The Writer of numba-cuda-mlir. A tuple's code is a Python tuple, and an array's a memref."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir._mlir.dialects import arith, builtin, func, llvm, memref, scf
from numba_cuda_mlir._mlir.dialects import complex as complexes
from numba_cuda_mlir.lowering_utilities import get_or_insert_function, llvm_ptr_add_bytes
from numba_cuda_mlir.models import mlir_data_manager

from ...._types import BOOL, I64, DType
from ..arithmetic import Arithmetic
from ..frontend import as_dtype, types
from ..scalars import NUMBA_TYPES, Scalar
from ..writer import Value
from . import functions

# llvmlite's names for the instructions of the dialect `arith`.
_INSTRUCTIONS = {
    **{name: f"{name.rstrip('_')}i" for name in ("add", "sub", "mul", "and_", "or_", "xor", "shl")},
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "neg")},
    **{f"{sign}{name}": f"{name}{sign}i" for sign in "su" for name in ("div", "rem")},
    "ashr": "shrsi",
    "lshr": "shrui",
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}


def value_type(kind: Any) -> Any:
    return mlir_data_manager.lookup(kind).get_value_type()


def packed_type(kind: Any) -> Any:
    """The type as a member of one of LLVM's structs, which hold no tuples or complex numbers."""
    parts = _packed_parts(kind)
    if parts is None:
        return value_type(kind)
    return llvm.StructType.get_literal([*map(packed_type, parts)])


def _packed_parts(kind: Any) -> list[Any] | None:
    kind = _held(kind)
    if isinstance(kind, types.Complex):
        return [kind.underlying_float] * 2
    return [*kind] if isinstance(kind, types.BaseTuple) else None


def _held(kind: Any) -> Any:
    """The plain type that has the same code."""
    if isinstance(kind, Scalar) and not kind.number.ways:
        return NUMBA_TYPES[kind.number.held]
    return kind.dtype if isinstance(kind, types.EnumMember) else types.unliteral(kind)


def _struct(struct: Any, codes: Sequence[Any]) -> Any:
    made = llvm.mlir_undef(struct)
    for i, code in enumerate(codes):
        made = llvm.insertvalue(made, code, [i])
    return made


def _compare_integers(sign: str, symbol: str, left: Any, right: Any) -> Any:
    name = sign * (symbol not in ("==", "!=")) + _COMPARISONS[symbol]
    return arith.cmpi(getattr(arith.CmpIPredicate, name), left, right)


def _compare_floats(order: str, symbol: str, left: Any, right: Any) -> Any:
    name = order + _COMPARISONS[symbol].upper()
    return arith.cmpf(getattr(arith.CmpFPredicate, name), left, right)


class MlirWriter:
    icmp_signed = staticmethod(partial(_compare_integers, "s"))
    icmp_unsigned = staticmethod(partial(_compare_integers, "u"))
    fcmp_ordered = staticmethod(partial(_compare_floats, "O"))
    fcmp_unordered = staticmethod(partial(_compare_floats, "U"))

    def __init__(self, lowering: Any) -> None:
        self.lowering = lowering
        self.name: str = lowering.mlir_funcOp.name.value
        self.parameters: Sequence[Any] = [*lowering.mlir_funcOp.entry_block.arguments]
        self.arithmetic = Arithmetic(lowering.context.typing_context, self)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in _INSTRUCTIONS:
            raise AttributeError(name)
        return getattr(arith, _INSTRUCTIONS[name])  # type: ignore[no-any-return]

    # Numbers.

    def constant(self, dtype: DType, value: complex) -> Any:
        kind = NUMBA_TYPES[dtype]
        if dtype.kind == "c":
            part = as_dtype(kind.underlying_float)
            return self.complex(*(self.constant(part, x) for x in (value.real, value.imag)))
        if dtype.kind == "f":
            return arith.constant(value_type(kind), float(value.real))
        # MLIR takes the bits of an integer as a signed one.
        signed = np.uint64(int(value.real) % 2**64).astype(f"i{dtype.itemsize}")
        return arith.constant(value_type(kind), int(signed))

    def complex(self, real: Any, imaginary: Any) -> Any:
        return complexes.create_(ir.ComplexType.get(real.type), real, imaginary)

    def neg(self, code: Any) -> Any:
        return arith.subi(arith.constant(code.type, 0), code)

    def not_(self, code: Any) -> Any:
        return arith.xori(code, self.constant(BOOL, True))

    def bitcast(self, code: Any, dtype: DType) -> Any:
        return arith.bitcast(value_type(NUMBA_TYPES[dtype]), code)

    def select(self, condition: Any, chosen: Any, other: Any) -> Any:
        if isinstance(chosen, tuple):
            return (*map(partial(self.select, condition), chosen, other),)
        return arith.select(condition, chosen, other)

    # Casts. Those of numba-cuda-mlir lose the sign of an integer in several places.

    def cast(self, code: Any, source: Any, target: Any) -> Any:
        if source == target:
            return code
        if isinstance(source, types.Optional) or isinstance(target, types.Optional):
            return self._cast_optional(code, source, target)
        if isinstance(source, types.BaseTuple) and isinstance(target, types.BaseTuple):
            return (*(self.cast(*each) for each in zip(code, source, target, strict=True)),)
        if isinstance(source, Scalar) or isinstance(target, Scalar):
            kind = source if isinstance(source, Scalar) else _held(source)
            return self.arithmetic.recast(Value(kind, code), target)
        if isinstance(source, types.Array):
            return self.lowering.lower_cast(source, target, code)
        given, wanted = _held(source), _held(target)
        if given == wanted or target == types.Any:
            return code
        if not all(isinstance(kind, types.Number | types.Boolean) for kind in (given, wanted)):
            raise functions.refusal(f"{source} as {target}")
        return self._cast_number(code, given, wanted)

    def _cast_number(self, code: Any, source: Any, target: Any) -> Any:
        made = value_type(target)
        if isinstance(source, types.Complex):
            if not isinstance(target, types.Complex | types.Boolean):
                raise functions.refusal(f"{source} as {target}")
            part = getattr(target, "underlying_float", target)
            parts = [self.cast(x, source.underlying_float, part) for x in self.members(code)]
            return arith.ori(*parts) if target == types.boolean else self.complex(*parts)
        if isinstance(target, types.Complex):
            real = self.cast(code, source, target.underlying_float)
            return self.complex(real, arith.constant(real.type, 0.0))
        if isinstance(source, types.Float):
            if target == types.boolean:
                return self.fcmp_unordered("!=", code, arith.constant(code.type, 0.0))
            if isinstance(target, types.Integer):
                return (arith.fptosi if target.signed else arith.fptoui)(made, code)
            return (arith.extf if target.bitwidth > source.bitwidth else arith.truncf)(made, code)
        signed = getattr(source, "signed", False)
        if target == types.boolean:
            return self.icmp_signed("!=", code, arith.constant(code.type, 0))
        if isinstance(target, types.Float):
            return (arith.sitofp if signed else arith.uitofp)(made, code)
        if made.width < code.type.width:
            return arith.trunci(made, code)
        return code if made == code.type else (arith.extsi if signed else arith.extui)(made, code)

    def _cast_optional(self, code: Any, source: Any, target: Any) -> Any:
        present = self.constant(BOOL, source != types.none)
        if isinstance(source, types.Optional):
            packed, present = self.members(code)
            code, source = self._unpacked(packed, source.type), source.type
        if not isinstance(target, types.Optional):
            self.require(present)
            return self.cast(code, source, target)
        if source == types.none:
            packed = llvm.mlir_undef(packed_type(target.type))
        else:
            packed = self._packed(self.cast(code, source, target.type), target.type)
        return _struct(value_type(target), [packed, present])

    def require(self, condition: Any) -> None:
        """Stops the kernel unless it holds."""
        with ir.InsertionPoint(scf.IfOp(self.not_(condition)).then_block):
            llvm.inline_asm(None, [], "trap;", "", has_side_effects=True)
            scf.yield_([])

    # Values with parts.

    def none(self) -> Any:
        return ir.NoneType.get()

    def make_tuple(self, kind: Any, codes: Sequence[Any]) -> Any:
        return tuple(codes)

    def two_ways(self, bits: Any, second: bool) -> Any:
        struct = packed_type(types.Tuple([types.int64, types.boolean]))
        return _struct(struct, [bits, self.constant(BOOL, second)])

    def members(self, code: Any) -> tuple[Any, ...]:
        """Those of a tuple, a complex number or a struct."""
        if isinstance(code, tuple):
            return code
        if isinstance(code.type, ir.ComplexType):
            return complexes.re(code), complexes.im(code)
        return (*(llvm.extractvalue(t, code, [i]) for i, t in enumerate(code.type.body)),)

    def extract_value(self, code: Any, index: int) -> Any:
        return self.members(code)[index]

    def _packed(self, code: Any, kind: Any) -> Any:
        parts = _packed_parts(kind)
        if parts is None:
            return code
        return _struct(packed_type(kind), [*map(self._packed, self.members(code), parts)])

    def _unpacked(self, code: Any, kind: Any) -> Any:
        parts = _packed_parts(kind)
        if parts is None:
            return code
        codes = (*map(self._unpacked, self.members(code), parts),)
        return codes if isinstance(kind, types.BaseTuple) else self.complex(*codes)

    # Memory.

    def offset(self, address: Any, count: int) -> Any:
        return llvm_ptr_add_bytes(address, self.constant(I64, count))

    def load(self, address: Any, kind: Any) -> Any:
        if kind == types.boolean:
            return self.cast(self.load(address, types.uint8), types.uint8, kind)
        return self._unpacked(llvm.load(packed_type(kind), address), kind)

    def store(self, code: Any, address: Any, kind: Any) -> None:
        if kind == types.boolean:
            code, kind = self.cast(code, kind, types.uint8), types.uint8
        llvm.store(self._packed(code, kind), address)

    def reserve(self, kind: Any) -> Any:
        """The address of a new variable."""
        return self.lowering.alloca(packed_type(types.uint8 if kind == types.boolean else kind))

    def array(self, kind: Any, data: Any, shape: Sequence[Any], strides: Sequence[Any]) -> Any:
        if kind.aligned:
            strides = [arith.divsi(each, self.constant(I64, kind.itemsize)) for each in strides]
        address = llvm.inttoptr(llvm.PointerType.get(), data)
        descriptor = self.lowering._build_memref_descriptor(address, [0] * kind.ndim, [])
        for field, words in ((3, shape), (4, strides)):
            for axis, word in enumerate(words):
                descriptor = llvm.insertvalue(descriptor, word, [field, axis])
        return builtin.unrealized_conversion_cast([value_type(kind)], [descriptor])

    def length(self, x: Value, axis: int = 0) -> Any:
        """That of a tuple or an array. numba-cuda-mlir's `len` would give an array's size."""
        if isinstance(x.kind, types.BaseTuple):
            return self.constant(I64, len(x.kind))
        extent = memref.dim(x.code, arith.constant(ir.IndexType.get(), axis))
        return arith.index_cast(value_type(types.int64), extent)

    # Calls.

    def assembly(self, text: str, constraints: str, result: DType, operand: Any) -> Any:
        return llvm.inline_asm(value_type(NUMBA_TYPES[result]), [operand], text, constraints)

    def _call(self, name: str, results: list[Any], codes: Sequence[Any]) -> Any:
        signature = ir.FunctionType.get([code.type for code in codes], results)
        get_or_insert_function(name, signature, self.lowering.mlir_gpu_module)
        return func.call(results, name, [*codes])

    def call(self, name: str, result: DType, *codes: Any) -> Any:
        return self._call(name, [value_type(NUMBA_TYPES[result])], codes)

    def call_by_address(self, name: str, operands: Sequence[Value], results: Any) -> Any:
        stored = types.Tuple([types.uint8 if kind == types.boolean else kind for kind in results])
        places = [self.reserve(kind) for kind in (*(x.kind for x in operands), stored)]
        for x, place in zip(operands, places, strict=False):
            self.store(x.code, place, x.kind)
        self._call(name, [], places)
        return self.cast(self.load(places[-1], stored), stored, results)

    def builtin(self, function: Any, signature: Any, codes: Sequence[Any]) -> Any:
        values = [*map(Value, signature.args, codes)]
        return functions.call(self, function, signature.return_type, *values)
