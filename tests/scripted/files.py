"""Manifests, tuning files and operators' code, as people write them and other tools make them."""

import json
import os
import subprocess
import unittest
from pathlib import Path
from typing import Any

from case import BIN, FROZEN, OPERATORS, SUM, Case, lto_ir_from

ADD = 'extern "C" __device__ void add(const int* a, const int* b, int* out) { *out = f(*a, *b); }\n'
LATER_CUDA = os.environ.get("WARPFOLD_TEST_LATER_CUDA")


def shouted(value: Any) -> Any:
    """The same JSON in capitals, but for what is C++, and with a point in each number."""
    if isinstance(value, dict):
        exact = ("name", "code", "file")
        return {key.upper(): x if key in exact else shouted(x) for key, x in value.items()}
    if isinstance(value, list):
        return [shouted(item) for item in value]
    if type(value) is int:
        return float(value)
    return value.upper() if isinstance(value, str) else value


class Files(Case):
    def tuning(self, *entries: object) -> dict[str, str]:
        return {"WARPFOLD_TUNING": self.write("tuning.json", {"version": 1, "tunings": entries})}

    def tuning_check(self, **env: str) -> Any:
        checks = json.loads(self.launch(BIN / "warpfold", "doctor", "--json", **env).stdout)
        return next(check for check in checks["checks"] if check["name"] == "tuning")

    def with_code(self, code: bytes, kind: str = "source", name: str = "add") -> str:
        (self.folder / "code").write_bytes(code)
        return self.manifest(p=SUM | {"op": {"name": name, "format": kind, "file": "code"}})

    def test_letter_case_is_free_in_a_manifest(self) -> None:
        op = {"name": "add", "format": "source", "code": "#define f max\n" + ADD}
        counted = {"kind": "zip", "parts": [{"kind": "counting", "type": "i32"}]}
        desc = {
            "algorithm": "scan",
            "in": {"kind": "transform", "base": counted, "op": "plus", "type": "i32"},
            "out": "i32",
            "op": op,
            "fast_math": True,
            "policy": {"scan": {"threads_per_block": 64}},
        }
        plain = {"version": 1, "archs": [90], "plans": {"p": desc}}
        plans = [
            self.warpfold("explain", self.write("x.json", file), "p")
            for file in (plain, shouted(plain))
        ]
        self.assertEqual(plans[0]["desc"], plans[1]["desc"])
        self.assertEqual(plans[1]["kernels"][0]["policy"]["threads_per_block"], 64)
        self.refuse('"op" appears twice', "compile", self.manifest(p=SUM | {"Op": "max"}))
        two = self.manifest(p=SUM, P=SUM | {"op": "max"})
        self.assertEqual(self.warpfold("explain", two, "P")["desc"]["op"], "max")

    def test_a_tuning_entry_applies_however_it_is_spelled(self) -> None:
        plans = self.with_code(b"#define f max\n" + ADD.encode())
        printed = self.warpfold("explain", plans)["desc"]
        short = SUM | {"op": printed["op"], "domain": "range", "fast_math": False}
        for desc in (printed, short):
            entry = {"desc": desc, "arch": 90, "policy": {"reduce": {"waves": 5}}}
            file = self.write("tuning.json", shouted({"version": 1, "tunings": [entry]}))
            plan = self.warpfold("explain", plans, WARPFOLD_TUNING=file)
            self.assertEqual(plan["kernels"][0]["policy"]["waves"], 5)
            self.assertEqual(plan["tuning_problems"], [])

    def test_entries_that_can_never_apply_are_reported_and_the_file_opens(self) -> None:
        good = {"desc": SUM, "arch": 90, "policy": {"reduce": {"waves": 5}}}
        module = {"name": "f", "format": "source"}
        bad: dict[str, dict[str, object]] = {
            'the key "colour" is not one of': {"desc": SUM | {"colour": "red"}},
            '"sum" is not one of plus': {"desc": SUM | {"op": "sum"}},
            '"fold" is not one of reduce': {"desc": SUM | {"algorithm": "fold"}},
            "desc.in is null": {"desc": {"algorithm": "reduce"}},
            "WF_BIT_OR does not work on f32": {"desc": SUM | {"out": "f32", "op": "bit_or"}},
            "32 hexadecimal digits": {"desc": SUM | {"op": module | {"digest": "12"}}},
            'by its "digest"': {"desc": SUM | {"op": module | {"file": "f.cu"}}},
            'no policy named "scan", only reduce': {"arch": 80, "policy": {"scan": {"waves": 2}}},
            "no GPU of sm_91": {"arch": 91},
            ".tunings[10] has the same desc": {},
        }
        env = self.tuning(*(good | change for change in bad.values()), good)
        check = self.tuning_check(**env)
        self.assertFalse(check["ok"])
        explained = self.launch(BIN / "warpfold", "explain", self.manifest(p=SUM), "--json", **env)
        plan = json.loads(explained.stdout)
        self.assertEqual(plan["kernels"][0]["policy"]["waves"], 5)
        for place, (cause, problem) in enumerate(zip(bad, plan["tuning_problems"], strict=True)):
            self.assertIn(cause, problem)
            self.assertTrue(problem.startswith(f".tunings[{place}]: "), problem)
            self.assertIn(problem, check["detail"])
            self.assertIn(problem, explained.stderr)
        self.assertTrue(self.tuning_check(WARPFOLD_TUNING=str(FROZEN / "tuning-1.json"))["ok"])

    def test_code_with_a_byte_order_mark_and_any_line_ends(self) -> None:
        source = "// A sum.\n#define f(a, b) \\\n  (a + b)\n" + ADD
        ptx = (OPERATORS / "operators.ptx").read_text()
        for text, kind, name in ((source, "source", "add"), (ptx, "ptx", "add_u32")):
            for line_end in ("\r\n", "\r"):
                code = text.replace("\n", line_end).encode("utf-8-sig")
                self.warpfold("compile", self.with_code(code, kind, name))

    def test_a_return_without_its_value_does_not_compile(self) -> None:
        helper = "int f(int a, int b) { if (a > b) return a; return; }\n"
        self.refuse("return a value", "compile", self.with_code((helper + ADD).encode()))

    def test_a_helper_whose_switch_covers_every_case_compiles(self) -> None:
        helper = "int f(bool a, int b) { switch (a) { case 1: return b; case 0: return 2; } }\n"
        self.warpfold("compile", self.with_code((helper + ADD).encode()))

    def test_large_manifests_take_linear_memory_and_get_short_messages(self) -> None:
        head = '{"version": 1, "archs": [90], "plans": {"p": {"algorithm": "reduce", "in": '
        chain = "[" * 250 + '"i8"' + "]" * 250
        reverse = '{"kind": "reverse", "base": ' * 250 + chain + "}" * 250
        huge = "k" * 2_000_000
        for given in (
            "[" * 1000 + "0," * 1_000_000 + "0" + "]" * 1000,
            '{"kind": "zip", "parts": [' * 200 + "0," * 1_000_000 + "0" + "]}" * 200,
            "[" + ",".join([chain] * 4000) + "]",
            '{"kind": "zip", "parts": [' + ",".join([chain] * 4000) + "]}",
            '{"kind": "zip", "parts": [' + ",".join([reverse] * 250) + "]}",
            f'"{huge}"',
            f'"i32", "{huge}": 1',
            f'"i32", "op": {{"name": "f", "format": "source", "file": "{huge}"}}',
            f'"i32"}}, "{huge}": {{"in": 1',
        ):
            words = (BIN / "warpfold", "compile", "-q", self.write("x.json", head + given + "}}}"))
            with subprocess.Popen(
                words, cwd=self.folder, env=self.env, stderr=subprocess.PIPE
            ) as command:
                assert command.stderr is not None
                message = command.stderr.read()
                _, status, usage = os.wait4(command.pid, 0)
            self.assertEqual(os.waitstatus_to_exitcode(status), 1, given[:40])
            self.assertLess(len(message), 500, message[:500])
            self.assertLess(usage.ru_maxrss, 200 << 10, given[:40])

    def test_compile_fails_if_its_plans_do_not_reach_the_cache(self) -> None:
        # Files in the places of its folders stop even root.
        for shard in "0123456789abcdef":
            self.write(f"cache/{shard}", "")
        self.refuse("cannot write p for sm_90 into the cache", "compile", self.manifest(p=SUM))

    def test_tegra_takes_no_other_gpus_kernels(self) -> None:
        self.warpfold("compile", self.manifest(p=SUM), "--arch", "80,87", "--out", "both")
        self.warpfold("compile", self.manifest(p=SUM), "--arch", "80", "--out", ".")
        self.assertEqual(self.warpfold("explain", "p.wfplan", "--arch", "87")["arch"], 87)
        self.assertEqual(self.warpfold("explain", "both/p.wfplan", "--arch", "89")["arch"], 80)
        bare = {"WARPFOLD_CUDA_LIB_DIR": ".", "WARPFOLD_CACHE_DIR": "empty"}
        self.refuse("so sm_87 must be compiled for", "explain", "p.wfplan", "--arch", "87", **bare)

    @unittest.skipUnless(LATER_CUDA, "WARPFOLD_TEST_LATER_CUDA names no later NVRTC")
    def test_lto_ir_from_a_later_release_names_the_cause(self) -> None:
        assert LATER_CUDA is not None
        plans = self.with_code(lto_ir_from(Path(LATER_CUDA), "#define f max\n" + ADD), "ltoir")
        error = self.refuse("operator add", "compile", plans)
        self.assertRegex(error, r"from CUDA (1\d)\.0 to \1\.")
        self.warpfold("compile", plans, WARPFOLD_CUDA_LIB_DIR=LATER_CUDA)
