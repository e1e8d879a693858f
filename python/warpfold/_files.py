"""The C library, its headers and its command, which the package carries."""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).parent


def get_include() -> str:
    """The folder from which a C program includes `<warpfold/warpfold.h>`."""
    return str(_PACKAGE / "include")


def get_library() -> str:
    """The path of the C library, for a linker or for `ctypes`. The simulator lies beside it."""
    return str(_PACKAGE / "libwarpfold.so.0")


def run_command() -> None:
    """Becomes the `warpfold` command, which then finds the compilers that the package would use."""
    os.execv(_PACKAGE / "bin" / "warpfold", ["warpfold", *sys.argv[1:]])
