"""Ordinary calls on which an array library is easily slow, through the Python package."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from job_rows import Work, copy_bandwidth, medians

Row = dict[str, Any]


class Case(NamedTuple):
    inputs: list[Any]
    ours: Work
    theirs: Work
    target: list[Any]


def half_rows(torch: Any, wf: Any) -> Case:
    x = torch.rand(32_768, 5120, device="cuda").bfloat16()
    return Case([x], lambda: wf.sum(x, 1), lambda: x.sum(1), ["floor", 1 / 0.85])


def transposed(torch: Any, wf: Any) -> Case:
    x, y = torch.rand(2, 10**4, 10**4, device="cuda")
    return Case(
        [x, y], lambda: wf.transform(wf.OpKind.PLUS, x, y.T), lambda: x + y.T, ["floor", 1 / 0.8]
    )


def broadcast(torch: Any, wf: Any) -> Case:
    x = torch.rand(32_768, 5120, device="cuda").bfloat16()
    row, times = x[0].clone(), wf.OpKind.MULTIPLIES
    return Case([x], lambda: wf.transform(times, x, row), lambda: x * row, ["floor", 1 / 0.85])


def nonzero(torch: Any, wf: Any) -> Case:
    mask = torch.rand(4 * 10**8, device="cuda") < 0.001
    return Case([mask], lambda: wf.argwhere(mask), mask.nonzero, ["torch", 0.5])


def search(torch: Any, wf: Any) -> Case:
    x, needles = torch.rand(2, 5 * 10**7, device="cuda")
    x = x.sort().values
    return Case(
        [x, needles],
        lambda: wf.searchsorted(x, needles),
        lambda: torch.searchsorted(x, needles),
        ["torch", 0.8],
    )


def recurrence(torch: Any, wf: Any) -> Case:
    """PyTorch has no such scan. With factors of one, it is a running sum."""
    b = torch.rand(8, 4096, 2048, device="cuda")
    a, compose = torch.ones_like(b), "{a.f0 * b.f0, a.f1 * b.f0 + b.f1}"
    return Case(
        [a, b],
        lambda: wf.scan(compose, (a, b), 1, finish="a.f1"),
        lambda: b.cumsum(1),
        ["floor", 1 / 0.7],
    )


def cliff_rows(wanted: Callable[[str], object]) -> Iterator[Row]:
    for make in half_rows, transposed, broadcast, nonzero, search, recurrence:
        if not wanted(name := f"cliffs/{make.__name__.replace('_', '-')}"):
            continue
        torch, wf = map(importlib.import_module, ("torch", "warpfold"))
        torch.manual_seed(0)
        case = make(torch, wf)
        times = medians(torch, {"ours": case.ours, "torch": case.theirs})
        found = case.ours()
        times["floor"] = sum(x.nbytes for x in (*case.inputs, found)) / copy_bandwidth(torch)
        error = max(torch.finfo(found.dtype).eps, 1e-4) if found.is_floating_point() else 0
        right = torch.allclose(found, case.theirs(), error, 0)
        yield {"name": name, "microseconds": times, "targets": [case.target], "right": right}
