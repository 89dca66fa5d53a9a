//! Just enough of Vulkan to export semaphores and memory as file descriptors, and to use them.
//!
//! Each struct is written as 64-bit words, starting with its `VkStructureType`. Every object stays
//! until the process ends.

use std::{
    ffi::{CStr, c_char},
    os::fd::{FromRawFd, OwnedFd},
    ptr, slice,
};

use libloading::Library;

pub const LEN: usize = 1 << 22;
const BYTES: u64 = LEN as u64 * 4;
const NVIDIA: u32 = 0x10de;
const VERSION_1_1: u32 = 1 << 22 | 1 << 12;
const OPAQUE_FD: u64 = 1;
const ALL_COMMANDS: u32 = 0x1_0000;
/// The first queue family, which can copy, and the one that stands for other APIs.
const OURS: u32 = 0;
const EXTERNAL: u32 = !1;

/// Calls a function of the loader with arguments of these types. With `ok`, it returns a `VkResult`,
/// which has to be success.
macro_rules! call {
    (ok $($call:tt)*) => { assert_eq!(call!(@ i32, $($call)*), 0) };
    (@ $output:ty, $library:expr, $name:expr $(, $value:expr => $type:ty)*) => {{
        let function = $library.get::<unsafe extern "C" fn($($type),*) -> $output>($name.as_bytes());
        function.unwrap()($($value),*)
    }};
    ($($call:tt)*) => { call!(@ (), $($call)*) };
}

pub fn load() -> Option<&'static Library> {
    // SAFETY: any user of Vulkan runs its initialisers.
    Some(Box::leak(Box::new(unsafe { Library::new("libvulkan.so.1") }.ok()?)))
}

fn address<T: ?Sized>(value: &T) -> u64 {
    ptr::from_ref(value).cast::<u8>().expose_provenance() as u64
}

/// Two 32-bit fields that share a word.
fn pair(first: u32, second: u32) -> u64 {
    bytemuck::cast([first, second])
}

/// NVIDIA's first device, with one queue.
#[derive(Clone, Copy)]
pub struct Vulkan {
    loader: &'static Library,
    physical: u64,
    device: u64,
    queue: u64,
}

pub struct Semaphore(Vulkan, u64);

/// [`LEN`] numbers in the device's own memory, which belong to another API between its copies.
pub struct Memory {
    vulkan: Vulkan,
    memory: u64,
    /// The mapped buffer that the copies go through.
    staging: *mut i32,
    upload: u64,
    download: u64,
}

impl Vulkan {
    pub fn start(loader: &'static Library) -> Option<Self> {
        let (application, mut instance) = ([0, 0, 0, 0, 0, pair(0, VERSION_1_1)], 0);
        let info = [1, 0, 0, address(&application), 0, 0, 0, 0];
        let (mut count, mut all) = (16, [0; 16]);
        // SAFETY: these are the signatures and layouts in vulkan_core.h, and each output has room.
        unsafe {
            let has_started = call!(@ i32, loader, "vkCreateInstance",
                address(&info) => u64, 0 => u64, &mut instance => &mut u64)
                == 0;
            has_started.then_some(())?;
            call!(ok loader, "vkEnumeratePhysicalDevices",
                instance => u64, &mut count => &mut u32, &mut all => &mut [u64; 16]);
            let physical = all.into_iter().take(count as usize).find(|&physical| {
                let mut properties = [0; 256];
                call!(loader, "vkGetPhysicalDeviceProperties",
                    physical => u64, &mut properties => &mut [u64; 256]);
                properties[1] as u32 == NVIDIA
            })?;

            let extensions = [c"VK_KHR_external_semaphore_fd", c"VK_KHR_external_memory_fd"];
            let (priority, extensions) = (1.0f32, extensions.map(address));
            let queues = [2, 0, pair(0, OURS), 1, address(&priority)];
            let info = [3, 0, pair(0, 1), address(&queues), 0, 0, 2, address(&extensions), 0];
            let (mut device, mut queue) = (0, 0);
            call!(ok loader, "vkCreateDevice",
                physical => u64, address(&info) => u64, 0 => u64, &mut device => &mut u64);
            call!(loader, "vkGetDeviceQueue",
                device => u64, OURS => u32, 0 => u32, &mut queue => &mut u64);
            Some(Self { loader, physical, device, queue })
        }
    }

    /// # Safety
    /// `function` takes a device, `info` and an allocator, and gives a handle.
    unsafe fn create(self, function: &str, info: &[u64]) -> u64 {
        let mut made = 0;
        // SAFETY: the caller's promise.
        unsafe {
            call!(ok self.loader, function,
                self.device => u64, address(info) => u64, 0 => u64, &mut made => &mut u64);
        }
        made
    }

    /// # Safety
    /// `function` takes a device and `info`, and gives a new descriptor.
    unsafe fn export(self, function: &CStr, info: &[u64]) -> OwnedFd {
        type Export = unsafe extern "C" fn(u64, u64, &mut i32) -> i32;
        let mut fd = -1;
        // SAFETY: the caller's promise.
        unsafe {
            let export = call!(@ Option<Export>, self.loader, "vkGetDeviceProcAddr",
                self.device => u64, function.as_ptr() => *const c_char);
            assert_eq!(export.unwrap()(self.device, address(info), &mut fd), 0);
            OwnedFd::from_raw_fd(fd)
        }
    }

    pub fn semaphore(self) -> Semaphore {
        let exportable = [1_000_077_000, 0, OPAQUE_FD];
        // SAFETY: as in `start`.
        Semaphore(self, unsafe { self.create("vkCreateSemaphore", &[9, address(&exportable), 0]) })
    }

    pub fn memory(self) -> Memory {
        const DEVICE_LOCAL: u32 = 1;
        const HOST_VISIBLE_AND_COHERENT: u32 = 2 | 4;
        /// They keep the device busy, so that a command that does not wait for them is noticed.
        const UPLOADS: usize = 100;
        let (shared, memory) = self.buffer(DEVICE_LOCAL, true);
        let (staged, staged_memory) = self.buffer(HOST_VISIBLE_AND_COHERENT, false);
        let mut staging = ptr::null_mut();
        // SAFETY: as in `start`.
        unsafe {
            call!(ok self.loader, "vkMapMemory", self.device => u64, staged_memory => u64,
                0 => u64, BYTES => u64, 0 => u32, &mut staging => &mut *mut i32);
        }
        let upload = self.record_copies(shared, [staged, shared], UPLOADS);
        let download = self.record_copies(shared, [shared, staged], 1);
        Memory { vulkan: self, memory, staging, upload, download }
    }

    /// A buffer to copy from and to, and its memory, which has these `VkMemoryPropertyFlags`.
    fn buffer(self, flags: u32, is_exported: bool) -> (u64, u64) {
        const TRANSFERS: u32 = 1 | 2;
        let (external, exportable) = ([1_000_072_000, 0, OPAQUE_FD], [1_000_072_002, 0, OPAQUE_FD]);
        let next = |extension: &[u64; 3]| if is_exported { address(extension) } else { 0 };
        let (mut needs, mut types) = ([0; 3], [0; 128]);
        // SAFETY: as in `start`.
        unsafe {
            let info = [12, next(&external), 0, BYTES, pair(TRANSFERS, 0), 0, 0];
            let buffer = self.create("vkCreateBuffer", &info);
            call!(self.loader, "vkGetBufferMemoryRequirements",
                self.device => u64, buffer => u64, &mut needs => &mut [u64; 3]);
            call!(self.loader, "vkGetPhysicalDeviceMemoryProperties",
                self.physical => u64, &mut types => &mut [u64; 128]);
            // A count, and then the flags and the heap of each type.
            let (types, [size, _, allowed]) = (bytemuck::cast_slice::<_, u32>(&types), needs);
            let suits = |&i: &usize| allowed >> i & 1 == 1 && types[1 + 2 * i] & flags == flags;
            let index = (0..types[0] as usize).find(suits).unwrap() as u64;
            let memory = self.create("vkAllocateMemory", &[5, next(&exportable), size, index]);
            call!(ok self.loader, "vkBindBufferMemory",
                self.device => u64, buffer => u64, memory => u64, 0 => u64);
            (buffer, memory)
        }
    }

    /// A command buffer that takes `shared` from the other API, copies, and gives it back.
    fn record_copies(self, shared: u64, [from, to]: [u64; 2], count: usize) -> u64 {
        const READS_AND_WRITES: u32 = 0x8000 | 0x1_0000;
        const HOST: u32 = 0x4000;
        let (access, mut commands) = (pair(READS_AND_WRITES, READS_AND_WRITES), 0);
        // SAFETY: as in `start`.
        unsafe {
            let pool = self.create("vkCreateCommandPool", &[39, 0, pair(0, OURS)]);
            call!(ok self.loader, "vkAllocateCommandBuffers", self.device => u64,
                &[40, 0, pool, pair(0, 1)] => &[u64; 4], &mut commands => &mut u64);
            call!(ok self.loader, "vkBeginCommandBuffer",
                commands => u64, &[42, 0, 0, 0] => &[u64; 4]);
            let barrier = |buffer, owner, next_owner| {
                let barrier = [44, 0, access, pair(owner, next_owner), buffer, 0, BYTES];
                call!(self.loader, "vkCmdPipelineBarrier",
                    commands => u64, ALL_COMMANDS => u32, ALL_COMMANDS | HOST => u32, 0 => u32,
                    0 => u32, 0 => u64, 1 => u32, &barrier => &[u64; 7], 0 => u32, 0 => u64);
            };
            barrier(shared, EXTERNAL, OURS);
            for _ in 0..count {
                call!(self.loader, "vkCmdCopyBuffer",
                    commands => u64, from => u64, to => u64, 1 => u32, &[0, 0, BYTES] => &[u64; 3]);
                barrier(to, OURS, OURS);
            }
            barrier(shared, OURS, EXTERNAL);
            call!(ok self.loader, "vkEndCommandBuffer", commands => u64);
        }
        commands
    }

    fn submit(self, commands: u64, waits: Option<&Semaphore>, signals: Option<&Semaphore>) {
        let list =
            |semaphore: Option<&Semaphore>| semaphore.map_or((0, 0), |it| (1, address(&it.1)));
        let ((wait_count, waits), (signal_count, signals)) = (list(waits), list(signals));
        let (stages, list) = (address(&ALL_COMMANDS), address(&commands));
        let info = [4, 0, wait_count, waits, stages, 1, list, signal_count, signals];
        // SAFETY: as in `start`.
        unsafe {
            call!(ok self.loader, "vkQueueSubmit",
                self.queue => u64, 1 => u32, &info => &[u64; 9], 0 => u64);
        }
    }

    fn finish(self) {
        // SAFETY: as in `start`.
        unsafe { call!(ok self.loader, "vkQueueWaitIdle", self.queue => u64) };
    }
}

impl Semaphore {
    pub fn export(&self) -> OwnedFd {
        // SAFETY: as in `Vulkan::start`.
        unsafe { self.0.export(c"vkGetSemaphoreFdKHR", &[1_000_079_001, 0, self.1, OPAQUE_FD]) }
    }
}

impl Memory {
    pub fn export(&self) -> OwnedFd {
        let info = [1_000_074_002, 0, self.memory, OPAQUE_FD];
        // SAFETY: as in `Vulkan::start`.
        unsafe { self.vulkan.export(c"vkGetMemoryFdKHR", &info) }
    }

    /// Uploads `data`, and waits for that unless it `signals` a semaphore.
    pub fn write(&self, data: &[i32], signals: Option<&Semaphore>) {
        self.vulkan.finish();
        // SAFETY: the map has this many elements, and the device is idle.
        unsafe { slice::from_raw_parts_mut(self.staging, LEN) }.copy_from_slice(data);
        self.vulkan.submit(self.upload, None, signals);
        if signals.is_none() {
            self.vulkan.finish();
        }
    }

    pub fn read(&self, waits: Option<&Semaphore>) -> Vec<i32> {
        self.vulkan.submit(self.download, waits, None);
        self.vulkan.finish();
        // SAFETY: as in `write`.
        unsafe { slice::from_raw_parts(self.staging, LEN) }.to_vec()
    }
}
