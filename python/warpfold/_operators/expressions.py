"""The type of a C++ expression's result: that of its operands, unless a value would be lost.

Where the words leave it open, the compiler is asked what the expression returns.
"""

import hashlib
from functools import lru_cache
from types import SimpleNamespace

from .. import _core
from .._types import BOOL, BUILTINS, I64, U8, DType, members, promote, struct
from . import cxx, cxx_text, disk

# A probe is only parsed, and this architecture declares nearly all of CUDA's functions.
_PROBED_ARCH = 90
_CPP_SOURCE = 2


def returned_types(source: cxx.Source) -> list[DType]:
    """The types of the values that it returns. There are none if it does not compile."""
    probe = source.probe()
    entry = hashlib.sha256(probe).hexdigest()[:32]
    found: list[DType] | None = disk.load(entry)
    if found is None:
        found = []
        items = SimpleNamespace(handle=_core.Iter.create("pointer", U8, [], None))
        code = _core.Code.create("wf_probe", [(probe, _CPP_SOURCE)], False, 0, 1)
        fields = {"in": items, "out": items, "op": SimpleNamespace(handle=code)}
        try:
            _core.Plan("transform", fields, [_PROBED_ARCH])
        except _core.CompileError as error:
            found = source.returned_types(str(error))
        except RuntimeError:
            # With no compiler only a deserialised algorithm can run, and it checks its types.
            return []
        disk.save(entry, found)
    return found


def _usual(arguments: list[DType]) -> DType:
    """The promoted type. Among structs and numbers, which have none, the first struct's."""
    structs = [dtype for dtype in arguments if dtype.names]
    return structs[0] if structs and len(set(arguments)) > 1 else promote(*arguments)


@lru_cache(1024)
def result_type(text: str, operands: tuple[DType, ...], spread: bool, state: DType | None) -> DType:
    """See binding.Signature."""
    usual = _usual(members(operands[0]) if spread else list(operands))
    words = cxx_text.tokens(text)
    if usual.names:
        settled = "Result" in words or words[:1] == ["{"]
    elif usual.kind not in "biu":
        settled = "complex" not in words
    elif cxx_text.is_comparison(text):
        settled = True
    else:
        settled = cxx_text.keeps_integers(text) and not _outgrows(text, usual)
    found = [] if settled else returned_types(cxx.Source(text, operands, usual, spread, state))
    if not found or any(dtype not in BUILTINS for dtype in found):
        return found[0] if len(found) == 1 else usual

    own = promote(*found)
    if usual.names or own.kind == "c":
        return own
    if usual.kind not in "biu" or own == BOOL:
        return usual
    # Whoever writes `long long` wants its bits, but `sizeof` gives 64 unasked.
    longer = own.itemsize == I64.itemsize > usual.itemsize and "sizeof" not in words
    return own if own.kind not in "iu" or longer or _outgrows(text, usual) else usual


def _outgrows(text: str, usual: DType) -> bool:
    if usual == BOOL:
        return not cxx_text.keeps_bools(text)
    return cxx_text.has_literal_beyond(text, usual)


def _lengthened(dtype: DType) -> DType:
    if dtype.names:
        return struct(tuple(map(_lengthened, members(dtype))), dtype.names)
    return I64 if dtype.kind in "iu" else dtype


@lru_cache(1024)
def counts(text: str, operands: tuple[DType, ...], spread: bool, state: DType | None) -> bool:
    """Whether it gives truth values, or integers that are made of them, such as their sum."""
    if cxx_text.is_comparison(text):
        return True
    compares = cxx_text.compares(text)
    words = cxx_text.tokens(text)
    if not compares and not any(word.startswith(("is", "signbit", "bool")) for word in words):
        return False
    # Beside operands of 64 bits, a value of type int cannot have come from their arithmetic.
    found = returned_types(cxx.Source(text, tuple(map(_lengthened, operands)), I64, spread, state))
    return bool(found) and all(dtype.kind in "bi" and dtype.itemsize < 8 for dtype in found)
