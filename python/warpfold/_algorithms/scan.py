"""The fields of scan.h."""

from .._arrays.nodes import Items
from .._operators.binding import Bound
from .._types import DType
from . import Fields

_EXCLUSIVE, _ALONG_AXIS, _REVERSE = 1, 2, 4


def scan_fields(
    items: Items,
    out: Items,
    op: Bound | int,
    init: Items | None,
    accumulator: DType | None,
    count: int | None,
    exclusive: bool,
    domain: Fields | None = None,
    of_rows: bool = False,
    reverse: bool = False,
) -> Fields:
    fields = {
        "in": items,
        "out": out,
        "op": op,
        "init": init,
        "accumulator": accumulator,
        "count": count,
        "flags": (_EXCLUSIVE if exclusive else 0)
        | (_ALONG_AXIS if of_rows else 0)
        | (_REVERSE if reverse else 0),
    }
    return fields if domain is None else fields | domain
