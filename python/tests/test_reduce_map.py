"""`reduce_map` with every kind of operator and input."""

import functools
import math

import numpy as np
import pytest
from arrays import any_axes, each_library, get, numbers, put, same, samples
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16, float8_e5m2

import warpfold as wf
from warpfold._operators import binding

X = numbers((6, 40), "f4")


@each_library
@given(data=st.data())
def test_any_axes_of_any_view_with_side_inputs(library, data):
    sample = data.draw(samples(library, "i8"))
    host = sample.host
    axis = data.draw(any_axes(host.ndim))
    axes = (
        sorted(np.atleast_1d(np.arange(host.ndim)[list(np.atleast_1d(axis))]))
        if axis is not None
        else range(host.ndim)
    )
    line = [n if d in axes else 1 for d, n in enumerate(host.shape)]
    lacking = data.draw(st.sampled_from([axes, {*range(host.ndim)} - {*axes}, {0}]))
    side = numbers([1 if d in lacking else n for d, n in enumerate(host.shape)], "i2")
    position = np.arange(math.prod(line)).reshape(line)
    first = np.sum(host * side + position, axis, keepdims=True)
    second = np.bitwise_xor.reduce(host * first, axis, keepdims=True)
    with sample.on(library) as x:
        found = wf.reduce_map(
            {"x": x, "side": library.put(side)},
            {
                "first": (np.add, "x * side + position", np.int64),
                "second": (np.bitwise_xor, "x * first", np.int64),
            },
            "x + second - side",
            line="first + length",
            axis=axis,
            keepdims=True,
            dtype=np.int64,
            line_dtype=np.int64,
        )
        same(found, (host + second - side, first + position.size))


SOURCE = """
struct Item { float x, w; };
extern "C" void product(const Item* a, float* out) { *out = a->x * a->w; }
extern "C" void less(const Item* a, const float* total, float* out) { *out = a->x - *total; }
"""


@pytest.mark.parametrize(
    ("stage", "map"),
    [
        ((np.add, "x * w"), "x - total"),
        (("a + b", "float w2 = w; return x * w2;"), "return x - total;"),
        ((lambda a, b: a + b, lambda w, x: x * w), lambda total, x, unused=1: x - total * unused),
        ((wf.OpKind.PLUS, functools.partial(lambda k, x, w: k * x * w, 1)), "x - total"),
        (
            (np.add, wf.Operator("x * w * state", state=np.float32(1))),
            wf.Operator("x - total + state", state=np.int8(0)),
        ),
        ((np.add, wf.Operator(SOURCE, name="product")), wf.Operator(SOURCE, name="less")),
    ],
)
def test_every_kind_of_operator(stage, map):
    w = numbers(40, "f4", 1)
    found = wf.reduce_map({"x": put(X), "w": put(w)}, {"total": stage}, map)
    same(found, X - (X * w).sum(1, keepdims=True))


def test_states_and_captured_arrays_are_read_on_every_call():
    for k in (2, 3):
        table = put(np.arange(40, dtype="f4") * k)
        stages = {
            "a": (np.add, wf.Operator("x * state", state=np.float32(k))),
            "b": (np.add, lambda position, a, table=table: table[position] + a),
        }
        same(wf.reduce_map(put(X), stages), X.sum(1) * k * 40 + get(table).sum())


def test_a_ufunc_or_no_map_takes_the_first_input():
    inputs = {"x": put(X.astype("f2")), "y": put(X)}
    stages = {"low": np.minimum, "squares": (np.add, np.square), "peak": (np.argmax, abs)}
    found = wf.reduce_map(
        inputs, stages, line=lambda low, squares, peak: (low, squares, peak.position)
    )
    same(found, (X.min(1), (X * X).sum(1), abs(X).argmax(1)))
    low = wf.reduce_map(put(X), {"low": np.argmin}, axis=0)
    same((low.value, low.position), (X.min(0), X.argmin(0)))


def test_an_operator_that_is_not_commutative_gets_the_items_in_order():
    x = numbers((3, 5000), "i4", low=0, high=2) * np.arange(5000, dtype="i4")
    for axis in (0, 1):
        wanted = np.take_along_axis(x, np.expand_dims((x != 0).argmax(axis), axis), axis)
        same(wf.reduce_map(put(x), {"first": "a ? a : b"}, "x - first", axis=axis), x - wanted)


def test_cxx_has_infinity_for_a_mask():
    found = wf.reduce_map(put(X), {"top": (np.maximum, "x < 0 ? x : -INFINITY")}, axis=0)
    same(found, np.where(X < 0, X, -np.inf).max(0))


def test_types_of_results():
    half = put(X.astype(bfloat16))
    items, lines = wf.reduce_map(half, {"s": np.add}, "x / 2.0", line="s")
    assert (items.dtype, lines.dtype) == (bfloat16, np.float32)
    same(wf.reduce_map(half, {"n": (np.add, "x > 0")}), (X > 0).sum(1))
    same(wf.reduce_map(half, {"n": (np.add, lambda x: x > 0)}), (X > 0).sum(1))
    same(wf.reduce_map(half, {"s": (np.add, None, np.float64)}), X.sum(1, "f8"))
    same(wf.reduce_map(half, {"top": np.maximum}, "x == top"), X.max(1, keepdims=True) == X)
    coarse, whole = wf.reduce_map(half, {"s": np.add}, "{x, s}", dtype=(float8_e5m2, np.int16))
    same(coarse.view("u1"), X.astype(float8_e5m2).view("u1"))
    same(whole, X.sum(1, "i2", keepdims=True).repeat(40, 1))


def test_segments_with_a_value_for_each():
    x, offsets, k = numbers(50), np.array([2, 5, 5, 44]), numbers(3, seed=1)
    items, lines = wf.reduce_map(
        put(x),
        {"top": np.maximum},
        "top - x + k",
        line="top + length",
        offsets=put(offsets),
        per_line={"k": put(k)},
    )
    wanted = np.zeros_like(x)
    for i in (0, 2):
        part = slice(*offsets[i : i + 2])
        wanted[part] = x[part].max() - x[part] + k[i]
    same((items, lines), (wanted, np.array([x[2:5].max() + 3, 0, x[5:44].max() + 39])))
    same(wf.reduce_map(put(x), {"top": np.maximum}, offsets=put(offsets))[1], np.int32(0))


def test_outputs_may_overlap_inputs():
    x = put(X)
    wf.reduce_map(
        {"x": x, "head": x[0], "side": x[:, :1]}, {"s": np.add}, "x + s + head + side", out=x
    )
    same(x, X + X.sum(1, keepdims=True) + X[0] + X[:, :1])


def test_a_new_scalar_needs_no_compile():
    def call(t):
        return wf.reduce_map({"x": put(X), "t": t}, {"s": (np.add, lambda x, t: x * t)})

    call(1.0)
    before = wf.cache.stats()["numba_compiles"]
    same(call(0.5), X.sum(1) / 2)
    assert wf.cache.stats()["numba_compiles"] == before


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 0.1 + 1 / 3,
        lambda x: math.exp(x * 0.01) + math.pi,
        lambda x, position, length: position / length + position * 0.1 + x,
        lambda x, length: x / math.sqrt(length) + np.sqrt(length) + float(length) ** 0.5,
        lambda x, k: x * k + k * 0.1 if x > 0.5 else -math.inf,
        lambda x: max(x, 0.25) + math.atan2(x, 2) + math.floor(x / 3) + math.frexp(x)[0],
    ],
)
def test_floats_stay_single_unless_an_input_is_double(function):
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    values = {"x": X.astype("f8"), "k": 3, "position": np.arange(40), "length": 40}
    wanted = np.vectorize(function)(*(values[name] for name in names))
    for dtype, rtol in (("f4", 1e-6), ("f8", 1e-14), ("f4", 1e-6)):
        binding.forget()
        inputs = {"x": put(X.astype(dtype)), "k": np.int64(3)}
        same(wf.reduce_map(inputs, {"s": np.add}, function), wanted.astype(dtype), rtol)


@pytest.mark.parametrize("map", ["exp(x)", lambda x: math.exp(x), lambda x: np.exp(x)])
def test_the_quick_exp_of_every_bfloat16_is_within_its_stated_error(map):
    x = np.arange(2**16, dtype="u2").view(bfloat16)
    found = get(wf.reduce_map(put(x), {"top": np.maximum}, map, dtype="f4"))
    with np.errstate(all="ignore"):
        exact = np.exp(x.astype("f8"))
        finite = np.isfinite(exact.astype("f4")) & np.isfinite(x)
        np.testing.assert_array_equal(found[~finite], exact[~finite].astype("f4"))
    bound = (6 + abs(x[finite].astype("f8"))) * 2.0**-23 * exact[finite] + 2.0**-149
    assert (abs(found[finite] - exact[finite]) <= bound).all()
    assert found[0] == 1


def test_the_quick_exp_leaves_other_types_alone():
    x = np.array([0.5, 20, -3], bfloat16)
    found = wf.reduce_map(put(x), {"top": np.maximum}, "exp((double)x) + exp(position)", dtype="f8")
    same(found, np.exp(x.astype("f8")) + np.exp(np.arange(3)), 1e-14)


def test_no_step_is_taken_in_double():
    ones = put(np.ones(3, "f4"))
    tiny = wf.reduce_map(ones, {"s": np.add}, lambda x: math.sqrt(x) + 1e-10 - 1.0)
    same(tiny, np.zeros(3, "f4"))
    lost = wf.reduce_map(ones, {"s": lambda a, b: math.sqrt(1.0) + 1e-10 - 1.0})
    same(lost, np.float32(0))
    asked = wf.reduce_map(ones, {"s": np.add}, lambda x: np.float64(x) + 1e-10 - 1.0)
    same(asked, np.full(3, 1 + 1e-10 - 1))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            {"stages": {"a": (np.add, "x - b"), "b": np.add}},
            ValueError,
            "`a` uses `b`, which is the result of a later stage",
        ),
        ({"stages": {"a": (np.add, lambda x, b: x), "b": np.add}}, ValueError, "later stage"),
        ({"stages": {"a": (np.add, "x + a")}}, ValueError, "its own result"),
        (
            {"map": lambda y: y},
            ValueError,
            "`y`, which is neither.*It can use: x, position, length, s",
        ),
        ({"map": lambda *all: 0}, TypeError, "a plain parameter for each name"),
        ({"map": np.add}, TypeError, "a ufunc gets one item"),
        ({"map": "x +* s"}, wf.CompileError, "your operator"),
        ({"line": "x"}, ValueError, "not the same all along a line"),
        (
            {"stages": dict.fromkeys("abcde", np.add)},
            ValueError,
            "5 stages, but there must be 1 to 4",
        ),
        ({"stages": {}}, ValueError, "0 stages"),
        ({"stages": [np.add]}, TypeError, "a dict from names"),
        ({"stages": {"x": np.add}}, ValueError, "both a stage and an input"),
        ({"stages": {"a) { trap(); } f(": np.add}}, ValueError, "cannot name"),
        ({"stages": {"float": np.add}}, ValueError, "a meaning of its own"),
        (
            {"inputs": {"x": X, "w": X[0, :7]}},
            ValueError,
            r"`x` and `w` have the shapes \(6, 40\), \(7,\)",
        ),
        (
            {"per_line": {"k": X[0]}},
            ValueError,
            r"`k` has the shape \(40,\), which does not broadcast to \(6,\)",
        ),
        ({"inputs": {"t": 1.0, "x": X}}, TypeError, "first input must be a GPU array"),
        ({"dtype": np.int8}, TypeError, "need a `map`"),
        ({"axis": 2}, np.exceptions.AxisError, "out of bounds"),
        ({"inputs": {"x": X[:, :0]}, "stages": {"s": np.maximum}}, ValueError, "no identity"),
    ],
)
def test_mistakes_get_clear_errors(arguments, error, message):
    arguments = {"inputs": {"x": X}, "stages": {"s": np.add}, **arguments}
    for group in {"inputs", "per_line"} & {*arguments}:
        arguments[group] = {n: x if np.isscalar(x) else put(x) for n, x in arguments[group].items()}
    with pytest.raises(error, match=message):
        wf.reduce_map(**arguments)


@pytest.mark.gpu
@pytest.mark.parametrize("length", [100, 100_000, 2_000_000])
def test_a_graph_replays_it(torch, length):
    x = torch.randn(3, length, device="cuda")
    wf.softmax(x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        y = wf.softmax(x)
    for _ in range(2):
        x.normal_()
        graph.replay()
        assert torch.equal(y, wf.softmax(x))
        torch.testing.assert_close(y, x.softmax(-1))
