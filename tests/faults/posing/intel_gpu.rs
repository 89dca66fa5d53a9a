//! Intel's driver for GPUs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use cl::{prelude::*, sys};
use cl_tests::{
    queue,
    shim::{self, Shim, TypedCall, functions},
};

/// How many calls began to wait while a kernel ran. Each would keep a core busy until its end
/// (intel/compute-runtime#449).
static SPINS: AtomicUsize = AtomicUsize::new(0);
/// The event of the latest launch, with a reference that is never released.
static LAUNCH: AtomicUsize = AtomicUsize::new(0);

fn count_spins(shim: Shim) {
    let note_wait = move || {
        let event = LAUNCH.load(Relaxed) as sys::cl_event;
        let (query, mut status) = (sys::CL_EVENT_COMMAND_EXECUTION_STATUS, sys::CL_COMPLETE);
        let (place, no_size) = ((&raw mut status).cast(), std::ptr::null_mut());
        if !event.is_null() {
            // SAFETY: the event is valid, and its status has four bytes.
            shim.unseen(|| unsafe { sys::clGetEventInfo(event, query, 4, place, no_size) });
        }
        SPINS.fetch_add((status > sys::CL_COMPLETE).into(), Relaxed);
    };
    // SAFETY: for each of these, the arguments are valid and unchanged.
    unsafe {
        shim.replace(move |call: functions::clEnqueueNDRangeKernel| {
            let status = call.forward();
            shim.unseen(|| sys::clRetainEvent(*call.event));
            LAUNCH.store(*call.event as usize, Relaxed);
            status
        });
        shim.replace(move |call: functions::clWaitForEvents| {
            note_wait();
            call.forward()
        });
        shim.replace(move |call: functions::clFinish| {
            note_wait();
            call.forward()
        });
        shim.replace(move |call: functions::clEnqueueReadBuffer| {
            if call.blocking_read != 0 {
                note_wait();
            }
            call.forward()
        });
    }
}

#[test]
fn no_wait_is_left_to_the_driver_while_a_kernel_runs() {
    for platform in ["Intel(R) OpenCL Graphics", "Intel(R) OpenCL HD Graphics", "Intel(R) OpenCL"] {
        shim::run(|shim| {
            shim.pose_as(1, 2);
            shim.pose_as_platform(platform);
            shim.reply(sys::CL_DEVICE_VERSION, "OpenCL 1.2 NEO \0");
            count_spins(*shim);
            let queue = queue();
            let source = "kernel void count(volatile global uint *x) {
                for (int i = 0; i < 20000; i++) x[get_global_id(0)] += 1;
            }";
            let (count, mut x) =
                (queue.context().build(source)?.kernel("count")?, queue.zeros::<u32>(4)?);
            queue.finish()?;
            // SAFETY: one work-item for each element.
            unsafe {
                queue.enqueue(cmd::launch(&count, 4, &mut x))?.wait()?;
                queue.launch(&count, 4, &mut x)?;
                queue.finish()?;
                queue.launch(&count, 4, &mut x)?;
                assert_eq!(queue.download(&x)?, [60_000; 4]);
                queue.launch(&count, 4, &mut x)?;
                assert_eq!(*queue.map(&x)?, [80_000; 4]);
                queue.launch(&count, 4, &mut x)?;
            }
            drop(queue);
            assert_eq!(SPINS.load(Relaxed), 0);
            Ok(())
        });
    }
}
