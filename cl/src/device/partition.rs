//! Sub-devices.

use super::Handle;
use crate::{
    base::{ErrorCode, Result, bail, flags::DeviceAffinityDomain, sys, try_map},
    device::Device,
    driver::{self, Raw, Reference, info},
};

impl Device {
    /// Splits the device into as many sub-devices of `units` compute units as fit.
    ///
    /// ```
    /// # let device = cl::Device::auto()?;
    /// if let Ok(cores) = device.split_equally(1) {
    ///     assert_eq!(cores[0].parent_device()?, Some(device));
    /// }
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "clCreateSubDevices", alias = "CL_DEVICE_PARTITION_EQUALLY")]
    #[inline]
    pub fn split_equally(&self, units: u32) -> Result<Vec<Self>> {
        let scheme = self.scheme(sys::CL_DEVICE_PARTITION_EQUALLY as _, "into equal parts")?;
        self.check_counts(&[units])?;
        self.split(&[scheme, units as _, 0])
    }

    /// Splits off one sub-device for each of `counts`, with that many compute units.
    #[doc(alias = "CL_DEVICE_PARTITION_BY_COUNTS")]
    #[inline]
    pub fn split_by_counts(&self, counts: &[u32]) -> Result<Vec<Self>> {
        let scheme = self.scheme(sys::CL_DEVICE_PARTITION_BY_COUNTS as _, "by counts")?;
        if counts.is_empty() {
            return Ok(vec![]);
        }
        self.check_counts(counts)?;
        let mut properties = vec![scheme];
        properties.extend(counts.iter().map(|&count| count as sys::cl_device_partition_property));
        // One zero ends the counts, and one the properties.
        properties.extend([0, 0]);
        self.split(&properties)
    }

    /// Splits the device into parts that share a NUMA node or a level of cache.
    #[doc(alias = "CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN")]
    #[inline]
    pub fn split_by_affinity(&self, domain: DeviceAffinityDomain) -> Result<Vec<Self>> {
        let scheme =
            self.scheme(sys::CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN as _, "by affinity")?;
        let offered = self.partition_affinity_domain()?;
        let is_offered = domain.bits().count_ones() == 1 && offered.contains(domain);
        let what = format!("splitting by {domain:?}; it can split by one of {offered:?}");
        self.support().require_feature(is_offered, what)?;
        self.split(&[scheme, domain.bits() as _, 0])
    }

    /// `scheme`, if the device offers it. A driver that offers none may lack the function.
    #[inline]
    fn scheme(&self, scheme: isize, how: &str) -> Result<isize> {
        self.support().require(&driver::CREATE_SUB_DEVICES.named("sub-devices"))?;
        let offered: Vec<isize> = self.0.handle.ask(sys::CL_DEVICE_PARTITION_PROPERTIES)?;
        self.support().require_feature(offered.contains(&scheme), format!("being split {how}"))?;
        Ok(scheme)
    }

    #[inline]
    fn check_counts(&self, counts: &[u32]) -> Result<()> {
        let (units, most) = (self.max_compute_units()?, self.partition_max_sub_devices()?);
        let total: u64 = counts.iter().copied().map(u64::from).sum();
        if counts.contains(&0) || total > units.into() || counts.len() > most as usize {
            bail!(
                InvalidInput,
                "cannot split {self} into parts of {counts:?} compute units: it has {units}, for \
                 at most {most} sub-devices of at least 1 each"
            );
        }
        Ok(())
    }

    #[inline]
    fn split(&self, properties: &[sys::cl_device_partition_property]) -> Result<Vec<Self>> {
        // SAFETY: the device offers this scheme, the properties end in zero, and the list has
        // room for `room` handles.
        let create = |room, list, count| unsafe {
            driver::create_sub_devices(self.raw(), properties.as_ptr(), room, list, count)
        };
        let parts = info::handles(ErrorCode::DEVICE_NOT_FOUND, create)?;
        // SAFETY: each new reference is ours. All are owned before any can fail, so that none leaks.
        let own = |raw| Handle { raw: Raw(raw), reference: Some(unsafe { Reference::adopt(raw) }) };
        let parts: Vec<_> = parts.into_iter().map(own).collect();
        try_map(parts, |handle| Self::describe(handle, self.platform()))
    }
}
