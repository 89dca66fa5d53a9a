//! Events, and the ways to wait for them.

mod callback;
mod future;
mod pending;
mod profile;
mod user;
mod wait;

use std::sync::Arc;

pub use future::EventFuture;
pub use pending::Pending;
pub use profile::Profile;
pub use user::UserEvent;

use super::queue::retain_state;
use crate::{
    base::{Result, debug_as, sys},
    device::Support,
    driver::{self, Reference, eq_by_handle, library, take_over, turns::OpenUserEvent},
    objects::{Context, Queue},
    runtime::{EventState, Origin},
};

/// The progress of one command. [`Queue::enqueue`] returns it.
///
/// Wait for it, `.await` it, or give it a closure; each flushes its queue by itself. Commands that
/// share memory are ordered without it. For any other order, pass it to
/// [`Command::after`](crate::Command::after).
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let mut buffer = queue.zeros::<f32>(1024)?;
/// let event = queue.enqueue(cmd::fill(&mut buffer, 1.0))?;
/// event.wait()?;
/// assert!(event.is_complete()?);
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_event")]
#[doc(alias = "clReleaseEvent")]
#[derive(Clone)]
pub struct Event(pub(crate) Arc<EventState>);

impl Event {
    /// The queue of the event's command. A user event has none.
    #[doc(alias = "CL_EVENT_COMMAND_QUEUE")]
    #[must_use]
    pub fn queue(&self) -> Option<Queue> {
        self.0.queue().map(Queue::of)
    }

    /// The event's context.
    #[doc(alias = "CL_EVENT_CONTEXT")]
    #[must_use]
    pub fn context(&self) -> Context {
        Context::of(self.0.context())
    }

    /// The handle. It stays valid while this event lives.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_event {
        // Whoever has the handle can wait on it.
        self.0.note_waiter();
        self.raw()
    }

    /// Takes over the caller's reference to an event. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_event) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares an event with its present owner.
    ///
    /// # Safety
    /// `raw` is a valid event from the loaded library. If it is, or waits on, a user event that is
    /// not a [`UserEvent`], nothing of its context is dropped until that one has ended.
    #[doc(alias = "clRetainEvent")]
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_event) -> Result<Self> {
        library::load()?;
        // SAFETY: the caller promises a valid handle, and each query gives the type it is read as.
        unsafe {
            let context: Context = driver::get_event_info(raw, sys::CL_EVENT_CONTEXT)?;
            let queue: sys::cl_command_queue =
                driver::get_event_info(raw, sys::CL_EVENT_COMMAND_QUEUE)?;
            let origin = match queue.is_null() {
                true => Origin::host(context.state()),
                false => Origin::Foreign(retain_state(queue)?),
            };
            context.state().in_flight.expect_waits_for_host();
            let event = EventState::new(Reference::retain(raw)?, origin);
            event.maybe_open.get_or_init(OpenUserEvent::new);
            Ok(Self(event))
        }
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_event {
        self.0.raw()
    }

    #[inline]
    pub(crate) fn support(&self) -> &Support {
        self.0.queue().map_or(&self.0.context().support, |queue| queue.support())
    }
}

eq_by_handle!(Event);

debug_as!(Event, |event| (event.raw()));
