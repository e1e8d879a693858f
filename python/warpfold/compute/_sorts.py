"""The sorts. All are stable."""

import enum
from operator import index
from typing import Any

from .._algorithms import Fields
from .._algorithms.sort import sort_fields
from .._algorithms.transform import transform_fields
from .._arrays.nodes import Items, zipped
from .._core import Array, find_or_build, run
from .._operators import OperatorLike, OpKind
from .._operators.binding import bind_test
from ._built import Built, items, side_by_side, stream_of
from ._folds import segment_fields

# The keys, their output, the values and theirs.
Buffers = tuple[Any, Any, Any, Any]


class SortOrder(enum.IntEnum):
    """The direction of a sort. Equal keys keep their order in both."""

    ASCENDING = 0
    DESCENDING = 1


class DoubleBuffer:
    """Two arrays that a sort may overwrite. `current()` holds its input, then its result."""

    def __init__(self, d_current: Any, d_alternate: Any) -> None:
        self.d_buffers = [d_current, d_alternate]
        self.selector = 0
        self._parts = d_current, d_alternate

    def current(self) -> Any:
        """The array that holds the items now."""
        return self.d_buffers[self.selector]

    def alternate(self) -> Any:
        """The other array, whose items are unspecified."""
        return self.d_buffers[1 - self.selector]


def _pair(name: str, d_in: Any, d_out: Any, count: int | None) -> tuple[Items, Items, int | None]:
    """The input and the output of the keys or the values, and memory that may be overwritten."""
    doubled = isinstance(d_in, DoubleBuffer)
    if doubled:
        d_in, d_out = d_in.current(), d_in.alternate()
    if d_in is None or d_out is None:
        raise TypeError(f"d_in_{name} and d_out_{name} are both needed")
    source = items(f"d_in_{name}", d_in, count)
    spare = source.data if doubled and isinstance(source, Array) and source.dense else None
    return source, items(f"d_out_{name}", d_out, count, source.dtype), spare


def _sort(
    buffers: Buffers, order: Any, count: int | None = None, domain: Fields | None = None
) -> Fields:
    """`order` may be a comparator."""
    keys, out_keys, spare_keys = _pair("keys", buffers[0], buffers[1], count)
    values = out_values = spare_values = None
    if buffers[2] is not None or buffers[3] is not None:
        values, out_values, spare_values = _pair("values", buffers[2], buffers[3], count)
    descending = order is SortOrder.DESCENDING or order is OpKind.GREATER
    built_in = descending or order is SortOrder.ASCENDING or order is OpKind.LESS
    less = None if built_in else bind_test(order, keys.dtype, keys.dtype)
    fields = sort_fields(keys, out_keys, values, out_values, descending, less, count, domain)
    fields["spare_keys"], fields["spare_values"] = spare_keys, spare_values
    return fields


def _flip(buffers: Buffers) -> None:
    for buffer in buffers:
        if isinstance(buffer, DoubleBuffer):
            buffer.selector ^= 1


def _run(fields: Fields, buffers: Buffers, stream: Any) -> None:
    run("sort", fields, stream_of(stream))
    _flip(buffers)


class _Sort(Built):
    _algorithm = "sort"

    def _order(self) -> SortOrder:
        return SortOrder(self._header["flags"])

    def _sort(self, fields: Fields, buffers: Buffers, temp_storage: Any, stream: Any) -> int:
        size = self._call(fields, temp_storage, stream)
        if temp_storage is not None:
            _flip(buffers)
        return size


class MergeSort(_Sort):
    _fields = _sort

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in_keys: Any,
        d_in_values: Any = None,
        d_out_keys: Any,
        d_out_values: Any = None,
        num_items: int,
        op: OperatorLike,
        stream: Any = None,
    ) -> int:
        buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
        return self._sort(_sort(buffers, op, num_items), buffers, temp_storage, stream)


def make_merge_sort(
    *,
    d_in_keys: Any,
    d_in_values: Any = None,
    d_out_keys: Any,
    d_out_values: Any = None,
    op: OperatorLike,
    compute_capability: Any = None,
) -> MergeSort:
    """Builds `merge_sort` for these types."""
    buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
    return find_or_build(MergeSort, compute_capability, buffers, op)


def merge_sort(
    *,
    d_in_keys: Any,
    d_in_values: Any = None,
    d_out_keys: Any,
    d_out_values: Any = None,
    num_items: int,
    op: OperatorLike,
    stream: Any = None,
) -> None:
    """Sorts by `op`, which says whether its first operand comes before its second."""
    buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
    _run(_sort(buffers, op, num_items), buffers, stream)


def _radix_sort(
    buffers: Buffers,
    order: SortOrder,
    count: int | None = None,
    begin: int | None = None,
    end: int | None = None,
) -> Fields:
    fields = _sort(buffers, SortOrder(order), count)
    if begin is None and end is None:
        return fields
    width = 8 * fields["keys"].dtype.itemsize
    begin, end = 0 if begin is None else index(begin), width if end is None else index(end)
    if not 0 <= begin <= end <= width:
        raise ValueError(
            f"begin_bit {begin} and end_bit {end} are no range within the keys' {width} bits"
        )
    return fields | {"begin_bit": begin, "end_bit": end}


def _has_no_bits(fields: Fields) -> bool:
    return "end_bit" in fields and fields["begin_bit"] == fields["end_bit"]


def _keep_order(fields: Fields, buffers: Buffers, stream: Any) -> None:
    """The sort by no bits, which the C library lacks. All keys are equal, so it is a copy."""
    names, count = (
        [name for name in ("keys", "values") if fields[name] is not None],
        fields["count"],
    )
    pairs = [zipped([fields[prefix + name] for name in names]) for prefix in ("", "out_")]
    source, target = side_by_side([*pairs], count)
    run("transform", transform_fields([source], target, None, count), stream_of(stream))
    _flip(buffers)


class RadixSort(_Sort):
    _fields = _radix_sort

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in_keys: Any,
        d_out_keys: Any = None,
        d_in_values: Any = None,
        d_out_values: Any = None,
        num_items: int,
        begin_bit: int | None = None,
        end_bit: int | None = None,
        stream: Any = None,
    ) -> int:
        buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
        fields = _radix_sort(buffers, self._order(), num_items, begin_bit, end_bit)
        if _has_no_bits(fields):
            size = self._call(fields, temp_storage, stream, launch=False)
            if temp_storage is not None:
                _keep_order(fields, buffers, stream)
            return size
        return self._sort(fields, buffers, temp_storage, stream)


def make_radix_sort(
    *,
    d_in_keys: Any,
    d_out_keys: Any = None,
    d_in_values: Any = None,
    d_out_values: Any = None,
    order: SortOrder,
    compute_capability: Any = None,
) -> RadixSort:
    """Builds `radix_sort` for these types."""
    buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
    return find_or_build(RadixSort, compute_capability, buffers, SortOrder(order))


def radix_sort(
    *,
    d_in_keys: Any,
    d_out_keys: Any = None,
    d_in_values: Any = None,
    d_out_values: Any = None,
    num_items: int,
    order: SortOrder,
    begin_bit: int | None = None,
    end_bit: int | None = None,
    stream: Any = None,
) -> None:
    """Sorts numbers, by all their bits or by those from `begin_bit` to before `end_bit`."""
    buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
    fields = _radix_sort(buffers, order, num_items, begin_bit, end_bit)
    (_keep_order if _has_no_bits(fields) else _run)(fields, buffers, stream)


def _segmented_sort(
    buffers: Buffers,
    starts: Any,
    ends: Any,
    order: SortOrder,
    count: int | None = None,
    segments: int | None = None,
) -> Fields:
    return _sort(buffers, SortOrder(order), count, segment_fields(starts, ends, segments))


class SegmentedSort(_Sort):
    _fields = _segmented_sort

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in_keys: Any,
        d_out_keys: Any = None,
        d_in_values: Any = None,
        d_out_values: Any = None,
        num_items: int,
        num_segments: int,
        start_offsets_in: Any,
        end_offsets_in: Any,
        stream: Any = None,
    ) -> int:
        buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
        offsets = start_offsets_in, end_offsets_in
        fields = _segmented_sort(buffers, *offsets, self._order(), num_items, num_segments)
        return self._sort(fields, buffers, temp_storage, stream)


def make_segmented_sort(
    *,
    d_in_keys: Any,
    d_out_keys: Any = None,
    d_in_values: Any = None,
    d_out_values: Any = None,
    start_offsets_in: Any,
    end_offsets_in: Any,
    order: SortOrder,
    compute_capability: Any = None,
) -> SegmentedSort:
    """Builds `segmented_sort` for these types."""
    buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
    offsets = start_offsets_in, end_offsets_in
    return find_or_build(SegmentedSort, compute_capability, buffers, *offsets, SortOrder(order))


def segmented_sort(
    *,
    d_in_keys: Any,
    d_out_keys: Any = None,
    d_in_values: Any = None,
    d_out_values: Any = None,
    num_items: int,
    num_segments: int,
    start_offsets_in: Any,
    end_offsets_in: Any,
    order: SortOrder,
    stream: Any = None,
) -> None:
    """Sorts the numbers within each segment."""
    buffers = d_in_keys, d_out_keys, d_in_values, d_out_values
    offsets = start_offsets_in, end_offsets_in
    _run(_segmented_sort(buffers, *offsets, order, num_items, num_segments), buffers, stream)
