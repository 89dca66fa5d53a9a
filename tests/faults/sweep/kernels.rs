//! Launches, and recordings of them.

use cl::{CommandBuffer, Recording, Result, prelude::*, svm::CoarseSvm, usm::DeviceUsm};

use super::{both_orders, in_order};

const SOURCE: &str = "kernel void add(global uint *x, uint n, local uint *room) {
    *room = n;
    *x += *room;
}";

const INDIRECT: &str = "kernel void add(ulong address) { *(global uint *)address += 1; }";

const ROOM: Local<u32> = Local::new(1);

#[test]
fn launches() {
    in_order().run_with_program(SOURCE, |queue, program| {
        let add = again!(program.kernel("add"));
        let start = again!(queue.device().mem_base_addr_align()) as usize / 32;
        let (mut x, mut y) = (again!(queue.zeros::<u32>(start + 1)), again!(queue.zeros::<u32>(1)));
        let range = again!(add.suggest_local_size(queue, 1, (&mut y, 0u32, ROOM)));
        let copy = again!(add.duplicate());
        // SAFETY: one work-item, which writes one element.
        unsafe {
            // Each differs from the last in some arguments, which are then set again.
            again!(queue.launch(&add, range, (&mut x, 1u32, ROOM)));
            again!(queue.launch(&add, 1, (&mut y, 10u32, ROOM)));
            again!(queue.launch(&add, 1, (x.slice_mut(start..)?, 10u32, ROOM)));
            again!(queue.enqueue(cmd::task(&copy, (&mut x, 100u32, ROOM))));
        }
        let x = again!(queue.download(&x));
        assert_eq!([x[0], x[start], again!(queue.download(&y))[0]], [101, 10, 10]);
        Ok(())
    });
}

#[test]
fn a_typedef_and_a_view_that_is_copied() {
    const SOURCE: &str = "typedef uint word; kernel void add(global word *x) { *x += 1; }";
    both_orders().run_with_program(SOURCE, |queue, program| {
        let add = again!(program.kernel("add"));
        let mut x = again!(queue.zeros::<u32>(2));
        // SAFETY: one work-item, which writes the view's one element.
        unsafe {
            again!(queue.launch(&add, 1, x.slice_mut(1..)?));
            again!(queue.enqueue(cmd::task(&add, x.slice_mut(1..)?)));
        }
        assert_eq!(again!(queue.download(&x)), [0, 2]);
        Ok(())
    });
}

#[test]
fn halves_of_a_buffer_on_two_queues() {
    both_orders().run_with_program(SOURCE, |queue, program| {
        let (add, other) =
            (again!(program.kernel("add")), again!(Queue::new(queue.context(), queue.device())));
        let mut x = again!(other.zeros::<u32>(2048));
        let (mut front, mut back) = x.split_at_mut(1024)?;
        again!(other.fill(&mut front, 1));
        again!(queue.write_element(&mut back, 0, 2));
        // SAFETY: one work-item, which writes one element.
        unsafe {
            again!(other.launch(&add, 1, (&mut front, 10u32, ROOM)));
            again!(queue.launch(&add, 1, (&mut back, 20u32, ROOM)));
        }
        assert_eq!(again!(queue.read_element(&front, 0)), 11);
        assert_eq!(again!(other.download(&x))[1023..1026], [1, 22, 0]);
        Ok(())
    });
}

#[test]
fn memory_that_is_reached_indirectly() {
    in_order().run_with_program(INDIRECT, |queue, program| {
        let add = again!(program.kernel("add"));
        let mut svm = again!(CoarseSvm::<u32>::zeros(queue, 1));
        let mut usm = again!(DeviceUsm::<u32>::zeros(queue, 1));
        let [in_svm, in_usm] = [svm.device_ptr(), usm.device_ptr()].map(|at| at.addr() as u64);
        // SAFETY: one work-item, which writes the one element that is listed.
        unsafe {
            again!(queue.submit(cmd::task(&add, (in_svm,)).indirect(&mut svm)));
            again!(queue.submit(cmd::task(&add, (in_usm,)).indirect(&mut usm)));
        }
        assert_eq!([again!(queue.download(&svm)), again!(queue.download(&usm))], [[1], [1]]);
        Ok(())
    });
}

fn record_and_replay(finish: fn(Recording) -> Result<CommandBuffer>) {
    both_orders().run_with_program(SOURCE, |queue, program| {
        let add = again!(program.kernel("add"));
        let (mut x, mut y) = (again!(queue.zeros::<u32>(1)), again!(queue.zeros::<u32>(2)));
        let mut recording = queue.record();
        // SAFETY: one work-item, which writes one element.
        again!(recording.add(unsafe { cmd::task(&add, (&mut x, 1u32, ROOM)) }));
        again!(recording.add(cmd::fill(&mut y, 7)));
        again!(recording.add(cmd::copy(&x, &mut y.slice_mut(..1)?)));
        let commands = finish(recording)?;
        // SAFETY: as above.
        unsafe {
            again!(queue.replay(&commands));
            again!(queue.enqueue(cmd::replay(&commands)));
        }
        drop((commands, x));
        assert_eq!(again!(queue.download(&y)), [2, 7]);
        Ok(())
    });
}

#[test]
fn native_command_buffers() {
    record_and_replay(Recording::finish);
}

#[test]
fn emulated_command_buffers() {
    record_and_replay(Recording::finish_emulated);
}
