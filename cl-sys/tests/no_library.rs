//! A process in which no library loads. It has one test, since it sets the environment.

use std::{ffi::OsStr, ptr};

use cl_sys::*;

#[test]
fn every_call_reports_an_error() {
    // SAFETY: no other thread reads the environment.
    unsafe { std::env::set_var("OPENCL_LIBRARY", "no-such-library") };

    let error = load().unwrap_err().to_string();
    assert!(error.contains("no-such-library (") && error.ends_with(DRIVER_ADVICE), "{error}");
    let error = load_from(Some(OsStr::new("nor-this"))).unwrap_err().to_string();
    assert!(error.contains("nor-this (") && !error.contains("no-such-library"), "{error}");
    if cfg!(all(target_os = "linux", target_env = "gnu")) {
        let error = load_from(Some(OsStr::new("libm.so.6"))).unwrap_err().to_string();
        assert!(error.contains("not an OpenCL library"), "{error}");
    }

    let (context, mut status) = (ptr::null_mut(), CL_SUCCESS);
    // SAFETY: with no library, only `status` is touched.
    unsafe {
        assert_eq!(clFinish(ptr::null_mut()), CL_INVALID_OPERATION);
        assert!(clCreateUserEvent(context, &raw mut status).is_null());
        assert!(clCreateUserEvent(context, ptr::null_mut()).is_null());
        assert!(clSVMAlloc(context, 0, 1, 0).is_null());
        let extensions = ExtensionFunctions::load(ptr::null_mut(), &|_| true);
        assert!(extensions.clMemFreeINTEL.is_none());
        assert_eq!(extensions.clMemFreeINTEL(context, ptr::null_mut()), CL_INVALID_OPERATION);
    }
    assert_eq!(status, CL_INVALID_OPERATION);
}
