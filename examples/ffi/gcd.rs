//! The greatest common divisor of some numbers, with no crate and no glue.

use std::ffi::CStr;
use std::mem::size_of;
use std::os::raw::{c_char, c_void};
use std::ptr::null_mut;

const SOURCE: &str = r#"extern "C" __device__ void gcd(const int* a, const int* b, int* out) {
  int x = *a, y = *b; while (y) { int r = x % y; x = y; y = r; } *out = x; }"#;
const WF_I32: i32 = 4;
const WF_CODE_SOURCE: i32 = 2;

type Handle = *mut c_void;

// A struct may stop after the last field that is used, at a multiple of 8 bytes.
#[repr(C)]
struct Versioned<Fields>(u64, Fields);

fn versioned<Fields>(fields: Fields) -> Versioned<Fields> {
    Versioned(size_of::<Versioned<Fields>>() as u64, fields)
}

#[repr(C)]
struct BuildOptions {
    arch: u32,
    flags: u32,
}

#[repr(C)]
struct OpDesc {
    name: *const u8,
    code: *const u8,
    size: u64,
    format: i32,
    flags: u32,
}

#[repr(C)]
struct ReduceDesc {
    input: Handle,
    out: Handle,
    op: Handle,
    init: Handle,
    accumulator: Handle,
    options: *const Versioned<BuildOptions>,
}

#[repr(C)]
struct ReduceArgs {
    input: *const *mut i32,
    out: *const *mut i32,
    count: u64,
}

#[link(name = "warpfold")]
extern "C" {
    fn wf_last_error() -> *const c_char;
    fn wf_device_arch(arch: &mut u32) -> i32;
    fn wf_type_builtin(kind: i32) -> Handle;
    fn wf_op_create(desc: &Versioned<OpDesc>, op: &mut Handle) -> i32;
    fn wf_op_cleanup(op: Handle);
    fn wf_iter_pointer_create(item: Handle, iter: &mut Handle) -> i32;
    fn wf_iter_cleanup(iter: Handle);
    fn wf_reduce_build(desc: &Versioned<ReduceDesc>, plan: &mut Handle) -> i32;
    fn wf_reduce_compute(plan: Handle, args: &Versioned<ReduceArgs>) -> i32;
    fn wf_plan_cleanup(plan: Handle);
}

#[link(name = "cudart_static")]
#[link(name = "stdc++")]
extern "C" {
    fn cudaMallocHost(memory: &mut *mut i32, bytes: usize) -> i32;
    fn cudaDeviceSynchronize() -> i32;
}

fn check(status: i32) -> Result<(), String> {
    match status {
        0 => Ok(()),
        _ => Err(unsafe { CStr::from_ptr(wf_last_error()) }.to_string_lossy().into()),
    }
}

unsafe fn run(plan: Handle) -> Result<(), String> {
    let mut numbers = null_mut();
    assert_eq!(cudaMallocHost(&mut numbers, 16), 0);
    numbers.copy_from([84, 126, 210].as_ptr(), 3);
    let result = numbers.add(3);
    check(wf_reduce_compute(
        plan,
        &versioned(ReduceArgs { input: &numbers, out: &result, count: 3 }),
    ))?;
    assert_eq!(cudaDeviceSynchronize(), 0);
    println!("gcd = {}", *result);
    Ok(())
}

fn main() -> Result<(), String> {
    let (mut gcd, mut ints, mut plan) = (null_mut(), null_mut(), null_mut());
    let mut arch = 90;
    let op = versioned(OpDesc {
        name: "gcd\0".as_ptr(),
        code: SOURCE.as_ptr(),
        size: SOURCE.len() as u64,
        format: WF_CODE_SOURCE,
        flags: 0,
    });
    unsafe {
        let has_gpu = wf_device_arch(&mut arch) == 0;
        let options = versioned(BuildOptions { arch, flags: 0 });
        check(wf_op_create(&op, &mut gcd))?;
        check(wf_iter_pointer_create(wf_type_builtin(WF_I32), &mut ints))?;
        let desc = versioned(ReduceDesc {
            input: ints,
            out: ints,
            op: gcd,
            init: null_mut(),
            accumulator: null_mut(),
            options: &options,
        });
        check(wf_reduce_build(&desc, &mut plan))?;
        wf_iter_cleanup(ints);
        wf_op_cleanup(gcd);

        if has_gpu {
            run(plan)?;
        } else {
            println!("No GPU: nothing was launched.");
        }
        wf_plan_cleanup(plan);
    }
    Ok(())
}
