//! Commands that share memory run in order, with no wait in the program.

use cl::prelude::*;
use cl_tests::{RandomCommands, queue, rng};

use super::{MOMENT, hold, second_queue};

#[test]
fn random_commands_match_a_sequential_model() -> cl::Result<()> {
    let (commands, mut rng) = (RandomCommands::new()?, rng());
    for round in 0..12 {
        let threads = 1 + round % 4;
        assert_eq!(commands.run(&mut rng, threads, 150)?, 0, "wrong reads in round {round}");
    }
    Ok(())
}

#[test]
fn a_buffer_is_written_on_one_queue_and_read_on_another() -> cl::Result<()> {
    let writer = queue();
    let (reader, mut buffer) = (second_queue(&writer)?, writer.zeros::<u32>(2)?);
    // The first round moves the buffer off its one queue, and the second starts from events.
    for value in [1, 2] {
        let go = hold(&writer)?;
        writer.fill(&mut buffer, value)?;
        let read = reader.enqueue(cmd::download(&buffer))?;
        assert!(!read.event().wait_timeout(MOMENT)?);
        go.complete()?;
        assert_eq!(read.wait()?, [value; 2]);
    }
    Ok(())
}

#[test]
fn a_write_waits_for_each_of_many_reads() -> cl::Result<()> {
    let writer = queue();
    let mut buffer = writer.filled(1u32, 2)?;
    let readers = (0..20).map(|_| second_queue(&writer)).collect::<cl::Result<Vec<_>>>()?;
    let go = hold(&readers[0])?;
    let read = |reader: &Queue| reader.enqueue(cmd::download(&buffer));
    let reads = readers.iter().map(read).collect::<cl::Result<Vec<_>>>()?;
    assert!(!writer.enqueue(cmd::fill(&mut buffer, 2))?.wait_timeout(MOMENT)?);
    go.complete()?;
    reads.into_iter().try_for_each(|read| read.wait().map(|data| assert_eq!(data, [1, 1])))
}

#[test]
fn a_write_waits_for_another_queues_read_however_long_ago_that_was_enqueued() -> cl::Result<()> {
    let first = queue();
    let second = second_queue(&first)?;
    let (mut x, mut early, mut late) = (first.upload(&[1])?, second.zeros(1)?, first.zeros(1)?);
    let go = hold(&second)?;
    second.copy(&x, &mut early)?;
    (0..100).try_for_each(|_| first.copy(&x, &mut late))?;
    first.fill(&mut x, 2)?;
    first.flush()?;
    go.complete()?;
    assert_eq!([second.download(&early)?, first.download(&late)?], [[1], [1]]);
    Ok(())
}
