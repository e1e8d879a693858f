"""Numba's output, kept beside the C library's cache. Any failure here is a miss."""

import hashlib
import os
import pickle
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

_LIMIT = 64 << 20
_SUFFIX = ".numba"


def _folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path("~/.cache").expanduser()
    return Path(os.environ.get("WARPFOLD_CACHE_DIR") or Path(home, "warpfold"), "python")


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).digest()


def _entries() -> list[Path]:
    return list(_folder().glob(f"*{_SUFFIX}"))


def load(key: str) -> Any:
    with suppress(OSError, RuntimeError):
        path = _folder() / (key + _SUFFIX)
        entry = path.read_bytes()
        if entry[:32] == _checksum(key, entry[32:]):
            with suppress(OSError):
                path.touch()
            return pickle.loads(entry[32:])
    return None


def save(key: str, value: object) -> None:
    body = pickle.dumps(value)
    with suppress(OSError, RuntimeError):
        folder = _folder()
        for level in (folder.parent, folder):
            level.mkdir(0o700, parents=True, exist_ok=True)
        # An entry that is left half written is evicted like any other.
        with tempfile.NamedTemporaryFile(suffix=_SUFFIX, dir=folder, delete=False) as aside:
            aside.write(_checksum(key, body) + body)
        os.replace(aside.name, folder / (key + _SUFFIX))

        room = _LIMIT
        for status, path in sorted(
            ((p.stat(), p) for p in _entries()), key=lambda e: -e[0].st_mtime
        ):
            room -= status.st_size
            if room < 0:
                path.unlink()


def clear() -> None:
    for path in _entries():
        path.unlink(missing_ok=True)
