//! clvk, which runs OpenCL on Vulkan, as in the repository kpet/clvk. Where it would abort, so does
//! a failed assertion here, since it cannot unwind out of the shim.

use std::{sync::Mutex, time::Duration};

use cl::{ErrorKind, Local, Null, prelude::*, sys};
use cl_tests::{
    Driver, assert_error, queue, require,
    shim::{self, TypedCall, functions},
};

/// `cvk_buffer` in `memory.hpp` keeps its maps in a table by their pointers.
#[test]
fn a_second_map_is_refused_before_it_can_abort() {
    static MAPPED: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    shim::run(|shim| {
        shim.pose_as_platform("clvk");
        shim.replace(|map: functions::clEnqueueMapBuffer| {
            let mut mapped = MAPPED.lock().unwrap();
            assert!(!mapped.contains(&map.offset), "two maps have one pointer");
            mapped.push(map.offset);
            // SAFETY: the arguments are unchanged.
            unsafe { map.forward() }
        });
        shim.replace(|unmap: functions::clEnqueueUnmapMemObject| {
            MAPPED.lock().unwrap().pop();
            // SAFETY: the arguments are unchanged.
            unsafe { unmap.forward() }
        });
        let queue = queue();
        let buffer = queue.upload(&[1, 2, 3])?;
        for _ in 0..2 {
            let first = queue.map(&buffer)?;
            assert_error(queue.map(&buffer), ErrorKind::InUse, &["drop", "one map at a time"]);
            assert_eq!(queue.download(&buffer)?, *first);
            assert_eq!(*first, [1, 2, 3]);
        }
        Ok(())
    });
}

/// The table changes when the commands run, not when they are enqueued.
#[test]
fn a_map_waits_for_another_queues_unmap() {
    require!(Driver::current() != Driver::Oclgrind, "its flush hangs behind a user event");
    shim::run(|shim| {
        shim.pose_as_platform("clvk");
        let first = queue();
        let second = Queue::new(first.context(), first.device())?;
        let buffer = first.upload(&[1, 2, 3])?;
        // A buffer's first use on a second queue waits for all of the first queue in any case.
        second.download(&buffer)?;
        let (guard, gate) = (first.map(&buffer)?, cl::UserEvent::new(first.context())?);
        // SAFETY: the gate is completed below, and nothing is released through a raw handle.
        first.submit(cmd::unmap(guard).after([unsafe { gate.as_event() }]))?;
        let map = second.enqueue(cmd::map(&buffer))?;
        let ran_early = map.event().wait_timeout(Duration::from_millis(200))?;
        gate.complete()?;
        assert!(!ran_early);
        assert_eq!(*map.wait()?, [1, 2, 3]);
        Ok(())
    });
}

/// `set_arg` in `kernel.hpp` refuses a null buffer, and asserts that local memory is a whole number
/// of elements.
#[test]
fn empty_and_partial_arguments_work() {
    shim::run(|shim| {
        shim.pose_as_platform("clvk");
        // SAFETY: the second argument is a handle, and the arguments are unchanged.
        shim.replace(|set: functions::clSetKernelArg| unsafe {
            match set.arg_index {
                1 if set.arg_value.cast::<sys::cl_mem>().read().is_null() => {
                    return sys::CL_INVALID_MEM_OBJECT;
                }
                2 => assert_eq!(set.arg_size % 16, 0),
                _ => {}
            }
            set.forward()
        });
        let queue = queue();
        let source = "kernel void count(global int *x, global const int *in, local int4 *tile) {
            *x += 1;
        }";
        let count = queue.context().build(source)?.kernel("count")?;
        let (mut x, full, empty) =
            (queue.zeros::<i32>(1)?, queue.zeros::<i32>(4)?, queue.zeros::<i32>(0)?);
        let tile = Local::<i32>::new;
        // SAFETY: one work-item, which touches only `x`.
        unsafe {
            queue.launch(&count, 1, (&mut x, &empty, tile(4)))?;
            queue.launch(&count, 1, (&mut x, full.slice(2..2)?, tile(4)))?;
            queue.launch(&count, 1, (&mut x, &full, tile(0)))?;
            queue.launch(&count, 1, (&mut x, &full, tile(5)))?;
            // A kernel may test for null, so nothing can stand in for it.
            let null = queue.launch(&count, 1, (&mut x, Null, tile(4)));
            assert_error(null, ErrorKind::Argument, &["does not take `Null`"]);
            let huge = queue.launch(&count, 1, (&mut x, &full, tile(usize::MAX)));
            assert_error(huge, ErrorKind::OutOfMemory, &["local memory"]);
        }
        assert_eq!(queue.download(&x)?, [4]);
        Ok(())
    });
}
