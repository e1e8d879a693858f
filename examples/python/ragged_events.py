"""For each collision event, the summed momentum of its particles above a threshold."""

import importlib
import math
import os

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and there are fewer events.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")

THRESHOLD = 0.5


def momentum(px: float, py: float) -> float:
    length = math.hypot(px, py)
    return length if length > THRESHOLD else 0.0


random = xp.random.default_rng(0)
particles = random.poisson(6, 10_000 if SIMULATED else 1_000_000)
offsets = xp.concatenate([xp.zeros(1, xp.int64), wf.cumsum(particles)])
px, py = random.standard_normal((2, int(offsets[-1])))
sums = wf.reduce(wf.OpKind.PLUS, (px, py), offsets=offsets, map=momentum)

lengths = xp.hypot(px, py)
event = xp.searchsorted(offsets, xp.arange(px.size), side="right") - 1
xp.testing.assert_allclose(sums, xp.bincount(event, lengths * (lengths > THRESHOLD), sums.size))
print(f"the sums of {sums.size} events agree with {xp.__name__}'s")
