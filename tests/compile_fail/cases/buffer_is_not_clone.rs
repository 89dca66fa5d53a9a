// A second owner could write a buffer while the first reads it.
fn copy(buffer: cl::Buffer<f32>) -> (cl::Buffer<f32>, cl::Buffer<f32>) {
    (buffer.clone(), buffer)
}

fn main() {}
