"""Attention in a graph: a softmax of the scores of each node's edges, however many it has."""

import importlib
import os

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and there are fewer nodes.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")

nodes = 5_000 if SIMULATED else 1_000_000
random = xp.random.default_rng(0)
# Most nodes have few edges or none, and some have very many.
degrees = xp.minimum(4 / random.random(nodes) - 4, 100_000).astype(xp.int64)
offsets = xp.concatenate([xp.zeros(1, xp.int64), wf.cumsum(degrees)])
scores = random.standard_normal(int(offsets[-1]), dtype=xp.float32)

attention = wf.softmax(scores, offsets=offsets)

node = xp.searchsorted(offsets, xp.arange(scores.size), side="right") - 1
powers = xp.exp(scores.astype(xp.float64))
xp.testing.assert_allclose(attention, powers / xp.bincount(node, powers)[node], rtol=1e-5)
print(f"the weights of {scores.size} edges agree with {xp.__name__}'s")
