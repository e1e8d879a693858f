"""The lines of an array whose quantiles are wanted, and the items of given ranks in them."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from .._algorithms import Fields
from .._algorithms.domains import one_axis
from .._algorithms.rank import PAIRS, PROPAGATE_NAN, nth_fields
from .._algorithms.transform import copy
from .._core import Array, array, run
from .._types import is_real_float
from .libraries import Shape, empty
from .lines import along
from .operands import Axes, reduced, segments


def merged(x: Array, axes: tuple[int, ...]) -> Array:
    """With `axes`, in that order, as one last axis. It is a copy where strides cannot say that."""
    kept = tuple([d for d in range(x.ndim) if d not in axes])
    steps = [(x.shape[d], x.strides[d]) for d in axes if x.shape[d] != 1] or [(1, x.dtype.itemsize)]
    shape = (*(x.shape[d] for d in kept), math.prod(n for n, _ in steps))
    if any(outer != n * inner for (_, outer), (n, inner) in zip(steps, steps[1:], strict=False)):
        moved = along(x, kept + axes)
        return merged(copy(moved, empty(moved.shape, x.dtype, x)), tuple(range(len(kept), x.ndim)))
    return x.restride(shape, (*(x.strides[d] for d in kept), steps[-1][1]), 0, False)


class Samples:
    """`items` has the samples on its last axis, or within `offsets`. `shape` is the lines'."""

    def __init__(self, a: Any, axis: Axes, offsets: Any, keepdims: bool) -> None:
        self.given = x = array(a)
        if x.dtype.names or x.dtype.name.startswith("void"):
            raise TypeError(f"numbers are needed, not {x.dtype}")
        self.offsets = offsets
        self.result_shape = reduced(x.shape, axis, keepdims)[1]
        self.given_axes = (*range(x.ndim),) if axis is None else normalize_axis_tuple(axis, x.ndim)
        # No quantile depends on the order of its samples, so that of memory serves.
        self.axes = tuple(sorted(self.given_axes, key=lambda d: -abs(x.strides[d])))
        self.items = merged(x, self.axes)
        self.shape: Shape = self.items.shape[:-1]
        self.domain: Fields | None = one_axis(self.items.shape, -1)[0]
        if offsets is not None:
            self.domain = segments(offsets, x.shape)
            self.result_shape = self.shape = (self.domain["segment_count"],)

    def pairs(self, ranks: list[int] | Array, skips_nans: bool) -> Array:
        """The item of each rank, and the next. An array has a line's ranks on its last axis."""
        x = self.items
        count = len(ranks) if isinstance(ranks, list) else ranks.shape[-1]
        out = empty((*self.shape, 2 * count), x.dtype, x)
        flags = PAIRS | (PROPAGATE_NAN if is_real_float(x.dtype) and not skips_nans else 0)
        wanted = ranks if isinstance(ranks, list) else (ranks, count)
        run("nth", nth_fields(x, out, None, wanted, flags, x.size, self.domain))
        return out
