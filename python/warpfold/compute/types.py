"""The type descriptors of cuda.compute, which here are NumPy's dtypes."""

from collections.abc import Mapping
from typing import Any

from .._structs import gpu_struct
from .._types import BUILTINS, DType
from .._types import as_dtype as from_numpy_dtype

__all__ = [
    "bfloat16",
    "boolean",
    "float16",
    "float32",
    "float64",
    "from_numpy_dtype",
    "int8",
    "int16",
    "int32",
    "int64",
    "struct",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

boolean, int8, int16, int32, int64, uint8, uint16, uint32, uint64 = BUILTINS[:9]
float16, bfloat16, float32, float64 = BUILTINS[9:13]


def struct(fields: Mapping[str, Any], name: str = "AnonStruct") -> DType:
    """The dtype of a struct with C's layout."""
    return gpu_struct(fields, name).dtype
