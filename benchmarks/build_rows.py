"""Build times, each the median of several fresh processes."""

import functools
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

RUNS = 5
COLD_SHARE_OF_PLAIN = {
    "range/builtin": 1 / 10,
    "range/ltoir": 1 / 10,
    "axes/builtin": 1 / 4,
    "axes/ltoir": 1 / 4,
    "segments/builtin": 1 / 4,
    "segments/ltoir": 1 / 4,
    "transform/ltoir": 1 / 10,
    "for-each/source": 1 / 10,
    "search/builtin": 1 / 10,
    "reduce-map/range": 1 / 3,
    "reduce-map/axes": 1 / 3,
    "reduce-map/segments": 1 / 3,
    "labels/builtin": 1 / 3,
    "labels/ltoir": 1 / 3,
    "scan/ltoir": 0.5,
    "scan-axes/ltoir": 0.5,
    "scan-segments/ltoir": 0.5,
    "select/ltoir": 0.5,
    "find-all/builtin": 0.5,
    "unique/builtin": 0.5,
    "reduce-by-key/ltoir": 0.5,
    "histogram/builtin": 0.5,
    "scan/new-operator": 1 / 5,
    "sort/builtin": 0.5,
    "sort/ltoir": 0.5,
    "sort-axes/builtin": 0.5,
    "sort-segments/ltoir": 0.5,
    "top-k/builtin": 0.5,
    "nth/builtin": 0.5,
    "merge/builtin": 0.5,
    "sort/new-operator": 1 / 3,
}
# The others are measured against CUB's reduce, which compiles fastest.
PLAIN = {
    case: "radix" if case.endswith("builtin") else "merge"
    for case in COLD_SHARE_OF_PLAIN
    if case.startswith("sort")
}


def median_run(command: list[str], *, cached: bool = False) -> float:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        # The first run fills the cache, if there is one, and brings the compilers into memory.
        for run in range(1 + RUNS):
            cache = {"WARPFOLD_CACHE_DIR": f"{folder}/{0 if cached else run}"}
            times.append(float(subprocess.check_output(command, env=os.environ | cache)))
    return statistics.median(times[1:])


def build_rows(build: Path, wanted: Callable[[str], object]) -> Iterator[dict[str, Any]]:
    @functools.cache
    def plain(kernels: str) -> float:
        cccl = next(build.glob("cccl-*/nvidia/cu13/include/cccl"))
        toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
        return median_run(
            [f"{build}/bin/plain_compile", kernels, f"-I{cccl}", f"-I{toolkit}/include"]
        )

    cases = [("build/again", "again", True, "300 ns", 1.0)]
    for case, share in COLD_SHARE_OF_PLAIN.items():
        cases.append((f"build/cold/{case}", case, False, "plain", share))
        cases.append((f"build/new-process/{case}", case, True, "plain", 1 / 200))
    for name, case, cached, peer, factor in cases:
        if wanted(name):
            ours = median_run([f"{build}/bin/build_time", case], cached=cached)
            yardstick = plain(PLAIN.get(case, "reduce")) if peer == "plain" else 0.3
            times = {"ours": ours, peer: yardstick}
            yield {"name": name, "microseconds": times, "targets": [[peer, factor]], "right": True}
