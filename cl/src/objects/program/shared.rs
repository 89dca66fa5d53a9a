//! The parts of a program that come from the macros: embedded files, and shared structs.

use super::{ProgramBuilder, source::Piece};
use crate::base::types::{ClType, declaration, shared::layout_checks};

impl ProgramBuilder {
    /// Declares a struct that derives [`ClType`](macro@crate::ClType), and the structs within it, for
    /// the sources that are added after this.
    pub fn declare<T: ClType>(mut self) -> Self {
        self.recipe.pieces.push(Piece::Generated(format!("<{}>", T::NAME), declaration::<T>()));
        self
    }

    /// Checks a struct that derives [`ClType`](macro@crate::ClType) against the one of its name in
    /// the sources that were added before this.
    ///
    /// The build fails if their sizes differ, or if a field is missing there or has another offset or
    /// type. Fields whose names start with `_` are padding, which the source need not have.
    ///
    /// ```
    /// # use cl::prelude::*;
    /// # let queue = Queue::auto()?;
    /// #[derive(Clone, Copy, cl::ClType)]
    /// #[repr(C)]
    /// struct Range { start: u32, step: f32 }
    ///
    /// let source = "typedef struct { float step; uint start; } Range;";
    /// let built = Program::builder(queue.context()).source(source).check_layout::<Range>().build();
    /// assert!(built.unwrap_err().to_string().contains("Range.start is at byte 0 in Rust"));
    /// # Ok::<(), cl::Error>(())
    /// ```
    pub fn check_layout<T: ClType>(mut self) -> Self {
        self.recipe.pieces.push(Piece::Generated(format!("<{}>", T::NAME), layout_checks::<T>()));
        self
    }

    /// Gives files by their paths, to be found before any on disk.
    #[doc(hidden)]
    pub fn embed(mut self, files: &'static [(&'static str, &'static [u8])]) -> Self {
        self.recipe.embedded = files;
        self
    }
}
