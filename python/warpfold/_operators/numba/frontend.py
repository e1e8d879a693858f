"""Chooses the compiler, and names the parts that numba-cuda-mlir has copied from numba-cuda."""

from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from ..toolchain import uses_mlir

# The linker takes LTO-IR of this architecture for any later one.
LOWEST_ARCH = (7, 5)
# The global that marks a function as part of an operator. It holds the Helper.
MARK = "__warpfold__"
USES_MLIR = uses_mlir()
# mlir/ overrides its internals, so with another release values could be wrong without an error.
_MLIR_RELEASE = "0.6.1"


def _part(name: str) -> Any:
    return import_module(f"{'numba_cuda_mlir.numba_cuda' if USES_MLIR else 'numba.cuda'}.{name}")


if USES_MLIR:
    if (_found := import_module("numba_cuda_mlir").__version__) != _MLIR_RELEASE:
        raise ImportError(f"numba-cuda-mlir is {_found}, and must be {_MLIR_RELEASE}")
    import_module("numba_cuda_mlir.cuda")
else:
    # As it is imported, numba-cuda 0.30 asks for an alias that NumPy 2.5 has dropped.
    _lent = "row_stack" not in vars(np)
    vars(np).setdefault("row_stack", np.vstack)
    try:
        _part("cudaimpl")
    finally:
        if _lent:
            del vars(np)["row_stack"]

analysis = _part("core.analysis")
cudadecl = _part("cudadecl")
ir = _part("core.ir")
ir_utils = _part("core.ir_utils")
linkable_code = _part("cudadrv.linkable_code")
rewrites = _part("core.rewrites")
templates = _part("typing.templates")
types = _part("types")
untyped_passes = _part("core.untyped_passes")
as_dtype = _part("np.numpy_support").as_dtype
from_dtype = _part("np.numpy_support").from_dtype
global_compiler_lock = _part("core.compiler_lock").global_compiler_lock
run_frontend = _part("compiler").run_frontend
TypingError: type[Exception] = _part("core.errors").TypingError
UnsupportedError = _part("core.errors").UnsupportedError
# Where Numba itself is installed, numba-cuda's errors derive from Numba's.
NumbaError = (_part("core.errors") if USES_MLIR else import_module("numba.core.errors")).NumbaError


@cache
def backend() -> Any:
    """The module `compiler` of the chosen folder, which imports most of the shared ones."""
    return import_module(f"{__package__}.{'mlir' if USES_MLIR else 'llvm'}.compiler")


def own_type(kind: Any) -> Any:
    """A type of any Numba, as this compiler's. Those of numba-cuda-mlir are not Numba's own."""
    classes = {each.__name__ for each in type(kind).__mro__ if each.__module__.startswith("numba")}
    if isinstance(kind, types.Type) or "Type" not in classes:
        return kind
    if "BaseTuple" in classes:
        return types.BaseTuple.from_types([*map(own_type, kind)])
    return from_dtype(np.dtype(kind.name)) if classes & {"Number", "Boolean"} else kind
