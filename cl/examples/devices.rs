//! Shares one job among all the devices of a platform, by their speed: `devices [SECONDS]`.
//!
//! Each device gets a part of the same two buffers. The job is sized to take about `SECONDS`. Each
//! wait has a limit, so a device that stops answering ends the program with an error.

use std::time::{Duration, Instant};

use cl::{View, ViewMut, prelude::*};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const SOURCE: &str = "
kernel void stir(global const uint *input, global uint *output, uint rounds) {
    uint x = input[get_global_id(0)];
    for (uint round = 0; round < rounds; round++) x = x * 1664525 + (x >> 9);
    output[get_global_id(0)] = x;
}";

const MOST_ITEMS: usize = 1 << 22;
const MOST_ROUNDS: f64 = 60_000.0;
/// How much longer than expected a device may take.
const PATIENCE: Duration = Duration::from_secs(20);

fn main() -> Result<()> {
    let text = std::env::args().nth(1).unwrap_or("0.2".into());
    let seconds = text.parse().ok().filter(|seconds| (0.0..=60.0).contains(seconds));
    let seconds: f64 = seconds.ok_or(format!("SECONDS must be from 0 to 60, not `{text}`"))?;

    let devices = Device::auto()?.platform().devices()?;
    let context = Context::builder(&devices).build()?;
    let stir = context.build(SOURCE)?.kernel("stir")?;
    let queues = devices.iter().map(|device| Queue::new(&context, device));
    let queues = queues.collect::<cl::Result<Vec<_>>>()?;
    let speeds = queues.iter().map(|queue| speed(queue, &stir)).collect::<Result<Vec<_>>>()?;

    let all_rounds = seconds * speeds.iter().sum::<f64>();
    let len = ((all_rounds / 1000.0) as usize).next_power_of_two().clamp(1024, MOST_ITEMS);
    let rounds = (all_rounds / len as f64).clamp(1.0, MOST_ROUNDS) as u32;
    let (mut input, mut output) = (queues[0].zeros(len)?, queues[0].zeros(len)?);
    let sent = queues[0].enqueue(cmd::write(&mut input, Vec::from_iter(0..len as u32)))?;
    wait(sent.event(), PATIENCE)?;

    let (start, mut launches) = (Instant::now(), vec![]);
    let parts =
        input.split_by_weight(&speeds)?.into_iter().zip(output.split_by_weight_mut(&speeds)?);
    for (queue, (input, output)) in queues.iter().zip(parts) {
        println!("device: {}, with {} of {len} items", queue.device().name()?, input.len());
        launches.push(start_stirring(queue, &stir, input, output, rounds)?);
    }
    for launch in &launches {
        wait(launch, PATIENCE + Duration::from_secs_f64(2.0 * seconds))?;
    }
    let elapsed = start.elapsed();

    let results = queues[0].enqueue(cmd::download(&output))?;
    wait(results.event(), PATIENCE)?;
    for (i, &result) in results.wait()?.iter().enumerate().step_by(len / 1024) {
        let expected =
            (0..rounds).fold(i as u32, |x, _| x.wrapping_mul(1664525).wrapping_add(x >> 9));
        assert_eq!(result, expected, "item {i}");
    }
    let fastest = speeds.iter().copied().fold(0.0, f64::max);
    let alone = Duration::from_secs_f64(len as f64 * f64::from(rounds) / fastest);
    println!(
        "{rounds} rounds in {elapsed:.1?}; the fastest device alone would take about {alone:.1?}"
    );
    Ok(())
}

/// The rounds that a device does in a second, from ever larger trials until one takes long enough.
fn speed(queue: &Queue, stir: &Kernel) -> Result<f64> {
    let (mut len, mut rounds) = (1024, 16);
    loop {
        let (input, mut output) = (queue.zeros(len)?, queue.zeros(len)?);
        let mut trial = || -> Result<Duration> {
            let start = Instant::now();
            let launch =
                start_stirring(queue, stir, input.as_view(), output.as_view_mut(), rounds)?;
            wait(&launch, PATIENCE).map(|()| start.elapsed())
        };
        // The first run may include compiling, and moving the memory to the device.
        let elapsed = trial().and_then(|_| trial())?;
        if elapsed > Duration::from_millis(20) || len == MOST_ITEMS {
            return Ok(len as f64 * f64::from(rounds) / elapsed.as_secs_f64());
        }
        (len, rounds) = (4 * len, 2 * rounds);
    }
}

fn start_stirring(
    queue: &Queue,
    stir: &Kernel,
    input: View<u32>,
    output: ViewMut<u32>,
    rounds: u32,
) -> cl::Result<Event> {
    assert_eq!(input.len(), output.len());
    // SAFETY: one work-item for each element of both views.
    let launch = unsafe { queue.enqueue(cmd::launch(stir, input.len(), (input, output, rounds)))? };
    // Some drivers start nothing until they are flushed or waited for.
    queue.flush().map(|()| launch)
}

fn wait(event: &Event, limit: Duration) -> Result<()> {
    match event.wait_timeout(limit)? {
        true => Ok(()),
        false => Err(format!("a device gave no answer within {limit:.0?}").into()),
    }
}
