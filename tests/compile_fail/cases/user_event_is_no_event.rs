// Only `as_event` leads to a wait list, and a user event ends once.
use cl::prelude::*;

fn wait_on(queue: &Queue, user: &cl::UserEvent) -> cl::Result<()> {
    queue.submit(cmd::marker().after([user]))
}

fn end_twice(user: cl::UserEvent) -> cl::Result<()> {
    user.complete()?;
    user.complete()
}

fn main() {}
