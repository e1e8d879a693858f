"""The fields of reduce.h."""

from .._arrays.nodes import Items, constant
from .._core import Array, run
from .._operators.binding import PLUS, Bound
from .._types import I64, U32, DType
from . import Fields
from .domains import by_labels

NONDETERMINISTIC, ALONG_AXIS = 1, 2


def reduce_fields(
    items: Items,
    out: Items,
    op: Bound | int,
    init: Items | None,
    accumulator: DType | None,
    count: int | None,
    domain: Fields | None = None,
) -> Fields:
    fields = {
        "in": items,
        "out": out,
        "op": op,
        "init": init,
        "accumulator": accumulator,
        "count": count,
    }
    return fields if domain is None else fields | domain


def count_by_labels(labels: Items, count: int, counts: Array) -> Array:
    """Fills `counts` with how often each label occurs. Narrow counters fit in shared memory."""
    counter = U32 if count < 2**32 else I64
    domain = by_labels(labels, counts.size)
    run("reduce", reduce_fields(constant(1, counter), counts, PLUS, None, counter, count, domain))
    return counts
