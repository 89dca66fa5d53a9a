//! Noticing that a device on another machine is lost, for [`Quirk::LOST_DEVICES_HANG`].

use std::{
    any::Any,
    mem::ManuallyDrop,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Condvar, OnceLock},
    thread,
    time::Duration,
};

use super::{Device, Platform, Quirk};
use crate::{
    base::{
        Error, Mutex, Result, format_err,
        sync::{COMPILER_STACK, spawn_with},
    },
    driver::process,
};

/// It is kept, since the driver reports a device as available again once any server answers at its
/// address, though that knows nothing of the commands and objects from before.
static LOSS: OnceLock<Error> = OnceLock::new();

/// Has no type, so that the code that waits for it is compiled once.
type Reply = Box<dyn Any + Send>;

/// The connections to a platform's servers. They fail together: when one server ends, the others
/// stop answering, though they still count as available.
#[derive(Clone, Copy)]
pub(crate) struct Connections(Platform);

impl Connections {
    /// `None` unless one of `devices` can be lost.
    pub(crate) fn of(devices: &[Device]) -> Option<Self> {
        let remote = devices.iter().find(|device| device.has(Quirk::LOST_DEVICES_HANG))?;
        Some(Self(remote.platform()))
    }

    /// Fails once a server is lost. It sends nothing.
    #[inline(never)]
    pub(crate) fn check(self) -> Result<()> {
        process::check()?;
        let is_lost = |device: &&Device| {
            device.has(Quirk::LOST_DEVICES_HANG) && !matches!(device.available(), Ok(true))
        };
        if LOSS.get().is_none()
            && let Some((index, device)) =
                self.0.root_devices()?.iter().enumerate().find(|(_, device)| is_lost(device))
        {
            let loss = format_err!(
                CommandFailed,
                "the connection to the server of device {index} ({device}) is lost, so this \
                 process can use no remote device any more"
            );
            LOSS.get_or_init(|| loss);
        }
        LOSS.get().map_or(Ok(()), |loss| Err(loss.clone()))
    }

    /// Makes a driver call that waits for a server, if there are `connections`. It would never
    /// return if the server ended, so another thread makes it, and is then left behind.
    ///
    /// After an error `call` may still run, but is never dropped without having run.
    pub(crate) fn round_trip<T: Send + 'static>(
        connections: Option<Self>,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let Some(connections) = connections else { return Ok(call()) };
        let reply = connections.call_on_thread(Box::new(|| Box::new(call())))?;
        Ok(*reply.downcast().expect("the reply is that of `call`"))
    }

    fn call_on_thread(self, call: Box<dyn FnOnce() -> Reply + Send>) -> Result<Reply> {
        let call = ManuallyDrop::new(call);
        self.check()?;
        let ours = Arc::new((Mutex::<Option<thread::Result<Reply>>>::new(None), Condvar::new()));
        let theirs = Arc::clone(&ours);
        let is_in_exit_handler = process::takes_part_in_exit();
        let call_and_reply = move || {
            if is_in_exit_handler {
                process::take_part_in_exit();
            }
            let value = panic::catch_unwind(AssertUnwindSafe(ManuallyDrop::into_inner(call)));
            *theirs.0.lock() = Some(value);
            theirs.1.notify_one();
        };
        // A context may also have a local device, whose compiler then runs on this thread.
        let builder = thread::Builder::new().stack_size(COMPILER_STACK);
        spawn_with(builder, "cl-remote", Box::new(call_and_reply))?;
        let (reply, has_replied) = &*ours;
        loop {
            let mut reply = reply.lock();
            if reply.is_none() {
                reply = reply.wait_timeout(has_replied, Duration::from_millis(50));
            }
            if let Some(value) = reply.take() {
                return Ok(value.unwrap_or_else(|panic| panic::resume_unwind(panic)));
            }
            drop(reply);
            self.check()?;
        }
    }

    /// Whether a [`check`](Self::check) has failed. It calls no driver.
    pub(crate) fn any_was_lost() -> bool {
        LOSS.get().is_some()
    }

    /// Whether a command of a device that is still there can be stuck because another is lost.
    /// The driver gives up the commands of the lost one by itself.
    pub(crate) fn has_several_devices(self) -> bool {
        self.0.root_devices().is_ok_and(|devices| devices.len() > 1)
    }
}
