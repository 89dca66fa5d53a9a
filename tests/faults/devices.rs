//! Devices that no machine with only CPU drivers has: vendors' queries, and the choice among several.

use std::sync::OnceLock;

use cl::{Device, ErrorKind, sys};
use cl_tests::{Child, Driver, assert_error, device, require, shim, shim::Setup};

const PCI_EXTENSIONS: [&str; 3] =
    ["cl_khr_pci_bus_info", "cl_nv_device_attribute_query", "cl_amd_device_attribute_query"];

fn pci_address_is(expected: &str, extension: &str, replies: &[(u32, &[u8])]) {
    shim::run(|shim| {
        PCI_EXTENSIONS
            .iter()
            .filter(|&&name| name != extension)
            .for_each(|n| shim.hide_extension(n));
        shim.add_extension(extension, [1, 0, 0]);
        replies.iter().for_each(|&(query, bytes)| shim.reply(query, bytes));
        assert_eq!(device().pci_address()?.to_string(), expected);
        Ok(())
    });
}

#[test]
fn a_pci_address_comes_from_any_vendors_query() {
    let [khronos, nvidia, amd] = PCI_EXTENSIONS;
    let info = [1u32, 0x3b, 5, 2];
    pci_address_is(
        "0001:3b:05.2",
        khronos,
        &[(sys::CL_DEVICE_PCI_BUS_INFO_KHR, bytemuck::bytes_of(&info))],
    );

    let [bus, slot, domain] = [0x3bu32, 5 << 3 | 2, 1].map(u32::to_ne_bytes);
    pci_address_is("0001:3b:05.2", nvidia, &[(0x4008, &bus), (0x4009, &slot), (0x400a, &domain)]);

    let topology = [&1u32.to_ne_bytes()[..], &[0; 17], &[0xc1, 5, 2]].concat();
    pci_address_is("0000:c1:05.2", amd, &[(sys::CL_DEVICE_TOPOLOGY_AMD, &topology)]);

    shim::run(|shim| {
        PCI_EXTENSIONS.iter().for_each(|name| shim.hide_extension(name));
        assert_error(device().pci_address(), ErrorKind::Unsupported, &PCI_EXTENSIONS);
        Ok(())
    });
}

#[test]
fn llvmpipe_is_chosen_over_another_device_only_by_name() {
    require!(Driver::current().is_pocl(), "only PoCL can be given two devices");
    Setup::default().child(Child::new().two_devices()).run(|shim| {
        // The first device, which wins among equals, poses as an llvmpipe with many cores.
        let first = OnceLock::new();
        shim.answer_queries(move |call, driver| {
            if call.name() != "clGetDeviceInfo" {
                return driver();
            }
            let is_first = call.arg("device") == *first.get_or_init(|| call.arg("device"));
            match call.arg("param_name") as u32 {
                sys::CL_DEVICE_NAME if is_first => Ok(b"llvmpipe (LLVM 15.0.6)\0".into()),
                sys::CL_DEVICE_MAX_COMPUTE_UNITS if is_first => Ok(4096u32.to_ne_bytes().into()),
                _ => driver(),
            }
        });
        shim.reply(sys::CL_PLATFORM_NAME, "rusticl\0");

        let devices = Device::all()?;
        assert!(devices[0].name()?.starts_with("llvmpipe"));
        assert_eq!(Device::auto()?, devices[1]);
        assert_eq!(Device::find("cpu")?, devices[1]);
        assert_eq!(Device::find("llvmpipe")?, devices[0]);
        Ok(())
    });
}
