"""What the package carries for C."""

import json
import os
import subprocess
import sys
from pathlib import Path

import warpfold as wf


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


def test_no_framework_is_imported_unasked():
    script = "import sys, warpfold; assert not {'torch', 'jax', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
