//! An OpenCL library that stands between a program and the real one. `OPENCL_LIBRARY` selects it.
//!
//! Each function jumps to the first of these that exists:
//!
//! 1. What a test gave [`cl_shim_intercept`]. The faults are in the test program, `cl_tests::shim`.
//! 2. With `CL_SHIM_IDLE` set, a launch or argument setter that does nothing, so that a benchmark
//!    sees a binding's own cost.
//! 3. The real library: the one that `CL_SHIM_LOADER` names, or `libOpenCL.so.1`.

use std::{
    cell::Cell,
    env,
    ffi::{CStr, c_char, c_void},
    sync::{LazyLock, OnceLock},
};

use cl_sys::*;

/// Takes a function's name, and gives the address of a function with its signature.
pub type Interceptor = unsafe extern "C" fn(name: *const c_char) -> *const c_void;

/// The first call settles it.
static INTERCEPTOR: OnceLock<Option<Interceptor>> = OnceLock::new();

/// Sends every call to the function that `interceptor` gives for its name.
///
/// Returns false, and does nothing, if a call has already been made.
///
/// # Safety
///
/// It gives a function of the right signature for each name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cl_shim_intercept(interceptor: Interceptor) -> bool {
    INTERCEPTOR.set(Some(interceptor)).is_ok()
}

#[cold]
fn target(name: &CStr) -> *const c_void {
    if let Some(interceptor) = INTERCEPTOR.get_or_init(|| None) {
        // SAFETY: the name ends in a NUL.
        return unsafe { interceptor(name.as_ptr()) };
    }
    match (env::var_os("CL_SHIM_IDLE"), name.to_bytes()) {
        (Some(_), b"clSetKernelArg") => idle_set_arg as _,
        (Some(_), b"clSetKernelArgSVMPointer") => idle_set_pointer as _,
        (Some(_), b"clEnqueueNDRangeKernel") => idle_launch as _,
        _ => real(name),
    }
}

fn real(name: &CStr) -> *const c_void {
    static LOADER: LazyLock<libloading::Library> = LazyLock::new(|| {
        let path = env::var_os("CL_SHIM_LOADER").unwrap_or("libOpenCL.so.1".into());
        // SAFETY: it is an OpenCL library, whose initialisers any user of OpenCL runs.
        unsafe { libloading::Library::new(path) }.expect("the real OpenCL library loads")
    });
    // SAFETY: any symbol's address is a valid raw pointer.
    *unsafe { LOADER.get(name.to_bytes_with_nul()) }.expect("the real library has the function")
}

extern "system" fn idle_set_arg(_: cl_kernel, _: cl_uint, _: usize, _: *const c_void) -> cl_int {
    CL_SUCCESS
}

extern "system" fn idle_set_pointer(_: cl_kernel, _: cl_uint, _: *const c_void) -> cl_int {
    CL_SUCCESS
}

/// # Safety
///
/// As for `clEnqueueNDRangeKernel`.
unsafe extern "system" fn idle_launch(
    queue: cl_command_queue,
    _kernel: cl_kernel,
    _dimensions: cl_uint,
    _offset: *const usize,
    _global: *const usize,
    _local: *const usize,
    wait_count: cl_uint,
    wait_list: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    if event.is_null() {
        return CL_SUCCESS;
    }
    // The event has to be a real one. A new one for each launch would cost more than any binding
    // does, so launches share a marker, which is never released.
    thread_local!(static SHARED: Cell<Option<(cl_command_queue, cl_event)>> = Cell::default());
    // SAFETY: these are the caller's arguments, and the shared marker is retained.
    unsafe {
        match SHARED.get() {
            Some((of, marker)) if of == queue && wait_count == 0 => *event = marker,
            _ => match exports::clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event) {
                CL_SUCCESS if wait_count == 0 => SHARED.set(Some((queue, *event))),
                status => return status,
            },
        }
        exports::clRetainEvent(*event)
    }
}

macro_rules! exports {
    ($(fn $name:ident($($param:ident: $type:ty),*) -> $output:ty;)*) => {$(
        /// # Safety
        ///
        /// As for the OpenCL function of this name.
        #[unsafe(no_mangle)]
        pub unsafe extern "system" fn $name($($param: $type),*) -> $output {
            type Target = unsafe extern "system" fn($($type),*) -> $output;
            static TARGET: std::sync::LazyLock<Target> = std::sync::LazyLock::new(|| {
                let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes());
                // SAFETY: `target` gives a function with the signature of the one that is named.
                unsafe { std::mem::transmute::<*const c_void, Target>($crate::target(name.unwrap())) }
            });
            // SAFETY: the target asks of its caller what this function does.
            unsafe { TARGET($($param),*) }
        }
    )*};
}

#[rustfmt::skip]
#[path = "generated/exports.rs"]
mod exports;
