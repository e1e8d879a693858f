"""JAX's arrays. They are immutable, and by default JAX turns each 64-bit type into a 32-bit one.

A result of such a type is computed in full in a temporary. The caller gets it in JAX's type if that
changes no value, and an error if it would.
"""

import sys
from typing import Any

import numpy as np

from .._algorithms.reduce import reduce_fields
from .._algorithms.transform import copy
from .._core import Array, run
from .._operators.binding import OR
from .._types import BOOL, DType
from .libraries import DLPackLibrary, Shape, empty, to_host
from .nodes import converted, mapped, zipped


def _canonical(dtype: DType) -> DType:
    found: DType = sys.modules["jax"].dtypes.canonicalize_dtype(dtype)
    return found


class Jax(DLPackLibrary):
    def load(self, x: Any) -> Array:
        # Its capsules do not say so. JAX keeps host copies of arrays, which a write leaves stale.
        array = super().load(x)
        array.readonly = True
        return array

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Any:
        if _canonical(dtype) != dtype:
            return like.temporary(shape, dtype)
        return super().empty(shape, dtype, like)

    def holds(self, host: np.ndarray[Any, Any]) -> bool:
        with np.errstate(over="ignore"):
            return np.array_equal(host.astype(_canonical(host.dtype)), host, equal_nan=True)

    def deliver(self, wide: Array) -> Any:
        narrow = copy(wide, empty(wide.shape, _canonical(wide.dtype), wide))
        pairs = zipped([wide, converted(narrow, wide.dtype)])
        changed = mapped(pairs, "a != b && a == a", BOOL, spread=True)
        lost = empty((), BOOL, wide)
        run("reduce", reduce_fields(changed, lost, OR, None, None, wide.size))
        if to_host(lost):
            raise ValueError(
                f"the result has {wide.dtype} values that JAX would change, since it holds only "
                f"{narrow.dtype}: call jax.config.update('jax_enable_x64', True)"
            )
        return narrow.owner
