"""Arguments as trees of tagged tuples, whose leaves are arrays, numbers and strings.

A Python function is its code and the values that it reads. So an array that it captures is an
operand like any other. TorchDynamo traces `describe`, and thereby guards on all those values.
"""

import base64
import builtins
import functools
import pickle
from collections.abc import Callable
from types import CellType, CodeType, FunctionType
from typing import Any

import cloudpickle

from .._operators import DeviceCode, Operator
from .._operators.meaning import LIBRARY_MODULES, globals_read
from .._structs import named_tuple

IsLeaf = Callable[[Any], bool]
# Of a function: its code and annotations, pickled; its globals, cells, and both kinds of defaults.
Parts = tuple[str, str, dict[str, Any], tuple[Any, ...], Any, Any]


def pickled(value: Any) -> str:
    return base64.b64encode(cloudpickle.dumps(value)).decode()


def is_of_library(scope: dict[str, Any]) -> bool:
    """Whether a function with these globals is known by its name."""
    return scope.get("__name__", "").split(".")[0] in LIBRARY_MODULES


def names_read(code: CodeType, scope: dict[str, Any], hints: dict[str, Any]) -> list[str]:
    named_in_hints = [hint.split(".")[0] for hint in hints.values() if isinstance(hint, str)]
    names = dict.fromkeys([*globals_read(code), *named_in_hints, "__name__"])
    return [name for name in names if name in scope]


def function_parts(function: Any) -> Parts | None:
    code, scope, hints = function.__code__, function.__globals__, function.__annotations__
    if is_of_library(scope):
        return None
    values = {name: scope[name] for name in names_read(code, scope, hints)}
    cells = tuple(cell.cell_contents for cell in function.__closure__ or ())
    defaults = function.__defaults__, function.__kwdefaults__
    return pickled(code), pickled(hints), values, cells, *defaults


def _operator_parts(op: Operator) -> list[Any]:
    modules = [] if op._name is None else [(part.op_bytes, part.kind) for part in op._modules]
    state = op._state, op._state_type, op._state_alignment
    return [op._code, op._name, op._commutative, op._returns, state, modules]


def describe(
    x: Any,
    is_leaf: IsLeaf,
    parts_of: Callable[[Any], Parts | None] = function_parts,
    within: tuple[Any, ...] = (),
) -> Any:
    """`within` has the functions whose values are being described, for one that recurs."""

    def each(parts: Any, *inner: Any) -> list[Any]:
        return [describe(part, is_leaf, parts_of, (*within, *inner)) for part in parts]

    if x is None or type(x) in (bool, int, float, str) or is_leaf(x):
        return x
    if isinstance(x, tuple) and hasattr(x, "_fields"):
        return ("named", *each([x._fields, *x]))
    if isinstance(x, tuple | list):
        return ("tuple" if isinstance(x, tuple) else "list", *each(x))
    if isinstance(x, dict):
        return ("dict", *each([(name, x[name]) for name in x]))
    if isinstance(x, functools.partial):
        return ("partial", *each([x.func, x.args, x.keywords]))
    if isinstance(x, Operator):
        return ("operator", *each(_operator_parts(x)))
    for depth, outer in enumerate(within if isinstance(x, FunctionType) else ()):
        if outer is x:
            return ("outer", depth)
    parts = parts_of(x) if isinstance(x, FunctionType) else None
    return ("object", pickled(x)) if parts is None else ("function", *each(parts, x))


def leaves(tree: Any) -> list[Any]:
    if not isinstance(tree, tuple):
        return [tree]
    return [leaf for part in tree[1:] for leaf in leaves(part)]


def with_leaves(tree: Any, change: Callable[[Any], Any]) -> Any:
    if not isinstance(tree, tuple):
        return change(tree)
    return (tree[0], *(with_leaves(part, change) for part in tree[1:]))


def _unpickled(text: str) -> Any:
    return pickle.loads(base64.b64decode(text))


def _operator(*parts: Any) -> Operator:
    made = Operator(None)
    made._code, made._name, made._commutative, made._returns, state, modules = parts
    made._state, made._state_type, made._state_alignment = state
    made._modules = [DeviceCode(*module) for module in modules]
    made._note_parts()
    return made


def _function(parts: list[Any], within: tuple[Any, ...]) -> FunctionType:
    code, hints = map(_unpickled, parts[:2])
    cells = tuple(CellType() for _ in code.co_freevars)
    made = FunctionType(code, {"__builtins__": builtins}, None, None, cells)
    scope, values, defaults, keywords = (build(part, (*within, made)) for part in parts[2:])
    made.__globals__.update(scope)
    for cell, value in zip(cells, values, strict=True):
        cell.cell_contents = value
    made.__defaults__, made.__kwdefaults__, made.__annotations__ = defaults, keywords, hints
    return made


def build(tree: Any, within: tuple[Any, ...] = ()) -> Any:
    """The reverse of `describe`."""
    if not isinstance(tree, tuple):
        return tree
    tag, *parts = tree
    if tag == "function":
        return _function(parts, within)
    parts = [build(part, within) for part in parts]
    makers: dict[str, Callable[[], Any]] = {
        "tuple": lambda: tuple(parts),
        "list": lambda: parts,
        "dict": lambda: dict(parts),
        "named": lambda: named_tuple(parts[0], tuple(parts[1:])),
        "partial": lambda: functools.partial(parts[0], *parts[1], **parts[2]),
        "operator": lambda: _operator(*parts),
        "object": lambda: _unpickled(parts[0]),
        "outer": lambda: within[parts[0]],
    }
    return makers[tag]()
