//! Events, ordering and the timeline, on drivers that misbehave.

use std::{fs, panic, ptr, sync::mpsc, time::Duration};

use cl::{ErrorKind, Pinned, UserEvent, prelude::*, sys};
use cl_tests::{
    Child, Driver, RandomCommands, assert_error,
    process::eventually,
    queue, rng,
    shim::{self, Setup, Shim, TypedCall, functions},
};
use pollster::block_on;

const SOURCE: &str = "kernel void add(global uint *x, uint n) { x[get_global_id(0)] += n; }";

/// Holds up the later commands of `queue` until the result is completed.
fn hold(queue: &Queue) -> cl::Result<UserEvent> {
    let go = UserEvent::new(queue.context())?;
    // SAFETY: these tests release nothing through raw handles, and end their user events.
    queue.submit(cmd::barrier().after([unsafe { go.as_event() }]))?;
    Ok(go)
}

fn outcome_of(event: &Event) -> cl::Result<impl FnOnce() -> cl::Result<()> + use<>> {
    let (sender, receiver) = mpsc::channel();
    event.on_complete(move |outcome| sender.send(outcome).unwrap())?;
    Ok(move || receiver.recv_timeout(Duration::from_secs(30)).unwrap())
}

/// Maps keep their wait lists, since an unmap before its map may crash a driver.
fn strip_wait_lists(shim: &Shim) {
    macro_rules! strip {
        ($($function:ident),*) => {$(
            shim.replace(|call: functions::$function| {
                let (num_events_in_wait_list, event_wait_list) = (0, ptr::null());
                let call = functions::$function { num_events_in_wait_list, event_wait_list, ..call };
                // SAFETY: the call is the same, with an empty wait list.
                unsafe { call.forward() }
            });
        )*};
    }
    strip!(clEnqueueNDRangeKernel, clEnqueueFillBuffer, clEnqueueCopyBuffer);
    strip!(clEnqueueReadBuffer, clEnqueueWriteBuffer);
    if Driver::current() == Driver::Oclgrind {
        // Its flush runs the queue, which would order the commands too.
        shim.replace(|_: functions::clFlush| sys::CL_SUCCESS);
    }
}

#[test]
fn random_commands_leak_nothing_and_go_wrong_without_their_wait_lists() {
    shim::run(|shim| {
        let (commands, mut rng) = (RandomCommands::new()?, rng());
        assert_eq!(commands.run(&mut rng, 1, 300)?, 0);
        strip_wait_lists(shim);
        assert!((0..200).any(|_| commands.run(&mut rng, 1, 150).unwrap() > 0));
        Ok(())
    });
}

#[test]
fn releases_are_put_off_until_the_last_user_event_ends() {
    shim::run(|shim| {
        let releases = || -> usize {
            let kinds = ["MemObject", "Kernel", "Program", "CommandQueue", "Context"];
            kinds.iter().map(|kind| shim.count(&format!("clRelease{kind}"))).sum()
        };
        let queue = queue();
        queue.context().set_pool_limit(0);
        let (first, second) = (hold(&queue)?, hold(&queue)?);
        let before = releases();
        let kernel = queue.context().build(SOURCE)?.kernel("add")?;
        let mut buffer = queue.zeros::<u32>(2)?;
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&kernel, 2, (&mut buffer, 3u32))? };
        let read = queue.enqueue(cmd::download(&buffer))?;
        let idle = Queue::new(queue.context(), queue.device())?;
        drop((kernel, buffer, idle, queue));
        first.complete()?;
        assert_eq!(releases(), before);
        second.complete()?;
        assert!(releases() >= before + 3);
        assert_eq!(read.wait()?, [3, 3]);
        Ok(())
    });
}

#[test]
fn futures_and_closures_end_when_callbacks_are_lost_or_refused() {
    shim::run(|shim| {
        let queue = queue();
        let mut buffer = queue.zeros::<u32>(2)?;
        for status in [sys::CL_SUCCESS, sys::CL_OUT_OF_HOST_MEMORY] {
            shim.replace(move |_: functions::clSetEventCallback| status);
            let go = hold(&queue)?;
            let filled = queue.enqueue(cmd::fill(&mut buffer, 1))?;
            let outcome = outcome_of(&filled)?;
            go.complete()?;
            block_on(filled.into_future())?;
            outcome()?;
        }
        Ok(())
    });
}

#[test]
fn the_driver_never_calls_back_for_a_failed_command() {
    shim::run(|shim| {
        shim.drop_callbacks();
        let queue = queue();
        let (mut buffer, go) = (queue.zeros::<u32>(2)?, hold(&queue)?);
        let before = queue.enqueue(cmd::fill(&mut buffer, 1))?;
        let outcome = outcome_of(&before)?;
        drop(go);
        assert_error(block_on(before.into_future()), ErrorKind::CommandFailed, &[]);
        assert_error(outcome(), ErrorKind::CommandFailed, &[]);

        // Here only the driver knows of the failure.
        let queue = cl_tests::queue();
        let mut buffer = queue.zeros::<u32>(2)?;
        shim.fail_command("clEnqueueFillBuffer");
        let filled = queue.enqueue(cmd::fill(&mut buffer, 1))?;
        assert_error(block_on(filled.into_future()), ErrorKind::CommandFailed, &[]);
        assert_error(queue.download(&buffer), ErrorKind::CommandFailed, &["new context"]);
        Ok(())
    });
}

#[test]
fn a_release_fails_or_user_code_panics_half_way_through_a_call() {
    shim::run(|shim| {
        let queue = queue();
        let kernel = queue.context().build(SOURCE)?.kernel("add")?;
        let (mut buffer, mut output) = (queue.upload(&[1u32, 2])?, [0; 2]);
        let marker = queue.marker()?;
        let one_then_a_panic = || [&marker].into_iter().chain(std::iter::from_fn(|| panic!()));
        let calls: [&mut dyn FnMut() -> cl::Result<()>; 3] = [
            &mut || Event::wait_all(one_then_a_panic()),
            &mut || queue.submit(cmd::marker().after(one_then_a_panic())),
            &mut || {
                cl::scope(|scope| {
                    queue.submit(cmd::read(&buffer, scope.lend_mut(&mut output)))?;
                    let _guard = queue.map_mut(&mut buffer)?;
                    panic!("on purpose")
                })
            },
        ];
        for call in calls {
            assert!(panic::catch_unwind(panic::AssertUnwindSafe(call)).is_err());
        }
        assert_eq!(queue.download(&buffer)?, output);

        let kinds = ["Event", "MemObject", "Kernel", "Program", "CommandQueue", "Context"];
        for kind in kinds {
            shim.fail(&format!("clRelease{kind}"), sys::CL_OUT_OF_HOST_MEMORY);
        }
        drop((marker, kernel, buffer, queue));
        eventually(|| shim.failed_calls().len() == kinds.len());
        Ok(())
    });
}

#[test]
fn a_context_and_queue_come_from_another_library() {
    shim::run(|shim| {
        let (device, null) = (Device::auto()?.as_raw(), ptr::null_mut());
        // SAFETY: each handle is valid, and the references that are handed over are ours.
        unsafe {
            let raw_context =
                sys::clCreateContext(ptr::null(), 1, &device, None, null, null.cast());
            let raw_queue = sys::clCreateCommandQueue(raw_context, device, 0, null.cast());
            let mut raw_event = ptr::null_mut();
            sys::clEnqueueMarkerWithWaitList(raw_queue, 0, ptr::null(), &mut raw_event);

            let (queue, event) = (Queue::retain_raw(raw_queue)?, Event::retain_raw(raw_event)?);
            assert_eq!(event.queue().as_ref(), Some(&queue));
            let buffer = queue.upload(&[1, 2])?;
            assert_eq!(block_on(queue.enqueue(cmd::download(&buffer).after([&event]))?)?, [1, 2]);
            drop((buffer, event, queue));
            eventually(|| shim.live().iter().map(shim::Object::references).eq([1, 1, 1]));

            let (context, queue) = (Context::from_raw(raw_context)?, Queue::from_raw(raw_queue)?);
            assert_eq!(queue.context(), &context);
            Event::from_raw(raw_event)?.wait()
        }
    });
}

#[test]
fn a_contexts_error_handler_gets_each_report_even_after_a_panic() {
    shim::run(|shim| {
        let (sender, callbacks) = mpsc::channel();
        shim.replace(move |call: functions::clCreateContext| {
            sender.send((call.pfn_notify, call.user_data as usize)).unwrap();
            // SAFETY: the call is unchanged.
            unsafe { call.forward() }
        });
        let (sender, reports) = mpsc::channel();
        let handler = move |text: &str| {
            sender.send(text.to_owned()).unwrap();
            panic!("on purpose");
        };
        let context = Context::builder([&Device::auto()?]).on_error(handler).build()?;
        let (callback, data) = callbacks.try_iter().last().unwrap();
        // SAFETY: this is how a driver reports an error.
        let report = |text: &std::ffi::CStr| unsafe {
            callback.unwrap()(text.as_ptr(), ptr::null(), 0, data as _);
        };
        for (text, expected) in [(c"first", "first"), (c"bad \xff", "bad \u{fffd}")] {
            report(text);
            assert_eq!(reports.recv().unwrap(), expected);
        }
        drop(context);
        report(c"too late");
        assert!(reports.recv().is_err());
        Ok(())
    });
}

#[test]
fn live_objects_stay_bounded_under_load() {
    // On a GPU that other tests use too, this takes about a minute.
    let child = Child::new().limit(Duration::from_secs(180));
    Setup::default().child(child).run(|shim| {
        let first = queue();
        let queues = [Queue::new(first.context(), first.device())?, first];
        let mut buffer = queues[0].zeros::<u32>(1)?;
        let mut pinned = Pinned::zeros(queues[0].context(), 1)?;
        for round in 0..1000 {
            let queue = &queues[round % 2];
            queue.write(&mut buffer, &[round as u32])?;
            queue.submit(cmd::read(&buffer, &mut pinned))?;
            drop(queue.enqueue(cmd::download(&buffer))?);
            if round % 100 == 99 {
                assert_eq!(*pinned.host()?, [round as u32]);
                assert!(shim.live().len() < 700);
            }
        }
        drop((buffer, pinned, queues));
        for _ in 0..50 {
            let queue = queue();
            block_on(queue.enqueue(cmd::download(&queue.upload(&[1])?))?)?;
        }
        Ok(())
    });
}

#[test]
fn a_queue_that_nobody_waits_for_is_flushed_and_its_backlog_bounded() {
    shim::run(|shim| {
        let queue = queue();
        let mut buffer = queue.zeros::<u32>(1)?;
        (0..30_000).try_for_each(|value| queue.fill(&mut buffer, value))?;
        let (flushes, waits) = (shim.count("clFlush"), shim.count("clWaitForEvents"));
        assert!((7..200).contains(&flushes) && (1..400).contains(&waits), "{flushes}, {waits}");
        assert!(shim.live().len() < 21_000);
        assert_eq!(queue.download(&buffer)?, [29_999]);
        Ok(())
    });
}

#[test]
fn a_long_out_of_order_queue_is_bounded_and_proven() {
    shim::run(|shim| {
        let plain = queue();
        let builder = Queue::builder(plain.context(), plain.device()).out_of_order(true);
        let queue = cl_tests::supported!(builder.build());
        let (source, mut tiles) = (queue.filled(7u32, 1)?, vec![]);
        (0..100).try_for_each(|_| queue.zeros::<u32>(1).map(|tile| tiles.push(tile)))?;
        for index in 0..25_000 {
            queue.copy(&source, &mut tiles[index % 100])?;
        }
        assert!(shim.live().iter().filter(|it| it.kind == "cl_event").count() < 22_000);
        // There each marker would cost the square of the commands in flight.
        if Driver::current().is_pocl() {
            assert_eq!(shim.count("clEnqueueMarkerWithWaitList"), 0);
        }
        queue.finish()?;
        assert!(shim.live().len() < 400);
        assert_eq!(queue.download(&tiles[99])?, [7]);

        shim.fail_command("clEnqueueCopyBuffer");
        let outcome = queue.copy(&source, &mut tiles[0]).and_then(|()| {
            (0..3000).try_for_each(|index| queue.fill(&mut tiles[1 + index % 99], 1))?;
            queue.finish()
        });
        assert_error(outcome, ErrorKind::CommandFailed, &[]);
        Ok(())
    });
}

#[test]
fn names_stay_text_in_a_trace() {
    const NAME: &str = "a\"}],\\u0041\n\t\u{1}é\u{2028}</script>";
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    Setup::default().child(Child::new().env("OPENCL_TRACE", &path)).run(|shim| {
        shim.reply(sys::CL_DEVICE_NAME, format!("{NAME}\0"));
        shim.replace(|call: functions::clCreateKernel| {
            // SAFETY: the name is a C string.
            unsafe { functions::clCreateKernel { kernel_name: c"add".as_ptr(), ..call }.forward() }
        });
        let queue = queue();
        let kernel = queue.context().build(SOURCE)?.kernel(NAME)?;
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&kernel, 2, (&mut queue.zeros::<u32>(2)?, 3u32)) }
    });
    let trace: Vec<serde_json::Value> = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    assert!(trace.iter().any(|entry| entry["args"]["name"] == format!("queue 1 on {NAME}")));
    assert!(trace.iter().any(|entry| entry["name"] == NAME));
}
