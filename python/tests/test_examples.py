"""The examples give the right values, the manual's code runs, and its reference is current."""

import ast
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import reference
from arrays import SIMULATED, get

ROOT = Path(__file__).parents[2]
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if "```python" in page.read_text()
]
FRAMEWORKS = "pytorch", "jax"
NEEDS_GPU = "# This needs a GPU."


def run_example(name):
    """Its variables. The tests compute the answers again, and do not rely on its own check."""
    return runpy.run_path(f"{ROOT}/examples/python/{name}.py", run_name="__main__")


def test_every_example_has_a_test():
    assert {f"test_{file.stem}" for file in ROOT.glob("examples/python/*.py")} <= set(globals())


def test_channel_moments():
    found = run_example("channel_moments")
    # The moments follow exactly from how often each byte occurs.
    pixels, values = get(found["images"]).reshape(-1, 3), np.arange(256)
    counts = np.array([np.bincount(channel, minlength=256) for channel in pixels.T])
    mean = counts @ values / len(pixels)
    assert get(found["count"]).tolist() == [len(pixels)] * 3
    np.testing.assert_allclose(get(found["mean"]), mean, rtol=1e-4)
    spread = (counts * (values - mean[:, None]) ** 2).sum(1)
    np.testing.assert_allclose(get(found["spread"]), spread, rtol=1e-4)


def test_ragged_events():
    found = run_example("ragged_events")
    px, py, particles, sums = (get(found[name]) for name in ("px", "py", "particles", "sums"))
    assert sums.shape == particles.shape and (particles == 0).any()
    lengths = np.hypot(px, py)
    wanted = np.zeros(sums.size)
    np.add.at(wanted, np.repeat(np.arange(sums.size), particles), lengths * (lengths > 0.5))
    np.testing.assert_allclose(sums, wanted, rtol=1e-12)


def test_cross_entropy():
    found = run_example("cross_entropy")
    logits, targets, losses = (get(found[name][:64]) for name in ("logits", "targets", "losses"))
    assert losses.dtype == np.float32 and (targets == -100).any()
    for row, target, loss in zip(logits.astype("f8"), targets, losses, strict=True):
        assert loss == pytest.approx(
            0 if target < 0 else np.logaddexp.reduce(row) - row[target], 1e-6
        )


def test_norm_and_quantise():
    found = run_example("norm_and_quantise")
    x, residual, weight, scales = (
        get(found[n]).astype("f8") for n in ("x", "residual", "weight", "scales")
    )
    normed = (x + residual) / np.sqrt(((x + residual) ** 2).mean(1, keepdims=True) + 1e-6) * weight
    np.testing.assert_allclose(scales, abs(normed).max(1) / 448, rtol=1e-5)
    codes = get(found["codes"].view("u1"))
    # A value that lies almost halfway may round either way.
    assert (
        codes != (normed / scales[:, None]).astype(found["float8_e4m3fn"]).view("u1")
    ).mean() < 1e-4


def test_edge_softmax():
    found = run_example("edge_softmax")
    scores, offsets, attention = (get(found[name]) for name in ("scores", "offsets", "attention"))
    degrees = np.diff(offsets)
    assert degrees.min() == 0 and degrees.max() > 5000
    for node in (*np.argsort(degrees)[-20:], *range(500)):
        edges = slice(*offsets[node : node + 2])
        powers = np.exp(scores[edges].astype("f8"))
        np.testing.assert_allclose(attention[edges], powers / powers.sum(), rtol=2e-6)


def test_sampling():
    found = run_example("sampling")
    assert set(found["draws"]) == {1, 96}
    for logits, chances, drawn in found["draws"].values():
        for row, chance, token in zip(logits.astype("f8"), chances, drawn, strict=True):
            best = np.argsort(-row, stable=True)[:50]
            mass = np.cumsum(np.exp(row[best] / 0.8))
            nucleus = mass[: np.searchsorted(mass, 0.9 * mass[-1]) + 1]
            assert token == best[np.searchsorted(nucleus, chance * nucleus[-1])]


def test_k_means():
    found = run_example("k_means")
    points, centres, nearest, moved = (
        get(found[n]) for n in ("points", "centres", "nearest", "moved")
    )
    distances = np.array([((points - centre) ** 2).sum(1) for centre in centres])
    np.testing.assert_allclose(distances[nearest, range(len(points))], distances.min(0), rtol=1e-5)
    means = [points[nearest == k].mean(0, "f8") for k in range(len(centres) - 1)]
    np.testing.assert_allclose(moved, [*means, centres[-1]], atol=1e-5)


def test_message_passing():
    found = run_example("message_passing")
    features, sources, targets = (get(found[n]) for n in ("features", "sources", "targets"))
    for name, ufunc in ("sums", np.add), ("peaks", np.maximum):
        wanted = np.zeros(features.shape)
        ufunc.at(wanted, targets, features[sources].astype("f8"))
        np.testing.assert_allclose(get(found[name]), wanted, rtol=1e-5, atol=1e-3)


def test_pricing_summary():
    found = run_example("pricing_summary")
    shipped, quantity, price, discount, tax = map(get, found["columns"])
    kept, net = shipped <= 2436, price * (1 - discount)
    terms = quantity, price, net, net * (1 + tax), discount, np.ones(kept.size)
    for total, term in zip(found["sums"], terms, strict=True):
        np.testing.assert_allclose(get(total), np.bincount(get(found["flags"])[kept], term[kept]))


@pytest.mark.frameworks
def test_linear_recurrence():
    found = run_example("linear_recurrence")
    a, b, h, state = (found[n].detach().cpu().double().numpy() for n in ("a", "b", "h", "start"))
    for t in range(a.shape[1]):
        np.testing.assert_allclose(h[:, t], state := a[:, t] * state + b[:, t], rtol=1e-4)


@pytest.mark.frameworks
def test_training():
    ours, theirs = (losses for losses, _ in run_example("training")["runs"].values())
    assert ours[-1] < 0.9 * ours[0]
    np.testing.assert_allclose(ours, theirs, rtol=0.02, atol=1e-3)


class Reporting(ast.NodeTransformer):
    """Makes each assertion print its line once it has held."""

    def __init__(self):
        self.lines = set()

    def visit_Assert(self, node):
        self.lines.add(node.lineno)
        return [node, ast.parse(f"print('held', {node.lineno})").body[0]]


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.frameworks] * (page.stem in FRAMEWORKS))
        for page in PAGES
    ],
)
def test_the_manual_runs(page, tmp_path):
    """A page's examples are one program, in which each asserts something, and is reached."""
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text())
    assert all(re.search(r"(?m)^ *assert ", block) for block in blocks)
    code = "\n".join(block for block in blocks if not (SIMULATED and NEEDS_GPU in block))
    environment = dict(os.environ, XLA_PYTHON_CLIENT_PREALLOCATE="false")
    if page.name == "simulator.md":
        environment.setdefault("WARPFOLD_SIMULATE", "sm_90")
    elif SIMULATED:
        code = code.replace("import cupy as cp", "import numpy as cp").replace('"cuda"', '"cpu"')
    reporting = Reporting()
    (program := tmp_path / "manual.py").write_text(ast.unparse(reporting.visit(ast.parse(code))))
    ran = subprocess.run([sys.executable, program], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert {int(line) for line in re.findall(r"(?m)^held (\d+)", ran.stdout)} == reporting.lines


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.page(), "run python/tests/reference.py"
