"""The names with which cuda.compute annotates arguments."""

from typing import TypeVar

from .._arrays.operands import GpuArray as DeviceArrayLike
from .._operators import OperatorLike as Operator
from .._structs import Struct
from .iterators import IteratorBase

__all__ = ["DeviceArrayLike", "GpuStruct", "IteratorT", "Operator"]

GpuStruct = TypeVar("GpuStruct", bound=Struct)
IteratorT = TypeVar("IteratorT", bound=IteratorBase)
