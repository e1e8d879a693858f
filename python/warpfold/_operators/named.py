"""The maps of `reduce_map`, which take inputs and results by their names."""

import inspect
import keyword
import re
import types
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from .._types import BUILTINS, F32, F64, U8, DType, has_doubles, promote, widened
from . import Operator, OperatorLike, cxx, cxx_text, expressions, ufuncs
from .arguments import Argument
from .binding import (
    Bound,
    Signature,
    bind,
    bind_python,
    bound_to,
    compile_cxx,
    compile_ufunc,
    meaning_of,
    ufunc_of,
    unwrap,
)

_NAME = re.compile(r"(?!wf_|__|in[01]$)[A-Za-z_]\w*", re.ASCII)
_TAKEN = {"position", "length", "state", "Result", "INFINITY", "NAN"}


def check_name(name: object) -> None:
    """Names become parameters in C++, so only plain identifiers pass."""
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(
            f"{name!r} cannot name an input or a stage: use ASCII letters, digits and underscores, "
            "with no digit, wf_ or __ at the start, and not in0 or in1"
        )
    if name in _TAKEN or name in cxx.KEYWORDS or keyword.iskeyword(name):
        raise ValueError(f"{name!r} cannot name an input or a stage: it has a meaning of its own")


class Scope(NamedTuple):
    """What one map can see."""

    role: str  # as a message calls the map
    operands: int  # one for the first stage, which has no results to see
    arguments: tuple[Argument, ...]  # the first is what a ufunc gets
    hidden: dict[str, str]  # the names that it cannot use, and what they are
    single: bool  # the inputs ask for no more than float32

    def find(self, names: Iterable[str]) -> tuple[Argument, ...]:
        known = {argument.name: argument for argument in self.arguments}
        found = []
        for name in names:
            if name not in known:
                reason = self.hidden.get(name, "neither an input nor a stage")
                raise ValueError(
                    f"{self.role} uses `{name}`, which is {reason}. It can use: {', '.join(known)}"
                )
            found.append(known[name])
        return tuple(found)

    def signature(self, result: DType | None) -> Signature:
        """Arguments are found by their offsets, so the operands are mere bytes."""
        return Signature((U8,) * self.operands, result)

    def is_single(self, arguments: Iterable[Argument]) -> bool:
        return self.single and not any(has_doubles(argument.dtype) for argument in arguments)


def _mentioned(text: str, scope: Scope) -> list[str]:
    """The names in C++ text that are neither members nor functions."""
    names = {argument.name for argument in scope.arguments} | set(scope.hidden)
    words = ["", *cxx_text.tokens(text), ""]
    used = [
        (word, before)
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if word in names and before not in (".", "->") and after != "("
    ]
    # After a type, a name declares a variable of the text's own.
    declared = {
        w for w, before in used if before.isidentifier() and before not in ("return", "else")
    }
    return [*dict.fromkeys(word for word, _ in used if word not in declared)]


def _parameters(code: Any, scope: Scope) -> list[str]:
    if isinstance(code, types.BuiltinFunctionType):
        return [scope.arguments[0].name]
    known = {argument.name for argument in scope.arguments} | set(scope.hidden)
    names = []
    for each in inspect.signature(getattr(code, "py_func", code)).parameters.values():
        if each.default is not each.empty and (
            each.name not in known or each.kind == each.KEYWORD_ONLY
        ):
            break
        if each.kind not in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            raise TypeError(
                f"{scope.role} takes `{each}`, but needs a plain parameter for each name"
            )
        names.append(each.name)
    return names


def _text_result(op: Operator, text: str, scope: Scope, arguments: tuple[Argument, ...]) -> DType:
    """What the text returns. Braces alone make the type of its first argument."""
    usual = widened((arguments or scope.arguments)[0].dtype)
    operands = scope.signature(None).operands
    found = expressions.returned_types(
        cxx.Source(text, operands, usual, False, op._state_type, arguments)
    )
    if not found or any(dtype not in BUILTINS for dtype in found):
        return widened(found[0]) if len(found) == 1 else usual
    own = promote(*map(widened, found))
    return F32 if own == F64 and scope.is_single(arguments) else own


def _bind_ufunc(ufunc: np.ufunc, scope: Scope, result: DType | None) -> tuple[Bound, DType]:
    first = scope.arguments[0]
    loop = ufuncs.loop_of(ufunc, (widened(first.dtype),)) if ufunc.nin == 1 else None
    if loop is None or first[1:3] != (0, 0) or first.counts or "position" in scope.hidden:
        raise TypeError(
            f"{scope.role} cannot be numpy.{ufunc.__name__}: a ufunc gets one item of the first "
            "input. Write a function that names what it takes"
        )
    result = widened(loop.result) if result is None else result
    ufuncs.check_result(loop, result)
    signature = Signature((first.dtype, U8)[: scope.operands], result)
    return bound_to((loop, signature), (compile_ufunc, loop, signature)), result


def bind_named(
    given: OperatorLike, scope: Scope, result: DType | None
) -> tuple[Bound | int, DType]:
    """The map, and the type that it writes. Only a device function writes narrow floats."""
    op, code = unwrap(given)
    result = op._returns if result is None else result
    if op._name is not None:
        return bind(given, Signature((widened(scope.arguments[0].dtype),), result))
    result = None if result is None else widened(result)
    if (ufunc := ufunc_of(given)) is not None:
        return _bind_ufunc(ufunc, scope, result)
    if isinstance(code, str):
        arguments = scope.find(_mentioned(code, scope))
        result = _text_result(op, code, scope, arguments) if result is None else result
        task = compile_cxx, op, code, scope.signature(result), arguments
        return bound_to((code, op._options, *task[3:]), task, op._state), result
    arguments = scope.find(_parameters(code, scope) if callable(code) else ())
    meaning = meaning_of(code, len(arguments))
    return bind_python(op, meaning, scope.signature(result), arguments, scope.is_single(arguments))
