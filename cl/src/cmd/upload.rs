//! Making memory with contents from the host.
//!
//! New memory shares nothing with the commands that are on its queue, so an upload does not wait for
//! them. Writing it is fastest, since it can then come from the pool. If its queue is busy, another
//! queue writes it, or the call that makes it copies the data.

use std::{
    marker::PhantomData,
    slice,
    time::{Duration, Instant},
};

use bytemuck::Pod;

use super::{
    Command, Output,
    host::{HostSource, write_is_copied_aside},
    image_transfer::{ImageTransfer, check_image_queue},
    write,
};
use crate::{
    base::{Result, pixel::PixelType, sys},
    objects::{
        AllocationBuilder, Buffer, BufferBuilder, DeviceSliceMut, Event, Image, ImageBuilder,
        ImageRegion, MemObject, MemoryOptions, Queue, ViewMut,
    },
    runtime::{Allocation, HostAccess, MemoryUse, Submission},
};

/// The command that [`upload`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Upload<T, H>(H, PhantomData<fn(T) -> T>);

/// Makes a buffer, and writes `from` to it in the order of the queue.
///
/// Enqueuing it gives the buffer at once, beside what a [`write`](fn@write) of `from` gives. Later
/// commands on the buffer wait for its contents. A plain slice blocks as it does in a `write`;
/// [`Queue::upload`] is the better call for that.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let (buffer, writing) = queue.enqueue(cmd::upload(vec![1, 2, 3]))?;
/// assert_eq!(queue.download(&buffer)?, writing.wait()?);
/// # Ok::<(), cl::Error>(())
/// ```
pub fn upload<T: Pod, H: HostSource<T>>(from: H) -> Upload<T, H> {
    Upload(from, PhantomData)
}

impl<T: Pod, H: HostSource<T>> Command for Upload<T, H> {
    type Output = (Buffer<T>, H::Output);

    fn issue(self, submission: &mut Submission<'_>) -> Result<<Self::Output as Output>::Value> {
        let (queue, mut made) = (Queue::of(submission.queue()), None);
        let value = self.0.lend(submission, &mut |submission, from| {
            let (context, size) = (queue.context().state(), size_of::<T>());
            let bytes = Allocation::size_for::<T>(context, from.bytes / size.max(1))?;
            let object = made.insert(MemoryOptions::new(&queue).allocate_buffer(bytes, None)?);
            from.transfer(submission, MemoryUse::write(object.allocation.whole()), size)
        })?;
        Ok((Buffer::new(made.expect("`lend` runs the transfer")), value))
    }
}

impl Queue {
    /// Makes a buffer with a copy of `data`. Commands before it that are still running hold it up
    /// for no longer than the copy takes.
    ///
    /// For a call that returns before the data has been copied, see [`cmd::upload`](upload).
    #[doc(alias = "clCreateBuffer")]
    pub fn upload<T: Pod>(&self, data: &[T]) -> Result<Buffer<T>> {
        Buffer::builder(self).upload(data)
    }
}

impl<T> BufferBuilder<'_, T> {
    /// Makes the buffer, with a copy of `data`.
    pub fn upload(&self, data: &[T]) -> Result<Buffer<T>>
    where
        T: Pod,
    {
        // SAFETY: `T` is `Pod`.
        unsafe { self.upload_unchecked(data) }
    }

    /// [`upload`](Self::upload), for another crate's plain type that cannot be made `Pod`. Every
    /// command takes the result.
    ///
    /// # Safety
    /// `T` meets the rules of [`Pod`]: it has no padding and no pointers, and any bits are valid.
    pub unsafe fn upload_unchecked(&self, data: &[T]) -> Result<Buffer<T>>
    where
        T: Copy + 'static,
    {
        // SAFETY: the caller promises that there is no padding.
        let bytes =
            unsafe { slice::from_raw_parts(data.as_ptr().cast(), self.size_for(data.len())?) };
        upload_bytes(&self.options, bytes).map(Buffer::new)
    }
}

fn upload_bytes(options: &MemoryOptions<'_>, data: &[u8]) -> Result<MemObject> {
    let Some(writer) = Writer::of_object(options, data.len())? else {
        return options.allocate_buffer(data.len(), Some(data));
    };
    let object = options.on(writer.queue()).allocate_buffer(data.len(), None)?;
    let allocation = &object.allocation;
    writer.run(write(&mut ViewMut::new(allocation.whole()), data), allocation)?;
    Ok(object)
}

impl<P: PixelType> ImageBuilder<'_, P> {
    /// Makes the image, with a copy of `pixels`: row after row, with no gaps.
    pub fn upload(&self, pixels: &[P::Element]) -> Result<Image<P>> {
        self.upload_counted(bytemuck::cast_slice(pixels), size_of::<P::Element>())
    }

    /// [`upload`](Self::upload), from the bytes that a decoder gives.
    pub fn upload_bytes(&self, bytes: &[u8]) -> Result<Image<P>> {
        self.upload_counted(bytes, 1)
    }

    /// An error counts the data in elements of `unit` bytes.
    fn upload_counted(&self, data: &[u8], unit: usize) -> Result<Image<P>> {
        self.check_contents(data.len(), unit)?;
        let queue = self.options().queue;
        let writer = match check_image_queue(queue.owner()) {
            Ok(()) => Writer::of_object(self.options(), data.len())?,
            Err(_) => None,
        };
        // SAFETY: the data has been checked.
        let Some(writer) = writer else { return unsafe { self.make(queue, Some(data)) } };
        // SAFETY: there are no contents.
        let image = unsafe { self.make(writer.queue(), None) }?;
        writer.run(ImageTransfer::of_bytes(image.as_view().region, data), &image.allocation)?;
        Ok(image)
    }
}

impl<T: Pod, M: DeviceSliceMut<Element = T>> AllocationBuilder<'_, M> {
    /// Allocates a copy of `data`.
    pub fn upload(&self, data: &[T]) -> Result<M> {
        let (mut memory, queue) = (self.allocate(data.len())?, self.request.options.queue);
        let span = memory.as_view_mut().span;
        let writer =
            match Writer::can_use_own_queue(queue, span.bytes, span.allocation.host_visible)? {
                true => Writer::own(queue),
                false => Writer::beside(queue)?,
            };
        writer.run(write(&mut ViewMut::new(span), data), span.allocation)?;
        Ok(memory)
    }
}

/// The queue that writes new memory.
struct Writer<'q> {
    /// The user's.
    own: &'q Queue,
    /// Takes its place while it is busy.
    side: Option<Queue>,
}

impl<'q> Writer<'q> {
    fn own(own: &'q Queue) -> Self {
        Self { own, side: None }
    }

    fn beside(own: &'q Queue) -> Result<Self> {
        let context = own.context().owner();
        let side = context.staging.side_queue(context, own.device())?;
        Ok(Self { own, side: Some(Queue::of(&side)) })
    }

    /// For a buffer or an image of `bytes` bytes. `None` if the call that makes it has to copy the data.
    fn of_object(options: &MemoryOptions<'q>, bytes: usize) -> Result<Option<Self>> {
        let queue = options.queue;
        let can_write =
            matches!(options.host_access, HostAccess::ReadWrite | HostAccess::WriteOnly)
                && options.flags & sys::CL_MEM_USE_HOST_PTR == 0
                && queue.context().state().in_flight.no_user_event_is_open();
        if can_write && Self::can_use_own_queue(queue, bytes, options.asks_for_host_memory())? {
            Ok(Some(Self::own(queue)))
        } else if can_write && queue.device().features().discrete {
            Self::beside(queue).map(Some)
        } else {
            // Where transfers share the device's cores with kernels, any queue would wait for those.
            Ok(None)
        }
    }

    /// Whether a write would wait for no earlier command. The queue gets as long to become idle as
    /// going another way would add.
    fn can_use_own_queue(queue: &Queue, bytes: usize, is_on_host: bool) -> Result<bool> {
        let (queue, nanos) = (queue.owner(), bytes as u64);
        if bytes == 0 || queue.log.is_idle() || write_is_copied_aside(queue, bytes, is_on_host) {
            return Ok(true);
        }
        let Some(end) = queue.end()? else { return Ok(true) };
        let patience = Duration::from_nanos(match queue.device.features().discrete {
            true => (nanos / 64).min(1_000_000),
            // Fresh memory takes page faults. But for a little of it, a sleep takes longer.
            false if bytes < 256 << 10 => 0,
            false => nanos / 2,
        });
        end.wait_until(Instant::now().checked_add(patience))
    }

    fn queue(&self) -> &Queue {
        self.side.as_ref().unwrap_or(self.own)
    }

    /// Runs the command that writes `allocation`.
    fn run(self, write: impl Command<Output = Event>, allocation: &Allocation) -> Result<()> {
        let Some(side) = &self.side else { return self.own.submit(write) };
        side.enqueue(write)?.wait()?;
        allocation.forget_uses();
        Ok(())
    }
}
