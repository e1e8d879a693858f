"""h[t] = a[t] * h[t - 1] + b[t], as in a state-space model: a scan, whose gradient is a scan."""

from typing import Any

import torch

import warpfold as wf
import warpfold.torch

Step = tuple[float, float]


def compose(first: Step, then: Step) -> Step:
    """Two steps of the form h -> a * h + b are one such step."""
    return first[0] * then[0], first[1] * then[0] + then[1]


def backward(grad: Any, h: Any, a: Any, b: Any, start: Any) -> tuple[Any, ...]:
    """The gradient of each state is the same recurrence, from the last step to the first."""
    next_a = a.roll(-1, 1)
    of_h = wf.scan(compose, (next_a, grad), axis=1, reverse=True, finish=lambda step: step[1])
    previous_h = torch.cat([start[:, None], h[:, :-1]], 1)
    return of_h * previous_h, of_h, of_h[:, 0] * a[:, 0]


@warpfold.torch.with_backward(backward)
def recurrence(a: Any, b: Any, start: Any) -> Any:
    return wf.scan(compose, (a, b), axis=1, init=(1.0, start), finish=lambda step: step[1])


device = "cuda" if torch.cuda.is_available() else "cpu"  # The simulator takes CPU tensors.
batch, time, width = 4, 256, 64
a, b = (torch.rand(batch, time, width, device=device, requires_grad=True) for _ in range(2))
start = torch.rand(batch, width, device=device, requires_grad=True)
h = torch.compile(recurrence, fullgraph=True)(a, b, start)
gradients = torch.autograd.grad(h.sum(), (a, b, start))

states = [start]
for t in range(time):
    states.append(a[:, t] * states[-1] + b[:, t])
looped = torch.stack(states[1:], 1)
torch.testing.assert_close(h, looped)
torch.testing.assert_close(gradients, torch.autograd.grad(looped.sum(), (a, b, start)))
print(f"the states and gradients of {time} steps agree with a loop's")
