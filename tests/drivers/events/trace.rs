//! The timeline that `OPENCL_TRACE` writes.

use std::{fs, mem, process};

use cl::{ErrorKind, prelude::*};
use cl_tests::{Child, assert_error, queue};
use serde_json::Value;

use super::{add, add_kernel, both_kinds, hold, second_queue};

/// Runs `body` in a process of its own, and gives the entries of its trace.
fn traced(body: impl FnOnce() -> cl::Result<()>) -> Vec<Value> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let ended = Child::new().env("OPENCL_TRACE", &path).spawn(body).wait().unwrap();
    assert!(ended.status.success(), "{}: {}", ended.status, ended.output);
    serde_json::from_slice(&fs::read(&path).unwrap()).unwrap()
}

fn slices(trace: &[Value]) -> impl Iterator<Item = &Value> {
    trace.iter().filter(|entry| entry["ph"] == "X")
}

#[test]
fn each_queue_has_a_track_and_each_command_a_slice() {
    let trace = traced(|| {
        let first = queue();
        let (second, kernel) = (second_queue(&first)?, add_kernel(&first)?);
        let mut buffer = first.zeros::<u32>(64)?;
        first.write(&mut buffer, &[1; 64])?;
        first.submit(add(&kernel, &mut buffer, 1))?;
        assert_error(first.marker()?.profile(), ErrorKind::InvalidInput, &["profiling"]);
        assert_eq!(second.download(&buffer.slice(..2)?)?, [2, 2]);
        Ok(())
    });
    let tracks = trace.iter().filter(|entry| entry["name"] == "thread_name");
    let mut commands: Vec<Vec<_>> = tracks
        .map(|track| {
            let device = cl_tests::device().name().unwrap();
            assert!(track["args"]["name"].as_str().unwrap().ends_with(device.trim()));
            let on_track = slices(&trace).filter(|slice| slice["tid"] == track["tid"]);
            on_track.map(|s| (s["name"].as_str().unwrap(), s["args"]["bytes"].as_u64())).collect()
        })
        .collect();
    commands.sort();
    let first = [("fill", Some(256)), ("write", Some(256)), ("add", None), ("marker", None)];
    assert_eq!(commands, [&first[..], &[("read", Some(8))]]);
    assert!(
        slices(&trace).all(|s| s["ts"].as_f64() >= Some(0.0) && s["dur"].as_f64() >= Some(0.0))
    );
}

#[test]
fn a_launch_in_parts_and_a_transfer_in_chunks_are_one_slice_each() {
    /// The smallest prime that is worth splitting.
    const PRIME: usize = 16_411;
    let trace = traced(|| {
        let queue = queue();
        let source = "kernel void one(global uint *x) { x[get_global_id(0)] = 1; }";
        let one = queue.context().build(source)?.kernel("one")?;
        let mut x = queue.zeros::<u32>(200_000)?;
        // SAFETY: each work-item has an element of its own.
        unsafe { queue.launch(&one, PRIME, &mut x)? };
        let ones = queue.enqueue(cmd::download(&x))?.wait()?.iter().sum::<u32>();
        assert_eq!(ones, PRIME as u32);
        Ok(())
    });
    let mut names: Vec<_> = slices(&trace).map(|slice| slice["name"].as_str().unwrap()).collect();
    names.sort_unstable();
    assert_eq!(names, ["fill", "one", "read"]);
}

#[test]
fn work_in_flight_at_an_exit_is_in_the_trace_and_no_slices_of_a_track_overlap() {
    cl_tests::require!(cfg!(unix), "on Windows, `process::exit` runs no exit handler");
    let trace = traced(|| {
        let queue = both_kinds().pop().unwrap();
        let is_slow = cl_tests::Driver::current() == cl_tests::Driver::Oclgrind;
        let (kernel, len) = (add_kernel(&queue)?, if is_slow { 64 } else { 1 << 16 });
        let mut buffers = [(); 4].map(|()| queue.zeros(len).unwrap());
        (0..100).try_for_each(|i| queue.submit(add(&kernel, &mut buffers[i % 4], 1)))?;
        process::exit(0)
    });
    assert_eq!(slices(&trace).filter(|slice| slice["name"] == "add").count(), 100);
    if both_kinds().len() == 2 {
        let time = |slice: &Value, key: &str| slice[key].as_f64().unwrap();
        let mut spans: Vec<_> =
            slices(&trace).map(|s| (s["tid"].as_u64(), time(s, "ts"), time(s, "dur"))).collect();
        spans.sort_by(|a, b| a.partial_cmp(b).unwrap());
        assert!(spans.is_sorted_by(|a, b| a.0 < b.0 || a.1 + a.2 <= b.1 + 1e-4), "{spans:?}");
    }
}

#[test]
fn the_trace_is_complete_after_a_failure_and_a_forgotten_queue() {
    let trace = traced(|| {
        let (failing, forgotten) = (queue(), queue());
        drop(hold(&failing)?);
        let buffer = forgotten.zeros::<u8>(5)?;
        mem::forget((forgotten, buffer));
        Ok(())
    });
    assert_eq!(slices(&trace).filter(|slice| slice["args"]["bytes"] == 5).count(), 1);
}

#[test]
fn a_trace_that_cannot_be_written_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    Child::new().env("OPENCL_TRACE", folder.path().join("missing/trace.json")).run(|| {
        assert_error(Queue::auto(), ErrorKind::Io, &["trace", "missing/trace.json"]);
        Ok(())
    });
    if !cfg!(target_os = "linux") {
        return;
    }
    let full = Child::new().env("OPENCL_TRACE", "/dev/full").spawn(|| queue().marker()?.wait());
    let ended = full.wait().unwrap();
    assert!(ended.status.success() && ended.output.contains("trace is incomplete"), "{ended:?}");
}

#[test]
fn a_launch_in_parts_is_one_slice() {
    let trace = traced(|| {
        let queue = queue();
        let mut buffer = queue.zeros::<u32>(16_411)?;
        queue.submit(add(&add_kernel(&queue)?, &mut buffer, 1))
    });
    assert_eq!(slices(&trace).filter(|slice| slice["name"] == "add").count(), 1);
}
