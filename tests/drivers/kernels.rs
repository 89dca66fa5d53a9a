//! Kernels, and the arguments that they take and refuse.

use std::thread;

use cl::{
    Arg, ArgList, ErrorKind, KernelAccess, KernelArg, Local, Null,
    enums::KernelArgAddressQualifier,
    flags::KernelArgTypeQualifier,
    prelude::*,
    types::{Float3, Float4, Int2},
};
use cl_tests::{
    Child, Driver, assert_error, queue, require,
    sample::{self, Body, Point, kernel},
};

const SAXPY: &str = "saxpy(float a, global const float* x, global float* y)";

#[test]
fn a_kernel_describes_itself() -> cl::Result<()> {
    let queue = queue();
    let saxpy = kernel(&queue, "saxpy");
    assert_eq!((saxpy.name(), &*saxpy.signature(), saxpy.num_args()?), ("saxpy", SAXPY, 3));
    assert_eq!((&*saxpy.arg_name(1)?, &*saxpy.arg_type_name(1)?), ("x", "float*"));
    assert_eq!(saxpy.arg_address_qualifier(1)?, KernelArgAddressQualifier::GLOBAL);
    assert_eq!(saxpy.arg_type_qualifier(1)?, KernelArgTypeQualifier::CONST);
    assert!(saxpy.arg_name(3).is_err() && saxpy.arg_name(u32::MAX).is_err());
    assert_eq!(saxpy.attributes()?.trim(), "");
    assert!(saxpy.reference_count()? >= 1);
    assert_eq!(saxpy.program().kernel("saxpy")?, saxpy);
    assert_ne!(saxpy.duplicate()?, saxpy);
    Ok(())
}

#[test]
fn a_misspelt_kernel_lists_those_that_there_are() -> cl::Result<()> {
    let program = queue().context().build(sample::SOURCE)?;
    for name in ["saxpi", "", "saxpy\0"] {
        let quoted = format!("{name:?}");
        assert_error(program.kernel(name), ErrorKind::NotFound, &[&quoted, "saxpy", "reverse"]);
    }
    Ok(())
}

#[test]
fn a_wrong_argument_names_the_kernel_the_parameter_and_both_types() -> cl::Result<()> {
    let queue = queue();
    let saxpy = kernel(&queue, "saxpy");
    let (x, mut y, ints) = (queue.upload(&[1f32])?, queue.zeros::<f32>(1)?, queue.upload(&[1])?);
    let refused = |result, words: &[&str]| {
        assert_error::<()>(result, ErrorKind::Argument, &[&[SAXPY], words].concat());
    };
    // SAFETY: one work-item, and one element in each buffer.
    unsafe {
        queue.launch(&saxpy, 1, (1f32, &x, &mut y))?;
        let (a, x_at) = ("argument 0 (`a`)", "argument 1 (`x`)");
        refused(queue.launch(&saxpy, 1, (2.5, &x, &mut y)), &[a, "`float`", "`f64`", "`1f32`"]);
        refused(queue.launch(&saxpy, 1, (3, &x, &mut y)), &[a, "`float`", "`i32`", "`f32`"]);
        refused(queue.launch(&saxpy, 1, (&x, &x, &mut y)), &[a, "a buffer of `f32`"]);
        refused(queue.launch(&saxpy, 1, (Null, &x, &mut y)), &[a, "`Null`"]);
        refused(queue.launch(&saxpy, 1, (Point(0., 0.), &x, &mut y)), &[a, "Point", "8 bytes"]);
        refused(queue.launch(&saxpy, 1, (1f32, &ints, &mut y)), &[x_at, "float*`", "`i32`"]);
        refused(queue.launch(&saxpy, 1, (1f32, 7u64, &mut y)), &[x_at, "float*`", "`u64`"]);
        refused(queue.launch(&saxpy, 1, (1f32, Local::<f32>::new(1), &mut y)), &[x_at, "local"]);
        refused(queue.launch(&saxpy, 1, (1f32, &x)), &["3 arguments", "got 2", "(`y`) is missing"]);
        refused(queue.launch(&saxpy, 1, (1f32, &x, &mut y, 1)), &["3 arguments", "got 4"]);
        queue.launch(&saxpy, 1, (1f32, &x, &mut y))?;
    }
    assert_eq!(queue.download(&y)?, [2.0]);
    Ok(())
}

#[test]
fn eighteen_arguments_arrive_from_a_tuple_or_a_list() -> cl::Result<()> {
    let queue = queue();
    let (many, mut out) = (kernel(&queue, "many"), queue.zeros::<i64>(17)?);
    let (mut listed, last) = (queue.zeros::<i64>(17)?, Int2::new([0, 17]));
    #[rustfmt::skip]
    let args = (&mut out, 1i8, 2u8, 3i16, 4u16, 5, 6u32, 7i64, 8u64, 9f32, 10, 11, 12, 13, 14, 15, 16, last);
    let mut list = ArgList::new();
    list.push(&mut listed).push(1i8).push(2u8).push(3i16).push(4u16).push(5).push(6u32);
    list.push(7i64).push(8u64).push(9f32).extend(10..=16);
    assert_eq!(list.push(last).len(), 18);
    // SAFETY: one work-item, and 17 elements.
    unsafe {
        queue.submit(cmd::task(&many, args))?;
        queue.launch(&many, 1, &mut list)?;
        queue.launch(&many, 1, list)?;
    }
    assert!(queue.download(&out)?.into_iter().eq(1..=17));
    assert!(queue.download(&listed)?.into_iter().eq(1..=17));
    Ok(())
}

#[test]
fn a_void_pointer_takes_any_buffer_or_null() -> cl::Result<()> {
    let queue = queue();
    let (first_byte, mut out) = (kernel(&queue, "first_byte"), queue.zeros::<i32>(1)?);
    let (bytes, shorts) = (queue.upload(&[7u8])?, queue.upload(&[[0x0909u16; 3]])?);
    let empty = queue.zeros::<f32>(0)?;
    let cases = [
        (Arg::reading(&bytes), 7),
        (Null.as_arg(), -1),
        (Arg::reading(&shorts), 9),
        (Arg::reading(&empty), -1),
    ];
    for (any, expected) in cases {
        // SAFETY: one work-item, which reads one byte of a pointer that is not null.
        unsafe { queue.launch(&first_byte, 1, (any, &mut out))? };
        assert_eq!(queue.download(&out)?, [expected]);
    }
    Ok(())
}

#[test]
fn a_vector_pointer_takes_vectors_or_their_scalars() -> cl::Result<()> {
    let queue = queue();
    let (scale, by) = (kernel(&queue, "scale4"), Float4::new([1.0, 2.0, 3.0, 4.0]));
    let mut scalars = queue.filled(1f32, 8)?;
    // SAFETY: one work-item for each four floats.
    unsafe {
        queue.launch(&scale, 2, (&mut scalars, by))?;
        queue.launch(&scale, 2, (scalars.as_view_mut().cast::<Float4>()?, [2f32; 4]))?;
        let ints = queue.launch(&scale, 2, (scalars.as_view_mut().cast::<i32>()?, by));
        assert_error(ints, ErrorKind::Argument, &["float4*", "`i32`"]);
        let three = queue.launch(&scale, 2, (&mut scalars, Float3::splat(0.0)));
        assert_error(three, ErrorKind::Argument, &["`float4`", "Float3"]);
    }
    assert_eq!(queue.download(&scalars)?, [2.0, 4.0, 6.0, 8.0].repeat(2));
    Ok(())
}

#[test]
fn a_struct_pointer_or_a_typedef_is_accepted() -> cl::Result<()> {
    let queue = queue();
    let (mut a, mut b) = (queue.filled(Point(1., 1.), 2)?, queue.filled(Point(2., 2.), 2)?);
    // SAFETY: one work-item for each element, and `Point` is the source's.
    unsafe { queue.launch(&kernel(&queue, "shift"), 2, (&mut a, &mut b, Point(10., 20.)))? };
    assert_eq!(queue.download(&a)?, [Point(11., 1.); 2]);
    assert_eq!(queue.download(&b)?, [Point(2., 22.); 2]);
    Ok(())
}

#[test]
fn a_struct_that_holds_a_float3_has_the_devices_layout() -> cl::Result<()> {
    let queue = queue();
    let body = |mass, at| Body { mass, unused: [0.0; 3], at: Float3::new(at) };
    let mut bodies = queue.upload(&[body(1., [0., 0., 0.]), body(2., [1., 1., 1.])])?;
    // SAFETY: one work-item for each element, and `Body` is the source's.
    unsafe { queue.launch(&kernel(&queue, "lift"), 2, (&mut bodies, Float3::new([1., 2., 3.])))? };
    assert_eq!(queue.download(&bodies)?, [body(1., [1., 2., 3.]), body(2., [3., 5., 7.])]);
    Ok(())
}

#[test]
fn one_buffer_can_be_read_twice_and_dropped_at_once() -> cl::Result<()> {
    let queue = queue();
    queue.context().set_pool_limit(0);
    let (sum, mut out) = (kernel(&queue, "sum"), queue.zeros::<i32>(64)?);
    for round in 0..20 {
        let x = queue.filled(round, 64)?;
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&sum, 64, (&x, &x, &mut out))? };
        drop(x);
        let _over_freed_memory = queue.filled(-1, 64)?;
        assert_eq!(queue.download(&out)?, [2 * round; 64]);
    }
    Ok(())
}

#[test]
fn a_buffer_made_read_only_is_refused_as_mut() -> cl::Result<()> {
    let queue = queue();
    let sum = kernel(&queue, "sum");
    let mut input = Buffer::builder(&queue).kernel_access(KernelAccess::ReadOnly).upload(&[2])?;
    let mut output =
        Buffer::<i32>::builder(&queue).kernel_access(KernelAccess::WriteOnly).zeros(1)?;
    // SAFETY: one work-item, and one element in each buffer.
    unsafe {
        let written = queue.launch(&kernel(&queue, "add"), 1, (&mut input, 1));
        assert_error(written, ErrorKind::Access, &["argument 0 (`x`)", "ReadOnly"]);
        let read = queue.launch(&sum, 1, (&output, &input, &mut queue.zeros::<i32>(1)?));
        assert_error(read, ErrorKind::Access, &["argument 0 (`a`)", "WriteOnly"]);
        queue.launch(&sum, 1, (&input, &input, &mut output))?;
    }
    assert_eq!(queue.download(&output)?, [4]);
    Ok(())
}

#[test]
fn a_view_of_a_view_starts_at_the_summed_offset() -> cl::Result<()> {
    let queue = queue();
    let step = queue.device().mem_base_addr_align()? as usize / 8 / 4;
    let (add, mut x) = (kernel(&queue, "add"), queue.zeros::<i32>(4 * step)?);
    // SAFETY: one work-item for each element of the view.
    unsafe {
        // The sum is aligned, though neither part is.
        let mut outer = x.slice_mut(1..)?;
        queue.launch(&add, step, (outer.slice_mut(2 * step - 1..3 * step - 1)?, 5))?;
        queue.launch(&add, 1, (&mut outer, 9))?;
        let (front, back) = x.split_at_mut(2 * step)?;
        queue.launch(&kernel(&queue, "sum"), 1, (back.as_view(), back.as_view(), front))?;
    }
    let mut expected = [0, 0, 5, 0].map(|value| vec![value; step]).concat();
    (expected[0], expected[1]) = (10, 9);
    assert_eq!(queue.download(&x)?, expected);
    Ok(())
}

#[test]
fn more_views_than_a_buffer_keeps_are_all_written() -> cl::Result<()> {
    let queue = queue();
    let step = queue.device().mem_base_addr_align()? as usize / 8 / 4;
    let (add, mut x) = (kernel(&queue, "add"), queue.zeros::<i32>(100 * step)?);
    for row in (0..100).chain((0..100).rev()) {
        let view = x.slice_mut(row * step..(row + 1) * step)?;
        // SAFETY: one work-item for each element of the view.
        unsafe { queue.launch(&add, step, (view, row as i32))? };
    }
    assert!(queue.download(&x)?.into_iter().eq((0..100).flat_map(|row| vec![2 * row; step])));
    Ok(())
}

#[test]
fn local_memory_serves_a_group_and_is_bounded() -> cl::Result<()> {
    let queue = queue();
    let (reverse, range) = (kernel(&queue, "reverse"), NdRange::new(8).local(4));
    let mut x = queue.upload(&[0, 1, 2, 3, 4, 5, 6, 7])?;
    let limit = queue.device().local_mem_size()? as usize;
    // SAFETY: one work-item for each element, and a tile with room for a group.
    unsafe {
        for len in [limit / 4 + 1, limit, usize::MAX / 4, usize::MAX / 4 + 5, usize::MAX] {
            let launched = queue.launch(&reverse, range, (&mut x, Local::<i32>::new(len)));
            assert_error(launched, ErrorKind::OutOfMemory, &["local memory", &limit.to_string()]);
        }
        let floats = queue.launch(&reverse, range, (&mut x, Local::<f32>::new(4)));
        assert_error(floats, ErrorKind::Argument, &["`local int*`", "`f32`", "cl::Local"]);
        queue.launch(&reverse, range, (&mut x, Local::<i32>::new(4)))?;
    }
    assert_eq!(queue.download(&x)?, [3, 2, 1, 0, 7, 6, 5, 4]);
    Ok(())
}

#[test]
fn eight_threads_launch_one_kernel_with_their_own_arguments() {
    let shared = queue();
    let add = &kernel(&shared, "add");
    thread::scope(|scope| {
        for id in 1..=8 {
            let own = Queue::new(shared.context(), shared.device()).unwrap();
            let queue = if id % 2 == 0 { shared.clone() } else { own };
            scope.spawn(move || {
                let mut x = queue.zeros::<i32>(64).unwrap();
                // SAFETY: one work-item for each element.
                (0..200).for_each(|_| unsafe { queue.launch(add, 64, (&mut x, id)) }.unwrap());
                assert_eq!(queue.download(&x).unwrap(), [200 * id; 64]);
            });
        }
    });
}

#[test]
fn lone_memory_needs_no_tuple() -> cl::Result<()> {
    let queue = queue();
    let source = "kernel void up(global int *x) { x[get_global_id(0)]++; }";
    let up = queue.context().build(source)?.kernel("up")?;
    let mut x = queue.zeros::<i32>(3)?;
    // SAFETY: one work-item for each element.
    unsafe {
        queue.launch(&up, 3, &mut x)?;
        queue.launch(&up, 2, x.slice_mut(..2)?)?;
        queue.launch(&up, 1, &mut x.slice_mut(..1)?)?;
    }
    assert_eq!(queue.download(&x)?, [3, 2, 1]);
    Ok(())
}

#[test]
fn a_buffer_with_views_can_be_dropped_while_its_commands_run() {
    require!(Driver::current() == Driver::Pocl7, "a fault of PoCL 7's");
    // With this, the C library overwrites what is freed.
    Child::new().env("MALLOC_PERTURB_", "165").run(|| {
        let queue = queue();
        queue.context().set_pool_limit(0);
        let step = queue.device().mem_base_addr_align()? as usize / 8 / 4;
        let (add, mut sum) = (kernel(&queue, "add"), queue.zeros::<i32>(1000 * step)?);
        for _ in 0..200 {
            let mut x = queue.duplicate(&sum)?;
            // SAFETY: one work-item for each element of the view, and then of the buffer.
            unsafe {
                queue.launch(&add, step, (x.slice_mut(step..2 * step)?, 1))?;
                queue.launch(&add, x.len(), (&mut x, 1))?;
            }
            queue.copy(&x, &mut sum)?;
        }
        assert_eq!(queue.download(&sum.slice(step - 1..=step)?)?, [200, 400]);
        Ok(())
    });
}

#[test]
fn constant_memory_past_the_limit_works_or_names_the_limit() -> cl::Result<()> {
    let queue = queue();
    let limit = queue.device().max_constant_buffer_size()?;
    require!(limit <= 256 << 20, "the limit is too large to pass quickly");
    let (sum, mut out) = (kernel(&queue, "sum"), queue.zeros::<i32>(1)?);
    let table = queue.filled(2, limit as usize / 4 + 1)?;
    // SAFETY: one work-item, and each buffer has an element.
    let launched = unsafe { queue.launch(&sum, 1, (&table, &table, &mut out)) };
    if launched.is_err() || Driver::current() == Driver::Oclgrind {
        let [needed, limit] = [limit + 4, limit].map(|bytes| bytes.to_string());
        assert_error(launched, ErrorKind::OutOfMemory, &["constant", "(`b`)", &needed, &limit]);
    } else {
        assert_eq!(queue.download(&out)?, [4]);
    }
    Ok(())
}
