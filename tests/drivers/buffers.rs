//! Making, filling, copying, casting and migrating buffers.

use std::{ops::Bound, sync::mpsc, thread, time::Duration};

use cl::{
    ErrorKind, HostAccess, KernelAccess, Pod, enums::MemObjectType, flags::MemFlags, prelude::*,
    sys, types::Half,
};
use cl_tests::{
    Driver, assert_error, queue, require, rng,
    sample::{self, Point},
    supported, under_wine,
};

/// A builder for each place that a buffer can be in.
fn with_option<T>(queue: &Queue, at: usize) -> cl::BufferBuilder<'_, T> {
    let plain = Buffer::builder(queue);
    [plain.clone(), plain.clone().host_backed(), plain.host_reachable()][at].clone()
}

#[test]
fn each_constructor_gives_its_contents() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    let queue = queue();
    for at in 0..3 {
        let builder = with_option(&queue, at);
        let numbers = builder.upload(&[1u16, 2, 3])?;
        assert_eq!(queue.download(&numbers)?, [1, 2, 3]);
        assert_eq!(queue.download(&with_option::<f64>(&queue, at).zeros(5)?)?, [0.0; 5]);
        assert_eq!(
            queue.download(&with_option(&queue, at).filled([1u8, 2, 3], 5)?)?,
            [[1, 2, 3]; 5]
        );
        assert_eq!(queue.download(&builder.duplicate(&numbers.slice(1..)?)?)?, [2, 3]);
        // SAFETY: it is written before it is read.
        let mut fresh = unsafe { builder.uninit(3)? };
        queue.copy(&numbers, &mut fresh)?;
        assert_eq!(queue.download(&fresh)?, [1, 2, 3]);
    }
    Ok(())
}

#[test]
fn a_buffer_describes_itself() -> cl::Result<()> {
    let queue = queue();
    let buffer = Buffer::<u32>::builder(&queue).kernel_access(KernelAccess::ReadOnly).zeros(5)?;
    assert_eq!((buffer.len(), buffer.size()?, buffer.offset()?), (5, 20, 0));
    assert_eq!((buffer.mem_type()?, buffer.flags()?), (MemObjectType::BUFFER, MemFlags::READ_ONLY));
    assert_eq!((buffer.associated_memobject()?, buffer.map_count()?), (None, 0));
    assert!(buffer.host_ptr()?.is_null() && buffer.reference_count()? >= 1);
    assert!(format!("{buffer:?}").starts_with("Buffer<u32> { len: 5"));
    assert!(!supported!(buffer.uses_svm_pointer()));
    assert!(supported!(buffer.properties()).is_empty());
    Ok(())
}

#[test]
fn a_fill_takes_any_element_size_at_any_offset() -> cl::Result<()> {
    fn check<const N: usize>(queue: &Queue) -> cl::Result<()> {
        let varied: [u8; N] = sample::noise(N, 1).try_into().unwrap();
        let values = [varied, [9; N], std::array::from_fn(|at| at as u8 % 2)];
        for (value, (start, count)) in values.into_iter().flat_map(|value| {
            [(0, 1), (0, 8), (1, 5), (2, 2), (12, 7), (64, 3), (128, 4)].map(|place| (value, place))
        }) {
            let mut bytes = queue.filled(0xEE_u8, start + count * N + 5)?;
            queue
                .fill(&mut bytes.slice_mut(start..start + count * N)?.cast::<[u8; N]>()?, value)?;
            let expected = [vec![0xEE; start], value.repeat(count), vec![0xEE; 5]].concat();
            assert!(queue.download(&bytes)? == expected, "{count} of {N} bytes at {start}");
        }
        Ok(())
    }
    let checks = [check::<1>, check::<2>, check::<3>, check::<4>, check::<12>, check::<16>];
    let large = [check::<24>, check::<64>, check::<128>, check::<129>, check::<256>];
    let queue = queue();
    checks.iter().chain(&large).try_for_each(|check| check(&queue))
}

#[test]
fn views_serve_every_command() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.upload(&[0, 1, 2, 3, 4, 5, 6, 7])?;
    let (mut front, mut back) = buffer.split_at_mut(4)?;
    queue.copy(&front.slice(1..3)?, &mut back.slice_mut(2..)?)?;
    queue.write(&mut front.slice_mut(..=0)?, &[9])?;
    queue.fill(&mut back.slice_mut(..1)?, 8)?;
    queue.migrate(&back)?;
    queue.map_mut(&mut front.slice_mut(3..)?)?[0] = 7;
    assert_eq!(queue.download(&buffer)?, [9, 1, 2, 7, 8, 5, 1, 2]);
    assert_eq!(queue.download(&buffer.slice(2..)?.slice(1..)?.slice(..2)?)?, [7, 8]);
    Ok(())
}

#[test]
fn casts_keep_the_bytes_and_the_object() -> cl::Result<()> {
    let queue = queue();
    let floats = queue.upload(&[1.0f32, -2.0])?;
    let id = floats.id();
    let bits = floats.cast::<u32>()?;
    assert_eq!((bits.id(), queue.download(&bits)?), (id, vec![0x3F80_0000, 0xC000_0000]));
    let bytes = bits.as_view().cast::<u8>()?;
    assert_eq!(queue.download(&bytes.slice(4..)?.cast::<f32>()?)?, [-2.0]);
    assert_error(bytes.slice(1..5)?.cast::<u32>(), ErrorKind::Misaligned, &["u32", "4", "byte 1"]);
    assert_error(bytes.cast::<()>(), ErrorKind::InvalidInput, &["no bytes"]);
    let error = assert_error(bits.cast::<[u8; 3]>(), ErrorKind::OutOfBounds, &["8 bytes", "3"]);
    assert_eq!(error.recover::<Buffer<u32>>().unwrap().id(), id);
    Ok(())
}

#[test]
fn halves_complex_numbers_and_structs_round_trip() -> cl::Result<()> {
    fn check<T: Pod + PartialEq + std::fmt::Debug>(values: [T; 2]) -> cl::Result<()> {
        let queue = queue();
        let mut buffer = queue.upload(&values)?;
        assert_eq!(queue.download(&buffer)?, values);
        queue.fill(&mut buffer, values[1])?;
        assert_eq!(*queue.map(&buffer)?, [values[1]; 2]);
        Ok(())
    }
    check([0x3C00, 0xC000].map(Half::from_bits))?;
    check([[1.0, -1.0], [0.5, 2.0]].map(cl::types::Float2::new))?;
    check([Point(1.0, 2.0), Point(3.0, 4.0)])
}

#[test]
fn a_plain_type_that_is_not_pod_has_an_unsafe_way_in() -> cl::Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    struct Theirs(i32);

    let queue = queue();
    // SAFETY: `Theirs` is an `i32`, and there is one work-item for each element.
    unsafe {
        let mut buffer = Buffer::builder(&queue).upload_unchecked(&[Theirs(1), Theirs(2)])?;
        queue.fill(&mut buffer.slice_mut(1..)?, Theirs(5))?;
        queue.launch(&sample::kernel(&queue, "add"), 2, (&mut buffer, 1))?;
        assert_eq!(queue.download(&queue.duplicate(&buffer)?)?, [Theirs(2), Theirs(6)]);
        assert_eq!(*queue.map(&queue.filled(7, 1)?.cast_unchecked::<Theirs>()?)?, [Theirs(7)]);
    }
    Ok(())
}

#[test]
fn host_access_is_enforced_after_the_first_contents() -> cl::Result<()> {
    let queue = queue();
    let rights = [
        (HostAccess::ReadWrite, true, true),
        (HostAccess::ReadOnly, true, false),
        (HostAccess::WriteOnly, false, true),
        (HostAccess::None, false, false),
    ];
    for (access, reads, writes) in rights {
        let check = |result: cl::Result<()>, allowed| match allowed {
            true => result.unwrap(),
            false => _ = assert_error(result, ErrorKind::Access, &[&format!("{access:?}")]),
        };
        let mut buffer = Buffer::builder(&queue).host_access(access).upload(&[1, 2])?;
        let sevens = Buffer::builder(&queue).host_access(access).filled([7u8, 8, 9], 4)?;
        assert_eq!(queue.download(&queue.duplicate(&buffer)?)?, [1, 2]);
        assert_eq!(queue.download(&queue.duplicate(&sevens)?)?, [[7, 8, 9]; 4]);
        check(queue.download(&buffer).map(drop), reads);
        check(queue.map(&buffer).map(drop), reads);
        check(queue.write(&mut buffer, &[3, 4]), writes);
        check(queue.map_mut(&mut buffer).map(drop), reads && writes);
    }
    Ok(())
}

#[test]
fn host_memory_that_backs_a_buffer_is_aligned_and_outlives_the_work() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    let queue = queue();
    let (add, mut out) = (sample::kernel(&queue, "add"), queue.zeros::<i32>(1001)?);
    let mut backed = Buffer::builder(&queue).host_backed().upload(&[1; 1001])?;
    assert!(backed.flags()?.contains(MemFlags::USE_HOST_PTR));
    assert_eq!((backed.host_ptr()?.addr() % 4096, backed.size()?), (0, 4004));
    // SAFETY: one work-item for each element.
    (0..50).try_for_each(|_| unsafe { queue.launch(&add, 1001, (&mut backed, 1)) })?;
    queue.copy(&backed, &mut out)?;
    drop(backed);
    let _over_freed_memory = Buffer::builder(&queue).host_backed().upload(&[-1; 1001])?;
    assert_eq!(queue.download(&out)?, [51; 1001]);
    Ok(())
}

#[test]
fn a_buffer_over_the_callers_memory_says_when_it_is_free() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    #[repr(align(4096))]
    struct Page([i32; 1024]);

    let (queue, (sender, destroyed)) = (queue(), mpsc::channel());
    let page = Box::into_raw(Box::new(Page([3; 1024])));
    // SAFETY: the page is freed only after the buffer's destruction.
    unsafe {
        let start = (&raw mut (*page).0).cast::<i32>();
        let misaligned = Buffer::builder(&queue).over_host_memory(start.add(1), 8);
        assert_error(misaligned, ErrorKind::Misaligned, &["multiple of"]);
        let mut buffer = Buffer::builder(&queue).host_reachable().over_host_memory(start, 1024)?;
        buffer.on_destroyed(move || sender.send(()).unwrap())?;
        queue.fill(&mut buffer.slice_mut(1..)?, 4)?;
        assert_eq!(queue.map(&buffer)?[..2], [3, 4]);
        drop((buffer, queue));
        destroyed.recv_timeout(Duration::from_secs(10)).unwrap();
        assert_eq!(Box::from_raw(page).0[..2], [3, 4]);
    }
    Ok(())
}

#[test]
fn migration_keeps_the_contents_unless_told_not_to() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.upload(&[1, 2, 3])?;
    queue.submit(cmd::migrate(&buffer).to_host())?;
    queue.enqueue(cmd::migrate(&buffer))?.wait()?;
    assert_eq!(queue.download(&buffer)?, [1, 2, 3]);
    // SAFETY: what is discarded is written before it is read.
    unsafe {
        let shared = queue.submit(cmd::migrate(&buffer).discarding());
        assert_error(shared, ErrorKind::InvalidInput, &["&mut"]);
        let part = queue.submit(cmd::migrate(&mut buffer.slice_mut(1..)?).discarding());
        assert_error(part, ErrorKind::InvalidInput, &["whole"]);
        queue.submit(cmd::migrate(&mut buffer).discarding())?;
    }
    queue.fill(&mut buffer, 4)?;
    assert_eq!(queue.download(&buffer)?, [4; 3]);
    Ok(())
}

#[test]
fn empty_buffers_views_and_transfers_do_nothing() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no destructor callbacks");
    let queue = queue();
    let mut full = queue.upload(&[1, 2])?;
    let read_only = Buffer::builder(&queue).host_access(HostAccess::ReadOnly);
    for builder in [Buffer::builder(&queue), Buffer::builder(&queue).host_backed(), read_only] {
        let none = builder.duplicate(&full.slice(1..1)?)?;
        for empty in [builder.upload(&[])?, builder.zeros(0)?, builder.filled(5, 0)?, none] {
            assert!(empty.is_empty() && queue.download(&empty)?.is_empty());
            assert!(queue.map(&empty)?.is_empty());
            queue.enqueue(cmd::copy(&empty, &mut full.slice_mut(2..)?))?.wait()?;
            queue.enqueue(cmd::migrate(&empty))?.wait()?;
            assert!(queue.enqueue(cmd::download(&empty))?.wait()?.is_empty());
        }
    }
    let mut end = full.slice_mut(2..)?;
    queue.write(&mut end, &[])?;
    queue.fill(&mut end, 9)?;
    assert!(queue.map_mut(&mut end)?.is_empty());
    assert!(queue.map_owned(queue.zeros::<u8>(0)?)?.unmap()?.is_empty());
    assert_eq!(queue.download(&full)?, [1, 2]);
    Ok(())
}

#[test]
fn a_wrong_range_or_length_gives_both_and_changes_nothing() -> cl::Result<()> {
    let (queue, bounds) = (queue(), ErrorKind::OutOfBounds);
    let (mut buffer, mut short) = (queue.upload(&[1, 2, 3, 4])?, [0; 3]);
    assert_error(buffer.slice(2..9), bounds, &["2..9", "length 4"]);
    assert_error(buffer.slice(7..), bounds, &["7..", "length 4"]);
    let (start, end) = (3, 1);
    assert_error(buffer.slice(start..end), bounds, &["3..1", "starts after it ends", "length 4"]);
    assert_error(buffer.split_at_mut(5), bounds, &["5", "length 4"]);
    assert_error(queue.read(&buffer, &mut short), bounds, &["length 3", "0..4"]);
    assert_error(queue.write(&mut buffer.slice_mut(2..)?, &short), bounds, &["length 3", "2..4"]);
    assert_error(queue.copy(&queue.zeros(9)?, &mut buffer), bounds, &["length 9", "length 4"]);
    let refused = assert_error(queue.enqueue(cmd::write(&mut buffer, vec![7])), bounds, &[]);
    assert_eq!(refused.recover(), Some(vec![7]));
    assert_eq!((queue.download(&buffer)?, short), (vec![1, 2, 3, 4], [0; 3]));
    Ok(())
}

#[test]
fn an_allocation_past_the_limit_gives_the_size_and_the_limit() -> cl::Result<()> {
    let (queue, full) = (queue(), ErrorKind::OutOfMemory);
    let limit = queue.device().max_mem_alloc_size()? as usize;
    let words = [limit + 1, limit].map(|number| number.to_string());
    for at in 0..2 {
        assert_error(with_option::<u8>(&queue, at).zeros(limit + 1), full, &[&words[0], &words[1]]);
        let builder = with_option::<u64>(&queue, at);
        for len in [limit, usize::MAX / 16, usize::MAX / 8, usize::MAX / 8 + 2, usize::MAX] {
            let bytes = (len as u128 * 8).to_string();
            assert_error(builder.zeros(len), full, &[&bytes, &words[1]]);
            assert_error(builder.filled(1u64, len), full, &[&bytes, &words[1]]);
            assert_error(cl::Pinned::<u64>::zeros(queue.context(), len), full, &[&bytes]);
        }
    }
    assert_error(queue.upload(&[(); 3]), ErrorKind::InvalidInput, &["no bytes"]);
    Ok(())
}

#[test]
fn any_range_selects_what_it_does_of_a_slice() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let data: Vec<[u32; 3]> = (0..20).map(|n| [n; 3]).collect();
    let buffer = queue.upload(&data)?;
    let mut bound = || {
        // The middle ones are small numbers again when their size in bytes wraps.
        let near = [0, 0, 0, 0, usize::MAX / 12, usize::MAX / 4, usize::MAX / 2, usize::MAX - 22];
        let number = near[rng.usize(..8)] + rng.usize(..=22);
        [Bound::Included(number), Bound::Excluded(number), Bound::Unbounded][rng.usize(..3)]
    };
    for _ in 0..2000 {
        let (outer, inner) = ((bound(), bound()), (bound(), bound()));
        let view = buffer.slice(outer).and_then(|view| view.slice(inner));
        match data.get(outer).and_then(|part| part.get(inner)) {
            Some(expected) => assert_eq!(queue.download(&view?)?, expected),
            None => _ = assert_error(view, ErrorKind::OutOfBounds, &[]),
        }
    }
    Ok(())
}

#[test]
fn a_buffer_written_on_one_queue_is_read_on_another() -> cl::Result<()> {
    let writer = queue();
    let reader = Queue::new(writer.context(), writer.device())?;
    for round in 0..20 {
        let mut buffer = writer.zeros::<i32>(1 << 16)?;
        writer.fill(&mut buffer, round)?;
        assert!(reader.download(&buffer)? == [round; 1 << 16]);
        writer.write(&mut buffer.slice_mut(..2)?, &[-round; 2])?;
        assert_eq!(reader.map(&buffer)?[1..3], [-round, round]);
    }
    Ok(())
}

#[test]
fn transfers_of_every_size_arrive_whole() -> cl::Result<()> {
    let queue = queue();
    let most = if Driver::current() == Driver::Oclgrind { 2 << 20 } else { usize::MAX };
    let mut sizes = sample::transfer_sizes().into_iter().filter(|&len| len <= most);
    sizes.try_for_each(|len| sample::round_trip(&queue, len, len as u64))
}

#[test]
fn many_threads_transfer_at_once() {
    let shared = queue();
    thread::scope(|scope| {
        for seed in 0..12 {
            let own = Queue::new(shared.context(), shared.device()).unwrap();
            let queue = if seed % 2 == 0 { shared.clone() } else { own };
            scope.spawn(move || {
                for len in [77, 5_001, 70_001, 3_000_001] {
                    sample::round_trip(&queue, len, seed).unwrap();
                }
            });
        }
    });
}

#[test]
fn small_writes_are_done_with_their_slice_on_return() -> cl::Result<()> {
    let queue = queue();
    let mut buffer = queue.zeros::<u32>(1000)?;
    // More than there are blocks to copy them to.
    (0..1000).try_for_each(|at| queue.write(&mut buffer.slice_mut(at..=at)?, &[at as u32]))?;
    assert!(queue.download(&buffer)?.into_iter().eq(0..1000));
    Ok(())
}

#[test]
fn a_raw_flag_reaches_the_driver() -> cl::Result<()> {
    let queue = queue();
    // SAFETY: every device knows the flag, which needs no host pointer.
    let buffer =
        unsafe { Buffer::builder(&queue).raw_flags(sys::CL_MEM_ALLOC_HOST_PTR) }.upload(&[1])?;
    assert!(buffer.flags()?.contains(MemFlags::ALLOC_HOST_PTR));
    Ok(())
}
