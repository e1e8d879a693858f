"""Draws a token for each sequence from a language model's logits, by top-k and then top-p."""

import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

import warpfold as wf

# With WARPFOLD_SIMULATE=sm_90 it needs no GPU: NumPy's arrays serve, and nothing is timed.
SIMULATED = bool(os.environ.get("WARPFOLD_SIMULATE"))
VOCABULARY, K, P, TEMPERATURE = 5_000 if SIMULATED else 151_936, 50, 0.9, 0.8


def sample(logits: Any, chance: Any) -> Any:
    """`chance` has a uniform random number from 0 to 1 for each row."""
    best, tokens = wf.topk(logits, K)
    weights = wf.reduce_map(
        {"x": best, "heat": TEMPERATURE}, {"top": np.maximum}, "exp((x - top) / heat)"
    )
    # A token stays if those before it have less than P of the mass. The last that starts below the
    # drawn share of what stays is the answer.
    return wf.reduce_map(
        {"w": weights, "through": wf.cumsum(weights, 1), "token": tokens, "p": P},
        {
            "total": (np.maximum, "through"),
            "kept": (np.maximum, "through - w < p * total ? through : 0"),
            "drawn": (np.maximum, "position == 0 || through - w < chance * kept ? position : 0"),
            "answer": (np.maximum, "position == drawn ? token : 0"),
        },
        per_line={"chance": chance},
    )


def sample_in_torch(logits: Any, chance: Any) -> Any:
    best, tokens = logits.topk(K)
    weights = (best / TEMPERATURE).softmax(1)
    starts = weights.cumsum(1) - weights
    kept = (weights * (starts < P)).sum(1)
    drawn = (starts < (chance * kept)[:, None]).sum(1, keepdim=True) - 1
    return tokens.gather(1, drawn.clamp(min=0))[:, 0]


def replayed(function: Callable[..., Any], *inputs: Any) -> tuple[Any, float]:
    """The result of a CUDA graph of the call, and the microseconds of one replay."""
    torch = importlib.import_module("torch")
    function(*inputs)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        result = function(*inputs)
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    graph.replay()
    start.record()
    for _ in range(100):
        graph.replay()
    stop.record()
    stop.synchronize()
    return result.cpu().numpy(), start.elapsed_time(stop) * 10


random = np.random.default_rng(0)
draws = {}
for batch in 1, 96:
    logits = 2 * random.standard_normal((batch, VOCABULARY), np.float32)
    chance = random.random(batch, np.float32)
    if SIMULATED:
        drawn = sample(logits, chance)
    else:
        inputs = [importlib.import_module("torch").from_numpy(x).cuda() for x in (logits, chance)]
        (drawn, ours), (theirs, peer) = (replayed(f, *inputs) for f in (sample, sample_in_torch))
        assert np.array_equal(drawn, theirs)
        print(f"a batch of {batch}: {ours:.0f} us, and {peer:.0f} us in PyTorch")
    draws[batch] = logits, chance, drawn
    print(f"the first of {batch} sequences goes on with token {drawn[0]}")
