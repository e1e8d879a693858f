"""The `offsets`, `labels` and `gather` of a call, as the fields of its domain."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from .._algorithms import Fields
from .._algorithms.domains import by_labels
from .._algorithms.reduce import ALONG_AXIS, reduce_fields
from .._core import Array, array, run
from .._operators.binding import MAX
from .libraries import Shape, empty, refuse_capture, to_host
from .operands import Axes, segments


def one_divided_axis(shape: Shape, axis: Axes) -> int:
    """The axis that segments or labels divide. By default it is the first."""
    if not shape:
        raise ValueError("offsets and labels need an array of at least one dimension")
    if isinstance(axis, tuple):
        raise ValueError(f"offsets and labels run along one axis, not along {axis}")
    return normalize_axis_index(axis or 0, len(shape))


def integers(given: Any, name: str) -> Array:
    x = array(given)
    if x.dtype.kind not in "iu":
        raise TypeError(f"`{name}` must hold integers, not {x.dtype}")
    return x


def _group_count(labels: Array, groups: Any) -> int:
    if groups is None:
        refuse_capture(labels, "a reduce by labels", "it waits for the largest. Pass `groups`")
        if labels.size == 0:
            return 0
        largest = empty((), labels.dtype, labels)
        run("reduce", reduce_fields(labels, largest, MAX, None, None, labels.size))
        groups = max(int(to_host(largest)) + 1, 0)
    if not hasattr(groups, "__index__"):
        raise TypeError(f"`groups` is the number of groups, not {groups!r}")
    if not 0 <= groups < 2**31:
        raise ValueError(f"there are {groups} groups, but must be from 0 to 2^31 - 1")
    return int(groups)


def grouped(
    shape: Shape, axis: Axes, offsets: Any, labels: Any, groups: Any, gather: Any
) -> tuple[Fields, Shape, bool]:
    """The domain of a reduce, the shape of its result, and whether its items are rows."""
    if (offsets is None) == (labels is None):
        raise ValueError("give `offsets` or `labels`, and not both")
    if labels is None and groups is not None:
        raise ValueError("`groups` goes only with `labels`")
    by = None if labels is None else integers(labels, "labels")
    if by is not None and axis is None and gather is None and by.shape == shape:
        count = _group_count(by, groups)
        return by_labels(by, count), (count,), False

    axis = one_divided_axis(shape, axis)
    picks = None if gather is None else integers(gather, "gather")
    if picks is not None and picks.ndim != 1:
        raise ValueError(f"`gather` has the shape {picks.shape}, but needs one dimension")
    rows = shape[axis] if picks is None else picks.size
    if by is None:
        domain = segments(offsets, (rows,))
        count = domain["segment_count"]
    elif by.shape != (rows,):
        raise ValueError(f"`labels` has the shape {by.shape}, but there are {rows} items to label")
    else:
        domain = by_labels(by, count := _group_count(by, groups))
    of_rows = picks is not None or math.prod(shape) != rows or len(shape) > 1
    if of_rows:
        domain |= {
            "flags": ALONG_AXIS,
            "shape": shape,
            "axes": (axis,),
            "gather": picks,
            "count": rows,
        }
    return domain, (*shape[:axis], count, *shape[axis + 1 :]), of_rows
