//! `y += a * x` on the device, checked against the host.

use cl::prelude::*;

const SOURCE: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let saxpy = queue.context().build(SOURCE)?.kernel("saxpy")?;

    let xs: Vec<f32> = (0..10_000u16).map(f32::from).collect();
    let x = queue.upload(&xs)?;
    let mut y = queue.filled(1.0f32, x.len())?;
    // SAFETY: one work-item for each element of `x` and `y`.
    unsafe { queue.launch(&saxpy, x.len(), (2.0f32, &x, &mut y))? };

    let expected: Vec<f32> = xs.iter().map(|x| 1.0 + 2.0 * x).collect();
    assert_eq!(queue.download(&y)?, expected);
    println!("all {} results match the host's", y.len());
    Ok(())
}
