//! Host memory for transfers.

use std::{
    alloc::{self, Layout},
    ptr,
    sync::Arc,
};

use super::byte_size;
use crate::{
    base::{Error, Result, format_err, sys},
    driver::{self, Enqueue, Raw},
    runtime::{CallKind, Owned, QueueState},
};

/// The largest page size of common hosts.
pub(crate) const PAGE: usize = if cfg!(target_arch = "aarch64") { 64 << 10 } else { 4 << 10 };

/// Page-aligned, uninitialised memory.
pub(crate) struct HostBlock {
    pointer: Raw<u8>,
    source: Source,
}

enum Source {
    Heap(Layout),
    /// A buffer that stays mapped, which is how OpenCL pins memory.
    Driver {
        object: Owned<sys::_cl_mem>,
        mapped: Raw<u8>,
        queue: Arc<QueueState>,
    },
}

impl HostBlock {
    pub(crate) fn on_heap(bytes: usize) -> Result<Self> {
        let layout = Layout::from_size_align(bytes.max(1), PAGE).map_err(|_| no_memory(bytes))?;
        let layout = layout.pad_to_align();
        // SAFETY: the layout is not empty.
        let pointer = unsafe { alloc::alloc(layout) };
        if pointer.is_null() {
            return Err(no_memory(bytes));
        }
        advise_huge_pages(pointer, bytes);
        Ok(Self { pointer: Raw(pointer), source: Source::Heap(layout) })
    }

    /// Memory that a discrete device reaches directly. The user enqueues nothing on `queue`.
    pub(crate) fn pinned(queue: Arc<QueueState>, bytes: usize) -> Result<Self> {
        let block = Self::mapped(Arc::clone(&queue), bytes.max(1))?;
        if block.pointer().addr().is_multiple_of(PAGE) {
            return Ok(block);
        }
        drop(block);
        let mut block = Self::mapped(queue, bytes.saturating_add(PAGE))?;
        block.pointer = Raw(block.pointer().map_addr(|address| address.next_multiple_of(PAGE)));
        Ok(block)
    }

    fn mapped(queue: Arc<QueueState>, bytes: usize) -> Result<Self> {
        let (context, mut mapped) = (queue.context(), Raw(ptr::null_mut()));
        // SAFETY: the flag needs no host pointer, and the new reference is ours.
        let object = unsafe {
            let flags = sys::CL_MEM_ALLOC_HOST_PTR;
            Owned::adopt(
                driver::create_buffer(context.raw(), flags, bytes, ptr::null_mut())?,
                context,
            )
        };
        let event = queue.enqueue_for_event(CallKind::Work, None, &[], &mut |at| {
            let flags = sys::CL_MAP_READ | sys::CL_MAP_WRITE;
            // SAFETY: the map is of the whole buffer.
            let pointer =
                unsafe { driver::enqueue_map_buffer(at, object.raw(), true, flags, 0, bytes) };
            pointer.map(|pointer| mapped = Raw(pointer.cast()))
        })?;
        let block = Self { pointer: mapped, source: Source::Driver { object, mapped, queue } };
        // A blocking map gives a pointer even if it failed.
        event.wait_or_drain().map(|()| block)
    }

    pub(crate) fn pointer(&self) -> *mut u8 {
        self.pointer.0
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        match &self.source {
            // SAFETY: the memory was allocated with this layout.
            Source::Heap(layout) => unsafe { alloc::dealloc(self.pointer(), *layout) },
            Source::Driver { object, mapped, queue } => {
                let at = Enqueue { queue: queue.raw(), waits: &[], event: ptr::null_mut() };
                // SAFETY: this is the pointer that the map gave, and nothing uses it any more.
                _ = unsafe { driver::enqueue_unmap_mem_object(at, object.raw(), mapped.0.cast()) };
                queue.drain();
            }
        }
    }
}

/// A `Vec` of `len` zeros. A large one costs nothing until its pages are touched.
///
/// # Safety
/// Zero bytes are a valid `T`.
pub(crate) unsafe fn zeroed_vec<T>(len: usize) -> Result<Vec<T>> {
    let bytes = byte_size::<T>(len)?;
    if bytes == 0 {
        return Ok(Vec::new());
    }
    let layout = Layout::array::<T>(len).map_err(|_| no_memory(bytes))?;
    // SAFETY: the layout is not empty.
    let pointer = unsafe { alloc::alloc_zeroed(layout) };
    if pointer.is_null() {
        return Err(no_memory(bytes));
    }
    advise_huge_pages(pointer, bytes);
    // SAFETY: this is the layout of such a `Vec`, and the caller promises that zeros are valid.
    Ok(unsafe { Vec::from_raw_parts(pointer.cast(), len, len) })
}

fn no_memory(bytes: usize) -> Error {
    format_err!(OutOfMemory, "the host cannot allocate {bytes} bytes")
}

/// Page faults, not the copy, are most of the cost of filling fresh memory.
#[cfg(target_os = "linux")]
fn advise_huge_pages(start: *mut u8, bytes: usize) {
    use std::ffi::{c_int, c_void};
    const HUGE_PAGE: usize = 2 << 20;
    const MADV_HUGEPAGE: c_int = 14;
    unsafe extern "C" {
        fn madvise(start: *mut c_void, bytes: usize, advice: c_int) -> c_int;
    }

    let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
    let whole = bytes.saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range is inside the allocation, and this advice changes no contents.
        unsafe { madvise(start.add(skipped).cast(), whole, MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_start: *mut u8, _bytes: usize) {}
