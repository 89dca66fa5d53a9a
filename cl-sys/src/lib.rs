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
//! | For | See |
//! |---|---|
//! | core functions, types and all constants | this page, under their C names |
//! | an extension's functions, which differ between platforms | [`ExtensionFunctions`] |
//! | why there is no library, or to choose one | [`load`], [`load_from`], [`LoadError`] |
//!
//! Nothing here checks a platform's version or extensions before it calls. The crate `cl` does, and
//! re-exports this one as `cl::sys`.
//!
//! The feature `beta` adds the extensions that Khronos may still change.

#[rustfmt::skip]
mod generated;
mod library;

pub use generated::*;
pub use library::{DRIVER_ADVICE, Library, LoadError, load, load_from};
