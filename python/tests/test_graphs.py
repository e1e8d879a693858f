"""Calls that a CUDA graph captures, and replays after all else that they used has been dropped."""

import contextlib
import ctypes
import gc
import time
import weakref

import numpy as np
import pytest
from arrays import SIMULATED, OnlyInterface, get, numbers, put, same

import warpfold as wf
from warpfold import compute
from warpfold._arrays import libraries

N = 20000


class CuPyGraph:
    def __init__(self):
        import cupy

        self.stream = cupy.cuda.Stream(non_blocking=True)

    def current(self):
        return self.stream

    @contextlib.contextmanager
    def capture(self):
        self.stream.synchronize()
        self.stream.begin_capture()
        try:
            yield
        finally:
            self.graph = self.stream.end_capture()

    def replay(self):
        self.graph.launch(self.stream)
        self.stream.synchronize()

    def destroy(self):
        self.graph = None


class SimulatedGraph:
    """Through the driver's API. NumPy has no streams, so its library is told of one."""

    def __init__(self):
        # A first call loads the simulator, which is then found by its name.
        wf.sum(np.ones(1))
        self.driver = ctypes.CDLL("libwarpfold_simulator.so.0")
        self.stream, self.runnable = ctypes.c_void_p(), None
        self.context = ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), 0)

    def call(self, name, *arguments):
        assert getattr(self.driver, name)(*arguments) == 0, name

    @contextlib.contextmanager
    def current(self):
        self.call("cuCtxPushCurrent_v2", self.context)
        self.call("cuStreamCreate", ctypes.byref(self.stream), 1)
        library = libraries.LIBRARIES[np.ndarray]
        library.stream = lambda device: self.stream.value
        try:
            yield
        finally:
            del library.stream
            self.call("cuCtxPopCurrent_v2", ctypes.byref(self.context))

    @contextlib.contextmanager
    def capture(self):
        graph, self.runnable = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("cuStreamBeginCapture_v2", self.stream, 0)
        try:
            yield
        finally:
            self.call("cuStreamEndCapture", self.stream, ctypes.byref(graph))
            flags = ctypes.c_uint64(0)
            self.call("cuGraphInstantiateWithFlags", ctypes.byref(self.runnable), graph, flags)
            self.call("cuGraphDestroy", graph)

    def replay(self):
        self.call("cuGraphLaunch", self.runnable, self.stream)

    def destroy(self):
        if self.runnable is not None:
            self.call("cuGraphExecDestroy", self.runnable)
        self.runnable = None


@pytest.fixture
def graph():
    made = SimulatedGraph() if SIMULATED else CuPyGraph()
    with made.current():
        yield made
        made.destroy()


def shifted_scan(x):
    wf.cumsum(x[:-1], out=x[1:])
    return x[1:]


def partly_sorted(x):
    return np.concatenate([x[:5], np.sort(x[5:900]), x[900:]])


# The type of the items, the call, and NumPy's. Offsets are made before the capture.
CALLS = {
    "edges": (
        "f4",
        lambda x, _: wf.histogram(x, [-9.5, 0, 3, 40]),
        lambda x: np.histogram(x, [-9.5, 0, 3, 40]),
    ),
    "range": (
        "i4",
        lambda x, _: wf.histogram(x, 7, (-20, 9)),
        lambda x: np.histogram(x, 7, (-20, 9)),
    ),
    "table of edges": (
        "f4",
        lambda x, _: wf.histogram(x, 7, (-20, 9)),
        lambda x: np.histogram(x, 7, (-20, 9)),
    ),
    "labels": (
        "i4",
        lambda x, _: wf.reduce("a + b", x, labels=x, groups=70_000),
        lambda x: np.bincount(x[x >= 0], x[x >= 0], 70_000).astype("i4"),
    ),
    "median": ("f4", lambda x, _: wf.median(x), np.median),
    "listed quantiles": (
        "f8",
        lambda x, _: wf.quantile(x, [0.25, 1], method="lower"),
        lambda x: np.quantile(x, [0.25, 1], method="lower"),
    ),
    "select": ("i4", lambda x, _: wf.select("a > 0", x, size=9), lambda x: x[x > 0][:9]),
    "nonzero": ("i4", lambda x, _: wf.nonzero(x, size=9)[0], lambda x: x.nonzero()[0][:9]),
    "unique": ("i4", lambda x, _: wf.unique(x, size=9), lambda x: np.unique(x)[:9]),
    "bincount": ("i4", lambda x, _: wf.bincount(x, size=9), lambda x: np.bincount(x[x >= 0])[:9]),
    "top k": ("i4", lambda x, _: wf.topk(x, 300).values, lambda x: np.sort(x)[:-301:-1]),
    "listed needles": (
        "i4",
        lambda x, _: wf.searchsorted(wf.sort(x), [7, -3, 20]),
        lambda x: np.searchsorted(np.sort(x), [7, -3, 20]),
    ),
    "one needle": (
        "i4",
        lambda x, _: wf.searchsorted(wf.sort(x), 7),
        lambda x: np.searchsorted(np.sort(x), 7),
    ),
    "a chain": ("i8", lambda x, _: wf.sum(wf.cumsum(x)), lambda x: x.cumsum().sum()),
    "overlap": ("i8", lambda x, _: shifted_scan(x), lambda x: x[:-1].cumsum()),
    "segments": ("i4", lambda x, offsets: wf.sort(x, offsets=offsets), partly_sorted),
}


@pytest.mark.parametrize("name", CALLS)
def test_replays_are_right_and_touch_nothing_else(graph, name):
    dtype, call, reference = CALLS[name]
    x, offsets = put(numbers(N, dtype)), put([5, 900])
    call(x, offsets)
    with graph.capture():
        result = call(x, offsets)

    # Whatever the call has let go of is now used for something else.
    del offsets
    wf.cache.clear()
    gc.collect()
    sizes = [int(1.4**power) for power in range(40) for _ in range(3)]
    bystanders = [put(np.full(size, 7, "u1")) for size in sizes]
    litter = [bytes([255]) * size for size in range(8, 200) for _ in range(50)]
    for seed in (1, 2):
        x[...] = put(numbers(N, dtype, seed))
        graph.replay()
        same(result, reference(numbers(N, dtype, seed)))
    assert all((bystander == 7).all() for bystander in bystanders) and litter


def test_a_graph_holds_what_it_uses_until_it_is_destroyed(graph):
    table, temp, out = put(numbers(9)), put(np.zeros(1 << 16, "u1")), put(np.zeros(1, "i4"))
    held = [weakref.ref(table), weakref.ref(temp)]
    operands = {"d_out": out, "op": np.add, "h_init": np.int32(0)}
    lookup = (lambda table: lambda i: table[i])(table)
    items = compute.TransformIterator(put(np.arange(N) % 9), lookup)
    built = compute.make_reduce_into(d_in=items, **operands)
    with graph.capture():
        built(temp_storage=temp, d_in=items, num_items=N, **operands)
    del table, temp, lookup, items, built
    wf.cache.clear()
    gc.collect()
    assert all(array() is not None for array in held)
    graph.replay()
    same(out, np.resize(numbers(9), N).sum(dtype="i4", keepdims=True))

    graph.destroy()
    deadline = time.monotonic() + 20
    while any(array() is not None for array in held):
        assert time.monotonic() < deadline
        # The driver lets go in its own time, once it knows that the replay has ended.
        get(out)
        time.sleep(0.01)
        gc.collect()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x, _: wf.bincount(x, minlength=99), "bincount .* largest item"),
        (lambda x, _: wf.unique(x), "unique .* depends on the data"),
        (lambda x, _: wf.nonzero(x), "nonzero .* depends on the data"),
        (lambda x, _: wf.argwhere(x), "argwhere .* depends on the data"),
        (lambda x, _: wf.histogram(x), "Give `range`"),
        (lambda x, foreign: wf.histogram(x, foreign), "Give `bins` on the host"),
        (lambda x, _: wf.histogram(x, 5, (0, 9), density=True), "`density`"),
        (lambda x, foreign: wf.cumsum(x, out=foreign), "different streams"),
        (lambda x, foreign: wf.cumsum(foreign, out=x), "different streams"),
    ],
)
def test_what_cannot_be_captured_says_why_and_spoils_nothing(graph, call, words):
    x, foreign = put(np.arange(100)), OnlyInterface(put(np.arange(100)), stream=None)
    wf.sum(x)
    # So the call has a recording, which must not serve.
    call(put(np.arange(100)), foreign)
    with graph.capture():
        with pytest.raises(RuntimeError, match="cannot be captured in a CUDA graph") as refusal:
            call(x, foreign)
        total = wf.sum(x)
    assert refusal.match(words)
    graph.replay()
    same(total, np.int64(4950))


@pytest.mark.gpu
def test_pytorch_graphs_replay(torch):
    x = torch.ones(300, 700, device="cuda")

    def calls():
        return wf.cumsum(wf.sum(x, 0)), wf.histogram(x, [0, 2.5, 9])[0]

    calls()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        results = calls()
    wf.cache.clear()
    for value, counts in ((2, [210000, 0]), (3, [0, 210000])):
        x.fill_(value)
        graph.replay()
        same(results, (np.full(700, 300 * value, "f4").cumsum(), counts))


@pytest.mark.gpu
def test_two_libraries_are_captured_on_one_stream(cp, torch):
    x, out = torch.ones(N, device="cuda"), cp.zeros(N, "f4")
    wf.cumsum(x, out=out)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        with pytest.raises(RuntimeError, match="different streams"):
            wf.cumsum(x, out=out)
        with cp.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            wf.cumsum(x, out=out)
    x.fill_(2)
    graph.replay()
    torch.cuda.synchronize()
    same(out, np.full(N, 2, "f4").cumsum())
