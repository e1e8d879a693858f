"""Compiles Python functions. Only these modules import Numba, and `entry` is the way in.

NVIDIA has two compilers, which read and type a function alike. What differs is in `llvm/` for
numba-cuda, and in `mlir/` for numba-cuda-mlir. Each has a `compiler` and a `writer`.
"""
