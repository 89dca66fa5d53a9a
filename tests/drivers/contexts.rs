//! Contexts, and the queues in them.

use std::{
    collections::HashSet,
    ptr::{null, null_mut},
    sync::mpsc,
    time::Duration,
};

use cl::{
    ErrorKind, QueueHint, Version, flags::CommandQueueProperties, pixel::Rgba8, prelude::*, sys,
};
use cl_tests::{Child, Driver, assert_error, device, queue, require, sample, supported};

fn with_two_devices(body: impl FnOnce([Device; 2]) -> cl::Result<()>) {
    require!(Driver::current().can_have_two_devices(), "only PoCL can offer two devices");
    Child::new().two_devices().run(|| body(device().platform().devices()?.try_into().unwrap()));
}

#[test]
fn a_context_describes_itself() -> cl::Result<()> {
    let device = device();
    let context = Context::builder([&device, &device]).build()?;
    assert_eq!((context.devices(), context.num_devices()?), (&[device.clone()][..], 1));
    assert_eq!(context.platform(), device.platform());
    let platform = [sys::CL_CONTEXT_PLATFORM, device.platform().as_raw() as isize];
    assert_eq!(context.properties()?[..2], platform);
    assert_eq!(context.info_bytes(sys::CL_CONTEXT_NUM_DEVICES)?, 1u32.to_ne_bytes());
    assert!(context.reference_count()? >= 1 && context.failure().is_none());
    assert_eq!(HashSet::from([context.clone(), context, Context::new(&device)?]).len(), 2);
    assert_error(Context::builder([]).build(), ErrorKind::InvalidInput, &["needs a device"]);
    Ok(())
}

#[test]
fn a_property_reaches_the_driver_once() -> cl::Result<()> {
    let builder = Context::builder([&device()]).interop_user_sync(false).interop_user_sync(true);
    let properties = builder.build()?.properties()?;
    let name = sys::CL_CONTEXT_INTEROP_USER_SYNC;
    let found: Vec<_> = properties.chunks(2).filter(|pair| pair[0] == name).collect();
    // NVIDIA's driver would refuse it, since nothing is shared.
    let expected: &[_] = if Driver::current() == Driver::Nvidia { &[] } else { &[[name, 1]] };
    assert_eq!(found, expected);
    Ok(())
}

#[test]
fn a_context_is_destroyed_with_its_last_object() -> cl::Result<()> {
    let (queue, (sender, destroyed)) = (queue(), mpsc::channel());
    supported!(queue.context().on_destroyed(move || sender.send(()).unwrap()));
    drop(queue.upload(&[1u8; 64])?);
    let buffer = queue.zeros::<u8>(9)?;
    drop(queue);
    assert!(destroyed.try_recv().is_err());
    drop(buffer);
    destroyed.recv_timeout(Duration::from_secs(10)).unwrap();
    Ok(())
}

#[test]
fn two_devices_share_buffers_views_and_kernels() {
    with_two_devices(|devices| {
        let context = Context::builder(&devices).build()?;
        assert_eq!((context.devices(), context.num_devices()?), (&devices[..], 2));
        let (a, b) = (Queue::new(&context, &devices[0])?, Queue::new(&context, &devices[1])?);
        let (add, mut x) = (sample::kernel(&a, "add"), a.zeros::<i32>(2048)?);
        for _ in 0..10 {
            // SAFETY: one work-item for each element.
            unsafe {
                b.launch(&add, 2048, (&mut x, 1))?;
                a.launch(&add, 1024, (x.slice_mut(1024..)?, 10))?;
            }
            b.migrate(&x)?;
        }
        assert_eq!(b.download(&x)?, [[10; 1024], [110; 1024]].concat());
        Ok(())
    });
}

#[test]
fn a_device_from_outside_the_context_is_an_error() {
    with_two_devices(|[inside, outside]| {
        let (context, wrong) = (Context::new(&inside)?, ErrorKind::WrongContext);
        assert_error(Queue::new(&context, &outside), wrong, &["not in the context"]);
        let add = sample::kernel(&Queue::new(&context, &inside)?, "add");
        assert_error(add.work_group_size(&outside), wrong, &["not in the context"]);
        assert_error(add.max_num_sub_groups(&outside), wrong, &["not in the context"]);
        assert_error(add.program().build_status(&outside), wrong, &["not in the context"]);

        let both = Context::builder([&inside, &outside]).build()?;
        let program = Program::builder(&both).source(sample::SOURCE).devices(&[inside]).build()?;
        let queue = Queue::new(&both, &outside)?;
        let mut x = queue.zeros::<i32>(1)?;
        // SAFETY: one work-item, and one element.
        let launched = unsafe { queue.launch(&program.kernel("add")?, 1, (&mut x, 1)) };
        assert_error(launched, wrong, &["add", "not built for"]);
        Ok(())
    });
}

#[test]
fn objects_of_another_context_are_refused() -> cl::Result<()> {
    let (here, there) = (queue(), queue());
    let (mut ours, mut theirs) = (here.upload(&[1])?, there.upload(&[2])?);
    let refused = |result: cl::Result<()>, what| {
        assert_error(result, ErrorKind::WrongContext, &[what, "one `Context`"]);
    };
    refused(here.copy(&theirs, &mut ours), "the memory");
    refused(here.fill(&mut theirs, 0), "the memory");
    refused(here.write(&mut theirs, &[0]), "the memory");
    refused(here.download(&theirs).map(drop), "the memory");
    refused(here.map_mut(&mut theirs).map(drop), "the memory");
    refused(here.migrate(&theirs), "the memory");
    refused(here.submit(cmd::fill(&mut ours, 0).after([&there.marker()?])), "an event");
    let add = sample::kernel(&here, "add");
    // SAFETY: one work-item, and one element.
    unsafe {
        refused(here.launch(&add, 1, (&mut theirs, 1)), "argument 0 (`x`)");
        refused(there.launch(&add, 1, (&mut theirs, 1)), "the kernel");
    }
    assert_eq!((here.download(&ours)?, there.download(&theirs)?), (vec![1], vec![2]));
    Ok(())
}

#[test]
fn a_queue_describes_itself() -> cl::Result<()> {
    let plain = queue();
    assert!(plain.properties()?.is_empty() && plain.reference_count()? >= 1);
    let timed = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
    assert_eq!(timed.properties()?, CommandQueueProperties::PROFILING_ENABLE);
    assert_ne!(timed, plain);
    let list = supported!(timed.properties_array());
    assert_eq!(list[..2], [sys::CL_QUEUE_PROPERTIES as u64, sys::CL_QUEUE_PROFILING_ENABLE]);
    Ok(())
}

#[test]
fn a_profiling_queue_times_its_commands() -> cl::Result<()> {
    let plain = queue();
    let timed = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
    let filled = timed.enqueue(cmd::fill(&mut timed.zeros::<u32>(1 << 16)?, 7))?;
    filled.wait()?;
    assert!(filled.profile()?.run_time() > Duration::ZERO);
    Ok(())
}

#[test]
fn an_out_of_order_queue_keeps_the_order_of_each_buffer() -> cl::Result<()> {
    let plain = queue();
    let queue =
        supported!(Queue::builder(plain.context(), plain.device()).out_of_order(true).build());
    assert!(queue.properties()?.contains(CommandQueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE));
    let (add, mut x) = (sample::kernel(&queue, "add"), queue.zeros::<i32>(256)?);
    let mut copies = vec![];
    for _ in 0..30 {
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&add, x.len(), (&mut x, 1))? };
        copies.push(queue.duplicate(&x)?);
    }
    queue.barrier()?;
    queue.flush()?;
    for (copy, step) in copies.iter().zip(1..) {
        assert_eq!(queue.download(copy)?, [step; 256]);
    }
    Ok(())
}

#[test]
fn a_queue_hint_works_or_names_its_extension() -> cl::Result<()> {
    let plain = queue();
    let builder = || Queue::builder(plain.context(), plain.device());
    let hinted = [
        (builder().priority(QueueHint::High), "cl_khr_priority_hints"),
        (builder().throttle(QueueHint::Low), "cl_khr_throttle_hints"),
        (builder().family(0, 0), "cl_intel_command_queue_families"),
    ];
    for (builder, extension) in hinted {
        match builder.build() {
            Ok(queue) => assert_eq!(queue.download(&queue.filled(3, 2)?)?, [3, 3]),
            refused => _ = assert_error(refused, ErrorKind::Unsupported, &[extension]),
        }
    }
    Ok(())
}

#[test]
fn a_kernel_enqueues_to_a_queue_on_the_device() -> cl::Result<()> {
    const SOURCE: &str = "kernel void parent(global int *x, queue_t queue) {
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(4),
                       ^{ x[get_global_id(0)] = get_global_id(0) + 1; });
    }";
    let queue = queue();
    let builder = || Queue::builder(queue.context(), queue.device());
    let on_device = supported!(builder().build_on_device(None));
    on_device.make_default()?;
    assert_eq!(queue.device_default()?.as_ref(), Some(&on_device));
    assert!(on_device.size()? > 0 && on_device.device() == queue.device());
    if let Some(size) = queue.device().queue_on_device_max_size()?.checked_add(1) {
        assert_error(builder().build_on_device(Some(size)), ErrorKind::OutOfMemory, &["limit"]);
    }
    // SAFETY: the handle is valid.
    let adopted = unsafe { Queue::retain_raw(on_device.as_raw()) };
    assert_error(adopted, ErrorKind::InvalidInput, &["DeviceQueue"]);

    let program =
        Program::builder(queue.context()).source(SOURCE).standard(Version::V2_0).build()?;
    let mut x = queue.zeros::<i32>(4)?;
    // SAFETY: the child has one work-item for each element.
    unsafe { queue.launch(&program.kernel("parent")?, 1, (&mut x, &on_device))? };
    assert_eq!(queue.download(&x)?, [1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_queue_or_context_from_a_getter_behaves_as_the_original() -> cl::Result<()> {
    let original = queue();
    let mut x = original.zeros::<i32>(3)?;
    let event = original.enqueue(cmd::fill(&mut x, 1))?;
    let add = sample::kernel(&original, "add");
    // SAFETY: the handles are valid.
    let (by_handle, context) = unsafe {
        (Queue::retain_raw(original.as_raw())?, Context::retain_raw(original.context().as_raw())?)
    };
    drop(original.zeros::<u8>(100)?);
    for context in [&context, &event.context(), x.context(), add.context()] {
        assert_eq!((context, context.pooled_bytes()), (original.context(), 100));
    }
    assert_eq!(by_handle, original);
    drop((original, by_handle));

    let revived = event.queue().unwrap();
    // SAFETY: one work-item for each element.
    unsafe { revived.launch(&add, 3, (&mut x, 1))? };
    assert_eq!(Queue::new(&event.context(), revived.device())?.download(&x)?, [2; 3]);
    Ok(())
}

#[test]
fn a_device_that_would_not_wait_for_another_gets_no_context_with_it() {
    require!(Driver::current().is_pocl(), "only PoCL has a device without threads");
    let kinds = if Driver::current() == Driver::Pocl3 { "basic pthread" } else { "basic cpu" };
    Child::new().env("POCL_DEVICES", kinds).run(|| {
        let devices = device().platform().devices()?;
        let words = [&*devices[0].name()?, &devices[1].name()?, "a context of its own"];
        assert_error(Context::builder(&devices).build(), ErrorKind::Unsupported, &words);

        let ids = [devices[0].as_raw(), devices[1].as_raw()];
        // SAFETY: two valid devices, and the context is released after its last use.
        unsafe {
            let raw = sys::clCreateContext(null(), 2, ids.as_ptr(), None, null_mut(), null_mut());
            assert_error(Context::retain_raw(raw), ErrorKind::Unsupported, &words);
            sys::clReleaseContext(raw);
        }
        for alone in &devices {
            let queue = Queue::new(&Context::new(alone)?, alone)?;
            assert_eq!(queue.download(&queue.filled(7, 2)?)?, [7, 7]);
        }
        Ok(())
    });
}

#[test]
fn a_device_without_threads_waits_for_a_command_that_another_thread_runs() {
    require!(Driver::current().is_pocl(), "only PoCL has a device without threads");
    Child::new().env("POCL_DEVICES", "basic").run(|| {
        let (queue, (sender, receiver)) = (cl_tests::queue(), std::sync::mpsc::channel());
        let other = Queue::new(queue.context(), queue.device())?;
        let mut large = other.zeros::<u32>(16 << 20)?;
        let go = cl::UserEvent::new(queue.context());
        if Driver::current() == Driver::Pocl3 {
            assert_error(go, ErrorKind::Unsupported, &["user events"]);
            return Ok(());
        }
        let go = go?;
        // SAFETY: nothing is released through a raw handle.
        other.submit(cmd::fill(&mut large, 7).after([unsafe { go.as_event() }]))?;
        // The thread that completes the event runs the fill.
        std::thread::spawn(move || sender.send(go.complete()));
        assert_eq!(queue.download(&large.slice((16 << 20) - 2..)?)?, [7, 7]);
        receiver.recv().unwrap()
    });
}

#[test]
fn image_commands_on_a_sub_device_work_or_are_refused() -> cl::Result<()> {
    let part = supported!(device().split_equally(1)).remove(0);
    let queue = Queue::new(&Context::new(&part)?, &part)?;
    let builder = Image::<Rgba8>::builder(&queue, [1, 1]);
    let (mut a, mut b) = (builder.upload(&[[255; 4]])?, builder.upload(&[[0; 4]])?);

    let source = "kernel void red(read_only image2d_t image, global float *out) {
        *out = read_imagef(image, (int2)0).x;
    }";
    let (red, mut out) = (queue.context().build(source)?.kernel("red")?, queue.zeros::<f32>(1)?);
    // SAFETY: one work-item, which reads the one pixel.
    unsafe { queue.launch(&red, 1, (&a, &mut out))? };
    assert_eq!(queue.download(&out)?, [1.0]);

    let mut pixels = queue.zeros::<[u8; 4]>(1)?;
    for result in [
        builder.zeros().map(drop),
        queue.write_image(&mut a, &[[3; 4]]),
        queue.copy_image(&a, &mut b),
        queue.copy_from_image(&b, &mut pixels),
        queue.copy_to_image(&pixels, &mut a),
        queue.map_image(&a).map(drop),
        queue.download_image(&a).map(|seen| assert_eq!(seen, [[3; 4]])),
    ] {
        if Driver::current().is_pocl() {
            assert_error(result, ErrorKind::Unsupported, &["sub-device", "Portable", "whole"]);
        } else {
            result?;
        }
    }
    Ok(())
}

#[test]
fn a_context_local_value_is_shared_by_queues_and_dropped_with_the_last() -> cl::Result<()> {
    type Slot = std::sync::OnceLock<Buffer<u8>>;
    let first = queue();
    let second = Queue::new(first.context(), first.device())?;
    first.context_local::<Slot>().set(first.zeros(3)?).unwrap();
    assert_eq!(second.context_local::<Slot>().get().map(Buffer::len), Some(3));
    assert!(queue().context_local::<Slot>().get().is_none());
    assert_eq!(*first.context_local::<u32>(), 0);

    let slot = std::sync::Arc::downgrade(&first.context_local::<Slot>());
    drop(first);
    assert!(slot.upgrade().is_some());
    drop(second);
    assert!(slot.upgrade().is_none());
    Ok(())
}
