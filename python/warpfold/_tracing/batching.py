"""Turns a call on each of a batch into one call on the whole batch, where its axes allow that."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .recipes import Recipe
from .trees import describe

# The parameters whose arrays are items, and so can all get an axis for the batch.
_ITEMS = {"a", "x", "inputs", "values", "where"}
_SEVERAL_AXES = {
    *("sum", "prod", "min", "max", "any", "all", "mean", "var", "std", "reduce", "reduce_map"),
    *("softmax", "log_softmax", "logsumexp", "rms_norm", "layer_norm", "median", "nanmedian"),
}
_ONE_AXIS = {
    *("argmin", "argmax", "scan", "cumsum", "cumprod", "rolling"),
    *("sort", "argsort", "topk", "partition", "argpartition"),
}
# These take offsets or labels along an axis of several.
_IN_ROWS = {"reduce", "scan", "argmin", "argmax"}
_NEVER = "keys", "per_line", "line_k"


class Batched(NamedTuple):
    """The arrays in `items` are to have the batch in front of `rank` dimensions."""

    recipe: Recipe
    items: list[int]
    rank: int

    def arrays(
        self,
        given: Sequence[Any],
        batched: Sequence[bool],
        count: int,
        broadcast: Callable[..., Any],
    ) -> list[Any]:
        """Those of the one call. Each that is `batched` has its `count` examples along axis 0."""
        arrays = list(given)
        for i in self.items:
            x = given[i] if batched[i] else broadcast(given[i], (count, *given[i].shape))
            arrays[i] = x[(slice(None), *[None] * (self.rank + 1 - x.ndim))]
        return arrays


def _shifted_axis(name: str, given: dict[str, Any], rank: int) -> Any:
    """None if no axis says the same of the batch."""
    axis = given["axis"]
    if given.get("offsets") is not None or given.get("labels") is not None:
        in_rows = name in _IN_ROWS and getattr(given.get("labels"), "ndim", 1) == 1
        return (axis or 0) % rank + 1 if in_rows else None
    if axis is None:
        return tuple(range(1, rank + 1)) if name in _SEVERAL_AXES else 1 if rank == 1 else None
    if isinstance(axis, tuple):
        return tuple(d % rank + 1 for d in axis)
    return axis % rank + 1


def whole_batch(
    recipe: Recipe, examples: Sequence[Any], sizes: Sequence[Any], batched: Sequence[bool]
) -> Batched | None:
    """`examples` have the shapes of one call's arrays. None means a call for each of the batch."""
    name = recipe.name
    items = [i for i, key in recipe.parameters.items() if key in _ITEMS]
    others_batched = any(is_batched and i not in items for i, is_batched in enumerate(batched))
    if others_batched or recipe.written or not items:
        return None
    rank = max(len(examples[i].shape) for i in items)
    if name == "transform":
        return Batched(recipe, items, rank)
    given = recipe.every_argument(examples, sizes)
    unserved = any(given.get(key) is not None for key in _NEVER)
    if name not in _SEVERAL_AXES | _ONE_AXIS or unserved or rank == 0:
        return None
    axis = _shifted_axis(name, given, rank)
    if axis is None:
        return None
    trees = recipe.trees | {"axis": describe(axis, lambda _: False)}
    return Batched(Recipe(name, trees), items, rank)
