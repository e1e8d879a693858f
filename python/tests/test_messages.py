"""Errors speak of the Python call and its arguments, never of the C library's fields."""

import re

import numpy as np
import pytest
from arrays import numbers, put

import warpfold as wf
from warpfold import compute

C_NAMES = re.compile(r"\b(args|desc)\b|WF_|wf_|std::|\bnull\b|\b[iuf](8|16|32|64)\b|_core")
Pair = wf.gpu_struct({"x": "i4", "y": "f4"})


def zeros(shape, dtype="i4"):
    return put(np.zeros(shape, dtype))


def scan_with(**changes):
    operands = {"d_in": zeros(9), "d_out": zeros(9), "op": np.add, "num_items": 9}
    return compute.inclusive_scan(**operands | changes)


def histogram_with(**changes):
    operands = {"d_samples": zeros(300), "d_histogram": zeros(4), "num_samples": 300}
    levels = {"num_output_levels": 5, "lower_level": 0, "upper_level": 8}
    return compute.histogram_even(**operands | levels | changes)


def sort_with(**changes):
    operands = {"d_in_keys": zeros(9), "d_out_keys": zeros(9), "num_items": 9, "order": 0}
    return compute.radix_sort(**operands | changes)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: wf.argmax(x, 0, out=zeros(3, "f4")), "argmax: .*`out` has type float32"),
        (lambda x: wf.argmax(zeros(300), out=zeros((), "i1")), "`out` is too narrow"),
        (lambda x: wf.sum(x, where=zeros(2, "?")), r"`where` has the shape \(2,\)"),
        (lambda x: wf.sum(zeros(3, Pair.dtype), dtype="i4"), "`a`"),
        (lambda x: wf.reduce(np.add, x, 0, init=zeros(2)), r"`init` has the shape \(2,\)"),
        (lambda x: wf.reduce(np.add, x[0], offsets=zeros(2, "f4")), "`offsets` must have an int"),
        (lambda x: wf.reduce(np.add, x[0], offsets=(x[0],) * 3), "offsets is one array or a pair"),
        (lambda x: wf.reduce(np.add, (x, x.T)), r"the inputs have the shapes \(2, 3\), \(3, 2\)"),
        (lambda x: wf.scan(np.add, x, init=x), "`init` is one value"),
        (lambda x: wf.scan(np.maximum, x, exclusive=True), "needs `init`, since MAXIMUM"),
        (lambda x: wf.transform(np.add, x, x, out=x.T), "the inputs and `out` have the shapes"),
        (lambda x: wf.transform(np.add, x, x, out=x[0]), r"out has the shape \(3,\)"),
        (lambda x: wf.sort(x[0], offsets=zeros(2, "f8")), "sort: `offsets`"),
        (lambda x: wf.searchsorted(x[0], 1, sorter=zeros(3, "f4")), "integer type, not float32"),
        (lambda x: wf.histogram(x, 3, (0, 1), weights=zeros((2, 3), Pair.dtype)), "`weights`"),
        (lambda x: scan_with(d_out=compute.CountingIterator(0)), "`d_out` is an input iterator"),
        (lambda x: scan_with(d_out=zeros(9, Pair.dtype)), "`d_out`"),
        (lambda x: scan_with(d_out=zeros(8)), "d_out has 8 items"),
        (lambda x: histogram_with(upper_level=0), "`lower_level`, 0, to `upper_level`, 0"),
        (lambda x: histogram_with(num_output_levels=1), "there are no bins"),
        (lambda x: histogram_with(d_histogram=zeros(4, "i1")), "`d_histogram` is too narrow"),
        (lambda x: sort_with(end_bit=33), "end_bit 33 .* 32 bits"),
        (
            lambda x: sort_with(d_in_keys=zeros(9, "c8"), d_out_keys=zeros(9, "c8"), end_bit=3),
            "the call has a bit range",
        ),
        (lambda x: wf.sum(x, initial=np.zeros(3)), "`initial` is one value"),
        (lambda x: scan_with(init_value=np.zeros(3)), "`init_value` is one value"),
        (lambda x: sort_with(begin_bit=-1), "begin_bit -1"),
        (lambda x: sort_with(d_out_keys=zeros(9, Pair.dtype)), "`d_out_keys`"),
        (
            lambda x: scan_with(
                d_in=compute.CountingIterator(0), d_out=compute.DiscardIterator(), num_items=2**70
            ),
            "`num_items` is 1180591620717411303424",
        ),
    ],
)
def test_errors_name_the_argument(call, words):
    with pytest.raises((TypeError, ValueError), match=words) as error:
        call(put(numbers((2, 3))))
    assert not C_NAMES.search(str(error.value))


SHAPES = [(), (0,), (1,), (2,), (3,), (2, 3), (3, 2), (2, 1), (0, 3), (2, 3, 1)]


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y, z: wf.sum(x, 0, out=y),
        lambda x, y, z: wf.max(x, keepdims=True, out=y),
        lambda x, y, z: wf.cumsum(x, out=y),
        lambda x, y, z: wf.cumsum(x, -1, out=y),
        lambda x, y, z: wf.reduce(np.add, x, -1, init=y, out=z),
        lambda x, y, z: wf.reduce(np.add, x, offsets=y, out=z),
        lambda x, y, z: wf.scan(np.add, x, offsets=(y, z)),
        lambda x, y, z: wf.transform(np.add, x, y, out=z),
        lambda x, y, z: wf.searchsorted(x, y, sorter=z),
        lambda x, y, z: wf.histogram(x, y, weights=z),
        lambda x, y, z: wf.bincount(x, y),
        lambda x, y, z: compute.unary_transform(d_in=x.T, d_out=y.T, op="a", num_items=z.size),
        lambda x, y, z: scan_with(d_in=x.T, d_out=y.T, num_items=z.size),
        lambda x, y, z: histogram_with(d_histogram=x.T, num_output_levels=y.size),
    ],
)
def test_no_shape_brings_out_a_name_of_c(call):
    rng, refused = np.random.default_rng(0), 0
    for shapes in rng.integers(len(SHAPES), size=(150, 3)):
        try:
            call(*(zeros(SHAPES[i], "i8") for i in shapes))
        except (TypeError, ValueError) as error:
            refused += 1
            assert not C_NAMES.search(str(error)), [SHAPES[i] for i in shapes]
    assert refused
