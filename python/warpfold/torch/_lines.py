"""Takes a value for each line, segment or group back to the items that it came from."""

from typing import Any

import torch

from .._arrays.operands import Axes
from .._sorting import searchsorted
from ._autograd import Tensor


def axes_of(axis: Axes, rank: int) -> tuple[int, ...]:
    if axis is None or rank == 0:
        return tuple(range(rank))
    return tuple([d % rank for d in ((axis,) if isinstance(axis, int) else axis)])


def check_offsets(offsets: Any) -> None:
    if isinstance(offsets, tuple):
        raise TypeError("for a gradient, `offsets` is one array, since starts and ends may overlap")


def spread(
    values: Tensor, shape: Any, axis: Axes, offsets: Any = None, labels: Any = None
) -> Tensor:
    """It broadcasts to `shape`. An item in no segment or group gets zero."""
    if offsets is None and labels is None:
        axes = axes_of(axis, len(shape))
        return values.reshape([1 if d in axes else n for d, n in enumerate(shape)])
    along = axis % len(shape) if isinstance(axis, int) else 0
    if labels is None:
        rows = torch.arange(shape[along], device=values.device)
        labels = searchsorted(offsets, rows, "right") - 1
    labels, count = labels.long(), values.shape[along]
    places = labels.where((labels >= 0) & (labels < count), count)
    zeros = values.new_zeros([1 if d == along else n for d, n in enumerate(values.shape)])
    padded = torch.cat([values, zeros], along)
    return padded[places] if places.ndim > 1 else padded.index_select(along, places)
