"""What is particular to numba-cuda, which writes LLVM code with llvmlite."""
