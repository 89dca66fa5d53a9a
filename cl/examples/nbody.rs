//! Bodies under each other's gravity. Each work-group shares tiles of bodies in local memory.
//!
//! `cargo run --release --example nbody -- [BODIES] [STEPS]`

use std::{array, env, error::Error, mem, time::Instant};

use cl::{Local, prelude::*, types::Float4};

const SOURCE: &str = "
// A body is its position, and in `w` its mass.
kernel void advance(global const float4 *bodies, global float4 *moved, global float4 *velocities,
                    local float4 *tile, uint count, float dt, float softening) {
    size_t i = get_global_id(0), lane = get_local_id(0), lanes = get_local_size(0);
    float4 me = bodies[min(i, (size_t)count - 1)];
    float3 pull = 0;
    for (size_t start = 0; start < count; start += lanes) {
        tile[lane] = start + lane < count ? bodies[start + lane] : (float4)(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t j = 0; j < lanes; j++) {
            float3 towards = tile[j].xyz - me.xyz;
            float nearness = rsqrt(dot(towards, towards) + softening);
            pull += towards * (tile[j].w * nearness * nearness * nearness);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < count) {
        velocities[i] += (float4)(pull * dt, 0);
        moved[i] = me + velocities[i] * dt;
    }
}";

const DT: f32 = 0.05;
/// Added to each squared distance, so that a close pass is no catapult.
const SOFTENING: f32 = 0.05;

fn main() -> Result<(), Box<dyn Error>> {
    let count: u32 = env::args().nth(1).map_or(Ok(100), |text| text.parse())?;
    let steps: u32 = env::args().nth(2).map_or(Ok(4), |text| text.parse())?;

    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let advance = queue.context().build(SOURCE)?.kernel("advance")?;
    let lanes = advance.work_group_size(queue.device())?.min(64);

    let start = cloud(count);
    let mut bodies = queue.upload(&start)?;
    let mut moved = queue.zeros::<Float4>(start.len())?;
    let mut velocities = queue.zeros::<Float4>(start.len())?;
    let range = NdRange::new(start.len()).local(lanes).round_up();

    let clock = Instant::now();
    for _ in 0..steps {
        let tile = Local::<Float4>::new(lanes);
        let args = (&bodies, &mut moved, &mut velocities, tile, count, DT, SOFTENING);
        // SAFETY: each buffer has `count` elements, the kernel touches none past that, and the tile
        // has one for each work-item of a group.
        unsafe { queue.launch(&advance, range, args)? };
        mem::swap(&mut bodies, &mut moved);
    }
    let end = queue.download(&bodies)?;
    println!("{steps} steps of {count} bodies took {:.1?}", clock.elapsed());

    for (index, (actual, expected)) in end.iter().zip(on_host(start, steps)).enumerate() {
        let close =
            (0..4).all(|axis| (actual[axis] - expected[axis]).abs() < 1e-4 * steps.max(1) as f32);
        assert!(close, "body {index} is at {actual:?}, but on the host at {expected:?}");
    }
    println!("all positions match the host's");
    Ok(())
}

/// Bodies spread evenly through the unit cube, of mass 1 in all.
fn cloud(count: u32) -> Vec<Float4> {
    let body = |index| {
        let [x, y, z] = [2.0, 3.0, 5.0].map(|n: f64| (n.sqrt() * f64::from(index)).fract() as f32);
        Float4::new([x, y, z, 1.0 / count as f32])
    };
    (0..count).map(body).collect()
}

fn on_host(mut bodies: Vec<Float4>, steps: u32) -> Vec<Float4> {
    let mut velocities = vec![[0.0f32; 3]; bodies.len()];
    for _ in 0..steps {
        for (me, velocity) in bodies.iter().zip(&mut velocities) {
            for other in &bodies {
                let towards: [f32; 3] = array::from_fn(|axis| other[axis] - me[axis]);
                let squared = towards.iter().map(|x| x * x).sum::<f32>() + SOFTENING;
                let strength = other[3] / (squared * squared.sqrt());
                (0..3).for_each(|axis| velocity[axis] += towards[axis] * strength * DT);
            }
        }
        for (body, velocity) in bodies.iter_mut().zip(&velocities) {
            (0..3).for_each(|axis| body[axis] += velocity[axis] * DT);
        }
    }
    bodies
}
