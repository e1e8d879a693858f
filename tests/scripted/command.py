"""The warpfold command, where it needs no GPU."""

import json
from collections.abc import Mapping

from case import BIN, OPERATORS, ROOT, SUM, Case


class Command(Case):
    def test_help_and_usage(self) -> None:
        for name in ("doctor", "cache", "compile", "explain", "tune"):
            self.assertIn(name, self.succeed(BIN / "warpfold", "--help"))
            self.assertIn("--json", self.succeed(BIN / "warpfold", name, "--help"))
        self.assertRegex(self.succeed(BIN / "warpfold", "--version"), r"^\d+\.\d+\.\d+$")
        for words in ([], ["mend"], ["compile"], ["compile", "x", "--arch", "9"], ["cache", "x"]):
            self.assertEqual(self.launch(BIN / "warpfold", *words).returncode, 2, words)

    def test_the_doctor_advises_on_each_problem(self) -> None:
        def problems(**env: str) -> set[str]:
            result = self.launch(BIN / "warpfold", "doctor", "--json", **env)
            self.assertEqual(result.returncode, 1)
            failed = [check for check in json.loads(result.stdout)["checks"] if not check["ok"]]
            self.assertTrue(all(check["advice"] and check["detail"] for check in failed))
            return {check["name"] for check in failed} - {"driver", "gpu"}

        file = self.write("file", "text")
        self.assertEqual(problems(), set())
        self.assertEqual(self.cache.stat().st_mode & 0o777, 0o700)
        self.assertEqual(problems(WARPFOLD_TUNING=file), {"tuning"})
        broken = problems(WARPFOLD_CUDA_LIB_DIR=".", WARPFOLD_CACHE_DIR=file)
        self.assertEqual(broken, {"compiler", "cache"})

    def test_compile_fills_the_cache_and_clear_empties_it(self) -> None:
        plans = self.manifest(sum=SUM)
        progress = self.launch(BIN / "warpfold", "compile", plans, "--arch", "80,90").stderr
        self.assertEqual(progress, "[1/2] sum for sm_80\n[2/2] sum for sm_90\n")
        self.assertEqual(self.warpfold("explain", plans)["build"]["served_by"], "disk")
        text = self.succeed(BIN / "warpfold", "explain", plans)
        self.assertRegex(text, r"(?s)wf_reduce_range\n +policy reduce: .* registers.*#include")
        entries = len(list(self.cache.glob("*/*")))
        self.assertEqual(self.warpfold("cache", "stats")["entries"], entries)
        self.assertEqual(self.warpfold("cache", "clear")["entries_before"], entries)
        self.assertEqual(self.warpfold("cache")["bytes"], 0)
        self.refuse("cannot write", "compile", plans, WARPFOLD_CACHE_DIR=plans)

    def test_a_blob_needs_no_compiler(self) -> None:
        # No table holds this type's policy, and the operator is a file beside the manifest.
        item = {"size": 132, "alignment": 4}
        op = {"name": "add_u32", "format": "ltoir", "file": "operators.ltoir"}
        plans = {"p": SUM | {"in": item, "out": item, "op": op}}
        self.write("sub/plans.json", {"version": 1, "plans": plans})
        (self.folder / "sub/operators.ltoir").symlink_to(OPERATORS / "operators.ltoir")
        self.refuse("give --arch", "compile", "sub/plans.json")
        self.warpfold("compile", "sub/plans.json", "--arch", "80", "--out", "blobs")
        bare = {"WARPFOLD_CUDA_LIB_DIR": ".", "WARPFOLD_CACHE_DIR": "empty"}
        plan = self.warpfold("explain", "blobs/p.wfplan", "--arch", "86", **bare)
        self.assertEqual((plan["build"]["served_by"], plan["arch"]), ("blob", 80))
        self.assertEqual(plan["kernels"][0]["policy"]["cub"]["evaluated"], "on demand")
        self.refuse("has kernels for sm_80", "explain", "blobs/p.wfplan", "--arch", "90", **bare)

    def test_a_failure_leaves_old_files(self) -> None:
        old = self.write("blobs/a.wfplan", "old")
        op = {"name": "f", "format": "source", "code": "not C++"}
        plans = self.manifest(a=SUM, b=SUM | {"op": op})
        self.refuse(".plans.b: operator f does not compile", "compile", plans, "-o", "blobs")
        self.refuse("blobs/a.wfplan:1:1: syntax", "tune", plans, "a", "-n", "9", "-o", old)
        self.refuse("no GPU", "tune", plans, "a", "-n", "9")
        self.assertEqual([file.read_text() for file in self.folder.glob("blobs/*")], ["old"])

    def test_malformed_json_gets_file_place_and_cause(self) -> None:
        for text, cause in {
            "": "x.json:1:1: syntax error",
            '{"version": 1,\n "plans": {]}': "x.json:2:12: syntax error",
            '{"version": 1, "version": 1}': 'x.json:1:24: the key "version" appears twice',
            '{"version": 1e999}': "x.json:1:17: number overflow",
            "{\0}\0": "x.json:1:2: a NUL byte",
            "[" * 100_000: "x.json:1:1025: nesting is above the limit of 1024",
            " " * (2**24 + 1): "x.json is above the limit of 16777216 bytes",
            "[]": "x.json: expected an object, found array",
            '{"version": 2}': "format version 2 is too new",
            '\ufeff{"version": 1,\r\n"plans": {}}': "x.json: .plans: there are none",
        }.items():
            self.refuse(cause, "compile", self.write("x.json", text))
        self.refuse("none.json: No such file", "compile", "none.json")
        self.refuse("Is a directory", "explain", ".")

    def test_a_bad_desc_gets_its_place(self) -> None:
        source = {"name": "f", "format": "source"}
        change: Mapping[str, object]
        for change, cause in (
            ({"algorithm": "fold"}, '.algorithm: "fold" is not one of reduce, scan'),
            ({"inn": "i32"}, ': the key "inn" is not one of'),
            ({"in": {"kind": "zip", "parts": ["i32", "int"]}}, '.in.parts[1]: "int" is not one'),
            ({"in": {"kind": "view"}}, '.in: the key "type" is missing'),
            ({"in": {"size": 3, "alignment": 2}}, ".in: size 3 is not a positive multiple"),
            ({"in": {"size": 2.5, "alignment": 1}}, ".in.size: 2.5 is not an integer"),
            ({"out": "complex64", "op": "bit_or"}, ": WF_BIT_OR does not work on complex64"),
            ({"op": source}, '.op: exactly one of "code" and "file"'),
            ({"op": source | {"file": "none.cu"}}, ".op.file: none.cu: No such file"),
            ({"op": source | {"code": "x", "name": "f();"}}, ".op: the operator's name"),
            ({"policy": {"sort": {}}}, ': options.policy: this plan has no policy named "sort"'),
        ):
            self.refuse("plans.json: .plans.p" + cause, "compile", self.manifest(p=SUM | change))

    def test_plan_names_stay_inside_the_folder(self) -> None:
        for name in ("../up", "a/b", "", ".hidden", "x" * 129):
            self.refuse("the name", "compile", self.manifest(**{name: SUM}), "-o", "blobs")
        self.refuse("name one of its plans: argsort", "explain", ROOT / "examples/plans.json")

    def test_builds_read_the_default_tuning_file(self) -> None:
        plans = self.manifest(sum=SUM)
        desc = self.warpfold("explain", plans)["desc"]
        entry = {"desc": desc, "arch": 90, "policy": {"reduce": {"waves": 5}}}
        file = self.write("config/warpfold/tuning.json", {"version": 1, "tunings": [entry]})
        self.assertEqual(self.warpfold("explain", plans)["kernels"][0]["policy"]["waves"], 5)
        self.write(file, "{")
        self.refuse("tuning.json:1:2", "explain", plans)
        self.warpfold("explain", plans, WARPFOLD_TUNING="")

    def test_nvtx_ranges_mark_builds_and_computes(self) -> None:
        recorder = str(BIN / "libnvtx_recorder.so")
        ranges = self.launch(BIN / "gcd_c", NVTX_INJECTION64_PATH=recorder).stderr
        self.assertEqual(ranges, "wf_reduce_build(NVRTC()NVRTC()nvJitLink())")
        shared = str(BIN.parent / "test-cache")
        ranges = self.launch(
            BIN / "client-0.1", NVTX_INJECTION64_PATH=recorder, WARPFOLD_CACHE_DIR=shared
        ).stderr
        self.assertIn("wf_plan_deserialize()wf_scan_compute()", ranges)
