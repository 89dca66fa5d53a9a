//! The sub-buffers through which kernels see views.

use std::{
    collections::VecDeque,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use super::{Allocation, Span};
use crate::{
    base::{Mutex, Result, ensure, rank, sync::unique_id, sys},
    device::{Device, Quirk},
    driver,
    runtime::{ContextState, Owned, retry_after_freeing},
};

/// How many sub-buffers an allocation keeps for the next launch.
const MOST_KEPT: usize = 32;
const LONGEST_DELAY: Duration = Duration::from_millis(100);

#[derive(Default)]
pub(crate) struct SubBuffers(Mutex<VecDeque<Arc<SubBuffer>>, { rank::SUB_BUFFERS }>);

pub(crate) struct SubBuffer {
    pub(crate) object: Owned<sys::_cl_mem>,
    pub(crate) id: u64,
    range: (usize, usize),
    /// Where it starts in the root buffer.
    origin: usize,
}

impl SubBuffers {
    /// Releases all at once, unless the driver needs them and their buffer kept for longer.
    pub(crate) fn release(&mut self, context: &ContextState) -> Option<DelayedRelease> {
        let parts = std::mem::take(self.0.get_mut());
        (!parts.is_empty() && context.has(Quirk::RACES_WITH_SUB_BUFFERS))
            .then(|| DelayedRelease(parts))
    }
}

/// The workaround for [`Quirk::RACES_WITH_SUB_BUFFERS`]. That driver splits a command on a buffer
/// into commands on its sub-buffers and on the gaps between them, and the latter do not keep the
/// buffer alive. These sub-buffers do, so dropping them waits until the driver has released its own
/// references, which is a moment after the commands have ended.
pub(crate) struct DelayedRelease(VecDeque<Arc<SubBuffer>>);

impl Drop for DelayedRelease {
    fn drop(&mut self) {
        let start = Instant::now();
        while self.0.iter().any(|part| part.references() > Some(1))
            && start.elapsed() < LONGEST_DELAY
        {
            thread::yield_now();
        }
        thread::yield_now();
    }
}

impl SubBuffer {
    fn references(&self) -> Option<u32> {
        // SAFETY: the sub-buffer is valid, and the reply is a number.
        unsafe { driver::get_mem_object_info(self.object.raw(), sys::CL_MEM_REFERENCE_COUNT) }.ok()
    }
}

/// Releases the oldest sub-buffers only where that frees them at once, with no enqueue beside it.
fn evict_unused(kept: &mut VecDeque<Arc<SubBuffer>>, buffer: &Allocation) {
    let is_unused =
        |part: &Arc<SubBuffer>| Arc::strong_count(part) == 1 && part.references() == Some(1);
    let _no_enqueues = buffer.record.lock();
    // One that is in use goes to the front, so that it cannot keep the others from going.
    for _ in 0..2 {
        if kept.len() >= MOST_KEPT
            && buffer.context.in_flight.all_work_ends()
            && let Some(oldest) = kept.pop_back().filter(|oldest| !is_unused(oldest))
        {
            kept.push_front(oldest);
        }
    }
}

impl Span<'_> {
    /// The sub-buffer for this part of a buffer, for a kernel on `device`.
    pub(crate) fn sub_buffer(self, device: &Device) -> Result<Arc<SubBuffer>> {
        let mut kept = self.allocation.sub_buffers.0.lock();
        if let Some(found) = kept.iter().find(|kept| kept.range == (self.offset, self.bytes)) {
            return check_alignment(found.origin, device).map(|()| Arc::clone(found));
        }
        let (root, origin) = self.root()?;
        check_alignment(origin, device)?;
        let region = sys::cl_buffer_region { origin, size: self.bytes };
        let kind = sys::CL_BUFFER_CREATE_TYPE_REGION;
        // SAFETY: `root` is a whole buffer, the region is inside it, and the new reference is ours.
        let object = unsafe {
            // This may be the first use of `root`, at which some drivers allocate.
            let create = || driver::create_sub_buffer(root, 0, kind, (&raw const region).cast());
            Owned::adopt(retry_after_freeing(create)?, &self.allocation.context)
        };
        let range = (self.offset, self.bytes);
        let made = Arc::new(SubBuffer { object, id: unique_id(), range, origin });
        if self.allocation.context.has(Quirk::RACES_WITH_SUB_BUFFERS) {
            evict_unused(&mut kept, self.allocation);
        } else {
            kept.truncate(MOST_KEPT - 1);
        }
        kept.push_front(Arc::clone(&made));
        Ok(made)
    }

    pub(crate) fn can_be_sub_buffer(self, device: &Device) -> Result<bool> {
        Ok(self.root()?.1.is_multiple_of(device.limits().base_align))
    }

    /// Sub-buffers cannot be nested, and an adopted buffer may be one already.
    fn root(self) -> Result<(sys::cl_mem, usize)> {
        let object = self.allocation.object();
        // SAFETY: the object is valid, and each query gives the type that it is read as.
        unsafe {
            let parent: sys::cl_mem =
                driver::get_mem_object_info(object, sys::CL_MEM_ASSOCIATED_MEMOBJECT)?;
            if parent.is_null() {
                return Ok((object, self.offset));
            }
            let base: usize = driver::get_mem_object_info(object, sys::CL_MEM_OFFSET)?;
            Ok((parent, base.saturating_add(self.offset)))
        }
    }
}

/// Some drivers accept a misaligned sub-buffer. After this error, a launch copies the view.
fn check_alignment(origin: usize, device: &Device) -> Result<()> {
    let alignment = device.limits().base_align;
    ensure!(
        origin.is_multiple_of(alignment),
        Misaligned,
        "a sub-buffer cannot start at byte {origin}"
    );
    Ok(())
}
