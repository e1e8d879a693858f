"""Draws the README's chart from the JSON of scripts/bench: chart.py build/bench.json > speed.svg"""

import json
import math
import sys
from pathlib import Path

PEERS = {"cub": "CUB", "cupy": "CuPy", "torch": "PyTorch", "torch.compile": "torch.compile"}
ROWS = {
    "range/2^28/i32/ltoir": "reduce 2^28 i32, custom operator",
    "range/small/100000/i32/ltoir": "reduce 10^5 i32, custom operator",
    "axes/4194304x17/1/C/sum": "sum the rows of 2^22 x 17",
    "axes/256x224x224x3/0,1,2/C/sum": "sum 256 images by channel",
    "jobs/listed/softmax/32768x4096/1/bfloat16": "softmax of 32,768 x 4096 bf16",
    "jobs/listed/rms_norm/32768x8192/1/bfloat16": "RMS norm of 32,768 x 8192 bf16",
    "jobs/listed/logsumexp/4096x131072/1/bfloat16": "logsumexp of 4096 x 131,072 bf16",
    "scan/range/2^28/i32/ltoir": "scan 2^28 i32, custom operator",
    "scan/range/2^30/i8/builtin": "scan 2^30 i8",
    "select/half": "select half of 2^28 u32",
    "histogram/u32": "histogram of 2^26 u32",
    "sort/radix/u32": "sort 2^28 u32",
    "sort/radix/u32-pairs": "sort 2^28 pairs of u32",
    "sort/rows": "sort the rows of 10^5 x 1000",
    "sort/segments/power-law/builtin": "sort ragged segments",
    "top-k/100-of-10^8": "top 100 of 10^8 f32",
}
# In pixels. The scale is logarithmic, from a speed-up of 1 at LEVEL.
LEVEL, DOUBLING, ROW_HEIGHT, TOP = 270, 75, 24, 44


def bar(y: int, label: str, times: dict[str, float]) -> str:
    peer = min((name for name in PEERS if name in times), key=lambda name: times[name])
    speed_up = times[peer] / times["ours"]
    width = DOUBLING * math.log2(speed_up)
    return (
        f'<text x="12" y="{y + 13}">{label}</text>'
        f'<rect x="{LEVEL + min(width, 0):.0f}" y="{y}" width="{abs(width):.0f}" height="17" '
        f'fill="{"#2a7ab9" if width > 0 else "#c8553d"}"/>'
        f'<text x="{LEVEL + max(width, 0) + 6:.0f}" y="{y + 13}">'
        f"{speed_up:.2f} x {PEERS[peer]}</text>"
    )


def main() -> None:
    rows = {row["name"]: row for row in json.loads(Path(sys.argv[1]).read_text())}
    card = rows[next(iter(ROWS))]["card"]
    bottom = TOP + ROW_HEIGHT * len(ROWS)
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{bottom + 8}" '
        'font-family="sans-serif" font-size="13">\n'
        '<rect width="100%" height="100%" fill="white"/>\n'
        '<text x="12" y="24" font-weight="bold">'
        f"Speed beside the fastest peer timed, on an {card} (log scale)</text>"
    )
    for i, (name, label) in enumerate(ROWS.items()):
        print(bar(TOP + ROW_HEIGHT * i, label, rows[name]["microseconds"]))
    print(f'<path d="M{LEVEL} {TOP - 4}V{bottom}" stroke="black"/>\n</svg>')


if __name__ == "__main__":
    main()
