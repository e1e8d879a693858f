"""Operators that are not Python functions."""

from .._operators import DeviceCode, OpKind, RawOp

__all__ = ["DeviceCode", "OpKind", "RawOp"]
