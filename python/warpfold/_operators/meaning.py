"""What a Python function means: its code, and the values that it reads, as they are now.

Nothing here imports Numba. Device arrays count only by their types, since they are run-time state.
Numbers may become state too, as varying.py decides.
"""

import dis
import enum
import functools
import hashlib
import sys
import types
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from .. import _core
from .._arrays.libraries import is_device_array, is_simulated_array
from .._structs import Struct
from .._types import I64, DType, as_dtype, fits

# Numba knows what these hold by name.
LIBRARY_MODULES = {
    "builtins",
    "cmath",
    "math",
    "ml_dtypes",
    "numba",
    "numba_cuda_mlir",
    "numpy",
    "operator",
    "_operator",
}
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...))
_PROCESS = uuid.uuid4().hex
# Objects that are known only by their identity, which no other may take over.
_pinned: dict[int, object] = {}

Guard = tuple[object, str, object]


@dataclass
class FrozenFunction:
    code: types.CodeType
    recursive: bool = False
    finished: bool = False
    scope: dict[str, Any] = field(default_factory=dict)
    cells: tuple[Any, ...] = ()
    defaults: tuple[Any, ...] = ()
    keyword_defaults: dict[str, Any] = field(default_factory=dict)
    # What a Numba decorator declares: signatures, and the types of variables.
    signatures: tuple[Any, ...] = ()
    variables: dict[str, Any] = field(default_factory=dict)


@dataclass
class FrozenPartial:
    function: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


@dataclass
class FrozenModule:
    name: str
    scope: dict[str, Any]


@dataclass
class Captured:
    """A device array, whose address, shape and strides are the state from `word` on."""

    dtype: DType
    ndim: int
    dense: bool
    word: int


@dataclass
class FrozenNumber:
    """One that could be passed at run time. It has that `place` among the function's numbers."""

    value: Any
    place: int


def _may_vary(value: Any) -> bool:
    kind = type(value)
    return kind in (float, np.float32, np.float64) or (kind is int and fits(value, I64))


@lru_cache(1024)
def _inspect(code: types.CodeType) -> tuple[str, list[str], list[str]]:
    """What the code does, the globals that it reads, and all the names that it uses."""
    loaded = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    used = set(code.co_names)
    constants = []
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            constant, inner_loaded, inner_used = _inspect(constant)
            loaded.update(inner_loaded)
            used.update(inner_used)
        elif isinstance(constant, frozenset):
            constant = sorted(map(repr, constant))
        constants.append(constant)
    parameters = code.co_argcount, code.co_kwonlyargcount, code.co_flags & 0xC, code.co_varnames
    text = repr((code.co_code, constants, code.co_names, code.co_freevars, parameters))
    return hashlib.sha256(text.encode()).hexdigest(), sorted(loaded), sorted(used)


def globals_read(code: types.CodeType) -> list[str]:
    return _inspect(code)[1]


def declared_signatures(value: Any) -> tuple[Any, ...]:
    """Those to which a Numba decorator confines a function."""
    confined = hasattr(value, "py_func") and not getattr(value, "_can_compile", True)
    if confined and type(value).__module__.startswith("numba_cuda_mlir"):
        code = value.py_func.__code__
        raise _core.CompileError(
            f"numba-cuda-mlir drops the result type that is declared for {code.co_name}: leave its "
            f'decorator out, and convert in the function\n  File "{code.co_filename}", line '
            f"{code.co_firstlineno}"
        )
    return tuple(value.nopython_signatures) if confined else ()


def _hint(function: Any, name: str | None) -> DType | None:
    hint = function.__annotations__.get(name)
    try:
        hint = eval(hint, function.__globals__) if isinstance(hint, str) else hint
        return None if hint is None else as_dtype(hint)
    except (NameError, TypeError):
        return None


class Meaning:
    """A snapshot of a function.

    `guards` says how to tell that it still holds: each holder's attribute or entry is still the
    same object, or absent for an Ellipsis. It is None if only another snapshot can tell.

    `form` is as `digest`, but leaves out the values of `numbers`.
    """

    def __init__(self, function: Any) -> None:
        self.arrays: list[_core.Array] = []
        self.state: list[int] = []
        self._tokens: list[object] = []
        self._numbers: dict[int, Any] = {}  # by the index of their tokens
        self._guards: list[Guard] = []
        self._volatile = False
        self._seen: dict[object, Any] = {}

        self.name: str = function.__name__
        self.frozen = self._function(function, outermost=True)
        self.takes = _hint(function, next(iter(function.__code__.co_varnames), None))
        self.returns = _hint(function, "return")
        self.digest = self._hash()
        for token, value in self._numbers.items():
            self._tokens[token] = type(value).__name__, type(value) is int and value < 0
        self.form = self._hash() if self._numbers else self.digest
        self.numbers = (*(np.array(n).tobytes().ljust(8, b"\0") for n in self._numbers.values()),)
        self.guards = None if self._volatile else tuple(self._guards)
        del self._seen, self._tokens, self._numbers

    def _hash(self) -> str:
        return hashlib.sha256(repr((self._tokens, self.takes, self.returns)).encode()).hexdigest()

    def _read(self, holder: Any, name: str, names: list[str]) -> Any:
        if isinstance(holder, dict):
            value = holder.get(name, ...)
        else:
            try:
                value = getattr(holder, name)
            except ValueError:  # an empty cell
                raise NameError(f"{self.name} reads a variable that has no value yet") from None
        self._guards.append((holder, name, value))
        return self._freeze(value, names)

    def _function(self, given: Any, outermost: bool = False) -> FrozenFunction:
        """From a function, or from what Numba's decorators make of one."""
        function = getattr(given, "py_func", given)
        signatures, variables = declared_signatures(given), dict(getattr(given, "locals", {}))
        visit = given if signatures or variables else function
        if visit in self._seen:
            known: FrozenFunction = self._seen[visit]
            known.recursive |= not known.finished
            self._tokens.append(list(self._seen).index(visit))
            return known
        frozen = self._seen[visit] = FrozenFunction(function.__code__)
        if signatures or variables:
            frozen.signatures, frozen.variables = signatures, variables
            self._tokens.append(repr((signatures, variables)))
        digest, loaded, used = _inspect(function.__code__)
        self._tokens.append(digest)
        if not outermost:
            parts = "__code__", "__defaults__", "__kwdefaults__"
            self._guards += [(function, part, getattr(function, part)) for part in parts]
        scope = {name: self._read(function.__globals__, name, used) for name in loaded}
        frozen.scope = {name: value for name, value in scope.items() if value is not ...}
        frozen.cells = tuple(
            self._read(c, "cell_contents", used) for c in function.__closure__ or ()
        )
        frozen.defaults = self._freeze(function.__defaults__ or (), used)
        frozen.keyword_defaults = self._keywords(function.__kwdefaults__ or {}, used)
        frozen.finished = True
        return frozen

    def _keywords(self, given: dict[str, Any], names: list[str]) -> dict[str, Any]:
        self._tokens += given
        return {name: self._read(given, name, names) for name in given}

    def _module(self, module: types.ModuleType, names: list[str]) -> FrozenModule:
        """Holds those of its attributes that the function has a name for."""
        visit = module, id(names)
        self._tokens.append(module.__name__)
        if visit not in self._seen:
            frozen = self._seen[visit] = FrozenModule(module.__name__, {})
            for name in names:
                if name in vars(module):
                    self._tokens.append(name)
                    frozen.scope[name] = self._read(vars(module), name, names)
        found: FrozenModule = self._seen[visit]
        return found

    def _capture(self, value: object) -> Captured:
        array = _core.array(value)
        captured = Captured(array.dtype, array.ndim, array.dense, len(self.state))
        self.arrays.append(array)
        self.state += [array.data, *array.shape, *array.strides]
        self._tokens.append(captured)
        self._volatile = True
        return captured

    def _freeze(self, value: Any, names: list[str]) -> Any:
        frozen = self._noted(value, names)
        if not _may_vary(value):
            return frozen
        self._numbers[len(self._tokens) - 1] = value
        return FrozenNumber(value, len(self._numbers) - 1)

    def _noted(self, value: Any, names: list[str]) -> Any:
        note: Callable[[object], None] = self._tokens.append
        if type(value) in _PLAIN or isinstance(value, np.dtype):
            note(value)
        elif isinstance(value, enum.Enum):
            note((repr(value), [repr(member) for member in type(value)]))
        elif is_simulated_array(value) and value.flags.writeable:
            return self._capture(value)
        elif isinstance(value, np.generic | np.ndarray | Struct):
            self._volatile |= isinstance(value, np.ndarray | np.void)
            host = np.array(value)
            note(
                (
                    type(value).__name__,
                    host.dtype,
                    host.shape,
                    hashlib.sha256(host.tobytes()).digest(),
                )
            )
            return host if isinstance(value, np.ndarray) else value
        elif isinstance(value, tuple):
            note((len(value), getattr(value, "_fields", None)))
            parts = [self._freeze(part, names) for part in value]
            return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
        elif isinstance(value, type) and issubclass(value, Struct):
            note(("struct", value.dtype))
        elif isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            note(("namedtuple", value._fields))
        elif isinstance(value, types.ModuleType):
            if value.__name__.split(".")[0] not in LIBRARY_MODULES:
                return self._module(value, names)
            note(("module", value.__name__))
        elif is_device_array(value):
            return self._capture(value)
        elif name := _library_name(value):
            note(("library", name))
        elif isinstance(getattr(value, "py_func", value), types.FunctionType):
            return self._function(value)
        elif isinstance(value, functools.partial):
            note("partial")
            function, arguments = self._freeze((value.func, value.args), names)
            return FrozenPartial(function, arguments, self._keywords(value.keywords, names))
        else:
            _pinned[id(value)] = value
            note((_PROCESS, id(value)))
        return value


def _library_name(value: Any) -> str | None:
    """The name under which a library exports the value, if one does."""
    name = str(getattr(value, "__name__", None) or getattr(value, "name", ""))
    home = "numpy" if isinstance(value, np.ufunc) else str(getattr(value, "__module__", ""))
    if home.split(".")[0] in LIBRARY_MODULES:
        for module in (home, "numba.cuda.types", "numba.core.types", "numba_cuda_mlir.types"):
            if getattr(sys.modules.get(module), name, None) is value:
                return f"{module}.{name}"
    return None
