//! Contexts.

mod builder;

use std::sync::Arc;

pub use builder::ContextBuilder;

use crate::{
    base::{Error, Result, debug_as, ensure, reply::handle_reply, sys},
    device::{Device, Platform, Support},
    driver::{self, Reference, eq_by_handle, library, take_over},
    runtime::{ContextOwner, ContextState},
};

/// A set of devices that share memory, programs and events.
///
/// Clones refer to the same context, and everything made from it keeps it alive.
///
/// A command that fails after the driver accepted it *poisons* its context: what it should have
/// written cannot be trusted, so every later command and wait there returns that error. To go on,
/// make a new context.
///
/// ```
/// # use cl::prelude::*;
/// let device = Device::auto()?;
/// let context = Context::new(&device)?;
/// let (transfers, kernels) = (Queue::new(&context, &device)?, Queue::new(&context, &device)?);
/// assert_eq!(transfers.context(), kernels.context());
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_context")]
#[doc(alias = "clReleaseContext")]
#[derive(Clone)]
pub struct Context(Arc<ContextOwner>);

impl Context {
    /// Makes a context for one device.
    #[doc(alias = "clCreateContext")]
    pub fn new(device: &Device) -> Result<Self> {
        Self::builder([device]).build()
    }

    /// Starts a context with properties, or for several devices of one platform.
    #[doc(alias = "clCreateContextFromType")]
    pub fn builder<'a>(devices: impl IntoIterator<Item = &'a Device>) -> ContextBuilder {
        ContextBuilder::new(devices)
    }

    /// The context's devices.
    #[doc(alias = "CL_CONTEXT_DEVICES")]
    #[must_use]
    pub fn devices(&self) -> &[Device] {
        &self.0.state.devices
    }

    /// The platform of the context's devices.
    #[must_use]
    pub fn platform(&self) -> Platform {
        self.support().platform()
    }

    /// The error that poisoned this context, if a command has failed.
    #[must_use]
    pub fn failure(&self) -> Option<Error> {
        self.0.state.check().err()
    }

    /// Gives back the memory that the context keeps for reuse: dropped buffers, and the host
    /// memory that transfers are staged through.
    pub fn trim(&self) {
        self.0.pool.release_all();
        self.0.staging.release(&self.0);
        self.0.in_flight.sweep();
    }

    /// Sets how many bytes of dropped buffers and images are kept for reuse. Zero turns the pool off.
    ///
    /// The default is an eighth of a discrete device's memory, and a sixteenth of any other's.
    pub fn set_pool_limit(&self, bytes: usize) {
        self.0.pool.set_limit(bytes);
    }

    /// How many bytes of dropped buffers and images are kept for reuse now.
    #[must_use]
    pub fn pooled_bytes(&self) -> usize {
        self.0.pool.pooled_bytes()
    }

    /// The handle. It stays valid while this context lives.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_context {
        self.raw()
    }

    /// Takes over the caller's reference to a context. On an error the caller keeps it.
    ///
    /// # Safety
    /// `raw` is a valid context from the loaded library, and the caller owns a reference to it.
    #[inline]
    pub unsafe fn from_raw(raw: sys::cl_context) -> Result<Self> {
        // SAFETY: the caller's promises.
        unsafe { take_over(raw, Self::retain_raw(raw)) }
    }

    /// Shares a context with its present owner.
    ///
    /// # Safety
    /// `raw` is a valid context from the loaded library.
    #[doc(alias = "clRetainContext")]
    #[inline]
    pub unsafe fn retain_raw(raw: sys::cl_context) -> Result<Self> {
        if let Some(state) = ContextState::find(raw) {
            return Ok(Self::of(&state));
        }
        library::load()?;
        // SAFETY: the caller promises a valid handle, and the query gives devices.
        let (devices, reference): (Vec<Device>, _) = unsafe {
            (driver::get_context_info(raw, sys::CL_CONTEXT_DEVICES)?, Reference::retain(raw)?)
        };
        ensure!(!devices.is_empty(), Driver, "the driver says that a context has no device");
        builder::check_can_share_context(&devices)?;
        Ok(Self::of(&ContextState::register(reference, devices, None)))
    }

    /// Runs `closure` on a thread of ours when the driver destroys the context. Needs OpenCL 3.0.
    #[doc(alias = "clSetContextDestructorCallback")]
    pub fn on_destroyed(&self, closure: impl FnOnce() + Send + 'static) -> Result<()> {
        self.0.on_destroyed(Box::new(closure))
    }

    /// The user's handle for `state`.
    pub(crate) fn of(state: &Arc<ContextState>) -> Self {
        Self(ContextOwner::of(state))
    }

    pub(crate) fn from_owner(owner: &Arc<ContextOwner>) -> Self {
        Self(Arc::clone(owner))
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_context {
        self.0.raw()
    }

    #[inline]
    pub(crate) fn support(&self) -> &Support {
        &self.0.support
    }

    #[inline]
    pub(crate) fn state(&self) -> &Arc<ContextState> {
        &self.0.state
    }

    #[inline]
    pub(crate) fn owner(&self) -> &Arc<ContextOwner> {
        &self.0
    }

    /// Checks that `device` is one of this context's.
    pub(crate) fn check_device(&self, device: &Device) -> Result<()> {
        self.0.check_device(device)
    }

    /// Checks that `what`, which was made in `other`, can be used here.
    pub(crate) fn check_member(&self, what: &str, other: &Context) -> Result<()> {
        self.0.check_member(what, other.state())
    }
}

handle_reply!(Context: sys::cl_context);
eq_by_handle!(Context);

debug_as!(Context, |context| { raw: context.raw(), devices: context.devices() });
