"""Joins a function and its backward pass into one that PyTorch can differentiate."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch

Tensor: TypeAlias = Any
Function = Callable[..., Any]


def _detached(values: Sequence[Any]) -> list[Any]:
    return [x.detach() if isinstance(x, torch.Tensor) else x for x in values]


@dataclass
class _Outline:
    """In the place of a tensor that was not saved."""

    shape: Any
    dtype: Any


def _called(function: Function, names: tuple[str, ...], values: Sequence[Any]) -> Any:
    """The last values are keyword arguments, with those names."""
    values, first = _detached(values), len(values) - len(names)
    return function(*values[:first], **dict(zip(names, values[first:], strict=True)))


class _FirstOrder(torch.autograd.Function):  # type: ignore[misc]
    """A backward pass, which would otherwise look like a constant to a second one."""

    generate_vmap_rule = True

    @staticmethod
    def forward(compute: Function, *tensors: Tensor) -> Any:
        return compute(*tensors)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        raise RuntimeError("warpfold.torch has no derivatives of the second order")


def with_backward(
    backward: Function, *, keeps_inputs: bool = True, keeps_result: bool = True
) -> Callable[[Function], Function]:
    """A decorator that gives a function of tensors a backward pass. Both may use any Warpfold call.

    `backward(grad, result, *args, **kwargs)` gets the gradient of the result, the result, and the
    function's own arguments. It returns the gradient of the first positional argument, or a tuple
    for the first few, in which None is none. For a tuple of results, `grad` is a tuple too.

    Without `keeps_inputs` the positional tensors are not saved, and without `keeps_result` the
    result is not. The backward pass may then use only their `shape` and `dtype`.
    """

    def decorate(forward: Function) -> Function:
        class Differentiable(torch.autograd.Function):  # type: ignore[misc]
            generate_vmap_rule = True

            @staticmethod
            def forward(names: tuple[str, ...], *values: Any) -> Any:
                return _called(forward, names, values)

            @staticmethod
            def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
                ctx.names, ctx.several = inputs[0], isinstance(output, tuple)
                results = list(output) if ctx.several else [output]
                every, last = (
                    [*results, *inputs[1:]],
                    len(results) + len(inputs) - 1 - len(inputs[0]),
                )
                kept = [keeps_result] * len(results) + [keeps_inputs] * (last - len(results))
                # A compiler finds out by itself what is not needed.
                always = torch.compiler.is_dynamo_compiling()
                tensors = [i for i, x in enumerate(every) if isinstance(x, torch.Tensor)]
                ctx.places = [i for i in tensors if always or i >= last or kept[i]]
                ctx.others = [
                    None if i in ctx.places else _Outline(x.shape, x.dtype) if i in tensors else x
                    for i, x in enumerate(every)
                ]
                ctx.save_for_backward(*[every[i] for i in ctx.places])

            @staticmethod
            def backward(ctx: Any, *grads: Tensor) -> Any:
                count = len(grads)

                def compute(*tensors: Tensor) -> tuple[Any, ...]:
                    every = list(ctx.others)
                    for place, x in zip(ctx.places, tensors[count:], strict=True):
                        every[place] = x
                    parts = _detached(tensors[:count]), _detached(every[:count])
                    start = [tuple(part) if ctx.several else part[0] for part in parts]
                    found = _called(backward, ctx.names, [*start, *every[count:]])
                    return found if isinstance(found, tuple) else (found,)

                tensors = *grads, *ctx.saved_tensors
                recorded = torch.is_grad_enabled() and not torch.compiler.is_dynamo_compiling()
                found = _FirstOrder.apply(compute, *tensors) if recorded else compute(*tensors)
                return None, *found, *[None] * (len(ctx.others) - count - len(found))

        @functools.wraps(forward)
        def call(*args: Any, **kwargs: Any) -> Any:
            return Differentiable.apply(tuple(kwargs), *args, *kwargs.values())

        return call

    return decorate


def check_arguments(x: Tensor, out: Tensor | None = None) -> None:
    if not isinstance(x, torch.Tensor) or x.is_complex():
        raise TypeError("warpfold.torch takes PyTorch's tensors of real numbers")
    if out is not None:
        raise TypeError("a differentiable function takes no `out`")


def work_type(x: Tensor) -> Any:
    """That of the arithmetic."""
    return torch.float64 if x.dtype == torch.float64 else torch.float32
