"""A program that uses what release 0.3 added for PyTorch, and a call that it exported."""

from typing import Any

import torch

import warpfold as wf
import warpfold.torch as wt

RECIPE = (
    '{"format": 1, "function": "transform", "arguments": {"op": ["operator", "a + b + state", n'
    'ull, false, null, ["tuple", ["object", "gAWVCAAAAAAAAABDBAAAoECULg=="], ["object", "gAWVNw'
    'AAAAAAAACMBW51bXB5lIwFZHR5cGWUk5SMAmY0lImIh5RSlChLA4wBPJROTk5K/////0r/////SwB0lGIu"], 4], '
    '["list"]], "inputs": ["tuple", {"array": 0}, {"size": 0}], "dtype": ["object", "gAWVFQAAAA'
    'AAAACMBW51bXB5lIwHZmxvYXQzMpSTlC4="]}}'
)


@wt.with_backward(lambda grad, _, x, *, by: grad * by, keeps_inputs=False, keeps_result=False)
def scaled(x: Any, *, by: float) -> Any:
    return wf.transform("a * b", x, by)


def main(device: str) -> None:
    x = torch.tensor([[1.0, 5.0], [3.0, 2.0]], device=device, requires_grad=True)
    labels = torch.tensor([1, 1], device=device)
    total = wt.sum(wt.max(scaled(x, by=2), labels=labels, groups=2)) + wt.topk(x, 1).values.sum()
    total.backward()
    assert x.grad.tolist() == [[0, 3], [3, 0]]
    for function in wt.softmax, wt.log_softmax, wt.rms_norm, wt.layer_norm, wt.sort:
        assert function(x).requires_grad
    for function in wt.mean, wt.var, wt.std, wt.prod, wt.min, wt.cumsum, wt.logsumexp:
        assert function(x, 1).requires_grad

    (found,) = torch.ops.warpfold.call(RECIPE, [x.detach()], [3])
    assert found.tolist() == [[9, 13], [11, 10]]
