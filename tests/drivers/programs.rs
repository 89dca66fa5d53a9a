//! Building programs by every route, and what is said when that fails.

use std::{fs, sync::mpsc, thread};

use cl::{Context, Device, ErrorKind, Extension, Program, ProgramBuilder, Queue, Version, sys};
use cl_tests::{Child, Driver, assert_error, queue, require, supported, under_wine};

pub const SEVEN: &str = "kernel void answer(global int *x) { *x = 7; }";
pub const VALUE: &str = "kernel void answer(global int *x) { *x = VALUE; }";
const CALLER: &str = "uint twice(uint);\nkernel void answer(global int *x) { *x = twice(21); }";
/// Signed arithmetic would need a later SPIR-V than the caller, which rusticl cannot link.
const TWICE: &str = "uint twice(uint x) { return 2 * x; }";
const BROKEN_ON_LINE_3: &str = "kernel void answer(global int *x) {\n\n    *x = missing;\n}";

/// Assembled from `answer.spvasm`.
const SPIRV: &[u8] = include_bytes!("data/answer.spv");

/// What the kernel `answer` writes.
pub fn answer(queue: &Queue, program: &Program) -> cl::Result<i32> {
    let mut x = queue.zeros::<i32>(1)?;
    // SAFETY: one work-item, which writes one element.
    unsafe { queue.launch(&program.kernel("answer")?, 1, (&mut x,))? };
    Ok(queue.download(&x)?[0])
}

pub fn run(queue: &Queue, builder: ProgramBuilder) -> cl::Result<i32> {
    answer(queue, &builder.build()?)
}

#[track_caller]
fn assert_fails_on_line_3<T>(result: cl::Result<T>, device: &Device) -> cl::Error {
    let error = assert_error(result, ErrorKind::Build, &["missing"]);
    assert_eq!(error.to_string().matches("*x = missing;").count(), 1, "{error}");
    let [log] = error.build_logs() else { panic!("not one log: {error}") };
    assert_eq!(log.device, device.to_string());
    assert!(log.text.contains(":3:10") || log.text.contains("(3)"), "{error}");
    assert_eq!(format!("{error:?}"), error.to_string());
    error
}

#[test]
fn a_program_knows_what_it_is() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(SEVEN)?;
    assert_eq!(answer(&queue, &program)?, 7);
    assert_eq!(program.source()?.trim_end(), SEVEN);
    assert_eq!(
        (program.context(), program.devices()),
        (queue.context(), queue.context().devices())
    );
    assert_eq!((program.kernel_names()?, program.kernels()?.len()), (vec!["answer".into()], 1));
    Ok(())
}

#[test]
fn a_program_may_have_no_kernels() -> cl::Result<()> {
    let queue = queue();
    for source in ["", TWICE] {
        let program = queue.context().build(source)?;
        assert_eq!(program.kernels()?.len(), 0);
        let by_number = program.info_bytes(sys::CL_PROGRAM_KERNEL_NAMES);
        assert_error(by_number, ErrorKind::InvalidInput, &["kernel_names"]);
    }
    Ok(())
}

#[test]
fn a_kernel_may_have_no_parameters() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no linker");
    let queue = queue();
    let start = || Program::builder(queue.context());
    let both = start().source(SEVEN).source("kernel void idle(void) {}");
    let linked = [both.compile()?, supported!(both.library())].map(|part| start().link(&part));
    for builder in [both.clone(), both.link_option("")].into_iter().chain(linked) {
        let program = builder.build()?;
        assert_eq!(program.kernel("idle")?.signature(), "idle()");
        assert_eq!(answer(&queue, &program)?, 7);
    }
    Ok(())
}

#[test]
fn a_failure_has_the_log_with_the_sources_own_lines() {
    require!(!under_wine(), "Wine has no linker");
    let queue = queue();
    let (start, device) = (|| Program::builder(queue.context()), queue.device());
    let error = assert_fails_on_line_3(queue.context().build(BROKEN_ON_LINE_3), device);
    assert!(error.to_string().contains("<source>:3:10"), "{error}");
    let later = start().define("A", 1).source("// one\n// two").source(BROKEN_ON_LINE_3);
    let error = assert_fails_on_line_3(later.build(), device);
    assert!(error.to_string().contains("<source 2>:3:10"), "{error}");
    assert_fails_on_line_3(later.compile(), device);
    if Driver::current() != Driver::Remote {
        assert_fails_on_line_3(later.library(), device);
    }
    let in_header = start().header("a.h", BROKEN_ON_LINE_3).source("#include \"a.h\"");
    let error = assert_fails_on_line_3(in_header.build(), device);
    assert!(error.to_string().contains("a.h:3:10"), "{error}");
    let skipped =
        BROKEN_ON_LINE_3.replace("kernel", "#ifdef NO\n#include <a.h>\n#endif\n#line 1\nkernel");
    assert_error(start().header("a.h", "").source(skipped).build(), ErrorKind::Build, &[":3:10"]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my \"best\" kernel.cl");
    fs::write(&path, format!("\u{feff}{}", BROKEN_ON_LINE_3.replace('\n', "\r\n"))).unwrap();
    let error = assert_fails_on_line_3(start().source(TWICE).file(&path).build(), device);
    assert!(error.to_string().contains(" kernel.cl:3"), "{error}");
}

#[test]
fn the_simulator_quotes_the_line_of_an_invalid_write() {
    require!(Driver::current() == Driver::Oclgrind, "only a simulator survives it");
    let child = Child::new().spawn(|| {
        let (queue, source) = (queue(), "kernel void answer(global int *x) {\n x[5] = 2;\n}");
        answer(&queue, &queue.context().build(source)?).map(drop)
    });
    if let Some(ended) = child.wait() {
        assert!(ended.output.contains("x[5] = 2;"), "{}", ended.output);
    }
}

#[test]
fn warnings_can_be_read() {
    require!(!under_wine(), "Wine has no linker");
    require!(Driver::current() != Driver::Rusticl, "it keeps no log of a build that succeeds");
    // NVIDIA's driver has lost the warning while other threads were building.
    Child::new().run(|| {
        let queue = queue();
        // A program that NVIDIA's driver finds in its cache has an empty log, so this one is new.
        let builder = || {
            let source =
                format!("#warning mind the gap\nkernel void k{}(int n) {{}}", fastrand::u64(..));
            Program::builder(queue.context()).source(source)
        };
        for builder in [builder(), builder().link_option("")] {
            let program = builder.build()?;
            assert!(
                program.build_logs()[0].text.contains("mind the gap"),
                "{:?}",
                program.build_logs()
            );
        }
        Ok(())
    });
}

#[test]
fn defines_arrive_whole() -> cl::Result<()> {
    let queue = queue();
    let builder = (Program::builder(queue.context()).source(VALUE))
        .define("TEXT", r#""a 'b' \"c\" -w""#)
        .define("ADD(a, b)", "((a) + (b))")
        .define("VALUE", 0)
        .define("VALUE", "ADD(sizeof(TEXT), FREE)")
        .option("-D FREE=100\r\n-w");
    assert_eq!(run(&queue, builder)?, 113);
    Ok(())
}

#[test]
fn text_that_would_not_arrive_whole_is_refused_by_name() {
    let queue = queue();
    let start = || Program::builder(queue.context()).source(SEVEN);
    for (builder, word) in [
        (start().define("A -w", 1), "A -w"),
        (start().define("", 1), "\"\""),
        (start().define("A", "1\n#error"), "#error"),
        (start().define("A", "1\\"), "one line"),
        (start().define("A", "1 /*"), "one line"),
        (start().option("-w\0"), "NUL"),
        (start().source("\n\0;"), "line 2"),
        (start().header("a.h", "").header("a.h", ""), "twice"),
        (start().specialize(0, 1), "IL"),
        (start().devices(&[]), "no device"),
        (Program::builder(queue.context()), "no source"),
    ] {
        assert_error(builder.build(), ErrorKind::InvalidInput, &[word]);
    }
    assert_error(start().file("no/such.cl").build(), ErrorKind::Io, &["no/such.cl"]);
    assert_error(start().option("-cl-no-such").build(), ErrorKind::Build, &["-cl-no-such"]);
}

#[test]
fn files_build_as_people_save_them_and_find_their_neighbours() -> cl::Result<()> {
    let (queue, folder) = (queue(), tempfile::tempdir().unwrap());
    let path = folder.path().join("answer.cl");
    let text = format!("\u{feff}#include \"value.h\"\r\n#define VALUE \\\r\n NINE\r\n{VALUE}");
    fs::write(&path, [text.as_bytes(), b" // caf\xe9"].concat()).unwrap();
    fs::write(folder.path().join("value.h"), "\u{feff}#define NINE 9\r\n").unwrap();
    assert_eq!(run(&queue, Program::builder(queue.context()).file(&path).source(TWICE))?, 9);
    Ok(())
}

#[test]
fn a_files_bytes_reach_the_compiler_bar_trailing_nuls() -> cl::Result<()> {
    let (queue, folder) = (queue(), tempfile::tempdir().unwrap());
    let path = folder.path().join("latin1.cl");
    fs::write(&path, b"constant uchar text[] = \"\xe9\";\n#define VALUE text[0]\n\0\0").unwrap();
    let builder = Program::builder(queue.context()).file(path).source(format!("{VALUE}\0"));
    assert_eq!(run(&queue, builder)?, 0xe9);
    Ok(())
}

#[test]
fn a_defined_number_keeps_its_type_and_value() -> cl::Result<()> {
    let queue = queue();
    let (mut builder, mut checks) = (Program::builder(queue.context()), vec![]);
    let has_doubles = queue.device().supports(Extension::KHR_FP64);
    macro_rules! expect {
        ($value:expr, $c_type:literal, $test:expr) => {
            let name = format!("N{}", checks.len());
            builder = builder.define(&name, $value);
            let check =
                format!("__builtin_types_compatible_p(__typeof__(@), {}) && {}", $c_type, $test);
            checks.push(check.replace('@', &name));
        };
    }
    expect!(2.0f32, "float", "1 / @ == 0.5f");
    expect!(-0.0f32, "float", "as_uint(@) == 0x80000000 && 1-@ == 1");
    expect!(&f32::MAX, "float", "as_uint(@) == 0x7f7fffff");
    expect!(f32::from_bits(1), "float", "as_uint(@) == 1");
    expect!(f32::NEG_INFINITY, "float", "as_uint(@) == 0xff800000");
    expect!(f32::NAN, "float", "isnan(@)");
    if has_doubles {
        expect!(0.1f64, "double", format!("as_ulong(@) == {}", 0.1f64.to_bits()));
        expect!(f64::NEG_INFINITY, "double", "isinf(@) && @ < 0");
    }
    let floats = checks.len();
    expect!(i8::MIN, "char", "@ == -128");
    expect!(u16::MAX, "ushort", "@ == 65535");
    expect!(i32::MIN, "int", "@ + 1 == -2147483647");
    expect!(1u32, "uint", "@ << 31 > 0");
    expect!(i64::MIN, "long", "@ + 1 == -9223372036854775807");
    expect!(u64::MAX, "ulong", "@ == 0xffffffffffffffff");
    expect!(1usize, "ulong", "@ << 40 == 0x10000000000");
    expect!(true, "int", "@ == 1");
    expect!(&2.0f32.to_string(), "int", "1 / @ == 0");

    let mut source = String::from(
        "#pragma clang diagnostic ignored \"-Wconstant-logical-operand\"\nkernel void answer(global int *x) {\n",
    );
    for (index, check) in checks.iter().enumerate() {
        source += &format!("if (!({check})) *x = {};\n", index + 1);
        if index >= floats {
            source += &format!("#if !({})\n#error\n#endif\n", check.split_once("&&").unwrap().1);
        }
    }
    let failed = run(&queue, builder.source(source + "}").option("-Werror"))?;
    assert_eq!(failed, 0, "{}", checks[failed.max(1) as usize - 1]);
    Ok(())
}

#[test]
fn the_standard_is_chosen_or_unsupported() -> cl::Result<()> {
    let queue = queue();
    let builder =
        Program::builder(queue.context()).source(VALUE).define("VALUE", "__OPENCL_C_VERSION__");
    let future = builder.clone().standard(Version::new(9, 0, 0)).build();
    assert_error(future, ErrorKind::Unsupported, &["OpenCL C 9.0", "1.2"]);
    assert_eq!(run(&queue, builder.clone().standard(Version::V1_2))?, 120);
    assert_eq!(supported!(run(&queue, builder.standard(Version::V3_0))), 300);
    Ok(())
}

#[test]
fn objects_and_libraries_link() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no linker");
    let queue = queue();
    let start = || Program::builder(queue.context());
    let (caller, library) =
        (start().source(CALLER).compile()?, supported!(start().source(TWICE).library()));
    let program = start().link(&caller).link(&library).build()?;
    assert_eq!(answer(&queue, &program)?, 42);
    let floats = queue.zeros::<f32>(1)?;
    // SAFETY: it is refused.
    let mistaken = unsafe { queue.launch(&program.kernel("answer")?, 1, (&floats,)) };
    assert_error(mistaken, ErrorKind::Argument, &["int", "f32"]);

    let saved = start().source(TWICE).compile()?.binaries()?.remove(0);
    // SAFETY: the driver has just given these bytes.
    let loaded = unsafe { start().binary(&saved.device, saved.bytes) }.compile()?;
    assert_eq!(run(&queue, start().source(CALLER).link(&loaded))?, 42);

    let elsewhere = Program::builder(&Context::new(queue.device())?).link(&library).build();
    assert_error(elsewhere, ErrorKind::WrongContext, &[]);
    Ok(())
}

#[test]
fn an_unresolved_function_fails_the_link() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no linker");
    require!(Driver::current() != Driver::Oclgrind, "it only refuses the kernel, later");
    let context = queue().context().clone();
    let caller = Program::builder(&context).source(CALLER).compile()?;
    let error =
        assert_error(Program::builder(&context).link(&caller).build(), ErrorKind::Build, &["link"]);
    assert_eq!(error.build_logs().len(), 1);
    Ok(())
}

#[test]
fn a_binary_gives_kernels_at_once() -> cl::Result<()> {
    let saved = queue().context().build(SEVEN)?.binaries()?.remove(0);
    let queue = queue();
    // SAFETY: the driver has just given these bytes, and empty ones never reach it.
    let [whole, empty] = [saved.bytes, vec![]]
        .map(|bytes| unsafe { Program::builder(queue.context()).binary(&saved.device, bytes) });
    assert_eq!(run(&queue, whole)?, 7);
    assert_error(empty.build(), ErrorKind::InvalidInput, &["empty"]);
    Ok(())
}

#[test]
fn two_devices_each_have_a_binary_and_a_log() {
    require!(Driver::current() == Driver::Pocl7, "needs two devices");
    Child::new().env("POCL_DEVICES", "cpu cpu").run(|| {
        let devices = Device::all()?;
        let context = Context::builder(&devices).build()?;
        assert_eq!(context.build(BROKEN_ON_LINE_3).unwrap_err().build_logs().len(), 2);
        let mut builder = Program::builder(&context);
        for binary in context.build(SEVEN)?.binaries()? {
            // SAFETY: the driver has just given these bytes.
            builder = unsafe { builder.binary(&binary.device, binary.bytes) };
        }
        let program = builder.build()?;
        assert_eq!(program.devices(), devices);
        for device in &devices {
            assert_eq!(answer(&Queue::new(&context, device)?, &program)?, 7);
        }

        let second = Program::builder(&context).source(SEVEN).devices(&devices[1..]).build()?;
        assert_eq!(answer(&Queue::new(&context, &devices[1])?, &second)?, 7);
        assert_eq!(second.binaries()?.iter().map(|b| &b.device).collect::<Vec<_>>(), [&devices[1]]);
        let outside =
            Program::builder(&Context::new(&devices[0])?).source(SEVEN).devices(&devices[1..]);
        assert_error(outside.build(), ErrorKind::WrongContext, &["not in the context"]);
        Ok(())
    });
}

#[test]
fn a_link_for_some_of_an_objects_devices_works_or_is_refused() {
    require!(Driver::current().is_pocl(), "needs two devices");
    let is_old = Driver::current() == Driver::Pocl3;
    Child::new().two_devices().run(|| {
        let devices = Device::all()?;
        let context = Context::builder(&devices).build()?;
        let second = Queue::new(&context, &devices[1])?;
        let start = || Program::builder(&context).devices(&devices[1..]);
        assert_eq!(run(&second, start().link(&start().source(SEVEN).compile()?))?, 7);
        let for_both = Program::builder(&context).source(SEVEN).compile()?;
        match run(&second, start().link(&for_both)) {
            result if is_old => drop(assert_error(result, ErrorKind::Unsupported, &["`devices`"])),
            result => assert_eq!(result?, 7),
        }
        Ok(())
    });
}

#[test]
fn spirv_takes_specialization_constants() -> cl::Result<()> {
    let queue = queue();
    // SAFETY: the module is valid.
    let builder = unsafe { Program::builder(queue.context()).il(SPIRV) };
    let program = supported!(builder.build());
    assert_eq!((answer(&queue, &program)?, program.il()?), (3, SPIRV.to_vec()));
    assert_eq!(supported!(run(&queue, builder.clone().specialize(5, 11u32))), 11);
    let unknown = builder.clone().specialize(6, 0u32).build();
    assert_error(unknown, ErrorKind::InvalidInput, &["constant 6"]);
    assert_error(builder.specialize(5, 0u8).build(), ErrorKind::InvalidInput, &["1 bytes"]);
    Ok(())
}

#[test]
fn a_built_in_kernel_runs() -> cl::Result<()> {
    const ADD: &str = "pocl.add.i8";
    let queue = queue();
    let offered = queue.device().built_in_kernels()?;
    let kind = if offered.is_empty() { ErrorKind::Unsupported } else { ErrorKind::NotFound };
    assert_error(queue.context().built_in_program(&["no.such"]), kind, &["built-in"]);
    require!(offered.iter().any(|name| name == ADD), "the device has no {ADD}");

    let program = queue.context().built_in_program(&[ADD]);
    let builds = !program.as_ref().is_err_and(|error| error.kind() == ErrorKind::Build);
    require!(builds, "PoCL is installed without the source of its built-in kernels");
    let add = program?.kernel(ADD)?;
    let (a, mut sum) = (queue.upload(&[1i8, 2])?, queue.zeros::<i8>(2)?);
    // SAFETY: one work-item for each element.
    unsafe { queue.launch(&add, 2, (&a, &a, &mut sum))? };
    assert_eq!(queue.download(&sum)?, [2, 4]);
    Ok(())
}

#[test]
fn a_closure_gets_the_finished_build_on_another_thread() -> cl::Result<()> {
    let (queue, (go, wait)) = (queue(), mpsc::channel());
    let start = |source| Program::builder(queue.context()).source(source);
    let theirs = queue.clone();
    let building = start(SEVEN).build_then(move |program| {
        wait.recv().unwrap();
        (thread::current().id(), answer(&theirs, &program.unwrap()))
    })?;
    go.send(()).unwrap();
    let (thread, result) = building.join().unwrap();
    assert!(thread != thread::current().id() && result? == 7);
    let failed = start(BROKEN_ON_LINE_3).build_then(|outcome| outcome)?.join().unwrap();
    assert_fails_on_line_3(failed, queue.device());
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn the_programs_signal_handler_outlives_the_compilers_start() {
    use std::sync::atomic::{AtomicBool, Ordering};

    static CALLED: AtomicBool = AtomicBool::new(false);
    extern "C" fn handler(_: i32) {
        CALLED.store(true, Ordering::SeqCst);
    }
    Child::new().run(|| {
        // SAFETY: the handler only stores to an atomic.
        unsafe { libc::signal(libc::SIGUSR1, handler as *const () as usize) };
        let queue = queue();
        let unseen = Program::builder(queue.context()).define("VALUE", std::process::id());
        run(&queue, unseen.source(VALUE))?;
        // SAFETY: any signal may be raised.
        unsafe { libc::raise(libc::SIGUSR1) };
        assert!(CALLED.load(Ordering::SeqCst));
        Ok(())
    });
}

#[test]
fn a_foreign_program_is_shared_or_adopted_once_it_is_built() -> cl::Result<()> {
    let queue = queue();
    let (mut text, no_data) = (SEVEN.as_ptr().cast(), std::ptr::null_mut());
    // SAFETY: the calls are made as C would, and the one reference passes to `from_raw`.
    let (shared, adopted) = unsafe {
        let context = queue.context().as_raw();
        let raw = sys::clCreateProgramWithSource(context, 1, &mut text, &SEVEN.len(), &mut 0);
        assert_error(Program::from_raw(raw), ErrorKind::InvalidInput, &["not built"]);
        let status = sys::clBuildProgram(raw, 0, std::ptr::null(), c"".as_ptr(), None, no_data);
        assert_eq!(status, sys::CL_SUCCESS);
        (Program::retain_raw(raw)?, Program::from_raw(raw)?)
    };
    assert_eq!((&shared, shared.reference_count()?), (&adopted, 2));
    drop(shared);
    assert_eq!((adopted.reference_count()?, adopted.context()), (1, queue.context()));
    assert_eq!(answer(&queue, &adopted)?, 7);
    Ok(())
}
