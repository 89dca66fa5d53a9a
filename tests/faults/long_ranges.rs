//! NVIDIA's kernels misread a global size of 2³¹ or more, so only one that never asks may have it.

use std::fs;

use cl::{ErrorKind, ProgramBuilder, prelude::*};
use cl_tests::{Driver, assert_error, queue, shim};

#[test]
fn a_long_range_needs_a_text_that_shows_no_call_for_its_size() {
    shim::run(|shim| {
        shim.pose_as_nvidia();
        shim.skip_commands("clEnqueueNDRangeKernel");
        let queue = queue();
        let builder = || Program::builder(queue.context());
        let with = |before: &str| {
            builder().source(format!("{before}\nkernel void ask(global ulong *x) {{ *x = ASK; }}"))
        };
        let launch = |builder: &ProgramBuilder, size: usize| {
            let ask = builder.build()?.kernel("ask")?;
            // SAFETY: the shim runs no kernel.
            unsafe { queue.launch(&ask, size, (cl::Null,)) }
        };
        let quiet = with("// Not get_global_size.\n#include \"id.h\"")
            .header("id.h", "#define ASK get_global_id(0) + sizeof(__DATE__) + global_size")
            .option("-Dglobal_size=0 -cl-mad-enable");
        launch(&quiet, 1 << 31)?;

        let folder = tempfile::tempdir().unwrap();
        let unread = folder.path().join("unread.h");
        // Only the compiler knows the level, so it is left to read this file.
        fs::write(&unread, "#define ASK get_global_size(__INCLUDE_LEVEL__ * 0)\n").unwrap();
        let other = builder().source("ulong size(void) { return get_global_size(0); }");
        let binary = with("#define ASK get_global_size(0)").build()?.binaries()?.remove(0);
        let mut ways = vec![
            with("#define ASK get_global_size(0)"),
            with("").option("-DASK=get_global_size(0)").link_option(""),
            with("#define JOIN(a, b) a##b\n#define ASK JOIN(get_glob, al_size)(0)"),
            with("#define ASK get_glob\\\nal_size(0)"),
            with(&format!("#include \"{}\"", unread.display())),
            with("ulong size(void);\n#define ASK size()").link(&other.compile()?),
            // SAFETY: this driver gave it.
            unsafe { builder().binary(&binary.device, binary.bytes) },
        ];
        // The option is no standard one, but these drivers take it.
        if [Driver::Rusticl, Driver::Oclgrind].contains(&Driver::current()) {
            ways.push(with("").option(format!("-include {}", unread.display())));
        }
        for way in &ways {
            launch(way, (1 << 31) - 256)?;
            assert_error(launch(way, 1 << 31), ErrorKind::WorkSize, &["get_global_size"]);
        }
        Ok(())
    });
}
