"""Reduce, scan and transform, with any operator."""

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from . import _core
from ._algorithms import Fields
from ._algorithms.domains import along_axis, over_axes
from ._algorithms.promotion import applied, folded, repeatable
from ._algorithms.reduce import NONDETERMINISTIC, reduce_fields
from ._algorithms.scan import scan_fields
from ._algorithms.transform import transform_fields
from ._arrays.groups import grouped, one_divided_axis
from ._arrays.libraries import Shape, is_device_array, is_simulated_array
from ._arrays.nodes import Items, Node, broadcast, device_constant
from ._arrays.operands import (
    Axes,
    Columns,
    GpuArray,
    Operands,
    common_shape,
    leaves,
    outputs,
    owners,
    reduced,
    segments,
)
from ._operators import OperatorLike
from ._operators.binding import MAX, MIN, Signature, bind, builtin_of
from ._replay import replayed
from ._types import as_dtype


def on_device(init: Any) -> bool:
    return init is not None and any(
        is_device_array(leaf) or is_simulated_array(leaf) for leaf in leaves(init)
    )


@replayed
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
    labels: GpuArray | None = None,
    groups: int | None = None,
    gather: GpuArray | None = None,
    deterministic: bool = True,
    order_free: bool = False,
) -> GpuArray:
    """Folds `x` with an associative operator: all of it, over axes, within segments, or by labels.

    `x` is an array, or a tuple of arrays that are broadcast together. `map` is applied to each item
    first, with one argument for each array. Items are folded in row-major order, after `init`: a
    host value, or a GPU array that broadcasts to the result.

    `offsets` holds the boundaries of the segments, or is a pair of starts and ends. An empty
    segment gives `init`, else the identity of a built-in, else zero, or leaves `out` as it was.

    `labels` gives each item its group, from 0 to `groups` - 1; any other label drops the item. An
    empty group is as an empty segment. Without `groups`, the call waits for the largest label.

    If `x` has more dimensions, the offsets or labels divide its `axis`, by default the first, so
    that each of their items is a row. With `gather`, they divide the rows that those indices pick.

    Results repeat bit for bit, unless a float sum by labels need not be `deterministic`, which can
    be quicker. The bits of an `order_free` sum depend only on which items are summed, on any GPU.

    `dtype` is that of the accumulator and the result; by default that of the mapped items, promoted
    with `init`. A struct comes back as a tuple of arrays, unless `x` is an array of structs.
    """
    given = Operands(x)
    domain, walked = None, False
    whole = offsets is labels is groups is gather is None
    if whole:
        axes, shape = reduced(given.shape, axis, keepdims)
        walked = axes is not None or not given.dense
        if walked:
            domain = over_axes(given.shape, axes)
    else:
        domain, shape, walked = grouped(given.shape, axis, offsets, labels, groups, gather)
        if not deterministic:
            domain["flags"] = domain.get("flags", 0) | NONDETERMINISTIC

    fold = folded(op, given, walked, init, map, dtype)
    result = outputs(out, shape, fold.result, given.first)
    initial: Items | None = None
    if on_device(init):
        initial = _initial_values(Operands(init, shape))
    elif init is not None:
        initial = fold.initial(init)
    elif not whole and out is None and builtin_of(op) in (None, MIN, MAX):
        _zero(result)
    written, count = result.items(False), math.prod(given.shape)
    bound = repeatable(fold, True) if order_free else fold.op
    fields = reduce_fields(fold.items, written, bound, initial, fold.accumulator, count, domain)
    _core.run("reduce", fields)
    return owners(result.tree)


def _initial_values(init: Operands) -> Items:
    if isinstance(init.tree, _core.Array) and (init.first.size == 1 or init.shape == ()):
        return device_constant(init.first, "init")
    for leaf in leaves(init.tree):
        if isinstance(leaf, _core.Array):
            broadcast(leaf, init.shape, "`init`")
    return init.items(False)


def _zero(result: Operands) -> None:
    """For new arrays that the algorithm may not write in full."""
    for array in leaves(result.tree):
        array.write(None)


@replayed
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
    keys: GpuArray | None = None,
    order_free: bool = False,
    reverse: bool = False,
    finish: OperatorLike | None = None,
) -> GpuArray:
    """The running folds of `x`: flattened, along an axis, within segments, or within runs of keys.

    The arguments are those of `reduce`. `init` starts each line or segment: it is a host value, or
    on the GPU and broadcasts to the shape that a reduce would give. An exclusive scan leaves each
    item out of its own result, and needs `init` unless the operator has an identity. Items outside
    all segments give zeros, or leave `out` as it was.

    In `reverse`, each line is taken from its end, so the operator's first operand is the fold of
    the later items. `finish` maps each fold to what is stored, such as one member of a tuple.

    `keys` is an array of one dimension, or a tuple of them. The scan starts afresh wherever they
    change.
    """
    given = Operands(x)
    count = math.prod(given.shape)
    domain: Fields | None = None
    walked = False
    lines: Shape = ()
    if keys is not None:
        if offsets is not None or len(given.shape) != 1 or axis not in (None, 0, -1):
            raise ValueError("`keys` need an array of one dimension, and go without `offsets`")
        domain = {"keys": Columns(keys, "`x` and `keys`", given.shape).items}
    elif offsets is not None:
        axis = one_divided_axis(given.shape, axis)
        domain, walked = segments(offsets, (given.shape[axis],)), len(given.shape) > 1
        lines = *given.shape[:axis], domain["segment_count"], *given.shape[axis + 1 :]
        if walked:
            domain |= {"shape": given.shape, "axis": axis}
    elif axis is not None:
        axis = normalize_axis_index(axis, max(len(given.shape), 1))
        walked = len(given.shape) > 1
        if walked:
            domain = along_axis(given.shape, axis)
            lines = given.shape[:axis] + given.shape[axis + 1 :]

    fold = folded(op, given, walked, init, map, dtype)
    stored, finishing = fold.result, None
    if finish is not None:
        wanted = None if out is None else Operands(out).items(False).dtype
        finishing, stored = bind(finish, Signature((fold.accumulator,), wanted))
    result = outputs(out, given.shape if walked else (count,), stored, given.first)
    initial: Items | None = None
    if on_device(init):
        initial = _initial_values(Operands(init, lines))
    elif init is not None:
        initial = fold.initial(init)
    if offsets is not None and out is None:
        _zero(result)
    written = result.items(walked)
    if finishing is not None:
        written = Node("transform_output", fold.accumulator, (), (written,), finishing, count)
    fields = scan_fields(
        fold.items,
        written,
        repeatable(fold, order_free),
        initial,
        fold.accumulator,
        count,
        exclusive,
        domain,
        walked and offsets is not None,
        reverse,
    )
    _core.run("scan", fields)
    return owners(result.tree)


@replayed
def transform(
    op: OperatorLike, *inputs: Any, dtype: Any = None, out: GpuArray | None = None
) -> GpuArray:
    """`op` of the items of any number of arrays and scalars, which are broadcast together.

    A tuple of arrays is one argument, whose items are tuples. The result has the type `dtype`, else
    that of `out`, else the one that the operator returns. `out` may overlap the inputs.
    """
    target = None if out is None else Operands(out)
    given = Operands(inputs)
    if target is not None and target.shape != given.shape:
        given = Operands(
            given.tree, common_shape("the inputs and `out`", given.shape, target.shape)
        )
    walked = not (given.dense and (target is None or target.dense))
    wanted = None if dtype is None else as_dtype(dtype)
    if target is not None:
        if wanted is not None:
            raise TypeError("give dtype or out, not both")
        wanted = target.items(False).dtype
    parts, bound, returned = applied(op, given, walked, wanted, dtype is not None)
    result = outputs(out, given.shape, returned, given.first)
    count, shape = (None, given.shape) if walked else (math.prod(given.shape), None)
    _core.run("transform", transform_fields(parts, result.items(walked), bound, count, shape))
    return owners(result.tree)
