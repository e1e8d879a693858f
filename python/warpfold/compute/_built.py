"""What all built algorithms share: the two-phase call, and serialisation."""

import hashlib
import json
import re
from collections.abc import Callable
from operator import index
from typing import Any, ClassVar

from .. import _core
from .._algorithms import Fields
from .._arrays.nodes import Items, Node, arrays_of, counting, permuted
from .._operators.varying import all_constant
from .._types import I64, DType
from .iterators import IteratorBase, ProxyArray, lower

_MAGIC = b"warpfold.compute 1\n"
_OPTIONS = {"accumulator", "binning", "bounds", "domain", "flags", "method", "op"}


def items(name: str, x: Any, count: int | None, written: DType | None = None) -> Items:
    """An array or iterator that has `count` items or more. In a build, the count is None."""
    if count is None:
        stand_in = hasattr(x, "dtype") and not isinstance(x, IteratorBase | type)
        return lower(ProxyArray(x.dtype) if stand_in else x, 0, written)
    found = lower(x, 0, written)
    if index(count) < 0:
        raise ValueError(f"the number of items of {name} is negative: {count}")
    if found.size is not None and found.size < count:
        raise ValueError(f"{name} has {found.size} items, but {count} are needed")
    return found


def side_by_side(parts: list[Items], count: int | None) -> list[Items]:
    """The operands of a transform, such that it takes just their first `count` items.

    The C library's transform walks the whole of any strided array, and wants one shape for all.
    Through indices, it reads each in row-major order.
    """
    views = [x for part in parts for x in arrays_of(part) if x.is_view]
    if count is None or all(x.size == count and x.shape == views[0].shape for x in views):
        return parts
    return [
        permuted(part, counting(0, I64)) if any(x.is_view for x in arrays_of(part)) else part
        for part in parts
    ]


def stream_of(stream: Any) -> int | None:
    if stream is None or isinstance(stream, int):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        version, handle = stream.__cuda_stream__()
        if version != 0:
            raise TypeError(f"version {version} of the __cuda_stream__ protocol is unknown")
        return int(handle)
    for name in ("ptr", "cuda_stream"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise TypeError(f"a {type(stream).__name__} is not a stream: it needs __cuda_stream__")


def _archs(capability: Any) -> list[int]:
    """From 90, (9, 0), "9.0" or "sm_90", or a list of those."""
    if capability is None:
        return []
    if isinstance(capability, tuple) and len(capability) == 2 and capability[1] in range(10):
        capability = "{}.{}".format(*capability)
    if isinstance(capability, list | tuple) and capability:
        return list(dict.fromkeys(arch for each in capability for arch in _archs(each)))
    spelled = re.fullmatch(r"(?:sm_)?([1-9]\d?)\.?(\d)", str(capability))
    if spelled is None:
        raise ValueError(f"{capability!r} is no compute capability, such as 90, (9, 0) or '9.0'")
    return [int(spelled[1] + spelled[2])]


def _signature(fields: Fields) -> list[tuple[str, Any]]:
    """All that the plan depends on."""
    return [
        (name, getattr(value, "key", value))
        for name, value in fields.items()
        if value is not None and (name in _OPTIONS or hasattr(value, "key"))
    ]


def _item_types(fields: Fields) -> dict[str, str]:
    return {name: str(value.dtype) for name, value in fields.items() if hasattr(value, "dtype")}


def _infers(value: Any) -> bool:
    """Whether it is, or holds, an iterator whose type may not be the caller's own choice."""
    return isinstance(value, Node) and (
        value.key[0] in ("transform", "transform_output", "discard")
        or any(map(_infers, value.children))
    )


class Built:
    """An algorithm that is compiled for some types and operators. Threads may share it."""

    _algorithm: ClassVar[str]
    _fields: ClassVar[Callable[..., Fields]]
    _classes: ClassVar[dict[str, type["Built"]]] = {}

    _plan: _core.Plan
    _signature: list[tuple[str, Any]] | None
    _header: dict[str, Any]
    _stored = False
    # The signature and plan of the last call that needed another plan than the one that was built.
    _latest: tuple[list[tuple[str, Any]], _core.Plan] | None = None

    def __init_subclass__(cls) -> None:
        Built._classes[cls.__name__] = cls

    def __init__(self, capability: Any, *operands: Any) -> None:
        with all_constant():
            fields = type(self)._fields(*operands)
        self._plan = _core.Plan(self._algorithm, fields, _archs(capability))
        self._signature = _signature(fields)
        self._header = {
            "class": type(self).__name__,
            "signature": repr(self._signature),
            "types": _item_types(fields),
            "flags": fields.get("flags"),
        }

    def _plan_for(self, fields: Fields) -> _core.Plan:
        signature = _signature(fields)
        if signature == self._signature:
            return self._plan
        if repr(signature) == self._header["signature"]:
            self._signature = signature
            return self._plan
        if self._latest is not None and self._latest[0] == signature:
            return self._latest[1]
        if not self._takes(fields):
            raise TypeError(
                f"this was built for the types {self._header['types']}, "
                f"but is called with {_item_types(fields)}"
            )
        # An operator has changed its meaning, or an input its kind.
        latest = self._latest = signature, _core.Plan(self._algorithm, fields, [])
        return latest[1]

    def _takes(self, fields: Fields) -> bool:
        """Whether the operands have the types that it was built for.

        A stored algorithm may come from a release that inferred other types for the same iterators,
        as 0.1 took "a * 0.5" of integers for integers. Beside those, only arrays must agree.
        """
        built, given = self._header["types"], _item_types(fields)
        if (
            not self._stored
            or built.keys() != given.keys()
            or not any(map(_infers, fields.values()))
        ):
            return bool(built == given)
        return all(built[n] == given[n] for n in given if isinstance(fields[n], _core.Array))

    def _call(self, fields: Fields, temp_storage: Any, stream: Any, launch: bool = True) -> int:
        """With no temp storage, it only returns how many bytes are needed; never 0."""
        plan = self._plan_for(fields)
        if temp_storage is None:
            return max(plan.temp_size(fields), 1) if launch else 1
        temp = _core.array(temp_storage)
        if not temp.dense:
            raise ValueError("temp_storage must be dense")
        if launch:
            plan.compute(fields, temp, stream_of(stream))
        return temp.size * temp.dtype.itemsize

    def _launch(self, fields: Fields, stream: Any) -> None:
        """For the algorithms that need no temp storage."""
        self._plan_for(fields).compute(fields, None, stream_of(stream))

    def describe(self) -> dict[str, Any]:
        """Its kernels, their policies and resources, and how the build was served."""
        return json.loads(self._plan.describe())  # type: ignore[no-any-return]

    def serialize(self) -> bytes:
        """Bytes from which `deserialize` makes it again, with no compiler."""
        body = json.dumps(self._header).encode() + b"\n" + self._plan.serialize()
        return _MAGIC + hashlib.sha256(body).digest() + body

    def __reduce__(self) -> tuple[Any, ...]:
        return deserialize, (self.serialize(),)


def serialize(algorithm: Built) -> bytes:
    """What a `make_*` function returned, as bytes."""
    if not isinstance(algorithm, Built):
        raise TypeError(f"a {type(algorithm).__name__} is not a built algorithm")
    return algorithm.serialize()


def deserialize(blob: bytes) -> Any:
    """The reverse of `serialize`. A blob is code, and is trusted as operators are."""
    blob = bytes(memoryview(blob))
    if not blob.startswith(_MAGIC):
        raise ValueError("this is not a serialised algorithm, or is one of a later release")
    checksum, body = blob[len(_MAGIC) :][:32], blob[len(_MAGIC) + 32 :]
    if checksum != hashlib.sha256(body).digest():
        raise ValueError("the serialised algorithm is damaged")
    text, _, plan = body.partition(b"\n")
    header = json.loads(text)
    if header["class"] not in Built._classes:
        raise ValueError(f"the algorithm {header['class']} is unknown to this release")
    made = object.__new__(Built._classes[header["class"]])
    made._plan, made._signature, made._header = _core.Plan(made._algorithm, plan), None, header
    made._stored = True
    return made
