//! A range of bytes in an allocation, and the checks on ranges and sizes.

use std::{
    any::type_name,
    fmt,
    ops::{Bound, RangeBounds},
    sync::Arc,
};

use super::{Address, Allocation};
use crate::{
    base::{Error, Result, bail, ensure, format_err, sys},
    device::{Device, Quirk},
    driver::Raw,
};

/// Always within its allocation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span<'a> {
    pub(crate) allocation: &'a Arc<Allocation>,
    pub(crate) offset: usize,
    pub(crate) bytes: usize,
}

impl Span<'_> {
    #[inline]
    pub(crate) fn address(self) -> Address {
        self.allocation.address.add(self.offset)
    }

    #[inline]
    pub(crate) fn len<T>(self) -> usize {
        self.bytes / size_of::<T>()
    }

    /// How many elements of `size` bytes come before this in its allocation.
    #[inline]
    pub(crate) fn elements_before(self, size: usize) -> Result<usize> {
        ensure!(
            self.offset.is_multiple_of(size),
            Misaligned,
            "the view starts at byte {}, which is no multiple of its elements' {size} bytes",
            self.offset
        );
        Ok(self.offset / size)
    }

    /// The buffer and the offset in it, for `command`, which OpenCL has for buffers alone.
    pub(crate) fn in_buffer(self, command: &str) -> Result<(Raw<sys::_cl_mem>, usize)> {
        match self.address() {
            Address::Object(buffer, offset) => Ok((buffer, offset)),
            other => {
                bail!(InvalidInput, "{command} takes a buffer or its view, not {}", other.kind())
            }
        }
    }

    /// The `bytes` bytes from `start`, which the caller knows to be inside.
    pub(crate) fn part(self, start: usize, bytes: usize) -> Self {
        Self { offset: self.offset + start, bytes, ..self }
    }

    /// The elements of type `T` in `range`.
    pub(crate) fn slice<T>(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.elements(range.start_bound().cloned(), range.end_bound().cloned(), size_of::<T>())
    }

    #[inline]
    fn elements(self, start: Bound<usize>, end: Bound<usize>, size: usize) -> Result<Self> {
        let len = self.bytes / size;
        // Wide enough for one past `usize::MAX`.
        let end_bound = end;
        let start = match start {
            Bound::Included(start) => start as u128,
            Bound::Excluded(start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match end {
            Bound::Included(end) => end as u128 + 1,
            Bound::Excluded(end) => end as u128,
            Bound::Unbounded => len as u128,
        };
        if start > end || end > len as u128 {
            let range = match end_bound {
                Bound::Included(last) => format!("{start}..={last}"),
                Bound::Excluded(end) => format!("{start}..{end}"),
                Bound::Unbounded => format!("{start}.."),
            };
            if start.max(end) > len as u128 {
                bail!(OutOfBounds, "the range {range} is out of bounds for length {len}");
            }
            bail!(
                OutOfBounds,
                "the range {range}, of memory with length {len}, starts after it ends"
            );
        }
        let (start, count) = (start as usize, (end - start) as usize);
        Ok(self.part(start * size, count * size))
    }

    /// The bulk and the last few bytes, where `device` copies those two faster than the whole.
    pub(crate) fn split_odd_end(self, device: &Device) -> Option<[Self; 2]> {
        let odd = self.bytes > 4096 && !self.bytes.is_multiple_of(4);
        (odd && device.has(Quirk::COPIES_ODD_SIZES_SLOWLY)).then(|| {
            let bulk = self.bytes - self.bytes % 64;
            [self.part(0, bulk), self.part(bulk, self.bytes - bulk)]
        })
    }

    /// The `Debug` form of a typed range.
    pub(crate) fn describe<T>(self, name: &str, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(&format!("{name}<{}>", type_name::<T>()))
            .field("len", &self.len::<T>())
            .field("address", &self.address())
            .finish()
    }

    /// Checks that these bytes can be read as elements of type `U`.
    pub(crate) fn check_cast<U>(self) -> Result<()> {
        byte_size::<U>(0)?;
        let (name, size, align) = (type_name::<U>(), size_of::<U>(), align_of::<U>());
        ensure!(
            self.bytes.is_multiple_of(size),
            OutOfBounds,
            "{} bytes cannot be split into `{name}`s of {size} bytes each",
            self.bytes
        );
        ensure!(
            self.address().position().is_multiple_of(align),
            Misaligned,
            "the view starts at byte {}, but a `{name}` must start at a multiple of {align}",
            self.offset
        );
        Ok(())
    }

    /// Checks that `other`, of `bytes` bytes, is as long as this. Elements take `size` bytes.
    #[inline]
    pub(crate) fn check_same_length(self, other: &str, bytes: usize, size: usize) -> Result<()> {
        if bytes == self.bytes { Ok(()) } else { Err(self.length_mismatch(other, bytes, size)) }
    }

    #[cold]
    fn length_mismatch(self, other: &str, bytes: usize, size: usize) -> Error {
        let (start, len) = (self.offset / size, self.bytes / size);
        format_err!(
            OutOfBounds,
            "{other} has length {}, but the device's range {start}..{} has length {len}; \
             they must be equal, so slice the longer one",
            bytes / size,
            start + len
        )
    }
}

/// The size of `len` elements. Every typed allocation passes here, so no element is empty.
pub(crate) fn byte_size<T>(len: usize) -> Result<usize> {
    sized(len, size_of::<T>(), type_name::<T>())
}

fn sized(len: usize, size: usize, name: &str) -> Result<usize> {
    ensure!(size != 0, InvalidInput, "`{name}` takes no bytes, so it cannot be an element");
    len.checked_mul(size).filter(|&bytes| isize::try_from(bytes).is_ok()).ok_or_else(|| {
        format_err!(
            OutOfMemory,
            "cannot allocate {len} elements of `{name}`: {} bytes are past any device's limit",
            len as u128 * size as u128
        )
    })
}
