//! Tests through the fault shim, with a module for each topic.
