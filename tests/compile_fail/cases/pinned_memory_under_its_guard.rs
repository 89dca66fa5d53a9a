// The host and a transfer never use pinned memory at once, unless both only read it.
use cl::{Pinned, prelude::*};

fn overwrite(queue: &Queue, buffer: &Buffer<u8>, pinned: &mut Pinned<u8>) -> cl::Result<u8> {
    let guard = pinned.host()?;
    queue.submit(cmd::read(buffer, &mut *pinned))?;
    Ok(guard[0])
}

fn send_early(queue: &Queue, buffer: &mut Buffer<u8>, pinned: &mut Pinned<u8>) -> cl::Result<()> {
    let _guard = pinned.host_mut()?;
    queue.submit(cmd::write(buffer, &*pinned))
}

fn keep_the_slice(pinned: &Pinned<u8>) -> cl::Result<&[u8]> {
    Ok(&pinned.host()?)
}

fn write_through_a_shared_guard(pinned: &Pinned<u8>) -> cl::Result<()> {
    pinned.host()?[0] = 1;
    Ok(())
}

fn main() {}
