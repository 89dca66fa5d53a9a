//! Proving the commands that an ended one rests on.
//!
//! A wait that succeeds says nothing of earlier commands: after a failed fill, a read succeeds with
//! the old data. So each of those is taken from its queue's log and waited for too. They have all
//! ended, so that does not block.

use std::sync::Arc;

use super::{Origin, wait::explain_failure};
use crate::{
    base::Result,
    device::Quirk,
    driver,
    runtime::{HandlerRenewal, LoggedCommand, Position, QueueState},
};

/// The commands that one position covers, taken from their queue's log.
struct Taken {
    queue: Arc<QueueState>,
    position: Position,
    commands: Vec<LoggedCommand>,
}

/// Proves the command at `position`, which has ended, and all that it rests on, on any queue.
pub(crate) fn prove_commands(queue: &Arc<QueueState>, position: Position) -> Result<()> {
    static PROOFS: HandlerRenewal = HandlerRenewal::new();
    PROOFS.note();
    let context = queue.context();
    let mut all_taken = vec![];
    let _proving = context.proving.lock();
    context.check()?;

    let (mut next, mut later, mut outcome) = (Some((Arc::clone(queue), position)), vec![], Ok(()));
    while let (Some((queue, position)), Ok(())) = (next, &outcome) {
        let commands = queue.log.take(position);
        outcome = wait_for_all(&queue, &commands);
        for event in commands.iter().flat_map(|command| &command.waits) {
            match &event.origin {
                Origin::Ours(queue, position) if !event.is_proven() => {
                    later.push((Arc::clone(queue), *position));
                }
                Origin::Foreign(_) => outcome = outcome.and_then(|()| event.wait_for_own_command()),
                // A user event that fails with waiters poisons the context itself.
                _ => {}
            }
        }
        all_taken.push(Taken { queue, position, commands });
        next = later.pop();
    }

    if let Err(error) = outcome {
        // PoCL touches a failed command's event again when the commands before it end.
        all_taken.into_iter().for_each(|taken| taken.queue.log.put_back(taken.commands));
        return Err(if error.code().is_some() { context.poison(error) } else { error });
    }
    // Only now, since a command is not proven before all that it rests on.
    for Taken { queue, position, commands } in &all_taken {
        queue.log.note_proven(*position);
        for command in commands {
            command.state().inspect(|event| event.note_proven());
            command.write_trace(queue);
        }
    }
    Ok(())
}

fn wait_for_all(queue: &QueueState, commands: &[LoggedCommand]) -> Result<()> {
    if queue.device.has(Quirk::FAILS_ALL_LATER_WAITS) {
        return Ok(());
    }
    let is_open =
        |command: &&LoggedCommand| !command.state().is_some_and(|event| event.own_wait_succeeded());
    let events: Vec<_> = commands.iter().filter(is_open).map(LoggedCommand::raw).collect();
    if events.is_empty() {
        return Ok(());
    }
    // SAFETY: `commands` keeps the events alive, and they are of one context.
    unsafe {
        driver::wait_for_events(&events)
            .map_err(|error| explain_failure("an earlier command", &events, error))
    }
}
