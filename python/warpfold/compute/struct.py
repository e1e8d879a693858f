"""Struct types."""

from .._structs import gpu_struct

__all__ = ["gpu_struct"]
