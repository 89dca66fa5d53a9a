//! The macros, and what their output calls.

/// Makes a struct with a method for each kernel of an OpenCL C file.
///
/// ```
/// use cl::prelude::*;
///
/// // kernel void saxpy(float a, global const float *x, global float *y)
/// cl::kernels!(Blas, "examples/blas.cl");
///
/// # fn main() -> cl::Result<()> {
/// let queue = Queue::auto()?;
/// let blas = Blas::build(queue.context())?;
/// let x = queue.upload(&[1.0, 2.0, 3.0])?;
/// let mut y = queue.zeros(x.len())?;
/// // SAFETY: one work-item for each element of `x` and `y`.
/// unsafe { blas.saxpy(&queue, x.len(), 2.0, &x, &mut y)? };
/// assert_eq!(queue.download(&y)?, [2.0, 4.0, 6.0]);
/// # Ok(())
/// # }
/// ```
///
/// The path is relative to your `Cargo.toml`. The file and those that it includes are embedded, and
/// Cargo rebuilds when one changes. The driver compiles them at run time, as any other source.
///
/// # Options
///
/// The name may have attributes and a visibility. Any of these may follow the path:
///
/// | Option | Does |
/// |---|---|
/// | `include_dir("folder")` | Searches another folder for included files, to embed them |
/// | `define("NAME", "value")` | Defines a macro now, so that types and includes can depend on it |
/// | `declare(Body, …)` | [Declares](crate::ProgramBuilder::declare) these structs before the source |
/// | `check_layout(Body, …)` | [Checks](crate::ProgramBuilder::check_layout) them against the source's own |
///
/// A struct with `#[cl(name = "body_t")]` or `"struct body_t"` is written `Body as body_t` here, since
/// one macro cannot read another's input. A name that differs is a compile error.
///
/// A missing `#include "file"` is a compile error. One that is in `<>` or under an `#if` is left to
/// the build, which may add it with [`header`](crate::ProgramBuilder::header).
///
/// # The struct
///
/// It is `Clone`, `Send` and `Sync`, and converts from a [`Program`](crate::Program).
///
/// | Function | Does |
/// |---|---|
/// | `build(context)` | Builds the program |
/// | `build_with(context, \|builder\| builder.define("N", 4))` | Builds it with more [options](crate::ProgramBuilder) |
/// | `saxpy(&queue, range, …)` | Launches the kernel, and is `unsafe` as [`Queue::launch`](crate::Queue::launch) is |
/// | `saxpy_cmd(range, …)` | Gives the launch as a [command](crate::cmd), for an event, a stream or a recording |
/// | `saxpy_kernel()` | Gives the [`Kernel`](crate::Kernel) |
/// | `program()` | Gives the [`Program`](crate::Program) |
///
/// A method has its kernel's comment and parameter names. A name that is taken gets a `_` at its end.
///
/// # Parameters
///
/// | In the kernel | In the method |
/// |---|---|
/// | `float`, `uint4`, a struct of the options | `f32`, [`Uint4`](crate::types::Uint4), that struct |
/// | `global const T*`, `constant T*` | an [`Input<T>`](crate::parameter::Input), such as `&Buffer<T>` |
/// | `global T*` | an [`Output<T>`](crate::parameter::Output), such as `&mut Buffer<T>` |
/// | `local T*` | [`Local<T>`](crate::Local) |
/// | an image, `sampler_t` | `&Image`, or `&mut Image` if it is written; `&Sampler` |
/// | any other | any [`KernelArg`](crate::KernelArg) |
///
/// Typedefs and macros are followed. What depends on a macro that the build or the driver may define
/// stays generic, and is checked at the launch. If even the number of parameters does, the method
/// takes them as one tuple. A kernel that an `#if` leaves out is an error when it is used. One that
/// only a macro of the build declares has no method, unless that macro is given with `define` here.
pub use cl_macros::kernels;

/// Shares a `#[repr(C)]` struct with kernels. It implements [`ClType`](trait@crate::ClType),
/// [`Pod`](crate::Pod) and [`Zeroable`](crate::Zeroable). The last two are `bytemuck`'s.
///
/// ```
/// use cl::{prelude::*, types::Float3};
///
/// #[derive(Clone, Copy, cl::ClType)]
/// #[repr(C)]
/// struct Body {
///     position: Float3,
///     mass: f32,
///     _pad: [u32; 3],
/// }
///
/// # let queue = Queue::auto()?;
/// let program = Program::builder(queue.context())
///     .declare::<Body>()
///     .source("kernel void grow(global Body *body) { body->mass *= 2; }")
///     .build()?;
/// # Ok::<(), cl::Error>(())
/// ```
///
/// | To | Use |
/// |---|---|
/// | declare it at the start of a program | [`ProgramBuilder::declare`](crate::ProgramBuilder::declare) |
/// | have its declaration as text, for a header | [`types::declaration`](crate::types::declaration) |
/// | check it against a source that declares it too | [`ProgramBuilder::check_layout`](crate::ProgramBuilder::check_layout) |
/// | give it, or a field, another name in OpenCL C | `#[cl(name = "body_t")]`, or `"struct body"` |
/// | leave `Pod` and `Zeroable` to `bytemuck`'s derives | `#[cl(no_pod)]` |
///
/// A field is a number, a vector, another such struct, or an array of those. A gap between the
/// fields or after them is a compile error, since its bytes could not be copied safely. Fill it with
/// a field whose name starts with `_`.
pub use cl_macros::ClType;

#[doc(hidden)]
pub mod __macros {
    pub use crate::{
        base::types::shared::{Field, is_named},
        objects::methods::{Kernels, arguments},
    };
}
