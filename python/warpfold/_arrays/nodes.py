"""The C library's iterators with their run-time values. An Array is one too."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .. import _core
from .._core import Array
from .._operators import OperatorLike
from .._operators.binding import CONVERT, Bound, Signature, bind
from .._types import I64, DType, pack, struct
from .libraries import Shape

_ARRAYS = Array, np.ndarray


class Node:
    """An iterator of a kind that Iter.create knows. `detail` is its operator or cache modifier.

    The extension reads `handle` at a build, and `slots` and `captured` at a compute.
    """

    __slots__ = ("_handle", "_recipe", "captured", "dtype", "key", "size", "slots")
    dense = False  # only an Array can be

    def __init__(
        self,
        kind: str,
        dtype: DType,
        slots: tuple[object, ...] = (),
        children: Sequence["Items"] = (),
        detail: Bound | int | None = None,
        size: int | None = None,
    ) -> None:
        self.dtype = dtype
        self.size = size
        self.slots = slots
        self.captured: tuple[Array, ...] = ()
        self.key: tuple[object, ...] = kind, dtype
        self._recipe = kind, dtype, children, detail
        self._handle: _core.Iter | None = None
        if isinstance(detail, Bound):
            self.slots, self.captured = detail.slots, detail.captured
        if detail is not None:
            self.key += (getattr(detail, "key", detail),)
        for child in children:
            self.key += (child.key,)
            if isinstance(child, Node):
                self.slots += child.slots
                self.captured += child.captured
            else:
                self.slots += (child,)

    @property
    def children(self) -> Sequence["Items"]:
        return self._recipe[2]

    @property
    def handle(self) -> _core.Iter:
        if self._handle is None:
            self._handle = _core.Iter.create(*self._recipe)
        return self._handle


Items: TypeAlias = Array | Node


def arrays_of(items: Items) -> list[Array]:
    """Those that it reads or writes, but not those that its operators capture."""
    return [items] if isinstance(items, Array) else [x for x in items.slots if isinstance(x, Array)]


def constant(value: Any, dtype: DType) -> Node:
    return Node("constant", dtype, (pack(value, dtype),))


def check_one_value(value: Any, name: str) -> None:
    if isinstance(value, _ARRAYS) and value.size != 1:
        raise ValueError(f"`{name}` is one value, not an array of shape {value.shape}")


def device_constant(value: Array, name: str) -> Node:
    check_one_value(value, name)
    return Node("device_constant", value.dtype, (value.restride((), (), 0, False),))


def counting(first: Any, dtype: DType) -> Node:
    return Node("counting", dtype, (pack(first, dtype),))


def zipped(parts: Sequence[Items], names: tuple[str, ...] | None = None) -> Node:
    size = min((part.size for part in parts if part.size is not None), default=None)
    return Node("zip", struct(tuple(part.dtype for part in parts), names), (), parts, size=size)


def permuted(values: Items, indices: Items) -> Node:
    for array in arrays_of(values):
        array.gathered = True
    return Node("permutation", values.dtype, (), (values, indices), size=indices.size)


def mapped(base: Items, op: OperatorLike, dtype: DType | None = None, spread: bool = False) -> Node:
    bound, dtype = bind(op, Signature((base.dtype,), dtype, spread))
    return Node("transform", dtype, (), (base,), bound, base.size)


def converted(base: Items, dtype: DType) -> Items:
    return (
        base if base.dtype == dtype else Node("transform", dtype, (), (base,), CONVERT, base.size)
    )


def broadcast(x: Array, shape: Shape, name: str = "an input") -> Array:
    """As a view, which an algorithm walks by its strides."""
    if x.shape == shape:
        return x.walk()
    pairs = list(zip(x.shape[::-1], shape[::-1], x.strides[::-1], strict=False))
    if x.ndim > len(shape) or any(have not in (1, want) for have, want, _ in pairs):
        raise ValueError(f"{name} has the shape {x.shape}, which does not broadcast to {shape}")
    strides = [0 if have == 1 else stride for have, _, stride in reversed(pairs)]
    return x.restride(shape, [0] * (len(shape) - x.ndim) + strides, 0, True)


def advanced(x: Array, items: int) -> Items:
    """The items of `x` in row-major order, from the given one on."""
    if not 0 <= items <= x.size:
        raise ValueError(f"the offset {items} is outside an array of {x.size} items")
    if items == 0:
        return x
    if x.dense:
        step = x.dtype.itemsize
        return x.restride((x.size - items,), (step,), items * step, False)
    rest = permuted(x, counting(items, I64))
    rest.size = x.size - items
    return rest
