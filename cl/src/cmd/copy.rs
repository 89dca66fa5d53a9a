//! Copying on the device.

use std::sync::Arc;

use super::{Recordable, Sink};
use crate::{
    base::Result,
    device::Device,
    objects::{DeviceSlice, DeviceSliceMut, Queue},
    runtime::{Label, MemoryUse, Span, Step},
};

/// The command that [`copy`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct CopyCommand<'a> {
    from: Span<'a>,
    to: Span<'a>,
    element_size: usize,
}

/// Copies `from` over `to`. See [`Queue::copy`].
pub fn copy<'a, T>(
    from: &'a impl DeviceSlice<Element = T>,
    to: &'a mut impl DeviceSliceMut<Element = T>,
) -> CopyCommand<'a> {
    let (from, to) = (from.as_view().span, to.as_view_mut().span);
    CopyCommand { from, to, element_size: size_of::<T>() }
}

impl Recordable for CopyCommand<'_> {
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        self.to.check_same_length("the source", self.from.bytes, self.element_size)?;
        self.from.address().check_copy(self.to.address())?;
        // Within one buffer, sub-buffers might overlap, or only one side get one, and both are undefined.
        if Arc::ptr_eq(self.from.allocation, self.to.allocation) {
            return copy_span(sink, "copy", self.from, self.to);
        }
        let (from, to) = (sink.isolate(self.from, false)?, sink.isolate(self.to, true)?);
        copy_span(sink, "copy", from.span(), to.span())
    }
}

/// The spans are equally long, of one kind, and do not overlap.
pub(super) fn copy_span(
    sink: &mut Sink<'_, '_>,
    name: &str,
    from: Span<'_>,
    to: Span<'_>,
) -> Result<()> {
    if to.bytes == 0 {
        return Ok(());
    }
    for (from, to) in copy_parts(from, to, &sink.queue().device) {
        let uses = &mut [MemoryUse::read(from), MemoryUse::write(to)];
        sink.step(uses, Label::moving(name, to.bytes), &copy_step((from, to)))?;
    }
    Ok(())
}

/// The one or two pairs of spans in which `device` copies `from` over `to` fastest.
pub(super) fn copy_parts<'a>(
    from: Span<'a>,
    to: Span<'a>,
    device: &Device,
) -> impl Iterator<Item = (Span<'a>, Span<'a>)> + use<'a> {
    let parts = match (from.split_odd_end(device), to.split_odd_end(device)) {
        (Some(from), Some(to)) => [Some((from[0], to[0])), Some((from[1], to[1]))],
        _ => [Some((from, to)), None],
    };
    parts.into_iter().flatten()
}

pub(super) fn copy_step((from, to): (Span<'_>, Span<'_>)) -> Step {
    Step::Copy { from: from.address(), to: to.address(), bytes: to.bytes }
}

/// Copying on the device.
impl Queue {
    /// Enqueues a copy of `from` over `to`. They are equally long, and both buffers, both SVM or
    /// both USM.
    #[doc(alias = "clEnqueueCopyBuffer")]
    #[doc(alias = "clEnqueueSVMMemcpy")]
    #[doc(alias = "clEnqueueMemcpyINTEL")]
    pub fn copy<T>(
        &self,
        from: &impl DeviceSlice<Element = T>,
        to: &mut impl DeviceSliceMut<Element = T>,
    ) -> Result<()> {
        self.submit(copy(from, to))
    }
}
