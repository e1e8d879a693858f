"""The functions with NumPy's names give NumPy's types, shapes and answers."""

from functools import partial

import numpy as np
import pytest
from arrays import (
    NUMBERS,
    REALS,
    OnlyInterface,
    any_axes,
    each_library,
    numbers,
    one_axis,
    put,
    same,
    sampled,
    samples,
)
from hypothesis import given
from hypothesis import strategies as st

import warpfold as wf

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REDUCTIONS = ["sum", "prod", "min", "max", "any", "all", "argmin", "argmax"]


def agree(library, sample, name, *arguments, **options):
    """The same result, or the same kind of error."""
    with sample.on(library) as x:
        try:
            wanted = getattr(np, name)(sample.host, *arguments, **options)
        except ValueError:
            with pytest.raises(ValueError):
                getattr(wf, name)(x, *arguments, **options)
            return
        found = getattr(wf, name)(x, *arguments, **options)
        same(tuple(map(library.get, found)) if type(found) is tuple else library.get(found), wanted)


@each_library
@pytest.mark.parametrize(("name", "dtype"), sampled(REDUCTIONS, NUMBERS))
@given(data=st.data(), keepdims=st.booleans())
def test_reductions(library, name, dtype, data, keepdims):
    sample = data.draw(samples(library, dtype, kind="factors" if name == "prod" else "terms"))
    axes = one_axis if name.startswith("arg") else any_axes
    agree(library, sample, name, axis=data.draw(axes(sample.host.ndim)), keepdims=keepdims)


@each_library
@pytest.mark.parametrize(("name", "dtype"), sampled(["cumsum", "cumprod"], NUMBERS))
@given(data=st.data())
def test_cumulative(library, name, dtype, data):
    sample = data.draw(samples(library, dtype, kind="factors" if name == "cumprod" else "terms"))
    agree(library, sample, name, axis=data.draw(one_axis(sample.host.ndim)))


@each_library
@pytest.mark.parametrize(("name", "dtype"), sampled(["sort", "argsort"], NUMBERS))
@given(data=st.data())
def test_sorts(library, name, dtype, data):
    sample = data.draw(samples(library, dtype))
    agree(library, sample, name, axis=data.draw(one_axis(sample.host.ndim)), kind="stable")


@each_library
@pytest.mark.parametrize(("largest", "dtype"), sampled([True, False], ["u1", "i8", "f4"]))
@given(data=st.data())
def test_topk(library, largest, dtype, data):
    sample = data.draw(samples(library, dtype, min_rank=1))
    axis = data.draw(st.integers(0, sample.host.ndim - 1))
    k = data.draw(st.integers(0, sample.host.shape[axis]))
    ranks = np.unique(sample.host, return_inverse=True)[1].reshape(sample.host.shape)
    order = np.argsort(-ranks if largest else ranks, axis, stable=True).take(np.arange(k), axis)
    with sample.on(library) as x:
        found = wf.topk(x, k, axis, largest=largest)
        same((found.values, found.indices), (np.take_along_axis(sample.host, order, axis), order))


@each_library
@pytest.mark.parametrize("dtype", NUMBERS)
@given(data=st.data(), name=st.sampled_from(["argwhere", "nonzero"]))
def test_finding(library, dtype, data, name):
    agree(library, data.draw(samples(library, dtype)), name)


@each_library
@pytest.mark.parametrize("dtype", ["?", "i1", "u4", "i8", "f2", "f4", "f8", "c8"])
@given(data=st.data(), extras=st.tuples(*[st.booleans()] * 3), equal_nan=st.booleans())
def test_unique(library, dtype, data, extras, equal_nan):
    agree(library, data.draw(samples(library, dtype)), "unique", *extras, equal_nan=equal_nan)


@pytest.mark.parametrize("dtype", ["i2", "f4", "c8"])
def test_unique_slices(dtype):
    host = numbers((40, 3, 2), dtype, low=0, high=2)
    for axis in (0, 1, -1):
        same(wf.unique(put(host), True, True, True, axis), np.unique(host, True, True, True, axis))


@each_library
@pytest.mark.parametrize("types", [("i4", "i4"), ("u1", "i8"), ("f4", "f4"), ("i2", "f8")])
@given(data=st.data(), side=st.sampled_from(["left", "right"]))
def test_searchsorted(library, types, data, side):
    items = data.draw(samples(library, types[0], 1, 1)).host
    needles = data.draw(samples(library, types[1]))
    wanted = np.searchsorted(np.sort(items), needles.host, side)
    with needles.on(library) as v:
        same(wf.searchsorted(library.put(np.sort(items)), v, side), wanted)
        same(wf.searchsorted(library.put(items), v, side, library.put(np.argsort(items))), wanted)


def test_searchsorted_takes_host_values():
    host = np.arange(10, dtype="i4")
    for needles in (3, 2.5, [7, -1, 2**40]):
        same(wf.searchsorted(put(host), needles), np.searchsorted(host, needles))


@each_library
@pytest.mark.parametrize("dtype", REALS[1:])
@given(data=st.data(), limits=st.sampled_from([None, (-2, 2), (0.5, 100.25)]))
def test_histogram(library, dtype, data, limits):
    sample = data.draw(samples(library, dtype))
    bins = data.draw(st.sampled_from([10, 1, 37, [-2, 0, 1, 4], [-0.5, 0.5, 1e9]]))
    agree(library, sample, "histogram", bins, limits)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_histogram_of_values_at_the_edges(dtype):
    edges = np.histogram_bin_edges(np.array([0.1, 7.3], dtype), 1000)
    host = np.concatenate([edges, np.nextafter(edges[1:], 0), np.nextafter(edges[:-1], 9)])
    same(wf.histogram(put(host), 1000), np.histogram(host, 1000))


NANOSECONDS = 1_700_000_000_123_456_789 + np.random.default_rng(0).integers(0, 10**6, 3000)


@pytest.mark.parametrize(
    ("host", "bins", "limits"),
    [
        (np.array([0, 2**53 + 1]), 2, None),
        (np.array([-(2**63), -(2**53) - 1, 2**63 - 1]), 3, None),
        (np.array([2**63 + 1025, 2**64 - 1025], "u8"), 2, None),
        (NANOSECONDS, 10, None),
        (NANOSECONDS, 10, (int(NANOSECONDS.min()) + 500_000, int(NANOSECONDS.max()) - 1)),
        (NANOSECONDS, 10, (float(NANOSECONDS.min()), NANOSECONDS.max() - 1)),
        (NANOSECONDS, np.linspace(NANOSECONDS.min(), NANOSECONDS.max(), 9), None),
        (NANOSECONDS, np.sort(NANOSECONDS)[::300], None),
        (np.array([2**63 - 1]), 2, (np.uint64(2**63), np.uint64(2**63 + 2**20))),
    ],
)
def test_histogram_of_integers_beyond_a_double(host, bins, limits):
    same(wf.histogram(put(host), bins, limits), np.histogram(host, bins, limits))


@pytest.mark.parametrize(("dtype", "bins"), [("c8", 7), ("c16", [-40, 0, 25])])
def test_histogram_of_complex_weights(dtype, bins):
    host, weights = (
        numbers(5000),
        (numbers(5000, seed=1) + 1j * numbers(5000, seed=2)).astype(dtype),
    )
    wanted = np.histogram(host, bins, weights=weights)
    same(wf.histogram(put(host), bins, weights=put(weights)), wanted)


def test_histogram_weights_density_and_device_edges():
    host, weights = numbers(5000, "f8"), numbers(5000, "f8", 1, low=1)
    edges = np.array([-40.0, -3, 0, 25])
    same(wf.histogram(put(host), 7, weights=put(weights)), np.histogram(host, 7, weights=weights))
    wanted = np.histogram(host, edges, density=True)
    same(wf.histogram(put(host), put(edges), density=True), wanted, 1e-12)


@each_library
@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "i8"])
@given(size=st.integers(0, 9000), top=st.integers(1, 70000), minlength=st.integers(0, 300))
def test_bincount(library, dtype, size, top, minlength):
    host, weights = numbers(size, dtype, low=0, high=top), numbers(size, "f4")
    same(wf.bincount(library.put(host), minlength=minlength), np.bincount(host, None, minlength))
    wanted = np.bincount(host, weights, minlength).astype("f8")
    same(wf.bincount(library.put(host), library.put(weights), minlength), wanted)


@each_library
@pytest.mark.parametrize(
    ("name", "own", "dtype", "out"),
    [
        ("sum", "i1", "i1", None),
        ("sum", "f4", "i4", None),
        ("sum", "i1", None, "f8"),
        ("sum", "f8", None, "i4"),
        ("sum", "i4", "f4", "f8"),
        ("max", "i2", None, "f4"),
        ("any", "f4", None, "i4"),
        ("argmax", "f4", None, "i8"),
        ("cumsum", "i1", "i1", None),
        ("cumsum", "i1", None, "f4"),
    ],
)
def test_dtype_and_strided_out(library, name, own, dtype, out):
    host = (numbers((300, 5), "f8") * 1.5).astype(own)
    options = {"axis": 0} | ({"dtype": dtype} if dtype else {})
    wanted = getattr(np, name)(host, **options)
    if out is None:
        same(getattr(wf, name)(library.put(host), **options), wanted)
        return
    room = np.full((*wanted.shape, 2), 99, out)
    device_room = library.put(room)
    place = device_room[..., 1]
    getattr(np, name)(host, out=room[..., 1], **options)
    assert getattr(wf, name)(library.put(host), out=place, **options) is place
    same(device_room, room)


@each_library
@pytest.mark.parametrize("name", ["sum", "max", "argmin"])
@pytest.mark.parametrize(("shape", "step"), [((9, 7), 1), ((10**5,), 1), ((99,), 2)])
def test_whole_array_into_out(library, name, shape, step):
    host, out = numbers(shape, "i8"), library.put(np.int64(99))
    assert getattr(wf, name)(library.put(host)[::step], out=out) is out
    same(out, getattr(np, name)(host[::step]))


@pytest.mark.parametrize(("name", "initial"), [("sum", 5), ("min", -7), ("all", None)])
def test_initial_and_where(name, initial):
    host, mask = numbers((60, 9)), numbers(9) > 0
    options = {} if initial is None else {"initial": initial}
    for axis in (None, 0):
        wanted = getattr(np, name)(host, axis, where=mask, **options)
        same(getattr(wf, name)(put(host), axis, where=put(mask), **options), wanted)
    same(getattr(wf, name)(put(host[:0]), **options), getattr(np, name)(host[:0], **options))


def test_descending_sort_is_stable_with_nans_last():
    host = np.array([1, np.nan, 3, 1, -np.inf, 3], "f4")
    same(wf.argsort(put(host), descending=True), np.array([2, 5, 0, 3, 4, 1]))
    same(wf.sort(put(numbers(999)), descending=True), np.sort(numbers(999))[::-1])


def test_structs_sort_by_their_fields():
    host = np.zeros(3000, wf.gpu_struct({"x": "i4", "y": "f4"}).dtype)
    host["x"], host["y"] = numbers(3000), numbers(3000, seed=1)
    for order in (None, "y"):
        same(wf.sort(put(host), order=order), np.sort(host, order=order))


def test_segments_sort_apart():
    host, offsets = numbers(9000), np.array([0, 0, 5, 700, 9000])
    parts = np.split(host, offsets[1:-1])
    same(wf.sort(put(host), offsets=put(offsets)), np.concatenate([np.sort(p) for p in parts]))
    wanted = np.concatenate([np.argsort(p, stable=True) for p in parts])
    same(wf.argsort(put(host), offsets=put(offsets)), wanted)


@pytest.mark.parametrize("paired", [False, True])
def test_items_outside_all_segments_are_defined(paired):
    host, (starts, ends) = numbers(9000), ([5, 700], [100 if paired else 700, 8000])
    offsets = (put(starts), put(ends)) if paired else put([*starts, ends[-1]])
    items, indices, sums = host.copy(), np.zeros(9000, "i8"), np.zeros(9000, "i4")
    for part in map(slice, starts, ends):
        items[part], indices[part] = np.sort(host[part]), np.argsort(host[part], stable=True)
        sums[part] = host[part].cumsum()
    for call, wanted in ((wf.sort, items), (wf.argsort, indices), (partial(wf.scan, np.add), sums)):
        # On a GPU, the result then gets memory that holds something.
        put(np.full_like(wanted, 99))
        same(call(put(host), offsets=offsets), wanted)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: wf.sum(x, 2), np.exceptions.AxisError, "out of bounds"),
        (lambda x: wf.sum(x, (0, 0)), ValueError, "repeated"),
        (lambda x: wf.sum(x, 0, out=x), ValueError, "shape"),
        (lambda x: wf.sum(x, dtype="U3"), TypeError, "not supported"),
        (lambda x: wf.max(x, where=x), ValueError, "initial"),
        (lambda x: wf.argmax(x[:0, :0], 0), ValueError, "empty"),
        (lambda x: wf.sort(x, kind="bogo"), ValueError, "unknown"),
        (lambda x: wf.topk(x, 4), ValueError, "3 items"),
        (lambda x: wf.histogram(x, "auto"), TypeError, "estimators"),
        (lambda x: wf.bincount(x[0], x[0] * 1j), TypeError, "real weights"),
        (lambda x: wf.bincount(x), ValueError, "one dimension"),
        (lambda x: wf.searchsorted(x[0], 1, "middle"), ValueError, "side"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call(put(numbers((2, 3))))


def test_the_other_spellings_of_numpys_arguments():
    host = numbers((3, 4), "f8")
    x, keep = put(host), [True, False, True, True]
    same(wf.sort(x, kind="merge"), np.sort(host))
    same(wf.searchsorted(wf.sort(x[0]), np.array(3.5)), np.sort(host[0]).searchsorted(3.5))
    same(wf.sum(x, 1, where=keep), host.sum(1, where=keep))
    same(wf.var(x, where=keep), host.var(where=keep), 1e-12)
    with pytest.raises(ValueError, match="kind of sort"):
        wf.sort(x, kind="bubble")


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ns]"])
@pytest.mark.parametrize("function", [wf.sort, wf.min, wf.max, lambda x: wf.searchsorted(x, x)])
def test_times_are_refused_with_advice(function, dtype):
    with pytest.raises(TypeError, match="view it as int64"):
        function(OnlyInterface(put(np.arange(3)), typestr=np.dtype(dtype).str, descr=None))
