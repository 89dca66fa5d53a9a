// says: `Vec<f32>` is not memory on a device
// says: is not memory that a command can write
// says: Buffer<f32>` is not an image
use cl::prelude::*;

fn misuse(queue: &Queue, buffer: Buffer<f32>) -> cl::Result<()> {
    queue.download(&vec![1f32])?;
    queue.fill(&mut buffer.slice(..)?, 0.0)?;
    queue.download_image(&buffer).map(drop)
}

fn main() {}
