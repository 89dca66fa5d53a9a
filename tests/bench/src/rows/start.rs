//! Building a program of 20 kernels and running one of them, in a new process.
//!
//! A first start has a source that no cache has seen, and an empty folder for the caches of `cl`
//! and of the driver. A second start has those of a first.

use std::{
    cell::RefCell,
    hash::{BuildHasher, RandomState},
    time::Instant,
};

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;

use crate::{
    clock::Clock,
    measure::Contender,
    runner::{Row, Runner},
    sides::{Cl, Direct, Launch, Ocl, Opencl3, Side, Sides},
    target::Target,
};

const ITEMS: usize = 64;

struct Installation {
    caches: TempDir,
    salt: u32,
}

impl Installation {
    fn new() -> Result<Self> {
        Ok(Self { caches: TempDir::new()?, salt: RandomState::new().hash_one(()) as u32 })
    }

    fn start(&self, side: &str) -> Result<f64> {
        let mut child = super::child(side)?;
        for variable in ["XDG_CACHE_HOME", "OPENCL_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"] {
            child.env(variable, self.caches.path().join(variable));
        }
        Ok(super::last_line(child.arg(self.salt.to_string()))?.parse()?)
    }
}

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let names = [Cl::NAME, Opencl3::NAME, Ocl::NAME, Direct::NAME];
    let latest = names.map(|name| (name, RefCell::new(None::<Installation>)));
    let all = |first: bool| {
        let contenders = latest.iter().map(|(name, latest)| {
            Contender::new(*name, move |clock: &mut Clock| {
                let mut latest = latest.borrow_mut();
                if first || latest.is_none() {
                    clock.record(latest.insert(Installation::new()?).start(name)?);
                }
                if let Some(installation) = latest.as_ref().filter(|_| !first) {
                    clock.record(installation.start(name)?);
                }
                Ok(())
            })
        });
        contenders.collect()
    };
    let row = |name| Row::new(name).slow_if(true).without_warm_up().one_round_will_do();
    runner.row(row("start/first").target(Target::NotBehindPeer), || Ok(all(true)));
    let second = row("start/second").target_if(sides.is_intel, Target::TimesPeer(20.0));
    runner.row(second, || Ok(all(false)));
}

pub fn child(side: &str, salt: u32) -> Result<()> {
    let seconds = match side {
        Cl::NAME => start::<Cl>(salt)?,
        Opencl3::NAME => start::<Opencl3>(salt)?,
        Ocl::NAME => start::<Ocl>(salt)?,
        Direct::NAME => start::<Direct>(salt)?,
        _ => bail!("there is no side `{side}`"),
    };
    println!("{seconds}");
    Ok(())
}

fn start<S: Side>(salt: u32) -> Result<f64> {
    let side = S::new(&cl::Device::auto()?)?;
    let source: String = (0..20).map(|number| kernel_source(number, salt)).collect();
    let (mut out, zeros) = (side.zeros::<u32>(ITEMS)?, side.zeros::<u32>(ITEMS)?);
    side.finish()?;

    let start = Instant::now();
    let program = side.build(&source)?;
    let kernel = side.kernel_of(&program, "kernel7")?;
    let (kernel, inputs, numbers) = (&kernel, [&zeros; 2], [0, 0, 1]);
    let launch = Launch { kernel, items: ITEMS, out: &mut out, inputs, numbers, unchanged: false };
    // SAFETY: each buffer has an element for each item.
    unsafe { side.launch(launch)? };
    let result = side.download::<u32>(&out, ITEMS)?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(result == [salt ^ 8; ITEMS], "the kernel gave {result:?}");
    Ok(seconds)
}

/// With `p` zero, it gives `(r + number) ^ salt`.
fn kernel_source(number: u32, salt: u32) -> String {
    format!(
        "kernel void kernel{number}(global uint *out, global const uint *a, global const uint *b,
                uint p, uint q, uint r) {{
            size_t i = get_global_id(0);
            float sum = 0;
            for (uint step = 0; step < p; step++)
                sum += sin((float)(a[i] + step * {number}u)) * exp((float)b[i] / (q + step + 1));
            out[i] = ((uint)sum + r + {number}u) ^ {salt}u;
        }}\n"
    )
}
