//! Skipping a test with a reason, which `cargo xtask test` lists at the end.

use std::{env, fs::OpenOptions, io::Write};

/// Ends the test as skipped. Takes the reason as `format!` does.
#[macro_export]
macro_rules! skip {
    ($($reason:tt)+) => {
        return $crate::skip::Outcome::skipped(&format!($($reason)+))
    };
}

/// Skips the test, with a reason, unless the condition holds.
#[macro_export]
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            $crate::skip!($($reason)+);
        }
    };
}

/// Unwraps a `cl::Result`. An `Unsupported` error skips the test, and any other fails it.
#[macro_export]
macro_rules! supported {
    ($result:expr) => {
        match $result {
            Err(error) if error.kind() == ::cl::ErrorKind::Unsupported => $crate::skip!("{error}"),
            result => result.unwrap(),
        }
    };
}

/// What a test can return.
pub trait Outcome {
    /// Records the skip, and gives the value of a test that passes.
    fn skipped(reason: &str) -> Self;
}

impl Outcome for () {
    fn skipped(reason: &str) {
        let line = format!("{}\t{}\n", crate::test_name(), reason.replace('\n', " "));
        match env::var_os("CL_TEST_SKIPS") {
            Some(path) => OpenOptions::new()
                .append(true)
                .open(path)
                .and_then(|mut file| file.write_all(line.as_bytes()))
                .expect("CL_TEST_SKIPS names a writable file"),
            None => eprint!("skipped: {line}"),
        }
    }
}

impl<E> Outcome for Result<(), E> {
    fn skipped(reason: &str) -> Self {
        <()>::skipped(reason);
        Ok(())
    }
}
