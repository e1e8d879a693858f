"""What is particular to numba-cuda-mlir, which writes MLIR."""
