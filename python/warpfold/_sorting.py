"""Sorting, top-k and searching."""

import math
from collections.abc import Sequence
from operator import index
from typing import Any, Literal, NamedTuple

import numpy as np

from ._algorithms import Fields
from ._algorithms.domains import one_axis
from ._algorithms.rank import top_k_fields
from ._algorithms.search import search_fields
from ._algorithms.sort import sort_fields
from ._algorithms.transform import copy
from ._arrays.libraries import Shape, empty, is_host_value, to_device
from ._arrays.nodes import Items, broadcast, constant, converted, counting, mapped, permuted, zipped
from ._arrays.operands import Columns, GpuArray, segments
from ._core import Array, array, run
from ._operators.binding import Signature, bind
from ._replay import replayed
from ._types import BOOL, I64, DType, has_floats, members, promote, struct

# From so many items on, a radix sort for each of several keys is quicker than a merge sort.
_KEY_BY_KEY = 1 << 18


def _reversed(value: str, dtype: DType) -> str:
    """An expression that rises where `value` falls, and keeps NaNs last."""
    return ("-" if has_floats(dtype) else "!" if dtype == BOOL else "~") + value


def ordering(
    key: DType, order: str | Sequence[str] | None, descending: bool, several: bool = False
) -> tuple[bool, Fields]:
    """Whether the sort descends, and the fields that extract what it compares."""
    text, dtype = None, key
    if order is not None:
        first = [order] if isinstance(order, str) else list(order)
        if not set(first) <= set(dtype.names or ()) or len(set(first)) < len(first):
            raise ValueError(f"the order {order!r} does not name distinct fields of {dtype}")
        names = first + [name for name in dtype.names or () if name not in first]
        text = "{" + ", ".join(f"a.{name}" for name in names) + "}"
        dtype = struct(tuple(dtype[name] for name in names))
    elif descending and has_floats(dtype) and (several or not dtype.names):
        # NumPy keeps NaNs last, where the C library's descending order has them first.
        parts = [_reversed(f"a.{name}", dtype[name]) for name in dtype.names or ()]
        text, descending = "{" + ", ".join(parts) + "}" if several else "-a", False
    if text is None:
        return descending, {}
    extract = bind(text, Signature((key,), dtype))[0]
    return descending, {"extract": extract, "extracted": dtype}


def _order_key_by_key(keys: Columns, descending: bool) -> Array:
    """Sorts by the least significant key first. Later sorts are stable, and carry the indices."""
    order = None
    for key in reversed(keys.arrays):
        descends, extraction = ordering(key.dtype, None, descending)
        items = key if order is None else permuted(key, order)
        carried, order = order, empty((key.size,), I64, key)
        run("sort", sort_fields(items, None, carried, order, descends, None, key.size) | extraction)
    assert order is not None
    return order


def _items(given: Columns | None) -> Items | None:
    return None if given is None else given.items


def _outputs(given: Columns, shape: Shape, ragged: bool) -> Columns:
    """An item outside all segments, which the sort leaves unwritten, stays where it is."""
    made = given.allocate(shape)
    for source, target in zip(given.arrays, made.arrays, strict=True):
        if ragged:
            copy(source, target)
    return made


def _sort(
    indices: bool,
    a: Any,
    axis: int | None,
    kind: str | None,
    order: Any,
    descending: bool,
    offsets: Any,
    values: Any = None,
) -> Any:
    # NumPy reads only the first letter, of "quicksort", "mergesort", "heapsort" or "stable".
    if kind is not None and (not isinstance(kind, str) or kind[:1].lower() not in (*"qmhs",)):
        raise ValueError(f"the kind of sort {kind!r} is unknown")
    keys = Columns(a, "the keys")
    x, several = keys.arrays[0], len(keys.arrays) > 1
    if several and (order is not None or any(members(key.dtype) for key in keys.arrays)):
        raise TypeError("several keys must be arrays of numbers, and take no `order`")
    carried = None if values is None else Columns(values, "the keys and `values`", x.shape)
    domain, shape, _ = one_axis(
        x.shape, None if indices and x.ndim == 0 and axis in (0, -1) else axis
    )
    if offsets is not None:
        domain = segments(offsets, x.shape)
    ragged = offsets is not None
    out_keys = None if indices else _outputs(keys, shape, ragged)
    out_values = None if carried is None else _outputs(carried, shape, ragged)

    if several and domain is None and x.size >= _KEY_BY_KEY:
        places = _order_key_by_key(keys, descending)
        for given, made in (keys, out_keys), (carried, out_values):
            if given is not None and made is not None:
                for source, target in zip(given.arrays, made.arrays, strict=True):
                    copy(permuted(source, places), target)
    else:
        if indices:
            places = empty(shape, I64, x)
            if ragged:
                places.write(None)
        items = keys.items
        descends, extraction = ordering(items.dtype, order, descending, several)
        written = places if indices else _items(out_values)
        fields = sort_fields(
            items,
            _items(out_keys),
            _items(carried),
            written,
            descends,
            None,
            x.size,
            domain,
        )
        run("sort", fields | extraction)
    if out_keys is None:
        return places.result
    return out_keys.result if out_values is None else (out_keys.result, out_values.result)


@replayed
def sort(
    a: GpuArray,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
    offsets: GpuArray | None = None,
    values: GpuArray | None = None,
) -> GpuArray:
    """A sorted copy, as `numpy.sort`. It is always stable, and NaNs come last.

    `a` may be a tuple of arrays, of which the first counts most; the result is then a tuple too.
    `values`, an array or a tuple of them, moves with the keys, and the result is `(keys, values)`.
    With `offsets`, as in `reduce`, each segment is sorted. Other items stay where they are.
    """
    return _sort(False, a, axis, kind, order, bool(descending), offsets, values)


@replayed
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
    return _sort(True, a, axis, kind, order, bool(descending), offsets)


@replayed
def lexsort(keys: Any, axis: int = -1) -> GpuArray:
    """The indices that sort by several keys, of which the last counts most, as `numpy.lexsort`.

    `keys` is a sequence of arrays of one shape, or an array whose rows are the keys.
    """
    if not isinstance(keys, tuple | list):
        x = array(keys)
        if x.ndim == 0:
            raise TypeError("`keys` must be a sequence of arrays, not one value")
        rows = range(x.shape[0])
        keys = [x.restride(x.shape[1:], x.strides[1:], i * x.strides[0], False) for i in rows]
    return argsort(tuple(keys[::-1]), axis)


class TopK(NamedTuple):
    values: GpuArray
    indices: GpuArray


@replayed
def topk(
    a: GpuArray,
    k: int,
    axis: int | None = -1,
    *,
    largest: bool = True,
    sorted: bool = True,
    offsets: GpuArray | None = None,
    line_k: GpuArray | None = None,
) -> TopK:
    """The `k` largest or smallest items along an axis, the best first, and their indices.

    NaNs count as largest, as in `torch.topk`. Ties go to the lower index. If not `sorted`, the
    items keep the order that they have in `a`.

    With `offsets`, as in `reduce`, there is a row of `k` for each segment, and indices count from
    its start. `line_k` holds a lower k for each line or segment. Where those leave fewer than `k`
    items, the rest of the row is zeros with the index -1.
    """
    x, k = array(a), index(k)
    domain, shape, axis = one_axis(x.shape, axis)
    if offsets is not None:
        domain = segments(offsets, x.shape)
        shape, axis = (domain["segment_count"], max(k, 0)), 1
    if not 0 <= k <= shape[axis]:
        raise ValueError(f"k is {k}, but there are {shape[axis]} items to choose from")
    own = None
    if line_k is not None:
        own = broadcast(array(line_k), shape[:axis] + shape[axis + 1 :], "`line_k`")
    shape = (*shape[:axis], k, *shape[axis + 1 :])
    values, indices = empty(shape, x.dtype, x), empty(shape, I64, x)
    if offsets is not None or line_k is not None:
        values.write(None)
        copy(constant(-1, I64), indices)
    run("top_k", top_k_fields(x, values, indices, k, own, largest, sorted, x.size, domain))
    return TopK(values.result, indices.result)


@replayed
def searchsorted(
    a: GpuArray,
    v: Any,
    side: Literal["left", "right"] = "left",
    sorter: GpuArray | None = None,
) -> GpuArray:
    """Where each of `v` would go in the sorted `a`, as `numpy.searchsorted`.

    `v` is a GPU array, a scalar or a list. The indices of `sorter` are not checked.

    If `a` has more dimensions, each of its rows is sorted, and is searched for the matching row of
    `v`, whose other dimensions broadcast to those of `a`.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}")
    x = array(a)
    if x.ndim == 0:
        raise ValueError("`a` has the shape (), but needs at least one dimension")
    needles = to_device(np.asarray(v), x) if is_host_value(v) else array(v)
    haystack: Items = x
    if sorter is not None:
        if array(sorter).shape != x.shape:
            raise ValueError(f"`sorter` has the shape {array(sorter).shape}, but `a` {x.shape}")
        order: Items = array(sorter)
        if x.ndim > 1:
            places = zipped([order, counting(0, I64), constant(x.shape[-1], I64)])
            order = mapped(places, "b - b % c + (long long)a", I64, spread=True)
        haystack = permuted(x, order)
    if x.ndim > 1:
        if needles.ndim == 0:
            raise ValueError("`v` has no dimension, but needs a row for each row of `a`")
        shape = *x.shape[:-1], needles.shape[-1]
        needles = needles if needles.shape == shape else broadcast(needles, shape, "`v`")
    common = promote(x.dtype, needles.dtype)
    result = empty(needles.shape, I64, x)
    operands = converted(haystack, common), converted(needles, common)
    if lines := math.prod(x.shape[:-1]):
        counts = x.shape[-1], result.size // lines, lines
        run("search", search_fields(*operands, result, None, side == "right", *counts))
    return result.result
