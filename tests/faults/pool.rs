//! When the pool gives its memory back.

use cl::{ErrorKind, prelude::*, sys};
use cl_tests::{
    assert_error, queue,
    sample::kernel,
    shim::{self, Shim},
};

const FULL: sys::cl_int = sys::CL_MEM_OBJECT_ALLOCATION_FAILURE;

fn live_buffers(shim: &Shim) -> usize {
    shim.live().iter().filter(|object| object.kind == "cl_mem").count()
}

#[test]
fn a_temporary_in_a_loop_is_made_once() {
    shim::run(|shim| {
        let queue = queue();
        (0..50).try_for_each(|_| queue.zeros::<f32>(1001).map(drop))?;
        assert_eq!(shim.count("clCreateBuffer"), 1);
        Ok(())
    });
}

#[test]
fn the_number_of_spares_is_bounded_and_they_go_with_the_context() {
    shim::run(|shim| {
        let queue = queue();
        // SAFETY: nothing reads them. Unused, they are not tied to the queue.
        (0..500).try_for_each(|len| unsafe { queue.uninit::<u8>(len % 300) }.map(drop))?;
        assert!((1..=64).contains(&live_buffers(shim)));
        let context = queue.context().clone();
        drop(queue);
        assert!(live_buffers(shim) > 0);
        drop(context);
        assert_eq!(shim.live(), []);
        Ok(())
    });
}

#[test]
fn turning_the_pool_off_frees_even_empty_buffers() {
    shim::run(|shim| {
        let queue = queue();
        drop(queue.zeros::<u8>(0)?);
        queue.context().set_pool_limit(0);
        assert_eq!(live_buffers(shim), 0);
        Ok(())
    });
}

#[test]
fn memory_is_given_back_when_an_allocation_fails_at_creation_or_first_use() {
    shim::run(|shim| {
        let (queue, other) = (queue(), queue());
        let add = kernel(&queue, "add");
        let functions = [
            "clCreateBuffer",
            "clEnqueueFillBuffer",
            "clEnqueueWriteBuffer",
            "clCreateSubBuffer",
            "clEnqueueNDRangeKernel",
            "clEnqueueCopyBuffer",
        ];
        for (function, code) in
            functions.into_iter().zip([FULL, sys::CL_OUT_OF_RESOURCES].repeat(3))
        {
            queue.context().trim();
            drop((queue.zeros::<u8>(1000)?, other.zeros::<u8>(1000)?));
            shim.fail(function, code);
            let mut x = queue.zeros::<i32>(2)?;
            queue.write(&mut x.slice_mut(1..)?, &[5])?;
            // SAFETY: one work-item, and one element.
            unsafe { queue.launch(&add, 1, (x.slice_mut(..1)?, 1))? };
            let copy = queue.duplicate(&x)?;
            assert_eq!(queue.download(&copy)?, [1, 5]);
            let pooled = [&queue, &other].map(|queue| queue.context().pooled_bytes());
            assert_eq!(pooled, [0, 0], "{function}");
        }
        assert_eq!(shim.failed_calls().len(), functions.len());

        queue.context().trim();
        shim.fail("clCreateBuffer", FULL);
        assert_error(queue.zeros::<u8>(777), ErrorKind::OutOfMemory, &["777 bytes"]);
        assert_eq!(queue.download(&queue.zeros::<u8>(1)?)?, [0]);
        Ok(())
    });
}

#[test]
fn a_job_that_fills_the_device_has_all_of_it() {
    shim::run(|shim| {
        shim.reply(sys::CL_DEVICE_GLOBAL_MEM_SIZE, (1u64 << 20).to_ne_bytes());
        let queue = queue();
        drop(queue.zeros::<u8>(50_000)?);
        assert_eq!(queue.context().pooled_bytes(), 50_000);
        let _job = queue.zeros::<u8>(1 << 20)?;
        drop(queue.zeros::<u8>(10)?);
        assert_eq!(live_buffers(shim), 1);
        Ok(())
    });
}
