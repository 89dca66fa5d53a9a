//! Vector types have the layout that kernels give them.

use cl::{ClType, types::*};
use cl_tests::queue;

#[derive(Clone, Copy)]
#[repr(C)]
struct Particle {
    id: u32,
    _padding: [u32; 3],
    position: Float3,
    colour: Uchar3,
    _more: [u8; 12],
}

// SAFETY: the fields are `Pod`, with no gaps between them.
unsafe impl bytemuck::Pod for Particle {}
// SAFETY: as above.
unsafe impl bytemuck::Zeroable for Particle {}

fn layout<T: ClType>() -> (&'static str, [u32; 2]) {
    (T::NAME, [size_of::<T>() as u32, align_of::<T>() as u32])
}

#[test]
fn the_device_agrees_on_sizes_alignments_and_offsets() -> cl::Result<()> {
    let types = [
        layout::<Char2>(),
        layout::<Uchar3>(),
        layout::<Short3>(),
        layout::<Ushort16>(),
        layout::<Int8>(),
        layout::<Uint2>(),
        layout::<Long3>(),
        layout::<Ulong16>(),
        layout::<Float3>(),
        layout::<Float4>(),
        layout::<usize>(),
    ];
    let measure =
        types.map(|(name, _)| format!("*out++ = sizeof({name}); *out++ = __alignof__({name});"));
    let source = format!(
        "typedef struct {{ uint id; float3 position; uchar3 colour; }} Particle;
        kernel void measure(global uint *out, global Particle *p, float3 step) {{
            {}
            p[1].id = sizeof(Particle);
            p[1].position += step;
            p[1].colour = (uchar3)(1, 2, 3);
        }}",
        measure.concat()
    );
    let queue = queue();
    let kernel = queue.context().build(source)?.kernel("measure")?;
    let mut out = queue.zeros::<u32>(2 * types.len())?;
    let particle = Particle { position: Float3::splat(1.0), ..bytemuck::Zeroable::zeroed() };
    let mut particles = queue.upload(&[particle; 2])?;
    let step = Float3::from([1.0, 2.0, 3.0]);
    // SAFETY: one work-item, which writes two numbers for each type, and the second particle.
    unsafe { queue.launch(&kernel, 1, (&mut out, &mut particles, step))? };

    assert_eq!(queue.download(&out)?, types.map(|(_, layout)| layout).concat());
    let moved = queue.download(&particles)?[1];
    assert_eq!(moved.id as usize, size_of::<Particle>());
    assert_eq!(moved.position, Float3::new([2.0, 3.0, 4.0]));
    assert_eq!(<[u8; 3]>::from(moved.colour), [1, 2, 3]);
    Ok(())
}

#[test]
fn halves_and_complex_numbers_reach_kernels() -> cl::Result<()> {
    use half::f16;
    use num_complex::Complex32;
    let queue = queue();
    let source = "kernel void k(global half *h, global float2 *z, float2 by) {
        vstore_half(2 * vload_half(0, h), 1, h);
        *z = (float2)(z->x * by.x - z->y * by.y, z->x * by.y + z->y * by.x);
    }";
    let kernel = queue.context().build(source)?.kernel("k")?;
    let number = f16::from_f32(1.5);
    let mut floats = queue.upload(&[number; 2])?;
    let mut bits = queue.upload(&[Half::from(number); 2])?;
    let mut z = queue.upload(&[Complex32::new(1.0, 2.0)])?;
    // SAFETY: one work-item, for two halves and one complex number.
    unsafe {
        queue.launch(&kernel, 1, (&mut floats, &mut z, Complex32::I))?;
        queue.launch(&kernel, 1, (&mut bits, &mut z, Float2::new([2.0, 0.0])))?;
    }
    assert_eq!(queue.download(&floats)?, [number, f16::from_f32(3.0)]);
    assert_eq!(queue.download(&bits)?[1], Half::from_bits(0x4200));
    assert_eq!(queue.download(&z)?, [Complex32::new(-4.0, 2.0)]);
    Ok(())
}
