// A row is gone once its image is unmapped.
fn first_pixel(queue: &cl::Queue, image: &cl::Image<cl::pixel::Rgba8>) -> cl::Result<[u8; 4]> {
    let map = queue.map_image(image)?;
    let row = map.row(0, 0).unwrap();
    map.unmap()?;
    Ok(row[0])
}

fn main() {}
