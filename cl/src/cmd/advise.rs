//! Telling the driver how USM will be used.

use super::Command;
use crate::{
    base::{Result, bail, sys},
    driver,
    objects::Event,
    runtime::{Address, Label, MemoryUse, Submission},
};

/// The command that [`advise`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Advise<'a> {
    memory: MemoryUse<'a>,
    advice: sys::cl_mem_advice_intel,
}

/// Gives the driver a hint about USM or a view of it. The extension names no hints: each vendor
/// has its own numbers.
///
/// # Safety
/// The driver knows `advice` or refuses it, and the memory still holds what is written to it.
#[doc(alias = "clEnqueueMemAdviseINTEL")]
pub unsafe fn advise<'a>(memory: impl Into<MemoryUse<'a>>, advice: u32) -> Advise<'a> {
    Advise { memory: memory.into(), advice }
}

impl Command for Advise<'_> {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        let (span, support) = (self.memory.span, submission.queue().support());
        let Address::Usm(pointer) = span.address() else {
            bail!(InvalidInput, "advice is for USM, not for {}", span.address().kind())
        };
        if span.bytes == 0 {
            return Ok(());
        }
        let (usm, start) = (support.functions(), pointer.0.cast());
        // SAFETY: the span is inside USM of the queue's context, and the advice was vouched for.
        submission.step(&mut [self.memory], Label::new("advise"), &mut |at| unsafe {
            driver::enqueue_mem_advise_intel(usm, at, start, span.bytes, self.advice)
        })
    }
}
