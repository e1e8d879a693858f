"""What the tests of whole processes share. WARPFOLD_TEST_BIN names the built programs' folder."""

import ctypes
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FROZEN = ROOT / "tests/frozen"
BIN = Path(os.environ.get("WARPFOLD_TEST_BIN", ROOT / "build/bin")).resolve()
OPERATORS = Path(os.environ.get("WARPFOLD_TEST_OPERATORS", BIN)).resolve()
SUM = {"algorithm": "reduce", "in": "i32", "out": "i32", "op": "plus"}

Result = subprocess.CompletedProcess[str]


def lto_ir_from(folder: Path, source: str) -> bytes:
    for companion in folder.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(companion))
    nvrtc = ctypes.CDLL(str(next(folder.glob("libnvrtc.so.1[23]"))))
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"add", 0, None, None)
    words = b"-arch=sm_75 -std=c++20 -dlto -rdc=true -default-device".split()
    options = (ctypes.c_char_p * len(words))(*words)
    assert nvrtc.nvrtcCompileProgram(program, len(options), options) == 0
    nvrtc.nvrtcGetLTOIRSize(program, ctypes.byref(size))
    code = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetLTOIR(program, code)
    return code.raw


class Case(unittest.TestCase):
    """Each test has a folder and a cache of its own, and sees no GPU."""

    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        self.cache = self.folder / "cache"
        self.env = os.environ | {
            "WARPFOLD_CACHE_DIR": str(self.cache),
            "XDG_CONFIG_HOME": str(self.folder / "config"),
            "CUDA_VISIBLE_DEVICES": "",
        }
        for name in ("WARPFOLD_TUNING", "WARPFOLD_SIMULATE"):
            self.env.pop(name, None)

    def write(self, name: str, content: object) -> str:
        file = self.folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content))
        return name

    def manifest(self, **plans: object) -> str:
        return self.write("plans.json", {"version": 1, "archs": [90], "plans": plans})

    def launch(self, *words: str | Path, **env: str) -> Result:
        return subprocess.run(
            words, cwd=self.folder, env=self.env | env, capture_output=True, text=True, timeout=300
        )

    def succeed(self, *words: str | Path, **env: str) -> str:
        result = self.launch(*words, **env)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def warpfold(self, *words: str | Path, **env: str) -> Any:
        return json.loads(self.succeed(BIN / "warpfold", *words, "--json", **env))

    def refuse(self, cause: str, *words: str | Path, **env: str) -> str:
        result = self.launch(BIN / "warpfold", *words, "--json", **env)
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn(cause, result.stderr)
        self.assertIn(cause, json.loads(result.stdout)["error"])
        return result.stderr
