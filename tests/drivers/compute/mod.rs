//! `cl::compute`: what holds for all of it. The modules compare each part with the host.

mod algorithms;
mod operations;
mod random;
mod sample;

use cl::{ErrorKind, KernelAccess, compute::*, prelude::*};
use cl_tests::{Child, Driver, assert_error, queue, require, supported};

#[test]
fn results_on_the_device_serve_as_numbers() -> cl::Result<()> {
    let queue = queue();
    let (mut x, on_device) = (queue.upload(&[4.0f32, 2.0, 10.0])?, queue.on_device());
    let (low, high) = (on_device.min(&x)?.unwrap(), on_device.max(&x)?.unwrap());
    queue.update(&mut x, |x| (x - &low) / (&high - &low))?;
    assert_eq!(queue.download(&x)?, [0.25, 0.0, 1.0]);
    assert_eq!(queue.sum(2.0 * &high - &x)?, 58.75);
    assert_eq!((low.get(&queue)?, queue.download(&high.into_buffer()?)?), (2.0, vec![10.0]));
    Ok(())
}

#[test]
fn a_single_number_serves_as_the_values_of_all_keys() -> cl::Result<()> {
    let queue = queue();
    let (_, lengths) = queue.sum_by_key(&queue.upload(&[7u8, 7, 2, 2, 2, 7])?, 1u32)?;
    assert_eq!(queue.download(&lengths)?, [2, 3, 1]);
    Ok(())
}

#[test]
fn calls_are_ordered_across_queues_and_on_views_of_one_buffer() -> cl::Result<()> {
    let first = queue();
    let builder = || Queue::builder(first.context(), first.device());
    let second = builder().out_of_order(true).build().or_else(|_| builder().build())?;
    let mut x = first.upload(&[5u32, 1, 4, 0, 0, 0])?;
    let (mut front, mut back) = x.split_at_mut(3)?;
    second.sort(&mut front)?;
    first.assign(&mut back, front.expr() * 2)?;
    assert_eq!(second.download(&first.scan(&x)?)?, [1, 5, 10, 12, 20, 30]);
    Ok(())
}

#[test]
fn shared_memory_serves_like_a_buffer() -> cl::Result<()> {
    let queue = queue();
    let mut x = supported!(cl::svm::CoarseSvm::zeros(&queue, 4));
    queue.write(&mut x, &[9u32, 5, 1, 4])?;
    queue.sort(&mut x.slice_mut(1..)?)?;
    assert_eq!(queue.download(&queue.scan(&x)?)?, [9, 10, 14, 19]);
    Ok(())
}

#[test]
fn expressions_and_scalars_can_be_shared_between_threads() -> cl::Result<()> {
    let queue = queue();
    let total = queue.on_device().sum(&queue.upload(&[1u32, 2])?)?;
    let base = total.expr();
    let work = |n: u32| {
        let mut x = queue.zeros(9)?;
        (0..20).try_for_each(|_| queue.update(&mut x, |x| x + &base + n))?;
        queue.sum(&x)
    };
    let sums = std::thread::scope(|scope| {
        [0, 1, 2].map(|n| scope.spawn(move || work(n))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(sums.map(Result::unwrap), [540, 720, 900]);
    Ok(())
}

/// llvmpipe ends all of a work-item's loops once they have made 65,535 rounds together.
#[test]
fn an_operation_with_a_long_loop_is_right_for_every_element() -> cl::Result<()> {
    let (queue, len) = (queue(), if Driver::current() == Driver::Oclgrind { 50 } else { 5000 });
    let x = queue.filled(3e38f32, len)?;
    assert_eq!(queue.count((x.expr() % 7e-30).eq(3e38 % 7e-30))?, len);
    Ok(())
}

#[test]
fn mistakes_are_errors_that_say_so() -> cl::Result<()> {
    use ErrorKind::{InvalidInput, OutOfBounds};
    let queue = queue();
    let (mut x, mut y) = (queue.upload(&[3u32, 2, 1])?, queue.zeros::<u32>(4)?);

    let unequal = &["3", "4", "must be equal"];
    assert_error(queue.sum((x.expr() + &y).min(1) * 2), OutOfBounds, unequal);
    assert_error(queue.assign(&mut x, &y), OutOfBounds, unequal);
    assert_error(queue.update(&mut x, |_| y.expr()), OutOfBounds, unequal);
    assert_error(queue.filter(&x, |_| y.expr().eq(0)), OutOfBounds, unequal);
    assert_error(queue.on_device().filter_into(&mut x, &y, |y| y.eq(0)), OutOfBounds, unequal);
    assert_error(queue.sum_by_key(&x, &y), OutOfBounds, unequal);
    assert_error(queue.sum_by_key(&x, x.expr() + &y), OutOfBounds, unequal);
    assert_error(queue.sort_by_key(&mut x, &mut y), OutOfBounds, unequal);

    assert_error(queue.eval(1u32), InvalidInput, &["no length"]);
    assert_error(queue.reduce(&x, 0, |a, _| a + &x), InvalidInput, &["single values"]);
    assert_error(queue.update(&mut x, |x| x.gather(index(3), 0)), InvalidInput, &["gather"]);
    let mut escaped = None;
    let outcome = queue.update(&mut x, |x| escaped.insert(x).clone() + &y);
    assert_error(outcome, OutOfBounds, unequal);
    assert_error(queue.sum(escaped.unwrap()), InvalidInput, &["only in the expression"]);
    assert_error(cl_tests::queue().sum(&x), ErrorKind::WrongContext, &["context"]);

    // SAFETY: neither is ever run.
    let (misnamed, broken) = unsafe {
        (
            Function::<fn(u32) -> u32>::new("f(0); g", ""),
            Function::<fn(u32) -> u32>::new("f", "oops")?,
        )
    };
    assert_error(misnamed, InvalidInput, &["not the name"]);
    // Oclgrind prints a failed build's log, and anything on its stderr counts as a fault.
    if Driver::current() != Driver::Oclgrind {
        assert_error(queue.eval(broken.call(&x)), ErrorKind::Build, &["oops"]);
    }
    assert_eq!(queue.download(&x)?, [3, 2, 1]);
    Ok(())
}

#[test]
fn a_refused_call_changes_nothing() -> cl::Result<()> {
    let queue = queue();
    let with_access = |access| Buffer::builder(&queue).kernel_access(access);
    let mut keys = queue.upload(&[2i16, 1])?;
    let mut values = with_access(KernelAccess::ReadOnly).upload(&[[2u32; 3], [1; 3]])?;
    assert_error(queue.sort_by_key(&mut keys, &mut values), ErrorKind::Access, &["ReadOnly"]);
    assert_eq!(queue.download(&keys)?, [2, 1]);

    let mut x = Buffer::builder(&queue).kernel_access(KernelAccess::WriteOnly).upload(&[1i8])?;
    assert_error(queue.update(&mut x, |x| &x + &x), ErrorKind::Access, &["WriteOnly"]);
    Ok(())
}

#[test]
fn what_is_too_large_is_refused_quickly() -> cl::Result<()> {
    use ErrorKind::InvalidInput;
    let (queue, x) = (queue(), index(1));
    // Each level uses the one below it twice, which is computed once.
    let deep = |operations| (0..operations).fold(x.clone(), |sum, _| &sum ^ &sum);
    assert_eq!(queue.download(&queue.eval(deep(998))?)?, [0]);
    assert_error(queue.eval(deep(100_000)), InvalidInput, &["1000 operations"]);
    // Each level computes the one below it at two indices.
    let doubling = (0..40).fold(x.clone(), |y, _| y.gather(&x + &x, &x) + y.gather(&x * &x, &x));
    assert_error(queue.eval(doubling), InvalidInput, &["1000 operations"]);
    if queue.device().max_parameter_size()? < 400 * 8 {
        let numbers = (0..400).fold(x.clone(), |sum, number| sum + number);
        assert_error(queue.eval(numbers), InvalidInput, &["as arguments"]);
    }

    assert_error(queue.sum(index(usize::MAX)), InvalidInput, &["`sum` takes at most"]);
    assert_error(queue.scan(index(usize::MAX)), InvalidInput, &["`scan` takes at most"]);
    assert_error(queue.eval(index(usize::MAX)), ErrorKind::OutOfMemory, &["allocate"]);
    assert_error(queue.unique(index(1 << 32)), InvalidInput, &["4294967295", "4294967296"]);
    assert_error(queue.histogram(index(1 << 32), 1), InvalidInput, &["4294967295"]);
    Ok(())
}

#[test]
fn a_buffer_is_one_argument_however_often_it_is_used() -> cl::Result<()> {
    let queue = queue();
    let x = queue.upload(&[1u32, 2, 3, 4])?;
    // As two arguments each, these would be more than any driver here takes.
    let repeated = (1..300).fold(x.expr(), |sum, _| sum + &x);
    assert_eq!(queue.download(&queue.eval(repeated)?)?, [300, 600, 900, 1200]);
    let stencil = (1..50).fold(x.expr(), |sum, n| sum + x.expr().gather(index(4) + n, 0));
    assert_eq!(queue.download(&queue.eval(stencil)?)?, [10, 9, 7, 4]);
    // Other parts of it are other arrays.
    let differences = x.slice(1..)?.into_expr() - x.slice(..3)?;
    assert_eq!((differences.len()?, queue.sum(differences)?), (3, 3));
    Ok(())
}

/// On most hosts the cast refuses it already, but on 32-bit x86 a `u64` may start there.
#[test]
fn a_number_that_starts_at_no_multiple_of_its_size_is_refused() -> cl::Result<()> {
    let queue = queue();
    let mut x = queue.zeros::<u32>(5)?;
    let sum = x.slice(1..)?.cast::<u64>().and_then(|view| queue.sum(view));
    assert_error(sum, ErrorKind::Misaligned, &["byte 4"]);
    let sort = x.slice_mut(1..)?.cast::<u64>().and_then(|mut view| queue.sort(&mut view));
    assert_error(sort, ErrorKind::Misaligned, &["byte 4"]);
    Ok(())
}

#[test]
fn a_reduction_takes_more_elements_than_32_bits_count() -> cl::Result<()> {
    require!(![Driver::Oclgrind, Driver::Rusticl].contains(&Driver::current()), "too slow there");
    let len = (1 << 32) + 5;
    assert_eq!(queue().sum(index(len))?, (len - 1) / 2 * len);
    Ok(())
}

#[test]
fn the_timeline_names_the_calls() {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let child = Child::new().env("OPENCL_TRACE", &path).spawn(|| {
        let queue = queue();
        let mut x = queue.upload(&[2u32, 1])?;
        queue.sort(&mut x)?;
        queue.sum(&x).map(drop)
    });
    let ended = child.wait().unwrap();
    assert!(ended.status.success(), "{}: {}", ended.status, ended.output);
    let trace = std::fs::read_to_string(path).unwrap();
    assert!(trace.contains("\"compute_sort\"") && trace.contains("\"compute_sum\""), "{trace}");
}
