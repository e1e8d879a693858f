"""Where the compilers are."""

import os
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

_FOLDER = "WARPFOLD_CUDA_LIB_DIR"


def _toolkit() -> Path:
    return Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64")


def _wheels() -> list[Path]:
    """The folder of each NVRTC that came as a wheel, has its linker and is recent enough."""
    spec = find_spec("nvidia")
    return [
        nvrtc.parent
        for root in ((spec.submodule_search_locations or ()) if spec else ())
        for pattern, linker in (
            ("cu13/lib/libnvrtc.so.13", "cu13/lib/libnvJitLink.so.13"),
            ("cuda_nvrtc/lib/libnvrtc-builtins.so.12.[4-9]", "nvjitlink/lib/libnvJitLink.so.12"),
        )
        if Path(root, linker).exists()
        for nvrtc in Path(root).glob(pattern)
    ]


def prefer_wheels() -> None:
    """Points the C library to NVIDIA's wheels, as Numba also prefers them to a toolkit.

    The library takes the first of the major release that suits the driver. So the toolkit is
    listed too, for where the wheels are of the other.
    """
    if wheels := _wheels():
        os.environ.setdefault(_FOLDER, ":".join(map(str, [*wheels, _toolkit()])))


@cache
def uses_mlir() -> bool:
    """Whether Python functions go to numba-cuda-mlir. Where both are installed, it is second."""
    chosen = os.environ.get("WARPFOLD_NUMBA")
    if not chosen:
        return find_spec("numba_cuda") is None and find_spec("numba_cuda_mlir") is not None
    if chosen not in ("numba-cuda", "numba-cuda-mlir"):
        raise ValueError(f"WARPFOLD_NUMBA is numba-cuda or numba-cuda-mlir, not {chosen!r}")
    return chosen == "numba-cuda-mlir"


@cache
def numba_identity() -> str:
    """Changes whenever Numba's output may, and is found without importing Numba."""
    compiler = ("numba_cuda_mlir",) if uses_mlir() else ("numba_cuda", "numba")
    specs = [find_spec(name) for name in (*compiler, "numpy")]
    folders = [*_wheels(), *map(Path, os.environ.get(_FOLDER, "").split(":")), _toolkit()]
    files = [
        *(Path(spec.origin) for spec in specs if spec and spec.origin),
        *sorted(Path(__file__).parent.glob("numba/**/*.py")),
        *sorted(Path(__file__).parent.glob("*ufuncs.*")),
        *(folder / f"libnvrtc.so.{major}" for folder in folders for major in (12, 13)),
    ]
    found = [(str(file), file.stat().st_mtime_ns) for file in files if file.exists()]
    settings = sorted(item for item in os.environ.items() if item[0].startswith("NUMBA_"))
    return repr((sys.version, found, settings))
