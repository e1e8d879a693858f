"""Where the compilers are."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_FOLDER = "WARPFOLD_CUDA_LIB_DIR"
_LINKER = "libnvJitLink.so.13"


def prefer_wheels() -> None:
    """Points the C library to NVIDIA's wheels, as Numba also prefers them to a toolkit."""
    spec = find_spec("nvidia")
    for root in (spec.submodule_search_locations or ()) if spec else ():
        folder = Path(root, "cu13", "lib")
        if (folder / "libnvrtc.so.13").exists() and (folder / _LINKER).exists():
            os.environ.setdefault(_FOLDER, str(folder))


@cache
def numba_identity() -> str:
    """Changes whenever Numba's output may, and is found without importing Numba."""
    specs = [find_spec(name) for name in ("numba_cuda", "numba", "numpy")]
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    files = [
        *(Path(spec.origin) for spec in specs if spec and spec.origin),
        *sorted(Path(__file__).parent.glob("numba/*.py")),
        *sorted(Path(__file__).parent.glob("*ufuncs.*")),
        Path(os.environ.get(_FOLDER) or Path(toolkit, "lib64"), _LINKER),
    ]
    found = [(str(file), file.stat().st_mtime_ns) for file in files if file.exists()]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return repr((sys.version, found, settings))
