//! Guards for memory that the host reads in place: pinned, fine-grained SVM, and host or shared USM.

use super::elements::{Elements, derefs_to_slice};
use crate::{
    base::Result,
    runtime::{Mark, Span, ViewKind},
};

/// A slice of memory that the device uses too. Commands that would write it are refused meanwhile.
pub struct HostGuard<'a, T> {
    elements: Elements<'a, T>,
    _mark: Mark,
}

/// A writable [`HostGuard`]. Commands that would touch the memory are refused meanwhile.
pub struct HostGuardMut<'a, T>(HostGuard<'a, T>);

impl<'a, T> HostGuard<'a, T> {
    /// Marks the allocation, then waits for the commands that conflict with `kind`.
    ///
    /// # Safety
    /// The host can reach `span` in place. It holds initialised elements of a type that any bits
    /// are valid for, and which is atomic if `kind` says so.
    pub(crate) unsafe fn new(span: Span<'a>, kind: ViewKind) -> Result<Self> {
        let mark = Mark::place_and_wait(span.allocation, kind)?;
        let pointer = span.address().pointer();
        // SAFETY: the caller's promises. The earlier commands that conflict have ended, the mark
        // refuses new ones, and only a guard that was marked for writing derefs mutably.
        Ok(Self { elements: unsafe { Elements::new(pointer, span.len::<T>()) }?, _mark: mark })
    }
}

impl<'a, T> HostGuardMut<'a, T> {
    /// # Safety
    /// As for [`HostGuard::new`].
    pub(crate) unsafe fn new(span: Span<'a>) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { HostGuard::new(span, ViewKind::Write) }.map(Self)
    }
}

derefs_to_slice!(HostGuard<'_, T>, elements);
derefs_to_slice!(mut HostGuardMut<'_, T>, 0.elements);
