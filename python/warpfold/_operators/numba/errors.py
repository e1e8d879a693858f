"""Says which construct of a Python operator cannot be compiled, and on which line."""

import dis
import linecache
import os
import re
from collections.abc import Iterator, Sequence
from types import CellType, CodeType, FunctionType
from typing import Any

from ..._core import CompileError
from .frontend import UnsupportedError, ir, ir_utils, run_frontend

_LIST = "a list"
# By the instructions that only they have, in any supported release of Python.
_CONSTRUCTS = {
    instruction: construct
    for construct, instructions in {
        "`assert`": "LOAD_ASSERTION_ERROR",
        "`with`": "BEFORE_WITH LOAD_SPECIAL",
        "`try`": "PUSH_EXC_INFO",
        "`raise`": "RAISE_VARARGS",
        "`yield` or a generator expression": "YIELD_VALUE",
        "`import`": "IMPORT_NAME",
        "assignment to a `global`": "STORE_GLOBAL",
        "`class`": "LOAD_BUILD_CLASS",
        "`del`": "DELETE_FAST DELETE_SUBSCR",
        "`match` on a structure": "MATCH_CLASS MATCH_SEQUENCE MATCH_MAPPING",
        "a starred assignment": "UNPACK_EX",
        "a dict or `**`": "BUILD_MAP BUILD_CONST_KEY_MAP",
        "a set": "BUILD_SET",
        _LIST: "BUILD_LIST",
        "an f-string": "FORMAT_VALUE FORMAT_SIMPLE FORMAT_WITH_SPEC",
    }.items()
    for instruction in instructions.split()
}
_PLACE = re.compile(r'(?:File "([^\n]*)", line |(?: at|Raised from) ([^\n]*) \()(\d+)')
# Numba's account of its own passes, and of the place, which the message gives once.
_NOISE = re.compile(
    r"\x1b\[[\d;]*m|Failed in \w+ mode pipeline \(step: [^\n]*\n|\nDuring: [^\n]*"
    r'|\n+File "[^\n]*", line \d+:\n(?:.*?\n *\^|<source[^\n]*)',
    re.DOTALL,
)


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _constructs(functions: Sequence[CodeType]) -> Iterator[tuple[str, int, str]]:
    """The file, line and name of each construct that seldom or never compiles."""
    for code in (inner for function in functions for inner in _with_inner(function)):
        line = code.co_firstlineno
        for instruction in dis.get_instructions(code):
            line = (instruction.positions and instruction.positions.lineno) or line
            if instruction.opname in _CONSTRUCTS:
                yield code.co_filename, line, _CONSTRUCTS[instruction.opname]


def _place(error: BaseException, functions: Sequence[CodeType]) -> tuple[str, int] | None:
    """The first line of the user's that the error names."""
    files = {os.path.abspath(code.co_filename): code.co_filename for code in functions}
    for quoted, bare, line in _PLACE.findall(str(error)):
        if (file := files.get(os.path.abspath(quoted or bare))) is not None:
            return file, int(line)
    return None


def explained(error: Exception, operator: CodeType, functions: Sequence[CodeType]) -> CompileError:
    place = _place(error, functions)
    reason = re.sub(r"\n\s*\n", "\n", _NOISE.sub("", str(error))).strip()
    if "unresolved_ref" in reason:
        reason = "in a recursion, a function may call only itself, and with the types that it got"
    # Python also builds lists for long tuples and for `*`, and those do compile.
    lists = re.search(r"\b(list|NRT)", reason) is not None
    found = [
        c for c in _constructs(functions) if place in (None, c[:2]) and (c[2] != _LIST or lists)
    ]
    # The exception that a `try` may pass on has no line of its own.
    found = found or [c for c in _constructs(functions) if c[2] == "`try`" and "raise" in reason]
    if found:
        place, reason = found[0][:2], f"an operator cannot use {found[0][2]}"
    file, line = place or (operator.co_filename, operator.co_firstlineno)
    text = linecache.getline(file, line).strip()
    where = f'File "{file}", line {line}' + (f"\n    {text}" if text else "")
    return CompileError(f"Numba cannot compile {operator.co_name}: {reason}\n  {where}")


def check_inner_calls(functions: Sequence[CodeType]) -> None:
    """Refuses the calls of inner functions to which Numba would give the wrong arguments.

    It drops their keywords, and puts all the defaults after whatever arguments there are.
    """
    for code in (inner for function in functions for inner in _with_inner(function)):
        if not any(isinstance(constant, CodeType) for constant in code.co_consts):
            continue
        cells = tuple(CellType(None) for _ in code.co_freevars)
        function = run_frontend(FunctionType(code, {}, None, None, cells))
        for block in function.blocks.values():
            for call in block.find_exprs("call"):
                made = ir_utils.guard(ir_utils.get_definition, function, call.func)
                if isinstance(made, ir.Expr) and made.op == "make_function":
                    _check_call(function, call, made)


def _check_call(function: Any, call: Any, made: Any) -> None:
    defaults = made.defaults
    if isinstance(defaults, ir.Var):
        defaults = function.get_definition(defaults).items
    count = made.code.co_argcount
    if call.kws or len(call.args) not in (count, count - len(defaults or ())):
        raise UnsupportedError(
            f"the inner function {made.code.co_name} takes its arguments only by position, and all "
            "of its defaults or none: define it outside the operator",
            loc=call.loc,
        )
