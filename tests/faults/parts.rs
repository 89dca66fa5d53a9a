//! The sub-buffers and events that commands on parts of a buffer take, and those that they spare.

use std::{
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc,
    },
    time::Duration,
};

use cl::{prelude::*, sys};
use cl_tests::{
    Child, Driver, device, queue, require,
    sample::kernel,
    shim::{self, Setup, Shim, TypedCall, functions},
    transfers::Busy,
};

use crate::staging::pose_as_discrete;

/// Every device can start a sub-buffer at a multiple of this many elements.
const ROW: usize = 128;

fn live(shim: &Shim, kind: &str) -> usize {
    shim.live().iter().filter(|object| object.kind == kind).count()
}

fn add_to_rows(
    queue: &Queue,
    add: &Kernel,
    x: &mut Buffer<i32>,
    rows: Range<usize>,
) -> cl::Result<()> {
    for row in rows {
        // SAFETY: one work-item, which touches the row's first element.
        unsafe { queue.launch(add, 1, (x.slice_mut(ROW * row..ROW * (row + 1))?, 1))? };
        // Some drivers' sub-buffers are kept for as long as they are in use.
        if row % 10 == 9 {
            queue.finish()?;
        }
    }
    Ok(())
}

#[test]
fn views_that_recur_keep_their_sub_buffers_and_others_do_not() {
    shim::run(|shim| {
        let queue = queue();
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros(300 * ROW)?);
        add_to_rows(&queue, &add, &mut x, 0..300)?;
        assert!(live(shim, "cl_mem") < 50);
        add_to_rows(&queue, &add, &mut x, 0..300)?;
        add_to_rows(&queue, &add, &mut x, 0..300)?;
        let made = shim.count("clCreateSubBuffer");
        add_to_rows(&queue, &add, &mut x, 0..300)?;
        assert_eq!(shim.count("clCreateSubBuffer"), made);

        assert!(queue.download(&x)?.chunks(ROW).all(|row| row[..2] == [4, 0]));
        // There each would make every command on the whole buffer slower.
        if Driver::current() == Driver::Pocl7 {
            queue.download(&x)?;
            assert!(live(shim, "cl_mem") < 10);
        }

        // Elsewhere they stay until the views seem to be out of use.
        (0..2100).try_for_each(|round| queue.fill(&mut x, round))?;
        assert!(live(shim, "cl_mem") < 10);
        add_to_rows(&queue, &add, &mut x, 0..300)?;
        assert!(queue.download(&x)?.chunks(ROW).all(|row| row[..2] == [2100, 2099]));
        Ok(())
    });
}

/// Another thread would make that release, perhaps during a command on the buffer, which crashes.
#[test]
fn pocl_7_has_no_release_of_a_sub_buffer_put_off_by_a_transfer() {
    require!(Driver::current() == Driver::Pocl7, "only PoCL 7 minds which thread releases one");
    shim::run(|shim| {
        pose_as_discrete(shim, false);
        let queue = queue();
        let other = Queue::new(queue.context(), queue.device())?;
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros(100 * ROW)?);
        let (large, last) = (other.zeros::<u8>(1 << 20)?, other.zeros::<u8>(1)?);
        let (sender, destroyed) = mpsc::channel();
        last.on_destroyed(move || _ = sender.send(()))?;
        other.finish()?;

        let busy = Busy::new(&other);
        let reading = other.enqueue(cmd::download(&large))?;
        add_to_rows(&queue, &add, &mut x, 0..100)?;
        queue.fill(&mut x, 0)?;
        drop(last);
        let released = shim.count("clReleaseMemObject");
        drop(busy);
        reading.wait()?;
        destroyed.recv_timeout(Duration::from_secs(30)).unwrap();
        assert_eq!(shim.count("clReleaseMemObject"), released + 1);
        Ok(())
    });
}

#[test]
fn a_command_beside_other_parts_never_names_the_whole_buffer() {
    require!(Driver::current() != Driver::Remote, "its views are copied");
    shim::run(|shim| {
        let queue = queue();
        let _other = Queue::new(queue.context(), queue.device())?;
        let (mut x, y) = (queue.zeros::<i32>(2 * ROW)?, queue.filled(7, 2)?);
        let whole = x.as_raw().addr() as u64;
        let (result, calls) = shim.record(|| {
            for mut half in <[_; 2]>::from(x.split_at_mut(ROW)?) {
                queue.fill(&mut half, 1)?;
                queue.write_element(&mut half, 1, 2)?;
                queue.copy(&y.slice(..1)?, &mut half.slice_mut(2..3)?)?;
                assert_eq!(queue.download(&half.slice(..4)?)?, [1, 2, 7, 1]);
            }
            cl::Result::Ok(())
        });
        result?;
        let named = Vec::from_iter(calls.iter().filter_map(|call| match call.name() {
            "clEnqueueFillBuffer" | "clEnqueueWriteBuffer" | "clEnqueueReadBuffer" => {
                Some(call.arg("buffer"))
            }
            "clEnqueueCopyBuffer" => Some(call.arg("dst_buffer")),
            _ => None,
        }));
        assert!(named.len() == 8 && !named.contains(&whole), "{named:x?} has {whole:x}");
        Ok(())
    });
}

#[test]
fn transfers_of_slices_on_one_queue_need_no_sub_buffer() {
    shim::run(|shim| {
        let queue = queue();
        let _other = Queue::new(queue.context(), queue.device())?;
        let mut x = queue.zeros::<i32>(2 * ROW)?;
        queue.fill(&mut x.slice_mut(..ROW)?, 1)?;
        queue.write(&mut x.slice_mut(ROW..)?, &[2; ROW])?;
        assert_eq!(queue.download(&x.slice(..=ROW)?)?[ROW - 1..], [1, 2]);
        assert_eq!(shim.count("clCreateSubBuffer"), 0);
        Ok(())
    });
}

#[test]
fn on_nvidia_views_that_stay_on_one_queue_need_no_events() {
    require!(Driver::current() != Driver::Remote, "its views are copied");
    shim::run(|shim| {
        shim.pose_as_nvidia();
        let queue = queue();
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros(9 * ROW)?);
        let mut events_in_a_round = || -> cl::Result<usize> {
            let (result, mut calls) = shim.record(|| add_to_rows(&queue, &add, &mut x, 0..8));
            calls.retain(|call| call.name().starts_with("clEnqueue") && call.arg("event") != 0);
            result.map(|()| calls.len())
        };
        assert_eq!(events_in_a_round()?, 0);
        // This one might take the other parts, but does not.
        let other = Queue::new(queue.context(), queue.device())?;
        let counts = [(); 4].map(|()| events_in_a_round().unwrap());
        assert_eq!([counts[0], counts[3]], [9, 0]);
        assert_eq!(other.download(&x)?[7 * ROW], 5);
        Ok(())
    });
}

#[test]
fn a_record_of_ever_more_parts_keeps_a_bounded_number_of_events() {
    shim::run(|shim| {
        let queue = queue();
        let mut x = queue.zeros::<i32>(1000 * ROW)?;
        let queues = [Queue::new(queue.context(), queue.device())?, queue];
        for row in 0..1000 {
            queues[row % 2].fill(&mut x.slice_mut(ROW * row..ROW * (row + 1))?, 1)?;
        }
        queues.iter().try_for_each(Queue::finish)?;
        assert!(live(shim, "cl_event") < 300);
        assert_eq!(queues[0].download(&x)?, vec![1; 1000 * ROW]);
        Ok(())
    });
}

#[test]
fn pocl_gets_no_sub_buffer_that_it_would_move_between_memories() {
    require!(Driver::current().is_pocl(), "only PoCL can be given two devices");
    let two = if Driver::current() == Driver::Pocl3 { "pthread pthread" } else { "cpu cpu" };
    Setup::default().child(Child::new().env("POCL_DEVICES", two)).run(|shim| {
        shim.reply(sys::CL_DEVICE_TYPE, sys::CL_DEVICE_TYPE_GPU.to_ne_bytes());
        let devices = device().platform().devices()?;
        let context = Context::builder(&devices).build()?;
        let queues = [Queue::new(&context, &devices[0])?, Queue::new(&context, &devices[1])?];
        let (add, mut x) = (kernel(&queues[0], "add"), queues[0].zeros(2 * ROW)?);
        add_to_rows(&queues[0], &add, &mut x, 0..1)?;
        queues[1].fill(&mut x.split_at_mut(ROW)?.1, 5)?;
        add_to_rows(&queues[1], &add, &mut x, 0..2)?;
        assert_eq!(Vec::from_iter(queues[0].download(&x)?.into_iter().step_by(ROW)), [2, 6]);
        assert_eq!(shim.count("clCreateSubBuffer"), 0);
        Ok(())
    });
}

#[test]
fn nvidia_releases_no_sub_buffer_before_a_newer_one() {
    static ALIVE: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    static OUT_OF_TURN: AtomicBool = AtomicBool::new(false);
    require!(Driver::current() == Driver::Intel, "its own quirks would be lost by posing");
    shim::run(|shim| {
        shim.pose_as_nvidia();
        shim.replace(|call: functions::clCreateSubBuffer| {
            // SAFETY: it is the same call.
            let made = unsafe { call.forward() };
            ALIVE.lock().unwrap().push(made.addr());
            made
        });
        shim.replace(|call: functions::clReleaseMemObject| {
            let mut alive = ALIVE.lock().unwrap();
            if alive.contains(&call.memobj.addr()) && alive.pop() != Some(call.memobj.addr()) {
                OUT_OF_TURN.store(true, SeqCst);
            }
            // SAFETY: it is the same call.
            unsafe { call.forward() }
        });
        let queue = queue();
        let (add, mut x) = (kernel(&queue, "add"), queue.zeros(100 * ROW)?);
        let mut recording = queue.record();
        add_to_rows(&queue, &add, &mut x, 0..100)?;
        assert!((1..50).contains(&ALIVE.lock().unwrap().len()));
        (0..4).try_for_each(|_| add_to_rows(&queue, &add, &mut x, 0..100))?;
        assert_eq!(ALIVE.lock().unwrap().len(), 100);
        (0..2100).try_for_each(|round| queue.fill(&mut x, round))?;
        assert!(ALIVE.lock().unwrap().is_empty());
        for row in [50, 51] {
            let view = x.slice_mut(ROW * row..ROW * (row + 2))?;
            // SAFETY: it is never replayed.
            recording.add(unsafe { cmd::launch(&add, 1, (view, 1)) })?;
        }
        add_to_rows(&queue, &add, &mut x, 0..100)?;
        // With a user event open, the releases are put off.
        let go = cl::UserEvent::new(queue.context())?;
        // SAFETY: nothing is released through a raw handle.
        queue.submit(cmd::barrier().after([unsafe { go.as_event() }]))?;
        drop((x, recording));
        go.complete()?;
        drop((add, queue));
        assert!(ALIVE.lock().unwrap().is_empty() && !OUT_OF_TURN.load(SeqCst));
        Ok(())
    });
}
