"""Reads the parts of a Python function while TorchDynamo traces the code that passes it.

Dynamo lets traced code see neither the globals nor the cells of a function that was defined in the
graph. So this makes a reader: a function with the same globals and cells, which returns them.
Dynamo inlines it as it would the function itself, and guards on each value. Only this file uses
Dynamo's inner classes.
"""

from types import CodeType, FunctionType
from typing import Any

from torch._dynamo.comptime import comptime
from torch._dynamo.variables import (
    ConstantVariable,
    NestedUserFunctionVariable,
    UserFunctionVariable,
)

from . import trees


def _reader_code(code: CodeType, names: list[str]) -> CodeType:
    """The names come from compiled code, so they are identifiers, but may be reserved words."""
    scope = "".join(f"g{i}," for i in range(len(names)))
    cells = [f"c{i:05}" for i in range(len(code.co_freevars))]
    source = f"lambda {','.join(cells)}: lambda: (({scope}), ({''.join(f'{c},' for c in cells)}))"
    made = eval(compile(source, __file__, "eval"))(*cells).__code__
    return made.replace(co_names=tuple(names), co_freevars=code.co_freevars)  # type: ignore[no-any-return]


def _inspect(context: Any) -> None:
    """Sets the variables of `function_parts`."""
    tracer = context._i_will_not_complain_if_bc_breaks_InstructionTranslator()
    variables = tracer.symbolic_locals
    function = variables["function"].realize()
    nested = isinstance(function, NestedUserFunctionVariable)
    if not nested and type(function) is not UserFunctionVariable:
        return
    code, scope = function.get_code(), function.get_globals()
    if trees.is_of_library(scope):
        return
    if nested:
        given = function.annotations.as_python_constant() if function.annotations else {}
        hints = (
            dict(zip(given[::2], given[1::2], strict=True)) if isinstance(given, tuple) else given
        )
    else:
        hints = function.fn.__annotations__
    names = trees.names_read(code, scope, hints)
    reader = _reader_code(code, names)
    if nested:
        nothing = dict.fromkeys(("defaults", "kwdefaults", "annotations", "mutation_type"))
        variables["reader"] = function.clone(code=ConstantVariable.create(reader), **nothing)
        variables["defaults"] = function.defaults or variables["defaults"]
        variables["keywords"] = function.kwdefaults or variables["keywords"]
    else:
        made = FunctionType(reader, scope, None, None, function.fn.__closure__)
        variables["reader"] = UserFunctionVariable(made, source=function.source)
        variables["defaults"] = function.var_getattr(tracer, "__defaults__")
        variables["keywords"] = function.var_getattr(tracer, "__kwdefaults__")
    constants = trees.pickled(code), tuple(names), trees.pickled(hints)
    variables["constants"] = ConstantVariable.create(constants)


def function_parts(function: Any) -> trees.Parts | None:
    reader: Any = None
    constants: Any = None
    defaults = keywords = None
    comptime(_inspect)
    if reader is None:
        return None
    code, names, hints = constants
    values, cells = reader()
    return code, hints, dict(zip(names, values, strict=True)), cells, defaults, keywords
