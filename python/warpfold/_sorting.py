"""Sorting and searching."""

from collections.abc import Sequence
from operator import index
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ._algorithms import Fields
from ._algorithms.domains import along_axis
from ._algorithms.search import search_fields
from ._algorithms.sort import sort_fields, top_k_fields
from ._algorithms.transform import copy
from ._arrays.libraries import Shape, empty, is_device_array, to_device
from ._arrays.nodes import Items, converted, permuted
from ._arrays.operands import GpuArray, segments
from ._core import Array, array, run
from ._operators.binding import Signature, bind
from ._types import I64, is_real_float, promote, struct


def _along(x: Array, axis: int | None) -> tuple[Fields | None, Shape, int]:
    """The domain for one axis or for the flattened array, the shape, and the axis in it."""
    if axis is not None:
        axis = normalize_axis_index(axis, x.ndim)
    if axis is None or x.ndim == 1:
        return None, (x.size,), 0
    return along_axis(x.shape, axis), x.shape, axis


def _ordering(x: Array, order: str | Sequence[str] | None, descending: bool) -> tuple[bool, Fields]:
    """Whether the sort descends, and the fields that extract what it compares."""
    text, dtype = None, x.dtype
    if order is not None:
        first = [order] if isinstance(order, str) else list(order)
        if not set(first) <= set(dtype.names or ()) or len(set(first)) < len(first):
            raise ValueError(f"the order {order!r} does not name distinct fields of {dtype}")
        names = first + [name for name in dtype.names or () if name not in first]
        text = "{" + ", ".join(f"a.{name}" for name in names) + "}"
        dtype = struct(tuple(dtype[name] for name in names))
    elif descending and (is_real_float(dtype) or dtype.kind == "c"):
        # NumPy keeps NaNs last, where the C library's descending order has them first.
        text, descending = "-a", False
    if text is None:
        return descending, {}
    extract = bind(text, Signature((x.dtype,), dtype))[0]
    return descending, {"extract": extract, "extracted": dtype}


def _sort(
    indices: bool,
    a: GpuArray,
    axis: int | None,
    kind: str | None,
    order: Any,
    descending: Any,
    offsets: Any,
) -> GpuArray:
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError(f"the kind of sort {kind!r} is unknown")
    x = array(a)
    domain, shape, _ = _along(x, None if indices and x.ndim == 0 and axis in (0, -1) else axis)
    if offsets is not None:
        domain = segments(offsets, x.shape)
    result = empty(shape, I64 if indices else x.dtype, x)
    descends, extraction = _ordering(x, order, bool(descending))
    # An item outside all segments, which the sort leaves unwritten, is as if it were one by itself.
    if offsets is not None and indices:
        result.write(None)
    elif offsets is not None:
        copy(x, result)
    out_keys, out_values = (None, result) if indices else (result, None)
    fields = sort_fields(x, out_keys, None, out_values, descends, None, x.size, domain)
    run("sort", fields | extraction)
    return result.result


def sort(
    a: GpuArray,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """A sorted copy, as `numpy.sort`. It is always stable, and NaNs come last.

    With `offsets`, as in `reduce`, each segment is sorted. Other items stay where they are.
    """
    return _sort(False, a, axis, kind, order, descending, offsets)


def argsort(
    a: GpuArray,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The indices that `sort` would take, as `numpy.argsort`.

    With `offsets` they count from the start of each segment, and are 0 for items outside all.
    """
    return _sort(True, a, axis, kind, order, descending, offsets)


class TopK(NamedTuple):
    values: GpuArray
    indices: GpuArray


def topk(a: GpuArray, k: int, axis: int | None = -1, *, largest: bool = True) -> TopK:
    """The `k` largest or smallest items along an axis, the best first, and their indices.

    NaNs count as largest, as in `torch.topk`. Ties go to the lower index.
    """
    x, k = array(a), index(k)
    domain, shape, axis = _along(x, axis)
    if not 0 <= k <= shape[axis]:
        raise ValueError(f"k is {k}, but there are {shape[axis]} items to choose from")
    shape = (*shape[:axis], k, *shape[axis + 1 :])
    values, indices = empty(shape, x.dtype, x), empty(shape, I64, x)
    run("top_k", top_k_fields(x, values, indices, k, largest, x.size, domain))
    return TopK(values.result, indices.result)


def searchsorted(
    a: GpuArray,
    v: Any,
    side: Literal["left", "right"] = "left",
    sorter: GpuArray | None = None,
) -> GpuArray:
    """Where each of `v` would go in the sorted `a`, as `numpy.searchsorted`.

    `v` is a GPU array, a scalar or a list. The indices of `sorter` are not checked.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}")
    x = array(a)
    if x.ndim != 1:
        raise ValueError(f"`a` has the shape {x.shape}, but needs one dimension")
    listed = not is_device_array(v) and (np.isscalar(v) or isinstance(v, list | tuple))
    needles = to_device(np.asarray(v), x) if listed else array(v)
    haystack: Items = x
    if sorter is not None:
        if array(sorter).shape != x.shape:
            raise ValueError(f"`sorter` has the shape {array(sorter).shape}, but `a` {x.shape}")
        haystack = permuted(x, array(sorter))
    common = promote(x.dtype, needles.dtype)
    result = empty(needles.shape, I64, x)
    operands = converted(haystack, common), converted(needles, common)
    run("search", search_fields(*operands, result, None, side == "right", x.size, result.size))
    return result.result
