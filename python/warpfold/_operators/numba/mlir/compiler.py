"""Teaches numba-cuda-mlir our types, and has it compile an entry function."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

from numba_cuda_mlir import mlir_compiler, mlir_lowering, mlir_optimization, models, tools
from numba_cuda_mlir._mlir import ir, passmanager
from numba_cuda_mlir._mlir.dialects import func
from numba_cuda_mlir.descriptor import MLIRDispatcher, mlir_target
from numba_cuda_mlir.lowering_utilities.context import get_context
from numba_cuda_mlir.numba_cuda.cudadrv import nvrtc
from numba_cuda_mlir.numba_cuda.descriptor import cuda_target

from ..frontend import LOWEST_ARCH, MARK, global_compiler_lock, linkable_code, types
from ..scalars import DTYPES, NUMBA_TYPES, Scalar
from ..steps import CapturedType, StepType
from .lowering import Lowering
from .writer import packed_type, value_type

_CHIP = tools.format_arch(LOWEST_ARCH)
_OPTIONS = {"device": True, "chip": _CHIP}
_LINKABLE = {
    ".a": linkable_code.Archive,
    ".cu": linkable_code.CUSource,
    ".cubin": linkable_code.Cubin,
    ".ptx": linkable_code.PTXSource,
}


class Dispatcher(MLIRDispatcher):  # type: ignore[misc]
    def __init__(self, function: FunctionType, inlined: bool) -> None:
        super().__init__(function, {**_OPTIONS, "inline": "always" if inlined else "never"})


@contextmanager
def compiling() -> Iterator[None]:
    """Has marked functions lowered by our class, and this thread ask no GPU for its architecture.

    numba-cuda-mlir has no option for either. Its lock keeps other threads from compiling meanwhile.
    """
    thread = threading.get_ident()

    def capability(as_type: type = str) -> Any:
        if threading.get_ident() != thread:
            return of_gpu(as_type)
        return LOWEST_ARCH if as_type is tuple else _CHIP

    def lowering(context: Any, described: Any, function: Any, metadata: Any) -> Any:
        marked = MARK in function.func_id.func.__globals__
        return (Lowering if marked else native)(context, described, function, metadata)

    with global_compiler_lock:
        of_gpu, native = tools.get_gpu_compute_capability, mlir_lowering.GPULower
        tools.get_gpu_compute_capability, mlir_lowering.GPULower = capability, lowering
        try:
            yield
        finally:
            tools.get_gpu_compute_capability, mlir_lowering.GPULower = of_gpu, native


def rules(typing: Any, kinds: list[Any]) -> Any:
    """The typing context that says what Numba's functions give for operands of these types.

    For numbers it is the copy of numba-cuda's. In the other, the sine of an integer is an integer.
    """
    return (
        cuda_target.typing_context if all(types.unliteral(k) in DTYPES for k in kinds) else typing
    )


def compile_entry(function: FunctionType, pointers: Any, name: str) -> list[Any]:
    """The LTO-IR of a function that takes a tuple of `pointers`, and what it asks to link.

    These are the steps of `cuda.compile`, but for its last. That links, and would miss our C++.
    """
    mlir_target.ensure_initialized()
    cuda_target.typing_context.refresh()
    Lowering.linked.clear()
    options = {**_OPTIONS, "lto": True, "abi_info": {"abi_name": name}}
    made = mlir_compiler.compile_mlir(function, types.void, (pointers,), options)
    module = made.metadata["mlir_module"]
    with get_context():
        # Two operators of one kernel may each have a function of the same name.
        for each in module.body.operations[0].regions[0].blocks[0]:
            if isinstance(each, func.FuncOp) and not each.is_external and each.name.value != name:
                each.attributes["llvm.linkage"] = ir.Attribute.parse("#llvm.linkage<internal>")
        passmanager.PassManager.parse(mlir_optimization.get_base_pipeline()).run(module.operation)
        mlir_optimization.run_pre_codegen_patterns(module)
        code = mlir_optimization._call_llvm70_capi(module, options, gen_lto=True)
    return [code, *map(_linkable, Lowering.linked)]


def _linkable(item: Any) -> Any:
    """From a path, too. C++ source is compiled as Numba would, with the headers that it offers."""
    if not isinstance(item, linkable_code.LinkableCode):
        path = Path(item)
        item = _LINKABLE.get(path.suffix, linkable_code.LTOIR)(path.read_bytes(), path.name)
    if not isinstance(item, linkable_code.CUSource):
        return item
    source = item.data if isinstance(item.data, str) else item.data.decode()
    return bytes(nvrtc.compile(source, item.name, LOWEST_ARCH, ltoir=True)[0].code)


@models.register_model(Scalar)  # type: ignore[untyped-decorator]
def _scalar_model(manager: Any, kind: Scalar) -> Any:
    if kind.number.ways:
        return models.PrimitiveModel(
            manager, kind, packed_type(types.Tuple([types.int64, types.boolean]))
        )
    return models.PrimitiveModel(manager, kind, value_type(NUMBA_TYPES[kind.number.held]))


@models.register_model(types.Optional)  # type: ignore[untyped-decorator]
def _optional_model(manager: Any, kind: Any) -> Any:
    """The same as its own, wherever it has one. It has none for tuples or complex numbers."""
    if packed_type(kind.type) == value_type(kind.type):
        return models.OptionalModel(manager, kind)
    return models.PrimitiveModel(
        manager, kind, packed_type(types.Tuple([kind.type, types.boolean]))
    )


models.register_model(StepType)(models.OpaqueModel)
models.register_model(CapturedType)(models.ArrayModel)
