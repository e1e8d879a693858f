"""Reduce, scan and transform, with any operator."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._libraries import Shape, is_device_array
from ._nodes import AXES, Items, constant, device_constant, mapped, zipped
from ._operands import Axes, GpuArray, Operands, leaves, outputs, owners, reduced, segments
from ._operators import (
    AND,
    MAX,
    MIN,
    OR,
    XOR,
    OperatorLike,
    Signature,
    bind,
    bind_fold,
    builtin_of,
)
from ._types import BOOL, DType, as_dtype, members, promote

_EXCLUSIVE = 1


def on_device(init: Any) -> bool:
    return any(map(is_device_array, leaves(init)))


def folded(
    op: OperatorLike, x: Operands, walked: bool, init: Any, map: OperatorLike | None, dtype: Any
) -> tuple[Items, DType]:
    """The items, and the type in which they are folded."""
    wanted = None if dtype is None else as_dtype(dtype)
    init_type = as_dtype(init.dtype) if hasattr(init, "dtype") else None
    if wanted is None and init_type is not None and init_type.names:
        wanted = init_type
    items = x.items(walked)
    if map is not None:
        items = mapped(items, map, wanted, spread=isinstance(x.tree, tuple))
    if wanted is not None:
        return items, wanted
    if builtin_of(op) in (AND, OR, XOR):
        return items, BOOL
    if init is None or members(items.dtype) or isinstance(init, tuple):
        return items, items.dtype
    return items, promote(items.dtype, init if init_type is None else init_type)


def reduce(
    op: OperatorLike,
    x: GpuArray,
    axis: Axes = None,
    *,
    offsets: GpuArray | None = None,
    init: Any = None,
    map: OperatorLike | None = None,
    dtype: Any = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
) -> GpuArray:
    """Folds `x` with an associative operator: all of it, over axes, or within segments.

    `x` is an array, or a tuple of arrays that are broadcast together. `map` is applied to each item
    first, with one argument for each array. Items are folded in row-major order, after `init`: a
    host value, or a GPU array that broadcasts to the result.

    `offsets` holds the boundaries of the segments, or is a pair of starts and ends. An empty
    segment gives `init`, else the identity of a built-in, else zero, or leaves `out` as it was.

    `dtype` is that of the accumulator and the result; by default that of the mapped items, promoted
    with `init`. A struct comes back as a tuple of arrays, unless `x` is an array of structs.
    """
    given = Operands(x)
    fields: dict[str, Any] = {"count": math.prod(given.shape)}
    walked = False
    if offsets is None:
        axes, shape = reduced(given.shape, axis, keepdims)
        walked = axes is not None or not given.dense
        if walked:
            fields = {"domain": AXES, "shape": given.shape, "axes": axes}
    else:
        fields |= _segments_along(offsets, given.shape, axis)
        shape = (fields["segment_count"],)

    items, accumulator = folded(op, given, walked, init, map, dtype)
    result = outputs(out, shape, accumulator, given.first)
    if on_device(init):
        fields["init"] = _initial_values(Operands(init, shape))
    elif init is not None:
        fields["init"] = constant(init, accumulator)
    elif offsets is not None and out is None and builtin_of(op) in (None, MIN, MAX):
        for array in leaves(result.tree):
            array.write(None)
    fold = {
        "out": result.items(False),
        "op": bind_fold(op, accumulator),
        "accumulator": accumulator,
    }
    _core.run("reduce", {"in": items, **fold, **fields})
    return owners(result.tree)


def _initial_values(init: Operands) -> Items:
    single = isinstance(init.tree, _core.Array) and init.first.size == 1
    return device_constant(init.first) if single else init.items(False)


def _segments_along(offsets: Any, shape: Shape, axis: Axes) -> dict[str, Any]:
    fields = segments(offsets, shape)
    if axis not in (None, 0, -1):
        raise ValueError(f"offsets run along the one axis, not along {axis}")
    return fields


def scan(
    op: OperatorLike,
    x: GpuArray,
    axis: int | None = None,
    *,
    offsets: GpuArray | None = None,
    init: Any = None,
    map: OperatorLike | None = None,
    exclusive: bool = False,
    dtype: Any = None,
    out: GpuArray | None = None,
) -> GpuArray:
    """The running folds of `x`: flattened, along an axis, or within segments.

    The arguments are those of `reduce`. `init` is one value, on the host or the GPU, which starts
    each line or segment. An exclusive scan leaves each item out of its own result, and needs
    `init` unless the operator has an identity. `out` may be `x`. Items outside all segments have no
    result: that part of the output is left as it was.
    """
    given = Operands(x)
    shape: Shape = (math.prod(given.shape),)
    fields: dict[str, Any] = {"count": shape[0]}
    walked = False
    if offsets is not None:
        fields |= _segments_along(offsets, given.shape, axis)
    elif axis is not None:
        axis = normalize_axis_index(axis, max(len(given.shape), 1))
        walked = len(given.shape) > 1
    if walked:
        shape = given.shape
        fields = {"domain": AXES, "shape": shape, "axis": axis}

    items, accumulator = folded(op, given, walked, init, map, dtype)
    result = outputs(out, shape, accumulator, given.first)
    if on_device(init):
        fields["init"] = device_constant(_core.array(init))
    elif init is not None:
        fields["init"] = constant(init, accumulator)
    fold = {
        "out": result.items(walked),
        "op": bind_fold(op, accumulator),
        "accumulator": accumulator,
    }
    _core.run("scan", {"in": items, **fold, **fields, "flags": _EXCLUSIVE if exclusive else 0})
    return owners(result.tree)


def transform(
    op: OperatorLike, *inputs: Any, dtype: Any = None, out: GpuArray | None = None
) -> GpuArray:
    """`op` of the items of any number of arrays and scalars, which are broadcast together.

    A tuple of arrays is one argument, whose items are tuples. The result has the type `dtype`, else
    that of `out`, else the one that the operator returns. `out` may be one of the inputs.
    """
    target = None if out is None else Operands(out)
    given = Operands(inputs)
    if target is not None and target.shape != given.shape:
        given = Operands(given.tree, np.broadcast_shapes(given.shape, target.shape))
    walked = not (given.dense and (target is None or target.dense))
    parts = [given.lower(part, walked) for part in given.tree]
    spread = len(parts) > 2
    if spread:
        parts = [zipped(parts)]

    wanted = None if dtype is None else as_dtype(dtype)
    if target is not None:
        if wanted is not None:
            raise TypeError("give dtype or out, not both")
        wanted = target.items(False).dtype
    bound, returned = bind(op, Signature(tuple(part.dtype for part in parts), wanted, spread))
    result = outputs(out, given.shape, returned, given.first)
    fields = dict(zip(("in", "second"), parts, strict=False))
    extent = {"shape": given.shape} if walked else {"count": math.prod(given.shape)}
    _core.run("transform", {**fields, "out": result.items(walked), "op": bound, **extent})
    return owners(result.tree)
