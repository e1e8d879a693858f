"""Compiles Python functions. Only these modules import Numba, and `entry` is the way in."""
