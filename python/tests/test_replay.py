"""A repeated call is replayed without its Python, and must still see all that has changed."""

import gc
import sys
import threading
import weakref

import numpy as np
import pytest
from arrays import SIMULATED, each_library, get, numbers, put, same

import warpfold as wf


def frames_of(call):
    """The package's functions that the call runs, but for those that stand for an array library."""
    seen = []

    def note(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        if event == "call" and module.startswith("warpfold") and "libraries" not in module:
            seen.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(None)
    return seen


CALLS = {
    "axes": (lambda x: wf.sum(x, 1, keepdims=True), lambda x: x.sum(1, keepdims=True)),
    "view": (lambda x: wf.max(x[1:, ::2], axis=0), lambda x: x[1:, ::2].max(0)),
    "broadcast": (lambda x: wf.transform(np.add, x, x[0]), lambda x: x + x[0]),
    "scalar": (lambda x: wf.transform("a * b", x, 0.5), lambda x: x * 0.5),
    "python": (lambda x: wf.transform(lambda a: a * a, x), np.square),
    "tuples": (lambda x: wf.scan("{a.f0 + b.f0, b.f1}", (x, x), 0), lambda x: (x.cumsum(0), x)),
    "named": (lambda x: wf.topk(x, 2).values, lambda x: np.sort(x)[:, :-3:-1]),
    "listed": (lambda x: wf.quantile(x, [0, 1]), lambda x: np.quantile(x, [0, 1])),
}


@each_library
@pytest.mark.parametrize("name", CALLS)
def test_a_repeated_call_runs_on_its_own_arrays(library, name):
    ours, theirs = CALLS[name]
    hosts = [numbers((7, 33), "f8", seed) for seed in range(5)]
    given = [library.put(host) for host in hosts]
    results = [ours(x) for x in given]
    for found, host in zip(results, hosts, strict=True):
        same(found, theirs(host))
    assert frames_of(lambda: ours(given[0])) == ["call"]


def test_values_that_compare_equal_are_told_apart():
    x = put(np.ones(4, "i4"))
    for _ in range(3):
        for value in 1, 1.0, True, 0.0, -0.0:
            found, wanted = get(wf.transform(np.multiply, x, value)), np.ones(4, "i4") * value
            assert (found.dtype, found.tobytes()) == (wanted.dtype, wanted.tobytes())


def test_a_change_of_layout_or_of_a_keyword_is_seen():
    host = numbers((6, 6))
    x = put(host)
    for _ in range(3):
        for view in lambda a: a, lambda a: a.T, lambda a: a[::-1], lambda a: a.view("u4"):
            same(wf.sum(view(x), 0), view(host).sum(0))
        same(wf.sum(x, axis=1), host.sum(axis=1))
        same(wf.sum(x, initial=1), host.sum(initial=1))


def test_an_overlap_that_the_recording_lacked_is_served():
    host = numbers(5001, "i8")
    for _ in range(3):
        wf.cumsum(put(host[1:]), out=put(host[1:]))
    for _ in range(3):
        x = put(host)
        wf.cumsum(x[:-1], out=x[1:])
        same(x[1:], host[:-1].cumsum())
        x = put(host[1:])
        same(wf.cumsum(x, out=x), host[1:].cumsum())


def test_what_an_operator_captures_is_read_anew():
    x, table, shift = put(np.arange(3)), None, None

    def look_up(a):
        return table[a]

    def shifted(a):
        return a + shift

    for shift in 1, 1, 1, 2:
        table = put(np.arange(3) * shift)
        same(wf.transform(look_up, x), np.arange(3) * shift)
        same(wf.transform(shifted, x), np.arange(3) + shift)
        stateful = wf.Operator("a + state", state=np.int64(shift))
        same(wf.transform(stateful, x), np.arange(3) + shift)


def test_an_array_that_is_read_as_a_number_is_read_anew():
    host = numbers(50)
    x = put(host)
    for k in 3, 3, 3, 5:
        same(wf.topk(x, np.array(k)).values, np.sort(host)[::-1][:k])
    for edge in 3, 3, 3, 5:
        same(wf.histogram(x, put([0, edge, 9]))[0], np.histogram(host, [0, edge, 9])[0])


@each_library
@pytest.mark.parametrize("counts", [(3, 3, 3, 5, 0, 60), (0, 0, 0, 7, 1)])
def test_a_size_that_depends_on_the_data_is_found_anew(library, counts):
    for count in counts:
        host = np.arange(60 + len(counts)).reshape(-1, 1) < count
        x = library.put(host)
        same(wf.argwhere(x), np.argwhere(host))
        same(wf.nonzero(x), np.nonzero(host))
    assert frames_of(lambda: wf.argwhere(x)) == ["call"]
    assert "_find" not in frames_of(lambda: wf.nonzero(x))


def test_a_recording_keeps_no_array():
    for _ in range(3):
        x = put(numbers((40, 50), "f4"))
        kept = [weakref.ref(array) for array in (x, wf.softmax(x))]
        del x
        gc.collect()
        assert [reference() for reference in kept] == [None, None]


@pytest.mark.skipif(not SIMULATED, reason="CuPy's arrays are always writable")
def test_a_read_only_output_is_still_refused():
    x, out = np.ones((3, 4)), np.ones(4)
    for _ in range(3):
        wf.sum(x, 0, out=out)
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        wf.sum(x, 0, out=out)


def test_threads_share_a_recording():
    wrong = []

    def work(seed):
        host = numbers((30, 40), seed=seed)
        x = put(host)
        wrong.extend(seed for _ in range(50) if (get(wf.sum(x, 1)) != host.sum(1)).any())

    threads = [threading.Thread(target=work, args=(seed,)) for seed in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert wrong == []
