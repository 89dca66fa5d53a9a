//! The program that the README opens with, and the names beside it.

use cl::prelude::*;

const SOURCE: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

#[test]
fn it_runs_as_written() -> cl::Result<()> {
    let queue = Queue::auto()?;
    let saxpy = queue.context().build(SOURCE)?.kernel("saxpy")?;
    let x = queue.upload(&[1.0f32, 2.0, 3.0])?;
    let mut y = queue.zeros::<f32>(x.len())?;
    // SAFETY: one work-item for each element of `x` and `y`.
    unsafe { queue.launch(&saxpy, x.len(), (2.0f32, &x, &mut y))? };
    assert_eq!(queue.download(&y)?, [2.0, 4.0, 6.0]);
    Ok(())
}

#[test]
fn the_names_beside_it_work() -> cl::Result<()> {
    let first = Queue::auto()?;
    assert!(Device::all()?.contains(first.device()));
    assert!(!first.device().name()?.is_empty());
    let queue = Queue::new(first.context(), first.device())?;
    let (mut buffer, mut back) = (queue.zeros::<i32>(2)?, [0; 2]);
    queue.write(&mut buffer, &[4, 5])?;
    queue.read(&buffer, &mut back)?;
    assert_eq!(back, [4, 5]);
    queue.finish()
}
