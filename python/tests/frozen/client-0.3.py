"""A program that uses the names that release 0.3 added. `put` makes a device array."""

from collections.abc import Callable
from typing import Any

import numpy as np

import warpfold as wf


def ranks(put: Callable[[Any], Any], get: Callable[[Any], Any]) -> None:
    x, offsets = put(np.float32([5, 1, 4, 2, 3])), put(np.int32([0, 2, 5]))
    gaps, ties = put(np.float32([np.nan, 1, 3])), put(np.int32([1, 0, 1, 0, 0]))
    best = wf.topk(x, 2, sorted=False, offsets=offsets, line_k=put(np.int32([1, 2])))
    for found, wanted in (
        (best.values, [[5, 0], [4, 3]]),
        (best.indices, [[0, -1], [0, 2]]),
        (wf.median(x), 3),
        (wf.median(x, offsets=offsets), [3, 3]),
        (wf.quantile(x, [0.25, 0.9], method="lower"), [2, 4]),
        (wf.percentile(x, 75, keepdims=True), [4]),
        (wf.nanmedian(gaps), 2),
        (wf.nanquantile(gaps, 1), 3),
        (wf.nanpercentile(gaps, 25), 1.5),
        (wf.partition(x, 2), [1, 2, 3, 5, 4]),
        (wf.argpartition(x, 2), [1, 3, 4, 0, 2]),
        (wf.lexsort((x, ties)), [1, 3, 4, 2, 0]),
        (wf.sort(x, values=ties)[1], [0, 0, 0, 1, 1]),
    ):
        assert get(found).tolist() == wanted


def groups(put: Callable[[Any], Any], get: Callable[[Any], Any]) -> None:
    x, labels = put(np.float32([1e8, 1, -1e8, 2])), put(np.int32([1, 1, 1, 0]))
    rows, picks = put(np.float32([[1, 2], [3, 4]])), put(np.int32([0, 1, 0, 1]))
    keyed = wf.group_by(labels, picks, np.maximum, map="a + 1", dtype="i8")
    for found, wanted in (
        (wf.reduce(np.add, x, labels=labels, groups=3, order_free=True), [2, 1, 0]),
        (wf.reduce(np.add, picks, labels=labels, deterministic=False), [1, 1]),
        (wf.reduce(np.add, rows, 0, labels=labels, groups=2, gather=picks), [[3, 4], [5, 8]]),
        (wf.scan(np.add, rows, offsets=put(np.int32([0, 2]))), [[1, 2], [4, 6]]),
        (wf.scan(np.add, picks, keys=labels), [0, 1, 1, 1]),
        (keyed.keys, [0, 1]),
        (keyed.values, [2, 2]),
    ):
        assert get(found).tolist() == wanted


def lines(put: Callable[[Any], Any], get: Callable[[Any], Any]) -> None:
    x, count = put(np.int32([[1, 3, 5], [0, 2, 2]])), put(np.int64([0]))
    for found, wanted in (
        (wf.rolling(np.add, x, 2), [[1, 4, 8], [0, 2, 4]]),
        (wf.rolling(np.maximum, x, 3, 0, center=True, map="-a"), [[0, -2, -2], [0, -2, -2]]),
        (wf.scan(np.add, x, 1, init=x[:, 0], reverse=True, finish="-a")[0], [-10, -9, -6]),
        (wf.searchsorted(x, put(np.int32([[4], [1]]))), [[2], [1]]),
        (wf.select("a > 2", x), [3, 5]),
        (wf.select(x, x, size=6, fill_value=9, out_count=count), [1, 3, 5, 2, 2, 9]),
        (count, [5]),
        (wf.nonzero(x[1], size=3)[0], [1, 2, -1]),
        (wf.argwhere(x, size=1), [[0, 0]]),
        (wf.unique(x[1], size=3, fill_value=7), [0, 2, 7]),
        (wf.bincount(x[0], size=4), [0, 1, 0, 1]),
    ):
        assert get(found).tolist() == wanted


def main(put: Callable[[Any], Any], get: Callable[[Any], Any]) -> None:
    ranks(put, get)
    groups(put, get)
    lines(put, get)
