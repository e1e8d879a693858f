"""Teaches numba-cuda our types, and has it compile an entry function."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType, SimpleNamespace
from typing import Any

from llvmlite import ir
from numba import cuda
from numba.cuda import compiler, cudaimpl, dispatcher
from numba.cuda.cudadrv.error import CudaSupportError
from numba.cuda.extending import core_models, register_model

from ..arithmetic import Arithmetic
from ..frontend import LOWEST_ARCH, global_compiler_lock, types
from ..scalars import NUMBA_TYPES, Scalar
from ..steps import CapturedType, StepType
from ..writer import Value
from .writer import TWO_WAYS, LlvmWriter


class Dispatcher(dispatcher.CUDADispatcher):  # type: ignore[misc]
    """Numba's own would compile for the current GPU, and so would need one."""

    def __init__(self, function: FunctionType, inlined: bool) -> None:
        super().__init__(function, {"device": True, "inline": "always" if inlined else "never"})

    def compile_device(self, arguments: Any, returned: Any = None) -> Any:
        if arguments not in self.overloads:
            with self._compiling_counter:
                made = compiler.compile_cuda(self.py_func, returned, arguments, cc=LOWEST_ARCH)
            made.target_context.insert_user_function(made.entry_point, made.fndesc, [made.library])
            self.overloads[arguments] = made
        return self.overloads[arguments]


@contextmanager
def compiling() -> Iterator[None]:
    """Lets Numba compile the functions that it has in Python, such as `isinstance`, with no GPU.

    It gives each a dispatcher of its own class, which asks the current GPU for its architecture.
    Numba's lock keeps other threads from compiling meanwhile.
    """

    def device() -> Any:
        try:
            return current_device()
        except CudaSupportError:
            return SimpleNamespace(compute_capability=LOWEST_ARCH)

    with global_compiler_lock:
        current_device, dispatcher.get_current_device = dispatcher.get_current_device, device
        try:
            yield
        finally:
            dispatcher.get_current_device = current_device


def rules(typing: Any, kinds: list[Any]) -> Any:
    """The typing context that says what Numba's functions give for operands of these types."""
    return typing


def compile_entry(function: FunctionType, pointers: Any, name: str) -> list[Any]:
    """The LTO-IR of a function that takes a tuple of `pointers`, and what it asks to link."""
    made, _ = cuda.compile_all(
        function, types.void(pointers), cc=LOWEST_ARCH, abi_info={"abi_name": name}
    )
    return [m if isinstance(m, bytes | cuda.LinkableCode) else bytes(m.code) for m in made]


def _trap(builder: Any, *exception: Any, **details: Any) -> None:
    """In the place of an exception of Numba's own, as for an index outside a tuple, or for None.

    Under the C ABI Numba writes nothing there, which leaves code that is invalid or that goes on.
    """
    builder.call(ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "trap;", "", True), [])
    builder.unreachable()


def _arithmetic(context: Any, builder: Any) -> Arithmetic:
    return Arithmetic(context.typing_context, LlvmWriter(context, builder))


@register_model(Scalar)
class _ScalarModel(core_models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Scalar) -> None:
        held = manager.lookup(NUMBA_TYPES[kind.number.held]).get_value_type()
        super().__init__(manager, kind, TWO_WAYS if kind.number.ways else held)


def _lower_step(context: Any, builder: Any, signature: Any, codes: Any) -> Any:
    c = _arithmetic(context, builder)
    if c.in_entry:
        # The entry begins with a step, and its calling convention is its own.
        convention = context.fndesc.call_conv
        convention.return_user_exc = convention.return_status_propagate = _trap
    return signature.step(c, *map(Value, signature.args, codes)).code


def _lower_constant(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return value.write(_arithmetic(context, builder))


def _lower_cast(context: Any, builder: Any, source: Any, target: Any, code: Any) -> Any:
    return _arithmetic(context, builder).recast(Value(source, code), target)


def _lower_truth(context: Any, builder: Any, signature: Any, codes: Any) -> Any:
    return _lower_cast(context, builder, signature.args[0], types.boolean, codes[0])


register_model(StepType)(core_models.OpaqueModel)
register_model(CapturedType)(core_models.ArrayModel)
cudaimpl.registry.lower(StepType, types.VarArg(types.Any))(_lower_step)
cudaimpl.registry.lower(bool, Scalar)(_lower_truth)
for _kind in (StepType, CapturedType, Scalar):
    cudaimpl.registry.lower_constant(_kind)(_lower_constant)
for _kind in (types.Number, types.Boolean):
    cudaimpl.registry.lower_cast(Scalar, _kind)(_lower_cast)
    cudaimpl.registry.lower_cast(_kind, Scalar)(_lower_cast)
cudaimpl.registry.lower_cast(Scalar, Scalar)(_lower_cast)
