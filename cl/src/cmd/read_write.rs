//! Transfers between linear device memory and the host.
//!
//! A command has the host's memory [`lend`](HostSource::lend) a pointer to itself, checks the
//! lengths, and leaves the rest to [`host`](super::host).

use super::{
    Command, Output,
    host::{HostSource, HostTarget},
};
use crate::{
    base::{Result, ensure},
    objects::{DeviceSlice, DeviceSliceMut, Pending, Queue, View, ViewMut},
    runtime::{MemoryUse, Submission, zeroed_vec},
};

/// The command that [`read`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Read<'a, T, H> {
    from: View<'a, T>,
    to: H,
}

/// The command that [`write`](fn@write) makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Write<'a, T, H> {
    to: ViewMut<'a, T>,
    from: H,
}

/// The command that [`download`] makes.
#[must_use = "a command does nothing until it is enqueued"]
#[derive(Debug)]
pub struct Download<'a, T>(View<'a, T>);

/// Copies `from` to host memory of the same length. [`HostSource`] says which kinds block.
pub fn read<T, H: HostTarget<T>>(from: &impl DeviceSlice<Element = T>, to: H) -> Read<'_, T, H> {
    Read { from: from.as_view(), to }
}

/// Copies host memory over `to`, of the same length. [`HostSource`] says which kinds block.
pub fn write<T, H: HostSource<T>>(
    to: &mut impl DeviceSliceMut<Element = T>,
    from: H,
) -> Write<'_, T, H> {
    Write { to: to.as_view_mut(), from }
}

/// Copies `from` to a new `Vec`, without blocking.
pub fn download<T>(from: &impl DeviceSlice<Element = T>) -> Download<'_, T> {
    Download(from.as_view())
}

impl<T, H: HostTarget<T>> Command for Read<'_, T, H> {
    type Output = H::Output;

    fn issue(self, submission: &mut Submission<'_>) -> Result<<H::Output as Output>::Value> {
        let (from, size) = (MemoryUse::read(self.from.span), size_of::<T>());
        self.to.lend(submission, &mut |submission, to| to.transfer(submission, from, size))
    }
}

impl<T, H: HostSource<T>> Command for Write<'_, T, H> {
    type Output = H::Output;

    fn issue(self, submission: &mut Submission<'_>) -> Result<<H::Output as Output>::Value> {
        let (to, size) = (MemoryUse::write(self.to.span), size_of::<T>());
        self.from.lend(submission, &mut |submission, from| from.transfer(submission, to, size))
    }
}

impl<T: Send + 'static> Command for Download<'_, T> {
    type Output = Pending<Vec<T>>;

    fn issue(self, submission: &mut Submission<'_>) -> Result<Pending<Vec<T>>> {
        Read { from: self.0, to: vec_for(self.0)? }.issue(submission)
    }
}

fn vec_for<T>(view: View<'_, T>) -> Result<Vec<T>> {
    // SAFETY: `T` is the element of device memory, so any bits are valid.
    unsafe { zeroed_vec(view.len()) }
}

/// Transfers with the host. For ones that do not block, see [`cmd::read`](read).
impl Queue {
    /// Copies `from` to a slice of the same length, and waits for that.
    #[doc(alias = "clEnqueueReadBuffer")]
    pub fn read<T>(&self, from: &impl DeviceSlice<Element = T>, to: &mut [T]) -> Result<()> {
        self.submit(read(from, to))
    }

    /// Copies a slice over `to`, of the same length.
    ///
    /// The slice is free again on return. One of up to 16 KiB is copied aside where the call would
    /// otherwise wait for the commands before it.
    #[doc(alias = "clEnqueueWriteBuffer")]
    pub fn write<T>(&self, to: &mut impl DeviceSliceMut<Element = T>, from: &[T]) -> Result<()> {
        self.submit(write(to, from))
    }

    /// Reads the element at `index`, and waits for that. For more than a few, [`read`](Self::read) a range.
    pub fn read_element<T: Copy + 'static>(
        &self,
        from: &impl DeviceSlice<Element = T>,
        index: usize,
    ) -> Result<T> {
        check_index(index, from.len())?;
        Ok(self.download(&from.slice(index..=index)?)?[0])
    }

    /// Writes `value` over the element at `index`.
    pub fn write_element<T: Copy + 'static>(
        &self,
        to: &mut impl DeviceSliceMut<Element = T>,
        index: usize,
        value: T,
    ) -> Result<()> {
        check_index(index, to.len())?;
        self.write(&mut to.slice_mut(index..=index)?, &[value])
    }

    /// Copies `from` to a new `Vec`, and waits for that.
    pub fn download<T>(&self, from: &impl DeviceSlice<Element = T>) -> Result<Vec<T>> {
        let from = from.as_view();
        let mut to = vec_for(from)?;
        self.submit(Read { from, to: &mut to[..] }).map(|()| to)
    }
}

#[inline]
fn check_index(index: usize, len: usize) -> Result<()> {
    ensure!(index < len, OutOfBounds, "the index {index} is out of bounds for length {len}");
    Ok(())
}
