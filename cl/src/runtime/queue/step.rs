//! The single driver calls that recordable commands come down to.

use crate::{
    base::{NdRange, Placed, Result, sys},
    device::{Device, Quirk, Support},
    driver::{self, Enqueue, Raw},
    runtime::Address,
};

/// The patterns of a fill are powers of two up to this size.
pub(crate) const LARGEST_PATTERN: usize = 128;

/// One checked call. It is plain data, so a recording can keep it.
///
/// Each `region` has no zero, and is as the C function takes it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    /// The kernel's arguments are set.
    Launch {
        kernel: Raw<sys::_cl_kernel>,
        range: NdRange,
    },
    Copy {
        from: Address,
        to: Address,
        bytes: usize,
    },
    Fill {
        to: Address,
        bytes: usize,
        pattern: [u8; LARGEST_PATTERN],
        pattern_size: usize,
    },
    CopyRect {
        from: BufferOrigin,
        to: BufferOrigin,
        region: [usize; 3],
    },
    CopyImage {
        from: ImageOrigin,
        to: ImageOrigin,
        region: [usize; 3],
    },
    CopyBufferToImage {
        from: Raw<sys::_cl_mem>,
        offset: usize,
        to: ImageOrigin,
        region: [usize; 3],
    },
    CopyImageToBuffer {
        from: ImageOrigin,
        to: Raw<sys::_cl_mem>,
        offset: usize,
        region: [usize; 3],
    },
    FillImage {
        to: ImageOrigin,
        color: [u32; 4],
        region: [usize; 3],
    },
}

/// Where a box starts in a buffer, and how its rows lie. The pitches and `origin[0]` count bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferOrigin {
    pub(crate) buffer: Raw<sys::_cl_mem>,
    pub(crate) origin: [usize; 3],
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

impl BufferOrigin {
    pub(crate) fn new(buffer: Raw<sys::_cl_mem>, placed: Placed, device: &Device) -> Self {
        let Placed { offset: at, region, row_pitch, slice_pitch } = placed;
        let origin = match region {
            // Only for that quirk: other drivers see overlaps between flat origins that are apart.
            _ if device.has(Quirk::WANTS_FLAT_ORIGINS) => [at, 0, 0],
            [_, 1, 1] => [at, 0, 0],
            [_, _, 1] => [at % row_pitch, at / row_pitch, 0],
            _ => [at % row_pitch, at % slice_pitch / row_pitch, at / slice_pitch],
        };
        Self { buffer, origin, row_pitch, slice_pitch }
    }
}

/// Where a box starts in an image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ImageOrigin {
    pub(crate) image: Raw<sys::_cl_mem>,
    pub(crate) origin: [usize; 3],
}

impl ImageOrigin {
    /// The image and the origin, as C takes them.
    #[inline]
    pub(crate) fn raw(&self) -> (sys::cl_mem, *const usize) {
        (self.image.0, self.origin.as_ptr())
    }
}

impl Step {
    /// # Safety
    /// The objects that the step was made from are alive, and `support` is that of the queue.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, support: &Support, at: Enqueue<'_>) -> Result<()> {
        // SAFETY: the caller's promises.
        unsafe {
            match self {
                // Launches are most steps, so only their code is inlined.
                Self::Launch { kernel, range } => launch(*kernel, range, at),
                _ => self.enqueue_any(support, at),
            }
        }
    }

    /// # Safety
    /// As for [`enqueue`](Self::enqueue).
    #[inline(never)]
    unsafe fn enqueue_any(&self, support: &Support, at: Enqueue<'_>) -> Result<()> {
        // SAFETY: the command that made the step checked it, and the caller's promises.
        unsafe {
            match self {
                Self::Launch { kernel, range } => launch(*kernel, range, at),
                Self::Copy { from, to, bytes } => from.copy(*to, *bytes, false, support, at),
                Self::Fill { to, bytes, pattern, pattern_size } => {
                    to.fill(&pattern[..*pattern_size], *bytes, support, at)
                }
                Self::CopyRect { from, to, region } => driver::enqueue_copy_buffer_rect(
                    at,
                    from.buffer.0,
                    to.buffer.0,
                    from.origin.as_ptr(),
                    to.origin.as_ptr(),
                    region.as_ptr(),
                    from.row_pitch,
                    from.slice_pitch,
                    to.row_pitch,
                    to.slice_pitch,
                ),
                Self::CopyImage { from, to, region } => {
                    let ((from, start), (to, end)) = (from.raw(), to.raw());
                    driver::enqueue_copy_image(at, from, to, start, end, region.as_ptr())
                }
                Self::CopyBufferToImage { from, offset, to, region } => {
                    let ((image, origin), region) = (to.raw(), region.as_ptr());
                    driver::enqueue_copy_buffer_to_image(at, from.0, image, *offset, origin, region)
                }
                Self::CopyImageToBuffer { from, to, offset, region } => {
                    let ((image, origin), region) = (from.raw(), region.as_ptr());
                    driver::enqueue_copy_image_to_buffer(at, image, to.0, origin, region, *offset)
                }
                Self::FillImage { to, color, region } => {
                    let ((image, origin), color) = (to.raw(), color.as_ptr().cast());
                    driver::enqueue_fill_image(at, image, color, origin, region.as_ptr())
                }
            }
        }
    }
}

/// # Safety
/// The kernel is alive, its arguments are set, and the range was checked.
#[inline(always)]
unsafe fn launch(kernel: Raw<sys::_cl_kernel>, range: &NdRange, at: Enqueue<'_>) -> Result<()> {
    let ([offset, global, local], axes) = (range.pointers(), range.global_size().len() as u32);
    // SAFETY: the caller's promises.
    unsafe { driver::enqueue_nd_range_kernel(at, kernel.0, axes, offset, global, local) }
}
