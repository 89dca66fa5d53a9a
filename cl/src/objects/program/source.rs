//! A program's source as the one text that the driver gets, and the way back from its logs.

use std::{
    fmt::Write,
    hash::{BuildHasher, RandomState},
    path::PathBuf,
};

use cl_source::{Flattened, Sources};

use super::{builder::Recipe, define, options::FreeOptions};
use crate::{
    base::{Error, Result, format_err},
    device::{Device, Quirk},
};

/// What compilers that ignore `#line` call the whole text.
const WHOLE_TEXT_NAMES: [&str; 2] = ["input.cl", "<kernel>"];

/// One piece of a program's source, as the user gave it.
#[derive(Clone, Debug)]
pub(super) enum Piece {
    Text(String),
    File(PathBuf),
    /// A text of our own, after the name that logs give it.
    #[cfg(feature = "macros")]
    Generated(String, String),
}

impl Piece {
    fn is_the_users(&self) -> bool {
        matches!(self, Self::Text(_) | Self::File(_))
    }
}

/// Reads all that `recipe` names. Defines go into the text, where no driver splits them at spaces
/// or strips their quotes.
pub(super) fn read(recipe: &Recipe, options: &FreeOptions) -> Result<Sources> {
    let mut sources = Sources::default();
    if !recipe.defines.is_empty() {
        let mut text = String::new();
        for (name, value) in &recipe.defines {
            define::check(name, value)?;
            _ = writeln!(text, "#define {name} {value}");
        }
        sources.add_text("<defines>", &text).map_err(convert)?;
    }
    for (path, bytes) in recipe.embedded {
        sources.embed_file(path, bytes);
    }
    let (mut count, mut number) = (0, 0);
    for piece in &recipe.pieces {
        count += usize::from(piece.is_the_users());
    }
    for piece in &recipe.pieces {
        number += usize::from(piece.is_the_users());
        let added = match piece {
            Piece::Text(text) if count == 1 => sources.add_text("<source>", text),
            Piece::Text(text) => sources.add_text(&format!("<source {number}>"), text),
            Piece::File(path) => sources.add_file(path),
            #[cfg(feature = "macros")]
            Piece::Generated(name, text) => sources.add_text(name, text),
        };
        added.map_err(convert)?;
    }
    for (name, text) in &recipe.headers {
        sources.add_header(name, text).map_err(convert)?;
    }
    for folder in &options.include_dirs {
        sources.add_include_dir(folder);
    }
    for (name, value) in &options.macros {
        sources.predefine(name, value.as_deref());
    }
    Ok(sources)
}

pub(super) fn convert(error: cl_source::Error) -> Error {
    match error {
        cl_source::Error::Io(path, cause) => {
            Error::io(format_args!("cannot read {}", path.display()), &cause)
        }
        cl_source::Error::Invalid(message) => format_err!(InvalidInput, "{message}"),
    }
}

/// The text of one attempt to build.
pub(super) struct Source {
    pub(super) flattened: Flattened,
    /// The compiler reads files of which the text shows nothing.
    pub(super) reads_files: bool,
}

impl Source {
    pub(super) fn new(
        sources: &mut Sources,
        options: &FreeOptions,
        device: &Device,
    ) -> Result<Self> {
        let mut flattened = sources.flatten().map_err(convert)?;
        if device.has(Quirk::REPORTS_QUOTE_WHOLE_TEXT) {
            flattened.remove_lone_mark();
        }
        Ok(Self { reads_files: flattened.leaves_includes() || options.name_files, flattened })
    }

    /// Drivers' own caches go by the text, and so miss the edits to a file that it only names. A
    /// random last line keeps such a text from being found there.
    pub(super) fn for_driver(&self, text: &[u8]) -> Vec<u8> {
        let mut text = text.to_vec();
        if self.reads_files {
            let line = format!("#define __cl_build_{}\n", RandomState::new().hash_one(0));
            text.extend_from_slice(line.as_bytes());
        }
        text
    }

    /// `log` with the sources' own names and line numbers, and with each faulty line.
    pub(super) fn annotate(&self, device: &Device, log: &str) -> String {
        let names =
            if device.has(Quirk::LOG_IGNORES_LINE_MARKS) { &WHOLE_TEXT_NAMES[..] } else { &[] };
        self.flattened.quote_errors(&self.flattened.apply_line_marks(log, names))
    }
}
