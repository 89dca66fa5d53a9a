use cl::{
    pixel::{Bgra8, Rgba8},
    prelude::*,
};

// Pixels of one format are not those of another, even at the same size.
fn copy(queue: &Queue, from: &Image<Rgba8>, to: &mut Image<Bgra8>) -> cl::Result<()> {
    queue.copy_image(from, to)
}

// Normalized channels are filled with floats.
fn fill(queue: &Queue, image: &mut Image<Rgba8>) -> cl::Result<()> {
    queue.fill_image(image, [255u32; 4])
}

// A view that only reads cannot be written.
fn write(queue: &Queue, image: &Image<Rgba8>) -> cl::Result<()> {
    queue.write_image(&mut image.region(0, 1)?, &[[0; 4]])
}

// A transfer with the host cannot be recorded.
// says: cannot be recorded
fn record(queue: &Queue, image: &Image<Rgba8>) {
    _ = queue.record().add(cmd::download_image(image));
}

// An array does not say what its channels mean.
// says: is not a pixel type
fn make(queue: &Queue) {
    _ = Image::<[u8; 4]>::builder(queue, 1);
}

fn main() {}
