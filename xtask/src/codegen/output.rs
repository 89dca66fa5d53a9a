//! The last stage: the generated files are written, or compared with those on disk.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use similar::TextDiff;

use super::read::files_under;

/// The most lines of one file's difference that are shown.
const LONGEST_DIFFERENCE: usize = 40;

/// Each file's text, by its path in the workspace. All are under a folder named `generated`.
#[derive(Debug, Default)]
pub struct Output(BTreeMap<PathBuf, String>);

/// A file that is not as it should be. `None` means no file.
struct Change<'a> {
    path: PathBuf,
    old: Option<String>,
    new: Option<&'a str>,
}

impl Output {
    pub fn add(&mut self, path: &str, text: String) {
        self.0.insert(path.into(), text);
    }

    /// Touches only the files that differ, so that cargo rebuilds no more than it must.
    pub fn write(&self, root: &Path) -> Result<()> {
        for Change { path, new, .. } in self.changes(root)? {
            let path = root.join(path);
            let written = match (new, path.parent()) {
                (Some(text), Some(folder)) => {
                    fs::create_dir_all(folder).and_then(|()| fs::write(&path, text))
                }
                _ => fs::remove_file(&path),
            };
            written.with_context(|| format!("cannot update {}", path.display()))?;
        }
        Ok(())
    }

    /// What `write` would change, and how to make it do so. Empty if nothing.
    pub fn differences(&self, root: &Path) -> Result<String> {
        let mut report = String::new();
        for Change { path, old, new } in self.changes(root)? {
            let path = path.display();
            report += &match (old, new) {
                (None, _) => format!("{path} is missing\n"),
                (_, None) => format!("{path} is stray: nothing generates it\n"),
                (Some(old), Some(new)) => {
                    let diff = TextDiff::from_lines(old.as_str(), new).unified_diff().to_string();
                    let shown: String =
                        diff.split_inclusive('\n').take(LONGEST_DIFFERENCE).collect();
                    let more = if shown.len() < diff.len() { "…\n" } else { "" };
                    format!("{path} differs (- on disk, + generated):\n{shown}{more}")
                }
            };
        }
        if !report.is_empty() {
            report += "\nRun `cargo xtask regen` to bring the generated files up to date.\n";
        }
        Ok(report)
    }

    fn changes(&self, root: &Path) -> Result<Vec<Change<'_>>> {
        let mut folders: Vec<_> = (self.0.keys())
            .filter_map(|path| path.ancestors().find(|folder| folder.ends_with("generated")))
            .collect();
        folders.dedup();
        let mut paths: Vec<_> = self.0.keys().cloned().collect();
        for folder in folders {
            for file in files_under(&root.join(folder))? {
                paths.push(file.strip_prefix(root)?.to_owned());
            }
        }
        paths.sort();
        paths.dedup();

        let changes = paths.into_iter().map(|path| Change {
            old: fs::read(root.join(&path))
                .ok()
                .map(|bytes| String::from_utf8_lossy(&bytes).into()),
            new: self.0.get(&path).map(String::as_str),
            path,
        });
        Ok(changes.filter(|change| change.old.as_deref() != change.new).collect())
    }
}
