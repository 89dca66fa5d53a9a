//! Noticing that a device on another machine is lost, for [`Quirk::LOST_DEVICES_HANG`].

use std::{
    sync::{Arc, OnceLock},
    thread,
    time::Duration,
};

use super::{Device, Platform, Quirk};
use crate::{
    base::{Error, Mutex, Result, format_err},
    driver::process,
};

/// It is kept, since the driver reports a device as available again once any server answers at its
/// address, though that knows nothing of the commands and objects from before.
static LOSS: OnceLock<Error> = OnceLock::new();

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

    /// Makes a call that never returns if a server ends during it. Its thread is then left behind.
    #[inline]
    pub(crate) fn call<T: Send + 'static>(
        self,
        call: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T> {
        let (caller, thread) = (thread::current(), thread::Builder::new().stack_size(8 << 20));
        let slot = Arc::new(Mutex::<Option<T>>::new(None));
        let theirs = Arc::clone(&slot);
        let started = thread.spawn(move || {
            let value = call();
            *theirs.lock() = Some(value);
            caller.unpark();
        });
        started.map_err(|error| Error::io("cannot start a thread", &error))?;
        loop {
            if let Some(value) = slot.lock().take() {
                return Ok(value);
            }
            self.check()?;
            thread::park_timeout(Duration::from_millis(50));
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
