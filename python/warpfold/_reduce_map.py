"""Reduce, then map, with any operators."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _core
from ._algorithms import Fields
from ._algorithms.stages import StageLike, program_of, read_stages, type_of_outputs
from ._algorithms.transform import transform_fields
from ._arrays.lines import Lines
from ._arrays.nodes import Node, counting, device_constant, zipped
from ._arrays.operands import Axes, GpuArray, Operands, leaves, outputs, owners
from ._operators import Operator, OperatorLike
from ._operators.binding import Bound, Signature, bind, is_device_function
from ._replay import replayed
from ._types import I64, U8, DType, struct

_BYTES = struct((I64,) * 4, ("address", "size", "item_size", "threads"))
_ZERO_OUTSIDE = """
char* const bytes = (char*)state.address;
const long long first = min(max((long long)b * state.item_size, 0LL), state.size);
const long long last = min(max((long long)c * state.item_size, first), state.size);
for (long long i = a; i < first; i += state.threads) bytes[i] = 0;
for (long long i = last + a; i < state.size; i += state.threads) bytes[i] = 0;
return 0;
"""
_ZEROING_THREADS = 1 << 16


def _zero_outside(x: _core.Array, segments: Fields) -> None:
    """Zeroes a new array where no segment reaches. Zeroing all of it would cost another pass."""
    offsets = segments["offsets"]
    if segments["ends"] is not None or offsets.dtype.kind not in "iu" or x.library.abstract:
        x.write(None)
        return
    shifts = 0, (offsets.size - 1) * offsets.strides[0]
    bounds = [
        device_constant(offsets.restride((), (), shift, False), "offsets") for shift in shifts
    ]
    items = zipped([counting(0, I64), *bounds])
    threads = min(x.size, _ZEROING_THREADS)
    state = np.array((x.data, x.size * x.dtype.itemsize, x.dtype.itemsize, threads), _BYTES)
    op = bind(Operator(_ZERO_OUTSIDE, state=state), Signature((items.dtype,), U8, True))[0]
    assert isinstance(op, Bound)
    op.captured = (x,)
    _core.run("transform", transform_fields([items], Node("discard", U8), op, threads))


def _wanted(dtype: Any, out: GpuArray | None, names: str) -> DType | None:
    if out is None:
        return None if dtype is None else type_of_outputs(dtype)
    if dtype is not None:
        raise TypeError(f"give {names}, not both")
    return Operands(out).items(False).dtype


@replayed
def reduce_map(
    inputs: GpuArray | Mapping[str, Any],
    stages: Mapping[str, StageLike],
    map: OperatorLike | None = None,
    *,
    line: OperatorLike | None = None,
    axis: Axes = -1,
    offsets: GpuArray | None = None,
    per_line: Mapping[str, Any] | None = None,
    dtype: Any = None,
    line_dtype: Any = None,
    out: GpuArray | None = None,
    line_out: GpuArray | None = None,
    keepdims: bool = False,
) -> GpuArray:
    """Reduces each line up to four times, and then maps its items, in one pass over memory.

    A line runs along `axis`, which may be a tuple or None for all, or is a segment of `offsets`.
    `inputs` is an array, whose name is `x`, or a dict of arrays and scalars that are broadcast
    together. `per_line` has further inputs with one value for each line or segment.

    `stages` names the reductions, in their order. Each is an operator, which reduces the first
    input, or `(op, map)`, or `(op, map, dtype)`. `np.argmax` and `np.argmin` are operators here,
    and give a `value` and a `position`. `map` makes the output of each item, and `line` that of
    each line. With both, the result is the pair of them; with neither, the last stage's result.

    Every map takes what it needs by name: inputs, the results of earlier stages, the item's
    `position` and the line's `length`. It is a Python function with those parameters, or a C++
    expression in them. A ufunc maps the first input. A device function gets the structs of
    `reduce_map.h`, in which the item is a struct of all `inputs`.

    ```python
    import math

    import cupy as cp
    import numpy as np

    import warpfold as wf

    x = cp.array([[1, 2, 3], [4, 4, 9]], dtype=cp.float32)
    keep = cp.array([True, True, False])
    p = wf.reduce_map(
        {"x": x, "keep": keep, "t": 0.5},
        {
            "top": (np.maximum, lambda x, keep: x if keep else -math.inf),
            "total": (np.add, lambda x, keep, t, top: math.exp((x - top) / t) if keep else 0.0),
        },
        lambda x, keep, t, top, total: math.exp((x - top) / t) / total if keep else 0.0,
    )
    assert p[1].tolist() == [0.5, 0.5, 0.0]
    ```

    Floats of 8 and 16 bits are read as float32. Unless an input is float64, Python's floats, the
    quotients of integers and `math` stay in float32 too. In C++, write `0.5f` for that.
    In a map that reads such a narrow float, `exp(x)` of a float32 is the GPU's quick one, whose
    relative error is below `(6 + abs(x)) * 2**-23`. `expf` in C++ is always CUDA's.

    Outputs have the types `dtype` and `line_dtype`, or those of `out` and `line_out`, or those that
    the maps return; but floats for the items are as narrow as the first input. A tuple is several
    arrays. `out` may be an input. Items outside all segments give zeros, or leave `out` as it was.
    In an empty line, each result is its operator's identity, or else zero.
    """
    read = read_stages(stages)
    if map is None and (out is not None or dtype is not None):
        raise TypeError("`out` and `dtype` are for the items, which need a `map`")
    maps = map, line, *(stage.map for stage in read.values())
    lines = Lines(
        inputs if isinstance(inputs, Mapping) else {"x": inputs},
        per_line or {},
        axis,
        offsets,
        all_items=any(each is not None and is_device_function(each) for each in maps),
    )
    wanted = (
        _wanted(dtype, out, "dtype or out"),
        _wanted(line_dtype, line_out, "line_dtype or line_out"),
    )
    program = program_of(lines.types, read, (map, line), wanted)

    items = (
        None if program.map is None else outputs(out, lines.shape, program.map.stored, lines.first)
    )
    fields = lines.fields(items)
    fields["stages"] = program.stages
    results = []
    if items is not None and program.map is not None:
        fields["map"], fields["map_type"] = program.map[:2]
        results.append(owners(items.tree))
        if lines.segments is not None and out is None:
            for array in leaves(items.tree):
                _zero_outside(array, lines.segments)
    if map is None or line is not None or wanted[1] is not None:
        shape = lines.kept_shape if keepdims else lines.line_shape
        by_line = outputs(line_out, shape, program.line.stored, lines.first)
        fields["line_map"], fields["line_map_type"] = program.line[:2]
        fields["line_out"] = by_line.items(False)
        results.append(owners(by_line.tree))
        if lines.segments is not None and line_out is None and line is None:
            for array in leaves(by_line.tree):
                array.write(None)
    _core.run("reduce_map", fields)
    return tuple(results) if len(results) > 1 else results[0]
