//! Regions of images.

use std::marker::PhantomData;

use super::{Description, Image, Untyped};
use crate::{
    base::{Dimensions, Result, always_copy, bail, debug_as, ensure, padded, pixel::PixelType},
    driver::{ImageOrigin, Raw},
    runtime::Span,
};

/// Pixels that commands can read: an [`Image`], or a view of a part of one.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an image",
    note = "pass an image, or a view from `region`"
)]
pub trait ImageRegion {
    /// The image's pixel type.
    type Pixel: PixelType;

    /// A view of all pixels.
    fn as_view(&self) -> ImageView<'_, Self::Pixel>;
}

/// An [`ImageRegion`] that commands can write.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an image that a command can write",
    note = "pass an image as `&mut`, or a view from `region_mut`"
)]
pub trait ImageRegionMut: ImageRegion {
    /// A writable view of all pixels.
    fn as_view_mut(&mut self) -> ImageViewMut<'_, Self::Pixel>;
}

/// What the transfers and maps of the image or view `I` count: one pixel as the host sees it, such as
/// `[u8; 4]` for [`Rgba8`](crate::pixel::Rgba8), or one byte for an [`AnyImage`](super::AnyImage).
pub type ElementOf<I> = <<I as ImageRegion>::Pixel as PixelType>::Element;

/// A borrowed box of an image's pixels. It serves every command that reads, but no kernel.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let image = Image::<cl::pixel::Rgba8>::builder(&queue, [2, 1]).upload(&[[1; 4], [2; 4]])?;
/// assert_eq!(queue.download_image(&image.region([1, 0], [1, 1])?)?, [[2; 4]]);
/// # Ok::<(), cl::Error>(())
/// ```
pub struct ImageView<'a, P> {
    pub(crate) region: Region<'a>,
    pixel: PhantomData<fn(P) -> P>,
}

/// An [`ImageView`] that commands can write. No two overlap.
pub struct ImageViewMut<'a, P> {
    pub(crate) region: Region<'a>,
    pixel: PhantomData<fn(P) -> P>,
}

/// A box of pixels without their type. It is always within its image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Region<'a> {
    image: &'a Untyped,
    origin: [usize; 3],
    pub(crate) size: [usize; 3],
}

impl<'a> Region<'a> {
    pub(super) fn whole(image: &'a Untyped) -> Self {
        Self { image, origin: [0; 3], size: image.description.shape.extent() }
    }

    pub(crate) fn is_over_buffer(self) -> bool {
        self.image.buffer.is_some()
    }

    /// All of the image's memory, since a box is no one range of it.
    pub(crate) fn span(self) -> Span<'a> {
        self.image.object.allocation.whole()
    }

    pub(crate) fn description(self) -> &'a Description {
        &self.image.description
    }

    pub(crate) fn start(self) -> ImageOrigin {
        ImageOrigin { image: Raw(self.image.object.raw()), origin: self.origin }
    }

    /// One layer of a 1D array's region.
    #[inline]
    pub(crate) fn layer(self, index: usize) -> Result<Self> {
        self.part([0, index, 0], [self.size[0], 1, 1])
    }

    #[inline]
    pub(crate) fn is_empty(self) -> bool {
        self.size.contains(&0)
    }

    /// The size of the pixels, with no gaps.
    pub(crate) fn bytes(self) -> Result<usize> {
        Ok(self.description().pixel_size()? * self.size.iter().product::<usize>())
    }

    /// Checks that `other`, of `bytes` bytes, has just these pixels. Its elements take `unit` bytes.
    #[inline]
    pub(crate) fn check_same_length(self, other: &str, bytes: usize, unit: usize) -> Result<()> {
        let wanted = self.bytes()?;
        if bytes == wanted {
            return Ok(());
        }
        let (given, wanted, size) = (bytes / unit, wanted / unit, self.shown(&self.size));
        bail!(
            OutOfBounds,
            "{other} has length {given}, but the image's region of size {size:?} needs {wanted}"
        )
    }

    /// `values` for an error message: without the axes that the image lacks, unless one is above 1.
    #[inline]
    pub(crate) fn shown(self, values: &[usize; 3]) -> &[usize] {
        let last = values.iter().rposition(|&value| value > 1).map_or(0, |axis| axis + 1);
        &values[..last.max(self.description().shape.axes())]
    }

    /// The size of what lies between `origin` and the far corner.
    #[inline]
    fn size_from(self, origin: [usize; 3]) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.size[axis].saturating_sub(origin[axis]))
    }

    #[inline]
    fn part(self, origin: [usize; 3], size: [usize; 3]) -> Result<Self> {
        let rest = self.size_from(origin);
        if (0..3).all(|axis| origin[axis] <= self.size[axis] && size[axis] <= rest[axis]) {
            let origin = [0, 1, 2].map(|axis| self.origin[axis] + origin[axis]);
            return Ok(Self { origin, size, ..self });
        }
        let [origin, size, whole] = [&origin, &size, &self.size].map(|values| self.shown(values));
        bail!(
            OutOfBounds,
            "the region of size {size:?} at {origin:?} is out of bounds for size {whole:?}"
        )
    }

    /// [`part`](Self::part), with the axes that the user may leave out.
    fn padded_part(self, origin: impl Dimensions, size: impl Dimensions) -> Result<Self> {
        let origin = padded(origin, [0; 3]);
        self.part(origin, padded(size, self.size_from(origin)))
    }

    fn part_from(self, origin: impl Dimensions) -> Result<Self> {
        let origin = padded(origin, [0; 3]);
        self.part(origin, self.size_from(origin))
    }
}

/// Regions. Axes that an origin leaves out start at zero, and those that a size leaves out reach to
/// the end.
impl<P: PixelType> Image<P> {
    /// A view of `size` pixels from `origin`.
    pub fn region(
        &self,
        origin: impl Dimensions,
        size: impl Dimensions,
    ) -> Result<ImageView<'_, P>> {
        self.as_view().region(origin, size)
    }

    /// A view from `origin` to the end of each axis.
    pub fn region_from(&self, origin: impl Dimensions) -> Result<ImageView<'_, P>> {
        self.as_view().region.part_from(origin).map(ImageView::new)
    }

    /// A writable view of `size` pixels from `origin`.
    pub fn region_mut(
        &mut self,
        origin: impl Dimensions,
        size: impl Dimensions,
    ) -> Result<ImageViewMut<'_, P>> {
        self.as_view_mut().into_region(origin, size)
    }

    /// A writable view from `origin` to the end of each axis.
    pub fn region_from_mut(&mut self, origin: impl Dimensions) -> Result<ImageViewMut<'_, P>> {
        self.as_view_mut().region.part_from(origin).map(ImageViewMut::new)
    }

    /// Writable views of the pixels before `middle` on `axis` (0 to 2), and of the rest, for a copy
    /// within one image.
    pub fn split_at_mut(&mut self, axis: usize, middle: usize) -> Result<Halves<'_, P>> {
        self.as_view_mut().into_halves(axis, middle)
    }
}

type Halves<'a, P> = (ImageViewMut<'a, P>, ImageViewMut<'a, P>);

impl<'a, P> ImageView<'a, P> {
    fn new(region: Region<'a>) -> Self {
        Self { region, pixel: PhantomData }
    }

    /// The size along each axis.
    #[must_use]
    pub fn extent(&self) -> [usize; 3] {
        self.region.size
    }

    /// A part of this view, counted from its corner. See [`Image::region`].
    pub fn region(self, origin: impl Dimensions, size: impl Dimensions) -> Result<Self> {
        self.region.padded_part(origin, size).map(Self::new)
    }
}

impl<'a, P> ImageViewMut<'a, P> {
    fn new(region: Region<'a>) -> Self {
        Self { region, pixel: PhantomData }
    }

    /// The size along each axis.
    #[must_use]
    pub fn extent(&self) -> [usize; 3] {
        self.region.size
    }

    /// A part of this view, which takes its place. See [`Image::region`].
    pub fn into_region(self, origin: impl Dimensions, size: impl Dimensions) -> Result<Self> {
        self.region.padded_part(origin, size).map(Self::new)
    }

    /// Two parts, which take this view's place. See [`Image::split_at_mut`].
    pub fn into_halves(self, axis: usize, middle: usize) -> Result<(Self, Self)> {
        ensure!(axis <= 2, InvalidInput, "an image has the axes 0 to 2, and no axis {axis}");
        let (mut front, mut back) = (self.region.size, [0; 3]);
        (front[axis], back[axis]) = (middle, middle);
        Ok((Self::new(self.region.part([0; 3], front)?), Self::new(self.region.part_from(back)?)))
    }
}

impl<P: PixelType> ImageRegion for Image<P> {
    type Pixel = P;

    fn as_view(&self) -> ImageView<'_, P> {
        ImageView::new(Region::whole(&self.inner))
    }
}

impl<P: PixelType> ImageRegionMut for Image<P> {
    fn as_view_mut(&mut self) -> ImageViewMut<'_, P> {
        ImageViewMut::new(Region::whole(&self.inner))
    }
}

impl<P: PixelType> ImageRegion for ImageView<'_, P> {
    type Pixel = P;

    fn as_view(&self) -> ImageView<'_, P> {
        *self
    }
}

impl<P: PixelType> ImageRegion for ImageViewMut<'_, P> {
    type Pixel = P;

    fn as_view(&self) -> ImageView<'_, P> {
        ImageView::new(self.region)
    }
}

impl<P: PixelType> ImageRegionMut for ImageViewMut<'_, P> {
    fn as_view_mut(&mut self) -> ImageViewMut<'_, P> {
        ImageViewMut::new(self.region)
    }
}

always_copy!(ImageView<'_, T>);

debug_as!(ImageView<'_, P>, |view| { origin: view.region.origin, size: view.region.size });

debug_as!(ImageViewMut<'_, P>, |view| { origin: view.region.origin, size: view.region.size });
