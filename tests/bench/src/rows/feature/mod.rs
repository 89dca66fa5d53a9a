//! Each command on each kind of memory, until it has run: through each of `cl`'s interfaces,
//! against the others' plain call and wait.

mod buffer;
mod image;
mod interface;
mod pointer;

use anyhow::Result;
use cl::{Buffer, ErrorKind, svm::CoarseSvm, usm::DeviceUsm};

use self::interface::{Interface, Linear};
use crate::{
    clock::Clock,
    data,
    measure::Contender,
    runner::{Row, Runner},
    sides::Sides,
};

/// Width and height. Other memory has as many words as an image has pixels.
type Size = [usize; 2];

/// Each byte of a filled memory.
const FILL_BYTE: u8 = 7;
const FILL: u32 = u32::from_ne_bytes([FILL_BYTE; 4]);
const NUMBERS: [u32; 3] = [3, 5, 7];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operation {
    /// The kernel `combine`, from the source to the target.
    Launch,
    Fill,
    /// From the source to the target.
    Copy,
    Write,
    Read,
    /// Maps the target, and changes its last word to [`FILL`].
    Map,
}

/// Two memories of one kind and size: a source and a target.
trait Pair {
    fn swap(&mut self);
    /// Does it to the target, and waits.
    fn run(&mut self, operation: Operation, host: &mut [u32]) -> Result<()>;
}

type Pairs<'a> = Vec<(String, Box<dyn Pair + 'a>)>;

pub fn rows(sides: &Sides, runner: &mut Runner) {
    use Operation::*;
    type Make = for<'a> fn(&'a Sides, Operation, Size) -> Result<Pairs<'a>>;
    let queue = &sides.cl.queue;
    let lacks =
        |error: Option<cl::Error>| error.is_some_and(|e| e.kind() == ErrorKind::Unsupported);
    let kinds: [(&str, bool, &[Operation], Make); 4] = [
        ("buffer", false, &[Launch, Fill, Copy, Write, Read, Map], buffers),
        (
            "image",
            sides.device.image_support().is_ok_and(|has| !has),
            &[Fill, Copy, Write, Read],
            images,
        ),
        (
            "svm",
            lacks(CoarseSvm::<u32>::zeros(queue, 1).err()),
            &[Launch, Fill, Copy, Write, Read, Map],
            svm,
        ),
        (
            "usm",
            lacks(DeviceUsm::<u32>::zeros(queue, 1).err()),
            &[Launch, Fill, Copy, Write, Read],
            usm,
        ),
    ];
    for (kind, is_lacking, operations, make) in kinds {
        for &operation in operations {
            for (name, size) in [("small", [16, 16]), ("large", [1000, 1003])] {
                let row = Row::new(format!("{kind}/{operation:?}/{name}").to_lowercase());
                runner.row(row.needs(!is_lacking, kind).brief(), || {
                    let pairs = make(sides, operation, size)?.into_iter();
                    pairs.map(|(name, pair)| contender(name, pair, operation, size)).collect()
                });
            }
        }
    }
}

fn buffers(sides: &Sides, operation: Operation, size: Size) -> Result<Pairs<'_>> {
    let mut pairs =
        ours(sides, operation, |way| Linear::<Buffer<u32>>::new(way, size, |q, len| q.zeros(len)))?;
    pairs.extend([
        buffer::pair(&sides.opencl3, size)?,
        buffer::pair(&sides.ocl, size)?,
        buffer::pair(&sides.c, size)?,
    ]);
    Ok(pairs)
}

fn images(sides: &Sides, operation: Operation, size: Size) -> Result<Pairs<'_>> {
    let mut pairs = ours(sides, operation, |way| image::OfCl::new(way, size))?;
    pairs.extend(image::others(sides, size)?);
    Ok(pairs)
}

/// ocl has no SVM.
fn svm(sides: &Sides, operation: Operation, size: Size) -> Result<Pairs<'_>> {
    let mut pairs =
        ours(sides, operation, |way| Linear::<CoarseSvm<u32>>::new(way, size, CoarseSvm::zeros))?;
    pairs.push(("opencl3".into(), Box::new(pointer::SvmOfOpencl3::new(&sides.opencl3, size)?)));
    pairs.push(("C".into(), Box::new(pointer::SvmOfC::new(&sides.c, size)?)));
    Ok(pairs)
}

/// Neither peer has a type for USM.
fn usm(sides: &Sides, operation: Operation, size: Size) -> Result<Pairs<'_>> {
    let mut pairs =
        ours(sides, operation, |way| Linear::<DeviceUsm<u32>>::new(way, size, DeviceUsm::zeros))?;
    pairs.push(("C".into(), Box::new(pointer::UsmOfC::new(sides, size)?)));
    Ok(pairs)
}

/// A pair for each interface that takes the operation.
fn ours<'a, P: Pair + 'a>(
    sides: &'a Sides,
    operation: Operation,
    make: impl Fn(Interface<'a>) -> Result<P>,
) -> Result<Pairs<'a>> {
    let interfaces = Interface::all(&sides.cl, operation);
    interfaces.map(|(name, interface)| Ok((name, Box::new(make(interface)?) as _))).collect()
}

fn contender<'a>(
    name: String,
    mut pair: Box<dyn Pair + 'a>,
    operation: Operation,
    [width, height]: Size,
) -> Result<Contender<'a>> {
    let words = data::words(width * height);
    let mut host = words.clone();
    pair.run(Operation::Write, &mut host)?;
    pair.swap();
    Ok(Contender::new(name, move |clock: &mut Clock| {
        // Wherever the result goes, it is not there yet.
        host.copy_from_slice(&words);
        if operation != Operation::Read {
            host.fill(0);
        }
        pair.run(Operation::Write, &mut host)?;
        match operation {
            Operation::Write => host.copy_from_slice(&words),
            _ => data::erase(clock, &mut host),
        }
        clock.time(|_| pair.run(operation, &mut host))?;
        if operation != Operation::Read {
            data::erase(clock, &mut host);
            pair.run(Operation::Read, &mut host)?;
        }
        data::check(clock, &host, |index| match operation {
            Operation::Launch => data::combine(words[index], words[index], NUMBERS),
            Operation::Fill => FILL,
            Operation::Copy | Operation::Write | Operation::Read => words[index],
            Operation::Map if index == words.len() - 1 => FILL,
            Operation::Map => 0,
        })
    }))
}
