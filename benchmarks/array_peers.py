"""Times CuPy and PyTorch on the problem of a row, between device events."""

import importlib
import statistics
from collections.abc import Callable
from typing import Any

RUNS = 21


def time_cupy(problem: dict[str, Any]) -> float:
    cupy = importlib.import_module("cupy")
    items = (cupy.random.rand(*problem["shape"], dtype="float32") * 1000).astype(
        problem["dtype"], order="F" if problem["column_major"] else "C"
    )
    reduce = getattr(items, problem["function"])
    axes = tuple(problem["axes"])
    out = reduce(axis=axes)
    return median_microseconds(
        lambda: reduce(axis=axes, out=out), cupy.cuda.Event, cupy.cuda.get_elapsed_time
    )


def torch_work(torch: Any, problem: dict[str, Any]) -> Callable[[], object]:
    if problem["function"] == "nonzero":
        mask = torch.rand(problem["shape"], device="cuda") < 0.5
        return lambda: mask.nonzero()
    if problem["function"] == "searchsorted":
        haystack = torch.rand(problem["count"], device="cuda").sort().values
        needles = torch.rand(problem["needles"], device="cuda")
        return lambda: torch.searchsorted(haystack, needles)
    if problem["function"] == "sort":
        rows = torch.rand(problem["shape"], device="cuda")
        return lambda: rows.sort(stable=True)
    if problem["function"] == "topk":
        keys = torch.rand(problem["count"], device="cuda")
        return lambda: keys.topk(problem["k"])

    shape, axes = problem["shape"], problem["axes"]
    order = list(range(len(shape)))[:: -1 if problem["column_major"] else 1]
    items = torch.rand([shape[d] for d in order], device="cuda") * 1000
    items = items.to(getattr(torch, problem["dtype"])).permute(order)
    if problem["function"] == "sum":
        return lambda: items.sum(axes)
    # Its argmax takes one axis.
    last = list(range(-len(axes), 0))
    return lambda: items.movedim(axes, last).flatten(last[0]).argmax(-1)


def time_torch(problem: dict[str, Any]) -> float:
    torch = importlib.import_module("torch")
    return median_microseconds(
        torch_work(torch, problem),
        lambda: torch.cuda.Event(enable_timing=True),
        torch.cuda.Event.elapsed_time,
    )


def median_microseconds(
    work: Callable[[], object],
    make_event: Callable[[], Any],
    milliseconds: Callable[[Any, Any], float],
) -> float:
    start, stop = make_event(), make_event()
    times = []
    for _ in range(1 + RUNS):
        start.record()
        work()
        stop.record()
        stop.synchronize()
        times.append(milliseconds(start, stop) * 1e3)
    return statistics.median(times[1:])


PEERS = {"cupy": time_cupy, "torch": time_torch}
