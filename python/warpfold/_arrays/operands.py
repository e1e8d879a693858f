"""The arguments and results of the functions that take arrays, tuples of them, and scalars."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import _core
from .._algorithms.domains import within_segments
from .._core import Array
from .._structs import Struct, named_tuple
from .._types import DType, is_tuple, members, promote
from .libraries import Shape, empty
from .nodes import Items, broadcast, constant, zipped

# An array of any library with DLPack or the CUDA array interface.
GpuArray: TypeAlias = Any
Axes: TypeAlias = int | tuple[int, ...] | None

_SCALARS = (int, float, complex, np.generic, Struct)


def each(function: Callable[[Any], Any], tree: Any) -> Any:
    """Nested tuples, with `function` of each leaf."""
    if not isinstance(tree, tuple):
        return function(tree)
    parts = tuple(each(function, part) for part in tree)
    return named_tuple(tree._fields, parts) if hasattr(tree, "_fields") else parts


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, tuple):
        for part in tree:
            yield from leaves(part)
    else:
        yield tree


def _imported(x: Any) -> Any:
    return x if isinstance(x, _SCALARS) else _core.array(x)


def owners(tree: Any) -> Any:
    """The caller's own arrays."""
    return each(attrgetter("result"), tree)


def common_shape(names: str, *shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        listed = ", ".join(map(str, shapes))
        raise ValueError(f"{names} have the shapes {listed}, which do not broadcast") from None


class Operands:
    """Arrays that are broadcast together. Scalars take their types as NumPy's weak ones do."""

    def __init__(self, given: Any, shape: Shape | None = None) -> None:
        self.tree = each(_imported, given)
        self._arrays = [x for x in leaves(self.tree) if isinstance(x, Array)]
        if not self._arrays:
            raise TypeError("a GPU array is needed, but there are only host values")
        self.first = self._arrays[0]
        self.shape = self.first.shape if shape is None else shape
        if shape is None and any(x.shape != self.shape for x in self._arrays):
            self.shape = common_shape("the inputs", *(x.shape for x in self._arrays))
        self.dense = all(x.dense and x.shape == self.shape for x in self._arrays)

    def items(self, walked: bool) -> Items:
        """With `walked`, each array is a view of the common shape."""
        return self.lower(self.tree, walked)

    def lower(self, x: Any, walked: bool) -> Items:
        if isinstance(x, Array):
            return broadcast(x, self.shape) if walked or x.shape != self.shape else x
        if isinstance(x, tuple):
            return zipped([self.lower(part, walked) for part in x], getattr(x, "_fields", None))
        if hasattr(x, "dtype"):
            return constant(x, x.dtype)
        numbers = [array.dtype for array in self._arrays if array.dtype.type is not np.void]
        return constant(x, promote(*numbers, x))


class Columns:
    """An array, or a tuple of arrays of one shape, whose items move together."""

    def __init__(self, given: Any, name: str, shape: Shape | None = None) -> None:
        self.tree = each(_core.array, given)
        self.arrays: list[Array] = [*leaves(self.tree)]
        if not self.arrays:
            raise TypeError(f"{name} must hold at least one array")
        shapes = dict.fromkeys(
            [*([] if shape is None else [shape]), *(x.shape for x in self.arrays)]
        )
        if len(shapes) > 1:
            raise ValueError(f"{name} need one shape, but have {', '.join(map(str, shapes))}")

    @property
    def items(self) -> Items:
        return self.arrays[0] if len(self.arrays) == 1 else zipped(self.arrays)

    @property
    def result(self) -> Any:
        return owners(self.tree)

    def allocate(self, shape: Shape) -> "Columns":
        """New arrays of the same types and libraries."""
        return Columns(each(lambda x: empty(shape, x.dtype, x), self.tree), "the results")


def check_output(out: Array, shape: Shape) -> None:
    if out.shape != shape:
        raise ValueError(f"out has the shape {out.shape}, but the result has {shape}")
    if out.readonly:
        raise ValueError("out is read-only")


def allocate(shape: Shape, dtype: DType, like: Array, packed: bool) -> Any:
    """A struct is one array for each field, unless it is `packed` into an array of structs."""
    parts = members(dtype)
    if not parts or packed:
        return empty(shape, dtype, like)
    arrays = tuple(allocate(shape, part, like, packed) for part in parts)
    return arrays if is_tuple(dtype) else named_tuple(dtype.names or (), arrays)


def outputs(out: Any, shape: Shape, dtype: DType, like: Array) -> Operands:
    """The caller's `out`, which may be a tuple, or new arrays that pack structs if `like` does."""
    if out is None:
        return Operands(allocate(shape, dtype, like, packed=bool(like.dtype.names)), shape)
    made = Operands(out, shape)
    for leaf in leaves(made.tree):
        check_output(_core.array(leaf), shape)
    return made


def reduced(shape: Shape, axis: Axes, keepdims: bool) -> tuple[tuple[int, ...] | None, Shape]:
    """The axes, or None for all of them, and the shape of the result."""
    if axis is None or (shape == () and axis in (0, -1)):
        return None, (1,) * len(shape) if keepdims else ()
    if isinstance(axis, int):
        d = normalize_axis_index(axis, len(shape))
        axes, kept = (d,), shape[:d] + (1,) * keepdims + shape[d + 1 :]
        return (None if len(shape) == 1 else axes), kept
    several = normalize_axis_tuple(axis, len(shape), "axis")
    kept = tuple(
        1 if d in several else n for d, n in enumerate(shape) if keepdims or d not in several
    )
    return (None if len(several) == len(shape) else several), kept


def segments(offsets: Any, shape: Shape) -> dict[str, Any]:
    """The fields for `offsets`: the boundaries of the segments, or their starts and their ends."""
    if len(shape) != 1:
        raise ValueError(f"offsets need an array of one dimension, not of shape {shape}")
    if isinstance(offsets, tuple) and len(offsets) != 2:
        raise ValueError(f"offsets is one array or a pair of arrays, not a tuple of {len(offsets)}")
    starts, ends = map(_core.array, offsets) if isinstance(offsets, tuple) else (None, None)
    if starts is None or ends is None:
        starts = _core.array(offsets)
        if starts.ndim != 1 or starts.size == 0:
            raise ValueError(
                f"offsets has the shape {starts.shape}, but needs one dimension, and one item more "
                "than there are segments"
            )
    elif starts.ndim != 1 or starts.shape != ends.shape:
        raise ValueError(
            f"the starts and the ends in offsets have the shapes {starts.shape} and {ends.shape}, "
            "but need one dimension, and the same length"
        )
    count = starts.size - (ends is None)
    return within_segments(starts, ends, count)
