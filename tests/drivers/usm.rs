//! Intel's unified shared memory.

use std::{env, fs, path::PathBuf};

use cl::{
    ErrorKind, Extension, Platform,
    enums::UnifiedSharedMemoryTypeIntel as Type,
    prelude::*,
    sys,
    usm::{DeviceUsm, HostUsm, SharedUsm, UsmPointer},
};
use cl_tests::{Child, Driver, assert_error, queue, require, supported};

use crate::svm::{SOURCE, check_view_alignment, exercise, walk};

#[test]
fn each_kind_is_allocated_exactly_where_the_device_reports_it() {
    let queue = queue();
    for result in [
        HostUsm::<u8>::zeros(&queue, 4).map(drop),
        DeviceUsm::<u8>::zeros(&queue, 4).map(drop),
        SharedUsm::<u8>::zeros(&queue, 4).map(drop),
        UsmPointer::new(queue.context(), &0).size().map(drop),
    ] {
        if queue.device().supports(Extension::INTEL_UNIFIED_SHARED_MEMORY) {
            result.unwrap();
        } else {
            assert_error(result, ErrorKind::Unsupported, &["cl_intel_unified_shared_memory"]);
        }
    }
}

#[test]
fn each_kind_serves_every_command() -> cl::Result<()> {
    let queue = queue();
    exercise(&queue, supported!(HostUsm::zeros(&queue, 1000)), HostUsm::zeros(&queue, 1000)?)?;
    exercise(&queue, DeviceUsm::zeros(&queue, 1000)?, DeviceUsm::zeros(&queue, 1000)?)?;
    exercise(&queue, SharedUsm::zeros(&queue, 1000)?, SharedUsm::zeros(&queue, 1000)?)
}

/// Takes data through all three kinds and a kernel, and gives the memory that it ends in.
fn relay(queue: &Queue, amount: i32) -> cl::Result<SharedUsm<i32>> {
    let mut host = HostUsm::zeros(queue, 3)?;
    let (mut device, mut shared) = (DeviceUsm::zeros(queue, 3)?, SharedUsm::zeros(queue, 3)?);
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    host.host_mut()?.copy_from_slice(&[1, 2, 3]);
    queue.copy(&host, &mut device)?;
    // SAFETY: one work-item for each element.
    unsafe { queue.launch(&add, 3, (&mut device, amount))? };
    queue.copy(&device, &mut shared)?;
    Ok(shared)
}

#[test]
fn data_passes_between_the_kinds_and_is_never_mapped() -> cl::Result<()> {
    let queue = queue();
    let shared = supported!(relay(&queue, 10));
    assert_eq!(*shared.host()?, [11, 12, 13]);
    assert_error(queue.map(&shared), ErrorKind::Access, &["host()"]);
    assert!(SharedUsm::<u8>::zeros(&queue, 0)?.host()?.is_empty());
    Ok(())
}

#[test]
fn the_queries_know_first_interior_and_unknown_pointers() -> cl::Result<()> {
    let queue = queue();
    let host = supported!(HostUsm::<u32>::zeros(&queue, 10));
    let (device, shared) = (DeviceUsm::zeros(&queue, 10)?, SharedUsm::zeros(&queue, 10)?);
    assert_eq!(device.pointer().allocation_type()?, Type::DEVICE);
    for (kind, first) in [
        (Type::HOST, host.as_raw()),
        (Type::DEVICE, device.as_raw()),
        (Type::SHARED, shared.as_raw()),
    ] {
        for offset in [0, 9] {
            let pointer = UsmPointer::new(queue.context(), first.wrapping_add(offset));
            assert_eq!(pointer.allocation_type()?, kind);
            assert_eq!((pointer.base_ptr()?, pointer.size()?), (first.cast(), 40));
            assert!(pointer.flags()?.is_empty());
            // PoCL names a device for host memory too.
            if kind != Type::HOST || !Driver::current().is_pocl() {
                let owner = (kind != Type::HOST).then(|| queue.device().clone());
                assert_eq!(pointer.device()?, owner);
            }
        }
    }
    let unknown = UsmPointer::new(queue.context(), &0u32);
    assert_eq!((unknown.allocation_type()?, unknown.size()?), (Type::UNKNOWN, 0));
    assert!(unknown.base_ptr()?.is_null() && unknown.flags()?.is_empty());
    assert_eq!(unknown.device()?, None);
    Ok(())
}

#[test]
fn alignment_and_properties_reach_the_driver() -> cl::Result<()> {
    let queue = queue();
    let host = supported!(HostUsm::builder(&queue).alignment(128).write_combined().upload(&[1u8]));
    assert_eq!(host.as_raw().addr() % 128, 0);
    assert_eq!(host.pointer().flags()?.bits(), sys::CL_MEM_ALLOC_WRITE_COMBINED_INTEL);
    let shared = SharedUsm::builder(&queue).starting_on_host().starting_on_device().filled(2, 2)?;
    // Intel's CPU driver takes no placement.
    let placed = Driver::current() != Driver::Intel;
    let flags = if placed { sys::CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL } else { 0 };
    assert_eq!(shared.pointer().flags()?.bits(), flags);
    assert_eq!(*shared.host()?, [2, 2]);
    Ok(())
}

#[test]
fn migration_and_advice_keep_the_contents() -> cl::Result<()> {
    let queue = queue();
    let shared = supported!(SharedUsm::upload(&queue, &[1, 2, 3]));
    queue.migrate(&shared)?;
    queue.submit(cmd::migrate(&shared.slice(1..)?).to_host())?;
    // SAFETY: none of the drivers here changes memory on advice.
    let advise =
        |memory: cl::MemoryUse<'_>, advice| queue.enqueue(unsafe { cmd::advise(memory, advice) });
    advise((&shared).into(), 1)?.wait()?;
    assert_eq!(*shared.host()?, [1, 2, 3]);
    let buffer = queue.zeros::<u8>(1)?;
    assert_error(advise((&buffer).into(), 0), ErrorKind::InvalidInput, &["a buffer"]);
    Ok(())
}

#[test]
fn a_kernel_follows_links_between_allocations() -> cl::Result<()> {
    let queue = queue();
    let tail = supported!(DeviceUsm::zeros(&queue, 2));
    let first = tail.device_ptr();
    walk(&queue, SharedUsm::zeros(&queue, 1)?, tail, first)
}

#[test]
fn device_memory_is_refused_on_another_device() {
    require!(Driver::current() == Driver::Pocl7, "only PoCL 7 has USM and two devices");
    Child::new().env("POCL_DEVICES", "cpu cpu").run(|| {
        let devices = Device::all()?;
        let context = Context::builder(&devices).build()?;
        let (home, away) = (Queue::new(&context, &devices[0])?, Queue::new(&context, &devices[1])?);
        let mut usm = DeviceUsm::upload(&home, &[1, 2])?;
        let add = context.build(SOURCE)?.kernel("add")?;
        assert_error(away.fill(&mut usm, 0), ErrorKind::Access, &["another device"]);
        assert_error(away.download(&usm), ErrorKind::Access, &["another device"]);
        // SAFETY: one work-item for each element.
        let launched = unsafe { away.launch(&add, 2, (&mut usm, 1)) };
        assert_error(launched, ErrorKind::Access, &["another device"]);

        let mut host = HostUsm::zeros(&home, 2)?;
        home.copy(&usm, &mut host)?;
        // SAFETY: as above.
        unsafe { away.launch(&add, 2, (&mut host, 1))? };
        assert_eq!(*host.host()?, [2, 3]);
        Ok(())
    });
}

/// The `.icd` files of the two drivers with USM that `cargo xtask install` puts in conda prefixes.
fn usm_drivers() -> Option<Vec<PathBuf>> {
    let prefixes = PathBuf::from(env::var_os("CL_PREFIXES")?);
    let files = |prefix: &str| fs::read_dir(prefixes.join(prefix).join("etc/OpenCL/vendors")).ok();
    Some(files("pocl")?.chain(files("intel")?).map(|file| file.unwrap().path()).collect())
}

#[test]
fn one_process_uses_usm_on_pocl_and_on_intel() {
    require!(cfg!(target_os = "linux"), "it loads two of Linux's drivers");
    let both = tempfile::tempdir().unwrap();
    if !Child::is_this_process() {
        let files = usm_drivers().unwrap_or_default();
        require!(!files.is_empty(), "PoCL 7 and Intel's runtime are not installed");
        for file in files {
            fs::copy(&file, both.path().join(file.file_name().unwrap())).unwrap();
        }
    }
    Child::new().env("OCL_ICD_VENDORS", both.path()).env_remove("POCL_DEVICES").run(|| {
        let platforms = Platform::all()?;
        assert_eq!(platforms.len(), 2, "{platforms:?}");
        let queue_of = |platform: Platform| {
            let device = platform.devices()?.remove(0);
            Queue::new(&Context::new(&device)?, &device)
        };
        let queues = [queue_of(platforms[0])?, queue_of(platforms[1])?];
        let results = [relay(&queues[0], 10)?, relay(&queues[1], 20)?];
        assert_eq!(*results[0].host()?, [11, 12, 13]);
        assert_eq!(*results[1].host()?, [21, 22, 23]);
        // Each driver knows its own allocation only, so each was asked through its own function.
        for (asked, queue) in queues.iter().enumerate() {
            for (owner, usm) in results.iter().enumerate() {
                let kind = UsmPointer::new(queue.context(), usm.as_raw()).allocation_type()?;
                assert_eq!(kind, if asked == owner { Type::SHARED } else { Type::UNKNOWN });
            }
        }
        Ok(())
    });
}

#[test]
fn a_view_is_aligned_for_its_parameter() -> cl::Result<()> {
    let queue = queue();
    check_view_alignment(&queue, supported!(DeviceUsm::upload(&queue, &[1.0; 9])))
}
