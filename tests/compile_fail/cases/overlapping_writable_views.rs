use cl::prelude::*;

fn two_views(queue: &Queue, buffer: &mut Buffer<u8>) -> cl::Result<()> {
    let first = buffer.slice_mut(..4)?;
    let mut second = buffer.slice_mut(2..6)?;
    queue.copy(&first, &mut second)
}

fn onto_itself(queue: &Queue, mut buffer: Buffer<u8>) -> cl::Result<()> {
    queue.copy(&buffer, &mut buffer)
}

fn main() {}
