"""The compiler of Python operators that this run tests. WARPFOLD_NUMBA chooses it."""

import importlib

from warpfold._operators.toolchain import uses_mlir

MLIR = uses_mlir()
cuda = importlib.import_module("numba_cuda_mlir.cuda" if MLIR else "numba.cuda")
