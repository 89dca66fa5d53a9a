fn run(queue: &cl::Queue, kernel: &cl::Kernel) -> cl::Result<cl::Buffer<u8>> {
    queue.launch(kernel, 1, ())?;
    queue.submit(cl::cmd::task(kernel, ()))?;
    queue.uninit(1)
}

fn main() {}
