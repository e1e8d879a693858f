"""Whole jobs through the Python package, beside PyTorch's own kernels and torch.compile.

The GPU is kept busy while each call is enqueued, so no contender's host time counts.
"""

import functools
import importlib
import math
import random
import statistics
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

RUNS = 21
BUSY_CYCLES = 800_000
RANDOM_ROWS = 50
Work = Callable[[], Any]


class Job(NamedTuple):
    function: str
    dtype: str
    lines: int
    length: int
    axis: int = 1
    # Also as a user would write it.
    written: bool = False

    @property
    def name(self) -> str:
        shape = (self.lines, self.length) if self.axis else (self.length, self.lines)
        return f"{self.function}/{shape[0]}x{shape[1]}/{self.axis}/{self.dtype}"


LISTED = [
    Job("softmax", "float32", 2**20, 128, written=True),
    Job("softmax", "bfloat16", 32_768, 4096, written=True),
    Job("softmax", "float32", 2048, 131_072, written=True),
    Job("rms_norm", "bfloat16", 32_768, 8192, written=True),
    Job("logsumexp", "bfloat16", 4096, 131_072, written=True),
    Job("var", "float32", 100, 10**6, axis=0),
    Job("softmax", "float32", 2**23, 8),
    Job("softmax", "float32", 512, 2**18),
    Job("softmax", "float32", 8, 2**24),
    Job("softmax", "float32", 2**18, 512, axis=0),
    Job("softmax", "bfloat16", 4096, 32_768, axis=0),
]


def random_jobs() -> Iterator[Job]:
    """Lines from 8 items to 1 MB, in 512 MB of input."""
    chance = random.Random(1)
    for _ in range(RANDOM_ROWS):
        function = chance.choice(
            ["softmax", "log_softmax", "logsumexp", "rms_norm", "layer_norm", "var"]
        )
        dtype, size = chance.choice([("float32", 4), ("bfloat16", 2), ("float16", 2)])
        length = round(8 * (2**17 / size) ** chance.random())
        yield Job(function, dtype, 2**29 // size // length, length)


def medians(torch: Any, contenders: dict[str, Work]) -> dict[str, float]:
    """In microseconds. The contenders take turns."""
    events: dict[str, list[Any]] = {name: [] for name in contenders}
    for _ in range(1 + RUNS):
        for name, work in contenders.items():
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            torch.cuda._sleep(BUSY_CYCLES)
            start.record()
            work()
            stop.record()
            events[name].append((start, stop))
    torch.cuda.synchronize()
    return {
        name: statistics.median(start.elapsed_time(stop) * 1e3 for start, stop in pairs[1:])
        for name, pairs in events.items()
    }


@functools.cache
def copy_bandwidth(torch: Any) -> float:
    source, target = torch.empty(2, 2**30, dtype=torch.uint8, device="cuda").random_()
    return 2**31 / medians(torch, {"copy": lambda: target.copy_(source)})["copy"]


def peer_of(torch: Any, job: Job) -> Callable[[Any, Any], Any]:
    functional, axis, line = torch.nn.functional, job.axis, (job.length,)
    peers: dict[str, Callable[[Any, Any], Any]] = {
        "softmax": lambda x, w: x.softmax(axis),
        "log_softmax": lambda x, w: x.log_softmax(axis),
        "logsumexp": lambda x, w: x.logsumexp(axis),
        "var": lambda x, w: x.var(axis, correction=0),
        "rms_norm": lambda x, w: functional.rms_norm(x, line, w, 1e-6),
        "layer_norm": lambda x, w: functional.layer_norm(x, line, w),
    }
    return peers[job.function]


def as_written(wf: Any, job: Job, x: Any, w: Any) -> dict[str, Work]:
    """The plain formula, with operators in C++ and in Python."""
    add, largest = wf.OpKind.PLUS, wf.OpKind.MAXIMUM

    def exponentials(power: Any, **last: Any) -> Work:
        return lambda: wf.reduce_map(x, {"top": largest, "total": (add, power)}, **last)

    def norm(square: Any, map: Any) -> Work:
        return lambda: wf.reduce_map({"x": x, "w": w}, {"squares": (add, square)}, map)

    if job.function == "rms_norm":
        return {
            "c++": norm("x * x", "x * rsqrt(squares / length + 1e-6f) * w"),
            "python": norm(
                lambda x: x * x,
                lambda x, w, squares, length: x / math.sqrt(squares / length + 1e-6) * w,
            ),
        }
    if job.function == "logsumexp":
        return {
            "c++": exponentials("exp(x - top)", line="top + log(total)"),
            "python": exponentials(
                lambda x, top: math.exp(x - top), line=lambda top, total: top + math.log(total)
            ),
        }
    return {
        "c++": exponentials("exp(x - top)", map="exp(x - top) / total"),
        "python": exponentials(
            lambda x, top: math.exp(x - top), map=lambda x, top, total: math.exp(x - top) / total
        ),
    }


def agrees(torch: Any, found: Any, exact: Any, dtype: Any) -> bool:
    slack = torch.finfo(dtype).eps + 1e-5
    return bool(
        torch.allclose(found.double(), exact, slack, slack * exact.abs().mean().item() + 1e-7)
    )


def dense_rows(torch: Any, wf: Any, job: Job, name: str) -> Iterator[dict[str, Any]]:
    dtype = getattr(torch, job.dtype)
    shape = (job.lines, job.length) if job.axis else (job.length, job.lines)
    x, w = (torch.randn(size, device="cuda", dtype=dtype) for size in (shape, job.length))
    weights = (w,) if job.function.endswith("norm") else ()
    peer = peer_of(torch, job)
    torch.compiler.reset()
    compiled = torch.compile(peer, dynamic=False)
    ours: dict[str, Work] = {"ours": lambda: getattr(wf, job.function)(x, *weights, axis=job.axis)}
    ours |= as_written(wf, job, x, w) if job.written else {}
    times = medians(
        torch, ours | {"torch": lambda: peer(x, w), "torch.compile": lambda: compiled(x, w)}
    )

    # Some lines at each end are checked.
    count = min(job.lines // 2, 1 + 2**20 // job.length)
    lines = torch.arange(-count, count, device="cuda") % job.lines
    exact = peer(x.index_select(1 - job.axis, lines).double(), w.double())
    maps = exact.dim() == 2
    floor = (x.nbytes * 2 if maps else x.nbytes + job.lines * x.itemsize) / copy_bandwidth(torch)
    contiguous = job.axis == 1 and job.length * x.itemsize <= 2**20
    share = 0.55 if not contiguous else 0.85 if maps else 0.75
    for spelling, work in ours.items():
        right = agrees(torch, work().index_select((1 - job.axis) * maps, lines), exact, dtype)
        if spelling == "ours":
            peers = {peer: times[peer] for peer in ("ours", "torch", "torch.compile")}
            targets = [
                ["floor", 1 / share],
                *([peer, 1.03] for peer in ("torch", "torch.compile") if contiguous),
            ]
            yield {
                "name": name,
                "microseconds": peers | {"floor": floor},
                "targets": targets,
                "right": right,
            }
        else:
            both = {"ours": times[spelling], "named": times["ours"], "floor": floor}
            yield {
                "name": f"{name}/{spelling}",
                "microseconds": both,
                "targets": [["named", 1.1]],
                "right": right,
            }


SEGMENT_LAWS: dict[str, Callable[[Any], Any]] = {
    "0-to-8": lambda u: u * 9,
    "0-to-64": lambda u: u * 65,
    "0-to-2000": lambda u: u * 2001,
    "0-to-20000": lambda u: u * 20_001,
    "power-law": lambda u: (1 / u**2).clamp(max=2e7),
}


def segments_row(torch: Any, wf: Any, law: str, name: str) -> dict[str, Any]:
    x = torch.randn(2**26, device="cuda")
    ends = SEGMENT_LAWS[law](torch.rand(2**25, device="cuda")).long().cumsum(0)
    ends = ends[ends < x.numel()]
    offsets = torch.cat([ends.new_zeros(1), ends, ends.new_full((1,), x.numel())]).int()
    times = medians(torch, {"ours": lambda: wf.softmax(x, offsets=offsets)})
    times["floor"] = (2 * x.nbytes + offsets.nbytes) / copy_bandwidth(torch)
    sums = torch.nn.functional.pad(x.double().exp().cumsum(0), (1, 0))[offsets].diff()
    exact = x.double().exp() / sums.repeat_interleave(offsets.diff())
    right = agrees(torch, wf.softmax(x, offsets=offsets), exact, x.dtype)
    return {"name": name, "microseconds": times, "targets": [["floor", 1 / 0.55]], "right": right}


def job_rows(wanted: Callable[[str], object]) -> Iterator[dict[str, Any]]:
    dense = {f"jobs/listed/{job.name}": job for job in LISTED}
    dense |= {f"jobs/random/{job.name}": job for job in random_jobs()}
    ragged = {f"jobs/segments/softmax/{law}": law for law in SEGMENT_LAWS}
    for name in filter(wanted, [*dense, *ragged]):
        torch, wf = map(importlib.import_module, ("torch", "warpfold"))
        torch.manual_seed(0)
        if name in dense:
            yield from dense_rows(torch, wf, dense[name], name)
        else:
            yield segments_row(torch, wf, ragged[name], name)
