//! The work of each `compute` row: through `cl`, and in plain Rust on one thread, which checks it.

use std::time::Instant;

use anyhow::Result;
use cl::{Pod, compute::*, prelude::*};

/// Different for each index, and without a pattern. The peers have the same function.
fn key(index: usize) -> u32 {
    let i = index as u32;
    let i = (i ^ i >> 16).wrapping_mul(0x85EB_CA6B);
    let i = (i ^ i >> 13).wrapping_mul(0xC2B2_AE35);
    i ^ i >> 16
}

/// An array on the host and on the device.
pub struct Input<T> {
    host: Vec<T>,
    device: Buffer<T>,
}

impl<T: Pod> Input<T> {
    fn new(queue: &Queue, len: usize, element: impl Fn(usize) -> T) -> Result<Self> {
        let host: Vec<T> = (0..len).map(element).collect();
        Ok(Self { device: queue.upload(&host)?, host })
    }
}

pub struct Inputs {
    queue: Queue,
    pub len: usize,
    keys: Input<u32>,
    /// Spread evenly over `0.0..1.0`.
    x: Input<f32>,
    y: Input<f32>,
}

impl Inputs {
    pub fn new(queue: &Queue, len: usize) -> Result<Self> {
        let float = |index| (key(index) >> 8) as f32 / 16_777_216.0;
        Ok(Self {
            queue: queue.clone(),
            len,
            keys: Input::new(queue, len, key)?,
            x: Input::new(queue, len, float)?,
            y: Input::new(queue, len, |index| float(index + len))?,
        })
    }
}

/// A result: a float sum, or elements as numbers.
#[derive(PartialEq)]
pub enum Outcome {
    Total(f64),
    Elements(Vec<f64>),
}

/// What a peer reports of its result: a total, or the length and three elements.
pub fn summary(outcome: &Outcome) -> Vec<f64> {
    match outcome {
        Outcome::Total(total) => vec![*total],
        Outcome::Elements(all) => {
            vec![all.len() as f64, all[0], all[all.len() / 2], all[all.len() - 1]]
        }
    }
}

/// Collects the times of the part of some work that counts.
pub struct Timer {
    pub seconds: Vec<f64>,
    pub wants_outcome: bool,
}

impl Timer {
    fn host<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.seconds.push(start.elapsed().as_secs_f64());
        result
    }

    /// For work that only enqueues.
    fn device<T>(&mut self, queue: &Queue, work: impl FnOnce() -> cl::Result<T>) -> Result<T> {
        queue.finish()?;
        Ok(self.host(|| work().and_then(|result| queue.finish().map(|()| result)))?)
    }

    fn elements<T: Pod + Into<f64>>(
        &self,
        queue: &Queue,
        result: &impl DeviceSlice<Element = T>,
    ) -> Result<Outcome> {
        Ok(elements(if self.wants_outcome { queue.download(result)? } else { vec![] }))
    }
}

fn elements<T: Into<f64>>(all: impl IntoIterator<Item = T>) -> Outcome {
    Outcome::Elements(all.into_iter().map(Into::into).collect())
}

fn total(terms: impl Iterator<Item = f32>) -> Outcome {
    Outcome::Total(terms.map(f64::from).sum())
}

pub struct Work {
    pub name: &'static str,
    pub with_cl: fn(&Inputs, &mut Timer) -> Result<Outcome>,
    /// `None` for random numbers. It times itself where Rust's own speed is of interest.
    pub on_host: Option<fn(&Inputs, &mut Timer) -> Outcome>,
}

/// The work that the peers do too.
pub const COMPARED: [Work; 8] = [
    Work {
        name: "2x+y",
        with_cl: |Inputs { queue, x, y, .. }, timer| {
            let z = timer.device(queue, || queue.eval(2.0 * x.device.expr() + &y.device))?;
            timer.elements(queue, &z)
        },
        on_host: Some(|it, _| elements(it.x.host.iter().zip(&it.y.host).map(|(x, y)| 2.0 * x + y))),
    },
    Work {
        name: "sum",
        with_cl: |it, timer| Ok(Outcome::Total(timer.host(|| it.queue.sum(&it.x.device))?.into())),
        on_host: Some(|it, timer| {
            timer.host(|| std::hint::black_box(it.x.host.iter().sum::<f32>()));
            total(it.x.host.iter().copied())
        }),
    },
    Work {
        name: "dot",
        with_cl: |Inputs { queue, x, y, .. }, timer| {
            Ok(Outcome::Total(timer.host(|| queue.sum(x.device.expr() * &y.device))?.into()))
        },
        on_host: Some(|it, _| total(it.x.host.iter().zip(&it.y.host).map(|(x, y)| x * y))),
    },
    Work {
        name: "scan",
        with_cl: |Inputs { queue, keys, .. }, timer| {
            let sums = timer.device(queue, || queue.scan(&keys.device))?;
            timer.elements(queue, &sums)
        },
        on_host: Some(|it, _| {
            elements(it.keys.host.iter().scan(0u32, |sum, &key| {
                *sum = sum.wrapping_add(key);
                Some(*sum)
            }))
        }),
    },
    Work {
        name: "filter",
        with_cl: |Inputs { queue, x, .. }, timer| {
            let kept = timer.device(queue, || queue.filter(&x.device, |x| x.lt(0.5)))?;
            timer.elements(queue, &kept)
        },
        on_host: Some(|it, timer| {
            elements(
                timer.host(|| it.x.host.iter().copied().filter(|&x| x < 0.5).collect::<Vec<_>>()),
            )
        }),
    },
    Work {
        name: "sort",
        with_cl: |it, timer| sort(it, timer, it.keys.device.expr()),
        on_host: Some(|it, timer| {
            let mut keys = it.keys.host.clone();
            timer.host(|| keys.sort_unstable());
            elements(keys)
        }),
    },
    Work {
        name: "sort-pairs",
        with_cl: |Inputs { queue, keys, len, .. }, timer| {
            let mut keys = queue.duplicate(&keys.device)?;
            let mut values = queue.eval(index(*len).cast::<u32>())?;
            timer.device(queue, || queue.sort_by_key(&mut keys, &mut values))?;
            timer.elements(queue, &values)
        },
        on_host: Some(sorted_positions),
    },
    Work {
        name: "random",
        with_cl: |Inputs { queue, len, .. }, timer| {
            let bits = timer.device(queue, || queue.eval(Random::new(1).bits::<u32>(*len)))?;
            timer.elements(queue, &bits)
        },
        on_host: None,
    },
];

/// Other algorithms and inputs, to set beside those above.
pub const OTHERS: [Work; 18] = [
    Work {
        name: "2x+y/odd-view",
        with_cl: |Inputs { queue, x, y, .. }, timer| {
            let (x, y) = (x.device.slice(1..)?, y.device.slice(1..)?);
            let z = timer.device(queue, || queue.eval(2.0 * x.expr() + y))?;
            timer.elements(queue, &z)
        },
        on_host: Some(|it, _| elements((1..it.len).map(|i| 2.0 * it.x.host[i] + it.y.host[i]))),
    },
    Work {
        name: "sum/odd-view",
        with_cl: |it, timer| {
            Ok(Outcome::Total(timer.host(|| it.queue.sum(it.x.device.slice(1..)?))?.into()))
        },
        on_host: Some(|it, _| total(it.x.host[1..].iter().copied())),
    },
    Work {
        name: "sum/f64",
        with_cl: |Inputs { queue, x, .. }, timer| {
            let x = queue.eval(x.device.expr().cast::<f64>())?;
            queue.finish()?;
            Ok(Outcome::Total(timer.host(|| queue.sum(&x))?))
        },
        on_host: Some(|it, _| total(it.x.host.iter().copied())),
    },
    Work {
        name: "scan/odd-view",
        with_cl: |Inputs { queue, keys, .. }, timer| {
            let sums = timer.device(queue, || queue.scan(keys.device.slice(1..)?))?;
            timer.elements(queue, &sums)
        },
        on_host: Some(|it, _| {
            elements(it.keys.host[1..].iter().scan(0u32, |sum, &key| {
                *sum = sum.wrapping_add(key);
                Some(*sum)
            }))
        }),
    },
    Work {
        name: "sort/sorted",
        with_cl: |it, timer| sort(it, timer, index(it.len).cast::<u32>()),
        on_host: Some(|it, _| elements(0..it.len as u32)),
    },
    Work {
        name: "sort/equal",
        with_cl: |it, timer| sort(it, timer, it.keys.device.expr() | u32::MAX),
        on_host: Some(|it, _| elements(vec![u32::MAX; it.len])),
    },
    Work {
        name: "sort/f64",
        with_cl: |it, timer| sort(it, timer, it.keys.device.expr().cast::<f64>() / 3.0),
        on_host: Some(|it, _| {
            let mut keys = it.keys.host.clone();
            keys.sort_unstable();
            elements(keys.into_iter().map(|key| f64::from(key) / 3.0))
        }),
    },
    Work {
        name: "sort-pairs/12-bytes",
        with_cl: |Inputs { queue, keys, len, .. }, timer| {
            let mut keys = queue.duplicate(&keys.device)?;
            let mut values = queue.eval((index(3 * len) / 3).cast::<u32>())?.cast::<[u32; 3]>()?;
            timer.device(queue, || queue.sort_by_key(&mut keys, &mut values))?;
            let words = values.cast::<u32>()?;
            timer.elements(queue, &queue.eval(words.expr().gather(index(*len) * 3 + 2, 0))?)
        },
        on_host: Some(sorted_positions),
    },
    Work {
        name: "min",
        with_cl: |it, timer| Ok(elements(timer.host(|| it.queue.min(&it.x.device))?)),
        on_host: Some(|it, _| elements(it.x.host.iter().copied().reduce(f32::min))),
    },
    Work {
        name: "count",
        with_cl: |it, timer| {
            Ok(elements([timer.host(|| it.queue.count(it.x.device.expr().lt(0.5)))? as u32]))
        },
        on_host: Some(|it, _| elements([it.x.host.iter().filter(|&&x| x < 0.5).count() as u32])),
    },
    Work {
        name: "sum/exp",
        with_cl: |it, timer| {
            Ok(Outcome::Total(timer.host(|| it.queue.sum(it.x.device.expr().exp()))?.into()))
        },
        on_host: Some(|it, _| total(it.x.host.iter().map(|x| x.exp()))),
    },
    Work {
        name: "sum/normal",
        with_cl: |Inputs { queue, len, .. }, timer| {
            let normal = Random::new(1).normal::<f32>(*len);
            let mean_square = timer.host(|| queue.sum(&normal * &normal))? / *len as f32;
            Ok(elements([(mean_square * 100.0).round()]))
        },
        on_host: Some(|_, _| elements([100])),
    },
    Work {
        name: "argmax",
        with_cl: |it, timer| {
            let position = timer.host(|| it.queue.argmax(&it.keys.device))?;
            Ok(elements(position.map(|position| position as u32)))
        },
        on_host: Some(|it, _| {
            elements((0..it.len as u32).max_by_key(|&i| it.keys.host[i as usize]))
        }),
    },
    Work {
        name: "reduce",
        with_cl: |it, timer| {
            Ok(elements([timer.host(|| it.queue.reduce(&it.keys.device, 0, |a, b| a ^ b))?]))
        },
        on_host: Some(|it, _| elements(it.keys.host.iter().copied().reduce(|a, b| a ^ b))),
    },
    Work {
        name: "histogram",
        with_cl: |Inputs { queue, keys, .. }, timer| {
            let counts = timer.device(queue, || queue.histogram(keys.device.expr() >> 24, 256))?;
            timer.elements(queue, &counts)
        },
        on_host: Some(|it, _| {
            let mut counts = [0u32; 256];
            it.keys.host.iter().for_each(|key| counts[(key >> 24) as usize] += 1);
            elements(counts)
        }),
    },
    Work {
        name: "unique",
        with_cl: |Inputs { queue, keys, .. }, timer| {
            let kept = timer.device(queue, || queue.unique(keys.device.expr() & 1))?;
            timer.elements(queue, &kept)
        },
        on_host: Some(|it, _| elements(runs(it).map(|run| run[0] & 1))),
    },
    Work {
        name: "sum-by-key",
        with_cl: |Inputs { queue, keys, .. }, timer| {
            let keys = keys.device.expr();
            let (_, sums) = timer.device(queue, || queue.sum_by_key(&keys & 1, &keys))?;
            timer.elements(queue, &sums)
        },
        on_host: Some(|it, _| {
            elements(runs(it).map(|run| run.iter().copied().fold(0, u32::wrapping_add)))
        }),
    },
    Work {
        name: "random/normal",
        with_cl: |Inputs { queue, len, .. }, timer| {
            let floats = timer.device(queue, || queue.eval(Random::new(1).normal::<f32>(*len)))?;
            timer.elements(queue, &floats)
        },
        on_host: None,
    },
];

fn sort<K: Number + Into<f64>>(
    it: &Inputs,
    timer: &mut Timer,
    keys: Expr<'_, K>,
) -> Result<Outcome> {
    let mut keys = it.queue.eval(keys)?;
    timer.device(&it.queue, || it.queue.sort(&mut keys))?;
    timer.elements(&it.queue, &keys)
}

/// Where each key of a stable sort came from.
fn sorted_positions(inputs: &Inputs, _: &mut Timer) -> Outcome {
    let pair = |(index, &key)| u64::from(key) << 32 | index as u64;
    let mut pairs: Vec<u64> = inputs.keys.host.iter().enumerate().map(pair).collect();
    pairs.sort_unstable();
    elements(pairs.into_iter().map(|pair| pair as u32))
}

/// The runs of keys whose lowest bits are equal.
fn runs(inputs: &Inputs) -> impl Iterator<Item = &[u32]> {
    inputs.keys.host.chunk_by(|a, b| a & 1 == b & 1)
}
