//! Eight tasks share one thread and one queue, and each awaits its own result. Any executor would do.

use cl::prelude::*;

const SOURCE: &str =
    "kernel void square(global uint *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

async fn square(queue: Queue, kernel: Kernel, n: u32) -> cl::Result<(u32, Vec<u32>)> {
    let mut numbers = queue.filled(n, 256)?;
    // SAFETY: one work-item for each element.
    unsafe { queue.launch(&kernel, numbers.len(), (&mut numbers,))? };
    Ok((n, queue.enqueue(cmd::download(&numbers))?.await?))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let kernel = queue.context().build(SOURCE)?.kernel("square")?;
    let tasks = (1..=8).map(|n| square(queue.clone(), kernel.clone(), n));
    for result in tokio::task::JoinSet::from_iter(tasks).join_all().await {
        let (n, squares) = result?;
        assert_eq!(squares, [n * n; 256]);
    }
    println!("all squares are right");
    Ok(())
}
