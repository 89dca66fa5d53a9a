//! Apple's driver.

use std::{env, fs, time::Duration};

use cl::{prelude::*, sys};
use cl_tests::{
    Child, device, queue,
    shim::{self, Setup, Shim, TypedCall, functions},
};

/// A fill that is not asked for an event does nothing (GROMACS, `devicebuffer_ocl.h`). Every command
/// runs for 24,000 ticks, which on Apple silicon is a millisecond (openmm/openmm#2489).
fn pose(shim: &Shim, device_name: &str, kind: sys::cl_device_type) {
    shim.pose_as(1, 2);
    shim.pose_as_platform("Apple");
    shim.reply(sys::CL_DEVICE_NAME, format!("{device_name}\0"));
    shim.reply(sys::CL_DEVICE_TYPE, kind.to_ne_bytes());
    // SAFETY: the arguments are unchanged.
    shim.replace(|fill: functions::clEnqueueFillBuffer| unsafe {
        if fill.event.is_null() { sys::CL_SUCCESS } else { fill.forward() }
    });
    for (query, ticks) in [
        (sys::CL_PROFILING_COMMAND_QUEUED, 0u64),
        (sys::CL_PROFILING_COMMAND_SUBMIT, 24),
        (sys::CL_PROFILING_COMMAND_START, 48),
        (sys::CL_PROFILING_COMMAND_END, 24_048),
    ] {
        // As after years of uptime.
        shim.reply(query, ((3 << 56) + ticks).to_ne_bytes());
    }
}

#[test]
fn zeros_do_not_hold_a_dropped_buffers_data() {
    shim::run(|shim| {
        pose(shim, "Apple M2", sys::CL_DEVICE_TYPE_GPU);
        let queue = queue();
        for len in [1, 1000, 1 << 18] {
            drop(queue.upload(&vec![7u32; len])?);
            let mut buffer = queue.zeros::<u32>(len)?;
            assert!(queue.download(&buffer)? == vec![0; len]);
            queue.fill(&mut buffer, 9)?;
            assert!(queue.download(&buffer)? == vec![9; len]);
        }
        Ok(())
    });
}

#[test]
fn only_the_times_of_apples_own_gpus_are_ticks() {
    for (name, kind, run_time) in [
        ("Apple M2", sys::CL_DEVICE_TYPE_GPU, Duration::from_millis(1)),
        ("Apple M2", sys::CL_DEVICE_TYPE_CPU, Duration::from_nanos(24_000)),
        ("Iris Pro", sys::CL_DEVICE_TYPE_GPU, Duration::from_nanos(24_000)),
    ] {
        shim::run(|shim| {
            pose(shim, name, kind);
            let device = device();
            let queue = Queue::builder(&Context::new(&device)?, &device).profiling(true).build()?;
            let profile = queue.enqueue(cmd::fill(&mut queue.zeros::<u8>(4)?, 1))?.profile()?;
            assert_eq!(profile.run_time(), run_time);
            assert_eq!(profile.queue_time(), run_time / 1000);
            Ok(())
        });
    }
}

#[test]
fn a_trace_converts_ticks_too() {
    let file = tempfile::NamedTempFile::new().unwrap();
    Setup::default().child(Child::new().env("OPENCL_TRACE", file.path())).run(|shim| {
        pose(shim, "Apple M2", sys::CL_DEVICE_TYPE_GPU);
        // Dropping the queue writes its commands.
        queue().zeros::<u8>(4)?;
        let trace = fs::read_to_string(env::var_os("OPENCL_TRACE").unwrap()).unwrap();
        assert!(trace.contains(r#""dur":1000,"#), "{trace}");
        Ok(())
    });
}
