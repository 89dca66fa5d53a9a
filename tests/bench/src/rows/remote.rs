//! Work on another machine's device, where each request that C would not make is a round trip more.

use std::cell::{LazyCell, RefCell};

use super::{
    frame::frames,
    transfer::{reads, writes},
    wait::{by_finish, waits},
};
use crate::{
    data::{self, MIB, size_name},
    runner::{Row, Runner},
    sides::{Sides, contenders},
    target::Target,
};

const SIZE: usize = 64 * MIB;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let is_remote = sides.device.version_string().is_ok_and(|text| text.contains("pocl-remote"));
    let row = |name: &str| {
        let row = Row::new(format!("remote/{name}")).target(Target::TimeOfC(1.1));
        row.needs(is_remote, "PoCL's remote driver")
    };
    runner.row(row("launch"), || Ok(contenders!(sides, [cl, c], waits(1, by_finish))));
    runner.row(row("frame"), || Ok(contenders!(sides, [cl, c], frames(false))));

    let large = |kind| row(&format!("{kind}-{}", size_name(SIZE))).moves(SIZE);
    let (bytes, target) = (LazyCell::new(|| data::bytes(SIZE)), RefCell::new(vec![0; SIZE]));
    runner.row(large("write"), || Ok(contenders!(sides, [cl, c], writes(&bytes))));
    runner.row(large("read"), || Ok(contenders!(sides, [cl, c], reads(&bytes, &target))));
}
