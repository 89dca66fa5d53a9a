//! Buffers over host memory that is ours, and lives until the driver destroys them.

use std::{ffi::c_void, sync::Arc};

use crate::{
    base::{Result, sys},
    driver::Raw,
    runtime::{Address, Allocation, Backing, ContextOwner, HostBlock, Owned, on_memory_destroyed},
};

/// Allocates `bytes` bytes that start with `contents`, and has `create` make a buffer over them.
pub(super) fn allocate(
    context: &Arc<ContextOwner>,
    bytes: usize,
    flags: sys::cl_mem_flags,
    contents: &[u8],
    create: impl FnOnce(*mut c_void) -> Result<Owned<sys::_cl_mem>>,
) -> Result<Allocation> {
    context.in_flight.wait_for_room();
    let block = Arc::new(HostBlock::on_heap(bytes)?);
    // SAFETY: the block is new, and has `bytes` bytes.
    unsafe {
        block.pointer().copy_from_nonoverlapping(contents.as_ptr(), contents.len().min(bytes))
    };
    let object = create(block.pointer().cast())?;
    let kept = Arc::clone(&block);
    // SAFETY: the object is valid.
    if let Err(error) = unsafe { on_memory_destroyed(object.raw(), Box::new(|| drop(kept))) } {
        // No command holds the object, so its release destroys it.
        object.release_then_drop(block);
        return Err(error);
    }
    let address = Address::Object(Raw(object.raw()), 0);
    Ok(Allocation::new(context, address, bytes, flags, Backing::Deferred(Box::new(object))))
}
