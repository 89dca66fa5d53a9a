//! The kinds and sizes of images, and a device's limits on them.

use std::fmt;

use crate::{
    base::{Result, bail, enums::MemObjectType as Kind, sys},
    device::Device,
};

/// The kind and size of an image.
///
/// A `usize` converts to a 1D shape, and an array of two or three to a 2D or 3D one. In an array of
/// images, the layer is the axis after the last one of an image.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ImageShape {
    pub(super) kind: Kind,
    pub(super) extent: [usize; 3],
}

impl ImageShape {
    /// An array of 1D images.
    #[must_use]
    pub const fn array_1d(width: usize, layers: usize) -> Self {
        Self { kind: Kind::IMAGE1D_ARRAY, extent: [width, layers, 1] }
    }

    /// An array of 2D images.
    #[must_use]
    pub const fn array_2d([width, height]: [usize; 2], layers: usize) -> Self {
        Self { kind: Kind::IMAGE2D_ARRAY, extent: [width, height, layers] }
    }

    /// Which of the six kinds it is.
    #[must_use]
    pub const fn kind(self) -> Kind {
        self.kind
    }

    /// The size along each axis, layers included. An axis that the kind lacks has size 1.
    #[must_use]
    pub const fn extent(self) -> [usize; 3] {
        self.extent
    }

    pub(crate) fn is_1d_array(self) -> bool {
        self.kind == Kind::IMAGE1D_ARRAY
    }

    pub(super) fn axes(self) -> usize {
        match self.kind {
            Kind::IMAGE1D | Kind::IMAGE1D_BUFFER => 1,
            Kind::IMAGE1D_ARRAY | Kind::IMAGE2D => 2,
            _ => 3,
        }
    }

    /// The bytes of all pixels, unless that overflows.
    #[inline]
    pub(super) fn bytes(self, pixel_size: usize) -> Option<usize> {
        self.extent.into_iter().try_fold(pixel_size, usize::checked_mul)
    }

    #[inline]
    pub(super) fn check_limits(self, device: &Device) -> Result<()> {
        if self.extent.contains(&0) {
            bail!(InvalidInput, "an image cannot be empty, but this is a {self:?}");
        }
        let limits = match self.kind {
            Kind::IMAGE1D_BUFFER => [device.image_max_buffer_size()?, 1, 1],
            Kind::IMAGE1D | Kind::IMAGE1D_ARRAY => {
                [device.image2d_max_width()?, device.image_max_array_size()?, 1]
            }
            Kind::IMAGE3D => [
                device.image3d_max_width()?,
                device.image3d_max_height()?,
                device.image3d_max_depth()?,
            ],
            _ => [
                device.image2d_max_width()?,
                device.image2d_max_height()?,
                device.image_max_array_size()?,
            ],
        };
        if (0..self.axes()).all(|axis| self.extent[axis] <= limits[axis]) {
            return Ok(());
        }
        let (name, limits) = (device.label(), &limits[..self.axes()]);
        bail!(OutOfMemory, "cannot allocate a {self:?}: the limit on {name} is {limits:?}")
    }

    pub(super) fn to_raw(self, buffer: sys::cl_mem, row_pitch: usize) -> sys::cl_image_desc {
        let [width, y, z] = self.extent;
        let (height, depth, layers) = match self.kind {
            Kind::IMAGE1D_ARRAY => (0, 0, y),
            Kind::IMAGE2D => (y, 0, 0),
            Kind::IMAGE2D_ARRAY => (y, 0, z),
            Kind::IMAGE3D => (y, z, 0),
            _ => (0, 0, 0),
        };
        sys::cl_image_desc {
            image_type: self.kind.raw(),
            image_width: width,
            image_height: height,
            image_depth: depth,
            image_array_size: layers,
            image_row_pitch: row_pitch,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            mem_object: buffer,
        }
    }
}

impl From<usize> for ImageShape {
    fn from(width: usize) -> Self {
        Self { kind: Kind::IMAGE1D, extent: [width, 1, 1] }
    }
}

impl From<[usize; 2]> for ImageShape {
    fn from([width, height]: [usize; 2]) -> Self {
        Self { kind: Kind::IMAGE2D, extent: [width, height, 1] }
    }
}

impl From<[usize; 3]> for ImageShape {
    fn from(extent: [usize; 3]) -> Self {
        Self { kind: Kind::IMAGE3D, extent }
    }
}

impl fmt::Debug for ImageShape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of size {:?}", self.kind, &self.extent[..self.axes()])
    }
}
