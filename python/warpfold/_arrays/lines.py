"""How the inputs of a reduce-then-map lie along its lines."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import _core
from .._algorithms import Fields
from .._algorithms.domains import over_axes
from .._algorithms.stages import InputTypes, Named
from .._core import Array
from .._structs import Struct
from .._types import F32, has_doubles, has_floats
from .libraries import Shape
from .nodes import Items, broadcast, constant, device_constant, zipped
from .operands import Axes, Operands, common_shape, reduced, segments

_SCALARS = (int, float, complex, np.generic, Struct)


def along(x: Array, dims: tuple[int, ...]) -> Array:
    """Only these dimensions, in this order. It is a pointer if that leaves it dense."""
    return x.restride([x.shape[d] for d in dims], [x.strides[d] for d in dims], 0, False)


def _joined(parts: Mapping[str, Items]) -> Items | None:
    return zipped([*parts.values()]) if len(parts) > 1 else next(iter(parts.values()), None)


def _types(parts: Mapping[str, Items]) -> Named:
    return tuple([(name, part.dtype) for name, part in parts.items()])


class Lines:
    """Sorts the inputs into items and side inputs, which are not read again for each item.

    With `all_items`, none of `inputs` is taken for a side input.
    """

    def __init__(
        self,
        inputs: Mapping[str, Any],
        per_line: Mapping[str, Any],
        axis: Axes,
        offsets: Any,
        all_items: bool,
    ) -> None:
        arrays = {n: _core.array(x) for n, x in inputs.items() if not isinstance(x, _SCALARS)}
        if not inputs or next(iter(inputs)) not in arrays:
            raise TypeError("the first input must be a GPU array")
        self.first = next(iter(arrays.values()))
        self.shape = self.first.shape
        if any(x.shape != self.shape for x in arrays.values()):
            names = " and ".join(f"`{name}`" for name in arrays)
            self.shape = common_shape(names, *(x.shape for x in arrays.values()))
        axes, self.line_shape = reduced(self.shape, axis, False)
        every = range(len(self.shape))
        self.axes = tuple(every if axes is None else sorted(axes))
        self.kept = tuple([d for d in every if d not in self.axes])
        self.segments = None if offsets is None else segments(offsets, self.shape)
        if self.segments is not None:
            self.line_shape = (self.segments["segment_count"],)

        sides = {n: _core.array(x) for n, x in per_line.items() if not isinstance(x, _SCALARS)}
        dtypes = [x.dtype for x in (*arrays.values(), *sides.values())]
        self._single = any(map(has_floats, dtypes)) and not any(map(has_doubles, dtypes))
        self._items: dict[str, Items] = {}
        self._per_position: dict[str, Items] = {}
        self._per_line: dict[str, Items] = {}
        for name, x in inputs.items():
            if name not in arrays:
                (self._items if all_items else self._per_line)[name] = self._scalar(x)
            else:
                self._place(name, arrays[name], all_items or not self._items)
        for name, x in per_line.items():
            if name in inputs:
                raise ValueError(f"`{name}` is in both `inputs` and `per_line`")
            self._per_line[name] = (
                self._by_line(name, sides[name]) if name in sides else self._scalar(x)
            )

    def _scalar(self, x: Any) -> Items:
        if hasattr(x, "dtype"):
            return constant(x, x.dtype)
        return constant(
            x, F32 if self._single and isinstance(x, float) else np.result_type(type(x))
        )

    def _by_line(self, name: str, x: Array) -> Items:
        if x.shape == self.kept_shape != self.line_shape:
            x = along(x, self.kept)
        x = broadcast(x, self.line_shape, f"`{name}`")
        return along(x, tuple(range(x.ndim)))

    def _place(self, name: str, given: Array, is_item: bool) -> None:
        x = given if given.shape == self.shape else broadcast(given, self.shape)
        lacked = {d - given.ndim + x.ndim for d, n in enumerate(given.shape) if n == 1}
        lacked.update(range(x.ndim - given.ndim))
        if is_item or given.shape == self.shape:
            self._items[name] = x
        elif given.size == 1:
            self._per_line[name] = device_constant(given, name)
        elif lacked.issuperset(self.axes):
            self._per_line[name] = along(x, self.kept)
        elif lacked.issuperset(self.kept):
            self._per_position[name] = along(x, self.axes)
        else:
            self._items[name] = x

    @property
    def kept_shape(self) -> Shape:
        """That of the lines, with 1 in the place of each reduced axis."""
        if self.segments is not None:
            return self.line_shape
        return tuple([1 if d in self.axes else n for d, n in enumerate(self.shape)])

    @property
    def types(self) -> InputTypes:
        return InputTypes(
            _types(self._items), _types(self._per_position), _types(self._per_line), self._single
        )

    def fields(self, out: Operands | None) -> Fields:
        """The inputs, `out` and the domain. A dense array that is one line is a plain range."""
        items = self._items
        dense = all(x.dense for x in items.values() if isinstance(x, Array)) and (
            out is None or out.dense
        )
        domain = self.segments
        walked = domain is None and bool(self.kept or not dense)
        if walked:
            items = {name: x.walk() if isinstance(x, Array) else x for name, x in items.items()}
            domain = over_axes(self.shape, self.axes)
        return {
            "in": _joined(items),
            "out": None if out is None else out.items(walked),
            "per_position": _joined(self._per_position),
            "per_line": _joined(self._per_line),
            "count": None if walked else math.prod(self.shape),
            **(domain or {}),
        }
