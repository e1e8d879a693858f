"""Scans in reverse, from a value for each line, and that store only part of their folds."""

import numpy as np
import pytest
from arrays import each_library, numbers, put, same, samples
from hypothesis import given
from hypothesis import strategies as st

import warpfold as wf

COMPOSE = "{a.f0 * b.f0, a.f1 * b.f0 + b.f1}"


def recurrence(a, b, start, reverse):
    """h = a * h + b along the first axis."""
    states = np.empty_like(b)
    for t in range(len(b))[:: -1 if reverse else 1]:
        states[t : t + 1] = start = a[t : t + 1] * start + b[t]
    return states


@each_library
@pytest.mark.parametrize("reverse", [False, True])
@given(data=st.data())
def test_a_linear_recurrence_along_any_axis(library, reverse, data):
    sample = data.draw(samples(library, "i8", min_rank=1, kind="factors"))
    a = sample.host
    axis = data.draw(st.integers(0, a.ndim - 1))
    b, start = numbers(a.shape, "i8"), numbers(a.shape[:axis] + a.shape[axis + 1 :], "i8", 1)
    wanted = recurrence(np.moveaxis(a, axis, 0), np.moveaxis(b, axis, 0), start, reverse)
    with sample.on(library) as x:
        options = {"init": (1, library.put(start)), "reverse": reverse, "finish": "a.f1"}
        same(wf.scan(COMPOSE, (x, library.put(b)), axis, **options), np.moveaxis(wanted, 0, axis))


@pytest.mark.parametrize("features", [(), (5,)])
@pytest.mark.parametrize("reverse", [False, True])
def test_each_segment_starts_from_its_own_value(features, reverse):
    offsets = np.array([2, 2, 9, 10, 5000, 5003])
    host, starts = numbers((5005, *features), "i8"), numbers((5, *features), "i8", 1)
    wanted = np.zeros_like(host)
    for begin, end, start in zip(offsets, offsets[1:], starts, strict=False):
        wanted[begin:end] = recurrence(np.ones_like(host), host[begin:end], start, reverse)
    same(
        wf.scan(np.add, put(host), offsets=put(offsets), init=put(starts), reverse=reverse), wanted
    )


def test_runs_of_keys_in_reverse():
    keys, x = put([7, 7, 1, 7, 7, 7]), put([1, 2, 3, 4, 5, 6])
    same(wf.scan(np.add, x, keys=keys, reverse=True, exclusive=True), np.array([2, 0, 0, 11, 6, 0]))


def test_finish_takes_the_type_of_the_output():
    host = numbers(100, "f4")
    out = put(np.zeros(100, "f8"))
    wf.scan(np.add, put(host), finish=lambda total: total / 4, out=out)
    same(out, host.cumsum().astype("f8") / 4)
    same(wf.scan(np.add, put(host), finish=np.signbit), np.signbit(host.cumsum()))


def test_initial_values_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="`init` has the shape .3,., which does not broadcast"):
        wf.scan(np.add, put(numbers((3, 4))), 0, init=put(numbers(3)))
