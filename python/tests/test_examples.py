"""The examples, and the code in the manual, check their own results."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from arrays import SIMULATED

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text()
]


@pytest.mark.parametrize(
    "name",
    ["channel_moments", "ragged_events", pytest.param("linear_recurrence", marks=pytest.mark.gpu)],
)
def test_example(name, capsys):
    runpy.run_path(f"{ROOT}/examples/python/{name}.py", run_name="__main__")
    assert "agree" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_runs(page, tmp_path):
    code = "\n".join(re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text()))
    assert "assert" in code
    environment = dict(os.environ)
    if page.name == "simulator.md":
        environment.setdefault("WARPFOLD_SIMULATE", "sm_90")
    elif SIMULATED:
        code = code.replace("import cupy as cp", "import numpy as cp")
    (program := tmp_path / "manual.py").write_text(code)
    subprocess.run([sys.executable, program], env=environment, check=True)
