"""The fields of search.h."""

from .._arrays.nodes import Items
from .._operators.binding import Bound
from . import Fields

_UPPER_BOUND = 1


def search_fields(
    haystack: Items,
    needles: Items,
    out: Items,
    less: Bound | int | None,
    upper: bool,
    count: int | None,
    needle_count: int | None,
    line_count: int | None = None,
) -> Fields:
    fields: Fields = {
        "sorted": haystack,
        "needles": needles,
        "out": out,
        "less": less,
        "flags": _UPPER_BOUND if upper else 0,
        "count": count,
        "needle_count": needle_count,
    }
    return fields if line_count is None else fields | {"line_count": line_count}
