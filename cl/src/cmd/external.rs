//! Passing imported memory between OpenCL and the API that exported it.

use std::{slice, sync::atomic::Ordering};

use super::Command;
use crate::{
    base::{Result, bail},
    objects::Event,
    runtime::{MemoryUse, OtherApi, Submission},
};

/// The command that [`acquire_external`] and [`release_external`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Handover<'a> {
    memory: MemoryUse<'a>,
    acquires: bool,
}

/// Takes imported memory, passed whole and as `&mut`, from the API that exported it. Other commands
/// are refused before this one, and after [`release_external`].
///
/// That API's work must have ended by the time this runs: put a
/// [`wait_semaphore`](super::wait_semaphore) before it.
#[doc(alias = "clEnqueueAcquireExternalMemObjectsKHR")]
pub fn acquire_external<'a>(memory: impl Into<MemoryUse<'a>>) -> Handover<'a> {
    Handover { memory: memory.into(), acquires: true }
}

/// Gives imported memory back, after the commands that use it. Only then is the other API sure to
/// see what they wrote. Put a [`signal_semaphore`](super::signal_semaphore) after it, or wait for
/// its event.
#[doc(alias = "clEnqueueReleaseExternalMemObjectsKHR")]
pub fn release_external<'a>(memory: impl Into<MemoryUse<'a>>) -> Handover<'a> {
    Handover { memory: memory.into(), acquires: false }
}

impl Command for Handover<'_> {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        let Self { memory, acquires } = self;
        let allocation = memory.span.allocation;

        if !memory.writes || memory.span.bytes != allocation.bytes {
            bail!(InvalidInput, "imported memory is acquired and released whole, and as `&mut`");
        }
        // In a poisoned context, that is the error to report.
        submission.queue().context().check()?;
        if !allocation.imported.load(Ordering::Relaxed) {
            bail!(InvalidInput, "this memory was not imported from another API");
        }
        let memory = slice::from_ref(allocation);
        // SAFETY: it was imported, which every device of its context can do.
        unsafe { OtherApi::Exporter.acquire_or_release(submission, memory, acquires) }
    }
}
