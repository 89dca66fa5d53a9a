//! The single driver calls that recordable commands come down to.

use crate::{
    base::{NdRange, Placed, Result, sys},
    device::{Device, Quirk, Support},
    driver::{self, BufferOrigin, Enqueue, ImageOrigin, Raw},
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

impl BufferOrigin {
    pub(crate) fn new(buffer: Raw<sys::_cl_mem>, placed: Placed, device: &Device) -> Self {
        let Placed { offset: at, region, row_pitch, slice_pitch } = placed;
        let origin = match region {
            // Other drivers would wrongly find that two boxes with such origins overlap.
            _ if device.has(Quirk::WANTS_FLAT_ORIGINS) => [at, 0, 0],
            [_, 1, 1] => [at, 0, 0],
            [_, _, 1] => [at % row_pitch, at / row_pitch, 0],
            _ => [at % row_pitch, at % slice_pitch / row_pitch, at / slice_pitch],
        };
        Self { buffer, origin, row_pitch, slice_pitch }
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
                Self::Launch { kernel, range } => {
                    driver::enqueue_nd_range_kernel(at, kernel.0, range)
                }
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
                Self::Launch { kernel, range } => {
                    driver::enqueue_nd_range_kernel(at, kernel.0, range)
                }
                Self::Copy { from, to, bytes } => from.copy(*to, *bytes, false, support, at),
                Self::Fill { to, bytes, pattern, pattern_size } => {
                    to.fill(&pattern[..*pattern_size], *bytes, support, at)
                }
                Self::CopyRect { from, to, region } => {
                    driver::enqueue_copy_buffer_rect(at, from, to, region)
                }
                Self::CopyImage { from, to, region } => {
                    driver::enqueue_copy_image(at, from, to, region)
                }
                Self::CopyBufferToImage { from, offset, to, region } => {
                    driver::enqueue_copy_buffer_to_image(at, from.0, to, *offset, region)
                }
                Self::CopyImageToBuffer { from, to, offset, region } => {
                    driver::enqueue_copy_image_to_buffer(at, from, to.0, region, *offset)
                }
                Self::FillImage { to, color, region } => {
                    driver::enqueue_fill_image(at, to, color, region)
                }
            }
        }
    }
}
