"""The caches of compiled code. $WARPFOLD_CACHE_DIR moves the one on disk."""

from . import _core
from ._algorithms import stages as _stages
from ._operators import binding as _binding

__all__ = ["clear", "stats"]


def stats() -> dict[str, int]:
    """The fields of the C library's `wf_cache_stats`, and `numba_compiles`."""
    return _core.cache_stats() | _binding.counters


def clear(*, disk: bool = False) -> None:
    """Empties the caches in memory, and with `disk` the cache folder too. Built algorithms last."""
    _core.forget()
    _binding.forget()
    _stages.forget()
    _core.cache_clear(disk)
