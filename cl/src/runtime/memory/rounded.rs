//! The sizes of buffers that the pool rounded up, and whose handles were then given out. Adopting
//! such a handle must give the length that was asked for, and not the driver's.

use crate::{
    base::{Mutex, sys},
    runtime::{Owned, on_memory_destroyed},
};

/// Each live buffer's handle, and its size in bytes.
static SIZES: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());

#[inline]
pub(super) fn remember_size(buffer: &Owned<sys::_cl_mem>, bytes: usize) {
    let address = buffer.raw().addr();
    let forget = move || SIZES.lock().retain(|&(handle, _)| handle != address);
    // SAFETY: the buffer is valid.
    if unsafe { on_memory_destroyed(buffer.raw(), Box::new(forget)) }.is_ok() {
        SIZES.lock().push((address, bytes));
    }
}

/// The size that the user asked for, if the driver's buffer is larger.
pub(crate) fn requested_size(buffer: sys::cl_mem) -> Option<usize> {
    SIZES.lock().iter().find(|(handle, _)| *handle == buffer.addr()).map(|&(_, bytes)| bytes)
}
