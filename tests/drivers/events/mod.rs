//! Events, and all that overlaps work.

mod closures;
mod edges;
mod failures;
mod futures;
mod load;
mod native;
mod ordering;
mod real_failures;
mod streams;
mod trace;
mod transfers;
mod waits;

use std::{sync::mpsc::Receiver, time::Duration};

use cl::{ErrorKind, UserEvent, prelude::*};

const SOURCE: &str = "kernel void add(global uint *x, uint n) { x[get_global_id(0)] += n; }";

/// Long enough for a command that is not held up to have run.
const MOMENT: Duration = Duration::from_millis(30);

fn add_kernel(queue: &Queue) -> cl::Result<Kernel> {
    queue.context().build(SOURCE)?.kernel("add")
}

fn add<'a>(kernel: &'a Kernel, x: &'a mut Buffer<u32>, n: u32) -> impl cl::Command<Output = Event> {
    // SAFETY: one work-item for each element.
    unsafe { cmd::launch(kernel, x.len(), (x, n)) }
}

/// Holds up the later commands of `queue` until the result is completed.
fn hold(queue: &Queue) -> cl::Result<UserEvent> {
    let go = UserEvent::new(queue.context())?;
    queue.submit(cmd::barrier().after([event(&go)]))?;
    Ok(go)
}

fn event(user: &UserEvent) -> &Event {
    // SAFETY: these tests release nothing through raw handles, and end their user events.
    unsafe { user.as_event() }
}

fn second_queue(queue: &Queue) -> cl::Result<Queue> {
    Queue::new(queue.context(), queue.device())
}

/// An in-order queue, and an out-of-order one if the device has them, each in its own context.
pub fn both_kinds() -> Vec<Queue> {
    let other = cl_tests::queue();
    match Queue::builder(other.context(), other.device()).out_of_order(true).build() {
        Err(error) if error.kind() == ErrorKind::Unsupported => vec![other],
        out_of_order => vec![cl_tests::queue(), out_of_order.unwrap()],
    }
}

#[track_caller]
fn receive<T>(receiver: &Receiver<T>) -> T {
    receiver.recv_timeout(Duration::from_secs(60)).expect("a closure should have run")
}
