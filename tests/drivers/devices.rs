//! Listing, choosing and splitting devices.

use std::{collections::HashSet, thread, time::Duration};

use cl::{
    Context, Device, ErrorKind, Extension, Platform, Queue, Settings, Version,
    flags::{DeviceAffinityDomain, DeviceType},
    sys,
};
use cl_tests::{Child, Driver, assert_error, device, require, supported, under_wine};

#[test]
fn handles_lead_back_to_the_same_objects() -> cl::Result<()> {
    let (device, platform) = (device(), device().platform());
    // SAFETY: the handles are live, and root devices have no reference count.
    let (again, adopted, same_platform) = unsafe {
        let raw = device.as_raw();
        (Device::retain_raw(raw)?, Device::from_raw(raw)?, Platform::from_raw(platform.as_raw())?)
    };
    assert_eq!(HashSet::from([device.clone(), again, adopted]).len(), 1);
    assert_eq!(same_platform, platform);
    assert!(Platform::all()?.contains(&platform) && platform.devices()?.contains(&device));
    assert_eq!(device.to_string(), device.name()?.trim());
    Ok(())
}

#[test]
fn the_version_is_that_of_the_version_string() -> cl::Result<()> {
    let device = device();
    if under_wine() {
        assert_eq!(device.version(), Version::V1_2, "that is all that its library exports");
    } else {
        assert!(device.version_string()?.starts_with(&format!("OpenCL {} ", device.version())));
    }
    if device.version() == Version::V1_2 {
        let name = device.name()?;
        let words = [name.as_str(), "CL_DEVICE_SVM_CAPABILITIES", "needs OpenCL 2.0", "OpenCL 1.2"];
        assert_error(device.svm_capabilities(), ErrorKind::Unsupported, &words);
    }
    Ok(())
}

#[test]
fn extensions_are_those_that_are_listed() -> cl::Result<()> {
    let device = device();
    let listed = [device.extensions()?, device.platform().extensions()?].concat();
    for &extension in Extension::ALL.iter().filter(|e| e.minimum_revision().is_none()) {
        let is_listed = listed.iter().any(|name| name == extension.name());
        assert_eq!(device.supports(extension), is_listed, "{extension:?}");
    }
    assert_eq!(device.extension_revision(Extension::ARM_PRINTF), None);
    Ok(())
}

#[test]
fn an_extension_with_old_signatures_is_not_used() {
    require!(Driver::current() == Driver::Pocl3, "only PoCL 3 has the old command buffers");
    let device = device();
    let extension = Extension::from_name("cl_khr_command_buffer").unwrap();
    assert_eq!(device.extension_revision(extension), Some(Version::new(0, 9, 0)));
    assert!(!device.supports(extension));
}

#[test]
fn only_offered_extensions_have_functions() {
    let device = device();
    let functions = device.platform().extension_functions();
    let has_usm = device.supports(Extension::INTEL_UNIFIED_SHARED_MEMORY);
    assert_eq!(functions.clHostMemAllocINTEL.is_some(), has_usm);
    // Loaders find this function for every platform.
    assert_eq!(
        functions.clGetGLContextInfoKHR.is_some(),
        device.supports(Extension::KHR_GL_SHARING)
    );
}

#[test]
fn filters_choose_by_kind_version_and_extension() -> cl::Result<()> {
    let device = device();
    let fits = Device::filter().kind(device.device_type()?).version(device.version());
    assert!(fits.all()?.contains(&device));
    assert_eq!(fits.best()?, device);
    let name = device.to_string();
    for (filter, word) in [
        (Device::filter().kind(DeviceType::CUSTOM), "kind custom"),
        (Device::filter().version(Version::new(9, 0, 0)), "OpenCL 9.0"),
        (Device::filter().extension(Extension::ARM_PRINTF), "cl_arm_printf"),
    ] {
        assert_eq!(filter.all()?, []);
        assert_error(filter.best(), ErrorKind::NotFound, &[word, &name]);
    }
    Ok(())
}

#[test]
fn a_selector_is_a_kind_an_index_or_part_of_a_name() -> cl::Result<()> {
    let device = device();
    let index = Device::all()?.iter().position(|other| *other == device).unwrap();
    let kind = if device.device_type()?.contains(DeviceType::GPU) { "GPU" } else { " cpu " };
    let name = device.to_string().to_uppercase();
    for selector in [&index.to_string(), kind, &name[1..], &device.platform().name()?] {
        assert_eq!(Device::find(selector)?, device, "{selector}");
    }
    assert_error(Device::find("99"), ErrorKind::NotFound, &["\"99\"", "0: "]);
    Ok(())
}

#[test]
fn opencl_device_chooses_among_several() {
    require!(Driver::current() == Driver::Pocl7, "needs two devices");
    Child::new().env("POCL_DEVICES", "cpu cpu").env("OPENCL_DEVICE", "1").run(|| {
        assert_eq!(*Queue::auto()?.device(), Device::all()?[1]);
        Ok(())
    });
}

#[test]
fn opencl_device_that_matches_nothing_lists_the_devices() {
    Child::new().env("OPENCL_DEVICE", "abacus").run(|| {
        let first = format!("0: {}", Device::all()?[0]);
        assert_error(Queue::auto(), ErrorKind::NotFound, &["OPENCL_DEVICE=\"abacus\"", &first]);
        Ok(())
    });
}

#[test]
fn settings_can_ignore_the_environment_once() {
    let child =
        Child::new().env("OPENCL_LIBRARY", "no-such-library.so").env("OPENCL_POOL", "maybe");
    child.env("OPENCL_DEVICE", "abacus").run(|| {
        Settings::new().device("0").apply()?;
        assert_eq!(Device::auto()?, Device::all()?[0]);
        assert_error(Settings::new().apply(), ErrorKind::InvalidInput, &["before the first use"]);
        Ok(())
    });
}

#[test]
fn a_setting_that_makes_no_sense_is_an_error() {
    Child::new().env("OPENCL_POOL", "maybe").run(|| {
        assert_error(Queue::auto(), ErrorKind::InvalidInput, &["OPENCL_POOL", "maybe"]);
        Ok(())
    });
}

#[test]
fn a_device_splits_equally_and_by_counts() -> cl::Result<()> {
    let device = device();
    let units = device.max_compute_units()?;
    let parts = supported!(device.split_equally(1));
    assert_eq!(parts.len(), units as usize);
    let part = device.split_by_counts(&[1])?.remove(0);
    assert_eq!((part.max_compute_units()?, part.parent_device()?), (1, Some(device.clone())));
    assert_eq!(device.parent_device()?, None);

    let queue = Queue::new(&Context::new(&part)?, &part)?;
    drop(part);
    let kernel = queue.context().build("kernel void k(global int *x) { *x = 7; }")?.kernel("k")?;
    let mut x = queue.zeros::<i32>(1)?;
    // SAFETY: one work-item, and one element.
    unsafe { queue.launch(&kernel, 1, (&mut x,))? };
    assert_eq!(queue.download(&x)?, [7]);

    for counts in [&[0][..], &[units, 1], &[u32::MAX, u32::MAX]] {
        assert_error(
            device.split_by_counts(counts),
            ErrorKind::InvalidInput,
            &[&format!("has {units}")],
        );
    }
    assert_error(device.split_equally(0), ErrorKind::InvalidInput, &["[0]"]);
    Ok(())
}

#[test]
fn a_sub_device_counts_its_references() -> cl::Result<()> {
    let part = supported!(device().split_equally(1)).remove(0);
    let before = part.reference_count()?;
    // SAFETY: the handle is live.
    let shared = unsafe { Device::retain_raw(part.as_raw()) }?;
    assert_eq!((&shared, part.reference_count()?), (&part, before + 1));
    // SAFETY: the handle is live, and the new reference is given away.
    let adopted = unsafe {
        sys::clRetainDevice(part.as_raw());
        Device::from_raw(part.as_raw())?
    };
    drop((shared, adopted));
    assert_eq!(part.reference_count()?, before);
    Ok(())
}

#[test]
fn a_device_splits_by_affinity() -> cl::Result<()> {
    let device = device();
    assert_error(
        device.split_by_affinity(DeviceAffinityDomain::all()),
        ErrorKind::Unsupported,
        &[],
    );
    for part in supported!(device.split_by_affinity(DeviceAffinityDomain::NUMA)) {
        assert_eq!(part.parent_device()?.as_ref(), Some(&device));
    }
    Ok(())
}

#[test]
fn timers_advance() -> cl::Result<()> {
    let device = device();
    let before = supported!(device.timers());
    thread::sleep(Duration::from_millis(5));
    let (host, after) = (device.host_timer()?, device.timers()?);
    assert!(host - before.host >= Duration::from_millis(4) && after.host >= host);
    assert!(after.device - before.device >= Duration::from_millis(4));
    Ok(())
}

#[test]
fn a_pci_address_prints_as_the_system_names_it() {
    let address = cl::info::PciAddress { domain: 0, bus: 0x3b, device: 1, function: 2 };
    assert_eq!(address.to_string(), "0000:3b:01.2");
    let address = supported!(device().pci_address());
    assert!(address.bus < 256 && address.device < 32 && address.function < 8, "{address}");
}

#[test]
fn building_works_after_the_compiler_is_unloaded() {
    Child::new().run(|| {
        device().platform().unload_compiler()?;
        let program = cl_tests::queue().context().build("kernel void k(int x) {}")?;
        assert_eq!(program.kernel_names()?, ["k"]);
        Ok(())
    });
}

#[test]
fn sub_devices_can_be_dropped_right_after_their_work() {
    cl_tests::supported!(cl_tests::device().split_by_counts(&[1]));
    // Freed memory is overwritten, so that a late use of it crashes.
    cl_tests::Child::new().env("MALLOC_PERTURB_", "165").run(|| {
        let whole = cl_tests::device();
        for _ in 0..2000 {
            let part = whole.split_by_counts(&[1])?.remove(0);
            cl::Queue::new(&cl::Context::new(&part)?, &part)?.filled(1u8, 64)?;
        }
        Ok(())
    });
}
