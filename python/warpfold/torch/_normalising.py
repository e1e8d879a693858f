"""Differentiable softmax and norms. The gradient of the items is one reduce-then-map."""

from typing import Any

from .. import _normalising
from .._arrays.operands import Axes
from .._general import reduce, transform
from .._operators import OpKind
from .._reduce_map import reduce_map
from ._autograd import Tensor, check_arguments, with_backward, work_type
from ._lines import axes_of, check_offsets, spread

_PLUS = OpKind.PLUS


def _softmax_backward(grad: Tensor, y: Tensor, _: Tensor, *, name: str, **lines: Any) -> Tensor:
    part, formula = (
        ("y * g", "y * (g - total)") if name == "softmax" else ("g", "g - exp(y) * total")
    )
    stages = {"total": (_PLUS, part, work_type(y))}
    return reduce_map({"y": y, "g": grad}, stages, formula, dtype=y.dtype, **lines)


@with_backward(_softmax_backward, keeps_inputs=False)
def _softmax(x: Tensor, *, name: str, **lines: Any) -> Tensor:
    return getattr(_normalising, name)(x, **lines)


def softmax(
    x: Tensor, axis: Axes = -1, *, offsets: Tensor | None = None, out: None = None
) -> Tensor:
    """As `warpfold.softmax`."""
    check_arguments(x, out)
    check_offsets(offsets)
    return _softmax(x, name="softmax", axis=axis, offsets=offsets)


def log_softmax(
    x: Tensor, axis: Axes = -1, *, offsets: Tensor | None = None, out: None = None
) -> Tensor:
    """As `warpfold.log_softmax`."""
    check_arguments(x, out)
    check_offsets(offsets)
    return _softmax(x, name="log_softmax", axis=axis, offsets=offsets)


def _logsumexp_backward(
    grad: Tensor, _: Tensor, x: Tensor, *, axis: Axes, offsets: Any, keepdims: bool
) -> Tensor:
    shares = _normalising.softmax(x, axis, offsets=offsets)
    return transform("a * b", shares, spread(grad, x.shape, axis, offsets), dtype=x.dtype)


@with_backward(_logsumexp_backward, keeps_result=False)
def _logsumexp(x: Tensor, **given: Any) -> Tensor:
    return _normalising.logsumexp(x, **given)


def logsumexp(
    x: Tensor,
    axis: Axes = None,
    *,
    offsets: Tensor | None = None,
    out: None = None,
    keepdims: bool = False,
) -> Tensor:
    """As `warpfold.logsumexp`."""
    check_arguments(x, out)
    check_offsets(offsets)
    return _logsumexp(x, axis=axis, offsets=offsets, keepdims=keepdims)


def _laid(side: Tensor, x: Tensor, axis: Axes) -> Tensor:
    """A weight or a bias with as many dimensions as `x`."""
    axes = sorted(axes_of(axis, x.ndim))
    if tuple(side.shape) == tuple([x.shape[d] for d in axes]):
        return side.reshape([n if d in axes else 1 for d, n in enumerate(x.shape)])
    return side.reshape([1] * (x.ndim - side.ndim) + list(side.shape))


def _side_gradient(side: Any, x: Tensor, axis: Axes, items: tuple[Tensor, ...], map: str) -> Any:
    if side is None:
        return None
    shared = tuple([d for d, n in enumerate(_laid(side, x, axis).shape) if n == 1])
    return reduce(_PLUS, items, shared, map=map, dtype=work_type(x)).reshape(side.shape)


def _norm_inputs(grad: Tensor, x: Tensor, weight: Any, eps: float, axis: Axes) -> dict[str, Any]:
    return {"x": x, "g": grad, "w": 1 if weight is None else _laid(weight, x, axis), "eps": eps}


def _rms_norm_backward(
    grad: Tensor, _: Tensor, x: Tensor, weight: Any, *, eps: float, axis: Axes
) -> tuple[Any, ...]:
    work = work_type(x)
    scale = "rsqrt(squares / length + eps)"
    found, scales = reduce_map(
        _norm_inputs(grad, x, weight, eps, axis),
        {"squares": (_PLUS, "x * x", work), "dot": (_PLUS, "g * w * x", work)},
        f"const auto r = {scale}; return r * (g * w - x * (r * r * dot / length));",
        line=scale,
        axis=axis,
        dtype=x.dtype,
        line_dtype=work,
        keepdims=True,
    )
    return found, _side_gradient(weight, x, axis, (grad, x, scales), "a * b * c")


@with_backward(_rms_norm_backward, keeps_result=False)
def _rms_norm(x: Tensor, weight: Any, **given: Any) -> Tensor:
    return _normalising.rms_norm(x, weight, **given)


def rms_norm(
    x: Tensor, weight: Tensor | None = None, *, eps: float = 1e-6, axis: Axes = -1, out: None = None
) -> Tensor:
    """As `warpfold.rms_norm`."""
    check_arguments(x, out)
    return _rms_norm(x, weight, eps=eps, axis=axis)


def _layer_norm_backward(
    grad: Tensor, _: Tensor, x: Tensor, weight: Any, bias: Any, *, eps: float, axis: Axes
) -> tuple[Any, ...]:
    work = work_type(x)
    off, scale = "(x - total / length)", "rsqrt(squares / length + eps)"
    found, (means, scales) = reduce_map(
        _norm_inputs(grad, x, weight, eps, axis),
        {
            "total": (_PLUS, "x", work),
            "squares": (_PLUS, f"{off} * {off}", work),
            "pull": (_PLUS, "g * w", work),
            "dot": (_PLUS, f"g * w * {off}", work),
        },
        f"const auto r = {scale};"
        f"return r * (g * w - pull / length - {off} * (r * r * dot / length));",
        line=f"{{total / length, {scale}}}",
        axis=axis,
        dtype=x.dtype,
        line_dtype=(work, work),
        keepdims=True,
    )
    weighted = _side_gradient(weight, x, axis, (grad, x, means, scales), "a * (b - c) * d")
    return found, weighted, _side_gradient(bias, x, axis, (grad,), "a")


@with_backward(_layer_norm_backward, keeps_result=False)
def _layer_norm(x: Tensor, weight: Any, bias: Any, **given: Any) -> Tensor:
    return _normalising.layer_norm(x, weight, bias, **given)


def layer_norm(
    x: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    eps: float = 1e-5,
    axis: Axes = -1,
    out: None = None,
) -> Tensor:
    """As `warpfold.layer_norm`."""
    check_arguments(x, out)
    return _layer_norm(x, weight, bias, eps=eps, axis=axis)
