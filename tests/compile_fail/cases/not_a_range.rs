// says: `u32` is not a range of work-items
use cl::prelude::*;

unsafe fn launch(queue: &Queue, kernel: &Kernel) -> cl::Result<()> {
    unsafe {
        queue.launch(kernel, 64u32, ())?;
        queue.launch(kernel, [1usize; 4], ())
    }
}

fn main() {}
