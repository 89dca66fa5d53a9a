//! Tests on a real driver, with a module for each topic. One program, because linking is slow.

mod allocations;
mod arrays;
mod buffers;
mod cache;
mod clinfo;
mod contexts;
mod devices;
mod events;
mod extensions;
mod external;
mod first_program;
mod foreign;
mod harness;
mod kernels;
mod maps;
mod pool;
mod programs;
mod replay;
mod serialized;
mod svm;
mod thread_safety;
mod types;
mod usm;
mod work_sizes;
