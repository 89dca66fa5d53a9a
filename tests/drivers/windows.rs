//! Paths as Windows writes them.

#![cfg(windows)]

use std::{fs, path::Component};

use cl::{ErrorKind, Program};
use cl_tests::{assert_error, queue};

use crate::{
    includes::write,
    programs::{VALUE, run},
};

#[test]
fn a_path_may_have_a_drive_letter_backslashes_and_either_case() -> cl::Result<()> {
    let (queue, root) = (queue(), tempfile::tempdir().unwrap());
    assert!(matches!(root.path().components().next(), Some(Component::Prefix(_))));
    // In a C string, each of these backslashes would start an escape.
    write(
        root.path(),
        &[
            (r"new folder\unit\v.h", "#pragma once\r\nenum { VALUE = 5 };\r\n"),
            (r"new folder\k.cl", "#include \"unit\\v.h\"\r\n#include \"UNIT/V.H\"\r\n"),
        ],
    );
    let (folder, start) = (root.path().join("new folder"), || Program::builder(queue.context()));
    let (text, verbatim) = (folder.display(), folder.canonicalize().unwrap());
    for (index, builder) in [
        start().file(folder.join("k.cl")),
        start().file(verbatim.join("k.cl")),
        start().source(format!(r#"#include "{text}\unit\v.h""#)),
        start().source(r"#include <unit\v.h>").include_dir(&folder),
        start().source("#include <unit/../unit/v.h>").include_dir(&verbatim),
        start().source("#include <v.h>").option(format!(r#"-I "{text}\unit""#)),
        start().source(r#"#include "lib\v.h""#).header("lib/v.h", "#define VALUE 5"),
    ]
    .into_iter()
    .enumerate()
    {
        let result = run(&queue, builder.source(VALUE));
        assert_eq!(result.unwrap_or_else(|error| panic!("case {index}: {error}")), 5);
    }
    Ok(())
}

#[test]
fn a_log_names_a_file_with_its_drive_and_forward_slashes() {
    let (queue, root) = (queue(), tempfile::tempdir().unwrap());
    let file = root.path().join("unit.cl");
    fs::write(&file, "\r\n#error here\r\n").unwrap();
    let built = Program::builder(queue.context()).file(&file).build();
    assert_error(built, ErrorKind::Build, &[&format!("{}:2", file.display()).replace('\\', "/")]);
}
