"""What to tell someone who gave as an operator something that is not one."""

import re
from typing import Any

import numpy as np

# The ufuncs that people mean by other names.
_MEANT = {
    spelling: name
    for name, spellings in {
        "add": "+ sum plus cumsum",
        "subtract": "- sub minus",
        "multiply": "* mul prod product times multiplies cumprod",
        "divide": "/ div divides",
        "remainder": "% modulus",
        "minimum": "min amin",
        "maximum": "max amax",
        "logical_and": "&& and all",
        "logical_or": "|| or any",
        "bitwise_and": "& bit_and",
        "bitwise_or": "| bit_or",
        "bitwise_xor": "^ xor bit_xor",
        "negative": "neg negate",
        "equal": "== eq equal_to",
        "not_equal": "!= ne not_equal_to",
        "less": "< lt",
        "less_equal": "<= le",
        "greater": "> gt",
        "greater_equal": ">= ge",
    }.items()
    for spelling in spellings.split()
}
_ARRAY_LIBRARIES = {"cupy", "cupyx", "dask", "jax", "jaxlib", "numpy", "torch", "warpfold"}
_KINDS = (
    'an operator is an OpKind, a NumPy ufunc such as np.add, a C++ string such as "a + b", a '
    "Python function or an Operator"
)


def _ufunc_meant(name: str) -> str | None:
    name = _MEANT.get(name.lower(), name.lower())
    return f"np.{name}" if isinstance(vars(np).get(name), np.ufunc) else None


def about_text(text: str) -> str | None:
    """The message for a string that names a function or is Python, and so is no C++ expression."""
    bare = re.fullmatch(r"(?:(?:np|numpy|cp|cupy|torch|jnp|OpKind)\.)?(\w+|\W+)", text.strip())
    meant = bare and _ufunc_meant(bare[1])
    start = f"the operator {text[:60]!r} is a string, which is read as C++ in the operands a and b"
    if meant:
        return f'{start}: write {meant}, without quotes, or an expression such as "a + b"'
    if re.match(r"\s*lambda\b[\w\s,]*:", text):
        return f"{start}: give the lambda itself, without quotes"
    if text.strip().lower() in ("", "mean", "average", "count", "argmin", "argmax", "std", "var"):
        return f"{start}: {_KINDS}"
    return None


def library_of(function: Any) -> str | None:
    """The array library that a function comes from, if it does."""
    # A user's function may have taken another's __module__, by functools.wraps.
    home = getattr(function, "__globals__", {}).get("__name__")
    home = home or getattr(function, "__module__", None) or type(function).__module__
    package = str(home).partition(".")[0]
    return package if package in _ARRAY_LIBRARIES else None


def about_object(given: Any) -> str:
    """The message for an object that cannot be compiled."""
    name = getattr(given, "__name__", None) or getattr(given, "name", None)
    if not callable(given) or not isinstance(name, str):
        return f"{_KINDS}, not a {type(given).__name__}"
    if isinstance(owner := getattr(given, "__self__", None), np.ufunc):
        return f"numpy.{owner.__name__}.{name} cannot be an operator: write np.{owner.__name__}"
    library = library_of(given)
    # CuPy's ufuncs are named after their kernels.
    name = name.removeprefix("cupy_")
    shown = f"{library}.{name}" if library else name
    meant = _ufunc_meant(name)
    if meant and not isinstance(given, np.ufunc):
        return f"{shown} cannot be an operator, which works on single items: write {meant}"
    return f"{shown} cannot be an operator: {_KINDS}"
