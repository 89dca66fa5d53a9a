//! Random commands on shared memory, with no explicit waits, beside a sequential model of them.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard},
    thread,
};

use cl::{ErrorKind, Pending, Pinned, prelude::*};
use fastrand::Rng;

use crate::Driver;

/// The rounds make it slow enough for a command that does not wait to overtake it.
const SOURCE: &str = "
kernel void stir(global uint *y, global const uint *x, uint rounds) {
    size_t i = get_global_id(0);
    uint value = y[i];
    for (uint round = 0; round < rounds; round++) value = value * 5 + 1;
    y[i] = value + x[i];
}";

/// Views start at multiples of this, which suits the alignment of every device.
const BLOCK: usize = 128;
const BLOCKS: usize = 6;
const LEN: usize = BLOCK * BLOCKS;

/// Memory, and what it holds once the commands so far have run.
struct Modelled<M> {
    memory: M,
    model: Vec<u32>,
}

/// Queues, a kernel, and the memory that the commands share.
#[derive(Debug)]
pub struct RandomCommands {
    queues: Vec<Queue>,
    stir: Kernel,
    rounds: u32,
}

/// The locks decide only in which order commands are enqueued.
struct Memory {
    buffers: Vec<Mutex<Modelled<Buffer<u32>>>>,
    pinned: Vec<Mutex<Modelled<Pinned<u32>>>>,
}

/// One thread's random numbers, and what its reads gave.
struct Player {
    rng: Rng,
    reads: Vec<(Pending<Vec<u32>>, Vec<u32>)>,
    wrong: usize,
}

impl RandomCommands {
    /// Makes two in-order queues, and two out-of-order ones where the device has them.
    pub fn new() -> cl::Result<Self> {
        let first = crate::queue();
        let (context, device) = (first.context(), first.device());
        let mut queues = vec![first.clone()];
        for out_of_order in [false, true, true] {
            match Queue::builder(context, device).out_of_order(out_of_order).build() {
                Err(error) if error.kind() == ErrorKind::Unsupported => {}
                queue => queues.push(queue?),
            }
        }
        let rounds = if Driver::current() == Driver::Oclgrind { 1 } else { 2000 };
        Ok(Self { queues, stir: context.build(SOURCE)?.kernel("stir")?, rounds })
    }

    /// Has each of `threads` enqueue `commands` on new memory. Counts the reads that were wrong.
    pub fn run(&self, rng: &mut Rng, threads: usize, commands: usize) -> cl::Result<usize> {
        fn zeros<M>(memory: cl::Result<M>) -> cl::Result<Mutex<Modelled<M>>> {
            Ok(Mutex::new(Modelled { memory: memory?, model: vec![0; LEN] }))
        }
        let first = &self.queues[0];
        let memory = Memory {
            buffers: (0..4).map(|_| zeros(first.zeros(LEN))).collect::<Result<_, _>>()?,
            pinned: (0..2)
                .map(|_| zeros(Pinned::zeros(first.context(), LEN)))
                .collect::<Result<_, _>>()?,
        };
        let play = |rng| -> cl::Result<usize> {
            let mut player = Player { rng, reads: vec![], wrong: 0 };
            (0..commands).try_for_each(|_| self.step(&memory, &mut player))?;
            for (read, expected) in player.reads {
                player.wrong += usize::from(read.wait()? != expected);
            }
            Ok(player.wrong)
        };
        let mut wrong = thread::scope(|scope| {
            let players: Vec<_> =
                (0..threads).map(|_| rng.fork()).map(|rng| scope.spawn(|| play(rng))).collect();
            players.into_iter().map(|player| player.join().unwrap()).sum::<cl::Result<usize>>()
        })?;
        for buffer in memory.buffers.iter().map(lock) {
            wrong += usize::from(first.download(&buffer.memory)? != buffer.model);
        }
        for pinned in memory.pinned.iter().map(lock) {
            wrong += usize::from(*pinned.memory.host()? != pinned.model);
        }
        Ok(wrong)
    }

    fn step(&self, memory: &Memory, player: &mut Player) -> cl::Result<()> {
        let Player { rng, reads, wrong } = player;
        let queue = &self.queues[rng.usize(..self.queues.len())];
        let low = rng.usize(..memory.buffers.len() - 1);
        let high = rng.usize(low + 1..memory.buffers.len());
        let mut pair = [low, high].map(|index| lock(&memory.buffers[index]));
        rng.shuffle(&mut pair);
        let [target, source] = &mut pair;
        let mut pinned = lock(&memory.pinned[rng.usize(..memory.pinned.len())]);
        let Modelled { memory: pinned, model: pinned_model } = &mut *pinned;

        let blocks = rng.usize(1..=BLOCKS);
        let (to, from) = (range(rng, blocks), range(rng, blocks));
        let Modelled { memory: buffer, model } = &mut **target;
        let (mut y, y_model) = (buffer.slice_mut(to.clone())?, &mut model[to]);
        let (x, x_model) = (source.memory.slice(from.clone())?, &source.model[from.clone()]);
        let value = rng.u32(..);
        let data: Vec<u32> = (0..x.len() as u32).map(|i| value ^ i).collect();

        match rng.u8(..16) {
            0..4 => {
                let range = NdRange::new(x.len()).local(32);
                // SAFETY: one work-item for each element of both views.
                unsafe { queue.launch(&self.stir, range, (&mut y, &x, self.rounds))? };
                let round =
                    |(a, b): (u32, u32), _| (a.wrapping_mul(5), b.wrapping_mul(5).wrapping_add(1));
                let (factor, offset) = (0..self.rounds).fold((1, 0), round);
                for (y, x) in y_model.iter_mut().zip(x_model) {
                    *y = y.wrapping_mul(factor).wrapping_add(offset).wrapping_add(*x);
                }
            }
            4 => queue.fill(&mut y, value).map(|()| y_model.fill(value))?,
            5 | 6 => queue.copy(&x, &mut y).map(|()| y_model.copy_from_slice(x_model))?,
            7 => {
                y_model.copy_from_slice(&data);
                if rng.bool() {
                    queue.write(&mut y, &data)?;
                } else {
                    queue.enqueue(cmd::write(&mut y, data))?;
                }
            }
            8 | 9 => reads.push((queue.enqueue(cmd::download(&x))?, x_model.to_vec())),
            10 if rng.bool() => *wrong += usize::from(queue.download(&x)? != x_model),
            10 => *wrong += usize::from(*queue.map(&x)? != *x_model),
            11 => {
                let mut mapped = queue.map_mut(&mut y)?;
                *wrong += usize::from(*mapped != *y_model);
                (mapped[0], y_model[0]) = (value, value);
            }
            12 => {
                queue.submit(cmd::read(&x, pinned.slice_mut(from.clone())?))?;
                pinned_model[from].copy_from_slice(x_model);
            }
            13 => {
                queue.submit(cmd::write(&mut y, pinned.slice(from.clone())?))?;
                y_model.copy_from_slice(&pinned_model[from]);
            }
            14 => {
                let mut host = pinned.host_mut()?;
                *wrong += usize::from(*host != **pinned_model);
                host[from.clone()].copy_from_slice(&data);
                pinned_model[from].copy_from_slice(&data);
            }
            // The old buffer is dropped with work pending, and a later one reuses its memory.
            _ => *buffer = queue.duplicate(buffer)?,
        }
        Ok(())
    }
}

fn range(rng: &mut Rng, blocks: usize) -> Range<usize> {
    let start = rng.usize(..=BLOCKS - blocks) * BLOCK;
    start..start + blocks * BLOCK
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap()
}
