"""Runs the benchmarks, and prints the ratio, target and verdict of each row."""

import argparse
import collections
import importlib.util
import json
import math
import re
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from array_peers import PEERS
from build_rows import build_rows
from cliff_rows import cliff_rows
from group_rows import group_rows
from job_rows import job_rows
from sweep_rows import sweep_rows

Row = dict[str, Any]
WORST_SHOWN = 20


def run_rows(options: argparse.Namespace) -> Iterator[Row]:
    command = [f"{options.build}/bin/run_time", options.filter]
    command += [f"--policy={policy}" for policy in options.policy]
    # It runs to its end first, so that the peers have the GPU to themselves.
    for line in subprocess.check_output(command).splitlines():
        row = json.loads(line)
        times = row["microseconds"]
        times["floor / 0.8 + launch"] = times["floor"] / 0.8 + times["launch"]
        times["floor / 0.4 + 4 launches"] = times["floor"] / 0.4 + 4 * times["launch"]
        for peer, _ in row["targets"]:
            if peer in PEERS and not options.no_array_peers and importlib.util.find_spec(peer):
                times[peer] = PEERS[peer](row["array_peers"])
        yield row


def mean_rows(rows: list[Row]) -> Iterator[Row]:
    """The geometric means of the large shapes, which have a target of their own."""
    groups = collections.defaultdict(list)
    for row in rows:
        group, *_, fold = row["name"].split("/")
        if group in ("axes", "shapes") and row["targets"][0][0] == "floor":
            groups[f"{group}/mean/{fold}"].append(row["microseconds"])
    for name, members in groups.items():
        times = {
            key: statistics.geometric_mean(m[key] for m in members) for key in ("ours", "floor")
        }
        yield {"name": name, "microseconds": times, "targets": [["floor", 1 / 0.88]], "right": True}


def judge(row: Row) -> Row:
    """Adds the verdict, and prints the row."""
    times = row["microseconds"]
    cells, verdicts = [], set()
    if not row["targets"]:
        cells.append(f"{times['floor'] / times['ours']:.1%} of floor")
        verdicts.add("timed")
    for peer, factor in row["targets"]:
        if peer not in times:
            cells.append(f"{peer} not run")
            verdicts.add("partial")
            continue
        ratio = times["ours"] / times[peer]
        verdicts.add("met" if ratio <= factor else "MISSED")
        if peer == "floor":
            cells.append(f"{1 / ratio:.1%} of floor (>= {1 / factor:.0%})")
        else:
            cells.append(f"{ratio:.3g} x {peer} (<= {factor:.3g})")
    row["verdict"] = (
        next(v for v in ("MISSED", "partial", "met", "timed") if v in verdicts)
        if row["right"]
        else "WRONG"
    )
    variants = [
        f"{name}: {time:.1f} us" for name, time in times.items() if name.startswith("ours ")
    ]
    details = "; ".join(cells + variants)
    print(f"{row['name']:<48}{times['ours']:>11.2f} us  {row['verdict']:<8}{details}", flush=True)
    return row


def print_worst(rows: list[Row]) -> None:
    """Those that are furthest from a target."""

    def excess(row: Row) -> float:
        times = row["microseconds"]
        return float(max(times["ours"] / times[peer] / factor for peer, factor in row["targets"]))

    columns = "ours", "torch", "cupy", "floor"
    if rows:
        print(f"\n{'the worst, in us':<72}", *(f"{column:>9}" for column in columns))
    for row in sorted(rows, key=excess, reverse=True)[:WORST_SHOWN]:
        times = (row["microseconds"].get(column, math.nan) for column in columns)
        print(f"{row['name']:<72}", *(f"{time:>9.1f}" for time in times))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument(
        "filter", nargs="?", default="", help="a regular expression for the rows' names"
    )
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument(
        "--json", type=Path, help="where the rows go (default: bench.json in the build folder)"
    )
    parser.add_argument(
        "--policy", action="append", default=[], help="JSON of a policy to time as well"
    )
    parser.add_argument(
        "--no-array-peers",
        action="store_true",
        help="leave out CuPy, PyTorch and the rows that need them",
    )
    parser.add_argument("--seed", type=int, default=1, help="that draws the rows under sweep/")
    options = parser.parse_args()

    rows = [judge(row) for row in build_rows(options.build, re.compile(options.filter).search)]
    rows += [judge(row) for row in run_rows(options)]
    rows += [judge(row) for row in mean_rows(rows)]
    if not options.no_array_peers:
        for through_python in job_rows, group_rows, cliff_rows:
            rows += [judge(row) for row in through_python(re.compile(options.filter).search)]
        swept = [judge(row) for row in sweep_rows(re.compile(options.filter).search, options.seed)]
        rows += swept
        print_worst(swept)
    (options.json or options.build / "bench.json").write_text(json.dumps(rows, indent=1))
    verdicts = collections.Counter(row["verdict"] for row in rows)
    print(
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()) or "no row matches"
    )
    return 1 if not rows or verdicts["WRONG"] else 0


if __name__ == "__main__":
    sys.exit(main())
