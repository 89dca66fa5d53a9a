//! A chain of stages: two uploads side by side, a kernel, then a download beside a map.

use cl::prelude::*;

const SOURCE: &str = "
kernel void multiply(global const int *x, global int *y) {
    y[get_global_id(0)] *= x[get_global_id(0)];
}";

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let multiply = queue.context().build(SOURCE)?.kernel("multiply")?;
    let (mut x, mut y) = (queue.zeros::<i32>(4)?, queue.zeros::<i32>(4)?);

    let mut stream = queue.stream();
    stream.then(cmd::write(&mut x, vec![1, 2, 3, 4]))?;
    stream.also(cmd::fill(&mut y, 10))?;
    // SAFETY: one work-item for each element of `x` and `y`.
    stream.then(unsafe { cmd::launch(&multiply, x.len(), (&x, &mut y)) })?;
    let (products, factors) = (stream.then(cmd::download(&y))?, stream.also(cmd::map(&x))?);
    stream.wait()?;

    assert_eq!(products.wait()?, [10, 20, 30, 40]);
    assert_eq!(*factors.wait()?, [1, 2, 3, 4]);
    println!("the products are right");
    Ok(())
}
