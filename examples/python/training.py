"""Trains a compiled classifier of sets with our norm, softmax and sum, and with PyTorch's."""

import time
from collections.abc import Callable
from typing import Any

import torch

import warpfold.torch as wt

device = "cuda" if torch.cuda.is_available() else "cpu"  # The simulator takes CPU tensors.
items, sets, width, steps = (2**18, 4096, 256, 40) if device == "cuda" else (256, 32, 16, 12)
CLASSES = 8

torch.manual_seed(0)
classes = torch.randint(CLASSES, (sets,), device=device)
owners = torch.randint(sets, (items,), device=device)
features = torch.randn(items, width, device=device)
features += torch.randn(CLASSES, width, device=device)[classes[owners]] / 8


def ours(x: Any, gain: Any) -> Any:
    return wt.sum(wt.softmax(wt.rms_norm(x, gain)), labels=owners, groups=sets)


def pytorchs(x: Any, gain: Any) -> Any:
    shares = torch.nn.functional.rms_norm(x, (width,), gain, 1e-6).softmax(-1)
    return shares.new_zeros(sets, width).index_add(0, owners, shares)


def train(pool: Callable[[Any, Any], Any]) -> tuple[list[float], float]:
    """The losses, and the median seconds of a step."""
    torch.manual_seed(1)
    embed, classify = (torch.nn.Linear(width, n, device=device) for n in (width, CLASSES))
    gain = torch.ones(width, device=device, requires_grad=True)
    optimiser = torch.optim.Adam([*embed.parameters(), *classify.parameters(), gain], 0.01)

    @torch.compile(fullgraph=True)  # type: ignore[untyped-decorator]
    def loss_of(x: Any) -> Any:
        return torch.nn.functional.cross_entropy(classify(pool(embed(x), gain)), classes)

    losses, times = [], []
    for _ in range(steps):
        began = time.perf_counter()
        optimiser.zero_grad()
        loss = loss_of(features)
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
        times.append(time.perf_counter() - began)
    return losses, sorted(times)[steps // 2]


runs = {"Warpfold": train(ours), "PyTorch": train(pytorchs)}
for name, (losses, seconds) in runs.items():
    print(f"{name}: loss {losses[0]:.4f} to {losses[-1]:.4f}, {seconds * 1e3:.2f} ms a step")
