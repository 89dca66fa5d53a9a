//! The small extensions that no driver here offers, and raw ones.

use std::sync::{Arc, Mutex};

use cl::{ErrorKind, QueueHint, prelude::*, sys};
use cl_tests::{
    assert_error, queue,
    shim::{self, Shim, functions},
};

/// Keeps the property list of the latest queue that the extension's function made.
fn offer_queue_properties(shim: &Shim) -> Arc<Mutex<Vec<u64>>> {
    shim.pose_as(1, 2);
    shim.add_extension("cl_khr_create_command_queue", [1, 0, 0]);
    let (shim, seen) = (*shim, Arc::new(Mutex::new(vec![])));
    let latest = seen.clone();
    // SAFETY: the list ends in a zero name, and the other arguments are the caller's.
    shim.replace(move |call: functions::clCreateCommandQueueWithPropertiesKHR| unsafe {
        let pairs = (0..).map(|index| call.properties.add(2 * index));
        let pairs = pairs.take_while(|pair| **pair != 0);
        *latest.lock().unwrap() = pairs.flat_map(|pair| [*pair, *pair.add(1)]).collect();
        shim.unseen(|| sys::clCreateCommandQueue(call.context, call.device, 0, call.errcode_ret))
    });
    seen
}

#[test]
fn hints_reach_the_driver() {
    shim::run(|shim| {
        let seen = offer_queue_properties(shim);
        shim.add_extension("cl_khr_priority_hints", [1, 0, 0]);
        shim.add_extension("cl_khr_throttle_hints", [1, 0, 0]);
        let plain = queue();
        for (hint, value) in [(QueueHint::High, 1), (QueueHint::Medium, 2), (QueueHint::Low, 4)] {
            let builder = Queue::builder(plain.context(), plain.device());
            let queue = builder.priority(QueueHint::Low).priority(hint).throttle(hint).build()?;
            assert_eq!(*seen.lock().unwrap(), [0x1096, value, 0x1097, value]);
            assert_eq!(queue.download(&queue.filled(3, 1)?)?, [3]);
        }
        Ok(())
    });
}

#[test]
fn a_queue_family_is_checked_and_reaches_the_driver() {
    shim::run(|shim| {
        let seen = offer_queue_properties(shim);
        shim.add_extension("cl_intel_command_queue_families", [1, 0, 0]);
        let family = |count: u8| {
            let mut bytes = vec![0; size_of::<sys::cl_queue_family_properties_intel>()];
            bytes[std::mem::offset_of!(sys::cl_queue_family_properties_intel, count)] = count;
            bytes
        };
        shim.reply(sys::CL_DEVICE_QUEUE_FAMILY_PROPERTIES_INTEL, [family(1), family(4)].concat());
        let plain = queue();
        let build = |family, index| {
            Queue::builder(plain.context(), plain.device()).family(family, index).build()
        };
        build(1, 3)?;
        assert_eq!(*seen.lock().unwrap(), [0x418c, 1, 0x418d, 3]);
        assert_error(build(0, 1), ErrorKind::OutOfBounds, &["[1, 4]"]);
        assert_error(build(2, 0), ErrorKind::OutOfBounds, &["family 2"]);
        Ok(())
    });
}

#[test]
fn before_opencl_2_1_sub_groups_are_asked_through_the_extension() {
    shim::run(|shim| {
        shim.pose_as(1, 2);
        shim.add_extension("cl_khr_subgroups", [1, 0, 0]);
        // SAFETY: the input is one size, and the output has room for one.
        shim.replace(|call: functions::clGetKernelSubGroupInfoKHR| unsafe {
            *call.param_value.cast::<usize>() = *call.input_value.cast::<usize>() / 16;
            sys::CL_SUCCESS
        });
        let queue = queue();
        let kernel = queue.context().build("kernel void idle() {}")?.kernel("idle")?;
        assert_eq!(kernel.sub_group_count_for_ndrange(queue.device(), &[64])?, 4);
        Ok(())
    });
}

#[test]
fn a_raw_extension_is_one_call_away_from_its_platform() {
    shim::run(|shim| {
        let name = "cl_qcom_perf_hint";
        shim.add_extension(name, [1, 0, 0]);
        shim.replace(|call: functions::clSetPerfHintQCOM| -(call.perf_hint as sys::cl_int));
        let queue = queue();
        let functions = queue.context().platform().extension_functions();
        // SAFETY: the context is valid.
        assert_eq!(unsafe { functions.clSetPerfHintQCOM(queue.context().as_raw(), 7) }, -7);
        Ok(())
    });
}
