//! Freeing SVM as a command.

use std::sync::Arc;

use super::Command;
use crate::{
    base::{Result, bail},
    driver,
    objects::{Event, Svm},
    runtime::{Label, MemoryUse, Submission},
};

/// The command that [`free_svm`] makes. Dropping it frees the memory too.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct FreeSvm<M>(M);

/// Has the device free `memory` as soon as its commands have ended. Dropped memory is freed only
/// by a later call on its context.
///
/// On an error, [`Error::recover`](crate::Error::recover) has the memory.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let scratch = cl::svm::CoarseSvm::<f32>::zeros(&queue, 1 << 16)?;
/// queue.submit(cmd::free_svm(scratch))?;
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "clEnqueueSVMFree")]
pub fn free_svm<M: Svm>(memory: M) -> FreeSvm<M> {
    FreeSvm(memory)
}

impl<M: Svm> Command for FreeSvm<M> {
    type Output = Event;

    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        enqueue(submission, &self.0).map_err(|error| error.keeping(self.0))
    }
}

fn enqueue(submission: &mut Submission<'_>, memory: &impl Svm) -> Result<()> {
    let (allocation, block) = (memory.as_view().span.allocation, memory.parts().0);
    if !block.is_owned() {
        bail!(InvalidInput, "this SVM is borrowed, so only its owner can free it");
    }
    if Arc::strong_count(allocation) > 1 {
        bail!(InUse, "a recording or a host view still holds this SVM, so it cannot be freed yet");
    }
    submission.step(&mut [MemoryUse::write(allocation.whole())], Label::new("free"), &mut |at| {
        let mut pointer = allocation.address.pointer().cast();
        // SAFETY: the pointer is ours alone, and the step comes after each of its uses.
        unsafe { driver::enqueue_svm_free(at, 1, &raw mut pointer) }?;
        block.disown();
        Ok(())
    })
}
