//! Making an image.

use std::{marker::PhantomData, ptr};

use super::{Description, Image, ImageFormat, ImageShape, Untyped};
use crate::{
    base::{
        Result, bail, debug_as,
        enums::MemObjectType,
        pixel::{AnyPixel, Pixel, PixelType},
        sys::{self, cl_mem_flags, cl_mem_properties},
    },
    device::Quirk,
    objects::{Buffer, ImageSpec, MemoryOptions, Queue},
    runtime::{Allocation, HostAccess, KernelAccess},
};

/// The options of a new [`Image`]. See [`Image::builder`].
///
/// ```
/// # use cl::{KernelAccess, image::ImageShape, pixel::Rgba, prelude::*};
/// # let queue = Queue::auto()?;
/// let frames = Image::<Rgba<f32>>::builder(&queue, ImageShape::array_2d([64, 48], 3));
/// let frames = frames.kernel_access(KernelAccess::WriteOnly).zeros()?;
/// assert_eq!(frames.array_size()?, 3);
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
pub struct ImageBuilder<'q, P> {
    request: ImageRequest<'q>,
    pixel: PhantomData<fn(P) -> P>,
}

/// An image to make, of any pixel type.
#[derive(Clone, Debug)]
pub(super) struct ImageRequest<'q> {
    pub(super) shape: ImageShape,
    pub(super) format: ImageFormat,
    pub(super) options: MemoryOptions<'q>,
}

impl<P> Image<P> {
    /// Starts an image. `shape` is a width, `[width, height]`, `[width, height, depth]`, or an
    /// [`ImageShape`] for an array.
    #[doc(alias = "clCreateImage")]
    pub fn builder(queue: &Queue, shape: impl Into<ImageShape>) -> ImageBuilder<'_, P>
    where
        P: Pixel,
    {
        let request = Image::builder_with_format(queue, P::FORMAT, shape).request;
        ImageBuilder { request, pixel: PhantomData }
    }
}

impl Image<AnyPixel> {
    /// Starts an image whose format is chosen at run time.
    pub fn builder_with_format(
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
    ) -> ImageBuilder<'_, AnyPixel> {
        let request =
            ImageRequest { shape: shape.into(), format, options: MemoryOptions::new(queue) };
        ImageBuilder { request, pixel: PhantomData }
    }
}

impl<P: PixelType> ImageBuilder<'_, P> {
    /// Limits what kernels may do. Devices have more formats for images that they only read.
    pub fn kernel_access(mut self, access: KernelAccess) -> Self {
        self.request.options.kernel_access = access;
        self
    }

    /// Limits what the host may do once the image has its first contents.
    pub fn host_access(mut self, access: HostAccess) -> Self {
        self.request.options.host_access = access;
        self
    }

    /// Has the driver allocate where the host can reach it, which makes maps cheap.
    pub fn host_reachable(mut self) -> Self {
        self.request.options.flags |= sys::CL_MEM_ALLOC_HOST_PTR;
        self
    }

    /// Adds flags by number, such as a vendor's.
    ///
    /// # Safety
    /// The devices know `flags`, none of which needs a host pointer, and the image still holds what
    /// is written to it.
    pub unsafe fn raw_flags(mut self, flags: cl_mem_flags) -> Self {
        self.request.options.flags |= flags;
        self
    }

    /// Adds properties by number, without a final zero. Needs OpenCL 3.0.
    ///
    /// # Safety
    /// The devices know the properties, and their values are what the specification asks.
    #[doc(alias = "clCreateImageWithProperties")]
    pub unsafe fn raw_properties(mut self, properties: &[cl_mem_properties]) -> Self {
        self.request.options.add_raw_properties(properties);
        self
    }

    /// Makes the image, with pixels that hold whatever was there before.
    ///
    /// # Safety
    /// No pixel is read before it has been written.
    pub unsafe fn uninit(&self) -> Result<Image<P>> {
        // SAFETY: there are no contents.
        unsafe { self.make(self.request.options.queue, None) }
    }

    /// Makes a 1D or 2D image whose pixels are the elements of `buffer`, without a copy.
    /// [`Image::into_buffer`] gives that back, and so does
    /// [`Error::recover`](crate::Error::recover) on an error.
    ///
    /// A kernel takes a 1D one as `image1d_buffer_t`. For a 2D one, the buffer is cut into as many
    /// equal rows as the image is high, and each may end in padding. Their length is a multiple of
    /// [`image_pitch_alignment`](crate::Device::image_pitch_alignment) pixels.
    /// The image has the buffer's access flags.
    #[doc(alias = "cl_khr_image2d_from_buffer")]
    pub fn over(&self, buffer: Buffer<P::Element>) -> Result<Image<P>> {
        let made = self.check_type().and_then(|()| self.request.clone().over(&buffer.allocation));
        made.map(Image::new).map_err(|error| error.keeping(buffer))
    }

    pub(crate) fn options(&self) -> &MemoryOptions<'_> {
        &self.request.options
    }

    /// Checks the request, and that `given` bytes, in elements of `unit`, are just its pixels.
    pub(crate) fn check_contents(&self, given: usize, unit: usize) -> Result<()> {
        let (_, bytes) = self.request.check()?;
        self.check_type()?;
        if given == bytes {
            return Ok(());
        }
        let (given, wanted, shape) = (given / unit, bytes / unit, self.request.shape);
        bail!(OutOfBounds, "the host's slice has length {given}, but a {shape:?} needs {wanted}")
    }

    /// Makes the image for use on `queue`. Without `contents`, it holds freed data.
    ///
    /// # Safety
    /// `contents` have passed [`check_contents`](Self::check_contents).
    pub(crate) unsafe fn make(&self, queue: &Queue, contents: Option<&[u8]>) -> Result<Image<P>> {
        let (description, bytes) = self.request.check()?;
        self.check_type()?;
        let shape = self.request.shape;
        if shape.kind == MemObjectType::IMAGE1D_BUFFER {
            bail!(InvalidInput, "a {shape:?} needs a buffer, so make it with `over`");
        }
        let (options, spec) =
            (self.request.options.on(queue), self.request.spec(ptr::null_mut(), 0));
        // SAFETY: the caller's promise.
        let object = unsafe { options.allocate(bytes, Some(&spec), contents) }?;
        Ok(Image::new(Untyped { object, description, buffer: None }))
    }

    fn check_type(&self) -> Result<()> {
        // Only the format matters here, so any shape will do.
        Description::new(1.into(), self.request.format, false).check_type::<P>()
    }
}

impl ImageRequest<'_> {
    /// Checks that every device can make the image. Returns its description and its size in bytes.
    #[inline]
    pub(super) fn check(&self) -> Result<(Description, usize)> {
        let (context, shape) = (self.options.queue.context(), self.shape);
        context.require_images()?;
        let is_array = [MemObjectType::IMAGE1D_ARRAY, MemObjectType::IMAGE2D_ARRAY];
        if (is_array.contains(&shape.kind) || self.options.host_access != HostAccess::default())
            && context.state().has(Quirk::MOVES_IMAGES_WRONGLY)
        {
            let what = "arrays of images, or images with limited host access, whose pixels its \
                        driver loses; use a 3D image, and leave out `host_access`";
            return Err(context.support().unsupported(what));
        }
        context.check_format(self.format, shape.kind, self.options.kernel_access)?;
        context.devices().iter().try_for_each(|device| shape.check_limits(device))?;
        let bytes = shape.bytes(self.format.pixel_size().unwrap_or(1)).unwrap_or(usize::MAX);
        Allocation::check_size(context.state(), bytes as u128)?;
        let description = Description::new(shape, self.format, false);
        description.pixel_size().map(|_| (description, bytes))
    }

    /// `buffer` is null unless the image is over one.
    #[inline]
    pub(super) fn spec(&self, buffer: sys::cl_mem, row_pitch: usize) -> ImageSpec {
        let Self { shape, format, .. } = *self;
        let pool_key = (shape.kind, shape.extent, format);
        ImageSpec { format: format.to_raw(), shape: shape.to_raw(buffer, row_pitch), pool_key }
    }
}

impl<P> Clone for ImageBuilder<'_, P> {
    fn clone(&self) -> Self {
        Self { request: self.request.clone(), pixel: PhantomData }
    }
}

debug_as!(ImageBuilder<'_, P>, |builder| (builder.request));
