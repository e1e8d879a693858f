"""Build time with nothing cached but Numba warm, and run time, with Python operators."""

import cupy as cp
import numpy as np
import pytest

import warpfold as wf
from warpfold import compute


@pytest.fixture(params=["reduce", "merge_sort"])
def job(request, operands):
    """The builder, its arguments, the output, and the keys that should end up there."""
    x, host, init, fold, less = operands
    keys = host["key"] if host.dtype.names else host
    if request.param == "reduce":
        out = cp.empty(1, host.dtype)
        arguments = {"d_in": x, "d_out": out, "op": fold, "h_init": init}
        return compute.make_reduce_into, arguments, host.size, out, [keys.sum()]
    out = cp.empty(host.size, host.dtype)
    arguments = {"d_in_keys": x, "d_out_keys": out, "op": less}
    return compute.make_merge_sort, arguments, host.size, out, np.sort(keys)


@pytest.mark.benchmark(group="build")
def test_build(benchmark, job):
    make, arguments, *_ = job
    built = benchmark.pedantic(
        lambda: make(**arguments),
        setup=lambda: wf.cache.clear(disk=True),
        rounds=3,
        warmup_rounds=1,
    )
    assert built.describe()["kernels"]


@pytest.mark.benchmark(group="run", max_time=0.1, min_rounds=21)
def test_run(benchmark, job):
    make, arguments, count, out, wanted = job
    built = make(**arguments)
    temp = cp.empty(built(temp_storage=None, num_items=count, **arguments), np.uint8)

    def run():
        built(temp_storage=temp, num_items=count, **arguments)
        cp.cuda.Stream.null.synchronize()

    benchmark(run)
    found = out.get()
    np.testing.assert_array_equal(found["key"] if found.dtype.names else found, wanted)
