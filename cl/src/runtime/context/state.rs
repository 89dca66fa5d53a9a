//! What every object of a context shares.

use std::{
    mem::ManuallyDrop,
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use super::{ContextOwner, ErrorHandler};
use crate::{
    base::{Error, ErrorKind, Mutex, Result, bail, format_err, rank, sync::Directory, sys},
    device::{Connections, Device, Quirk, Support},
    driver::{Reference, process},
    runtime::{InFlight, exit},
};

pub(super) static CONTEXTS: Directory<ContextState> = Directory::new();

pub(crate) struct ContextState {
    reference: ManuallyDrop<Reference<sys::_cl_context>>,
    pub(crate) devices: Vec<Device>,
    pub(crate) support: Support,
    pub(crate) in_flight: InFlight,
    /// Held while commands that were taken from a queue's log are being proven, so that no other
    /// thread mistakes their absence for proof.
    pub(crate) proving: Mutex<(), { rank::PROOF }>,
    failure: OnceLock<Error>,
    /// How many queues the user has made or adopted.
    queues: AtomicU64,
    pub(crate) owner: Mutex<Weak<ContextOwner>>,
    _error_handler: Option<ErrorHandler>,
}

impl ContextState {
    /// The one state for this handle. `devices` are the context's, and there is at least one.
    pub(crate) fn register(
        reference: Reference<sys::_cl_context>,
        devices: Vec<Device>,
        error_handler: Option<ErrorHandler>,
    ) -> Arc<Self> {
        exit::register_handler();
        process::start_using_driver(!devices[0].has(Quirk::NOT_THREAD_SAFE));
        if devices[0].has(Quirk::NEEDS_THREAD_LOCALS) {
            process::refuse_calls_from_ending_threads();
        }
        let state = Arc::new(Self {
            reference: ManuallyDrop::new(reference),
            support: Support::common(&devices),
            in_flight: InFlight::new(&devices),
            devices,
            proving: Mutex::new(()),
            failure: OnceLock::new(),
            queues: AtomicU64::new(0),
            owner: Mutex::default(),
            _error_handler: error_handler,
        });
        CONTEXTS.register(state.raw().addr(), &state)
    }

    pub(crate) fn find(raw: sys::cl_context) -> Option<Arc<Self>> {
        CONTEXTS.find(raw.addr())
    }

    #[inline]
    pub(crate) fn raw(&self) -> sys::cl_context {
        self.reference.raw()
    }

    /// Whether the driver has this quirk for any device of the context.
    pub(crate) fn has(&self, quirk: Quirk) -> bool {
        self.devices.iter().any(|device| device.has(quirk))
    }

    pub(crate) fn note_queue(&self) {
        self.queues.fetch_add(1, Ordering::Relaxed);
    }

    pub(crate) fn has_had_several_queues(&self) -> bool {
        self.queues.load(Ordering::Relaxed) > 1
    }

    /// Fails if the context is poisoned, or if this process can no longer use the driver or a device.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        process::check()?;
        self.check_connections()?;
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    /// Fails if a device on another machine is lost, after which calls that make objects hang.
    #[inline]
    pub(crate) fn check_connections(&self) -> Result<()> {
        self.in_flight.connections.map_or(Ok(()), Connections::check)
    }

    /// Makes a driver call that [may wait for a server](Connections::round_trip).
    pub(crate) fn round_trip<T: Send + 'static>(
        &self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        Connections::round_trip(self.in_flight.connections, call)
    }

    /// Poisons the context, and returns the first error that did.
    #[cold]
    pub(crate) fn poison(&self, cause: Error) -> Error {
        let diagnosis = "a command failed, so this context's memory cannot be trusted; \
                         make a new context to go on";
        self.failure.get_or_init(|| cause.explain(ErrorKind::CommandFailed, diagnosis)).clone()
    }

    /// Checks that `what`, which was made in `other`, can be used here.
    #[inline]
    pub(crate) fn check_member(&self, what: &str, other: &Self) -> Result<()> {
        if std::ptr::eq(self, other) { Ok(()) } else { Err(self.not_a_member(what, other)) }
    }

    #[cold]
    fn not_a_member(&self, what: &str, other: &Self) -> Error {
        format_err!(
            WrongContext,
            "{what} belongs to the context {:?}, and cannot be used in the context {:?}; \
             to share objects between queues, make them all from one `Context`",
            other.raw(),
            self.raw()
        )
    }

    /// Checks that `device` is one of this context's.
    pub(crate) fn check_device(&self, device: &Device) -> Result<()> {
        if self.devices.contains(device) {
            return Ok(());
        }
        let members: Vec<_> = self.devices.iter().map(Device::label).collect();
        bail!(
            WrongContext,
            "the device {device} ({:?}) is not in the context, which has: {}",
            device.raw(),
            members.join(", ")
        )
    }
}

impl Drop for ContextState {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let reference = unsafe { ManuallyDrop::take(&mut self.reference) };
        let release: Box<dyn FnOnce() + Send> = Box::new(|| drop(reference));
        _ = self.round_trip(release);
    }
}
