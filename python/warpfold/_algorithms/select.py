"""The fields of select.h and runs.h, whose outputs have a size that depends on the data.

A `capacity` is the room in each output. By default it is the number of items.
"""

from collections.abc import Callable, Sequence
from operator import index
from typing import Any

import numpy as np

from .._arrays.libraries import empty, refuse_capture, to_host
from .._arrays.nodes import Items, constant
from .._core import Array, Count, array, run
from .._operators.binding import Bound
from .._types import I64, pack
from . import Fields
from .transform import copy

# wf_index_layout.
_BY_ITEM, _BY_AXIS = 1, 2


def _room(capacity: int | Count | None) -> bytes | Count | None:
    return capacity if capacity is None or isinstance(capacity, Count) else pack(capacity, I64)


def select_fields(
    items: Items,
    tests: Sequence[Bound | int | None],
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


def find_all_fields(
    x: Array, out: Items, by_axis: bool, out_count: Items, capacity: int | Count
) -> Fields:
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


def checked_size(size: int) -> int:
    if index(size) < 0:
        raise ValueError(f"`size` is {size}, but cannot be negative")
    return index(size)


class Room:
    """The size of a function's results: the one that its caller gives, or else the exact one."""

    def __init__(
        self, function: str, like: Array, size: int | None = None, out_count: Any = None
    ) -> None:
        self.size = None if size is None else checked_size(size)
        if size is None:
            refuse_capture(
                like, function, "the size of its result depends on the data. Give `size`"
            )
        self._like = like
        self._out_count = None if out_count is None else array(out_count)
        if self._out_count is not None:
            given = self._out_count
            if size is None:
                raise ValueError("`out_count` goes with `size`: an exact result has that length")
            if given.size != 1 or given.readonly:
                raise ValueError("`out_count` must be a writable array of one item")

    def pad(self, made: Array, fill_value: Any) -> Array:
        """Fills a new result whose size may not be exact."""
        if self.size is None:
            return made
        if made.dtype.type is np.void and type(fill_value) is int and fill_value == 0:
            made.write(None)
            return made
        return copy(constant(fill_value, made.dtype), made)

    def counter(self) -> Array:
        return empty((), I64, self._like) if self._out_count is None else self._out_count

    def compact(self, algorithm: str, fields_for: Callable[[Array, int], Fields]) -> Fields:
        if self.size is None:
            return compact(algorithm, self._like, fields_for)
        run(algorithm, fields := fields_for(self.counter(), self.size))
        return fields


def compact(algorithm: str, like: Array, fields_for: Callable[[Array, int], Fields]) -> Fields:
    """Runs with no room, to count, and then into outputs of just that size.

    `fields_for(found, capacity)` makes the outputs. The fields of the last run are returned.
    """
    found = empty((), I64, like)
    run(algorithm, fields := fields_for(found, 0))
    if count := int(to_host(found)):
        run(algorithm, fields := fields_for(found, count))
    return fields
