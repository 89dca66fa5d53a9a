//! Memory that OpenCL and another API use in turn. It is marked unless it is acquired.

use std::sync::Arc;

use super::{Allocation, MemoryUse, Role, mark::Marks};
use crate::{
    base::{Error, Result, bail, format_err},
    driver::{self, Enqueue},
    runtime::{Label, Submission},
};

/// Who has the memory while OpenCL does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OtherApi {
    OpenGl,
    /// The one that exported it.
    Exporter,
}

impl OtherApi {
    /// Marks memory that was just made from this API's.
    pub(crate) fn mark_as_owner(self, allocation: &Allocation) {
        allocation.record.lock().marks = Marks::NotAcquired(self);
    }

    /// Acquires `memory`, which lists no allocation twice, or releases it. Views and other threads'
    /// commands are refused meanwhile, and an error changes nothing.
    ///
    /// # Safety
    /// The memory is shared with this API, and the queue's device has the calls for that.
    #[inline]
    pub(crate) unsafe fn acquire_or_release(
        self,
        submission: &mut Submission<'_>,
        memory: &[Arc<Allocation>],
        acquires: bool,
    ) -> Result<()> {
        let mut uses = Vec::new();
        let started = memory.iter().try_for_each(|allocation| {
            let marks = &mut allocation.record.lock().marks;
            match (*marks, acquires) {
                (Marks::None, false) | (Marks::NotAcquired(_), true) => {
                    *marks = Marks::InHandover(self)
                }
                (_, false) => return Err(marks.refuse("a release")),
                (_, true) => bail!(InUse, "this memory is already acquired"),
            }
            uses.push(MemoryUse::write(allocation.whole()).by(Role::Mapping));
            Ok(())
        });
        let label = Label::new(if acquires { "acquire" } else { "release" });
        let function = match (self, acquires) {
            (Self::OpenGl, true) => driver::enqueue_acquire_gl_objects,
            (Self::OpenGl, false) => driver::enqueue_release_gl_objects,
            (Self::Exporter, true) => driver::enqueue_acquire_external_mem_objects_khr,
            (Self::Exporter, false) => driver::enqueue_release_external_mem_objects_khr,
        };
        let functions = submission.queue().support().functions();
        let objects: Vec<_> = memory.iter().map(|allocation| allocation.object()).collect();
        // SAFETY: the caller's promises, and the marks have shown who has the memory.
        let call = &mut |at: Enqueue<'_>| unsafe { function(functions, at, &objects) };
        let result = started.and_then(|()| submission.step(&mut uses, label, call));
        let marks = if acquires == result.is_ok() { Marks::None } else { Marks::NotAcquired(self) };
        uses.iter().for_each(|one| one.allocation().record.lock().marks = marks);
        result
    }

    #[cold]
    pub(super) fn not_acquired(self) -> Error {
        let (api, remedy) = match self {
            Self::OpenGl => ("OpenGL", "Queue::acquire_gl"),
            Self::Exporter => ("another API", "cmd::acquire_external"),
        };
        format_err!(InUse, "this memory is shared with {api} and is not acquired; see `{remedy}`")
    }
}
