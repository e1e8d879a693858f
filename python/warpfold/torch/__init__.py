"""The functions that PyTorch can differentiate, with the names and arguments of the package's own.

They take real tensors, and no `out`. Gradients repeat bit for bit, and are of the first order only.
Importing this also registers the operator that an exported program needs.
"""

from .._tracing import torch_calls as _torch_calls  # noqa: F401
from ._autograd import with_backward
from ._normalising import layer_norm, log_softmax, logsumexp, rms_norm, softmax
from ._ordering import sort, topk
from ._reductions import cumsum, max, mean, min, prod, std, sum, var

__all__ = [
    "cumsum",
    "layer_norm",
    "log_softmax",
    "logsumexp",
    "max",
    "mean",
    "min",
    "prod",
    "rms_norm",
    "softmax",
    "sort",
    "std",
    "sum",
    "topk",
    "var",
    "with_backward",
]
