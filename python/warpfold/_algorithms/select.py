"""The fields of select.h and runs.h, whose outputs have a size that depends on the data.

A `capacity` is the room in each output. By default it is the number of items.
"""

from collections.abc import Callable, Sequence

from .._arrays.libraries import empty, to_host
from .._arrays.nodes import Items
from .._core import Array, run
from .._operators.binding import Bound
from .._types import I64, pack
from . import Fields

# wf_index_layout.
_BY_ITEM, _BY_AXIS = 1, 2


def _room(capacity: int | None) -> bytes | None:
    return None if capacity is None else pack(capacity, I64)


def select_fields(
    items: Items,
    tests: Sequence[Bound | int],
    outputs: Sequence[Items],
    out_count: Items,
    count: int | None,
    capacity: int | None,
) -> Fields:
    """One test and one output, or for a three-way partition two tests and three outputs."""
    fields: Fields = {"in": items, "predicate": tests[0]}
    if len(tests) == 1:
        fields["out"] = outputs[0]
    else:
        fields["second_predicate"] = tests[1]
        fields["out"], fields["second_out"], fields["rest"] = outputs
    fields["out_count"], fields["count"], fields["capacity"] = out_count, count, _room(capacity)
    return fields


def find_all_fields(x: Array, out: Items, by_axis: bool, out_count: Items, capacity: int) -> Fields:
    """The indices of an item are a row of `out`, or if `by_axis` a column."""
    return {
        "in": x,
        "out": out,
        "out_count": out_count,
        "shape": x.shape,
        "layout": _BY_AXIS if by_axis else _BY_ITEM,
        "capacity": _room(capacity),
    }


def runs_fields(
    keys: Items,
    values: Items | None,
    equal: Bound | int | None,
    outputs: Sequence[Items],
    out_count: Items,
    count: int | None,
    capacity: int | None,
) -> Fields:
    """For unique and for reduce-by-key, which with no values gives the lengths of the runs."""
    return {
        "keys": keys,
        "values": values,
        "equal": equal,
        "out_keys": outputs[0],
        "out_values": outputs[1],
        "out_count": out_count,
        "count": count,
        "capacity": _room(capacity),
    }


def compact(algorithm: str, like: Array, fields_for: Callable[[Array, int], Fields]) -> Fields:
    """Runs with no room, to count, and then into outputs of just that size.

    `fields_for(found, capacity)` makes the outputs. The fields of the last run are returned.
    """
    found = empty((), I64, like)
    run(algorithm, fields := fields_for(found, 0))
    if count := int(to_host(found)):
        run(algorithm, fields := fields_for(found, count))
    return fields
