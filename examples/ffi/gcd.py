"""The greatest common divisor of some numbers, through ctypes. Usage: gcd.py [LIBRARY]"""

import json
import sys
from ctypes import (
    CDLL,
    Structure,
    addressof,
    byref,
    c_char_p,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)
from typing import Any, ClassVar

SOURCE = b"""extern "C" __device__ void gcd(const int* a, const int* b, int* out) {
  int x = *a, y = *b; while (y) { int r = x % y; x = y; y = r; } *out = x; }"""
WF_I32 = 4
WF_CODE_SOURCE = 2


# A struct may stop after the last field that is used, at a multiple of 8 bytes.
class Versioned(Structure):
    _fields_: ClassVar[list[Any]] = [("struct_size", c_uint64)]

    def __init__(self, **fields: object) -> None:
        super().__init__(struct_size=sizeof(self), **fields)


class BuildOptions(Versioned):
    _fields_ = [("arch", c_uint32), ("flags", c_uint32)]


class OpDesc(Versioned):
    _fields_ = [
        ("name", c_char_p),
        ("code", c_char_p),
        ("size", c_uint64),
        ("format", c_int32),
        ("flags", c_uint32),
    ]


class ReduceDesc(Versioned):
    _fields_ = [(name, c_void_p) for name in ("in_", "out", "op", "init", "accumulator", "options")]


class ReduceArgs(Versioned):
    _fields_ = [("in_", c_void_p), ("out", c_void_p), ("count", c_uint64)]


wf = CDLL(sys.argv[1] if len(sys.argv) > 1 else "libwarpfold.so.0")
wf.wf_last_error.restype = c_char_p
wf.wf_type_builtin.restype = c_void_p


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(wf.wf_last_error().decode())


def run(plan: c_void_p) -> None:
    system = c_char_p()
    check(wf.wf_describe_system(byref(system)))
    cuda = CDLL(json.loads(system.value or "")["driver"]["file"])  # NVIDIA's, or the simulator
    context, numbers = c_void_p(), c_void_p()
    if (
        cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
        or cuda.cuMemAllocHost_v2(byref(numbers), c_size_t(16))
    ):
        raise RuntimeError("no pinned memory")
    shared = (c_int32 * 4).from_address(numbers.value or 0)
    shared[:3] = [84, 126, 210]
    result = c_void_p(addressof(shared) + 12)
    args = ReduceArgs(in_=addressof(numbers), out=addressof(result), count=3)
    check(wf.wf_reduce_compute(plan, byref(args)))
    if cuda.cuCtxSynchronize():
        raise RuntimeError("the kernel failed")
    print("gcd =", shared[3])


arch, gcd, ints, plan = c_uint32(90), c_void_p(), c_void_p(), c_void_p()
has_gpu = wf.wf_device_arch(byref(arch)) == 0
options = BuildOptions(arch=arch)
check(wf.wf_op_create(byref(OpDesc(name=b"gcd", code=SOURCE, format=WF_CODE_SOURCE)), byref(gcd)))
check(wf.wf_iter_pointer_create(c_void_p(wf.wf_type_builtin(WF_I32)), byref(ints)))
desc = ReduceDesc(in_=ints, out=ints, op=gcd, options=addressof(options))
check(wf.wf_reduce_build(byref(desc), byref(plan)))
wf.wf_iter_cleanup(ints)
wf.wf_op_cleanup(gcd)

if has_gpu:
    run(plan)
else:
    print("No GPU: nothing was launched.")
wf.wf_plan_cleanup(plan)
