"""What users of earlier releases wrote and stored still works."""

import importlib
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest
import surface
from arrays import SIMULATED, get, put, same

import warpfold as wf
from warpfold import compute

FROZEN = Path(__file__).with_name("frozen")


@pytest.fixture
def stored():
    return pickle.loads((FROZEN / "objects-0.1.pickle").read_bytes())


def test_the_public_names_are_the_promised_ones():
    promised = {line for f in FROZEN.glob("names-*.txt") for line in f.read_text().splitlines()}
    found = surface.facts()
    assert promised - found == set(), "a program of an earlier release may use these"
    assert found - promised == set(), "list these in the names of the next release"


def test_every_function_and_class_is_where_pickles_of_0_1_name_it():
    lines = (FROZEN / "pickled-0.1.txt").read_text().splitlines()
    assert len(lines) > 80
    for module, name in map(str.split, lines):
        assert getattr(importlib.import_module(module), name).__name__ == name


@pytest.mark.parametrize("release", ["0.2", "0.3"])
def test_the_client_of_the_added_names_runs(release):
    runpy.run_path(FROZEN / f"client-{release}.py")["main"](put, get)


def test_a_stored_algorithm_runs_though_its_inferred_types_have_changed(stored):
    """Release 0.1 built it for TransformIterator(int32, "a * 0.5"), whose items were int32."""

    def total(out):
        halves = compute.TransformIterator(put(np.int32([1, 3, 7])), "a * 0.5")
        operands = {"d_in": halves, "d_out": out, "op": compute.OpKind.PLUS, "num_items": 3}
        size = stored["halves"](temp_storage=None, h_init=np.zeros(1), **operands)
        stored["halves"](temp_storage=put(np.zeros(size, "u1")), h_init=np.zeros(1), **operands)
        return out

    same(total(put(np.zeros(1))), np.array([5.5]))
    with pytest.raises(TypeError, match="built for the types"):
        total(put(np.zeros(1, "f4")))


def test_the_other_pickles_of_0_1_open(stored):
    out = put(np.zeros(3, "i4"))
    compute.inclusive_scan(d_in=stored["iterator"], d_out=out, op=stored["raw"], num_items=3)
    same(out, np.int32([9, 12, 15]))
    zipped, array, value = stored["others"]
    assert [zipped.value_type[0], array.dtype, value.dtype] == [np.int8, np.int32, np.int32]
    assert [member.name for member in stored["enums"]] == ["MINUS", "RUN_TO_RUN", "DESCENDING"]
    assert (stored["struct"].x, stored["struct"].y) == (1, 2.5)
    assert isinstance(stored["error"], wf.CompileError)


@pytest.mark.frameworks
def test_the_client_of_pytorch_runs():
    runpy.run_path(f"{FROZEN}/client-0.3-torch.py")["main"]("cpu" if SIMULATED else "cuda")
