"""Dask arrays, on three worker processes that share one GPU, or each have a simulator."""

import dask.array as da
import numpy as np
import pytest
from arrays import numbers, put, same
from distributed import Client, LocalCluster

import warpfold as wf
import warpfold.dask as wfd

pytestmark = pytest.mark.xdist_group("dask")

HOST = numbers((23, 17, 12), low=-1, high=2) * numbers((23, 17, 12), seed=1)
CHUNKS = (5, 0, 11, 7), (9, 8), (4, 4, 4)


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 3, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as made:
        yield made


def spread(host=HOST, chunks=CHUNKS):
    return da.from_array(put(host), chunks=chunks, asarray=False)


@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2), ()])
@pytest.mark.parametrize("keepdims", [False, True])
def test_sums(axis, keepdims):
    found = wfd.reduce(np.add, spread(), axis, init=5, keepdims=keepdims, split_every=2)
    wanted = HOST.sum(axis, "i4", keepdims=keepdims, initial=5)
    assert (found.shape, found.dtype) == (wanted.shape, wanted.dtype)
    same(found.compute(), wanted)


def test_order_is_kept_across_chunks(client):
    def op(a, b):
        return b if b != 0 else a

    fold = np.frompyfunc(op, 2, 1)
    x = spread().persist()
    same(wfd.reduce(op, x, (0, 1)).compute(), fold.reduce(HOST.reshape(-1, 12)).astype("i4"))
    same(wfd.scan(op, x, 0).compute(), fold.accumulate(HOST).astype("i4"))
    assert sum(bool(keys) for keys in client.has_what().values()) > 1


@pytest.mark.parametrize("axis", [0, 1])
def test_by_labels_in_order(axis):
    labels = numbers(HOST.shape[axis], low=-1, high=6)
    lazy = spread(labels, 4)
    found = wfd.reduce(
        "b != 0 ? b : a", spread(), axis, labels=lazy, groups=7, init=99, split_every=2
    )
    wanted = np.full((7, *np.delete(HOST.shape, axis)), 99, "i4")
    for label, row in zip(labels, np.moveaxis(HOST, axis, 0), strict=True):
        if label >= 0:
            wanted[label] = np.where(row != 0, row, wanted[label])
    assert found.shape == np.moveaxis(wanted, 0, axis).shape
    same(found.compute(), np.moveaxis(wanted, 0, axis))
    with pytest.raises(TypeError, match="`groups`"):
        wfd.reduce(np.add, spread(), axis, labels=lazy)


def test_several_arrays_into_a_struct():
    Sums = wf.gpu_struct({"dot": np.float64, "count": np.int64})
    weights = numbers(12, "f8")
    found = wfd.reduce(
        lambda a, b: Sums(a.dot + b.dot, a.count + b.count),
        (spread(), spread(weights, 5)),
        (0, 2),
        map=lambda x, w: Sums(x * w, x > 0),
    )
    same(da.compute(found.dot, found.count), ((HOST * weights).sum((0, 2)), (HOST > 0).sum((0, 2))))


@pytest.mark.parametrize("axis", [None, 0, 2])
@pytest.mark.parametrize("exclusive", [False, True])
def test_scans(axis, exclusive):
    found = wfd.scan(
        "a + b",
        spread(chunks=(6, 9, 5) if axis is None else CHUNKS),
        axis,
        init=3,
        exclusive=exclusive,
    )
    wanted = HOST.cumsum(axis, "i4") + 3
    same(found.compute(), wanted - exclusive * HOST.reshape(wanted.shape))


def test_a_recurrence_of_pairs():
    gains, inputs = numbers(500, "i8", low=-1, high=2), numbers(500, "i8", 1)
    found = wfd.scan("{a.f0 * b.f0, a.f1 * b.f0 + b.f1}", (spread(gains, 64), spread(inputs, 64)))
    state = 0
    same(found[1].compute(), [state := g * state + x for g, x in zip(gains, inputs, strict=True)])


def test_chunks_that_turn_out_empty():
    x = spread(np.arange(40, dtype="i4"), 5).map_blocks(
        lambda chunk: chunk[: int(chunk[0]) % 3], chunks=((np.nan,) * 8,), meta=put(HOST[0, 0, :0])
    )
    kept = np.array([5, 6, 10, 20, 21, 25, 35, 36], "i4")
    same(wfd.reduce(np.add, x, split_every=2).compute(), kept.sum(dtype="i4"))
    # Workers cannot exchange the empty chunks of the result.
    same(wfd.scan(np.add, x).compute(scheduler="sync"), kept.cumsum(dtype="i4"))


@pytest.mark.gpu
def test_host_chunks_are_refused():
    with pytest.raises(TypeError, match="host memory"):
        wfd.reduce(np.add, da.ones(9))


def test_the_totals_of_halves_are_float32():
    x = spread(np.array([60000, 60000, -60000, -59968], "f2"), 2)
    same(wfd.reduce("a + b", x).compute(), np.float16(32))
