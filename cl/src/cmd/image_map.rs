//! Mapping images for the host.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Command, Unmap, image_transfer::check_image_queue};
use crate::{
    base::{Result, sys},
    device::Quirk,
    driver,
    objects::{
        ElementOf, ImageRegion, ImageRegionMut, MappedImage, MappedImageMut, Pending, Pitches,
        Queue, Region,
    },
    runtime::{Mapping, Span, Submission},
};

/// The command that [`map_image`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct MapImage<'a, T>(Region<'a>, PhantomData<fn(T) -> T>);

/// The command that [`map_image_mut`] and [`map_image_discard`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct MapImageMut<'a, T>(Region<'a>, sys::cl_map_flags, PhantomData<fn(T) -> T>);

/// Maps `image` for reading. See [`Queue::map_image`].
pub fn map_image<I: ImageRegion>(image: &I) -> MapImage<'_, ElementOf<I>> {
    MapImage(image.as_view().region, PhantomData)
}

/// Maps `image` for reading and writing. See [`Queue::map_image_mut`].
pub fn map_image_mut<I: ImageRegionMut>(image: &mut I) -> MapImageMut<'_, ElementOf<I>> {
    MapImageMut(image.as_view_mut().region, sys::CL_MAP_READ | sys::CL_MAP_WRITE, PhantomData)
}

/// Maps `image` for writing, without fetching what it holds.
///
/// # Safety
/// No pixel is read, by the host or later by the device, before it has been written.
pub unsafe fn map_image_discard<I: ImageRegionMut>(image: &mut I) -> MapImageMut<'_, ElementOf<I>> {
    MapImageMut(image.as_view_mut().region, sys::CL_MAP_WRITE_INVALIDATE_REGION, PhantomData)
}

impl<'a, T: Pod> Command for MapImage<'a, T> {
    type Output = Pending<MappedImage<'a, T>>;

    fn issue(self, submission: &mut Submission<'_>) -> Result<Self::Output> {
        let (mapping, pitches) = enqueue(submission, self.0, sys::CL_MAP_READ)?;
        // SAFETY: the mapping is the region's, and `Pending` holds the guard back until it has run.
        let guard = unsafe { MappedImage::new(mapping, self.0, pitches) }?;
        Pending::new(guard, submission)
    }
}

impl<'a, T: Pod> Command for MapImageMut<'a, T> {
    type Output = Pending<MappedImageMut<'a, T>>;

    fn issue(self, submission: &mut Submission<'_>) -> Result<Self::Output> {
        let (mapping, pitches) = enqueue(submission, self.0, self.1)?;
        // SAFETY: as for `MapImage`, and the flags are for writing.
        let guard = unsafe { MappedImageMut::new(MappedImage::new(mapping, self.0, pitches)?) };
        Pending::new(guard, submission)
    }
}

impl<T> From<MappedImage<'_, T>> for Unmap {
    fn from(guard: MappedImage<'_, T>) -> Self {
        guard.guard.into()
    }
}

impl<T> From<MappedImageMut<'_, T>> for Unmap {
    fn from(guard: MappedImageMut<'_, T>) -> Self {
        guard.0.into()
    }
}

#[inline]
fn enqueue(
    submission: &mut Submission<'_>,
    region: Region<'_>,
    mut flags: sys::cl_map_flags,
) -> Result<(Mapping, Pitches)> {
    check_image_queue(submission.queue())?;
    let (mut start, mut size, bytes) = (region.start(), region.size, region.bytes()?);
    let device = &submission.queue().device;
    if !region.is_empty()
        && size != region.description().shape.extent()
        && device.has(Quirk::IGNORES_HOST_PITCHES)
    {
        let what = "a map of part of an image, which its driver gets wrong; map the whole image, \
                    or read and write the part";
        return Err(device.support().unsupported(what));
    }
    let mut pitches = Pitches::default();
    if region.description().shape.is_1d_array()
        && start.origin[1] > 0
        && device.has(Quirk::MAPS_FROM_FIRST_LAYER)
    {
        pitches.skipped_rows = std::mem::take(&mut start.origin[1]);
        size[1] += pitches.skipped_rows;
        if flags == sys::CL_MAP_WRITE_INVALIDATE_REGION {
            flags = sys::CL_MAP_WRITE;
        }
    }

    let (row, slice) = (&raw mut pitches.row, &raw mut pitches.slice);
    let span = Span { bytes, ..region.span() };
    // SAFETY: the region is inside the image.
    let mapping = Mapping::enqueue(submission, span, flags, &mut |at| unsafe {
        driver::enqueue_map_image(at, &start, false, flags, &size, row, slice)
    })?;
    Ok((mapping, pitches))
}

/// Mapping images. For maps that do not block, see [`cmd::map_image`](map_image).
impl Queue {
    /// Waits for the writes to `image`, and gives the host its rows in place.
    ///
    /// ```
    /// # use cl::{prelude::*, pixel::Rgba8};
    /// # let queue = Queue::auto()?;
    /// let mut image = Image::<Rgba8>::builder(&queue, [2, 3]).zeros()?;
    /// for (row, y) in queue.map_image_mut(&mut image)?.rows_mut().zip(0..) {
    ///     row.fill([y; 4]);
    /// }
    /// assert_eq!(queue.map_image(&image)?.row(2, 0).unwrap(), [[2; 4]; 2]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clEnqueueMapImage")]
    pub fn map_image<'a, I: ImageRegion>(
        &self,
        image: &'a I,
    ) -> Result<MappedImage<'a, ElementOf<I>>> {
        self.enqueue(map_image(image))?.wait()
    }

    /// Waits for every use of `image`, and gives the host its rows to change.
    pub fn map_image_mut<'a, I: ImageRegionMut>(
        &self,
        image: &'a mut I,
    ) -> Result<MappedImageMut<'a, ElementOf<I>>> {
        self.enqueue(map_image_mut(image))?.wait()
    }
}
