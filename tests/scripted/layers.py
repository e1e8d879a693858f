"""Code includes only its own layer and lower ones, and old paths still lead to device code."""

import re
from pathlib import Path

from case import ROOT, SUM, Case

TEMPLATES = ROOT / "jit_templates/wf"
LAYERS = ["core", "iterator", "warp", "block", "grid", "kernels"]
HOST_LAYERS = ["model", "driver", "cache", "jit", "desc", "plan", "algorithms", "registry"]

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

    def test_host_code_never_reaches_up(self) -> None:
        files = [path.relative_to(ROOT / "src") for path in (ROOT / "src").rglob("*.*")]
        self.assertEqual({file.parts[0] for file in files}, set(HOST_LAYERS))
        headers = "".join(path.read_text() for path in (ROOT / "c_api/include").rglob("*.h"))
        public = set(re.findall(r"\b(wf_\w+)\(", headers))
        self.assertIn("wf_reduce_build", public)
        for file in files:
            code = re.sub(r"//.*", "", (ROOT / "src" / file).read_text())
            allowed = ["wf", "policies", *HOST_LAYERS[: HOST_LAYERS.index(file.parts[0]) + 1]]
            for name in re.findall(r'#include "(.*)"', code):
                self.assertIn(Path(name).parts[0], allowed, f"{file} includes {name}")
            words = re.findall(r"\w+", re.sub(r'".*?"', "", code))
            self.assertEqual(public.intersection(words), set(), file)

    def test_an_operator_includes_headers_by_their_paths_of_0_1(self) -> None:
        code = "".join(f'#include "wf/{name}"\n' for name in HEADERS_OF_0_1.split())
        code += """
            extern "C" __device__ void add(const float* a, const float* b, float* out) {
              *out = wf::Plus::apply(nullptr, *a, wf::convert<float>(wf::convert<wf::Half>(*b)));
            }"""
        op = {"name": "add", "format": "source", "code": code}
        self.warpfold("compile", self.manifest(sum=SUM | {"op": op}), "--arch", "90")
