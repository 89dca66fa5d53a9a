//! The pinned upstream files: where they come from, and whether these are the ones.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use toml::Spanned;

use super::{Text, table};

pub const PIN: &str = "registry/pin.toml";
const CACHE: &str = ".cache/khronos";

/// What the command line says about one repository's files.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// A local copy, to use in place of a download.
    pub path: Option<PathBuf>,
    /// A release to move the pin to.
    pub tag: Option<String>,
}

/// Khronos's files.
#[derive(Debug)]
pub struct Inputs {
    pub tag: String,
    pub xml: Text,
    /// By file name.
    pub headers: BTreeMap<String, Text>,
    /// The text of `pin.toml`, with any requested tag and its hashes.
    pub pin: String,
    /// A line for each local file that is not the pinned one.
    pub mismatches: Vec<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Pin {
    xml: Repository,
    headers: Repository,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Repository {
    tag: Spanned<String>,
    url: String,
    sha256: BTreeMap<String, Spanned<String>>,
}

/// Finds or downloads the files. It writes nothing outside the ignored cache.
pub fn inputs(root: &Path, xml: &Request, headers: &Request) -> Result<Inputs> {
    let file = Text::read(&root.join(PIN))?;
    let pin: Pin = table::parse(&file)?;
    let mut gatherer =
        Gatherer { cache: root.join(CACHE), edits: Vec::new(), mismatches: Vec::new() };
    let no_xml = || format!("{}: no file is pinned", file.place(pin.xml.tag.span().start));
    let (_, registry) = gatherer.gather(&pin.xml, xml)?.pop_first().with_context(no_xml)?;
    let headers = gatherer.gather(&pin.headers, headers)?;

    let mut text = file.content;
    gatherer.edits.sort_by_key(|edit| std::cmp::Reverse(edit.span().start));
    for edit in &gatherer.edits {
        text.replace_range(edit.span(), &format!("\"{}\"", edit.get_ref()));
    }
    let tag = xml.tag.clone().unwrap_or(pin.xml.tag.into_inner());
    Ok(Inputs { tag, xml: registry, headers, pin: text, mismatches: gatherer.mismatches })
}

/// Collects files, and what they mean for the pin.
struct Gatherer {
    cache: PathBuf,
    /// New values for strings in `pin.toml`.
    edits: Vec<Spanned<String>>,
    mismatches: Vec<String>,
}

impl Gatherer {
    fn gather(&mut self, pin: &Repository, request: &Request) -> Result<BTreeMap<String, Text>> {
        let tag = request.tag.as_ref().unwrap_or(pin.tag.get_ref());
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        ensure!(
            tag.starts_with(char::is_alphanumeric) && tag.chars().all(plain),
            "`{tag}` is not a release tag, such as v3.1.1"
        );
        let moving = request.tag.is_some();
        self.edits.push(Spanned::new(pin.tag.span(), tag.clone()));

        let mut files = BTreeMap::new();
        for (name, hash) in &pin.sha256 {
            let file = match &request.path {
                Some(path) => Text::read(&locate(path, name))?,
                None => {
                    let url = pin.url.replace("{tag}", tag).replace("{file}", name);
                    let expected = (!moving).then_some(hash.get_ref().as_str());
                    download(&url, &self.cache.join(tag), name, expected)?
                }
            };
            if moving {
                self.edits.push(Spanned::new(hash.span(), sha256(&file)));
            } else if sha256(&file) != *hash.get_ref() {
                self.mismatches
                    .push(format!("{} is not the {name} of {tag} that {PIN} names", file.name));
            }
            files.insert(name.clone(), file);
        }
        Ok(files)
    }
}

/// The file itself, or the one in this folder or in its `CL` folder.
fn locate(path: &Path, name: &str) -> PathBuf {
    if path.join("CL").is_dir() {
        path.join("CL").join(name)
    } else if path.is_dir() {
        path.join(name)
    } else {
        path.to_owned()
    }
}

/// Takes the cached copy if it has the expected hash. Otherwise it downloads the file.
fn download(url: &str, folder: &Path, name: &str, expected: Option<&str>) -> Result<Text> {
    let path = folder.join(name);
    if let Ok(cached) = Text::read(&path)
        && expected == Some(&sha256(&cached))
    {
        return Ok(cached);
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let partial = tempfile::NamedTempFile::new_in(folder)?.into_temp_path();
    let advice = "pass local copies with --xml FILE and --headers DIR";
    let curl = Command::new("curl")
        .args(["--fail", "--silent", "--show-error", "--location", "--max-time", "120", "--output"])
        .arg(&partial)
        .args(["--url", url])
        .output()
        .with_context(|| format!("cannot run curl to download {url}; {advice}"))?;
    let complaint = String::from_utf8_lossy(&curl.stderr);
    ensure!(curl.status.success(), "cannot download {url}: {}; {advice}", complaint.trim());
    if let Some(expected) = expected {
        let actual = sha256(&Text::read(&partial)?);
        ensure!(actual == expected, "{url} has the SHA-256 {actual}, but {PIN} says {expected}");
    }
    partial.persist(&path)?;
    Text::read(&path)
}

fn sha256(file: &Text) -> String {
    format!("{:x}", Sha256::digest(&file.content))
}
