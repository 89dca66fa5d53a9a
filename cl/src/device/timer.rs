//! The clocks that relate profiling times to the host's.

use std::time::Duration;

use crate::{
    base::{Result, flags::DeviceType},
    device::{Device, Quirk},
    driver,
};

/// The device's clock and the host's, read at the same moment. Each has an origin of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Timers {
    /// The clock of events' profiling times.
    pub device: Duration,
    /// The clock of [`Device::host_timer`].
    pub host: Duration,
}

impl Device {
    /// What a reply of `clGetEventProfilingInfo` stands for.
    pub(crate) fn profiling_time(&self, reply: u64) -> Duration {
        let time = Duration::from_nanos(reply);
        if self.has(Quirk::TIMES_ARE_TICKS) && self.features().kind == DeviceType::GPU {
            // A tick is 125/3 ns. Even the largest reply is far from overflowing.
            return time * 125 / 3;
        }
        time
    }

    /// Reads the device's clock and the host's together.
    #[doc(alias = "clGetDeviceAndHostTimer")]
    #[inline]
    pub fn timers(&self) -> Result<Timers> {
        self.require_timers()?;
        let (mut device, mut host) = (0, 0);
        // SAFETY: the platform has timers.
        unsafe { driver::get_device_and_host_timer(self.raw(), &raw mut device, &raw mut host) }?;
        Ok(Timers { device: Duration::from_nanos(device), host: Duration::from_nanos(host) })
    }

    /// Reads the host's clock as the driver sees it, which is quicker than [`timers`](Self::timers).
    #[doc(alias = "clGetHostTimer")]
    #[inline]
    pub fn host_timer(&self) -> Result<Duration> {
        self.require_timers()?;
        let mut host = 0;
        // SAFETY: the platform has timers.
        unsafe { driver::get_host_timer(self.raw(), &raw mut host) }?;
        Ok(Duration::from_nanos(host))
    }

    #[inline]
    fn require_timers(&self) -> Result<()> {
        const WHAT: &str = "device and host timers";
        self.support().require(&driver::GET_HOST_TIMER.named(WHAT))?;
        let has_timers =
            self.platform().host_timer_resolution()? != 0 && !self.has(Quirk::LACKS_TIMERS);
        self.support().require_feature(has_timers, WHAT)
    }
}
