//! Images, their regions and their maps, and samplers.
//!
//! Start at [`Image`]. Its pixel types are in [`pixel`](crate::pixel), and its commands are methods
//! of [`Queue`](crate::Queue), such as [`download_image`](crate::Queue::download_image).

mod adopt;
mod builder;
mod format;
mod mapped;
mod over_buffer;
mod sampler;
mod shape;
mod view;

use std::{marker::PhantomData, ops::Deref, sync::Arc};

pub(crate) use self::{adopt::Description, mapped::Pitches, view::Region};
pub use self::{
    builder::ImageBuilder,
    mapped::{MappedImage, MappedImageMut},
    sampler::Sampler,
    shape::ImageShape,
    view::{ElementOf, ImageRegion, ImageRegionMut, ImageView, ImageViewMut},
};
#[doc(inline)]
pub use crate::base::records::ImageFormat;
use crate::{
    base::{
        Result, bail, debug_as,
        enums::MemObjectType,
        pixel::{AnyPixel, Pixel, PixelType},
    },
    objects::{Buffer, MemObject},
    runtime::{Allocation, MemoryUse},
};

/// A grid of pixels on the device, of one to three dimensions, or an array of such grids.
///
/// `P` is one of the types in [`pixel`](crate::pixel). Like a [`Buffer`] it has one owner, and
/// commands take `&` to read it and `&mut` to write it. They take a [region](Self::region) too.
///
/// ```
/// # use cl::{prelude::*, pixel::Rgba8};
/// # let queue = Queue::auto()?;
/// let mut image = Image::<Rgba8>::builder(&queue, [2, 1]).upload(&[[1, 2, 3, 4], [5, 6, 7, 8]])?;
/// queue.fill_image(&mut image.region_mut([1, 0], [1, 1])?, [1.0, 0.0, 0.0, 1.0])?;
/// assert_eq!(queue.download_image(&image)?, [[1, 2, 3, 4], [255, 0, 0, 255]]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Image<P> {
    inner: Untyped,
    pixel: PhantomData<fn(P) -> P>,
}

/// An image whose format is known only at run time. The host sees its pixels as bytes.
pub type AnyImage = Image<AnyPixel>;

/// An image without its pixel type.
#[derive(Debug)]
pub(crate) struct Untyped {
    /// The buffer that it was made over. It is dropped first, so that the allocation of `object`
    /// holds the last reference, and can pass its record on.
    buffer: Option<Arc<Allocation>>,
    pub(crate) object: MemObject,
    pub(crate) description: Description,
}

impl<P> Image<P> {
    /// `inner` has the format of `P`.
    fn new(inner: Untyped) -> Self {
        Self { inner, pixel: PhantomData }
    }

    /// How a pixel is stored.
    #[doc(alias = "CL_IMAGE_FORMAT")]
    #[must_use]
    pub fn format(&self) -> ImageFormat {
        self.inner.description.format
    }

    /// The kind and size.
    #[must_use]
    pub fn shape(&self) -> ImageShape {
        self.inner.description.shape
    }

    /// The pixels in a row.
    #[doc(alias = "CL_IMAGE_WIDTH")]
    #[must_use]
    pub fn width(&self) -> usize {
        self.shape().extent()[0]
    }

    /// The rows, of which a 1D image and an array of those have one.
    #[doc(alias = "CL_IMAGE_HEIGHT")]
    #[must_use]
    pub fn height(&self) -> usize {
        if self.shape().is_1d_array() { 1 } else { self.shape().extent()[1] }
    }

    /// The slices of a 3D image. Any other has one.
    #[doc(alias = "CL_IMAGE_DEPTH")]
    #[must_use]
    pub fn depth(&self) -> usize {
        if self.shape().kind() == MemObjectType::IMAGE3D { self.shape().extent()[2] } else { 1 }
    }

    /// The same image, with its format left to run time.
    #[must_use]
    pub fn into_any(self) -> AnyImage {
        Image::new(self.inner)
    }

    /// The name of its kind in OpenCL C, such as `image2d_t`.
    pub(crate) fn c_type(&self) -> &'static str {
        self.inner.description.c_type
    }
}

impl<P: PixelType> Image<P> {
    /// The same image as another pixel type of its format. On an error,
    /// [`Error::recover`](crate::Error::recover) has it.
    pub fn cast<Q: Pixel>(self) -> Result<Image<Q>> {
        match self.inner.description.check_type::<Q>() {
            Ok(()) => Ok(Image::new(self.inner)),
            Err(error) => Err(error.keeping(self)),
        }
    }

    /// Gives back the buffer of an image that was made [over](ImageBuilder::over) one. On an error,
    /// [`Error::recover`](crate::Error::recover) has the image.
    pub fn into_buffer(self) -> Result<Buffer<P::Element>> {
        match self.inner.release_buffer::<P::Element>() {
            Ok(allocation) => Ok(Buffer::new(MemObject::of(allocation))),
            Err(error) => Err(error.keeping(self)),
        }
    }
}

impl Untyped {
    /// Passes the image's commands in flight on to its buffer, whose elements will be of type `T`.
    fn release_buffer<T>(&self) -> Result<Arc<Allocation>> {
        let Some(buffer) = &self.buffer else {
            bail!(InvalidInput, "this image was not made over a buffer")
        };
        buffer.whole().check_cast::<T>()?;
        self.object.allocation.check_unshared()?;
        self.object.allocation.swap_records(buffer);
        Ok(Arc::clone(buffer))
    }
}

impl<P> Deref for Image<P> {
    type Target = MemObject;

    #[inline]
    fn deref(&self) -> &MemObject {
        &self.inner.object
    }
}

impl<'a, P> From<&'a Image<P>> for MemoryUse<'a> {
    fn from(image: &'a Image<P>) -> Self {
        Self::new(image.allocation.whole(), false)
    }
}

impl<'a, P> From<&'a mut Image<P>> for MemoryUse<'a> {
    fn from(image: &'a mut Image<P>) -> Self {
        Self::new(image.inner.object.allocation.whole(), true)
    }
}

debug_as!(Image<P>, |image| { shape: image.shape(), format: image.format(), raw: image.raw() });
