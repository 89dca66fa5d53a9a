// An event ends once, and a recording runs many times.
// says: cannot be recorded
use cl::prelude::*;

fn record(recording: &mut cl::Recording, buffer: &mut Buffer<u8>, event: &Event) {
    _ = recording.add(cmd::fill(buffer, 0).after([event]));
}

fn main() {}
