"""The fields of histogram.h."""

from typing import Any

from .._arrays.nodes import Items
from .._types import DType, pack
from . import Fields

# wf_binning and wf_histogram_desc.flags.
_EDGES, _INDEX = 1, 2
_CLOSED = 1


def even_bins(bounds: DType, ends: tuple[Any, Any] | None, closed: bool = False) -> Fields:
    """A build has no `ends`. If `closed`, the last bin includes the upper one."""
    bins: Fields = {"bounds": bounds, "flags": _CLOSED} if closed else {"bounds": bounds}
    if ends is not None:
        bins["lower"], bins["upper"] = pack(ends[0], bounds), pack(ends[1], bounds)
    return bins


def bins_between(edges: Items) -> Fields:
    """The last bin includes the last edge."""
    return {"binning": _EDGES, "edges": edges, "flags": _CLOSED}


def bins_by_index() -> Fields:
    """Each sample is the index of its bin."""
    return {"binning": _INDEX}


def histogram_fields(
    samples: Items,
    out: Items,
    weights: Items | None,
    bins: Fields,
    count: int | None,
    bin_count: int | None,
) -> Fields:
    return {
        "in": samples,
        "out": out,
        "weights": weights,
        **bins,
        "count": count,
        "bin_count": bin_count,
    }
