//! The times of a command.

use std::time::Duration;

use super::Event;
use crate::{
    base::{Result, Version, bail, sys},
    device::Device,
    driver,
};

/// When a command reached each state, on the device's clock. See [`Event::profile`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Profile {
    /// When the host enqueued it.
    pub queued: Duration,
    /// When it was sent to the device.
    pub submit: Duration,
    /// When it began to run.
    pub start: Duration,
    /// When it stopped running.
    pub end: Duration,
    /// When the kernels that it enqueued on the device had ended too. Before OpenCL 2.0, `end`.
    pub complete: Duration,
}

impl Profile {
    /// From `queued` to `submit`.
    #[must_use]
    pub fn queue_time(&self) -> Duration {
        self.submit.saturating_sub(self.queued)
    }

    /// From `submit` to `start`.
    #[must_use]
    pub fn submit_time(&self) -> Duration {
        self.start.saturating_sub(self.submit)
    }

    /// From `start` to `end`: how long the command ran.
    #[must_use]
    pub fn run_time(&self) -> Duration {
        self.end.saturating_sub(self.start)
    }

    /// From `end` to `complete`.
    #[must_use]
    pub fn child_time(&self) -> Duration {
        self.complete.saturating_sub(self.end)
    }

    /// From `queued` to `complete`.
    #[must_use]
    pub fn total_time(&self) -> Duration {
        self.complete.saturating_sub(self.queued)
    }
}

impl Event {
    /// Waits for the command, and returns its times. Its queue needs
    /// [`profiling`](crate::QueueBuilder::profiling).
    ///
    /// They span all the steps of a transfer, a launch or a replay that takes several.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let device = Device::auto()?;
    /// let queue = Queue::builder(&Context::new(&device)?, &device).profiling(true).build()?;
    /// let mut buffer = queue.zeros::<f32>(1 << 20)?;
    /// let profile = queue.enqueue(cmd::fill(&mut buffer, 1.0))?.profile()?;
    /// println!("the fill took {:?}", profile.run_time());
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clGetEventProfilingInfo")]
    #[inline]
    pub fn profile(&self) -> Result<Profile> {
        let device = self.profiled_device()?;
        let time = |name| self.time(name).map(|reply| device.profiling_time(reply));
        self.wait()?;
        let end = time(sys::CL_PROFILING_COMMAND_END)?;
        let complete = match self.support().version() >= Version::V2_0 {
            true => time(sys::CL_PROFILING_COMMAND_COMPLETE)?.max(end),
            false => end,
        };
        Ok(Profile {
            queued: time(sys::CL_PROFILING_COMMAND_QUEUED)?,
            submit: time(sys::CL_PROFILING_COMMAND_SUBMIT)?,
            start: time(sys::CL_PROFILING_COMMAND_START)?,
            end,
            complete,
        })
    }

    /// One of the times of a command that has run.
    fn time(&self, name: sys::cl_profiling_info) -> Result<u64> {
        let is_end =
            [sys::CL_PROFILING_COMMAND_END, sys::CL_PROFILING_COMMAND_COMPLETE].contains(&name);
        let event = if is_end { self.raw() } else { self.0.raw_of_first() };
        // SAFETY: every version has the function, and the reply is a number.
        unsafe { driver::get_event_profiling_info(event, name) }
    }

    /// The device that timed the command. Without profiling, some drivers answer with zeros instead
    /// of an error.
    fn profiled_device(&self) -> Result<&Device> {
        match self.0.queue() {
            Some(queue) if queue.profiling => Ok(&queue.device),
            Some(_) => bail!(
                InvalidInput,
                "this event's queue has profiling off; \
                 make it with `Queue::builder(context, device).profiling(true)`"
            ),
            None => bail!(InvalidInput, "a user event has no times"),
        }
    }
}
