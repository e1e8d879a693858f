"""Differentiable sort and top-k. A gradient goes back to the one place that its item came from."""

from typing import Any

import torch

from .. import _sorting
from .._arrays.operands import each
from .._sorting import TopK
from ._autograd import Tensor, check_arguments
from ._lines import check_offsets


def sort(
    a: Any,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = None,
    offsets: Tensor | None = None,
    values: Any = None,
) -> Any:
    """As `warpfold.sort`. The keys and the values both have gradients."""
    each(check_arguments, a)
    check_offsets(offsets)
    keys = each(torch.detach, a)
    given: dict[str, Any] = {"descending": descending, "offsets": offsets}
    if offsets is None:
        places = _sorting.argsort(keys, axis, kind, order, **given)
    else:
        first = keys[0] if isinstance(keys, tuple) else keys
        numbers = torch.arange(first.shape[0], device=first.device)
        places = _sorting.sort(keys, axis, kind, order, values=numbers, **given)[1]

    def moved(x: Tensor) -> Tensor:
        if x.numel() != places.numel() or (axis is not None and x.shape != places.shape):
            raise ValueError("the keys and `values` need one shape")
        return x.reshape(-1).gather(0, places) if axis is None else x.gather(axis, places)

    return each(moved, a) if values is None else (each(moved, a), each(moved, values))


def topk(
    a: Tensor,
    k: int,
    axis: int | None = -1,
    *,
    largest: bool = True,
    sorted: bool = True,
    offsets: Tensor | None = None,
    line_k: Tensor | None = None,
) -> TopK:
    """As `warpfold.topk`."""
    check_arguments(a)
    check_offsets(offsets)
    given: dict[str, Any] = {"largest": largest, "sorted": sorted, "offsets": offsets}
    indices = _sorting.topk(a.detach(), k, axis, line_k=line_k, **given).indices
    items, along = (a.reshape(-1), 0) if axis is None else (a, axis)
    if offsets is None and line_k is None:
        return TopK(items.gather(along, indices), indices)
    # A place that is left empty takes a zero from beyond the line.
    zeros = items.new_zeros(
        [1 if d == along % items.ndim else n for d, n in enumerate(items.shape)]
    )
    padded = torch.cat([items, zeros], along)
    places = indices if offsets is None else indices + offsets[:-1, None]
    places = places.where(indices >= 0, items.shape[along])
    if offsets is None:
        return TopK(padded.gather(along, places), indices)
    return TopK(padded.gather(0, places.reshape(-1)).reshape(places.shape), indices)
