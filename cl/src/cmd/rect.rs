//! Reading, writing and copying boxes of buffers.

use std::marker::PhantomData;

use super::{
    Command, Output, Recordable, Sink,
    copy::copy_span,
    host::{HostMemory, HostSource, HostTarget, Place},
};
use crate::{
    base::{Placed, Result, bail, ensure, sys},
    device::{Device, Quirk},
    driver::{BufferOrigin, Raw},
    objects::{DeviceSlice, DeviceSliceMut, Queue, Rect},
    runtime::{Label, MemoryUse, Span, Step, Submission},
};

/// The command that [`read_rect`] and [`write_rect`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct RectTransfer<'a, T, H> {
    device: Side<'a>,
    /// If this is false, `host` is a [`HostTarget`].
    writes_device: bool,
    host: H,
    host_rect: Option<Rect>,
    element: PhantomData<fn(T) -> T>,
}

/// The command that [`copy_rect`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct CopyRect<'a> {
    from: Side<'a>,
    to: Side<'a>,
}

/// A box in device memory, not yet checked against it.
#[derive(Clone, Copy, Debug)]
struct Side<'a> {
    span: Span<'a>,
    rect: Rect,
    element_size: usize,
}

/// Copies a box of `from` to host memory. See [`Queue::read_rect`].
pub fn read_rect<T, H: HostTarget<T>>(
    from: &impl DeviceSlice<Element = T>,
    rect: impl Into<Rect>,
    to: H,
) -> RectTransfer<'_, T, H> {
    let device = Side::new::<T>(from.as_view().span, rect.into());
    RectTransfer { device, writes_device: false, host: to, host_rect: None, element: PhantomData }
}

/// Copies host memory over a box of `to`. See [`Queue::write_rect`].
pub fn write_rect<T, H: HostSource<T>>(
    to: &mut impl DeviceSliceMut<Element = T>,
    rect: impl Into<Rect>,
    from: H,
) -> RectTransfer<'_, T, H> {
    let device = Side::new::<T>(to.as_view_mut().span, rect.into());
    RectTransfer { device, writes_device: true, host: from, host_rect: None, element: PhantomData }
}

/// Copies a box of `from` over a box of `to`. See [`Queue::copy_rect`].
pub fn copy_rect<'a, T>(
    from: &'a impl DeviceSlice<Element = T>,
    from_rect: impl Into<Rect>,
    to: &'a mut impl DeviceSliceMut<Element = T>,
    to_rect: impl Into<Rect>,
) -> CopyRect<'a> {
    CopyRect {
        from: Side::new::<T>(from.as_view().span, from_rect.into()),
        to: Side::new::<T>(to.as_view_mut().span, to_rect.into()),
    }
}

impl<T, H> RectTransfer<'_, T, H> {
    /// Makes the host's side a box too, of the same size, instead of the whole slice.
    pub fn on_host(self, rect: Rect) -> Self {
        Self { host_rect: Some(rect), ..self }
    }
}

impl<T, H: HostSource<T>> Command for RectTransfer<'_, T, H> {
    type Output = H::Output;

    fn issue(self, submission: &mut Submission<'_>) -> Result<<H::Output as Output>::Value> {
        let Self { device, writes_device, host, host_rect, .. } = self;
        host.lend(submission, &mut |submission, host| {
            device.transfer(submission, writes_device, &host, host_rect)
        })
    }
}

impl Recordable for CopyRect<'_> {
    #[inline]
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        let Self { from, to } = self;
        check_same_size(from.rect, to.rect)?;
        let (Some(source), Some(target)) = (from.place("the source")?, to.place("the target")?)
        else {
            return Ok(());
        };
        let device = &sink.queue().device;
        let origin = |(buffer, placed)| BufferOrigin::new(buffer, placed, device);
        let (start, end) = (origin(from.in_buffer(source)?), origin(to.in_buffer(target)?));
        let pitches = |placed: Placed| (placed.row_pitch, placed.slice_pitch);
        // Within one buffer, drivers take only boxes of equal pitches.
        let is_refused = start.buffer == end.buffer && pitches(source) != pitches(target);
        if is_refused || copies_gaps(device, source, target) {
            let bytes = target.region[0];
            for (read_at, write_at) in source.rows().zip(target.rows()) {
                let (from, to) = (from.span.part(read_at, bytes), to.span.part(write_at, bytes));
                copy_span(sink, "copy rect", from, to)?;
            }
            return Ok(());
        }
        // The sides are not isolated, since a rect copy between sub-buffers crashes some drivers.
        let step = Step::CopyRect { from: start, to: end, region: target.region };
        let uses = &mut [MemoryUse::read(from.span), MemoryUse::write(to.span)];
        sink.step(uses, Label::moving("copy rect", target.bytes()), &step)
    }
}

impl<'a> Side<'a> {
    fn new<T>(span: Span<'a>, rect: Rect) -> Self {
        Self { span, rect, element_size: size_of::<T>() }
    }

    #[inline]
    fn place(self, name: &str) -> Result<Option<Placed>> {
        self.rect.place(name, self.span.bytes, self.element_size)
    }

    /// The buffer, and where the box lies in the whole of it.
    #[inline]
    fn in_buffer(self, placed: Placed) -> Result<(Raw<sys::_cl_mem>, Placed)> {
        let (buffer, view_offset) = self.span.in_buffer("a rect command")?;
        Ok((buffer, Placed { offset: view_offset + placed.offset, ..placed }))
    }

    #[inline]
    fn transfer(
        self,
        submission: &mut Submission<'_>,
        writes: bool,
        host: &HostMemory<'_>,
        host_rect: Option<Rect>,
    ) -> Result<()> {
        let (placed, len) = (self.place("the buffer")?, host.bytes / self.element_size);
        if host_rect.is_none()
            && let Some(wanted) = self.rect.count().filter(|&count| count != len)
        {
            let size = self.rect.size();
            bail!(
                OutOfBounds,
                "the host's slice has length {len}, but the rect of size {size:?} needs {wanted}"
            );
        }
        let host_rect = host_rect.unwrap_or(Rect::new(self.rect.size()));
        check_same_size(self.rect, host_rect)?;
        let on_host = host_rect.place("the host's slice", host.bytes, self.element_size)?;
        let (Some(placed), Some(on_host)) = (placed, on_host) else { return Ok(()) };

        if copies_gaps(&submission.queue().device, placed, on_host) {
            let what = "a transfer of a box with as many rows as a row has bytes on both sides, \
                        which its driver gets wrong; transfer it in two parts";
            return Err(submission.queue().device.support().unsupported(what));
        }

        let has_gaps = on_host.extent() > on_host.bytes();
        if has_gaps && submission.queue().device.has(Quirk::IGNORES_HOST_PITCHES) {
            let what = "a box with gaps on the host's side, which its driver gets wrong; leave out \
                        `on_host`, and use a slice of just the box's elements";
            return Err(submission.queue().device.support().unsupported(what));
        }

        let isolated = self.span.isolate(submission, writes)?;
        let (buffer, placed) = Side { span: isolated.span(), ..self }.in_buffer(placed)?;
        let device = MemoryUse::new(isolated.span(), writes);
        host.transfer_box(submission, on_host, device, Place::Rect(buffer, placed))
    }
}

/// Whether the driver would wrongly copy what lies between the rows of these boxes.
fn copies_gaps(device: &Device, one: Placed, other: Placed) -> bool {
    let [width, height, _] = one.region;
    [one.row_pitch, other.row_pitch] == [height; 2]
        && width < height
        && device.has(Quirk::TAKES_HEIGHT_FOR_WIDTH)
}

fn check_same_size(one: Rect, other: Rect) -> Result<()> {
    let (one, other) = (one.size(), other.size());
    ensure!(
        one == other,
        OutOfBounds,
        "the rects have the sizes {one:?} and {other:?}, which must be equal"
    );
    Ok(())
}

/// Boxes of buffers and their views. A size alone is a [`Rect`] too.
impl Queue {
    /// Copies a box of `from` to a slice of just that many elements, and waits for that. To read
    /// into a box of the slice, see [`RectTransfer::on_host`].
    #[doc(alias = "clEnqueueReadBufferRect")]
    pub fn read_rect<T>(
        &self,
        from: &impl DeviceSlice<Element = T>,
        rect: impl Into<Rect>,
        to: &mut [T],
    ) -> Result<()> {
        self.submit(read_rect(from, rect, to))
    }

    /// Copies a slice of just that many elements over a box of `to`. It waits as [`write`](Self::write) does.
    #[doc(alias = "clEnqueueWriteBufferRect")]
    pub fn write_rect<T>(
        &self,
        to: &mut impl DeviceSliceMut<Element = T>,
        rect: impl Into<Rect>,
        from: &[T],
    ) -> Result<()> {
        self.submit(write_rect(to, rect, from))
    }

    /// Enqueues a copy of a box of `from` over a box of `to`, of the same size.
    #[doc(alias = "clEnqueueCopyBufferRect")]
    pub fn copy_rect<T>(
        &self,
        from: &impl DeviceSlice<Element = T>,
        from_rect: impl Into<Rect>,
        to: &mut impl DeviceSliceMut<Element = T>,
        to_rect: impl Into<Rect>,
    ) -> Result<()> {
        self.submit(copy_rect(from, from_rect, to, to_rect))
    }
}
