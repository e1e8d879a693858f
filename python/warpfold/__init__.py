"""GPU reduce, scan and sort with any operator, on the arrays of CuPy, PyTorch and others."""

from . import _core, _messages, _types, cache
from ._arrays.libraries import LIBRARIES as _LIBRARIES
from ._arrays.overlap import run_apart as _run_apart
from ._core import CompileError
from ._files import get_include, get_library
from ._filtering import select
from ._finding import argwhere, nonzero, unique
from ._general import reduce, scan, transform
from ._grouping import group_by
from ._histograms import bincount, histogram
from ._normalising import layer_norm, log_softmax, logsumexp, rms_norm, softmax
from ._operators import DeviceCode, Operator, OpKind
from ._operators.meaning import Meaning as _Meaning
from ._operators.toolchain import prefer_wheels as _prefer_wheels
from ._partitions import argpartition, partition
from ._quantiles import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from ._reduce_map import reduce_map
from ._reductions import all, any, argmax, argmin, cumprod, cumsum, max, min, prod, sum
from ._rolling import rolling
from ._sorting import argsort, lexsort, searchsorted, sort, topk
from ._statistics import mean, std, var
from ._structs import gpu_struct

__all__ = [
    "CompileError",
    "DeviceCode",
    "OpKind",
    "Operator",
    "all",
    "any",
    "argmax",
    "argmin",
    "argpartition",
    "argsort",
    "argwhere",
    "bincount",
    "cache",
    "cumprod",
    "cumsum",
    "get_include",
    "get_library",
    "gpu_struct",
    "group_by",
    "histogram",
    "layer_norm",
    "lexsort",
    "log_softmax",
    "logsumexp",
    "max",
    "mean",
    "median",
    "min",
    "nanmedian",
    "nanpercentile",
    "nanquantile",
    "nonzero",
    "partition",
    "percentile",
    "prod",
    "quantile",
    "reduce",
    "reduce_map",
    "rms_norm",
    "rolling",
    "scan",
    "searchsorted",
    "select",
    "softmax",
    "sort",
    "std",
    "sum",
    "topk",
    "transform",
    "unique",
    "var",
]

__version__ = "{}.{}.{}".format(_core.version() // 10000, *divmod(_core.version() % 10000, 100))

_core.connect(_types.TYPES, _LIBRARIES, _Meaning, _messages.reword, _run_apart)
_prefer_wheels()
