"""The 8-bit floats in every kind of function and operator, against ml_dtypes."""

import numpy as np
import pytest
from arrays import get, put, same
from ml_dtypes import float8_e4m3fn, float8_e5m2

import warpfold as wf

pytestmark = [
    pytest.mark.parametrize("dtype", [float8_e4m3fn, float8_e5m2]),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
CODES = np.random.default_rng(0).permutation(256).astype("u1")
COPIES = [wf.OpKind.IDENTITY, np.positive, "a", lambda a: a]


def floats(x, dtype):
    return get(x.view("u1")).view(dtype).astype("f4")


@pytest.mark.parametrize("op", COPIES)
def test_every_value_is_read_and_rounded_as_in_ml_dtypes(op, dtype):
    values = CODES.view(dtype).astype("f4")
    same(wf.transform(op, put(CODES).view(dtype), out=put(values * 0)), values)
    steps = np.unique(values[np.isfinite(values)])
    ties = np.append((steps[1:] + steps[:-1]) / 2, steps[-1] * 1.5 - steps[-2] / 2)
    wide = np.concatenate(
        [values, ties, np.nextafter(ties, np.inf), np.nextafter(ties, 0), ties * 9]
    )
    found = wf.transform(op, put(wide), out=put(np.zeros(wide.size, "u1")).view(dtype))
    same(floats(found, dtype), wide.astype(dtype).astype("f4"))


def test_numpys_functions(dtype):
    values = CODES.view(dtype).astype("f4")
    x = put(CODES).view(dtype)
    same(floats(wf.sort(x), dtype), np.sort(values))
    same(wf.argsort(x), np.argsort(values, kind="stable"))
    same(wf.argmax(x), values.argmax())
    same(wf.nonzero(x), np.nonzero(values))
    small = abs(values) < 2
    x, values = put(CODES[small]).view(dtype), values[small]
    same(floats(wf.unique(x), dtype), np.unique(values))
    same(floats(wf.topk(x, 3)[0], dtype), np.sort(values)[:-4:-1])
    same(wf.searchsorted(wf.sort(x), x), np.searchsorted(np.sort(values), values))
    same(wf.histogram(x, 4, (-2, 2))[0], np.histogram(values, 4, (-2, 2))[0])
    same(floats(wf.cumsum(x), dtype), values.cumsum().astype(dtype).astype("f4"))
    same(wf.sum(x[:50], dtype="f4"), values[:50].sum())
    same(wf.var(x, dtype="f4"), values.var(), 1e-6)
    same(
        floats(wf.transform(np.nextafter, x, x[::-1]), dtype),
        np.nextafter(CODES[small].view(dtype), CODES[small].view(dtype)[::-1]).astype("f4"),
    )
    same(
        floats(wf.transform("a * b", x, 0.3), dtype),
        (values * np.float32(0.3)).astype(dtype).astype("f4"),
    )


@pytest.mark.gpu
def test_pytorchs_tensors(torch, dtype):
    own = getattr(torch, np.dtype(dtype).name)
    x = torch.randn(1000, device="cuda")
    narrow = wf.transform(wf.OpKind.IDENTITY, x, dtype=own)
    assert narrow.dtype == own and torch.equal(narrow.float(), x.to(own).float())
    assert wf.max(narrow).float() == narrow.float().max()
