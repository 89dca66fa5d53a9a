//! The cache's folder: checksummed files, written atomically, within a bound.
//!
//! There are no locks, so no process waits for another. Every failure only costs time.

use std::{
    fs::{self, DirBuilder, File},
    hash::{BuildHasher, DefaultHasher, Hasher, RandomState},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

/// The folder's bound in bytes. The entries that were used longest ago go first.
const LIMIT: u64 = 256 << 20;
const ENTRY: &str = "clbin";
const UNFINISHED: &str = "clbin-part";

/// The file of one key.
pub(super) struct EntryFile(PathBuf);

impl EntryFile {
    pub(super) fn new(folder: &Path, key: &[u8]) -> Self {
        Self(folder.join(format!("{:016x}.{ENTRY}", checksum(key))))
    }

    /// What was written, if it is whole.
    pub(super) fn read(&self) -> Option<Vec<u8>> {
        fs::metadata(&self.0).ok().filter(|file| file.is_file() && file.len() <= LIMIT)?;
        let mut bytes = fs::read(&self.0).ok()?;
        let (body, sum) = bytes.split_last_chunk()?;
        if checksum(body) != u64::from_le_bytes(*sum) {
            return None;
        }
        bytes.truncate(body.len());
        _ = File::options()
            .write(true)
            .open(&self.0)
            .and_then(|f| f.set_modified(SystemTime::now()));
        Some(bytes)
    }

    pub(super) fn write(&self, body: &[u8]) -> io::Result<()> {
        if body.len() as u64 > LIMIT / 2 {
            return Ok(());
        }
        let folder = self.0.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut builder = DirBuilder::new();
        // Whoever can write here can have this user's programs run any code.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;

        let unfinished =
            folder.join(format!("{:016x}.{UNFINISHED}", RandomState::new().hash_one(0)));
        let mut file = File::create_new(&unfinished)?;
        let written =
            file.write_all(body).and_then(|()| file.write_all(&checksum(body).to_le_bytes()));
        drop(file);
        written.and_then(|()| fs::rename(&unfinished, &self.0)).inspect_err(|_| {
            _ = fs::remove_file(&unfinished);
        })?;
        trim(folder)
    }
}

/// Removes our oldest files, those that killed processes left too, until the rest fit.
fn trim(folder: &Path) -> io::Result<()> {
    let (mut files, mut total) = (vec![], 0u64);
    for entry in fs::read_dir(folder)?.flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|extension| extension == ENTRY || extension == UNFINISHED)
            && let Ok(metadata) = entry.metadata()
        {
            total = total.saturating_add(metadata.len());
            files.push((metadata.modified()?, metadata.len(), path));
        }
    }
    // A write seldom displaces more than a few files, so they are not sorted.
    while total > LIMIT
        && let Some(oldest) = (0..files.len()).min_by_key(|&index| files[index].0)
    {
        let (_, size, path) = files.swap_remove(oldest);
        _ = fs::remove_file(path);
        total = total.saturating_sub(size);
    }
    Ok(())
}

/// The algorithm may change with Rust's version, which only causes misses.
fn checksum(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}
