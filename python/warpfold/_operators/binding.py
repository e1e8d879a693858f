"""Operators as the C library takes them, once their types are known."""

import functools
import operator
import struct as packing
import threading
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._types import BOOL, BUILTINS, DType, members, promote
from . import (
    FORMATS,
    Operator,
    OperatorLike,
    OpKind,
    cxx,
    digest,
    disk,
    expressions,
    mistakes,
    toolchain,
    ufuncs,
)
from .arguments import Argument
from .meaning import Meaning, declared_signatures
from .varying import NONE, History, Places

# wf_op_kind.
PLUS, TIMES, MIN, MAX, AND, OR, XOR, BIT_AND, BIT_OR, BIT_XOR, CONVERT = range(1, 12)
ARGMIN, ARGMAX, MINMAX, COUNT, ORDER_FREE_PLUS = range(12, 17)
_MAX_COMPILED = 1024

counters = {"numba_compiles": 0}


# The ufunc that each other spelling of one stands for.
_UFUNCS: dict[Any, np.ufunc] = {
    spelling: ufunc
    for ufunc, spellings in {
        np.add: (OpKind.PLUS, operator.add),
        np.subtract: (OpKind.MINUS,),
        np.multiply: (OpKind.MULTIPLIES, operator.mul),
        np.divide: (OpKind.DIVIDES,),
        np.remainder: (OpKind.MODULUS,),
        np.equal: (OpKind.EQUAL_TO,),
        np.not_equal: (OpKind.NOT_EQUAL_TO,),
        np.greater: (OpKind.GREATER,),
        np.less: (OpKind.LESS,),
        np.greater_equal: (OpKind.GREATER_EQUAL,),
        np.less_equal: (OpKind.LESS_EQUAL,),
        np.logical_and: (OpKind.LOGICAL_AND,),
        np.logical_or: (OpKind.LOGICAL_OR,),
        np.logical_not: (OpKind.LOGICAL_NOT,),
        np.bitwise_and: (OpKind.BIT_AND, operator.and_),
        np.bitwise_or: (OpKind.BIT_OR, operator.or_),
        np.bitwise_xor: (OpKind.BIT_XOR, operator.xor),
        np.invert: (OpKind.BIT_NOT,),
        np.negative: (OpKind.NEGATE,),
        np.minimum: (OpKind.MINIMUM, min),
        np.maximum: (OpKind.MAXIMUM, max),
    }.items()
    for spelling in spellings
} | {u: u for u in vars(np).values() if isinstance(u, np.ufunc) and ufuncs.is_known(u)}
# Those that the C library has, by each of their spellings.
_KINDS = {
    np.add: PLUS,
    np.multiply: TIMES,
    np.minimum: MIN,
    np.maximum: MAX,
    np.logical_and: AND,
    np.logical_or: OR,
    np.logical_xor: XOR,
    np.bitwise_and: BIT_AND,
    np.bitwise_or: BIT_OR,
    np.bitwise_xor: BIT_XOR,
}
_BUILTINS = {spelling: _KINDS[ufunc] for spelling, ufunc in _UFUNCS.items() if ufunc in _KINDS}
_BUILTINS[OpKind.IDENTITY] = CONVERT
_NAMED = (OpKind, np.ufunc, types.BuiltinFunctionType)
# What C++ does for these operators with the types for which NumPy has no loop.
_ON_STRUCTS: dict[Any, str] = {np.equal: "a == b", np.not_equal: "a != b"}
_ON_BOOLS = {OpKind.MINUS: "a - b", OpKind.NEGATE: "-a"}


class Signature(NamedTuple):
    """With no result, the operator says what it returns. If `spread`, the one operand is a tuple,
    whose members are the arguments."""

    operands: tuple[DType, ...]
    result: DType | None = None
    spread: bool = False


class _Compiled:
    """An operator for one signature. It is compiled when a build needs it, and only once.

    That gives its code, and for a Python function the type of what it returns.
    """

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

    @property
    def returned(self) -> DType | None:
        """The type that a Python function returns, before any conversion. This compiles it."""
        return self._compiled.get()[1]

    def compiles(self) -> bool:
        try:
            self._compiled.get()
        except (_core.CompileError, ImportError):
            return False
        return True


_compiled: dict[object, _Compiled] = {}
_histories: dict[object, History] = {}


def forget() -> None:
    _compiled.clear()
    _histories.clear()
    for known in (_bind_named, expressions.result_type, expressions.counts):
        known.cache_clear()


def bound_to(
    known_as: object, task: tuple[Any, ...], state: bytes = b"", captured: Sequence[Any] = ()
) -> Bound:
    """`task` is the function that compiles it, and that function's arguments after the key."""
    compiled = _compiled.get(known_as)
    if compiled is None:
        if len(_compiled) >= _MAX_COMPILED:
            forget()
        key = digest(known_as)
        compiled = _compiled.setdefault(known_as, _Compiled(key, lambda: task[0](key, *task[1:])))
    return Bound(compiled, state, captured)


def _compile_raw(key: str, op: Operator) -> tuple[_core.Code, None]:
    modules = [(module.op_bytes, FORMATS[module.kind]) for module in op._modules]
    sizes = len(op._state), op._state_alignment
    return _core.Code.create(str(op._name), modules, op._commutative, *sizes), None


def compile_cxx(
    key: str,
    op: Operator,
    text: str,
    signature: Signature,
    arguments: Sequence[Argument] | None = None,
) -> tuple[_core.Code, None]:
    name = f"wf_cxx_{key}"
    operands, result, spread = signature
    assert result is not None
    if arguments is None and (mistake := mistakes.about_text(text)):
        raise _core.CompileError(mistake)
    source = cxx.Source(text, operands, result, spread, op._state_type, arguments).operator(name)
    sizes = len(op._state), op._state_alignment
    return _core.Code.create(name, [(source, FORMATS["cpp_source"])], op._commutative, *sizes), None


def compile_ufunc(key: str, loop: ufuncs.Loop, signature: Signature) -> tuple[_core.Code, None]:
    name = f"wf_ufunc_{key}"
    assert signature.result is not None
    source = ufuncs.module([ufuncs.function(name, loop, signature.operands, signature.result)])
    commutative = loop.name in ufuncs.COMMUTATIVE
    return _core.Code.create(name, [(source, FORMATS["cpp_source"])], commutative, 0, 1), None


class _Python(NamedTuple):
    """All that a compile needs of a Meaning. `words` says where in the state each number lies."""

    frozen: Any
    commutative: bool
    state_size: int
    words: dict[int, int]
    numbers: tuple[bytes, ...]
    history: History


def _compile_python(
    key: str, function: _Python, signature: Signature, *by_name: Any
) -> tuple[_core.Code, DType | None]:
    frozen, commutative, state_size, words, numbers, history = function
    name = f"wf_python_{key}"
    entry = digest(key, toolchain.numba_identity())
    made = disk.load(entry)
    if made is None:
        try:
            from .numba import entry as numba_entry
        except ImportError as error:
            raise ImportError(
                "a Python operator needs numba-cuda or numba-cuda-mlir: pip install "
                f"'warpfold[numba]' or 'warpfold[numba-mlir]' ({error})"
            ) from error
        made = numba_entry.compile_function(
            name, frozen, words, *signature, state_size > 0, *by_name
        )
        counters["numba_compiles"] += 1
        disk.save(entry, made)
    if not words:
        history.compiled_in = numbers
    modules = [(code, FORMATS[kind]) for code, kind in made[0]]
    return _core.Code.create(name, modules, commutative, state_size, 8), made[1]


_PLAIN = Operator(None)


def unwrap(given: OperatorLike) -> tuple[Operator, Any]:
    """Its options, and its code."""
    return (given, given._code) if isinstance(given, Operator) else (_PLAIN, given)


def builtin_of(given: OperatorLike) -> int | None:
    """The C library's own operator, if it is one."""
    code = unwrap(given)[1]
    return _BUILTINS.get(code) if isinstance(code, _NAMED) else None


def ufunc_of(given: OperatorLike) -> np.ufunc | None:
    code = unwrap(given)[1]
    return _UFUNCS.get(code) if isinstance(code, _NAMED) else None


def text_of(given: OperatorLike) -> str | None:
    """The C++ expression or function body, if it is one."""
    op, code = unwrap(given)
    return code if isinstance(code, str) and op._name is None else None


def is_device_function(given: OperatorLike) -> bool:
    """Whether its code has a signature of its own, which fixes the types that it takes."""
    return unwrap(given)[0]._name is not None


def is_commutative(given: OperatorLike) -> bool:
    return builtin_of(given) is not None or unwrap(given)[0]._commutative


def _calling(function: Any, arity: int) -> Any:
    """A Python function that only calls another callable."""
    names = ", ".join(f"operand{i}" for i in range(arity))
    made = eval(f"lambda function: lambda {names}: function({names})", {})(function)
    name = getattr(getattr(function, "func", function), "__name__", made.__name__)
    made.__code__ = made.__code__.replace(co_name=name)
    return made


_cached_calling = functools.lru_cache(256)(_calling)
# The modules that operators have come from, and so are no array library's.
_users_modules: set[str | None] = set()


def meaning_of(code: Any, arity: int) -> Meaning:
    if type(code) is types.FunctionType and code.__globals__.get("__name__") in _users_modules:
        return _core.meaning_of(code)
    if mistakes.library_of(code) is None and all(code is not f for f in (sum, any, all)):
        if isinstance(code, types.FunctionType):
            _users_modules.add(code.__globals__.get("__name__"))
            return _core.meaning_of(code)
        if isinstance(code, functools.partial):
            return _core.meaning_of(_calling(code, arity))
        built_in = isinstance(code, types.BuiltinFunctionType)
        if (built_in and isinstance(code.__self__, types.ModuleType)) or declared_signatures(code):
            return _core.meaning_of(_cached_calling(code, arity))
        if isinstance(getattr(code, "py_func", None), types.FunctionType):
            return _core.meaning_of(code.py_func)
    raise TypeError(mistakes.about_object(code))


def declared_operand(given: OperatorLike) -> DType | None:
    """The dtype with which a Python function annotates its first parameter."""
    code = unwrap(given)[1]
    return _core.meaning_of(code).takes if isinstance(code, types.FunctionType) else None


def _arguments(signature: Signature, count: int) -> tuple[DType, ...]:
    """An operator of several arguments takes those of one operand that is a tuple."""
    operands, _, spread = signature
    unpacks = spread or (len(operands) == 1 and count > 1 and operands[0].names is not None)
    return tuple(members(operands[0])) if unpacks else operands


def _serves(loop: ufuncs.Loop, result: DType, typed: bool) -> bool:
    """Whether the C library's operator serves, which converts its operands to the result type."""
    made = loop.result
    if made == result or loop.name.startswith("logical"):
        return True
    if loop.name.startswith("bitwise") and result.kind not in "iu":
        return False
    rounds = made.kind in "iu" and made.itemsize == 8 and result.kind not in "iu"
    return np.can_cast(made, result, "same_kind" if typed else "safe") and (typed or not rounds)


def _loop(
    code: Any, arguments: tuple[DType, ...], result: DType | None, typed: bool
) -> ufuncs.Loop | None:
    ufunc = _UFUNCS[code]
    if len(arguments) != ufunc.nin:
        return None
    loop = ufuncs.loop_of(ufunc, arguments)
    if result is None or result not in BUILTINS:
        return loop
    if code is OpKind.DIVIDES and all(dtype.kind in "iu" for dtype in (*arguments, result)):
        # A quotient that is stored as an integer is exact, which one in float64 would not be.
        common = promote(*arguments)
        if common.kind in "iu":
            return ufuncs.Loop("divide", (common, common), (common,))
    # As in C++, an OpKind on short integers does not wrap on its way to a longer output.
    short = code in (OpKind.MINUS, OpKind.NEGATE) and all(d.itemsize < 4 for d in arguments)
    return ufuncs.loop_of(ufunc, arguments, result) if typed or short else loop


@functools.lru_cache(1024)
def _bind_named(
    code: Any, signature: Signature, typed: bool, as_function: bool = False
) -> tuple[Bound | int, DType]:
    """A built-in or a ufunc. `as_function` is for where the C library takes none of its own."""
    result = signature.result
    kind = None if as_function else _BUILTINS.get(code)
    if kind == CONVERT:
        return kind, promote(*_arguments(signature, 1)) if result is None else result
    ufunc = _UFUNCS[code]
    arguments = _arguments(signature, ufunc.nin)
    loop = _loop(code, arguments, result, typed and kind is None)

    # The C library's own operators also fold a tuple of any length.
    if kind is not None and loop is None and (result is not None or len(arguments) != 2):
        if result is None:
            result = BOOL if kind in (AND, OR, XOR) else promote(*arguments)
        return kind, result
    if loop is None:
        text = _ON_BOOLS.get(code) if set(arguments) == {BOOL} else None
        text = _ON_STRUCTS.get(ufunc) if all(d.type is np.void for d in arguments) else text
        if text is not None and len(arguments) == ufunc.nin:
            return bind(text, signature._replace(result=BOOL if result is None else result))
        shown = f"OpKind.{code.name}" if isinstance(code, OpKind) else f"numpy.{ufunc.__name__}"
        if len(arguments) != ufunc.nin:
            takes = "1 operand" if ufunc.nin == 1 else f"{ufunc.nin} operands"
            raise TypeError(f"{shown} takes {takes}, but here gets {len(arguments)}")
        raise TypeError(f"{shown} does not work on {' and '.join(map(str, arguments))}")

    result = loop.result if result is None else result
    if kind is not None and _serves(loop, result, typed):
        return kind, result
    ufuncs.check_result(loop, result)
    signature = signature._replace(result=result)
    return bound_to((loop, signature), (compile_ufunc, loop, signature)), result


def bind(
    given: OperatorLike, signature: Signature, typed: bool = False
) -> tuple[Bound | int, DType]:
    """The operator as the extension takes it, and the type of its result.

    `typed` says that the result's type is a `dtype` argument, in which a ufunc then computes.
    """
    op, code = (given, given._code) if isinstance(given, Operator) else (_PLAIN, given)
    operands, result, spread = signature
    if result is None and op._returns is not None:
        result = op._returns
        signature = Signature(operands, result, spread)
    if isinstance(code, _NAMED) and (code in _UFUNCS or code in _BUILTINS):
        return _bind_named(code, signature, typed)

    if op._name is not None:
        if result is None:
            result = promote(*(members(operands[0]) if spread else operands))
        return bound_to(op._parts, (_compile_raw, op), op._state), result
    if isinstance(code, str):
        if result is None:
            result = expressions.result_type(code, operands, spread, op._state_type)
            signature = Signature(operands, result, spread)
        task = compile_cxx, op, code, signature
        return bound_to((code, op._options, signature), task, op._state), result

    arity = len(members(operands[0]) if spread else operands)
    return bind_python(op, meaning_of(code, arity), signature)


def bind_python(
    op: Operator, meaning: Meaning, signature: Signature, *by_name: Any
) -> tuple[Bound, DType]:
    """`by_name` is the last parameters of numba.entry.compile_function."""
    result = signature.result
    if result is None and meaning.returns is not None:
        result = meaning.returns
        signature = signature._replace(result=result)
    use = op._commutative, signature, *by_name
    history = _histories.setdefault((meaning.form, *use), History())

    def bound_with(places: Places) -> Bound:
        words = {place: len(meaning.state) + i for i, place in enumerate(sorted(places))}
        state = packing.pack(f"{len(meaning.state)}q", *meaning.state)
        state += b"".join(meaning.numbers[place] for place in words)
        constants = (None if i in places else n for i, n in enumerate(meaning.numbers))
        known_as = (meaning.form, *constants) if places else meaning.digest
        # The function itself stays out of the cache, and so do the arrays that it captures.
        function = _Python(
            meaning.frozen, op._commutative, len(state), words, meaning.numbers, history
        )
        work = _compile_python, function, signature, *by_name
        return bound_to((known_as, *use), work, state, meaning.arrays)

    places = NONE if (meaning.digest, *use) in _compiled else history.choose(meaning.numbers)
    bound = bound_with(places)
    if places and not bound.compiles():
        history.refuse(places)
        bound = bound_with(NONE)
    result = bound.returned if result is None else result
    assert result is not None
    return bound, result


def bind_fold(given: OperatorLike, accumulator: DType) -> Bound | int:
    if isinstance(given, _NAMED) and given in _BUILTINS:
        return _BUILTINS[given]
    return bind(given, Signature((accumulator, accumulator), accumulator))[0]


def bind_test(given: OperatorLike, *operands: DType) -> Bound | int:
    """A predicate or a comparator, which the C library takes only as a device function."""
    kind, signature = builtin_of(given), Signature(operands, BOOL)
    if kind is None or kind == CONVERT:
        return bind("a" if kind else given, signature)[0]
    return _bind_named(unwrap(given)[1], signature, False, True)[0]
