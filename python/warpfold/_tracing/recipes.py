"""A call without its arrays, as the JSON that a framework's graph holds. docs/formats.md has it."""

import inspect
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from .._replay import FUNCTIONS
from .trees import IsLeaf, build, leaves, with_leaves

_FORMAT = 1
_WRITTEN = "out", "line_out", "out_count"
_VARIADIC = inspect.Parameter.VAR_POSITIONAL
Arguments = dict[str, Any]


@dataclass(frozen=True)
class Slot:
    """Stands for an array, or for an integer that the framework knows only as a symbol."""

    kind: str
    index: int


@cache
def signature(name: str) -> inspect.Signature:
    return inspect.signature(FUNCTIONS[name])


def by_parameter(name: str, args: Any, kwargs: Any) -> Arguments:
    """From the trees of a call's arguments, a tree for each parameter that is given."""
    keywords = {entry[1]: entry[2] for entry in kwargs[1:]}
    bound = signature(name).bind(*args[1:], **keywords).arguments
    return {
        key: ("tuple", *tree) if signature(name).parameters[key].kind is _VARIADIC else tree
        for key, tree in bound.items()
    }


class Recipe:
    def __init__(self, name: str, trees: Arguments) -> None:
        self.name, self.trees = name, trees
        slots = {key: [x for x in leaves(t) if isinstance(x, Slot)] for key, t in trees.items()}
        # Each call gets the same objects for these, so that the extension can replay it.
        self._constants = {key: build(trees[key]) for key in trees if not slots[key]}
        # For each array, the parameter that it belongs to.
        self.parameters = {
            slot.index: key for key in slots for slot in slots[key] if slot.kind == "array"
        }
        self.written = [i for i, key in sorted(self.parameters.items()) if key in _WRITTEN]

    @property
    def text(self) -> str:
        stored = {"format": _FORMAT, "function": self.name, "arguments": self.trees}
        return json.dumps(stored, default=lambda slot: {slot.kind: slot.index})

    def arguments(self, arrays: Sequence[Any], sizes: Sequence[Any] = ()) -> Arguments:
        def filled(x: Any) -> Any:
            if not isinstance(x, Slot):
                return x
            return (arrays if x.kind == "array" else sizes)[x.index]

        given = (key for key in self.trees if key not in self._constants)
        return self._constants | {key: build(with_leaves(self.trees[key], filled)) for key in given}

    def every_argument(self, arrays: Sequence[Any], sizes: Sequence[Any] = ()) -> Arguments:
        """With the defaults too."""
        defaults = {key: p.default for key, p in signature(self.name).parameters.items()}
        return defaults | self.arguments(arrays, sizes)

    def run(self, call: Callable[..., Any], arrays: Sequence[Any], sizes: Sequence[int]) -> Any:
        """By `call(function, args, kwargs)`."""
        arguments: Any = self.arguments(arrays, sizes)
        bound = inspect.BoundArguments(signature(self.name), arguments)
        return call(FUNCTIONS[self.name], bound.args, bound.kwargs)


def separate(
    name: str, trees: Arguments, is_array: IsLeaf, is_size: IsLeaf
) -> tuple[Recipe, list[Any], list[Any]]:
    """The recipe, the arrays and the symbolic sizes."""
    found: dict[str, list[Any]] = {"array": [], "size": []}

    def taken(x: Any) -> Any:
        kind = "array" if is_array(x) else "size" if is_size(x) else None
        if kind is None:
            return x
        found[kind].append(x)
        return Slot(kind, len(found[kind]) - 1)

    recipe = Recipe(name, {key: with_leaves(tree, taken) for key, tree in trees.items()})
    return recipe, found["array"], found["size"]


def _tree(stored: Any) -> Any:
    if isinstance(stored, dict):
        return Slot(*next(iter(stored.items())))
    return tuple(map(_tree, stored)) if isinstance(stored, list) else stored


@lru_cache(1024)
def read(text: str) -> Recipe:
    stored = json.loads(text)
    if stored["format"] != _FORMAT or stored["function"] not in FUNCTIONS:
        raise ValueError("this call was traced with a later release of Warpfold")
    return Recipe(stored["function"], {key: _tree(t) for key, t in stored["arguments"].items()})
