"""Device code includes only its own layer and lower ones, and old paths still lead to it."""

import re
from pathlib import Path

from case import ROOT, SUM, Case

TEMPLATES = ROOT / "jit_templates/wf"
LAYERS = ["core", "iterator", "warp", "block", "grid", "kernels"]

HEADERS_OF_0_1 = """
    adaptors.cuh bins.cuh block_sort.cuh box_tiles.cuh chain.cuh collectives.cuh compact.cuh
    comparisons.cuh folds.cuh forward.cuh histogram.cuh iterators.cuh loads.cuh mailbox.cuh
    merge.cuh merge_path.cuh operators.cuh orders.cuh parameters.h reduce.cuh reduce_axes.cuh
    reduce_boxes.cuh reduce_direct.cuh reduce_segments.cuh runs.cuh scan.cuh scan_columns.cuh
    scan_heads.cuh search.cuh segment_marks.cuh segments.cuh select.cuh sort.cuh sort_merge.cuh
    sort_parameters.h sort_radix.cuh sort_segments.cuh sorting.cuh staging.cuh stretch.cuh
    top_k.cuh transform.cuh types.cuh walk.cuh
"""


def may_include(file: Path, included: Path) -> bool:
    """The folders of kernels/ lie side by side, so none may include another."""
    lower = LAYERS.index(included.parts[0]) < LAYERS.index(file.parts[0])
    return lower or included.parent == file.parent


class Layers(Case):
    def test_includes_lead_down(self) -> None:
        files = [path.relative_to(TEMPLATES) for path in TEMPLATES.rglob("*.*")]
        self.assertEqual({file.parts[0] for file in files}, set(LAYERS))
        for file in files:
            text = (TEMPLATES / file).read_text()
            self.assertTrue(text.startswith("// "), f"{file} must open with what it does")
            for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.*)[">]', text):
                included = Path(name.removeprefix("wf/"))
                self.assertIn(included, files, f"{file} includes {name}")
                self.assertTrue(may_include(file, included), f"{file} includes {name}")

    def test_an_operator_includes_headers_by_their_paths_of_0_1(self) -> None:
        code = "".join(f'#include "wf/{name}"\n' for name in HEADERS_OF_0_1.split())
        code += """
            extern "C" __device__ void add(const float* a, const float* b, float* out) {
              *out = wf::Plus::apply(nullptr, *a, wf::convert<float>(wf::convert<wf::Half>(*b)));
            }"""
        op = {"name": "add", "format": "source", "code": code}
        self.warpfold("compile", self.manifest(sum=SUM | {"op": op}), "--arch", "90")
