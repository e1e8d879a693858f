"""The same array on the host and in a GPU library, which on the simulator is NumPy."""

import contextlib
import ctypes
import importlib
import math
import os
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import strategies as st

from warpfold import _core

SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
PERCENT = int(os.environ["WARPFOLD_TEST_PERCENT"])

INTEGERS = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]
REALS = ["?", *INTEGERS, "f2", "f4", "f8"]
NUMBERS = [*REALS, "c8", "c16"]


class CuPy:
    name = "cupy"

    @property
    def xp(self):
        return importlib.import_module(self.name)

    def put(self, host):
        host = np.array(host, order="C")
        made = self.xp.empty(host.shape, host.dtype)
        made.set(host)
        return made

    def get(self, x):
        assert isinstance(x, self.xp.ndarray)
        return x.get()

    def permute(self, x, order):
        return x.transpose(order)

    def side_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)


class Torch(CuPy):
    name = "torch"

    def put(self, host):
        return self.xp.from_numpy(np.array(host, order="C")).cuda()

    def get(self, x):
        assert x.is_cuda
        return x.cpu().numpy()

    def permute(self, x, order):
        return x.permute(order)

    def side_stream(self):
        return self.xp.cuda.stream(self.xp.cuda.Stream())


class NumPy(CuPy):
    name = "numpy"

    def put(self, host):
        return np.array(host, order="C")

    def get(self, x):
        assert isinstance(x, np.ndarray)
        return x.copy()

    def side_stream(self):
        return contextlib.nullcontext()


CUPY, TORCH = CuPy(), Torch()
LIBRARIES = [NumPy()] if SIMULATED else [CUPY, TORCH]
put, get = LIBRARIES[0].put, LIBRARIES[0].get
each_library = pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)


class OnlyInterface:
    """An array of a library with nothing but the CUDA array interface."""

    def __init__(self, x, readonly=False, **changes):
        # The simulator knows of the memory while it is imported.
        self.imported = _core.array(x)
        interface = x.__array_interface__ if SIMULATED else x.__cuda_array_interface__
        data = interface["data"][0], readonly
        self.__cuda_array_interface__ = {**interface, "data": data, **changes}


class OnlyDLPack:
    """An array of a library from before DLPack 1.0."""

    def __init__(self, x):
        self.x, self.imported = x, _core.array(x)

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream):
        return self._export(stream, b"dltensor", {8: 2})

    def _export(self, stream, name, words, **options):
        """The array's own capsule, with some 32-bit words of its struct changed."""
        capsule = self.x.__dlpack__(stream=None if SIMULATED else stream, **options)
        signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        struct = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        for offset, word in words.items():
            ctypes.c_uint32.from_address(struct + offset).value = word
        return capsule


class VersionedDLPack(OnlyDLPack):
    """One that has versioned capsules alone. The flags are 1 for read-only, and 2 for a copy."""

    def __init__(self, x, flags=0, major=1):
        super().__init__(x)
        self.words = {0: major, 24: flags, 40: 2}

    def __dlpack__(self, stream, max_version=None):
        if max_version is None:
            raise BufferError("only versioned capsules")
        return self._export(stream, b"dltensor_versioned", self.words, max_version=max_version)


def sampled(rows, columns):
    """About PERCENT of a table's pairs, along diagonals, with each row and column at least once."""
    step = max(min(100 // PERCENT, len(rows), len(columns)), 1)
    return [
        (row, column)
        for i, row in enumerate(rows)
        for j, column in enumerate(columns)
        if (i - j) % step == 0
    ]


def same(found, wanted, rtol=0):
    """In type, shape and value. `found` may be on the GPU, and both may be tuples."""
    if isinstance(wanted, tuple):
        for pair in zip(found, wanted, strict=True):
            same(*pair, rtol)
        return
    if not isinstance(found, np.ndarray | np.generic):
        found = (TORCH if hasattr(found, "is_cuda") else CUPY).get(found)
    wanted = np.asarray(wanted)
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
    if rtol:
        np.testing.assert_allclose(found, wanted, rtol=rtol, atol=rtol)
    else:
        np.testing.assert_array_equal(found, wanted)


def numbers(shape, dtype="i4", seed=0, low=-50, high=50):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def _values(rng, shape, dtype, kind):
    """Floats are small whole numbers, whose sums and products are exact in any order."""
    if dtype.kind == "b":
        return rng.random(shape) < rng.choice([0.001, 0.5, 0.999])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        low, high = (limits.min, limits.max) if rng.random() < 0.5 else (0, 5)
        return rng.integers(low, high, shape, dtype, endpoint=True) | dtype.type(kind == "factors")
    values = rng.choice([-1, 1] if kind == "factors" else range(-3, 4), shape).astype(dtype)
    if dtype.kind == "c":
        turns = rng.choice([1, 1j, -1j], shape).astype(dtype)
        return values * turns
    if values.size and rng.random() < 0.4:
        odd = [np.nan, 2, 0.5] if kind == "factors" else [np.nan, np.inf, -np.inf, -0.0]
        values.flat[rng.integers(0, values.size, 3)] = rng.choice(odd, 3)
    return values


@dataclass
class Sample:
    """A view of `base`: sliced, and then transposed."""

    base: np.ndarray
    slices: tuple
    order: tuple
    on_side_stream: bool

    @property
    def host(self):
        return self.base[(*self.slices, ...)].transpose(self.order)

    @contextlib.contextmanager
    def on(self, library):
        with library.side_stream() if self.on_side_stream else contextlib.nullcontext():
            yield library.permute(library.put(self.base)[(*self.slices, ...)], self.order)


@st.composite
def samples(draw, library, dtype, min_rank=0, max_rank=4, min_side=0, kind="terms"):
    rank = draw(st.sampled_from([r for r in (2, 1, 3, 4, 0) if min_rank <= r <= max_rank]))
    sides = [n for n in (7, 33, 1, 2, 3, 130, 0, 1025, 20011) if n >= min_side]
    shape = []
    for _ in range(rank):
        room = 40000 // math.prod(max(side, 1) for side in shape)
        shape.append(draw(st.sampled_from([n for n in sides if n <= room])))
    # PyTorch has no negative strides.
    steps = [1, 2] if library is TORCH else [1, 2, -1]
    dense = draw(st.booleans())
    slices, whole = [], []
    for side in shape:
        step, start = (1, 0) if dense else (draw(st.sampled_from(steps)), draw(st.integers(0, 1)))
        slices.append(slice(start, None, step) if step > 0 else slice(None, None, -1))
        whole.append(start + side * step if step > 0 else side)
    order = range(rank) if dense else draw(st.permutations(range(rank)))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    base = np.asarray(_values(rng, whole, np.dtype(dtype), kind))
    return Sample(base, tuple(slices), tuple(order), draw(st.booleans()))


def one_axis(rank):
    return st.sampled_from([*range(-rank, rank), None])


def any_axes(rank):
    several = st.lists(st.sampled_from(range(rank)), unique=True) if rank else st.just([])
    return one_axis(rank) | several.map(tuple)
