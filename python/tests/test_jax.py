"""JAX with its 64-bit types off: results are right, or an error. A stand-in serves without JAX."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from arrays import OnlyDLPack, get, numbers, put, same

import warpfold as wf
from warpfold._arrays import jax, libraries

NARROWED = {"int64": "int32", "uint64": "uint32", "float64": "float32", "complex128": "complex64"}


def canonical(dtype):
    return np.dtype(NARROWED.get(np.dtype(dtype).name, dtype))


class Narrowing(OnlyDLPack):
    """An array of a library that makes 32-bit arrays where it is asked for 64-bit ones."""

    device = None

    def __array_namespace__(self):
        def empty(shape, dtype, device):
            return type(self)(put(np.zeros(shape, canonical(dtype))))

        names = ["bool", *NARROWED, *NARROWED.values()]
        return SimpleNamespace(__name__="narrowing", empty=empty, **{n: n for n in names})

    def __array__(self, dtype=None, copy=None):
        return get(self.x)


class StandIn(Narrowing):
    pass


@pytest.fixture(params=["stand-in", pytest.param("jax", marks=pytest.mark.gpu)])
def to_jax(request, monkeypatch):
    if request.param == "jax":
        monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        return pytest.importorskip("jax").numpy.asarray
    dtypes = SimpleNamespace(canonicalize_dtype=canonical)
    monkeypatch.setitem(sys.modules, "jax", SimpleNamespace(dtypes=dtypes))
    libraries.LIBRARIES.setdefault(StandIn, jax.Jax())
    return lambda host: StandIn(put(host))


def test_results_that_fit_come_in_32_bits(to_jax):
    host = numbers(5000)
    for name in ("sum", "argmax", "cumsum"):
        same(np.asarray(getattr(wf, name)(to_jax(host))), getattr(np, name)(host).astype("i4"))
    same(np.asarray(wf.argsort(to_jax(host))), np.argsort(host, stable=True).astype("i4"))
    same(np.asarray(wf.unique(to_jax(host))), np.unique(host))


def test_wide_needles_and_edges_keep_their_values(to_jax):
    host = np.arange(10, dtype="i4")
    same(np.asarray(wf.searchsorted(to_jax(host), 2**32 + 1)), np.int32(10))
    same(np.asarray(wf.searchsorted(to_jax(host), [3 + 1e-9])), np.array([4], "i4"))
    for bins in ([0, 3 + 1e-9, 9], [0, 5, 2**32 + 1], 7):
        counts, edges = np.histogram(host, bins)
        same(tuple(map(np.asarray, wf.histogram(to_jax(host), bins))), (counts.astype("i4"), edges))


def test_results_that_do_not_fit_are_refused(to_jax):
    with pytest.raises(ValueError, match="jax_enable_x64"):
        wf.sum(to_jax(np.full(3, 2**30, "i4")))
    with pytest.raises(ValueError, match="jax_enable_x64"):
        wf.sum(to_jax(np.array([1, 2**-30], "f4")), dtype="f8")


def test_an_immutable_array_is_no_output(to_jax):
    with pytest.raises(ValueError, match="read-only"):
        wf.cumsum(to_jax(numbers(9)), out=to_jax(numbers(9)))


def test_another_library_that_narrows_is_refused():
    with pytest.raises(TypeError, match="needs int64, but narrowing makes int32"):
        wf.sum(Narrowing(put(numbers(9))))
