// says: `bool` cannot be a kernel argument
// says: `&Vec<f32>` cannot be a kernel argument
// says: host data has to be uploaded first
// says: is not a list of kernel arguments
// says: for one value `(2.0f32,)`
use cl::prelude::*;

unsafe fn launch(queue: &Queue, kernel: &Kernel, buffer: Buffer<f32>) -> cl::Result<()> {
    unsafe {
        queue.launch(kernel, 1, (&buffer, true))?;
        queue.launch(kernel, 1, (&vec![1f32], 1))?;
        queue.launch(kernel, 1, 2.0f32)?;
        queue.launch(kernel, 1, (buffer,))
    }
}

fn main() {}
