"""Medians, quantiles, partitions, top-k within segments, and sorts by several keys."""

import numpy as np
import pytest
from arrays import any_axes, each_library, get, numbers, one_axis, put, same, sampled, samples
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import warpfold as wf
from warpfold._quantiles import _METHODS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

OFFSETS = np.array([2, 2, 3, 5, 40, 1100, 1100, 21000])
SEGMENTS = [slice(*pair) for pair in zip(OFFSETS, OFFSETS[1:], strict=False)]


def normal(shape, dtype="f4", nans=0.0, seed=0):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < nans, np.nan, rng.standard_normal(shape)).astype(dtype)


@each_library
@pytest.mark.parametrize(
    ("name", "dtype"), sampled(["median", "nanmedian"], ["f4", "i2", "f8", "c8", "f2", "?"])
)
@given(data=st.data(), keepdims=st.booleans())
def test_medians(library, name, dtype, data, keepdims):
    sample = data.draw(samples(library, dtype, min_side=1))
    axis = data.draw(any_axes(sample.host.ndim).filter(lambda axis: axis != ()))
    wanted = getattr(np, name)(sample.host, axis, keepdims=keepdims)
    with sample.on(library) as x:
        same(getattr(wf, name)(x, axis, keepdims=keepdims), wanted)


@each_library
@pytest.mark.parametrize(
    ("name", "dtype"), sampled(["quantile", "nanquantile"], ["f4", "u2", "f8"])
)
@given(
    data=st.data(),
    keepdims=st.booleans(),
    q=st.sampled_from([0.3, [0.9, 0.0, 0.5], [[1.0], [0.25]]]),
)
def test_quantiles(library, name, dtype, data, keepdims, q):
    sample = data.draw(samples(library, dtype, min_rank=1, min_side=1))
    axis = data.draw(any_axes(sample.host.ndim).filter(lambda axis: axis != ()))
    # NumPy's own nanquantile puts the axes of a 2-d q in another order.
    flat = getattr(np, name)(sample.host, np.ravel(q), axis, keepdims=keepdims)
    wanted = flat.reshape(np.shape(q) + flat.shape[1:]).astype(np.quantile(sample.host, q).dtype)
    with sample.on(library) as x:
        same(getattr(wf, name)(x, q, axis, keepdims=keepdims), wanted, 1e-6)


@pytest.mark.parametrize("method", _METHODS)
def test_every_method_at_the_edges_of_its_steps(method):
    host = normal((3, 20), "f8")
    for q in [0, 0.025, 0.05, 0.075, 0.1, 0.15, 0.5, 0.7, 0.975, 1.0], np.arange(0, 1.001, 0.0125):
        same(
            wf.quantile(put(host), q, 1, method=method),
            np.quantile(host, q, 1, method=method),
            1e-14,
        )


@pytest.mark.parametrize(
    ("dtype", "q", "method"),
    [
        ("i4", 1, "linear"),
        ("i4", 0.5, "linear"),
        ("i4", 0.5, "lower"),
        ("f4", 1, "hazen"),
        ("i4", 1, "hazen"),
        ("f4", np.float64(0.5), "linear"),
        ("f4", np.float32([0.5]), "linear"),
    ],
)
def test_the_type_of_a_quantile(dtype, q, method):
    host = numbers(11, dtype)
    same(wf.quantile(put(host), q, method=method), np.quantile(host, q, method=method), 1e-6)


@pytest.mark.parametrize("name", ["percentile", "nanpercentile"])
@pytest.mark.parametrize("q", [35, [*range(0, 101, 5)]], ids=["selected", "sorted"])
def test_percentiles(name, q):
    host = normal((6, 50), nans=0.02)
    host[2] = np.nan
    wanted = getattr(np, name)(host, q, 1).astype(np.percentile(host, q).dtype)
    same(getattr(wf, name)(put(host), q, 1), wanted, 1e-6)
    out = put(np.zeros((*wanted.shape, 2)))[..., 0]
    assert getattr(wf, name)(put(host), q, 1, out) is out
    same(out, wanted.astype("f8"), 1e-6)


def test_long_lines_of_halves():
    host = normal((2, 70_000), bfloat16)
    wide = host.astype("f4")
    same(
        wf.median(put(host.view("u2")).view(bfloat16), 1).view("u2"),
        np.median(wide, 1).astype(bfloat16).view("u2"),
    )


@pytest.mark.parametrize("name", ["quantile", "nanquantile"])
def test_weights(name):
    host, weights = normal((5, 40), nans=0.01), numbers((5, 40), low=0, high=4)
    q = [0, 0.1, 0.5, 1]
    for w in weights, weights[0]:
        wanted = getattr(np, name)(
            host, q, 1, method="inverted_cdf", weights=np.broadcast_to(w, host.shape)
        )
        same(getattr(wf, name)(put(host), q, 1, method="inverted_cdf", weights=put(w)), wanted)


def test_no_items_give_nan():
    same(wf.median(put(np.zeros((2, 0), "f4")), 1), np.float32([np.nan] * 2))
    same(wf.median(put(np.zeros((0, 2), "f4")), 1), np.float32([]))
    same(wf.quantile(put(np.zeros(0, "f4")), 0.5), np.float32(np.nan))
    same(wf.quantile(put(np.ones(3, "f4")), []), np.zeros(0))


@pytest.mark.gpu
def test_quantiles_on_the_gpu(cp):
    same(wf.quantile(cp.arange(5.0), cp.array([0.25, 1.5])), np.array([1, np.nan]))


@pytest.mark.parametrize("separate_ends", [False, True])
def test_quantiles_of_segments(separate_ends):
    host = normal(21_005)
    host[[7, 30]] = np.nan
    x, offsets = put(host), (put(OFFSETS[:-1]), put(OFFSETS[1:])) if separate_ends else put(OFFSETS)
    for name in "median", "nanmedian":
        wanted = np.float32([getattr(np, name)(host[part]) for part in SEGMENTS])
        same(getattr(wf, name)(x, offsets=offsets), wanted)
    for q in [0.1, 1.0], np.linspace(0, 1, 15):
        wanted = [
            np.quantile(host[part], q) if host[part].size else np.full(len(q), np.nan)
            for part in SEGMENTS
        ]
        same(wf.quantile(x, q, offsets=offsets), np.transpose(wanted), 1e-6)


@pytest.mark.parametrize("is_sorted", [True, False])
def test_top_k_of_segments_and_with_a_k_for_each_line(is_sorted):
    host = numbers(21_005, "f4")

    def rows(lines, counts):
        values, indices = np.zeros((len(lines), 70), "f4"), np.full((len(lines), 70), -1)
        for i, (line, count) in enumerate(zip(lines, counts, strict=True)):
            best = np.argsort(-line, stable=True)[: np.clip(count, 0, 70)]
            indices[i, : best.size] = best = best if is_sorted else np.sort(best)
            values[i, : best.size] = line[best]
        return values, indices

    found = wf.topk(put(host), 70, sorted=is_sorted, offsets=put(OFFSETS))
    same(found, rows([host[part] for part in SEGMENTS], [70] * len(SEGMENTS)))
    matrix, counts = host.reshape(5, -1), np.array([0, 3, 70, 1000, -2])
    same(wf.topk(put(matrix), 70, sorted=is_sorted, line_k=put(counts)), rows(matrix, counts))


@each_library
@pytest.mark.parametrize("dtype", ["f4", "i8"])
@given(data=st.data())
def test_partitions(library, dtype, data):
    sample = data.draw(samples(library, dtype, min_rank=1, min_side=1))
    axis = data.draw(one_axis(sample.host.ndim))
    host, along = (sample.host.ravel(), 0) if axis is None else (sample.host, axis)
    length = host.shape[along]
    ranks = st.integers(-length, length - 1)
    kth = data.draw(ranks | st.lists(ranks, min_size=1, max_size=6))
    with sample.on(library) as x:
        keys, places = (library.get(f(x, kth, axis)) for f in (wf.partition, wf.argpartition))
    same(keys, np.take_along_axis(host, places, along))
    order = np.argsort(host, along, stable=True)
    for rank in np.ravel(kth) % length:
        same(places.take(rank, along), order.take(rank, along))
        same(*(np.sort(x.take(range(rank), along), along) for x in (places, order)))
    same(np.sort(places, along), np.sort(order, along))


@pytest.mark.parametrize("shape", [(300,), (7, 90), (270_000,)], ids=str)
@pytest.mark.parametrize("descending", [False, True])
def test_several_keys_and_values(shape, descending):
    first, second = numbers(shape, "i2", low=0, high=4), numbers(shape, "f4", seed=1)
    second.flat[::17] = np.nan
    values = numbers(shape, "i8", seed=2), numbers(shape, "u1", seed=3)
    order = np.lexsort((-second, -first) if descending else (second, first))
    keys = put(first), put(second)
    same(wf.argsort(keys, descending=descending), order)
    wanted = tuple(
        tuple(np.take_along_axis(x, order, -1) for x in part) for part in ((first, second), values)
    )
    same(wf.sort(keys, descending=descending, values=tuple(map(put, values))), wanted)


def test_lexsort():
    keys = numbers((3, 40, 5), low=0, high=3)
    same(wf.lexsort(put(keys), 0), np.lexsort(keys, 0))
    same(wf.lexsort([put(keys[0]), put(keys[1])]), np.lexsort(keys[:2]))


def test_values_within_segments():
    keys, values = np.int32([5, 3, 1, 2, 0]), np.float32([0, 1, 2, 3, 4])
    found = wf.sort(put(keys), offsets=put(np.array([1, 4])), values=put(values))
    same(found, (np.int32([5, 1, 2, 3, 0]), np.float32([0, 2, 3, 1, 4])))


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: wf.quantile(x, 1.5), ValueError, r"range \[0, 1\]"),
        (lambda x: wf.quantile(x, float("nan")), ValueError, r"range \[0, 1\]"),
        (lambda x: wf.percentile(x, [5, -1]), ValueError, r"range \[0, 100\]"),
        (lambda x: wf.quantile(x, "half"), TypeError, "real numbers"),
        (lambda x: wf.quantile(x, 0.5, method="cubic"), ValueError, "'cubic' is not one of"),
        (lambda x: wf.quantile(x, 0.5, weights=x), ValueError, "inverted_cdf"),
        (
            lambda x: wf.quantile(x, 0.5, method="inverted_cdf", weights=x[:2]),
            ValueError,
            "`weights` has the shape",
        ),
        (lambda x: wf.quantile(x.astype("c8"), 0.5), TypeError, "real numbers"),
        (lambda x: wf.median(x, 1), np.exceptions.AxisError, "axis"),
        (lambda x: wf.median(x, out=x), ValueError, "out has the shape"),
        (lambda x: wf.partition(x, 3), ValueError, r"kth\(3\) is out of bounds"),
        (lambda x: wf.argpartition(x, 0.5), TypeError, "must be an integer"),
        (lambda x: wf.topk(x, -1, offsets=x), ValueError, "k is -1"),
        (lambda x: wf.topk(x, 1, line_k=x), ValueError, "`line_k` has the shape"),
        (lambda x: wf.sort(x, values=x[:2]), ValueError, "need one shape"),
        (lambda x: wf.lexsort([]), TypeError, "at least one array"),
    ],
)
def test_bad_arguments(call, error, text):
    x = put(np.int32([0, 1, 2]))
    with pytest.raises(error, match=text):
        call(x)
    assert get(x).tolist() == [0, 1, 2]
