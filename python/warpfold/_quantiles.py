"""NumPy's medians, quantiles and percentiles, which interpolate between items found by rank."""

import math
from functools import cache
from typing import Any

import numpy as np

from ._algorithms.transform import copy
from ._arrays.libraries import Shape, dense_strides, empty, is_device_array, to_device
from ._arrays.nodes import broadcast, constant, counting, permuted
from ._arrays.operands import Axes, GpuArray, check_output
from ._arrays.samples import Samples, merged
from ._core import Array, array
from ._general import reduce, scan, transform
from ._operators import OpKind
from ._replay import replayed
from ._sorting import sort
from ._types import BOOL, F32, F64, I64, DType, has_doubles, has_floats, promote, struct

# Each rank costs a pass over the samples. Beyond so many, a sort is quicker.
_MOST_RANKS = 12


def _plotted(alpha: float, beta: float) -> str:
    return f"times(n, q) + ({alpha!r} + times(q, {1 - alpha - beta!r})) - 1"


# For each of NumPy's methods: the rank `at` of quantile q among n samples, and how far to go
# from the item at or below that rank to the next. None takes that item as it is.
_METHODS = {
    "inverted_cdf": ("ceil(times(n, q) - 1)", None),
    "averaged_inverted_cdf": ("times(n, q) - 1", "at == floor(at) ? 0.5 : 1"),
    "closest_observation": ("rint(times(n, q)) - 1", None),
    "interpolated_inverted_cdf": (_plotted(0, 1), "at - floor(at)"),
    "hazen": (_plotted(0.5, 0.5), "at - floor(at)"),
    "weibull": (_plotted(0, 0), "at - floor(at)"),
    "linear": ("times(n - 1, q)", "at - floor(at)"),
    "median_unbiased": (_plotted(1 / 3, 1 / 3), "at - floor(at)"),
    "normal_unbiased": (_plotted(3 / 8, 3 / 8), "at - floor(at)"),
    "lower": ("floor(times(n - 1, q))", None),
    "higher": ("ceil(times(n - 1, q))", None),
    "midpoint": ("times(n - 1, q)", "at == floor(at) ? 0 : 0.5"),
    "nearest": ("rint(times(n - 1, q))", None),
}
_PLACE = struct((I64, F64), ("rank", "share"))


@cache
def _placing(method: str, scale: int) -> str:
    """An operator from a count and a quantile to a _PLACE. The rank is -1 if there is no answer.

    A negative share says that the quantile lies before the first sample.
    """
    at, share = _METHODS[method]
    # A fused product would round otherwise than NumPy's, and could move a rank.
    return f"""
        const auto times = [](double x, double y) {{ return __dmul_rn(x, y); }};
        const double n = a, q = double(b) / {scale}, at = {at};
        if (n == 0 || !(q >= 0 && q <= 1)) return {{-1, 0.0}};
        const long long rank = fmin(fmax(floor(at), 0.0), n - 1);
        return {{rank, at < 0 ? -1.0 : at >= n - 1 ? 0.0 : ({share or 0})}};"""


def _work(*dtypes: DType) -> str:
    real = "double" if any(map(has_doubles, dtypes)) else "float"
    return f"cuda::std::complex<{real}>" if dtypes[0].kind == "c" else real


def _counts(samples: Samples, skips_nans: bool) -> Array:
    """Of each line's samples, with the shape of the lines or none."""
    x, offsets = samples.items, samples.offsets
    if skips_nans and has_floats(x.dtype):
        return array(reduce(OpKind.PLUS, x, -1, offsets=offsets, map="a == a", dtype=I64))
    if samples.domain is None or offsets is None:
        return copy(constant(x.shape[-1], I64), empty((), I64, x))
    length = "max(min((long long)b, c) - min((long long)a, c), 0LL)"
    return array(transform(length, *_bounds(samples), np.int64(x.size), dtype=I64))


def _bounds(samples: Samples) -> tuple[Array, Array]:
    """The starts and the ends of the segments."""
    assert samples.domain is not None
    starts, ends = samples.domain["offsets"], samples.domain["ends"]
    if ends is not None:
        return starts, ends
    return _shifted(starts, samples.shape, 0), _shifted(starts, samples.shape, starts.strides[0])


def _shifted(x: Array, shape: Shape, shift: int) -> Array:
    return x.restride(shape, x.strides, shift, False)


def _with_axis(x: Array) -> Array:
    return x.restride((*x.shape, 1), (*x.strides, 0), 0, False)


def _every(x: Array, step: int, first: int) -> Array:
    """Of the last axis."""
    shape, stride = (*x.shape[:-1], x.shape[-1] // step), x.strides[-1]
    return x.restride(shape, (*x.strides[:-1], step * stride), first * stride * (x.size > 0), False)


def _result(
    samples: Samples, q_shape: Shape, dtype: DType, out: GpuArray | None
) -> tuple[Array, Array]:
    """The result, and a view of it that has a line's quantiles on its last axis."""
    shape = q_shape + samples.result_shape
    result = empty(shape, dtype, samples.given) if out is None else array(out)
    check_output(result, shape)
    dense = result if result.dense else empty(shape, result.dtype, samples.given)
    steps = dense_strides((math.prod(q_shape), *samples.shape), result.dtype.itemsize)
    return result, dense.restride(
        (*samples.shape, math.prod(q_shape)), (*steps[1:], steps[0]), 0, False
    )


def _finish(result: Array, view: Array, op: str, *operands: Any) -> GpuArray:
    transform(op, *operands, out=view)
    if not result.dense:
        copy(
            view.restride(
                result.shape, dense_strides(result.shape, result.dtype.itemsize), 0, False
            ),
            result,
        )
    return result.result


def _median(
    a: GpuArray, axis: Axes, out: GpuArray | None, keepdims: bool, offsets: Any, skips_nans: bool
) -> GpuArray:
    samples = Samples(a, axis, offsets, keepdims)
    x = samples.items
    dtype = x.dtype if has_floats(x.dtype) else F64
    result, view = _result(samples, (), dtype, out)
    count: Any = np.int64(x.shape[-1])
    ranks: list[int] | Array = [(x.shape[-1] - 1) // 2]
    if offsets is not None or (skips_nans and has_floats(x.dtype)) or x.shape[-1] == 0:
        count = _with_axis(broadcast(_counts(samples, skips_nans), samples.shape))
        ranks = array(transform("(a - 1) >> 1", count, dtype=I64))
    pairs = samples.pairs(ranks, skips_nans)
    if x.dtype.kind == "c" and not skips_nans:
        # The library finds the NaNs only of real numbers.
        spoilt = array(reduce(OpKind.LOGICAL_OR, x, -1, offsets=offsets, map="a != a", dtype=BOOL))
        count = array(transform("b ? 0 : a", count, _with_axis(spoilt), dtype=I64))
    work = _work(dtype, result.dtype)
    middle = f'c == 0 ? {work}(nanf("")) : c % 2 ? {work}(a) : ({work}(a) + {work}(b)) / {work}(2)'
    return _finish(result, view, middle, _every(pairs, 2, 0), _every(pairs, 2, 1), count)


def _quantiles_of(q: Any, scale: int, like: Array) -> tuple[Array, Any]:
    """The quantiles on the GPU, and what NumPy promotes the samples with."""
    if is_device_array(q):
        given = array(q)
        kind: Any = given.dtype
    else:
        host = np.asarray(q)
        kind = q if type(q) in (int, float) else host.dtype
        if host.dtype.kind not in "biuf":
            raise TypeError(f"`q` must hold real numbers, not {host.dtype}")
        if not np.all((host >= 0) & (host <= scale)):
            name = "percentiles" if scale > 1 else "quantiles"
            raise ValueError(f"{name} must be in the range [0, {scale}], but `q` is {host}")
        given = to_device(host.astype(F32 if host.dtype == F32 else F64), like)
    if given.ndim > 2:
        raise ValueError(f"`q` has the shape {given.shape}, but may have two dimensions at most")
    return given, kind


def _pairs_of_sorted(
    samples: Samples, ordered: Array, ranks: Array, counts: Array, skips_nans: bool
) -> Array:
    """As Samples.pairs, from lines that are sorted."""
    x, size = samples.items, ordered.dtype.itemsize
    pairs = empty((*samples.shape, 2 * ranks.shape[-1]), x.dtype, x)
    if x.size == 0:
        return pairs
    if samples.offsets is None:
        starts, step = copy(counting(0, I64), empty(samples.shape, I64, x)), x.shape[-1]
    else:
        starts, step = _bounds(samples)[0], 1
    flat = ordered.restride((x.size,), (size,), 0, False)
    place = "min(max((long long)a * b + min(c + d, e - 1), 0LL), f)"

    def items(rank: Any, offset: int) -> Any:
        operands = (
            _with_axis(starts),
            np.int64(step),
            rank,
            np.int64(offset),
            counts,
            np.int64(x.size - 1),
        )
        places = array(transform(place, *operands, dtype=I64))
        return copy(permuted(flat, places), empty(places.shape, x.dtype, x))

    # NaNs sort last.
    last = items(counts, 0)
    for offset in range(2):
        chosen = "a" if skips_nans else "b != b ? b : a"
        transform(chosen, items(ranks, offset), last, out=_every(pairs, 2, offset))
    return pairs


def _weighted_ranks(
    samples: Samples, weights: Any, q: Array, scale: int, counts: Array
) -> tuple[Array, Array]:
    """The sorted lines, and the first rank at which their weights add up to each quantile."""
    x, w = samples.given, array(weights)
    if w.shape != x.shape:
        if w.shape != tuple(x.shape[d] for d in samples.given_axes):
            raise ValueError(
                f"`weights` has the shape {w.shape}, but needs that of `a` or of its axes"
            )
        steps = dict(zip(samples.given_axes, w.strides, strict=True))
        w = w.restride(x.shape, [steps.get(d, 0) for d in range(x.ndim)], 0, False)
    ordered, moved = map(array, sort(samples.items, values=merged(w, samples.axes)))
    sums = array(scan(OpKind.PLUS, (ordered, moved), -1, map="a == a ? double(b) : 0.0", dtype=F64))
    shape, strides = (
        (*sums.shape[:-1], 1, sums.shape[-1]),
        (*sums.strides[:-1], 0, sums.strides[-1]),
    )
    running = sums.restride(shape, strides, 0, False)
    total = running.restride((*shape[:-1], 1), strides, max(shape[-1] - 1, 0) * strides[-1], False)
    short = f"a == 0 || a / b < double(c) / {scale}"
    below = reduce(OpKind.PLUS, (running, total, _with_axis(q)), -1, map=short, dtype=I64)
    return ordered, array(transform("min(a, b - 1)", below, counts, dtype=I64))


def _quantile(
    a: GpuArray,
    q: Any,
    axis: Axes,
    out: GpuArray | None,
    method: str,
    keepdims: bool,
    weights: Any,
    offsets: Any,
    scale: int,
    skips_nans: bool,
) -> GpuArray:
    if method not in _METHODS:
        raise ValueError(f"the method {method!r} is not one of {', '.join(_METHODS)}")
    if weights is not None and (method != "inverted_cdf" or offsets is not None):
        raise ValueError("`weights` needs the method 'inverted_cdf', and takes no `offsets`")
    samples = Samples(a, axis, offsets, keepdims)
    x = samples.items
    if x.dtype.kind == "c":
        raise TypeError(f"real numbers are needed, not {x.dtype}")
    given, kind = _quantiles_of(q, scale, x)
    whole = np.result_type(kind).kind in "biu"
    takes = _METHODS[method][1] is None or (method == "linear" and whole and scale == 1)
    dtype = (
        x.dtype
        if takes
        else promote(x.dtype, kind if not whole else 1.0 if type(kind) is int else F64)
    )
    result, view = _result(samples, given.shape, dtype, out)

    flat = merged(given, tuple(range(given.ndim)))
    counts = _with_axis(_counts(samples, skips_nans))
    ranks, shares = map(array, transform(_placing(method, scale), counts, flat, dtype=_PLACE))
    if weights is not None:
        ordered, ranks = _weighted_ranks(samples, weights, flat, scale, counts)
        pairs = _pairs_of_sorted(samples, ordered, ranks, counts, skips_nans)
    elif flat.size > _MOST_RANKS:
        ordered = array(sort(x, offsets=offsets))
        pairs = _pairs_of_sorted(samples, ordered, ranks, counts, skips_nans)
    else:
        pairs = samples.pairs(broadcast(ranks, view.shape), skips_nans)

    work = _work(dtype, result.dtype)
    missing = f'{work}(nanf(""))' if has_floats(dtype) else "0"
    between = f"""
        if (c < 0) return {missing};
        const {work} low = a, high = d < 0 ? a : b, share = d;
        return d < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);"""
    op = f"c < 0 ? {missing} : a" if takes else between
    return _finish(result, view, op, _every(pairs, 2, 0), _every(pairs, 2, 1), ranks, shares)


@replayed
def median(
    a: GpuArray,
    axis: Axes = None,
    out: GpuArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The median over the given axes, as `numpy.median`. `a` is never overwritten.

    With `offsets`, as in `reduce`, it is that of each segment. That of no items is NaN.
    """
    return _median(a, axis, out, keepdims, offsets, False)


@replayed
def nanmedian(
    a: GpuArray,
    axis: Axes = None,
    out: GpuArray | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
    *,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The `median` of the items that are not NaN, as `numpy.nanmedian`."""
    return _median(a, axis, out, keepdims, offsets, True)


@replayed
def quantile(
    a: GpuArray,
    q: Any,
    axis: Axes = None,
    out: GpuArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: GpuArray | None = None,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The quantiles `q` over the given axes, as `numpy.quantile`, with all its methods.

    `offsets` is as in `median`. A quantile of no items is NaN, or 0 in an integer type. So is that
    for a `q` on the GPU which lies outside 0 to 1. `weights` must not be negative, which is not
    checked.
    """
    return _quantile(a, q, axis, out, method, keepdims, weights, offsets, 1, False)


@replayed
def nanquantile(
    a: GpuArray,
    q: Any,
    axis: Axes = None,
    out: GpuArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: GpuArray | None = None,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The `quantile` of the items that are not NaN, as `numpy.nanquantile`."""
    return _quantile(a, q, axis, out, method, keepdims, weights, offsets, 1, True)


@replayed
def percentile(
    a: GpuArray,
    q: Any,
    axis: Axes = None,
    out: GpuArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: GpuArray | None = None,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The `quantile` for `q` from 0 to 100, as `numpy.percentile`."""
    return _quantile(a, q, axis, out, method, keepdims, weights, offsets, 100, False)


@replayed
def nanpercentile(
    a: GpuArray,
    q: Any,
    axis: Axes = None,
    out: GpuArray | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: GpuArray | None = None,
    offsets: GpuArray | None = None,
) -> GpuArray:
    """The `percentile` of the items that are not NaN, as `numpy.nanpercentile`."""
    return _quantile(a, q, axis, out, method, keepdims, weights, offsets, 100, True)
