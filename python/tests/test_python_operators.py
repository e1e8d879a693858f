"""A Python operator gives the values that it gives on NumPy's scalars, or a clear error."""

import collections
import contextlib
import functools
import math
import operator
import random

import numpy as np
import pytest
from arrays import PERCENT, SIMULATED, get, put, same, sampled
from compilers import MLIR, cuda
from edges import all_pairs, differs, edges
from ml_dtypes import bfloat16

import warpfold as wf
from warpfold import compute
from warpfold._operators.numba import frontend

DTYPES = ["?", "i1", "i4", "i8", "u1", "u4", "u8", "f4", "f8"]
SCOPE = {"math": math, "np": np}

# Shifts to the left and powers of short integers overflow in NumPy without a warning, and bools add
# up to True there. Those widen here, and have a test of their own.
BINARY = [
    *(f"a {symbol} b" for symbol in "+ - * / // % & | ^ >> < <= > >= == != and or".split()),  # noqa: SIM905
    *("min(a, b)", "max(a, b)", "divmod(a, b)[1]", "a if a > b else 3", "b in (a, 1)"),
    *("np.subtract(a, b)", "np.fmax(a, b)"),
]
UNARY = [
    *("a + 1", "a - 1", "1 - a", "a * 3", "a // 7", "a % 7", "7 % a", "a // -2", "a % -2", "a / 3"),
    *("a >> 1", "a >> 70", "a & 255", "a | 1", "a ^ 5", "-a", "+a", "~a", "~a + 1", "not a"),
    *("a * 0.1", "a + 0.1", "a == 0.1", "a > 0.1", "a // 0.1", "a % 0.3", "a / 2**70", "a < 2**64"),
    *("a > -1", "a == 2**63 + 3", "a <= 300", "a + True", "a * math.pi", "a * 1j", "abs(a)"),
    *("max(a, 1)", "min(a, 1)", "max(0, a)", "max(a, -1)", "min(a, 0.5)", "max((a, 1, 2))"),
    *("int(a)", "int(a) // 2", "float(a) * 0.1", "bool(a)", "round(a)", "round(a, 1)"),
    *("round(a % 100, -1)", "divmod(a, 3)[0]", "sum((a, 1, 2))", "(a, 1)[int(a > 2)]", "a.real"),
    *("math.floor(a)", "math.isnan(a)", "np.float32(a) * 0.1", "np.abs(a)", "np.sqrt(a * 1.0)"),
]
LONG = ["a << 1", "a << 63", "a << 64", "1 << a", "a ** 2", "a ** 0", "pow(a, 11)", "2 ** a"]
LONG += ["a ** 0.5", "a ** -1.0"]


def on_scalars(function, operands):
    """None where Python raises, or where NumPy warns that a short integer overflows."""
    short = any(x.dtype.kind in "iu" and x.dtype.itemsize < 8 for x in operands)
    try:
        with np.errstate(all="ignore"):
            value = function(*operands)
        if short:
            with np.errstate(all="ignore", over="raise"):
                function(*operands)
    except (ArithmeticError, TypeError, ValueError):
        return None
    # A Python integer has 64 bits in an operator.
    beyond = type(value) is int and abs(value) >= 2**63 and operands[0].dtype != np.uint64
    return None if beyond else value


def agrees(found, wanted, ulps):
    if isinstance(wanted, int | np.integer | np.bool_) and found.dtype.kind in "biu":
        return int(found) == int(wanted)
    # Two types of number that meet in one variable or result become a float.
    dtype = wanted.dtype if isinstance(wanted, np.inexact) else found.dtype
    with np.errstate(all="ignore"):
        exact = found == np.array(wanted).astype(found.dtype) or found != found or ulps
        return (
            exact
            and not differs(np.array([found], dtype), np.array([wanted], dtype), ulps + 1e-9)[0]
        )


def check_expressions(texts, operands, ulps=0):
    """The expressions that NumPy takes for these types are fused into one operator."""
    names = ", ".join("ab"[: len(operands)])
    wanted = {}
    for text in texts:
        function = eval(f"lambda {names}: {text}", SCOPE)
        values = [on_scalars(function, items) for items in zip(*operands, strict=True)]
        if any(value is not None for value in values):
            wanted[text] = values
    fused = eval(f"lambda {names}: ({', '.join(f'({text})' for text in wanted)},)", SCOPE)
    wrong = []
    for text, found in zip(wanted, wf.transform(fused, *map(put, operands)), strict=True):
        slack = ulps or 4 * ("**" in text.replace("2**", "") or "pow" in text)
        for *items, ours, theirs in zip(*operands, get(found), wanted[text], strict=True):
            if theirs is not None and not agrees(ours, theirs, slack):
                wrong.append(f"{text} of {items} is {theirs!r}, not {ours!r}")
                break
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_with_literals(dtype):
    texts = [text for text in UNARY if dtype != "?" or text not in ("a + True", "a.real")]
    check_expressions(texts + LONG * (dtype[1:] == "8" or dtype == "f4"), [edges(dtype)])


@pytest.mark.parametrize(("first", "second"), sampled(DTYPES, DTYPES))
def test_arithmetic_of_two_types(first, second):
    # Beside a bool, NumPy does not warn of an overflow.
    texts = BINARY[2:] if "?" in (first, second) else BINARY
    if "f" in first + second or "8" in first + second:
        texts = [*texts, "a ** b", "a << b"]
    check_expressions(texts, all_pairs(first, second))


def test_complex_arithmetic():
    texts = ["a + b", "a * b", "a / b", "a ** 2", "a * 0.1", "abs(a)", "-a", "a == b", "a.imag"]
    a, b = all_pairs("c8", "c8")
    kept = np.isfinite(a) & np.isfinite(b) & (b != 0)
    check_expressions(texts, [a[kept], b[kept]], ulps=4)


def random_expression(chance, depth):
    if depth == 0:
        return chance.choice(["a", "b", "a", "b", "1", "3", "10", "2**40"])
    x, y = random_expression(chance, depth - 1), random_expression(chance, chance.randrange(depth))
    forms = [f"({x} {symbol} {y})" for symbol in ("+", "*", "//", "%", "&", "|", "^")]
    forms += [f"(a - {y})", f"({x} >> 3)", f"(~(b ^ {x}))", f"abs({x})"]
    # A choice between a Python integer and NumPy's would have a type for each item.
    forms += [f"max(a ^ {x}, b ^ {y})", f"(a ^ {x} if {y} < b else b)"]
    return chance.choice(forms)


@pytest.mark.parametrize("seed", range(max(PERCENT // 10, 3)))
def test_random_expressions(seed):
    chance, dtype = random.Random(seed), ["u8", "i8", "i4"][seed % 3]
    texts = [f"a + {random_expression(chance, 3)}" for _ in range(20)]
    check_expressions(texts, all_pairs(dtype, dtype))


def test_short_integers_widen_and_types_stay_numbas():
    def op(a, b, x):
        return a + a, b << 8, b * b, b - 255, b - b * b, (a > 0) + (b > 0), x * 0.1, math.exp(x)

    found = wf.transform(op, put(np.int32([2**31 - 1])), put(np.uint8([200])), put(np.float32([3])))
    assert [str(x.dtype) for x in found[:3]] == ["int64", "uint64", "uint64"]
    assert [str(x.dtype) for x in found[6:]] == ["float64", "float32"]
    tenth, power = float(np.float32(3) * 0.1), float(np.float32(math.exp(3)))
    assert [get(x).item() for x in found] == [2**32 - 2, 51200, 40000, -55, 136, 2, tenth, power]


def test_the_parts_of_a_float32_stay_float32():
    host = np.float32([2.75, -0.1])
    found = wf.transform(lambda a: math.frexp(a) + math.modf(a), put(host))
    for part, wanted in zip(found, np.frexp(host) + np.modf(host), strict=True):
        same(part, wanted)


Settings = collections.namedtuple("Settings", ["step", "scale"])
SETTINGS, PRIMES, BITS = Settings(3, 0.5), (2, 3, 5), 64


def check_function(function, host=None):
    host = np.array([0, 5, 300, 2**60 + 1, 2**63 + 3], "u8") if host is None else host
    with np.errstate(all="ignore"):
        wanted = [function(item) for item in host]
    found = wf.transform(function, put(host))
    assert [*zip(*(get(part).tolist() for part in found), strict=True)] == wanted


def test_statements():
    def op(a):
        total, mixed, steps = 0, a, 0
        for i in range(3):
            total += a + i
        for i, prime in enumerate(PRIMES):
            mixed = mixed * prime + i + len(PRIMES)
        rest = a
        while rest > 9:
            rest, steps = rest // 10, steps + 1
            if steps == 15:
                break
        a, b = a + SETTINGS.step, a
        b &= (1 << BITS) - 2
        small = a
        small = np.uint8(small)
        joined = (a, 1) + (2,)
        b += joined[2] + Settings(a, 1).scale
        return total, mixed, steps, a, b, small, 1 < a <= 8, PRIMES[steps % 3] + a

    check_function(op)


def weighted(x, weight=2, *, shift=1, scale=3):
    return (x * weight + shift) * scale


def total(first, /, *others, start=0):
    for other in others:
        first += other
    return first + start


def twice(function, x):
    return function(function(x))


def plus(x, y=1):
    return x + y


def by_mode(x, mode):
    if mode == 1:
        return x
    return x, x


def gcd(x, y):
    if y == 0:
        return x
    return gcd(y, x % y)


def test_helpers_take_arguments_as_in_python():
    shifted = functools.partial(weighted, shift=7)

    def op(a):
        def inner(x, y=4):
            return x + y

        pair = a, 3
        return (
            weighted(a),
            weighted(a, 5),
            weighted(weight=5, x=a),
            weighted(a, scale=2, shift=9),
            total(a, 1, 2),
            total(a, a, start=5),
            shifted(a, scale=1),
            twice(plus, a),
            twice(lambda x: x + 2, a),
            plus(*pair),
            operator.add(*pair),
            gcd(a, 15),
            by_mode(a, 1),
            twice(shifted, a),
            inner(a),
            inner(a, 1),
        )

    check_function(op)


def test_operators_take_arguments_as_in_python():
    host = np.arange(4)
    same(wf.transform(weighted, put(host)), weighted(host))
    same(wf.transform(functools.partial(weighted, scale=5), put(host)), weighted(host, scale=5))
    same(wf.transform(lambda *items: sum(items), put(host), put(host), 1), 2 * host + 1)


def test_keyword_defaults_are_part_of_the_meaning(monkeypatch):
    def op(a):
        return weighted(a)

    x = put(np.arange(4))
    same(wf.transform(op, x), weighted(np.arange(4)))
    monkeypatch.setitem(weighted.__kwdefaults__, "scale", 10)
    same(wf.transform(op, x), weighted(np.arange(4)))


def test_declared_signatures_convert():
    numba = pytest.importorskip("numba", reason="numba-cuda-mlir comes without Numba's njit")

    low_byte = numba.njit("uint8(int64)")(lambda x: x)
    halved = numba.njit("float64(int8)")(lambda x: x / 2)
    either = numba.njit(["int16(int64)", "float32(float64)"])(lambda x: x * 200)

    @numba.njit(locals={"y": numba.uint8})
    def wrapped(x):
        y = x + 1
        return y

    host = np.array([300, 7])
    check_function(lambda a: (low_byte(a), halved(a), either(a), either(a / 7), wrapped(a)), host)
    same(wf.transform(low_byte, put(host)), np.uint8([44, 7]))


def test_the_declared_signature_of_a_device_function():
    # The decorator compiles at once, for a GPU that there may not be.
    with frontend.backend().compiling():
        low_byte = cuda.jit("uint8(int64)", device=True)(lambda x: x)
    refused = pytest.raises(wf.CompileError, match="drops the result type")
    with refused if MLIR else contextlib.nullcontext():
        same(wf.transform(lambda a: low_byte(a), put(np.array([300]))), np.uint8([44]))


def test_captured_and_local_arrays():
    table = put(np.array([[2**63 + 1, 5]], "u8"))

    def op(i):
        scratch = cuda.local.array(2, np.uint64)
        for k in range(table.shape[1]):
            scratch[k] = table[0, k] + table.size
        return scratch[i % 2] + 1

    same(wf.transform(op, put(np.arange(2, dtype="u8"))), np.array([2**63 + 4, 8], "u8"))


PTX = """.version 7.0
.target sm_75
.address_size 64
.visible .func (.param .b32 out) triple_ptx(.param .b32 x) {
  .reg .b32 %r<3>;
  ld.param.b32 %r1, [x];
  mul.lo.s32 %r2, %r1, 3;
  st.param.b32 [out], %r2;
  ret;
}"""


@pytest.mark.parametrize("output", ["ptx", "ltoir", "source"])
def test_linked_code(output):
    from cuda.core import Program, ProgramOptions

    source = f'extern "C" __device__ int triple_{output}(int x) {{ return 3 * x; }}'
    linked = cuda.PTXSource(PTX) if output == "ptx" else cuda.CUSource(source)
    if output == "ltoir":
        options = ProgramOptions(arch="sm_75", link_time_optimization=True)
        linked = cuda.LTOIR(bytes(Program(source, "c++", options).compile("ltoir").code))
    triple = cuda.declare_device(f"triple_{output}", "int32(int32)", link=linked, abi="c")
    same(wf.transform(lambda a: triple(a + 1), put(np.int32([1, 2]))), np.int32([6, 9]))


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("assert a > 0", "`assert`"),
        ("assert a > 0, f'{a} is too small'", "`assert`"),
        ("if a < 0: raise ValueError('negative')", "`raise`"),
        ("if a < 0: raise ValueError(a)", "`raise`"),
        ("with open('f'): a = 1", "`with`"),
        ("a = (b := a + 1) * b", "`:=`"),
        ("import os", "`import`"),
        ("global g; g = a", "`global`"),
        ("yield a", "`yield`"),
        ("a = sum(x for x in (a, 1))", "generator"),
        ("a = [a, a][0]", "a list"),
        ("a = {1: a}[1]", "a dict"),
        ("a, *b = a, 1, 2", "starred"),
        ("a = a ** -1", "negative power"),
        ("a = a % 2**64", "over 64 bits"),
        ("a = (a, 1)[2]", "range|outside"),
        ("a = 1.5 * a << 1", "lshift is not supported for float64 and int"),
        ("a = math.comb(a, 2)", "comb"),
        ("a = missing(a)", "missing"),
        ("a = weighted(a, size=2)", "do not fit weighted.*'size'"),
        ("a = (lambda x, y=1: x + y)(a, y=2)", "only by position"),
        ("a = (lambda x, y=1, z=2: x + z)(a, 5)", "only by position"),
    ],
)
def test_what_cannot_compile_is_named_with_its_line(statement, words, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(f"def helper(a):\n    a = a + 1\n    {statement}\n    return a\n")
    scope = {**SCOPE, "weighted": weighted}
    exec(compile(path.read_text(), str(path), "exec"), scope)
    helper = scope["helper"]
    with pytest.raises(wf.CompileError, match=words) as caught:
        compute.make_unary_transform(
            d_in="i4", d_out="i4", op=lambda a: helper(a), compute_capability=90
        )
    assert str(caught.value).endswith(f'mine.py", line 3\n    {statement}')


def by_sign(a):
    if a > 0:
        return a + 1
    elif a < 0:
        return -a


def counted_down(a):
    if a > 3:
        return counted_down(a - 1)
    elif a != 0:
        return a


def starred(*items):
    return by_sign(items[0]) * 2


UNFINISHED = [
    by_sign,
    lambda a: by_sign(a) + 1,
    lambda a: counted_down(a),
    lambda a: (starred,)[0](a),
]


@pytest.mark.parametrize("op", UNFINISHED)
def test_a_path_that_returns_nothing_matters_only_if_it_is_taken(op):
    host = np.array([5, -2, 1])
    same(wf.transform(op, put(host)), np.array([*map(op, host)]))
    # On a GPU, a trap would end the context that the other tests use.
    if SIMULATED:
        with pytest.raises(RuntimeError, match="trap"):
            wf.transform(op, put(np.arange(3)), dtype="i8")


def test_a_function_that_never_returns_a_value_is_an_error():
    with pytest.raises(wf.CompileError, match="returns nothing"):
        wf.transform(lambda a: None, put(np.arange(3)), dtype="i8")


@pytest.mark.parametrize("op", [lambda a: a, "a"], ids=["Python", "C++"])
@pytest.mark.parametrize(
    ("dtype", "source", "tie", "step", "nudge"),
    [
        ("f2", "f8", 1 + 2**-11, 2**-11, 2**-40),
        (bfloat16, "f8", 1 + 2**-8, 2**-8, 2**-40),
        (bfloat16, "i8", 2**60 + 2**52, 2**52, 1),
    ],
)
def test_a_result_of_16_bits_is_rounded_once(op, dtype, source, tie, step, nudge):
    host = np.array([tie + nudge, tie, tie - nudge, -tie - nudge, tie + 2 * step - nudge], source)
    wanted = [tie + step, tie - step, tie - step, -tie - step, tie + step]
    assert get(wf.transform(op, put(host), dtype=dtype)).astype("f8").tolist() == wanted


def test_a_variable_holds_a_uint64_or_a_negative_number_exactly():
    def op(a):
        found = a if a > 5 else -1
        other = np.int64(-7) if a < 300 else a
        chosen = -1 if a == 0 else -2
        if a > 300:
            chosen = np.uint64(a)
        for _ in range(2):
            chosen = chosen - 1
        low = found % 10, other % 10, chosen % 10, (found + 1) // 2 % 10, max(found, 3, other) % 10
        return low + (found < 0, found == 2**63 + 2, chosen < 0, found * 0.5, abs(other) & 7)

    check_function(op)
    host = np.array([2**60 + 1, 0], "u8")
    same(wf.transform(lambda a: a or -1, put(host), dtype="i8"), np.array([2**60 + 1, -1]))
    same(wf.transform(lambda a: a or -1, put(host)), np.array([2.0**60, -1]))


def test_the_functions_that_numba_has_in_python_need_no_gpu():
    def op(a):
        scratch = cuda.local.array(2, np.int64)
        scratch[0], scratch[1] = a, 4
        return isinstance(a, np.int64), isinstance(a, float), np.clip(a, 2, 6), scratch.sum()

    found = wf.transform(op, put(np.array([1, 9])))
    assert [get(x).tolist() for x in found] == [[True] * 2, [False] * 2, [2, 6], [5, 13]]


def test_a_raise_that_cannot_be_reached_does_no_harm():
    def checked(x, scale=None):
        if scale is not None:
            raise NotImplementedError
        if BITS < 0:
            raise ValueError
        return x

    same(wf.transform(lambda a: checked(a), put(np.arange(3))), np.arange(3))
