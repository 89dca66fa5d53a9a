//! Vendors' queries that no CPU driver answers.

use cl::{ErrorKind, sys};
use cl_tests::{assert_error, device, shim};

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
