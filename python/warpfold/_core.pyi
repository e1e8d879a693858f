"""The C API as Python objects. Fields have the names that the C headers give them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, overload

import numpy as np

from ._arrays import libraries as _libraries
from ._operators import meaning

_T = TypeVar("_T")

class CompileError(RuntimeError): ...

class Type:
    dtype: np.dtype[Any]
    @staticmethod
    def create(
        dtype: np.dtype[Any],
        kind: int,
        members: Sequence[np.dtype[Any]],
        size: int,
        alignment: int,
        /,
    ) -> Type: ...

class Code:
    @staticmethod
    def create(
        name: str,
        modules: Sequence[tuple[bytes, int]],
        commutative: bool,
        state_size: int,
        state_alignment: int,
        /,
    ) -> Code: ...

class Iter:
    @staticmethod
    def create(
        kind: str, dtype: np.dtype[Any], children: Sequence[object], detail: object, /
    ) -> Iter: ...

class Library:
    is_cupy: bool
    blocks: bool
    replays: bool
    abstract: bool
    note_write: Callable[[tuple[Any]], None]
    refuse_tracing: Callable[[], None]
    def use_exchange(self, table: object, /) -> None: ...

class Count:
    """A number of items that was read from the GPU. It serves only as a launch's capacity."""

class Array:
    """An array of the caller's. It is a pointer iterator if it is dense, and else a view."""

    owner: Any
    library: _libraries.Library
    device: int
    dtype: np.dtype[Any]
    data: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    ndim: int
    size: int
    dense: bool
    readonly: bool
    gathered: bool  # reached through indices, so the C library cannot tell which items are used
    is_view: bool
    capturing: bool  # a CUDA graph is capturing its stream
    result: Any  # what a function returns for it: its owner, unless it is a temporary
    key: tuple[str, np.dtype[Any]]
    @staticmethod
    def from_capsule(owner: object, library: Library, capsule: object, /) -> Array: ...
    @staticmethod
    def from_parts(
        owner: object,
        library: Library,
        dtype: np.dtype[Any],
        data: int,
        shape: Sequence[int],
        strides: Sequence[int],
        stream: int | None,
        readonly: bool,
        /,
    ) -> Array: ...
    @staticmethod
    def from_host(
        owner: object,
        library: Library,
        dtype: np.dtype[Any],
        data: int,
        shape: Sequence[int],
        strides: Sequence[int],
        readonly: bool,
        /,
    ) -> Array:
        """Host memory, which the simulator's kernels may use while the result lives."""

    def restride(
        self, shape: Sequence[int], strides: Sequence[int], shift: int, walked: bool, /
    ) -> Array:
        """The same memory, laid out anew from `shift` bytes on. It checks no bounds."""

    def walk(self) -> Array:
        """The same array, as a view even if it is dense."""

    def may_overlap(self, other: Array, /) -> bool:
        """By their lowest and highest addresses alone."""

    def allocate_counted(
        self, shape: tuple[int | None, ...], dtype: np.dtype[Any], /
    ) -> tuple[Array, Count]:
        """Waits for this array's one int64, and makes an array that has it for the None."""

    def temporary(self, shape: Sequence[int], dtype: np.dtype[Any], /) -> Array:
        """A new dense array on the same GPU and stream, which is no array of any library."""

    def read(self) -> bytes:
        """Waits for the stream."""

    def write(self, content: bytes | None, /) -> None:
        """None writes zeros."""

class Plan:
    @overload
    def __init__(self, algorithm: str, fields: dict[str, Any], archs: Sequence[int], /) -> None: ...
    @overload
    def __init__(self, algorithm: str, blob: bytes, /) -> None: ...
    def serialize(self) -> bytes: ...
    def describe(self) -> str: ...
    def temp_size(self, fields: dict[str, Any], /) -> int: ...
    def compute(
        self, fields: dict[str, Any], temp: Array | None, stream: int | None, /
    ) -> None: ...

class XlaProgram:
    """Launches and writes on abstract arrays, which XLA_HANDLER repeats on XLA's buffers."""

    temp_bytes: int
    places: list[tuple[int, int]]  # of each abstract buffer: which of XLA's, and the offset in it
    sizes: list[int]  # of XLA's buffers
    def launch(self, algorithm: str, fields: dict[str, Any], /) -> None: ...
    def write(self, x: Array, content: bytes | None, /) -> None: ...
    def publish(self, key: int, /) -> None:
        """For the rest of the process."""

BUFFER_SHIFT: int
XLA_HANDLER: object

def leave_memory_to_caller(leaves: bool, /) -> bool:
    """Whether graphs that this thread captures let go of device memory. Returns the last value."""

def connect(
    types: Mapping[Any, Type],
    libraries: Mapping[type, Library],
    study: Callable[[Any], meaning.Meaning],
    reword: Callable[[bytes], str],
    run_apart: Callable[..., object],
    /,
) -> None: ...
def version() -> int: ...
def device_arch() -> int: ...
def simulating() -> bool: ...
def array(x: object, /) -> Array: ...
def new_array(x: object, like: Array, /) -> Array:
    """As `array`, of one that was just made by the library of `like`, to hold a result."""

def run(algorithm: str, fields: dict[str, Any], stream: int | None = None, /) -> None:
    """Builds and enqueues. A field that is None keeps its default. Outputs may overlap inputs."""

def call_or_replay(
    function: Callable[..., _T], arguments: tuple[Any, ...], keywords: dict[str, Any], /
) -> _T: ...
def meaning_of(function: Callable[..., Any], /) -> meaning.Meaning: ...
def find_or_build(build: Callable[..., _T], target: object, /, *operands: object) -> _T:
    """`build(target, *operands)`, or what that gave for operands of the same types and meaning."""

def forget() -> None: ...
def cache_stats() -> dict[str, int]: ...
def cache_get(key: bytes, /) -> bytes | None: ...
def cache_put(key: bytes, data: bytes, /) -> None: ...
def cache_clear(disk: bool, /) -> None: ...
