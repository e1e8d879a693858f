"""Differentiable reductions, and the running sum."""

from typing import Any

import torch

from .. import _general, _reductions, _statistics
from .._arrays.operands import Axes
from .._general import transform
from .._operators import OpKind
from ._autograd import Tensor, check_arguments, with_backward, work_type
from ._lines import axes_of, check_offsets, spread

_OPERATORS = {
    "sum": OpKind.PLUS,
    "prod": OpKind.MULTIPLIES,
    "min": OpKind.MINIMUM,
    "max": OpKind.MAXIMUM,
}
_IS_EXTREME = "c && (a == b || (a != a && b != b))"


def _fold(a: Tensor, *, name: str, where: Any, **given: Any) -> Tensor:
    offsets, labels, groups = given.pop("offsets"), given.pop("labels"), given.pop("groups")
    if offsets is None and labels is None and groups is None:
        return getattr(_reductions, name)(a, where=where, **given)
    if where is not True:
        raise ValueError("`where` goes without `offsets` and `labels`")
    initial = given.pop("initial")
    return _general.reduce(
        _OPERATORS[name], a, offsets=offsets, labels=labels, groups=groups, init=initial, **given
    )


class _Domain:
    """The lines, segments or groups of a reduction."""

    def __init__(self, grad: Tensor, a: Tensor, given: dict[str, Any]) -> None:
        self.shape, self.axis = a.shape, given["axis"]
        self.offsets, self.labels, self.groups = given["offsets"], given["labels"], None
        if self.labels is not None:
            self.groups = grad.shape[self.axis or 0]

    def spread(self, values: Tensor) -> Tensor:
        return spread(values, self.shape, self.axis, self.offsets, self.labels)

    def fold(self, op: OpKind, items: tuple[Any, ...], map: str, dtype: Any) -> Tensor:
        """For each item, the fold of its line."""
        domain = {"offsets": self.offsets, "labels": self.labels, "groups": self.groups}
        return self.spread(_general.reduce(op, items, self.axis, map=map, dtype=dtype, **domain))


def _sum_backward(grad: Tensor, _: Tensor, a: Tensor, **given: Any) -> Tensor:
    each = _Domain(grad, a, given).spread(grad).expand(a.shape)
    return each if given["where"] is True else transform("b ? a : 0", each, given["where"])


def _prod_backward(grad: Tensor, _: Tensor, a: Tensor, **given: Any) -> Tensor:
    domain, items = _Domain(grad, a, given), (a, given["where"])
    zeros = domain.fold(OpKind.PLUS, items, "b && a == 0", torch.int64)
    others = domain.fold(OpKind.MULTIPLIES, items, "b && a != 0 ? a : 1", work_type(a))
    initial = 1 if given["initial"] is None else given["initial"]
    formula = "!b || c != (a == 0) ? 0 : (a == 0 ? d : d / a) * e * f"
    return transform(formula, *items, zeros, others, domain.spread(grad), initial, dtype=a.dtype)


def _extreme_backward(grad: Tensor, result: Tensor, a: Tensor, **given: Any) -> Tensor:
    domain = _Domain(grad, a, given)
    items = a, domain.spread(result), given["where"]
    ties = domain.fold(OpKind.PLUS, items, _IS_EXTREME, torch.int64)
    formula = f"{_IS_EXTREME} && e > 0 ? d / e : 0"
    return transform(formula, *items, domain.spread(grad), ties, dtype=a.dtype)


_sum = with_backward(_sum_backward, keeps_inputs=False, keeps_result=False)(_fold)
_prod = with_backward(_prod_backward, keeps_result=False)(_fold)
_extreme = with_backward(_extreme_backward)(_fold)


def _common(
    a: Tensor, axis: Axes, out: None, keepdims: bool, where: Any, *domain: Any
) -> dict[str, Any]:
    check_arguments(a, out)
    check_offsets(domain[0])
    common = {"axis": axis, "keepdims": keepdims, "where": where}
    return common | dict(zip(("offsets", "labels", "groups"), domain, strict=True))


def sum(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    order_free: bool = False,
    offsets: Tensor | None = None,
    labels: Tensor | None = None,
    groups: int | None = None,
) -> Tensor:
    """As `warpfold.sum`. The last three arguments are those of `warpfold.reduce`."""
    common = _common(a, axis, out, keepdims, where, offsets, labels, groups)
    return _sum(a, name="sum", dtype=dtype, initial=initial, order_free=order_free, **common)


def prod(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    offsets: Tensor | None = None,
    labels: Tensor | None = None,
    groups: int | None = None,
) -> Tensor:
    """As `warpfold.prod`, in groups too. The gradient is right at zeros."""
    common = _common(a, axis, out, keepdims, where, offsets, labels, groups)
    return _prod(a, name="prod", dtype=dtype, initial=initial, **common)


def min(
    a: Tensor,
    axis: Axes = None,
    out: None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    offsets: Tensor | None = None,
    labels: Tensor | None = None,
    groups: int | None = None,
) -> Tensor:
    """As `warpfold.min`, in groups too. Tied items share the gradient, as in `torch.amin`."""
    common = _common(a, axis, out, keepdims, where, offsets, labels, groups)
    return _extreme(a, name="min", initial=initial, **common)


def max(
    a: Tensor,
    axis: Axes = None,
    out: None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
    *,
    offsets: Tensor | None = None,
    labels: Tensor | None = None,
    groups: int | None = None,
) -> Tensor:
    """As `warpfold.max`, in groups too. Tied items share the gradient, as in `torch.amax`."""
    common = _common(a, axis, out, keepdims, where, offsets, labels, groups)
    return _extreme(a, name="max", initial=initial, **common)


def _counts(like: Tensor, shape: Any, axis: Axes, where: Any) -> Any:
    """Of the items of each line."""
    if isinstance(where, torch.Tensor):
        return _reductions.sum(where.expand(shape), axis, keepdims=True)
    count = 1 if where else 0
    for d in axes_of(axis, len(shape)):
        count *= shape[d]
    return like.new_full((), count, dtype=torch.int64)


def _mean_backward(grad: Tensor, _: Tensor, a: Tensor, **given: Any) -> Tensor:
    shape, axis, where = a.shape, given["axis"], given["where"]
    each = transform(
        "a / b", spread(grad, shape, axis), _counts(grad, shape, axis, where), dtype=grad.dtype
    )
    return (
        each.expand(shape) if where is True else transform("b ? a : 0", each.expand(shape), where)
    )


@with_backward(_mean_backward, keeps_inputs=False, keeps_result=False)
def _mean(a: Tensor, **given: Any) -> Tensor:
    return _statistics.mean(a, **given)


def mean(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    offsets: Tensor | None = None,
    labels: Tensor | None = None,
    groups: int | None = None,
) -> Tensor:
    """As `warpfold.mean`, in groups too. That of an empty group is zero."""
    check_arguments(a, out)
    if offsets is None and labels is None and groups is None:
        return _mean(a, axis=axis, dtype=dtype, keepdims=keepdims, where=where)
    domain: dict[str, Any] = {"offsets": offsets, "labels": labels, "groups": groups}
    totals = sum(a, axis, work_type(a), where=where, **domain)
    along = axis % a.ndim if isinstance(axis, int) else 0
    single = labels is not None and labels.ndim > 1
    ones = a.new_ones(a.shape if single else a.shape[along], dtype=torch.int64)
    counts = _general.reduce(OpKind.PLUS, ones, **domain).clamp(min=1)
    means = totals / counts.reshape([-1 if d == along else 1 for d in range(totals.ndim)])
    return means.to(dtype or (a.dtype if a.is_floating_point() else torch.float64))


def _spread_backward(grad: Tensor, result: Tensor, a: Tensor, *, name: str, **given: Any) -> Tensor:
    axis, where, center = given["axis"], given["where"], given["mean"]
    ddof = given["ddof"] if given["correction"] is None else given["correction"]
    if center is None:
        center = _statistics.mean(a, axis, work_type(a), keepdims=True, where=where)
    # As in PyTorch, a standard deviation of zero has no gradient.
    slope = "2 * a" if name == "var" else "(b == 0 ? 0 : a / b)"
    parts = [spread(x, a.shape, axis) for x in (grad, result)]
    counts = _counts(a, a.shape, axis, where)
    scale = transform(f"{slope} / (c - (double)d)", *parts, counts, ddof, dtype=work_type(a))
    return transform("d ? (a - b) * c : 0", a, center, scale, where, dtype=a.dtype)


@with_backward(_spread_backward)
def _spread(a: Tensor, *, name: str, **given: Any) -> Tensor:
    return getattr(_statistics, name)(a, **given)


def _checked_center(a: Tensor, out: None, center: Any) -> Any:
    check_arguments(a, out)
    if isinstance(center, torch.Tensor) and center.requires_grad:
        raise TypeError("`mean` gets no gradient: detach() it")
    return center


def var(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Tensor:
    """As `warpfold.var`."""
    given = {"axis": axis, "dtype": dtype, "ddof": ddof, "keepdims": keepdims, "where": where}
    center = _checked_center(a, out, mean)
    return _spread(a, name="var", mean=center, correction=correction, **given)


def std(
    a: Tensor,
    axis: Axes = None,
    dtype: Any = None,
    out: None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Tensor:
    """As `warpfold.std`."""
    given = {"axis": axis, "dtype": dtype, "ddof": ddof, "keepdims": keepdims, "where": where}
    center = _checked_center(a, out, mean)
    return _spread(a, name="std", mean=center, correction=correction, **given)


def _cumsum_backward(grad: Tensor, _: Tensor, a: Tensor, **given: Any) -> Tensor:
    found = _general.scan(OpKind.PLUS, grad, given["axis"], offsets=given["offsets"], reverse=True)
    return found.reshape(a.shape)


@with_backward(_cumsum_backward, keeps_inputs=False, keeps_result=False)
def _cumsum(a: Tensor, *, offsets: Any, **given: Any) -> Tensor:
    if offsets is None:
        return _reductions.cumsum(a, **given)
    return _general.scan(OpKind.PLUS, a, offsets=offsets, **given)


def cumsum(
    a: Tensor,
    axis: int | None = None,
    dtype: Any = None,
    out: None = None,
    *,
    offsets: Tensor | None = None,
) -> Tensor:
    """As `warpfold.cumsum`. `offsets` is that of `warpfold.scan`."""
    check_arguments(a, out)
    check_offsets(offsets)
    return _cumsum(a, axis=axis, dtype=dtype, offsets=offsets)
