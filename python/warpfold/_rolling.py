"""Folds a window around each item."""

from operator import index
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._algorithms.promotion import folded, repeatable
from ._arrays.operands import GpuArray, Operands, outputs, owners
from ._operators import OperatorLike
from ._replay import replayed


@replayed
def rolling(
    op: OperatorLike,
    x: GpuArray,
    window: int,
    axis: int = -1,
    *,
    center: bool = False,
    map: OperatorLike | None = None,
    dtype: Any = None,
    out: GpuArray | None = None,
) -> GpuArray:
    """The fold of the `window` items that end at each item, in a time that is the same for any.

    The result has the shape of `x`, and windows have fewer items near the ends of the axis, as in
    pandas with `min_periods=1`. With `center`, `(window - 1) // 2` of a window's items lie after
    its own. The other arguments are those of `reduce`.
    """
    if index(window) < 1:
        raise ValueError(f"`window` is {window}, but must be at least 1")
    given = Operands(x)
    axis = normalize_axis_index(axis, len(given.shape))
    width = min(index(window), 2 * given.shape[axis] + 1)
    after = (width - 1) // 2 if center else 0
    fold = folded(op, given, True, None, map, dtype)
    result = outputs(out, given.shape, fold.result, given.first)
    fields = {
        "in": fold.items,
        "out": result.items(True),
        "op": repeatable(fold, False),
        "accumulator": fold.accumulator,
        "before": width - 1 - after,
        "after": after,
        "shape": given.shape,
        "axis": axis,
    }
    _core.run("rolling", fields)
    return owners(result.tree)
