"""Transform, binary search and histogram."""

from operator import index
from typing import Any

import numpy as np

from .._algorithms import Fields
from .._algorithms.histogram import even_bins, histogram_fields
from .._algorithms.search import search_fields
from .._algorithms.transform import transform_fields
from .._core import find_or_build, run
from .._operators import OperatorLike, OpKind
from .._operators.binding import Signature, bind, bind_test
from .._types import F64, I64, DType, as_dtype, is_dtype
from ._built import Built, items, side_by_side, stream_of


def _transform(
    inputs: tuple[Any, ...], d_out: Any, op: OperatorLike, count: int | None = None
) -> Fields:
    names = ("d_in",) if len(inputs) == 1 else ("d_in1", "d_in2")
    sources = [items(name, x, count) for name, x in zip(names, inputs, strict=True)]
    out = items("d_out", d_out, count, sources[0].dtype)
    bound = bind(op, Signature(tuple(source.dtype for source in sources), out.dtype))[0]
    if not (out.dense and sources[0].dense and sources[-1].dense):
        out, *sources = side_by_side([out, *sources], count)
    return transform_fields(sources, out, bound, count)


class UnaryTransform(Built):
    _algorithm = "transform"
    _fields = _transform

    def __call__(
        self, *, d_in: Any, d_out: Any, op: OperatorLike, num_items: int, stream: Any = None
    ) -> None:
        self._launch(_transform((d_in,), d_out, op, num_items), stream)


class BinaryTransform(Built):
    _algorithm = "transform"
    _fields = _transform

    def __call__(
        self,
        *,
        d_in1: Any,
        d_in2: Any,
        d_out: Any,
        op: OperatorLike,
        num_items: int,
        stream: Any = None,
    ) -> None:
        self._launch(_transform((d_in1, d_in2), d_out, op, num_items), stream)


def make_unary_transform(
    *, d_in: Any, d_out: Any, op: OperatorLike, compute_capability: Any = None
) -> UnaryTransform:
    """Builds `unary_transform` for these types."""
    return find_or_build(UnaryTransform, compute_capability, (d_in,), d_out, op)


def make_binary_transform(
    *, d_in1: Any, d_in2: Any, d_out: Any, op: OperatorLike, compute_capability: Any = None
) -> BinaryTransform:
    """Builds `binary_transform` for these types."""
    return find_or_build(BinaryTransform, compute_capability, (d_in1, d_in2), d_out, op)


def unary_transform(
    *, d_in: Any, d_out: Any, op: OperatorLike, num_items: int, stream: Any = None
) -> None:
    """Writes `op` of each item."""
    run("transform", _transform((d_in,), d_out, op, num_items), stream_of(stream))


def binary_transform(
    *, d_in1: Any, d_in2: Any, d_out: Any, op: OperatorLike, num_items: int, stream: Any = None
) -> None:
    """Writes `op` of each pair of items."""
    run("transform", _transform((d_in1, d_in2), d_out, op, num_items), stream_of(stream))


def _search(
    d_data: Any,
    d_values: Any,
    d_out: Any,
    comp: OperatorLike | None,
    side: str,
    count: int | None = None,
    needle_count: int | None = None,
) -> Fields:
    haystack, needles = items("d_data", d_data, count), items("d_values", d_values, needle_count)
    types = (needles.dtype, haystack.dtype) if side == "upper" else (haystack.dtype, needles.dtype)
    comp = OpKind.LESS if comp is None else comp
    built_in = comp is OpKind.LESS and types[0] == types[1]
    out = items("d_out", d_out, needle_count, I64)
    less = None if built_in else bind_test(comp, *types)
    return search_fields(haystack, needles, out, less, side == "upper", count, needle_count)


class BinarySearch(Built):
    _algorithm = "search"
    _fields = _search

    def __call__(
        self,
        *,
        d_data: Any,
        num_items: int,
        d_values: Any,
        num_values: int,
        d_out: Any,
        comp: OperatorLike | None = None,
        stream: Any = None,
    ) -> None:
        side = "upper" if self._header["flags"] else "lower"
        self._launch(_search(d_data, d_values, d_out, comp, side, num_items, num_values), stream)


def make_lower_bound(
    *,
    d_data: Any,
    d_values: Any,
    d_out: Any,
    comp: OperatorLike | None = None,
    compute_capability: Any = None,
) -> BinarySearch:
    """Builds `lower_bound` for these types."""
    return find_or_build(BinarySearch, compute_capability, d_data, d_values, d_out, comp, "lower")


def make_upper_bound(
    *,
    d_data: Any,
    d_values: Any,
    d_out: Any,
    comp: OperatorLike | None = None,
    compute_capability: Any = None,
) -> BinarySearch:
    """Builds `upper_bound` for these types."""
    return find_or_build(BinarySearch, compute_capability, d_data, d_values, d_out, comp, "upper")


def lower_bound(
    *,
    d_data: Any,
    num_items: int,
    d_values: Any,
    num_values: int,
    d_out: Any,
    comp: OperatorLike | None = None,
    stream: Any = None,
) -> None:
    """For each value, writes how many of the sorted items come before it."""
    fields = _search(d_data, d_values, d_out, comp, "lower", num_items, num_values)
    run("search", fields, stream_of(stream))


def upper_bound(
    *,
    d_data: Any,
    num_items: int,
    d_values: Any,
    num_values: int,
    d_out: Any,
    comp: OperatorLike | None = None,
    stream: Any = None,
) -> None:
    """For each value, writes how many of the sorted items do not come after it."""
    fields = _search(d_data, d_values, d_out, comp, "upper", num_items, num_values)
    run("search", fields, stream_of(stream))


def _level_type(level: Any) -> DType:
    return as_dtype(level if is_dtype(level) else getattr(level, "dtype", type(level)))


def _histogram(
    d_samples: Any,
    d_histogram: Any,
    lower: Any,
    upper: Any,
    levels: Any = None,
    count: int | None = None,
) -> Fields:
    samples = items("d_samples", d_samples, count)
    bins = None if count is None else index(np.asarray(levels).item()) - 1
    whole = all(t.kind in "biu" for t in (samples.dtype, _level_type(lower), _level_type(upper)))
    bounds = F64 if not whole else samples.dtype if samples.dtype == np.uint64 else I64
    out = items("d_histogram", d_histogram, bins, I64)
    binning = even_bins(bounds, None if count is None else (lower, upper))
    return histogram_fields(samples, out, None, binning, count, bins)


class Histogram(Built):
    _algorithm = "histogram"
    _fields = _histogram

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_samples: Any,
        d_histogram: Any,
        h_num_output_levels: Any,
        h_lower_level: Any,
        h_upper_level: Any,
        num_samples: int,
        stream: Any = None,
    ) -> int:
        levels = h_lower_level, h_upper_level, h_num_output_levels
        return self._call(
            _histogram(d_samples, d_histogram, *levels, num_samples), temp_storage, stream
        )


def make_histogram_even(
    *,
    d_samples: Any,
    d_histogram: Any,
    h_num_output_levels: Any = None,
    h_lower_level: Any,
    h_upper_level: Any,
    num_samples: int | None = None,
    compute_capability: Any = None,
) -> Histogram:
    """Builds `histogram_even` for these types, and any numbers of levels and samples."""
    levels = h_lower_level, h_upper_level
    return find_or_build(Histogram, compute_capability, d_samples, d_histogram, *levels)


def histogram_even(
    *,
    d_samples: Any,
    d_histogram: Any,
    num_output_levels: int,
    lower_level: Any,
    upper_level: Any,
    num_samples: int,
    stream: Any = None,
) -> None:
    """Counts the samples in `num_output_levels - 1` even bins, which exclude `upper_level`."""
    levels = lower_level, upper_level, num_output_levels
    run("histogram", _histogram(d_samples, d_histogram, *levels, num_samples), stream_of(stream))
