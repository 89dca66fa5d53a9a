//! A range with no good divisor is launched in parts, and nothing can tell.

use cl::{NdRange, ProgramBuilder, prelude::*};
use cl_tests::queue;

/// The smallest prime that is worth splitting.
const PRIME: usize = 16_411;
const COUNT: &str = "kernel void count(global uint *x, uint width, uint height) {
    x[(get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0)] += 1;
}";

fn each_kind_of_queue() -> cl::Result<Vec<Queue>> {
    let plain = queue();
    let builder = Queue::builder(plain.context(), plain.device()).profiling(true);
    let others = [builder.clone().build(), builder.out_of_order(true).build()];
    Ok([plain].into_iter().chain(others.into_iter().flatten()).collect())
}

#[test]
fn each_work_item_runs_once() -> cl::Result<()> {
    let cases = [([PRIME, 1, 1], [0; 3]), ([263, 67, 1], [5, 1, 0]), ([3, 1, 5483], [0, 0, 2])];
    for queue in each_kind_of_queue()? {
        let count = queue.context().build(COUNT)?.kernel("count")?;
        for (size, offset) in cases {
            let [width, height, depth] = [0, 1, 2].map(|axis| size[axis] + offset[axis]);
            let mut x = queue.zeros::<u32>(width * height * depth)?;
            let range = NdRange::new(size).offset(offset);
            // SAFETY: each work-item has an element of its own.
            unsafe { queue.launch(&count, range, (&mut x, width as u32, height as u32))? };
            let is_inside = |at: usize| {
                let id = [at % width, at / width % height, at / width / height];
                (0..3).all(|axis| id[axis] >= offset[axis])
            };
            let expected: Vec<u32> = (0..x.len()).map(|at| is_inside(at).into()).collect();
            assert!(queue.download(&x)? == expected, "{range:?}");
        }
    }
    Ok(())
}

#[test]
fn a_recording_replays_all_parts() -> cl::Result<()> {
    for queue in each_kind_of_queue()? {
        let count = queue.context().build(COUNT)?.kernel("count")?;
        let (mut x, mut recording) = (queue.zeros::<u32>(PRIME)?, queue.record());
        // SAFETY: one work-item for each element.
        unsafe {
            recording.add(cmd::launch(&count, PRIME, (&mut x, 1u32, 1u32)))?;
            let commands = recording.finish()?;
            queue.replay(&commands)?;
            queue.replay(&commands)?;
        }
        assert!(queue.download(&x)? == [2; PRIME]);
    }
    Ok(())
}

#[test]
fn a_kernel_that_asks_about_its_range_sees_the_whole() -> cl::Result<()> {
    let queue = queue();
    let whole = "get_global_size(0) + get_global_offset(0)";
    let with = |before: &str| {
        let kernel = "kernel void ask(global uint *x) { x[get_global_id(0)] = ASK; }";
        Program::builder(queue.context()).source(format!("{before}\n{kernel}"))
    };
    let ways: [ProgramBuilder; 8] = [
        with(&format!("#define ASK {whole}")),
        with("#include \"ask.h\"").header("ask.h", format!("#define ASK {whole}")),
        with("").define("ASK", "get_num_groups(0) * get_local_size(0)"),
        with("").option("-DASK=get_global_size(0)"),
        with("").option("-DASK=get_global_size(0)").link_option(""),
        with("#define JOIN(a, b) a##b\n#define ASK JOIN(get_glob, al_size)(0)"),
        with("#define ASK get_glob\\\nal_size(0)"),
        with(&format!(
            "#define ASK {PRIME} + get_global_id(0) - get_group_id(0) * get_local_size(0) - get_local_id(0)"
        )),
    ];
    for (index, builder) in ways.into_iter().enumerate() {
        let mut x = queue.zeros::<u32>(PRIME)?;
        // SAFETY: one work-item for each element.
        unsafe { queue.launch(&builder.build()?.kernel("ask")?, PRIME, &mut x)? };
        assert!(queue.download(&x)? == [PRIME as u32; PRIME], "way {index}");
    }
    Ok(())
}

#[test]
fn one_kernel_runs_over_many_lengths() -> cl::Result<()> {
    let queue = queue();
    let count = queue.context().build(COUNT)?.kernel("count")?;
    for length in [16_500, PRIME, 16_640, 17_000, 16_500] {
        let mut x = queue.zeros::<u32>(length + 1)?;
        // SAFETY: one work-item for each element but the last.
        unsafe { queue.launch(&count, length, (&mut x, 1u32, 1u32))? };
        assert!(queue.download(&x)? == [vec![1; length], vec![0]].concat(), "{length}");
    }
    Ok(())
}
