//! Transfers from and to ordinary host memory.

use std::cell::{LazyCell, RefCell};

use anyhow::Result;

use crate::{
    clock::Clock,
    data::{self, GIB, KIB, MIB, size_name},
    measure::{Contender, Work},
    runner::{Row, Runner},
    sides::{Direct, Side, Sides, contenders},
    target::Target,
};

const SIZES: [usize; 11] =
    [64, 1001, 4 * KIB, 64 * KIB, 300_007, MIB, 4 * MIB, 10_000_019, 32 * MIB, 256 * MIB, GIB];

pub fn rows(sides: &Sides, runner: &mut Runner) {
    for size in SIZES {
        let row = |kind| {
            Row::new(format!("{kind}/{}", size_name(size)))
                .moves(size)
                .slow_if(size >= GIB)
                .needs(size <= sides.max_bytes, "a larger buffer than the device has")
                .target(Target::NotBehindPeer)
        };
        let is_featured = size == 256 * MIB;
        let with_slice =
            |kind| row(kind).target_if(is_featured && sides.is_nvidia, Target::TimesPeer(2.0));
        let bytes = LazyCell::new(|| data::bytes(size));
        let target = RefCell::new(vec![0; size]);
        runner.row(with_slice("write"), || {
            let mut all = contenders!(sides, writes(&bytes));
            // Up to this size, `cl` copies the bytes aside, so that its write need not block.
            if size <= 16 * KIB {
                let mut aside = vec![0; size];
                let write = move |c: &Direct, to: &mut _, from: &[u8]| {
                    aside.copy_from_slice(from);
                    c.write_with_proof(to, &aside)
                };
                let work = writes_by(&sides.c, write, &bytes)?;
                all.push(Contender::new("C with proof", work));
            }
            Ok(all)
        });
        runner.row(with_slice("read"), || {
            let mut all = contenders!(sides, reads(&bytes, &target));
            if size < MIB {
                let work = reads_by(&sides.c, Direct::read_with_proof, &bytes, &target)?;
                all.push(Contender::new("C with proof", work));
            }
            Ok(all)
        });
        drop(target);
        if [64, MIB, 10_000_019, 256 * MIB].contains(&size) {
            let applies = is_featured && (sides.is_nvidia || sides.is_cpu);
            let row = row("download").target_if(applies, Target::TimesPeer(3.0));
            runner.row(row, || Ok(contenders!(sides, downloads(&bytes))));
        }
    }
}

/// A write counts until the data is on the device.
pub fn writes<S: Side>(side: &S, bytes: &[u8]) -> Result<impl Work> {
    writes_by(side, |side, to, from| side.write(to, 0, from).and_then(|()| side.finish()), bytes)
}

fn writes_by<S: Side>(
    side: &S,
    mut write: impl FnMut(&S, &mut S::Buffer<u8>, &[u8]) -> Result<()>,
    bytes: &[u8],
) -> Result<impl Work> {
    let mut buffer = side.zeros::<u8>(bytes.len())?;
    Ok(move |clock: &mut Clock| {
        side.fill(&mut buffer, 0u8, bytes.len())?;
        side.finish()?;
        clock.time(|_| write(side, &mut buffer, bytes))?;
        side.check(clock, &buffer, bytes.len(), |index| bytes[index])
    })
}

/// All sides read into the same memory.
pub fn reads<S: Side>(side: &S, bytes: &[u8], target: &RefCell<Vec<u8>>) -> Result<impl Work> {
    reads_by(side, |side, from, to| side.read(from, 0, to), bytes, target)
}

fn reads_by<S: Side>(
    side: &S,
    read: impl Fn(&S, &S::Buffer<u8>, &mut [u8]) -> Result<()>,
    bytes: &[u8],
    target: &RefCell<Vec<u8>>,
) -> Result<impl Work> {
    let buffer = side.upload(bytes)?;
    side.finish()?;
    Ok(move |clock: &mut Clock| {
        let mut target = target.borrow_mut();
        data::erase(clock, &mut target);
        clock.time(|_| read(side, &buffer, &mut target))?;
        data::check_equal(clock, &target, bytes)
    })
}

/// Into a new `Vec`.
fn downloads<S: Side>(side: &S, bytes: &[u8]) -> Result<impl Work> {
    let buffer = side.upload(bytes)?;
    side.finish()?;
    Ok(move |clock: &mut Clock| {
        let mut values = clock.time(|_| side.download::<u8>(&buffer, bytes.len()))?;
        data::check_equal(clock, &values, bytes)?;
        // The next `Vec` may get the same memory.
        data::erase(clock, &mut values);
        std::hint::black_box(values);
        Ok(())
    })
}
