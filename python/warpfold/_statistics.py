"""NumPy's mean, variance and standard deviation, as uses of `reduce` and `reduce_map`."""

import math
from functools import cache
from typing import Any

import numpy as np

from ._algorithms.domains import over_axes
from ._algorithms.on_chip import is_long
from ._algorithms.reduce import reduce_fields
from ._algorithms.stages import StageLike
from ._arrays.libraries import empty, mask_of
from ._arrays.lines import along
from ._arrays.nodes import Node, broadcast
from ._arrays.operands import Axes, GpuArray, check_output, reduced
from ._core import Array, array, run
from ._operators import Operator
from ._operators.binding import PLUS, Signature, bind
from ._reduce_map import reduce_map
from ._replay import replayed
from ._types import BOOL, F32, F64, I64, DType, as_dtype, has_doubles, has_floats, promote, struct

# Chan's rule for the count, the mean and the sum of squared deviations of two parts together.
_JOIN = """
const auto count = a.count + b.count;
const auto share = count > 0 ? {share} : 0;
const auto step = b.mean - a.mean;
return {{count, a.mean + step * share, a.squares + b.squares + {square} * a.count * share}};
"""
# Deviations from the exact mean would add up to zero, so their sum tells the error of ours.
SQUARES = """
const auto error = off.sum / length;
const auto squares = off.squares < error * off.sum ? 0 : off.squares - error * off.sum;
"""


def _types(x: Array, dtype: Any, out: GpuArray | None) -> tuple[DType, DType]:
    """The type of the arithmetic, and NumPy's for a mean."""
    if x.dtype.type is np.void:
        raise TypeError(f"numbers are needed, not {x.dtype}")
    own = x.dtype if has_floats(x.dtype) else F64
    stored = own if dtype is None else as_dtype(dtype)
    widest = (own, stored) if out is None else (own, stored, array(out).dtype)
    real = F64 if any(map(has_doubles, widest)) else F32
    return promote(real, x.dtype) if x.dtype.kind == "c" else real, stored


def _in_memory_order(x: Array, axis: Axes, **others: Any) -> dict[str, Any]:
    """The inputs, with the reduced axes in the order of their strides."""
    axes = reduced(x.shape, axis, False)[0]
    dims = range(x.ndim) if axes is None else sorted(axes)
    moved = dict(zip(dims, sorted(dims, key=lambda d: -abs(x.strides[d])), strict=True))
    order = tuple([moved.get(d, d) for d in range(x.ndim)])
    inputs: dict[str, Any] = {"x": along(x, order)}
    for name, value in others.items():
        if np.isscalar(value):
            inputs[name] = value
        elif value is not None:
            side = mask_of(value, x) if name == "where" else array(value)
            full = along(broadcast(side, x.shape, f"`{name}`"), order)
            shape = [
                n if stride else min(n, 1)
                for n, stride in zip(full.shape, full.strides, strict=True)
            ]
            inputs[name] = full.restride(shape, full.strides, 0, False)
    mask = inputs.get("where")
    if isinstance(mask, Array) and mask.dtype != BOOL:
        raise TypeError(f"`where` holds {mask.dtype}, not bool")
    return inputs


def _cast(work: DType) -> str:
    real = "double" if has_doubles(work) else "float"
    return f"cuda::std::complex<{real}>" if work.kind == "c" else real


def _real(work: DType) -> DType:
    return F64 if has_doubles(work) else F32


def _plain_mean(
    x: Array, axis: Axes, work: DType, stored: DType, out: GpuArray | None, keepdims: bool
) -> GpuArray:
    """A sum, whose output iterator divides."""
    axes, shape = reduced(x.shape, axis, keepdims)
    y = empty(shape, stored, x) if out is None else array(out)
    check_output(y, shape)
    length = x.size if axes is None else math.prod(x.shape[d] for d in axes)
    divide = Operator("Result(a / state)", state=_real(work).type(length))
    bound = bind(divide, Signature((work,), y.dtype))[0]
    written = Node("transform_output", work, (), (y,), bound, y.size)
    domain = None if axes is None and x.dense else over_axes(x.shape, axes)
    items = x if domain is None else x.walk()
    run("reduce", reduce_fields(items, written, PLUS, None, work, x.size, domain))
    return y.result if out is None else out


@replayed
def mean(
    a: GpuArray,
    axis: Axes = None,
    dtype: Any = None,
    out: GpuArray | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> GpuArray:
    """The mean over the given axes, as `numpy.mean`. That of no items is NaN."""
    x = array(a)
    work, stored = _types(x, dtype, out)
    if where is True:
        return _plain_mean(x, axis, work, stored, out, keepdims)
    # One stage for both, so that a long line is read once.
    join = Operator("{a.total + b.total, a.count + b.count}", commutative=True)
    part = f"{{where ? {_cast(work)}(x) : 0, where ? 1 : 0}}"
    return reduce_map(
        _in_memory_order(x, axis, where=where),
        {"s": (join, part, struct((work, I64), ("total", "count")))},
        line=f"Result(s.total / ({_cast(_real(work))})s.count)",
        axis=axis,
        line_dtype=stored if out is None else None,
        line_out=out,
        keepdims=keepdims,
    )


def first_items(x: Array, axis: Axes) -> Array:
    """Deviations from a line's first item keep their digits, however large the mean is."""
    axes = reduced(x.shape, axis, False)[0]
    shape = [1 if axes is None or d in axes else n for d, n in enumerate(x.shape)]
    return x.restride(shape, x.strides, 0, False)


def _square(value: str, work: DType) -> str:
    return f"norm({value})" if work.kind == "c" else f"{value} * {value}"


@cache
def moments(work: DType, shifted: bool, masked: bool = False) -> tuple[Operator, str, DType]:
    """A stage for the `count`, `mean` and `squares` of `x` or `x - mean`, where `where` holds."""
    real = _real(work)
    share = "b.count / count" if real == F64 else "__fdividef(b.count, count)"
    join = Operator(_JOIN.format(share=share, square=_square("step", work)), commutative=True)
    shift = f" - {_cast(work)}(mean)" * shifted
    # The last member is zero, or NaN for an infinite item.
    part = f"const auto d = {_cast(work)}(x){shift}; return {{1, d, {_square('(d - d)', work)}}};"
    fields = struct((real, work, real), ("count", "mean", "squares"))
    return join, "if (!where) return {};" * masked + part, fields


@cache
def deviations(work: DType) -> dict[str, StageLike]:
    """Two light stages for a line that is on the chip. SQUARES reads their results."""
    add = Operator("{a.sum + b.sum, a.squares + b.squares}", commutative=True)
    part = "const auto d = x - total / length; return {d, d * d};"
    return {
        "total": (np.add, None, work),
        "off": (add, part, struct((work, work), ("sum", "squares"))),
    }


def _spread(
    root: str,
    a: GpuArray,
    axis: Axes,
    dtype: Any,
    out: GpuArray | None,
    ddof: float,
    keepdims: bool,
    where: Any,
    center: Any,
    correction: float | None,
) -> GpuArray:
    if correction is not None and ddof != 0:
        raise ValueError("give ddof or correction, not both")
    x = array(a)
    work, stored = _types(x, dtype, out)
    real = _real(work)
    inputs = _in_memory_order(x, axis, where=None if where is True else where, mean=center)
    inputs["ddof"] = real.type(ddof if correction is None else correction)
    plain = center is None and where is True and x.size > 0
    stages: dict[str, StageLike]
    if plain and work == real and not is_long(x, axis, None, maps=False):
        stages, start = deviations(work), SQUARES
    else:
        if plain:
            inputs["mean"] = first_items(inputs["x"], axis)
        stages = {"s": moments(work, "mean" in inputs, where is not True)}
        from_center = "" if center is None else f" + s.count * {_square('s.mean', work)}"
        start = f"const auto squares = s.squares{from_center};"
    count = "length" if where is True else "s.count"
    return reduce_map(
        inputs,
        stages,
        line=f"{start} return {root}(squares / ({count} > ddof ? {count} - ddof : 0));",
        axis=axis,
        line_dtype=None
        if out is not None
        else real
        if stored.kind == "c" and dtype is None
        else stored,
        line_out=out,
        keepdims=keepdims,
    )


@replayed
def var(
    a: GpuArray,
    axis: Axes = None,
    dtype: Any = None,
    out: GpuArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> GpuArray:
    """The variance over the given axes, as `numpy.var`, in one pass."""
    return _spread("", a, axis, dtype, out, ddof, keepdims, where, mean, correction)


@replayed
def std(
    a: GpuArray,
    axis: Axes = None,
    dtype: Any = None,
    out: GpuArray | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> GpuArray:
    """The standard deviation over the given axes, as `numpy.std`, in one pass."""
    return _spread("sqrt", a, axis, dtype, out, ddof, keepdims, where, mean, correction)
