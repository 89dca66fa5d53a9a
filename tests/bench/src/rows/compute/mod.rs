//! `cl::compute` against other libraries' algorithms, and on a CPU against Rust's own.

mod peer;
mod works;

use std::cell::{LazyCell, RefCell};

use anyhow::{Result, anyhow, ensure};

use self::{
    peer::Peer,
    works::{COMPARED, Inputs, OTHERS, Outcome, Timer, Work, summary},
};
use crate::{
    clock::Clock,
    measure::Contender,
    runner::{Row, Runner},
    sides::Sides,
    target::Target,
};

pub fn rows(sides: &Sides, runner: &mut Runner) {
    let peers =
        LazyCell::new(|| Peer::all(sides).into_iter().map(RefCell::new).collect::<Vec<_>>());
    let has_f64 = sides.device.double_fp_config().is_ok_and(|config| !config.is_empty());
    let powers = [12, 20, if sides.is_cpu { 24 } else { 26 }];
    for (size, power) in powers.into_iter().enumerate() {
        let inputs = LazyCell::new(|| Inputs::new(&sides.cl.queue, 1 << power));
        let inputs = || inputs.as_ref().map_err(|error| anyhow!("{error:#}"));
        let is_large = size == 2;
        // A sample is the median of this many calls, since the first after another process is slow.
        let repeats = |work: &Work| match (sides.is_cpu, size) {
            (_, 0) | (false, 1) => 21,
            // Peers take seconds for that.
            (true, 2) if work.name.starts_with("sort") => 1,
            (true, _) => 7,
            (false, _) => 5,
        };
        let row = |work: &Work| {
            let row = Row::new(format!("compute/2^{power}/{}", work.name)).slow_if(is_large);
            row.needs(has_f64 || !work.name.contains("f64"), "f64").without_warm_up()
        };
        for work in &COMPARED {
            let row = targets(sides, work.name, size).into_iter().fold(row(work), Row::target);
            runner.row(row, || contenders(work, inputs()?, &peers, repeats(work), sides.is_cpu));
        }
        for work in OTHERS.iter().filter(|_| is_large) {
            runner.row(row(work), || contenders(work, inputs()?, &[], repeats(work), false));
        }
    }
}

fn targets(sides: &Sides, work: &str, size: usize) -> Vec<Target> {
    let (on_nvidia, times_rust) = match work {
        "sort" => ([10.0, 6.0, 6.0], Some(1.5)),
        "sort-pairs" => ([10.0, 6.0, 5.0], None),
        "filter" => ([3.0, 3.0, 4.0], Some(3.0)),
        "scan" => ([3.0, 2.5, 1.6], None),
        "sum" => ([2.0, 2.0, 1.5], Some(3.0)),
        "dot" => ([2.0, 2.0, 1.25], None),
        "2x+y" => ([1.0, 1.0, 1.1], None),
        _ => ([1.0; 3], None),
    };
    match (sides.is_nvidia, sides.is_cpu && size == 2) {
        (true, _) => vec![Target::TimesPeer(on_nvidia[size])],
        (_, true) => {
            times_rust.map(Target::TimesRust).into_iter().chain([Target::TimesPeer(1.0)]).collect()
        }
        _ => vec![],
    }
}

/// Each contender runs once here, which builds its kernels. All of `cl`'s result is checked then,
/// and the summary of a peer's each time.
fn contenders<'a>(
    work: &'a Work,
    inputs: &'a Inputs,
    peers: &'a [RefCell<Peer>],
    repeats: usize,
    with_rust: bool,
) -> Result<Vec<Contender<'a>>> {
    let timer = |wants_outcome| Timer { seconds: vec![], wants_outcome };
    let mut on_host = timer(true);
    let expected = work.on_host.map(|work| work(inputs, &mut on_host));
    let actual = (work.with_cl)(inputs, &mut timer(true))?;
    let expected_summary = expected.as_ref().map(summary);
    check(&summary(&actual), expected_summary.as_deref(), 1e-6)?;
    let is_total = matches!(actual, Outcome::Total(_));
    ensure!(is_total || expected.is_none_or(|it| it == actual), "an element is wrong");

    let median = move |clock: &mut Clock, once: &dyn Fn(&mut Timer) -> Result<Outcome>| {
        let mut timer = timer(false);
        (0..repeats).try_for_each(|_| once(&mut timer).map(drop))?;
        timer.seconds.sort_by(f64::total_cmp);
        clock.record(timer.seconds[repeats / 2]);
        Ok(())
    };
    let with_cl = move |clock: &mut Clock| median(clock, &|timer| (work.with_cl)(inputs, timer));
    let mut contenders = vec![Contender::new("cl", with_cl)];
    if let Some(work) = work.on_host.filter(|_| with_rust && !on_host.seconds.is_empty()) {
        let in_rust = move |clock: &mut Clock| median(clock, &|timer| Ok(work(inputs, timer)));
        contenders.push(Contender::new("Rust", in_rust));
    }
    for peer in peers {
        let (name, expected) = (peer.borrow().name, expected_summary.clone());
        if name == "CUB" && ["dot", "random"].contains(&work.name) {
            continue;
        }
        let run = move |repeats| {
            let (seconds, summary) = peer.borrow_mut().run(work.name, inputs.len, repeats)?;
            // On a CPU, peers add floats in turn.
            check(&summary, expected.as_deref(), 0.03).map(|()| seconds)
        };
        match run(1) {
            Ok(_) => contenders.push(Contender::new(name, move |clock: &mut Clock| {
                run(repeats).map(|seconds| clock.record(seconds))
            })),
            Err(error) => println!("{name} is left out: {error:#}"),
        }
    }
    Ok(contenders)
}

/// A total may be off by `tolerance` of itself. Where nothing is expected, the numbers are random.
fn check(summary: &[f64], expected: Option<&[f64]>, tolerance: f64) -> Result<()> {
    let is_right = match (summary, expected) {
        ([total], Some([expected])) => (total / expected - 1.0).abs() < tolerance,
        (_, Some(expected)) => summary == expected,
        ([_, a, b, c], None) => a != b && b != c,
        _ => false,
    };
    ensure!(is_right, "the result's summary is {summary:?}, and not {expected:?}");
    Ok(())
}
