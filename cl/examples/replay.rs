//! Records one frame of a small simulation, and replays it with a new input each time.

use cl::prelude::*;

const SOURCE: &str = "
kernel void spread(global const uint *from, global uint *to) {
    size_t i = get_global_id(0), n = get_global_size(0);
    to[i] = (from[(i + n - 1) % n] + 2 * from[i] + from[(i + 1) % n]) / 4;
}";

/// Cells on a ring. The first few are heated before each frame.
const CELLS: usize = 128;
const HEATED: usize = 4;
const FRAMES: u32 = 20;
const ROUNDS_PER_FRAME: usize = 3;

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let spread = queue.context().build(SOURCE)?.kernel("spread")?;
    let mut heater = queue.zeros::<u32>(HEATED)?;
    let mut ring = queue.zeros::<u32>(CELLS)?;
    let mut scratch = queue.zeros::<u32>(CELLS)?;

    let mut recording = queue.record();
    recording.add(cmd::copy(&heater, &mut ring.slice_mut(..HEATED)?))?;
    for _ in 0..ROUNDS_PER_FRAME {
        // SAFETY: one work-item for each cell, which writes that cell and reads within the ring.
        unsafe {
            recording.add(cmd::launch(&spread, CELLS, (&ring, &mut scratch)))?;
            recording.add(cmd::launch(&spread, CELLS, (&scratch, &mut ring)))?;
        }
    }
    let frame = recording.finish()?;
    println!("replayed by: the {}", if frame.is_native() { "driver" } else { "queue" });

    let mut expected = vec![0; CELLS];
    for heat in (1..=FRAMES).map(|frame| [frame * 1000; HEATED]) {
        queue.write(&mut heater, &heat)?;
        // SAFETY: the launches stay in bounds whatever the cells hold.
        unsafe { queue.replay(&frame)? };

        expected[..HEATED].copy_from_slice(&heat);
        for _ in 0..2 * ROUNDS_PER_FRAME {
            expected = spread_on_host(&expected);
        }
    }
    assert_eq!(queue.download(&ring)?, expected);
    println!("after {FRAMES} frames, all {CELLS} cells match the host's");
    Ok(())
}

fn spread_on_host(from: &[u32]) -> Vec<u32> {
    let n = from.len();
    (0..n).map(|i| (from[(i + n - 1) % n] + 2 * from[i] + from[(i + 1) % n]) / 4).collect()
}
