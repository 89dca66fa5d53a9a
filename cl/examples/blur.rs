//! Blurs a picture with an image and a sampler: `blur [INPUT.png [OUTPUT.png]]`.

#[path = "support/picture.rs"]
mod picture;

use cl::enums::{AddressingMode, FilterMode};
use cl::{pixel::Rgba8, prelude::*};

const SOURCE: &str = "
kernel void blur(read_only image2d_t from, sampler_t edges, write_only image2d_t to) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int i = 0; i < 9; i++) sum += read_imagef(from, edges, at + (int2)(i % 3, i / 3) - 1);
    write_imagef(to, at, sum / 9);
}";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (size, pixels) = picture::input()?;
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let blur = queue.context().build(SOURCE)?.kernel("blur")?;
    let edges = queue.context().sampler(AddressingMode::CLAMP_TO_EDGE, FilterMode::NEAREST)?;
    let sharp = Image::<Rgba8>::builder(&queue, size).upload(&pixels)?;
    let mut soft = Image::<Rgba8>::builder(&queue, size).zeros()?;
    // SAFETY: one work-item for each pixel of `soft`, and the sampler keeps reads inside `sharp`.
    unsafe { queue.launch(&blur, size, (&sharp, &edges, &mut soft))? };
    let blurred = queue.download_image(&soft)?;
    picture::check_blur(size, &pixels, &blurred);
    picture::output(size, &blurred)
}
