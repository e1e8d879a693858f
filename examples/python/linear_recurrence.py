"""h[t] = a[t] * h[t - 1] + b[t], as in a state-space model, as one scan along time."""

import torch

import warpfold as wf

Step = tuple[float, float]


def compose(first: Step, then: Step) -> Step:
    """Two steps of the form h -> a * h + b are one such step."""
    return first[0] * then[0], first[1] * then[0] + then[1]


batch, time, width = 8, 1024, 256
a, b = torch.rand(2, batch, time, width, device="cuda")
state = torch.rand(batch, width, device="cuda")
h = wf.scan(compose, (a, b), axis=1, init=(1.0, state), finish=lambda step: step[1])

for t in range(time):
    state = a[:, t] * state + b[:, t]
torch.testing.assert_close(h[:, -1], state)
print(f"the states after {time} steps agree with a loop's")
