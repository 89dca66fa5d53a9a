//! The first stage: Khronos's files and our own tables, each as plain data.

pub mod c;
pub mod facts;
pub mod pin;
pub mod table;
pub mod upstream;
mod xml;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};

/// A text file, and the name that errors give it.
#[derive(Clone, Debug)]
pub struct Text {
    pub name: String,
    pub content: String,
}

impl Text {
    /// Reads a file, without the BOM and the CRs that an editor may have added.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(Self { name, content: text.trim_start_matches('\u{feff}').replace("\r\n", "\n") })
    }

    /// `file:line`, for a byte offset.
    pub fn place(&self, offset: usize) -> String {
        let before = &self.content.as_bytes()[..offset.min(self.content.len())];
        format!("{}:{}", self.name, 1 + before.iter().filter(|&&byte| byte == b'\n').count())
    }
}

/// The identifiers and numbers in a piece of C or Rust.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Every file below a folder, in order. A missing folder has none.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            files.extend(if path.is_dir() { files_under(&path)? } else { vec![path] });
        }
    }
    files.sort();
    Ok(files)
}
