//! Everything that `xtask` does besides generating code.

pub mod bench;
pub mod bug_report;
pub mod bundle;
mod cargo;
mod doctests;
mod drivers;
pub mod install;
pub mod probe;
mod process;
pub mod remote;
mod report;
pub mod run;
mod skip_lists;
pub mod test;
mod wine;
