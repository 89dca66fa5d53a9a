//! Pinned host memory.

use std::{fmt, marker::PhantomData, ops::RangeBounds, sync::Arc};

use bytemuck::Pod;

use super::{HostGuard, HostGuardMut};
use crate::{
    base::{Result, ensure},
    driver::Raw,
    objects::Context,
    runtime::{Address, Allocation, Backing, ContextOwner, PAGE, Span, ViewKind},
};

/// Page-aligned host memory that the device reaches at full speed. Transfers with it do not block.
///
/// It is ordered like a buffer: a guard waits for the transfers that it conflicts with, and it may
/// be dropped while they run.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let buffer = queue.upload(&[1u32, 2, 3])?;
/// let mut pinned = cl::Pinned::zeros(queue.context(), 3)?;
/// queue.submit(cmd::read(&buffer, &mut pinned))?; // Returns at once.
/// assert_eq!(*pinned.host()?, [1, 2, 3]); // Waits for the read.
/// # Ok::<(), cl::Error>(())
/// ```
pub struct Pinned<T> {
    allocation: Arc<Allocation>,
    context: Context,
    element: PhantomData<fn(T) -> T>,
}

/// A range of [`Pinned`] memory that a transfer can read.
#[derive(Clone, Copy, Debug)]
pub struct PinnedView<'a, T>(pub(crate) Span<'a>, PhantomData<fn(T) -> T>);

/// A range of [`Pinned`] memory that a transfer can write.
#[derive(Debug)]
pub struct PinnedViewMut<'a, T>(pub(crate) Span<'a>, PhantomData<fn(T) -> T>);

impl<T: Pod> Pinned<T> {
    /// Allocates `len` zeros, for transfers in `context`. Pinning is slow, so keep and reuse it.
    pub fn zeros(context: &Context, len: usize) -> Result<Self> {
        let bytes = Allocation::size_for::<T>(context.state(), len)?;
        let allocation = Arc::new(allocate(context.owner(), bytes, align_of::<T>())?);
        Ok(Self { allocation, context: context.clone(), element: PhantomData })
    }

    /// Allocates a copy of `data`.
    pub fn from_slice(context: &Context, data: &[T]) -> Result<Self> {
        let mut pinned = Self::zeros(context, data.len())?;
        pinned.host_mut()?.copy_from_slice(data);
        Ok(pinned)
    }
}

fn allocate(context: &Arc<ContextOwner>, bytes: usize, align: usize) -> Result<Allocation> {
    ensure!(align <= PAGE, Misaligned, "pinned memory is aligned to {PAGE} bytes, not {align}");
    context.in_flight.wait_for_room();
    let block = context.staging.allocate(context, bytes)?;
    // SAFETY: the block has `bytes` bytes, and is ours alone.
    unsafe { block.pointer().write_bytes(0, bytes) };
    let address = Address::Host(Raw(block.pointer()));
    Ok(Allocation::new(context, address, bytes, 0, Backing::Deferred(Box::new(block))))
}

impl<T> Pinned<T> {
    /// Waits for the transfers into this memory, and gives its elements.
    pub fn host(&self) -> Result<HostGuard<'_, T>> {
        // SAFETY: this is host memory, zeroed when it was made, and `T` is `Pod`.
        unsafe { HostGuard::new(self.span(), ViewKind::Read) }
    }

    /// Waits for every transfer with this memory, and gives its elements to change.
    pub fn host_mut(&mut self) -> Result<HostGuardMut<'_, T>> {
        // SAFETY: as in `host`.
        unsafe { HostGuardMut::new(self.span()) }
    }

    /// The elements in `range`, for a transfer from them.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<PinnedView<'_, T>> {
        Ok(PinnedView(self.span().slice::<T>(range)?, PhantomData))
    }

    /// The elements in `range`, for a transfer into them.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<PinnedViewMut<'_, T>> {
        Ok(PinnedViewMut(self.span().slice::<T>(range)?, PhantomData))
    }

    /// The number of elements.
    #[must_use]
    pub fn len(&self) -> usize {
        self.span().len::<T>()
    }

    /// Whether there are no elements.
    #[must_use]
    pub fn is_empty(&self) -> bool {
        self.allocation.bytes == 0
    }

    /// The context whose transfers can use this memory.
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn span(&self) -> Span<'_> {
        self.allocation.whole()
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.span().describe::<T>("Pinned", f)
    }
}
