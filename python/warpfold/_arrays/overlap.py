"""Runs a call whose outputs share memory with its inputs, as if the inputs had been copied first.

The extension comes here only if the C library has refused the call, or could not see the overlap.
A temporary then takes the place of one side: usually of the inputs, and of an output if that is
much smaller, or if an operator captures the memory, whose address is then part of its state.
"""

import copy
from collections.abc import Callable, Iterator
from typing import Any

from .._algorithms import Fields
from .._algorithms.transform import copy as assign
from .._core import Array
from .nodes import Node, arrays_of, broadcast


def _bytes(x: Array) -> int:
    return _distinct(x).size * x.dtype.itemsize


def _distinct(x: Array) -> Array:
    """Without the repeats of a broadcast."""
    shape = [n if stride else min(n, 1) for n, stride in zip(x.shape, x.strides, strict=True)]
    return x.restride(shape, x.strides, 0, x.is_view)


def _uses(fields: Fields, outputs: list[str]) -> Iterator[tuple[Array, bool]]:
    """Each array, and whether it is written. An output's read-only arrays are its indices."""
    for name, value in fields.items():
        if isinstance(value, Array | Node):
            yield from ((x, name in outputs and not x.readonly) for x in arrays_of(value))


def _replaced(items: Any, stand_ins: dict[Array, Array]) -> Any:
    if isinstance(items, Array):
        return stand_ins.get(items, items)
    if isinstance(items, Node):
        items = copy.copy(items)
        items.slots = tuple(_replaced(slot, stand_ins) for slot in items.slots)
    return items


def run_apart(
    launch: Callable[[Fields], None],
    fields: Fields,
    outputs: list[str],
    like: Array,
    stream: int | None,
    capturing: bool,
) -> list[Array]:
    """Returns the temporaries, which come from the library of `like`."""
    if capturing and like.library.scratch(1, like.device) is None:
        raise RuntimeError(
            "this call cannot be captured in a CUDA graph: an output overlaps an input, and the "
            "arrays' library has no allocator for a temporary. Pass an output of its own"
        )

    def copied(x: Array) -> Array:
        source = _distinct(x)
        made = like.temporary(source.shape, x.dtype)
        assign(source, made, stream)
        return broadcast(made, x.shape) if x.is_view else made

    uses = list(_uses(fields, outputs))
    written = [x for x, is_written in uses if is_written]
    read = list(dict.fromkeys(x for x, is_written in uses if not is_written))
    captured = [x for value in fields.values() for x in getattr(value, "captured", ())]

    def is_staged(out: Array) -> bool:
        if any(map(out.may_overlap, captured)):
            return True
        # Outputs that share items stay where they are, so that the C library refuses them.
        alone = sum(map(out.may_overlap, written)) == 1
        return alone and 2 * _bytes(out) < sum(_bytes(x) for x in read if out.may_overlap(x))

    # A staged output starts as a copy too, since an algorithm may leave some items as they were.
    staged = {out: copied(out) for out in written if is_staged(out)}
    direct = [out for out in written if out not in staged]
    copies = {x: copied(x) for x in read if any(map(x.may_overlap, direct))}
    indices = {x: made for x, made in copies.items() if x.readonly}
    launch(
        {
            name: _replaced(value, staged | indices if name in outputs else copies)
            for name, value in fields.items()
        }
    )
    for out, made in staged.items():
        assign(made, out, stream)
    return [*staged.values(), *copies.values()]
