// A replay runs kernels, on data that may have changed since they were recorded.
fn run(queue: &cl::Queue, frame: &cl::CommandBuffer) {
    _ = queue.replay(frame);
    _ = cl::cmd::replay(frame);
}

fn main() {}
