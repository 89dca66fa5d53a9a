//! A map of device memory, from its command to its unmap.

use std::{
    ffi::c_void,
    sync::Arc,
    time::{Duration, Instant},
};

use super::{Address, Mark, MemoryUse, Role, Span, ViewKind};
use crate::{
    base::{ErrorKind, Result, debug_as, sys},
    device::Quirk,
    driver::{self, Enqueue, Raw, process},
    runtime::{EventState, Label, QueueOwner, Submission, threads},
};

/// A map that the driver has accepted. Dropping it unmaps.
pub(crate) struct Mapping {
    /// The map's pointer and event, until it is unmapped. An empty map has none.
    mapped: Option<(Raw<u8>, Arc<EventState>)>,
    /// Whether the map and its unmap are ordered as writes.
    writes: bool,
    mark: Arc<Mark>,
    queue: Arc<QueueOwner>,
}

impl Mapping {
    /// Marks the allocation, and has `map` enqueue its map with `flags`. An empty span is only marked.
    #[inline]
    pub(crate) fn enqueue(
        submission: &mut Submission<'_>,
        span: Span<'_>,
        flags: sys::cl_map_flags,
        map: &mut dyn FnMut(Enqueue<'_>) -> Result<*mut c_void>,
    ) -> Result<Self> {
        let (allocation, writes) = (span.allocation, flags != sys::CL_MAP_READ);
        if flags & sys::CL_MAP_READ != 0 {
            allocation.check_host_access(false)?;
        }
        let queue = submission.queue();
        if queue.context.devices.len() > 1 && queue.context.has(Quirk::FREES_MAPS_OF_MOVED_MEMORY) {
            let what = "maps in a context of several devices, which its driver frees too early; \
                        read and write the memory";
            return Err(queue.support().unsupported(what));
        }
        let keeps_one_map = queue.device.has(Quirk::KEEPS_ONE_MAP);
        let kind = match allocation.address {
            _ if writes => allocation.check_host_access(true).map(|()| ViewKind::Write)?,
            Address::Svm(_) => ViewKind::SingleRead,
            _ if keeps_one_map => ViewKind::SingleRead,
            _ => ViewKind::Read,
        };
        let mark = Mark::place(allocation, kind).map(Arc::new).map_err(|error| {
            if keeps_one_map && error.kind() == ErrorKind::InUse {
                return error.followed_by(format!("; {} allows one map at a time", queue.device));
            }
            error
        })?;
        // On such a driver a map is ordered as a write, so that it waits for an unmap on another
        // queue. Otherwise the driver could still see two maps at once.
        let writes = writes || keeps_one_map;
        let mut mapping = Self { mapped: None, writes, mark, queue: Arc::clone(queue) };
        if span.bytes > 0 {
            let mut pointer = std::ptr::null_mut();
            let uses = &mut [MemoryUse::new(span, writes).by(Role::Mapping)];
            submission.keep_event();
            submission.step(uses, Label::moving("map", span.bytes), &mut |at| {
                map(at).map(|mapped| pointer = mapped.cast())
            })?;
            mapping.mapped = Some((Raw(pointer), submission.event()?));
        }
        Ok(mapping)
    }

    /// Valid only once the map's event has run. Null for an empty map.
    pub(crate) fn pointer(&self) -> *mut u8 {
        self.mapped.as_ref().map_or(std::ptr::null_mut(), |(pointer, _)| pointer.0)
    }

    /// Enqueues the unmap. If that fails, dropping `self` tries again on the queue of the map.
    #[inline]
    pub(crate) fn unmap(&mut self, submission: &mut Submission<'_>) -> Result<()> {
        let Some((Raw(pointer), map)) = self.mapped.clone() else { return Ok(()) };
        let allocation = self.mark.allocation();
        submission.wait_for(map);
        let uses =
            &mut [MemoryUse::new(allocation.whole(), self.writes).by(Role::Mapping).with_unmap()];
        // SAFETY: the map gave this pointer, and its guard is gone.
        submission.step(uses, Label::new("unmap"), &mut |at| unsafe {
            match allocation.address {
                Address::Object(object, _) => {
                    driver::enqueue_unmap_mem_object(at, object.0, pointer.cast())
                }
                _ => driver::enqueue_svm_unmap(at, pointer.cast()),
            }
        })?;
        self.mapped = None;
        Ok(())
    }

    /// Hands the unmap to another value. The guard is gone, but the mark stays until the unmap.
    #[inline]
    fn take(&mut self) -> Self {
        let (mark, queue) = (Arc::clone(&self.mark), Arc::clone(&self.queue));
        Self { mapped: self.mapped.take(), writes: self.writes, mark, queue }
    }

    /// Unmaps on the queue of the map.
    #[inline]
    pub(crate) fn finish(&mut self) -> Result<()> {
        let queue = Arc::clone(&self.queue);
        self.unmap(&mut Submission::new(&queue, false)).map_err(|error| {
            // The memory stays mapped, and what the host wrote may never arrive.
            self.mapped = None;
            queue.context.poison(error)
        })
    }
}

impl Drop for Mapping {
    #[inline]
    fn drop(&mut self) {
        let Some((_, map)) = self.mapped.as_ref().filter(|_| !process::has_lost_threads()) else {
            return;
        };
        if self.queue.device.has(Quirk::REFUSES_EARLY_UNMAPS) && map.is_reported_pending() {
            let (queue, map) = (Arc::clone(&self.queue), Arc::clone(map));
            let in_flight = &queue.context.in_flight;
            if queue.may_wait_for_user_event() {
                let later = self.take();
                return in_flight.when_unblocked(Box::new(move || drop(later)));
            }
            // After a timeout the map may never run, and the program must still be able to end.
            let deadline = in_flight.has_overdue().then(|| Instant::now() + Duration::from_secs(1));
            if map.wait_until(deadline).is_ok_and(|has_run| !has_run) {
                let mut later = self.take();
                return threads::run(move || _ = (map.wait_until(None), later.finish()));
            }
        }
        _ = self.finish();
    }
}

debug_as!(Mapping, |mapping| { memory: mapping.mark.allocation() });
