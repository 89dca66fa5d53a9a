//! `kernels!`, and the structs that kernels share.

use cl::{
    Arg, ClType, ErrorKind, Null,
    prelude::*,
    types::{Float3, Float4, declaration},
};
use cl_tests::{Child, assert_error, queue};

cl::kernels!(Main, "drivers/methods/kernels/main.cl", include_dir("drivers/methods/include"));

cl::kernels! {
    /// With its type chosen at compile time.
    pub(crate) Longs, "drivers/methods/kernels/main.cl",
    include_dir("drivers/methods/include"),
    define("T", "long"),
}

cl::kernels!(
    Bodies,
    "drivers/methods/kernels/bodies.cl",
    declare(Body),
    check_layout(self::Settings as settings_t)
);

#[derive(Clone, Copy, Debug, Default, PartialEq, ClType)]
#[repr(C)]
struct Tag {
    id: u16,
    bytes: [[u8; Self::ROW]; 2],
}

impl Tag {
    const ROW: usize = 3;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ClType)]
#[repr(C)]
struct Body {
    position: Float3,
    pub(crate) tags: [Tag; 2],
}

#[derive(Clone, Copy, Default, ClType)]
#[repr(C)]
#[cl(name = "settings_t", no_pod)]
struct Settings {
    #[cl(name = "steps")]
    count: u32,
    _pad: [u32; 3],
    push: cl::types::Vector<f32, 3>,
}

// SAFETY: it has only numbers, and the derive has checked that it has no gaps.
unsafe impl cl::Zeroable for Settings {}
// SAFETY: as above.
unsafe impl cl::Pod for Settings {}

/// A parameter of this name is no pattern.
const N: i32 = 4;

#[test]
fn a_program_needs_none_of_its_files() {
    Child::new().run(|| {
        let elsewhere = tempfile::tempdir().unwrap();
        let folder = elsewhere.path().join("drivers/methods/kernels");
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["main.cl", "real.h"] {
            std::fs::write(folder.join(name), "#error a file on disk").unwrap();
        }
        std::env::set_current_dir(&elsewhere).unwrap();
        let queue = queue();
        let main = Main::build(queue.context())?;
        let mut x = queue.upload(&[1.0, 2.0])?;
        // SAFETY: one work-item for each element.
        unsafe { main.scale(&queue, x.len(), &mut x, 1.5)? };
        assert_eq!(queue.download(&x)?, [1.5, 3.0]);
        assert!(!main.program().source()?.contains(env!("CARGO_MANIFEST_DIR")));
        Ok(())
    });
}

#[test]
fn methods_take_each_form_of_argument() -> cl::Result<()> {
    let queue = queue();
    let main = Main::build(queue.context())?;
    let (mut byte, mut floats) = (queue.zeros(1)?, queue.zeros::<f32>(4)?);
    let (mut x, five) = (queue.zeros(1)?, queue.upload(&[5])?);
    let (mut length, text) = (queue.zeros(1)?, queue.upload(b"four\0")?);
    // SAFETY: each launch is one work-item, and each buffer has what it touches.
    unsafe {
        main.fill_uchar(&queue, 1, &mut byte, 200)?;
        main.fill_float4(&queue, 1, &mut floats, Float4::splat(2.0))?;
        assert_eq!((queue.download(&byte)?, queue.download(&floats)?), (vec![200], vec![2.0; 4]));
        main.build_(&queue, 1, &mut x, 1, 2, 3, N, 5, 6)?;
        assert_eq!(queue.download(&x)?, [21]);
        main.maybe_more(&queue, 1, &mut x)?;
        assert_eq!(queue.download(&x)?, [7]);
        main.first_or(&queue, 1, x.slice_mut(..)?, Null, 3)?;
        assert_eq!(queue.download(&x)?, [3]);
        for (from, expected) in [(Some(five.as_view()), 5), (None, 9)] {
            main.first_or(&queue, 1, &mut x, from, 9)?;
            assert_eq!(queue.download(&x)?, [expected]);
        }
        main.length_of(&queue, 1, &mut length, Arg::reading(&text))?;
        assert_eq!(queue.download(&length)?, [4]);
        #[rustfmt::skip]
        main.many(
            &queue, 1, &mut x, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 40,
        )?;
    }
    assert_eq!(queue.download(&x)?, [41]);
    Ok(())
}

#[test]
fn the_build_decides_what_the_macro_cannot() -> cl::Result<()> {
    let queue = queue();
    let (mut ints, mut longs) = (queue.zeros::<i32>(1)?, queue.zeros(1)?);
    let plain = Main::build(queue.context())?;
    let late = Main::build_with(queue.context(), |builder| {
        builder.define("LATE", 1).define("T", "long").header("late.h", "#define LATE_VALUE 3")
    })?;
    // SAFETY: each launch is one work-item, which touches one element.
    unsafe {
        assert_error(plain.late(&queue, 1, &mut ints), ErrorKind::NotFound, &["late"]);
        late.late(&queue, 1, &mut ints)?;
        plain.add(&queue, 1, &mut ints, 1)?;
        assert_error(
            late.add(&queue, 1, &mut ints, 1),
            ErrorKind::Argument,
            &["`x`", "long", "i32"],
        );
        Longs::build(queue.context())?.add(&queue, 1, &mut longs, 1 << 40)?;
        late.add(&queue, 1, &mut longs, 1i64)?;
    }
    assert_eq!((queue.download(&ints)?, queue.download(&longs)?), (vec![4], vec![(1 << 40) + 1]));
    let broken = Main::build_with(queue.context(), |builder| builder.define("T", "no_such_type"));
    assert_error(broken, ErrorKind::Build, &["drivers/methods/kernels/main.cl:16"]);
    Ok(())
}

#[test]
fn a_method_is_a_command_too() -> cl::Result<()> {
    fn is_shared(_: &(impl Clone + Send + Sync)) {}
    let queue = queue();
    let main = Main::from(Main::build(queue.context())?.program().clone());
    is_shared(&main);
    let mut x = queue.upload(&[1.0])?;
    // SAFETY: each launch is one work-item, which touches the one element.
    unsafe {
        queue.enqueue(main.scale_cmd(1, &mut x, 2.0)?)?.wait()?;
        queue.stream().then(main.scale_cmd(1, &mut x, 3.0)?)?;
        let mut recording = queue.record();
        recording.add(main.scale_cmd(1, &mut x, 5.0)?)?;
        queue.replay(&recording.finish()?)?;
    }
    assert_eq!(queue.download(&x)?, [30.0]);
    assert_eq!(main.scale_kernel()?.name(), "scale");
    Ok(())
}

#[test]
fn a_struct_is_the_same_on_both_sides() -> cl::Result<()> {
    let queue = queue();
    let kernels = Bodies::build_with(queue.context(), |builder| builder.option("-Werror"))?;
    let mut body = Body::default();
    body.tags[0].id = 9;
    let mut bodies = queue.upload(&[body; 2])?;
    let settings = Settings { count: 2, push: Float3::new([1.0, 2.0, 3.0]), ..Settings::default() };
    // SAFETY: one work-item for each body.
    unsafe {
        kernels.push(&queue, 2, &mut bodies, settings)?;
        // Its type is inferred, so the method knows it.
        kernels.push(&queue, 2, &mut bodies, Default::default())?;
    }
    (body.position, body.tags[1].bytes[1][2]) = (Float3::new([2.0, 4.0, 6.0]), 9);
    assert_eq!(queue.download(&bodies)?, [body; 2]);

    let twice =
        Program::builder(queue.context()).declare::<Tag>().header("b.h", declaration::<Body>());
    twice.source("#include \"b.h\"\nkernel void k(Body b) {}").check_layout::<Body>().build()?;
    Ok(())
}

#[test]
fn a_struct_that_differs_from_the_sources_does_not_build() {
    let queue = queue();
    for (tag, body, mistake) in [
        (
            "ushort id; uchar bytes[2][3];",
            "int3 position; Tag tags[2];",
            "Body.position is float3 in Rust",
        ),
        (
            "ushort id; uchar bytes[2][3];",
            "Tag tags[2]; float3 position;",
            "Body.tags is at byte 16 in Rust",
        ),
        (
            "ushort id; uchar bytes[2][3];",
            "float3 position; Tag tags[2]; int more;",
            "Body has 32 bytes in Rust",
        ),
        (
            "ushort id; uchar bytes[3][2];",
            "float3 position; Tag tags[2];",
            "Tag.bytes is uchar[2][3] in Rust",
        ),
        ("ushort name; uchar bytes[2][3];", "float3 position; Tag tags[2];", "'id'"),
    ] {
        let source = format!("typedef struct {{ {tag} }} Tag; typedef struct {{ {body} }} Body;");
        let built = Program::builder(queue.context()).source(source).check_layout::<Body>().build();
        assert_error(built, ErrorKind::Build, &[mistake]);
    }
}

#[test]
fn two_structs_of_one_name_and_size_are_not_merged() {
    #[derive(Clone, Copy, cl::ClType)]
    #[repr(C)]
    struct Knob {
        x: f32,
    }
    #[derive(Clone, Copy, cl::ClType)]
    #[repr(C)]
    #[cl(name = "Knob")]
    struct OtherKnob {
        x: u32,
    }
    let builder = Program::builder(queue().context()).declare::<Knob>().declare::<OtherKnob>();
    let built = builder.source("kernel void k(Knob knob) {}").build();
    assert_error(built, ErrorKind::Build, &["Knob", "redefinition"]);
}
