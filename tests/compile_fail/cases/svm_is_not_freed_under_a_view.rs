// The view would read freed memory.
fn free(queue: &cl::Queue, svm: cl::svm::FineSvm<u32>) -> cl::Result<u32> {
    let view = svm.host()?;
    queue.submit(cl::cmd::free_svm(svm))?;
    Ok(view[0])
}

fn main() {}
