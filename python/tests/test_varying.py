"""Numbers that a Python operator reads, and that change from call to call."""

import functools

import numpy as np
import pytest
from arrays import get, put

import warpfold as wf
from warpfold import compute
from warpfold._operators.varying import all_constant

LIMIT = 1
PAIR = 2, 0.5


def compiles():
    return wf.cache.stats()["numba_compiles"]


def scaled(a, by):
    return a * by


def scaled_unless_one(a, by):
    return a if by == 1 else a * by


@pytest.mark.parametrize(
    "make",
    [
        lambda t: lambda a: a / t,
        lambda t: lambda a, t=t: a * t + 1,
        lambda t: lambda a: scaled(a, t) - 2,
        lambda t: functools.partial(scaled, by=t),
        lambda t: lambda a, pair=(t, 3): a * pair[0] + pair[1],
    ],
)
@pytest.mark.parametrize("kind", [float, int, np.float32])
def test_only_the_first_two_values_compile(make, kind):
    x = np.arange(5, dtype=np.float32)
    counts = []
    for t in map(kind, (2, 4, 8, 16, 2)):
        np.testing.assert_array_equal(get(wf.transform(make(t), put(x))), make(t)(x))
        counts.append(compiles())
    assert counts[1] == counts[-1]


def test_a_global_varies_beside_a_captured_array(monkeypatch):
    table, x = put(np.array([5, 6, 7])), put(np.arange(4))
    counts = []
    for limit in 0, 1, 2, 1:
        monkeypatch.setitem(globals(), "LIMIT", limit)
        total = wf.reduce(np.add, x, map=lambda a: table[min(a, LIMIT)])
        assert get(total) == sum(5 + min(a, limit) for a in range(4))
        counts.append(compiles())
    assert counts[1] == counts[-1]


def test_a_temperature_varies_in_a_reduce_map():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    counts = []

    def softmax(t):
        stages = {"total": (np.add, lambda x: np.exp(x / t))}
        return wf.reduce_map(put(x), stages, lambda x, total: np.exp(x / t) / total, axis=1)

    for t in 0.7, 0.8, 0.9, 1.3:
        found = softmax(t)
        np.testing.assert_allclose(get(found), np.exp(x / t) / np.exp(x / t).sum(1)[:, None], 1e-5)
        counts.append(compiles())
    assert counts[1] == counts[-1]


@pytest.mark.parametrize(
    ("make", "dtype", "values"),
    [
        (lambda k: lambda a: a if k == 1 else a * 0.5, "i4", (2, 3, 1)),
        (lambda k: lambda a: a * 0.5 if k else a, "i4", (2.0, 3.0, 0.0)),
        (lambda k: lambda a: scaled_unless_one(a, k), "f4", (2.0, 3.0, 1.0)),
        (lambda k: lambda a: a * PAIR[k], "i4", (1, 0)),
        (lambda k: lambda a: (a, a + 1, a + 2)[k], "i4", (0, 1, 2)),
        (lambda k: lambda a: (a * 1.1) ** k, "f4", (2, 3, 7)),
        (lambda k: lambda a: a + (1 << k), "u8", (1, 2, 63)),
        (lambda k: lambda a: np.add(a, k), "u1", (1, 255, 300)),
        (lambda k: lambda a: max(a, k) // 2 + (a < k), "u8", (1, 2, -1, -2, -3)),
        (lambda k: lambda a: (a - k) % k, "u1", (3, 5, 200)),
        (lambda k: lambda a: a > k, "f4", (0.5, -0.0, float("nan"), 2.0000000001)),
    ],
)
def test_types_and_values_are_those_of_constants(make, dtype, values):
    x = put(np.arange(6).astype(dtype))
    found = [get(wf.transform(make(k), x)) for k in values]
    with all_constant():
        expected = [get(wf.transform(wf.Operator(make(k), commutative=True), x)) for k in values]
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def test_a_stored_algorithm_has_its_numbers_compiled_in():
    def adding(k):
        return lambda a: a + k + k

    x, out = put(np.arange(3)), put(np.zeros(3, np.int64))
    for k in 1, 2:
        compute.unary_transform(d_in=x, d_out=out, op=adding(k), num_items=3)
    made = [compute.make_unary_transform(d_in=x, d_out=out, op=adding(k)) for k in (3, 4)]
    assert made[0].serialize() != made[1].serialize()
    made[0](d_in=x, d_out=out, op=adding(5), num_items=3)
    assert get(out).tolist() == [10, 11, 12]
