//! Gives the driver a copy of a slice that it must not have.
//!
//! A guard of SVM or USM gives a plain slice, but drivers know such memory by its address. A command
//! on it is undefined if it is of another context, or is coarse-grained and mapped for writing. And a
//! transfer that is stuck behind a lost server would keep a borrowed slice for ever.

use std::{
    borrow::Cow,
    mem::ManuallyDrop,
    sync::atomic::{AtomicBool, Ordering},
};

use super::{Address, Allocation, HostBlock};
use crate::{
    base::{Mutex, Result, debug_as},
    device::Connections,
    driver::Raw,
    runtime::QueueState,
};

/// For each view of SVM or USM, the start and end of its allocation, in order.
static VIEWED: Mutex<Vec<(usize, usize)>> = Mutex::new(Vec::new());
/// Spares most programs the lock.
static ANY_VIEWED: AtomicBool = AtomicBool::new(false);

#[inline]
pub(super) fn add_view(allocation: &Allocation) {
    let Some(range) = range_of(allocation) else { return };
    let mut viewed = VIEWED.lock();
    let index = viewed.partition_point(|other| *other < range);
    viewed.insert(index, range);
    ANY_VIEWED.store(true, Ordering::Release);
}

#[inline]
pub(super) fn remove_view(allocation: &Allocation) {
    let Some(range) = range_of(allocation) else { return };
    let mut viewed = VIEWED.lock();
    if let Ok(index) = viewed.binary_search(&range) {
        viewed.remove(index);
    }
    ANY_VIEWED.store(!viewed.is_empty(), Ordering::Release);
}

fn range_of(allocation: &Allocation) -> Option<(usize, usize)> {
    let (Address::Svm(start) | Address::Usm(start)) = allocation.address else { return None };
    Some((start.0.addr(), start.0.addr().saturating_add(allocation.bytes)))
}

#[inline]
fn is_viewed(pointer: *const u8) -> bool {
    ANY_VIEWED.load(Ordering::Acquire) && {
        let viewed = VIEWED.lock();
        let before = &viewed[..viewed.partition_point(|&(start, _)| start <= pointer.addr())];
        before.last().is_some_and(|&(_, end)| pointer.addr() < end)
    }
}

/// `bytes`, or a copy if they are in a view.
pub(crate) fn in_ordinary_memory(bytes: &[u8]) -> Cow<'_, [u8]> {
    if is_viewed(bytes.as_ptr()) { bytes.to_vec().into() } else { bytes.into() }
}

/// A copy that takes the place of a slice in a transfer.
pub(crate) struct StandIn {
    copy: ManuallyDrop<HostBlock>,
    bytes: usize,
    /// Gets the copy's contents when this is dropped.
    target: Option<Raw<u8>>,
}

impl StandIn {
    /// Turns `pointer` to a copy, if it is in a view or a transfer on `queue` may get stuck.
    ///
    /// # Safety
    /// While the result lives, `bytes` bytes at `pointer` can be read, and written if `writable`.
    /// It is dropped only once the driver is done with the copy, or a connection is lost.
    #[inline]
    pub(crate) unsafe fn replace(
        pointer: &mut *mut u8,
        bytes: usize,
        writable: bool,
        queue: &QueueState,
    ) -> Result<Option<Self>> {
        let connections = queue.context().in_flight.connections;
        if !is_viewed(*pointer) && !connections.is_some_and(Connections::has_several_devices) {
            return Ok(None);
        }
        let copy = ManuallyDrop::new(HostBlock::on_heap(bytes)?);
        let original = std::mem::replace(pointer, copy.pointer());
        // SAFETY: the caller's promise, and the block is new.
        unsafe { copy.pointer().copy_from_nonoverlapping(original, bytes) };
        Ok(Some(Self { copy, bytes, target: writable.then_some(Raw(original)) }))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        if let Some(target) = self.target {
            // SAFETY: the promises made to `replace`.
            unsafe { target.0.copy_from_nonoverlapping(self.copy.pointer(), self.bytes) };
        }
        if !Connections::any_was_lost() {
            // SAFETY: the driver is done with the copy, and it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.copy) };
        }
    }
}

debug_as!(StandIn, |stand_in| { bytes: stand_in.bytes });
