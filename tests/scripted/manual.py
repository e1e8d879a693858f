"""The examples in the manual compile and run, and its links lead somewhere."""

import json
import re
import shlex
from collections.abc import Iterator

from case import BIN, ROOT, SUM, Case

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FLAGS = ("-std=c99", "-Wall", "-pedantic", "-Werror", f"-I{ROOT}/c_api/include")

# What the fragments of C take as given.
GIVEN = """
#include <stdio.h>
#include <warpfold/warpfold.h>
extern wf_iter *ints;
extern wf_plan* plan;
extern void *d_in, *d_out, *stream, *my_alloc(uint64_t);
extern int64_t n;
extern FILE* file;
"""


def examples(language: str) -> Iterator[tuple[str, str]]:
    for page in PAGES:
        for code in re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text()):
            yield page.name, code


def programs() -> dict[str, list[str]]:
    """The blocks of C on each page whose first one has includes, and so needs nothing given."""
    pages: dict[str, list[str]] = {}
    for page, code in examples("c"):
        pages.setdefault(page, []).append(code)
    return {page: blocks for page, blocks in pages.items() if blocks[0].startswith("#include")}


def setting(name: str) -> list[str]:
    """The words of one of the build's settings. A library with a sanitizer needs its flags."""
    (value,) = re.findall(rf"(?m)^{name}:\w+=(.*)", (BIN.parent / "CMakeCache.txt").read_text())
    return shlex.split(value)


class Manual(Case):
    def test_fragments_of_c_compile(self) -> None:
        bodies = [
            f'#line 1 "{page}"\nvoid example_{i}(void) {{\n{code}}}\n'
            for i, (page, code) in enumerate(examples("c"))
            if page not in programs()
        ]
        self.assertGreater(len(bodies), 2)
        source = self.write("examples.c", GIVEN + "".join(bodies))
        self.succeed("cc", "-fsyntax-only", *FLAGS, "-Wno-unused", source)

    def test_programs_in_c_run_on_the_simulator(self) -> None:
        self.assertLessEqual({"start-c.md", "c-tasks.md"}, set(programs()))
        compiler = [*setting("CMAKE_C_COMPILER"), *setting("CMAKE_C_FLAGS"), *FLAGS, "-UNDEBUG"]
        compiler += ["-isystem", f"{setting('WARPFOLD_CUDA_ROOT')[0]}/include"]
        libraries = [f"-L{BIN.parent}", f"-Wl,-rpath,{BIN.parent}", "-lwarpfold"]
        libraries += ["-lwarpfold_simulator", *setting("CMAKE_EXE_LINKER_FLAGS")]
        for page, (head, *bodies) in programs().items():
            self.assertTrue(all("assert(" in body for body in bodies), page)
            main = "".join(f"{{\n{body}}}\n" for body in bodies)
            source = self.write("program.c", head + (main and f"int main(void) {{\n{main}}}\n"))
            self.succeed(*compiler, source, *libraries, "-o", "program")
            shown = "".join(text for where, text in examples("text") if where == page)
            self.assertEqual(self.succeed("./program", WARPFOLD_SIMULATE="sm_90"), shown, page)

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

    def test_the_readme_lists_every_page(self) -> None:
        listed = re.findall(r"(?m)^\| \[.*?\]\(docs/(.*?)\)", PAGES[0].read_text())
        self.assertEqual(sorted(listed), sorted(page.name for page in PAGES[1:]))

    def test_links_lead_somewhere(self) -> None:
        for page in PAGES:
            for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
                target = page.parent / (path or page.name)
                self.assertTrue(target.exists(), f"{page.name}: {path}")
                if anchor:
                    titles = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                    slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                    self.assertIn(anchor, slugs, page.name)
