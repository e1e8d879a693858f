"""Operators as users give them, and as the C library takes them once their types are known."""

import enum
import hashlib
import operator
import struct as packing
import threading
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core, _cxx, _disk, _toolchain
from ._meaning import Meaning
from ._types import BOOL, DType, alignment, as_dtype, members, promote

# wf_op_kind and wf_code_format.
PLUS, TIMES, MIN, MAX, AND, OR, XOR, BIT_AND, BIT_OR, BIT_XOR, CONVERT = range(1, 12)
ARGMIN, ARGMAX, MINMAX = range(12, 15)
_FORMATS = {"ltoir": 1, "cpp_source": 2, "ptx": 3}
_MAX_COMPILED = 1024

counters = {"numba_compiles": 0}


class OpKind(enum.IntEnum):
    """The built-in operators."""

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


# Those that the C library has, by each of their spellings.
_BUILTINS: dict[Any, int] = {
    spelling: kind
    for kind, spellings in {
        PLUS: (OpKind.PLUS, np.add, operator.add),
        TIMES: (OpKind.MULTIPLIES, np.multiply, operator.mul),
        MIN: (OpKind.MINIMUM, np.minimum, min),
        MAX: (OpKind.MAXIMUM, np.maximum, max),
        AND: (OpKind.LOGICAL_AND, np.logical_and),
        OR: (OpKind.LOGICAL_OR, np.logical_or),
        XOR: (np.logical_xor,),
        BIT_AND: (OpKind.BIT_AND, np.bitwise_and, operator.and_),
        BIT_OR: (OpKind.BIT_OR, np.bitwise_or, operator.or_),
        BIT_XOR: (OpKind.BIT_XOR, np.bitwise_xor, operator.xor),
        CONVERT: (OpKind.IDENTITY,),
    }.items()
    for spelling in spellings
}
_TESTS = {
    OpKind.EQUAL_TO: "a == b",
    OpKind.NOT_EQUAL_TO: "a != b",
    OpKind.GREATER: "a > b",
    OpKind.LESS: "a < b",
    OpKind.GREATER_EQUAL: "a >= b",
    OpKind.LESS_EQUAL: "a <= b",
    OpKind.LOGICAL_NOT: "!a",
}
_EXPRESSIONS = {
    **_TESTS,
    OpKind.MINUS: "a - b",
    OpKind.DIVIDES: "a / b",
    OpKind.MODULUS: "a % b",
    OpKind.BIT_NOT: "~a",
    OpKind.NEGATE: "-a",
}


@dataclass(frozen=True)
class DeviceCode:
    """A module of device code. `kind` is "ltoir", "cpp_source" or "ptx"."""

    op_bytes: bytes
    kind: str = "ltoir"

    def __post_init__(self) -> None:
        if not isinstance(self.op_bytes, bytes):
            raise TypeError(f"device code is bytes, not {type(self.op_bytes).__name__}")
        if self.kind not in _FORMATS:
            raise ValueError(f"the kind {self.kind!r} is none of {', '.join(_FORMATS)}")


def _as_module(code: Any) -> DeviceCode:
    if isinstance(code, str):
        return DeviceCode(code.encode(), "cpp_source")
    return code if isinstance(code, DeviceCode) else DeviceCode(code)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


class Operator:
    """An operator with options. It pickles, even if it holds a lambda.

    With no `name`, `code` is a Python function, or a C++ expression or function body in `a`, `b`
    and so on. With one, it is C++ source, LTO-IR or a DeviceCode that defines that function with
    the C library's signature, and `modules` is further code that it calls.

    `commutative` lets a reduction take the items in any order. `state` is a NumPy scalar or struct
    that C++ code gets at run time, as `state` or as its first parameter. `returns` is the dtype of
    the result, for a map whose result is needed before any output says what it is.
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
            self._code = _digest(name, self._modules)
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
    """Compiled device code, with the keywords of cuda.compute."""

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


class Signature(NamedTuple):
    """With no result, the operator says what it returns. If `spread`, the one operand is a tuple,
    whose members are the arguments."""

    operands: tuple[DType, ...]
    result: DType | None = None
    spread: bool = False


class _Compiled:
    """An operator for one signature. It is compiled when a build needs it, and only once."""

    def __init__(self, key: str, compile: Callable[[], tuple[_core.Code, DType | None]]) -> None:
        self.key = key
        self._compile = compile
        self._made: tuple[_core.Code, DType | None] | None = None
        self._lock = threading.Lock()

    def get(self) -> tuple[_core.Code, DType | None]:
        if self._made is None:
            with self._lock:
                self._made = self._made or self._compile()
        return self._made


class Bound:
    """Compiled code with its state. The extension reads `handle`, `slots` and `captured`."""

    __slots__ = ("_compiled", "captured", "key", "slots")

    def __init__(self, compiled: _Compiled, state: bytes, captured: Sequence[_core.Array]) -> None:
        self._compiled = compiled
        self.key = compiled.key
        self.slots = (state,) if state else ()
        self.captured = tuple(captured)

    @property
    def handle(self) -> _core.Code:
        return self._compiled.get()[0]


_compiled: dict[object, _Compiled] = {}


def forget() -> None:
    _compiled.clear()


def _compile_raw(key: str, op: Operator) -> tuple[_core.Code, None]:
    modules = [(module.op_bytes, _FORMATS[module.kind]) for module in op._modules]
    sizes = len(op._state), op._state_alignment
    return _core.Code.create(str(op._name), modules, op._commutative, *sizes), None


def _compile_cxx(
    key: str, op: Operator, text: str, signature: Signature
) -> tuple[_core.Code, None]:
    name = f"wf_cxx_{key}"
    operands, result, spread = signature
    assert result is not None
    source = _cxx.wrap(name, text, operands, result, spread, op._state_type).encode()
    sizes = len(op._state), op._state_alignment
    return _core.Code.create(
        name, [(source, _FORMATS["cpp_source"])], op._commutative, *sizes
    ), None


def _compile_python(
    key: str, op: Operator, frozen: Any, state_size: int, signature: Signature
) -> tuple[_core.Code, DType]:
    name = f"wf_python_{key}"
    entry = _digest(key, _toolchain.numba_identity())
    made = _disk.load(entry)
    if made is None:
        try:
            from . import _numba
        except ImportError as error:
            raise ImportError(
                f"a Python operator needs numba-cuda: pip install 'warpfold[numba]' ({error})"
            ) from error
        made = _numba.compile_function(name, frozen, *signature, stateful=state_size > 0)
        counters["numba_compiles"] += 1
        _disk.save(entry, made)
    modules = [(module, _FORMATS["ltoir"]) for module in made[0]]
    return _core.Code.create(name, modules, op._commutative, state_size, 8), made[1]


_PLAIN = Operator(None)


def _unwrap(given: OperatorLike) -> tuple[Operator, Any]:
    return (given, given._code) if isinstance(given, Operator) else (_PLAIN, given)


def builtin_of(given: OperatorLike) -> int | None:
    code = _unwrap(given)[1]
    known = isinstance(code, OpKind | np.ufunc | types.BuiltinFunctionType)
    return _BUILTINS.get(code) if known else None


def is_commutative(given: OperatorLike) -> bool:
    return builtin_of(given) is not None or _unwrap(given)[0]._commutative


def _meaning(code: Any, arity: int) -> Meaning:
    function = getattr(code, "py_func", code)
    if isinstance(code, np.ufunc | types.BuiltinFunctionType) and arity in (1, 2):
        function = (lambda a: code(a)) if arity == 1 else (lambda a, b: code(a, b))
    if not isinstance(function, types.FunctionType):
        raise TypeError(
            "an operator is an OpKind, a NumPy ufunc, a C++ string, a Python function or an "
            f"Operator, not a {type(code).__name__}"
        )
    return _core.meaning_of(function)


def declared_operand(given: OperatorLike) -> DType | None:
    """The dtype with which a Python function annotates its first parameter."""
    code = _unwrap(given)[1]
    return _core.meaning_of(code).takes if isinstance(code, types.FunctionType) else None


def bind(given: OperatorLike, signature: Signature) -> tuple[Bound | int, DType]:
    """The operator as the extension takes it, and the type of its result."""
    op, code = _unwrap(given)
    operands, result, spread = signature
    result = op._returns if result is None else result
    arguments = members(operands[0]) if spread else operands

    if (kind := builtin_of(code)) is not None:
        if result is None and kind in (AND, OR, XOR):
            result = BOOL
        elif result is None:
            folded = members(arguments[0]) if len(arguments) == 1 and kind != CONVERT else None
            result = promote(*(folded or arguments))
        return kind, result

    state, captured = op._state, []
    task: tuple[Any, ...]
    if op._name is not None or isinstance(code, str | OpKind):
        if result is None:
            result = BOOL if code in _TESTS else promote(*arguments)
        signature = Signature(operands, result, spread)
        task = (_compile_cxx, op, _EXPRESSIONS.get(code, code), signature)
        known_as: object = code, op._options, signature
        if op._name is not None:
            task, known_as = (_compile_raw, op), op._parts
    else:
        meaning = _meaning(code, len(arguments))
        result = meaning.returns if result is None else result
        signature = Signature(operands, result, spread)
        state, captured = packing.pack(f"{len(meaning.state)}q", *meaning.state), meaning.arrays
        # The function itself stays out of the cache, and so do the arrays that it captures.
        options = Operator(None, commutative=True) if op._commutative else _PLAIN
        task = (_compile_python, options, meaning.frozen, len(state), signature)
        known_as = meaning.digest, op._commutative, signature

    compiled = _compiled.get(known_as)
    if compiled is None:
        if len(_compiled) >= _MAX_COMPILED:
            forget()
        key = _digest(known_as)
        compiled = _compiled.setdefault(known_as, _Compiled(key, lambda: task[0](key, *task[1:])))
    result = compiled.get()[1] if result is None else result
    assert result is not None
    return Bound(compiled, state, captured), result


def bind_fold(given: OperatorLike, accumulator: DType) -> Bound | int:
    return bind(given, Signature((accumulator, accumulator), accumulator))[0]


def bind_test(given: OperatorLike, *operands: DType) -> Bound | int:
    """A predicate or a comparator, which the C library takes only as a device function."""
    kind = builtin_of(given)
    text = {AND: "a && b", OR: "a || b", CONVERT: "a"}.get(kind or 0)
    return bind(text or given, Signature(operands, BOOL))[0]
