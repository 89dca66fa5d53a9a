//! Each file finds its includes as it would with a C compiler, in any folder and on any driver.

use std::{env, fs, path::Path};

use cl::{Context, Device, ErrorKind, Program, Queue};
use cl_tests::{Child, Driver, assert_error, queue, require, under_wine};

use crate::programs::{VALUE, answer, run};

/// Writes the files, and their folders, under `root`.
pub fn write(root: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

/// Runs `body` in a process whose working directory has only `files`.
fn among(files: &[(&str, &str)], body: impl FnOnce(&Queue) -> cl::Result<()>) {
    Child::new().run(|| {
        let (queue, folder) = (queue(), tempfile::tempdir().unwrap());
        write(folder.path(), files);
        env::set_current_dir(folder.path()).unwrap();
        body(&queue)
    });
}

#[test]
fn the_nearest_header_wins_and_the_working_directory_comes_last() {
    let files = [
        ("v.h", "#define VALUE 1"),
        ("kernels/v.h", "#define VALUE 2"),
        ("kernels/k.cl", "#include \"v.h\""),
        ("kernels/angled.cl", "#include <v.h>"),
        ("headers/v.h", "#define VALUE 3"),
    ];
    among(&files, |queue| {
        let start = || Program::builder(queue.context());
        for (builder, value) in [
            (start().source("#include \"v.h\""), 1),
            (start().file("kernels/k.cl").include_dir("headers"), 2),
            (start().file("kernels/angled.cl"), 2),
            (start().file("kernels/angled.cl").include_dir("headers"), 3),
            (start().source("#include \"v.h\"").include_dir("headers"), 3),
            (start().file("kernels/k.cl").header("v.h", "#define VALUE 4"), 4),
        ] {
            assert_eq!(run(queue, builder.source(VALUE))?, value);
        }
        Ok(())
    });
}

#[test]
fn an_edited_header_takes_effect() {
    require!(!under_wine(), "Wine's driver cannot open a path with a drive letter");
    among(&[("k.cl", "#include \"v.h\""), ("import.cl", "#import \"v.h\"")], |queue| {
        let start = || Program::builder(queue.context());
        for value in [1, 2] {
            let define = format!("#define VALUE {value}");
            fs::write("v.h", &define).unwrap();
            for builder in [
                start().file("k.cl"),
                start().file("k.cl").header("v.h", &define),
                start().source("#\u{a0}include <v.h>").include_dir("."),
                // The compiler reads this one itself.
                start().file("import.cl"),
            ] {
                assert_eq!(run(queue, builder.source(VALUE))?, value);
            }
        }
        Ok(())
    });
}

#[test]
fn two_files_each_find_their_own_neighbour() -> cl::Result<()> {
    let (queue, root) = (queue(), tempfile::tempdir().unwrap());
    write(
        root.path(),
        &[
            ("a/v.h", "#define TENS 1"),
            ("b/v.h", "#define VALUE (10 * TENS + 2)"),
            ("a/k.cl", "#include \"v.h\""),
            ("b/k.cl", "#include \"v.h\""),
        ],
    );
    let [a, b] = ["a/k.cl", "b/k.cl"].map(|name| root.path().join(name));
    assert_eq!(run(&queue, Program::builder(queue.context()).file(a).file(b).source(VALUE))?, 12);
    Ok(())
}

#[test]
fn a_folder_may_have_spaces_and_apostrophes() -> cl::Result<()> {
    let (queue, root) = (queue(), tempfile::tempdir().unwrap());
    let folder = root.path().join("o'neil's  k\u{e4}rnor -w");
    write(&folder, &[("v.h", "#define VALUE 5"), ("k.cl", "#include \"v.h\"")]);
    let start = || Program::builder(queue.context());
    for builder in [
        start().file(folder.join("k.cl")),
        start().source("#include <v.h>").include_dir(&folder),
        start().source("#include <v.h>").option(format!("-w -I\"{}\"", folder.display())),
    ] {
        assert_eq!(run(&queue, builder.source(VALUE))?, 5);
    }
    Ok(())
}

#[test]
fn macros_can_name_a_neighbour() -> cl::Result<()> {
    let (queue, root) = (queue(), tempfile::tempdir().unwrap());
    let quote = "#define QUOTE(x) #x\n#define NAME(x) QUOTE(x)";
    let by_device = "#if __OPENCL_C_VERSION__ < 100\n#define HEADER \"no.h\"\n#else\n\
                     #define HEADER \"v/1.h\"\n#endif";
    write(root.path(), &[("v/1.h", "#define VALUE 1"), ("k.cl", "#include HEADER")]);
    write(root.path(), &[("v/120.h", "#define VALUE 120")]);
    let start = || Program::builder(queue.context());
    for (builder, value) in [
        (start().define("HEADER", "\"v/1.h\""), 1),
        (start().source(quote).option("-D FOLDER=v -DHEADER=NAME(FOLDER/1.h)"), 1),
        (start().source(by_device), 1),
        // Only the compiler can tell this one.
        (start().source(quote).define("HEADER", "NAME(v/CL_VERSION_1_2.h)"), 120),
    ] {
        assert_eq!(run(&queue, builder.file(root.path().join("k.cl")).source(VALUE))?, value);
    }
    Ok(())
}

#[test]
fn embedded_headers_behave_as_files_do() -> cl::Result<()> {
    let main = "#ifdef __CUDACC__\n#include <cuda.h>\n#endif\n\
                #if __has_include(\"lib/a.h\") && !__has_include(\"no.h\")\n\
                #include \"lib/a.h\"\n#include \"lib/b.h\"\n#include \"count.h\"\n#endif\n\
                enum { VALUE = A + B + COUNT + __LINE__ };";
    let count = "#if PASS == 0\n#define PASS 1\n#include \"count.h\"\n\
                 #else\nenum { COUNT = 1000 };\n#endif";
    let queue = queue();
    let builder = Program::builder(queue.context())
        .header("lib/a.h", "#pragma once\n#include \"b.h\"\nenum { A = 100 * __LINE__ };")
        .header("lib/b.h", "#ifndef B_H\n#define B_H\n#include \"../lib/a.h\"\nenum { B = 10 * sizeof __FILE__ };\n#endif")
        .header("count.h", count)
        .option("-Werror");
    assert_eq!(run(&queue, builder.source(main).source(VALUE))?, 1389);
    Ok(())
}

#[test]
fn a_missing_or_endless_include_is_named() {
    let queue = queue();
    let start = |source| Program::builder(queue.context()).source(source);
    let missing = start("#if __OPENCL_C_VERSION__\n#include \"no/such.h\"\n#endif").build();
    let error = assert_error(missing, ErrorKind::Build, &["<source>:2", "no/such.h"]);
    assert!(!error.to_string().contains("request"), "{error}");
    let endless = start("#include <a.h>").header("a.h", "#include <a.h>").build();
    assert_error(endless, ErrorKind::InvalidInput, &["a.h", "guard"]);
    let open = start("#include <a.h>\n*/").header("a.h", "/*").build();
    assert_error(open, ErrorKind::Build, &["a.h", "not closed"]);
}

#[test]
fn two_devices_may_ask_for_one_file() {
    require!(Driver::current() == Driver::Pocl7, "needs two devices");
    Child::new().env("POCL_DEVICES", "cpu cpu").run(|| {
        let devices = Device::all()?;
        let context = Context::builder(&devices).build()?;
        let program = (Program::builder(&context).header("120", "#define VALUE 3"))
            .source("#define HEADER <CL_VERSION_1_2>\n#include HEADER")
            .source(VALUE)
            .build()?;
        assert_eq!(answer(&Queue::new(&context, &devices[1])?, &program)?, 3);
        Ok(())
    });
}
