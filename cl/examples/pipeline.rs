//! Double buffering: while one chunk is computed, the next is uploaded and the last downloaded.
//!
//! The same loop runs on one queue and then on three. It has no events: commands that share memory
//! are ordered anyway. Set `OPENCL_TRACE=pipeline.json` to see the overlap in Perfetto.

use std::time::{Duration, Instant};

use cl::{Pinned, flags::DeviceType, prelude::*};

const SOURCE: &str = "
kernel void stir(global const uint *input, global uint *output, uint rounds) {
    uint x = input[get_global_id(0)];
    for (uint round = 0; round < rounds; round++) x = x * 1664525 + (x >> 9);
    output[get_global_id(0)] = x;
}";

fn main() -> cl::Result<()> {
    let up = Queue::auto()?;
    let (context, device) = (up.context(), up.device());
    println!("device: {}", device.name()?);
    let (compute, down) = (Queue::new(context, device)?, Queue::new(context, device)?);
    let stir = context.build(SOURCE)?.kernel("stir")?;
    let is_gpu = !device.device_type()?.contains(DeviceType::CPU);
    let (len, chunks) = if is_gpu { (8 << 20, 24) } else { (1 << 10, 6) };

    let chunk = |n: u32| Pinned::from_slice(context, &Vec::from_iter(n..n + len as u32));
    let inputs = (0..chunks).map(chunk).collect::<cl::Result<Vec<_>>>()?;
    let mut outputs = (0..chunks).map(chunk).collect::<cl::Result<Vec<_>>>()?;
    let mut slots = [(up.zeros(len)?, up.zeros(len)?), (up.zeros(len)?, up.zeros(len)?)];

    let mut run = |[up, compute, down]: [&Queue; 3], rounds: u32| -> cl::Result<Duration> {
        let start = Instant::now();
        for (index, (input, output)) in inputs.iter().zip(&mut outputs).enumerate() {
            let (x, y) = &mut slots[index % 2];
            up.submit(cmd::write(x, input))?;
            // SAFETY: one work-item for each element of `x` and `y`.
            unsafe { compute.launch(&stir, len, (&*x, &mut *y, rounds))? };
            down.submit(cmd::read(y, output))?;
        }
        down.finish().map(|()| start.elapsed())
    };

    // Choose the rounds that take as long as one of the two transfers, after a run to warm up.
    let transfers = run([&up; 3], 0).and_then(|_| run([&up; 3], 0))?;
    let mut rounds = 16;
    if is_gpu {
        let kernels = run([&up; 3], 4096)?.saturating_sub(transfers);
        rounds = (4096.0 * transfers.div_duration_f64(kernels * 2)).clamp(16.0, 65536.0) as u32;
    }
    // One round fewer, so that only the second run can leave the right results.
    let in_sequence = run([&up; 3], rounds - 1)?;
    let overlapped = run([&up, &compute, &down], rounds)?;

    for (n, output) in (0u32..).zip(&outputs) {
        for (i, &result) in output.host()?.iter().enumerate().step_by(len / 1024) {
            let expected =
                (0..rounds).fold(n + i as u32, |x, _| x.wrapping_mul(1664525).wrapping_add(x >> 9));
            assert_eq!(result, expected);
        }
    }
    println!(
        "{chunks} chunks of {} KiB, {rounds} rounds; the transfers alone take {transfers:.1?}",
        len / 256
    );
    let speed_up = in_sequence.div_duration_f64(overlapped);
    println!("{in_sequence:.1?} in sequence, {overlapped:.1?} overlapped: {speed_up:.2}× as fast");
    Ok(())
}
