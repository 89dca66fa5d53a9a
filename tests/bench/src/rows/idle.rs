//! A binding's own time for a launch: its time on a driver that does nothing, less C's.

use std::env::{
    self,
    consts::{DLL_PREFIX, DLL_SUFFIX},
};

use anyhow::Result;

use super::launch::{Style, arguments_name, launches};
use crate::{
    measure::{Contender, Plan, Series},
    runner::{Row, Runner},
    sides::{Sides, contenders},
    target::Target,
};

pub fn rows(_: &Sides, runner: &mut Runner) {
    let file = format!("{DLL_PREFIX}cl_shim{DLL_SUFFIX}");
    let shim = env::current_exe().unwrap_or_default().with_file_name(&file);
    for changing in [true, false] {
        let row = Row::new(format!("idle/{}", arguments_name(changing)));
        let row = row.needs(shim.exists(), &format!("{file} beside this program"));
        runner.row_measured_by(row.target(Target::TimesPeer(2.0)), |plan| {
            let mut child = super::child("idle")?;
            child.args([changing.to_string(), plan.effort.to_string()]);
            child.env("CL_SHIM_LOADER", cl::sys::load().map_err(Clone::clone)?.path());
            // ocl is linked to the library, and does not load it.
            child.env("CL_SHIM_IDLE", "1").env("OPENCL_LIBRARY", &shim).env("LD_PRELOAD", &shim);
            Ok(serde_json::from_str(&super::last_line(&mut child)?)?)
        });
    }
}

pub fn child(changing: bool, effort: f64) -> Result<()> {
    let sides = Sides::new()?;
    let style = Style { changing, with_event: false, idle: true };
    let mut all = contenders!(sides, launches(style));
    all.push(Contender::new("C", launches(&sides.c, Style { with_event: true, ..style })?));
    let mut series = Plan { effort, max_repeats: 1000, ..Plan::USUAL }.measure(all)?;
    let floors: Vec<Series> = series.split_off(3);
    for binding in &mut series {
        // opencl3 always asks for an event, which is the driver's work and not its own.
        let floor = &floors[usize::from(binding.name == "opencl3")];
        for (sample, c) in binding.samples.iter_mut().zip(&floor.samples) {
            sample.seconds -= c.seconds;
        }
    }
    println!("{}", serde_json::to_string(&series)?);
    Ok(())
}
