//! Safe OpenCL.
