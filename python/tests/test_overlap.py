"""An output may share memory with any input. The result is as if the inputs had been copied."""

import math

import numpy as np
import pytest
from arrays import LIBRARIES, PERCENT, SIMULATED, each_library, get, numbers, put, same

import warpfold as wf
from warpfold import _core, compute
from warpfold.compute import OpKind, SortOrder

N = 20000
BYTES = 1 << 16


def random_view(rng, shape, dtype):
    """A function from a buffer of bytes to a view of it: stepped, reversed, transposed, shifted."""
    order = rng.permutation(len(shape))
    steps = rng.choice([1, 1, 2, -1], len(shape)).tolist()
    whole = [shape[d] * abs(step) for d, step in zip(order, steps, strict=True)]
    size = math.prod(whole)
    # Views that start close together mostly overlap, and sometimes only interleave.
    first = int(rng.integers(0, min(BYTES // np.dtype(dtype).itemsize - size, 40) + 1))
    slices = tuple(slice(None, None, step) for step in steps)

    def view(buffer):
        items = buffer.view(dtype)[first : first + size].reshape(whole)
        return items[(*slices, ...)].transpose(np.argsort(order).tolist())

    return view


def last_axis_kept(shape):
    return shape[-1:]


# The call, NumPy's result for copies of the inputs, and the shape of the result.
CALLS = {
    "cumsum": (
        lambda x, y, out: wf.cumsum(x, -1, out=out),
        lambda x, y, dtype: x.cumsum(-1, np.result_type(x, dtype)),
        tuple,
    ),
    "sum": (
        lambda x, y, out: wf.sum(x, 0, out=out),
        lambda x, y, dtype: x.sum(0, np.result_type(x, dtype)),
        last_axis_kept,
    ),
    "argmax": (
        lambda x, y, out: wf.argmax(x, 0, out=out),
        lambda x, y, dtype: x.argmax(0),
        last_axis_kept,
    ),
    "reduce from init": (
        lambda x, y, out: wf.reduce(np.maximum, x, 0, init=y[0], out=out),
        lambda x, y, dtype: np.maximum(x.max(0), y[0]),
        last_axis_kept,
    ),
    "scan from init": (
        lambda x, y, out: wf.scan(np.bitwise_xor, x, 0, init=y[:1, :1], out=out),
        lambda x, y, dtype: np.bitwise_xor.accumulate(x) ^ y[0, 0],
        tuple,
    ),
    "transform": (
        lambda x, y, out: wf.transform(np.bitwise_xor, x, y[:1], out=out),
        lambda x, y, dtype: x ^ y[:1],
        tuple,
    ),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(("own", "written"), [("i4", "i4"), ("i2", "i8"), ("i4", "i2")])
def test_random_aliasing_agrees_with_numpy(name, own, written):
    call, reference, shape_of = CALLS[name]
    rng = np.random.default_rng([list(CALLS).index(name), *(own + written).encode()])
    shared = 0
    for _ in range(max(PERCENT, 20)):
        shape = [(3, 600), (40, 33), (500, 2), (5, 5)][rng.integers(4)]
        x, y = random_view(rng, shape, own), random_view(rng, shape, own)
        out = random_view(rng, shape_of(shape), written)
        host = rng.integers(0, 256, BYTES, "u1")
        device = put(host)
        call(x(device), y(device), out(device))
        shared += np.shares_memory(x(host), out(host))
        out(host)[...] = reference(x(host).copy(), y(host).copy(), written).astype(written)
        same(device, host)
    assert shared >= 5


@each_library
def test_a_scan_into_its_input_moved_by_one(library):
    host = np.ones((8, 5000) if SIMULATED else (64, 50000), "i8")
    y = library.put(host)
    wf.cumsum(y[:, :-1], 1, out=y[:, 1:])
    np.cumsum(host[:, :-1], 1, out=host[:, 1:])
    same(y, host)


@each_library
def test_sums_into_the_last_row(library):
    host = numbers((200, 200) if SIMULATED else (4000, 4000), "i8")
    x = library.put(host)
    wf.sum(x, 1, out=x[-1])
    host[-1] = host.sum(1)
    same(x, host)
    wf.sum(x, out=x[0, 0, ...])
    host[0, 0] = host.sum()
    same(x, host)


def test_an_output_over_the_mask():
    host, mask = numbers((50, 50), "i1"), numbers((50, 50), seed=1) > 0
    where = put(mask)
    wf.any(put(host) > 45, 1, out=where[-1], where=where)
    same(where[-1], (host > 45).any(1, where=mask))


def test_outputs_over_the_offsets():
    host, offsets = numbers(3000, "i8"), np.arange(0, 3001, 3)
    bounds = put(offsets)
    wf.reduce(np.add, put(host), offsets=bounds, out=bounds[1:])
    same(bounds[1:], host.reshape(-1, 3).sum(1))

    # Items outside the segments stay as they were.
    room = np.concatenate([offsets[1:-1], np.full(3000 - 999, 7)])
    out = put(room)
    wf.scan(np.add, put(host), offsets=out[:999], out=out)
    room[3:-3] = host[3:-3].reshape(-1, 3).cumsum(1).ravel()
    same(out, room)


def test_an_empty_segment_leaves_an_overlapping_output():
    host = numbers(N)
    x = put(host)
    wf.reduce(np.maximum, x, offsets=put([0, 9, 9, N]), out=x[-3:])
    same(x[-3:], np.array([host[:9].max(), host[-2], host[9:].max()]))


def test_outputs_that_swap_their_inputs():
    a, b = put(numbers(N)), put(numbers(N, seed=1))
    wf.transform("{a, b}", a, b[::-1], out=(b, a))
    same((a, b), (numbers(N, seed=1)[::-1], numbers(N)))


def test_an_output_that_the_operator_captures():
    host, order = numbers(N), np.random.default_rng(0).permutation(N)
    table = put(host)
    wf.transform(lambda i: table[i], put(order), out=table)
    same(table, host[order])


def test_no_temporary_where_no_item_is_shared(monkeypatch):
    host = numbers((N, 2), "i8")
    x, copies = put(host), []
    monkeypatch.setattr(_core.Array, "temporary", lambda *given: copies.append(given))
    wf.cumsum(x[:, 0], out=x[:, 1])
    wf.cumsum(x[:, 1], out=x[:, 1])
    same(x[:, 1], host[:, 0].cumsum().cumsum())
    assert not copies


def test_outputs_that_share_items_are_refused():
    x = put(numbers(100))
    with pytest.raises(ValueError, match="`out` overlaps `out`"):
        wf.transform("{a, a}", x[:50], out=(x[1:51], x[2:52]))
    repeated = LIBRARIES[0].xp.lib.stride_tricks.as_strided(x, (5, 5), (4, 4))
    with pytest.raises(ValueError, match="`out` overlaps itself"):
        wf.transform(OpKind.IDENTITY, put(numbers((5, 5))), out=repeated)


def test_compute_selects_in_place():
    host = numbers(N)
    x, count = put(host), put(np.zeros(1, "i8"))
    operands = {"d_in": x, "d_out": x, "d_num_selected_out": count, "cond": "a > 0"}
    built = compute.make_select(**operands)
    size = built(temp_storage=None, num_items=N, **operands)
    built(temp_storage=put(np.zeros(size, "u1")), num_items=N, **operands)
    kept = host[host > 0]
    same((x, count), (np.concatenate([kept, host[kept.size :]]), [kept.size]))


def test_compute_sorts_keys_and_values_into_each_other():
    keys, values = numbers(N), numbers(N, seed=1)
    a, b, order = put(keys), put(values), np.argsort(keys, stable=True)
    arrays = {"d_in_keys": a, "d_in_values": b, "d_out_keys": b, "d_out_values": a}
    compute.radix_sort(**arrays, num_items=N, order=SortOrder.ASCENDING)
    same((b, a), (keys[order], values[order]))


def test_compute_searches_into_the_sorted_items():
    host, needles = np.sort(numbers(N, "i8")), numbers(N, "i8", 1)
    x = put(host)
    compute.lower_bound(d_data=x, num_items=N, d_values=put(needles), num_values=N, d_out=x)
    same(x, np.searchsorted(host, needles))


def test_compute_gathers_scatters_and_reverses_in_place():
    host, order = numbers(N), np.random.default_rng(0).permutation(N)
    x = put(host)
    permuted = compute.PermutationIterator(x, put(order))
    for d_in, d_out, wanted in (
        (permuted, x, host[order]),
        (x, permuted, host),
        (compute.ReverseIterator(x), x, host[::-1]),
    ):
        compute.unary_transform(d_in=d_in, d_out=d_out, op=OpKind.IDENTITY, num_items=N)
        same(x, wanted)

    # The output's own indices.
    indices = put(order)
    scattered = compute.PermutationIterator(indices, indices)
    compute.unary_transform(d_in=put(np.arange(N)), d_out=scattered, op="a", num_items=N)
    assert (get(indices) == np.argsort(order)).all()


@pytest.mark.gpu
def test_temporaries_follow_a_chosen_stream(cp):
    host, stream = numbers(10**7), cp.cuda.Stream(non_blocking=True)
    x = put(host)
    cp.cuda.Device().synchronize()
    compute.inclusive_scan(
        d_in=x[:-1], d_out=x[1:], op=OpKind.PLUS, num_items=host.size - 1, stream=stream
    )
    # It gets the temporary's memory, so it must not be filled before the scan has ended.
    cp.full(host.size - 1, 99, "i4")
    stream.synchronize()
    same(x[1:], host[:-1].cumsum(dtype="i4"))
