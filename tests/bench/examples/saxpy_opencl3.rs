//! `cl`'s example `saxpy`, written with opencl3, to compare how long the two take to compile.

use std::ptr;

use opencl3::{
    Result,
    command_queue::CommandQueue,
    context::Context,
    device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices},
    kernel::{ExecuteKernel, Kernel},
    memory::{Buffer, CL_MEM_READ_WRITE},
    program::Program,
    types::CL_BLOCKING,
};

const SOURCE: &str = "
kernel void saxpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
}";

fn main() -> Result<()> {
    let device = Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]);
    println!("device: {}", device.name()?);
    let context = Context::from_device(&device)?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_source(&context, SOURCE, "").expect("it builds");
    let saxpy = Kernel::create(&program, "saxpy")?;

    let xs: Vec<f32> = (0..10_000u16).map(f32::from).collect();
    let mut ys = vec![1.0f32; xs.len()];
    // SAFETY: the transfers block, and there is one work-item for each element of `x` and `y`.
    unsafe {
        let mut x = Buffer::create(&context, CL_MEM_READ_WRITE, xs.len(), ptr::null_mut())?;
        let mut y = Buffer::create(&context, CL_MEM_READ_WRITE, ys.len(), ptr::null_mut())?;
        queue.enqueue_write_buffer(&mut x, CL_BLOCKING, 0, &xs, &[])?;
        queue.enqueue_write_buffer(&mut y, CL_BLOCKING, 0, &ys, &[])?;
        ExecuteKernel::new(&saxpy)
            .set_arg(&2.0f32)
            .set_arg(&x)
            .set_arg(&y)
            .set_global_work_size(xs.len())
            .enqueue_nd_range(&queue)?;
        queue.enqueue_read_buffer(&y, CL_BLOCKING, 0, &mut ys, &[])?;
    }

    let expected: Vec<f32> = xs.iter().map(|x| 1.0 + 2.0 * x).collect();
    assert_eq!(ys, expected);
    println!("all {} results match the host's", ys.len());
    Ok(())
}
