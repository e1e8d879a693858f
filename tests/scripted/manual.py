"""The examples in the manual compile, and its links lead somewhere."""

import json
import re
from collections.abc import Iterator

from case import ROOT, SUM, Case

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]

# What the examples in C take as given.
GIVEN = """
#include <stdio.h>
#include <warpfold/warpfold.h>
extern wf_iter *ints, *floats, *pairs, *products;
extern wf_plan* plan;
extern void *d_in, *d_out, *d_x, *d_y, *stream, *my_alloc(uint64_t);
extern int64_t n, rows, columns;
extern FILE* file;
"""


def examples(language: str) -> Iterator[tuple[str, str]]:
    for page in PAGES:
        for code in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text()):
            yield page.name, code


class Manual(Case):
    def test_c_compiles(self) -> None:
        bodies = [
            f'#line 1 "{page}"\nvoid example_{i}(void) {{\n{code}}}\n'
            for i, (page, code) in enumerate(examples("c"))
        ]
        self.assertGreater(len(bodies), 4)
        flags = ("-fsyntax-only", "-std=c99", "-Wall", "-pedantic", "-Werror", "-Wno-unused")
        source = self.write("examples.c", GIVEN + "".join(bodies))
        self.succeed("cc", *flags, "-I", ROOT / "c_api/include", source)

    def test_manifests_and_tuning_files_load(self) -> None:
        found = set()
        for page, code in examples("json"):
            file = self.write(f"{page}.json", code)
            found |= set(json.loads(code))
            if "plans" in json.loads(code):
                self.warpfold("compile", file, "--arch", "90")
            elif "tunings" in json.loads(code):
                self.warpfold("explain", self.manifest(sum=SUM), WARPFOLD_TUNING=file)
        self.assertLessEqual({"plans", "tunings"}, found)

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
                target = page.parent / (path or page.name)
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                    slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                    self.assertIn(anchor, slugs, page.name)
