"""C++ expressions, the types of folds, structs, and what is said of a mistaken operator."""

import math
import pickle
import types

import numpy as np
import pytest
from arrays import get, put, same
from edges import BF16

import warpfold as wf
from warpfold import OpKind, compute
from warpfold._operators.binding import Signature, bind


@pytest.mark.parametrize(
    ("text", "operands", "wanted"),
    [
        ("a * 0.5", "i4", "f8"),
        ("a * 0.5f", "u1", "f4"),
        ("a / 2.", "?", "f8"),
        ("sqrt(a)", "i8", "f8"),
        ("pow(a, 2)", "u1", "f8"),
        ("if (a < 0) return 0; return a * 1e-3;", "i2", "f8"),
        ("auto half = [](double x) { return x / 2; }; return int(half(a));", "i4", "i4"),
        ("(a > 0) + (b > 0)", "? ?", "i4"),
        ("(long long)a * b", "i4 i4", "i8"),
        ("a * 1000", "i1", "i4"),
        ("a > 9 ? 1 : -1", "u1", "i4"),
        ("cuda::std::complex<float>(a, b)", "f4 f4", "c8"),
        # Nothing is lost in these, or no more than in NumPy.
        ("a * 0.5", "f4", "f4"),
        ("a * 0.5", "f2", "f2"),
        ("a > 0.5", "i1", "i1"),
        ("a + b", "i1 i1", "i1"),
        ("a + b", "i1 f4", "f4"),
        ("a % 256 /* 0.5 */", "u1", "u1"),
        ("a ^ b", "? ?", "?"),
        ("__popc(a)", "u4", "u4"),
        ("abs(a)", "c8", "c8"),
    ],
)
def test_the_type_of_an_expression(text, operands, wanted):
    assert bind(text, Signature((*map(np.dtype, operands.split()),)))[1] == wanted


def test_a_float_made_from_integers_stays_a_float():
    host = np.array([1, 3], "i4")
    x = put(host)
    same(wf.transform("a * 0.5", x), host * 0.5)
    same(wf.transform("sqrt(a) + sqrt(4.f)", x), np.sqrt(host) + 2)
    same(wf.transform(wf.Operator("a * state", state=np.float32(0.5)), x), np.float32([0.5, 1.5]))
    same(wf.scan(np.add, x, map="a * 0.5"), np.array([0.5, 2]))
    for hypot in ("sqrt(double(a * a + b * b))", lambda a, b: math.hypot(a, b)):
        same(wf.reduce(hypot, x), np.float64(10**0.5), 1e-15)


@pytest.mark.parametrize(
    ("op", "map", "each"),
    [
        (OpKind.PLUS, lambda v: v > 0, 1),
        (OpKind.PLUS, "a > 0", 1),
        (OpKind.PLUS, "(a > 0) + (a > 1)", 2),
        (OpKind.PLUS, "return a > 0 ? 1 : 0;", 1),
        (np.add, np.isfinite, 1),
        ("a + b", "a > 0", 1),
        (lambda a, b: a + b, lambda v: v > 0, 1),
    ],
)
def test_a_sum_of_comparisons_is_a_count(op, map, each):
    same(wf.reduce(op, put(np.full(300, 5, "i1")), map=map), np.int64(300 * each))


def test_other_folds_of_bools_and_small_integers_keep_their_type():
    flags, x = put(np.array([True, True, False])), put(np.full(300, 5, "i1"))
    same(wf.scan(np.add, flags), np.array([1, 2, 2]))
    same(wf.reduce("a ^ b", flags), np.False_)
    same(wf.reduce(lambda a, b: a or b, flags), np.True_)
    same(wf.reduce(np.maximum, x, map="a > 0"), np.int8(1))
    same(wf.reduce(np.add, x, map="a > 0 ? a : 0"), np.int8(1500 - 6 * 256))


def test_bools_are_counted_without_an_initial_value():
    flags, out = put(np.ones(300, "?")), put(np.zeros(1, "i4"))
    compute.reduce_into(d_in=flags, d_out=out, num_items=300, op=OpKind.PLUS)
    same(out, np.array([300], "i4"))


@pytest.mark.parametrize(
    "text",
    [
        "a + 1 // what to return",
        '/* return */ a + sizeof("return") - 6',
        'a + sizeof(R"x(" return )x") - 9',
        "[&]() -> int { return a + 1; }()",
        "\ufeffif (a) { return a + 1; } else { return 1; }",
    ],
)
def test_only_a_return_statement_makes_a_body(text):
    same(wf.transform(text, put(np.array([0, 4], "i4"))), np.array([1, 5], "i4"))


def test_a_path_that_returns_nothing_is_an_error():
    with pytest.raises(wf.CompileError, match="missing return"):
        wf.transform("if (a > 0) return a;", put(np.array([0, 4], "i4")))


@pytest.mark.parametrize("dtype", [np.dtype("f2"), BF16], ids=str)
def test_scalars_beside_halves_arrive_as_float32(dtype):
    x, tiny = put(np.zeros(1, dtype)), 1.001e-8
    wanted = np.float32([tiny]) * np.float32(1e8)
    same(wf.transform("(a + b) * 1e8f", x, tiny, dtype="f4"), wanted)
    same(wf.transform(lambda a, b: (a + b) * 1e8, x, tiny, dtype="f4"), wanted)
    same(wf.reduce(np.add, (x, tiny), map="(a + b) * 1e8f", dtype="f4"), wanted[0])
    same(wf.transform("a + b - c", x, 70001, 70000), np.ones(1, dtype))


@pytest.mark.parametrize("op", ["a + b", lambda a, b: a + b], ids=["c++", "python"])
def test_halves_accumulate_in_float32(op):
    host = np.full(100_000, 1.0078125, BF16)
    x, out = put(host), put(np.zeros(1, BF16))
    same(wf.reduce(op, x), np.array(100864, BF16))
    same(wf.scan(op, x[:3000]), host[:3000].cumsum(dtype="f4").astype(BF16))
    compute.reduce_into(d_in=x, d_out=out, num_items=host.size, op=op, h_init=np.zeros(1, BF16))
    same(out, np.array([100864], BF16))


def test_halves_in_tuples_and_maps_accumulate_in_float32():
    x = put(np.full(5000, 1.0078125, BF16))
    wanted = np.array(5000 * 1.0078125, BF16)
    same(wf.reduce(lambda a, b: (a[0] + b[0], a[1] + b[1]), (x, x)), (wanted, wanted))
    large = put(np.array([300, -299], "f2"))
    same(wf.reduce(np.add, large, map="a * fabsf(a)"), np.float16(599))


def test_a_device_function_keeps_the_halves_that_it_declares():
    source = """#include <cuda_fp16.h>
        extern "C" __device__ void add(const __half* a, const __half* b, __half* c) {
          *c = *a + *b;
        }"""
    same(wf.reduce(wf.Operator(source, name="add"), put(np.ones(9, "f2"))), np.float16(9))


def test_structs_and_zips_convert_field_by_field():
    Pair = wf.gpu_struct({"value": "f4", "index": "i4"})
    values, indices = put(np.float32([3, 1, 2])), put(np.arange(3))
    least = "a.value <= b.value ? a : b"
    same(wf.reduce(least, (values, indices), dtype=Pair), (np.float32(1), np.int32(1)))
    outputs = put(np.zeros((), BF16)), put(np.zeros((), "i1"))
    wf.reduce(least, (values, indices), dtype=Pair, out=outputs)
    same(outputs, (np.array(1, BF16), np.int8(1)))
    for op in ("a", "{a.f0, a.f1}", lambda a: a, OpKind.IDENTITY):
        found = wf.transform(op, (values, indices), dtype=Pair)
        same(found, (get(values), np.int32([0, 1, 2])))


def test_a_number_can_be_made_from_a_struct():
    pair = put(np.float32([3, 1])), put(np.arange(2))
    same(wf.transform("a.f0 * a.f1", pair), np.float32([0, 1]))


def test_fields_may_have_any_identifier_as_a_name():
    Place = wf.gpu_struct({"long": "f4", "_z": "i4", "größe": "i2", "class": "i1"})
    start = Place(0.5, _z=1, größe=2, **{"class": 3})
    assert (start.long, start._z) == (0.5, 1) and pickle.loads(pickle.dumps(start)) == start
    host = np.array([(2, 1, 1, 1), (1, 2, 1, 1)], Place.dtype)
    wanted = np.array((3.5, 4, 4, 5), Place.dtype)
    text = "{a.long + b.long, a._z + b._z, short(a.größe + b.größe), char(a.class + b.class)}"
    same(wf.reduce(text, put(host), init=start), wanted)

    def add(a, b):
        return Place(a.long + b.long, a._z + b._z, a.größe + b.größe, a[3] + b[3])

    same(wf.reduce(add, put(host), init=start), wanted)
    same(wf.sort(put(host), order="long"), host[::-1])
    same(wf.transform(lambda a: Place(0, a, 0, 0), put(host["_z"]))._z, host["_z"])


def of_library(name, module):
    """A function as an array library has them."""
    return types.FunctionType((lambda a, b: a).__code__.replace(co_name=name), {"__name__": module})


@pytest.mark.parametrize(
    ("op", "error", "words"),
    [
        ("sum", wf.CompileError, "'sum' is a string.*write np.add"),
        ("Max", wf.CompileError, "write np.maximum"),
        ("*", wf.CompileError, "write np.multiply"),
        ("lambda a, b: a + b", wf.CompileError, "without quotes"),
        ("auto c = a;\nreturn c + x;", wf.CompileError, r'your operator\(2\).*"x" is undefined'),
        (sum, TypeError, "sum cannot be an operator.*write np.add"),
        (np.max, TypeError, "numpy.max cannot be an operator.*write np.maximum"),
        (wf.prod, TypeError, "warpfold.prod cannot be an operator.*write np.multiply"),
        (np.add.reduce, TypeError, "numpy.add.reduce cannot be an operator: write np.add"),
        (np.matmul, TypeError, "numpy.matmul cannot be an operator"),
        (of_library("add", "jax.numpy"), TypeError, "jax.add cannot be an operator.*write np.add"),
    ],
)
def test_mistaken_operators(op, error, words):
    with pytest.raises(error, match=words):
        wf.reduce(op, put(np.ones(3, "f4")))


@pytest.mark.gpu
def test_the_functions_of_pytorch_and_cupy_as_operators(torch, cp):
    for library in (torch, cp):
        with pytest.raises(TypeError, match=f"{library.__name__}.add cannot be .*write np.add"):
            wf.reduce(library.add, put(np.ones(3, "f4")))
