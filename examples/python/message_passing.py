"""A layer of a graph network over an unsorted edge list. No array of messages is ever made."""

import importlib
import os

import numpy as np

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and the graph is smaller.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")
NODES, FEATURES = 500 if SIMULATED else 50_000, 32

random = xp.random.default_rng(0)
features = random.standard_normal((NODES, FEATURES), dtype=xp.float32)
sources = random.integers(0, NODES, 10 * NODES)
# A few nodes get most of the edges, and some get none.
targets = (NODES * random.random(10 * NODES) ** 6).astype(xp.int64)

# Each edge brings its source's row to its target.
sums = wf.reduce(np.add, features, gather=sources, labels=targets, groups=NODES)
peaks = wf.reduce(np.maximum, features, gather=sources, labels=targets, groups=NODES, init=0)

xp.testing.assert_allclose(sums[5], features[sources[targets == 5]].sum(0), atol=1e-3)
print(f"node 0 heard from {(targets == 0).sum()} edges, and node 5 from {(targets == 5).sum()}")
