//! The others' buffers.

use anyhow::Result;

use super::{FILL, NUMBERS, Operation, Pair, Size};
use crate::sides::{Launch, Side};

struct Buffers<'a, S: Side> {
    side: &'a S,
    kernel: S::Kernel,
    memories: [S::Buffer<u32>; 2],
    launched: bool,
}

pub fn pair<S: Side>(side: &S, [width, height]: Size) -> Result<(String, Box<dyn Pair + '_>)> {
    let memories = [side.zeros(width * height)?, side.zeros(width * height)?];
    let kernel = side.kernel("combine")?;
    Ok((S::NAME.into(), Box::new(Buffers { side, kernel, memories, launched: false })))
}

impl<S: Side> Pair for Buffers<'_, S> {
    fn swap(&mut self) {
        self.memories.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self { side, kernel, memories: [from, to], launched } = self;
        let items = host.len();
        match operation {
            Operation::Launch => {
                let (inputs, unchanged) = ([&*from; 2], std::mem::replace(launched, true));
                let launch = Launch { kernel, items, out: to, inputs, numbers: NUMBERS, unchanged };
                // SAFETY: each buffer has an element for each item.
                unsafe { side.launch(launch)? }
            }
            Operation::Fill => side.fill(to, FILL, items)?,
            Operation::Copy => side.copy(from, to, items)?,
            Operation::Write => side.write(to, 0, host)?,
            Operation::Read => return side.read(to, 0, host),
            Operation::Map => side.map(to, items, |words| words[items - 1] = FILL)?,
        }
        side.finish()
    }
}
