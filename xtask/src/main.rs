//! The generator, and the chores.

fn main() {}
