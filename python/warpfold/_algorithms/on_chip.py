"""Guesses whether a reduce-then-map keeps its lines on the chip.

A line that it does not keep is read once for each stage, so the named functions give such a line
one stage that does more work. A wrong guess costs only time.
"""

import math
from typing import Any

from .._arrays.operands import Axes, reduced
from .._core import Array, array, device_arch

# What the C library keeps in a block, and in a cluster of blocks.
_BLOCK_BYTES = 96 << 10
_CLUSTER_BYTES = 16 * _BLOCK_BYTES
# The longest column that it keeps, and the longest for which its tiles are still wide.
_COLUMN_ITEMS = 2048
_WIDE_COLUMN_ITEMS = 512
# Segments whose mean size is above this are likely to include long lines.
_SEGMENT_BYTES = 8 << 10


def is_long(x: Array, axis: Axes, offsets: Any, maps: bool = True) -> bool:
    """A job that `maps` no items has no use for a cluster or a narrow tile, which cost time."""
    if offsets is not None:
        count = array(offsets[0] if isinstance(offsets, tuple) else offsets).size
        return x.size * x.dtype.itemsize > count * _SEGMENT_BYTES
    axes = reduced(x.shape, axis, False)[0]
    dims = range(x.ndim) if axes is None else axes
    length = math.prod([x.shape[d] for d in dims])
    across = all(abs(x.strides[d]) != x.dtype.itemsize for d in dims)
    if across and length > (_COLUMN_ITEMS if maps else _WIDE_COLUMN_ITEMS):
        return True
    size = length * x.dtype.itemsize
    return size > _BLOCK_BYTES and (not maps or size > _CLUSTER_BYTES or device_arch() < 90)
