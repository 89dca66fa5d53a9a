//! Moving memory ahead of its use.

use super::Command;
use crate::{
    base::{ErrorCode, Result, bail, sys},
    device::Quirk,
    driver,
    objects::{Event, Queue},
    runtime::{Address, Label, MemoryUse, Submission},
};

/// The command that [`migrate`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Migrate<'a> {
    memory: MemoryUse<'a>,
    flags: sys::cl_mem_migration_flags,
}

/// Moves memory to the queue's device. Of a buffer's view, it moves the whole buffer.
pub fn migrate<'a>(memory: impl Into<MemoryUse<'a>>) -> Migrate<'a> {
    Migrate { memory: memory.into(), flags: 0 }
}

impl Migrate<'_> {
    /// Moves it to the host instead.
    #[doc(alias = "CL_MIGRATE_MEM_OBJECT_HOST")]
    pub fn to_host(self) -> Self {
        Self { flags: self.flags | sys::CL_MIGRATE_MEM_OBJECT_HOST, ..self }
    }

    /// Moves it without its contents. It must have been passed whole, and as `&mut`.
    ///
    /// # Safety
    /// No element is read before it has been written again.
    #[doc(alias = "CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED")]
    pub unsafe fn discarding(self) -> Self {
        Self { flags: self.flags | sys::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, ..self }
    }
}

impl Command for Migrate<'_> {
    type Output = Event;

    #[inline]
    fn issue(self, submission: &mut Submission<'_>) -> Result<()> {
        let MemoryUse { span, writes, .. } = self.memory;
        let (flags, queue) = (self.flags, submission.queue());
        let discards = flags & sys::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0;
        if discards && !(writes && span.bytes == span.allocation.bytes) {
            bail!(InvalidInput, "only a whole allocation, passed as `&mut`, can be discarded");
        }
        if let Address::Svm(_) = span.address() {
            queue.support().require(&driver::ENQUEUE_SVM_MIGRATE_MEM.named("migrating SVM"))?;
        }
        if span.bytes == 0 {
            return Ok(());
        }
        // A migration must not overlap any other use.
        let uses = &mut [MemoryUse::write(span)];
        // SAFETY: the span is inside its allocation, and the device has the call for its kind.
        submission.step(uses, Label::moving("migrate", span.bytes), &mut |at| unsafe {
            match span.address() {
                Address::Object(object, _) => {
                    driver::enqueue_migrate_mem_objects(at, &[object.0], flags)
                }
                Address::Svm(pointer) => {
                    let mut start = pointer.0.cast_const().cast();
                    driver::enqueue_svm_migrate_mem(at, 1, &raw mut start, &span.bytes, flags)
                }
                Address::Usm(pointer) | Address::Host(pointer) => {
                    let (usm, start) = (queue.support().functions(), pointer.0.cast());
                    match driver::enqueue_migrate_mem_intel(usm, at, start, span.bytes, flags) {
                        // It is only a hint, so it can be left out.
                        Err(error)
                            if error.code() == Some(ErrorCode::INVALID_VALUE)
                                && queue.device.has(Quirk::REFUSES_USM_MIGRATIONS) =>
                        {
                            driver::enqueue_marker_with_wait_list(at)
                        }
                        result => result,
                    }
                }
            }
        })
    }
}

/// Migrating memory.
impl Queue {
    /// Enqueues moving `memory` to this queue's device. Commands do so by themselves; this lets the
    /// move overlap other work.
    #[doc(alias = "clEnqueueMigrateMemObjects")]
    #[doc(alias = "clEnqueueSVMMigrateMem")]
    #[doc(alias = "clEnqueueMigrateMemINTEL")]
    pub fn migrate<'a>(&self, memory: impl Into<MemoryUse<'a>>) -> Result<()> {
        self.submit(migrate(memory))
    }
}
