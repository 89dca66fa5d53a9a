//! One event that stands for many, on an out-of-order queue.

use std::{ptr, sync::Arc};

use super::{CallKind, QueueState};
use crate::{
    base::Result,
    device::Quirk,
    driver,
    runtime::{EventState, Owned, retry_after_freeing},
};

/// After a stage of more commands than this, one event stands for them all in wait lists.
const WIDEST_STAGE: usize = 8;
/// Where [markers are slow](QueueState::markers_are_slow), so is a longer wait list than this.
const LONGEST_WAIT_LIST: usize = 64;

impl QueueState {
    /// Whether a marker costs the square of the commands in flight, whatever it is told to wait for.
    pub(crate) fn markers_are_slow(&self) -> bool {
        !self.in_order && self.device.has(Quirk::MARKERS_WAIT_FOR_ALL)
    }

    /// What each command of a stage waits for, given the `events` of the stage before.
    #[inline]
    pub(crate) fn wait_list_for(
        self: &Arc<Self>,
        events: Vec<Arc<EventState>>,
    ) -> Result<Vec<Arc<EventState>>> {
        Ok(if events.len() > WIDEST_STAGE { vec![self.join(&events)?] } else { events })
    }

    /// As [`marker`](Self::marker), but the event may be that of another kind of command.
    pub(crate) fn join(self: &Arc<Self>, events: &[Arc<EventState>]) -> Result<Arc<EventState>> {
        if events.is_empty() || !self.markers_are_slow() {
            return self.marker(events);
        }
        if events.len() > LONGEST_WAIT_LIST {
            let joined = events.chunks(LONGEST_WAIT_LIST).map(|some| self.join(some));
            return self.join(&joined.collect::<Result<Vec<_>>>()?);
        }
        let context = self.context();
        // SAFETY: the buffer has no host memory, and its reference is ours. The fill writes its one
        // byte, and the driver keeps it until then.
        unsafe {
            let create = || driver::create_buffer(context.raw(), 0, 1, ptr::null_mut());
            let byte = Owned::adopt(retry_after_freeing(create)?, context);
            self.enqueue_for_event(CallKind::Work, None, events, &mut |at| {
                driver::enqueue_fill_buffer(at, byte.raw(), &[0], 0, 1)
            })
        }
    }
}
