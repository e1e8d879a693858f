"""Folds of windows."""

import numpy as np
import pytest
from arrays import each_library, get, put
from hypothesis import given
from hypothesis import strategies as st

import warpfold as wf


def windows(ufunc, x, window, axis, center):
    lines = np.moveaxis(x, axis, 0)
    after = (window - 1) // 2 if center else 0
    spans = (lines[max(i + after + 1 - window, 0) : i + after + 1] for i in range(len(lines)))
    return np.stack([ufunc.reduce(span, dtype=x.dtype) for span in spans], axis)


@each_library
@pytest.mark.parametrize("ufunc", [np.add, np.maximum])
@given(
    shape=st.sampled_from([(1,), (700,), (5, 300), (200, 3), (4, 90, 11)]),
    window=st.sampled_from([1, 2, 3, 8, 33, 64, 65, 150, 10**30]),
    center=st.booleans(),
    data=st.data(),
)
def test_agrees_with_numpy(library, ufunc, shape, window, center, data):
    x = np.random.default_rng(0).integers(-99, 99, shape, np.int32)
    axis = data.draw(st.integers(-len(shape), len(shape) - 1))
    found = library.get(wf.rolling(ufunc, library.put(x), window, axis, center=center))
    np.testing.assert_array_equal(found, windows(ufunc, x, window, axis, center), strict=True)


def test_a_nan_or_a_large_item_reaches_only_its_own_windows():
    x = np.ones(400, np.float32)
    x[[3, 200]] = 1e30, np.nan
    found = get(wf.rolling(np.add, put(x), 100))
    assert np.isnan(found[200:300]).all()
    assert set(found[103:200]) == set(found[300:]) == {100}


def test_order_is_kept_with_a_map_and_in_place():
    x = put(np.array([0, 5, 0, 0, 0, 7, 0]))
    wf.rolling("b != 0 ? b : a", x, 3, map="2 * a", out=x)
    assert get(x).tolist() == [0, 10, 10, 10, 0, 14, 14]


def test_an_empty_array_gives_an_empty_one():
    assert get(wf.rolling(np.add, put(np.zeros((3, 0))), 4)).shape == (3, 0)


def test_bad_arguments_are_refused():
    x = put(np.zeros(5))
    with pytest.raises(ValueError, match="`window` is 0"):
        wf.rolling(np.add, x, 0)
    with pytest.raises(TypeError, match="integer"):
        wf.rolling(np.add, x, 2.5)
    with pytest.raises(np.exceptions.AxisError):
        wf.rolling(np.add, x, 2, 1)
