"""The top-level functions under jax.jit and jax.vmap. On the simulator, JAX's CPU stands in."""

import os

import numpy as np
import pytest
from arrays import SIMULATED, get, put
from framework_calls import CALLS, arrays_of, inputs

import warpfold as wf

pytestmark = pytest.mark.frameworks
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@pytest.fixture
def jax():
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = "cpu" if SIMULATED else "cuda"
    import jax

    return jax


def eagerly(call, arguments):
    return [get(x) for x in arrays_of(call(*map(put, arguments)))]


def agree(found, wanted):
    for ours, theirs in zip(arrays_of(found), wanted, strict=True):
        np.testing.assert_allclose(np.asarray(ours), theirs, 1e-5, 1e-6)


@each_call
def test_jit(jax, call):
    compiled = jax.jit(call)
    for seed in range(2):
        agree(compiled(*inputs(seed=seed)), eagerly(call, inputs(seed=seed)))


@each_call
@pytest.mark.parametrize("batched_labels", [False, True])
def test_vmap(jax, call, batched_labels):
    examples = [inputs(seed=seed) for seed in range(3)]
    x, labels, offsets = (np.stack(each, -1) for each in zip(*examples, strict=True))
    if not batched_labels:
        labels, offsets = examples[0][1:]
        examples = [(each[0], labels, offsets) for each in examples]
    axes = (2, 1, 1) if batched_labels else (2, None, None)
    wanted = zip(*(eagerly(call, each) for each in examples), strict=True)
    agree(jax.jit(jax.vmap(call, axes))(x, labels, offsets), [*map(np.stack, wanted)])


def test_a_batch_is_one_custom_call_and_no_callback(jax):
    x = np.stack([inputs()[0]] * 4).reshape(2, 2, 6, 9)
    text = jax.jit(jax.vmap(jax.vmap(wf.softmax))).lower(x).as_text()
    assert text.count("custom_call") == 1 and "callback" not in text and "while" not in text


def test_a_large_call_in_a_loop(jax):
    x = np.random.default_rng(0).integers(0, 9, 200_000).astype("f4")

    def step(x, _):
        return wf.sort(x)[::-1] + 1, wf.cumsum(x)[-1]

    last, totals = jax.jit(lambda x: jax.lax.scan(step, x, length=3))(x)
    agree((last, totals), [np.sort(x)[::-1] + 3, x.sum() + np.arange(3) * x.size])


def test_wide_results_are_refused_unless_jax_holds_them(jax):
    labels = inputs()[1]
    with pytest.raises(TypeError, match="jax_enable_x64"):
        jax.jit(wf.sum)(labels)
    assert jax.jit(lambda x: wf.sum(x, dtype="i4"))(labels) == labels.sum()
    with jax.enable_x64(True):
        assert jax.jit(wf.sum)(labels).dtype == np.int64


def test_what_cannot_be_traced_is_an_error(jax):
    x = inputs()[0]
    with pytest.raises(RuntimeError, match="Give `size`"):
        jax.jit(wf.nonzero)(x)
    with pytest.raises(TypeError, match="cannot capture an array"):
        jax.jit(lambda x, table: wf.transform(lambda a: a + table[0], x))(x, x[0])
    with pytest.raises(ValueError, match="read-only"):
        jax.jit(lambda x: wf.cumsum(x, 0, out=x))(x)
    with pytest.raises(ValueError, match="cannot be differentiated"):
        jax.grad(wf.sum)(x)
