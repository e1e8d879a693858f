"""NumPy's ufuncs as C++ device functions. NumPy chooses the types, and this gives the values."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._types import (
    BUILTINS,
    F64,
    I64,
    NARROW,
    U64,
    DType,
    fits,
    members,
    offsets,
    struct,
)

_NAMES = dict(
    zip(
        BUILTINS,
        "bool i8 i16 i32 i64 u8 u16 u32 u64 Half BFloat16 float double".split()  # noqa: SIM905
        + ["Complex<float>", "Complex<double>", "wf::E4M3", "wf::E5M2"],
        strict=True,
    )
)


def _real(name: str, of_complex: str | None = None) -> dict[str, str]:
    """A function of C's library. Its complex form is libcu++'s, unless one is given."""
    standard = f"from_standard(cuda::std::{name}(cuda::std::complex<T::Part>(a.re, a.im)))"
    return {"biu": "a", "f": f"{name}(a)", "c": of_complex or standard}


def _logarithm(name: str, of_base: str) -> dict[str, str]:
    return _real(name, f"{{complex_log(a).re / P({of_base}), complex_log(a).im / P({of_base})}}")


def _comparison(symbol: str, swapped: bool = False) -> dict[str, str]:
    """The integers may be a uint64 and an int64."""
    a, b = "ba" if swapped else "ab"
    signs = f"negative({b}) {symbol} negative({a})"
    same = f"u64({a}) {symbol} u64({b})"
    return {"biufc": f"{a} {symbol} {b}", "mixed": f"negative(a) != negative(b) ? {signs} : {same}"}


_QUOTIENT, _REMAINDER = "floored_quotient(a, b)", "floored_remainder(a, b)"
_POWER = {"iu": "integer_power(a, b)", "f": "pow(a, b)", "c": "complex_power(a, b)"}

# For each ufunc and kind of loop, its results in terms of `a` and `b`, with a semicolon between
# two. `a` has the type T, which is float for the narrow floats; `Stored` is its type in memory, and
# P the type of the parts of a complex T.
_EXPRESSIONS: dict[str, dict[str, str]] = {
    "add": {"biu": "u64(a) + u64(b)", "f": "a + b", "c": "{a.re + b.re, a.im + b.im}"},
    "subtract": {"iu": "u64(a) - u64(b)", "f": "a - b", "c": "{a.re - b.re, a.im - b.im}"},
    "multiply": {"biu": "u64(a) * u64(b)", "fc": "a * b"},
    "divide": {"iu": "truncated_quotient(a, b)", "fc": "a / b"},
    "floor_divide": {"iuf": _QUOTIENT},
    "remainder": {"iuf": _REMAINDER},
    "divmod": {"iuf": f"{_QUOTIENT}; {_REMAINDER}"},
    "fmod": {"iu": "truncated_remainder(a, b)", "f": "fmod(a, b)"},
    "power": _POWER,
    "float_power": _POWER,
    "negative": {"iu": "0 - u64(a)", "f": "-a", "c": "{-a.re, -a.im}"},
    "positive": {"iufc": "a"},
    "absolute": {"biu": "magnitude(a)", "f": "fabs(a)", "c": "hypot(a.re, a.im)"},
    "fabs": {"f": "fabs(a)"},
    "conjugate": {"iuf": "a", "c": "{a.re, -a.im}"},
    "square": {"iu": "u64(a) * u64(a)", "fc": "a * a"},
    "reciprocal": {"iu": "truncated_quotient(T(1), a)", "f": "1 / a", "c": "T{1, 0} / a"},
    "sign": {"iuf": "a != a ? a : T(a > 0) - T(a < T(0))", "c": "direction(a)"},
    "heaviside": {"f": "a != a ? a : a == 0 ? b : T(a > 0)"},
    "gcd": {"iu": "common_divisor(a, b)"},
    "lcm": {"iu": "a == 0 ? 0 : magnitude(a) / common_divisor(a, b) * magnitude(b)"},
    "maximum": {"biufc": "is_nan(a) || b <= a ? a : b"},
    "minimum": {"biufc": "is_nan(a) || a <= b ? a : b"},
    "fmax": {"biufc": "is_nan(b) || b <= a ? a : b"},
    "fmin": {"biufc": "is_nan(b) || a <= b ? a : b"},
    "equal": _comparison("=="),
    "not_equal": _comparison("!="),
    "less": _comparison("<"),
    "less_equal": _comparison("<="),
    "greater": _comparison("<", swapped=True),
    "greater_equal": _comparison("<=", swapped=True),
    "logical_and": {"biufc": "convert<bool>(a) && convert<bool>(b)"},
    "logical_or": {"biufc": "convert<bool>(a) || convert<bool>(b)"},
    "logical_xor": {"biufc": "convert<bool>(a) != convert<bool>(b)"},
    "logical_not": {"biufc": "!convert<bool>(a)"},
    "bitwise_and": {"biu": "a & b"},
    "bitwise_or": {"biu": "a | b"},
    "bitwise_xor": {"biu": "a ^ b"},
    "invert": {"b": "!a", "iu": "~a"},
    "bitwise_count": {"iu": "__popcll(magnitude(a))"},
    "left_shift": {"iu": "u64(b) < 8 * sizeof a ? u64(a) << b : 0"},
    "right_shift": {"iu": "u64(b) < 8 * sizeof a ? a >> b : -negative(a)"},
    "isnan": {"biufc": "is_nan(a)"},
    "isinf": {"biu": "false", "f": "isinf(a)", "c": "isinf(a.re) || isinf(a.im)"},
    "isfinite": {"biu": "true", "f": "isfinite(a)", "c": "isfinite(a.re) && isfinite(a.im)"},
    "signbit": {"f": "signbit(a)"},
    "copysign": {"f": "copysign(a, b)"},
    "nextafter": {"f": "next_after<Stored>(a, b)"},
    "spacing": {"f": "spacing<Stored>(a)"},
    "modf": {"f": "copysign(isinf(a) ? T(0) : a - trunc(a), a); trunc(a)"},
    "frexp": {
        "f": "a != 0 && isfinite(a) ? ldexp(a, -1 - ilogb(a)) : a; "
        "a != 0 && isfinite(a) ? ilogb(a) + 1 : 0"
    },
    "ldexp": {"f": "ldexp(a, b < -9999 ? -9999 : b > 9999 ? 9999 : int(b))"},
    "rint": _real("rint", "{rint(a.re), rint(a.im)}"),
    **{name: _real(name) for name in ("floor", "ceil", "trunc", "sqrt", "cbrt")},
    **{name: _real(name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"arc{name}": _real(f"a{name}") for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    "arctan2": {"f": "atan2(a, b)"},
    "hypot": {"f": "hypot(a, b)"},
    **dict.fromkeys(("deg2rad", "radians"), {"f": "a * (T(kPi) / 180)"}),
    **dict.fromkeys(("rad2deg", "degrees"), {"f": "a * (180 / T(kPi))"}),
    "exp": _real("exp", "complex_exp(a)"),
    "exp2": _real("exp2", "complex_exp(T{a.re * P(kLn2), a.im * P(kLn2)})"),
    "expm1": _real(
        "expm1",
        "{expm1(a.re) * cos(a.im) - 2 * sin(a.im / 2) * sin(a.im / 2), exp(a.re) * sin(a.im)}",
    ),
    "log": _real("log", "complex_log(a)"),
    "log2": _logarithm("log2", "kLn2"),
    "log10": _logarithm("log10", "kLn10"),
    "log1p": _real("log1p", "complex_log(T{a.re + 1, a.im})"),
    "logaddexp": {"f": "a == b ? a + T(kLn2) : (a > b ? a : b) + log1p(exp(-fabs(a - b)))"},
    "logaddexp2": {"f": "a == b ? a + 1 : (a > b ? a : b) + log1p(exp2(-fabs(a - b))) / T(kLn2)"},
    # Python's round, with a number of digits.
    "round": {"iu": "b < 0 ? T(round_to(double(a), b)) : a", "f": "round_to(a, b)"},
}
COMMUTATIVE = {"gcd", "lcm", "hypot", "logaddexp", "logaddexp2"}
COMPARISONS = {np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal}

_STANDARD_COMPLEX = "#include <cuda/std/complex>\n"
FLOAT8_HEADER = '#include "wf/core/float8.cuh"\n'
_FROM_STANDARD = "auto from_standard = [](auto z) { return T{z.real(), z.imag()}; };"


class Loop(NamedTuple):
    """A ufunc for certain types. Operands are converted to `inputs`."""

    name: str
    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]

    @property
    def result(self) -> DType:
        return self.outputs[0] if len(self.outputs) == 1 else struct(self.outputs)


def is_known(ufunc: np.ufunc) -> bool:
    return ufunc.__name__ in _EXPRESSIONS and getattr(np, ufunc.__name__) is ufunc


@lru_cache(4096)
def loop_of(ufunc: np.ufunc, operands: tuple[Any, ...], wider: DType | None = None) -> Loop | None:
    """The loop that NumPy takes, if it has one. An operand is a dtype, or a Python number's class.

    With `wider` it is the loop that gives that type, as with NumPy's `dtype=`, if one does and no
    operand loses its value on the way in.
    """
    options: dict[str, Any] = {}
    if wider is not None:
        options = {"signature": (None,) * ufunc.nin + (wider,) * ufunc.nout, "casting": "safe"}
    try:
        found = ufunc.resolve_dtypes(operands + (None,) * ufunc.nout, **options)
    except TypeError:
        found = ()
    if not found or not all(dtype in _NAMES for dtype in found):
        return None if wider is None else loop_of(ufunc, operands)
    found = tuple(BUILTINS[BUILTINS.index(dtype)] for dtype in found)
    return Loop(ufunc.__name__, found[: ufunc.nin], found[ufunc.nin :])


def typed_scalar(ufunc: np.ufunc, value: Any, dtype: DType) -> Any:
    """A Python number as the operand of a loop that takes `dtype`."""
    if ufunc in COMPARISONS and dtype.kind in "iu" and not fits(value, dtype):
        # No item can equal it, so any value beyond their range compares as it does.
        dtype, value = F64, np.inf if value > 0 else -np.inf
    return np.array(value, dtype)[()]


def _computed(dtype: DType) -> str:
    return "float" if dtype in NARROW else _NAMES[dtype]


def _places(pointer: str, dtype: DType) -> list[tuple[str, DType]]:
    """The arguments of `load` or `store` for a number, or for each member of a struct."""
    parts = members(dtype) or [dtype]
    return [(f"{pointer}, {at}", part) for at, part in zip(offsets(parts), parts, strict=False)]


def check_result(loop: Loop, result: DType) -> None:
    parts = members(result) or [result]
    converts = len(parts) == len(loop.outputs) and all(
        part in _NAMES and (made.kind != "c" or part.kind in "bc")
        for made, part in zip(loop.outputs, parts, strict=True)
    )
    if not converts:
        raise TypeError(
            f"numpy.{loop.name} gives {loop.result}, which does not convert to {result}"
        )


def function(name: str, loop: Loop, operands: Sequence[DType], result: DType) -> str:
    """A function with the C library's signature. A struct operand holds all the arguments."""
    first = loop.inputs[0]
    kind = "f" if first in NARROW else first.kind
    choices = _EXPRESSIONS[loop.name]
    text = next(text for kinds, text in choices.items() if kind in kinds)
    if set(loop.inputs) == {I64, U64}:
        text = choices.get("mixed", text)

    lines = [f"using Stored = {_NAMES[first]};", f"using T = {_computed(first)};"]
    lines += ["using P = T::Part;"] * (kind == "c") + [_FROM_STANDARD] * ("from_standard" in text)
    places = [place for i, dtype in enumerate(operands) for place in _places(f"in{i}", dtype)]
    for letter, (place, given), taken in zip("ab", places, loop.inputs, strict=False):
        value = f"convert<{_NAMES[taken]}>(load<{_NAMES[given]}>({place}))"
        lines.append(f"const auto {letter} = convert<{_computed(taken)}>({value});")
    results = zip(text.split(";"), loop.outputs, _places("out", result), strict=True)
    for value, made, (place, stored) in results:
        value = f"T{value}" if value.startswith("{") else value
        lines.append(f"store<{_NAMES[stored]}>({place}, convert<{_NAMES[made]}>({value}));")
    pointers = "".join(f"const void* in{i}, " for i in range(len(operands)))
    body = "\n  ".join(["using namespace ufuncs;", *lines])
    return f'extern "C" __device__ void {name}({pointers}void* out) {{\n  {body}\n}}\n'


@cache
def _support() -> str:
    return Path(__file__).with_name("ufuncs.cuh").read_text()


def module(functions: Iterable[str]) -> bytes:
    """The source of a module that defines these functions."""
    text = "".join(functions)
    headers = _STANDARD_COMPLEX * ("cuda::std" in text) + FLOAT8_HEADER * ("wf::" in text)
    return (headers + _support() + text).encode()
