//! Building. A compiler is slow, so these runs do little else.

use std::{env, fs};

use cl::{ErrorKind, Program, Queue, Result};

use super::in_order;

const SEVEN: &str = "#warning mind the gap\nkernel void answer(global int *x) { *x = 7; }";

fn assert_seven(queue: &Queue, program: &Program) -> Result<()> {
    let (answer, mut x) = (again!(program.kernel("answer")), again!(queue.zeros::<i32>(1)));
    // SAFETY: one work-item, which writes one element.
    again!(unsafe { queue.launch(&answer, 1, (&mut x,)) });
    assert_eq!(again!(queue.download(&x)), [7]);
    Ok(())
}

fn assert_warned(program: &Program) {
    assert!(program.build_logs()[0].text.contains("mind the gap"), "{:?}", program.build_logs());
}

#[test]
fn a_miss_leaves_a_right_entry_or_none() {
    let empty_the_cache = |_: &Queue| {
        let entries = fs::read_dir(env::var_os("OPENCL_CACHE").unwrap()).unwrap();
        entries.for_each(|entry| fs::remove_file(entry.unwrap().path()).unwrap());
        Ok(())
    };
    in_order().run_with(empty_the_cache, |queue, ()| {
        // The second is the hit.
        for _ in 0..2 {
            let program = again!(queue.context().build(SEVEN));
            assert_warned(&program);
            assert_eq!(again!(program.kernel("answer")).signature(), "answer(global int* x)");
        }
        Ok(())
    });
}

#[test]
fn a_mistake_in_the_source() {
    in_order().run(|queue| {
        let error =
            Program::builder(queue.context()).option("-O0").source("mistake").build().unwrap_err();
        if error.kind() != ErrorKind::Build {
            return Err(error);
        }
        let text = error.to_string();
        assert!(text.contains("--- log for") || text.contains("the log is missing"), "{text}");
        Ok(())
    });
}

#[test]
fn compiling_and_linking() {
    const MAIN: &str = "#include \"seven.h\"\nkernel void answer(global int *x) { *x = seven(); }";
    let library = |queue: &Queue| {
        Program::builder(queue.context()).source("int seven(void) { return 7; }").compile()
    };
    in_order().run_with(library, |queue, object| {
        let start = || Program::builder(queue.context());
        let library = again!(start().link(object).library());
        let main = start().source(MAIN).header("seven.h", "int seven(void);");
        let program = again!(main.clone().link(&library).build());
        assert_eq!(again!(program.kernel_names()), ["answer"]);
        Ok(())
    });
}

#[test]
fn binaries() {
    in_order().run_with_program(SEVEN, |queue, program| {
        let binary = again!(program.binaries()).remove(0);
        // SAFETY: the driver has just made it.
        let builder =
            unsafe { Program::builder(queue.context()).binary(&binary.device, binary.bytes) };
        assert_seven(queue, &again!(builder.build()))
    });
}

#[test]
fn spir_v() {
    const SPIRV: &[u8] = include_bytes!("../../drivers/data/answer.spv");
    in_order().run(|queue| {
        // SAFETY: it is a whole module.
        let builder = unsafe { Program::builder(queue.context()).il(SPIRV) }.specialize(5, 7u32);
        let program = again!(builder.build());
        assert_eq!(again!(program.kernel_names()), ["answer"]);
        Ok(())
    });
}
