//! Random commands on parts, wholes and overlapping views give what they would one after another.

use std::ops::Range;

use cl::{ErrorKind, Pending, Rect, prelude::*};
use cl_tests::{Driver, assert_error, rng};
use fastrand::Rng;

use super::{alignment, stir, stir_kernel};

pub(super) fn check(queues: &[Queue; 2]) -> cl::Result<()> {
    let mut rng = rng();
    let commands = if Driver::current() == Driver::Oclgrind { 150 } else { 600 };
    // The last has more parts than a buffer's record tells apart.
    for (units, longest) in [(4, 4), (16, 16), (16, 2), (400, 1)] {
        let unit = alignment(&queues[0])? / size_of::<u32>();
        let mut model = Model::new(&queues[0], units * unit)?;
        let mut queue = &queues[0];
        for _ in 0..commands {
            // Runs on one queue are sometimes long enough for memory to settle there.
            if rng.usize(..if units == 16 { 30 } else { 2 }) == 0 {
                queue = &queues[rng.usize(..2)];
            }
            // Nearly anything but an aligned part joins the parts again.
            let is_plain = units == 400 || rng.usize(..4) > 0;
            let len = if is_plain || rng.bool() {
                unit * rng.usize(1..=longest)
            } else {
                rng.usize(1..=unit)
            };
            let mut place = || {
                let start = rng.usize(..=units * unit - len);
                let start = if is_plain { start - start % unit } else { start };
                start..start + len
            };
            let ranges = [place(), place()];
            let kind = rng.u8(..if is_plain { 8 } else { 12 });
            model.step(queue, kind, ranges, &mut rng)?;
        }
        model.finish(queues)?;
    }
    Ok(())
}

/// Two buffers, and what each will hold once the commands so far have run.
struct Model {
    kernel: Kernel,
    memory: [(Buffer<u32>, Vec<u32>); 2],
    reads: Vec<(Pending<Vec<u32>>, Vec<u32>)>,
}

impl Model {
    fn new(queue: &Queue, len: usize) -> cl::Result<Self> {
        let pair = |value| queue.filled(value, len).map(|buffer| (buffer, vec![value; len]));
        Ok(Self { kernel: stir_kernel(queue)?, memory: [pair(1)?, pair(2)?], reads: vec![] })
    }

    fn step(
        &mut self,
        queue: &Queue,
        kind: u8,
        [from, to]: [Range<usize>; 2],
        rng: &mut Rng,
    ) -> cl::Result<()> {
        self.memory.swap(0, rng.usize(..2));
        let [(source, in_source), (target, in_target)] = &mut self.memory;
        let (read, mut written) = (source.slice(from.clone())?, target.slice_mut(to.clone())?);
        let (in_read, in_written) = (&in_source[from], &mut in_target[to.clone()]);
        let (value, len) = (rng.u32(..), in_read.len());
        match kind {
            0 | 1 => {
                queue.submit(stir(&self.kernel, read, written))?;
                stir_on_host(in_read, in_written);
            }
            2 => {
                queue.fill(&mut written, value)?;
                in_written.fill(value);
            }
            3 => {
                queue.copy(&read, &mut written)?;
                in_written.copy_from_slice(in_read);
            }
            4 => {
                in_written.fill_with(|| rng.u32(..));
                drop(queue.enqueue(cmd::write(&mut written, in_written.to_vec()))?);
            }
            5 => self.reads.push((queue.enqueue(cmd::download(&read))?, in_read.to_vec())),
            10 => {
                let second_half = Rect::new([len / 2, 1]).at([0, 1]).within([len / 2, 2]);
                queue.copy_rect(&read, [len / 2, 1], &mut written, second_half)?;
                in_written[len / 2..][..len / 2].copy_from_slice(&in_read[..len / 2]);
            }
            6 if 2 * len <= to.start => {
                let (front, back) = target.split_at_mut(to.start)?;
                let (in_front, in_back) = in_target.split_at_mut(to.start);
                queue.submit(stir(
                    &self.kernel,
                    front.slice(len..2 * len)?,
                    back.into_slice(..len)?,
                ))?;
                stir_on_host(&in_front[len..2 * len], &mut in_back[..len]);
            }
            6 | 7 => {
                let pending = queue.enqueue(cmd::read_rect(&read, [len, 1], vec![0; len]))?;
                self.reads.push((pending, in_read.to_vec()));
            }
            8 => {
                queue.submit(stir(&self.kernel, source.as_view(), target.as_view_mut()))?;
                stir_on_host(in_source, in_target);
            }
            9 if Driver::current() == Driver::Remote && queue.context().devices().len() > 1 => {
                assert_error(queue.map(&read), ErrorKind::Unsupported, &["several devices"]);
            }
            9 => assert_eq!(*queue.map(&read)?, *in_read),
            // The old buffer goes to the pool with work in flight, and may come back next time.
            _ => *target = queue.duplicate(target)?,
        }
        Ok(())
    }

    fn finish(self, queues: &[Queue; 2]) -> cl::Result<()> {
        for (queue, (buffer, expected)) in queues.iter().zip(&self.memory) {
            assert!(queue.download(buffer)? == *expected, "a buffer ends up wrong");
        }
        for (index, (read, expected)) in self.reads.into_iter().enumerate() {
            assert!(read.wait()? == expected, "read {index} is wrong");
        }
        Ok(())
    }
}

fn stir_on_host(from: &[u32], to: &mut [u32]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = to.wrapping_mul(3).wrapping_add(*from));
}
