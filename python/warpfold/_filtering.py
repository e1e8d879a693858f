"""Keeps the items that pass a test."""

import math
from typing import Any

from ._algorithms import Fields
from ._algorithms.select import Room, select_fields
from ._arrays.libraries import is_device_array, is_simulated_array
from ._arrays.nodes import Items, mapped
from ._arrays.operands import Columns, GpuArray, Operands
from ._core import Array
from ._operators import OperatorLike
from ._replay import replayed
from ._types import BOOL


@replayed
def select(
    predicate: OperatorLike | GpuArray,
    x: GpuArray,
    *,
    size: int | None = None,
    fill_value: Any = 0,
    out_count: GpuArray | None = None,
) -> GpuArray:
    """The items of `x` for which `predicate` holds, in row-major order.

    `x` is an array, or a tuple of columns of one shape, which are filtered together. The predicate
    has one argument for each array, and may run twice for an item. It can also be an array that
    broadcasts to their shape, and is not zero where an item is kept.

    The call waits for the number of items, unless the results are given a `size`. Items past that
    are then dropped, and the places that are left hold `fill_value`, which may be a tuple with a
    value for each column. `out_count` is a GPU array of one integer, which gets the number that
    passed.
    """
    columns = Columns(x, "the columns of `x`")
    given = Operands(columns.tree)
    room = Room("select", given.first, size, out_count)
    flags: Items
    if is_device_array(predicate) or is_simulated_array(predicate):
        flags = Operands(predicate, given.shape).items(False)
    else:
        flags = mapped(given.items(False), predicate, BOOL, isinstance(given.tree, tuple))
    fills = fill_value if isinstance(fill_value, tuple) else (fill_value,) * len(columns.arrays)
    if len(fills) != len(columns.arrays):
        raise ValueError(f"`fill_value` has {len(fills)} values, for {len(columns.arrays)} columns")
    made: list[Columns] = []

    def fields_for(found: Array, n: int) -> Fields:
        made.append(columns.allocate((n,)))
        for column, fill in zip(made[-1].arrays, fills, strict=True):
            room.pad(column, fill)
        count = math.prod(given.shape)
        return select_fields(columns.items, [None], [made[-1].items], found, count, n) | {
            "flags": flags
        }

    room.compact("select", fields_for)
    return made[-1].result
