//! Where bytes are, and which C call moves them from each kind of place to another.

use crate::{
    base::{Error, Result, format_err, sys},
    device::Support,
    driver::{self, Enqueue, Raw},
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Address {
    /// A memory object, and an offset into it.
    Object(Raw<sys::_cl_mem>, usize),
    Svm(Raw<u8>),
    Usm(Raw<u8>),
    Host(Raw<u8>),
}

impl Address {
    #[inline]
    pub(crate) fn add(self, bytes: usize) -> Self {
        let moved = |pointer: Raw<u8>| Raw(pointer.0.wrapping_add(bytes));
        match self {
            Self::Object(object, offset) => Self::Object(object, offset + bytes),
            Self::Svm(pointer) => Self::Svm(moved(pointer)),
            Self::Usm(pointer) => Self::Usm(moved(pointer)),
            Self::Host(pointer) => Self::Host(moved(pointer)),
        }
    }

    /// The pointer, or null for a memory object.
    pub(crate) fn pointer(self) -> *mut u8 {
        match self {
            Self::Object(..) => std::ptr::null_mut(),
            Self::Svm(pointer) | Self::Usm(pointer) | Self::Host(pointer) => pointer.0,
        }
    }

    /// The number whose low bits decide how this place is aligned.
    pub(crate) fn position(self) -> usize {
        match self {
            Self::Object(_, offset) => offset,
            Self::Svm(pointer) | Self::Usm(pointer) | Self::Host(pointer) => pointer.0.addr(),
        }
    }

    pub(crate) fn kind(self) -> &'static str {
        match self {
            Self::Object(..) => "a buffer",
            Self::Svm(_) => "SVM",
            Self::Usm(_) => "USM",
            Self::Host(_) => "host memory",
        }
    }

    /// Checks that the driver has a call that copies from here to `to`.
    pub(crate) fn check_copy(self, to: Self) -> Result<()> {
        let on_host = matches!(self, Self::Host(_)) || matches!(to, Self::Host(_));
        let same_kind = std::mem::discriminant(&self) == std::mem::discriminant(&to);
        if on_host || same_kind { Ok(()) } else { Err(no_copy(self, to)) }
    }

    /// Enqueues a copy from here to `to`.
    ///
    /// # Safety
    /// Both ranges are valid until the command ends, do not overlap, and pass
    /// [`check_copy`](Self::check_copy). `support` is that of the call's queue.
    pub(crate) unsafe fn copy(
        self,
        to: Self,
        bytes: usize,
        blocking: bool,
        support: &Support,
        at: Enqueue<'_>,
    ) -> Result<()> {
        use Address::{Host, Object, Svm, Usm};
        // SAFETY: the caller's promises. SVM and USM exist only where their calls do.
        unsafe {
            match (self, to) {
                (Object(from, start), Object(to, to_start)) => {
                    driver::enqueue_copy_buffer(at, from.0, to.0, start, to_start, bytes)
                }
                (Object(from, start), Host(to)) => {
                    driver::enqueue_read_buffer(at, from.0, blocking, start, bytes, to.0.cast())
                }
                (Host(from), Object(to, start)) => {
                    driver::enqueue_write_buffer(at, to.0, blocking, start, bytes, from.0.cast())
                }
                (Svm(from), Svm(to) | Host(to)) | (Host(from), Svm(to)) => {
                    driver::enqueue_svm_memcpy(at, blocking, to.0.cast(), from.0.cast(), bytes)
                }
                (Usm(from), Usm(to) | Host(to)) | (Host(from), Usm(to)) => {
                    let (from, to) = (from.0.cast(), to.0.cast());
                    driver::enqueue_memcpy_intel(support.functions(), at, blocking, to, from, bytes)
                }
                _ => Err(no_copy(self, to)),
            }
        }
    }

    /// Enqueues a fill of `bytes` bytes from here.
    ///
    /// # Safety
    /// The range is device memory, and is valid until the command ends. The pattern's size is a
    /// power of two up to 128 that divides both the position and `bytes`. `support` is the queue's.
    pub(crate) unsafe fn fill(
        self,
        pattern: &[u8],
        bytes: usize,
        support: &Support,
        at: Enqueue<'_>,
    ) -> Result<()> {
        // SAFETY: the caller's promises. The driver copies the pattern before it returns.
        unsafe {
            match self {
                Self::Object(to, start) => {
                    driver::enqueue_fill_buffer(at, to.0, pattern, start, bytes)
                }
                Self::Svm(to) => driver::enqueue_svm_mem_fill(at, to.0.cast(), pattern, bytes),
                Self::Usm(to) | Self::Host(to) => driver::enqueue_mem_fill_intel(
                    support.functions(),
                    at,
                    to.0.cast(),
                    pattern,
                    bytes,
                ),
            }
        }
    }
}

#[cold]
fn no_copy(from: Address, to: Address) -> Error {
    let (from, to) = (from.kind(), to.kind());
    format_err!(
        Unsupported,
        "OpenCL does not support a copy from {from} to {to}; go through the host or a kernel"
    )
}
