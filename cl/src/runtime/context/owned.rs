//! References whose release goes through their context.

use std::{fmt, mem::ManuallyDrop, sync::Arc};

use super::ContextState;
use crate::{
    base::Result,
    driver::{Counted, Raw, Reference},
};

/// One reference to an object of a context. Dropping it passes it to [`InFlight::release`].
///
/// [`InFlight::release`]: crate::runtime::InFlight::release
pub(crate) struct Owned<T: Counted> {
    reference: ManuallyDrop<Reference<T>>,
    context: Arc<ContextState>,
}

impl<T: Counted> Owned<T> {
    /// # Safety
    /// `raw` is a valid object of `context`, and the caller gives up one reference to it.
    pub(crate) unsafe fn adopt(raw: *mut T, context: &Arc<ContextState>) -> Self {
        // SAFETY: the caller's promise.
        Self::new(unsafe { Reference::adopt(raw) }, context)
    }

    /// Adopts what `create` makes, for an object that a remote device's server has to make too.
    ///
    /// # Safety
    /// `create` gives a new object of `context`. It uses only what it owns, and objects of `context`.
    pub(crate) unsafe fn create(
        context: &Arc<ContextState>,
        create: impl FnOnce() -> Result<*mut T> + Send + 'static,
    ) -> Result<Self> {
        let made = context.round_trip(|| create().map(|raw| Raw(raw.cast::<()>())))??;
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::adopt(made.0.cast(), context) })
    }

    /// # Safety
    /// `raw` is a valid object of `context`.
    pub(crate) unsafe fn retain(raw: *mut T, context: &Arc<ContextState>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(Self::new(unsafe { Reference::retain(raw) }?, context))
    }

    fn new(reference: Reference<T>, context: &Arc<ContextState>) -> Self {
        Self { reference: ManuallyDrop::new(reference), context: Arc::clone(context) }
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut T {
        self.reference.raw()
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<ContextState> {
        &self.context
    }

    /// Releases the object, and keeps `needed` until that has happened.
    pub(crate) fn release_then_drop(self, needed: impl Send + 'static) {
        let (reference, context) = self.into_parts();
        context.in_flight.release(move || drop((reference, needed)));
    }

    /// Releases the object with no delay. The caller has seen that nothing would put that off.
    pub(crate) fn release_now(self) {
        let (reference, context) = self.into_parts();
        _ = context.round_trip(|| drop(reference));
    }

    fn into_parts(self) -> (Reference<T>, Arc<ContextState>) {
        let mut this = ManuallyDrop::new(self);
        // SAFETY: `this` is never dropped, so its reference and its context move out once.
        unsafe { (ManuallyDrop::take(&mut this.reference), std::ptr::read(&this.context)) }
    }
}

impl<T: Counted> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let reference = unsafe { ManuallyDrop::take(&mut self.reference) };
        self.context.in_flight.release(move || drop(reference));
    }
}

impl<T: Counted> fmt::Debug for Owned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw().fmt(f)
    }
}
