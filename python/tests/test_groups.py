"""Reduce by labels and by keys, rows within segments, and order-free sums, against NumPy."""

import math

import numpy as np
import pytest
from arrays import each_library, get, numbers, put, same

import warpfold as wf
from warpfold import compute
from warpfold._algorithms import repeats

ADD, MAXIMUM = wf.OpKind.PLUS, wf.OpKind.MAXIMUM


def labels_for(count, groups, law="uniform", dtype="i4"):
    """Some lie outside the groups, on both sides."""
    rng = np.random.default_rng(count + groups)
    labels = rng.integers(-1, groups + 1, count)
    if law == "skewed":
        labels[rng.random(count) < 0.7] = groups // 2
    return labels.astype(dtype)


def at(ufunc, x, labels, groups, start=0, axis=0):
    rows = np.moveaxis(x, axis, 0)
    result = np.broadcast_to(np.asarray(start, x.dtype), (groups, *rows.shape[1:])).copy()
    kept = (labels >= 0) & (labels < groups)
    ufunc.at(result, labels[kept].astype("i8"), rows[kept])
    return np.moveaxis(result, 0, axis)


def compose(f, g):
    return f[0] * g[0], f[1] * g[0] + g[1]


@pytest.mark.parametrize("law", ["uniform", "skewed"])
@pytest.mark.parametrize("groups", [1, 7, 900, 70_000])
@pytest.mark.parametrize("dtype", ["i4", "f4"])
def test_sums_and_maxima_by_labels(dtype, groups, law):
    x, labels = numbers(5000, dtype), labels_for(5000, groups, law)
    by = {"labels": put(labels), "groups": groups}
    same(wf.reduce(ADD, put(x), **by), at(np.add, x, labels, groups))
    same(wf.reduce(ADD, put(x), **by, deterministic=False), at(np.add, x, labels, groups))
    same(wf.reduce(MAXIMUM, put(x), **by, init=-7), at(np.maximum, x, labels, groups, -7))


@pytest.mark.parametrize("groups", [5, 40_000])
def test_an_operator_that_does_not_commute_keeps_the_order(groups):
    a, b, labels = (
        numbers(3000, "i8") | 1,
        numbers(3000, "i8", 1),
        labels_for(3000, groups, "skewed"),
    )
    wanted = np.ones(groups, "i8"), np.zeros(groups, "i8")
    with np.errstate(over="ignore"):
        for i in np.flatnonzero((labels >= 0) & (labels < groups)):
            g = labels[i]
            wanted[0][g], wanted[1][g] = compose((wanted[0][g], wanted[1][g]), (a[i], b[i]))
    same(
        wf.reduce(compose, (put(a), put(b)), labels=put(labels), groups=groups, init=(1, 0)), wanted
    )


@each_library
def test_it_accumulates_into_an_array(library):
    x, labels, start = numbers(999, "f8"), labels_for(999, 30, dtype="i8"), numbers(30, "f8")
    totals = library.put(start)
    wf.reduce(ADD, library.put(x), labels=library.put(labels), groups=30, init=totals, out=totals)
    same(totals, at(np.add, x, labels, 30, start))


def test_the_groups_default_to_the_largest_label():
    same(wf.reduce(ADD, put([1.0, 2, 4]), labels=put([3, -1, 3])), np.array([0.0, 0, 0, 5]))
    same(wf.reduce(ADD, put([1.0]), labels=put([-4])), np.zeros(0))
    same(wf.reduce(ADD, put(np.zeros(0)), labels=put(np.zeros(0, "u1")), groups=2), np.zeros(2))


def test_an_image_may_have_a_label_for_each_pixel():
    x, labels = numbers((30, 40)), labels_for(1200, 9).reshape(40, 30)
    found = wf.reduce(ADD, put(x), labels=put(labels).T, groups=9)
    same(found, at(np.add, x.ravel(), labels.T.ravel(), 9))


@pytest.mark.parametrize("groups", [6, 30_000])
def test_argmin_and_argmax_count_among_all_items(groups):
    x, labels = numbers(2000, "f4"), labels_for(2000, groups, "skewed")
    x[[50, 900]] = np.nan
    for ours, theirs in (wf.argmin, np.argmin), (wf.argmax, np.argmax):
        wanted = np.full(groups, -1)
        for group in np.unique(labels[(labels >= 0) & (labels < groups)]):
            places = np.flatnonzero(labels == group)
            wanted[group] = places[theirs(x[places])]
        same(ours(put(x), labels=put(labels), groups=groups), wanted)
    same(
        wf.argmax(put([[1, 9], [5, 2], [3, 4]]), offsets=put([0, 2, 2, 3])),
        np.array([[1, 0], [-1, -1], [0, 0]]),
    )


@each_library
@pytest.mark.parametrize(("shape", "axis"), [((700, 12), 0), ((5, 700), -1), ((3, 700, 5), 1)])
def test_rows_by_labels_and_in_segments(library, shape, axis):
    x, labels = numbers(shape, "f4"), labels_for(700, 11)
    found = wf.reduce(ADD, library.put(x), axis, labels=library.put(labels), groups=11)
    same(found, at(np.add, x, labels, 11, axis=axis))
    offsets = np.array([2, 2, 9, 600, 601, 690])
    labels = np.searchsorted(offsets, np.arange(700), "right") - 1
    found = wf.reduce(MAXIMUM, library.put(x), axis, offsets=library.put(offsets), init=-99)
    same(found, at(np.maximum, x, labels, 5, -99, axis))
    parts = np.split(x, offsets, axis)
    wanted = [0 * parts[0], *(part.cumsum(axis) for part in parts[1:-1]), 0 * parts[-1]]
    found = wf.scan(ADD, library.put(x), axis, offsets=library.put(offsets))
    same(found, np.concatenate(wanted, axis))


@pytest.mark.parametrize("shape", [(50,), (50, 6)])
def test_a_gather_picks_the_rows(shape):
    x, picks, labels = numbers(shape), numbers(400, "i8", low=0), labels_for(400, 8)
    found = wf.reduce(ADD, put(x), gather=put(picks), labels=put(labels), groups=8)
    same(found, at(np.add, x[picks], labels, 8))
    found = wf.reduce(ADD, put(x), gather=put(picks), offsets=put([0, 100, 400]))
    same(found, np.add.reduceat(x[picks], [0, 100], dtype="i4"))


def test_a_scan_starts_afresh_at_each_run_of_keys():
    x, keys = put([1, 2, 3, 4, 5]), put([7, 7, 2, 7, 7])
    same(wf.scan(ADD, x, keys=keys), np.array([1, 3, 3, 4, 9]))
    same(
        wf.scan(ADD, x, keys=(keys, put([0.0, 0, 0, 0, 1])), exclusive=True),
        np.array([0, 1, 0, 0, 0]),
    )


@pytest.mark.parametrize(("count", "distinct"), [(0, 1), (3000, 40), (90_000, 10**6)])
@pytest.mark.parametrize("features", [(), (2,)])
def test_group_by_sparse_keys(count, distinct, features):
    keys = numbers(count, "i8", low=-distinct, high=distinct) * (2**40 + 1)
    x = numbers((count, *features), "f4")
    wanted, labels = np.unique(keys, return_inverse=True)
    found = wf.group_by(put(keys), put(x))
    same(found.keys, wanted)
    same(found.values, at(np.add, x, labels, wanted.size))


def test_group_by_several_columns():
    a, b = put(np.array([2, 1, 2, 1, 2], "u1")), put([np.nan, 0.5, np.nan, -1.0, 3.0])
    keys, values = wf.group_by((a, b), put([1, 2, 3, 4, 5]), MAXIMUM, map=lambda x: -x)
    same(keys, (np.array([1, 1, 2, 2], "u1"), np.array([-1, 0.5, 3, np.nan])))
    same(values, np.array([-4, -2, -5, -1]))


@pytest.mark.parametrize("dtype", ["i8", "f4", "?"])
def test_unique_of_many_items_and_few_values(dtype):
    x = numbers((1024, 257), dtype)
    if dtype == "f4":
        x[5, 5], x[9, 9] = np.nan, -np.nan
    same(wf.unique(put(x)), np.unique(x))
    same(wf.unique(put(x), True, True, True), np.unique(x, True, True, True))


@pytest.mark.parametrize("dtype", ["i8", "f8"])
def test_unique_drops_repeats_before_it_sorts(dtype, monkeypatch):
    monkeypatch.setattr(repeats, "WORTH_THINNING", 1000)
    rng = np.random.default_rng(3)
    keys = rng.integers(-(2**62), 2**62, 2000).astype(dtype)
    if dtype == "i8":
        keys[:500] = keys[:500] >> 24 << 24  # These share their low bits.
    else:
        keys[:3] = np.nan, np.inf, -0.0
    x = keys[rng.integers(0, keys.size, 40_000)]
    x[0], x[-1] = 1, 2
    assert repeats.thinned(wf._core.array(put(x))).size < x.size // 2
    same(wf.unique(put(x)), np.unique(x))


def test_bincount_with_many_bins():
    x = numbers(20_000, "i4", low=0, high=300_000)
    same(wf.bincount(put(x)), np.bincount(x))
    same(wf.bincount(put(x), put(x.astype("f4"))), np.bincount(x, x))


def wild(shape, dtype):
    """Values of very different sizes, whose plain sum depends on their order."""
    rng = np.random.default_rng(1)
    return (rng.standard_normal(shape) * 10.0 ** rng.integers(-3, 4, shape)).astype(dtype)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_an_order_free_sum_has_the_same_bits_in_every_domain(dtype):
    x = wild((3, 4000), dtype)
    sums = get(wf.sum(put(x), 1, order_free=True))
    same(sums, np.array([math.fsum(row) for row in x], dtype), np.finfo(dtype).eps)
    shuffled = put(np.random.default_rng(2).permuted(x, axis=1))
    flat, columns, labels = shuffled.ravel(), put(get(shuffled).T), put(np.arange(12_000) % 3)
    same(wf.sum(shuffled[1], order_free=True), sums[1])
    same(wf.sum(columns, 0, order_free=True), sums)
    same(wf.reduce(ADD, flat, offsets=put([0, 4000, 8000, 12_000]), order_free=True), sums)
    same(wf.reduce(ADD, columns.ravel(), labels=labels, groups=3, order_free=True), sums)
    same(wf.group_by(labels, columns.ravel(), order_free=True).values, sums)
    same(wf.scan(ADD, shuffled, 1, order_free=True)[:, -1], sums)


def test_order_free_sums_of_complex_numbers_and_integers():
    x = wild(2000, "f4").view("c8")
    same(wf.sum(put(x[::-1]), order_free=True), get(wf.sum(put(x), order_free=True)))
    same(wf.sum(put(x), order_free=True), x.sum(dtype="c16").astype("c8"), 1e-6)
    same(wf.sum(put(numbers(99, "i1")), order_free=True), numbers(99, "i1").sum())


def test_gpu_to_gpu_determinism_is_order_free():
    x, total = put(wild(9000, "f4")), put(np.zeros(1, "f4"))
    compute.reduce_into(
        d_in=x[::-1].copy(),
        d_out=total,
        num_items=9000,
        op=compute.OpKind.PLUS,
        h_init=np.zeros(1, "f4"),
        determinism=compute.Determinism.GPU_TO_GPU,
    )
    same(total[0], get(wf.sum(x, order_free=True)))


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"labels": [0.0, 1, 1]}, TypeError, "must hold integers"),
        ({"labels": [0, 1]}, ValueError, "3 items to label"),
        ({"labels": [0, 1, 1], "offsets": [0, 3]}, ValueError, "not both"),
        ({"labels": [0, 1, 1], "groups": -1}, ValueError, "from 0 to"),
        ({"labels": [0, 1, 1], "groups": 2.0}, TypeError, "number of groups"),
        ({"offsets": [0, 3], "groups": 2}, ValueError, "only with `labels`"),
        ({"labels": [0], "gather": [[0]]}, ValueError, "one dimension"),
        ({"labels": [0, 1, 1], "axis": (0,)}, ValueError, "one axis"),
    ],
)
def test_bad_groups_are_refused(options, error, words):
    options = {name: put(v) if isinstance(v, list) else v for name, v in options.items()}
    with pytest.raises(error, match=words):
        wf.reduce(ADD, put([1.0, 2, 3]), **options)


def test_other_mistakes_are_refused():
    with pytest.raises(ValueError, match="can be `order_free`"):
        wf.reduce(np.multiply, put([1.0]), order_free=True)
    with pytest.raises(ValueError, match="one key for each"):
        wf.group_by(put([1, 2]), put([1.0]))
