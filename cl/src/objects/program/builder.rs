//! Describing a program, to build it.

use std::{
    fmt::Display,
    path::PathBuf,
    thread::{self, JoinHandle},
};

use bytemuck::NoUninit;

use super::{Linkable, Program, build, define, source::Piece};
use crate::{
    base::{Error, Result, Version, sync::COMPILER_STACK},
    device::Device,
    objects::Context,
};

impl Context {
    /// Builds OpenCL C source for the context's devices. For options, use [`Program::builder`].
    pub fn build(&self, source: impl AsRef<str>) -> Result<Program> {
        Program::builder(self).source(source.as_ref()).build()
    }
}

impl Program {
    /// Starts a program with options, or of files, IL or binaries. For plain source, there is
    /// [`Context::build`].
    pub fn builder(context: &Context) -> ProgramBuilder {
        ProgramBuilder { context: context.clone(), recipe: Recipe::default() }
    }
}

/// What a program is made of, and its options.
///
/// Its code is sources and files, or IL, or binaries. Any of those can be linked with
/// [`Linkable`]s. Mistakes are reported by the last call, which leaves the builder for reuse.
///
/// ```
/// # use cl::prelude::*;
/// # let queue = Queue::auto()?;
/// let program = Program::builder(queue.context())
///     .header("scale.h", "#define SCALE(x) (FACTOR * (x))")
///     .source("#include \"scale.h\"")
///     .source("kernel void scale(global T *x) { *x = SCALE(*x); }")
///     .define("T", "unsigned int")
///     .define("FACTOR", 3)
///     .option("-cl-mad-enable")
///     .build()?;
/// # Ok::<(), cl::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct ProgramBuilder {
    pub(super) context: Context,
    pub(super) recipe: Recipe,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Recipe {
    pub(super) devices: Option<Vec<Device>>,
    pub(super) pieces: Vec<Piece>,
    pub(super) headers: Vec<(String, String)>,
    /// Files by their paths.
    pub(super) embedded: &'static [(&'static str, &'static [u8])],
    pub(super) defines: Vec<(String, String)>,
    pub(super) include_dirs: Vec<PathBuf>,
    pub(super) standard: Option<Version>,
    pub(super) options: Vec<String>,
    pub(super) il: Option<Vec<u8>>,
    pub(super) constants: Vec<(u32, Vec<u8>)>,
    pub(super) binaries: Vec<(Device, Vec<u8>)>,
    pub(super) linked: Vec<Linkable>,
    pub(super) link_options: Vec<String>,
}

impl ProgramBuilder {
    /// Adds source text, after any that was added before. Each keeps its own line numbers, and
    /// logs call it `<source>`, or `<source 2>` for the second of several pieces.
    #[doc(alias = "clCreateProgramWithSource")]
    pub fn source(mut self, text: impl Into<String>) -> Self {
        self.recipe.pieces.push(Piece::Text(text.into()));
        self
    }

    /// Adds a source file, which is read by the build. It includes the files beside it, as in C.
    pub fn file(mut self, path: impl Into<PathBuf>) -> Self {
        self.recipe.pieces.push(Piece::File(path.into()));
        self
    }

    /// Embeds a header, which `#include "name"` then finds before any file of that name.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.recipe.headers.push((name.into(), text.into()));
        self
    }

    /// Defines a macro, in place of any earlier one of that name.
    ///
    /// A number keeps its type and exact value: `2.0f32` is `2.0f`, and `7usize` is `7UL`. Integers
    /// work in `#if`, and a `bool` is `1` or `0`. Anything else arrives as it prints, spaces and
    /// quotes included. To paste a number onto a name, as in `float##N`, pass an `i32` or text.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        let name = name.into();
        self.recipe.defines.retain(|(earlier, _)| *earlier != name);
        self.recipe.defines.push((name, define::body(&value)));
        self
    }

    /// Adds a folder to search for included files, after those that were added before.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.recipe.include_dirs.push(folder.into());
        self
    }

    /// Sets the version of OpenCL C (`-cl-std`). The default is the device's highest 1.x.
    pub fn standard(mut self, version: Version) -> Self {
        self.recipe.standard = Some(version);
        self
    }

    /// Adds compiler options as free text, such as `-cl-fast-relaxed-math -Werror`.
    pub fn option(mut self, text: impl Into<String>) -> Self {
        self.recipe.options.push(text.into());
        self
    }

    /// Builds for only these of the context's devices.
    pub fn devices<'a>(mut self, devices: impl IntoIterator<Item = &'a Device>) -> Self {
        self.recipe.devices = Some(devices.into_iter().cloned().collect());
        self
    }

    /// Takes the code from an intermediate language: SPIR-V.
    ///
    /// # Safety
    /// `il` is a valid module. Drivers crash on damaged ones.
    #[doc(alias = "clCreateProgramWithIL", alias = "clCreateProgramWithILKHR", alias = "spirv")]
    pub unsafe fn il(mut self, il: impl Into<Vec<u8>>) -> Self {
        self.recipe.il = Some(il.into());
        self
    }

    /// Sets the IL's specialization constant `id`. The value's size must be the constant's.
    #[doc(alias = "clSetProgramSpecializationConstant")]
    pub fn specialize(mut self, id: u32, value: impl NoUninit) -> Self {
        self.recipe.constants.push((id, bytemuck::bytes_of(&value).into()));
        self
    }

    /// Takes one device's code from a binary. The program is for the devices that are given one.
    ///
    /// # Safety
    /// `bytes` are, unchanged, what [`Program::binaries`] or [`Linkable::binaries`] gave for such
    /// a device on this version of the driver. Drivers crash on any others.
    #[doc(alias = "clCreateProgramWithBinary")]
    pub unsafe fn binary(mut self, device: &Device, bytes: impl Into<Vec<u8>>) -> Self {
        self.recipe.binaries.push((device.clone(), bytes.into()));
        self
    }

    /// Adds a compiled object or a library to link with.
    #[doc(alias = "clLinkProgram")]
    #[inline]
    pub fn link(mut self, linkable: &Linkable) -> Self {
        self.recipe.linked.push(linkable.clone());
        self
    }

    /// Adds linker options as free text.
    pub fn link_option(mut self, text: impl Into<String>) -> Self {
        self.recipe.link_options.push(text.into());
        self
    }

    /// Compiles and links the program, or loads it from the binary cache.
    ///
    /// A failure's error holds each device's log.
    #[doc(alias = "clBuildProgram")]
    pub fn build(&self) -> Result<Program> {
        build::run(self, |build| build.executable())
    }

    /// Builds on a new thread, and there hands the outcome to `finished`, which may block, panic
    /// or use any of this crate.
    pub fn build_then<T: Send + 'static>(
        self,
        finished: impl FnOnce(Result<Program>) -> T + Send + 'static,
    ) -> Result<JoinHandle<T>> {
        let thread = thread::Builder::new().name("cl-build".into()).stack_size(COMPILER_STACK);
        let started = thread.spawn(move || finished(self.build()));
        started.map_err(|error| Error::io("cannot start a thread for the build", &error))
    }

    /// Compiles without linking.
    #[doc(alias = "clCompileProgram")]
    #[inline]
    pub fn compile(&self) -> Result<Linkable> {
        build::run(self, |build| build.object())
    }

    /// Compiles, and links into a library.
    #[inline]
    pub fn library(&self) -> Result<Linkable> {
        build::run(self, |build| build.library())
    }
}
