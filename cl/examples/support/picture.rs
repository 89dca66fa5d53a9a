//! The host's side of `blur`: PNG files, and the same blur for comparison.

use std::{env, error::Error, fs, io::Cursor, path::PathBuf};

use png::{ColorType, Transformations};

type Result<T> = std::result::Result<T, Box<dyn Error>>;
type Pixel = [u8; 4];

/// The size and pixels of the file that the first argument names, or of a pattern.
pub fn input() -> Result<([usize; 2], Vec<Pixel>)> {
    let Some(path) = env::args_os().nth(1).map(PathBuf::from) else {
        let square = |x: u8, y: u8| [x * 4, y * 5, (x / 8 + y / 8) % 2 * 255, 255];
        return Ok(([64, 48], (0..48).flat_map(|y| (0..64).map(move |x| square(x, y))).collect()));
    };
    let read = || decode(&fs::read(&path)?);
    read().map_err(|error| format!("cannot read {}: {error}", path.display()).into())
}

fn decode(file: &[u8]) -> Result<([usize; 2], Vec<Pixel>)> {
    let mut decoder = png::Decoder::new(Cursor::new(file));
    decoder.set_transformations(Transformations::normalize_to_color8() | Transformations::ALPHA);
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or("it is too large")?];
    let frame = reader.next_frame(&mut bytes)?;
    let pixels = bytes[..frame.buffer_size()].chunks(frame.color_type.samples());
    let pixels = pixels.map(|pixel| match *pixel {
        [gray, alpha] => [gray, gray, gray, alpha],
        _ => [pixel[0], pixel[1], pixel[2], pixel[3]],
    });
    Ok(([frame.width as usize, frame.height as usize], pixels.collect()))
}

/// Writes the file that the second argument names, or one in the temporary folder.
pub fn output([width, height]: [usize; 2], pixels: &[Pixel]) -> Result<()> {
    let path = env::args_os().nth(2).map_or(env::temp_dir().join("blurred.png"), PathBuf::from);
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width.try_into()?, height.try_into()?);
    encoder.set_color(ColorType::Rgba);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;
    fs::write(&path, file).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

/// Asserts that each pixel of `blurred` is the mean of nine in `sharp`, give or take rounding.
pub fn check_blur([width, height]: [usize; 2], sharp: &[Pixel], blurred: &[Pixel]) {
    let around = |at: usize, len: usize| [at.saturating_sub(1), at, (at + 1).min(len - 1)];
    assert_eq!(blurred.len(), width * height);
    for (index, pixel) in blurred.iter().enumerate() {
        let (x, y) = (index % width, index / width);
        let nine = around(y, height).map(|y| around(x, width).map(|x| sharp[y * width + x]));
        for (channel, &got) in pixel.iter().enumerate() {
            let sum: f32 = nine.as_flattened().iter().map(|pixel| f32::from(pixel[channel])).sum();
            assert!((f32::from(got) - sum / 9.0).abs() <= 1.0, "the pixel at {x}, {y} is wrong");
        }
    }
    println!("all {} pixels match the host's", blurred.len());
}
