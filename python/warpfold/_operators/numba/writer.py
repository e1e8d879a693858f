"""What the shared modules need of a compiler, to write code."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from ..._types import DType
from .scalars import Number, number_of


class Value(NamedTuple):
    """A type of Numba's, and the compiler's value, which is None while types are inferred."""

    kind: Any
    code: Any

    @property
    def number(self) -> Number:
        found = number_of(self.kind)
        assert found is not None
        return found


class Writer(Protocol):
    """Appends to the function that is being compiled. A `kind` is a type of Numba's."""

    # That function's symbol, and its parameters.
    name: str
    parameters: Sequence[Any]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """An instruction on integers or floats, such as `select`, as llvmlite's builder has it."""

    def constant(self, dtype: DType, value: complex) -> Any: ...

    def none(self) -> Any: ...

    def cast(self, code: Any, source: Any, target: Any) -> Any:
        """By value. It traps for a None where the target has none."""

    def bitcast(self, code: Any, dtype: DType) -> Any: ...

    def make_tuple(self, kind: Any, codes: Sequence[Any]) -> Any: ...

    def two_ways(self, bits: Any, second: bool) -> Any:
        """See Number.ways. `extract_value` takes this apart, as it does a tuple."""

    def offset(self, address: Any, count: int) -> Any:
        """The address `count` bytes further on."""

    def load(self, address: Any, kind: Any) -> Any: ...

    def store(self, code: Any, address: Any, kind: Any) -> None: ...

    def array(self, kind: Any, data: Any, shape: Sequence[Any], strides: Sequence[Any]) -> Any:
        """From 64-bit integers. The strides are in bytes."""

    def assembly(self, text: str, constraints: str, result: DType, operand: Any) -> Any: ...

    def call(self, name: str, result: DType, *codes: Any) -> Any:
        """Calls a C function that takes its operands by value."""

    def call_by_address(self, name: str, operands: Sequence[Value], results: Any) -> Any:
        """Calls a function with the C library's signature. `results` is a tuple's kind."""

    def builtin(self, function: Any, signature: Any, codes: Sequence[Any]) -> Any:
        """What numba-cuda makes of one of Python's functions, for operands of that signature."""
