"""Lets the extension repeat a call without its Python. python/src/replay.h has the method."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from ._core import call_or_replay

_P = ParamSpec("_P")
_T = TypeVar("_T")


def replayed(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """For one that acts on arrays only through `_core`, and depends on its arguments alone."""

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        return call_or_replay(function, args, kwargs)

    return call
