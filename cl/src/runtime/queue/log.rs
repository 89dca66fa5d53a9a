//! The commands of one queue that are not yet proven to have run.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::*},
    },
};

use super::{CallKind, QueueState};
use crate::{
    base::{Mutex, sys},
    driver::{Raw, Reference},
    runtime::{EventState, Origin, trace},
};

/// Where a command is in its queue.
///
/// Threads enqueue without a common lock, and a command gets its sequence number after its driver
/// call. So it is sure to come after only those that had a number before that call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Position {
    pub(crate) sequence: u64,
    /// Once this command has ended, so has each whose sequence number is below this.
    pub(crate) covers: u64,
}

impl Position {
    /// Stands for the first `count` commands, and is no command itself.
    pub(super) fn after_first(count: u64) -> Self {
        Self { sequence: u64::MAX, covers: count }
    }
}

#[derive(Default)]
pub(crate) struct CommandLog {
    /// The next sequence number.
    count: AtomicU64,
    /// Each command whose sequence number is below this is proven.
    proven: AtomicU64,
    /// Others may enqueue through the raw handle, so the log may be incomplete.
    exposed: AtomicBool,
    unproven: Mutex<Unproven>,
}

#[derive(Default)]
struct Unproven {
    /// In the order of their sequence numbers.
    commands: VecDeque<LoggedCommand>,
    /// On an out-of-order queue, the latest barrier. Every later command rests on it.
    barrier: Weak<EventState>,
}

/// It may refer to its own queue, so a queue's owner empties the log when it is dropped.
pub(crate) struct LoggedCommand {
    position: Position,
    raw: Raw<sys::_cl_event>,
    /// Owns `raw` while only the log has it. That spares a plain command an allocation.
    reference: Option<Reference<sys::_cl_event>>,
    /// Owns `raw` once others have it too.
    state: Option<Arc<EventState>>,
    /// What it waits for, beside the order of its queue.
    pub(crate) waits: Vec<Arc<EventState>>,
    trace: Option<Box<trace::Slice>>,
}

/// A command that the driver has just accepted, with an event.
pub(super) struct Accepted {
    pub(super) event: Reference<sys::_cl_event>,
    pub(super) kind: CallKind,
    /// If it runs after all earlier commands, how many there were before its call.
    pub(super) earlier_commands: Option<u64>,
    pub(super) waits: Vec<Arc<EventState>>,
    pub(super) trace: Option<Box<trace::Slice>>,
}

impl CommandLog {
    /// How many commands have been enqueued.
    #[inline]
    pub(crate) fn count(&self) -> u64 {
        self.count.load(Acquire)
    }

    /// Counts commands that are not logged, and returns the first one's sequence number.
    #[inline]
    pub(crate) fn add(&self, commands: u64) -> u64 {
        self.count.fetch_add(commands, AcqRel)
    }

    /// Numbers a command. See [`Accepted::earlier_commands`].
    pub(super) fn next_position(&self, earlier_commands: Option<u64>) -> Position {
        let sequence = self.add(1);
        let covers = match earlier_commands {
            // No other thread got a number in between, so it covers itself too.
            Some(count) if count == sequence => count + 1,
            count => count.unwrap_or(0),
        };
        Position { sequence, covers }
    }

    /// On an out-of-order queue, the latest barrier, unless it is proven.
    pub(super) fn barrier(&self) -> Option<Arc<EventState>> {
        self.unproven.lock().barrier.upgrade()
    }

    /// Logs a command of `queue`, and returns its event if that is wanted.
    pub(super) fn push(
        &self,
        queue: &Arc<QueueState>,
        accepted: Accepted,
        wants_event: bool,
    ) -> Option<Arc<EventState>> {
        let Accepted { event, kind, earlier_commands, waits, trace } = accepted;
        let mut unproven = self.unproven.lock();
        let (position, raw) = (self.next_position(earlier_commands), Raw(event.raw()));
        let mut command =
            LoggedCommand { position, raw, reference: Some(event), state: None, waits, trace };
        if kind == CallKind::Barrier && !queue.in_order {
            unproven.barrier = command.share(queue).as_ref().map_or(Weak::new(), Arc::downgrade);
        }
        let event = if wants_event { command.share(queue) } else { None };
        unproven.commands.push_back(command);
        event
    }

    /// The last command's event, if its end is the end of all.
    pub(super) fn last_event(&self, queue: &Arc<QueueState>) -> Option<Arc<EventState>> {
        let mut unproven = self.unproven.lock();
        let last = unproven.commands.back_mut()?;
        if last.position.covers == self.count() && !self.exposed.load(Acquire) {
            last.share(queue)
        } else {
            None
        }
    }

    /// The events of the unproven commands from `sequence` on. The newest comes first, so that a
    /// proof, which starts with the last, takes them from the front of the log.
    pub(super) fn events_since(
        &self,
        sequence: u64,
        queue: &Arc<QueueState>,
    ) -> Vec<Arc<EventState>> {
        let commands = &mut self.unproven.lock().commands;
        let recent = commands.iter_mut().rev().take_while(|it| it.position.sequence >= sequence);
        recent.filter_map(|command| command.share(queue)).collect()
    }

    /// Takes the command at `position`, and those that it covers.
    pub(crate) fn take(&self, position: Position) -> Vec<LoggedCommand> {
        let commands = &mut self.unproven.lock().commands;
        let covered =
            commands.partition_point(|command| command.position.sequence < position.covers);
        let mut taken: Vec<_> = commands.drain(..covered).collect();
        let own =
            commands.binary_search_by_key(&position.sequence, |command| command.position.sequence);
        taken.extend(own.ok().and_then(|index| commands.remove(index)));
        taken
    }

    /// Returns commands that were taken, and could not be proven.
    pub(crate) fn put_back(&self, taken: Vec<LoggedCommand>) {
        let commands = &mut self.unproven.lock().commands;
        for command in taken.into_iter().rev() {
            let sequence = command.position.sequence;
            let index = commands.partition_point(|other| other.position.sequence < sequence);
            commands.insert(index, command);
        }
    }

    /// Empties the log of a queue that has been drained, and proves nothing.
    pub(crate) fn clear(&self, queue: &QueueState) {
        let commands = std::mem::take(&mut self.unproven.lock().commands);
        commands.iter().for_each(|command| command.write_trace(queue));
    }

    pub(crate) fn note_proven(&self, position: Position) {
        self.proven.fetch_max(position.covers, AcqRel);
    }

    pub(crate) fn is_proven(&self, position: Position) -> bool {
        position.sequence < self.proven.load(Acquire)
    }

    /// Whether every command is proven. Knowing that saves markers and status queries.
    pub(crate) fn is_idle(&self) -> bool {
        self.proven.load(Acquire) == self.count() && !self.exposed.load(Acquire)
    }

    pub(super) fn expose(&self) {
        self.exposed.store(true, Release);
    }
}

impl LoggedCommand {
    pub(crate) fn raw(&self) -> sys::cl_event {
        self.raw.0
    }

    pub(crate) fn state(&self) -> Option<&Arc<EventState>> {
        self.state.as_ref()
    }

    pub(crate) fn write_trace(&self, queue: &QueueState) {
        if let Some(slice) = &self.trace {
            let first = self.state().map_or(self.raw(), |event| event.raw_of_start());
            // SAFETY: this keeps both events alive.
            unsafe { slice.write(queue, first, self.raw()) };
        }
    }

    fn share(&mut self, queue: &Arc<QueueState>) -> Option<Arc<EventState>> {
        if let Some(reference) = self.reference.take() {
            self.state =
                Some(EventState::new(reference, Origin::Ours(Arc::clone(queue), self.position)));
        }
        self.state.clone()
    }
}
