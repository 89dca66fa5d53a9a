//! Loading and listing, devices, contexts, queues, and adopting raw handles.

use std::{env, fs, sync::mpsc};

use cl::{Extension, Platform, Result, pixel::Rgba, prelude::*, sys};
use cl_tests::{Child, require, shim::Setup};

use super::{Culprit, Fault, NOT_WANTED, in_order, is_wanted};

/// What `cl` asks only once.
fn describe(device: &Device) -> String {
    let offered = Extension::ALL.iter().filter(|&&extension| device.supports(extension));
    let offered: Vec<_> = offered.map(|&e| (e.name(), device.extension_revision(e))).collect();
    format!("{device:?} {} {offered:?}", device.platform().version())
}

/// Each run needs a process, since a list is made once.
#[test]
fn loading_and_listing() {
    require!(is_wanted(), "{NOT_WANTED}");
    let folder = tempfile::tempdir().unwrap();
    let the_end = folder.path().join("no call was left to fail");
    let expected = (!Child::is_this_process()).then(|| describe(&cl_tests::device()));
    for n in 0.. {
        let child = Child::new().env("EXPECTED", expected.as_deref().unwrap_or_default());
        Setup::default().child(child.env("THE_END", &the_end)).run(|shim| {
            let _culprit = Culprit(shim, Fault::Refusal, n);
            shim.fail_nth_call(n, sys::CL_OUT_OF_RESOURCES);
            assert!(!again!(Platform::all()).is_empty());
            assert_eq!(describe(&again!(Device::auto())), env::var("EXPECTED").unwrap());
            if shim.failed_calls().is_empty() {
                fs::write(env::var_os("THE_END").unwrap(), "").unwrap();
            }
            Ok(())
        });
        if the_end.exists() {
            return println!("swept {n} of Refusal");
        }
    }
}

fn round_trip(queue: &Queue) -> Result<()> {
    let buffer = again!(queue.filled(3u8, 2));
    assert_eq!(again!(queue.download(&buffer)), [3, 3]);
    Ok(())
}

#[test]
fn sub_devices() {
    let faultless = |queue: &Queue| Ok(describe(&queue.device().split_by_counts(&[1])?[0]));
    in_order().run_with(faultless, |queue, expected| {
        let part = again!(queue.device().split_by_counts(&[1])).remove(0);
        assert_eq!(describe(&part), *expected);
        let context = again!(Context::new(&part));
        round_trip(&again!(Queue::new(&context, &part)))
    });
}

#[test]
fn contexts_and_queues() {
    in_order().run(|queue| {
        let (device, (sender, destroyed)) = (queue.device(), mpsc::channel());
        let context = again!(Context::builder([device]).on_error(|_| ()).build());
        again!(context.on_destroyed({
            let sender = sender.clone();
            move || _ = sender.send(())
        }));
        let builder = Queue::builder(&context, device).out_of_order(true).profiling(true);
        let queue = again!(builder.clone().build());
        again!(queue.flush());
        again!(queue.finish());
        drop((queue, builder, context, sender));
        destroyed.recv().unwrap();
        Ok(())
    });
}

#[test]
fn a_queue_on_the_device() {
    in_order().run(|queue| {
        let builder = Queue::builder(queue.context(), queue.device());
        let on_device = again!(builder.clone().build_on_device(None));
        again!(on_device.make_default());
        assert!(again!(on_device.size()) > 0);
        Ok(())
    });
}

#[test]
fn adopting_memory_and_events() {
    in_order().run(|queue| {
        let buffer = again!(queue.upload(&[1u32, 2]));
        let image = again!(Image::<Rgba<u32>>::builder(queue, [1, 1]).upload(&[[3; 4]]));
        let marker = again!(queue.marker());
        again!(queue.finish());
        // SAFETY: the objects are alive and idle, and are only read from here on.
        let (buffer, image, marker) = unsafe {
            let buffer = again!(Buffer::<u32>::retain_raw(buffer.as_raw()));
            let image = again!(Image::<Rgba<u32>>::retain_raw(image.as_raw()));
            (buffer, image, again!(Event::retain_raw(marker.as_raw())))
        };
        again!(marker.wait());
        assert_eq!(again!(queue.download(&buffer)), [1, 2]);
        assert_eq!(again!(queue.download_image(&image)), [[3; 4]]);
        Ok(())
    });
}

#[test]
fn adopting_programs_and_kernels() {
    in_order().run_with_program("kernel void k(int x) {}", |queue, program| {
        let kernel = again!(program.kernel("k"));
        // SAFETY: the objects are alive, and nothing is launched.
        let (program, kernel) = unsafe {
            (
                again!(Program::retain_raw(program.as_raw())),
                again!(Kernel::retain_raw(kernel.as_raw())),
            )
        };
        assert_eq!(program.devices(), [queue.device().clone()]);
        assert_eq!(kernel.name(), "k");
        Ok(())
    });
}
