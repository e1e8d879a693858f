"""Group by keys."""

from typing import Any, NamedTuple

from ._algorithms.keys import find_few_keys, find_keys
from ._algorithms.promotion import folded, repeatable
from ._algorithms.select import compact, runs_fields
from ._arrays.libraries import refuse_capture
from ._arrays.operands import Columns, GpuArray, Operands, leaves, outputs, owners
from ._core import Array
from ._general import reduce
from ._operators import OperatorLike, OpKind
from ._replay import replayed
from ._sorting import sort
from ._types import I32


class Groups(NamedTuple):
    keys: Any
    values: Any


def _sort_and_fold(
    keys: Columns,
    values: Operands,
    op: OperatorLike,
    map: OperatorLike | None,
    dtype: Any,
    order_free: bool,
) -> Groups:
    """For keys of which many are distinct."""
    ordered, moved = sort(keys.result, values=owners(values.tree))
    runs, items = Columns(ordered, "the keys"), Operands(moved)
    fold = folded(op, items, False, None, map, dtype)
    made: list[Groups] = []

    def fields_for(found: Array, room: int) -> dict[str, Any]:
        distinct, totals = runs.allocate((room,)), outputs(None, (room,), fold.result, items.first)
        made.append(Groups(distinct.result, owners(totals.tree)))
        fields = runs_fields(
            runs.items,
            fold.items,
            None,
            (distinct.items, totals.items(False)),
            found,
            items.shape[0],
            room,
        )
        return fields | {"op": repeatable(fold, order_free), "accumulator": fold.accumulator}

    compact("reduce_by_key", items.first, fields_for)
    return made[-1]


@replayed
def group_by(
    keys: GpuArray,
    values: GpuArray,
    op: OperatorLike = OpKind.PLUS,
    *,
    map: OperatorLike | None = None,
    dtype: Any = None,
    deterministic: bool = True,
    order_free: bool = False,
) -> Groups:
    """The distinct `keys` in ascending order, and the `reduce` of the `values` of each.

    `keys` is an array of one dimension, or a tuple of them that count together. All NaNs are one
    key. `values` has an item or a row for each, and the other arguments are those of `reduce`. It
    waits for the number of keys; `reduce` with `labels` and `groups` never waits.
    """
    columns, given = Columns(keys, "`keys`"), Operands(values)
    first = columns.arrays[0]
    if first.ndim != 1 or given.shape[:1] != first.shape:
        raise ValueError(
            f"`keys` has the shape {first.shape} and `values` {given.shape}, but they need "
            "one key for each item or row"
        )
    refuse_capture(first, "group_by", "the size of its result depends on the data")
    found = find_few_keys(columns, I32)
    if found is None:
        if all(isinstance(x, Array) and x.shape == first.shape for x in leaves(given.tree)):
            return _sort_and_fold(columns, given, op, map, dtype, order_free)
        found = find_keys(columns, I32, first.size)
    assert found is not None
    distinct, labels = found
    options: dict[str, Any] = {
        "map": map,
        "dtype": dtype,
        "deterministic": deterministic,
        "order_free": order_free,
    }
    return Groups(
        distinct.result,
        reduce(op, values, 0, labels=labels, groups=distinct.arrays[0].size, **options),
    )
