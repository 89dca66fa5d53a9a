use cl::prelude::*;

unsafe fn in_a_command(queue: &Queue, kernel: &Kernel, buffer: Buffer<u8>) -> cl::Result<()> {
    let launch = unsafe { cmd::launch(kernel, 1, (&buffer,)) };
    drop(buffer);
    queue.submit(launch)
}

unsafe fn in_a_list(queue: &Queue, kernel: &Kernel, buffer: Buffer<u8>) -> cl::Result<()> {
    let mut args = cl::ArgList::new();
    args.push(&buffer);
    drop(buffer);
    unsafe { queue.launch(kernel, 1, args) }
}

fn main() {}
