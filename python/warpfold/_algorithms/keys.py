"""The distinct keys of an array, by group_by.h. It waits for their number."""

from .._arrays.libraries import empty, to_host
from .._arrays.operands import Columns
from .._core import Array, run
from .._types import I64, DType, pack
from .transform import copy

# A hash table of up to so many keys stays in L2, and its list sorts in a moment.
_FEW = 1 << 16


def find_keys(
    keys: Columns, label_type: DType | None, capacity: int
) -> tuple[Columns, Array | None] | None:
    """The keys in ascending order, and each item's label. None if they exceed `capacity`."""
    first = keys.arrays[0]
    room, found = keys.allocate((capacity,)), empty((), I64, first)
    labels = None if label_type is None else empty(first.shape, label_type, first)
    fields = {"keys": keys.items, "out_count": found, "out_keys": room.items, "out_labels": labels}
    run("group_by", fields | {"count": first.size, "capacity": pack(capacity, I64)})
    count = int(to_host(found))
    if count > capacity:
        return None
    distinct = keys.allocate((count,))
    for source, target in zip(room.arrays, distinct.arrays, strict=True):
        copy(source, target)
    return distinct, labels


def find_few_keys(keys: Columns, label_type: DType | None) -> tuple[Columns, Array | None] | None:
    """It gives up early if they are many."""
    return find_keys(keys, label_type, min(keys.arrays[0].size, _FEW))
