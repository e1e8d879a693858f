"""Makes docs/python-reference.md from the docstrings. Run as a program, it writes the file."""

import enum
import inspect
import textwrap
from pathlib import Path

import numpy as np
import surface

PAGE = Path(__file__).parents[2] / "docs/python-reference.md"
HEAD = """# Python reference

<!-- Made by python/tests/reference.py. Edit the docstrings, and run that. -->

An *array* is a [device array of any library](python.md#arrays). An `op`, `map`, `cond` or `comp` is
[an operator of any kind](python-operators.md), and [`Operator`](#warpfoldoperator) shows how each
kind writes tuples and structs."""


def _call(name, function):
    """Without annotations, since nearly every parameter takes several types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def _described(value):
    assert value.__doc__, f"{value} has no docstring"
    return inspect.cleandoc(value.__doc__)


def _entry(path, value):
    name = path.rpartition(".")[2]
    yield f"### {path}"
    if inspect.isfunction(value) or inspect.isfunction(vars(value).get("__init__")):
        call = textwrap.fill(_call(name, value), 100, subsequent_indent="    ")
        if not isinstance(value, enum.EnumType):
            yield f"```text\n{call}\n```"
    yield _described(value)
    if isinstance(value, enum.EnumType):
        yield textwrap.fill(f"Its members are {', '.join(f'`{m.name}`' for m in value)}.", 100)
    elif inspect.isclass(value):
        members = [
            f"- `{_call(n, m) if inspect.isfunction(m) else n}`: {_described(m)}"
            for n, m in vars(value).items()
            if not n.startswith("_") and (inspect.isfunction(m) or isinstance(m, property))
            if not hasattr(value.__base__, n)
        ]
        yield from ["\n".join(members)] if members else []


def page():
    """A name is described under the first module that exports it, and only listed under others."""
    parts, seen = [HEAD], set()
    for module in surface.modules():
        entries, others = [], []
        for name in surface.exported(module):
            value = getattr(module, name)
            described = inspect.isfunction(value) or inspect.isclass(value)
            if described and id(value) not in seen and value.__module__.startswith("warpfold"):
                entries += _entry(f"{module.__name__}.{name}", value)
                seen.add(id(value))
            elif not inspect.ismodule(value):
                others.append((name, value))
        parts += [f"## {module.__name__}", _described(module)]
        if others:
            dtypes = all(isinstance(value, np.dtype) for _, value in others)
            listed = ", ".join(f"`{name}`" for name, _ in others)
            verb = "has the dtypes" if dtypes else "exports"
            parts.append(textwrap.fill(f"It {verb} {listed}.", 100))
        parts += entries
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
