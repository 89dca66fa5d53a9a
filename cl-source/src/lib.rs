//! Reads OpenCL C. This is a part of the crate `cl`, and knows nothing of drivers.
//!
//! [`tokens`] splits a text as a compiler does, and [`declared_types`] finds its typedefs and structs.
//! [`Sources`] joins a program's strings and files,
//! and all that they include, into one text with `#line` marks:
//!
//! ```
//! let mut sources = cl_source::Sources::default();
//! sources.add_header("seven.h", "#define SEVEN 7")?;
//! sources.add_text("main", "#include \"seven.h\"\nint seven = SEVEN;")?;
//! let flattened = sources.flatten()?;
//! assert!(cl_source::tokens(flattened.text()).any(|token| token.text == "7"));
//! # Ok::<(), cl_source::Error>(())
//! ```
//!
//! # Conditions are left to the compiler
//!
//! Only a compiler knows its predefined macros, so every `#if` stays in the text, and includes are
//! replaced in all branches. To keep the text finite and small, the reader predicts that some
//! includes are not reached: the second one of a guarded header, say. It never relies on that. In
//! such a place, and where it cannot tell a file's name, it leaves a line that stops the compiler
//! with an [`IncludeRequest`] in its log. The caller passes that to [`Sources::grant`], and
//! flattens again. So a text that compiles means what its sources mean.

mod conditions;
mod declared;
mod declaring_macros;
mod expand;
mod file;
mod flatten;
mod flattened;
mod lexer;
mod macros;
mod request;
mod sources;
mod words;

use std::{fmt, io, path::PathBuf};

pub use declared::{DeclaredType, DeclaredTypes, declared_types};
pub use flattened::Flattened;
pub use lexer::{Token, TokenKind, Tokens, tokens};
pub use request::IncludeRequest;
pub use sources::Sources;
pub use words::Words;

/// The limit in bytes on one file, and on a program with all that it includes.
const MAX_TEXT: usize = 256 << 20;

/// Why a program's text cannot be had.
#[derive(Debug)]
pub enum Error {
    /// This file cannot be read.
    Io(PathBuf, io::Error),
    /// The input is no text, or is past a limit. The message names it.
    Invalid(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(path, error) => write!(f, "cannot read {}: {error}", path.display()),
            Self::Invalid(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Error {}
