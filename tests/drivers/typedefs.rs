//! Arguments for parameters whose types are typedefs and structs, and other checks of types.
//!
//! A launch over an empty range checks its arguments and runs nothing.

use cl::{
    ClType, ErrorKind, KernelArgs,
    prelude::*,
    svm::CoarseSvm,
    types::{Float2, Float3, Float4, Half},
};
use cl_tests::{Driver, assert_error, queue, require, supported, under_wine};

fn check(queue: &Queue, kernel: &Kernel, args: impl KernelArgs) -> cl::Result<()> {
    // SAFETY: the range is empty.
    unsafe { queue.launch(kernel, 0, args) }
}

fn check_memory<T: cl::Pod>(queue: &Queue, kernel: &Kernel) -> cl::Result<()> {
    check(queue, kernel, &mut queue.zeros::<T>(16)?)
}

#[track_caller]
fn assert_refused(result: cl::Result<()>, words: &[&str]) {
    assert_error(result, ErrorKind::Argument, words);
}

#[derive(Clone, Copy, Default, ClType)]
#[repr(C)]
struct Twelve {
    lanes: [f32; 3],
}

#[test]
fn a_typedef_is_the_type_that_it_names() -> cl::Result<()> {
    let queue = queue();
    let source = "
        #if WIDE
        typedef long number; // chosen by the build
        typedef short only_if_wide;
        #else
        typedef float number;
        #endif
        typedef const number real, also_real;
        #define NAMED(name, type) kernel void name(global type *x) {}
        NAMED(pointer, real)
        kernel void value(also_real v) {}
        kernel void scratch(local number *tile) {}";
    let build =
        |wide| Program::builder(queue.context()).source(source).define("WIDE", wide).build();
    let (narrow, wide) = (build(0)?, build(1)?);
    let (pointer, value) = (narrow.kernel("pointer")?, narrow.kernel("value")?);
    check_memory::<f32>(&queue, &pointer)?;
    check(&queue, &value, (1f32,))?;
    assert_refused(check_memory::<f64>(&queue, &pointer), &["`x`", "is `float`", "`f64`"]);
    assert_refused(check(&queue, &value, (1i32,)), &["`v`", "is `float`", "`i32`"]);
    assert_refused(check(&queue, &value, (1f64,)), &["`v`", "`float`", "`f64`"]);
    let tile = (Local::<u32>::new(4),);
    assert_refused(
        check(&queue, &narrow.kernel("scratch")?, tile),
        &["`tile`", "`float`", "`u32`"],
    );
    check_memory::<i64>(&queue, &wide.kernel("pointer")?)?;
    assert_refused(check_memory::<f32>(&queue, &wide.kernel("pointer")?), &["`long`", "`f32`"]);
    Ok(())
}

#[test]
fn each_built_in_type_is_told_apart() -> cl::Result<()> {
    let queue = queue();
    let mut scalars =
        vec!["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float"];
    for (scalar, extension) in [("half", "cl_khr_fp16"), ("double", "cl_khr_fp64")] {
        scalars.extend(
            queue.device().extensions()?.iter().any(|it| it == extension).then_some(scalar),
        );
    }
    let names =
        scalars.iter().flat_map(|it| ["", "2", "3", "4", "8", "16"].map(|n| format!("{it}{n}")));
    let names: Vec<_> = names.collect();
    let mut source =
        String::from("#ifdef cl_khr_fp16\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif\n");
    for name in &names {
        source +=
            &format!("typedef {name} my_{name}; kernel void of_{name}(global my_{name} *x) {{}}\n");
    }
    let program = queue.context().build(source)?;
    for name in &names {
        let kernel = program.kernel(&format!("of_{name}"))?;
        assert_refused(check(&queue, &kernel, (1,)), &[&format!("`my_{name}` is `{name}`")]);
    }
    assert_eq!(program.num_kernels()?, names.len());
    Ok(())
}

#[test]
fn a_type_is_known_by_each_spelling() -> cl::Result<()> {
    let queue = queue();
    let word = if queue.device().address_bits()? == 64 { "ulong" } else { "uint" };
    for (spelling, meaning) in
        [("unsigned", "uint"), ("signed char", "char"), ("size_t", word), ("half", "half")]
    {
        let source = format!("typedef {spelling} t; kernel void k(global t *x) {{}}");
        let kernel = queue.context().build(source)?.kernel("k")?;
        assert_refused(check_memory::<f32>(&queue, &kernel), &[&format!("`t` is `{meaning}`")]);
    }
    Ok(())
}

#[test]
fn a_name_is_checked_however_it_reaches_a_parameter() -> cl::Result<()> {
    let queue = queue();
    let (plain, by_macro) = ("kernel void k(global real *x) {}", "kernel void k(global T *x) {}");
    for (source, option) in [
        (format!("typedef float4 real;\n#define T real\n{by_macro}"), ""),
        (format!("typedef float4 real; {by_macro}"), "-DT=real"),
        (format!("typedef VECTOR real; {plain}"), "-DVECTOR=float4"),
        (format!("typedef float4 real;\n#define T re##al\n{by_macro}"), ""),
        (format!("#define WIDE(T) T##4\ntypedef WIDE(float) real; {plain}"), ""),
        (format!("typedef float real __attribute__((ext_vector_type(4))); {plain}"), ""),
        (format!("#define TYPE(T, name) typedef T name;\nTYPE(float4, real) {plain}"), ""),
        (
            format!("#define ALL(T, a) typedef T re##a; {plain}\n#if 1\nALL(V, al)\n#endif"),
            "-DV=float4",
        ),
        ("typedef float4 real; typedef global real *p; kernel void k(p x) {}".into(), ""),
        ("typedef float4 real; KERNEL void k(global real *x) {}".into(), "-DKERNEL=__kernel"),
    ] {
        let builder = Program::builder(queue.context()).source(source).option(option);
        let kernel = builder.build()?.kernel("k")?;
        check_memory::<Float4>(&queue, &kernel)?;
        assert_refused(check_memory::<i32>(&queue, &kernel), &["`real` is `float4`"]);
    }
    Ok(())
}

#[test]
fn linked_sources_are_checked_where_they_agree() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no linker");
    let queue = queue();
    let with = |name: &str, number: &str| {
        Program::builder(queue.context()).source(format!(
            "typedef float real; typedef {number} number;
             kernel void {name}(global real *x, global number *n) {{}}"
        ))
    };
    let (library, object) = (supported!(with("a", "int").library()), with("b", "long").compile()?);
    let program = with("c", "int").link(&library).link(&object).build()?;
    assert_eq!(program.num_kernels()?, 3);
    let (floats, ints, longs) =
        (queue.zeros::<f32>(1)?, queue.zeros::<i32>(1)?, queue.zeros::<i64>(1)?);
    check(&queue, &program.kernel("a")?, (&floats, &ints))?;
    check(&queue, &program.kernel("b")?, (&floats, &longs))?;
    // Intel's driver describes no parameter of a library's kernels.
    for name in &["a", "b", "c"][usize::from(Driver::current() == Driver::Intel)..] {
        let kernel = program.kernel(name)?;
        assert_refused(check(&queue, &kernel, (&ints, &ints)), &["`real` is `float`"]);
    }

    // SAFETY: `object` holds the handle.
    let foreign = unsafe { cl::Linkable::retain_raw(object.as_raw())? };
    let program = with("c", "int").link(&foreign).build()?;
    check(&queue, &program.kernel("b")?, (&ints, &longs))
}

#[test]
fn a_struct_is_checked_by_its_size() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(
        "typedef struct { float3 v; } point; struct tagged { float a[3]; };
         kernel void value(point p) {}
         kernel void pointer(global point *p) {}
         kernel void by_tag(global struct tagged *t) {}",
    )?;
    let (value, pointer) = (program.kernel("value")?, program.kernel("pointer")?);
    check(&queue, &value, (Float3::default(),))?;
    check(&queue, &value, ([0u8; 16],))?;
    assert_refused(
        check(&queue, &value, ([1f32; 2],)),
        &["`p`", "`point` has 16 bytes", "8 bytes"],
    );
    assert_refused(
        check_memory::<Twelve>(&queue, &pointer),
        &["`p`", "16 bytes", "Twelve` (12 bytes)"],
    );
    check_memory::<[Twelve; 4]>(&queue, &pointer)?;
    check_memory::<f32>(&queue, &pointer)?;
    check_memory::<[u8; 3]>(&queue, &pointer)?;
    check_memory::<Twelve>(&queue, &program.kernel("by_tag")?)?;
    assert_refused(
        check(&queue, &program.kernel("by_tag")?, (1,)),
        &["`struct tagged` has 12 bytes"],
    );
    Ok(())
}

#[test]
fn odd_declarations_refuse_no_correct_call() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(
        "enum colour { RED }; typedef enum colour colour_t; typedef colour_t shade;
         typedef struct hidden hidden_t; typedef sampler_t sampler; typedef void nothing;
         typedef signed char tiny; typedef float row[4]; typedef global int *ints;
         typedef struct { } empty; typedef struct { long16 a[1 << 20]; } huge;
         typedef half stored;
         #define TEMPLATE int
         typedef TEMPLATE element;
         #undef TEMPLATE
         #define float int
         typedef float faked;
         kernel void enums(shade a, colour_t b, enum colour c) {}
         kernel void others(global hidden_t *a, global nothing *b, global row *c, ints d,
                            global huge *e, global stored *f, tiny g, element h, faked i) {}",
    )?;
    let enums = program.kernel("enums")?;
    check(&queue, &enums, (1i32, 1u32, 1i32))?;
    assert_refused(check(&queue, &enums, (1u64, 1, 1)), &["`shade` has 4 bytes"]);
    let (a, floats, ints) =
        (queue.zeros::<Twelve>(1)?, queue.zeros::<f32>(4)?, queue.zeros::<i32>(1)?);
    let (halves, others) = (queue.zeros::<Half>(1)?, program.kernel("others")?);
    check(&queue, &others, (&a, &a, &floats, &ints, &ints, &halves, 1i8, 1, 1))?;
    let wrong = (&a, &a, &floats, &ints, &ints, &halves, 1i8, 1, 1f32);
    assert_refused(check(&queue, &others, wrong), &["`faked` is `int`"]);
    Ok(())
}

#[test]
fn a_source_that_misleads_the_reader_still_builds() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(
        "#define BEGIN {
         kernel void k(global int *x) BEGIN typedef int inner; *x = (inner)7; }",
    )?;
    let mut x = queue.zeros::<i32>(1)?;
    // SAFETY: one work-item, which writes the one element.
    unsafe { queue.launch(&program.kernel("k")?, 1, &mut x)? };
    assert_eq!(queue.download(&x)?, [7]);
    assert!(program.build_logs().iter().all(|log| !log.text.contains("inner")));
    assert_error(queue.context().build("typedef int t; static"), ErrorKind::Build, &[]);
    Ok(())
}

#[test]
fn nothing_shows_of_what_was_added() -> cl::Result<()> {
    let queue = queue();
    let source = "#ifndef A\ntypedef float real; int warns() {}\n#endif\n\
                  kernel void line(global int *x, real unused) { *x = __LINE__; }";
    let built = queue.context().build(source)?;
    let binary = built.binaries()?.remove(0);
    // SAFETY: the driver gave the binary, and `built` holds the handle.
    let (loaded, adopted) = unsafe {
        let loaded =
            Program::builder(queue.context()).binary(&binary.device, binary.bytes).build()?;
        (loaded, Program::retain_raw(built.as_raw())?)
    };
    assert_eq!(built.source()?, source);
    for program in [&built, &loaded, &adopted] {
        assert_eq!((program.kernel_names()?, program.num_kernels()?), (vec!["line".into()], 1));
        let shown = format!("{:?} {}", program.build_logs(), program.source()?);
        assert!(!shown.contains("__cl_") && !shown.contains("<types>"), "{shown}");
        let mut x = queue.zeros::<i32>(1)?;
        // SAFETY: one work-item, which writes the one element.
        unsafe { queue.launch(&program.kernels()?[0], 1, (&mut x, 0f32))? };
        assert_eq!(queue.download(&x)?, [4]);
    }
    let error = queue
        .context()
        .build(source.replace("int warns() {}", "wrong x;"))
        .unwrap_err()
        .to_string();
    assert!(error.contains("<source>:2:21") && !error.contains("__cl_"), "{error}");
    Ok(())
}

#[test]
fn an_array_is_checked_by_its_element() -> cl::Result<()> {
    let queue = queue();
    let program = queue
        .context()
        .build("kernel void pointer(global float *x) {} kernel void value(float4 v) {}")?;
    let (pointer, value) = (program.kernel("pointer")?, program.kernel("value")?);
    check_memory::<[[f32; 3]; 2]>(&queue, &pointer)?;
    check_memory::<[u8; 8]>(&queue, &pointer)?;
    assert_refused(check_memory::<[f64; 3]>(&queue, &pointer), &["`x`", "float*", "[f64; 3]"]);
    check(&queue, &value, ([0f32; 4],))?;
    check(&queue, &value, ([Float2::default(); 2],))?;
    check(&queue, &value, ([0u8; 16],))?;
    assert_refused(check(&queue, &value, ([0i32; 4],)), &["`v`", "float4", "[i32; 4]"]);
    Ok(())
}

#[test]
fn a_pointer_to_arrays_is_checked_by_their_element() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(
        "typedef float real; typedef struct { float a; } one;
         kernel void bytes(global const unsigned char (*const x)[6]) {}
         kernel void reals(global real x[][3][4]) {}
         kernel void structs(global one (*x)[3]) {}",
    )?;
    let (bytes, reals) = (program.kernel("bytes")?, program.kernel("reals")?);
    check_memory::<[u8; 6]>(&queue, &bytes)?;
    assert_refused(check_memory::<f32>(&queue, &bytes), &["`global const uchar[6]*`", "`f32`"]);
    check_memory::<f32>(&queue, &reals)?;
    check_memory::<Float4>(&queue, &reals)?;
    check_memory::<Twelve>(&queue, &reals)?;
    assert_refused(check_memory::<[f64; 4]>(&queue, &reals), &["`real` is `float`", "f64"]);
    check_memory::<Twelve>(&queue, &program.kernel("structs")?)
}

#[test]
fn flags_sizes_and_text_have_types() -> cl::Result<()> {
    let queue = queue();
    let program = queue.context().build(
        "kernel void flags(global bool *b) {} kernel void sizes(global size_t *n) {}
         kernel void text(global char *s) {}",
    )?;
    let (flags, sizes) = (program.kernel("flags")?, program.kernel("sizes")?);
    check_memory::<u8>(&queue, &flags)?;
    check_memory::<i8>(&queue, &flags)?;
    assert_refused(check_memory::<u32>(&queue, &flags), &["`b`", "bool*", "`u32`", "`u8`"]);
    let (long, short) = (check_memory::<u64>(&queue, &sizes), check_memory::<u32>(&queue, &sizes));
    let (right, wrong) =
        if queue.device().address_bits()? == 64 { (long, short) } else { (short, long) };
    right?;
    assert_refused(wrong, &["`n`", "`size_t` is"]);
    check_memory::<u8>(&queue, &program.kernel("text")?)
}

#[test]
fn swapped_input_and_output_are_refused() -> cl::Result<()> {
    let queue = queue();
    let source = "kernel void copy(global const int *from, global int *to) { *to = *from; }";
    let copy = queue.context().build(source)?.kernel("copy")?;
    let (mut input, mut out) = (queue.upload(&[7])?, queue.zeros::<i32>(1)?);
    // SAFETY: one work-item, which touches one element of each.
    unsafe {
        queue.launch(&copy, 1, (&mut input, &mut out))?;
        queue.launch(&copy, 1, (&input, &out))?;
        queue.fill(&mut out, 0)?;
        let swapped = queue.launch(&copy, 1, (&mut out, &input));
        assert_refused(
            swapped,
            &["swapped", "(`from`) is a `global const int*`", "(`to`) is a `global int*`"],
        );
    }
    assert_eq!(queue.download(&input)?, [7]);
    Ok(())
}

#[test]
fn an_output_that_is_no_mut_argument_is_not_taken_for_a_swap() -> cl::Result<()> {
    let queue = queue();
    let mut out = supported!(CoarseSvm::<i32>::zeros(&queue, 1));
    let source = "kernel void copy(global const int *from, global ulong *to) {
        *(global int *)*to = *from;
    }";
    let copy = queue.context().build(source)?.kernel("copy")?;
    let (mut input, address) = (queue.upload(&[7])?, queue.upload(&[out.as_raw().addr() as u64])?);
    // SAFETY: one work-item, which writes only the listed element.
    unsafe { queue.submit(cmd::launch(&copy, 1, (&mut input, &address)).indirect(&mut out))? };
    assert_eq!(queue.download(&out)?, [7]);
    Ok(())
}

#[test]
fn a_view_is_aligned_for_its_typedef() -> cl::Result<()> {
    let queue = queue();
    let svm = supported!(CoarseSvm::<f32>::zeros(&queue, 16));
    let program = queue.context().build(
        "typedef float4 wide; typedef struct { float4 v; } record;
         typedef struct __attribute__((packed)) { float4 v; } packed;
         kernel void a(global wide *x) {} kernel void b(global record *x) {} kernel void c(global packed *x) {}",
    )?;
    for (name, kernel) in [("`wide`", program.kernel("a")?), ("`record`", program.kernel("b")?)] {
        check(&queue, &kernel, svm.slice(4..)?.cast::<Float4>()?)?;
        assert_error(check(&queue, &kernel, svm.slice(1..)?), ErrorKind::Misaligned, &[name, "16"]);
    }
    check(&queue, &program.kernel("c")?, svm.slice(1..)?)
}
