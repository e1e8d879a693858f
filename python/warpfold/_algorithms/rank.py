"""The fields of rank.h."""

from collections.abc import Sequence

import numpy as np

from .._arrays.nodes import Items
from .._types import U64
from . import Fields

_SMALLEST, _UNSORTED = 1, 2
PAIRS, PROPAGATE_NAN, PARTITION = 1, 2, 4


def top_k_fields(
    keys: Items,
    out_keys: Items,
    out_indices: Items,
    k: int,
    line_k: Items | None,
    largest: bool,
    is_sorted: bool,
    count: int,
    domain: Fields | None,
) -> Fields:
    fields = {
        "keys": keys,
        "out_keys": out_keys,
        "out_indices": out_indices,
        "k": k,
        "line_k": line_k,
        "flags": (0 if largest else _SMALLEST) | (0 if is_sorted else _UNSORTED),
        "count": count,
    }
    return fields if domain is None else fields | domain


def nth_fields(
    keys: Items,
    out_keys: Items | None,
    out_indices: Items | None,
    ranks: Sequence[int] | tuple[Items, int],
    flags: int,
    count: int,
    domain: Fields | None,
) -> Fields:
    """`ranks` is a list for all lines, or the ranks of each line and how many each has."""
    fields: Fields = {
        "keys": keys,
        "out_keys": out_keys,
        "out_indices": out_indices,
        "flags": flags,
        "count": count,
    }
    if isinstance(ranks, tuple):
        fields |= {"line_ranks": ranks[0], "ranks_per_line": ranks[1]}
    else:
        fields |= {"ranks": np.array(ranks, U64).tobytes(), "ranks_per_line": len(ranks)}
    return fields if domain is None else fields | domain
