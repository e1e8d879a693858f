"""The host's share of a call, beside CuPy's and PyTorch's."""

import itertools

import cupy as cp
import numpy as np
import pytest
import torch

import warpfold as wf
from warpfold import compute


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
    # The queue is emptied before it can fill, which would make a launch wait.
    rounds = itertools.count()

    def drain():
        if next(rounds) % 100 == 0:
            torch.cuda.synchronize()

    benchmark.pedantic(call, setup=drain, rounds=20000, warmup_rounds=2000)
    assert out.item() == 1000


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
            return int(wf.reduce(lambda a, b: max(a, b, floor), x)) - floor
        fold = f"max(max(a, b), {floor})"
        return int(cp.ReductionKernel("T x", "T y", "x", fold, "y = a", "0", "new")(x)) - floor

    assert benchmark.pedantic(call, rounds=3, warmup_rounds=1) == 0
