"""The shapes of results, in the terms of the arguments' sizes, which may be symbols.

A rule takes every argument by name, and `common`, which broadcasts shapes. It gives one shape for
each array of the result, or one for all. A rehearsal has already checked the arguments.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .recipes import Arguments

Sizes = tuple[Any, ...]
Common = Callable[..., Sizes]
Rule = Callable[[Arguments, Common], list[Sizes]]


def _shapes(given: Any) -> list[Sizes]:
    if isinstance(given, dict | tuple | list):
        parts = given.values() if isinstance(given, dict) else given
        return [shape for part in parts for shape in _shapes(part)]
    return [tuple(getattr(given, "shape", ()))]


def _items(given: Arguments, common: Common) -> Sizes:
    name = next(name for name in ("a", "x", "ar", "inputs", "keys") if name in given)
    return common(*_shapes(given[name]))


def _segment_count(offsets: Any) -> Any:
    return offsets[0].shape[0] if isinstance(offsets, tuple) else offsets.shape[0] - 1


def _with(shape: Sizes, axis: int, size: Any) -> Sizes:
    axis %= len(shape)
    return *shape[:axis], size, *shape[axis + 1 :]


def _reduced(given: Arguments, common: Common) -> list[Sizes]:
    shape, axis, labels = _items(given, common), given["axis"], given.get("labels")
    if labels is not None and labels.ndim > 1:
        return [(given["groups"],)]
    if labels is not None or given.get("offsets") is not None:
        count = _segment_count(given["offsets"]) if labels is None else given["groups"]
        return [_with(shape, axis if isinstance(axis, int) else 0, count)]
    every = range(len(shape))
    axes = every if axis is None or not shape else [d % len(shape) for d in np.ravel(axis)]
    return [
        tuple(1 if d in axes else shape[d] for d in every if given["keepdims"] or d not in axes)
    ]


def _same(given: Arguments, common: Common) -> list[Sizes]:
    return [_items(given, common)]


def _along_axis(given: Arguments, common: Common) -> list[Sizes]:
    """With no axis, the items are flattened, unless offsets divide the first."""
    shape = _items(given, common)
    whole = given["axis"] is None and given.get("offsets") is None
    return [(math.prod(shape),) if whole or not shape else shape]


def _lexsort(given: Arguments, common: Common) -> list[Sizes]:
    return [_items(given, common)[0 if isinstance(given["keys"], tuple | list) else 1 :]]


def _topk(given: Arguments, common: Common) -> list[Sizes]:
    if given["offsets"] is not None:
        return [(_segment_count(given["offsets"]), given["k"])]
    return [_with(_along_axis(given, common)[0], given["axis"] or 0, given["k"])]


def _quantiles(given: Arguments, common: Common) -> list[Sizes]:
    q = given["q"]
    return [(*(q.shape if hasattr(q, "shape") else np.shape(q)), *_reduced(given, common)[0])]


def _reduce_map(given: Arguments, common: Common) -> list[Sizes]:
    """With both maps there are two shapes, for the two parts of the result."""
    items = [] if given["map"] is None else _same(given, common)
    lines = any(given[name] is not None for name in ("line", "line_dtype", "line_out"))
    return items + (_reduced(given, common) if lines or not items else [])


def _searchsorted(given: Arguments, common: Common) -> list[Sizes]:
    v, lines = given["v"], given["a"].shape[:-1]
    needles = tuple(v.shape) if hasattr(v, "shape") else np.shape(v)
    return [(*lines, needles[-1]) if lines else needles]


def _sized(given: Arguments, common: Common) -> list[Sizes]:
    return [(given["size"],)]


def _unique(given: Arguments, common: Common) -> list[Sizes]:
    sized, items = _sized(given, common), _same(given, common)
    before, after = bool(given["return_index"]), bool(given["return_counts"])
    return sized * (1 + before) + items * bool(given["return_inverse"]) + sized * after


def _histogram(given: Arguments, common: Common) -> list[Sizes]:
    bins = given["bins"]
    count = len(bins) - 1 if hasattr(bins, "__len__") else bins
    return [(count,), (count + 1,)]


_FAMILIES: dict[Rule, str] = {
    _reduced: "sum prod min max argmin argmax any all mean var std logsumexp reduce median "
    "nanmedian",
    _same: "transform rolling softmax log_softmax rms_norm layer_norm",
    _along_axis: "scan cumsum cumprod sort argsort partition argpartition",
    _lexsort: "lexsort",
    _topk: "topk",
    _quantiles: "quantile nanquantile percentile nanpercentile",
    _reduce_map: "reduce_map",
    _searchsorted: "searchsorted",
    _sized: "select nonzero bincount",
    _unique: "unique",
    _histogram: "histogram",
    (lambda given, _: [(given["size"], given["a"].ndim)]): "argwhere",
}
RULES = {name: rule for rule, names in _FAMILIES.items() for name in names.split()}
