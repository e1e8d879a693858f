"""The interface of NVIDIA's cuda.compute, on Warpfold. docs/python.md lists the differences."""

from .. import cache as _cache
from .._structs import gpu_struct
from . import op, types
from ._built import deserialize, serialize
from ._folds import (
    Determinism,
    exclusive_scan,
    inclusive_scan,
    make_exclusive_scan,
    make_inclusive_scan,
    make_reduce_into,
    make_segmented_reduce,
    reduce_into,
    segmented_reduce,
)
from ._maps import (
    binary_transform,
    histogram_even,
    lower_bound,
    make_binary_transform,
    make_histogram_even,
    make_lower_bound,
    make_unary_transform,
    make_upper_bound,
    unary_transform,
    upper_bound,
)
from ._selections import (
    make_select,
    make_three_way_partition,
    make_unique_by_key,
    select,
    three_way_partition,
    unique_by_key,
)
from ._sorts import (
    DoubleBuffer,
    SortOrder,
    make_merge_sort,
    make_radix_sort,
    make_segmented_sort,
    merge_sort,
    radix_sort,
    segmented_sort,
)
from .iterators import (
    CacheModifiedInputIterator,
    ConstantIterator,
    CountingIterator,
    DiscardIterator,
    PermutationIterator,
    ProxyArray,
    ProxyValue,
    ReverseIterator,
    ShuffleIterator,
    TransformIterator,
    TransformOutputIterator,
    ZipIterator,
)
from .op import OpKind, RawOp

__all__ = [
    "CacheModifiedInputIterator",
    "ConstantIterator",
    "CountingIterator",
    "Determinism",
    "DiscardIterator",
    "DoubleBuffer",
    "OpKind",
    "PermutationIterator",
    "ProxyArray",
    "ProxyValue",
    "RawOp",
    "ReverseIterator",
    "ShuffleIterator",
    "SortOrder",
    "TransformIterator",
    "TransformOutputIterator",
    "ZipIterator",
    "binary_transform",
    "clear_all_caches",
    "deserialize",
    "exclusive_scan",
    "gpu_struct",
    "histogram_even",
    "inclusive_scan",
    "lower_bound",
    "make_binary_transform",
    "make_exclusive_scan",
    "make_histogram_even",
    "make_inclusive_scan",
    "make_lower_bound",
    "make_merge_sort",
    "make_radix_sort",
    "make_reduce_into",
    "make_segmented_reduce",
    "make_segmented_sort",
    "make_select",
    "make_three_way_partition",
    "make_unary_transform",
    "make_unique_by_key",
    "make_upper_bound",
    "merge_sort",
    "op",
    "radix_sort",
    "reduce_into",
    "segmented_reduce",
    "segmented_sort",
    "select",
    "serialize",
    "three_way_partition",
    "types",
    "unary_transform",
    "unique_by_key",
    "upper_bound",
]


def clear_all_caches() -> None:
    """Empties the caches in memory."""
    _cache.clear()
