"""Operators as users give them. Stored pickles name this module.

`binding` turns one into what the C library takes, once its types are known. It gets the code from
`ufuncs`, from `cxx` for a C++ string, or from `numba` for a Python function.
"""

import enum
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .._types import DType, alignment, as_dtype

# wf_code_format.
FORMATS = {"ltoir": 1, "cpp_source": 2, "ptx": 3}


class OpKind(enum.IntEnum):
    """The built-in operators. Each gives the value and the type that NumPy's ufunc would."""

    PLUS = 2
    MINUS = 3
    MULTIPLIES = 4
    DIVIDES = 5
    MODULUS = 6
    EQUAL_TO = 7
    NOT_EQUAL_TO = 8
    GREATER = 9
    LESS = 10
    GREATER_EQUAL = 11
    LESS_EQUAL = 12
    LOGICAL_AND = 13
    LOGICAL_OR = 14
    LOGICAL_NOT = 15
    BIT_AND = 16
    BIT_OR = 17
    BIT_XOR = 18
    BIT_NOT = 19
    IDENTITY = 20
    NEGATE = 21
    MINIMUM = 22
    MAXIMUM = 23


@dataclass(frozen=True)
class DeviceCode:
    """A module of device code. `kind` is "ltoir", "cpp_source" or "ptx"."""

    op_bytes: bytes
    kind: str = "ltoir"

    def __post_init__(self) -> None:
        if not isinstance(self.op_bytes, bytes):
            raise TypeError(f"device code is bytes, not {type(self.op_bytes).__name__}")
        if self.kind not in FORMATS:
            raise ValueError(f"the kind {self.kind!r} is none of {', '.join(FORMATS)}")


def _as_module(code: Any) -> DeviceCode:
    if isinstance(code, str):
        return DeviceCode(code.encode(), "cpp_source")
    return code if isinstance(code, DeviceCode) else DeviceCode(code)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Operator:
    """An operator with options. It pickles, even if it holds a lambda.

    With no `name`, `code` is a Python function, or a C++ expression or function body in `a`, `b`
    and so on. With one, it is C++ source, LTO-IR or a DeviceCode that defines that function with
    the C library's signature, and `modules` is further code that it calls.

    `commutative` lets a reduction take the items in any order. `state` is a NumPy scalar or struct
    that C++ code gets at run time, as `state` or as its first parameter. `returns` is the dtype of
    the result, for a map whose result is needed before any output says what it is.

    An item is a tuple if it comes from a tuple of arrays or from a `ZipIterator`. It is a struct if
    it comes from a named tuple of arrays or has the type of a `gpu_struct`. Each kind of operator
    writes them in its own way, whether or not it is wrapped in an `Operator`:

    | kind | a tuple's member | a struct's field | a new tuple | a new struct |
    |---|---|---|---|---|
    | Python function | `a[0]` | `a.low` or `a[0]` | `(x, y)` | `Span(x, y)` |
    | C++ expression | `a.f0` | `a.low` | `{x, y}` | `{x, y}` or `Result{x, y}` |
    | device function | `a->first` | `a->first` | `*out = {x, y}` | `*out = {x, y}` |

    A device function declares a C struct of its own, with the same types in the same order and any
    names. Braces in a C++ expression make the result's type, which is that of the operands unless
    `dtype`, `out` or `returns` gives another. A built-in or a ufunc of two operands, as a map,
    takes the members of a tuple for those. The `map` of `reduce` and `scan` gets one argument for
    each array, and not a tuple.

    ```python
    import cupy as cp
    import numpy as np

    import warpfold as wf

    x = cp.array([4, 9, 2], dtype=cp.int32)
    source = (
        "struct Pair { int first, second; };"
        'extern "C" __device__ void join(const Pair* a, const Pair* b, Pair* out) {'
        "  *out = {min(a->first, b->first), max(a->second, b->second)};"
        "}"
    )
    for op in (
        lambda a, b: (min(a[0], b[0]), max(a[1], b[1])),
        "{min(a.f0, b.f0), max(a.f1, b.f1)}",
        wf.Operator(source, name="join"),
    ):
        assert [part.item() for part in wf.reduce(op, (x, x))] == [2, 9]

    Span = wf.gpu_struct({"low": np.int32, "high": np.int32})
    for op in (
        lambda a, b: Span(min(a.low, b.low), max(a[1], b[1])),
        "Result{min(a.low, b.low), max(a.high, b.high)}",
        wf.Operator(source, name="join"),
    ):
        span = wf.reduce(op, x, map="{a, a}", dtype=Span)
        assert (span.low.item(), span.high.item()) == (2, 9)

    assert wf.reduce(np.add, (x, x), map=np.multiply).item() == 101
    ```
    """

    def __init__(
        self,
        code: Any,
        *,
        name: str | None = None,
        commutative: bool = False,
        state: Any = None,
        returns: Any = None,
        modules: Sequence[str | bytes | DeviceCode] = (),
    ) -> None:
        self._code = code
        self._name = name
        self._commutative = bool(commutative)
        self._returns = None if returns is None else as_dtype(returns)
        self._state = b""
        self._state_type: DType | None = None
        self._state_alignment = 1
        if state is not None:
            value = np.array(state)
            if value.size != 1 or not hasattr(state, "dtype"):
                raise TypeError("the state is one NumPy scalar or struct")
            self._state, self._state_type = value.tobytes(), as_dtype(value.dtype)
            self._state_alignment = alignment(self._state_type)
        if name is not None:
            self._modules = [_as_module(module) for module in (code, *modules)]
            self._code = digest(name, self._modules)
        elif modules or isinstance(code, bytes | DeviceCode):
            raise TypeError("compiled code and modules need the function's name")
        elif state is not None and not isinstance(code, str):
            raise TypeError("only C++ takes a state: a Python function captures arrays instead")
        self._note_parts()

    def _note_parts(self) -> None:
        """What a cache key needs to know."""
        state = self._state_type, len(self._state), self._state_alignment
        self._options = repr((self._name, self._commutative, self._returns, state))
        self._parts = self._code, self._options

    def __getstate__(self) -> bytes:
        import cloudpickle

        return cloudpickle.dumps(vars(self))  # type: ignore[no-any-return]

    def __setstate__(self, state: bytes) -> None:
        import cloudpickle

        vars(self).update(cloudpickle.loads(state))


class RawOp(Operator):
    """Compiled device code, with the keywords of cuda.compute.

    `ltoir` defines the device function `name`, and `extra_ltoirs` is further code that it calls. If
    there is a `state`, the function's first parameter points to a copy of those bytes.
    """

    def __init__(
        self,
        *,
        ltoir: bytes | DeviceCode,
        name: str,
        state: bytes = b"",
        state_alignment: int = 1,
        extra_ltoirs: Sequence[bytes | DeviceCode] | None = None,
    ) -> None:
        super().__init__(ltoir, name=name, modules=extra_ltoirs or ())
        if state_alignment < 1:
            raise ValueError(f"the state's alignment {state_alignment} is not positive")
        self._state = bytes(state) + bytes(-len(state) % state_alignment)
        self._state_alignment = state_alignment
        self._note_parts()


OperatorLike: TypeAlias = Operator | OpKind | str | Callable[..., Any]
