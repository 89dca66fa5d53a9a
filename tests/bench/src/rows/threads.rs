//! Work shared among threads, each with a queue of its own, beside the same work on one thread.

use std::thread;

use anyhow::{Result, ensure};
use cl::{Kernel, prelude::*};

use crate::{
    clock::Clock,
    data::size_name,
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::Sides,
};

const THREADS: usize = 4;
const SOURCE: &str = "kernel void add(global uint *x) { x[get_global_id(0)] += 1; }";

/// One thread's queue and memory.
struct Worker {
    queue: Queue,
    buffer: Buffer<u32>,
    host: Vec<u32>,
    /// What the last element of `buffer` should be.
    value: u32,
}

type Job = fn(&mut Worker, &Kernel) -> Result<()>;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let jobs: [(&str, Job, usize, usize); 7] = [
        ("launch", launch, 256, 500),
        ("temporary", temporary, 1 << 20, 50),
        ("round-trip", round_trip, 256, 100),
        ("round-trip", round_trip, 1_000_004, 10),
        ("round-trip", round_trip, 100_000_000, 1),
        ("awaited-round-trip", awaited_round_trip, 256, 100),
        ("awaited-round-trip", awaited_round_trip, 10_000_004, 2),
    ];
    for (name, job, bytes, rounds) in jobs {
        let row = Row::new(format!("cliff/threads-{name}/{}", size_name(bytes))).max_repeats(1);
        runner.row(row, || {
            let work = |threads| shared_out(&sides.cl.queue, job, bytes / 4, rounds, threads);
            Ok(vec![Contender::new("cl", work(THREADS)?), Contender::new("plain", work(1)?)])
        });
    }
}

/// Runs `job` for each of the workers, `rounds` times. They share one kernel.
fn shared_out(
    like: &Queue,
    job: Job,
    len: usize,
    rounds: usize,
    threads: usize,
) -> Result<impl Work> {
    let add = like.context().build(SOURCE)?.kernel("add")?;
    let mut workers = vec![];
    for _ in 0..THREADS {
        let queue = Queue::new(like.context(), like.device())?;
        workers.push(Worker { buffer: queue.zeros(len)?, queue, host: vec![0; len], value: 0 });
    }
    Ok(move |clock: &mut Clock| {
        let run = |worker: &mut Worker| {
            (0..rounds).try_for_each(|_| job(worker, &add))?;
            anyhow::Ok(worker.queue.finish()?)
        };
        clock.time(|_| {
            thread::scope(|scope| {
                let started: Vec<_> = (workers.chunks_mut(THREADS / threads))
                    .map(|share| scope.spawn(|| share.iter_mut().try_for_each(run)))
                    .collect();
                started.into_iter().try_for_each(|thread| thread.join().unwrap())
            })
        })?;
        for Worker { queue, buffer, value, .. } in &workers {
            ensure!(queue.read_element(buffer, len - 1)? == *value, "a wrong value");
        }
        Ok(())
    })
}

fn launch(worker: &mut Worker, add: &Kernel) -> Result<()> {
    worker.value += 1;
    // SAFETY: one work-item for each element.
    Ok(unsafe { worker.queue.launch(add, worker.host.len(), &mut worker.buffer) }?)
}

fn temporary(worker: &mut Worker, add: &Kernel) -> Result<()> {
    worker.buffer = worker.queue.filled(worker.value, worker.host.len())?;
    launch(worker, add)
}

fn round_trip(worker: &mut Worker, _: &Kernel) -> Result<()> {
    stamp(worker);
    worker.queue.write(&mut worker.buffer, &worker.host)?;
    Ok(worker.queue.read(&worker.buffer, &mut worker.host)?)
}

fn awaited_round_trip(worker: &mut Worker, _: &Kernel) -> Result<()> {
    stamp(worker);
    let Worker { queue, buffer, host, .. } = worker;
    let sent = pollster::block_on(queue.enqueue(cmd::write(buffer, std::mem::take(host)))?)?;
    *host = pollster::block_on(queue.enqueue(cmd::read(buffer, sent))?)?;
    Ok(())
}

/// Gives the last element, which is the one that is checked, a new value.
fn stamp(worker: &mut Worker) {
    worker.value += 1;
    *worker.host.last_mut().expect("no buffer is empty") = worker.value;
}
