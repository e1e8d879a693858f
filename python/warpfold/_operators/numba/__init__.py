"""Compiles Python functions. Only these modules import Numba, and `entry` is the way in."""

import importlib

import numpy as np

# As it is imported, numba-cuda 0.30 asks for an alias that NumPy 2.5 has dropped.
_lent = "row_stack" not in vars(np)
vars(np).setdefault("row_stack", np.vstack)
try:
    importlib.import_module("numba.cuda.cudaimpl")
finally:
    if _lent:
        del vars(np)["row_stack"]
