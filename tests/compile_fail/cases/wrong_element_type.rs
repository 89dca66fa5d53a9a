fn mix(queue: &cl::Queue, floats: &mut cl::Buffer<f32>, ints: &cl::Buffer<i32>) -> cl::Result<()> {
    queue.copy(ints, floats)?;
    queue.write(floats, &[1u8])?;
    queue.read(ints, &mut [0f32])?;
    queue.fill(floats, 1f64)?;
    queue.zeros::<bool>(1)?;
    queue.upload(&[String::new()])?;
    Ok(())
}

fn main() {}
