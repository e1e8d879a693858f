"""What was written against a release, or stored by it, still works."""

import json
import re

from case import BIN, FROZEN, ROOT, Case

INCLUDE = ROOT / "c_api/include"
CURRENT = "#include <warpfold/warpfold.h>\n"


def structs_in(header: str) -> dict[str, list[str]]:
    bare = re.sub(r"(?s)/\*.*?\*/", "", header)
    found = re.findall(r"typedef struct (\w+) \{([^}]*)\}", bare)
    return {name: re.findall(r"(\w+);", body) for name, body in found}


class Compatibility(Case):
    def test_the_header_keeps_every_layout_value_and_signature(self) -> None:
        for release in ("0.1", "0.2", "0.3"):
            with self.subTest(release):
                self.compare_with((FROZEN / f"warpfold-{release}.h").read_text())

    def compare_with(self, frozen: str) -> None:
        facts = re.findall(r"(WF_\w+) =", frozen)
        for name, fields in structs_in(frozen).items():
            facts += [f"offsetof({name}, {field})" for field in fields]
            facts += [f"sizeof((({name}*)0)->{field})" for field in fields]
        prints = "".join(f'printf("{fact} %ld\\n", (long)({fact}));\n' for fact in facts)
        main = f"#include <stddef.h>\n#include <stdio.h>\nint main(void) {{\n{prints}}}\n"
        signatures = re.findall(r"(?m)^(?:typedef \w+ \w+|\w[^;{}()]*\([^;]*\));", frozen)
        self.assertGreater(len(signatures), 70)
        # A function or a typedef that has changed conflicts with its old declaration.
        outputs = []
        for header in (frozen, CURRENT + "\n".join(signatures) + "\n"):
            self.succeed("cc", "-I", INCLUDE, self.write("facts.c", header + main), "-o", "facts")
            outputs.append(self.succeed("./facts").splitlines())
        self.assertEqual(outputs[0], outputs[1])
        exported = self.succeed("nm", "-D", "--defined-only", BIN.parent / "libwarpfold.so.0")
        for function in re.findall(r"(wf_\w+)\(", frozen):
            self.assertIn(f" {function}@@WARPFOLD_0\n", exported)

    def test_every_field_of_a_desc_has_a_json_form(self) -> None:
        headers = "".join(file.read_text() for file in INCLUDE.glob("warpfold/*.h"))
        structs = structs_in(headers)
        for name in re.findall(r"wf_status wf_(\w+)_build\(", headers):
            plans = self.manifest(p={"algorithm": name, "?": 0})
            known = self.refuse("is not one of", "explain", plans).split("one of")[1]
            implied = {"struct_size", "options", "reserved", "rank", "axis_count", "stage_count"}
            self.assertEqual(
                set(re.findall(r"\w+", known)) - {"algorithm", "fast_math", "policy"},
                set(structs[f"wf_{name}_desc"]) - implied,
            )

    def test_a_manifest_and_a_tuning_file_of_format_1(self) -> None:
        tuning = FROZEN / "tuning-1.json"
        written = self.warpfold(
            *("compile", FROZEN / "manifest-1.json", "--arch", "90", "--out", "."),
            WARPFOLD_TUNING=str(tuning),
            WARPFOLD_CACHE_DIR=str(BIN.parent / "test-cache"),
        )["plans"]
        entries = json.loads(tuning.read_text())["tunings"]
        self.assertEqual(len(written), len(entries))
        for blob in written.values():
            plan = self.warpfold("explain", blob["file"], WARPFOLD_CUDA_LIB_DIR=".")
            plan["desc"].pop("policy", None)
            self.assertIn(plan["desc"], [entry["desc"] for entry in entries])
            self.assertIn(3, [kernel["policy"]["waves"] for kernel in plan["kernels"]], blob)

    def test_a_manifest_with_stages(self) -> None:
        manifest = FROZEN / "manifest-1-stages.json"
        written = self.warpfold("compile", manifest, "--arch", "90", "--out", ".")["plans"]
        self.assertEqual(set(written), {"rows", "ragged", "whole"})
        stored = self.warpfold("explain", FROZEN / "blob-1-stages.wfplan")["desc"]
        self.assertEqual(self.warpfold("explain", written["rows"]["file"])["desc"], stored)
        self.assertEqual([stage["op"] for stage in stored["stages"]], ["plus", "argmax"])

    def test_a_manifest_with_ranks_and_groups(self) -> None:
        manifest = FROZEN / "manifest-1-groups.json"
        written = self.warpfold(
            *("compile", manifest, "--out", "."), WARPFOLD_CACHE_DIR=str(BIN.parent / "test-cache")
        )["plans"]
        for name, given in json.loads(manifest.read_text())["plans"].items():
            stored = self.warpfold("explain", written[name]["file"])["desc"]
            self.assertEqual(stored.keys(), given.keys())
            self.assertEqual(stored.get("flags"), given.get("flags"))

    def test_other_kernels_and_no_compiler_is_explained(self) -> None:
        blob = FROZEN / "blob-1.wfplan"
        self.warpfold("explain", blob)
        self.refuse(
            "of release 0.1.0, differ from this library's, so they must be compiled again",
            *("explain", blob),
            WARPFOLD_CUDA_LIB_DIR=".",
        )
