//! Working with other libraries.

use std::{panic, ptr};

use cl::{
    Error, ErrorKind,
    prelude::*,
    sys::{self, cl_command_queue, cl_event, cl_mem},
};
use cl_tests::{Child, assert_error, queue, sample::kernel, skip, supported};

#[test]
fn a_foreign_command_is_ordered_even_if_it_fails_or_panics() -> cl::Result<()> {
    let ours = queue();
    let theirs = Queue::new(ours.context(), ours.device())?;
    for ending in 0..3 {
        let (from, mut to) = (ours.filled(7u8, 1 << 20)?, ours.zeros::<u8>(4)?);
        let mut tail = to.slice_mut(2..)?;
        // SAFETY: the copy reads the start of `from`, and writes `tail`.
        let copy = unsafe {
            cmd::foreign(|call| {
                let (from, to, none) = (call.memory[0].object, call.memory[1], ptr::null_mut());
                let (copy, at) = (sys::clEnqueueCopyBuffer, to.byte_offset);
                assert_eq!(copy(call.queue, from, to.object, 0, at, to.bytes, 0, none, none), 0);
                assert!(ending < 2, "the library panics");
                Error::check("a library", -ending)
            })
        };
        let copy = copy.uses(&from).uses(&mut tail);
        let outcome = panic::catch_unwind(panic::AssertUnwindSafe(|| theirs.submit(copy)));
        let expected = [Some(true), Some(false), None][ending as usize];
        assert_eq!(outcome.ok().map(|result| result.is_ok()), expected);
        assert_eq!(ours.download(&to)?, [0, 0, 7, 7]);
    }
    Ok(())
}

#[test]
fn an_adopted_sub_buffer_has_views_of_its_own() -> cl::Result<()> {
    let queue = queue();
    let align = queue.device().mem_base_addr_align()? as usize / 8;
    let (root, step) = (queue.zeros::<i32>(align)?, align / 4);
    queue.finish()?;
    let region = sys::cl_buffer_region { origin: align, size: 2 * align };
    // SAFETY: the region is inside `root`, which is idle while the part lives. The launch has one
    // work-item for each element of its view.
    unsafe {
        let (kind, region) = (sys::CL_BUFFER_CREATE_TYPE_REGION, (&raw const region).cast());
        let raw = sys::clCreateSubBuffer(root.as_raw(), 0, kind, region, ptr::null_mut());
        assert_error(Buffer::<[u8; 7]>::from_raw(raw), ErrorKind::OutOfBounds, &["7"]);
        let mut part = supported!(Buffer::<i32>::from_raw(raw));
        assert_eq!((part.associated_memobject()?, part.offset()?), (Some(root.id()), align));
        queue.fill(&mut part, 1)?;
        queue.launch(&kernel(&queue, "add"), step, (part.slice_mut(step..)?, 1))?;
        assert_eq!(queue.download(&part)?, [1, 2].map(|value| vec![value; step]).concat());
    }
    assert_eq!(queue.download(&root)?, [0, 1, 2, 0].map(|value| vec![value; step]).concat());
    Ok(())
}

#[test]
fn clblast_multiplies_matrices_that_a_second_queue_reads() {
    #[rustfmt::skip]
    type Sgemm = unsafe extern "C" fn(
        i32, i32, i32, usize, usize, usize, f32, cl_mem, usize, usize, cl_mem, usize, usize,
        f32, cl_mem, usize, usize, *mut cl_command_queue, *mut cl_event,
    ) -> i32;
    const ROW_MAJOR: i32 = 101;
    const AS_IT_IS: i32 = 111;

    Child::new().run(|| {
        let queue = queue();
        // SAFETY: loading CLBlast has no preconditions.
        let Ok(library) = (unsafe { libloading::Library::new("libclblast.so.1") }) else {
            skip!("CLBlast is not installed");
        };
        let library = Box::leak(Box::new(library));
        let a = queue.upload(&[1f32, 2., 3., 4., 5., 6.])?;
        let b = queue.upload(&[7f32, 8., 9., 10., 11., 12.])?;
        let mut c = queue.zeros::<f32>(4)?;
        // SAFETY: this is the function's type, and the matrices are 2x3, 3x2 and 2x2.
        let product = unsafe {
            let sgemm = *library.get::<Sgemm>(b"CLBlastSgemm").unwrap();
            cmd::foreign(move |call| {
                let ([a, b, c], mut on) = ([0, 1, 2].map(|at| call.memory[at].object), call.queue);
                #[rustfmt::skip]
                let status = sgemm(
                    ROW_MAJOR, AS_IT_IS, AS_IT_IS, 2, 2, 3, 1.0, a, 0, 3, b, 0, 2,
                    0.0, c, 0, 2, &raw mut on, ptr::null_mut(),
                );
                Error::check("CLBlastSgemm", status)
            })
        };
        queue.submit(product.uses(&a).uses(&b).uses(&mut c))?;
        let second = Queue::new(queue.context(), queue.device())?;
        assert_eq!(second.download(&c)?, [58., 64., 139., 154.]);
        // Else it releases its programs during the exit, which Oclgrind does not survive.
        // SAFETY: this is the function's type.
        let clear_cache = unsafe { library.get::<extern "C" fn() -> i32>(b"CLBlastClearCache") };
        assert_eq!(clear_cache.unwrap()(), 0);
        Ok(())
    });
}
