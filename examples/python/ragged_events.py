"""For each collision event, the summed momentum of its particles above a threshold."""

import math

import cupy as cp

import warpfold as wf

THRESHOLD = 0.5


def momentum(px: float, py: float) -> float:
    length = math.hypot(px, py)
    return length if length > THRESHOLD else 0.0


random = cp.random.default_rng(0)
particles = random.poisson(6, 1_000_000)
offsets = cp.concatenate([cp.zeros(1, cp.int64), wf.cumsum(particles)])
px, py = random.standard_normal((2, int(offsets[-1])))
sums = wf.reduce(wf.OpKind.PLUS, (px, py), offsets=offsets, map=momentum)

lengths = cp.hypot(px, py)
event = cp.searchsorted(offsets, cp.arange(px.size), side="right") - 1
cp.testing.assert_allclose(sums, cp.bincount(event, lengths * (lengths > THRESHOLD), sums.size))
print(f"the sums of {sums.size} events agree with CuPy's")
