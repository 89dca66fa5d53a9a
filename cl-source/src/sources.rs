//! What a program is made of, and the search for the files that it includes.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    rc::Rc,
};

use crate::{
    Error, Flattened, IncludeRequest, MAX_TEXT,
    file::{File, Location},
    flatten,
};

/// Each one costs a failed build.
const MAX_REQUESTS: usize = 64;

/// The strings and files of one program, in order, and where their includes are found.
///
/// An include's file is the first of these that exists:
///
/// 1. an [embedded header](Self::add_header);
/// 2. for a name in quotes, a file beside the one that has the directive;
/// 3. a file in the [include folders](Self::add_include_dir), in their order;
/// 4. a file beside the [added file](Self::add_file) that led here;
/// 5. a file in the working directory.
///
/// Steps 2 to 5 are taken first among the [embedded files](Self::embed_file), and then on disk.
/// Any other is left to the compiler. Each file is read once, however often this is flattened.
#[derive(Debug, Default)]
pub struct Sources {
    pub(crate) roots: Vec<Rc<File>>,
    /// The roots, the embedded headers, and the files that have been included.
    files: Vec<Rc<File>>,
    /// The canonical path of each of `files` that has one.
    identities: Vec<PathBuf>,
    include_dirs: Vec<PathBuf>,
    /// Each macro's name, and its `#define` unless it is undefined.
    pub(crate) predefined: Vec<(String, Option<String>)>,
    pub(crate) granted: Vec<IncludeRequest>,
    requests: usize,
}

/// The operand of an include.
pub(crate) struct HeaderName<'a> {
    path: &'a str,
    is_quoted: bool,
    /// What follows it.
    pub(crate) rest: &'a str,
}

impl<'a> HeaderName<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let is_quoted = text.starts_with("\"");
        let (open, close) = if is_quoted { ("\"", "\"") } else { ("<", ">") };
        let (path, rest) = text.strip_prefix(open)?.split_once(close)?;
        Some(Self { path, is_quoted, rest })
    }
}

/// Where a search starts.
pub(crate) struct Search<'a> {
    pub(crate) root: &'a File,
    pub(crate) includer: &'a File,
    /// For `#include_next`: how many folders to pass over.
    pub(crate) resume_at: Option<usize>,
}

pub(crate) enum Found {
    /// With the folder at which an `#include_next` in it resumes.
    File(Rc<File>, usize),
    Unreadable(PathBuf),
    Nothing,
}

impl Sources {
    /// Adds source text, which logs are to call `name`.
    pub fn add_text(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let file = self.add(name, Location::Text, text.as_bytes());
        self.roots.push(refuse_nul(file)?);
        Ok(())
    }

    /// Reads a source file, and adds it.
    pub fn add_file(&mut self, path: &Path) -> Result<(), Error> {
        let file = match self.embedded(path) {
            Some(file) => file,
            None => self.read(path).map_err(|error| Error::Io(path.into(), error))?,
        };
        self.roots.push(refuse_nul(file)?);
        Ok(())
    }

    /// Gives the bytes of a file, which is then found as if it were on disk at `path`.
    pub fn embed_file(&mut self, path: &str, bytes: &[u8]) {
        self.add(path, Location::Embedded(path.into()), bytes);
    }

    /// Embeds a header. Its name may have folders, and it then finds the headers beside it.
    pub fn add_header(&mut self, name: &str, text: &str) -> Result<(), Error> {
        if name.is_empty() || name.contains(['"', '\0', '\n']) {
            return Err(Error::Invalid(format!("{name:?} cannot be the name of a header")));
        }
        if self.header(&|header| header == name).is_some() {
            return Err(Error::Invalid(format!("the header {name:?} was given twice")));
        }
        refuse_nul(self.add(name, Location::Header(name.into()), text.as_bytes())).map(drop)
    }

    /// Adds a folder to search, after those that were added before.
    pub fn add_include_dir(&mut self, folder: &Path) {
        self.include_dirs.push(folder.into());
    }

    /// Tells of a macro that the compiler will be given by an option: `-D name=value`, or
    /// `-U name` for no value. It is not put into the text.
    pub fn predefine(&mut self, name: &str, value: Option<&str>) {
        let identifier = name.split_once("(").map_or(name, |(identifier, _)| identifier);
        let directive = value.map(|value| format!("#define {name} {value}"));
        self.predefined.push((identifier.into(), directive));
    }

    /// Makes the one text. It is an error if that has more than 256 MiB or 65,536 includes.
    pub fn flatten(&mut self) -> Result<Flattened, Error> {
        flatten::run(self)
    }

    /// Makes [`flatten`](Self::flatten) put in the include that a compiler has asked for. More than
    /// 64 requests are an error.
    pub fn grant(&mut self, request: IncludeRequest) -> Result<(), Error> {
        self.requests += 1;
        if self.requests > MAX_REQUESTS {
            return Err(Error::Invalid(format!(
                "the program has more than {MAX_REQUESTS} includes that only a compiler can \
                 follow; look for a file that includes itself without end"
            )));
        }
        // The new text changes the numbers of all later includes.
        self.granted.retain(|earlier| earlier.site < request.site);
        self.granted.push(request);
        Ok(())
    }

    /// The files that have been read from disk so far.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter_map(|file| file.path())
    }

    pub(crate) fn find(&mut self, name: &HeaderName, search: &Search) -> Found {
        let folder_of = |file: &File| match &file.location {
            Location::Embedded(path) => Some(Path::new(path).parent()?.to_path_buf()),
            _ => Some(file.path()?.parent()?.to_path_buf()),
        };
        // Each with the folder at which an `#include_next` resumes.
        let mut candidates = vec![];
        if search.resume_at.is_none() {
            if let Some(header) = self.find_header(name, search.includer) {
                return Found::File(header, 0);
            }
            if let Some(folder) = folder_of(search.includer).filter(|_| name.is_quoted) {
                candidates.push((folder.join(name.path), 0));
            }
        }
        let mut folders = self.include_dirs.clone();
        folders.push(folder_of(search.root).unwrap_or_default());
        folders.push(PathBuf::new());
        for (index, folder) in folders.iter().enumerate() {
            if Some(index) >= search.resume_at {
                candidates.push((folder.join(name.path), index + 1));
            }
        }
        for (path, resume_at) in &candidates {
            if let Some(file) = self.embedded(path) {
                return Found::File(file, *resume_at);
            }
        }
        for (path, resume_at) in candidates {
            if self.already_read(&path).is_some() || path.is_file() {
                return match self.read(&path) {
                    Ok(file) => Found::File(file, resume_at),
                    Err(_) => Found::Unreadable(path),
                };
            }
        }
        Found::Nothing
    }

    fn embedded(&self, path: &Path) -> Option<Rc<File>> {
        let wanted = components(path.to_str()?);
        self.file(&|it| matches!(it, Location::Embedded(path) if components(path) == wanted))
    }

    fn find_header(&self, name: &HeaderName, includer: &File) -> Option<Rc<File>> {
        let by_path = |path: &str| self.header(&|header| components(header) == components(path));
        if let Location::Header(includer) = &includer.location
            && name.is_quoted
            && components(includer).len() > 1
            && let Some(neighbour) = by_path(&format!("{includer}/../{}", name.path))
        {
            return Some(neighbour);
        }
        self.header(&|header| header == name.path).or_else(|| by_path(name.path))
    }

    fn header(&self, is_wanted: &dyn Fn(&str) -> bool) -> Option<Rc<File>> {
        self.file(&|it| matches!(it, Location::Header(name) if is_wanted(name)))
    }

    fn already_read(&self, path: &Path) -> Option<Rc<File>> {
        self.file(&|it| matches!(it, Location::Disk(read) if read.as_os_str() == path.as_os_str()))
    }

    fn file(&self, is_wanted: &dyn Fn(&Location) -> bool) -> Option<Rc<File>> {
        self.files.iter().find(|file| is_wanted(&file.location)).cloned()
    }

    fn read(&mut self, path: &Path) -> io::Result<Rc<File>> {
        if let Some(file) = self.already_read(path) {
            return Ok(file);
        }
        let identity = path.canonicalize().ok();
        let same = self.identities.iter().position(|known| Some(known) == identity.as_ref());
        let file = match same {
            Some(index) => self.files[index].at(path),
            None => {
                let (name, location) = (path.to_string_lossy(), Location::Disk(path.into()));
                File::new(&name, location, self.files.len(), &read_bytes(path)?)
            }
        };
        Ok(self.keep(file, identity.unwrap_or_default()))
    }

    fn add(&mut self, name: &str, location: Location, bytes: &[u8]) -> Rc<File> {
        self.keep(File::new(name, location, self.files.len(), bytes), PathBuf::new())
    }

    fn keep(&mut self, file: File, identity: PathBuf) -> Rc<File> {
        let file = Rc::new(file);
        self.identities.push(identity);
        self.files.push(Rc::clone(&file));
        file
    }
}

fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    fs::File::open(path)?.take(MAX_TEXT as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_TEXT {
        return Err(io::Error::other(format!("it has more than {} MiB", MAX_TEXT >> 20)));
    }
    Ok(bytes)
}

/// Drivers would take it for the end of the text. It is the usual sign of UTF-16.
fn refuse_nul(file: Rc<File>) -> Result<Rc<File>, Error> {
    if !file.bytes.contains(&0) {
        return Ok(file);
    }
    let line = file.line_at(file.bytes.iter().take_while(|&&byte| byte != 0).count());
    Err(Error::Invalid(format!("{} has a NUL on line {line}; save it as UTF-8 text", file.name)))
}

/// The parts of an embedded header's or file's name, with `.` and `..` applied.
fn components(name: &str) -> Vec<&str> {
    let mut parts = vec![];
    for part in name.split(['/', '\\']) {
        match part {
            "." => {}
            "" if !parts.is_empty() => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts
}
