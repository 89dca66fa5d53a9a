//! A whole job: an upload, ten kernels that each write a new temporary, and a download.

use std::cell::LazyCell;

use anyhow::Result;

use crate::{
    clock::Clock,
    data::{self, GIB, MIB, size_name},
    measure::Work,
    runner::{Row, Runner},
    sides::{Launch, Side, Sides, contenders},
    target::Target,
};

const KERNELS: u32 = 10;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    for size in [16 * MIB, GIB] {
        // A driver frees a temporary only when its kernels have run.
        let fits = |all| size <= sides.max_bytes && (size as u64) * u64::from(KERNELS + 3) <= all;
        let row = Row::new(format!("job/{}", size_name(size)))
            .slow_if(size == GIB)
            .needs(
                sides.device.global_mem_size().is_ok_and(fits),
                "more memory than the device has",
            )
            .target_if(size == GIB && sides.is_nvidia, Target::TimesPeer(3.0));
        let words = LazyCell::new(|| data::words(size / 4));
        runner.row(row, || Ok(contenders!(sides, jobs(&words))));
    }
}

fn jobs<S: Side>(side: &S, words: &[u32]) -> Result<impl Work> {
    let kernel = side.kernel("combine")?;
    let mut offset = 0;
    Ok(move |clock: &mut Clock| {
        offset += 1;
        let (items, numbers) = (words.len(), [1, 2, offset]);
        let result = clock.time(|_| {
            let mut current = side.upload(words)?;
            for _ in 0..KERNELS {
                // SAFETY: the kernel writes all of `next`. There is an element for each item.
                unsafe {
                    let mut next = side.uninit::<u32>(items)?;
                    let (kernel, out, inputs) = (&kernel, &mut next, [&current; 2]);
                    side.launch(Launch { kernel, items, out, inputs, numbers, unchanged: false })?;
                    current = next;
                }
            }
            side.download::<u32>(&current, items)
        })?;
        let job = |word| (0..KERNELS).fold(word, |word, _| data::combine(word, word, numbers));
        data::check(clock, &result, |index| job(words[index]))
    })
}
