//! A frame: four small writes, a launch and a small read.

use anyhow::{Result, ensure};

use crate::{
    clock::Clock,
    data,
    measure::Work,
    runner::{Row, Runner},
    sides::{Launch, Side, Sides, contenders},
    target::Target,
};

const ITEMS: usize = 32;
const NUMBERS: [u32; 3] = [3, 5, 7];

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let row = Row::new("frame/safe-writes").target_if(sides.is_nvidia, Target::TimesPeer(1.5));
    runner.row(row, || Ok(contenders!(sides, frames(true))));
    // The others' writes do not block here, which is `unsafe` in each. `cl`'s code is the same.
    runner.row(Row::new("frame/unsafe-writes"), || Ok(contenders!(sides, frames(false))));
}

pub fn frames<S: Side>(side: &S, safe: bool) -> Result<impl Work> {
    let kernel = side.kernel("combine")?;
    let mut inputs = [side.zeros::<u32>(ITEMS)?, side.zeros::<u32>(ITEMS)?];
    let mut out = side.zeros::<u32>(ITEMS)?;
    let (mut words, mut unchanged) = (data::words(2 * ITEMS), false);
    Ok(move |clock: &mut Clock| {
        clock.time(|_| {
            words.iter_mut().for_each(|word| *word = word.wrapping_add(1));
            for (index, part) in words.chunks(ITEMS / 2).enumerate() {
                let (to, at) = (&mut inputs[index / 2], index % 2 * part.len());
                match safe {
                    true => side.write(to, at, part)?,
                    // SAFETY: the read below waits before the words change.
                    false => unsafe { side.start_write(to, at, part)? },
                }
            }
            let (kernel, inputs, numbers) = (&kernel, inputs.each_ref(), NUMBERS);
            let launch = Launch { kernel, items: ITEMS, out: &mut out, inputs, numbers, unchanged };
            // SAFETY: each buffer has an element for each item.
            unsafe { side.launch(launch)? };
            unchanged = true;
            let mut result = [0u32; ITEMS];
            side.read(&out, 0, &mut result)?;
            let expected = (0..ITEMS).map(|i| data::combine(words[i], words[ITEMS + i], NUMBERS));
            ensure!(expected.eq(result), "a frame's result is wrong");
            Ok(())
        })
    })
}
