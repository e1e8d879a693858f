"""NumPy's ufuncs and the built-in operators give NumPy's types and values."""

import itertools

import numpy as np
import pytest
from arrays import PERCENT, get, put, same
from edges import BF16, DTYPES, all_pairs, differs, edges

import warpfold as wf
from warpfold import OpKind, compute
from warpfold._operators import ufuncs
from warpfold._operators.binding import Signature, bind
from warpfold._types import struct

UFUNCS = sorted(
    {u for u in vars(np).values() if isinstance(u, np.ufunc) and not u.signature} - {np.isnat},
    key=lambda ufunc: ufunc.__name__,
)
KINDS = {
    OpKind.PLUS: np.add,
    OpKind.MINUS: np.subtract,
    OpKind.MULTIPLIES: np.multiply,
    OpKind.DIVIDES: np.divide,
    OpKind.MODULUS: np.remainder,
    OpKind.EQUAL_TO: np.equal,
    OpKind.NOT_EQUAL_TO: np.not_equal,
    OpKind.GREATER: np.greater,
    OpKind.LESS: np.less,
    OpKind.GREATER_EQUAL: np.greater_equal,
    OpKind.LESS_EQUAL: np.less_equal,
    OpKind.LOGICAL_AND: np.logical_and,
    OpKind.LOGICAL_OR: np.logical_or,
    OpKind.LOGICAL_NOT: np.logical_not,
    OpKind.BIT_AND: np.bitwise_and,
    OpKind.BIT_OR: np.bitwise_or,
    OpKind.BIT_XOR: np.bitwise_xor,
    OpKind.BIT_NOT: np.invert,
    OpKind.NEGATE: np.negative,
    OpKind.MINIMUM: np.minimum,
    OpKind.MAXIMUM: np.maximum,
}
# These are rounded as their math library pleases. All others are exact.
APPROXIMATE = ("arc", "cbrt", "cos", "deg", "exp", "float_power", "hypot", "log1", "log2", "logadd")
APPROXIMATE += ("power", "rad", "sin", "tan")
# Which zero these choose depends on the instructions that NumPy uses.
EXTREMES = (np.minimum, np.maximum, np.fmin, np.fmax)


def numpy_gives(ufunc, *operands):
    """A tuple of results, or None if NumPy has no loop."""
    try:
        with np.errstate(all="ignore"):
            found = ufunc(*operands)
    except TypeError:
        return None
    return found if ufunc.nout > 1 else (found,)


def test_the_type_of_every_operator_for_every_dtype():
    for op, ufunc in [*zip(UFUNCS, UFUNCS, strict=True), *KINDS.items()]:
        for dtypes in itertools.product(DTYPES, repeat=ufunc.nin):
            wanted = numpy_gives(ufunc, *(np.ones(1, dtype) for dtype in dtypes))
            if wanted is not None:
                parts = tuple(part.dtype for part in wanted)
                found = bind(op, Signature(dtypes))[1]
                assert found == (struct(parts) if ufunc.nout > 1 else parts[0]), (op, dtypes)
            elif op in (OpKind.MINUS, OpKind.NEGATE):
                assert bind(op, Signature(dtypes))[1] == np.bool_
            else:
                with pytest.raises(TypeError, match="does not work on"):
                    bind(op, Signature(dtypes))


def compared(ufunc, operands, wanted):
    """The items on which NumPy is an authority, and by how many ulps a result may differ."""
    name, kinds = ufunc.__name__, {x.dtype.kind for x in operands}
    kept = np.ones(wanted.shape, bool)
    ulps = (
        8 * (name.startswith(APPROXIMATE) or ufunc is np.log)
        + (ufunc in (*EXTREMES, np.sign)) * 1e-9
    )
    if ufunc is np.reciprocal and wanted.dtype.kind in "iu":
        kept = operands[0] != 0
    if "c" in kinds and wanted.dtype.kind != "b" and ufunc not in EXTREMES:
        # C's libraries differ over complex infinities, and a huge angle has no digits.
        with np.errstate(all="ignore"):
            kept = np.isfinite(wanted)
            for x in operands:
                size = abs(x.astype("c16"))
                kept &= (size == 0) | ((size > 1e-3) & (size <= (8 if "power" in name else 1e4)))
        ulps = 256
    if name.startswith("logadd"):
        # The two terms of the result may nearly cancel.
        ulps = 64
    return kept, ulps


def check_every_ufunc(operands):
    """All the ufuncs that take these operands are one operator, since a kernel is what costs."""
    dtypes = tuple(x.dtype for x in operands)
    loops = {u: ufuncs.loop_of(u, dtypes) for u in UFUNCS if u.nin == len(operands)}
    loops = {ufunc: loop for ufunc, loop in loops.items() if loop}
    record = struct(tuple(loop.result for loop in loops.values()))
    inputs = [f"in{i}" for i in range(len(operands))]
    functions, calls = [], ""
    for i, loop in enumerate(loops.values()):
        functions.append(ufuncs.function(f"part{i}", loop, dtypes, loop.result))
        calls += f"part{i}({', '.join(inputs)}, out + {record.fields[f'f{i}'][1]});\n"
    parameters = "".join(f"const void* {name}, " for name in inputs)
    functions.append(f'extern "C" __device__ void every({parameters}char* out) {{ {calls} }}')
    op = wf.Operator(ufuncs.module(functions).decode(), name="every")
    out = put(np.zeros(operands[0].size, f"V{record.itemsize}").view(record))
    found = get(wf.transform(op, *map(put, operands), out=out))

    wrong = []
    for (ufunc, loop), field in zip(loops.items(), record.names, strict=True):
        # NumPy refuses negative powers of integers.
        whole = ufunc is np.power and loop.result.kind in "iu"
        taken = operands[1] >= 0 if whole else np.ones(found.size, bool)
        given = [x[taken] for x in operands]
        for i, wanted in enumerate(numpy_gives(ufunc, *given)):
            ours = (found[field][f"f{i}"] if ufunc.nout > 1 else found[field])[taken]
            assert ours.dtype == wanted.dtype
            kept, ulps = compared(ufunc, given, wanted)
            for k in np.flatnonzero(differs(ours, wanted, ulps) & kept)[:2]:
                wrong.append(f"{loop.name}{(*(x[k] for x in given),)} = {wanted[k]}, not {ours[k]}")
    assert not wrong, "\n".join(wrong)


# Each of these kernels takes a second or more to compile. Short of the whole table, each dtype is
# on each side once.
WHOLE = PERCENT >= 100
PAIRS = (
    itertools.product(DTYPES, repeat=2) if WHOLE else zip(DTYPES, np.roll(DTYPES, 4), strict=True)
)


@pytest.mark.parametrize("dtype", DTYPES if WHOLE else DTYPES[::4], ids=str)
def test_the_values_of_every_unary_ufunc(dtype):
    check_every_ufunc([edges(dtype)])


@pytest.mark.parametrize(("first", "second"), [*PAIRS], ids=str)
def test_the_values_of_every_binary_ufunc(first, second):
    check_every_ufunc(all_pairs(first, second))


@pytest.mark.parametrize(
    ("op", "a", "b"),
    [
        (OpKind.MINUS, np.array([3, 10], "u4"), np.array([5, -1], "i4")),
        (OpKind.GREATER, np.array([3, 10], "u4"), np.array([5, -1], "i4")),
        (OpKind.MINUS, np.array([2**24 + 1], "i4"), np.array([1], "f4")),
        (OpKind.LESS, np.array([2**63, 2**60], "u8"), np.array([-1, 2**60 + 1], "i8")),
        (OpKind.DIVIDES, np.array([1, -7], "i4"), np.array([2, 0], "i4")),
        (OpKind.MODULUS, np.array([-7, 7.5], "f4"), np.array([3, -2], "i1")),
        (OpKind.BIT_NOT, np.array([True, False]), None),
        (np.add, np.array([True, True]), np.array([True, False])),
        (np.divmod, np.array([-7, 7], "i2"), np.array([2, 0], "u1")),
        (np.sqrt, np.array([2, 100], "i1"), None),
        (np.abs, np.array([3 + 4j], "c8"), None),
        (np.subtract, np.array([3, 10], "u1"), 5),
        (np.divide, np.array([3, 10], "u1"), 300),
        (np.less, np.array([3, 255], "u1"), 300),
        (np.equal, np.array([0, 2**64 - 1], "u8"), -1),
        (np.logical_and, np.array([0, 3], "u1"), 256),
        (np.ldexp, np.array([1.5], "f2"), 3),
        (np.power, np.array([3, -2], "i4"), 5),
    ],
)
def test_operators_through_transform(op, a, b):
    operands = [a] if b is None else [a, b]
    wanted = numpy_gives(KINDS.get(op, op), *operands)
    found = wf.transform(op, *(put(x) if isinstance(x, np.ndarray) else x for x in operands))
    same(found, wanted if len(wanted) > 1 else wanted[0])


def test_dtype_chooses_the_loop_and_out_does_not():
    a, b = np.array([2, 100], "i1"), np.array([1, -100], "i1")
    same(wf.transform(np.subtract, put(a), put(b), dtype="i4"), np.subtract(a, b, dtype="i4"))
    same(wf.transform(np.sqrt, put(a), dtype="f8"), np.sqrt(a, dtype="f8"))
    out = put(np.zeros(2, "i4"))
    same(wf.transform(np.subtract, put(a), put(b), out=out), (a - b).astype("i4"))
    wide = np.array([256, -3], "i4")
    found = wf.transform(np.maximum, put(wide), put(b.astype("i4")), out=put(a))
    same(found, np.maximum(wide, b).astype("i1"))


def test_integer_quotients_into_integers_are_exact():
    a, b, out = np.array([2**60 + 3, -7]), np.array([1, 2]), put(np.zeros(2, "i8"))
    compute.binary_transform(d_in1=put(a), d_in2=put(b), d_out=out, op=OpKind.DIVIDES, num_items=2)
    same(out, np.array([2**60 + 3, -3]))


def test_ufuncs_fold_map_and_compare():
    host = np.random.default_rng(0).integers(-9, 9, 700, "i4")
    x = put(host)
    same(wf.reduce(np.logaddexp, x), np.logaddexp.reduce(host), 1e-12)
    same(wf.reduce(np.add, (x, x[::-1]), map=np.hypot), np.hypot(host, host[::-1]).sum(), 1e-12)
    same(wf.reduce(np.fmax, put(np.array([np.nan, 2, 1], BF16))), np.array(2, BF16))

    needles, places = np.array([0, 5, 2**32 - 1], "u4"), put(np.zeros(3, "i8"))
    compute.lower_bound(
        d_data=put(np.sort(host)), num_items=700, d_values=put(needles), num_values=3, d_out=places
    )
    same(places, np.searchsorted(np.sort(host), needles))


def test_what_numpy_refuses_is_refused():
    x = put(np.ones(3, "f4"))
    with pytest.raises(TypeError, match="numpy.left_shift does not work on float32 and float32"):
        wf.transform(np.left_shift, x, x)
    with pytest.raises(TypeError, match="numpy.sqrt takes 1 operand"):
        wf.reduce(np.sqrt, x)
    with pytest.raises(TypeError, match="complex64, which does not convert to float32"):
        wf.transform(np.subtract, x, 1j, out=x)
    with pytest.raises(ValueError, match="negative power"):
        wf.transform(np.power, put(np.ones(3, "i4")), -1)
