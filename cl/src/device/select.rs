//! Listing devices, and choosing one.

use std::fmt::{self, Write};

use crate::{
    base::{
        Error, ErrorKind, Extension, Result, Version, flags::DeviceType, optional, settings, sys,
    },
    device::{Device, Platform, Quirk},
};

const KINDS: [(&str, DeviceType); 4] = [
    ("cpu", DeviceType::CPU),
    ("gpu", DeviceType::GPU),
    ("accelerator", DeviceType::ACCELERATOR),
    ("custom", DeviceType::CUSTOM),
];

impl Device {
    /// The devices of all platforms. A platform that fails does not hide the others' devices.
    pub fn all() -> Result<Vec<Self>> {
        let (mut devices, mut shortage) = (Vec::new(), None);
        for platform in &Platform::all()? {
            match platform.root_devices() {
                Ok(own) => devices.extend_from_slice(own),
                Err(error) if error.is_shortage() => shortage = shortage.or(Some(error)),
                Err(_) => {}
            }
        }
        match shortage {
            Some(shortage) if devices.is_empty() => Err(shortage),
            _ => Ok(devices),
        }
    }

    /// The most capable usable device: a GPU before a CPU, whatever the platforms' order.
    /// Mesa's llvmpipe comes after other CPU drivers, since it ends a kernel's long loops early.
    ///
    /// `OPENCL_DEVICE` overrides the choice, with a selector as [`find`](Self::find) takes.
    pub fn auto() -> Result<Self> {
        Self::filter().best()
    }

    /// The most capable device that `selector` names.
    ///
    /// It is a kind (`gpu`, `cpu`, `accelerator` or `custom`), an index into [`all`](Self::all),
    /// or part of a device's or a platform's name. Case does not matter.
    #[inline]
    pub fn find(selector: &str) -> Result<Self> {
        Self::filter().choose(Some(selector), "")
    }

    /// Starts a search by kind, version and extension.
    pub fn filter() -> DeviceFilter {
        DeviceFilter::default()
    }
}

/// What a program needs of a device.
///
/// ```
/// use cl::{Device, Extension, Version};
/// let device = Device::filter()
///     .version(Version::V1_2)
///     .extension(Extension::KHR_BYTE_ADDRESSABLE_STORE)
///     .best()?;
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceFilter {
    kind: Option<DeviceType>,
    version: Option<Version>,
    extensions: Vec<Extension>,
}

impl DeviceFilter {
    /// Only devices of one of these kinds.
    pub fn kind(self, kind: DeviceType) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Only devices with this version of OpenCL, or a later one.
    pub fn version(self, version: Version) -> Self {
        Self { version: Some(version), ..self }
    }

    /// Only devices with this extension, and any that were asked for before.
    #[inline]
    pub fn extension(mut self, extension: Extension) -> Self {
        self.extensions.push(extension);
        self
    }

    /// Whether `device` passes.
    #[must_use]
    pub fn matches(&self, device: &Device) -> bool {
        self.kind.is_none_or(|kind| device.features().kind.intersects(kind))
            && self.version.is_none_or(|version| device.version() >= version)
            && self.extensions.iter().all(|&extension| device.supports(extension))
    }

    /// Every device that passes.
    #[inline]
    pub fn all(&self) -> Result<Vec<Device>> {
        Ok(Device::all()?.into_iter().filter(|device| self.matches(device)).collect())
    }

    /// The most capable usable device that passes, of those that `OPENCL_DEVICE` names.
    pub fn best(&self) -> Result<Device> {
        self.choose(settings::get().device.as_deref(), "OPENCL_DEVICE=")
    }

    /// `origin` says in an error where the selector came from.
    fn choose(&self, selector: Option<&str>, origin: &str) -> Result<Device> {
        let devices = Device::all()?;
        let mut best = None;
        for (index, device) in devices.iter().enumerate() {
            if selector.is_some_and(|selector| !is_selected(&devices, index, selector)) {
                continue;
            }
            if self.matches(device) && is_available(device)? {
                let capability = capability(device)?;
                if best.is_none_or(|(highest, _)| capability > highest) {
                    best = Some((capability, device));
                }
            }
        }
        match best {
            Some((_, device)) => Ok(device.clone()),
            None => Err(not_found(&devices, &self.conditions(selector, origin))),
        }
    }

    /// What was asked for, in words.
    fn conditions(&self, selector: Option<&str>, origin: &str) -> Vec<String> {
        let mut conditions = Vec::new();
        conditions.extend(selector.map(|selector| format!("{origin}{selector:?}")));
        conditions.extend(self.kind.map(|kind| format!("kind {}", kind_names(kind))));
        conditions.extend(self.version.map(|version| format!("OpenCL {version} or later")));
        conditions.extend(self.extensions.iter().map(Extension::to_string));
        conditions
    }
}

/// Whether `selector` names the device at `index`.
fn is_selected(devices: &[Device], index: usize, selector: &str) -> bool {
    let (device, selector) = (&devices[index], selector.trim().to_lowercase());
    let in_name = |name: &str| name.to_lowercase().contains(&selector);
    if let Some(&(_, kind)) = KINDS.iter().find(|(name, _)| *name == selector) {
        device.features().kind.intersects(kind)
    } else if let Ok(number @ ..100) = selector.parse::<usize>() {
        // A longer number, such as 4090, is part of a name.
        index == number
    } else if devices.iter().any(|device| in_name(device.label())) {
        in_name(device.label())
    } else {
        in_name(device.platform().label())
    }
}

fn is_available(device: &Device) -> Result<bool> {
    Ok(optional(device.available())? == Some(true))
}

/// Kinds of device, from the least wanted to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    /// A custom device, or a simulator, which claims to be of every kind.
    Special,
    /// Some correct kernels give wrong results on it.
    Unreliable,
    Cpu,
    Accelerator,
    IntegratedGpu,
    DiscreteGpu,
}

/// A key that is greater for the device that most programs would rather have.
fn capability(device: &Device) -> Result<impl Ord + Copy> {
    let is = |kind| device.features().kind.contains(kind);
    let class = match (is(DeviceType::GPU), is(DeviceType::CPU)) {
        _ if device.has(Quirk::CUTS_LOOPS_SHORT) => Class::Unreliable,
        (true, false) if device.features().own_memory => Class::DiscreteGpu,
        (true, false) => Class::IntegratedGpu,
        (false, false) if is(DeviceType::ACCELERATOR) => Class::Accelerator,
        (false, true) => Class::Cpu,
        _ => Class::Special,
    };
    let compiles =
        device.version() >= Version::V1_2 && optional(device.compiler_available())? == Some(true);
    let units = u64::from(optional(device.max_compute_units())?.unwrap_or(0));
    let clock = u64::from(optional(device.max_clock_frequency())?.unwrap_or(0).max(1));
    Ok((compiles, class, units * clock, device.limits().global_mem))
}

fn kind_names(kind: DeviceType) -> impl fmt::Display {
    let names = KINDS.iter().filter(|&&(_, one)| kind.contains(one)).map(|&(name, _)| name);
    names.collect::<Vec<_>>().join("/")
}

#[cold]
fn not_found(devices: &[Device], wanted: &[String]) -> Error {
    let (kind, mut text) = match (devices, wanted) {
        ([], _) => (ErrorKind::NoDriver, format!("no OpenCL device found. {}", sys::DRIVER_ADVICE)),
        (_, []) => (ErrorKind::NotFound, "no OpenCL device is available. There are:".into()),
        _ => (ErrorKind::NotFound, format!("no device matches {}. There are:", wanted.join(", "))),
    };
    for (index, device) in devices.iter().enumerate() {
        let (kinds, platform) = (kind_names(device.features().kind), device.platform());
        let version = device.version();
        let state = if is_available(device).unwrap_or(false) { "" } else { ", unavailable" };
        _ = write!(text, "\n  {index}: {device} ({kinds}, OpenCL {version}, {platform}{state})");
    }
    for platform in Platform::all().unwrap_or_default() {
        match platform.root_devices() {
            Ok([]) => _ = write!(text, "\n  {platform} has no devices"),
            Ok(_) => {}
            Err(error) => _ = write!(text, "\n  {platform} cannot list its devices: {error}"),
        }
    }
    Error::new(kind, text)
}
