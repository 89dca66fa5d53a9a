//! Which calls the everyday work makes, and which it spares the driver.

use std::ptr;

use cl::{ErrorKind, QueueHint, prelude::*, sys};
use cl_tests::{
    Driver, assert_error, queue, require,
    sample::kernel,
    shim::{self, Call, Setup, Shim, TypedCall, functions},
};

fn names(calls: &[Call]) -> Vec<&'static str> {
    calls.iter().map(Call::name).collect()
}

/// The arguments that `launch` sets, by their positions.
fn set_by(shim: &Shim, launch: impl FnOnce() -> cl::Result<()>) -> Vec<u64> {
    let (result, calls) = shim.record(launch);
    result.unwrap();
    let sets = calls.iter().filter(|call| call.name() == "clSetKernelArg");
    sets.map(|call| call.arg("arg_index")).collect()
}

#[test]
fn a_platform_or_library_of_1_2_gets_the_calls_of_1_2() {
    let work = |shim: &Shim| {
        shim.hide_extension("cl_khr_subgroups");
        shim.hide_extension("cl_intel_subgroups");
        let plain = queue();
        let queue = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
        let (add, mut x) = (kernel(&queue, "add").duplicate()?, plain.upload(&[1, 2])?);
        let range = add.suggest_local_size(&queue, 2, (&mut x, 1))?;
        // SAFETY: one work-item for each element.
        let launched = queue.enqueue(unsafe { cmd::launch(&add, range, (&mut x, 1)) })?;
        assert_eq!(*plain.map(&x)?, [2, 3]);
        launched.profile()?;
        assert_eq!(shim.count("clCreateCommandQueue"), 2);

        let refused = |result: cl::Result<()>, version| {
            assert_error(result, ErrorKind::Unsupported, &[version]);
        };
        let builder = Queue::builder(queue.context(), queue.device());
        refused(builder.build_on_device(None).map(drop), "OpenCL 2.0");
        refused(add.max_num_sub_groups(queue.device()).map(drop), "OpenCL 2.1");
        refused(queue.context().on_destroyed(|| ()), "OpenCL 3.0");
        // SAFETY: the properties never reach the driver.
        refused(
            unsafe { Buffer::<u8>::builder(&queue).raw_properties(&[1, 1]) }.zeros(1).map(drop),
            "3.0",
        );
        Ok(())
    };
    shim::run(|shim| {
        shim.pose_as(1, 2);
        work(shim)
    });
    Setup::default().hide_symbols(|function| function.since > Some((1, 2))).run(work);
}

#[test]
fn queue_hints_reach_a_1_2_driver_through_its_extension() {
    shim::run(|shim| {
        shim.pose_as(1, 2);
        for name in ["create_command_queue", "priority_hints", "throttle_hints"] {
            shim.add_extension(&format!("cl_khr_{name}"), [1, 0, 0]);
        }
        let shim = *shim;
        shim.replace(move |call: functions::clCreateCommandQueueWithPropertiesKHR| {
            let (priority, throttle) = (sys::CL_QUEUE_PRIORITY_KHR, sys::CL_QUEUE_THROTTLE_KHR);
            let (high, low) = (sys::CL_QUEUE_PRIORITY_HIGH_KHR, sys::CL_QUEUE_THROTTLE_LOW_KHR);
            // SAFETY: the list has two properties and a zero, and the rest is the caller's.
            unsafe {
                let list = call.properties.cast::<[u64; 5]>().read();
                assert_eq!(list, [priority, high.into(), throttle, low.into(), 0]);
                let create = sys::clCreateCommandQueue;
                shim.unseen(|| create(call.context, call.device, 0, call.errcode_ret))
            }
        });
        let plain = queue();
        let builder = Queue::builder(plain.context(), plain.device());
        let hinted = builder.priority(QueueHint::High).throttle(QueueHint::Low).build()?;
        assert_eq!(hinted.download(&hinted.filled(1, 2)?)?, [1, 1]);
        assert_eq!(shim.count("clCreateCommandQueueWithPropertiesKHR"), 1);
        Ok(())
    });
}

#[test]
fn buffer_properties_reach_the_driver_and_keep_it_out_of_the_pool() {
    shim::run(|shim| {
        let queue = queue();
        require!(queue.device().version() >= cl::Version::V3_0, "it needs OpenCL 3.0");
        shim.replace(|call: functions::clCreateBufferWithProperties| {
            // SAFETY: the list has one property and a zero, and the driver may be given none.
            unsafe {
                assert_eq!(call.properties.cast::<[u64; 3]>().read(), [0x7FF0, 5, 0]);
                functions::clCreateBufferWithProperties { properties: ptr::null(), ..call }
                    .forward()
            }
        });
        // SAFETY: the shim takes the property.
        let buffer =
            unsafe { Buffer::builder(&queue).raw_properties(&[0x7FF0, 5]) }.upload(&[1, 2])?;
        assert_eq!(queue.download(&buffer)?, [1, 2]);
        drop(buffer);
        assert_eq!(shim.count("clCreateBufferWithProperties"), 1);
        assert_eq!(queue.context().pooled_bytes(), 0);
        Ok(())
    });
}

#[test]
fn on_nvidia_a_buffer_that_stays_on_one_queue_needs_no_events_again() {
    shim::run(|shim| {
        shim.pose_as_nvidia();
        let first = queue();
        let second = Queue::new(first.context(), first.device())?;
        let (add, mut x) = (kernel(&first, "add"), first.upload(&[0])?);
        for (turn, queue) in [&second, &first].into_iter().enumerate() {
            // SAFETY: one work-item, and one element.
            let launches =
                || (0..40).try_for_each(|_| unsafe { queue.launch(&add, 1, (&mut x, 1)) });
            let (result, mut calls) = shim.record(launches);
            result?;
            calls.retain(|call| call.name() == "clEnqueueNDRangeKernel");
            assert_eq!(calls.iter().filter(|call| call.arg("event") != 0).count(), 16 << turn);
        }
        assert_eq!(second.download(&x)?, [80]);
        Ok(())
    });
}

#[test]
fn on_nvidia_a_plain_launch_copy_or_fill_is_one_call_without_an_event() {
    shim::run(|shim| {
        shim.pose_as_nvidia();
        let queue = queue();
        let (add, mut x, mut y) = (kernel(&queue, "add"), queue.upload(&[0])?, queue.zeros(1)?);
        let mut work = || {
            queue.fill(&mut x, 1)?;
            // SAFETY: one work-item, and one element.
            unsafe { queue.launch(&add, 1, (&mut x, 1))? };
            queue.copy(&x, &mut y)
        };
        work()?;
        let (result, calls) = shim.record(work);
        result?;
        let expected = ["clEnqueueFillBuffer", "clEnqueueNDRangeKernel", "clEnqueueCopyBuffer"];
        assert_eq!(names(&calls), expected);
        assert!(calls.iter().all(|call| call.arg("event") == 0), "{calls:?}");
        assert_eq!(queue.download(&y)?, [2]);
        Ok(())
    });
}

#[test]
fn only_changed_arguments_are_set_until_the_handle_is_given_out() {
    shim::run(|shim| {
        let queue = queue();
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros::<i32>(1)?);
        // SAFETY: one work-item, and one element.
        let mut launch = |by: i32| set_by(shim, || unsafe { queue.launch(&add, 1, (&mut x, by)) });
        assert_eq!([launch(1), launch(1), launch(10)], [vec![0, 1], vec![], vec![1]]);
        // SAFETY: the parameter is an `int`.
        unsafe { sys::clSetKernelArg(add.as_raw(), 1, 4, ptr::from_ref(&-5).cast()) };
        assert_eq!([launch(10), launch(10)], [[0, 1], [0, 1]]);
        assert_eq!(queue.download(&x)?, [32]);
        Ok(())
    });
}

#[test]
fn an_argument_that_the_driver_refused_is_set_again() {
    shim::run(|shim| {
        let queue = queue();
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros::<i32>(1)?);
        // SAFETY: one work-item, and one element.
        let mut launch = |by: i32| unsafe { queue.launch(&add, 1, (&mut x, by)) };
        launch(1)?;
        shim.fail("clSetKernelArg", sys::CL_INVALID_ARG_SIZE);
        assert_error(launch(2), ErrorKind::Argument, &["argument 1 (`by`)", "INVALID_ARG_SIZE"]);
        assert_eq!(set_by(shim, || launch(2)), [1]);
        assert_eq!(queue.download(&x)?, [3]);
        Ok(())
    });
}

#[test]
fn a_new_buffer_at_a_reused_address_is_set() {
    shim::run(|shim| {
        let queue = queue();
        queue.context().set_pool_limit(0);
        let (add, first) = (kernel(&queue, "add"), queue.zeros::<i32>(2)?);
        queue.finish()?;
        for _ in 0..3 {
            // Each of these is a new buffer to the crate, and all have one handle.
            // SAFETY: `first` is idle meanwhile. One work-item for each element.
            unsafe {
                let mut x = Buffer::<i32>::retain_raw(first.as_raw())?;
                assert!(set_by(shim, || queue.launch(&add, 2, (&mut x, 1))).contains(&0));
                assert_eq!(set_by(shim, || queue.launch(&add, 1, (x.slice_mut(..1)?, 1))), [0]);
            }
            queue.finish()?;
        }
        assert_eq!(queue.download(&first)?, [6, 3]);
        Ok(())
    });
}

#[test]
fn a_kernel_launched_100_000_times_is_made_once_and_keeps_little_alive() {
    // These would take minutes.
    let slow = [Driver::Rusticl, Driver::Oclgrind, Driver::Remote].contains(&Driver::current());
    let per_round = if slow { 20 } else { 1000 };
    // Saving a program in the cache makes each of its kernels.
    Setup::default().child(cl_tests::Child::new().env("OPENCL_CACHE", "off")).run(|shim| {
        let home = queue();
        let program = kernel(&home, "add").program().clone();
        let queues = [Queue::new(home.context(), home.device())?, home];
        let mut x = queues[0].zeros::<i32>(1)?;
        for round in 0..100 {
            // The last tenth is on two queues, where each launch has an event.
            let queue = &queues[usize::from(round >= 90 && round % 2 == 0)];
            for _ in 0..per_round {
                // SAFETY: one work-item, and one element.
                unsafe { queue.launch(&program.kernel("add")?, 1, (&mut x, 1))? };
            }
            queue.finish()?;
            // Six objects, the last launch, and the events that end each queue's latest batches.
            assert!(shim.live().len() <= 6 + 1 + 2 * 2, "{}", shim.live().len());
        }
        assert_eq!(
            (queues[0].download(&x)?, shim.count("clCreateKernel")),
            (vec![100 * per_round], 1)
        );
        Ok(())
    });
}

#[test]
fn two_gib_are_zeroed_or_filled_in_pieces() {
    const BYTES: usize = (2 << 30) + 8;
    shim::run(|shim| {
        // The driver sees neither the size nor the fills.
        shim.reply(sys::CL_DEVICE_MAX_MEM_ALLOC_SIZE, (4u64 << 30).to_ne_bytes());
        // SAFETY: only the size changes.
        shim.replace(|call: functions::clCreateBuffer| unsafe {
            functions::clCreateBuffer { size: 1, ..call }.forward()
        });
        shim.skip_commands("clEnqueueFillBuffer");
        let queue = queue();
        let zeros = shim.record(|| queue.zeros::<u8>(BYTES).map(drop));
        let filled = shim.record(|| queue.filled(1.5f64, BYTES / 8).map(drop));
        for (result, calls) in [zeros, filled] {
            result?;
            let mut end = 0;
            for fill in calls.iter().filter(|call| call.name() == "clEnqueueFillBuffer") {
                assert!(fill.arg("offset") == end && fill.arg("size") < 2 << 30, "{fill:?}");
                end += fill.arg("size");
            }
            assert_eq!(end, BYTES as u64);
        }
        Ok(())
    });
}

#[test]
fn no_range_that_overflows_or_passes_a_limit_reaches_the_driver() {
    shim::run(|shim| {
        shim.skip_commands("clEnqueueNDRangeKernel");
        let (queue, mut rng) = (queue(), cl_tests::rng());
        let (add, device) = (kernel(&queue, "add"), queue.device());
        let (group, sides) = (device.max_work_group_size()?, device.max_work_item_sizes()?);
        let small = [1, 1, 1, 1, 2, 2, 2, 4, 4, 8];
        let (all, bits_32, bits_31) = (usize::MAX, u32::MAX as usize, i32::MAX as usize);
        let edges = [0, 3, group, group + 1, bits_31, bits_32, 1 << 32, 1 << 63, all - 1, all];
        let (most_end, most_size, most_groups) = match Driver::current() {
            Driver::Intel => (1 << 31, all, all),
            Driver::Rusticl => (all, bits_32, bits_32),
            Driver::Pocl3 | Driver::Pocl6 | Driver::Pocl7 | Driver::Remote | Driver::Oclgrind => {
                (all, all, bits_32)
            }
            _ => (all, all, all),
        };
        let (numbers, mut accepted) = ([&small[..], &small, &edges].concat(), 0);
        for _ in 0..5000 {
            let [global, local, offset] =
                [(); 3].map(|()| [(); 3].map(|()| numbers[rng.usize(..numbers.len())]));
            let range = NdRange::new(global).local(local).offset(offset).round_up();
            let global = range.global_size();
            let product =
                |sizes: &[usize]| sizes.iter().try_fold(1, |a: usize, &b| a.checked_mul(b));
            let valid = product(global).is_some()
                && product(&local).is_some_and(|size| (1..=group).contains(&size))
                && (0..3).all(|at| local[at] <= sides[at] && global[at] % local[at] == 0)
                && (0..3).all(|at| global[at].checked_add(offset[at]).is_some())
                && (0..3).all(|at| global[at] + offset[at] <= most_end && global[at] <= most_size)
                && product(global).unwrap() / product(&local).unwrap() <= most_groups
                // The program asks for its global size, so no dimension may be longer.
                && (Driver::current() != Driver::Nvidia
                    || (0..3).all(|at| offset[at].max(global[at]) <= bits_31));
            // SAFETY: the shim runs no kernel.
            let (result, calls) =
                shim.record(|| unsafe { queue.launch(&add, range, (cl::Null, 0)) });
            assert_eq!(
                result.map_err(|e| e.kind()),
                valid.then_some(()).ok_or(ErrorKind::WorkSize)
            );
            let launched = names(&calls).contains(&"clEnqueueNDRangeKernel");
            assert_eq!(launched, valid && !global.contains(&0), "{range:?}");
            accepted += usize::from(launched);
        }
        assert!(accepted > 400, "{accepted}");
        Ok(())
    });
}

#[test]
fn a_group_past_the_kernels_own_limit_is_explained() {
    shim::run(|shim| {
        shim.reply(sys::CL_KERNEL_WORK_GROUP_SIZE, 4usize.to_ne_bytes());
        shim.replace(|_: functions::clEnqueueNDRangeKernel| sys::CL_INVALID_WORK_GROUP_SIZE);
        let queue = queue();
        let (add, range) = (kernel(&queue, "add"), NdRange::new(16).local(8));
        // SAFETY: the shim runs no kernel.
        let launched = unsafe { queue.launch(&add, range, (cl::Null, 0)) };
        assert_error(launched, ErrorKind::WorkSize, &["[8]", "[16]", "kernel's limit of 4"]);
        Ok(())
    });
}

#[test]
fn every_map_is_unmapped_once() {
    shim::run(|shim| {
        let queue = queue();
        let mut buffer = queue.zeros::<u8>(4)?;
        drop((queue.map(&buffer)?, queue.map(&buffer)?));
        queue.map_mut(&mut buffer)?.unmap()?;
        drop(queue.enqueue(cmd::map_mut(&mut buffer))?);
        let guard = queue.map_mut(&mut buffer)?;
        drop(cmd::unmap(guard));
        drop(queue.map_owned(buffer)?);
        assert_eq!(
            ["clEnqueueMapBuffer", "clEnqueueUnmapMemObject"].map(|f| shim.count(f)),
            [6, 6]
        );
        Ok(())
    });
}

#[test]
fn the_drivers_error_reports_reach_the_closure() {
    shim::run(|shim| {
        // SAFETY: the callback gets a C string and its own data, and the call is unchanged.
        shim.replace(|call: functions::clCreateContext| unsafe {
            call.pfn_notify.unwrap()(c"it broke".as_ptr(), ptr::null(), 0, call.user_data);
            call.forward()
        });
        let (sender, reports) = std::sync::mpsc::channel();
        let builder = Context::builder([&Device::auto()?]);
        let _context = builder.on_error(move |text| _ = sender.send(text.to_owned())).build()?;
        assert_eq!(reports.recv().unwrap(), "it broke");
        Ok(())
    });
}

#[test]
fn another_librarys_objects_are_adopted_or_retained_and_the_counts_balance() {
    shim::run(|shim| {
        let (device, none) = (Device::auto()?, ptr::null_mut());
        let references = |handle: *mut ()| shim.object(handle).unwrap().references();
        // SAFETY: each handle is valid, and each `from_raw` is given a reference of its own. The
        // buffer is filled before it is read, and the launch has one work-item for its one element.
        unsafe {
            let id = device.as_raw();
            let context = sys::clCreateContext(ptr::null(), 1, &id, None, none, none.cast());
            let queue = sys::clCreateCommandQueue(context, id, 0, none.cast());
            let buffer = sys::clCreateBuffer(context, 0, 4, none, none.cast());
            let program = kernel(&Queue::retain_raw(queue)?, "add").program().clone();
            let raw_program = program.as_raw();
            sys::clRetainProgram(raw_program);
            drop(program);
            let add = sys::clCreateKernel(raw_program, c"add".as_ptr(), none.cast());
            drop((Context::retain_raw(context)?, Kernel::retain_raw(add)?));
            drop(Buffer::<i32>::retain_raw(buffer)?);
            let handles = [context.cast(), queue.cast(), buffer.cast(), add.cast()];
            assert_eq!(handles.map(references), [1; 4]);

            let (queue, mut x) = (Queue::from_raw(queue)?, Buffer::<i32>::from_raw(buffer)?);
            let (add, context) = (Kernel::from_raw(add)?, Context::from_raw(context)?);
            assert_eq!(handles.map(references), [1; 4]);
            sys::clReleaseProgram(raw_program);
            assert_eq!([queue.context(), x.context(), add.context()], [&context; 3]);
            queue.fill(&mut x, 1)?;
            queue.launch(&add, 1, (&mut x, 2))?;
            assert_eq!(queue.download(&x)?, [3]);
        }
        Ok(())
    });
}

#[test]
fn counts_balance_when_releases_fail_or_an_argument_panics() {
    struct Panics;
    impl cl::KernelArg for Panics {
        fn as_arg(&self) -> cl::Arg<'_> {
            panic!("half-way through a launch")
        }
    }

    shim::run(|shim| {
        let queue = queue();
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros::<i32>(1)?);
        // SAFETY: one work-item, and one element.
        unsafe {
            let launch = std::panic::AssertUnwindSafe(|| queue.launch(&add, 1, (&mut x, Panics)));
            assert!(std::panic::catch_unwind(launch).is_err());
            queue.launch(&add, 1, (&mut x, 1))?;
        }
        assert_eq!(queue.download(&x)?, [1]);
        for object in ["Context", "CommandQueue", "MemObject", "Kernel", "Program", "Event"] {
            shim.fail(&format!("clRelease{object}"), sys::CL_OUT_OF_HOST_MEMORY);
        }
        drop((queue, add, x));
        assert_eq!(shim.failed_calls().len(), 6);
        Ok(())
    });
}
