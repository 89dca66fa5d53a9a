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

/// The version and extensions that calls on one object may rely on.
#[derive(Clone, Debug)]
pub(crate) struct Support {
    /// The platform's or devices' name, for errors.
    owner: String,
    version: Version,
    usable: ExtensionSet,
    /// Offered, but at a revision whose functions differ from ours.
    outdated: ExtensionSet,
    platform: Platform,
}

impl Support {
    pub(crate) fn new(
        owner: String,
        platform: Platform,
        version: Version,
        offered: &[NameVersion],
    ) -> Self {
        let (mut usable, mut outdated) = (ExtensionSet::EMPTY, ExtensionSet::EMPTY);
        for offer in offered {
            let Some(extension) = Extension::from_name(&offer.name) else { continue };
            let recent = extension.minimum_revision().is_none_or(|least| offer.version >= least);
            if recent { &mut usable } else { &mut outdated }.insert(extension);
        }
        Self { owner, version, usable, outdated, platform }
    }

    /// What all of `devices` have. They are of one platform, and there is at least one.
    pub(crate) fn common(devices: &[Device]) -> Self {
        let mut common = devices[0].support().clone();
        for other in devices[1..].iter().map(Device::support) {
            common.owner = format!("{} with {}", common.owner, other.owner);
            common.version = common.version.min(other.version);
            common.usable.intersect(&other.usable);
            common.outdated.intersect(&other.outdated);
        }
        common
    }

    /// The lowest of the platform's version, the device's, and what the library exports.
    #[inline]
    pub(crate) fn version(&self) -> Version {
        self.version
    }

    #[inline]
    pub(crate) fn has(&self, extension: Extension) -> bool {
        self.usable.contains(extension)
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

    /// "*device* does not support *what*", for a feature that no version or extension implies.
    #[cold]
    pub(crate) fn unsupported(&self, what: impl fmt::Display) -> Error {
        format_err!(Unsupported, "{} does not support {what}", self.owner)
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
        for &extension in needs.extensions.iter().filter(|&&e| self.outdated.contains(e)) {
            if let Some(least) = extension.minimum_revision() {
                _ = write!(text, "; its {} is older than revision {least:#}", extension.name());
            }
        }
        self.unsupported(text)
    }
}

/// The version in a platform's or device's version string. The numeric query is not used, since
/// a driver has been seen to answer it with a higher version than it has.
pub(crate) fn reported_version(version_string: &str) -> Version {
    Version::from_version_string(version_string).unwrap_or(Version::V1_0)
}

/// The extensions in the list `names`, each with its revision, or with 0.0 where that is unknown.
pub(crate) fn offers(
    version: Version,
    names: &str,
    ask_revisions: impl FnOnce() -> Result<Vec<NameVersion>>,
) -> Result<Vec<NameVersion>> {
    let names = names.split_whitespace();
    let has_revisions = version >= Version::V3_0
        || names.clone().any(|name| name == Extension::KHR_EXTENDED_VERSIONING.name());
    let mut offers =
        if has_revisions { optional(ask_revisions())?.unwrap_or_default() } else { vec![] };
    for name in names {
        if !offers.iter().any(|offer| offer.name == name) {
            offers.push(NameVersion { name: name.into(), version: Version::new(0, 0, 0) });
        }
    }
    Ok(offers)
}

#[derive(Clone, Debug)]
struct ExtensionSet([u64; Extension::COUNT.div_ceil(64)]);

impl ExtensionSet {
    const EMPTY: Self = Self([0; Extension::COUNT.div_ceil(64)]);

    fn insert(&mut self, extension: Extension) {
        self.0[extension.index() / 64] |= 1 << (extension.index() % 64);
    }

    #[inline]
    fn contains(&self, extension: Extension) -> bool {
        self.0[extension.index() / 64] & (1 << (extension.index() % 64)) != 0
    }

    fn intersect(&mut self, other: &Self) {
        for word in 0..self.0.len() {
            self.0[word] &= other.0[word];
        }
    }
}
