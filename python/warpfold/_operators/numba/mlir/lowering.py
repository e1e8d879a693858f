"""Turns the typed statements of an operator into MLIR.

numba-cuda-mlir keeps what it does as numba-cuda would: control flow, calls of helpers, and CUDA's
own functions. But it has no constants of other types than its own, and does not convert a value to
the type that was inferred for its variable, as Numba's rules take for granted.
"""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba_cuda_mlir._mlir import ir as mlir
from numba_cuda_mlir._mlir.dialects import arith
from numba_cuda_mlir.mlir_lowering import GPULower

from ...._types import BOOL, I64
from ..frontend import NumbaError, ir, templates, types
from ..scalars import DTYPES, number_of
from ..steps import StepType
from ..writer import Value
from . import functions, intrinsics, loops
from .writer import MlirWriter, value_type

# A value of such a type has no code, since the type says all about it.
_KNOWN = (types.Callable, types.Module, types.NoneType, types.StringLiteral, types.DTypeSpec)
# One of these is not all in its type, yet it has no code that a variable could hold.
_FIXED = (types.BoundFunction, types.IteratorType, types.UnicodeType)
_ARRAY_ATTRIBUTES = {"shape", "size", "ndim", "strides", "itemsize", "nbytes", "dtype"}
# The functions of these modules are those of functions.py, apart from the native ones.
_STANDARD = {"builtins", "cmath", "math", "numpy", "operator", "_operator"}
_NATIVE = (isinstance, slice)


@dataclass
class _Method:
    """The code of a bound method."""

    function: Any
    receiver: Value


class Lowering(GPULower):  # type: ignore[misc]
    # What the functions that were lowered so far ask to link. Compiles take turns.
    linked: list[Any] = []

    def link_external_item(self, item: Any) -> None:
        if item not in self.linked:
            self.linked.append(item)

    def setup_func_op(self) -> None:
        if any(isinstance(kind, types.Dispatcher) for kind in self.fndesc.argtypes):
            raise functions.refusal("a function as an argument of a helper that is not inlined")
        super().setup_func_op()

    def lower_function_body(self) -> None:
        self.writer = MlirWriter(self)
        self.arithmetic = self.writer.arithmetic
        super().lower_function_body()

    # Variables.

    def allocate_stack_space_for_vars_with_multiple_assigns(self, counts: dict[str, int]) -> None:
        for name, count in counts.items():
            kind = self.get_numba_type(name)
            if count > 1 and isinstance(kind, _FIXED):
                raise functions.refusal("a choice between strings, iterators or methods")
            if isinstance(kind, _KNOWN):
                self.var_assign_count[name] = 1
            elif count > 1:
                self.varmap[name] = self._allocate_stack_slot_for_type(kind)

    def alloca_insertion_point(self) -> Any:
        """Its own is at the end of the first block, which may be after a conditional trap."""
        return mlir.InsertionPoint.at_block_begin(self.mlir_funcOp.entry_block)

    def load_var(self, variable: Any) -> Any:
        """A call gives a tuple of variables for a parameter with a star."""
        if isinstance(variable, tuple):
            return (*map(self.load_var, variable),)
        return super().load_var(variable)

    def _value(self, variable: Any) -> Value:
        return Value(self.get_numba_type(variable), self._numbered(self.load_var(variable)))

    def _numbered(self, code: Any) -> Any:
        """With an int64 for each of MLIR's indices, which is how an array gives its extents."""
        if isinstance(code, tuple):
            return (*map(self._numbered, code),)
        code = code.result if isinstance(code, mlir.OpView) else code
        if isinstance(code, mlir.Value) and isinstance(code.type, mlir.IndexType):
            return arith.index_cast(value_type(types.int64), code)
        return code

    def _variable(self, kind: Any, code: Any = None) -> Any:
        name = f"$wf_lowered{len(self.fndesc.typemap)}"
        self.fndesc.typemap[name] = kind
        if code is not None:
            self.varmap[name] = code
        return ir.Var(None, name, self.loc)

    def natively(self, function: Any, result: Any, *values: Value) -> Value:
        """By the code that numba-cuda-mlir has for a function."""
        target, variables = self._variable(result), [self._variable(*x) for x in values]
        signature = templates.signature(result, *(x.kind for x in values))
        write = self.get_registered_builder(function, signature)
        if write is None:
            kinds = " and ".join(str(x.kind) for x in values)
            raise functions.refusal(f"{function.__name__} of {kinds}")
        write(self, target, variables, [])
        return self._result(target)

    def _result(self, target: Any) -> Value:
        kind = self.get_numba_type(target)
        return Value(kind, self.writer.none()) if kind == types.none else self._value(target)

    # Statements.

    def lower_inst(self, statement: Any) -> None:
        """Numba adds the line only to errors of its own classes."""
        try:
            super().lower_inst(statement)
        except NumbaError:
            raise
        except Exception as error:
            raise functions.refusal(f"this line ({type(error).__name__}: {error})") from error

    def lower_assign(self, statement: Any) -> None:
        target, source = statement.target, statement.value
        kind = self.get_numba_type(target)
        if isinstance(source, ir.Var):
            made: Value | None = self._value(source)
        elif isinstance(source, ir.Expr):
            made = self._expression(source, kind)
        elif isinstance(source, ir.Arg):
            made = None
        else:
            made = self._constant(source.value, kind)
        if isinstance(kind, _KNOWN):
            self.varmap.pop(target.name, None)
        if made is None:
            super().lower_assign(statement)
        elif made.kind != types.undefined:
            self.store_var(target, self.writer.cast(made.code, made.kind, kind))

    def lower_setitem(self, statement: Any) -> None:
        whole, value = self._value(statement.target), self._value(statement.value)
        if isinstance(whole.kind, types.Record):
            return self._set_field(statement, getattr(statement, "index", None))
        index = self._value(getattr(statement, "index_var", None) or statement.index)
        functions.call(self.writer, operator.setitem, types.none, whole, index, value)

    def lower_setattr(self, statement: Any) -> None:
        self._set_field(statement, statement.attr)

    def _set_field(self, statement: Any, name: Any) -> None:
        record = self._value(statement.target)
        if not isinstance(record.kind, types.Record) or name not in record.kind.fields:
            raise functions.refusal(f"this assignment to a part of {record.kind}")
        value = self.arithmetic.cast(self._value(statement.value), record.kind.typeof(name))
        super().lower_setattr(ir.SetAttr(statement.target, name, self._variable(*value), self.loc))

    # Expressions. None leaves one to numba-cuda-mlir.

    def _constant(self, value: Any, kind: Any) -> Value | None:
        if hasattr(value, "_numba_type_") and hasattr(value, "write"):
            return Value(value._numba_type_, value.write(self.arithmetic))
        if isinstance(kind, types.Dispatcher):
            return Value(kind, kind.dispatcher)
        if isinstance(kind, types.BaseTuple):
            parts = [
                self._constant(*each) or Value(each[1], self.lower_literal_if_needed(*each))
                for each in zip(value, kind, strict=True)
            ]
            return self.arithmetic.pack(parts, kind)
        if isinstance(kind, types.EnumMember):
            return Value(kind, self.writer.constant(DTYPES[kind.dtype], value.value))
        if value is None:
            return Value(types.none, self.writer.none())
        own = self.context.typing_context.resolve_value_type(value) if np.isscalar(value) else None
        return Value(own, self.writer.constant(DTYPES[own], value)) if own in DTYPES else None

    def _expression(self, e: Any, kind: Any) -> Value | None:
        w, c = self.writer, self.arithmetic
        if e.op == "call":
            return self._call(e)
        if e.op in ("binop", "inplace_binop"):
            return self._function(e.immutable_fn if e.op != "binop" else e.fn, e, e.lhs, e.rhs)
        if e.op == "unary":
            return self._function(e.fn, e, e.value)
        if e.op == "build_tuple":
            return c.pack([*map(self._value, e.items)])
        if e.op in ("null", "undef"):
            # A variable that has no value on this path, and so keeps what its slot holds.
            return Value(types.undefined, None)
        if e.op == "arrayexpr":
            raise functions.refusal("arithmetic on whole arrays")
        if e.op.startswith("build_"):
            raise functions.refusal(f"a {e.op.removeprefix('build_')}")

        x = self._value(e.value)
        if e.op == "cast":
            return x
        x = c.cast(x, x.kind.type) if isinstance(x.kind, types.Optional) else x
        if e.op == "getattr":
            return self._attribute(x, e.attr, kind)
        if e.op == "static_getitem" and isinstance(x.kind, types.BaseTuple):
            chosen = c.parts(x)[e.index]
            return c.pack(chosen) if isinstance(e.index, slice) else chosen
        if e.op == "getitem" and isinstance(x.kind, types.Array | types.BaseTuple):
            return self._function(operator.getitem, e, e.value, e.index)
        if e.op == "static_getitem" and isinstance(x.kind, types.Array):
            if isinstance(e.index, str):
                return None
            index = self._value(e.index_var) if e.index_var else c.plain(c.literal(e.index))
            return c.numba(operator.getitem, x, index)
        if e.op == "getiter":
            return Value(kind, loops.iterator(w, x))
        if e.op == "iternext":
            return Value(types.Pair(x.kind.yield_type, types.boolean), x.code())
        if e.op == "pair_first":
            return Value(x.kind.first_type, x.code[0])
        if e.op == "pair_second":
            return Value(types.boolean, x.code[1])
        if e.op == "exhaust_iter":
            return x if isinstance(x.kind, types.BaseTuple) else self._unpacked(x, e.count)
        return None

    def _unpacked(self, x: Value, count: int) -> Value:
        w = self.writer
        advance = loops.iterator(w, x)
        items, found = zip(*(advance() for _ in range(count + 1)), strict=True)
        w.require(w.and_(found[-2], w.not_(found[-1])))
        return Value(types.UniTuple(x.kind.iterator_type.yield_type, count), items[:-1])

    def _attribute(self, x: Value, name: str, kind: Any) -> Value | None:
        w = self.writer
        if isinstance(x.kind, types.BaseNamedTuple) and name in x.kind.fields:
            place = x.kind.fields.index(name)
            return Value(x.kind[place], w.extract_value(x.code, place))
        if isinstance(x.kind, types.Array):
            if getattr(np, name, None) in functions.FOLDS:
                return Value(kind, _Method(getattr(np, name), x))
            if name in _ARRAY_ATTRIBUTES or name in getattr(x.kind.dtype, "fields", ()):
                return None
        elif number_of(x.kind) is not None:
            if name == "conjugate":
                return Value(kind, _Method(np.conjugate, x))
            if name in ("real", "imag") and isinstance(x.kind, types.Complex):
                return Value(x.kind.underlying_float, w.members(x.code)[name == "imag"])
            if name in ("real", "imag"):
                return x if name == "real" else Value(types.int64, w.constant(I64, 0))
        elif not isinstance(x.kind, types.BaseTuple):
            return None
        raise functions.refusal(f"the attribute {name} of {x.kind}")

    def _operands(self, signature: Any, values: list[Value]) -> list[Value]:
        """Converted to the types of the signature that was chosen for them."""
        if len(signature.args) != len(values):
            return values
        return [*map(self.arithmetic.cast, values, signature.args)]

    def _function(self, function: Any, e: Any, *variables: Any) -> Value:
        values, signature = [*map(self._value, variables)], self.fndesc.calltypes[e]
        result = signature.return_type
        if result == types.boolean and all(isinstance(x.kind, types.StringLiteral) for x in values):
            known = function(*(x.kind.literal_value for x in values))
            return Value(result, self.writer.constant(BOOL, known))
        return Value(
            result,
            functions.call(self.writer, function, result, *self._operands(signature, values)),
        )

    def _call(self, e: Any) -> Value:
        w, c = self.writer, self.arithmetic
        callee, signature = self.get_numba_type(e.func), self.fndesc.calltypes[e]
        values, result = [*map(self._value, e.args)], signature.return_type
        values += c.parts(self._value(e.vararg)) if e.vararg else []
        keywords = {name: self._value(variable) for name, variable in e.kws}
        function: Any = getattr(callee, "typing_key", None)

        if isinstance(callee, StepType):
            return callee.step(c, *self._operands(signature, values))
        if isinstance(callee, types.NumberClass) and len(values) == 1:
            return c.cast(values[0], result)
        if isinstance(callee, types.NamedTupleClass):
            values += [keywords[name] for name in result.fields[len(values) :]]
            return c.pack(values, result)
        if function is enumerate:
            source, start = (*values, *keywords.values(), c.literal(0))[:2]
            counts = loops.counted(w, c.cast(start, types.int64).code)
            return Value(result, loops.zipped(w, counts, loops.iterator(w, source)))
        if function is zip:
            return Value(result, loops.zipped(w, *(loops.iterator(w, x) for x in values)))

        if not keywords and not isinstance(callee, types.Dispatcher | types.RecursiveCall):
            values = self._operands(signature, values)
        if isinstance(method := self.load_var(e.func), _Method):
            function, values = method.function, [method.receiver, *values]
        home = str(getattr(function, "__module__", "numpy" * isinstance(function, np.ufunc)))
        if home.split(".")[0] in _STANDARD and function not in _NATIVE:
            if keywords:
                raise functions.refusal(f"keywords for {function.__name__}")
            return Value(result, functions.call(w, function, result, *values))

        if keywords and intrinsics.converts(function):
            raise functions.refusal(f"keywords for {function.__name__}")
        if intrinsics.converts(function):
            values = intrinsics.operands(w, function, result, values)
        target = self._variable(result)
        arguments = [self._variable(*x) for x in values]
        self.lower_call_expr_assign(target, e.func, arguments, e.kws, e)
        return self._result(target)
