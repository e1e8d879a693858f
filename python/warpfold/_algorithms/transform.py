"""The fields of transform.h."""

from collections.abc import Sequence

from .._arrays.libraries import Shape
from .._arrays.nodes import Items
from .._core import Array, run
from .._operators.binding import Bound
from . import Fields


def transform_fields(
    inputs: Sequence[Items],
    out: Items,
    op: Bound | int | None,
    count: int | None,
    shape: Shape | None = None,
) -> Fields:
    """Of one or two inputs. With no operator it converts by value."""
    second = inputs[1] if len(inputs) > 1 else None
    return {"in": inputs[0], "second": second, "out": out, "op": op, "count": count, "shape": shape}


def copy(source: Items, target: Array, stream: int | None = None) -> Array:
    """Converts by value. Any views have the target's shape."""
    # The first array of a call decides its stream, which must be the target's.
    run("transform", {"out": target, "in": source, "count": target.size}, stream)
    return target
