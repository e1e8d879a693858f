"""Select, partition and unique. All keep the order of the items."""

from typing import Any

from .._algorithms import Fields
from .._algorithms.select import runs_fields, select_fields
from .._arrays.nodes import Items
from .._core import find_or_build, run
from .._operators import OperatorLike
from .._operators.binding import bind_test
from .._types import I64
from ._built import Built, items, stream_of


def _compaction(
    outputs: list[tuple[str, Any, Items]], d_count: Any, counts: int, count: int | None
) -> tuple[list[Items], Items, int | None, int | None]:
    """The outputs, that of their count, the number of items, and the room in each output.

    `outputs` gives each one's keyword, value and input. An output may be shorter than its input,
    and then gets only the first items.
    """
    least = None if count is None else 0
    written = [items(name, x, least, source.dtype) for name, x, source in outputs]
    sizes = [out.size for out in written if out.size is not None]
    capacity = None
    if count is not None and min(sizes, default=count) < count:
        if len(set(sizes)) > 1:
            raise ValueError("outputs that are shorter than the input must all have one length")
        capacity = sizes[0]
    out_count = items(
        "the count of selected items", d_count, None if count is None else counts, I64
    )
    return written, out_count, count, capacity


def _select(
    d_in: Any, d_out: Any, d_count: Any, cond: OperatorLike, count: int | None = None
) -> Fields:
    source = items("d_in", d_in, count)
    written = _compaction([("d_out", d_out, source)], d_count, 1, count)
    return select_fields(source, [bind_test(cond, source.dtype)], *written)


class Select(Built):
    _algorithm = "select"
    _fields = _select

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in: Any,
        d_out: Any,
        d_num_selected_out: Any,
        cond: OperatorLike,
        num_items: int,
        stream: Any = None,
    ) -> int:
        fields = _select(d_in, d_out, d_num_selected_out, cond, num_items)
        return self._call(fields, temp_storage, stream)


def make_select(
    *,
    d_in: Any,
    d_out: Any,
    d_num_selected_out: Any,
    cond: OperatorLike,
    compute_capability: Any = None,
) -> Select:
    """Builds `select` for these types."""
    return find_or_build(Select, compute_capability, d_in, d_out, d_num_selected_out, cond)


def select(
    *,
    d_in: Any,
    d_out: Any,
    d_num_selected_out: Any,
    cond: OperatorLike,
    num_items: int,
    stream: Any = None,
) -> None:
    """Writes the items that pass `cond`, and their number."""
    run("select", _select(d_in, d_out, d_num_selected_out, cond, num_items), stream_of(stream))


def _partition(
    d_in: Any,
    parts: tuple[Any, Any, Any],
    d_count: Any,
    tests: tuple[OperatorLike, OperatorLike],
    count: int | None = None,
) -> Fields:
    source = items("d_in", d_in, count)
    outputs = [
        ("d_first_part_out", parts[0], source),
        ("d_second_part_out", parts[1], source),
        ("d_unselected_out", parts[2], source),
    ]
    bound = [bind_test(test, source.dtype) for test in tests]
    return select_fields(source, bound, *_compaction(outputs, d_count, 2, count))


class ThreeWayPartition(Built):
    _algorithm = "select"
    _fields = _partition

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in: Any,
        d_first_part_out: Any,
        d_second_part_out: Any,
        d_unselected_out: Any,
        d_num_selected_out: Any,
        select_first_part_op: OperatorLike,
        select_second_part_op: OperatorLike,
        num_items: int,
        stream: Any = None,
    ) -> int:
        parts = d_first_part_out, d_second_part_out, d_unselected_out
        tests = select_first_part_op, select_second_part_op
        fields = _partition(d_in, parts, d_num_selected_out, tests, num_items)
        return self._call(fields, temp_storage, stream)


def make_three_way_partition(
    *,
    d_in: Any,
    d_first_part_out: Any,
    d_second_part_out: Any,
    d_unselected_out: Any,
    d_num_selected_out: Any,
    select_first_part_op: OperatorLike,
    select_second_part_op: OperatorLike,
    compute_capability: Any = None,
) -> ThreeWayPartition:
    """Builds `three_way_partition` for these types."""
    parts = d_first_part_out, d_second_part_out, d_unselected_out
    tests = select_first_part_op, select_second_part_op
    return find_or_build(
        ThreeWayPartition, compute_capability, d_in, parts, d_num_selected_out, tests
    )


def three_way_partition(
    *,
    d_in: Any,
    d_first_part_out: Any,
    d_second_part_out: Any,
    d_unselected_out: Any,
    d_num_selected_out: Any,
    select_first_part_op: OperatorLike,
    select_second_part_op: OperatorLike,
    num_items: int,
    stream: Any = None,
) -> None:
    """Writes the items that pass the first test, those that pass only the second, and the rest.

    `d_num_selected_out` gets the sizes of the first two parts.
    """
    parts = d_first_part_out, d_second_part_out, d_unselected_out
    tests = select_first_part_op, select_second_part_op
    run("select", _partition(d_in, parts, d_num_selected_out, tests, num_items), stream_of(stream))


def _unique(
    inputs: tuple[Any, Any],
    results: tuple[Any, Any],
    d_count: Any,
    op: OperatorLike,
    count: int | None = None,
) -> Fields:
    keys, values = items("d_in_keys", inputs[0], count), items("d_in_items", inputs[1], count)
    outputs = [("d_out_keys", results[0], keys), ("d_out_items", results[1], values)]
    written = _compaction(outputs, d_count, 1, count)
    return runs_fields(keys, values, bind_test(op, keys.dtype, keys.dtype), *written)


class UniqueByKey(Built):
    _algorithm = "unique"
    _fields = _unique

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in_keys: Any,
        d_in_items: Any,
        d_out_keys: Any,
        d_out_items: Any,
        d_out_num_selected: Any,
        op: OperatorLike,
        num_items: int,
        stream: Any = None,
    ) -> int:
        pairs = (d_in_keys, d_in_items), (d_out_keys, d_out_items)
        return self._call(_unique(*pairs, d_out_num_selected, op, num_items), temp_storage, stream)


def make_unique_by_key(
    *,
    d_in_keys: Any,
    d_in_items: Any,
    d_out_keys: Any,
    d_out_items: Any,
    d_out_num_selected: Any,
    op: OperatorLike,
    compute_capability: Any = None,
) -> UniqueByKey:
    """Builds `unique_by_key` for these types."""
    pairs = (d_in_keys, d_in_items), (d_out_keys, d_out_items)
    return find_or_build(UniqueByKey, compute_capability, *pairs, d_out_num_selected, op)


def unique_by_key(
    *,
    d_in_keys: Any,
    d_in_items: Any,
    d_out_keys: Any,
    d_out_items: Any,
    d_out_num_selected: Any,
    op: OperatorLike,
    num_items: int,
    stream: Any = None,
) -> None:
    """Writes the first key and item of each run of keys that `op` finds equal, and their number."""
    pairs = (d_in_keys, d_in_items), (d_out_keys, d_out_items)
    run("unique", _unique(*pairs, d_out_num_selected, op, num_items), stream_of(stream))
