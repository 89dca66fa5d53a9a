//! Tests through the fault shim, with a module for each topic.

#[macro_use]
#[rustfmt::skip]
#[path = "generated/getters.rs"]
mod getters;

mod devices;
mod loading;
mod odd_replies;
mod programs;
mod queries;
mod replay;
mod the_shim;
