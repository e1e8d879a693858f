"""A step of k-means, with the same bits every run, and without waiting for the GPU."""

import importlib
import os
from typing import Any

import numpy as np

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and there are fewer points.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")
POINTS, FEATURES, K = 1_000 if SIMULATED else 200_000, 16, 20


def step(points: Any, centres: Any) -> tuple[Any, Any]:
    """Each point's nearest centre, and the new centres. One that has no points stays."""
    distances = wf.reduce(np.add, (points[:, None], centres), 2, map=lambda p, c: (p - c) * (p - c))
    nearest = wf.argmin(distances, 1)
    sums = wf.reduce(np.add, points, labels=nearest, groups=K)
    sizes = wf.reduce(np.add, nearest, labels=nearest, groups=K, map=lambda _: 1)
    moved = wf.transform(
        lambda s, n, c: s / n if n else c, sums, sizes[:, None], centres, dtype="f4"
    )
    return nearest, moved


points = xp.random.default_rng(0).standard_normal((POINTS, FEATURES), dtype=xp.float32)
centres = points[:K].copy()
centres[-1] = 100
nearest, moved = step(points, centres)

xp.testing.assert_allclose(moved[0], points[nearest == 0].mean(0), atol=1e-5)
print(f"the first of {K} centres has {(nearest == 0).sum()} of {POINTS} points")
