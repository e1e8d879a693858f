"""Wraps a C++ expression or function body in the C library's device signature."""

import re
import string
from collections.abc import Sequence

from .._types import BF16, BUILTINS, F16, I64, NARROW, U64, DType, alignment, members
from . import cxx_text
from .arguments import HALF_LOG2_E, QUICK_EXP2, Argument, takes_quick_exp
from .ufuncs import FLOAT8_HEADER

_NAMES = dict(
    zip(
        BUILTINS,
        [
            "bool",
            *("signed char", "short", "int", "long long"),
            *(f"unsigned {name}" for name in ("char", "short", "int", "long long")),
            *("__half", "__nv_bfloat16", "float", "double"),
            *("cuda::std::complex<float>", "cuda::std::complex<double>"),
            *("wf_float8<wf::E4M3>", "wf_float8<wf::E5M2>"),
        ],
        strict=True,
    )
)
_FLOAT8 = """template <class Stored> struct wf_float8 {
  Stored item;
  wf_float8() = default;
  wf_float8(float x) : item(Stored::of(x)) {}
  operator float() const { return item.value(); }
};
"""
# What declares each of these words.
_HEADERS = {
    "__half": "#include <cuda_fp16.h>\n",
    "__nv_bfloat16": "#include <cuda_bf16.h>\n",
    "cuda::std::complex": "#include <cuda/std/complex>\n",
    "wf_float8": FLOAT8_HEADER + _FLOAT8,
    "wf_from_f16": (
        "static float wf_from_f16(unsigned short bits) "
        '{ float x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }\n'
    ),
}
# NVRTC has neither, and a mask needs them.
_NOT_FINITE = "".join(
    f"#ifndef {name}\n#define {name} __uint_as_float({bits:#x})\n#endif\n"
    for name, bits in (("INFINITY", 0x7F800000), ("NAN", 0x7FFFFFFF))
)
# The types that C++ tells apart from those of the same size and sign.
_ALIASES = {"char": BUILTINS[1], "long": I64, "unsigned long": U64}
KEYWORDS = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t
    while xor xor_eq NULL
    """.split()  # noqa: SIM905
)
# Standard C++ computes these in double for integers, where NVRTC finds the call ambiguous.
_OF_INTEGERS = frozenset(
    """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs
    floor fmax fmin fmod hypot lgamma log log10 log1p log2 pow rint round sin sinh sqrt tan tanh
    tgamma trunc
    """.split()  # noqa: SIM905
)
_OVERLOAD = (
    "template <class... T> requires((requires(T x) {{ x % x; }}) && ...) "
    "double {0}(T... x) {{ return {0}(static_cast<double>(x)...); }}"
)
# These hide CUDA's `exp`, and the first passes on to it.
_QUICK_EXP = f"""template <class T> auto exp(T x) -> decltype(::exp(x)) {{ return ::exp(x); }}
[[maybe_unused]] float exp(float x) {{
  asm("{QUICK_EXP2} %0, %1;" : "=f"(x) : "f"(x * {HALF_LOG2_E}f));
  return x * x;
}}"""
# What a body returns for a narrow float. By way of `Result`, a wider number would be rounded twice.
_ROUNDED = """struct wf_rounded {{
  {0} value;
  template <class T = float> wf_rounded(T x = 0) : value(static_cast<float>(x)) {{}}
  wf_rounded(double x) : value(x) {{}}
  wf_rounded(int x) : value(x) {{}}
  wf_rounded(unsigned x) : value(x) {{}}
  wf_rounded(long long x) : value(x) {{}}
  wf_rounded(unsigned long long x) : value(x) {{}}
}};"""
_REPORT = re.compile(r'static assertion failed with "wf_returns (\d+)"')


def _member(field: str) -> str:
    """A field's name in C++."""
    if not field.isidentifier():
        raise ValueError(
            f"the field {field!r} has no name that C++ could use: rename it to an identifier"
        )
    usable = field.isascii() and field not in KEYWORDS
    return field if usable else f"wf_field_{field.encode().hex()}"


def _converts(source: DType, target: DType) -> bool:
    """By value, and a struct member by member."""
    parts, places = members(source), members(target)
    if parts or places:
        return len(parts) == len(places) and all(map(_converts, parts, places))
    if source in _NAMES and target in _NAMES:
        return source.kind != "c" or target.kind == "c"
    return source == target


class _Declarations:
    """The structs of one operator. Those of the operands convert to those of the result."""

    def __init__(self, result: DType) -> None:
        self.lines: list[str] = []
        self.names = dict(_NAMES)
        self.fields: set[str] = set()
        self._targets: list[DType] = []
        self.name(result)
        self._targets = [dtype for dtype in self.names if dtype.names]

    def name(self, dtype: DType) -> str:
        if dtype not in self.names:
            body = self._body(dtype)
            body += "".join(
                self._conversion(dtype, t) for t in self._targets if _converts(dtype, t)
            )
            name = self.names[dtype] = f"wf_type_{len(self.lines)}"
            equality = f"bool operator==(const {name}&) const = default;"
            self.lines.append(f"struct alignas({alignment(dtype)}) {name} {{ {body} {equality} }};")
        return self.names[dtype]

    def _body(self, dtype: DType) -> str:
        if dtype.names is None:
            return f"unsigned char bytes[{dtype.itemsize}];"
        self.fields.update(dtype.names)
        fields = []
        for name in dtype.names:
            extents = "".join(f"[{extent}]" for extent in dtype[name].shape)
            fields.append(f"{self.name(dtype[name].base)} {_member(name)}{extents};")
        return " ".join(fields)

    def _conversion(self, source: DType, target: DType) -> str:
        value = self._converted("(*this)", source, target)
        return f" [[maybe_unused]] operator {self.names[target]}() const {{ return {value}; }}"

    def _converted(self, value: str, source: DType, target: DType) -> str:
        parts = members(source)
        if not parts:
            return f"({self.names[target]})({self.computed(source)}){value}"
        paths = [f".{_member(name)}" for name in source.names or ()]
        paths = paths or [f"[{i}]" for i in range(len(parts))]
        converted = map(self._converted, [value + path for path in paths], parts, members(target))
        return "{" + ", ".join(converted) + "}"

    def computed(self, dtype: DType) -> str:
        return "float" if dtype in NARROW else self.name(dtype)


def _read(argument: Argument, types: _Declarations) -> str:
    """A 16-bit float is read by its bits, since its header would double the time to compile."""
    place = f"((const char*)in{argument.operand} + {argument.offset})"
    if argument.dtype == F16:
        return f"wf_from_f16(*(const unsigned short*){place})"
    if argument.dtype == BF16:
        return f"__uint_as_float(unsigned{{*(const unsigned short*){place}}} << 16)"
    return f"*(const {types.name(argument.dtype)}*){place}"


class Source:
    """The text as a function of the operands a, b, c and so on. See binding.Signature.

    With `arguments` it is a function of those, and the operands are only where they lie.
    """

    def __init__(
        self,
        text: str,
        operands: Sequence[DType],
        result: DType,
        spread: bool,
        state: DType | None,
        arguments: Sequence[Argument] | None = None,
    ) -> None:
        types = self._types = _Declarations(result)
        self._stored = types.name(result)
        self._result = types.computed(result)
        self._pointers = [f"const {types.name(dtype)}* in{i}" for i, dtype in enumerate(operands)]
        values = [(dtype, f"*in{i}") for i, dtype in enumerate(operands)]
        if spread:
            fields = zip(members(operands[0]), operands[0].names or (), strict=True)
            values = [(dtype, f"in0->{_member(field)}") for dtype, field in fields]
        if len(values) > len(string.ascii_lowercase):
            raise ValueError("a C++ string has at most 26 operands")
        named = list(zip(string.ascii_lowercase, values, strict=False))
        if arguments is not None:
            types.lines.append(_NOT_FINITE)
            if takes_quick_exp(arguments):
                types.lines.append(_QUICK_EXP)
            named = [(each.name, (each.dtype, _read(each, types))) for each in arguments]
        if state is not None:
            self._pointers.insert(0, f"const {types.name(state)}* state")
            named.append(("state", (state, "*state")))
        self._parameters = ", ".join(f"const {types.computed(t)}& {n}" for n, (t, _) in named)
        self._arguments = ", ".join(value for _, (_, value) in named)

        text = cxx_text.with_members_renamed(
            text.removeprefix("\ufeff"), lambda n: _member(n) if n in types.fields else n
        )
        self._body = text if cxx_text.is_body(text) else f"return {text}\n;"

    def _module(self, declarations: str, returned: str, rest: str) -> bytes:
        called = sorted(_OF_INTEGERS.intersection(cxx_text.tokens(self._body)))
        source = "\n".join(
            [
                # A path that returns nothing would give garbage, and by default only a warning.
                "#pragma nv_diag_error 940",
                *map(_OVERLOAD.format, called),
                "namespace {",
                *self._types.lines,
                f"using Result = {self._result};",
                declarations,
                f"__device__ {returned} wf_body({self._parameters}) {{",
                # The compiler's log then counts the lines of the user's own text.
                '#line 1 "your operator"',
                self._body,
                "}\n}",
                rest,
            ]
        )
        includes = [header for word, header in _HEADERS.items() if word in source]
        return ("".join(includes) + source).encode()

    def operator(self, name: str) -> bytes:
        """A module that defines `name`, with the C library's signature."""
        parameters = ", ".join([*self._pointers, f"{self._stored}* out"])
        entry = f'extern "C" __device__ void {name}({parameters})'
        call = f"wf_body({self._arguments})"
        if self._stored == self._result:
            return self._module("", "Result", f"{entry} {{ *out = {call}; }}\n")
        rounded = _ROUNDED.format(self._stored)
        return self._module(rounded, "wf_rounded", f"{entry} {{ *out = {call}.value; }}\n")

    def _candidates(self) -> list[tuple[str, DType]]:
        """The types that the text can return. Naming another would cost its header."""
        seen = "\n".join([*self._types.lines, self._parameters, self._body])
        absent = [word for word in _HEADERS if word not in seen]
        named = [(name, dtype) for dtype, name in self._types.names.items()]
        return [pair for pair in named if not pair[0].startswith((*absent,))] + [*_ALIASES.items()]

    def probe(self) -> bytes:
        """A module that fails to compile, with a log that names the type of each return value."""
        checks = "".join(
            f'static_assert(!wf_same<T, {name}>, "wf_returns {i}");\n'
            for i, (name, _) in enumerate(self._candidates())
        )
        declarations = (
            "template <class A, class B> constexpr bool wf_same = false;\n"
            "template <class A> constexpr bool wf_same<A, A> = true;\n"
            f"template <class T> struct wf_report {{\n{checks}}};\n"
            "struct wf_any { template <class T, int = sizeof(wf_report<T>)> wf_any(T) {} };"
        )
        return self._module(declarations, "wf_any", "static_assert(false);\n")

    def returned_types(self, log: str) -> list[DType]:
        """From the log of the probe."""
        candidates = self._candidates()
        return [candidates[int(number)][1] for number in _REPORT.findall(log)]
