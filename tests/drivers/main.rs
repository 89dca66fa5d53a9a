//! Tests on a real driver, with a module for each topic. One program, because linking is slow.

mod arrays;
mod cache;
mod clinfo;
mod devices;
mod harness;
mod programs;
mod replay;
mod serialized;
mod types;
mod allocations;
mod buffers;
mod contexts;
mod first_program;
mod foreign;
mod kernels;
mod maps;
mod pool;
mod thread_safety;
mod work_sizes;
