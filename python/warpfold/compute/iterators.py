"""Iterators, which fuse into an algorithm's kernel. Adding an integer moves one on."""

import copy
from collections.abc import Hashable
from operator import index
from typing import Any, Literal, TypeVar

import numpy as np

from .. import _core
from .._arrays import nodes
from .._arrays.libraries import is_device_array
from .._arrays.nodes import Items, Node
from .._operators import OperatorLike
from .._operators.binding import Signature, bind, declared_operand
from .._types import I64, U8, DType, as_dtype, is_dtype, members, pack

__all__ = [
    "CacheModifiedInputIterator",
    "ConstantIterator",
    "CountingIterator",
    "DiscardIterator",
    "IteratorBase",
    "PermutationIterator",
    "ReverseIterator",
    "ShuffleIterator",
    "TransformIterator",
    "TransformOutputIterator",
    "ZipIterator",
]

_Self = TypeVar("_Self", bound="IteratorBase")
_U64 = np.dtype(np.uint64)


class ProxyValue:
    """Stands for a host value in a build. A plain dtype does the same."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = as_dtype(dtype)


class ProxyArray:
    """Stands for a device array in a build. A plain dtype does the same."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = as_dtype(dtype)


class IteratorBase:
    """The base of all iterators. `iterator + n` is a copy that starts `n` items later."""

    # What it is made of, which is also what a cache key looks at.
    _parts: tuple[Any, ...]
    _offset = 0

    def __add__(self: _Self, offset: int) -> _Self:
        """A copy that starts `offset` items later."""
        moved = copy.copy(self)
        moved._offset += index(offset)
        return moved

    advance = __add__

    @property
    def kind(self) -> Hashable:
        """Equal for iterators that differ only in their values and addresses, and share a build."""
        return type(self).__name__, lower(self).key

    @property
    def value_type(self) -> DType:
        """The type of its items."""
        return lower(self).dtype

    def _lower(self, offset: int, written: DType | None) -> Items:
        raise NotImplementedError


def lower(x: Any, offset: int = 0, written: DType | None = None) -> Items:
    """An array or an iterator as it is now, from item `offset` on.

    `written` is None for an input. For an output it is the type that the algorithm writes, which an
    iterator with no type of its own takes.
    """
    if isinstance(x, IteratorBase):
        return x._lower(offset + x._offset, written)
    if isinstance(x, ProxyArray) or is_dtype(x):
        return Node("pointer", as_dtype(x.dtype if isinstance(x, ProxyArray) else x), (None,))
    array = _core.array(x)
    if written is not None and array.readonly:
        raise ValueError("an output is read-only")
    return nodes.advanced(array, offset) if offset else array


def _checked(x: Any) -> Any:
    """An array is refused now, not at its first use."""
    if not (isinstance(x, IteratorBase | ProxyArray) or is_dtype(x) or is_device_array(x)):
        _core.array(x)
    return x


def _typed(value: Any) -> Any:
    return value if hasattr(value, "dtype") else np.array(value)[()]


class CountingIterator(IteratorBase):
    """The numbers `start`, `start + 1` and so on, in the type of `start`."""

    def __init__(self, start: Any) -> None:
        self._parts = (_typed(start),)

    def _lower(self, offset: int, written: DType | None) -> Items:
        (start,) = self._parts
        return nodes.counting(start.item() + offset, as_dtype(start.dtype))


class ConstantIterator(IteratorBase):
    """One value, again and again."""

    def __init__(self, value: Any) -> None:
        self._parts = (_typed(value),)

    def _lower(self, offset: int, written: DType | None) -> Items:
        return nodes.constant(self._parts[0], as_dtype(self._parts[0].dtype))


class DiscardIterator(IteratorBase):
    """Drops what is written, and reads as zeros. `reference_iterator` may give its type."""

    def __init__(self, reference_iterator: Any = None) -> None:
        self._parts = (None if reference_iterator is None else _checked(reference_iterator),)

    def _lower(self, offset: int, written: DType | None) -> Items:
        dtype = U8 if written is None else written
        if self._parts[0] is not None:
            dtype = lower(self._parts[0], 0, written).dtype
        if written is None:
            return Node("constant", dtype, (bytes(dtype.itemsize),))
        return Node("discard", dtype)


class ZipIterator(IteratorBase):
    """Tuples, with one member from each of several arrays or iterators."""

    def __init__(self, *args: Any) -> None:
        listed = len(args) == 1 and isinstance(args[0], list | tuple)
        self._parts = tuple(map(_checked, args[0] if listed else args))
        if not self._parts:
            raise ValueError("a zip needs at least one array or iterator")

    def _lower(self, offset: int, written: DType | None) -> Items:
        types: list[Any] = [written] * len(self._parts)
        if written is not None and len(members(written)) == len(types):
            types = members(written)
        return nodes.zipped([lower(x, offset, t) for x, t in zip(self._parts, types, strict=True)])


class TransformIterator(IteratorBase):
    """`transform_op` of each item. The type is `value_type`, else the one that it returns."""

    def __init__(
        self,
        underlying: Any,
        transform_op: OperatorLike,
        value_type: Any = None,
        is_input: bool = True,
    ) -> None:
        dtype = None if value_type is None else as_dtype(value_type)
        self._parts = _checked(underlying), transform_op, dtype, "in" if is_input else "out"

    @property
    def value_type(self) -> DType:
        _, op, dtype, direction = self._parts
        if direction == "out" and dtype is None and declared_operand(op) is None:
            raise TypeError(
                "this output takes an algorithm's type, unless output_value_type is given"
            )
        return super().value_type

    def _lower(self, offset: int, written: DType | None) -> Items:
        underlying, op, dtype, direction = self._parts
        if direction == "in":
            return nodes.mapped(lower(underlying, offset), op, dtype)
        dtype = next((t for t in (dtype, declared_operand(op), written) if t is not None), U8)
        base = lower(underlying, offset, dtype)
        bound = bind(op, Signature((dtype,), base.dtype))[0]
        return Node("transform_output", dtype, (), (base,), bound, base.size)


class TransformOutputIterator(TransformIterator):
    """Writes `transform_op` of each value.

    Values have the type `output_value_type`, else that of the function's annotation, else the one
    that the algorithm works in.
    """

    def __init__(
        self, underlying: Any, transform_op: OperatorLike, output_value_type: Any = None
    ) -> None:
        super().__init__(underlying, transform_op, output_value_type, is_input=False)


class PermutationIterator(IteratorBase):
    """Item `i` is `values[indices[i]]`, to read or to write. The indices are not checked."""

    def __init__(self, values: Any, indices: Any) -> None:
        self._parts = _checked(values), _checked(indices)

    def _lower(self, offset: int, written: DType | None) -> Items:
        indices = lower(self._parts[1], offset)
        if written is not None:
            # This tells them apart from the arrays of the output that are written.
            for array in nodes.arrays_of(indices):
                array.readonly = True
        return nodes.permuted(lower(self._parts[0], 0, written), indices)


class ReverseIterator(IteratorBase):
    """Steps backward: from the last item, or from where an endless or moved iterator stands."""

    def __init__(self, underlying: Any) -> None:
        self._parts = (_checked(underlying),)

    def _lower(self, offset: int, written: DType | None) -> Items:
        (underlying,) = self._parts
        moved = underlying._offset if isinstance(underlying, IteratorBase) else 0
        base = lower(underlying, -moved, written)
        length = (moved + 1 if moved or base.size is None else base.size) - offset
        size = None if base.size is None else length
        if base.size is not None and not 0 <= length <= base.size:
            raise ValueError(f"the iterator has moved outside its {base.size} items")
        return Node("reverse", base.dtype, (pack(length, I64),), (base,), size=size)


class ShuffleIterator(IteratorBase):
    """The int64 numbers below `num_items`, in an order that `seed` fixes."""

    def __init__(self, num_items: int, seed: int = 0) -> None:
        if index(num_items) <= 0:
            raise ValueError(f"num_items is {num_items}, but must be positive")
        self._parts = index(num_items), index(seed) % 2**64

    def _lower(self, offset: int, written: DType | None) -> Items:
        count = self._parts[0]
        if not 0 <= offset <= count:
            raise ValueError(f"the iterator has moved outside its {count} items")
        node = Node("shuffle", I64, (np.array(self._parts, _U64).tobytes(),))
        if offset:
            node = nodes.permuted(node, nodes.counting(offset, I64))
        node.size = count - offset
        return node


class CacheModifiedInputIterator(IteratorBase):
    """A dense array whose loads carry a cache operator: ld.cs, ld.cg or ld.cv."""

    _MODIFIERS = {"global": 2, "stream": 3, "volatile": 4}

    def __init__(
        self, array: Any, modifier: Literal["stream", "global", "volatile"] = "stream"
    ) -> None:
        if modifier not in self._MODIFIERS:
            raise ValueError(f"the modifier {modifier!r} is none of {', '.join(self._MODIFIERS)}")
        self._parts = _checked(array), modifier

    def _lower(self, offset: int, written: DType | None) -> Items:
        base = lower(self._parts[0], offset)
        if base.key[0] != "pointer":
            raise ValueError("a cache modifier needs a dense array")
        slots = base.slots if isinstance(base, Node) else (base,)
        modifier = self._MODIFIERS[self._parts[1]]
        return Node("cache_modified", base.dtype, slots, (), modifier, base.size)
