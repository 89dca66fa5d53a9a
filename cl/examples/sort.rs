//! A bitonic sort of any number of keys, with one kernel for every type of key.
//!
//! `cargo run --release --example sort -- [KEYS]`

use std::{env, error::Error, fmt::Debug, time::Instant};

use cl::{ClType, prelude::*};

// Every pair is put in ascending order, so keys past the end, as if infinite, never have to move.
const SOURCE: &str = "
kernel void order_pairs(global KEY *keys, ulong mask) {
    size_t low = get_global_id(0), high = low ^ mask;
    if (low < high && high < get_global_size(0)) {
        KEY a = keys[low], b = keys[high];
        if (b < a) {
            keys[low] = b;
            keys[high] = a;
        }
    }
}";

fn main() -> Result<(), Box<dyn Error>> {
    let count: u32 = env::args().nth(1).map_or(Ok(500), |text| text.parse())?;
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);

    let scrambled = || (0..count).map(|index| index.wrapping_mul(2_654_435_761));
    sort_and_check(&queue, scrambled().collect())?;
    sort_and_check(&queue, scrambled().map(|key| f32::from(key as i16) / 8.0).collect())?;
    Ok(())
}

fn sort<T: ClType>(queue: &Queue, kernel: &Kernel, keys: &mut Buffer<T>) -> cl::Result<()> {
    let levels = keys.len().next_power_of_two().ilog2();
    for level in 0..levels {
        // Merges sorted runs of `1 << level`: first mirrored pairs, then ever closer ones.
        let mirror = (2u64 << level) - 1;
        for mask in [mirror].into_iter().chain((0..level).rev().map(|bit| 1 << bit)) {
            // SAFETY: one work-item for each key, and only the lower of a pair touches that pair.
            unsafe { queue.launch(kernel, keys.len(), (&mut *keys, mask))? };
        }
    }
    Ok(())
}

fn sort_and_check<T: ClType + PartialOrd + Debug>(
    queue: &Queue,
    mut keys: Vec<T>,
) -> cl::Result<()> {
    let program =
        Program::builder(queue.context()).source(SOURCE).define("KEY", T::NAME).build()?;
    let kernel = program.kernel("order_pairs")?;

    let clock = Instant::now();
    let mut on_device = queue.upload(&keys)?;
    sort(queue, &kernel, &mut on_device)?;
    let sorted = queue.download(&on_device)?;
    let time = clock.elapsed();

    keys.sort_by(|a, b| a.partial_cmp(b).expect("no key is NaN"));
    assert_eq!(sorted, keys);
    println!("{} keys of type {} took {time:.1?}, and match the host's", keys.len(), T::NAME);
    Ok(())
}
