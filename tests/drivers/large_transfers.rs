//! Transfers that are staged or mapped, and uploads on a busy queue.

use cl::{Result, image::ImageShape, pixel::Rgba8, prelude::*};
use cl_tests::{Driver, queue, require, sample::noise, supported, transfers::*};

use crate::events::both_kinds;

/// Whether the driver has a way of its own for 32 MiB or more, which is slow to test elsewhere.
fn has_large_way() -> bool {
    matches!(Driver::current(), Driver::Intel | Driver::Pocl7 | Driver::Nvidia)
}

#[test]
fn linear_memory_arrives_whole_by_each_interface() -> Result<()> {
    let large = has_large_way().then_some((33 << 20) + 1);
    for queue in both_kinds() {
        [1, 5_001, 700_001]
            .into_iter()
            .chain(large)
            .try_for_each(|len| check_linear(&queue, len))?;
    }
    Ok(())
}

#[test]
fn rects_arrive_whole_by_each_interface() -> Result<()> {
    require!(Driver::current() != Driver::Remote, "it takes no box with gaps on the host's side");
    let sizes = [[3, 2, 2], [300_001, 2, 1], [900, 700, 1], [50, 40, 300]];
    let large = has_large_way().then_some([3001, 1000, 12]);
    for queue in both_kinds() {
        sizes.into_iter().chain(large).try_for_each(|size| check_rect(&queue, size))?;
    }
    Ok(())
}

#[test]
fn images_arrive_whole_by_each_interface() -> Result<()> {
    let small = [[5, 4].into(), [700, 300].into(), [30, 20, 200].into()];
    let arrays = [ImageShape::array_1d(900, 200), ImageShape::array_2d([300, 250], 3)];
    let arrays = arrays.into_iter().filter(|_| Driver::current() != Driver::Remote);
    let large =
        [[3001, 2900].into(), [301, 300, 100].into()].into_iter().filter(|_| has_large_way());
    let queue = queue();
    small.into_iter().chain(arrays).chain(large).try_for_each(|shape| check_image(&queue, shape))
}

#[test]
fn transfers_that_do_not_block_keep_their_order() -> Result<()> {
    for queue in both_kinds() {
        check_pipeline(&queue, 300_001, 12)?;
        if has_large_way() {
            check_pipeline(&queue, 32 << 20, 3)?;
        }
    }
    Ok(())
}

#[test]
fn an_upload_waits_for_no_earlier_command() -> Result<()> {
    require!(Driver::current() != Driver::Oclgrind, "its flush runs the queue");
    [2 << 10, 40 << 10, 5 << 20]
        .into_iter()
        .try_for_each(|len| check_uploads_while_busy(&queue(), len))?;
    // More small ones than there is room to copy aside.
    let queue = queue();
    let busy = Busy::new(&queue);
    let buffers = (0..400).map(|value| queue.upload(&[value])).collect::<Result<Vec<_>>>()?;
    drop(busy);
    for (buffer, value) in buffers.iter().zip(0..) {
        assert_eq!(queue.download(buffer)?, [value]);
    }
    Ok(())
}

#[test]
fn an_upload_of_svm_waits_for_no_earlier_command() -> Result<()> {
    let (queue, data) = (queue(), noise(1 << 20, 1));
    let first = supported!(cl::svm::CoarseSvm::upload(&queue, &data));
    let busy = Busy::new(&queue);
    let second = cl::svm::CoarseSvm::upload(&queue, &data)?;
    drop(busy);
    assert!(queue.download(&first)? == data && queue.download(&second)? == data);
    Ok(())
}

#[test]
fn the_command_form_of_upload_takes_each_kind_of_host_memory() -> Result<()> {
    let queue = queue();
    let (from_vec, writing) = queue.enqueue(cmd::upload(vec![1, 2]))?;
    let (from_slice, _) = queue.enqueue(cmd::upload(&[3, 4]).after([writing.event()]))?;
    let (lent, _) = cl::scope(|scope| queue.enqueue(cmd::upload(scope.lend(&[5, 6]))))?;
    let (empty, _) = queue.enqueue(cmd::upload(Vec::<i32>::new()))?;
    let all = [from_vec, from_slice, lent, empty].map(|buffer| queue.download(&buffer).unwrap());
    assert_eq!((all.concat(), writing.wait()?), (vec![1, 2, 3, 4, 5, 6], vec![1, 2]));
    Ok(())
}

#[test]
fn a_dropped_image_serves_only_its_own_shape_and_format() -> Result<()> {
    let queue = queue();
    let first = Image::<Rgba8>::builder(&queue, [8, 4]).upload(&[[7; 4]; 32])?;
    let id = first.id();
    drop(first);
    let turned = Image::<Rgba8>::builder(&queue, [4, 8]).zeros()?;
    let floats = Image::<cl::pixel::R<f32>>::builder(&queue, [8, 4]).zeros()?;
    let buffer = queue.zeros::<u32>(32)?;
    let same = Image::<Rgba8>::builder(&queue, [8, 4]).zeros()?;
    assert_eq!(
        [turned.id(), floats.id(), buffer.id(), same.id()].map(|it| it == id),
        [false, false, false, true]
    );
    assert_eq!(queue.download_image(&same)?, [[0; 4]; 32]);
    Ok(())
}

#[test]
fn a_transfer_in_chunks_is_one_command_to_its_profile() -> Result<()> {
    require!(Driver::current() != Driver::Rusticl, "its times are constants");
    require!(Driver::current() != Driver::Remote, "its times come from two machines' clocks");
    let plain = queue();
    let queue = Queue::builder(plain.context(), plain.device()).profiling(true).build()?;
    let mut buffer = queue.zeros::<u8>(3_000_001)?;
    let before = queue.enqueue(cmd::fill(&mut buffer, 1))?;
    let write = queue.enqueue(cmd::write(&mut buffer, noise(3_000_001, 1)))?;
    let read = queue.enqueue(cmd::download(&buffer))?;
    queue.finish()?;
    let [before, write, read] =
        [&before, write.event(), read.event()].map(|it| it.profile().unwrap());
    assert!(before.end <= write.start && write.end <= read.start, "{before:?} {write:?} {read:?}");
    // No bus moves 3 MB in 10 µs, as it may the last chunk.
    assert!(
        [write, read].iter().all(|it| (it.end - it.start).as_micros() > 10),
        "{write:?} {read:?}"
    );
    Ok(())
}

/// Threads take turns for Oclgrind's sake, but a wait on another driver needs ours to go on.
#[test]
#[cfg(target_os = "linux")]
fn oclgrind_in_the_same_process_holds_up_no_transfer() {
    use std::{env, fs, path::PathBuf};

    require!(Driver::current() == Driver::Oclgrind, "it is about Oclgrind");
    let [own, prefixes] = ["OCL_ICD_VENDORS", "CL_PREFIXES"].map(env::var_os);
    let intel = PathBuf::from(prefixes.unwrap_or_default()).join("intel");
    require!(intel.exists() && own.is_some(), "it needs Intel's runtime, and a vendors folder");
    let both = tempfile::tempdir().unwrap();
    if !cl_tests::Child::is_this_process() {
        let folders = [intel.join("etc/OpenCL/vendors"), own.unwrap().into()];
        for file in folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap().flatten()) {
            fs::copy(file.path(), both.path().join(file.file_name())).unwrap();
        }
    }
    // Intel's runtime needs its own C++ library, even if Oclgrind is loaded first.
    let child = cl_tests::Child::new().env("LD_PRELOAD", intel.join("lib/libstdc++.so.6"));
    child.env("OCL_ICD_VENDORS", both.path()).run(|| {
        let queue_on = |name: &str| {
            let mut devices = Device::all()?.into_iter();
            let device = devices.find(|it| it.platform().name().unwrap().contains(name)).unwrap();
            Queue::new(&Context::new(&device)?, &device)
        };
        let (simulated, real) = (queue_on("Oclgrind")?, queue_on("Intel")?);
        check_linear(&real, (33 << 20) + 1)?;
        check_linear(&simulated, 5_001)?;
        // Nor does a later context bring the turns back.
        let _later = queue_on("Oclgrind")?;
        check_linear(&real, (33 << 20) + 1)
    });
}
