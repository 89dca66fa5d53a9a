//! Transfers between images and the host.

use std::marker::PhantomData;

use super::{
    Command, Output,
    host::{HostMemory, HostSource, HostTarget, Place},
};
use crate::{
    base::{Placed, Result},
    device::Quirk,
    objects::{ElementOf, ImageRegion, ImageRegionMut, Pending, Queue, Region},
    runtime::{MemoryUse, QueueState, Submission, zeroed_vec},
};

/// The command that [`read_image`] and [`write_image`] make.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct ImageTransfer<'a, T, H> {
    region: Region<'a>,
    /// If this is false, `host` is a [`HostTarget`].
    writes_image: bool,
    host: H,
    element: PhantomData<fn(T) -> T>,
}

/// The command that [`download_image`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct DownloadImage<'a, T>(Region<'a>, PhantomData<fn(T) -> T>);

/// Copies `from` to host memory of just that many pixels. [`HostSource`] says which kinds block.
pub fn read_image<I: ImageRegion, H: HostTarget<ElementOf<I>>>(
    from: &I,
    to: H,
) -> ImageTransfer<'_, ElementOf<I>, H> {
    let region = from.as_view().region;
    ImageTransfer { region, writes_image: false, host: to, element: PhantomData }
}

/// Copies host memory over `to`, of just that many pixels. [`HostSource`] says which kinds block.
pub fn write_image<I: ImageRegionMut, H: HostSource<ElementOf<I>>>(
    to: &mut I,
    from: H,
) -> ImageTransfer<'_, ElementOf<I>, H> {
    let region = to.as_view_mut().region;
    ImageTransfer { region, writes_image: true, host: from, element: PhantomData }
}

/// Copies `from` to a new `Vec`, without blocking.
pub fn download_image<I: ImageRegion>(from: &I) -> DownloadImage<'_, ElementOf<I>> {
    DownloadImage(from.as_view().region, PhantomData)
}

impl<'a> ImageTransfer<'a, u8, &'a [u8]> {
    /// Writes a region of a new image, whatever its pixel type.
    pub(super) fn of_bytes(region: Region<'a>, bytes: &'a [u8]) -> Self {
        Self { region, writes_image: true, host: bytes, element: PhantomData }
    }
}

impl<T, H: HostSource<T>> Command for ImageTransfer<'_, T, H> {
    type Output = H::Output;

    fn issue(self, submission: &mut Submission<'_>) -> Result<<H::Output as Output>::Value> {
        let Self { region, writes_image, host, .. } = self;
        host.lend(submission, &mut |submission, host| {
            region.check_same_length("the host's slice", host.bytes, size_of::<T>())?;
            transfer(submission, region, writes_image, &host)
        })
    }
}

impl<T: Send + 'static> Command for DownloadImage<'_, T> {
    type Output = Pending<Vec<T>>;

    fn issue(self, submission: &mut Submission<'_>) -> Result<Pending<Vec<T>>> {
        let (region, host) = (self.0, vec_for::<T>(self.0)?);
        ImageTransfer { region, writes_image: false, host, element: PhantomData }.issue(submission)
    }
}

fn vec_for<T>(region: Region<'_>) -> Result<Vec<T>> {
    // SAFETY: `T` is the element of a pixel type, so any bits are valid.
    unsafe { zeroed_vec(region.bytes()? / size_of::<T>()) }
}

/// Refuses a queue on which the driver crashes at any image command.
pub(super) fn check_image_queue(queue: &QueueState) -> Result<()> {
    let device = &queue.device;
    if !device.is_sub_device() || !device.has(Quirk::IMAGE_COMMANDS_CRASH_SUB_DEVICES) {
        return Ok(());
    }
    Err(device.support().unsupported(format_args!(
        "image commands on a sub-device, since {} crashes at them; use a queue of the whole \
         device, or `upload` the image and use it only in kernels",
        device.platform().label()
    )))
}

/// `host` is as long as `region`.
#[inline]
fn transfer(
    submission: &mut Submission<'_>,
    region: Region<'_>,
    writes: bool,
    host: &HostMemory<'_>,
) -> Result<()> {
    if region.is_empty() {
        return Ok(());
    }
    check_image_queue(submission.queue())?;
    let (description, [width, rows, slices]) = (region.description(), region.size);
    let (pixel_size, is_1d_array) = (description.pixel_size()?, description.shape.is_1d_array());
    let place = Place::Image { start: region.start(), pixel_size, is_1d_array };
    let placed = Placed::packed([width * pixel_size, rows, slices]);
    host.transfer_box(submission, placed, MemoryUse::new(region.span(), writes), place)
}

/// Transfers with images. The host's pixels are row after row, with no gaps.
impl Queue {
    /// Copies `from` to a slice of just that many pixels, and waits for that.
    #[doc(alias = "clEnqueueReadImage")]
    pub fn read_image<I: ImageRegion>(&self, from: &I, to: &mut [ElementOf<I>]) -> Result<()> {
        self.submit(read_image(from, to))
    }

    /// Copies a slice over `to`, of just that many pixels. It waits as [`write`](Self::write) does.
    #[doc(alias = "clEnqueueWriteImage")]
    pub fn write_image<I: ImageRegionMut>(&self, to: &mut I, from: &[ElementOf<I>]) -> Result<()> {
        self.submit(write_image(to, from))
    }

    /// Copies `from` to a new `Vec`, and waits for that.
    pub fn download_image<I: ImageRegion>(&self, from: &I) -> Result<Vec<ElementOf<I>>> {
        let from = from.as_view();
        let mut to = vec_for(from.region)?;
        self.read_image(&from, &mut to).map(|()| to)
    }
}
