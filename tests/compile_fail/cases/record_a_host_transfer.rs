// A replay would touch the host's memory long after the borrow has ended.
// says: cannot be recorded
use cl::prelude::*;

fn record(recording: &mut cl::Recording, buffer: &mut Buffer<u8>, host: &mut [u8]) {
    _ = recording.add(cmd::write(buffer, &*host));
    _ = recording.add(cmd::read(buffer, host));
    _ = recording.add(cmd::download(buffer));
    _ = recording.add(cmd::map(buffer));
}

fn main() {}
