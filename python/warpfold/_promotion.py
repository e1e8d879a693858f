"""The types in which reduce, scan and transform work, and those of their results."""

from typing import Any, NamedTuple

from ._nodes import Items, constant, mapped, zipped
from ._operands import Operands
from ._operators import AND, OR, XOR, OperatorLike, Signature, bind, bind_fold, builtin_of
from ._types import BOOL, DType, as_dtype, members, promote


class Fold(NamedTuple):
    """The fields of a reduce or a scan that depend on its operator, and the type of its result."""

    fields: dict[str, Any]
    result: DType

    def initial(self, value: Any) -> Items:
        """A host value as the fold's initial value."""
        return constant(value, self.result)


def folded(
    op: OperatorLike, x: Operands, walked: bool, init: Any, map: OperatorLike | None, dtype: Any
) -> Fold:
    wanted = None if dtype is None else as_dtype(dtype)
    init_type = as_dtype(init.dtype) if hasattr(init, "dtype") else None
    if wanted is None and init_type is not None and init_type.names:
        wanted = init_type
    items = x.items(walked)
    if map is not None:
        items = mapped(items, map, wanted, spread=isinstance(x.tree, tuple))
    if wanted is not None:
        result = wanted
    elif builtin_of(op) in (AND, OR, XOR):
        result = BOOL
    elif init is None or members(items.dtype) or isinstance(init, tuple):
        result = items.dtype
    else:
        result = promote(items.dtype, init if init_type is None else init_type)
    return Fold({"in": items, "op": bind_fold(op, result), "accumulator": result}, result)


def applied(
    op: OperatorLike, inputs: Operands, walked: bool, wanted: DType | None
) -> tuple[dict[str, Any], DType]:
    """The fields of a transform that depend on its operator, and the type of its result."""
    parts = [inputs.lower(part, walked) for part in inputs.tree]
    spread = len(parts) > 2
    if spread:
        parts = [zipped(parts)]
    bound, result = bind(op, Signature(tuple(part.dtype for part in parts), wanted, spread))
    return dict(zip(("in", "second"), parts, strict=False), op=bound), result
