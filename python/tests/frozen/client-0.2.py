"""A program that uses the names that release 0.2 added. `put` makes a device array."""

from collections.abc import Callable
from typing import Any

import numpy as np

import warpfold as wf
from warpfold.compute.algorithms import SortOrder, radix_sort, reduce_into
from warpfold.compute.determinism import Determinism
from warpfold.compute.iterators import CountingIterator, IteratorBase, TransformIterator
from warpfold.compute.struct import gpu_struct
from warpfold.compute.typing import DeviceArrayLike, GpuStruct, IteratorT, Operator


def moved(iterator: IteratorT) -> IteratorT:
    return iterator + 1


def fold(items: IteratorBase, op: Operator, init: GpuStruct, out: DeviceArrayLike) -> None:
    exact = Determinism.RUN_TO_RUN
    reduce_into(d_in=items, d_out=out, num_items=4, op=op, h_init=init, determinism=exact)


def lines(put: Callable[[Any], Any], get: Callable[[Any], Any]) -> None:
    host = np.array([[1, 3], [4, 4]], "f4")
    x, weight, offsets = put(host), put(np.array([2, 1], "f4")), put(np.array([0, 1, 2], "i4"))
    items, by_line = wf.reduce_map(
        {"x": x, "w": weight, "k": 0.5},
        {"total": (np.add, "x * w"), "peak": np.argmax},
        lambda x, k, total, position: x * k + total + position,
        line="peak.position + bias + length",
        per_line={"bias": put(np.array([10, 20], "i8"))},
    )
    assert (get(items).tolist(), get(by_line).tolist()) == ([[5.5, 7.5], [14, 15]], [13, 22])

    sums = np.exp(host).sum(1, keepdims=True)
    for found, wanted in (
        (wf.softmax(x, 1), np.exp(host) / sums),
        (wf.softmax(weight, offsets=offsets), [1, 1]),
        (wf.log_softmax(x), host - np.log(sums)),
        (wf.logsumexp(x, 1, keepdims=True), np.log(sums)),
        (wf.rms_norm(x, weight, eps=0), [[2 / 5**0.5, 3 / 5**0.5], [2, 1]]),
        (wf.layer_norm(x, weight, weight, eps=3), [[1, 1.5], [2, 1]]),
        (wf.mean(x), 3),
        (wf.var(x, 1), [1, 0]),
        (wf.std(x, 0, ddof=1), host.std(0, ddof=1)),
    ):
        np.testing.assert_allclose(get(found), wanted, rtol=1e-5)


def main(put: Callable[[Any], Any], get: Callable[[Any], Any]) -> None:
    lines(put, get)
    counts = CountingIterator(np.int32(0))
    assert counts.kind == moved(counts).kind != CountingIterator(np.int64(0)).kind
    assert TransformIterator(counts, "a * 0.5").value_type == np.float64

    Sums = gpu_struct({"long": np.int32, "_z": np.int32})
    items = TransformIterator(moved(counts), "{a, a * a}", Sums)
    out = put(np.zeros(2, np.int32)).view(Sums.dtype)
    fold(items, "{a.long + b.long, a._z + b._z}", Sums(0, 0), out)
    assert get(out.view(np.int32)).tolist() == [10, 30]

    keys, same = put(np.array([2, 1], "i4")), put(np.array([0, 0], "i4"))
    order = SortOrder.ASCENDING
    radix_sort(d_in_keys=keys, d_out_keys=same, num_items=2, order=order, begin_bit=0, end_bit=0)
    assert get(same).tolist() == [2, 1]
