//! Raw OpenCL.
