//! `cl::compute` on devices that no driver here has, and what it asks of the driver.

use cl::{ErrorKind, compute::*, prelude::*, sys};
use cl_tests::{
    Child, Driver, assert_error, queue, require,
    shim::{self, Setup, Shim},
};

/// Checks the algorithms whose kernels differ from one kind of device to another.
fn check_algorithms(len: usize) -> cl::Result<()> {
    let queue = queue();
    let mut keys = queue.eval(Random::new(1).bits::<u16>(len))?;
    let unsorted = queue.download(&keys)?;

    let sums = queue.download(&queue.exclusive_scan(keys.expr().cast::<u32>())?)?;
    assert_eq!(sums[0], 0);
    assert!((1..len).all(|i| sums[i].wrapping_sub(sums[i - 1]) == u32::from(unsorted[i - 1])));

    let small = queue.download(&queue.filter(&keys, |key| key.lt(20_000))?)?;
    assert!(small.iter().eq(unsorted.iter().filter(|&&key| key < 20_000)));

    let mut order = queue.eval(index(len).cast::<u32>())?;
    queue.sort_by_key(&mut keys, &mut order)?;
    let (keys, order) = (queue.download(&keys)?, queue.download(&order)?);
    assert!(keys.iter().zip(&order).all(|(&key, &from)| key == unsorted[from as usize]));
    assert!(keys.iter().zip(&order).is_sorted_by(|a, b| a < b));
    Ok(())
}

/// The same for kernels that hold tags, and for one that only stores.
fn check_other_algorithms(len: usize) -> cl::Result<()> {
    let queue = queue();
    let keys = queue.eval(Random::new(1).bits::<u16>(len))?;
    let on_host = queue.download(&keys)?;
    assert_eq!(queue.download(&queue.eval(&keys)?)?, on_host);

    let greatest = on_host.iter().max();
    assert_eq!(queue.argmax(&keys)?, on_host.iter().position(|key| Some(key) == greatest));

    let thirds = on_host.iter().map(|key| key / 3).fold(0, u16::wrapping_add);
    assert_eq!(queue.sum(keys.expr() / 3)?, thirds);

    let (_, sums) = queue.sum_by_key(keys.expr().lt(100).cast::<u8>(), &keys)?;
    let runs = on_host.chunk_by(|a, b| (*a < 100) == (*b < 100));
    let expected = runs.map(|run| run.iter().copied().fold(0, u16::wrapping_add));
    assert!(queue.download(&sums)?.into_iter().eq(expected));
    Ok(())
}

fn pose_as(shim: &Shim, kind: sys::cl_device_type) {
    shim.hide_extension("cl_nv_device_attribute_query");
    shim.reply(sys::CL_DEVICE_TYPE, kind.to_ne_bytes());
}

/// The others take long to compile kernels with barriers, or to run them.
fn is_quick_as_a_gpu() -> bool {
    [Driver::Intel, Driver::Nvidia].contains(&Driver::current())
}

#[test]
fn a_large_gpu_without_warps_gives_right_results() {
    require!(is_quick_as_a_gpu(), "too slow as a GPU");
    for check in [check_algorithms, check_other_algorithms] {
        shim::run(|shim| {
            pose_as(shim, sys::CL_DEVICE_TYPE_GPU);
            // With so many runs, their totals are scanned by a kernel of their own.
            shim.reply(sys::CL_DEVICE_MAX_COMPUTE_UNITS, 500u32.to_ne_bytes());
            check(2_200_003)
        });
    }
}

#[test]
fn kernels_that_allow_only_small_groups_get_them() {
    require!(is_quick_as_a_gpu(), "too slow as a GPU");
    for most in [32usize, 16] {
        shim::run(|shim| {
            pose_as(shim, sys::CL_DEVICE_TYPE_GPU);
            shim.reply(sys::CL_KERNEL_WORK_GROUP_SIZE, most.to_ne_bytes());
            check_algorithms(40_003)
        });
    }
}

/// In the other tests, the simulator runs those for a GPU.
#[test]
fn the_kernels_for_a_cpu_stay_in_bounds() {
    require!(Driver::current() == Driver::Oclgrind, "only the simulator checks bounds");
    let log = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    Setup::default().child(Child::new().env("OCLGRIND_LOG", &log)).run(|shim| {
        pose_as(shim, sys::CL_DEVICE_TYPE_CPU);
        // Such a CPU has a kernel of its own to reduce long code.
        shim.add_extension("cl_intel_vec_len_hint", [1, 0, 0]);
        check_algorithms(33_003).and_then(|()| check_other_algorithms(33_003))
    });
    assert_eq!(std::fs::read_to_string(log).unwrap(), "");
}

#[test]
fn f64_is_refused_where_it_is_missing_but_can_be_sorted() {
    shim::run(|shim| {
        shim.hide_extension("cl_khr_fp64");
        shim.reply(sys::CL_DEVICE_DOUBLE_FP_CONFIG, 0u64.to_ne_bytes());
        let queue = queue();
        let mut x = queue.upload(&[2.0f64, -1.0])?;
        let hidden = x.expr().cast::<f32>();
        assert_error(queue.sum(hidden), ErrorKind::Unsupported, &["does not support `f64`"]);
        queue.sort(&mut x)?;
        assert_eq!(queue.download(&x)?, [-1.0, 2.0]);
        Ok(())
    });
}

#[test]
fn a_device_without_64_bit_integers_is_refused() {
    shim::run(|shim| {
        shim.reply(sys::CL_DEVICE_PROFILE, "EMBEDDED_PROFILE\0");
        shim.hide_extension("cles_khr_int64");
        let queue = queue();
        let x = queue.upload(&[1u8, 2])?;
        assert_error(queue.sum(&x), ErrorKind::Unsupported, &["does not support 64-bit"]);
        shim.add_extension("cles_khr_int64", [1, 0, 0]);
        assert_eq!(queue.sum(&x)?, 3);
        Ok(())
    });
}

#[test]
fn a_shape_is_built_once_for_a_context_and_nothing_waits_unasked() {
    shim::run(|shim| {
        let first = queue();
        let second = Queue::new(first.context(), first.device())?;
        let step = |queue: &Queue, x: &mut Buffer<u32>, factor: u32| {
            let total = queue.on_device().sum(&*x)?;
            queue.update(x, |x| x * factor + &total)
        };
        step(&first, &mut first.upload(&[1, 2])?, 2)?;

        let mut x = second.upload(&[1, 2, 3])?;
        let (result, calls) = shim.record(|| (3..5).try_for_each(|n| step(&second, &mut x, n)));
        result?;
        let count = |name| calls.iter().filter(|call| call.name() == name).count();
        assert_eq!(count("clEnqueueNDRangeKernel"), 4);
        for name in ["clBuildProgram", "clEnqueueReadBuffer", "clFinish"] {
            assert_eq!(count(name), 0, "{name}");
        }
        assert_eq!(second.download(&x)?, [72, 84, 96]);
        Ok(())
    });
}

fn bytes_made(calls: &[shim::Call]) -> usize {
    let made = calls.iter().filter(|call| call.name() == "clCreateBuffer");
    made.map(|call| call.arg("size") as usize).sum()
}

#[test]
fn a_sort_takes_as_much_memory_again_and_a_little() {
    require!(Driver::current() != Driver::Oclgrind, "too slow on a simulator");
    fn check<K: Number, V: cl::Pod>(shim: &Shim) -> cl::Result<()> {
        let (queue, len) = (queue(), 1 << 18);
        let (mut keys, mut values) = (queue.zeros::<K>(len)?, queue.zeros::<V>(len)?);
        let (result, calls) = shim.record(|| queue.sort_by_key(&mut keys, &mut values));
        let bytes = bytes_made(&calls);
        let input = len * (size_of::<K>() + size_of::<V>());
        assert!((input / 2..input + input / 8).contains(&bytes), "{bytes} for {input}");
        result
    }
    shim::run(|shim| {
        check::<u32, [u32; 3]>(shim)?;
        check::<u8, [u8; 3]>(shim)?;
        check::<u8, [u8; 9]>(shim)
    });
}

#[test]
fn other_algorithms_take_little_memory_beside_their_results() {
    require!(Driver::current() != Driver::Oclgrind, "too slow on a simulator");
    shim::run(|shim| {
        let (queue, len) = (queue(), 1 << 20);
        // Equal bytes are the least input, and leave next to no result.
        let mut x = queue.zeros::<u8>(len)?;
        let (result, calls) = shim.record(|| {
            queue.scan_in_place(&mut x)?;
            queue.argmax(x.expr() / 3)?;
            queue.histogram(&x, 256)?;
            queue.filter(&x, |x| x.gt(0))?;
            queue.sum_by_key(&x, &x)
        });
        let bytes = bytes_made(&calls);
        assert!((len / 8..len / 2).contains(&bytes), "{bytes} for {len}");
        result.map(drop)
    });
}
