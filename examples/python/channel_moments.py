"""The mean and variance of each channel of a batch of images, in one pass over its bytes."""

from typing import Any

import cupy as cp
import numpy as np

import warpfold as wf

# `spread` is the sum of squared distances from the mean.
Moments = wf.gpu_struct({"count": np.float32, "mean": np.float32, "spread": np.float32})


def merge(a: Any, b: Any) -> Any:
    """Chan's formula, which does not cancel as a sum of squares does."""
    count = a.count + b.count
    step, share = b.mean - a.mean, b.count / count
    return Moments(
        count, a.mean + step * share, a.spread + b.spread + step * step * a.count * share
    )


images = cp.random.default_rng(0).integers(0, 256, (64, 224, 224, 3), dtype=cp.uint8)
op = wf.Operator(merge, commutative=True)
count, mean, spread = wf.reduce(op, images, axis=(0, 1, 2), map=lambda x: Moments(1, x, 0))

cp.testing.assert_allclose(mean, images.mean((0, 1, 2)), rtol=1e-4)
cp.testing.assert_allclose(spread / count, images.var((0, 1, 2)), rtol=1e-4)
print(f"means {mean} and variances {spread / count} agree with CuPy's")
