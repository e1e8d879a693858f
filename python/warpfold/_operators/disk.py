"""What Numba and the type probes make, kept in the C library's disk cache."""

import pickle
from typing import Any

from .. import _core


def load(key: str) -> Any:
    """None is a miss."""
    entry = _core.cache_get(f"python {key}".encode())
    return None if entry is None else pickle.loads(entry)


def save(key: str, value: object) -> None:
    _core.cache_put(f"python {key}".encode(), pickle.dumps(value))
