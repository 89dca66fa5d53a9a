//! OpenCL C for the structs that derive `ClType`.

use std::{
    fmt::Write,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    ptr,
};

use super::{ClType, Pod};

/// One field of such a struct.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    name: &'static str,
    offset: usize,
    shape: Shape,
}

impl Field {
    /// `name` is the one in OpenCL C.
    pub const fn new<T: FieldType>(name: &'static str, offset: usize) -> Self {
        Self { name, offset, shape: T::SHAPE }
    }
}

/// The type of a field.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Named(Named),
    Array(&'static Shape, usize),
}

/// A `ClType` as a value.
#[derive(Clone, Copy, Debug)]
pub struct Named {
    name: &'static str,
    size: usize,
    fields: &'static [Field],
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a field of a struct that kernels share",
    label = "OpenCL C has no such type",
    note = "a field is a number, a vector, a struct that derives `ClType`, or an array of those"
)]
pub trait FieldType: Pod {
    const SHAPE: Shape;
}

#[diagnostic::do_not_recommend]
impl<T: ClType> FieldType for T {
    const SHAPE: Shape = Shape::Named(Named::of::<T>());
}

impl<T: FieldType, const N: usize> FieldType for [T; N] {
    const SHAPE: Shape = Shape::Array(&T::SHAPE, N);
}

impl Shape {
    /// The element, and what follows a field's name, such as `[2][3]`.
    fn split(self) -> (Named, String) {
        match self {
            Self::Named(named) => (named, String::new()),
            Self::Array(element, len) => {
                let (named, lengths) = element.split();
                (named, format!("[{len}]{lengths}"))
            }
        }
    }
}

/// The OpenCL C that declares a struct which derives [`ClType`](macro@crate::ClType), after the
/// structs within it. It is empty for any other type, and a program may have it any number of times.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// #[derive(Clone, Copy, cl::ClType)]
/// #[repr(C)]
/// struct Cell { heat: f32 }
///
/// let program = Program::builder(queue.context())
///     .header("cell.h", cl::types::declaration::<Cell>())
///     .source("#include \"cell.h\"\nkernel void cool(global Cell *cell) { cell->heat /= 2; }")
///     .build()?;
/// # Ok::<(), cl::Error>(())
/// ```
#[must_use]
pub fn declaration<T: ClType>() -> String {
    let mut text = String::new();
    for named in Named::of::<T>().structs() {
        let (tag, size) = (named.name.trim_start_matches("struct "), named.size);
        let mut fields = String::new();
        for field in named.fields {
            let (element, lengths) = field.shape.split();
            _ = writeln!(fields, "    {} {}{lengths};", element.name, field.name);
        }
        // The fields have no gaps, so with the same size they have the same offsets. The guard
        // depends on them, so that two different structs of one name do not compile.
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&fields);
        _ = writeln!(
            text,
            "#ifndef __cl_has_{tag}_{hash:x}\n#define __cl_has_{tag}_{hash:x}\n\
             typedef struct {tag} {{\n{fields}}} {tag};\n#endif\n\
             _Static_assert(sizeof({tag}) == {size}, \"{tag} has {size} bytes in Rust\");"
        );
    }
    text
}

/// Whether `T` is called `word` or `struct word` in OpenCL C.
pub const fn is_named<T: ClType>(word: &str) -> bool {
    let (mut name, mut word) = (T::NAME.as_bytes(), word.as_bytes());
    while let ([name_rest @ .., last], [word_rest @ .., other]) = (name, word)
        && *last == *other
    {
        (name, word) = (name_rest, word_rest);
    }
    word.is_empty() && matches!(name, b"" | b"struct ")
}

/// OpenCL C that compiles only if `T` and the structs within it are as the source declared them.
pub(crate) fn layout_checks<T: ClType>() -> String {
    let mut text = String::new();
    let mut assert = |condition: String, fact: String| {
        _ = writeln!(
            text,
            "_Static_assert({condition},\n\"{fact} in Rust, but not in the source\");"
        );
    };
    let root = Named::of::<T>();
    for Named { name, size, fields } in
        [root].into_iter().filter(|it| it.fields.is_empty()).chain(root.structs())
    {
        for Field { name: field, offset, shape } in
            fields.iter().filter(|it| !it.name.starts_with('_'))
        {
            let (element, lengths) = shape.split();
            // As pointers with every qualifier, the types compare without those of the field.
            let is = |element| {
                let theirs = format!("__typeof__(&((__global const volatile {name} *)0)->{field})");
                format!(
                    "__builtin_types_compatible_p({theirs}, __global const volatile {element} (*){lengths})"
                )
            };
            let is_alike = match element.name {
                "char" => format!("{} | {}", is("char"), is("signed char")),
                "uchar" => format!("{} | {}", is("uchar"), is("char")),
                other => is(other),
            };
            assert(is_alike, format!("{name}.{field} is {}{lengths}", element.name));
            let is_there = format!("__builtin_offsetof({name}, {field}) == {offset}");
            assert(is_there, format!("{name}.{field} is at byte {offset}"));
        }
        assert(format!("sizeof({name}) == {size}"), format!("{name} has {size} bytes"));
    }
    text
}

impl Named {
    const fn of<T: ClType>() -> Self {
        Self { name: T::NAME, size: size_of::<T>(), fields: T::FIELDS }
    }

    /// The derived structs in this type, each after those within it.
    fn structs(self) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for inner in self.fields.iter().flat_map(|field| field.shape.split().0.structs()) {
            if !all
                .iter()
                .any(|known| known.name == inner.name && ptr::eq(known.fields, inner.fields))
            {
                all.push(inner);
            }
        }
        all.extend((!self.fields.is_empty()).then_some(self));
        all
    }
}
