//! Transfers from and to pinned memory: for the others, a mapped `CL_MEM_ALLOC_HOST_PTR` buffer.

use std::cell::LazyCell;

use anyhow::Result;

use crate::{
    clock::Clock,
    data::{self, KIB, MIB, size_name},
    measure::Work,
    runner::{Row, Runner},
    sides::{Side, Sides, contenders},
    target::Target,
};

pub fn rows(sides: &Sides, runner: &mut Runner) {
    for size in [4 * KIB, 10_000_019, 256 * MIB] {
        let row = |kind| {
            Row::new(format!("pinned/{kind}/{}", size_name(size)))
                .moves(size)
                .needs(size <= sides.max_bytes, "a larger buffer than the device has")
                .target_if(sides.is_nvidia, Target::SpeedOfC(0.95))
        };
        let bytes = LazyCell::new(|| data::bytes(size));
        runner.row(row("write"), || Ok(contenders!(sides, writes(&bytes))));
        runner.row(row("read"), || Ok(contenders!(sides, reads(&bytes))));
    }
}

fn writes<S: Side>(side: &S, bytes: &[u8]) -> Result<impl Work> {
    let (mut buffer, mut pinned) = (side.zeros::<u8>(bytes.len())?, side.pinned(bytes.len())?);
    S::with_pinned(&mut pinned, |host| host.copy_from_slice(bytes))?;
    Ok(move |clock: &mut Clock| {
        side.fill(&mut buffer, 0u8, bytes.len())?;
        side.finish()?;
        clock.time(|_| side.write_pinned(&mut buffer, &mut pinned))?;
        side.check(clock, &buffer, bytes.len(), |index| bytes[index])
    })
}

fn reads<S: Side>(side: &S, bytes: &[u8]) -> Result<impl Work> {
    let (buffer, mut pinned) = (side.upload(bytes)?, side.pinned(bytes.len())?);
    side.finish()?;
    Ok(move |clock: &mut Clock| {
        S::with_pinned(&mut pinned, |host| data::erase(clock, host))?;
        clock.time(|_| side.read_pinned(&buffer, &mut pinned))?;
        S::with_pinned(&mut pinned, |host| data::check_equal(clock, host, bytes))?
    })
}
