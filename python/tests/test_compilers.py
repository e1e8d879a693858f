"""Where numba-cuda and numba-cuda-mlir differ, each gives Python's value or a clear error."""

import cmath
import contextlib
import enum
import math
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from arrays import get, put, same
from compilers import MLIR, cuda

import warpfold as wf


class Level(enum.IntEnum):
    LOW = -1
    HIGH = 300


ITEMS = np.uint8([0, 1, 7, 200, 251])
ARRAYS = {
    "line": np.arange(256.0),
    "grid": np.arange(12).reshape(3, 4),
    "signed": np.int8([100, 127, 3]),
}


def defined(body, place):
    """A function of `a`, whose arrays are `place(array)`."""
    scope = {"Level": Level, "MODE": "up", "cmath": cmath, "math": math, "np": np}
    scope |= {name: place(array) for name, array in ARRAYS.items()}
    exec(compile(f"def op(a):\n{textwrap.indent(body, ' ')}", "mine.py", "exec"), scope)
    return scope["op"]


def check(body, host=ITEMS, rtol=0):
    """The body returns a tuple. Python is given its own numbers, which do not overflow."""
    wanted = zip(*map(defined(body, np.array), host.tolist()), strict=True)
    found = wf.transform(defined(body, put), put(host))
    for ours, theirs in zip(found, wanted, strict=True):
        np.testing.assert_allclose(get(ours), theirs, rtol=rtol)


def refused_by_mlir(words):
    return pytest.raises(wf.CompileError, match=words) if MLIR else contextlib.nullcontext()


@pytest.mark.parametrize(
    "body",
    [
        "x, y = a, a\nif a > 100: x = -1.5\nelse: y = np.int8(-3)\nreturn x, y, np.float32(a)",
        "t = 0\nfor i in range(a, 0, -3): t += i\nreturn t, complex(a, 2)",
        "t = 0\nfor i, (x, y) in enumerate(zip((1, 2, 3), (a, 4)), 5): t += i * x * y\nreturn t, i",
        "x = None\nif a > 0: x = a\nreturn -1 if x is None else x + 1, (a, 1) < (7, 2)",
        "return line[a], line[-1], len(line[a:]), line[a::-7].sum(), grid[a % 3][-1], len(grid)",
        "t = 0\nfor row in grid:\n for x in row: t += x * a\nreturn t, grid[1].sum()",
        "return Level.LOW + a, Level.HIGH > a, MODE == 'up', np.iinfo(np.int32).max - a",
        "return math.ldexp(1.5, a), math.floor(a / 3), math.copysign(a, -1), math.isinf(a)",
    ],
)
def test_both_compile(body):
    check(body)


def test_cmath_keeps_large_and_small_parts():
    names = ["exp", "sqrt", "asin", "acosh", "atanh", "phase"]
    calls = ", ".join(f"cmath.{name}(a)" for name in names)
    body = (
        f"return {calls}, cmath.log(a * 1e200), cmath.polar(a * 1e200)[0], cmath.rect(2.0, a.real)"
    )
    check(body, np.array([1 + 2j, -3.5 + 0.25j, 1e-9 + 1e-9j, 100 + 1j]), rtol=1e-13)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return grid[:, 1][a % 3],", "cannot use getitem"),
        ("return grid[..., 1][a % 3],", "cannot use this line"),
        ("return grid.T[a % 4, 1],", "attribute T"),
        ("return grid.sum(),", "cannot use sum"),
        ("return signed[1:].sum(),", "cannot use sum"),
        ("return line.mean(),", "mean"),
        ("return np.float32(a).view(np.int32),", "view"),
        ("return len(range(a)),", "len of range"),
    ],
)
def test_only_numba_cuda_compiles(body, words):
    with refused_by_mlir(f'(?s){words}.*"mine.py", line 2$'):
        check(body)


def test_a_variable_that_holds_one_of_two_strings():
    with refused_by_mlir("a choice between strings"):
        check("mode = 'up'\nfor _ in range(a): mode = 'down'\nreturn mode == MODE,")


def test_atomics_convert_their_operands():
    totals, highest = put(np.zeros((2, 256), "f4")), put(np.zeros(2, "i8"))

    def op(a):
        cuda.atomic.add(totals[0], a, a)
        cuda.atomic.sub(totals, (-1, a), a)
        cuda.atomic.max(highest, -1, a)
        return a

    wf.transform(op, put(ITEMS))
    wanted = np.bincount(ITEMS, ITEMS, 256).astype("f4")
    same((totals, highest), (np.stack([wanted, -wanted]), np.array([0, 251])))


@pytest.mark.parametrize(("dtype", "first"), [("u4", 2**32 - 1), ("f4", np.nan)])
def test_an_atomic_maximum_keeps_the_highest(dtype, first):
    highest = put(np.array([first], dtype))
    with refused_by_mlir("atomic.max of"):
        wf.transform(lambda a: cuda.atomic.max(highest, 0, a), put(ITEMS.astype(dtype)))
    same(highest, np.array([first], dtype))


def test_cudas_functions_keep_signs():
    def op(a):
        return cuda.selp(a > 100, np.int16(a), np.int16(-1)), cuda.fma(a, 0.5, 1), cuda.popc(a)

    wanted = [[-1, -1, -1, 200, 251], [1, 1.5, 4.5, 101, 126.5], [0, 1, 3, 3, 7]]
    assert [get(x).tolist() for x in wf.transform(op, put(ITEMS))] == wanted
    with refused_by_mlir("clz of uint8"):
        same(wf.transform(lambda a: cuda.clz(a), put(ITEMS)), np.uint8([8, 7, 5, 0, 0]))


def halvings(n):
    if n < 2:
        return 0
    return halvings(n // 2) + 1


def test_two_operators_of_a_kernel_share_a_helper():
    def fold(a, b):
        return a + b + halvings(a * 0)

    found = wf.reduce(fold, put(np.arange(20)), map=lambda a: halvings(a))
    assert get(found) == sum(map(halvings, range(20)))


def run(program, tmp_path, **settings):
    start = "import sys, warpfold.compute as c\n"
    build = "c.make_unary_transform(d_in='i4', d_out='i4', op=lambda a: -a, compute_capability=90)"
    environment = {**os.environ, "WARPFOLD_CACHE_DIR": str(tmp_path), **settings}
    command = [sys.executable, "-c", start + program.format(build=build)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_only_the_chosen_compiler_is_imported(tmp_path):
    done = run("{build}\nprint(*{{'numba', 'numba_cuda_mlir'}} & set(sys.modules))", tmp_path)
    assert done.stdout.split() == ["numba_cuda_mlir" if MLIR else "numba"], done.stderr


def test_an_unknown_compiler_is_an_error(tmp_path):
    assert "WARPFOLD_NUMBA is numba-cuda or" in run("{build}", tmp_path, WARPFOLD_NUMBA="x").stderr


def test_another_release_of_numba_cuda_mlir_is_an_error(tmp_path):
    (tmp_path / "numba_cuda_mlir.py").write_text("__version__ = '0.5.4'")
    program = f"sys.path.insert(0, {str(tmp_path)!r})\n{{build}}"
    assert (
        "is 0.5.4, and must be" in run(program, tmp_path, WARPFOLD_NUMBA="numba-cuda-mlir").stderr
    )
