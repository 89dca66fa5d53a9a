//! What is known about an image, and reading that from one that was made elsewhere.

use std::any::type_name;

use super::{Image, ImageShape, Untyped};
use crate::{
    base::{
        Result, bail, ensure,
        enums::{ChannelOrder, MemObjectType as Kind},
        pixel::PixelType,
        records::ImageFormat,
        sys,
    },
    driver::{self, take_over},
    objects::MemObject,
};

/// What commands need to know of an image, kept so that they do not ask the driver.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Description {
    pub(crate) shape: ImageShape,
    pub(crate) format: ImageFormat,
    /// `None` if the layout is unknown, or if the size of the whole image would overflow.
    pixel_size: Option<usize>,
    /// The type of a kernel's parameter.
    pub(super) c_type: &'static str,
}

impl Description {
    #[inline]
    pub(super) fn new(shape: ImageShape, format: ImageFormat, multisampled: bool) -> Self {
        let depth =
            matches!(format.channel_order, ChannelOrder::DEPTH | ChannelOrder::DEPTH_STENCIL);
        let c_type = match (shape.kind, multisampled, depth) {
            (Kind::IMAGE1D, ..) => "image1d_t",
            (Kind::IMAGE1D_BUFFER, ..) => "image1d_buffer_t",
            (Kind::IMAGE1D_ARRAY, ..) => "image1d_array_t",
            (Kind::IMAGE3D, ..) => "image3d_t",
            (Kind::IMAGE2D, false, false) => "image2d_t",
            (Kind::IMAGE2D, false, true) => "image2d_depth_t",
            (Kind::IMAGE2D, true, false) => "image2d_msaa_t",
            (Kind::IMAGE2D, true, true) => "image2d_msaa_depth_t",
            (_, false, false) => "image2d_array_t",
            (_, false, true) => "image2d_array_depth_t",
            (_, true, false) => "image2d_array_msaa_t",
            (_, true, true) => "image2d_array_msaa_depth_t",
        };
        let pixel_size = format.pixel_size().filter(|&size| shape.bytes(size).is_some());
        Self { shape, format, pixel_size, c_type }
    }

    pub(crate) fn pixel_size(&self) -> Result<usize> {
        let Some(size) = self.pixel_size else {
            bail!(
                Unsupported,
                "`cl` does not support host access to pixels of {}: their layout is unknown",
                self.format
            )
        };
        Ok(size)
    }

    /// Checks that the image can have the pixel type `P`.
    pub(super) fn check_type<P: PixelType>(&self) -> Result<()> {
        self.check_format(P::KNOWN_FORMAT, size_of::<P::Element>(), type_name::<P>())
    }

    #[inline]
    fn check_format(&self, wanted: Option<ImageFormat>, size: usize, name: &str) -> Result<()> {
        let Some(wanted) = wanted else { return Ok(()) };
        let own = self.format;
        ensure!(
            wanted == own,
            InvalidInput,
            "the image has the format {own}, but `{name}` is {wanted}"
        );
        let actual = self.pixel_size()?;
        ensure!(
            size == actual,
            InvalidInput,
            "a pixel of {wanted} takes {actual} bytes, but the data of `{name}` take {size}"
        );
        Ok(())
    }

    #[inline]
    fn read(object: &MemObject, kind: Kind) -> Result<Self> {
        // SAFETY: the first `match` below refuses what is no image, and no reply is a handle.
        let size = |query| unsafe { driver::get_image_info::<usize>(object.raw(), query) };
        // SAFETY: as above.
        let count = |query| unsafe { driver::get_image_info::<u32>(object.raw(), query) };
        let [y, z] = match kind {
            Kind::IMAGE1D | Kind::IMAGE1D_BUFFER => [1, 1],
            Kind::IMAGE1D_ARRAY => [size(sys::CL_IMAGE_ARRAY_SIZE)?, 1],
            Kind::IMAGE2D => [size(sys::CL_IMAGE_HEIGHT)?, 1],
            Kind::IMAGE2D_ARRAY => [size(sys::CL_IMAGE_HEIGHT)?, size(sys::CL_IMAGE_ARRAY_SIZE)?],
            Kind::IMAGE3D => [size(sys::CL_IMAGE_HEIGHT)?, size(sys::CL_IMAGE_DEPTH)?],
            _ => bail!(InvalidInput, "this memory object is a {kind}, not an image"),
        };
        // Commands on these read a fourth coordinate.
        if count(sys::CL_IMAGE_NUM_MIP_LEVELS)? > 1 {
            bail!(Unsupported, "`cl` does not support adopting mipmapped images");
        }
        let shape = ImageShape { kind, extent: [size(sys::CL_IMAGE_WIDTH)?, y, z] };
        let multisampled = count(sys::CL_IMAGE_NUM_SAMPLES)? > 1;
        // SAFETY: as above.
        let format = unsafe { driver::get_image_info(object.raw(), sys::CL_IMAGE_FORMAT) }?;
        let mut description = Self::new(shape, format, multisampled);
        let drivers_size = size(sys::CL_IMAGE_ELEMENT_SIZE)?;
        description.pixel_size.take_if(|size| *size != drivers_size);
        Ok(description)
    }
}

impl<P: PixelType> Image<P> {
    /// Takes over the caller's reference to an image. On an error the caller keeps it.
    ///
    /// # Safety
    /// As for [`retain_raw`](Self::retain_raw), and the caller owns a reference to `raw`.
    pub unsafe fn from_raw(raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares an image with another library. Its format is checked against `P`;
    /// [`AnyImage`](crate::image::AnyImage) takes any.
    ///
    /// # Safety
    /// `raw` is a valid memory object from the loaded library, whose contents are initialised and
    /// whose commands have ended. While the result lives, nothing else uses that memory, except
    /// inside [`cmd::foreign`](crate::cmd::foreign) or while the result is idle.
    pub unsafe fn retain_raw(raw: sys::cl_mem) -> Result<Self> {
        // SAFETY: the caller promises a valid handle.
        let (object, kind) = unsafe { MemObject::retain(raw) }?;
        let description = Description::read(&object, Kind::from_raw(kind))?;
        description.check_type::<P>()?;
        Ok(Self::new(Untyped { object, description, buffer: None }))
    }
}
