//! Raw OpenCL, under its C names, generated from the Khronos registry.
//!
//! Nothing is linked. The first call loads the system's OpenCL library (see [`load`]), so a program
//! builds and starts where there is none. A function that cannot be found reports
//! [`CL_INVALID_OPERATION`] in its usual way.
//!
//! ```no_run
//! let mut count = 0;
//! // SAFETY: no platforms are asked for, and `count` can be written.
//! let status = unsafe { cl_sys::clGetPlatformIDs(0, std::ptr::null_mut(), &mut count) };
//! assert_eq!(status, cl_sys::CL_SUCCESS);
//! ```
//!
//! Extension functions differ between platforms, so each platform has its own
//! [`ExtensionFunctions`]. The feature `beta` adds the extensions that Khronos may still change.

#[rustfmt::skip]
mod generated;
mod library;

pub use generated::*;
pub use library::{DRIVER_ADVICE, Library, LoadError, load, load_from};
