"""Iterators, since numba-cuda-mlir has no `enumerate` or `zip`. `w` is the MlirWriter."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from numba_cuda_mlir._mlir import ir
from numba_cuda_mlir._mlir.dialects import scf

from ...._types import BOOL, I64
from ..frontend import templates, types
from ..writer import Value

# An iterator's code. Each call writes a step, and gives the item and whether there was one.
Advance = Callable[[], tuple[Any, Any]]


def _item(w: Any, x: Value, index: Any) -> Any:
    signature = templates.signature(x.kind.iterator_type.yield_type, x.kind, types.int64)
    return w.builtin(operator.getitem, signature, [x.code, index])


def member(w: Any, x: Value, index: Any, kind: Any) -> Any:
    """That of a tuple, by an index that is known at run time."""
    code, *others = (w.cast(*each, kind) for each in zip(x.code, x.kind, strict=True))
    for i, other in enumerate(others, 1):
        code = w.select(w.icmp_signed("==", index, w.constant(I64, i)), other, code)
    return code


def counted(w: Any, start: Any) -> Advance:
    counter = w.reserve(types.int64)
    w.store(start, counter, types.int64)

    def advance() -> tuple[Any, Any]:
        count = w.load(counter, types.int64)
        w.store(w.add(count, w.constant(I64, 1)), counter, types.int64)
        return count, w.constant(BOOL, True)

    return advance


def zipped(w: Any, *sources: Advance) -> Advance:
    def advance() -> tuple[Any, Any]:
        items, found = zip(*(source() for source in sources), strict=True)
        return items, reduce(w.and_, found)

    return advance


def iterator(w: Any, x: Value) -> Advance:
    if isinstance(x.kind, types.IteratorType):
        return x.code  # type: ignore[no-any-return]
    if isinstance(x.kind, types.RangeType):
        state = x.code.get_iterator(w.lowering)

        def advance() -> tuple[Any, Any]:
            step = state.next()
            return step.value, step.is_valid

        return advance

    kind, places = x.kind.iterator_type.yield_type, counted(w, w.constant(I64, 0))
    length = w.length(x)

    def advance_by_index() -> tuple[Any, Any]:
        index = places()[0]
        found = w.icmp_signed("<", index, length)
        if isinstance(x.kind, types.BaseTuple):
            return member(w, x, index, kind), found
        if not isinstance(kind, types.Number | types.Boolean):
            # A row or a record is only an address, which may lie beyond the array.
            return _item(w, x, index), found
        place = w.reserve(kind)
        with ir.InsertionPoint(scf.IfOp(found).then_block):
            w.store(_item(w, x, index), place, kind)
            scf.yield_([])
        return w.load(place, kind), found

    return advance_by_index


def fold(w: Any, x: Value, start: Value, step: Callable[[Value, Value], Value]) -> Value:
    """Over an array of one dimension, in the type of `start`."""
    total = w.reserve(start.kind)
    w.store(start.code, total, start.kind)
    length = w.length(x)
    loop = scf.ForOp(w.constant(I64, 0), length, w.constant(I64, 1))
    with ir.InsertionPoint(loop.body):
        item = Value(x.kind.dtype, _item(w, x, loop.induction_variable))
        made = step(Value(start.kind, w.load(total, start.kind)), item)
        w.store(w.cast(made.code, made.kind, start.kind), total, start.kind)
        scf.yield_([])
    return Value(start.kind, w.load(total, start.kind))
