//! What a platform, a device or a context offers.
//!
//! A loader crashes when it is asked for a function that the driver lacks. So every call past
//! OpenCL 1.2 is first checked here, against what the driver reported.

use std::fmt::{self, Write};

use crate::{
    base::{Error, Extension, NameVersion, Result, Version, format_err, optional, sys},
    device::{Device, Platform},
    driver::Requirement,
};

pub(super) const UNKNOWN_REVISION: Version = Version::new(0, 0, 0);

/// The version and extensions that calls on one object may rely on.
#[derive(Clone, Debug)]
pub(crate) struct Support {
    /// That of the platform, the device, or a context's devices.
    pub(super) name: String,
    version: Version,
    /// For each extension that is offered, its revision, or 0.0 where that is unknown.
    revisions: [Option<Version>; Extension::COUNT],
    platform: Platform,
}

impl Support {
    /// Offers nothing beyond OpenCL 1.0.
    pub(super) fn none(name: String, platform: Platform) -> Self {
        Self { name, version: Version::V1_0, revisions: [None; Extension::COUNT], platform }
    }

    /// From a platform's or device's version string and list of extensions. The numeric query for
    /// the version is not used, since a driver has been seen to answer it with too high a one.
    pub(super) fn reported(
        name: String,
        platform: Platform,
        version_string: &str,
        extensions: &str,
        ask_revisions: &dyn Fn() -> Result<Vec<NameVersion>>,
    ) -> Result<Self> {
        let mut support = Self::none(name, platform);
        let version = Version::from_version_string(version_string).unwrap_or(Version::V1_0);
        support.version = platform.library_limit().map_or(version, |limit| limit.min(version));
        for name in extensions.split_whitespace() {
            support.add(name, UNKNOWN_REVISION);
        }
        if version >= Version::V3_0 || support.has(Extension::KHR_EXTENDED_VERSIONING) {
            for offer in &optional(ask_revisions())?.unwrap_or_default() {
                // Wine hides the extensions whose functions it lacks, but only from the string.
                if extensions.split_whitespace().any(|name| name == offer.name) {
                    support.add(&offer.name, offer.version);
                }
            }
        }
        Ok(support)
    }

    fn add(&mut self, name: &str, revision: Version) {
        if let Some(extension) = Extension::from_name(name) {
            self.revisions[extension.index()] = Some(revision);
        }
    }

    /// A device has its platform's extensions too, and at most its platform's version.
    pub(super) fn combine_with_platform(&mut self) {
        let platform = self.platform.support();
        self.version = self.version.min(platform.version);
        for index in 0..Extension::COUNT {
            self.revisions[index] = self.revisions[index].or(platform.revisions[index]);
        }
    }

    /// What all of `devices` have. They are of one platform, and there is at least one.
    pub(crate) fn common(devices: &[Device]) -> Self {
        let mut common = devices[0].support().clone();
        for other in devices[1..].iter().map(Device::support) {
            common.name = format!("{} with {}", common.name, other.name);
            common.version = common.version.min(other.version);
            for index in 0..Extension::COUNT {
                common.revisions[index] = common.revisions[index].min(other.revisions[index]);
            }
        }
        common
    }

    /// The lowest of the platform's version, the device's, and what the library exports.
    #[inline]
    pub(crate) fn version(&self) -> Version {
        self.version
    }

    /// An older revision than the minimum does not count, since its functions differ from ours.
    #[inline]
    pub(crate) fn has(&self, extension: Extension) -> bool {
        let revision = self.revision(extension);
        revision.is_some() && revision >= extension.minimum_revision()
    }

    #[inline]
    pub(super) fn revision(&self, extension: Extension) -> Option<Version> {
        self.revisions[extension.index()]
    }

    pub(crate) fn platform(&self) -> Platform {
        self.platform
    }

    pub(crate) fn functions(&self) -> &'static sys::ExtensionFunctions {
        self.platform.extension_functions()
    }

    #[inline]
    pub(crate) fn meets(&self, needs: &Requirement) -> bool {
        needs.version.map_or(needs.extensions.is_empty(), |least| self.version >= least)
            || needs.extensions.iter().any(|&extension| self.has(extension))
    }

    #[inline]
    pub(crate) fn require(&self, needs: &Requirement) -> Result<()> {
        if self.meets(needs) { Ok(()) } else { Err(self.unmet(needs)) }
    }

    /// [`require`](Self::require), for a feature that no version or extension implies.
    #[inline]
    pub(crate) fn require_feature(&self, is_offered: bool, what: impl fmt::Display) -> Result<()> {
        if is_offered { Ok(()) } else { Err(self.unsupported(what)) }
    }

    /// "*device* does not support *what*".
    #[cold]
    pub(crate) fn unsupported(&self, what: impl fmt::Display) -> Error {
        format_err!(Unsupported, "{} does not support {what}", self.name)
    }

    #[cold]
    fn unmet(&self, needs: &Requirement) -> Error {
        let mut choices = Vec::from_iter(needs.version.map(|version| format!("OpenCL {version}")));
        for extension in needs.extensions {
            choices.push(extension.name().to_owned());
        }
        let mut text = format!("{}, which needs {}", needs.what, choices.join(" or "));
        if needs.version.is_some() {
            _ = write!(text, "; it offers OpenCL {}", self.version);
            if Some(self.version) == self.platform.library_limit() {
                text.push_str(", the most that the loaded OpenCL library exports");
            }
        }
        for &extension in needs.extensions.iter().filter(|&&e| self.revision(e).is_some()) {
            if let Some(least) = extension.minimum_revision() {
                _ = write!(text, "; its {} is older than revision {least:#}", extension.name());
            }
        }
        self.unsupported(text)
    }
}
