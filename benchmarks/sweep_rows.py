"""Ordinary calls from Python, drawn at random, beside PyTorch and CuPy.

A time runs from an idle GPU to the end of the call's work, so host time and allocation count.
"""

import importlib
import itertools
import math
import multiprocessing
import random
import statistics
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

from job_rows import RUNS, Work, copy_bandwidth

CALLS = 300
# From so many bytes on, a call that only streams its input is held to the floor too.
LARGE = 2**28
Row = dict[str, Any]

FLOATS = ["float32", "float32", "float16", "bfloat16", "float64"]
NUMBERS = [*FLOATS, "int32", "int64", "uint8"]
SIZES = {"bool": 1, "uint8": 1, "float16": 2, "bfloat16": 2, "float32": 4, "int32": 4}
STREAMING = {
    "sum": NUMBERS,
    "max": NUMBERS,
    "argmax": NUMBERS,
    "mean": FLOATS,
    "any": ["bool"],
    "cumsum": NUMBERS,
    "add": NUMBERS,
}
OTHERS = {
    "var": FLOATS,
    "softmax": FLOATS,
    "sort": NUMBERS,
    "topk": NUMBERS,
    "nonzero": ["bool", "float32"],
    "searchsorted": ["float32", "int64"],
}


class Call(NamedTuple):
    function: str
    dtype: str
    shape: tuple[int, ...]
    layout: str
    axis: int
    data: str

    @property
    def name(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"{self.function}/{self.dtype}/{shape}/{self.axis}/{self.layout}/{self.data}"


def draw(seed: int) -> Iterator[Call]:
    chance = random.Random(seed)
    for _ in range(CALLS):
        function, dtypes = chance.choice([*(STREAMING | OTHERS).items()])
        dtype = chance.choice(dtypes)
        items = 10 ** chance.uniform(3, 9) / SIZES.get(dtype, 8)
        rank = 1 if function == "searchsorted" else chance.choice([1, 2, 2, 2, 3, 3, 4])
        shares = [chance.random() + 0.05 for _ in range(rank)]
        shape = tuple(max(round(items ** (share / sum(shares))), 2) for share in shares)
        layout = chance.choice(["dense", "dense", "transposed", "sliced"])
        data = chance.choice(["random", "random", "ascending", "tied"])
        plain = function == "searchsorted"
        yield Call(
            function,
            dtype,
            shape,
            "dense" if plain else layout,
            chance.randrange(rank),
            "random" if plain else data,
        )


def make_input(torch: Any, call: Call) -> Any:
    shape = call.shape[::-1] if call.layout == "transposed" else call.shape
    if call.layout == "sliced":
        shape = *shape[:-1], shape[-1] + 1
    count = math.prod(shape)
    values = torch.rand(count, device="cuda")
    if call.data == "ascending":
        values = torch.linspace(0, 1, count, device="cuda")
    if call.data == "tied":
        values = (values * 4).floor_() / 4
    if call.dtype == "bool" or call.function == "nonzero":
        values = values > 0.74
    elif call.dtype not in FLOATS:
        values *= 200
    x = values.to(getattr(torch, call.dtype)).view(shape)
    if call.layout == "transposed":
        return x.permute(*reversed(range(x.dim())))
    return x[..., 1:] if call.layout == "sliced" else x


def contenders(call: Call) -> tuple[dict[str, Work], list[Any], Work]:
    """Each library's form of the call, its inputs, and a result that is as exact as can be."""
    torch, cupy, numpy, wf = map(importlib.import_module, ("torch", "cupy", "numpy", "warpfold"))
    x = y = make_input(torch, call)
    axis, k = call.axis, min(call.shape[call.axis], 10)
    if call.function == "add":
        # The second operand is dense, or is broadcast along the axis.
        broadcast = call.layout == "dense" and x.dim() > 1
        y = (x.narrow(axis, 0, 1) if broadcast else x).clone(memory_format=torch.contiguous_format)
    if call.function == "searchsorted":
        x = x.sort().values

    # Ours, PyTorch's and CuPy's.
    forms: dict[str, tuple[Callable[[Any, Any], Any] | None, ...]] = {
        "max": (lambda x, _: wf.max(x, axis), lambda x, _: x.amax(axis), lambda x, _: x.max(axis)),
        "var": (
            lambda x, _: wf.var(x, axis),
            lambda x, _: x.var(axis, correction=0),
            lambda x, _: x.var(axis),
        ),
        "add": (lambda x, y: wf.transform(numpy.add, x, y), torch.add, cupy.add),
        "softmax": (lambda x, _: wf.softmax(x, axis), lambda x, _: x.softmax(axis), None),
        "sort": (
            lambda x, _: wf.sort(x, axis),
            lambda x, _: x.sort(axis).values,
            lambda x, _: cupy.sort(x, axis),
        ),
        "topk": (
            lambda x, _: wf.topk(x, k, axis).values,
            lambda x, _: x.topk(k, axis).values,
            None,
        ),
        "nonzero": (
            lambda x, _: wf.argwhere(x),
            lambda x, _: x.nonzero(),
            lambda x, _: cupy.argwhere(x),
        ),
        "searchsorted": (wf.searchsorted, torch.searchsorted, cupy.searchsorted),
    }

    def as_method(x: Any, _: Any) -> Any:
        return getattr(x, call.function)(axis)

    named = lambda x, _: getattr(wf, call.function)(x, axis), as_method, as_method
    ours, theirs, in_cupy = forms.get(call.function, named)
    assert ours and theirs
    works: dict[str, Work] = {"ours": lambda: ours(x, y), "torch": lambda: theirs(x, y)}
    if in_cupy and call.dtype != "bfloat16":
        a, b = cupy.from_dlpack(x), cupy.from_dlpack(y)
        works["cupy"] = lambda: in_cupy(a, b)
    inputs = [x, y] if call.function in ("add", "searchsorted") else [x]
    rounds = call.dtype in FLOATS and call.function in ("sum", "cumsum", "mean", "var", "softmax")
    return works, inputs, (lambda: theirs(x.double(), y)) if rounds else works["torch"]


def compile_for(call: Call) -> None:
    """Fills the libraries' caches on disk."""
    for work in contenders(call._replace(shape=tuple(min(n, 9) for n in call.shape)))[0].values():
        work()


def latencies(torch: Any, works: dict[str, Work]) -> dict[str, float]:
    """Medians in microseconds. A contender that takes ten times as long as the best stops early."""
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    times: dict[str, list[float]] = {name: [] for name in works}
    # A call is quicker after one that ran much of the same host code, so none has a fixed place.
    orders = itertools.cycle(itertools.permutations(works.items()))
    for run in range(2 + RUNS):
        for name, work in next(orders):
            if run > 4 and min(times[name]) > 10 * min(map(min, times.values())):
                continue
            start.record()
            work()
            stop.record()
            stop.synchronize()
            times[name].append(start.elapsed_time(stop) * 1e3)
    return {name: statistics.median(taken[2:]) for name, taken in times.items()}


def measure(torch: Any, call: Call) -> Row:
    works, inputs, exact = contenders(call)
    times = latencies(torch, works)
    times["the better peer"] = min(time for name, time in times.items() if name != "ours")
    found = works["ours"]()
    moved = sum(x.nbytes for x in (*inputs, found))
    times["floor"] = moved / copy_bandwidth(torch)
    targets = [["the better peer", 1.05]]
    if call.function in STREAMING and moved >= LARGE:
        targets.append(["floor", 1 / 0.6])
    if found.is_floating_point():
        error = max(torch.finfo(found.dtype).eps * 2, 1e-4)
        # At the edge of the type's range, either may round to infinity.
        most = torch.finfo(found.dtype).max
        wanted = exact().clamp(max=most).to(found.dtype)
        right = torch.allclose(found.clamp(max=most), wanted, error, 1e-6)
    else:
        right = torch.equal(found.long(), exact().long())
    return {"microseconds": times, "targets": targets, "right": bool(right)}


def sweep_rows(wanted: Callable[[str], object], seed: int) -> Iterator[Row]:
    calls = [call for call in draw(seed) if wanted(f"sweep/{call.name}")]
    if not calls:
        return
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(compile_for, calls))
    torch, cupy = map(importlib.import_module, ("torch", "cupy"))
    torch.manual_seed(seed)
    for call in calls:
        row = measure(torch, call)
        if row["microseconds"]["floor"] > 20:
            torch.cuda.empty_cache()
            cupy.get_default_memory_pool().free_all_blocks()
        yield row | {"name": f"sweep/{call.name}"}
