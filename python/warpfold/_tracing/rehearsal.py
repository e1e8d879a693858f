"""Runs a call on arrays that have a shape and a dtype, but no memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from .._algorithms import Fields
from .._arrays.libraries import LIBRARIES, Library, Shape, dense_strides
from .._core import BUFFER_SHIFT, Array, XlaProgram
from .._types import DType
from .recipes import Recipe


@dataclass(eq=False)
class Abstract:
    """A dense array, or with a `row`, that row of the array which fills its buffer."""

    rehearsal: "Rehearsal"
    buffer: int
    shape: Shape
    dtype: DType
    row: int | None = None

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def __getitem__(self, row: int) -> "Abstract":
        return Abstract(self.rehearsal, self.buffer, self.shape[1:], self.dtype, row)


class Rehearsal(Library):
    """The library of one call's abstract arrays. A `program` is told of the call's steps."""

    def __init__(self, program: XlaProgram | None = None) -> None:
        super().__init__()
        self.abstract = True
        self.buffers: list[Abstract] = []
        self._program = program

    def run(
        self, recipe: Recipe, given: Sequence[tuple[Shape, DType]], sizes: Sequence[int] = ()
    ) -> Any:
        """The call's result. The given arrays are the first buffers."""
        arrays = [self.empty(*each) for each in given]
        return recipe.run(lambda function, args, kwargs: function(*args, **kwargs), arrays, sizes)

    def empty(self, shape: Shape, dtype: DType, like: Array | None = None) -> Abstract:
        self.buffers.append(made := Abstract(self, len(self.buffers), tuple(shape), dtype))
        if made.nbytes >> BUFFER_SHIFT:
            raise ValueError(f"a traced array is limited to 2^{BUFFER_SHIFT} bytes")
        return made

    def launch(self, algorithm: str, fields: Fields) -> None:
        if self._program is not None:
            self._program.launch(algorithm, fields)

    def write(self, x: Array, content: bytes | None) -> None:
        if self._program is not None:
            self._program.write(x, content)


class _Abstracts(Library):
    def __init__(self) -> None:
        super().__init__()
        self.abstract = True

    def load(self, x: Abstract) -> Array:
        # A null address would mean no array, so buffers count from one.
        address = (x.buffer + 1 << BUFFER_SHIFT) + (x.row or 0) * x.nbytes
        strides = dense_strides(x.shape, x.dtype.itemsize)
        return Array.from_parts(x, x.rehearsal, x.dtype, address, x.shape, strides, 0, False)


LIBRARIES[Abstract] = _Abstracts()


def replaced(result: Any, arrays: dict[Abstract, Any]) -> Any:
    """The same tuples, of the same classes, with other arrays."""
    if not isinstance(result, tuple):
        return arrays[result]
    return tuple.__new__(type(result), [replaced(part, arrays) for part in result])
