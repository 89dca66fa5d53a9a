// The guard counts until it is dropped, although nothing reads it again.
fn write(queue: &cl::Queue, mut buffer: cl::Buffer<u8>) -> cl::Result<()> {
    let _guard = queue.map(&buffer)?;
    queue.fill(&mut buffer, 0)
}

fn through_a_read_map(queue: &cl::Queue, buffer: &cl::Buffer<u8>) {
    queue.map(buffer).unwrap()[0] = 1;
}

fn main() {}
