//! Making a context.

use std::{ptr, sync::Arc};

use super::Context;
use crate::{
    base::{
        Result, bail, debug_as, ensure,
        sys::{self, cl_context_properties},
    },
    device::{Connections, Device, Platform, Quirk},
    driver::{self, Raw, Reference, Requirement},
    runtime::{ContextState, ErrorHandler, OnError},
};

/// The options of a new [`Context`]. See [`Context::builder`].
///
/// ```
/// # use cl::prelude::*;
/// let devices = Device::auto()?.platform().devices()?;
/// let context = Context::builder(&devices).on_error(|text| eprintln!("OpenCL: {text}")).build()?;
/// assert_eq!(context.devices(), devices);
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
#[derive(Clone)]
pub struct ContextBuilder {
    devices: Vec<Device>,
    properties: Vec<[cl_context_properties; 2]>,
    needs: Vec<Requirement>,
    on_error: Option<OnError>,
}

impl ContextBuilder {
    pub(super) fn new<'a>(listed: impl IntoIterator<Item = &'a Device>) -> Self {
        let mut devices = Vec::new();
        for device in listed {
            if !devices.contains(device) {
                devices.push(device.clone());
            }
        }
        Self { devices, properties: vec![], needs: vec![], on_error: None }
    }

    /// Runs `closure`, on a thread of ours, with the text of each error that the driver reports.
    pub fn on_error(mut self, closure: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_error = Some(Arc::new(closure));
        self
    }

    /// Says whether the program, and not the driver, synchronizes with another graphics API.
    #[doc(alias = "CL_CONTEXT_INTEROP_USER_SYNC")]
    #[inline]
    pub fn interop_user_sync(self, user_syncs: bool) -> Self {
        self.property(sys::CL_CONTEXT_INTEROP_USER_SYNC as _, user_syncs.into())
    }

    /// Sets a property by number, such as a Direct3D device to share with.
    ///
    /// # Safety
    /// The devices know `name`, and `value` is what its specification asks. Whatever it points to
    /// outlives the context.
    #[inline]
    pub unsafe fn raw_property(
        self,
        name: cl_context_properties,
        value: cl_context_properties,
    ) -> Self {
        self.property(name, value)
    }

    #[inline]
    pub(crate) fn property(
        mut self,
        name: cl_context_properties,
        value: cl_context_properties,
    ) -> Self {
        self.properties.retain(|[earlier, _]| *earlier != name);
        self.properties.push([name, value]);
        self
    }

    /// Makes [`build`](Self::build) fail unless every device meets `needs`.
    pub(crate) fn requiring(mut self, needs: Requirement) -> Self {
        self.needs.push(needs);
        self
    }

    /// Makes the context.
    pub fn build(&self) -> Result<Context> {
        let platform = self.check_devices()?.platform();
        let _signal_handler = driver::signals::SavedSignalHandler::save();
        let (properties, devices) = (self.property_list(platform), self.devices.clone());
        let handler = self.on_error.clone().map(ErrorHandler::new);
        let callback = handler.as_ref().map(|_| ErrorHandler::callback as _);
        let key = Raw(handler.as_ref().map_or(ptr::null_mut(), ErrorHandler::user_data));
        let members = devices.clone();
        // SAFETY: the list ends in zero, the devices are valid, and the callback takes a key. The new
        // context's one reference is ours.
        let reference = Connections::round_trip(Connections::of(&devices), move || unsafe {
            let (list, ids) = (properties.as_ptr(), Device::handles(&members));
            driver::create_context(list, ids.len() as u32, ids.as_ptr(), callback, key.get())
                .map(|raw| Reference::adopt(raw))
        })??;
        let context = Context::of(&ContextState::register(reference, devices, handler));
        for device in &self.devices {
            context.state().keep_sub_device(device)?;
        }
        Ok(context)
    }

    /// The properties, as C takes them.
    fn property_list(&self, platform: Platform) -> Vec<cl_context_properties> {
        let mut list = vec![];
        // Without another API to synchronize with, that property has no effect.
        let is_refused = matches!(self.properties[..], [[sys::CL_CONTEXT_INTEROP_USER_SYNC, _]])
            && self.devices[0].has(Quirk::REFUSES_LONE_USER_SYNC);
        for property in &self.properties {
            if !is_refused && property[0] != sys::CL_CONTEXT_PLATFORM {
                list.extend_from_slice(property);
            }
        }
        list.extend([sys::CL_CONTEXT_PLATFORM, platform.raw() as _, 0]);
        list
    }

    /// Returns the first device.
    fn check_devices(&self) -> Result<&Device> {
        let Some(first) = self.devices.first() else {
            bail!(InvalidInput, "a context needs a device")
        };
        for device in &self.devices {
            ensure!(
                device.platform() == first.platform(),
                InvalidInput,
                "{first} and {device} are of different platforms, so each needs a context of its own"
            );
            for needs in &self.needs {
                device.support().require(needs)?;
            }
        }
        check_can_share_context(&self.devices).map(|()| first)
    }
}

/// Refuses a device whose waits would return while its commands still wait for another device's.
pub(super) fn check_can_share_context(devices: &[Device]) -> Result<()> {
    let find = |is_early| devices.iter().find(|it| it.has(Quirk::WAITS_RETURN_EARLY) == is_early);
    let (Some(early), Some(other)) = (find(true), find(false)) else { return Ok(()) };
    Err(early.support().unsupported(format_args!(
        "sharing a context with {other}, since {} would not wait for that device's commands; \
         give each a context of its own",
        early.platform().label()
    )))
}

debug_as!(ContextBuilder, |builder| { devices: builder.devices, properties: builder.properties });
