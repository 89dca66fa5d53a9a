//! Recorded steps, and the order among them.

use std::{any::Any, fmt, sync::Arc};

use crate::runtime::{Allocation, ChainedStep, Label, MemoryUse, Role, Step};

/// A step with its label.
pub(crate) struct RecordedStep {
    pub(crate) step: Step,
    name: Box<str>,
    bytes: usize,
    /// Counting from one.
    stage: usize,
}

impl RecordedStep {
    #[inline]
    fn label(&self) -> Label<'_> {
        Label::moving(&self.name, self.bytes)
    }
}

impl fmt::Debug for RecordedStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// What a recording holds: steps, in stages. A stage's steps may run side by side, after all of the stage before.
#[derive(Default)]
pub(crate) struct Script {
    pub(crate) steps: Vec<RecordedStep>,
    stages: usize,
    /// The next step starts a stage, since a barrier came before it.
    is_stage_closed: bool,
    /// The kernels, sub-buffers and samplers that the steps name. They are dropped before the memory,
    /// which decides the order in which its sub-buffers are released.
    pub(crate) objects: Vec<Arc<dyn Any + Send + Sync>>,
    /// Each allocation once, in the order of addresses, which is the order of their locks.
    memory: Vec<SharedMemory>,
}

/// An allocation that a script keeps alive, and how its steps use it.
struct SharedMemory {
    allocation: Arc<Allocation>,
    role: Role,
    /// The latest stages that use it and that write it, counting from one.
    used_in: usize,
    written_in: usize,
}

impl Script {
    pub(crate) fn push(&mut self, uses: &[MemoryUse<'_>], label: Label<'_>, step: Step) {
        let conflicts = |one: &MemoryUse<'_>| {
            self.find(one.allocation()).is_ok_and(|index| {
                let memory = &self.memory[index];
                self.stages == if one.writes { memory.used_in } else { memory.written_in }
            })
        };
        let starts_stage = self.stages == 0 || self.is_stage_closed || uses.iter().any(conflicts);
        (self.stages, self.is_stage_closed) = (self.stages + usize::from(starts_stage), false);
        let (name, bytes) = (label.name.into(), label.bytes);
        self.steps.push(RecordedStep { step, name, bytes, stage: self.stages });
        uses.iter().for_each(|one| self.add_use(one));
    }

    pub(crate) fn push_barrier(&mut self) {
        self.is_stage_closed = true;
    }

    /// Appends all of `other`, whose steps are those of one command, to run one after another.
    #[inline]
    pub(crate) fn append(&mut self, other: Self) {
        let uses: Vec<_> = other.uses().collect();
        for step in &other.steps {
            self.push(&uses, step.label(), step.step);
        }
        self.is_stage_closed |= other.is_stage_closed;
        self.objects.extend(other.objects.iter().cloned());
    }

    /// Notes that the latest stage uses this memory.
    pub(crate) fn add_use(&mut self, one: &MemoryUse<'_>) {
        let index = self.find(one.allocation()).unwrap_or_else(|index| {
            let (allocation, role) = (Arc::clone(one.allocation()), one.role);
            self.memory.insert(index, SharedMemory { allocation, role, used_in: 0, written_in: 0 });
            index
        });
        let (memory, stage) = (&mut self.memory[index], self.stages.max(1));
        (memory.role, memory.used_in) = (memory.role.max(one.role), stage);
        if one.writes {
            memory.written_in = stage;
        }
    }

    /// Each allocation once, with the strongest of its uses.
    #[inline]
    pub(crate) fn uses(&self) -> impl Iterator<Item = MemoryUse<'_>> {
        self.memory.iter().map(|memory| {
            MemoryUse::new(memory.allocation.whole(), memory.written_in > 0).by(memory.role)
        })
    }

    pub(crate) fn stages(&self) -> impl Iterator<Item = &[RecordedStep]> {
        self.steps.chunk_by(|one, next| one.stage == next.stage)
    }

    #[inline]
    pub(crate) fn chain(&self) -> impl ExactSizeIterator<Item = ChainedStep<'_>> {
        self.steps.iter().map(|one| ChainedStep {
            step: &one.step,
            label: one.label(),
            stage: one.stage,
        })
    }

    fn find(&self, allocation: &Arc<Allocation>) -> Result<usize, usize> {
        self.memory.binary_search_by_key(&Arc::as_ptr(allocation), |it| Arc::as_ptr(&it.allocation))
    }
}

impl fmt::Debug for Script {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.stages()).finish()
    }
}
