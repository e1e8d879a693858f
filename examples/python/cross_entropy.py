"""The cross-entropy of each row of logits with its target class, where -100 means no target."""

import importlib
import math
import os

import numpy as np

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and there are fewer rows.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")

IGNORED = -100
rows, classes = 16 if SIMULATED else 2048, 50_257
random = xp.random.default_rng(0)
logits = 5 * random.standard_normal((rows, classes), dtype=xp.float32)
targets = random.integers(0, classes, rows)
targets[::5] = IGNORED

losses = wf.reduce_map(
    logits,
    {
        "top": np.maximum,
        "total": (np.add, lambda x, top: math.exp(x - top)),
        "picked": (np.add, lambda x, position, target: x if position == target else 0.0),
    },
    line=lambda top, total, picked, target: (
        0.0 if target == IGNORED else top - picked + math.log(total)
    ),
    per_line={"target": targets},
)

wanted = xp.log(xp.exp(logits).sum(1)) - logits[xp.arange(rows), targets]
xp.testing.assert_allclose(losses, xp.where(targets == IGNORED, 0, wanted), rtol=1e-4)
print(f"the mean loss of {rows} rows is {wf.mean(losses, where=targets != IGNORED).item():.4f}")
