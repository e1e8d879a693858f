"""A traced call is a program of launches, which XLA runs through jax.ffi and python/src/xla.cpp."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .. import _core
from .._algorithms.transform import copy
from .._arrays import operands
from .._arrays.libraries import Shape, is_device_array
from .._types import I64, U8, DType, as_dtype
from . import recipes, trees
from .batching import whole_batch
from .recipes import Recipe
from .rehearsal import Abstract, Rehearsal, replaced

_ALIGNMENT = 256
# Their results of 64-bit integers are indices or counts.
_COUNTING = {
    *("argmin", "argmax", "argsort", "lexsort", "argpartition", "topk", "searchsorted"),
    *("nonzero", "argwhere", "unique", "bincount", "histogram"),
}

jax.ffi.register_ffi_target("warpfold", _core.XLA_HANDLER, "cpu" if _core.simulating() else "CUDA")


class _Staged(NamedTuple):
    key: int
    result: Any
    buffers: list[int]  # that hold the result
    outputs: list[Any]  # of the custom call: those, and the scratch memory


def _narrowed(rehearsal: Rehearsal, x: Abstract, counts: bool) -> Abstract:
    """In the type that JAX has for it, which without 64-bit types is a shorter one."""
    dtype = as_dtype(jax.dtypes.canonicalize_dtype(x.dtype))
    if dtype == x.dtype:
        return x
    if not counts or x.dtype != I64:
        raise TypeError(
            f"the result has {x.dtype} values, but JAX holds only {dtype}: give a `dtype`, or call "
            "jax.config.update('jax_enable_x64', True)"
        )
    made = rehearsal.empty(x.shape, dtype)
    copy(_core.array(x), _core.array(made))
    return made


@cache
def _stage(text: str, given: tuple[tuple[Shape, DType], ...], arch: int, wide: bool) -> _Staged:
    recipe, program = recipes.read(text), _core.XlaProgram()
    rehearsal = Rehearsal(program)
    result = rehearsal.run(recipe, given)
    counts = recipe.name in _COUNTING and all(math.prod(shape) < 2**31 for shape, _ in given)
    result = replaced(result, {x: _narrowed(rehearsal, x, counts) for x in operands.leaves(result)})

    returned = list(dict.fromkeys(x.buffer for x in operands.leaves(result)))
    own = [*range(len(given)), *returned]
    places, end = [(0, 0)], program.temp_bytes
    for x in rehearsal.buffers:
        if x.buffer in own:
            places.append((own.index(x.buffer), 0))
        else:
            end += -end % _ALIGNMENT
            places.append((len(own), end))
            end += x.nbytes
    program.places = places
    program.sizes = [*(rehearsal.buffers[i].nbytes for i in own), end]
    # The same call has the same key in any process, so JAX's cache on disk can hold it.
    digest = hashlib.sha256(repr((text, given, arch, wide, returned, end)).encode()).digest()
    program.publish(key := int.from_bytes(digest[:8], signed=True))

    shown = [(rehearsal.buffers[i].shape, rehearsal.buffers[i].dtype) for i in returned]
    return _Staged(
        key, result, returned, [jax.ShapeDtypeStruct(*x) for x in (*shown, ((end,), U8))]
    )


def _staged(recipe: Recipe, arrays: Sequence[Any]) -> _Staged:
    given = tuple((x.shape, as_dtype(x.dtype)) for x in arrays)
    return _stage(recipe.text, given, _core.device_arch(), jax.config.jax_enable_x64)


def _launch(recipe: Recipe, arrays: Sequence[Any]) -> list[Any]:
    """The arrays of the result."""

    @jax.custom_batching.custom_vmap  # type: ignore[untyped-decorator]
    def call(*arrays: Any) -> list[Any]:
        staged = _staged(recipe, arrays)
        made = jax.ffi.ffi_call("warpfold", staged.outputs)(*arrays, program=np.int64(staged.key))
        whole = dict(zip(staged.buffers, made, strict=False))
        parts = operands.leaves(staged.result)
        return [whole[x.buffer] if x.row is None else whole[x.buffer][x.row] for x in parts]

    @call.def_vmap  # type: ignore[untyped-decorator]
    def batch(count: int, batched: list[bool], *given: Any) -> tuple[list[Any], list[bool]]:
        def one(taken: Sequence[Any]) -> list[Any]:
            parts = iter(taken)
            return [next(parts) if b else x for x, b in zip(given, batched, strict=True)]

        batches = [x for x, b in zip(given, batched, strict=True) if b]
        examples = one([jax.ShapeDtypeStruct(x.shape[1:], x.dtype) for x in batches])
        whole = whole_batch(recipe, examples, (), batched)
        if whole is None:
            results = jax.lax.map(lambda taken: _launch(recipe, one(taken)), batches)
        else:
            results = _launch(whole.recipe, whole.arrays(given, batched, count, jnp.broadcast_to))
        return results, [True] * len(results)

    return call(*arrays)  # type: ignore[no-any-return]


def _is_array(x: Any) -> bool:
    if not isinstance(x, jax.Array) and is_device_array(x):
        raise TypeError(f"a call that JAX traces takes only its arrays, not a {type(x)}")
    return isinstance(x, jax.Array)


def trace(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    given = recipes.by_parameter(name, *(trees.describe(x, _is_array) for x in (args, kwargs)))
    recipe, arrays, _ = recipes.separate(name, given, _is_array, lambda _: False)
    if recipe.written:
        raise ValueError("JAX's arrays are read-only, so they cannot be given as outputs")
    result = _staged(recipe, arrays).result
    return replaced(
        result, dict(zip(operands.leaves(result), _launch(recipe, arrays), strict=True))
    )
