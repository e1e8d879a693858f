"""The operators of a reduce-then-map, once the types of its inputs are known."""

from collections.abc import Mapping
from types import FunctionType
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._core import Array, meaning_of
from .._operators import Operator, OperatorLike, OpKind
from .._operators.arguments import Argument
from .._operators.binding import (
    ARGMAX,
    ARGMIN,
    Bound,
    Signature,
    bind_python,
    is_device_function,
    unwrap,
)
from .._operators.named import Scope, bind_named, check_name
from .._types import (
    F32,
    I64,
    NARROW,
    DType,
    as_dtype,
    has_doubles,
    has_floats,
    members,
    offsets,
    struct,
    widened,
)
from .promotion import settled

# An operator; or that and a map; or those and a dtype.
StageLike: TypeAlias = OperatorLike | tuple[Any, ...]
Named: TypeAlias = tuple[tuple[str, DType], ...]

MAX_STAGES = 4
_MAX_PROGRAMS = 1024
_FINDERS: dict[Any, int] = {np.argmin: ARGMIN, np.argmax: ARGMAX}


class InputTypes(NamedTuple):
    """The inputs by name, in the three places where the C library takes them."""

    items: Named
    per_position: Named
    per_line: Named
    single: bool  # they ask for no more than float32


class Stage(NamedTuple):
    op: Any
    map: OperatorLike | None = None
    dtype: DType | None = None


class Stages:
    """The field `stages`. The extension reads `parts` at a build, and the rest at a compute."""

    def __init__(self) -> None:
        self.parts: tuple[tuple[Bound | int, Bound | int | None, DType], ...] = ()
        self.slots: tuple[bytes, ...] = ()
        self.captured: tuple[Array, ...] = ()

    def add(self, op: Bound | int, map: Bound | int | None, accumulator: DType) -> None:
        self.parts += ((op, map, accumulator),)
        for bound in (op, map):
            if isinstance(bound, Bound):
                self.slots += bound.slots
                self.captured += bound.captured


class LastMap(NamedTuple):
    op: Bound | int | None
    written: DType | None  # by the operator
    stored: DType  # in a new array


def read_stages(stages: Mapping[str, StageLike]) -> dict[str, Stage]:
    if not isinstance(stages, Mapping):
        raise TypeError(f"`stages` is a dict from names to stages, not a {type(stages).__name__}")
    if not 1 <= len(stages) <= MAX_STAGES:
        raise ValueError(f"there are {len(stages)} stages, but there must be 1 to {MAX_STAGES}")
    read = {}
    for name, given in stages.items():
        parts = tuple(given) if isinstance(given, tuple | list) else (given,)
        if not 1 <= len(parts) <= len(Stage._fields):
            raise ValueError(
                f"the stage {name!r} has {len(parts)} parts, but is (op, map, dtype) at most"
            )
        read[name] = Stage(
            *parts[:2], *(type_of_outputs(spec) for spec in parts[2:] if spec is not None)
        )
    return read


def type_of_outputs(spec: Any) -> DType:
    """A tuple of dtypes is one for each of several values."""
    if isinstance(spec, tuple):
        return struct(tuple(map(type_of_outputs, spec)))
    return as_dtype(spec)


def _laid_out(operand: int, groups: list[Named]) -> list[Argument]:
    """Each group is a struct of its own within the operand."""
    groups = [group for group in groups if group]
    starts = offsets(struct(tuple(dtype for _, dtype in group)) for group in groups)
    return [
        Argument(name, operand, start + offset, dtype, name in ("position", "length"))
        for group, start in zip(groups, starts, strict=False)
        for (name, dtype), offset in zip(group, offsets(d for _, d in group), strict=False)
    ]


def _narrowed(dtype: DType, narrow: DType) -> DType:
    if dtype.names:
        return struct(tuple(_narrowed(part, narrow) for part in members(dtype)), dtype.names)
    return narrow if dtype == F32 and narrow in NARROW else dtype


class Program:
    """`dtypes` are those that the caller wants for the items and for the lines, if any."""

    def __init__(
        self,
        inputs: InputTypes,
        stages: dict[str, Stage],
        maps: tuple[OperatorLike | None, OperatorLike | None],
        dtypes: tuple[DType | None, DType | None],
    ) -> None:
        self._inputs = inputs
        self._names = [*stages]
        self._results: list[tuple[str, DType]] = []
        names = [name for group in inputs[:3] for name, _ in group] + self._names
        for name in names:
            check_name(name)
            if names.count(name) > 1:
                raise ValueError(f"`{name}` names both a stage and an input")

        self.stages = Stages()
        for name, stage in stages.items():
            self._add_stage(name, stage)
        self.map = None if maps[0] is None else self._item_map(maps[0], dtypes[0])
        self.line = self._line_map(maps[1], dtypes[1])

    def _scope(self, role: str, of_line: bool = False) -> Scope:
        items, per_position, per_line, single = self._inputs
        position, length = (("position", I64),), (("length", I64),)
        hidden = dict.fromkeys(self._names[len(self._results) :], "the result of a later stage")
        if len(self._results) < len(self._names):
            hidden[self._names[len(self._results)]] = "its own result"
        results = _laid_out(1, [(result,) for result in self._results])
        if of_line:
            varying = (*items, *per_position, *position)
            hidden |= {name: "not the same all along a line" for name, _ in varying}
            arguments = results[::-1] + _laid_out(0, [per_line, length])
        else:
            arguments = _laid_out(0, [items, per_position, per_line, position, length]) + results
        return Scope(role, 2 if results else 1, tuple(arguments), hidden, single)

    def _fold(self, op: Any, dtype: DType, fixed: bool) -> tuple[Bound | int, DType, DType]:
        """The operator, its accumulator and its result."""
        if is_device_function(op):
            return settled(op, dtype, fixed)
        dtype = widened(dtype)
        options, code = unwrap(op)
        if callable(code) and code in _FINDERS:
            return _FINDERS[code], dtype, struct((dtype, I64), ("value", "position"))
        single = self._inputs.single and has_floats(dtype) and not has_doubles(dtype)
        if single and type(code) is FunctionType:
            signature = Signature((dtype, dtype), dtype)
            return bind_python(options, meaning_of(code), signature, None, True)[0], dtype, dtype
        return settled(op, dtype, fixed)

    def _add_stage(self, name: str, stage: Stage) -> None:
        scope = self._scope(f"the stage `{name}`")
        first = scope.arguments[0]
        given = None if stage.map is OpKind.IDENTITY else stage.map
        bound, made = (
            (None, first.dtype) if given is None else bind_named(given, scope, stage.dtype)
        )
        # A device function writes the type that it declares, and no other.
        fixed = stage.dtype is not None or (given is not None and is_device_function(given))
        op, accumulator, result = self._fold(
            stage.op, made if stage.dtype is None else stage.dtype, fixed
        )
        if given is None and len(self._inputs.items) > 1:
            bound = bind_named(first.name, scope, accumulator)[0]
        elif given is not None and made != accumulator:
            if is_device_function(given):
                raise TypeError(
                    f"the stage `{name}` accumulates in {accumulator}, but its map writes {made}"
                )
            bound = bind_named(given, scope, accumulator)[0]
        self.stages.add(op, bound, accumulator)
        self._results.append((name, result))

    def _item_map(self, given: OperatorLike, dtype: DType | None) -> LastMap:
        bound, made = bind_named(given, self._scope("`map`"), dtype)
        dtype = unwrap(given)[0]._returns if dtype is None else dtype
        return LastMap(
            bound, made, _narrowed(made, self._inputs.items[0][1]) if dtype is None else dtype
        )

    def _line_map(self, given: OperatorLike | None, dtype: DType | None) -> LastMap:
        if given is None:
            return LastMap(None, None, self._results[-1][1] if dtype is None else dtype)
        bound, made = bind_named(given, self._scope("`line`", of_line=True), dtype)
        dtype = unwrap(given)[0]._returns if dtype is None else dtype
        return LastMap(bound, made, made if dtype is None else dtype)


_programs: dict[object, Program] = {}
forget = _programs.clear


def _identity(given: Any) -> object:
    """What an operator means on every call. It raises LookupError if that may vary."""
    if isinstance(given, Operator):
        return _identity(given._code), given._options, given._state
    if (
        given is None
        or isinstance(given, str | OpKind | np.ufunc)
        or given is np.argmax
        or given is np.argmin
    ):
        return given
    if type(given) is FunctionType and not (meaning := meaning_of(given)).arrays:
        return FunctionType, meaning.digest
    raise LookupError


def program_of(
    inputs: InputTypes,
    stages: dict[str, Stage],
    maps: tuple[OperatorLike | None, OperatorLike | None],
    dtypes: tuple[DType | None, DType | None],
) -> Program:
    try:
        parts = [(name, _identity(s.op), _identity(s.map), s.dtype) for name, s in stages.items()]
        key = inputs, tuple(parts), _identity(maps[0]), _identity(maps[1]), dtypes
    except LookupError:
        return Program(inputs, stages, maps, dtypes)
    found = _programs.get(key)
    if found is None:
        if len(_programs) >= _MAX_PROGRAMS:
            forget()
        found = _programs[key] = Program(inputs, stages, maps, dtypes)
    return found
