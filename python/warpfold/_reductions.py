"""NumPy's reductions and cumulative functions."""

from operator import index
from typing import Any

import numpy as np

from . import _general
from ._algorithms.domains import over_axes
from ._algorithms.reduce import reduce_fields
from ._algorithms.transform import copy
from ._arrays.groups import grouped
from ._arrays.libraries import empty, is_device_array, mask_of
from ._arrays.nodes import Items, broadcast, check_one_value, constant, mapped, zipped
from ._arrays.operands import Axes, GpuArray, check_output, reduced
from ._core import array, run
from ._operators import OpKind
from ._operators.binding import AND, ARGMAX, ARGMIN, MAX, MIN, OR, ORDER_FREE_PLUS, PLUS, TIMES
from ._replay import replayed
from ._types import BOOL, BUILTINS, I64, DType, as_dtype, promote

# The type in which NumPy adds and multiplies.
_SUMMED = {d: {"b": I64, "i": I64, "u": np.dtype(np.uint64)}.get(d.kind, d) for d in BUILTINS}
_IDENTITIES = {PLUS: 0, ORDER_FREE_PLUS: 0, TIMES: 1, AND: True, OR: False}


def _masked(x: Any, where: Any, neutral: Any, dtype: DType) -> Items:
    """The items in `dtype`, with `neutral` in the place of those that `where` leaves out."""
    if neutral is None:
        raise ValueError("min and max have no identity, so `where` needs `initial`")
    mask: Items = (
        constant(where, BOOL)
        if np.isscalar(where)
        else broadcast(mask_of(where, x), x.shape, "`where`")
    )
    if mask.dtype != BOOL:
        raise TypeError(f"`where` holds {mask.dtype}, not bool")
    parts = zipped([mask, mapped(x, OpKind.IDENTITY, dtype), constant(neutral, dtype)])
    return mapped(parts, "a ? b : c", dtype, spread=True)


def _reduce(
    op: int,
    a: GpuArray,
    axis: Axes,
    dtype: Any,
    out: GpuArray | None,
    keepdims: bool,
    initial: Any = None,
    where: Any = True,
) -> GpuArray:
    x = array(a)
    axes, shape = (None, ()) if axis is None and not keepdims else reduced(x.shape, axis, keepdims)
    own = x.dtype
    if out is None:
        if dtype is not None:
            work = as_dtype(dtype)
        else:
            work = _SUMMED.get(own, own) if op in (PLUS, TIMES, ORDER_FREE_PLUS) else own
        y = empty(shape, I64 if op in (ARGMIN, ARGMAX) else work, x)
    else:
        y = array(out)
        check_output(y, shape)
        if dtype is not None:
            work = as_dtype(dtype)
        else:
            work = own if own is y.dtype or op in (ARGMIN, ARGMAX) else promote(own, y.dtype)

    items: Items = x
    domain = init = None
    if axes is not None or not x.dense or where is not True:
        # The C library lets this pass if there are no outputs either.
        undefined = x.size == 0 and initial is None and op not in _IDENTITIES
        if undefined and 0 in (x.shape[d] for d in axes or ()):
            raise ValueError("an empty axis has no minimum or maximum")
        items = x = x.walk()
        domain = over_axes(x.shape, axes)
        if where is not True:
            items = _masked(x, where, _IDENTITIES.get(op, initial), work)
    if initial is not None:
        check_one_value(initial, "initial")
        if is_device_array(initial):
            raise TypeError("`initial` is a host value; warpfold.reduce takes one on the GPU")
        init = constant(initial, work)
    run("reduce", reduce_fields(items, y, op, init, work, x.size, domain))
    return y.result if out is None else out


@replayed
def sum(
    a: GpuArray,
    axis: Axes = None,
    dtype: Any = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    order_free: bool = False,
) -> GpuArray:
    """The sum over the given axes, as `numpy.sum`.

    If it is `order_free`, its bits depend only on which items are summed, on any GPU.
    """
    return _reduce(
        ORDER_FREE_PLUS if order_free else PLUS, a, axis, dtype, out, keepdims, initial, where
    )


@replayed
def prod(
    a: GpuArray,
    axis: Axes = None,
    dtype: Any = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> GpuArray:
    """The product over the given axes, as `numpy.prod`."""
    return _reduce(TIMES, a, axis, dtype, out, keepdims, initial, where)


@replayed
def min(
    a: GpuArray,
    axis: Axes = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> GpuArray:
    """The minimum over the given axes, as `numpy.min`. NaN propagates."""
    return _reduce(MIN, a, axis, None, out, keepdims, initial, where)


@replayed
def max(
    a: GpuArray,
    axis: Axes = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> GpuArray:
    """The maximum over the given axes, as `numpy.max`. NaN propagates."""
    return _reduce(MAX, a, axis, None, out, keepdims, initial, where)


def _find_extreme(
    op: int,
    a: GpuArray,
    axis: int | None,
    out: GpuArray | None,
    keepdims: bool,
    offsets: Any,
    labels: Any,
    groups: Any,
) -> GpuArray:
    axis = None if axis is None else index(axis)
    if offsets is labels is groups is None:
        return _reduce(op, a, axis, None, out, keepdims)
    x = array(a)
    domain, shape, walked = grouped(x.shape, axis, offsets, labels, groups, None)
    y = empty(shape, I64, x) if out is None else array(out)
    check_output(y, shape)
    if out is None:
        copy(constant(-1, I64), y)
    run("reduce", reduce_fields(x.walk() if walked else x, y, op, None, None, x.size, domain))
    return y.result


@replayed
def argmin(
    a: GpuArray,
    axis: int | None = None,
    out: GpuArray | None = None,
    *,
    keepdims: bool = False,
    offsets: GpuArray | None = None,
    labels: GpuArray | None = None,
    groups: int | None = None,
) -> GpuArray:
    """The index of the first NaN, or else of the first minimum, as `numpy.argmin`.

    With `offsets`, as in `reduce`, it counts from the start of each segment, and with `labels`
    among all items. An empty segment or group gives -1, or leaves `out` as it was.
    """
    return _find_extreme(ARGMIN, a, axis, out, keepdims, offsets, labels, groups)


@replayed
def argmax(
    a: GpuArray,
    axis: int | None = None,
    out: GpuArray | None = None,
    *,
    keepdims: bool = False,
    offsets: GpuArray | None = None,
    labels: GpuArray | None = None,
    groups: int | None = None,
) -> GpuArray:
    """The index of the first NaN, or else of the first maximum, as `numpy.argmax`.

    With `offsets`, as in `reduce`, it counts from the start of each segment, and with `labels`
    among all items. An empty segment or group gives -1, or leaves `out` as it was.
    """
    return _find_extreme(ARGMAX, a, axis, out, keepdims, offsets, labels, groups)


@replayed
def any(
    a: GpuArray,
    axis: Axes = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> GpuArray:
    """Whether any item is not zero, as `numpy.any`."""
    return _reduce(OR, a, axis, BOOL, out, keepdims, None, where)


@replayed
def all(
    a: GpuArray,
    axis: Axes = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> GpuArray:
    """Whether no item is zero, as `numpy.all`."""
    return _reduce(AND, a, axis, BOOL, out, keepdims, None, where)


def _accumulate(op: OpKind, a: GpuArray, axis: int | None, dtype: Any, out: Any) -> GpuArray:
    x = array(a)
    if dtype is None:
        own = x.dtype
        dtype = _SUMMED.get(own, own) if out is None else promote(own, array(out).dtype)
    return _general.scan(op, x, axis, dtype=dtype, out=out)


@replayed
def cumsum(
    a: GpuArray, axis: int | None = None, dtype: Any = None, out: GpuArray | None = None
) -> GpuArray:
    """The running sums along an axis, or of the flattened array, as `numpy.cumsum`."""
    return _accumulate(OpKind.PLUS, a, axis, dtype, out)


@replayed
def cumprod(
    a: GpuArray, axis: int | None = None, dtype: Any = None, out: GpuArray | None = None
) -> GpuArray:
    """The running products along an axis, or of the flattened array, as `numpy.cumprod`."""
    return _accumulate(OpKind.MULTIPLIES, a, axis, dtype, out)
