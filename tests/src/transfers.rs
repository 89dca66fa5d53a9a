//! Transfers through each interface, checked by maps, which share no code with them.

use std::ptr;

use cl::{Rect, Result, image::ImageShape, pixel::Rgba8, prelude::*, sys};

use crate::sample::noise;

/// How the host's memory is passed.
#[derive(Clone, Copy, Debug)]
enum Way {
    Slice,
    Vec,
    Scope,
}

const WAYS: [Way; 3] = [Way::Slice, Way::Vec, Way::Scope];

/// Runs `$command` with `$host` bound to the `Vec` `$data` in the form of `$way`, and gives that back.
macro_rules! transfer {
    ($queue:expr, $way:expr, $data:expr, |$host:ident| $command:expr) => {{
        let mut data = $data;
        match $way {
            Way::Slice => {
                let $host = &mut data[..];
                $queue.submit($command)?;
            }
            Way::Vec => {
                let $host = data;
                data = $queue.enqueue($command)?.wait()?;
            }
            Way::Scope => cl::scope(|scope| {
                let $host = scope.lend_mut(&mut data);
                $queue.submit($command)
            })?,
        }
        data
    }};
}

/// Sends `len` bytes to an odd offset of a buffer and back, in each way.
pub fn check_linear(queue: &Queue, len: usize) -> Result<()> {
    let mut buffer = queue.filled(0xEE_u8, len + 8)?;
    for way in WAYS {
        let mut view = buffer.slice_mut(3..len + 3)?;
        let data =
            transfer!(queue, way, noise(len, way as u64), |host| cmd::write(&mut view, host));
        let expected = [&[0xEE; 3], &data[..], &[0xEE; 5]].concat();
        assert!(*queue.map(&buffer)? == expected, "writing {len} bytes by {way:?}");
        let view = buffer.slice(3..len + 3)?;
        let back = transfer!(queue, way, vec![0; len], |host| cmd::read(&view, host));
        assert!(back == data, "reading {len} bytes by {way:?}");
    }
    Ok(())
}

/// Sends a box of `size` bytes between two larger arrays and back, in each way.
pub fn check_rect(queue: &Queue, size: [usize; 3]) -> Result<()> {
    let [width, height, depth] = size;
    let (on_device, on_host) = ([width + 7, height + 2, depth], [width + 3, height + 1, depth]);
    let rect = Rect::new(size).at([5, 1, 0]).within(on_device);
    let host_rect = Rect::new(size).at([2, 1, 0]).within(on_host);
    let (device_len, host_len) = (on_device.iter().product(), on_host.iter().product());
    let mut buffer = queue.filled(0xEE_u8, device_len)?;
    for way in WAYS {
        let data = transfer!(queue, way, noise(host_len, way as u64), |host| cmd::write_rect(
            &mut buffer,
            rect,
            host
        )
        .on_host(host_rect));
        let (mut written, mut read) = (vec![0xEE; device_len], vec![0x11; host_len]);
        for (z, y) in (0..depth).flat_map(|z| (0..height).map(move |y| (z, y + 1))) {
            let from = (z * on_host[1] + y) * on_host[0] + 2;
            let row = &data[from..][..width];
            written[(z * on_device[1] + y) * on_device[0] + 5..][..width].copy_from_slice(row);
            read[from..][..width].copy_from_slice(row);
        }
        assert!(*queue.map(&buffer)? == written, "writing a box of {size:?} by {way:?}");
        let back =
            transfer!(queue, way, vec![0x11; host_len], |host| cmd::read_rect(&buffer, rect, host)
                .on_host(host_rect));
        assert!(back == read, "reading a box of {size:?} by {way:?}");
    }
    Ok(())
}

/// Uploads an image, then sends all but its first column and row there and back, in each way.
pub fn check_image(queue: &Queue, shape: ImageShape) -> Result<()> {
    let [width, height, depth] = shape.extent();
    let pixels = |count: usize, seed| -> Vec<[u8; 4]> {
        bytemuck::cast_slice(&noise(count * 4, seed)).to_vec()
    };
    let rows_of = |image: &Image<Rgba8>| -> Result<_> {
        Ok(queue.map_image(image)?.rows().collect::<Vec<_>>().concat())
    };
    let mut expected = pixels(width * height * depth, 9);
    let mut image = Image::<Rgba8>::builder(queue, shape).upload(&expected)?;
    assert!(rows_of(&image)? == expected, "uploading a {shape:?}");
    let count = (width - 1) * (height - 1) * depth;
    for way in WAYS {
        let mut view = image.region_from_mut([1, 1])?;
        let data = transfer!(queue, way, pixels(count, way as u64), |host| cmd::write_image(
            &mut view, host
        ));
        let rows = expected.chunks_mut(width).enumerate().filter(|(row, _)| row % height > 0);
        rows.zip(data.chunks(width - 1)).for_each(|((_, to), from)| to[1..].copy_from_slice(from));
        assert!(rows_of(&image)? == expected, "writing a {shape:?} by {way:?}");
        let view = image.region_from([1, 1])?;
        let back = transfer!(queue, way, vec![[0; 4]; count], |host| cmd::read_image(&view, host));
        assert!(back == data, "reading a {shape:?} by {way:?}");
    }
    Ok(())
}

/// Enqueues `rounds` writes, copies and reads of `len` bytes on two queues, and waits only at the end.
pub fn check_pipeline(queue: &Queue, len: usize, rounds: u64) -> Result<()> {
    let other = Queue::new(queue.context(), queue.device())?;
    let (mut input, mut output) = (queue.zeros::<u8>(len)?, queue.zeros::<u8>(len)?);
    let mut reads = vec![];
    for round in 0..rounds {
        drop(queue.enqueue(cmd::write(&mut input, noise(len, round)))?);
        queue.copy(&input, &mut output)?;
        let reader = if round % 3 == 2 { &other } else { queue };
        reads.push(reader.enqueue(cmd::download(&output))?);
    }
    for (read, round) in reads.into_iter().zip(0..) {
        assert!(read.wait()? == noise(len, round), "round {round} of {len} bytes");
    }
    Ok(())
}

/// Holds up a queue until it is dropped, as a long kernel would: `cl` is not told of its user event.
#[derive(Debug)]
pub struct Busy(sys::cl_event);

impl Busy {
    /// Holds up every later command of the in-order `queue`.
    #[must_use]
    pub fn new(queue: &Queue) -> Self {
        // SAFETY: the handles are valid, and the list is one event.
        unsafe {
            let event = sys::clCreateUserEvent(queue.context().as_raw(), ptr::null_mut());
            let status =
                sys::clEnqueueBarrierWithWaitList(queue.as_raw(), 1, &event, ptr::null_mut());
            assert_eq!(status, sys::CL_SUCCESS);
            Self(event)
        }
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        // SAFETY: the user event is open, and ours.
        unsafe {
            sys::clSetUserEventStatus(self.0, sys::CL_COMPLETE);
            sys::clReleaseEvent(self.0);
        }
    }
}

/// Makes new memory of `len` bytes in each way while `queue` is busy. A wait would never end.
pub fn check_uploads_while_busy(queue: &Queue, len: usize) -> Result<()> {
    let data = noise(len, 4);
    let pixels = bytemuck::cast_slice(&data[..len / 1024 * 1024]);
    let image = Image::<Rgba8>::builder(queue, [256, len / 1024]);
    let mut spare = queue.zeros::<u8>(len)?;
    let busy = Busy::new(queue);
    // The pool now has a buffer of the right size, whose last command has yet to run.
    queue.fill(&mut spare, 1)?;
    drop(spare);
    let mut buffers = (0..5).map(|_| queue.upload(&data)).collect::<Result<Vec<_>>>()?;
    let image = image.upload(pixels)?;
    buffers.push(Buffer::builder(queue).host_reachable().upload(&data)?);
    let (enqueued, writing) = queue.enqueue(cmd::upload(data.clone()))?;
    let reading = queue.enqueue(cmd::download(&enqueued))?;
    assert!(!writing.event().is_complete()?);
    drop(busy);
    assert!(reading.wait()? == data && queue.download_image(&image)? == pixels);
    buffers.iter().try_for_each(|buffer| queue.download(buffer).map(|back| assert!(back == data)))
}
