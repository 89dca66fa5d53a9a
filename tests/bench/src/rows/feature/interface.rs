//! `cl`'s ways to run a command and wait for it.

use anyhow::Result;
use cl::{
    Command, CommandBuffer, KernelArg, Pending, cmd::Recordable, memory::MappedMut, prelude::*,
};

use super::{FILL, NUMBERS, Operation, Pair, Size};
use crate::sides::{Cl, Side};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    Plain,
    Event,
    Future,
    Stream,
    Replay,
}

pub struct Interface<'a> {
    pub side: &'a Cl,
    way: Way,
    /// A pair is used for one recordable operation, whose arguments never change.
    recorded: Option<CommandBuffer>,
}

impl<'a> Interface<'a> {
    pub fn all(side: &'a Cl, operation: Operation) -> impl Iterator<Item = (String, Self)> {
        let records = matches!(operation, Operation::Launch | Operation::Fill | Operation::Copy);
        let ways = [Way::Plain, Way::Event, Way::Future, Way::Stream];
        let ways = ways.into_iter().chain(records.then_some(Way::Replay));
        ways.map(move |way| {
            (format!("cl/{way:?}").to_lowercase(), Self { side, way, recorded: None })
        })
    }

    /// Whether a transfer is a blocking call. If not, it borrows its slice in a scope.
    pub fn blocks(&self) -> bool {
        matches!(self.way, Way::Plain | Way::Replay)
    }

    pub fn run(&self, command: impl Command<Output = Event>) -> cl::Result<()> {
        let queue = &self.side.queue;
        match self.way {
            Way::Plain | Way::Replay => queue.submit(command).and_then(|()| queue.finish()),
            Way::Event => queue.enqueue(command)?.wait(),
            Way::Future => pollster::block_on(queue.enqueue(command)?),
            Way::Stream => {
                let mut stream = queue.stream();
                stream.then(command)?;
                stream.wait()
            }
        }
    }

    pub fn run_recordable(&mut self, command: impl Recordable) -> cl::Result<()> {
        if let Some(recorded) = &self.recorded {
            // SAFETY: the launch stays in bounds whatever the memory holds.
            return self.run(unsafe { cmd::replay(recorded) });
        }
        if self.way != Way::Replay {
            return self.run(command);
        }
        let mut recording = self.side.queue.record();
        recording.add(command)?;
        let recorded = self.recorded.insert(recording.finish()?);
        // SAFETY: as above.
        unsafe { self.side.queue.replay(recorded)? };
        self.side.queue.finish()
    }

    fn map<'m, M>(&self, memory: &'m mut M) -> cl::Result<MappedMut<'m, u32>>
    where
        M: DeviceSliceMut<Element = u32>,
    {
        let queue = &self.side.queue;
        match self.way {
            Way::Plain | Way::Replay => queue.map_mut(memory),
            Way::Event => queue.enqueue(cmd::map_mut(memory)).and_then(Pending::wait),
            Way::Future => pollster::block_on(queue.enqueue(cmd::map_mut(memory))?),
            Way::Stream => queue.stream().then(cmd::map_mut(memory))?.wait(),
        }
    }
}

/// `cl`'s buffers, SVM or USM.
pub struct Linear<'a, M> {
    interface: Interface<'a>,
    kernel: Kernel,
    memories: [M; 2],
}

impl<'a, M> Linear<'a, M> {
    pub fn new(
        interface: Interface<'a>,
        [width, height]: Size,
        zeros: impl Fn(&Queue, usize) -> cl::Result<M>,
    ) -> Result<Self> {
        let (queue, kernel) = (&interface.side.queue, interface.side.kernel("combine")?);
        let memories = [zeros(queue, width * height)?, zeros(queue, width * height)?];
        Ok(Self { interface, kernel, memories })
    }
}

impl<M: DeviceSliceMut<Element = u32>> Pair for Linear<'_, M>
where
    for<'m> &'m M: KernelArg,
    for<'m> &'m mut M: KernelArg,
{
    fn swap(&mut self) {
        self.memories.reverse();
    }

    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()> {
        let Self { interface, kernel, memories: [from, to] } = self;
        let (queue, items, [p, q, r]) = (&interface.side.queue, host.len(), NUMBERS);
        Ok(match operation {
            // SAFETY: each memory has an element for each item.
            Operation::Launch => interface.run_recordable(unsafe {
                cmd::launch(kernel, items, (to, &*from, &*from, p, q, r))
            }),
            Operation::Fill => interface.run_recordable(cmd::fill(to, FILL)),
            Operation::Copy => interface.run_recordable(cmd::copy(from, to)),
            Operation::Write if interface.blocks() => {
                queue.write(to, host).and_then(|()| queue.finish())
            }
            Operation::Write => cl::scope(|scope| interface.run(cmd::write(to, scope.lend(host)))),
            Operation::Read if interface.blocks() => queue.read(to, host),
            Operation::Read => {
                cl::scope(|scope| interface.run(cmd::read(to, scope.lend_mut(host))))
            }
            Operation::Map => {
                let mut guard = interface.map(to)?;
                guard[items - 1] = FILL;
                interface.run(cmd::unmap(guard))
            }
        }?)
    }
}
