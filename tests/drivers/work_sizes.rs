//! Global sizes, local sizes and offsets, and the queries about them.

use cl::{ErrorKind, Local, prelude::*};
use cl_tests::{Driver, assert_error, queue, require, sample::kernel, supported};

/// Each work-item's global id and local size, with two decimal digits to an axis.
fn ids(queue: &Queue, ids: &Kernel, range: impl Into<NdRange>) -> cl::Result<Vec<[u32; 2]>> {
    let range = range.into();
    let mut out = queue.zeros::<[u32; 2]>(range.global_size().iter().product())?;
    // SAFETY: two numbers for each work-item.
    unsafe { queue.launch(ids, range, (&mut out,))? };
    queue.download(&out)
}

#[test]
fn a_range_has_up_to_three_axes_a_local_size_and_an_offset() -> cl::Result<()> {
    let queue = queue();
    let kernel = kernel(&queue, "ids");
    let only_ids = |range: NdRange| {
        ids(&queue, &kernel, range).unwrap().into_iter().map(|[id, _]| id).collect::<Vec<_>>()
    };
    assert_eq!(only_ids(3.into()), [0, 1, 2]);
    assert_eq!(only_ids([2, 2].into()), [0, 1, 100, 101]);
    assert_eq!(only_ids(NdRange::new(3).local(2).round_up()), [0, 1, 2, 3]);
    let full = NdRange::new([2, 1, 2]).local([2, 1, 1]).offset([5, 6, 7]);
    assert_eq!(ids(&queue, &kernel, full)?, [70605, 70606, 80605, 80606].map(|id| [id, 10102]));
    Ok(())
}

#[test]
fn an_empty_range_runs_nothing_but_is_checked() -> cl::Result<()> {
    let queue = queue();
    let (add, mut x) = (kernel(&queue, "add"), queue.upload(&[1])?);
    // SAFETY: there are no work-items.
    unsafe {
        queue.launch(&add, 0, (&mut queue.zeros::<i32>(0)?, 1))?;
        queue
            .enqueue(cmd::launch(&add, NdRange::new([4, 0]).local([2, 2]), (&mut x, 1)))?
            .wait()?;
        assert_error(queue.launch(&add, 0, (&mut x, 1.0)), ErrorKind::Argument, &[]);
    }
    assert_eq!(queue.download(&x)?, [1]);
    Ok(())
}

#[test]
fn a_wrong_local_size_gives_both_sizes_and_the_limit() -> cl::Result<()> {
    let queue = queue();
    let (kernel, limit) = (kernel(&queue, "ids"), queue.device().max_work_group_size()?);
    let refused = |range: NdRange, words: &[&str]| {
        assert_error(ids(&queue, &kernel, range), ErrorKind::WorkSize, words);
    };
    let [most, twice, four_times] = [1, 2, 4].map(|times| (times * limit).to_string());
    refused(NdRange::new(10).local(4), &["ids", "[4]", "[10]", "not divide", "round_up", &most]);
    refused(NdRange::new(4 * limit).local(2 * limit), &[&twice, &four_times, &most]);
    refused(NdRange::new([limit, 2]).local([limit, 2]), &["limit", &most]);
    refused(NdRange::new([8, 10]).local([4, 3]), &["[4, 3]", "not divide it in dimension 1"]);
    let depth = queue.device().max_work_item_sizes()?[2];
    let too_deep = [1, 1, depth + 1];
    refused(NdRange::new(too_deep).local(too_deep), &[&format!("{depth} in dimension 2")]);
    refused(NdRange::new([4, 4]).local([1, 0]), &["[1, 0]", "zero in dimension 1"]);
    refused(NdRange::new([4, 4]).local(2), &["[4, 4]", "[2]", "dimensions"]);
    refused(NdRange::new(4).offset([1, 1]), &["[4]", "[1, 1]", "dimensions"]);
    Ok(())
}

#[test]
fn a_required_local_size_is_the_default_and_the_only_one() -> cl::Result<()> {
    let queue = queue();
    let (fours, mut x) = (kernel(&queue, "fours"), queue.zeros::<i32>(8)?);
    let reported = if Driver::current() == Driver::Remote { [0; 3] } else { [4, 1, 1] };
    assert_eq!(fours.compile_work_group_size(queue.device())?, reported);
    assert_eq!(fours.suggest_local_size(&queue, 8, (&mut x,))?, NdRange::new(8).local(4));
    // SAFETY: at most one work-item for each element.
    unsafe {
        let other = queue.launch(&fours, NdRange::new(8).local(2), (&mut x,));
        assert_error(other, ErrorKind::WorkSize, &["[2]", "[4, 1, 1]", "requires"]);
        assert_error(queue.launch(&fours, 6, (&mut x,)), ErrorKind::WorkSize, &["[4]", "[6]"]);
        queue.launch(&fours, 8, (&mut x,))?;
    }
    assert_eq!(queue.download(&x)?, [4; 8]);
    Ok(())
}

#[test]
fn a_suggested_local_size_can_be_launched() -> cl::Result<()> {
    let queue = queue();
    let (kernel, mut unused) = (kernel(&queue, "ids"), queue.zeros::<u32>(2)?);
    for range in [NdRange::new(96), NdRange::new([6, 10, 3]), NdRange::new(0)] {
        let suggested = kernel.suggest_local_size(&queue, range, (&mut unused,))?;
        assert_eq!(suggested.global_size(), range.global_size());
        let local = suggested.local_size().unwrap();
        let digits = [0, 1, 2].map(|axis| local.get(axis).unwrap_or(&1) * 100usize.pow(axis as _));
        let seen = ids(&queue, &kernel, suggested)?;
        assert!(
            seen.iter().all(|&[_, group]| group as usize == digits.iter().sum::<usize>()),
            "{local:?}"
        );
    }
    Ok(())
}

#[test]
fn work_group_queries_agree_with_the_device() -> cl::Result<()> {
    let queue = queue();
    let (reverse, device) = (kernel(&queue, "reverse"), queue.device());
    let most = reverse.work_group_size(device)?;
    assert!((1..=device.max_work_group_size()?).contains(&most));
    let least = if Driver::current() == Driver::Remote { 0 } else { 1 };
    assert!((least..=most).contains(&reverse.preferred_work_group_size_multiple(device)?));
    assert_eq!(reverse.compile_work_group_size(device)?, [0; 3]);
    assert!(reverse.local_mem_size(device)? < 64 && reverse.private_mem_size(device)? < 1 << 20);

    let mut x = queue.upload(&(0..most as i32).collect::<Vec<_>>())?;
    let (range, tile) = (NdRange::new(most).local(most), Local::<i32>::new(most));
    // SAFETY: one work-item for each element, and a tile with room for the group.
    unsafe { queue.launch(&reverse, range, (&mut x, tile))? };
    assert!(queue.download(&x)?.into_iter().eq((0..most as i32).rev()));
    Ok(())
}

#[test]
fn sub_group_queries_agree_with_each_other() -> cl::Result<()> {
    let queue = queue();
    let (add, device) = (kernel(&queue, "add"), queue.device());
    let size = supported!(add.max_sub_group_size_for_ndrange(device, &[64]));
    assert_eq!(add.sub_group_count_for_ndrange(device, &[64])?, 64usize.div_ceil(size));
    // PoCL 6 answers 0.
    assert!(supported!(add.max_num_sub_groups(device)) >= 1 || Driver::current() == Driver::Pocl6);
    assert_eq!(add.compile_num_sub_groups(device)?, 0);
    let local: [usize; 1] = add.local_size_for_sub_group_count(device, 1)?;
    assert_eq!(add.sub_group_count_for_ndrange(device, &local)?, 1);
    for bad in [&[][..], &[1; 4], &[0], &[usize::MAX; 3]] {
        assert!(add.sub_group_count_for_ndrange(device, bad).is_err(), "{bad:?}");
    }
    Ok(())
}

/// Its first and last work-items set one element each. `last` is the last id of dimension 0.
const ENDS: &str = "kernel void ends(global int *x, ulong last) {
    size_t i = get_global_id(0);
    if (i == last - 255) x[0] = 1;
    if (i == last) x[1] = 1;
}";

#[test]
fn large_ids_are_right_or_refused() -> cl::Result<()> {
    let queue = queue();
    let ends = queue.context().build(ENDS)?.kernel("ends")?;
    for end in [1 << 31, (1 << 31) + 1, (1 << 32) + 128, 1 << 40] {
        let (range, mut x) = (NdRange::new(256).offset(end - 256), queue.zeros::<i32>(2)?);
        // SAFETY: two work-items write an element each.
        let launched = unsafe { queue.launch(&ends, range, (&mut x, end as u64 - 1)) };
        if Driver::current() == Driver::Intel && end > 1 << 31 {
            assert_error(launched, ErrorKind::WorkSize, &["ends", "2147483648", "dimension 0"]);
        } else if Driver::current() == Driver::Nvidia && end > 1 << 32 {
            assert_error(launched, ErrorKind::WorkSize, &["ends", "the offset", "2147483647"]);
        } else {
            launched?;
            assert_eq!(queue.download(&x)?, [1, 1], "up to {end}");
        }
    }
    Ok(())
}

#[test]
fn a_range_that_the_driver_cannot_count_is_refused() -> cl::Result<()> {
    let queue = queue();
    let ends = queue.context().build(ENDS)?.kernel("ends")?;
    let refused = |range: NdRange, words: &[&str]| {
        // SAFETY: no work-item has one of the two ids that write.
        let launched = unsafe { queue.launch(&ends, range, (cl::Null, u64::MAX)) };
        assert_error(launched, ErrorKind::WorkSize, words);
    };
    refused(NdRange::new([1 << 30; 3]), &[&usize::MAX.to_string()]);
    refused(NdRange::new([1, 2]).offset([0, usize::MAX]), &["offset", "dimension 1"]);
    let driver = Driver::current();
    if driver.is_pocl() || [Driver::Rusticl, Driver::Oclgrind].contains(&driver) {
        let words = ["4294967296 work-groups", "4294967295"];
        refused(NdRange::new([65536, 65536]).local([1, 1]), &words);
        // These sizes are primes, so the groups could only be of one work-item.
        refused(NdRange::new([65537, 65539]), &["4295229443 work-groups", "4294967295"]);
    }
    match driver {
        Driver::Intel => refused(NdRange::new((1 << 31) + 256), &["2147483648", "dimension 0"]),
        Driver::Rusticl => refused(NdRange::new([1, 1 << 32]), &["4294967295", "dimension 1"]),
        Driver::Nvidia => {
            refused(NdRange::new([1, 1 << 31]), &["2147483647", "dimension 1"]);
            refused(NdRange::new(1 << 31).local(1), &["work-groups", "2147483647"]);
        }
        _ => {}
    }
    Ok(())
}

#[test]
fn billions_of_work_items_run_unless_the_kernel_would_misread_their_number() -> cl::Result<()> {
    require!(Driver::current() == Driver::Nvidia, "only NVIDIA's kernels misread it");
    let (queue, size) = (queue(), 5usize << 30);
    let mut x = queue.zeros::<i32>(2)?;
    let ends = queue.context().build(ENDS)?.kernel("ends")?;
    // SAFETY: two work-items write an element each.
    unsafe { queue.launch(&ends, size, (&mut x, size as u64 - 1))? };
    assert_eq!(queue.download(&x)?, [1, 1]);

    let asking = ENDS.replace("i == last)", "i == get_global_size(0) - 1)");
    let asking = queue.context().build(asking)?.kernel("ends")?;
    // SAFETY: as above.
    let launched = unsafe { queue.launch(&asking, size, (&mut x, size as u64 - 1)) };
    assert_error(launched, ErrorKind::WorkSize, &["get_global_size", "2147483647"]);
    Ok(())
}

#[test]
fn a_kernel_with_8_kib_of_private_memory_needs_no_local_size() -> cl::Result<()> {
    let source = "kernel void lookup(global int *x) {
        size_t at = get_global_id(1) * get_global_size(0) + get_global_id(0);
        int table[2048];
        for (int i = 0; i < 2048; i += 256) table[i] = x[at] + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        x[at] += table[(x[at] & 7) * 256];
    }";
    let queue = queue();
    let lookup = queue.context().build(source)?.kernel("lookup")?;
    let suggested = lookup.suggest_local_size(&queue, 8192, (cl::Null,))?;
    for range in [NdRange::new(8192), NdRange::new([128, 64]), NdRange::new(4093), suggested] {
        let mut x = queue.filled(1, range.global_size().iter().product())?;
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&lookup, range, &mut x)? };
        assert!(queue.download(&x)?.iter().all(|&x| x == 258), "{range:?}");
    }
    Ok(())
}

#[test]
fn only_a_kernel_with_arrays_loses_the_drivers_choice_of_groups() -> cl::Result<()> {
    require!(Driver::current().is_pocl(), "only PoCL's choice is ever overruled for its size");
    let queue = queue();
    let with = |more: &str| {
        let body = "if (get_global_id(0) + get_global_id(1) == 0) x[0] = get_local_size(0);";
        let source = format!("kernel void width(global int *x) {{ {more} {body} }}");
        Program::builder(queue.context()).source(source)
    };
    let group_width = |builder: cl::ProgramBuilder, range: [usize; 2]| {
        let (width, mut x) = (builder.build()?.kernel("width")?, queue.zeros::<i32>(1)?);
        // SAFETY: one work-item writes the one element.
        unsafe { queue.launch(&width, range, &mut x)? };
        queue.download(&x).map(|x| x[0])
    };
    let (long, array) = ([1 << 20, 1], "int unused[2];");
    let plain = with("\n#include \"plain.h\"\n");
    assert!(group_width(plain.header("plain.h", "// int t[2];").option("-g"), long)? > 256);
    assert_eq!(group_width(with(array), long)?, 256);
    // Its only small divisor is 2.
    assert_eq!(group_width(with(array), [1366, 768])?, 1);
    assert_eq!(
        group_width(with("int UNUSED;").option("-DUNUSED=t[2]").link_option(""), long)?,
        256
    );
    let other = Program::builder(queue.context()).source("void f(void) { int t[2]; }").compile()?;
    assert_eq!(group_width(with("").link(&other), long)?, 256);
    Ok(())
}
