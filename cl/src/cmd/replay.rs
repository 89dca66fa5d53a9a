//! A replay, as one command.

use smallvec::SmallVec;

use super::Command;
use crate::{
    base::{Error, Result, format_err},
    device::Device,
    objects::{CommandBuffer, Event, Queue},
    runtime::{MemoryUse, Submission},
};

/// The command that [`replay`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Replay<'a>(&'a CommandBuffer);

/// Runs the recorded commands once. See [`Queue::replay`].
///
/// Its event ends with the last of them.
///
/// # Safety
/// As for [`Queue::replay`].
#[inline]
pub unsafe fn replay(commands: &CommandBuffer) -> Replay<'_> {
    Replay(commands)
}

impl Command for Replay<'_> {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        let (commands, queue) = (self.0, submission.queue());
        queue.context().check_member("the command buffer", commands.context().state())?;
        if queue.device != *commands.device() {
            return Err(other_device(commands.device(), &queue.device));
        }
        let script = &commands.script;
        let mut uses: SmallVec<[MemoryUse<'_>; 32]> = script.uses().collect();
        #[cfg(feature = "beta")]
        if let Some(native) = commands.native.as_ref().filter(|native| native.suits(queue)) {
            // The backlog counts each recorded command.
            queue.log.add(script.steps.len() as u64 - 1);
            let label = crate::runtime::Label::new("replay");
            // SAFETY: the call is for its queue, and `commands` keeps what it names.
            return submission.step(&mut uses, label, &mut |at| unsafe { native.enqueue(at) });
        }
        submission.step_of_several_calls(&mut uses, &mut |waits, wants_event| {
            // SAFETY: the queue is of the script's device, and `commands` keeps what it names.
            let (end, outcome) =
                unsafe { queue.enqueue_chain(script.chain(), 0, waits, wants_event) }?;
            outcome.map(|()| end)
        })
    }
}

#[cold]
fn other_device(recorded: &Device, given: &Device) -> Error {
    format_err!(
        InvalidInput,
        "the command buffer was recorded for the device {recorded} ({:?}), and cannot be replayed \
         on {given} ({:?}); record it once for each device",
        recorded.raw(),
        given.raw()
    )
}

/// Replaying.
impl Queue {
    /// Enqueues all of a [`CommandBuffer`], which was recorded on any queue of this one's context
    /// and device.
    ///
    /// It is ordered as one command: after its previous replay, and after the earlier commands that
    /// it shares memory with. It is refused as a whole while a host view of its memory is in the
    /// way. If the driver refuses it half-way, the context is poisoned.
    ///
    /// # Safety
    /// Each recorded launch keeps the promises of [`launch`](Self::launch) with what its memory
    /// holds now, such as indices and pointers that were written since the recording.
    #[doc(alias = "clEnqueueCommandBufferKHR")]
    #[inline]
    pub unsafe fn replay(&self, commands: &CommandBuffer) -> Result<()> {
        // SAFETY: the caller's promise.
        self.submit(unsafe { replay(commands) })
    }
}
