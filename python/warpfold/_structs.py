"""Struct types that Python operators can take, make and return."""

import copyreg
import inspect
import operator
from collections import namedtuple
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, ClassVar

import numpy as np

from ._types import DType, as_dtype, pack, struct

_TUPLE_ATTRIBUTES = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}


class Struct:
    """A value of a gpu_struct, on the host."""

    __slots__ = ("_record",)
    dtype: ClassVar[DType]
    _fields: ClassVar[type[Any]]
    _record: np.void

    def __init__(self, *values: Any, **named: Any) -> None:
        match values:
            case (Mapping() as mapping,):
                values, named = (), {**mapping, **named}
        given = zip(self._fields(*values, **named), self._fields._fields, strict=True)
        parts = [
            gpu_struct(self.dtype[name])(value) if isinstance(value, Mapping) else value
            for value, name in given
        ]
        self._record = np.frombuffer(pack(parts, self.dtype), self.dtype)[0]

    def __getitem__(self, field: Any) -> Any:
        value = self._record[field]
        return _restore(value.dtype, "Struct", value) if isinstance(value, np.void) else value

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields._fields:
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        return self[name]

    def __iter__(self) -> Iterator[Any]:
        return (self[name] for name in self._fields._fields)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._record, dtype)

    def __eq__(self, other: object) -> bool:
        same_type = isinstance(other, Struct) and self.dtype == other.dtype
        return same_type and bool(self._record == other._record)  # type: ignore[attr-defined]

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={self[name]}" for name in self._fields._fields)
        return f"{type(self).__name__}({fields})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore, (self.dtype, type(self).__name__, self._record)


def _restore(dtype: DType, name: str, record: Any) -> Struct:
    return _struct_class(dtype, name, __name__)(*record)


@cache
def _struct_class(dtype: DType, name: str, module: str) -> type[Struct]:
    for taken in {"dtype", "_record"}.intersection(dtype.names or ()):
        raise ValueError(f"a field cannot be called {taken!r}: give it another name")
    members = {"dtype": dtype, "_fields": tuple_class(dtype.names), "__module__": module}
    return type(name, (Struct,), {**members, "__slots__": ()})


def _laid_out(spec: Any) -> DType:
    if isinstance(spec, np.dtype) and spec.names:
        spec = {name: spec[name] for name in spec.names}
    if isinstance(spec, Mapping):
        return struct(tuple(map(_laid_out, spec.values())), tuple(spec))
    return as_dtype(spec)


def gpu_struct(field_dict: Any, name: str = "AnonymousStruct") -> type[Struct]:
    """Makes a struct type with C's layout, from an annotated class, a dict or a structured dtype.

    A field is a dtype, another struct or a nested dict. The class has a `dtype` for arrays. It
    makes values on the host, such as an initial value, and inside Python operators.
    """
    module = __name__
    if isinstance(field_dict, type):
        name, module = field_dict.__name__, field_dict.__module__
        field_dict = inspect.get_annotations(field_dict, eval_str=True)
    dtype = as_dtype(_laid_out(field_dict))
    if not dtype.names:
        raise TypeError(f"a struct needs named fields, which {dtype} lacks")
    return _struct_class(dtype, name, module)


def new_tuple_class(class_name: str, names: tuple[str, ...]) -> type[Any]:
    """A named tuple whose fields may also be keywords, or start with an underscore."""
    make: Any = namedtuple
    base: type[Any] = make(class_name, names, rename=True)
    if base._fields == names:
        return base
    renamed: dict[str, str] = dict(zip(names, base._fields, strict=True))

    def construct(cls: type[Any], /, *values: Any, **named: Any) -> Any:
        return base.__new__(cls, *values, **{renamed.get(n, n): v for n, v in named.items()})

    def shown(self: Any) -> str:
        return f"{class_name}({', '.join(f'{n}={v!r}' for n, v in zip(names, self, strict=True))})"

    fields = {name: property(operator.itemgetter(i)) for i, name in enumerate(names)}
    methods = {"__new__": construct, "__repr__": shown, "__slots__": ()}
    return type(class_name, (base,), {**fields, **methods, "_fields": names})


@cache
def tuple_class(names: tuple[str, ...]) -> type[Any]:
    """A named tuple that pickles by its names."""
    for name in names:
        if not isinstance(name, str) or not name.isidentifier():
            raise ValueError(f"the field {name!r} is not an identifier: give it another name")
        if name in _TUPLE_ATTRIBUTES or (name.startswith("__") and name.endswith("__")):
            raise ValueError(f"a field cannot be called {name!r}: give it another name")
    made = new_tuple_class("Fields", names)
    copyreg.pickle(made, lambda values: (named_tuple, (names, tuple(values))))
    return made


def named_tuple(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return tuple_class(names)(*values)
