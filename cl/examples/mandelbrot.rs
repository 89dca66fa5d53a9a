//! Draws the Mandelbrot set to a PNG, at the path given or in the temporary folder, and prints the
//! kernel's profile.

use std::{env, error::Error, fs::File};

use cl::prelude::*;

const SOURCE: &str = "
kernel void mandelbrot(global uchar *pixels) {
    size_t x = get_global_id(0), y = get_global_id(1), side = get_global_size(0);
    float2 c = (float2)(x, y) * 3.0f / side - (float2)(2.25f, 1.5f), z = 0;
    int steps = 0;
    for (; steps < 32 && dot(z, z) < 4; steps++) z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    pixels[y * side + x] = steps % 32 * 8;
}";

fn main() -> Result<(), Box<dyn Error>> {
    let device = Device::auto()?;
    println!("device: {}", device.name()?);
    let queue = Queue::builder(&Context::new(&device)?, &device).profiling(true).build()?;
    let kernel = queue.context().build(SOURCE)?.kernel("mandelbrot")?;
    let side = if device.name()?.contains("Simulator") { 96 } else { 1024 };
    let mut pixels = queue.zeros::<u8>(side * side)?;
    // SAFETY: one work-item for each pixel.
    let drawn = queue.enqueue(unsafe { cmd::launch(&kernel, [side, side], (&mut pixels,)) })?;
    let profile = drawn.profile()?;
    println!("ran for {:?}, and took {:?} in all", profile.run_time(), profile.total_time());

    let pixels = queue.download(&pixels)?;
    let area = 9.0 * pixels.iter().filter(|&&p| p == 0).count() as f64 / pixels.len() as f64;
    assert!((1.6..1.7).contains(&area), "32 steps leave an area of 1.66, not {area}");

    let path = env::args_os().nth(1).map_or(env::temp_dir().join("mandelbrot.png"), Into::into);
    let encoder = png::Encoder::new(File::create(&path)?, side as u32, side as u32);
    encoder.write_header()?.write_image_data(&pixels)?;
    println!("wrote {}", path.display());
    Ok(())
}
