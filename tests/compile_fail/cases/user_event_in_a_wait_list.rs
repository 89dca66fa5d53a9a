// Nothing may be released while a command waits on an open user event.
use cl::prelude::*;

fn wait_on(queue: &Queue, user: &cl::UserEvent) -> cl::Result<()> {
    queue.submit(cmd::marker().after([user.as_event()]))
}

fn main() {}
