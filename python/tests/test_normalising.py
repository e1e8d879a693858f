"""Softmax, the norms, mean and variance, against float64 on the host and beside PyTorch."""

import numpy as np
import pytest
from arrays import any_axes, each_library, get, put, same, sampled, samples
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16, finfo

import warpfold as wf

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def logsumexp(x, axis):
    top = np.nan_to_num(x.max(axis, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    return np.squeeze(top + np.log(np.exp(x - top).sum(axis, keepdims=True)), axis)


def layer_norm(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 1e-5)


REFERENCES = {
    "softmax": lambda x, axis: np.exp(log_softmax(x, axis)),
    "log_softmax": log_softmax,
    "logsumexp": logsumexp,
    "rms_norm": lambda x, axis: x / np.sqrt((x * x).mean(axis, keepdims=True) + 1e-6),
    "layer_norm": layer_norm,
    "mean": np.mean,
    "var": np.var,
    "std": np.std,
}
# Short, odd and long rows; those of a cluster and beyond it; short and long columns; empty ones.
SHAPES = [((300, 8), 1), ((9, 1001), 1), ((3, 9000), 1), ((2, 40001), 1), ((1, 450000), 1)]
SHAPES += [((50, 70), 0), ((9000, 5), 0), ((2100, 40), 0), ((5, 9, 16), 1)]
SHAPES += [((40, 1), 1), ((4, 0), 1), ((0, 4), 1)]


def normal(shape, dtype, scale=3, mean=0):
    return (np.random.default_rng(0).standard_normal(shape) * scale + mean).astype(dtype)


def close(found, wanted, dtype, ulps=8):
    """To the rounding of a narrow type, or to a few last places of the largest value."""
    found = get(found)
    assert (found.dtype, found.shape) == (dtype, wanted.shape)
    eps = float(finfo(dtype).eps)
    noise = ulps * min(eps, 2.0**-23)
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    atol = noise * largest + float(finfo(dtype).smallest_subnormal)
    np.testing.assert_allclose(found.astype("f8"), wanted, rtol=eps / 2 + noise, atol=atol)


@pytest.mark.parametrize(
    ("name", "dtype"), sampled([*REFERENCES], ["f4", bfloat16, "f2", "f8", "i4"])
)
def test_every_shape_agrees_with_float64(name, dtype):
    for shape, axis in SHAPES:
        x = normal(shape, dtype, mean=1)
        stored = x.dtype if x.dtype.kind != "i" else np.dtype("f8")
        found = getattr(wf, name)(put(x), axis=axis)
        close(found, REFERENCES[name](x.astype("f8"), axis), stored, 2000 if stored == "f8" else 8)


@pytest.mark.parametrize("length", [5, 30000])
@pytest.mark.parametrize("name", REFERENCES)
def test_infinities_nans_and_huge_values_stay_in_their_lines(name, length):
    x = normal((9, length), "f4")
    x[0], x[1, ::2], x[2, 3], x[3, 1], x[4, 1:3] = -np.inf, -np.inf, np.nan, np.inf, np.inf
    x[5, :2], x[6, -1] = (np.inf, -np.inf), np.inf
    if "softmax" in name or name == "logsumexp":
        x[7] *= 1e37
    found, wanted = get(getattr(wf, name)(put(x), axis=1)), REFERENCES[name](x.astype("f8"), 1)
    np.testing.assert_allclose(found, wanted.astype("f4"), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", ["var", "std", "layer_norm"])
def test_a_large_mean_costs_no_digits(name):
    for shape, axis in SHAPES[:7]:
        x = normal(shape, "f4", 1, 1e6)
        close(getattr(wf, name)(put(x), axis=axis), REFERENCES[name](x.astype("f8"), axis), x.dtype)
    x[0] = 0
    close(getattr(wf, name)(put(x), axis=0), REFERENCES[name](x.astype("f8"), 0), x.dtype)


@pytest.mark.parametrize("longest", [40, 90000])
@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp"])
def test_segments(name, longest):
    offsets = np.cumsum([3, 0, 1, 17, longest, 0, longest // 7, 2])
    x = normal(offsets[-1] + 4, "f4")
    for starts, ends in ((offsets[:-1], offsets[1:]), (offsets[:-1:2], offsets[1::2])):
        parts = [
            REFERENCES[name](x[a:b].astype("f8"), 0) for a, b in zip(starts, ends, strict=True)
        ]
        wanted = np.array(parts) if name == "logsumexp" else np.zeros(x.size)
        for a, b, part in zip(starts, ends, parts, strict=True):
            if name != "logsumexp":
                wanted[a:b] = part
        given = put(offsets) if starts.size + 1 == offsets.size else (put(starts), put(ends))
        close(getattr(wf, name)(put(x), offsets=given), wanted, x.dtype)


def test_weights_lie_along_the_axes_or_broadcast():
    x, weight, bias = normal((6, 5, 6), "f4"), normal(6, "f4", 1), normal((5, 1), "f4", 2)
    exact = x.astype("f8")
    close(wf.rms_norm(put(x), put(weight)), REFERENCES["rms_norm"](exact, -1) * weight, x.dtype)
    found = wf.layer_norm(put(x), put(weight), put(bias), axis=0)
    close(found, layer_norm(exact, 0) * weight[:, None, None] + bias, x.dtype)
    found = wf.layer_norm(put(x), None, put(x[0]), axis=(1, 2), eps=1e-5)
    close(found, layer_norm(exact, (1, 2)) + x[0], x.dtype)
    with pytest.raises(
        ValueError, match=r"`weight` has the shape \(5,\), which does not broadcast"
    ):
        wf.rms_norm(put(x), put(weight[:5]))
    with pytest.raises(TypeError, match="softmax needs real numbers, not complex64"):
        wf.softmax(put(x.astype("c8")))


def test_in_place():
    for shape, axis in SHAPES[:7]:
        host = normal(shape, "f4")
        x = put(host)
        assert wf.softmax(x, axis, out=x) is x
        same(x, get(wf.softmax(put(host), axis)))


@each_library
@pytest.mark.parametrize(
    ("name", "dtype"), sampled(["mean", "var", "std"], ["f4", "i2", "c8", "?"])
)
@given(data=st.data())
def test_statistics_are_numpys(library, name, dtype, data):
    sample = data.draw(samples(library, dtype))
    options = {"axis": data.draw(any_axes(sample.host.ndim)), "keepdims": data.draw(st.booleans())}
    if name != "mean":
        options["ddof"] = data.draw(st.sampled_from([0, 1, 2.5]))
    wanted = getattr(np, name)(sample.host.astype("c16" if dtype == "c8" else "f8"), **options)
    with sample.on(library) as x:
        same(
            getattr(wf, name)(x, **options),
            wanted.astype(getattr(np, name)(np.ones(1, dtype)).dtype),
            1e-5,
        )


def test_numpys_other_arguments():
    x, mask = normal((40, 30), "f4"), normal(30, "f4") > 0
    x[:, ~mask] = np.nan
    for name in ("mean", "var"):
        for axis in (0, 1, None):
            same(
                getattr(wf, name)(put(x), axis, where=put(mask)),
                getattr(np, name)(x, axis, where=mask),
                1e-5,
            )
    x = normal((40, 30), "f4")
    center = x[:, 3:4].copy()
    same(
        wf.var(put(x), 1, mean=put(center), correction=1),
        np.var(x, 1, mean=center, correction=1),
        1e-5,
    )
    same(wf.mean(put(x), 0, np.float64), np.mean(x, 0, np.float64), 1e-14)
    out = put(np.zeros(40, "f8"))
    assert wf.std(put(x), 1, out=out) is out
    same(out, np.std(x.astype("f8"), 1), 1e-14)
    with pytest.raises(ValueError, match="ddof or correction"):
        wf.var(put(x), ddof=1, correction=1)
    with pytest.raises(TypeError, match="`where` holds float32"):
        wf.mean(put(x), where=put(x))


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_errors_are_no_larger_than_pytorchs(torch, dtype):
    functional = torch.nn.functional
    peers = {
        "softmax": lambda x: x.softmax(-1),
        "log_softmax": lambda x: x.log_softmax(-1),
        "logsumexp": lambda x: x.logsumexp(-1),
        "rms_norm": lambda x: functional.rms_norm(x, x.shape[-1:], eps=1e-6),
        "layer_norm": lambda x: functional.layer_norm(x, x.shape[-1:]),
        "var": lambda x: x.var(-1, correction=0),
    }
    torch.manual_seed(0)
    for length in (100, 4096, 200_000):
        for scale, mean in ((1, 0), (30, 0), (1, 1e6)):
            x = (torch.randn(256, length, device="cuda") * scale + mean).to(getattr(torch, dtype))
            for name, peer in peers.items():
                exact = peer(x.double())
                ours, theirs = (
                    (y - exact).norm().item() for y in (getattr(wf, name)(x, axis=-1), peer(x))
                )
                # Either may have the luck in the last place.
                slack = 2.0**-23 * exact.norm().item()
                assert ours <= 1.05 * theirs + slack, (name, length, scale, mean)
