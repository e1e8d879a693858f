"""What is compiled, and when. None of this needs a GPU."""

import ctypes
import pickle
import subprocess
import sys
import threading
import time
import types
from pathlib import Path

import numpy as np
import pytest

import warpfold as wf
from warpfold import compute

FROZEN = Path(__file__).with_name("frozen") / "reduce-1.wfcompute"
SCALE = 4
settings = types.ModuleType("settings")
settings.scale = 4


def build(op, dtype=np.int32, out=np.float64):
    return compute.make_unary_transform(d_in=dtype, d_out=out, op=op, compute_capability=90)


def build_reduce(op, dtype=np.int32, capability=90):
    return compute.make_reduce_into(
        d_in=dtype, d_out=dtype, op=op, h_init=dtype, compute_capability=capability
    )


def adding(value):
    return lambda a: a + value


def helper(a):
    return a * SCALE


def test_closures_over_equal_integers_share_a_build():
    first = build(adding(int("100000")))
    before = wf.cache.stats()["numba_compiles"]
    assert build(adding(int("100000"))) is first
    assert wf.cache.stats()["numba_compiles"] == before


def test_values_that_only_compare_equal_do_not():
    built = [build(adding(value)) for value in (True, 1, 1.0, 0.0, -0.0)]
    assert len(set(map(id, built))) == 5


@pytest.mark.parametrize(
    "op", [lambda a: a * SCALE, lambda a: helper(a) + 1, lambda a: a * settings.scale]
)
def test_what_a_function_reads_is_part_of_its_meaning(op, monkeypatch):
    first = build(op)
    with monkeypatch.context() as changes:
        changes.setitem(globals(), "SCALE", 8)
        changes.setattr(settings, "scale", 8)
        assert build(op) is not first
    assert build(op) is first


def test_a_captured_host_array_counts_by_its_content():
    # On the simulator, only a read-only array is a host array.
    content = np.arange(4)
    table = np.broadcast_to(content, 4)

    def op(i):
        return table[i & 3]

    first = build(op)
    assert build(op) is first
    content[2] = 9
    assert build(op) is not first


@pytest.mark.parametrize(
    "fields",
    [
        {"sum": np.float32, "count": np.int32},
        {"count": np.int32, "sum": np.float32},
        {"a": np.int8, "b": np.float64, "c": np.int16},
        {"a": np.int8, "inner": {"x": np.int64, "y": np.int8}, "b": np.int8},
    ],
)
def test_structs_have_the_layout_of_c(fields):
    def in_c(spec):
        if not isinstance(spec, dict):
            return np.ctypeslib.as_ctypes_type(spec)
        members = [(name, in_c(part)) for name, part in spec.items()]
        return type("Struct", (ctypes.Structure,), {"_fields_": members})

    dtype, wanted = wf.gpu_struct(fields).dtype, in_c(fields)
    assert (dtype.itemsize, dtype.alignment) == (ctypes.sizeof(wanted), ctypes.alignment(wanted))
    assert [dtype.fields[n][1] for n in fields] == [getattr(wanted, n).offset for n in fields]


def test_the_order_of_fields_makes_another_type():
    def op(a):
        return a.sum

    one = wf.gpu_struct({"sum": np.float32, "count": np.int32})
    other = wf.gpu_struct({"count": np.int32, "sum": np.float32})
    assert one.dtype != other.dtype
    assert build(op, one.dtype) is not build(op, other.dtype)
    assert np.array(one(sum=1, count=2)).tobytes() != np.array(other(sum=1, count=2)).tobytes()


def test_a_second_process_compiles_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("WARPFOLD_CACHE_DIR", str(tmp_path))
    program = """if True:
        import sys, warpfold.compute
        warpfold.compute.make_reduce_into(
            d_in="i4", d_out="i4", op=lambda a, b: a ^ b, compute_capability=90)
        stats = warpfold.cache.stats()
        print(stats["compiles"] > 0, stats["links"], end=" ")
        print(stats["numba_compiles"], any(name.startswith("numba") for name in sys.modules))
    """

    def run():
        return subprocess.check_output([sys.executable, "-c", program], text=True).strip()

    assert run() == "True 1 1 True"
    assert run() == "False 0 0 False"
    (entry,) = [
        path for path in tmp_path.glob("*/*") if b"\x80" in path.read_bytes()[56:57]
    ]  # a pickle
    entry.write_bytes(entry.read_bytes()[:-9])
    assert run().endswith("1 True")


def test_a_build_releases_the_gil():
    thread = threading.Thread(target=build_reduce, args=(f"a + b /* {time.time()} */", np.int16))
    thread.start()
    ticks = 0
    while thread.is_alive():
        ticks += 1
        time.sleep(0.001)
    assert ticks > 15


@pytest.mark.parametrize(
    ("op", "error", "words"),
    [
        ("a + nonsense", wf.CompileError, 'identifier "nonsense" is undefined'),
        (lambda a: a.nonsense, wf.CompileError, "nonsense"),
        (lambda a: (a, a), wf.CompileError, "does not convert"),
        (lambda a, b: a, wf.CompileError, "argument"),
        (wf.Operator(b"no LTO-IR", name="f"), (wf.CompileError, ValueError), "LTO"),
        (wf.Operator("int g;", name="f(); int g"), ValueError, "name"),
        (3.5, TypeError, "an operator is"),
    ],
)
def test_bad_operators(op, error, words):
    with pytest.raises(error, match=words):
        build(op)


def test_bad_types():
    with pytest.raises(TypeError, match="C's layout"):
        build("a.x", np.dtype([("x", "i1"), ("y", "i4")]))
    with pytest.raises(ValueError, match="1024"):
        build("0", np.dtype("V2000"))
    with pytest.raises(ValueError, match="identifier"):
        wf.gpu_struct({"x; }": "i4"})


def test_operators_and_structs_pickle():
    op = wf.Operator(adding(3))
    assert build(pickle.loads(pickle.dumps(op))) is build(op)
    value = wf.gpu_struct({"a": "i2", "inner": {"x": "f4"}})(1, {"x": 2.5})
    assert pickle.loads(pickle.dumps(value)) == value
    assert value.inner.x == 2.5


def test_damaged_blobs_are_refused():
    blob = compute.serialize(build_reduce(compute.OpKind.PLUS, capability=[80, 90]))
    assert compute.deserialize(blob).describe()["algorithm"] == "reduce"
    with pytest.raises(ValueError, match="damaged"):
        compute.deserialize(blob[:-1])
    with pytest.raises(ValueError, match="later release"):
        compute.deserialize(blob.replace(b"compute 1", b"compute 2", 1))


def test_a_blob_of_version_1_opens():
    assert compute.deserialize(FROZEN.read_bytes()).describe()["algorithm"] == "reduce"
