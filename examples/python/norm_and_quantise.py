"""A residual add, an RMS norm and a quantisation to fp8 with a scale for each row, in one call."""

import importlib
import math
import os

import numpy as np
from ml_dtypes import float8_e4m3fn

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and there are fewer rows.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")

EPS, LARGEST = 1e-6, 448.0
rows, width = 32 if SIMULATED else 4096, 4096
random = xp.random.default_rng(0)
x, residual = random.standard_normal((2, rows, width), dtype=xp.float32).astype(xp.float16)
weight = random.standard_normal(width, dtype=xp.float32).astype(xp.float16)

# The norm is one factor for the whole row, so it goes into the scale and leaves the codes alone.
codes = xp.empty((rows, width), xp.uint8).view(float8_e4m3fn)
added = xp.empty_like(x)
_, scales = wf.reduce_map(
    {"x": x, "residual": residual, "weight": weight},
    {
        "squares": (np.add, lambda x, residual: (x + residual) ** 2),
        "top": (np.maximum, lambda x, residual, weight: max(abs((x + residual) * weight), 1e-30)),
    },
    lambda x, residual, weight, top: ((x + residual) * weight * (LARGEST / top), x + residual),
    line=lambda squares, top, length: top / LARGEST / math.sqrt(squares / length + EPS),
    out=(codes, added),
)

exact = x.astype(xp.float32) + residual
normed = exact / xp.sqrt((exact**2).mean(1, keepdims=True) + EPS) * weight
restored = wf.transform("a * b", codes, scales[:, None], dtype=xp.float32)
xp.testing.assert_array_equal(added, x + residual)
xp.testing.assert_allclose(restored, normed, rtol=2**-4 + 1e-5, atol=1e-4)
print(f"{rows} rows of fp8 agree with {xp.__name__}'s float32 to within their rounding")
