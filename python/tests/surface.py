"""The package's public names and their parameters. Run as a program, it prints them."""

import enum
import importlib.util
import inspect
import pkgutil
import sys
from unittest import mock

import warpfold.compute

COMPUTE = [
    module.name for module in pkgutil.walk_packages(warpfold.compute.__path__, "warpfold.compute.")
]


def _imported(name):
    """The names of warpfold.torch can be read with no PyTorch."""
    if name != "warpfold.torch" or importlib.util.find_spec("torch"):
        return importlib.import_module(name)
    inner = ("", "._dynamo", "._dynamo.comptime", "._dynamo.exc", "._dynamo.variables")
    with mock.patch.dict(sys.modules, {f"torch{part}": mock.MagicMock() for part in inner}):
        return importlib.import_module(name)


def modules():
    found = pkgutil.iter_modules(warpfold.__path__, "warpfold.")
    names = ["warpfold", *(module.name for module in found), *COMPUTE]
    return [_imported(n) for n in sorted(names) if "._" not in n and ".lib" not in n]


def exported(module):
    """Its names: those in `__all__`, or else the functions and classes that it defines."""
    own = [n for n, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    return getattr(module, "__all__", [name for name in own if not name.startswith("_")])


def _parameters(path, function):
    """A line for each, with its place if it can be given by position, and with its default."""
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = f" at {place}" if parameter.kind < parameter.KEYWORD_ONLY else ""
        yield f"{path} takes {parameter.name}{position}"
        if parameter.default is not parameter.empty:
            yield f"{path} has the default {parameter.name}={parameter.default!r}"


def _facts(path, value):
    yield path
    if isinstance(value, enum.EnumType):
        yield from (f"{path}.{member.name} is {member.value}" for member in value)
    elif inspect.isfunction(value):
        yield from _parameters(path, value)
    elif inspect.isclass(value) and not issubclass(value, Exception):
        if inspect.isfunction(value.__init__):
            yield from _parameters(path, value.__init__)
        yield from (f"{path}.{name}" for name in dir(value) if not name.startswith("_"))


def facts():
    """Lines that stay true in every later release. A name that is exported twice is told once."""
    lines, seen = set(), set()
    for module in modules():
        lines.add(module.__name__)
        for name in exported(module):
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            lines.update([path] if id(value) in seen else _facts(path, value))
            seen.add(id(value))
    return lines


if __name__ == "__main__":
    print("\n".join(sorted(facts())))
