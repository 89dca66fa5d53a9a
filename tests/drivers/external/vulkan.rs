//! Just enough of Vulkan to export a semaphore as a file descriptor.

use std::{
    ffi::{CStr, c_void},
    os::fd::{FromRawFd, OwnedFd},
    ptr,
};

use libloading::Library;

const NVIDIA: u32 = 0x10de;
const VERSION_1_1: u64 = 1 << 22 | 1 << 12;
const OPAQUE_FD: u64 = 1;

pub fn load() -> Option<&'static Library> {
    // SAFETY: any user of Vulkan runs its initialisers.
    Some(Box::leak(Box::new(unsafe { Library::new("libvulkan.so.1") }.ok()?)))
}

fn address<T: ?Sized>(value: &T) -> u64 {
    ptr::from_ref(value).cast::<u8>().expose_provenance() as u64
}

/// Two descriptors of one new semaphore, which stays until the process ends.
///
/// Each struct is written as 64-bit words, starting with its `VkStructureType`.
pub fn export_semaphore_twice(vulkan: &Library) -> Option<[OwnedFd; 2]> {
    type Create = unsafe extern "C" fn(u64, *const u64, *const c_void, &mut u64) -> i32;
    type CreateInstance = unsafe extern "C" fn(*const u64, *const c_void, &mut u64) -> i32;
    type List = unsafe extern "C" fn(u64, &mut u32, *mut u64) -> i32;
    type Describe = unsafe extern "C" fn(u64, *mut u64);
    type Export = unsafe extern "C" fn(u64, *const u64, &mut i32) -> i32;
    type Find = unsafe extern "C" fn(u64, *const std::ffi::c_char) -> Option<Export>;

    // SAFETY: these are the signatures and layouts in vulkan_core.h, and each output has room.
    unsafe {
        let create = |name: &CStr, parent, info: &[u64]| {
            let (function, mut made) = (vulkan.get::<Create>(name.to_bytes()).unwrap(), 0);
            assert_eq!(function(parent, info.as_ptr(), ptr::null(), &mut made), 0, "{name:?}");
            made
        };
        let (application, mut instance) = ([0, 0, 0, 0, 0, VERSION_1_1 << 32], 0);
        let info = [1, 0, 0, address(&application), 0, 0, 0, 0];
        let start = vulkan.get::<CreateInstance>(b"vkCreateInstance").unwrap();
        if start(info.as_ptr(), ptr::null(), &mut instance) != 0 {
            return None;
        }
        let (mut count, mut all) = (16, [0; 16]);
        let list = vulkan.get::<List>(b"vkEnumeratePhysicalDevices").unwrap();
        if list(instance, &mut count, all.as_mut_ptr()) < 0 {
            return None;
        }
        let describe = vulkan.get::<Describe>(b"vkGetPhysicalDeviceProperties").unwrap();
        let physical = all.into_iter().take(count as usize).find(|&physical| {
            let mut properties = [0; 256];
            describe(physical, properties.as_mut_ptr());
            properties[1] as u32 == NVIDIA
        })?;

        let (priority, extensions) = (1.0f32, [address(c"VK_KHR_external_semaphore_fd")]);
        let queue = [2, 0, 0, 1, address(&priority)];
        let info = [3, 0, 1 << 32, address(&queue), 0, 0, 1, address(&extensions), 0];
        let device = create(c"vkCreateDevice", physical, &info);
        let exportable = [1_000_077_000, 0, OPAQUE_FD];
        let semaphore = create(c"vkCreateSemaphore", device, &[9, address(&exportable), 0]);
        let find = vulkan.get::<Find>(b"vkGetDeviceProcAddr").unwrap();
        let export = find(device, c"vkGetSemaphoreFdKHR".as_ptr()).unwrap();
        Some([-1; 2].map(|mut fd| {
            let info = [1_000_079_001, 0, semaphore, OPAQUE_FD];
            assert_eq!(export(device, info.as_ptr(), &mut fd), 0);
            OwnedFd::from_raw_fd(fd)
        }))
    }
}
