"""Where an algorithm works, if not on the whole range."""

import math

from numpy.lib.array_utils import normalize_axis_index

from .._arrays.libraries import Shape
from .._arrays.nodes import Items
from . import Fields

# wf_domain.
_AXES, _SEGMENTS, _LABELS = 1, 2, 3


def over_axes(shape: Shape, axes: tuple[int, ...] | None) -> Fields:
    """For a reduce. None is all of them."""
    return {"domain": _AXES, "shape": shape, "axes": axes}


def along_axis(shape: Shape, axis: int) -> Fields:
    return {"domain": _AXES, "shape": shape, "axis": axis}


def one_axis(shape: Shape, axis: int | None) -> tuple[Fields | None, Shape, int]:
    """The domain for one axis or for the flattened array, the shape, and the axis in it."""
    if axis is not None:
        axis = normalize_axis_index(axis, len(shape))
    if axis is None or len(shape) == 1:
        return None, (math.prod(shape),), 0
    return along_axis(shape, axis), shape, axis


def by_labels(labels: Items, groups: int) -> Fields:
    return {"domain": _LABELS, "labels": labels, "group_count": groups}


def within_segments(offsets: Items, ends: Items | None, count: int | None) -> Fields:
    return {"domain": _SEGMENTS, "offsets": offsets, "ends": ends, "segment_count": count}
