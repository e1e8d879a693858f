"""The compiler and the driver of CUDA 12. The simulator poses as that driver."""

import json
import os
import re
import unittest
from pathlib import Path
from typing import Any

from case import BIN, ROOT, SUM, Case, lto_ir_from

WHEELS = os.environ.get("WARPFOLD_TEST_OLDEST_CUDA", "")
OLDER = f"{WHEELS}/cuda_nvrtc/lib"
OLD_DRIVER = {"WARPFOLD_SIMULATE": "sm_90", "WARPFOLD_SIMULATE_CUDA": "12040"}

ONE_OF_EACH_ALGORITHM = """
    Range.Agrees*/sum_i32 OverAxes.*/sum_i32 OverSegments.*OneArray*/sum_i32 RangeScan.*/sum_i32
    Transform.TwoInputs* Select.ByPredicate* FindAll.APredicate* Runs.Unique*
    RunsOfValues.*/sum_f32 Histogram.GivenEdges Search.BothBounds* RangeSort.*/u32
    RangeSortByRadix.* ByRank.*/top_f32_with_own_k Merge.*/u32 ReduceMap.*/words ByLabels.*/sum_f32
    GroupByKeys.*/f32_indexed RollingCases.Sums* Operators.SourceMayIncludeCccl
"""


@unittest.skipUnless(WHEELS, "WARPFOLD_TEST_OLDEST_CUDA names no wheels of CUDA 12")
class Cuda12(Case):
    def setUp(self) -> None:
        super().setUp()
        for name in ("WARPFOLD_CUDA_LIB_DIR", "WARPFOLD_SIMULATE_CUDA", "WARPFOLD_TEST_GPU"):
            self.env.pop(name, None)

    def checks(self, **env: str) -> dict[str, Any]:
        report = json.loads(self.launch(BIN / "warpfold", "doctor", "--json", **env).stdout)
        return {check["name"]: check for check in report["checks"]}

    def newer(self) -> str:
        found = self.checks(WARPFOLD_SIMULATE="sm_90")["compiler"]["detail"]
        self.assertRegex(found, "^NVRTC 13")
        return str(found.partition(", in ")[2])

    def test_each_algorithm_gives_right_results(self) -> None:
        # nvJitLink 12 cannot read what the build's nvcc made of the operators.
        support = ROOT / "tests/support"
        source = (support / "values.h").read_text()
        source = re.sub(
            "#include .*|#pragma once", "", source + (support / "operators.cu").read_text()
        )
        kinds = {8: "char", 16: "short", 32: "int", 64: "long"}
        integers = "".join(f"using uint{n}_t = unsigned {kind};" for n, kind in kinds.items())
        code = lto_ir_from(Path(OLDER), f"{integers}\n{source}")
        (self.folder / "operators.ltoir").write_bytes(code)
        self.env |= OLD_DRIVER | {
            "WARPFOLD_CUDA_LIB_DIR": OLDER,
            "WARPFOLD_TEST_OPERATORS": str(self.folder),
            "WARPFOLD_TEST_PERCENT": "3",
        }
        for pattern in ONE_OF_EACH_ALGORITHM.split():
            with self.subTest(pattern):
                result = self.launch(BIN / "warpfold_tests", f"--gtest_filter={pattern}")
                self.assertEqual(result.returncode, 0, result.stdout)
                self.assertRegex(result.stdout, r"PASSED  \] [1-9]")

    def test_the_driver_decides_between_two_compilers(self) -> None:
        newer = self.newer()
        for folders in (f"{OLDER}:{newer}", f"{newer}:{OLDER}"):
            for release, wanted in (("12040", "NVRTC 12.4"), ("13000", "NVRTC 13")):
                driver = OLD_DRIVER | {"WARPFOLD_SIMULATE_CUDA": release}
                checks = self.checks(WARPFOLD_CUDA_LIB_DIR=folders, **driver)
                self.assertIn(wanted, checks["compiler"]["detail"])
                self.assertTrue(checks["launch"]["ok"])

    def test_a_compiler_that_is_newer_than_the_driver_is_explained(self) -> None:
        env = OLD_DRIVER | {"WARPFOLD_CUDA_LIB_DIR": self.newer()}
        check = self.checks(**env)["compiler"]
        self.assertIn("but the driver serves only CUDA 12.4", check["detail"])
        self.assertIn("nvidia-nvjitlink-cu12", check["advice"])
        refusal = self.launch(BIN / "gcd_c", **env).stderr
        self.assertIn("compiled by CUDA 13, but the driver serves only CUDA 12.4", refusal)

    def test_an_architecture_that_came_later_is_refused(self) -> None:
        words = ("compile", self.manifest(p=SUM), "--arch", "120")
        self.refuse("NVRTC 12.4 lacks that architecture", *words, WARPFOLD_CUDA_LIB_DIR=OLDER)

    def test_a_compile_leaves_the_locale_alone(self) -> None:
        script = (
            "import atexit, locale, runpy, sys; del sys.argv[0]; "
            "atexit.register(lambda: print(locale.getencoding())); "
            "runpy.run_path(sys.argv[0], run_name='__main__')"
        )
        env = OLD_DRIVER | {"WARPFOLD_CUDA_LIB_DIR": OLDER, "LC_ALL": "C.UTF-8"}
        example = BIN / "gcd.py", BIN.parent / "libwarpfold.so.0"
        printed = self.succeed("python3", "-c", script, *example, **env)
        self.assertEqual(printed, "gcd = 42\nUTF-8\n")

    def test_an_older_driver_is_refused(self) -> None:
        checks = self.checks(**OLD_DRIVER | {"WARPFOLD_SIMULATE_CUDA": "12020"})
        self.assertIn("only CUDA 12.2, and 12.4 or later is needed", checks["driver"]["detail"])

    def test_a_blob_is_compiled_again_only_if_the_driver_is_too_old_for_it(self) -> None:
        plans = self.manifest(p=SUM)
        self.warpfold("compile", plans, "--out", "13")
        self.warpfold("compile", plans, "--out", "12", WARPFOLD_CUDA_LIB_DIR=OLDER)
        self.env["WARPFOLD_CACHE_DIR"] = "empty"

        # The simulator takes no cubins for its own card, so it poses as another.
        def explain(blob: str, release: str, compiler: str) -> Any:
            simulator = BIN.parent / "libwarpfold_simulator.so.0"
            env = {"WARPFOLD_SIMULATE": "sm_80", "WARPFOLD_SIMULATE_CUDA": release}
            env |= {"WARPFOLD_CUDA_LIB_DIR": compiler, "LD_PRELOAD": str(simulator)}
            words = ("explain", f"{blob}/p.wfplan", "--arch", "90", "--json")
            return json.loads(self.launch(BIN / "warpfold", *words, **env).stdout)

        for blob, release in (("12", "12040"), ("12", "13000"), ("13", "13000")):
            self.assertEqual(explain(blob, release, ".")["build"]["served_by"], "blob")
        self.assertEqual(explain("13", "12040", OLDER)["build"]["served_by"], "compile")
        self.assertIn("kernels are from CUDA 13", explain("13", "12040", ".")["error"])

    def test_the_oldest_driver_has_every_function_that_is_imported(self) -> None:
        header = Path(WHEELS, "cuda_runtime/include/cuda.h").read_text("utf-8")
        library = (BIN.parent / "libwarpfold.so.0").read_bytes().decode("latin-1")
        imported = set(re.findall(r"(?<=\0)cu[A-Z]\w+(?=\0)", library))
        self.assertLessEqual({"cuMemAlloc_v2", "cuEventElapsedTime"}, imported)
        self.assertEqual(imported - set(re.findall(r"\w+", header)), set())
