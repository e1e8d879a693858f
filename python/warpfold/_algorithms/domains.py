"""Where an algorithm works, if not on the whole range."""

from .._arrays.libraries import Shape
from .._arrays.nodes import Items
from . import Fields

# wf_domain.
_AXES, _SEGMENTS = 1, 2


def over_axes(shape: Shape, axes: tuple[int, ...] | None) -> Fields:
    """For a reduce. None is all of them."""
    return {"domain": _AXES, "shape": shape, "axes": axes}


def along_axis(shape: Shape, axis: int) -> Fields:
    return {"domain": _AXES, "shape": shape, "axis": axis}


def within_segments(offsets: Items, ends: Items | None, count: int | None) -> Fields:
    return {"domain": _SEGMENTS, "offsets": offsets, "ends": ends, "segment_count": count}
