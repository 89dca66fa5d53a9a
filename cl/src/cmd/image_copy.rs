//! Copying and filling images on the device.

use super::{Recordable, Sink, copy::copy_span, image_transfer::check_image_queue};
use crate::{
    base::{
        Result, ensure,
        pixel::{Color, PixelType},
    },
    device::Quirk,
    objects::{
        DeviceSlice, DeviceSliceMut, ElementOf, Image, ImageRegion, ImageRegionMut, ImageShape,
        MemObject, MemoryOptions, Queue, Region,
    },
    runtime::{KernelAccess, Label, MemoryUse, Span, Step},
};

/// The command that [`copy_image`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct CopyImage<'a> {
    from: Region<'a>,
    to: Region<'a>,
}

/// The command that [`copy_to_image`] and [`copy_from_image`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct CopyPixels<'a> {
    image: Region<'a>,
    buffer: Span<'a>,
    element_size: usize,
    writes_image: bool,
}

/// The command that [`fill_image`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct FillImage<'a> {
    pub(super) to: Region<'a>,
    pub(super) color: Color,
}

/// Copies `from` over `to`. See [`Queue::copy_image`].
pub fn copy_image<'a, I: ImageRegion>(
    from: &'a I,
    to: &'a mut impl ImageRegionMut<Pixel = I::Pixel>,
) -> CopyImage<'a> {
    CopyImage { from: from.as_view().region, to: to.as_view_mut().region }
}

/// Copies a buffer over an image. See [`Queue::copy_to_image`].
pub fn copy_to_image<'a, I: ImageRegionMut>(
    from: &'a impl DeviceSlice<Element = ElementOf<I>>,
    to: &'a mut I,
) -> CopyPixels<'a> {
    let (image, buffer) = (to.as_view_mut().region, from.as_view().span);
    CopyPixels { image, buffer, element_size: size_of::<ElementOf<I>>(), writes_image: true }
}

/// Copies an image over a buffer. See [`Queue::copy_from_image`].
pub fn copy_from_image<'a, I: ImageRegion>(
    from: &'a I,
    to: &'a mut impl DeviceSliceMut<Element = ElementOf<I>>,
) -> CopyPixels<'a> {
    let (image, buffer) = (from.as_view().region, to.as_view_mut().span);
    CopyPixels { image, buffer, element_size: size_of::<ElementOf<I>>(), writes_image: false }
}

/// Sets every pixel of `to` to `color`. See [`Queue::fill_image`].
pub fn fill_image<I: ImageRegionMut>(
    to: &mut I,
    color: <I::Pixel as PixelType>::Fill,
) -> FillImage<'_> {
    FillImage { to: to.as_view_mut().region, color: color.into() }
}

impl Recordable for CopyImage<'_> {
    #[inline]
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        let Self { from, to } = self;
        let (source, target) = (from.description().format, to.description().format);
        ensure!(source == target, InvalidInput, "cannot copy pixels of {source} to {target}");
        ensure!(
            from.size == to.size,
            OutOfBounds,
            "the source has size {:?}, but the target has size {:?}; they must be equal, so \
             take a region of the larger one",
            from.shown(&from.size),
            to.shown(&to.size)
        );
        if to.is_empty() {
            return Ok(());
        }
        check_image_queue(sink.queue())?;
        let device = &sink.queue().device;
        let mixes_kinds =
            from.description().shape.is_1d_array() != to.description().shape.is_1d_array();
        let has_buffers_rows = (from.is_over_buffer() || to.is_over_buffer()) && to.size[1] > 1;
        let is_within_image = from.span().allocation.id == to.span().allocation.id;
        if mixes_kinds && device.has(Quirk::MIXES_UP_LAYERS_AND_ROWS)
            || has_buffers_rows && device.has(Quirk::TAKES_HEIGHT_FOR_WIDTH)
            || is_within_image && device.has(Quirk::REFUSES_COPIES_WITHIN_IMAGES)
        {
            let between = scratch_buffer(sink, to.bytes()?)?;
            let buffer = between.allocation.whole();
            let copy =
                |image, writes_image| CopyPixels { image, buffer, element_size: 1, writes_image };
            copy(from, false).lower(sink)?;
            return copy(to, true).lower(sink);
        }
        let step = Step::CopyImage { from: from.start(), to: to.start(), region: to.size };
        let uses = &mut [MemoryUse::read(from.span()), MemoryUse::write(to.span())];
        sink.step(uses, Label::moving("copy image", to.bytes().unwrap_or(0)), &step)
    }
}

impl Recordable for CopyPixels<'_> {
    #[inline]
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        let Self { image, buffer, element_size, writes_image } = self;
        image.check_same_length("the buffer", buffer.bytes, element_size)?;
        let (object, offset) = buffer.in_buffer("a copy with an image")?;
        if image.is_empty() {
            return Ok(());
        }
        check_image_queue(sink.queue())?;
        if image.description().shape.is_1d_array()
            && image.start().origin[1] + image.size[1] > 1
            && sink.queue().device.has(Quirk::COPIES_ONLY_FIRST_LAYER)
        {
            return self.lower_by_layers(sink);
        }
        if !writes_image && offset > 0 && sink.queue().device.has(Quirk::SCALES_BUFFER_OFFSETS) {
            let between = scratch_buffer(sink, buffer.bytes)?;
            let whole = between.allocation.whole();
            CopyPixels { buffer: whole, ..self }.lower(sink)?;
            return copy_span(sink, "copy image", whole, buffer);
        }
        let (start, region) = (image.start(), image.size);
        let step = match writes_image {
            true => Step::CopyBufferToImage { from: object, offset, to: start, region },
            false => Step::CopyImageToBuffer { from: start, to: object, offset, region },
        };
        let pixels = MemoryUse::new(image.span(), writes_image);
        let uses = &mut [pixels, MemoryUse::new(buffer, !writes_image)];
        sink.step(uses, Label::moving("copy image", buffer.bytes), &step)
    }
}

/// An uninitialised buffer, for a copy that the driver only gets right in two steps.
fn scratch_buffer(sink: &Sink<'_, '_>, bytes: usize) -> Result<MemObject> {
    MemoryOptions::new(&Queue::of(sink.queue())).allocate_buffer(bytes, None)
}

impl CopyPixels<'_> {
    /// Passes each layer of a 1D array through an array of one layer.
    #[inline]
    fn lower_by_layers(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        let ([width, layers, _], format) = (self.image.size, self.image.description().format);
        let queue = Queue::of(sink.queue());
        let builder = Image::builder_with_format(&queue, format, ImageShape::array_1d(width, 1));
        // SAFETY: each round writes all of it before it is read.
        let single = unsafe { builder.kernel_access(KernelAccess::ReadOnly).uninit() }?;
        let (single, bytes) = (single.as_view().region, self.buffer.bytes / layers);
        (0..layers).try_for_each(|index| {
            let buffer = self.buffer.part(index * bytes, bytes);
            let layer = self.image.layer(index)?;
            let copy = CopyPixels { image: single, buffer, ..self };
            if self.writes_image {
                copy.lower(sink)?;
                CopyImage { from: single, to: layer }.lower(sink)
            } else {
                CopyImage { from: layer, to: single }.lower(sink)?;
                copy.lower(sink)
            }
        })
    }
}

impl Recordable for FillImage<'_> {
    #[inline]
    fn lower(self, sink: &mut Sink<'_, '_>) -> Result<()> {
        let to = self.to;
        let color = to.description().format.fill_bits(self.color)?;
        if to.is_empty() {
            return Ok(());
        }
        check_image_queue(sink.queue())?;
        let step = Step::FillImage { to: to.start(), color, region: to.size };
        let label = Label::moving("fill image", to.bytes().unwrap_or(0));
        sink.step(&mut [MemoryUse::write(to.span())], label, &step)
    }
}

/// Copying and filling images.
impl Queue {
    /// Enqueues a copy of `from` over `to`. They have one size and format, but may be regions of
    /// different kinds of images.
    #[doc(alias = "clEnqueueCopyImage")]
    pub fn copy_image<I: ImageRegion>(
        &self,
        from: &I,
        to: &mut impl ImageRegionMut<Pixel = I::Pixel>,
    ) -> Result<()> {
        self.submit(copy_image(from, to))
    }

    /// Enqueues a copy of a buffer or its view, of just that many pixels, over `to`.
    #[doc(alias = "clEnqueueCopyBufferToImage")]
    pub fn copy_to_image<I: ImageRegionMut>(
        &self,
        from: &impl DeviceSlice<Element = ElementOf<I>>,
        to: &mut I,
    ) -> Result<()> {
        self.submit(copy_to_image(from, to))
    }

    /// Enqueues a copy of `from` over a buffer or its view, of just that many pixels.
    #[doc(alias = "clEnqueueCopyImageToBuffer")]
    pub fn copy_from_image<I: ImageRegion>(
        &self,
        from: &I,
        to: &mut impl DeviceSliceMut<Element = ElementOf<I>>,
    ) -> Result<()> {
        self.submit(copy_from_image(from, to))
    }

    /// Enqueues setting every pixel of `to` to `color`: red, green, blue and alpha as a kernel would
    /// write them, so from 0 to 1 for [`Rgba8`](crate::pixel::Rgba8).
    #[doc(alias = "clEnqueueFillImage")]
    pub fn fill_image<I: ImageRegionMut>(
        &self,
        to: &mut I,
        color: <I::Pixel as PixelType>::Fill,
    ) -> Result<()> {
        self.submit(fill_image(to, color))
    }
}
