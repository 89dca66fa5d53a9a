use cl::prelude::*;

#[derive(Clone, Copy)]
struct Padded(u8, u32);

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    let bytes = queue.zeros::<u8>(8)?;
    queue.upload(&[Padded(1, 2)])?;
    bytes.as_view().cast::<bool>()?;
    bytes.cast::<&'static u8>()?;
    queue.read(&queue.zeros::<u8>(1)?, &mut [false])?;
    queue.submit(cmd::read(&queue.zeros::<u8>(1)?, &[0u8][..]))
}
