"""warpfold.torch against finite differences, and under the compiler."""

import numpy as np
import pytest
from arrays import SIMULATED
from framework_calls import inputs

pytestmark = [pytest.mark.frameworks, pytest.mark.filterwarnings("ignore::DeprecationWarning")]
DEVICE = "cpu" if SIMULATED else "cuda"

# Each takes the module, a matrix, labels of which some are outside three groups, and offsets.
FUNCTIONS = {
    "sum": lambda wt, x, _, __: wt.sum(x, 1),
    "masked sum": lambda wt, x, _, __: wt.sum(x, where=x[0] > 1, keepdims=True, initial=2),
    "grouped sum": lambda wt, x, labels, _: wt.sum(x, labels=labels, groups=3),
    "sum of segments": lambda wt, x, _, offsets: wt.sum(x.T, 1, offsets=offsets),
    "mean": lambda wt, x, _, __: wt.mean(x, 0),
    "masked mean": lambda wt, x, _, __: wt.mean(x, (0, 1), where=x > 0.1),
    "grouped mean": lambda wt, x, labels, _: wt.mean(x, labels=labels, groups=3),
    "var": lambda wt, x, _, __: wt.var(x, 1, ddof=1),
    "masked std": lambda wt, x, _, __: wt.std(x, where=x > 0.1),
    "prod": lambda wt, x, _, __: wt.prod(x, 1, initial=2),
    "prod of segments": lambda wt, x, _, offsets: wt.prod(x[:, 0], offsets=offsets),
    "min": lambda wt, x, _, __: wt.min(x, 0),
    "grouped max": lambda wt, x, labels, _: wt.max(x, labels=labels, groups=3),
    "cumsum": lambda wt, x, _, __: wt.cumsum(x),
    "cumsum of segments": lambda wt, x, _, offsets: wt.cumsum(x, offsets=offsets),
    "sort": lambda wt, x, _, __: wt.sort(x, 0, descending=True, values=x * x)[1],
    "sort of segments": lambda wt, x, _, offsets: wt.sort(x[:, 0], offsets=offsets),
    "topk": lambda wt, x, _, __: wt.topk(x, 2).values,
    "topk of segments": lambda wt, x, _, offsets: wt.topk(x[:, 1], 2, offsets=offsets).values,
    "softmax": lambda wt, x, _, __: wt.softmax(x),
    "softmax of segments": lambda wt, x, _, offsets: wt.softmax(x[:, 0], offsets=offsets),
    "log_softmax": lambda wt, x, _, __: wt.log_softmax(x, 0),
    "logsumexp": lambda wt, x, _, __: wt.logsumexp(x, 1),
    "logsumexp of segments": lambda wt, x, _, o: wt.logsumexp(x[:, 0], offsets=o[2:]),
    "rms_norm": lambda wt, x, _, __: wt.rms_norm(x, x[1]),
    "rms_norm of columns": lambda wt, x, _, __: wt.rms_norm(x, x[:, 1], axis=0),
    "layer_norm": lambda wt, x, _, __: wt.layer_norm(x, x[0], x[1:2] * 2),
    "bare layer_norm": lambda wt, x, _, __: wt.layer_norm(x, axis=(0, 1)),
}
each_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


@pytest.fixture
def wt(torch):
    import warpfold.torch

    torch.compiler.reset()
    return warpfold.torch


@pytest.fixture
def given(torch):
    def make(*sizes):
        x, *others = (torch.tensor(x, device=DEVICE) for x in inputs(*sizes))
        return x.double().requires_grad_(), *others

    return make


def gradient(function, x, *others):
    import torch

    y = function(x, *others)
    weights = torch.arange(y.numel(), device=DEVICE).reshape(y.shape).sin().to(y.dtype)
    return y, torch.autograd.grad(y, x, weights)[0]


@each_function
def test_gradcheck(torch, wt, given, function):
    x, *others = given(5, 4)
    assert torch.autograd.gradcheck(lambda x: function(wt, x, *others), x, fast_mode=SIMULATED)


@each_function
def test_compiled_for_any_size(torch, wt, given, function):
    def eager(*arguments):
        return function(wt, *arguments)

    compiled = torch.compile(eager, fullgraph=True, dynamic=True, backend="aot_eager")
    for sizes in (6, 9), (7, 11):
        found, wanted = (gradient(each, *given(*sizes)) for each in (compiled, eager))
        torch.testing.assert_close(found, wanted)


@pytest.mark.parametrize("name", ["sum", "var", "softmax", "rms_norm", "grouped max", "topk"])
def test_a_gradient_for_each_example(torch, wt, given, name):
    _, *others = given()
    batch = torch.stack([given(6, 9, seed)[0].detach() for seed in range(3)])

    def loss(x):
        return FUNCTIONS[name](wt, x, *others).sin().sum()

    wanted = [torch.autograd.grad(loss(x), x)[0] for x in map(torch.Tensor.requires_grad_, batch)]
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss))(batch), torch.stack(wanted))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_narrower_floats_get_pytorchs_gradients_and_the_same_bits_again(torch, wt, given, dtype):
    layers = torch.nn.functional
    x = (given(40, 300)[0].detach().sin() * 3).to(getattr(torch, dtype)).requires_grad_()
    for ours, theirs in (
        (wt.softmax, lambda x: x.softmax(-1)),
        (lambda x: wt.rms_norm(x, x[0]), lambda x: layers.rms_norm(x, (300,), x[0], 1e-6)),
        (
            lambda x: wt.layer_norm(x, x[0], x[1]),
            lambda x: layers.layer_norm(x, (300,), x[0], x[1]),
        ),
        (lambda x: wt.var(x, 0), lambda x: x.var(0, correction=0)),
        (lambda x: wt.max(x, 1), lambda x: x.amax(1)),
    ):
        found, exact = (
            gradient(ours, x)[1],
            gradient(theirs, x.detach().double().requires_grad_())[1],
        )
        error = 8 * torch.finfo(x.dtype).eps * exact.abs().max().item()
        torch.testing.assert_close(found.double(), exact, rtol=0, atol=error)
        assert torch.equal(found, gradient(ours, x)[1])


def test_a_product_has_a_gradient_at_zeros(torch, wt):
    x = torch.tensor([[2.0, 0, 3], [0, 0, 5], [1, 2, 4]], device=DEVICE, requires_grad=True)
    wt.prod(x, 1).sum().backward()
    assert x.grad.tolist() == [[0, 6, 0], [0, 0, 0], [8, 4, 2]]


def test_a_function_of_several_results_can_have_a_backward(torch, wt, given):
    import warpfold as wf

    def backward(grads, results, x, *, power):
        return grads[0] * power * results[0] / x - grads[1]

    @wt.with_backward(backward)
    def both(x, *, power):
        return wf.transform(np.power, x, power), wf.transform("-a", x)

    assert torch.autograd.gradcheck(lambda x: both(x * x + 1, power=3), given(2, 3)[0])


def test_what_has_no_gradient_is_refused(torch, wt, given):
    x, _, offsets = given()
    with pytest.raises(TypeError, match="no `out`"):
        wt.sum(x, out=x[0, 0])
    with pytest.raises(TypeError, match="real numbers"):
        wt.mean(x * 1j)
    with pytest.raises(TypeError, match="one array"):
        wt.sum(x, offsets=(offsets, offsets))
    (first,) = torch.autograd.grad(wt.var(x), x, create_graph=True)
    with pytest.raises(RuntimeError, match="second order"):
        (first + x).sum().backward()
