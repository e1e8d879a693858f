"""The fields of reduce.h."""

from .._arrays.nodes import Items
from .._operators.binding import Bound
from .._types import DType
from . import Fields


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
