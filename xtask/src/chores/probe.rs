//! `xtask probe`: prints the version of the first driver that has a device.
//!
//! It runs as a process of its own, because drivers crash when loaded together. It declares its
//! three functions by hand, because `xtask` must build while the generated crates are broken.

use std::{env, ffi::CStr, ffi::c_void, ptr::null_mut};

use anyhow::{Context, Result};
use libloading::Library;

type Handle = *mut c_void;
type GetPlatformIds = unsafe extern "system" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDeviceIds = unsafe extern "system" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
type GetDeviceInfo = unsafe extern "system" fn(Handle, u32, usize, *mut u8, *mut usize) -> i32;

const DEVICE_TYPE_ALL: u64 = 0xFFFF_FFFF;
const DRIVER_VERSION: u32 = 0x102D;

const LOADER: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_vendor = "apple") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};

pub fn main() -> Result<()> {
    let path = env::var_os("OPENCL_LIBRARY").unwrap_or(LOADER.into());
    let mut platforms = [null_mut(); 32];
    let mut version = [0; 1024];
    // SAFETY: these are the functions' signatures, and each array is as long as the call is told.
    unsafe {
        // Drivers crash when they are unloaded.
        let library = Box::leak(Box::new(Library::new(path)?));
        let platform_ids = library.get::<GetPlatformIds>(b"clGetPlatformIDs")?;
        let device_ids = library.get::<GetDeviceIds>(b"clGetDeviceIDs")?;
        let device_info = library.get::<GetDeviceInfo>(b"clGetDeviceInfo")?;

        platform_ids(platforms.len() as u32, platforms.as_mut_ptr(), null_mut());
        let device = platforms.into_iter().filter(|id| !id.is_null()).find_map(|platform| {
            let mut device = null_mut();
            device_ids(platform, DEVICE_TYPE_ALL, 1, &raw mut device, null_mut());
            (!device.is_null()).then_some(device)
        });
        let device = device.context("no device")?;
        device_info(device, DRIVER_VERSION, version.len(), version.as_mut_ptr(), null_mut());
    }
    println!("{}", CStr::from_bytes_until_nul(&version)?.to_string_lossy());
    Ok(())
}
