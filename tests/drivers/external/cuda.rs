//! Just enough of CUDA's driver API to export memory as a file descriptor.

use std::{
    ffi::c_void,
    os::fd::{FromRawFd, OwnedFd},
    ptr,
};

use libloading::Library;

/// 2 MiB of `i32`, which is the granularity of exportable memory.
pub const LEN: usize = 1 << 19;
const BYTES: usize = LEN * 4;
const POSIX_FD: u32 = 1;
/// A `CUmemLocation`: of the type "device", the first.
const FIRST_DEVICE: [u32; 2] = [1, 0];

/// Calls a function of the library with arguments of these types, and asserts that it succeeds.
macro_rules! call {
    ($library:expr, $name:literal $(, $value:expr => $type:ty)*) => {{
        let function = $library.get::<unsafe extern "C" fn($($type),*) -> i32>($name.as_bytes());
        assert_eq!(function.unwrap()($($value),*), 0, $name);
    }};
}

/// An allocation on the first device. It stays until the process ends.
pub struct Memory {
    cuda: &'static Library,
    context: *mut c_void,
    handle: u64,
    address: u64,
}

impl Memory {
    pub fn new() -> Self {
        const PINNED: u32 = 1;
        const READ_WRITE: u32 = 3;
        let [kind, index] = FIRST_DEVICE;
        // A `CUmemAllocationProp` and a `CUmemAccessDesc`.
        let (properties, access) =
            ([PINNED, POSIX_FD, kind, index, 0, 0, 0, 0], [kind, index, READ_WRITE]);
        let properties: [u64; 4] = bytemuck::cast(properties);
        let (mut context, mut handle, mut address) = (ptr::null_mut(), 0, 0);
        // SAFETY: these are the signatures in cuda.h, and each output has room.
        unsafe {
            let cuda = Box::leak(Box::new(Library::new("libcuda.so.1").unwrap()));
            call!(cuda, "cuInit", 0 => u32);
            call!(cuda, "cuDevicePrimaryCtxRetain", &mut context => &mut *mut c_void, 0 => i32);
            call!(cuda, "cuCtxSetCurrent", context => *mut c_void);
            call!(cuda, "cuMemCreate",
                &mut handle => &mut u64, BYTES => usize, &properties => &[u64; 4], 0 => u64);
            call!(cuda, "cuMemAddressReserve",
                &mut address => &mut u64, BYTES => usize, 0 => usize, 0 => u64, 0 => u64);
            call!(cuda, "cuMemMap",
                address => u64, BYTES => usize, 0 => usize, handle => u64, 0 => u64);
            call!(cuda, "cuMemSetAccess",
                address => u64, BYTES => usize, &access => &[u32; 3], 1 => usize);
            Self { cuda, context, handle, address }
        }
    }

    pub fn export(&self) -> OwnedFd {
        let mut fd = -1;
        // SAFETY: as in `new`. The descriptor is new.
        unsafe {
            call!(self.cuda, "cuMemExportToShareableHandle",
                &mut fd => &mut i32, self.handle => u64, POSIX_FD => u32, 0 => u64);
            OwnedFd::from_raw_fd(fd)
        }
    }

    pub fn write(&self, data: &[i32]) {
        assert_eq!(data.len(), LEN);
        // SAFETY: as in `new`, and both sides have `BYTES` bytes.
        unsafe {
            call!(self.cuda, "cuCtxSetCurrent", self.context => *mut c_void);
            call!(self.cuda, "cuMemcpyHtoD_v2",
                self.address => u64, data.as_ptr() => *const i32, BYTES => usize);
            call!(self.cuda, "cuCtxSynchronize");
        }
    }

    pub fn read(&self) -> Vec<i32> {
        let mut data = vec![0; LEN];
        // SAFETY: as in `write`.
        unsafe {
            call!(self.cuda, "cuCtxSetCurrent", self.context => *mut c_void);
            call!(self.cuda, "cuMemcpyDtoH_v2",
                data.as_mut_ptr() => *mut i32, self.address => u64, BYTES => usize);
        }
        data
    }
}
