"""Functions whose results have a size that depends on the data. Without a `size`, each waits."""

import math
from operator import index
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ._algorithms import Fields
from ._algorithms.domains import by_labels
from ._algorithms.keys import find_few_keys
from ._algorithms.reduce import count_by_labels, reduce_fields
from ._algorithms.repeats import thinned
from ._algorithms.scan import scan_fields
from ._algorithms.search import search_fields
from ._algorithms.select import Room, find_all_fields, runs_fields
from ._algorithms.sort import sort_fields
from ._algorithms.transform import copy
from ._arrays.libraries import dense_strides, empty
from ._arrays.nodes import (
    Items,
    Node,
    broadcast,
    constant,
    counting,
    mapped,
    permuted,
    zipped,
)
from ._arrays.operands import Columns, GpuArray
from ._core import Array, array, call_or_replay, run
from ._operators import Operator, OpKind
from ._operators.binding import COUNT, MIN, PLUS, bind_test
from ._replay import replayed
from ._types import BOOL, BUILTINS, F32, I32, I64, NARROW, U32, has_floats, struct

# Fewer items sort in less time than a failed attempt to hash them would take.
_WORTH_HASHING = 1 << 18
# So many strided items are tested once, into a dense mask, since finding them takes two passes.
_WORTH_A_MASK = 1 << 20
# So many are counted by a reduce, which is quicker than a search but takes a build of its own.
_WORTH_A_REDUCE = 1 << 22


def _find_into(x: Array, by_axis: bool, found: Array, size: int, fill: int | None = None) -> Array:
    out = empty((x.ndim, size) if by_axis else (size, x.ndim), I64, x)
    if fill is not None:
        copy(constant(fill, I64), out)
    run("find_all", find_all_fields(x, out, by_axis, found, size))
    return out


def _find_exactly(x: Array, by_axis: bool) -> Array:
    is_number, found = x.dtype in BUILTINS, empty((), I64, x)
    if is_number and not x.dense and x.size >= _WORTH_A_MASK:
        x = copy(x, empty(x.shape, BOOL, x))
    if is_number and x.size >= _WORTH_A_REDUCE:
        counter = U32 if x.size < 2**32 else I64
        run("reduce", reduce_fields(x, found, COUNT, None, counter, x.size))
    else:
        _find_into(x, by_axis, found, 0)
    out, count = found.allocate_counted((x.ndim, None) if by_axis else (None, x.ndim), I64)
    run("find_all", find_all_fields(x, out, by_axis, found, count))
    return out


def _find(
    name: str, a: GpuArray, size: int | None, fill_value: int, out_count: GpuArray | None
) -> GpuArray:
    x, by_axis = array(a), name == "nonzero"
    room, fill = Room(name, x, size, out_count), index(fill_value)
    if room.size is None:
        return _find_exactly(x, by_axis).result
    return _find_into(x, by_axis, room.counter(), room.size, fill).result


@replayed
def argwhere(
    a: GpuArray, *, size: int | None = None, fill_value: int = -1, out_count: GpuArray | None = None
) -> GpuArray:
    """One row of indices for each item that is not zero, as `numpy.argwhere`.

    The keywords are those of `select`.
    """
    return _find("argwhere", a, size, fill_value, out_count)


@replayed
def nonzero(
    a: GpuArray, *, size: int | None = None, fill_value: int = -1, out_count: GpuArray | None = None
) -> tuple[GpuArray, ...]:
    """For each axis, the indices of the items that are not zero, as `numpy.nonzero`.

    The keywords are those of `select`.
    """
    x = array(a)
    if x.ndim == 0:
        raise ValueError("nonzero needs an array of at least one dimension")
    # The whole call cannot be replayed, since it returns parts of an array.
    indices = call_or_replay(_find, ("nonzero", a, size, fill_value, out_count), {})
    return tuple(indices[axis] for axis in range(x.ndim))


class _Rows:
    """The slices of an array along one axis, which are compared through their indices."""

    _LOOP = """
        const auto* rows = reinterpret_cast<const decltype(state.f2)*>(state.f0);
        for (long long i = 0; i < state.f1; ++i) {{
          const auto x = rows[a * state.f1 + i], y = rows[b * state.f1 + i];
          {}
        }}
        return {};"""
    _LESS = _LOOP.format(
        "if (x < y || (x == x && y != y)) return true; if (y < x || (y == y && x != x)) break;",
        "false",
    )
    _EQUAL = _LOOP.format("if (x != y) return false;", "true")

    def __init__(self, x: Array, axis: int) -> None:
        if x.dtype.names:
            raise TypeError("unique along an axis needs an array of numbers")
        self._x, self._axis = x, axis
        moved = self._axis_first(x)
        self.count, self._width = moved.shape[0], math.prod(moved.shape[1:])
        self._dense = copy(moved, empty(moved.shape, F32 if x.dtype in NARROW else x.dtype, x))
        parts = 2 if x.dtype.kind == "c" else 1
        real = np.zeros((), self._dense.dtype).real
        values = self._dense.data, self._width * parts, real
        state = np.array(values, struct((I64, I64, real.dtype)))
        self.less = bind_test(Operator(self._LESS, state=state), I64, I64)
        self.equal = bind_test(Operator(self._EQUAL, state=state), I64, I64)

    def _axis_first(self, x: Array) -> Array:
        order = [self._axis, *(d for d in range(x.ndim) if d != self._axis)]
        return x.restride([x.shape[d] for d in order], [x.strides[d] for d in order], 0, True)

    def take(self, indices: Array) -> Array:
        x = self._x
        taken = empty(
            (*x.shape[: self._axis], indices.size, *x.shape[self._axis + 1 :]), x.dtype, x
        )
        target = self._axis_first(taken)
        column = (indices.size, *[1] * (x.ndim - 1))
        rows = indices.restride(column, dense_strides(column, indices.dtype.itemsize), 0, False)
        parts = zipped(
            [broadcast(rows, target.shape), counting(0, I64), constant(self._width, I64)]
        )
        copy(permuted(self._dense, mapped(parts, "a * c + b % c", I64, spread=True)), target)
        return taken


def _unique_of_few(
    x: Array, return_index: bool, return_inverse: bool, return_counts: bool
) -> list[Array] | None:
    """The results of `unique` without a sort, or None if too many items are distinct."""
    label_type = I64 if return_inverse else I32 if return_index or return_counts else None
    found = find_few_keys(Columns(x, "`ar`"), label_type)
    if found is None:
        return None
    (values,), labels = found[0].arrays, found[1]
    results = [values]
    if labels is not None:
        if return_index:
            results.append(empty(values.shape, I64, x))
            domain = by_labels(labels, values.size)
            run(
                "reduce",
                reduce_fields(counting(0, I64), results[-1], MIN, None, None, x.size, domain),
            )
        if return_inverse:
            results.append(labels)
        if return_counts:
            results.append(count_by_labels(labels, labels.size, empty(values.shape, I64, x)))
    return results


def _unpacked(results: list[Array]) -> GpuArray:
    return results[0].result if len(results) == 1 else tuple(result.result for result in results)


def _first_places(order: Array, ends: Array, lengths: Array) -> Items:
    """Where each run's first item was before the sort, or -1 for a run of no items."""
    if order.size == 0:
        return constant(-1, I64)
    starts = mapped(zipped([ends, lengths]), "b ? a - b : 0", I64, spread=True)
    return mapped(zipped([lengths, permuted(order, starts)]), "a ? b : -1", I64, spread=True)


@replayed
def unique(
    ar: GpuArray,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
    size: int | None = None,
    fill_value: Any = 0,
    out_count: GpuArray | None = None,
) -> GpuArray:
    """The distinct items or slices in sorted order, as `numpy.unique`.

    The last three keywords are those of `select`, and are for items and not slices. The places
    that are left have the index -1 and the count 0. The inverse of a dropped item is `size`.
    """
    x = array(ar)
    room, exact = Room("unique", x, size, out_count), size is None
    axis = None if axis is None else normalize_axis_index(axis, x.ndim)
    if not exact and axis is not None and x.ndim > 1:
        raise ValueError("`size` is for distinct items, and goes without `axis`")
    placed = return_index or return_inverse
    rows = _Rows(x, axis) if axis is not None and x.ndim > 1 else None
    hashable = exact and rows is None and x.size >= _WORTH_HASHING
    if hashable and (equal_nan or not has_floats(x.dtype)):
        few = _unique_of_few(x, return_index, return_inverse, return_counts)
        if few is not None:
            return _unpacked(few)

    # Sort, and find the runs of equal keys. Slices stay where they are: their keys are indices.
    if rows is None:
        items = x if placed or return_counts or not exact else thinned(x)
        count = items.size
        keys, order = empty((count,), x.dtype, x), empty((count,), I64, x) if placed else None
        run("sort", sort_fields(items, keys, None, order, False, None, count))
        equal = None if equal_nan else bind_test(OpKind.EQUAL_TO, x.dtype, x.dtype)
    else:
        count = rows.count
        keys = order = empty((count,), I64, x)
        run("sort", sort_fields(counting(0, I64), keys, None, None, False, rows.less, count))
        equal = rows.equal

    def fields_for(found: Array, n: int) -> Fields:
        counted = placed or return_counts
        lengths: Items = room.pad(empty((n,), I64, x), 0) if counted else Node("discard", I64)
        distinct = room.pad(empty((n,), keys.dtype, x), fill_value)
        return runs_fields(keys, None, equal, (distinct, lengths), found, count, n)

    runs = room.compact("reduce_by_key", fields_for)
    values, lengths = runs["out_keys"], runs["out_values"]
    results = [values if rows is None else rows.take(values)]

    if placed and order is not None:
        ends = empty(lengths.shape, I64, x)
        run("scan", scan_fields(lengths, ends, PLUS, None, None, ends.size, exclusive=False))
        if return_index:
            results.append(copy(_first_places(order, ends, lengths), empty(ends.shape, I64, x)))
        if return_inverse:
            results.append(empty(x.shape if rows is None else (count,), I64, x))
            operands = ends, counting(0, I64), permuted(results[-1], order)
            run("search", search_fields(*operands, None, True, ends.size, count))
    if return_counts:
        results.append(lengths)
    return _unpacked(results)
