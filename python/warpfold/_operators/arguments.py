"""The arguments of a map that takes them by name."""

from collections.abc import Iterable
from typing import NamedTuple

from .._types import NARROW, DType


class Argument(NamedTuple):
    """A value that lies `offset` bytes into one of the operands of a device function."""

    name: str
    operand: int
    offset: int
    dtype: DType
    counts: bool = False  # it is an index or a length, which a Python function takes as an int


# A map that reads a narrow float computes a float32's `exp` with the GPU's own instruction, since
# CUDA's function would hold it below memory speed. The instruction has no subnormal results, so it
# is given half of the exponent, and its result is squared.
HALF_LOG2_E = 0.7213475204444817
QUICK_EXP2 = "ex2.approx.ftz.f32"


def takes_quick_exp(arguments: Iterable[Argument]) -> bool:
    return any(argument.dtype in NARROW for argument in arguments)
