"""Wraps a C++ expression or function body in the C library's device signature."""

import re
import string
from collections.abc import Sequence

from ._types import BF16, BUILTINS, F16, DType, alignment, members

_NAMES = dict(
    zip(
        BUILTINS,
        [
            "bool",
            *("signed char", "short", "int", "long long"),
            *(f"unsigned {name}" for name in ("char", "short", "int", "long long")),
            *("__half", "__nv_bfloat16", "float", "double"),
            *("cuda::std::complex<float>", "cuda::std::complex<double>"),
        ],
        strict=True,
    )
)
_HEADERS = {
    "__half": "cuda_fp16.h",
    "__nv_bfloat16": "cuda_bf16.h",
    "cuda::std::complex": "cuda/std/complex",
}


class _Declarations:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._names = dict(_NAMES)

    def name(self, dtype: DType) -> str:
        if dtype not in self._names:
            body = self._body(dtype)
            name = self._names[dtype] = f"wf_type_{len(self.lines)}"
            equality = f"bool operator==(const {name}&) const = default;"
            self.lines.append(f"struct alignas({alignment(dtype)}) {name} {{ {body} {equality} }};")
        return self._names[dtype]

    def _body(self, dtype: DType) -> str:
        if dtype.names is None:
            return f"unsigned char bytes[{dtype.itemsize}];"
        fields = []
        for name in dtype.names:
            if not (name.isascii() and name.isidentifier()):
                raise ValueError(f"the field {name!r} has no name that C++ could use")
            extents = "".join(f"[{extent}]" for extent in dtype[name].shape)
            fields.append(f"{self.name(dtype[name].base)} {name}{extents};")
        return " ".join(fields)

    def computed(self, dtype: DType) -> str:
        return "float" if dtype in (F16, BF16) else self.name(dtype)


def wrap(
    name: str,
    text: str,
    operands: Sequence[DType],
    result: DType,
    spread: bool,
    state: DType | None,
) -> str:
    """The operands are a, b, c and so on. See _operators.Signature."""
    types = _Declarations()
    pointers = [f"const {types.name(dtype)}* in{i}" for i, dtype in enumerate(operands)]
    values = [(dtype, f"*in{i}") for i, dtype in enumerate(operands)]
    if spread:
        fields = zip(members(operands[0]), operands[0].names or (), strict=True)
        values = [(dtype, f"in0->{field}") for dtype, field in fields]
    if len(values) > len(string.ascii_lowercase):
        raise ValueError("a C++ string has at most 26 operands")
    named = list(zip(string.ascii_lowercase, values, strict=False))
    if state is not None:
        pointers.insert(0, f"const {types.name(state)}* state")
        named.append(("state", (state, "*state")))
    parameters = ", ".join(f"const {types.computed(dtype)}& {n}" for n, (dtype, _) in named)
    arguments = ", ".join(value for _, (_, value) in named)

    body = text if re.search(r"\breturn\b", text) else f"return {text}\n;"
    stored = types.name(result)
    source = (
        f"using Result = {types.computed(result)};\n"
        f"__device__ Result wf_body({parameters}) {{\n{body}\n}}\n}}\n"
        f'extern "C" __device__ void {name}({", ".join(pointers)}, {stored}* out) {{\n'
        f"  *out = wf_body({arguments});\n}}\n"
    )
    source = "\n".join(["namespace {", *types.lines, source])
    includes = [f"#include <{header}>\n" for word, header in _HEADERS.items() if word in source]
    return "".join(includes) + source
