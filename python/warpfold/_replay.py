"""The way into every top-level function: a framework traces it, or the extension replays it.

python/src/replay.h has the method of a replay, and `_tracing` that of a trace.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from ._arrays.libraries import Traced, torch_records
from ._core import call_or_replay

_P = ParamSpec("_P")
_T = TypeVar("_T")

FUNCTIONS: dict[str, Callable[..., Any]] = {}


def _trace(framework: str, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if framework == "jax":
        from ._tracing import jax_calls

        return jax_calls.trace(name, args, kwargs)
    from ._tracing import torch_calls

    return torch_calls.trace(name, args, kwargs)


def replayed(function: Callable[_P, _T]) -> Callable[_P, _T]:
    """For one that acts on arrays only through `_core`, and depends on its arguments alone."""
    name = function.__name__
    FUNCTIONS[name] = function

    @functools.wraps(function)
    def call(*args: _P.args, **kwargs: _P.kwargs) -> Any:
        torch = sys.modules.get("torch")
        if torch is not None and (torch.compiler.is_dynamo_compiling() or torch_records(torch)):
            return _trace("torch", name, args, kwargs)
        try:
            return call_or_replay(function, args, kwargs)
        except Traced as traced:
            framework = traced.framework
        return _trace(framework, name, args, kwargs)

    return call
