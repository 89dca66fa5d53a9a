//! Binary semaphores.

use std::{fmt, ptr, sync::Arc};

use crate::{
    base::{
        Extension, Mutex, Result, bail, debug_as,
        enums::ExternalSemaphoreHandleType,
        rank,
        sys::{self, cl_semaphore_properties_khr},
    },
    device::{Device, Support},
    driver::{self, Raw, Requirement},
    objects::Context,
    runtime::EventState,
};

/// A binary semaphore of one device. Needs `cl_khr_semaphore`.
///
/// [Signals](crate::cmd::signal_semaphore) and [waits](crate::cmd::wait_semaphore) must take turns,
/// starting with a signal. That is checked, unless another API shares the semaphore. It may be
/// dropped while commands still use it.
///
/// ```no_run
/// # use cl::prelude::*;
/// # let first = Queue::auto()?;
/// let second = Queue::new(first.context(), first.device())?;
/// let ready = cl::Semaphore::new(first.context(), first.device())?;
/// first.submit(cmd::signal_semaphore(&ready))?;
/// second.submit(cmd::wait_semaphore(&ready))?; // What follows on `second` comes after `first`'s work.
/// # Ok::<(), cl::Error>(())
/// ```
#[doc(alias = "cl_semaphore_khr")]
#[doc(alias = "clReleaseSemaphoreKHR")]
pub struct Semaphore {
    raw: Raw<sys::_cl_semaphore_khr>,
    pub(crate) state: Mutex<SemaphoreState, { rank::SEMAPHORE }>,
    /// The kind of handle that it was made to export.
    pub(crate) exports: Option<ExternalSemaphoreHandleType>,
    pub(crate) imported: Option<ExternalSemaphoreHandleType>,
    device: Device,
    context: Context,
}

#[derive(Default)]
pub(crate) struct SemaphoreState {
    /// Whether the commands so far leave it signalled. `None` once another API shares it.
    pub(crate) signalled: Option<bool>,
    /// The latest command on it, while `signalled` is known.
    pub(crate) last: Option<Arc<EventState>>,
}

const EXTERNAL: Requirement =
    Requirement::extension("an external semaphore", &[Extension::KHR_EXTERNAL_SEMAPHORE]);

impl Semaphore {
    /// Makes an unsignalled semaphore, for the queues of `device`.
    #[doc(alias = "clCreateSemaphoreWithPropertiesKHR")]
    #[inline]
    pub fn new(context: &Context, device: &Device) -> Result<Self> {
        // SAFETY: there are no properties.
        unsafe { Self::create(context, device, &[], Some(false)) }
    }

    /// Makes an unsignalled semaphore that can be exported as a handle of this kind. Needs
    /// `cl_khr_external_semaphore`.
    #[doc(alias = "CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR")]
    #[inline]
    pub fn new_exportable(
        context: &Context,
        device: &Device,
        kind: ExternalSemaphoreHandleType,
    ) -> Result<Self> {
        device.support().require(&EXTERNAL)?;
        let offered = device.semaphore_export_handle_types()?;
        check_handle_kind(device, "exporting a semaphore", kind, &offered)?;
        let properties = [
            sys::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR,
            kind.raw().into(),
            sys::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_LIST_END_KHR,
        ];
        // SAFETY: the device exports this kind.
        let mut semaphore = unsafe { Self::create(context, device, &properties, Some(false)) }?;
        semaphore.exports = Some(kind);
        Ok(semaphore)
    }

    /// Imports a semaphore that another API exported as `handle`, such as a Windows handle.
    ///
    /// # Safety
    /// `handle` is of this kind, and suits `device`. Over all who share the semaphore, signals and
    /// waits take turns, and each wait gets its signal.
    #[doc(alias = "cl_khr_external_semaphore_win32")]
    #[doc(alias = "cl_khr_external_semaphore_dx_fence")]
    #[inline]
    pub unsafe fn import_handle(
        context: &Context,
        device: &Device,
        kind: ExternalSemaphoreHandleType,
        handle: cl_semaphore_properties_khr,
    ) -> Result<Self> {
        device.support().require(&EXTERNAL)?;
        let offered = device.semaphore_import_handle_types()?;
        check_handle_kind(device, "importing a semaphore", kind, &offered)?;
        // A sync file is a copy of one signal, so no other API can change it.
        let signalled = (kind == ExternalSemaphoreHandleType::SYNC_FD).then_some(true);
        // SAFETY: the caller's promises.
        let mut semaphore =
            unsafe { Self::create(context, device, &[kind.raw().into(), handle], signalled) }?;
        semaphore.imported = Some(kind);
        Ok(semaphore)
    }

    /// Exports the semaphore as a Windows handle, of the kind that it was made
    /// [`exportable`](Self::new_exportable) as.
    ///
    /// # Safety
    /// From now on, over all who share the semaphore, signals and waits take turns, and each wait
    /// gets its signal.
    #[inline]
    pub unsafe fn export_win32(&self) -> Result<*mut std::ffi::c_void> {
        use ExternalSemaphoreHandleType as Kind;
        let kind = self.exports.filter(|&kind| kind == Kind::OPAQUE_WIN32_KMT);
        let mut state = self.state.lock();
        let handle = self.export::<usize>(kind.unwrap_or(Kind::OPAQUE_WIN32))?;
        *state = SemaphoreState::default();
        Ok(ptr::with_exposed_provenance_mut(handle))
    }

    /// The semaphore's context.
    #[doc(alias = "CL_SEMAPHORE_CONTEXT_KHR")]
    #[must_use]
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The device whose queues can signal it and wait on it.
    #[must_use]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The C handle, which is valid while `self` lives. Signals and waits made through it are not
    /// counted, so they must come in pairs.
    #[must_use]
    pub fn as_raw(&self) -> sys::cl_semaphore_khr {
        self.raw()
    }

    pub(crate) fn raw(&self) -> sys::cl_semaphore_khr {
        self.raw.get()
    }

    pub(crate) fn support(&self) -> &Support {
        self.device.support()
    }

    /// `H` is the C type of a handle of this kind.
    #[doc(alias = "clGetSemaphoreHandleForTypeKHR")]
    pub(crate) fn export<H: bytemuck::Pod>(&self, kind: ExternalSemaphoreHandleType) -> Result<H> {
        if self.exports != Some(kind) {
            bail!(InvalidInput, "this semaphore was not made exportable as {kind}");
        }
        let (mut handle, size) = (H::zeroed(), size_of::<H>());
        let (functions, device) = (self.support().functions(), self.device.raw());
        let export = driver::get_semaphore_handle_for_type_khr;
        let place = (&raw mut handle).cast();
        // SAFETY: the semaphore exports this kind, and `handle` has the size that is passed.
        unsafe { export(functions, self.raw(), device, kind.raw(), size, place) }?;
        Ok(handle)
    }

    /// # Safety
    /// The device knows `properties`, and their values are what the specification asks.
    #[inline]
    unsafe fn create(
        context: &Context,
        device: &Device,
        properties: &[cl_semaphore_properties_khr],
        signalled: Option<bool>,
    ) -> Result<Self> {
        context.check_device(device)?;
        let support = device.support();
        support.require(&driver::CREATE_SEMAPHORE_WITH_PROPERTIES_KHR.named("a semaphore"))?;
        let mut list =
            vec![sys::CL_SEMAPHORE_TYPE_KHR.into(), sys::CL_SEMAPHORE_TYPE_BINARY_KHR.into()];
        list.extend(properties);
        list.extend([
            sys::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(),
            device.raw().expose_provenance() as cl_semaphore_properties_khr,
            sys::CL_SEMAPHORE_DEVICE_HANDLE_LIST_END_KHR,
            0,
        ]);
        // SAFETY: the caller's promises. The device is in the context, and the list ends in zero.
        let raw = unsafe {
            let functions = support.functions();
            driver::create_semaphore_with_properties_khr(functions, context.raw(), list.as_ptr())
        }?;
        context.state().in_flight.expect_waits_for_host();
        Ok(Self {
            raw: Raw(raw),
            state: Mutex::new(SemaphoreState { signalled, last: None }),
            exports: None,
            imported: None,
            device: device.clone(),
            context: context.clone(),
        })
    }
}

/// Refuses `doing` something by a `kind` of another API's handle that the device has not `offered`.
pub(crate) fn check_handle_kind<K: PartialEq + fmt::Debug>(
    device: &Device,
    doing: &str,
    kind: K,
    offered: &[K],
) -> Result<()> {
    let what = format!("{doing} by {kind:?}; it offers {offered:?}");
    device.support().require_feature(offered.contains(&kind), what)
}

impl Drop for Semaphore {
    #[inline]
    fn drop(&mut self) {
        let (raw, context) = (self.raw, Arc::clone(self.context.state()));
        // SAFETY: the reference is ours. The driver keeps the object until its commands have ended.
        self.context.state().in_flight.release(move || unsafe {
            _ = driver::release_semaphore_khr(context.support.functions(), raw.get());
        });
    }
}

debug_as!(Semaphore, |semaphore| (semaphore.raw));
