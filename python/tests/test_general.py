"""reduce, scan and transform, with every kind of operator."""

import numpy as np
import pytest
from arrays import any_axes, each_library, numbers, one_axis, put, same, samples
from hypothesis import given
from hypothesis import strategies as st

import warpfold as wf

SOURCE = 'extern "C" __device__ void add(const int* a, const int* b, int* c) { *c = *a + *b; }'
Moments = wf.gpu_struct({"total": np.float32, "count": np.int32}, "Moments")


def last_nonzero(a, b):
    """Associative, and far from commutative."""
    return b if b != 0 else a


LAST_NONZERO = np.frompyfunc(last_nonzero, 2, 1)


def ltoir():
    from cuda.core import Program, ProgramOptions

    options = ProgramOptions(arch="sm_75", link_time_optimization=True)
    return bytes(Program(SOURCE, "c++", options).compile("ltoir").code)


@pytest.mark.parametrize(
    "make",
    [
        lambda: wf.OpKind.PLUS,
        lambda: np.add,
        lambda: "a + b",
        lambda: "auto c = a; c += b; return c;",
        lambda: lambda a, b: a + b,
        lambda: wf.Operator(lambda a, b: a + b, commutative=True),
        lambda: wf.Operator(SOURCE, name="add"),
        lambda: wf.Operator(ltoir(), name="add"),
    ],
)
def test_kinds_of_operator(make):
    host = numbers(70000)
    same(wf.reduce(make(), put(host)), host.sum(dtype="i4"))
    same(wf.scan(make(), put(host)), host.cumsum(dtype="i4"))
    same(wf.transform(make(), put(host), put(host), dtype="i4"), 2 * host)


@each_library
@given(data=st.data())
def test_reduce_keeps_row_major_order(library, data):
    sample = data.draw(samples(library, "i4"))
    axis = data.draw(any_axes(sample.host.ndim))
    rank = sample.host.ndim
    axes = sorted(
        np.lib.array_utils.normalize_axis_tuple(range(rank) if axis is None else axis, rank)
    )
    moved = np.moveaxis(sample.host, axes, range(len(axes)))
    rows = moved.reshape(int(np.prod(moved.shape[: len(axes)])), *moved.shape[len(axes) :])
    wanted = np.asarray(LAST_NONZERO.reduce(rows, 0, initial=-9), "i4")
    with sample.on(library) as x:
        same(wf.reduce(last_nonzero, x, axis, init=-9), wanted)


@each_library
@given(data=st.data())
def test_scan_keeps_order(library, data):
    sample = data.draw(samples(library, "i4", min_rank=1))
    axis = data.draw(one_axis(sample.host.ndim))
    lines = sample.host.ravel() if axis is None else sample.host
    with sample.on(library) as x:
        same(wf.scan(last_nonzero, x, axis), LAST_NONZERO.accumulate(lines, axis or 0).astype("i4"))


@each_library
@given(lengths=st.lists(st.sampled_from([3, 0, 1, 40, 5000]), max_size=30))
def test_segments(library, lengths):
    offsets = np.cumsum([0, *lengths])
    host = numbers(offsets[-1])
    parts = [host[a:b] for a, b in zip(offsets, offsets[1:], strict=False)]
    x, bounds = library.put(host), library.put(offsets)
    sums = np.array([part.sum() for part in parts], "i4")
    same(wf.reduce("a + b", x, offsets=bounds), sums)
    same(wf.reduce(np.add, x, offsets=(bounds[:-1], bounds[1:]), init=2), sums + 2)
    before = np.concatenate([[], *(part.cumsum() - part for part in parts)]).astype("i4")
    same(wf.scan(np.add, x, offsets=bounds, exclusive=True), before)


@each_library
def test_map_of_several_arrays_into_a_struct(library):
    host, weights = numbers((500, 6), "f4"), numbers(6, "f4", 1)
    found = wf.reduce(
        lambda a, b: Moments(a.total + b.total, a.count + b.count),
        (library.put(host), library.put(weights)),
        axis=0,
        map=lambda x, w: Moments(x * w, x > 0),
    )
    same((found.total, found.count), ((host * weights).sum(0), (host > 0).sum(0, dtype="i4")))


def test_arrays_of_structs_in_cxx():
    host = np.zeros(4000, Moments.dtype)
    host["total"], host["count"] = numbers(4000), 1
    found = wf.reduce("{a.total + b.total, a.count + b.count}", put(host), init=Moments(0.5, 1))
    same(found, np.array((host["total"].sum() + 0.5, 4001), Moments.dtype))


def test_initial_values_on_the_gpu():
    host, start = numbers((30, 4)), numbers(4, seed=1)
    same(wf.reduce(np.add, put(host), 0, init=put(start)), host.sum(0, "i4") + start)
    same(wf.scan(np.add, put(host), 0, init=put(start[0])), host.cumsum(0, "i4") + start[0])


def test_scan_in_place():
    host = numbers(50000)
    x = put(host)
    assert wf.scan(np.maximum, x, out=x) is x
    same(x, np.maximum.accumulate(host))


@each_library
def test_transform_broadcasts_arrays_and_scalars(library):
    a, b = numbers((40, 1), "f4"), numbers(9, "f4", 1)
    x, y = library.put(a), library.put(b)
    same(wf.transform("a * b + c", x, y, 0.5), a * b + 0.5)
    same(wf.transform(lambda p, q: (p < q, p - q), x, y), (a < b, a - b))
    same(wf.transform(np.hypot, x, y), np.hypot(a, b), 1e-6)


def test_half_precision_in_operators():
    host = numbers(300, "f2")
    same(wf.transform(lambda a: a / 4, put(host), dtype="f2"), host / 4)
    same(wf.transform("a / 4", put(host)), host / 4)


def test_cxx_state_is_given_at_run_time():
    host = numbers(100)
    same(wf.transform(wf.Operator("a * state", state=np.int32(3)), put(host)), host * 3)
    links = wf.cache.stats()["links"]
    same(wf.transform(wf.Operator("a * state", state=np.int32(5)), put(host)), host * 5)
    assert wf.cache.stats()["links"] == links


def test_captured_arrays_are_given_at_run_time():
    def lookup(table):
        return lambda i: table[i % len(table)]

    indices, first, second = numbers(900, low=0), numbers(7, "f4"), numbers(31, "f4", 1)
    same(wf.transform(lookup(put(first)), put(indices)), first[indices % 7])
    before = wf.cache.stats()
    same(wf.transform(lookup(put(second)), put(indices)), second[indices % 31])
    assert all(wf.cache.stats()[n] == before[n] for n in ("links", "numba_compiles"))


def test_captured_arrays_can_be_written():
    from compilers import cuda

    counts, host = put(np.zeros((2, 5), "i4")), numbers(900, low=0)

    def tally(i):
        cuda.atomic.add(counts, (1, i % 5), 1)
        return i

    wf.transform(tally, put(host))
    same(counts, np.array([[0] * 5, np.bincount(host % 5)], "i4"))


FACTOR = 4


def scaled(a):
    return a * FACTOR


def test_a_changed_global_is_seen(monkeypatch):
    host = numbers(10, "i8")
    same(wf.transform(scaled, put(host)), host * 4)
    monkeypatch.setitem(globals(), "FACTOR", 8)
    same(wf.transform(scaled, put(host)), host * 8)


def test_closures_over_true_one_and_one_point_zero_differ():
    x = put(numbers(3))
    for value in (True, 1, 1.0):
        same(wf.transform((lambda v: lambda _: v)(value), x), np.full(3, value))
