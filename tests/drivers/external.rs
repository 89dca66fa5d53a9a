//! Semaphores and external memory. Each wait is enqueued after its signal, so none can hang.

#![cfg(unix)]

mod cuda;
mod vulkan;

use std::{
    fs::File,
    os::fd::{AsRawFd, OwnedFd},
    time::Duration,
};

use cl::{
    ErrorKind, Extension, Semaphore,
    enums::{
        ExternalMemoryHandleType as Memory, ExternalSemaphoreHandleType as Kind, SemaphoreType,
    },
    prelude::*,
};
use cl_tests::{Child, Driver, assert_error, queue, require, skip, supported};

use self::vulkan::Vulkan;
use crate::svm::SOURCE;

/// Asserts that a read on `second` after its wait sees the work on `first` before its signal. The
/// read goes through a second owner of the buffer, so that no record orders the two.
fn assert_orders(
    (first, signalled): (&Queue, &Semaphore),
    (second, awaited): (&Queue, &Semaphore),
) -> cl::Result<()> {
    let add = first.context().build(SOURCE)?.kernel("add")?;
    let mut buffer = first.zeros::<i32>(1 << 24)?;
    first.finish()?;
    // SAFETY: the semaphore keeps the two owners' commands apart.
    let alias = unsafe { Buffer::<i32>::retain_raw(buffer.as_raw()) }?;
    for round in 1..=3 {
        for _ in 0..200 {
            // SAFETY: one work-item for each element.
            unsafe { first.launch(&add, buffer.len(), (&mut buffer, 1))? };
        }
        first.submit(cmd::signal_semaphore(signalled))?;
        second.submit(cmd::wait_semaphore(awaited))?;
        assert_eq!(second.download(&alias.slice(alias.len() - 1..)?)?, [round * 200]);
    }
    Ok(())
}

#[test]
fn what_a_device_lacks_is_unsupported() -> cl::Result<()> {
    let queue = queue();
    let (context, device) = (queue.context(), queue.device());
    require!(!device.supports(Extension::KHR_SEMAPHORE), "this device has semaphores");
    assert_error(Semaphore::new(context, device), ErrorKind::Unsupported, &["cl_khr_semaphore"]);
    let exportable = Semaphore::new_exportable(context, device, Kind::OPAQUE_FD);
    assert_error(exportable, ErrorKind::Unsupported, &["cl_khr_external_semaphore"]);
    let fd = File::open("/dev/null").unwrap().into();
    // SAFETY: it is refused.
    let imported = unsafe { Buffer::<u8>::builder(&queue).import_fd(Memory::OPAQUE_FD, fd, 1) };
    let error = assert_error(imported, ErrorKind::Unsupported, &["cl_khr_external_memory"]);
    assert!(error.recover::<OwnedFd>().is_some());
    Ok(())
}

#[test]
fn a_semaphore_orders_two_queues() -> cl::Result<()> {
    let queue = queue();
    let (context, device) = (queue.context(), queue.device());
    let semaphore = supported!(Semaphore::new(context, device));
    assert_eq!(semaphore.semaphore_type()?, SemaphoreType::BINARY);
    assert_eq!(semaphore.device_handle_list()?, std::slice::from_ref(device));
    assert_orders((&queue, &semaphore), (&Queue::new(context, device)?, &semaphore))
}

#[test]
fn an_exported_and_an_imported_semaphore_are_one() -> cl::Result<()> {
    let queue = queue();
    let (context, device) = (queue.context(), queue.device());
    let exported = supported!(Semaphore::new_exportable(context, device, Kind::OPAQUE_FD));
    // SAFETY: `assert_orders` alternates signals and waits.
    let imported = unsafe {
        let (fd, spare) = (exported.export_opaque_fd()?, exported.export_opaque_fd()?);
        assert_ne!(fd.as_raw_fd(), spare.as_raw_fd(), "each export is the caller's to close");
        supported!(Semaphore::import_opaque_fd(context, device, fd))
    };
    for out_of_order in [false, true] {
        let queue = || Queue::builder(context, device).out_of_order(out_of_order).build();
        assert_orders((&queue()?, &exported), (&queue()?, &imported))?;
    }
    Ok(())
}

/// Runs `body` in a process with a limit, since a wait that gets no signal would never end.
fn with_vulkan(body: impl FnOnce(Vulkan) -> cl::Result<()>) {
    require!(Driver::current() == Driver::Nvidia, "only NVIDIA's Vulkan exports for this test");
    let Some(loader) = vulkan::load() else { skip!("Vulkan is not installed") };
    Child::new().limit(Duration::from_secs(15)).run(|| match Vulkan::start(loader) {
        Some(vulkan) => body(vulkan),
        None => skip!("Vulkan finds no NVIDIA device; its driver needs libEGL too"),
    });
}

#[test]
fn two_imports_of_a_vulkan_semaphore_are_one() {
    with_vulkan(|vulkan| {
        let (queue, semaphore) = (queue(), vulkan.semaphore());
        let (context, device) = (queue.context(), queue.device());
        // SAFETY: it is an opaque descriptor, and `assert_orders` alternates signals and waits.
        let import = || unsafe { Semaphore::import_opaque_fd(context, device, semaphore.export()) };
        let (a, b) = (import()?, import()?);
        for out_of_order in [false, true] {
            let queue = || Queue::builder(context, device).out_of_order(out_of_order).build();
            assert_orders((&queue()?, &a), (&queue()?, &b))?;
        }
        Ok(())
    });
}

#[test]
fn a_sync_file_carries_one_signal_at_a_time() -> cl::Result<()> {
    let queue = queue();
    let (context, device) = (queue.context(), queue.device());
    let exported = supported!(Semaphore::new_exportable(context, device, Kind::SYNC_FD));
    let mut buffer = queue.zeros::<u8>(1 << 26)?;
    let (other, mut imported) = (Queue::new(context, device)?, None::<Semaphore>);
    for round in 1..=2 {
        let filled = queue.enqueue(cmd::fill(&mut buffer, round))?;
        queue.submit(cmd::signal_semaphore(&exported))?;
        let fd = exported.export_sync_fd()?;
        // SAFETY: `fd` is a sync file, whose signal is enqueued.
        unsafe {
            match &mut imported {
                Some(imported) => imported.reimport_sync_fd(fd)?,
                None => imported = Some(Semaphore::import_sync_fd(context, device, fd)?),
            }
        }
        other.enqueue(cmd::wait_semaphore(imported.as_ref().unwrap()))?.wait()?;
        assert_eq!(filled.status()?, cl::enums::ExecutionStatus::COMPLETE);
    }
    Ok(())
}

/// Asserts that OpenCL and the API that exported `len` numbers as `fd` see each other's writes.
fn assert_shared(
    (fd, len): (OwnedFd, usize),
    write: impl Fn(&[i32]),
    read: impl Fn() -> Vec<i32>,
) -> cl::Result<()> {
    let queue = queue();
    let add = queue.context().build(SOURCE)?.kernel("add")?;
    let mut expected: Vec<i32> = (0..len as i32).collect();
    // SAFETY: the other API touches the elements only while they are released.
    let mut buffer =
        unsafe { Buffer::<i32>::builder(&queue).import_fd(Memory::OPAQUE_FD, fd, len)? };
    for _ in 0..2 {
        expected.reverse();
        write(&expected);
        assert_error(queue.download(&buffer), ErrorKind::InUse, &["acquire_external"]);
        queue.submit(cmd::acquire_external(&mut buffer))?;
        assert!(queue.download(&buffer)? == expected);
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&add, len, (&mut buffer, 5))? };
        queue.enqueue(cmd::release_external(&mut buffer))?.wait()?;
        expected.iter_mut().for_each(|x| *x += 5);
        assert!(read() == expected);
    }
    Ok(())
}

#[test]
fn memory_from_cuda_is_read_and_written_in_place() -> cl::Result<()> {
    require!(Driver::current() == Driver::Nvidia, "only CUDA exports memory for this test");
    let memory = cuda::Memory::new();
    assert_shared((memory.export(), cuda::LEN), |data| memory.write(data), || memory.read())
}

#[test]
fn memory_from_vulkan_is_read_and_written_in_place() {
    with_vulkan(|vulkan| {
        let memory = vulkan.memory();
        let write = |data: &[i32]| memory.write(data, None);
        assert_shared((memory.export(), vulkan::LEN), write, || memory.read(None))
    });
}

/// The host waits for nothing until the end of a round, so only the semaphores order the two APIs.
#[test]
fn vulkan_and_opencl_take_turns_by_semaphores() {
    with_vulkan(|vulkan| {
        let (queue, len) = (queue(), vulkan::LEN);
        let (context, device) = (queue.context(), queue.device());
        let add = context.build(SOURCE)?.kernel("add")?;
        let (memory, written, added) = (vulkan.memory(), vulkan.semaphore(), vulkan.semaphore());
        // SAFETY: each wait is enqueued after its signal, and they keep the two APIs' work apart.
        let (mut buffer, our_written, our_added) = unsafe {
            (
                Buffer::<i32>::builder(&queue).import_fd(
                    Memory::OPAQUE_FD,
                    memory.export(),
                    len,
                )?,
                Semaphore::import_opaque_fd(context, device, written.export())?,
                Semaphore::import_opaque_fd(context, device, added.export())?,
            )
        };
        let mut expected: Vec<i32> = (0..len as i32).collect();
        for out_of_order in [false, true] {
            let queue = Queue::builder(context, device).out_of_order(out_of_order).build()?;
            // Few launches would end before Vulkan's write, and many after the start of its read.
            for launches in [1, 1, 1000] {
                expected.reverse();
                memory.write(&expected, Some(&written));
                queue.submit(cmd::wait_semaphore(&our_written))?;
                queue.submit(cmd::acquire_external(&mut buffer))?;
                for _ in 0..launches {
                    // SAFETY: one work-item for each element.
                    unsafe { queue.launch(&add, len, (&mut buffer, 1))? };
                }
                queue.submit(cmd::release_external(&mut buffer))?;
                queue.submit(cmd::signal_semaphore(&our_added))?;
                let result = memory.read(Some(&added));
                expected.iter_mut().for_each(|x| *x += launches);
                assert!(result == expected, "{launches} launches, out of order: {out_of_order}");
            }
            queue.finish()?;
        }
        Ok(())
    });
}
