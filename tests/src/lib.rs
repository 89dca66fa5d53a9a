//! The harness that the tests share. `README.md` says how to add a test.

mod child;
mod driver;
mod environment;
#[cfg(doctest)]
mod manual;
pub mod process;
mod programs;
mod random_commands;
pub mod sample;
mod servers;
pub mod shim;
pub mod skip;
pub mod transfers;

use std::env;

use cl::{Device, Error, ErrorKind, Queue};

pub use child::{Child, Ended, Running};
pub use driver::{Driver, under_wine};
pub use programs::{example, shared_library, tool};
pub use random_commands::RandomCommands;
pub use servers::Servers;

/// A new queue, in a context of its own, on the device under test.
#[must_use]
#[track_caller]
pub fn queue() -> Queue {
    Queue::auto().expect("`cargo xtask test` finds or installs a driver")
}

/// The device under test: the one that `Queue::auto()` picks.
#[must_use]
#[track_caller]
pub fn device() -> Device {
    queue().device().clone()
}

/// Random numbers that are the same in each run. `CL_TEST_SEED` picks other ones.
#[must_use]
pub fn rng() -> fastrand::Rng {
    let seed = env::var("CL_TEST_SEED").map_or(Ok(1), |seed| seed.parse());
    fastrand::Rng::with_seed(seed.expect("CL_TEST_SEED is a number"))
}

/// Asserts that `result` is an error of this kind, whose text has all of `words`. Returns it.
#[track_caller]
pub fn assert_error<T>(result: cl::Result<T>, kind: ErrorKind, words: &[&str]) -> Error {
    let Err(error) = result else { panic!("expected an error of the kind {kind:?}, got `Ok`") };
    assert_eq!(error.kind(), kind, "the wrong kind of error: {error}");
    let text = error.to_string();
    for word in words {
        assert!(text.contains(word), "expected `{word}` in the error: {text}");
    }
    error
}

/// The test harness names each test's thread after it.
fn test_name() -> String {
    std::thread::current().name().expect("call this on the test's own thread").to_owned()
}
