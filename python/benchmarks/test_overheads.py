"""The host's share of a call, beside CuPy's and PyTorch's."""

import itertools

import cupy as cp
import numpy as np
import pytest
import torch

import warpfold as wf
from warpfold import compute


def time_host(benchmark, call):
    """The queue is emptied before it can fill, which would make a launch wait."""
    rounds = itertools.count()

    def drain():
        if next(rounds) % 100 == 0:
            torch.cuda.synchronize()

    return benchmark.pedantic(call, setup=drain, rounds=20000, warmup_rounds=2000)


@pytest.mark.benchmark(group="host time of sum")
@pytest.mark.parametrize("way", ["cupy", "torch", "ours on cupy", "ours on torch"])
def test_sum(benchmark, way):
    if way.endswith("cupy"):
        x, out = cp.ones(1000, cp.float32), cp.empty((), cp.float32)
    else:
        x, out = torch.ones(1000, device="cuda"), torch.empty((), device="cuda")
    call = {"cupy": lambda: x.sum(out=out), "torch": lambda: torch.sum(x, 0, out=out)}.get(
        way, lambda: wf.sum(x, out=out)
    )
    time_host(benchmark, call)
    assert out.item() == 1000


ORDINARY = {
    "sum over an axis": (lambda x, row: wf.sum(x, 1), lambda x, row: torch.sum(x, 1)),
    "broadcast": (lambda x, row: wf.transform(np.add, x, row), lambda x, row: torch.add(x, row)),
    "cumsum": (lambda x, row: wf.cumsum(x, 1), lambda x, row: torch.cumsum(x, 1)),
    "softmax": (lambda x, row: wf.softmax(x, 1), lambda x, row: torch.softmax(x, 1)),
    "topk": (lambda x, row: wf.topk(x, 4)[0], lambda x, row: torch.topk(x, 4)[0]),
}


@pytest.mark.parametrize("way", ["ours", "torch"])
@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_call(benchmark, name, way):
    benchmark.group = f"host time of {name}, result allocated"
    arguments = torch.rand(10, 100, device="cuda"), torch.rand(100, device="cuda")
    ours, theirs = ORDINARY[name]
    call = ours if way == "ours" else theirs
    torch.testing.assert_close(time_host(benchmark, lambda: call(*arguments)), theirs(*arguments))


@pytest.mark.benchmark(group="asking again")
@pytest.mark.parametrize(
    "op", [compute.OpKind.PLUS, lambda a, b: a + b], ids=["built-in", "python"]
)
def test_asking_again(benchmark, op):
    x, out, init = cp.ones(1000, cp.int32), cp.empty(1, cp.int32), np.zeros(1, np.int32)

    def ask():
        return compute.make_reduce_into(d_in=x, d_out=out, op=op, h_init=init)

    first = ask()
    assert benchmark.pedantic(ask, rounds=200, iterations=1000) is first


@pytest.mark.benchmark(group="first call with a new operator")
@pytest.mark.parametrize("way", ["cupy", "ours"])
def test_first_call(benchmark, way):
    x, floors = cp.arange(10**6, dtype=cp.int32), itertools.count(10**6)

    def call():
        floor = next(floors)
        if way == "ours":
            # A captured number that varies would be passed at run time, with no compile.
            return int(wf.reduce(eval(f"lambda a, b: max(a, b, {floor})"), x)) - floor
        fold = f"max(max(a, b), {floor})"
        return int(cp.ReductionKernel("T x", "T y", "x", fold, "y = a", "0", "new")(x)) - floor

    assert benchmark.pedantic(call, rounds=3, warmup_rounds=1) == 0
