"""NumPy's arrays are device arrays on the simulator, and only there.

Each test starts its own Python, so it runs the same way beside a GPU.
"""

import os
import subprocess
import sys


def run(program, arch="sm_90"):
    """What the program prints, and then its errors."""
    environment = {**os.environ, "WARPFOLD_SIMULATE": arch}
    command = [sys.executable, "-c", f"import numpy as np, warpfold as wf\n{program}"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def test_numpy_is_refused_unless_the_simulator_is_chosen():
    said = run("wf.sum(np.arange(3))", arch="")
    assert "TypeError: this numpy.ndarray is in host memory" in said
    assert "WARPFOLD_SIMULATE=sm_90" in said


def test_another_architecture():
    program = """if True:
        from warpfold import compute
        print(repr(wf.cumsum(np.ones(30000, "i4"))[-2:]))
        print(compute.make_reduce_into(d_in="i4", d_out="i4", op=np.add).describe()["arch"])
    """
    assert run(program, "sm_80").splitlines() == ["array([29999, 30000])", "80"]


def test_an_operator_that_reads_past_its_array_is_reported():
    program = """if True:
        table = np.arange(1000.0)[:10]
        print(wf.transform(lambda i: table[i], np.array([9])))
        wf.transform(lambda i: table[i], np.array([500]))
    """
    first, *_, last = said = run(program).splitlines()
    assert first == "[9.]"
    assert "RuntimeError" in "".join(said) and "outside" in "".join(said), last


def test_arrays_that_the_simulator_cannot_use_are_refused():
    program = """if True:
        for x in np.ma.array([1]), type("ndarray", (), {"__module__": "cupy"})():
            try:
                wf.sum(x)
            except TypeError as error:
                print(error)
    """
    masked, foreign = run(program).splitlines()
    assert "masked" in masked
    assert "NumPy's arrays and PyTorch's CPU tensors, not this one of cupy" in foreign
