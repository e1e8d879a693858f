"""Every traced call is one PyTorch operator, `warpfold::call`, whose recipe says which."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch._dynamo.exc import Unsupported

from .. import _core
from .._arrays import operands
from .._arrays.libraries import LOST_GRADIENT, is_device_array, torch_records
from .._replay import FUNCTIONS
from .._types import as_dtype
from . import dynamo, recipes, trees
from .batching import whole_batch
from .recipes import Recipe
from .rehearsal import Abstract, Rehearsal, replaced
from .shapes import RULES

# For a size that depends on data, and so has no example.
_ANY_SIZE = 1 << 16

_library = torch.library.Library("warpfold", "DEF")
_library.define(
    "call(str recipe, Tensor[] arrays, SymInt[] sizes) -> Tensor[]",
    tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout),
)
_call = torch.ops.warpfold.call.default

torch.compiler.assume_constant_result(trees.pickled)


def _run(text: str, arrays: list[Any], sizes: list[int]) -> list[Any]:
    """The new arrays of the result, and then changed copies of those that the call writes."""
    recipe = recipes.read(text)
    arrays = [x.clone() if i in recipe.written else x for i, x in enumerate(arrays)]
    before = _core.leave_memory_to_caller(True)
    try:
        result = recipe.run(_core.call_or_replay, arrays, sizes)
    finally:
        _core.leave_memory_to_caller(before)
    written = [arrays[i] for i in recipe.written]
    new = [x for x in operands.leaves(result) if all(x is not given for given in written)]
    # An operator's results must not share memory, as the rows of indices do.
    return [x.clone() if recipe.name == "nonzero" else x for x in new] + written


def _example(size: Any) -> int:
    """Unlike `int`, this does not tie the graph to the value."""
    hint = size.node.hint if isinstance(size, torch.SymInt) else size
    return _ANY_SIZE if hint is None else int(hint)


def _rehearse(recipe: Recipe, arrays: Sequence[Any], sizes: Sequence[Any]) -> tuple[Any, list[Any]]:
    """The result, and its arrays that are new."""
    given = [(tuple(map(_example, x.shape)), as_dtype(x.dtype)) for x in arrays]
    result = Rehearsal().run(recipe, given, [*map(_example, sizes)])
    return result, [x for x in operands.leaves(result) if x.buffer >= len(arrays)]


def _shapes(
    recipe: Recipe, arrays: list[Any], sizes: list[Any], result: Any
) -> dict[Abstract, tuple[Any, ...]]:
    given = recipe.every_argument(arrays, sizes)
    shapes = RULES[recipe.name](given, lambda *each: tuple(torch.broadcast_shapes(*each)))
    parts = zip(result if len(shapes) > 1 else [result], shapes, strict=True)
    return {x: shape for part, shape in parts for x in operands.leaves(part)}


def _fake(text: str, arrays: list[Any], sizes: list[Any]) -> list[Any]:
    recipe = recipes.read(text)
    result, new = _rehearse(recipe, arrays, sizes)
    shapes = _shapes(recipe, arrays, sizes, result)
    made = []
    for x in new:
        assert tuple(map(_example, shapes[x])) == x.shape, f"the shape rule of {recipe.name}"
        if not hasattr(torch, x.dtype.name):
            raise TypeError(f"PyTorch has no tensors of {x.dtype}")
        made.append(arrays[0].new_empty(shapes[x], dtype=getattr(torch, x.dtype.name)))
    return made + [arrays[i].clone() for i in recipe.written]


def _vmap(
    info: Any, in_dims: Any, text: str, arrays: list[Any], sizes: list[Any]
) -> tuple[list[Any], list[int]]:
    dims, count = in_dims[1], info.batch_size
    arrays = [x if d is None else x.movedim(d, 0) for x, d in zip(arrays, dims, strict=True)]

    def one(index: int) -> list[Any]:
        return [x if d is None else x[index] for x, d in zip(arrays, dims, strict=True)]

    batched = [d is not None for d in dims]
    whole = whole_batch(recipes.read(text), one(0), sizes, batched)
    if whole is None:
        each = [_call(text, one(index), sizes) for index in range(count)]
        results = [torch.stack(parts) for parts in zip(*each, strict=True)]
    else:
        arrays = whole.arrays(arrays, batched, count, torch.broadcast_to)
        results = _call(whole.recipe.text, arrays, sizes)
    return results, [0] * len(results)


_library.impl("call", _run, "CompositeExplicitAutograd")
torch.library.register_fake("warpfold::call", _fake, lib=_library)
torch.library.register_vmap("warpfold::call", _vmap, lib=_library)


def _is_tensor(x: Any) -> bool:
    return isinstance(x, torch.Tensor)


def _is_leaf(x: Any) -> bool:
    """A tensor, a symbolic number, or an array of another library, which must not be copied."""
    kinds = torch.Tensor, torch.SymInt, torch.SymFloat, torch.fx.Proxy, _core.Array
    if isinstance(x, kinds) or (isinstance(x, np.ndarray) and torch.compiler.is_dynamo_compiling()):
        return True
    return not torch.compiler.is_dynamo_compiling() and is_device_array(x)


def _is_foreign(leaf: Any) -> bool:
    symbolic = torch.SymInt, torch.SymFloat
    return not (leaf is None or isinstance(leaf, (torch.Tensor, int, float, str, *symbolic)))


def _settled(parameter: str, x: Any) -> Any:
    """Ties the graph to a symbol's value, if an operator or a shape rule cannot take a symbol."""
    if isinstance(x, torch.SymInt) and parameter == "axis":
        return int(x)
    return float(x) if isinstance(x, torch.SymFloat) else x


def _record(name: str, args: Any, kwargs: Any) -> Any:
    given = {
        key: trees.with_leaves(tree, partial(_settled, key))
        for key, tree in recipes.by_parameter(name, args, kwargs).items()
    }
    recipe, arrays, sizes = recipes.separate(
        name, given, _is_tensor, lambda x: isinstance(x, torch.SymInt)
    )
    if torch.is_grad_enabled() and any(x.requires_grad for x in arrays):
        raise TypeError(LOST_GRADIENT)
    if not _core.simulating() and any(x.is_cpu for x in arrays):
        raise TypeError("a tensor is in host memory, but a GPU array is needed: use tensor.cuda()")
    result, new = _rehearse(recipe, arrays, sizes)
    made = _call(recipe.text, arrays, sizes)
    for i, changed in zip(recipe.written, made[len(new) :], strict=True):
        arrays[i].copy_(changed)
    written = {x: arrays[x.buffer] for x in operands.leaves(result) if x.buffer < len(arrays)}
    return replaced(result, dict(zip(new, made, strict=False)) | written)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _eagerly(name: str, args: Any, kwargs: Any) -> Any:
    return _core.call_or_replay(FUNCTIONS[name], args, kwargs)


@torch.compiler.disable  # type: ignore[untyped-decorator]
def _in_graph(name: str, args: Any, kwargs: Any) -> Any:
    tensors = filter(_is_tensor, trees.leaves(("call", args, kwargs)))
    if not torch_records(torch) and all(type(x) in _PLAIN for x in tensors):
        return _eagerly(name, trees.build(args), trees.build(kwargs))
    try:
        return _record(name, args, kwargs)
    except (TypeError, ValueError, RuntimeError) as error:
        if torch._guards.TracingContext.try_get() is None or torch.compiler.is_exporting():
            raise
        # Unless the graph must be whole, Dynamo then leaves the call out of it.
        raise Unsupported(f"warpfold.{name}: {error}") from error


_PLAIN = torch.Tensor, torch.nn.Parameter


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def warpfold_call(name: str, args: Any, kwargs: Any) -> Any:
    """Dynamo puts it in its graph as it is. Later tracers look inside, and find the operator."""
    return _in_graph(name, args, kwargs)


def trace(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    compiling = torch.compiler.is_dynamo_compiling()
    parts_of = dynamo.function_parts if compiling else trees.function_parts
    described = [trees.describe(given, _is_leaf, parts_of) for given in (args, kwargs)]
    leaves = trees.leaves(("call", *described))
    foreign = [leaf for leaf in leaves if _is_foreign(leaf)]
    if not foreign and any([_is_tensor(leaf) for leaf in leaves]):
        return (warpfold_call if compiling else _record)(name, *described)
    if compiling or not any(map(_is_tensor, leaves)):
        return _eagerly(name, args, kwargs)
    raise TypeError(f"a call that PyTorch traces takes only tensors, not a {type(foreign[0])}")
