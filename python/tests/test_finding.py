"""Select, results of a given size, and searches within rows."""

import numpy as np
import pytest
from arrays import LIBRARIES, each_library, numbers, put, same, samples
from hypothesis import given
from hypothesis import strategies as st

import warpfold as wf
from warpfold import _finding

sizes = st.sampled_from([0, 1, 5, 300, 50_000])


def padded(items, size, fill):
    made = np.full((size, *items.shape[1:]), fill, items.dtype)
    made[: len(items)] = items[:size]
    return made


@each_library
@given(data=st.data())
def test_select_filters_columns_together(library, data):
    sample, size = data.draw(samples(library, "f4")), data.draw(sizes)
    host = sample.host
    tags = numbers(host.shape, "i2")
    kept = host * 10 > tags
    with sample.on(library) as x:
        columns, count = (x, library.put(tags)), library.put(np.int32(0))
        same(wf.select("a * 10 > b", columns), (host[kept], tags[kept]))
        found = wf.select("a * 10 > b", columns, size=size, fill_value=(np.nan, 7), out_count=count)
        same(found, (padded(host[kept], size, np.nan), padded(tags[kept], size, 7)))
        same(count, np.int32(kept.sum()))


@pytest.mark.parametrize("dtype", ["?", "i2", "f2", "f8", "c8"])
def test_many_items_are_counted_as_they_are_found(dtype, monkeypatch):
    monkeypatch.setattr(_finding, "_WORTH_A_MASK", 1)
    monkeypatch.setattr(_finding, "_WORTH_A_REDUCE", 1)
    odd = {"f": [np.nan, -0.0, 2**-24], "c": [1j, -0.0, np.nan]}.get(np.dtype(dtype).kind, [256])
    host = np.random.default_rng(0).choice(np.array([0, 0, 1, *odd]).astype(dtype), (67, 93))
    x = put(host)
    same(wf.argwhere(x), np.argwhere(host))
    same(wf.nonzero(x.T), np.nonzero(host.T))


def test_select_takes_any_kind_of_predicate():
    host = np.array([[1, np.nan, -3], [4, 5, np.inf]])
    x = put(host)
    same(wf.select(np.isfinite, x), host[np.isfinite(host)])
    same(wf.select(lambda a: a > 2, x), host[host > 2])
    same(wf.select(put([True, False, True]), x), host[:, ::2].ravel())
    records = np.array([(1, 2), (3, 4)], "i4,i4")
    same(wf.select("a.f0 > 1", put(records), size=2), np.array([(3, 4), (0, 0)], "i4,i4"))


@given(sample=samples(LIBRARIES[0], "?", min_rank=1), size=sizes)
def test_indices_of_a_given_size(sample, size):
    wanted = np.argwhere(sample.host)
    with sample.on(LIBRARIES[0]) as x:
        count = put(np.int64(0))
        same(wf.argwhere(x, size=size, out_count=count), padded(wanted, size, -1))
        same(wf.nonzero(x, size=size, fill_value=0), tuple(padded(wanted, size, 0).T))
        same(count, np.int64(len(wanted)))


@given(sample=samples(LIBRARIES[0], "i2"), size=sizes)
def test_distinct_items_of_a_given_size(sample, size):
    values, index, inverse, counts = np.unique(sample.host, True, True, True)
    wanted = padded(values, size, 9), padded(index, size, -1), np.minimum(inverse, size)
    with sample.on(LIBRARIES[0]) as x:
        count = put(np.int64(0))
        found = wf.unique(x, True, True, True, size=size, fill_value=9, out_count=count)
        same(found, (*wanted, padded(counts, size, 0)))
        same(count, np.int64(len(values)))


@pytest.mark.parametrize("size", [0, 7, 100])
def test_bins_of_a_given_size_drop_other_items(size):
    host, weights = numbers(5000), numbers(5000, "f4", 1)
    inside = (host >= 0) & (host < size)
    same(wf.bincount(put(host), size=size), np.bincount(host[inside], minlength=size))
    wanted = np.bincount(host[inside], weights[inside], size).astype("f8")
    same(wf.bincount(put(host), put(weights), size=size), wanted)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("shape", [(5, 100), (3, 4, 1), (2, 0), (0, 6), (1, 3000)])
def test_searchsorted_within_rows(shape, side):
    host, needles = numbers(shape, "f4"), numbers((*shape[:-1], 37), "f4", 1)
    ordered = np.sort(host)

    def wanted(needles):
        found = np.empty((*shape[:-1], 37), "i8")
        for row in np.ndindex(shape[:-1]):
            found[row] = np.searchsorted(
                ordered[row], np.broadcast_to(needles, found.shape)[row], side
            )
        return found

    same(wf.searchsorted(put(ordered), put(needles), side), wanted(needles))
    same(wf.searchsorted(put(host), put(needles), side, put(host.argsort())), wanted(needles))
    same(wf.searchsorted(put(ordered), put(numbers(37, "f4")), side), wanted(numbers(37)))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: wf.select("a", x, size=-1), ValueError, "cannot be negative"),
        (lambda x: wf.select("a", x, size=2.5), TypeError, "integer"),
        (lambda x: wf.select("a", (x, x[0])), ValueError, "need one shape"),
        (lambda x: wf.select(x[:, 0], x), ValueError, "does not broadcast"),
        (lambda x: wf.select("a", x, size=2, fill_value=(1, 2)), ValueError, "2 values, for 1"),
        (lambda x: wf.argwhere(x, out_count=x[0, :1]), ValueError, "goes with `size`"),
        (lambda x: wf.argwhere(x, size=2, out_count=x[0]), ValueError, "of one item"),
        (lambda x: wf.argwhere(x, size=2, out_count=put(0.5)), TypeError, "`out_count`"),
        (lambda x: wf.unique(x, axis=0, size=2), ValueError, "without `axis`"),
        (lambda x: wf.bincount(x[0], minlength=3, size=2), ValueError, "not both"),
        (lambda x: wf.searchsorted(x, 3), ValueError, "a row for each row"),
        (lambda x: wf.searchsorted(x, x[:2]), ValueError, "does not broadcast"),
    ],
)
def test_bad_arguments_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call(put(numbers((3, 4))))
