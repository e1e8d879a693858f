"""What the package carries for C, and which compiler it names to the library."""

import json
import os
import subprocess
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path

import pytest

import warpfold as wf
from warpfold._operators import toolchain


def test_a_c_program_builds_against_the_package(tmp_path):
    (tmp_path / "main.c").write_text(
        "#include <warpfold/warpfold.h>\nint main(void) { return wf_version() < 300; }\n"
    )
    library = Path(wf.get_library())
    flags = f"-I{wf.get_include()}", library, f"-Wl,-rpath,{library.parent}"
    subprocess.run(["cc", "main.c", *flags], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], check=True)


def test_the_command_shares_the_packages_cache():
    script = "import warpfold._files as files; files.run_command()"
    report = subprocess.check_output([sys.executable, "-c", script, "cache", "stats", "--json"])
    assert os.environ["WARPFOLD_CACHE_DIR"] in json.loads(report).values()


CUDA_13 = "cu13/lib/libnvrtc.so.13", "cu13/lib/libnvJitLink.so.13"
CUDA_12 = "cuda_nvrtc/lib/libnvrtc-builtins.so.12.6", "nvjitlink/lib/libnvJitLink.so.12"


@pytest.mark.parametrize(
    "files, folders",
    [
        (CUDA_12, "cuda_nvrtc/lib toolkit/lib64"),
        (CUDA_12 + CUDA_13, "cu13/lib cuda_nvrtc/lib toolkit/lib64"),
        ((CUDA_12[0], CUDA_13[0]), ""),
        (("cuda_nvrtc/lib/libnvrtc-builtins.so.12.1", CUDA_12[1]), ""),
    ],
)
def test_only_whole_and_recent_wheels_are_preferred(files, folders, tmp_path, monkeypatch):
    for file in map(tmp_path.joinpath, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    package = ModuleSpec("nvidia", None)
    package.submodule_search_locations = [str(tmp_path)]
    monkeypatch.setattr(toolchain, "find_spec", lambda _: package)
    monkeypatch.setattr(os, "environ", {"CUDA_HOME": str(tmp_path / "toolkit")})
    toolchain.prefer_wheels()
    named = os.environ.get("WARPFOLD_CUDA_LIB_DIR", "")
    assert named == ":".join(str(tmp_path / folder) for folder in folders.split())


def test_no_framework_is_imported_unasked():
    script = "import sys, warpfold; assert not {'torch', 'jax', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
