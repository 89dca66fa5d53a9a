//! Closures as kernels.

use std::sync::Arc;

use cl::{ErrorKind, cmd::NativeArgs, prelude::*};
use cl_tests::{assert_error, queue, supported};

use super::{both_kinds, hold};

fn native<'a>(
    body: impl FnOnce(&NativeArgs) -> cl::Result<()> + Send + 'static,
) -> cmd::Native<'a> {
    // SAFETY: no closure here calls OpenCL.
    unsafe { cmd::native(body) }
}

#[test]
fn a_native_kernel_gets_views_in_a_stream() -> cl::Result<()> {
    for queue in both_kinds() {
        let (from, mut to) = (queue.upload(&[1u32, 2, 3])?, queue.zeros::<u32>(4)?);
        let (empty, mut stream) = (queue.zeros::<u64>(0)?, queue.stream());
        supported!(stream.then(native(|_| Ok(()))));
        let copy = native(|args| {
            args.get_mut::<u32>(1)?.copy_from_slice(args.get(0)?);
            assert!(args.get::<u64>(2)?.is_empty());
            assert_error(args.get_mut::<u32>(0), ErrorKind::Argument, &["`&mut`"]);
            assert_error(args.get::<u32>(1), ErrorKind::Argument, &["borrowed"]);
            assert_error(args.get::<u32>(3), ErrorKind::Argument, &["not passed"]);
            assert_error(args.get::<[u8; 3]>(0), ErrorKind::Argument, &["[u8; 3]"]);
            Ok(())
        });
        stream.then(copy.arg(&from.slice(1..)?).arg(&mut to.slice_mut(2..)?).arg(&empty))?;
        assert_eq!(queue.download(&to)?, [0, 0, 2, 3]);
    }
    Ok(())
}

#[test]
fn a_native_kernel_that_panics_or_errs_fails_later_reads() -> cl::Result<()> {
    type Body = fn(&NativeArgs) -> cl::Result<()>;
    let bodies: [(Body, _); 2] = [
        (|_| panic!("on purpose"), "panicked"),
        (|args| args.get::<u8>(7).map(drop), "argument 7"),
    ];
    for (body, cause) in bodies {
        let queue = queue();
        let mut buffer = queue.zeros::<u32>(2)?;
        supported!(queue.submit(native(body).arg(&mut buffer)));
        assert_error(queue.download(&buffer), ErrorKind::CommandFailed, &["native kernel", cause]);
    }
    Ok(())
}

#[test]
fn a_native_kernel_that_never_runs_is_freed() -> cl::Result<()> {
    let (queue, freed) = (queue(), Arc::new(()));
    let (go, captured) = (hold(&queue)?, Arc::clone(&freed));
    supported!(queue.submit(native(move |_| {
        drop(captured);
        Ok(())
    })));
    drop((go, queue));
    assert_eq!(Arc::strong_count(&freed), 1);
    Ok(())
}

#[test]
fn a_native_kernel_keeps_to_the_kernel_access() -> cl::Result<()> {
    use cl::KernelAccess::{ReadOnly, WriteOnly};
    let queue = queue();
    let make = |access| Buffer::<u32>::builder(&queue).kernel_access(access).zeros(1);
    let (mut input, mut output) = (make(ReadOnly)?, make(WriteOnly)?);
    let idle = || native(|_| Ok(()));
    supported!(queue.submit(idle().arg(&input).arg(&mut output)));
    assert_error(queue.submit(idle().arg(&mut input)), ErrorKind::Access, &["native", "ReadOnly"]);
    assert_error(queue.submit(idle().arg(&output)), ErrorKind::Access, &["native", "WriteOnly"]);
    queue.finish()
}
