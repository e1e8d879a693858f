"""Reduce by labels, rows in segments, unique, bincount and order-free sums, beside PyTorch."""

import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from job_rows import copy_bandwidth, medians

ITEMS = 10**8
Row = dict[str, Any]


def near(torch: Any, found: Any, exact: Any) -> bool:
    """As near as float32 sums come."""
    return bool(
        torch.allclose(found.double(), exact.double(), 1e-4, 1e-4 * exact.abs().max().item())
    )


def labelled(torch: Any, wf: Any, groups: int, kind: str, shape: tuple[int, ...] = (ITEMS,)) -> Row:
    """`kind` is a "sum", one with repeatable bits "waived", a "max", or a sum of "integers"."""
    x = torch.randn(shape, device="cuda")
    x = (x * 100).int() if kind == "integers" else x
    labels = torch.randint(groups, shape[:1], device="cuda", dtype=torch.int32)
    skewed = labels.where(torch.rand(shape[0], device="cuda") < 0.5, groups // 3)
    out, op = (
        x.new_empty(groups, *shape[1:]),
        wf.OpKind.MAXIMUM if kind == "max" else wf.OpKind.PLUS,
    )

    def ours(labels: Any) -> Any:
        return wf.reduce(
            op, x, labels=labels, groups=groups, init=0, out=out, deterministic=kind != "waived"
        )

    def theirs(x: Any, labels: Any, deterministic: bool = False) -> Any:
        zeros = x.new_zeros(out.shape)
        torch.use_deterministic_algorithms(deterministic)
        result = (
            zeros.index_reduce_(0, labels, x, "amax")
            if kind == "max"
            else zeros.index_add_(0, labels, x)
        )
        torch.use_deterministic_algorithms(False)
        return result

    contenders: dict[str, Callable[[], Any]] = {
        "ours": lambda: ours(labels),
        "skewed": lambda: ours(skewed),
    }
    target = ["floor", 1 / 0.55 if x.dim() > 1 else 1 / 0.45]
    if groups > 10**4 and x.dim() == 1:
        peer = "torch, deterministic" if kind == "sum" else "torch, atomics"
        contenders[peer] = lambda: theirs(x, labels, kind == "sum")
        target = [peer, 0.15 if kind == "sum" else 1.0]
    times = medians(torch, contenders)
    times["floor"] = (x.nbytes + labels.nbytes + out.nbytes) / copy_bandwidth(torch)
    right = all(near(torch, ours(each), theirs(x.double(), each)) for each in (labels, skewed))
    return {"microseconds": times, "targets": [target], "right": right}


def segments(torch: Any, wf: Any, rows: int, features: int, count: int) -> Row:
    x = torch.randn(rows, features, device="cuda")
    offsets = torch.randint(rows, (count + 1,), device="cuda").sort()[0]
    offsets[0], offsets[-1] = 0, rows

    def ours() -> Any:
        return wf.reduce(wf.OpKind.PLUS, x, offsets=offsets)

    def theirs() -> Any:
        return torch.segment_reduce(x, "sum", offsets=offsets, unsafe=True)

    times = medians(torch, {"ours": ours, "torch": theirs})
    times["floor"] = (x.nbytes + ours().nbytes + offsets.nbytes) / copy_bandwidth(torch)
    targets = [["floor", 1 / 0.8], ["torch", 1.03]]
    return {"microseconds": times, "targets": targets, "right": near(torch, ours(), theirs())}


def counted(torch: Any, wf: Any, function: str, distinct: int, target: list[Any]) -> Row:
    """These wait for the size of their result, so both contenders' host time counts."""
    x = torch.randint(distinct, (ITEMS,), device="cuda", dtype=torch.int32)
    if function == "unique":
        x = torch.randint(2**62, (distinct,), device="cuda")[x]
    ours, theirs = (functools.partial(getattr(library, function), x) for library in (wf, torch))
    times = medians(torch, {"ours": ours, "torch": theirs})
    times["floor"] = (x.nbytes + ours().nbytes) / copy_bandwidth(torch)
    return {"microseconds": times, "targets": [target], "right": torch.equal(ours(), theirs())}


def order_free(
    torch: Any, wf: Any, shape: tuple[int, ...], axis: int | None, longest: int = 0
) -> Row:
    x, offsets = torch.randn(shape, device="cuda"), None
    if longest:
        offsets = torch.randint(ITEMS, (2 * ITEMS // longest,), device="cuda").sort()[0]
        offsets[0], offsets[-1] = 0, ITEMS
    plain = functools.partial(wf.reduce, wf.OpKind.PLUS, x, axis, offsets=offsets)
    ours = functools.partial(plain, order_free=True)
    times = medians(torch, {"ours": ours, "plain": plain})
    times["floor"] = (x.nbytes + ours().nbytes * (3 if longest else 1)) / copy_bandwidth(torch)
    right = near(torch, ours(), plain(dtype=torch.float64))
    return {"microseconds": times, "targets": [["floor", 1 / 0.7]], "right": right}


ROWS: dict[str, tuple[Any, ...]] = {
    **{f"labels/{groups}/sum": (labelled, groups, "sum") for groups in (10, 1000)},
    **{
        f"labels/{groups}/{kind}": (labelled, groups, kind)
        for groups in (10**5, 10**7)
        for kind in ("sum", "waived", "integers", "max")
    },
    "labels/100000/rows-of-64": (labelled, 10**5, "sum", (2**21, 64)),
    "segments/100000/rows-of-64": (segments, 2**21, 64, 10**5),
    "segments/1000000/rows-of-8": (segments, 2**24, 8, 10**6),
    "unique/100": (counted, "unique", 100, ["floor", 1 / 0.45]),
    "unique/10000000": (counted, "unique", 10**7, ["torch", 0.6]),
    "bincount/50000": (counted, "bincount", 50_000, ["torch", 0.4]),
    "bincount/10000000": (counted, "bincount", 10**7, ["torch", 0.7]),
    "order-free/range": (order_free, (ITEMS,), None),
    "order-free/10000x10000/1": (order_free, (10**4, 10**4), 1),
    "order-free/10000x10000/0": (order_free, (10**4, 10**4), 0),
    "order-free/1000000x100/1": (order_free, (10**6, 100), 1),
    "order-free/segments-of-1000": (order_free, (ITEMS,), None, 2000),
    "order-free/segments-of-32": (order_free, (ITEMS,), None, 64),
}


def group_rows(wanted: Callable[[str], object]) -> Iterator[Row]:
    for name, (measure, *arguments) in ROWS.items():
        if not wanted(name := f"groups/{name}"):
            continue
        torch, wf = map(importlib.import_module, ("torch", "warpfold"))
        torch.manual_seed(0)
        row = measure(torch, wf, *arguments) | {"name": name}
        yield row
        times = row["microseconds"]
        if "skewed" in times:
            times = {"ours": times["skewed"], "uniform": times["ours"], "floor": times["floor"]}
            yield row | {
                "name": f"{name}/skewed",
                "microseconds": times,
                "targets": [["uniform", 1.5]],
            }
