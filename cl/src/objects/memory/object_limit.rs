//! The workaround for `Quirk::HAS_ROOM_FOR_FEW_OBJECTS`: a limit on buffers and images.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{
    base::{Result, ensure, sys},
    runtime::on_memory_destroyed,
};

/// A few less than the driver has room for, since other libraries may make some too.
const MOST: usize = 2000;

/// The objects that the driver has not destroyed yet. Commands keep them past their release.
static LIVE: AtomicUsize = AtomicUsize::new(0);

/// Calls `create`, unless there are too many objects.
///
/// # Safety
/// `create` gives a new memory object.
pub(super) unsafe fn create_within(
    create: &dyn Fn() -> Result<sys::cl_mem>,
) -> Result<sys::cl_mem> {
    ensure!(
        LIVE.load(Relaxed) < MOST,
        OutOfMemory,
        "this driver has room for only {MOST} buffers and images at once"
    );
    let object = create()?;
    let uncount = || _ = LIVE.fetch_sub(1, Relaxed);
    // SAFETY: the object is valid.
    if unsafe { on_memory_destroyed(object, Box::new(uncount)) }.is_ok() {
        LIVE.fetch_add(1, Relaxed);
    }
    Ok(object)
}
