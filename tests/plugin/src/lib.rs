//! A shared library with its own copy of `cl`, as a plugin or a Python module has. A panic in one of
//! its functions ends the process.

use std::{cell::RefCell, sync::mpsc, thread};

use cl::prelude::*;

thread_local! {
    /// It is dropped when its thread ends, which on Windows may be after all others were killed.
    static QUEUE: RefCell<Option<Queue>> = const { RefCell::new(None) };
}

/// Gives `value` back by way of the device and a closure, which leaves `cl`'s threads running.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_echo(value: i32) -> i32 {
    let queue = Queue::auto().unwrap();
    let (buffer, (sender, receiver)) = (queue.filled(value, 1 << 20).unwrap(), mpsc::channel());
    queue.marker().unwrap().on_complete(move |outcome| sender.send(outcome).unwrap()).unwrap();
    receiver.recv().unwrap().unwrap();
    queue.download(&buffer).unwrap()[0]
}

/// Leaves a thread that enqueues and waits for ever.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_keep_busy() {
    let queue = Queue::auto().unwrap();
    let mut buffer = queue.zeros::<u32>(1024).unwrap();
    thread::spawn(move || {
        while queue.fill(&mut buffer, 1).and_then(|()| queue.download(&buffer)).is_ok() {}
    });
}

/// Leaves a kernel running for ever, on a queue that the calling thread drops when it ends.
#[unsafe(no_mangle)]
pub extern "C" fn plugin_start_endless_kernel() {
    let queue = Queue::auto().unwrap();
    let source = "kernel void endless(volatile global int *x) { while (*x == 0) {} }";
    let endless = queue.context().build(source).unwrap().kernel("endless").unwrap();
    // SAFETY: one work-item, which reads the one element.
    unsafe { queue.launch(&endless, 1, &mut queue.zeros::<i32>(1).unwrap()) }.unwrap();
    queue.flush().unwrap();
    QUEUE.set(Some(queue));
}
