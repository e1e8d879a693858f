"""Arrays, allocators and streams of the caller's library."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import LIBRARIES, OnlyDLPack, OnlyInterface, VersionedDLPack, numbers, put, same

import warpfold as wf
from warpfold import compute

gpu = pytest.mark.gpu
CYCLES = 100_000_000


def delay(cp):
    spin = f"for (auto end = clock64() + {CYCLES}; clock64() < end;);"
    cp.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")((1,), (1,), ())


@pytest.mark.parametrize("host", [np.float32(1), [1, 2]])
def test_host_arrays_are_named_as_such(host):
    with pytest.raises(TypeError, match="is in host memory"):
        wf.sum(host)


def test_other_objects_are_refused():
    with pytest.raises(TypeError, match="not a CUDA array"):
        wf.sort(None)


@pytest.mark.parametrize("wrap", [OnlyInterface, OnlyDLPack, VersionedDLPack])
def test_either_protocol_is_enough(wrap):
    host = numbers((50, 40))
    x, out = put(host), put(np.zeros(20, "i8"))
    wf.sum(wrap(x[::-1, ::2]), 0, out=wrap(out))
    same(out, host[:, ::2].sum(0))
    with pytest.raises(TypeError, match="pass out="):
        wf.sum(wrap(x))

    edges = np.array([-50, -40, 49])
    same(wf.histogram(x, wrap(put(edges))), np.histogram(host, edges))

    # The library has no allocator for the temporary.
    wf.transform(wf.OpKind.IDENTITY, wrap(x[:-1]), out=wrap(x[1:]))
    same(x[1:], host[:-1])


@pytest.mark.parametrize(
    "frozen",
    [
        lambda x: OnlyInterface(x, readonly=True),
        lambda x: VersionedDLPack(x, flags=1),
        lambda x: VersionedDLPack(x, flags=2),
    ],
    ids=["interface", "DLPack", "a copy by DLPack"],
)
def test_a_read_only_array_is_an_input_but_no_output(frozen):
    host = numbers(50, "i8")
    x, out = put(host), put(host)
    wf.cumsum(frozen(x), out=out)
    same(out, host.cumsum())
    for call in (
        lambda: wf.cumsum(out, out=frozen(x)),
        lambda: wf.sum(out, keepdims=True, out=frozen(x[:1])),
        lambda: wf.transform("{a, a}", out, out=(out, frozen(x))),
        lambda: compute.inclusive_scan(d_in=out, d_out=frozen(x), op=np.add, num_items=50),
    ):
        with pytest.raises(ValueError, match="read-only"):
            call()
    same(x, host)


def test_a_later_dlpack_is_refused():
    with pytest.raises(TypeError, match="version 2 of DLPack"):
        wf.sum(VersionedDLPack(put(numbers(5)), major=2))


def test_a_temp_size_past_2_to_the_31():
    count = 2**30
    operands = {"d_in_keys": compute.CountingIterator(np.int64(0))}
    operands["d_out_keys"] = compute.DiscardIterator(operands["d_in_keys"])
    built = compute.make_radix_sort(order=compute.SortOrder.DESCENDING, **operands)
    size = built(temp_storage=None, num_items=count, **operands)
    assert 8 * count <= size < 32 * count
    with pytest.raises(ValueError, match=f"needs {size} bytes"):
        built(temp_storage=put(np.zeros(999, "u1")), num_items=count, **operands)


@gpu
def test_a_sort_with_temp_storage_past_2_to_the_31(cp):
    count = 2**28 + 5
    x = cp.arange(count, 0, -1, dtype="i8")
    operands = {"d_in_keys": x, "d_out_keys": cp.zeros_like(x)}
    built = compute.make_radix_sort(order=compute.SortOrder.ASCENDING, **operands)
    size = built(temp_storage=None, num_items=count, **operands)
    assert size > 2**31
    assert built(temp_storage=cp.empty(size, "u1"), num_items=count, **operands) == size
    assert (operands["d_out_keys"] == x[::-1]).all()
    assert (wf.sort(x) == x[::-1]).all()


@gpu
def test_numba_arrays():
    from numba import cuda

    same(wf.cumsum(cuda.to_device(numbers(99))).copy_to_host(), numbers(99).cumsum())


def test_broadcast_arrays():
    same(
        wf.sum(LIBRARIES[0].xp.broadcast_to(put(numbers(5)), (1000, 5)), 0), numbers(5, "i8") * 1000
    )


@gpu
def test_work_joins_cupys_stream_without_waiting(cp):
    with cp.cuda.Stream(non_blocking=True) as stream:
        x = put(np.zeros(10**6, "i4"))
        for value in (1, 2):
            delay(cp)
            x.fill(value)
            total, waited = wf.sum(x), stream.done
            same(total, np.int64(value * 10**6))
        assert not waited


@gpu
def test_work_joins_pytorchs_stream_without_waiting(torch):
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.zeros(10**6, dtype=torch.int32, device="cuda")
        for value in (1, 2):
            torch.cuda._sleep(CYCLES)
            x.fill_(value)
            total, waited = wf.sum(x), stream.query()
            same(total, np.int64(value * 10**6))
        assert not waited


@gpu
def test_two_libraries_wait_for_each_other(cp, torch):
    with cp.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
        x, out = put(np.zeros(10**6, "i4")), torch.zeros((), dtype=torch.int64, device="cuda")
        for value in (1, 2):
            delay(cp)
            x.fill(value)
            same(wf.sum(x, out=out), np.int64(value * 10**6))


@gpu
def test_memory_comes_from_the_callers_allocator(cp):
    x, pool, sizes = put(numbers(10**6)), cp.cuda.MemoryPool(), []
    with cp.cuda.using_allocator(lambda size: sizes.append(size) or pool.malloc(size)):
        same(wf.sort(x), np.sort(numbers(10**6)))
    assert sizes[0] == x.nbytes and len(sizes) == 2


@gpu
def test_autograd_sees_writes(torch):
    def into_zip(out):
        wf.transform("{a, a}", ones, out=(torch.empty_like(out), out))

    def as_spare(out):
        keys = compute.DoubleBuffer(out, torch.empty_like(out))
        compute.radix_sort(d_in_keys=keys, num_items=9, order=compute.SortOrder.ASCENDING)

    ones = torch.ones(9, device="cuda")
    for write in (
        lambda out: wf.sum(ones, out=out[0]),
        lambda out: wf.cumsum(ones, out=out),
        lambda out: wf.cumsum(out[:-1], out=out[1:]),
        lambda out: wf.sum(out.view(3, 3), 1, out=out[-3:]),
        lambda out: compute.inclusive_scan(d_in=ones, d_out=out, op=np.add, num_items=9),
        into_zip,
        as_spare,
    ):
        weights, saved = ones.clone().requires_grad_(), ones.clone()
        loss = (weights * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()

    # What is only read keeps its version, even as the indices of an output.
    indices = torch.arange(9, device="cuda")
    before = ones._version, indices._version
    scattered = compute.PermutationIterator(saved, indices)
    compute.unary_transform(d_in=ones, d_out=scattered, op="a", num_items=9)
    assert (ones._version, indices._version) == before
    with torch.inference_mode():
        same(wf.cumsum(ones, out=torch.empty_like(ones)), np.arange(1, 10, dtype="f4"))


@gpu
def test_bfloat16(torch):
    x = torch.from_numpy(numbers(100, "f4", low=-3, high=4)).cuda().bfloat16()
    assert torch.equal(wf.sum(x), x.sum())
    assert torch.equal(wf.sort(x), x.sort().values)
    assert torch.equal(
        wf.transform(lambda a: a / 3, x, dtype=torch.bfloat16), (x.float() / 3).bfloat16()
    )


@gpu
def test_tensors_that_would_lose_something_are_refused(torch):
    x = torch.ones(3, dtype=torch.complex64, device="cuda")
    for tensor, words in (
        (x.cpu(), "host memory"),
        (x.conj(), "resolve_conj"),
        (x.clone().requires_grad_(), "detach"),
    ):
        with pytest.raises(TypeError, match=words):
            wf.sum(tensor)


def test_threads():
    x = put(numbers(10**5))
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda k: wf.reduce(np.add, x, map=f"a * {k % 4}"), range(32)))
    for k, total in enumerate(found):
        same(total, np.int32(numbers(10**5).sum() * (k % 4)))
