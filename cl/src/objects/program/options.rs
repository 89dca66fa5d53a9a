//! The string of options that a build passes to the driver.

use std::{
    ffi::{CStr, CString},
    path::{Path, PathBuf},
};

use crate::{
    base::{Error, Result, Version, format_err},
    device::{Device, Quirk},
};

/// Launches are checked against the signatures that this keeps.
pub(super) const KEEP_SIGNATURES: &str = "-cl-kernel-arg-info";

/// The options whose value may be the next word.
const TAKE_A_VALUE: [&str; 7] = ["-D", "-I", "-U", "-include", "-isystem", "-s", "-x"];

/// How the options start that may make the compiler read a file.
const MAY_NAME_A_FILE: [&str; 5] = ["-i", "--i", "--config", "-Wp,", "@"];

/// The user's free-text options, taken apart.
#[derive(Default)]
pub(super) struct FreeOptions {
    /// All but the include folders.
    words: Vec<String>,
    /// The builder's, and then those of `-I`.
    pub(super) include_dirs: Vec<PathBuf>,
    /// The name and value of each `-D`, and the name of each `-U`.
    pub(super) macros: Vec<(String, Option<String>)>,
    /// Some make the compiler read a file, as `-include` does.
    pub(super) name_files: bool,
    /// Some may make the result depend on more than the text, so that it cannot be cached.
    pub(super) are_opaque: bool,
}

impl FreeOptions {
    pub(super) fn parse(free_text: &[String], include_dirs: &[PathBuf]) -> Result<Self> {
        let text = free_text.join(" ");
        if ["\"", "\\\""].iter().any(|quote| !text.matches(quote).count().is_multiple_of(2)) {
            return Err(refuse(&text, "have a quote that is not closed"));
        }
        let mut options = Self { include_dirs: include_dirs.to_vec(), ..Self::default() };
        options.are_opaque = text.contains("__DATE__") || text.contains("__TIME");
        let mut rest = &*text;
        while let Some(word) = next_word(&mut rest) {
            let (flag, value, whole) = if TAKE_A_VALUE.contains(&word) {
                let missing = || refuse(&text, &format!("end in {word}, which needs a value"));
                let value = next_word(&mut rest).ok_or_else(missing)?;
                (word, value, format!("{word} {value}"))
            } else {
                let (flag, value) = word.split_at_checked(2).unwrap_or((word, ""));
                (flag, value, word.to_owned())
            };
            match flag {
                "-I" => {
                    options.include_dirs.push(value.replace('"', "").into());
                    continue;
                }
                "-D" => {
                    let definition = unquote(value);
                    let (name, body) = definition.split_once('=').unwrap_or((&definition, "1"));
                    options.macros.push((name.into(), Some(body.into())));
                }
                "-U" => options.macros.push((value.into(), None)),
                _ if word.starts_with("-cl-") || word == "-w" || word == "-Werror" => {}
                _ => {
                    options.are_opaque = true;
                    options.name_files |= MAY_NAME_A_FILE.iter().any(|it| word.starts_with(it));
                }
            }
            options.words.push(whole);
        }
        Ok(options)
    }

    /// Each option as the code that it may put in the program, by a macro.
    pub(super) fn code(&self) -> Vec<String> {
        self.words.iter().map(|word| word.replace(['"', '\'', '\\'], "")).collect()
    }
}

/// Takes the first word off `text`. White space between quotes is part of a word.
fn next_word<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (start, mut is_quoted) = (text.trim_ascii_start(), false);
    let length = start.bytes().position(|byte| {
        is_quoted ^= byte == b'"';
        byte.is_ascii_whitespace() && !is_quoted
    });
    let (word, rest) = start.split_at(length.unwrap_or(start.len()));
    *text = rest;
    (!word.is_empty()).then_some(word)
}

/// The argument of a `-D` without the quotes that only hold it together. Those of `NAME="file"`
/// stay, as they do on most drivers.
fn unquote(definition: &str) -> String {
    if definition.starts_with('"') || definition.contains("\\\"") {
        definition.replace("\\\"", "\0").replace('"', "").replace('\0', "\"")
    } else {
        definition.into()
    }
}

/// The options for compiling on `devices`, of which there is at least one. The include folders are
/// among them only if the compiler `reads_files`.
pub(super) fn for_compiler(
    devices: &[Device],
    standard: Option<Version>,
    free: &FreeOptions,
    reads_files: bool,
) -> Result<CString> {
    let mut options = vec![];
    if devices.iter().all(|device| device.version() >= Version::V1_2) {
        options.push(KEEP_SIGNATURES.to_owned());
    }
    if let Some(standard) = standard {
        let standard = Version::new(standard.major(), standard.minor(), 0);
        devices.iter().try_for_each(|device| check_standard(device, standard))?;
        options.push(format!("-cl-std=CL{standard}"));
    }
    for folder in free.include_dirs.iter().filter(|_| reads_files) {
        options.extend(include_option(&devices[0], folder));
    }
    options.extend_from_slice(&free.words);
    join(devices, &options)
}

/// What [`for_compiler`] gave, less the option that keeps signatures.
pub(super) fn without_signatures(options: &CStr) -> &CStr {
    let keeps = options.to_bytes().starts_with(KEEP_SIGNATURES.as_bytes());
    &options[if keeps { KEEP_SIGNATURES.len() } else { 0 }..]
}

/// The options for linking on `devices`, of which there is at least one.
pub(super) fn for_linker(
    devices: &[Device],
    library: bool,
    free_text: &[String],
) -> Result<CString> {
    let mut options = FreeOptions::parse(free_text, &[])?.words;
    if library {
        options.insert(0, "-create-library".into());
    } else if devices[0].has(Quirk::LINK_DROPS_SIGNATURES) {
        options.insert(0, KEEP_SIGNATURES.into());
    }
    join(devices, &options)
}

fn join(devices: &[Device], options: &[String]) -> Result<CString> {
    let text = options.join(" ");
    // A driver that splits at every space takes a stray word for a file, and crashes.
    let mut words =
        text.split_whitespace().filter(|_| devices[0].has(Quirk::SPLITS_QUOTED_OPTIONS));
    while let Some(word) = words.next() {
        if TAKE_A_VALUE.contains(&word) {
            words.next();
        } else if word == "-" || !word.starts_with('-') {
            let why =
                format!("have {word:?}, which is no option; this driver splits at every space");
            return Err(refuse(&text, &why));
        }
    }
    CString::new(&*text).map_err(|_| refuse(&text, "have a NUL"))
}

fn refuse(options: &str, why: &str) -> Error {
    format_err!(InvalidInput, "the build options {options:?} {why}")
}

/// Whether a source compiled with `options` may have a last work-group that is smaller.
pub(super) fn allow_non_uniform_groups(options: &str) -> bool {
    let mut words = options.split_whitespace();
    // Without the option, the language is OpenCL C 1.x.
    let standard = words.clone().filter_map(|word| word.strip_prefix("-cl-std=")).next_back();
    standard.is_some_and(|standard| !standard.starts_with("CL1."))
        && !words.any(|word| word == "-cl-uniform-work-group-size")
}

fn check_standard(device: &Device, standard: Version) -> Result<()> {
    let mut offered = vec![];
    if device.version() >= Version::V3_0 {
        for item in device.opencl_c_all_versions()? {
            offered.push(Version::new(item.version.major(), item.version.minor(), 0));
        }
    }
    // Some drivers of 3.0 leave that list empty.
    if offered.is_empty() {
        let highest = Version::from_version_string(&device.opencl_c_version()?);
        offered.extend_from_slice(&[Version::V1_1, Version::V1_2, Version::V2_0]);
        offered.retain(|&version| Some(version) <= highest);
    }
    if offered.contains(&standard) {
        return Ok(());
    }
    let offered = offered.iter().map(Version::to_string).collect::<Vec<_>>().join(", ");
    Err(device.support().unsupported(format_args!("OpenCL C {standard}; it has {offered}")))
}

/// `None` for a folder whose name the driver would take apart.
fn include_option(device: &Device, folder: &Path) -> Option<String> {
    let folder = Path::new(".").join(folder);
    let text = folder.to_str()?.replace(std::path::MAIN_SEPARATOR, "/");
    if text.contains(|c: char| "\"'\\".contains(c) || c.is_control()) {
        None
    } else if text.contains(char::is_whitespace) {
        (!device.has(Quirk::SPLITS_QUOTED_OPTIONS)).then(|| format!("-I \"{text}\""))
    } else {
        Some(format!("-I {text}"))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn non_uniform_groups_need_a_later_standard() {
        let allow = super::allow_non_uniform_groups;
        assert!(allow("-w -cl-std=CL3.0") && allow("-cl-std=CL1.2 -cl-std=CL2.0"));
        assert!(!allow("") && !allow("-cl-std=CL1.2"));
        assert!(!allow("-cl-std=CL2.0 -cl-uniform-work-group-size"));
    }
}
