//! A device's place on the PCI bus, by whichever query its vendor has.

use std::fmt;

use crate::{
    base::{Extension, Result, optional, sys},
    device::Device,
    driver::Requirement,
};

// NVIDIA's driver answers these, though the registry does not list them.
const PCI_BUS_ID_NV: sys::cl_device_info = 0x4008;
const PCI_SLOT_ID_NV: sys::cl_device_info = 0x4009;
const PCI_DOMAIN_ID_NV: sys::cl_device_info = 0x400A;

/// The first field of AMD's topology, when its last three bytes are a PCI address.
const TOPOLOGY_TYPE_PCIE_AMD: u32 = 1;

/// Where a device is on the PCI bus. It prints as `lspci -D` does: `0000:3b:00.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct PciAddress {
    /// The domain, or 0 where the driver does not say.
    pub domain: u32,
    /// The bus.
    pub bus: u32,
    /// The device on that bus.
    pub device: u32,
    /// The function of that device.
    pub function: u32,
}

impl fmt::Display for PciAddress {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
    }
}

impl Device {
    /// The device's PCI address, from Khronos's query, or else from NVIDIA's or AMD's.
    #[inline]
    pub fn pci_address(&self) -> Result<PciAddress> {
        const KHRONOS: Extension = Extension::KHR_PCI_BUS_INFO;
        const NVIDIA: Extension = Extension::NV_DEVICE_ATTRIBUTE_QUERY;
        const AMD: Extension = Extension::AMD_DEVICE_ATTRIBUTE_QUERY;
        const WHAT: &str = "asking for its PCI address";
        self.support().require(&Requirement::extension(WHAT, &[KHRONOS, NVIDIA, AMD]))?;
        let handle = &self.0.handle;
        if self.supports(KHRONOS) {
            let [domain, bus, device, function]: [u32; 4] =
                handle.ask(sys::CL_DEVICE_PCI_BUS_INFO_KHR)?;
            Ok(PciAddress { domain, bus, device, function })
        } else if self.supports(NVIDIA) {
            let slot: u32 = handle.ask(PCI_SLOT_ID_NV)?;
            Ok(PciAddress {
                domain: optional(handle.ask(PCI_DOMAIN_ID_NV))?.unwrap_or(0),
                bus: handle.ask(PCI_BUS_ID_NV)?,
                device: slot >> 3,
                function: slot & 7,
            })
        } else {
            let [kind, .., last]: [u32; 6] = handle.ask(sys::CL_DEVICE_TOPOLOGY_AMD)?;
            self.support().require_feature(kind == TOPOLOGY_TYPE_PCIE_AMD, WHAT)?;
            let [_, bus, device, function] = last.to_ne_bytes().map(u32::from);
            Ok(PciAddress { domain: 0, bus, device, function })
        }
    }
}
