"""The examples, and the code in the manual, check their own results."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "docs/python.md"]


def code_of(page):
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text())
    assert blocks
    return compile("\n".join(blocks), page.name, "exec")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["channel_moments", "linear_recurrence", "ragged_events"])
def test_example(name, capsys):
    runpy.run_path(f"{ROOT}/examples/python/{name}.py", run_name="__main__")
    assert "agree" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_compiles(page):
    assert "warpfold" in code_of(page).co_names


@pytest.mark.gpu
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_runs(page):
    exec(code_of(page), {"__name__": "manual"})
