"""Drops most repeats of 64-bit keys, so that the sort that finds the distinct ones has less to do.

A sort by a few low bits already brings equal keys near each other. Any key that equals one of the
few before it is then dropped. No distinct key is ever lost, so a wrong estimate only costs time.
"""

import math

import numpy as np

from .._arrays.libraries import empty, to_host
from .._arrays.nodes import mapped, zipped
from .._core import Array, run
from .._types import BOOL, I64
from .select import select_fields
from .sort import sort_fields
from .transform import copy

# Fewer items sort too quickly to pay for the sample.
WORTH_THINNING = 1 << 23
_LEAST_REPEATS = 4
_WINDOW = 6
_IS_NEW = " && ".join(f"a.f{_WINDOW} != a.f{i}" for i in range(_WINDOW))


def _part(x: Array, first: int, count: int, step: int = 1) -> Array:
    size = x.dtype.itemsize
    return x.restride((count,), (step * size,), first * size, False)


def _estimate_distinct(x: Array) -> float:
    """Chao's estimate, from the keys that a sample has once and twice."""
    count = min(4 * math.isqrt(x.size), x.size)
    sample = empty((count,), x.dtype, x)
    spread = _part(x, 0, count, x.size // count)
    run("sort", sort_fields(spread, sample, None, None, False, None, count))
    keys = to_host(sample)
    same = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    once = np.count_nonzero(~(same[:-1] | same[1:]))
    twice = np.count_nonzero(same[1:-1] & ~(same[:-2] | same[2:]))
    return float(once**2 / (2 * twice + 1) + twice + 2)


def thinned(x: Array) -> Array:
    """An array with the same distinct keys, which may be `x` itself."""
    if x.size < WORTH_THINNING or not x.dense or x.dtype.itemsize != 8 or x.dtype.kind not in "iuf":
        return x
    distinct = _estimate_distinct(x)
    if distinct * _LEAST_REPEATS > x.size:
        return x
    near, kept, found = (
        empty((x.size,), x.dtype, x),
        empty((x.size,), x.dtype, x),
        empty((), I64, x),
    )
    bits = max(8 * math.ceil(math.log2(distinct) / 8), 24)
    run("sort", sort_fields(x, near, None, None, False, None, x.size) | {"end_bit": bits})

    count = x.size - _WINDOW
    window = zipped([_part(near, i, count) for i in range(_WINDOW + 1)])
    # As a select's own predicate, so wide an item would leave its tiles tiny.
    flags = copy(mapped(window, _IS_NEW, BOOL), empty((count,), BOOL, x))
    out = _part(kept, _WINDOW, count)
    fields = select_fields(window.children[-1], [None], [out], found, count, None)
    run("select", fields | {"flags": flags})
    copy(_part(near, 0, _WINDOW), _part(kept, 0, _WINDOW))
    return _part(kept, 0, _WINDOW + int(to_host(found)))
