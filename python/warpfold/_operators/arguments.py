"""The arguments of a map that takes them by name."""

from typing import NamedTuple

from .._types import DType


class Argument(NamedTuple):
    """A value that lies `offset` bytes into one of the operands of a device function."""

    name: str
    operand: int
    offset: int
    dtype: DType
    counts: bool = False  # it is an index or a length, which a Python function takes as an int
