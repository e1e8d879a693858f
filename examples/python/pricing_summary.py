"""The first query of TPC-H on generated columns: a filter, a group-by and six sums in one pass."""

import importlib
import os
from typing import Any

import numpy as np

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and there are fewer rows.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
xp = importlib.import_module("numpy" if SIMULATED else "cupy")
ROWS, LAST_DAY = 20_000 if SIMULATED else 6_000_000, 2436

random = xp.random.default_rng(0)
shipped = random.integers(0, 2526, ROWS, dtype=xp.int32)
# A code for each pair of a return flag (A, N, R) and a line status (F, O).
flags = random.integers(0, 6, ROWS, dtype=xp.int32)
quantity = random.integers(1, 51, ROWS).astype(xp.float64)
price = quantity * (900 + 1000 * random.random(ROWS))
discount, tax = (random.integers(0, top, ROWS) / 100 for top in (11, 9))

NAMES = "quantity", "price", "discounted", "charge", "discount", "count"
Totals = wf.gpu_struct(dict.fromkeys(NAMES, np.float64))


def line(shipped: int, quantity: float, price: float, discount: float, tax: float) -> Any:
    if shipped > LAST_DAY:
        return Totals(0, 0, 0, 0, 0, 0)
    discounted = price * (1 - discount)
    return Totals(quantity, price, discounted, discounted * (1 + tax), discount, 1)


def add(a: Any, b: Any) -> Any:
    return Totals(
        a.quantity + b.quantity,
        a.price + b.price,
        a.discounted + b.discounted,
        a.charge + b.charge,
        a.discount + b.discount,
        a.count + b.count,
    )


columns = shipped, quantity, price, discount, tax
sums = wf.reduce(wf.Operator(add, commutative=True), columns, map=line, labels=flags, groups=6)
totals = dict(zip(NAMES, sums, strict=True))
averages = {name: totals[name] / totals["count"] for name in ("quantity", "price", "discount")}

kept = shipped <= LAST_DAY
xp.testing.assert_allclose(totals["price"], xp.bincount(flags[kept], price[kept]))
for code in range(6):
    print("ANR"[code // 2], "FO"[code % 2], totals["charge"][code], averages["quantity"][code])
