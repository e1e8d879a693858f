"""What differs between array libraries: how to read an array, make one, and find the stream."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._types import BUILTINS, E4M3, E5M2, U8, DType, as_dtype

Shape = tuple[int, ...]

# DLDeviceType.
_HOST, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_LEGACY_STREAM = 1
_DLPACK_VERSION = 1, 0

LOST_GRADIENT = (
    "the tensor requires a gradient, which would be lost: detach() it, or use warpfold.torch"
)
_HOST_VALUES = np.ndarray, np.generic, int, float, complex, tuple, list, type


class Traced(TypeError):
    """An array is a stand-in of the `framework` that is tracing the call."""

    def __init__(self, framework: str) -> None:
        super().__init__(
            f"{framework} is tracing this call, and can record only the package's top-level "
            "functions, not those of warpfold.compute"
        )
        self.framework = framework


def dense_strides(shape: Shape, itemsize: int) -> Shape:
    return tuple(itemsize * math.prod(shape[d + 1 :]) for d in range(len(shape)))


def _not_on_gpu(x: object, on_host: bool) -> TypeError:
    kind = f"{type(x).__module__}.{type(x).__qualname__}".removeprefix("builtins.")
    if on_host:
        advice = "copy it first, as with cupy.asarray(x) or tensor.cuda()"
        if _core.simulating():
            advice = "on the simulator that is a NumPy array, so pass numpy.asarray(x)"
        elif isinstance(x, np.ndarray):
            advice += "; or start Python with WARPFOLD_SIMULATE=sm_90, to run on the simulator"
        return TypeError(f"this {kind} is in host memory, but a GPU array is needed: {advice}")
    return TypeError(
        f"a {kind} is not a CUDA array: it needs __dlpack__ or __cuda_array_interface__"
    )


class Library(_core.Library):
    """Any library with the CUDA array interface. Each of its arrays names its own stream."""

    def load(self, x: Any) -> Array:
        interface = getattr(x, "__cuda_array_interface__", None)
        if interface is None:
            raise _not_on_gpu(x, hasattr(x, "__array__") or isinstance(x, list | bytes))
        if interface.get("mask") is not None:
            raise TypeError("masked arrays are not supported")
        dtype = getattr(x, "dtype", None)
        if not isinstance(dtype, np.dtype):
            fields = interface.get("descr") if "V" in interface["typestr"] else None
            dtype = np.lib.format.descr_to_dtype(fields or interface["typestr"])
        shape = interface["shape"]
        strides = interface.get("strides") or dense_strides(shape, dtype.itemsize)
        data, readonly = interface["data"]
        stream = interface.get("stream") or 0
        return Array.from_parts(x, self, dtype, data or 0, shape, strides, stream, bool(readonly))

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Any:
        if not hasattr(like.owner, "__array_namespace__"):
            raise TypeError(
                f"a {type(like.owner).__name__} has no __array_namespace__ in which to make the "
                "result: pass out=, or wrap the input with cupy.asarray"
            )
        space = like.owner.__array_namespace__()
        made = _core.array(
            space.empty(shape, dtype=getattr(space, dtype.name), device=like.owner.device)
        )
        if made.dtype != dtype:
            raise TypeError(
                f"the result needs {dtype}, but {space.__name__} makes {made.dtype} in its place"
            )
        return made

    def allocator(self, shape: Shape, dtype: DType) -> Callable[[], Any]:
        """For a library that replays: its quickest way to such arrays, on the current GPU."""
        raise NotImplementedError

    def holds(self, host: np.ndarray[Any, Any]) -> bool:
        """Whether the library's arrays can hold these values exactly."""
        return True

    def stream(self, device: int) -> int:
        """The current one, for arrays that do not name their own."""
        return 0

    def scratch(self, size: int, device: int) -> tuple[int, object] | None:
        """The address and the owner of memory that the current stream can use, and then free."""
        return None


class _Numba(Library):
    def empty(self, shape: Shape, dtype: DType, like: Array) -> Any:
        cuda = sys.modules["numba.cuda"]
        with cuda.gpus[max(like.device, 0)]:
            return cuda.device_array(shape, dtype, stream=like.owner.stream)


class DLPackLibrary(Library):
    """Any library with DLPack, which has no way to tell it of work that is still running."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = True

    def load(self, x: Any) -> Array:
        place = x.__dlpack_device__()[0]
        if place not in (_CUDA, _MANAGED):
            raise _not_on_gpu(x, place in (_HOST, _PINNED))
        try:
            capsule = x.__dlpack__(stream=_LEGACY_STREAM, max_version=_DLPACK_VERSION)
        except TypeError:  # the library is from before DLPack 1.0
            capsule = x.__dlpack__(stream=_LEGACY_STREAM)
        return Array.from_capsule(x, self, capsule)


class _CuPy(Library):
    def __init__(self) -> None:
        super().__init__()
        self.is_cupy = self.replays = True
        self._cupy = sys.modules["cupy"]
        self._cuda = self._cupy.cuda

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Any:
        if like.device < 0 or like.device == self._cuda.runtime.getDevice():
            return self.allocator(shape, dtype)()
        with self._cuda.Device(like.device):
            return self.allocator(shape, dtype)()

    def allocator(self, shape: Shape, dtype: DType) -> Callable[[], Any]:
        if dtype in (E4M3, E5M2):  # CuPy views these, but does not make them
            return lambda: self._cupy.ndarray(shape, U8).view(dtype)
        return partial(self._cupy.ndarray, shape, dtype)

    def stream(self, device: int) -> int:
        return self._cuda.get_current_stream(device).ptr  # type: ignore[no-any-return]

    def scratch(self, size: int, device: int) -> tuple[int, object]:
        memory = self._cuda.alloc(size)
        return memory.ptr, memory


class _Torch(Library):
    def __init__(self) -> None:
        super().__init__()
        self.replays = True
        self._torch = torch = sys.modules["torch"]
        self._dtypes = {dtype: getattr(torch, dtype.name, None) for dtype in BUILTINS}
        # Autograd then refuses a backward pass that needs the tensor's earlier values.
        self.note_write = torch._C._increment_version
        self.refuse_tracing = self._refuse_tracing
        table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)
        if type(table).__name__ == "PyCapsule" and not _core.simulating():
            self.use_exchange(table)
        # The allocator of torch.compile's own programs takes a sixth of the time of torch.empty.
        place = "cpu" if _core.simulating() else "cuda"
        self._current_device = int if _core.simulating() else torch._C._cuda_getDevice
        self._empty_strided = getattr(
            torch._C._dynamo.guards,
            f"_empty_strided_{place}",
            lambda shape, _, dtype: torch.empty(shape, dtype=dtype, device=place),
        )

    def _refuse_tracing(self) -> None:
        if torch_records(self._torch):
            raise Traced("torch")

    def load(self, x: Any) -> Array:
        # The simulator's device memory is the host's.
        if _core.simulating() and not x.is_cpu:
            return _Unreachable().load(x)
        if not _core.simulating() and not x.is_cuda:
            raise _not_on_gpu(x, x.is_cpu)
        if x.requires_grad and self._torch.is_grad_enabled():
            raise TypeError(LOST_GRADIENT)
        if x.layout != self._torch.strided or x.is_conj() or x.is_neg():
            raise TypeError(
                "the tensor's memory does not hold its values: "
                "call to_dense(), resolve_conj() or resolve_neg() first"
            )
        dtype = as_dtype(x.dtype)
        strides = [stride * dtype.itemsize for stride in x.stride()]
        if x.is_cpu:
            return Array.from_host(x, self, dtype, x.data_ptr(), x.shape, strides, False)
        return Array.from_parts(x, self, dtype, x.data_ptr(), x.shape, strides, None, False)

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Any:
        if self._dtypes.get(dtype) is None:
            raise TypeError(f"PyTorch has no tensors of {dtype}")
        if like.device == self._current_device():
            return self.allocator(shape, dtype)()
        return self._torch.empty(shape, dtype=self._dtypes[dtype], device=like.owner.device)

    def allocator(self, shape: Shape, dtype: DType) -> Callable[[], Any]:
        shape, items = (*map(int, shape),), 1
        strides: Shape = ()
        for extent in reversed(shape):
            strides = items, *strides
            items *= extent or 1
        return partial(self._empty_strided, shape, strides, self._dtypes[dtype])

    def stream(self, device: int) -> int:
        if _core.simulating():
            return 0
        return int(self._torch.cuda.current_stream(device if device >= 0 else None).cuda_stream)

    def scratch(self, size: int, device: int) -> tuple[int, object] | None:
        if _core.simulating():
            return LIBRARIES[np.ndarray].scratch(size, device)
        if device in (-1, self._current_device()):
            memory = self._empty_strided((size,), (1,), self._torch.uint8)
        else:
            memory = self._torch.empty(size, dtype=self._torch.uint8, device=device)
        return memory.data_ptr(), memory


class _NumPy(Library):
    """NumPy's arrays are the simulator's device arrays."""

    # New arrays are filled with it, so that an item that no kernel writes stands out.
    _POISON = 0xA5

    def __init__(self) -> None:
        super().__init__()
        self.replays = _core.simulating()

    def load(self, x: Any) -> Array:
        if not _core.simulating():
            raise _not_on_gpu(x, True)
        if isinstance(x, np.ma.MaskedArray):
            raise TypeError("masked arrays are not supported")
        readonly = not x.flags.writeable
        return Array.from_host(x, self, x.dtype, x.ctypes.data, x.shape, x.strides, readonly)

    def empty(self, shape: Shape, dtype: DType, like: Array | None = None) -> Any:
        made = np.empty(shape, dtype)
        made.reshape(-1).view(U8).fill(self._POISON)
        return made

    def allocator(self, shape: Shape, dtype: DType) -> Callable[[], Any]:
        return partial(self.empty, shape, dtype)

    def scratch(self, size: int, device: int) -> tuple[int, object]:
        memory = self.load(np.empty(size, U8))
        return memory.data, memory


class _Unreachable(Library):
    """A library of real GPU arrays, whose memory and streams the simulator does not know."""

    def load(self, x: Any) -> Array:
        raise TypeError(
            f"WARPFOLD_SIMULATE is set, and the simulator takes NumPy's arrays and PyTorch's "
            f"CPU tensors, not this one of {type(x).__module__.split('.')[0]}"
        )


class _Tracers(Library):
    """The arrays of a framework that hold no values of their own."""

    def load(self, x: Any) -> Array:
        raise Traced("jax" if type(x).__module__.startswith("jax") else "torch")


def _is_tracer(array_class: type, bases: set[tuple[str, str]]) -> bool:
    if ("torch", "Tensor") not in bases:
        return ("jax", "Tracer") in bases or ("torch", "Proxy") in bases
    plain = sys.modules["torch"].Tensor
    return getattr(array_class, "__torch_dispatch__", None) is not plain.__torch_dispatch__


def torch_records(torch: Any) -> bool:
    """Whether PyTorch would have to see a call on plain tensors, to trace or to batch it."""
    state = torch._C
    if state._len_torch_function_stack():
        proxies = sys.modules.get("torch.fx.experimental.proxy_tensor")
        if proxies is not None and proxies.get_proxy_mode() is not None:
            return True
    return bool(state._are_functorch_transforms_active() or state._is_tracing())


class _Libraries(dict[type, Library]):
    """By the class of an array."""

    def __init__(self) -> None:
        self._made: dict[type[Library], Library] = {}

    def __missing__(self, array_class: type) -> Library:
        bases = {(base.__module__.split(".")[0], base.__name__) for base in array_class.__mro__}
        kind = DLPackLibrary if hasattr(array_class, "__dlpack__") else Library
        for base, special in _SPECIAL.items():
            if base in bases:
                kind = (
                    _Unreachable if special in (_CuPy, _Numba) and _core.simulating() else special
                )
        if ("jaxlib", "ArrayImpl") in bases:
            from .jax import Jax

            kind = _Unreachable if _core.simulating() else Jax
        if _is_tracer(array_class, bases):
            kind = _Tracers
        return self.setdefault(array_class, self._made.setdefault(kind, kind()))


_SPECIAL: dict[tuple[str, str], type[Library]] = {
    ("numpy", "ndarray"): _NumPy,
    ("cupy", "ndarray"): _CuPy,
    ("torch", "Tensor"): _Torch,
    ("numba", "DeviceNDArrayBase"): _Numba,
}
LIBRARIES = _Libraries()


def is_simulated_array(x: object) -> bool:
    """Whether `x` is a NumPy array that can serve as a device array."""
    return isinstance(x, np.ndarray) and _core.simulating()


def is_device_array(x: object) -> bool:
    """False for a NumPy array, even on the simulator, since that can also be a host value."""
    if isinstance(x, _HOST_VALUES):
        return False
    library = LIBRARIES[type(x)]
    if library.abstract or isinstance(library, _Tracers):
        return True
    if isinstance(library, _Torch) and _core.simulating():
        return True
    if hasattr(x, "__dlpack_device__"):
        return x.__dlpack_device__()[0] in (_CUDA, _MANAGED)
    return isinstance(x, Array) or hasattr(x, "__cuda_array_interface__")


def is_host_value(x: object) -> bool:
    """A number or a list, which is small enough to be copied to the GPU unasked."""
    single = isinstance(x, np.ndarray) and x.ndim == 0 and not _core.simulating()
    return single or np.isscalar(x) or isinstance(x, list | tuple | range)


def mask_of(where: Any, like: Array) -> Array:
    return to_device(np.asarray(where, bool), like) if is_host_value(where) else _core.array(where)


def empty(shape: Shape, dtype: DType, like: Array) -> Array:
    """A new dense array in the library of `like`, and on its GPU."""
    return _core.new_array(like.library.empty(shape, dtype, like), like)


def refuse_capture(x: Array, function: str, reason: str) -> None:
    """For a function that waits for the GPU, before it enqueues anything."""
    if x.library.abstract:
        raise RuntimeError(f"{function} cannot be traced: {reason}")
    if x.capturing:
        raise RuntimeError(f"{function} cannot be captured in a CUDA graph: {reason}")


def to_host(x: Array) -> np.ndarray[Any, Any]:
    """Of a dense array. It waits for the stream."""
    return np.frombuffer(x.read(), x.dtype).reshape(x.shape)


def to_device(host: np.ndarray[Any, Any], like: Array) -> Array:
    made = empty(host.shape, as_dtype(host.dtype), like)
    made.write(host.astype(made.dtype, copy=False).tobytes())
    return made
