"""Calls of every top-level function, which tracers must serve. Each takes the same three arrays."""

import collections
import functools
import math

import numpy as np

import warpfold as wf

SHIFT = 2
COMPOSE = "{a.f0 * b.f0, a.f1 * b.f0 + b.f1}"
GCD = wf.Operator(
    'extern "C" __device__ void gcd(const int* a, const int* b, int* out) {'
    "int x = *a, y = *b; while (y) { int r = x % y; x = y; y = r; } *out = x; }",
    name="gcd",
)
SCALED = wf.Operator("a * state", state=np.float32(1.5))
Span = wf.gpu_struct({"low": np.float32, "high": np.float32})
Pair = collections.namedtuple("Pair", "low high")


def inputs(rows=6, columns=9, seed=0):
    """Items, a label for each row, and offsets that divide the rows."""
    rng = np.random.default_rng(seed)
    x = rng.permutation(rows * columns).reshape(rows, columns).astype("f4") / 4 - 3
    return x, rng.integers(0, 4, rows).astype("i4"), np.array([0, 2, 2, rows - 1], "i4")


def halved(a):
    return a / 2 + SHIFT


def widest(a, b):
    return Span(min(a.low, b.low), max(a.high, b.high))


def with_closure(x, scale):
    return wf.transform(lambda a: halved(a) * scale + math.sqrt(4.0), x, dtype="f4")


CALLS = {
    "sum": lambda x, _, __: wf.sum(x, 1),
    "whole sum": lambda x, _, __: wf.sum(x, where=x > 0, keepdims=True),
    "extremes": lambda x, _, __: (wf.min(x, 0), wf.max(x.T, axis=(0, 1)), wf.argmax(x, -1)),
    "flat argmin": lambda x, _, __: wf.argmin(x),
    "truth": lambda x, _, __: (wf.any(x > 9, 0), wf.all(x > -2, 1), wf.prod(x[:2], 0)),
    "statistics": lambda x, _, __: (wf.mean(x, 0), wf.var(x, 1, ddof=1), wf.std(x)),
    "running": lambda x, _, __: (wf.cumsum(x), wf.cumprod(x[:3], 0), wf.rolling(np.add, x, 3)),
    "recurrence": lambda x, _, __: wf.scan(COMPOSE, (x / 9, x), 0, init=(1, x[0]), finish="a.f1"),
    "ufunc": lambda x, _, __: wf.transform(np.maximum, x, x[0]),
    "scalar": lambda x, _, __: wf.transform("a * b", x, 0.5),
    "state": lambda x, _, __: wf.transform(SCALED, x),
    "device function": lambda _, labels, __: wf.reduce(GCD, labels * 6),
    "lambda": lambda x, _, __: wf.reduce(lambda a, b: a if abs(a) > abs(b) else b, x, 1),
    "closure": lambda x, _, __: with_closure(x, 3),
    "partial": lambda x, _, __: wf.transform(functools.partial(halved), x, dtype=np.float32),
    "options": lambda x, _, __: wf.reduce(wf.Operator("a + b", commutative=True), x, 0),
    "structs": lambda x, _, __: wf.reduce(widest, x, 1, map=lambda a: Span(a, a)).high,
    "named": lambda x, _, __: wf.reduce("{a.low + b.low, b.high}", Pair(x, x), 0).low,
    "labels": lambda x, labels, _: wf.reduce(wf.OpKind.PLUS, x, labels=labels, groups=5),
    "segments": lambda x, _, offsets: (
        wf.reduce(np.maximum, x, offsets=offsets),
        wf.scan(np.add, x, offsets=offsets),
        wf.softmax(x[:, 0], offsets=offsets),
        wf.topk(x[:, 0], 2, offsets=offsets).indices,
        wf.median(x[:, 0], offsets=offsets),
    ),
    "softmax": lambda x, _, __: (wf.softmax(x), wf.log_softmax(x, 0), wf.logsumexp(x, 1)),
    "norms": lambda x, _, __: (wf.rms_norm(x, x[0]), wf.layer_norm(x, eps=1e-3)),
    "reduce_map": lambda x, _, __: wf.reduce_map(
        {"x": x, "t": 2.0}, {"top": np.maximum}, lambda x, top, t: (x - top) / t, line="top"
    ),
    "sort": lambda x, _, __: (*wf.sort(x, 0, values=-x), wf.argsort(x), wf.lexsort((x, -x))),
    "ranks": lambda x, _, __: (*wf.topk(x, 3), wf.partition(x, 2), wf.argpartition(x, 1, 0)),
    "k from a size": lambda x, _, __: wf.topk(x, x.shape[0] - 2).values,
    "quantiles": lambda x, _, __: (wf.quantile(x, 0.3, 1), wf.nanmedian(x), wf.percentile(x, 9)),
    "search": lambda x, _, __: wf.searchsorted(wf.sort(x[0]), x),
    "sized": lambda x, labels, _: (
        wf.select("a > 1", x, size=7),
        *wf.nonzero(x > 2, size=5),
        wf.argwhere(x, size=3),
        *wf.unique(labels, return_inverse=True, return_counts=True, size=4),
        wf.bincount(labels, size=6),
    ),
    "histogram": lambda x, _, __: wf.histogram(x, 5, (-2, 8)),
}


def arrays_of(result):
    return list(result) if isinstance(result, tuple) else [result]
