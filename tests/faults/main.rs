//! Tests through the fault shim, with a module for each topic.

#[macro_use]
#[rustfmt::skip]
#[path = "generated/getters.rs"]
mod getters;

mod compute;
mod devices;
mod driver_calls;
mod events;
mod extensions;
mod external;
mod finishing;
mod images;
mod loading;
mod long_ranges;
mod odd_replies;
mod opengl;
mod parts;
mod pool;
mod posing;
mod programs;
mod proof;
mod queries;
mod replay;
mod shared_memory;
mod shortages;
mod specification;
mod split_ranges;
mod staging;
mod sweep;
mod the_shim;
