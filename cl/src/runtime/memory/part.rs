//! Transfers, fills and copies on a part of a buffer, beside other commands on its other parts.
//!
//! The specification leaves it undefined to use a buffer while one of its sub-buffers is used, unless
//! both are only read. So a command that names the buffer and an offset is ordered as a use of all of
//! it. Only one that names a sub-buffer can run beside the rest.

use std::sync::{Arc, atomic::Ordering};

use super::{Address, Allocation, Span, sub_buffer::SubBuffer};
use crate::{base::Result, driver::Raw, runtime::Submission};

/// What backs an allocation that is a sub-buffer. Its uses go in the buffer's record, not its own.
pub(crate) struct Part {
    sub_buffer: Arc<SubBuffer>,
    buffer: Arc<Allocation>,
}

impl Part {
    pub(super) fn in_buffer(&self) -> Span<'_> {
        let (offset, bytes) = self.sub_buffer.place;
        self.buffer.whole().part(offset, bytes)
    }
}

/// The bytes of a span, perhaps as those of a sub-buffer.
pub(crate) struct Isolated<'a> {
    span: Span<'a>,
    /// The sub-buffer, and where the bytes start in it.
    part: Option<(Arc<Allocation>, usize)>,
}

impl Isolated<'_> {
    /// What the command works on, in place of the span that it was given.
    #[inline]
    pub(crate) fn span(&self) -> Span<'_> {
        self.part.as_ref().map_or(self.span, |(part, at)| part.whole().part(*at, self.span.bytes))
    }
}

impl<'a> Span<'a> {
    /// Notes that the user has split this memory, and so may well use its parts side by side.
    #[inline]
    pub(crate) fn note_split(self) {
        self.allocation.is_split.store(true, Ordering::Relaxed);
    }

    /// These bytes as they are, so that a command on them is ordered with all of their buffer.
    #[inline]
    pub(crate) fn unisolated(self) -> Isolated<'a> {
        Isolated { span: self, part: None }
    }

    /// These bytes through a sub-buffer, if the command that reads or `writes` them may gain by it.
    #[inline]
    pub(crate) fn isolate(self, submission: &Submission<'_>, writes: bool) -> Result<Isolated<'a>> {
        let is_part = self.bytes > 0 && self.bytes < self.allocation.bytes;
        match self.allocation.address {
            Address::Object(..) if is_part => self.isolate_part(submission, writes),
            _ => Ok(self.unisolated()),
        }
    }

    fn isolate_part(self, submission: &Submission<'_>, writes: bool) -> Result<Isolated<'a>> {
        let (buffer, queue) = (self.allocation, submission.queue());
        queue.context().check()?;
        queue.context().check_member("the memory", &buffer.context)?;
        let mut record = buffer.record.lock();
        // A sub-buffer can cost more than a small transfer, so there has to be a sign of other users.
        let has_sign = buffer.is_split.load(Ordering::Relaxed)
            || submission.has_waits()
            || (writes && !record.is_only_on(queue));
        if !(record.is_divided() || (has_sign && record.may_be_shared(queue))) {
            return Ok(self.unisolated());
        }
        let exact = record.sub_buffers.get(self, &queue.device);
        record.note_sub_buffers();
        let sub_buffer = exact?.or_else(|| record.sub_buffers.around(self, &queue.device));
        drop(record);
        let part = sub_buffer.map(|sub_buffer| {
            let (address, (offset, bytes)) =
                (Address::Object(Raw(sub_buffer.object.raw()), 0), sub_buffer.place);
            let part = Part { sub_buffer, buffer: Arc::clone(buffer) };
            (Arc::new(buffer.of_part(address, bytes, part)), self.offset - offset)
        });
        Ok(Isolated { span: self, part })
    }
}
