"""Rewrites Numba's IR of an operator and its helpers, before types are inferred.

Arithmetic becomes calls of arithmetic.py, and each call of a helper gets one argument for each
parameter. Whatever is left to Numba gets its operands back in Numba's own types.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from . import steps
from .arithmetic import Arithmetic, is_arithmetic
from .frontend import (
    MARK,
    USES_MLIR,
    UnsupportedError,
    analysis,
    ir,
    ir_utils,
    rewrites,
    types,
    untyped_passes,
)
from .helpers import Dispatcher, Helper, Partial
from .steps import Operation, RunTimeNumber, Step

_UNKNOWN = object()
_NAMES = (ir.Const, ir.Global, ir.FreeVar)
# numba-cuda-mlir lacks these, so they are called now, and their attributes become constants.
_LIMITS = (np.finfo, np.iinfo) if USES_MLIR else ()
_NAMESPACES = (ModuleType, *_LIMITS)
_SUBSTITUTED = (int, float, RunTimeNumber, Helper, Partial)


class _Function:
    """Rewrites the blocks of one function."""

    def __init__(self, func_ir: Any, signatures: Any, variables: dict[str, Any]) -> None:
        self._ir, self._signatures, self._variables = func_ir, signatures, variables
        self._definitions = ir_utils.build_definitions(func_ir.blocks)
        self._arguments: list[Any] = []
        # What each variable is known to hold is found first, since statements are changed in place.
        self._known = {name: self._resolve(name, set()) for name in self._definitions}

    def _resolve(self, name: str, visited: set[str]) -> Any:
        found = self._definitions.get(name, ())
        if len(found) != 1 or name in visited:
            return _UNKNOWN
        (value,) = found
        if isinstance(value, _NAMES):
            return value.value
        if isinstance(value, ir.Var):
            return self._resolve(value.name, visited | {name})
        if isinstance(value, ir.Expr) and value.op == "getattr":
            owner = self._resolve(value.value.name, visited | {name})
            if isinstance(owner, _NAMESPACES):
                return getattr(owner, value.attr, _UNKNOWN)
        if isinstance(value, ir.Expr) and value.op == "call" and len(value.args) == 1:
            function, given = (
                self._resolve(x.name, visited | {name}) for x in (value.func, *value.args)
            )
            if any(function is each for each in _LIMITS) and isinstance(given, type | np.dtype):
                return function(given)
        return _UNKNOWN

    def rewrite(self) -> None:
        for label in sorted(self._ir.blocks):
            block = self._ir.blocks[label]
            self._scope, statements = block.scope, block.body
            self._body: list[Any] = []
            self._iterator = None
            if label == min(self._ir.blocks):
                statements = self._take_arguments(statements)
            for statement in statements:
                self._loc = statement.loc
                self._statement(statement)
            block.body = self._body
        self._drop_unused_names()
        self._ir._definitions = ir_utils.build_definitions(self._ir.blocks)

    def _drop_unused_names(self) -> None:
        """Those of the functions that were replaced. Each statement costs time in every pass."""
        blocks = self._ir.blocks.values()
        counts = Counter(x.name for block in blocks for s in block.body for x in s.list_vars())
        for block in blocks:
            block.body = [
                s
                for s in block.body
                if not (isinstance(s, ir.Assign) and isinstance(s.value, _NAMES))
                or counts[s.target.name] > 1
            ]

    # Writing statements.

    def _assign(self, value: Any) -> Any:
        target = self._scope.redefine("$wf", self._loc)
        self._body.append(ir.Assign(value, target, self._loc))
        return target

    def _global(self, value: Any) -> Any:
        return self._assign(ir.Global("value", value, self._loc))

    def _step(self, step: Step, *arguments: Any) -> Any:
        return ir.Expr.call(self._global(Operation(step)), [*arguments], (), self._loc)

    def _through(self, step: Step, *arguments: Any) -> Any:
        return self._assign(self._step(step, *arguments))

    def _plain(self, variable: Any) -> Any:
        known = self._known.get(variable.name, _UNKNOWN)
        if known is not _UNKNOWN and not _has_python_numbers(known):
            return variable
        return self._through(Arithmetic.plain, variable)

    def _loaded(self, value: Any) -> Any:
        """An expression for a value that is known now."""
        if isinstance(value, Helper):
            return ir.Global(value.name, value.general(False), self._loc)
        if isinstance(value, Partial):
            return ir.Const(None, self._loc)
        if not _has_python_numbers(value) or isinstance(value, RunTimeNumber):
            return ir.Global("value", value, self._loc)
        if not isinstance(value, tuple):
            return ir.Global("value", steps.PythonNumber(value), self._loc)
        # Numba takes no integer beyond 64 bits, and the step needs none.
        return self._step(partial(steps.constant, value), self._global(_without_integers(value)))

    # Reading them.

    def _take_arguments(self, statements: list[Any]) -> list[Any]:
        """Converts the arguments to their declared types, and returns the other statements."""
        if not self._signatures:
            return statements
        taken = [s for s in statements if isinstance(getattr(s, "value", None), ir.Arg)]
        self._loc = statements[0].loc
        self._arguments = [self._assign(statement.value) for statement in taken]
        for place, statement in enumerate(taken):
            step = partial(steps.declared, self._signatures, place)
            value = self._step(step, self._arguments[place], *self._arguments)
            self._body.append(ir.Assign(value, statement.target, self._loc))
        return [s for s in statements if not isinstance(getattr(s, "value", None), ir.Arg)]

    def _statement(self, statement: Any) -> None:
        if isinstance(statement, ir.Assign):
            statement.value = self._value(statement.value, statement.target)
            kind = self._variables.get(statement.target.unversioned_name)
            if kind is not None:
                value = self._assign(statement.value)
                statement.value = self._step(partial(steps.as_declared, kind), value)
        elif isinstance(statement, ir.Raise | ir.StaticRaise | ir.DynamicRaise):
            # It is refused when it is typed, so one in a branch that Numba removes does no harm.
            reason = "an operator cannot raise an exception"
            self._through(partial(steps.refuse, reason))
        elif isinstance(statement, ir.SetItem | ir.StaticSetItem | ir.SetAttr):
            for part in ("index", "index_var", "value"):
                if isinstance(getattr(statement, part, None), ir.Var):
                    setattr(statement, part, self._plain(getattr(statement, part)))
        elif isinstance(statement, ir.Print):
            statement.args = [*map(self._plain, statement.args)]
        self._body.append(statement)

    def _value(self, value: Any, target: Any) -> Any:
        known: Any = value.value if isinstance(value, _NAMES) else _UNKNOWN
        if isinstance(value, ir.Expr) and value.op == "getattr":
            owner = self._known.get(value.value.name)
            if isinstance(owner, _NAMESPACES):
                known = getattr(owner, value.attr, _UNKNOWN)
        if isinstance(self._known.get(target.name), _LIMITS):
            return ir.Const(None, self._loc)
        if known is ir.UNDEFINED:
            return self._step(partial(steps.refuse, f"the name {value.name!r} is not defined"))
        if MARK in getattr(getattr(known, "py_func", None), "__globals__", ()):
            # An inner function that is passed on.
            return ir.Global(value.name, Dispatcher(known.py_func, True), self._loc)
        if isinstance(known, Helper | Partial | np.floating) or _has_python_numbers(known):
            return self._loaded(known)
        return self._expression(value) if isinstance(value, ir.Expr) else value

    def _expression(self, e: Any) -> Any:
        if any(x.is_temp and x.name not in self._definitions for x in e.list_vars()):
            # Numba has lost the value on its way from the bytecode.
            raise UnsupportedError("an operator cannot use `:=` in this place", loc=self._loc)
        if e.op in ("binop", "inplace_binop") and is_arithmetic(e.fn):
            if any(isinstance(self._known.get(x.name), str) for x in (e.lhs, e.rhs)):
                return e
            return self._step(partial(steps.calling, e.fn), e.lhs, e.rhs)
        if e.op == "unary" and is_arithmetic(e.fn):
            return self._step(partial(steps.calling, e.fn), e.value)
        if e.op == "call":
            return self._call(e)
        if e.op == "getitem":
            return self._step(steps.subscript, e.value, e.index)
        if e.op == "static_getitem" and isinstance(e.index, RunTimeNumber):
            return self._step(steps.subscript, e.value, e.index_var)
        if e.op == "static_getitem" and e.index_var is not None:
            e.index_var = self._plain(e.index_var)
        elif e.op == "unary":
            e.value = self._plain(e.value)
        elif e.op == "getattr":
            known = self._known.get(e.value.name, _UNKNOWN)
            if known is _UNKNOWN or _has_python_numbers(known):
                e.value = self._through(steps.attribute_owner, e.value)
            if e.attr in ("shape", "size", "ndim", "strides", "itemsize"):
                return self._step(steps.extent, self._assign(e), e.value)
        elif e.op == "getiter":
            e.value = self._through(steps.iterable, e.value)
        elif e.op == "iternext":
            self._iterator = e.value
        elif e.op == "pair_first":
            return self._step(steps.looped, self._assign(e), self._iterator)
        elif e.op == "cast" and self._signatures:
            step = partial(steps.declared, self._signatures, None)
            e.value = self._through(step, e.value, *self._arguments)
        elif e.op == "build_list":
            e.items = [*map(self._plain, e.items)]
        return e

    def _call(self, e: Any) -> Any:
        function = self._known.get(e.func.name, _UNKNOWN)
        arguments, keywords = list(e.args), dict(e.kws)
        if isinstance(function, Partial):
            while isinstance(function, Partial):
                arguments[:0] = [self._assign(self._loaded(x)) for x in function.arguments]
                bound = {n: self._assign(self._loaded(x)) for n, x in function.keywords.items()}
                function, keywords = function.function, bound | keywords
            e.func = self._assign(self._loaded(function))

        if isinstance(function, Helper):
            return self._helper_call(function, arguments, keywords, e.vararg)
        if is_arithmetic(function) and not keywords:
            if e.vararg is None:
                return self._step(partial(steps.calling, function), *arguments)
            return self._step(partial(steps.calling_unpacked, function), *arguments, e.vararg)
        if function is round and set(keywords) == {"ndigits"} and e.vararg is None:
            return self._step(partial(steps.calling, round), *arguments, keywords["ndigits"])

        passed: Callable[[Any], Any] = self._plain
        if function is enumerate or function is zip:
            passed = partial(self._through, steps.iterable)
        elif USES_MLIR and getattr(function, "__module__", None) == "cmath":
            passed = partial(self._through, steps.inexact)
        elif _takes_any_number(function):
            passed = _unchanged
        elif function is _UNKNOWN and not self._is_method(e.func):
            # A function that was passed as an argument is most often a helper.
            passed = partial(self._through, steps.for_callee, e.func)
        e.args = [*map(passed, arguments)]
        e.kws = [(name, passed(value)) for name, value in keywords.items()]
        e.vararg = e.vararg and passed(e.vararg)
        converts = function is np.uint64 or function is types.uint64
        return self._step(steps.taken, self._assign(e)) if converts else e

    def _is_method(self, function: Any) -> bool:
        found = self._definitions.get(function.name, ())
        return any(getattr(value, "op", None) == "getattr" for value in found)

    def _helper_call(
        self, helper: Helper, arguments: list[Any], keywords: dict[str, Any], unpacked: Any
    ) -> Any:
        parameters = helper.signature.parameters.values()
        if unpacked is not None:
            open_ended = any(
                p.kind is p.VAR_POSITIONAL or (p.default is not p.empty and p.kind < p.KEYWORD_ONLY)
                for p in parameters
            )
            if open_ended:
                general = helper.general(True)
                if general is None:
                    reason = f"{helper.name} has keyword-only parameters, so it cannot take *args"
                    raise UnsupportedError(reason, loc=self._loc)
                return ir.Expr.call(
                    self._global(general), arguments, [*keywords.items()], self._loc, unpacked
                )
            count = sum(p.kind < p.VAR_POSITIONAL and p.name not in keywords for p in parameters)
            count -= len(arguments)
            items = self._assign(ir.Expr.exhaust_iter(unpacked, count, self._loc))
            places = [ir.Expr.static_getitem(items, i, None, self._loc) for i in range(count)]
            arguments += map(self._assign, places)

        try:
            bound = helper.signature.bind(*arguments, **keywords).arguments
        except TypeError as error:
            reason = f"the arguments do not fit {helper.name}{helper.signature}: {error}"
            return self._step(partial(steps.refuse, reason))
        values, constants = {}, {}
        for p in parameters:
            if p.kind is p.VAR_POSITIONAL:
                value = ir.Expr.build_tuple([*bound.get(p.name, ())], self._loc)
            elif p.kind is p.VAR_KEYWORD:
                return self._step(partial(steps.refuse, f"{helper.name} cannot take **{p.name}"))
            else:
                value = bound[p.name] if p.name in bound else self._loaded(p.default)
                known = self._known.get(value.name) if p.name in bound else p.default
                if isinstance(known, _SUBSTITUTED) and not helper.signatures:
                    constants[p.name] = known
            values[p.name] = value if isinstance(value, ir.Var) else self._assign(value)
        ordered = [values[name] for name in helper.order]
        if not helper.inlined:
            ordered = [self._through(steps.recurring, value, *ordered) for value in ordered]
        return ir.Expr.call(self._global(helper.positional(constants)), ordered, (), self._loc)


def _has_python_numbers(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_has_python_numbers, value))
    return type(value) in (int, float, complex, RunTimeNumber)


def _takes_any_number(function: Any) -> bool:
    # Numba's later passes look for calls of these two, and for what they are called on.
    sought = function is bool or getattr(function, "__name__", "") == "literal_unroll"
    named_tuple = isinstance(function, type) and issubclass(function, tuple)
    return sought or named_tuple or isinstance(function, Operation)


def _unchanged(variable: Any) -> Any:
    return variable


def _without_integers(value: Any) -> Any:
    if not isinstance(value, tuple):
        return 0 if type(value) is int else value
    parts = [*map(_without_integers, value)]
    return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)


def _substitute(state: Any, constants: dict[str, Any]) -> None:
    """Puts constants in the place of parameters, and removes the branches that they rule out."""
    if not constants:
        return
    blocks = state.func_ir.blocks
    for statement in blocks[min(blocks)].find_insts(ir.Assign):
        value = statement.value
        if isinstance(value, ir.Arg) and value.name in constants:
            statement.value = ir.Global(value.name, constants[value.name], value.loc)
    state.func_ir._definitions = ir_utils.build_definitions(blocks)
    analysis.dead_branch_prune(state.func_ir, state.args)


@rewrites.register_rewrite("before-inference")
class _NumPySemantics(rewrites.Rewrite):  # type: ignore[misc]
    """Numba offers it every function in the process, and it changes only those that are marked."""

    def __init__(self, state: Any) -> None:
        function = state.func_ir.func_id.func
        helper = function.__globals__.get(MARK)
        # With no typing context it is an inner function, which is about to be merged into another.
        if helper is None or state.typingctx is None or hasattr(state.func_ir, MARK):
            return
        setattr(state.func_ir, MARK, True)
        _substitute(state, getattr(function, MARK, {}))
        # An inner function that is passed on can capture constants only while they look like ones.
        untyped_passes.MakeFunctionToJitFunction().run_pass(state)
        declared = (helper.signatures, helper.variables) if helper.owns(function) else ((), {})
        _Function(state.func_ir, *declared).rewrite()

    def match(self, *arguments: Any) -> bool:
        return False
