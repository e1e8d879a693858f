"""NumPy's partitions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._algorithms import Fields
from ._algorithms.domains import one_axis
from ._algorithms.rank import PARTITION, nth_fields
from ._algorithms.transform import copy
from ._arrays.libraries import empty
from ._arrays.operands import GpuArray
from ._core import Array, array, run
from ._replay import replayed
from ._sorting import argsort, ordering, sort
from ._types import I64

# Each rank of a partition costs two passes over its part. Beyond so many, a sort is quicker.
_MOST_PIVOTS = 4


def _ranks(kth: Any, length: int) -> list[int]:
    """From the highest down."""
    given = np.asarray(kth)
    if given.dtype.kind not in "iu" and given.size > 0:
        raise TypeError(f"`kth` must be an integer or a sequence of them, not {kth!r}")
    if given.ndim > 1:
        raise ValueError(f"`kth` has the shape {given.shape}, but may have one dimension at most")
    ranks = given.ravel().tolist()
    for rank in ranks:
        if length > 0 and not -length <= rank < length:
            raise ValueError(f"kth({rank}) is out of bounds for {length} items")
    return sorted({rank % length for rank in ranks if length > 0}, reverse=True)


def _first(x: Array, count: int, axis: int) -> Array:
    """The first items of each line."""
    return x.restride((*x.shape[:axis], count, *x.shape[axis + 1 :]), x.strides, 0, False)


def _partition(
    indices: bool, a: GpuArray, kth: Any, axis: int | None, kind: str, order: Any
) -> GpuArray:
    if kind != "introselect":
        raise ValueError(f"the kind of selection {kind!r} is unknown")
    x = array(a)
    domain, shape, along = one_axis(x.shape, None if indices and x.ndim == 0 else axis)
    ranks = _ranks(kth, shape[along])
    if not 0 < len(ranks) <= _MOST_PIVOTS:
        return (argsort if indices else sort)(x, axis, order=order)
    extraction = ordering(x.dtype, order, False)[1]

    def part(
        source: Array, keys: Array | None, places: Array | None, rank: int, more: Fields
    ) -> None:
        run(
            "nth",
            nth_fields(source, keys, places, [rank], PARTITION, source.size, None)
            | extraction
            | more,
        )

    keys = empty(shape, x.dtype, x) if len(ranks) > 1 or not indices else None
    places = empty(shape, I64, x) if indices else None
    part(x, keys, places, ranks[0], domain or {})
    # Each lower rank then divides the items before the last pivot.
    for length, rank in zip(ranks, ranks[1:], strict=False):
        assert keys is not None
        before = _first(keys, length, along)
        more = one_axis(before.shape, along)[0] or {}
        if places is not None:
            carried = _first(places, length, along)
            more |= {"values": copy(carried, empty(before.shape, I64, x)), "out_values": carried}
        part(copy(before, empty(before.shape, x.dtype, x)), before, None, rank, more)
    result = places or keys
    assert result is not None
    return result.result


@replayed
def partition(
    a: GpuArray,
    kth: int | Sequence[int],
    axis: int | None = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
) -> GpuArray:
    """A copy in which each `kth` item is where a sort would put it, as `numpy.partition`.

    No item before it is greater, and none after it is smaller. Around one `kth`, the items on both
    sides keep their order.
    """
    return _partition(False, a, kth, axis, kind, order)


@replayed
def argpartition(
    a: GpuArray,
    kth: int | Sequence[int],
    axis: int | None = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
) -> GpuArray:
    """The indices that `partition` would take, as `numpy.argpartition`."""
    return _partition(True, a, kth, axis, kind, order)
