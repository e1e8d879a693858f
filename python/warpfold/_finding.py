"""Functions whose results have a size that depends on the data. Each waits for its count."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ._core import Array, array, run
from ._libraries import dense_strides, empty, refuse_capture, to_host
from ._nodes import (
    Items,
    Node,
    advanced,
    broadcast,
    constant,
    copy,
    counting,
    mapped,
    permuted,
    zipped,
)
from ._operands import GpuArray
from ._operators import PLUS, Operator, OpKind, bind_test
from ._sorting import search
from ._types import BF16, F16, F32, I64, pack, struct

# wf_index_layout.
_BY_ITEM, _BY_AXIS = 1, 2
_EXCLUSIVE = 1

_UNKNOWN_SIZE = (
    "the size of its result depends on the data. In warpfold.compute, select and unique_by_key "
    "write into arrays of a fixed size, and can be captured"
)


def _compact(
    algorithm: str, fields: dict[str, Any], like: Array, outputs: Callable[[int], dict[str, Any]]
) -> dict[str, Any]:
    """Runs with no room, to count, and then into outputs of just that size, which it returns."""
    found = empty((), I64, like)

    def fill(capacity: int) -> dict[str, Any]:
        made = outputs(capacity)
        run(algorithm, {**fields, **made, "out_count": found, "capacity": pack(capacity, I64)})
        return made

    none = fill(0)
    count = int(to_host(found))
    return fill(count) if count else none


def _find(function: str, x: Array, layout: int) -> GpuArray:
    refuse_capture(x, function, _UNKNOWN_SIZE)

    def outputs(n: int) -> dict[str, Any]:
        return {"out": empty((n, x.ndim) if layout == _BY_ITEM else (x.ndim, n), I64, x)}

    fields = {"in": x, "shape": x.shape, "layout": layout}
    return _compact("find_all", fields, x, outputs)["out"].result


def argwhere(a: GpuArray) -> GpuArray:
    """One row of indices for each item that is not zero, as `numpy.argwhere`."""
    return _find("argwhere", array(a), _BY_ITEM)


def nonzero(a: GpuArray) -> tuple[GpuArray, ...]:
    """For each axis, the indices of the items that are not zero, as `numpy.nonzero`."""
    x = array(a)
    if x.ndim == 0:
        raise ValueError("nonzero needs an array of at least one dimension")
    indices = _find("nonzero", x, _BY_AXIS)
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
        self._dense = copy(moved, empty(moved.shape, F32 if x.dtype in (F16, BF16) else x.dtype, x))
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


def unique(
    ar: GpuArray,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> GpuArray:
    """The distinct items or slices in sorted order, as `numpy.unique`."""
    x = array(ar)
    refuse_capture(x, "unique", _UNKNOWN_SIZE)
    axis = None if axis is None else normalize_axis_index(axis, x.ndim)
    placed = return_index or return_inverse
    rows = _Rows(x, axis) if axis is not None and x.ndim > 1 else None

    # Sort, and find the runs of equal keys. Slices stay where they are: their keys are indices.
    if rows is None:
        count = x.size
        keys, order = empty((count,), x.dtype, x), empty((count,), I64, x) if placed else None
        run("sort", {"keys": x, "out_keys": keys, "out_values": order, "count": count})
        equal = None if equal_nan else bind_test(OpKind.EQUAL_TO, x.dtype, x.dtype)
    else:
        count = rows.count
        keys = order = empty((count,), I64, x)
        run("sort", {"keys": counting(0, I64), "out_keys": keys, "less": rows.less, "count": count})
        equal = rows.equal

    def outputs(n: int) -> dict[str, Any]:
        lengths: Items = empty((n,), I64, x) if placed or return_counts else Node("discard", I64)
        return {"out_keys": empty((n,), keys.dtype, x), "out_values": lengths}

    runs = _compact("reduce_by_key", {"keys": keys, "equal": equal, "count": count}, x, outputs)
    values, lengths = runs["out_keys"], runs["out_values"]
    results = [values if rows is None else rows.take(values)]

    if placed and order is not None:
        starts = empty(lengths.shape, I64, x)
        run(
            "scan",
            {"in": lengths, "out": starts, "op": PLUS, "count": starts.size, "flags": _EXCLUSIVE},
        )
        if return_index:
            results.append(copy(permuted(order, starts), empty(starts.shape, I64, x)))
        if return_inverse:
            results.append(empty(x.shape if rows is None else (count,), I64, x))
            later = advanced(starts, min(starts.size, 1))
            search(later, later.size or 0, counting(0, I64), permuted(results[-1], order), True)
    if return_counts:
        results.append(lengths)
    return results[0].result if len(results) == 1 else tuple(result.result for result in results)
