fn dropped(queue: &cl::Queue, buffer: &cl::Buffer<u8>) -> cl::Result<u8> {
    let guard = queue.map(buffer)?;
    let slice: &[u8] = &guard;
    guard.unmap()?;
    Ok(slice[0])
}

fn outlived<'a>(queue: &cl::Queue, buffer: &'a cl::Buffer<u8>) -> &'a [u8] {
    &queue.map(buffer).unwrap()
}

fn main() {}
