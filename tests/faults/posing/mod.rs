//! Drivers that the tests cannot run on. The shim takes each one's name, and imitates the faults
//! that its source or public reports show.

mod amd;
mod apple;
mod clvk;
mod intel_gpu;
