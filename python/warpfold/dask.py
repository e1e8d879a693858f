"""Reduce and scan with any operator, over Dask arrays whose chunks are on GPUs."""

# Tasks exchange totals: arrays, or tuples of them for a struct. Along the folded axes a total has
# one item, or none if its chunks were empty.

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _general
from ._algorithms.promotion import folded
from ._algorithms.transform import copy
from ._arrays.groups import one_divided_axis
from ._arrays.libraries import Shape, empty, is_device_array, is_simulated_array
from ._arrays.operands import Axes, Operands, allocate, each, leaves, owners
from ._core import Array
from ._operators import OperatorLike, OpKind
from ._operators.binding import is_commutative, is_device_function
from ._types import I64, DType, widened

__all__ = ["reduce", "scan"]

# Dask wants to know the chunks of every array, and never looks at those in between.
_UNUSED = np.empty(0)


def _sliced(tree: Any, axis: int, start: int, count: int) -> Any:
    def cut(x: Array) -> Array:
        shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        return x.restride(shape, x.strides, start * x.strides[axis], True)

    return each(cut, tree)


def _assign(source: Any, target: Any) -> None:
    for part, place in zip(leaves(source), leaves(target), strict=True):
        copy(part.walk(), place)


@dataclass(frozen=True)
class _Pickled:
    """Dask's workers hang on receiving an empty CuPy array, unless it lies in another object."""

    total: Any


def _packed(tree: Any) -> Any:
    return _Pickled(owners(tree)) if Operands(tree).first.size == 0 else owners(tree)


def _aligned(chunk: Any) -> Any:
    """On the simulator, a chunk that a worker has received can lie at any byte of its message."""
    return chunk.copy() if is_simulated_array(chunk) and chunk.ctypes.data % 16 else chunk


def _unpacked(total: Any) -> Operands:
    return Operands(each(_aligned, total.total if isinstance(total, _Pickled) else total))


def _without_empty_chunks(array: Any) -> Any:
    for axis, extents in enumerate(array.chunks):
        if 0 in extents:
            kept = [i for i, extent in enumerate(extents) if extent != 0] or [0]
            array = array.blocks[(*[slice(None)] * axis, kept)]
    return array


@dataclass(frozen=True)
class _Fold:
    """What every task needs. Its first methods are the tasks."""

    op: OperatorLike
    map: OperatorLike | None
    init: Any
    dtype: DType
    accumulator: DType  # that of the totals, which are not rounded to 16 bits
    layout: Any  # the input, with a number in the place of each array
    axes: tuple[int, ...]

    def total(self, *chunks: Any) -> Any:
        return self._total(self.input(chunks), self.map)

    def combine(self, nested: Any, axis: Any = None, keepdims: bool = True) -> Any:
        totals = [_unpacked(total) for total in flatten([nested], container=list)]
        return self._total(self.joined(totals), None)

    def joined(self, totals: list[Operands]) -> Any:
        """One after the other, along the first folded axis."""
        axis = self.axes[0]
        extents = [total.shape[axis] for total in totals]
        joined = self.allocate(totals[0], {axis: sum(extents)})
        starts = itertools.accumulate(extents, initial=0)
        for total, start, extent in zip(totals, starts, extents, strict=False):
            _assign(total.tree, _sliced(joined, axis, start, extent))
        return joined

    def finish(self, total: Any, keepdims: bool) -> Any:
        x = _unpacked(total).tree
        return _general.reduce(
            self.op, x, self.axes, init=self.init, dtype=self.dtype, keepdims=keepdims
        )

    def carries(self, totals: list[Any]) -> list[Any]:
        """For each chunk of a line, the total of those before it."""
        nothing = _packed(self.allocate(_unpacked(totals[0]), {self.axes[0]: 0}))
        return list(
            itertools.accumulate(totals[:-1], lambda a, b: self.combine([a, b]), initial=nothing)
        )

    def scan(self, carries: list[Any], place: Any, *chunks: Any, exclusive: bool) -> Any:
        (axis,) = self.axes
        x, carry = Operands(self.input(chunks)), carries[place.item()]
        result = allocate(x.shape, self.dtype, x.first, packed=False)
        run = partial(_general.scan, self.op, axis=axis, map=self.map, dtype=self.dtype)
        if _unpacked(carry).shape[axis] == 0 or x.shape[axis] == 0:
            return run(x.tree, init=self.init, exclusive=exclusive, out=result)

        carry = Operands(self.finish(carry, keepdims=True)).tree
        skipped = int(exclusive)
        count = x.shape[axis] - skipped
        rest = _sliced(result, axis, skipped, count)
        run(_sliced(x.tree, axis, 0, count), out=rest)
        _general.transform(self.op, carry, rest, out=rest)
        if exclusive:
            _assign(carry, _sliced(result, axis, 0, 1))
        return owners(result)

    def input(self, chunks: tuple[Any, ...]) -> Any:
        return each(lambda number: _aligned(chunks[number]), self.layout)

    def allocate(self, like: Operands, extents: dict[int, int]) -> Any:
        shape = tuple(extents.get(d, n) for d, n in enumerate(like.shape))
        return allocate(shape, self.accumulator, like.first, packed=False)

    def _total(self, tree: Any, map: OperatorLike | None) -> Any:
        x, extents = Operands(tree), dict.fromkeys(self.axes, 1)
        if any(x.shape[d] == 0 for d in self.axes):
            return _packed(self.allocate(x, extents | {self.axes[0]: 0}))
        out = self.allocate(x, extents)
        _general.reduce(
            self.op, x.tree, self.axes, map=map, dtype=self.accumulator, out=out, keepdims=True
        )
        return _packed(out)


def _prepare(
    op: OperatorLike, x: Any, init: Any, map: OperatorLike | None, dtype: Any
) -> tuple[_Fold, list[Any], Array]:
    """The fold, the arrays with one shape and one set of chunks, and a sample of a chunk."""
    arrays = list(leaves(x))
    if not arrays or not all(isinstance(array, da.Array) for array in arrays):
        raise TypeError("a Dask array is needed, or a tuple of them")
    if any(is_device_array(leaf) for leaf in leaves(init)):
        raise TypeError("init is a host value")
    arrays = [_without_empty_chunks(array) for array in arrays]
    if len(arrays) > 1:
        arrays = da.broadcast_arrays(*arrays)
    numbers = itertools.count()
    layout = each(lambda _: next(numbers), x)
    samples = Operands(each(lambda i: arrays[i]._meta, layout))
    result = folded(op, samples, False, init, map, dtype).result
    accumulator = result if is_device_function(op) else widened(result)
    return _Fold(op, map, init, result, accumulator, layout, ()), arrays, samples.first


def _blockwise(task: Callable[..., Any], index: Shape, *operands: Any, **options: Any) -> Any:
    return da.blockwise(task, index, *operands, meta=_UNUSED, align_arrays=False, **options)


def _indexed(arrays: list[Any]) -> list[Any]:
    return [part for array in arrays for part in (array, tuple(range(array.ndim)))]


def _totals(fold: _Fold, arrays: list[Any]) -> Any:
    index, ones = tuple(range(arrays[0].ndim)), dict.fromkeys(fold.axes, 1)
    return _blockwise(fold.total, index, *_indexed(arrays), adjust_chunks=ones)


def _unchanged(total: Any, axis: Any, keepdims: bool) -> Any:
    return total


def _tree(totals: Any, combine: Callable[..., Any], axes: Shape, split_every: int | None) -> Any:
    return da.reduction(
        totals,
        _unchanged,
        combine,
        axes,
        keepdims=True,
        dtype=_UNUSED.dtype,
        split_every=split_every,
        concatenate=False,
        meta=_UNUSED.reshape((0,) * totals.ndim),
    )


def _leaf(chunk: Any, number: int) -> Any:
    return list(leaves(chunk))[number]


def _split(result: Any, dtype: DType, like: Array) -> Any:
    """One Dask array for each field."""
    numbers, index = itertools.count(), tuple(range(result.ndim))

    def field(sample: Array) -> Any:
        meta = empty((0,) * result.ndim, sample.dtype, like).result
        return da.blockwise(_leaf, index, result, index, number=next(numbers), meta=meta)

    return each(field, allocate((0,), dtype, like, packed=False))


@dataclass(frozen=True)
class _ByLabels:
    """The tasks of a reduce by labels. A total has a row for each group, and a label for each row,
    which drops it if the group had no items. So totals that lie one after the other are an input
    again."""

    fold: _Fold
    groups: int

    def total(self, labels: Any, *chunks: Any) -> Any:
        return self._total(self.fold.input(chunks), _aligned(labels), self.fold.map)

    def combine(self, nested: Any, axis: Any = None, keepdims: bool = True) -> Any:
        totals = [total.total for total in flatten([nested], container=list)]
        rows = self.fold.joined([_unpacked(rows) for rows, _ in totals])
        labels = replace(self.fold, accumulator=I64, axes=(0,)).joined(
            [_unpacked(labels) for _, labels in totals]
        )
        return self._total(rows, labels, None)

    def finish(self, nested: Any) -> Any:
        (total,) = flatten([nested], container=list)
        rows, labels = (_unpacked(part).tree for part in total.total)
        return self._reduce(rows, labels, init=self.fold.init, dtype=self.fold.dtype)

    def _reduce(self, x: Any, labels: Any, **options: Any) -> Any:
        return _general.reduce(
            self.fold.op, x, self.fold.axes[0], labels=labels, groups=self.groups, **options
        )

    def _total(self, tree: Any, labels: Any, map: OperatorLike | None) -> Any:
        out = self.fold.allocate(Operands(tree), {self.fold.axes[0]: self.groups})
        self._reduce(tree, labels, map=map, dtype=self.fold.accumulator, out=out)
        present = _general.reduce(
            OpKind.MAXIMUM, labels, labels=labels, groups=self.groups, init=-1, dtype=I64
        )
        return _Pickled((owners(out), present))


def _by_labels(
    fold: _Fold,
    arrays: list[Any],
    like: Array,
    axis: Axes,
    labels: Any,
    groups: int | None,
    split_every: int | None,
) -> Any:
    if not isinstance(labels, da.Array) or groups is None:
        raise TypeError("`labels` must be a Dask array, and `groups` their number")
    axis = one_divided_axis(arrays[0].shape, axis)
    if labels.shape != (arrays[0].shape[axis],) or labels.dtype.kind not in "iu":
        raise ValueError(f"`labels` needs an integer for each of {arrays[0].shape[axis]} places")
    tasks, index = _ByLabels(replace(fold, axes=(axis,)), groups), tuple(range(arrays[0].ndim))
    labels = _without_empty_chunks(labels).rechunk((arrays[0].chunks[axis],))
    totals = _blockwise(
        tasks.total, index, labels, (axis,), *_indexed(arrays), adjust_chunks={axis: 1}
    )
    tree = _tree(totals, tasks.combine, (axis,), split_every)
    return _split(
        _blockwise(tasks.finish, index, tree, index, adjust_chunks={axis: groups}), fold.dtype, like
    )


def reduce(
    op: OperatorLike,
    x: Any,
    axis: Axes = None,
    *,
    init: Any = None,
    map: OperatorLike | None = None,
    dtype: Any = None,
    keepdims: bool = False,
    split_every: int | None = None,
    labels: Any = None,
    groups: int | None = None,
) -> Any:
    """As `warpfold.reduce`, of a Dask array or a tuple of them. A struct comes back as a tuple.

    `split_every` is the number of totals that one task of the tree combines. `labels` is a Dask
    array with a label for each place along `axis`, and needs `groups`.
    """
    fold, arrays, like = _prepare(op, x, init, map, dtype)
    if labels is not None or groups is not None:
        return _by_labels(fold, arrays, like, axis, labels, groups, split_every)
    index = tuple(range(arrays[0].ndim))
    axes = tuple(sorted(normalize_axis_tuple(index if axis is None else axis, len(index))))
    if not axes:
        arrays, index, axes = [a[..., None] for a in arrays], (*index, len(index)), (len(index),)
        keepdims = False

    # Chunks that are split along several axes are not in row-major order. Axis by axis, they are.
    stages = [axes] if is_commutative(op) else [(d,) for d in reversed(axes)]
    for stage in stages:
        fold = replace(fold, axes=stage)
        tree = _tree(_totals(fold, arrays), fold.combine, stage, split_every)
        arrays, fold = [tree], replace(fold, map=None, layout=0)

    def finish(nested: Any) -> Any:
        (total,) = flatten([nested], container=list)
        return replace(fold, axes=axes).finish(total, keepdims)

    kept = tuple(d for d in index if keepdims or d not in axes)
    return _split(_blockwise(finish, kept, tree, index), fold.dtype, like)


def scan(
    op: OperatorLike,
    x: Any,
    axis: int | None = None,
    *,
    init: Any = None,
    map: OperatorLike | None = None,
    exclusive: bool = False,
    dtype: Any = None,
) -> Any:
    """As `warpfold.scan`, of a Dask array or a tuple of them. A struct comes back as a tuple."""
    fold, arrays, like = _prepare(op, x, init, map, dtype)
    if axis is None:
        arrays = [array.ravel() for array in arrays]
    index = tuple(range(arrays[0].ndim))
    axis = normalize_axis_index(axis or 0, len(index))
    fold = replace(fold, axes=(axis,))

    across, extents = (*index[:axis], *index[axis + 1 :]), arrays[0].chunks[axis]
    carries = _blockwise(fold.carries, across, _totals(fold, arrays), index)
    places = da.from_array(np.arange(len(extents)), chunks=1)
    operands = carries, across, places, (axis,), *_indexed(arrays)
    task = partial(fold.scan, exclusive=exclusive)
    result = _blockwise(task, index, *operands, adjust_chunks={axis: extents})
    return _split(result, fold.dtype, like)
