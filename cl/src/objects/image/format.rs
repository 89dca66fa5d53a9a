//! What a format's pixels take, and which formats a context has.

use std::{fmt, ptr};

use crate::{
    base::{
        Result, Version, bail,
        enums::{ChannelOrder as Order, ChannelType as Type, MemObjectType},
        pixel::{Color, Pixel, Rgba8},
        records::ImageFormat,
        sys,
    },
    device::Device,
    driver::{self, Requirement},
    objects::Context,
    runtime::KernelAccess,
};

/// More formats than there are pairs of an order and a type.
const MOST_FORMATS: u32 = 1 << 12;

impl ImageFormat {
    /// The bytes of one pixel. `None` where the specification leaves that open, as for planar
    /// formats: the host cannot transfer such pixels.
    #[must_use]
    pub fn pixel_size(self) -> Option<usize> {
        let channel = match self.channel_type {
            Type::UNORM_SHORT_565 | Type::UNORM_SHORT_555 => return Some(2),
            Type::UNORM_INT_101010 | Type::UNORM_INT_101010_2 => return Some(4),
            Type::UNORM_INT_2_101010_EXT => return Some(4),
            Type::UNORM_INT8 | Type::SNORM_INT8 | Type::UNSIGNED_INT8 | Type::SIGNED_INT8 => 1,
            Type::UNORM_INT16 | Type::SNORM_INT16 | Type::UNSIGNED_INT16 | Type::SIGNED_INT16 => 2,
            Type::UNORM_INT10X6_EXT | Type::UNORM_INT12X4_EXT | Type::UNORM_INT14X2_EXT => 2,
            Type::UNSIGNED_INT10X6_EXT | Type::UNSIGNED_INT12X4_EXT => 2,
            Type::UNSIGNED_INT14X2_EXT | Type::HALF_FLOAT => 2,
            Type::UNSIGNED_INT32 | Type::SIGNED_INT32 | Type::FLOAT => 4,
            _ => return None,
        };
        let channels = match self.channel_order {
            Order::R | Order::A | Order::INTENSITY | Order::LUMINANCE | Order::DEPTH => 1,
            Order::RG | Order::RA => 2,
            Order::RGB | Order::SRGB => 3,
            Order::RGBA | Order::BGRA | Order::ARGB | Order::ABGR => 4,
            Order::SRGBA | Order::SBGRA => 4,
            _ => return None,
        };
        Some(channels * channel)
    }

    /// All zeros, in the kind of color that fills this format.
    pub(crate) fn zero(self) -> Color {
        match self.channel_type {
            Type::SIGNED_INT8 | Type::SIGNED_INT16 | Type::SIGNED_INT32 => Color::Signed([0; 4]),
            Type::UNSIGNED_INT8
            | Type::UNSIGNED_INT16
            | Type::UNSIGNED_INT32
            | Type::UNSIGNED_INT10X6_EXT
            | Type::UNSIGNED_INT12X4_EXT
            | Type::UNSIGNED_INT14X2_EXT => Color::Unsigned([0; 4]),
            _ => Color::Float([0.0; 4]),
        }
    }

    /// The bits that the driver takes for `color`.
    #[inline]
    pub(crate) fn fill_bits(self, color: Color) -> Result<[u32; 4]> {
        let wanted = match (self.zero(), color) {
            (Color::Float(_), Color::Float(channels)) => return Ok(bytemuck::cast(channels)),
            (Color::Signed(_), Color::Signed(channels)) => return Ok(bytemuck::cast(channels)),
            (Color::Unsigned(_), Color::Unsigned(channels)) => return Ok(channels),
            (Color::Float(_), _) => "Float",
            (Color::Signed(_), _) => "Signed",
            (Color::Unsigned(_), _) => "Unsigned",
        };
        bail!(InvalidInput, "an image of {self} is filled with a `Color::{wanted}`, not {color:?}")
    }

    pub(super) fn to_raw(self) -> sys::cl_image_format {
        sys::cl_image_format {
            image_channel_order: self.channel_order.raw(),
            image_channel_data_type: self.channel_type.raw(),
        }
    }
}

impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} with {}", self.channel_order, self.channel_type)
    }
}

/// Image formats.
impl Context {
    /// The formats that images of this kind and access can have. None if a device has no images.
    ///
    /// ```
    /// # use cl::{prelude::*, KernelAccess, enums::MemObjectType, pixel::{Pixel, Rgba8}};
    /// # let context = Context::new(&Device::auto()?)?;
    /// let formats = context.image_formats(MemObjectType::IMAGE2D, KernelAccess::ReadOnly)?;
    /// assert!(formats.contains(&Rgba8::FORMAT));
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clGetSupportedImageFormats")]
    #[inline]
    pub fn image_formats(
        &self,
        kind: MemObjectType,
        access: KernelAccess,
    ) -> Result<Vec<ImageFormat>> {
        self.formats(kind, access.flags())
    }

    /// The formats that one kernel can both read and write, as `read_write`. Needs OpenCL 2.0.
    #[doc(alias = "CL_MEM_KERNEL_READ_AND_WRITE")]
    #[inline]
    pub fn read_write_image_formats(&self, kind: MemObjectType) -> Result<Vec<ImageFormat>> {
        self.support().require(&Requirement::version("`read_write` images", Version::V2_0))?;
        self.formats(kind, sys::CL_MEM_KERNEL_READ_AND_WRITE)
    }

    #[inline]
    fn formats(&self, kind: MemObjectType, flags: sys::cl_mem_flags) -> Result<Vec<ImageFormat>> {
        if kind.name().is_none() || matches!(kind, MemObjectType::BUFFER | MemObjectType::PIPE) {
            bail!(InvalidInput, "{kind} is no kind of image");
        }
        if self.require_images().is_err() {
            return Ok(vec![]);
        }
        let (context, kind) = (self.raw(), kind.raw());
        // SAFETY: `list` has room for that many formats.
        let ask = |room, list, count: &mut u32| unsafe {
            driver::get_supported_image_formats(context, flags, kind, room, list, count)
        };
        let mut count = 0;
        ask(0, ptr::null_mut(), &mut count)?;
        let none = sys::cl_image_format { image_channel_order: 0, image_channel_data_type: 0 };
        let mut list = vec![none; count.min(MOST_FORMATS) as usize];
        if count > 0 {
            ask(list.len() as u32, list.as_mut_ptr(), &mut count)?;
        }
        Ok(list.into_iter().take(count as usize).map(Into::into).collect())
    }

    pub(super) fn require_images(&self) -> Result<()> {
        let check = |it: &Device| it.support().require_feature(it.features().images, "images");
        self.devices().iter().try_for_each(check)
    }

    /// Refuses a format that the context lacks, and names the nearest that it has.
    #[inline]
    pub(super) fn check_format(
        &self,
        format: ImageFormat,
        kind: MemObjectType,
        access: KernelAccess,
    ) -> Result<()> {
        let offered = self.image_formats(kind, access)?;
        if offered.contains(&format) {
            return Ok(());
        }
        let what = format!("the format {format} for a {kind} with `KernelAccess::{access:?}`");
        let error = self.support().unsupported(what);
        let likeness = |other: &&ImageFormat| {
            let (order, same_type) =
                (other.channel_order, other.channel_type == format.channel_type);
            (same_type, order == format.channel_order, order == Order::RGBA)
        };
        Err(
            match offered.iter().filter(|other| other.pixel_size().is_some()).max_by_key(likeness) {
                None => error,
                Some(&Rgba8::FORMAT) => {
                    error.followed_by(format!("; use {} (`Rgba8`) instead", Rgba8::FORMAT))
                }
                Some(nearest) => error.followed_by(format!("; use {nearest} instead")),
            },
        )
    }
}
