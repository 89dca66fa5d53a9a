//! The guards of mapped images.

use std::{fmt, ops::Deref, ptr};

use bytemuck::Pod;

use super::Region;
use crate::{
    base::{Placed, Result, bail},
    driver::Raw,
    objects::Mapped,
    runtime::Mapping,
};

/// The pixels of an image, as rows that the host can read. Dropping it unmaps. See
/// [`Queue::map_image`](crate::Queue::map_image).
///
/// The driver may leave gaps between rows, so they are no one slice.
pub struct MappedImage<'a, T> {
    start: Raw<u8>,
    /// Where the rows are, from `start`.
    rows: Placed,
    pub(crate) guard: Mapped<'a, T>,
}

/// A [`MappedImage`] that the host can change.
pub struct MappedImageMut<'a, T>(pub(crate) MappedImage<'a, T>);

/// How the rows of a map lie. The pitches are the driver's, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pitches {
    pub(crate) row: usize,
    pub(crate) slice: usize,
    /// How many rows were mapped before the region's first.
    pub(crate) skipped_rows: usize,
}

impl<T: Pod> MappedImage<'_, T> {
    /// # Safety
    /// `mapping` is of `region`, and the result is not read before the map has run.
    pub(crate) unsafe fn new(
        mapping: Mapping,
        region: Region<'_>,
        pitches: Pitches,
    ) -> Result<Self> {
        let (start, [width, rows, slices]) = (mapping.pointer(), region.size);
        // SAFETY: it covers no elements, and only ends the map.
        let guard = unsafe { Mapped::new(mapping, 0) }?;
        if region.is_empty() {
            return Ok(Self { start: Raw(start), rows: Placed::packed([0; 3]), guard });
        }
        let row_bytes = width * region.description().pixel_size()?;
        let down =
            if region.description().shape.is_1d_array() { pitches.slice } else { pitches.row };
        let mapped_rows = rows + pitches.skipped_rows;
        let strides =
            [if mapped_rows > 1 { down } else { 0 }, if slices > 1 { pitches.slice } else { 0 }];
        let slice_bytes = strides[0].saturating_mul(mapped_rows - 1).saturating_add(row_bytes);
        let all_bytes = strides[1].saturating_mul(slices - 1).saturating_add(slice_bytes);
        if (mapped_rows > 1 && strides[0] < row_bytes)
            || (slices > 1 && strides[1] < slice_bytes)
            || isize::try_from(all_bytes).is_err()
            || !(start.addr() | strides[0] | strides[1]).is_multiple_of(align_of::<T>())
        {
            bail!(
                Driver,
                "the driver mapped rows of {row_bytes} bytes at {start:?} with {pitches:?}, so they \
                 overlap or are misaligned; read and write the image instead"
            );
        }
        let ([row_pitch, slice_pitch], region) = (strides, [row_bytes, rows, slices]);
        let rows =
            Placed { offset: pitches.skipped_rows * row_pitch, region, row_pitch, slice_pitch };
        Ok(Self { start: Raw(start), rows, guard })
    }

    /// Every row, from the top of the first slice or layer to the bottom of the last.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[T]> + DoubleEndedIterator {
        // SAFETY: the map has run, and its mark refuses writes.
        self.rows.rows().map(|offset| unsafe { &*self.row_at(offset) })
    }

    /// The row at `y` in slice `z`, counted from the region's corner.
    #[must_use]
    pub fn row(&self, y: usize, z: usize) -> Option<&[T]> {
        // SAFETY: as in `rows`.
        self.offset_of(y, z).map(|offset| unsafe { &*self.row_at(offset) })
    }

    /// Unmaps, as dropping does, but reports an error.
    pub fn unmap(self) -> Result<()> {
        self.guard.unmap()
    }

    fn offset_of(&self, y: usize, z: usize) -> Option<usize> {
        let [_, rows, slices] = self.rows.region;
        (y < rows && z < slices).then(|| self.rows.row(z * rows + y))
    }

    fn row_at(&self, offset: usize) -> *mut [T] {
        let len = self.rows.region[0] / size_of::<T>();
        ptr::slice_from_raw_parts_mut(self.start.0.wrapping_add(offset).cast(), len)
    }
}

impl<'a, T: Pod> MappedImageMut<'a, T> {
    /// # Safety
    /// The map is for writing.
    pub(crate) unsafe fn new(guard: MappedImage<'a, T>) -> Self {
        Self(guard)
    }

    /// Every row, in the order of [`rows`](MappedImage::rows).
    pub fn rows_mut(&mut self) -> impl ExactSizeIterator<Item = &mut [T]> + DoubleEndedIterator {
        // SAFETY: the map has run, its mark refuses every other use, and no two rows overlap.
        self.0.rows.rows().map(|offset| unsafe { &mut *self.row_at(offset) })
    }

    /// The row at `y` in slice `z`, counted from the region's corner.
    #[must_use]
    pub fn row_mut(&mut self, y: usize, z: usize) -> Option<&mut [T]> {
        // SAFETY: as in `rows_mut`.
        self.offset_of(y, z).map(|offset| unsafe { &mut *self.row_at(offset) })
    }

    /// Unmaps, as dropping does, but reports an error.
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<'a, T> Deref for MappedImageMut<'a, T> {
    type Target = MappedImage<'a, T>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for MappedImage<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}

impl<T: Pod + fmt::Debug> fmt::Debug for MappedImageMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
