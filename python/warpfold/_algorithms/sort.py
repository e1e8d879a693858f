"""The fields of sort.h."""

from .._arrays.nodes import Items
from .._operators.binding import Bound
from . import Fields

_DESCENDING = 1


def sort_fields(
    keys: Items,
    out_keys: Items | None,
    values: Items | None,
    out_values: Items | None,
    descending: bool,
    less: Bound | int | None,
    count: int | None,
    domain: Fields | None = None,
) -> Fields:
    """With `out_values` and no `values`, it writes the keys' indices."""
    fields = {
        "keys": keys,
        "out_keys": out_keys,
        "values": values,
        "out_values": out_values,
        "flags": _DESCENDING if descending else 0,
        "less": less,
        "count": count,
    }
    return fields if domain is None else fields | domain
