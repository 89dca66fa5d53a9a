//! Programs that must not compile, each beside a snapshot of its errors.
//!
//! rustc rewords its errors from one version to the next, so only what lasts is compared: each
//! error's code and line, and the words that a case quotes in `// says: …` comments.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

#[test]
fn misuse_does_not_compile() {
    // Given an absolute path, trybuild would leave the line numbers out of the snapshots.
    let cases = PathBuf::from("compile_fail/cases");
    let overwrite = env::var_os("TRYBUILD").is_some_and(|mode| mode == "overwrite");
    let compiled = if overwrite { cases.clone() } else { copy_sources(&cases) };

    // SAFETY: this is the program's only test, so no other thread reads the environment.
    unsafe { env::set_var("TRYBUILD", "overwrite") };
    trybuild::TestCases::new().compile_fail(compiled.join("*.rs"));

    let sources = sources(&cases);
    assert!(!sources.is_empty());
    for source in sources {
        let name = source.file_name().unwrap().to_str().unwrap();
        let errors = |folder: &Path| fs::read_to_string(folder.join(name).with_extension("stderr"));
        let (actual, snapshot) = (errors(&compiled).unwrap(), errors(&cases).unwrap_or_default());
        assert_eq!(
            codes_and_lines(&actual, name),
            codes_and_lines(&snapshot, name),
            "{name} gives other errors than its snapshot. If they are right, run\n\
             TRYBUILD=overwrite cargo xtask test --only compile_fail\n\n{actual}"
        );
        for line in fs::read_to_string(&source).unwrap().lines() {
            if let Some(words) = line.trim().strip_prefix("// says: ") {
                let says = actual.lines().any(|l| l.contains(words) && !l.contains("// says:"));
                assert!(says, "the errors of {name} do not say `{words}`:\n{actual}");
            }
        }
    }
}

/// Each error's code, if it has one, and the line of `file` that it first points to.
fn codes_and_lines<'a>(errors: &'a str, file: &str) -> Vec<(&'a str, Option<&'a str>)> {
    let place = format!("{file}:");
    let mut found = Vec::new();
    for line in errors.lines() {
        if line.starts_with("error") {
            found.push((line.split(':').next().unwrap_or(line), None));
        } else if let (Some((_, number @ None)), Some((_, position))) =
            (found.last_mut(), line.split_once(&place))
        {
            *number = position.split(':').next();
        }
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// trybuild writes each snapshot beside its source, so it is given copies.
fn copy_sources(cases: &Path) -> PathBuf {
    let copies = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compile_fail");
    let _ = fs::remove_dir_all(&copies);
    fs::create_dir_all(&copies).unwrap();
    for source in sources(cases) {
        fs::copy(&source, copies.join(source.file_name().unwrap())).unwrap();
    }
    copies
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}
