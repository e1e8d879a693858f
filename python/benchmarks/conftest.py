import numpy as np
import pytest

import warpfold as wf
from warpfold import compute

COUNT = 2**24
Pair = compute.gpu_struct({"key": np.int32, "weight": np.float32})


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The benchmarks clear their cache, and no compiler may keep one of its own."""
    with pytest.MonkeyPatch.context() as changes:
        changes.setenv("WARPFOLD_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        changes.setenv("CUPY_CACHE_DIR", str(tmp_path_factory.mktemp("cupy")))
        changes.setenv("CUDA_CACHE_DISABLE", "1")
        wf.cache.clear()
        yield


@pytest.fixture(params=["array", "iterator", "struct"])
def operands(request):
    """The input, its items on the host, an initial value, a fold and a comparator."""
    import cupy as cp

    host = np.random.default_rng(0).integers(-99, 99, COUNT, np.int32)
    plain = np.zeros(1, np.int32), lambda a, b: a + b, lambda a, b: a < b
    if request.param == "array":
        return cp.asarray(host), host, *plain
    if request.param == "iterator":
        return compute.TransformIterator(cp.asarray(host), lambda x: np.int32(-x)), -host, *plain
    pairs, x = np.zeros(COUNT, Pair.dtype), cp.empty(COUNT, Pair.dtype)
    pairs["key"] = host
    x.set(pairs)
    folds = lambda a, b: Pair(a.key + b.key, a.weight + b.weight), lambda a, b: a.key < b.key
    return x, pairs, Pair(0, 0), *folds
