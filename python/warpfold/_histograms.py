"""Histogram and bincount. Their edges are worked out on the host, by NumPy."""

from operator import index
from typing import Any

import numpy as np

from ._algorithms.domains import by_labels
from ._algorithms.histogram import bins_between, bins_by_index, even_bins, histogram_fields
from ._algorithms.reduce import NONDETERMINISTIC, count_by_labels, reduce_fields
from ._algorithms.select import checked_size
from ._algorithms.transform import copy
from ._arrays.libraries import empty, is_device_array, refuse_capture, to_device, to_host
from ._arrays.nodes import Items, advanced, converted, mapped, zipped
from ._arrays.operands import GpuArray
from ._core import Array, array, run
from ._operators import Operator
from ._operators.binding import MINMAX, PLUS
from ._replay import replayed
from ._types import (
    BF16,
    BOOL,
    E4M3,
    E5M2,
    F32,
    F64,
    I64,
    U8,
    DType,
    as_dtype,
    is_real_float,
    promote,
    struct,
)

# NumPy rounds the edges of narrow floats to their type, which leaves them a little uneven. This
# guesses the bin as if they were even, and steps from there.
_NEARLY_EVEN = """
    const auto* edges = reinterpret_cast<const float*>(state.f0);
    const int last = state.f1 - 1;
    if (!(a >= __ldg(edges) && a <= __ldg(edges + last + 1))) return -1;
    int bin = min(static_cast<int>(fminf((a - __ldg(edges)) * state.f2, 2e9f)), last);
    while (a < __ldg(edges + bin)) --bin;
    while (bin < last && a >= __ldg(edges + bin + 1)) ++bin;
    return bin;"""
# A sample as a double, or NaN, which is in no bin, if it is outside the range of integers.
_WITHIN = "a < state.f0 || a > state.f1 ? __longlong_as_double(-1) : static_cast<double>(a)"


def _extremes(x: Array) -> np.ndarray[Any, Any]:
    """The minimum and the maximum of at least one item."""
    both = empty((2,), x.dtype, x)
    run("reduce", reduce_fields(x, zipped([both, advanced(both, 1)]), MINMAX, None, None, x.size))
    return to_host(both)


def _weights_for(x: Array, weights: GpuArray | None) -> Array | None:
    given = None if weights is None else array(weights)
    if given is not None and given.shape != x.shape:
        raise ValueError(f"`weights` has the shape {given.shape}, but the samples {x.shape}")
    return given


def _bins_on_host(x: Array, bins: Any) -> Any:
    if isinstance(bins, str):
        raise TypeError(f"estimators such as {bins!r} are not supported: give a number of bins")
    if is_device_array(bins):
        refuse_capture(x, "histogram", "it reads and checks the edges. Give `bins` on the host")
        given = array(bins)
        bins = to_host(
            given if given.dense else copy(given, empty(given.shape, given.dtype, given))
        )
    return bins


def _edges_for(x: Array, bins: Any, range: Any) -> np.ndarray[Any, Any]:
    samples = np.empty(0, x.dtype)
    if range is None and np.ndim(bins) == 0 and x.size:
        refuse_capture(x, "histogram", "it waits for the extremes of the samples. Give `range`")
        samples = _extremes(x)
    known = U8 if x.dtype == BOOL else F32 if x.dtype in (BF16, E4M3, E5M2) else x.dtype
    return np.histogram_bin_edges(samples.astype(known), bins, range)


def _is_wide_integer(dtype: DType) -> bool:
    return dtype.kind in "iu" and dtype.itemsize == 8


def _rounded(x: Array, range: Any) -> Items:
    """64-bit integers as doubles, which is how NumPy compares them with edges that are doubles.

    The largest sample and the last edge then round alike, so no sample falls off the end. Before
    that, NumPy leaves out the samples beyond an end of `range`, exactly if the end is an integer.
    """
    limits = np.iinfo(x.dtype)
    lower, upper = (None, None) if range is None or range[0] == range[1] else range
    exact = [isinstance(end, int | np.integer) and abs(int(end)) >= 2**53 for end in (lower, upper)]
    if not any(exact):
        return converted(x, F64)
    least = max(int(lower or 0), limits.min) if exact[0] else limits.min
    most = min(int(upper or 0), limits.max) if exact[1] else limits.max
    state = np.array((least, most) if least <= most else (1, 0), struct((x.dtype, x.dtype)))
    return mapped(x, Operator(_WITHIN, state=state), F64)


@replayed
def histogram(
    a: GpuArray,
    bins: Any = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: GpuArray | None = None,
) -> tuple[GpuArray, GpuArray]:
    """The counts and the edges, as `numpy.histogram`. `bins` is a number, or edges on either side.

    It waits for the GPU if it must find the range, read the edges, or compute a density. Edges or
    a density that the samples' library would round come back as NumPy arrays.
    """
    x = array(a)
    if x.dtype.kind == "c" or x.dtype.names:
        raise TypeError(f"a histogram needs real samples, not {x.dtype}")
    weighted = _weights_for(x, weights)
    if density:
        refuse_capture(x, "histogram", "`density` is computed on the host. Divide the counts")
    bins = _bins_on_host(x, bins)
    edges = _edges_for(x, bins, range)
    device_edges = to_device(edges, x)
    counts = empty((max(edges.size - 1, 0),), I64 if weighted is None else weighted.dtype, x)

    samples: Items = x
    # The guess needs the address of the edges, which a traced call does not know.
    if np.ndim(bins) == 1 or (x.library.abstract and edges.dtype != F64):
        inexact = is_real_float(x.dtype) or promote(x.dtype, device_edges.dtype) == F64
        binning = bins_between(converted(device_edges, F64) if inexact else device_edges)
        if inexact and _is_wide_integer(x.dtype):
            samples = _rounded(x, None)
    elif edges.dtype == F64:
        if _is_wide_integer(x.dtype):
            samples = _rounded(x, range)
        binning = even_bins(F64, (edges[0], edges[-1]), closed=True)
    else:
        table = device_edges if edges.dtype == F32 else to_device(edges.astype(F32), x)
        scale = min(counts.size / (float(edges[-1]) - float(edges[0])), 1e38)
        state = np.array((table.data, counts.size, scale), struct((I64, as_dtype("i4"), F32)))
        samples = mapped(x, Operator(_NEARLY_EVEN, state=state), as_dtype("i4"))
        binning = bins_by_index()
    if counts.size:
        run("histogram", histogram_fields(samples, counts, weighted, binning, x.size, counts.size))
    returned_edges = device_edges.result if x.library.holds(edges) else edges
    if not density:
        return counts.result, returned_edges
    found = to_host(counts)
    found = found / np.diff(edges).astype(F64) / found.sum()
    return to_device(found, x).result if x.library.holds(found) else found, returned_edges


def _bins_for(samples: Array, minlength: int) -> int:
    if samples.size:
        reason = "the size of its result depends on the largest item, even with `minlength`"
        refuse_capture(samples, "bincount", f"{reason}. Give `size`")
    lowest, highest = map(int, _extremes(samples)) if samples.size else (0, -1)
    if lowest < 0 or index(minlength) < 0:
        raise ValueError("bincount takes no negative items, and no negative minlength")
    return max(highest + 1, index(minlength))


@replayed
def bincount(
    x: GpuArray, /, weights: GpuArray | None = None, minlength: int = 0, *, size: int | None = None
) -> GpuArray:
    """How often each integer from 0 up occurs, as `numpy.bincount`.

    It waits for the largest, unless the result is given a `size`. Items outside that are dropped.
    """
    samples = array(x)
    if samples.dtype.kind not in "biu":
        raise TypeError(f"bincount needs integers, not {samples.dtype}")
    if samples.ndim != 1:
        raise ValueError(f"bincount needs an array of one dimension, not of shape {samples.shape}")
    weighted = _weights_for(samples, weights)
    if weighted is not None and weighted.dtype.kind == "c":
        raise TypeError(f"bincount needs real weights, not {weighted.dtype}: histogram takes them")
    if size is not None and minlength != 0:
        raise ValueError("give `minlength` or `size`, not both")
    bins = _bins_for(samples, minlength) if size is None else checked_size(size)
    if bins >= 2**31:
        raise ValueError(f"{bins} bins are above the limit of 2^31 - 1")
    counts = empty((bins,), I64 if weighted is None else F64, samples)
    labels = converted(samples, U8) if samples.dtype == BOOL else samples
    if weighted is None:
        count_by_labels(labels, samples.size, counts)
    else:
        domain = by_labels(labels, bins) | {"flags": NONDETERMINISTIC}
        run("reduce", reduce_fields(weighted, counts, PLUS, None, F64, samples.size, domain))
    return counts.result
