"""Softmax and the norms, as uses of `reduce_map`. Integers are computed in float64."""

from typing import Any, NamedTuple

import numpy as np

from ._algorithms.on_chip import is_long
from ._algorithms.stages import StageLike
from ._arrays.nodes import broadcast
from ._arrays.operands import Axes, GpuArray, reduced
from ._core import Array, array
from ._operators import Operator
from ._reduce_map import reduce_map
from ._replay import replayed
from ._statistics import SQUARES, deviations, first_items, moments
from ._types import F32, F64, NARROW, DType, is_real_float, struct

# The GPU's own instruction. It is one fewer than an operator's `exp` of narrow floats takes, and
# gives 0 for a result below 2 ** -126.
_QUICK_EXP = """[](float power) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(power * 1.44269504f));
  return power;
}"""
# Two running totals, each of exp(x - top) for a top of its own.
_JOIN = """
const auto scale = a.top == b.top ? 1 : {exp}(-fabs(a.top - b.top));
if (a.top > b.top) return {{a.top, a.total + b.total * scale}};
return {{b.top, b.total + a.total * scale}};
"""


def _computed(x: Array, function: str) -> tuple[DType, DType]:
    """The type of the arithmetic, and that of the result."""
    if not is_real_float(x.dtype) and x.dtype.kind not in "biu":
        raise TypeError(f"{function} needs real numbers, not {x.dtype}")
    stored = x.dtype if is_real_float(x.dtype) else F64
    return F64 if stored == F64 else F32, stored


class _Exponentials(NamedTuple):
    """The stages that give a line's maximum and its sum of exp(x - top), and C++ for those two."""

    stages: dict[str, StageLike]
    top: str
    total: str
    exp: str


def _exponentials(x: Array, work: DType, long: bool, finite: bool = False) -> _Exponentials:
    """With `finite`, an infinite maximum does not make the total NaN."""
    # The quick exponential errs by far less than the rounding to a narrow float.
    exp = _QUICK_EXP if x.dtype in NARROW else "exp"
    if long:
        join = Operator(_JOIN.format(exp=exp), commutative=True)
        pair = struct((work, work), ("top", "total"))
        stage = join, f"{{({'double' if work == F64 else 'float'})x, 1}}", pair
        return _Exponentials(
            {"s": stage}, "s.top", "s.total" if finite else "(s.total + (s.top - s.top))", exp
        )
    top = "(isinf(top) ? 0 : top)" if finite else "top"
    stages: dict[str, StageLike] = {
        "top": (np.maximum, None, work),
        "total": (np.add, f"{exp}(x - {top})", work),
    }
    return _Exponentials(stages, top, "total", exp)


def _stored(stored: DType, out: GpuArray | None) -> DType | None:
    return stored if out is None else None


@replayed
def softmax(
    x: GpuArray, axis: Axes = -1, *, offsets: GpuArray | None = None, out: GpuArray | None = None
) -> GpuArray:
    """`exp(x) / sum(exp(x))` along the axes, or within each segment.

    As in PyTorch, a line is all NaN if it has a NaN or `inf`, or nothing but `-inf`.
    """
    x = array(x)
    work, stored = _computed(x, "softmax")
    stages, top, total, exp = _exponentials(x, work, is_long(x, axis, offsets))
    text = f"{exp}(x - {top}) * (1 / {total})"
    return reduce_map(
        x, stages, text, axis=axis, offsets=offsets, dtype=_stored(stored, out), out=out
    )


@replayed
def log_softmax(
    x: GpuArray, axis: Axes = -1, *, offsets: GpuArray | None = None, out: GpuArray | None = None
) -> GpuArray:
    """The logarithm of `softmax`, without its underflow."""
    x = array(x)
    work, stored = _computed(x, "log_softmax")
    stages, top, total, _ = _exponentials(x, work, is_long(x, axis, offsets))
    text = f"x - {top} - log({total})"
    return reduce_map(
        x, stages, text, axis=axis, offsets=offsets, dtype=_stored(stored, out), out=out
    )


@replayed
def logsumexp(
    x: GpuArray,
    axis: Axes = None,
    *,
    offsets: GpuArray | None = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
) -> GpuArray:
    """`log(sum(exp(x)))` over the axes, or of each segment. An empty line gives `-inf`."""
    x = array(x)
    work, stored = _computed(x, "logsumexp")
    stages, top, total, _ = _exponentials(
        x, work, is_long(x, axis, offsets, maps=False), finite=True
    )
    return reduce_map(
        x,
        stages,
        line=f"{top} + log({total})",
        axis=axis,
        offsets=offsets,
        line_dtype=_stored(stored, out),
        line_out=out,
        keepdims=keepdims,
    )


def _norm_inputs(x: Array, axis: Axes, eps: Any, **sides: GpuArray | None) -> dict[str, Any]:
    """A weight or a bias with the shape of a line is laid along the axes."""
    axes = reduced(x.shape, axis, False)[0]
    dims = range(x.ndim) if axes is None else sorted(axes)
    inputs = {"x": x, "eps": eps}
    for name, given in sides.items():
        if given is None:
            continue
        side = array(given)
        if side.shape == tuple([x.shape[d] for d in dims]):
            strides = dict(zip(dims, side.strides, strict=True))
            shape = [n if d in strides else 1 for d, n in enumerate(x.shape)]
            side = side.restride(shape, [strides.get(d, 0) for d in range(x.ndim)], 0, False)
        else:
            broadcast(side, x.shape, f"`{name}`")
        inputs[name] = side
    return inputs


@replayed
def rms_norm(
    x: GpuArray,
    weight: GpuArray | None = None,
    *,
    eps: float = 1e-6,
    axis: Axes = -1,
    out: GpuArray | None = None,
) -> GpuArray:
    """`x / sqrt(mean(x ** 2) + eps) * weight` along the axes.

    `weight` has the shape of those axes, or broadcasts to `x`.
    """
    x = array(x)
    work, stored = _computed(x, "rms_norm")
    return reduce_map(
        _norm_inputs(x, axis, work.type(eps), weight=weight),
        {"squares": (np.add, "Result(x) * x", work)},
        "x * rsqrt(squares / length + eps)" + " * weight" * (weight is not None),
        axis=axis,
        dtype=_stored(stored, out),
        out=out,
    )


@replayed
def layer_norm(
    x: GpuArray,
    weight: GpuArray | None = None,
    bias: GpuArray | None = None,
    *,
    eps: float = 1e-5,
    axis: Axes = -1,
    out: GpuArray | None = None,
) -> GpuArray:
    """`(x - mean(x)) / sqrt(var(x) + eps) * weight + bias` along the axes.

    `weight` and `bias` have the shape of those axes, or broadcast to `x`.
    """
    x = array(x)
    work, stored = _computed(x, "layer_norm")
    inputs = _norm_inputs(x, axis, work.type(eps), weight=weight, bias=bias)
    stages: dict[str, StageLike]
    if is_long(x, axis, None):
        inputs["mean"] = first_items(x, axis)
        stages = {"s": moments(work, shifted=True)}
        start = "const auto d = x - decltype(s.mean)(mean) - s.mean;"
        start += "const auto spread = s.squares / length;"
    else:
        stages = deviations(work)
        start = f"{SQUARES} const auto d = x - total / length - error, spread = squares / length;"
    text = f"{start} return d * rsqrt(spread + eps)"
    text += " * weight" * (weight is not None) + " + bias" * (bias is not None) + ";"
    return reduce_map(inputs, stages, text, axis=axis, dtype=_stored(stored, out), out=out)
