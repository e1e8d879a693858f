"""The mean and variance of each channel of a batch of images, in one pass over its bytes."""

import importlib
import os
from typing import Any

import numpy as np

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and the batch is smaller.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")

# `spread` is the sum of squared distances from the mean.
Moments = wf.gpu_struct({"count": np.float32, "mean": np.float32, "spread": np.float32})


def merge(a: Any, b: Any) -> Any:
    """Chan's formula, which does not cancel as a sum of squares does."""
    count = a.count + b.count
    step, share = b.mean - a.mean, b.count / count
    return Moments(
        count, a.mean + step * share, a.spread + b.spread + step * step * a.count * share
    )


batch = 1 if SIMULATED else 64
images = xp.random.default_rng(0).integers(0, 256, (batch, 224, 224, 3), dtype=xp.uint8)
op = wf.Operator(merge, commutative=True)
count, mean, spread = wf.reduce(op, images, axis=(0, 1, 2), map=lambda x: Moments(1, x, 0))

xp.testing.assert_allclose(mean, images.mean((0, 1, 2)), rtol=1e-4)
xp.testing.assert_allclose(spread / count, images.var((0, 1, 2)), rtol=1e-4)
print(f"means {mean} and variances {spread / count} agree with {xp.__name__}'s")
