"""Reduce and scan."""

from typing import Any

from .._algorithms import Fields
from .._algorithms.domains import within_segments
from .._algorithms.promotion import accumulator_of, order_free_form
from .._algorithms.reduce import reduce_fields
from .._algorithms.scan import scan_fields
from .._arrays.libraries import is_device_array
from .._arrays.nodes import Items, Node, check_one_value, constant, device_constant
from .._core import array, find_or_build, run
from .._operators import OperatorLike
from .._operators.binding import PLUS, Bound, bind_fold, builtin_of
from .._types import BOOL, I64, DType, as_dtype, is_dtype
from ._built import Built, items, stream_of
from .determinism import Determinism
from .iterators import ProxyArray, ProxyValue

# The number of items of an endless iterator. The C library needs only a bound.
_ENDLESS = 2**60


def _initial(init: Any, untyped: DType, name: str) -> Items:
    """A Python number or tuple takes the type `untyped`."""
    if isinstance(init, ProxyArray):
        return Node("device_constant", init.dtype, (None,))
    if isinstance(init, ProxyValue) or is_dtype(init):
        return Node(
            "constant", as_dtype(init.dtype if isinstance(init, ProxyValue) else init), (None,)
        )
    if is_device_array(init):
        return device_constant(array(init), name)
    check_one_value(init, name)
    return constant(init, as_dtype(init.dtype) if hasattr(init, "dtype") else untyped)


def _fold(
    source: Items,
    d_out: Any,
    outputs: int | None,
    op: OperatorLike,
    init: Any,
    init_name: str = "h_init",
) -> tuple[Items, Bound | int, Items | None, DType]:
    """The output, the operator, the initial value and the accumulator.

    The result has the type of the initial value, or else of the items. Bools are counted.
    """
    initial = None
    if init is not None:
        typed = hasattr(init, "dtype") or is_dtype(init)
        initial = _initial(
            init,
            source.dtype if typed else items("d_out", d_out, None, source.dtype).dtype,
            init_name,
        )
    result = (source if initial is None else initial).dtype
    if initial is None and result == BOOL and builtin_of(op) == PLUS:
        result = I64
    accumulator = accumulator_of(op, result)
    return items("d_out", d_out, outputs, result), bind_fold(op, accumulator), initial, accumulator


def _reduce(
    d_in: Any, d_out: Any, op: OperatorLike, h_init: Any, determinism: Any, count: int | None = None
) -> Fields:
    source = items("d_in", d_in, count)
    out, bound, initial, accumulator = _fold(
        source, d_out, None if count is None else 1, op, h_init
    )
    if determinism is not None and Determinism(determinism) == Determinism.GPU_TO_GPU:
        portable = order_free_form(bound, accumulator)
        if portable is None:
            raise NotImplementedError(
                "of floats, only PLUS, MINIMUM and MAXIMUM give the same bits on every GPU"
            )
        bound = portable
    return reduce_fields(source, out, bound, initial, accumulator, count)


class Reduce(Built):
    _algorithm = "reduce"
    _fields = _reduce

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in: Any,
        d_out: Any,
        num_items: int,
        op: OperatorLike,
        h_init: Any = None,
        stream: Any = None,
    ) -> int:
        fields = _reduce(d_in, d_out, op, h_init, None, num_items)
        return self._call(fields, temp_storage, stream, num_items > 0 or h_init is not None)


def make_reduce_into(
    *,
    d_in: Any,
    d_out: Any,
    op: OperatorLike,
    h_init: Any = None,
    determinism: Determinism | None = None,
    compute_capability: Any = None,
) -> Reduce:
    """Builds `reduce_into` for these types."""
    return find_or_build(Reduce, compute_capability, d_in, d_out, op, h_init, determinism)


def reduce_into(
    *,
    d_in: Any,
    d_out: Any,
    num_items: int,
    op: OperatorLike,
    h_init: Any = None,
    stream: Any = None,
    determinism: Determinism | None = None,
) -> None:
    """Folds `h_init` and the items into `d_out[0]`. With neither, that stays as it was."""
    fields = _reduce(d_in, d_out, op, h_init, determinism, num_items)
    if num_items > 0 or h_init is not None:
        run("reduce", fields, stream_of(stream))


def segment_fields(starts: Any, ends: Any, count: int | None) -> Fields:
    first, last = items("start_offsets_in", starts, count), items("end_offsets_in", ends, count)
    return within_segments(first, last, count)


def _segmented_reduce(
    d_in: Any,
    d_out: Any,
    starts: Any,
    ends: Any,
    op: OperatorLike,
    h_init: Any,
    count: int | None = None,
) -> Fields:
    source = items("d_in", d_in, None if count is None else 0)
    out, bound, initial, accumulator = _fold(source, d_out, count, op, h_init)
    size = _ENDLESS if source.size is None else source.size
    domain = segment_fields(starts, ends, count)
    return reduce_fields(source, out, bound, initial, accumulator, size, domain)


class SegmentedReduce(Built):
    _algorithm = "reduce"
    _fields = _segmented_reduce

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in: Any,
        d_out: Any,
        num_segments: int,
        start_offsets_in: Any,
        end_offsets_in: Any,
        op: OperatorLike,
        h_init: Any,
        max_segment_size: int | None = None,
        stream: Any = None,
    ) -> int:
        offsets = start_offsets_in, end_offsets_in
        fields = _segmented_reduce(d_in, d_out, *offsets, op, h_init, num_segments)
        return self._call(fields, temp_storage, stream)


def make_segmented_reduce(
    *,
    d_in: Any,
    d_out: Any,
    start_offsets_in: Any,
    end_offsets_in: Any,
    op: OperatorLike,
    h_init: Any,
    compute_capability: Any = None,
) -> SegmentedReduce:
    """Builds `segmented_reduce` for these types."""
    offsets = start_offsets_in, end_offsets_in
    return find_or_build(SegmentedReduce, compute_capability, d_in, d_out, *offsets, op, h_init)


def segmented_reduce(
    *,
    d_in: Any,
    d_out: Any,
    num_segments: int,
    start_offsets_in: Any,
    end_offsets_in: Any,
    op: OperatorLike,
    h_init: Any,
    max_segment_size: int | None = None,
    stream: Any = None,
) -> None:
    """Folds `h_init` and the items of each segment. `max_segment_size` is not needed."""
    offsets = start_offsets_in, end_offsets_in
    fields = _segmented_reduce(d_in, d_out, *offsets, op, h_init, num_segments)
    run("reduce", fields, stream_of(stream))


def _scan(
    d_in: Any, d_out: Any, op: OperatorLike, init: Any, kind: str, count: int | None = None
) -> Fields:
    source = items("d_in", d_in, count)
    out, bound, initial, accumulator = _fold(source, d_out, count, op, init, "init_value")
    return scan_fields(source, out, bound, initial, accumulator, count, kind == "exclusive")


class Scan(Built):
    _algorithm = "scan"
    _fields = _scan

    def __call__(
        self,
        *,
        temp_storage: Any,
        d_in: Any,
        d_out: Any,
        op: OperatorLike,
        init_value: Any = None,
        num_items: int,
        stream: Any = None,
    ) -> int:
        kind = "exclusive" if self._header["flags"] else "inclusive"
        return self._call(_scan(d_in, d_out, op, init_value, kind, num_items), temp_storage, stream)


def make_exclusive_scan(
    *, d_in: Any, d_out: Any, op: OperatorLike, init_value: Any, compute_capability: Any = None
) -> Scan:
    """Builds `exclusive_scan` for these types."""
    return find_or_build(Scan, compute_capability, d_in, d_out, op, init_value, "exclusive")


def make_inclusive_scan(
    *,
    d_in: Any,
    d_out: Any,
    op: OperatorLike,
    init_value: Any = None,
    compute_capability: Any = None,
) -> Scan:
    """Builds `inclusive_scan` for these types."""
    return find_or_build(Scan, compute_capability, d_in, d_out, op, init_value, "inclusive")


def exclusive_scan(
    *, d_in: Any, d_out: Any, op: OperatorLike, init_value: Any, num_items: int, stream: Any = None
) -> None:
    """Writes the fold of `init_value`, on the host or the GPU, and the items before each one."""
    run("scan", _scan(d_in, d_out, op, init_value, "exclusive", num_items), stream_of(stream))


def inclusive_scan(
    *,
    d_in: Any,
    d_out: Any,
    op: OperatorLike,
    init_value: Any = None,
    num_items: int,
    stream: Any = None,
) -> None:
    """Writes the fold of `init_value`, on the host or the GPU, and the items up to each one."""
    run("scan", _scan(d_in, d_out, op, init_value, "inclusive", num_items), stream_of(stream))
