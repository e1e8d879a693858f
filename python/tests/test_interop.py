"""Arrays, allocators and streams of the caller's library."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from arrays import LIBRARIES, numbers, put, same

import warpfold as wf

gpu = pytest.mark.gpu
CYCLES = 100_000_000


class OnlyInterface:
    def __init__(self, x):
        self.x, self.__cuda_array_interface__ = x, x.__cuda_array_interface__


class OnlyDLPack:
    def __init__(self, x):
        self.x = x

    def __dlpack__(self, **options):
        return self.x.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.x.__dlpack_device__()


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


@gpu
@pytest.mark.parametrize("wrap", [OnlyInterface, OnlyDLPack])
def test_either_protocol_is_enough(wrap):
    host = numbers((50, 40))
    x, out = put(host), put(np.zeros(20, "i8"))
    wf.sum(wrap(x[::-1, ::2]), 0, out=wrap(out))
    same(out, host[:, ::2].sum(0))
    with pytest.raises(TypeError, match="pass out="):
        wf.sum(wrap(x))


@gpu
def test_numba_arrays():
    from numba import cuda

    same(wf.cumsum(cuda.to_device(numbers(99))).copy_to_host(), numbers(99).cumsum())


def test_broadcast_arrays():
    same(wf.sum(LIBRARIES[0].xp.broadcast_to(put(numbers(5)), (1000, 5)), 0), numbers(5, "i8") * 1000)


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
def test_pytorch_graphs_replay(torch):
    x = torch.ones(300, 700, device="cuda")
    wf.cumsum(wf.sum(x, 0))
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = wf.cumsum(wf.sum(x, 0))
    wf.cache.clear()
    for value in (2, 3):
        x.fill_(value)
        graph.replay()
        same(result, np.full(700, 300 * value, "f4").cumsum())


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
