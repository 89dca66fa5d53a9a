//! Devices on other machines, through PoCL's remote driver.

#![cfg(target_os = "linux")]

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    ptr::{null, null_mut},
    sync::OnceLock,
    thread,
    time::{Duration, Instant},
};

use cl::{
    ErrorKind, HostAccess, Rect,
    enums::{AddressingMode, FilterMode},
    image::ImageShape,
    pixel::Rgba8,
    prelude::*,
    sys,
};
use cl_tests::{Child, Driver, Servers, assert_error, example, queue, require, sample, skip};

macro_rules! require_remote {
    () => {
        require!(Driver::current() == Driver::Remote, "it is about the remote driver")
    };
}

const ENDLESS: &str = "kernel void endless(volatile global int *x) { while (*x == 0) {} }";

#[test]
fn the_example_devices_shares_its_job_between_two_servers() {
    require_remote!();
    let Some(mut devices) = example("devices") else { skip!("the example is not built") };
    let _servers = Servers::start_for(&mut devices, 2);
    let output = devices.output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{output:?}");
    assert_eq!(text.matches("device: ").count(), 2, "{text}");
    assert!(!text.contains("with 0 of"), "{text}");
}

#[test]
fn the_example_devices_ends_with_an_error_when_a_server_is_killed() {
    require_remote!();
    for victim in 0..2 {
        let Some(mut devices) = example("devices") else { skip!("the example is not built") };
        let servers = Servers::start_for(&mut devices, 2);
        let mut running =
            devices.arg("30").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // It prints a line as it hands each device its part.
        let mut lines = BufReader::new(running.stdout.take().unwrap()).lines();
        assert_eq!(lines.by_ref().take(2).count(), 2);
        thread::sleep(Duration::from_millis(200));
        servers.kill(victim);
        let (start, output) = (Instant::now(), running.wait_with_output().unwrap());
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("is lost"), "{output:?}");
        assert!(start.elapsed() < Duration::from_secs(15), "it took {:?}", start.elapsed());
    }
}

#[test]
fn servers_work_side_by_side_on_buffers_of_their_own() {
    require_remote!();
    Child::new().two_devices().run(|| {
        let devices = Device::all()?;
        let context = Context::builder(&devices).build()?;
        let (busy, other) =
            (Queue::new(&context, &devices[0])?, Queue::new(&context, &devices[1])?);
        let (endless, add) =
            (context.build(ENDLESS)?.kernel("endless")?, sample::kernel(&other, "add"));
        let (mut x, mut y) = (busy.zeros::<i32>(1)?, other.upload(&[1, 2])?);
        // SAFETY: one work-item for each element.
        let running = unsafe {
            let running = busy.enqueue(cmd::launch(&endless, 1, &mut x))?;
            other.launch(&add, 2, (&mut y, 1)).map(|()| running)?
        };
        assert_eq!(other.download(&y)?, [2, 3]);
        assert!(!running.wait_timeout(Duration::ZERO)?);
        Ok(())
    });
}

/// Each way to wait, on the queue whose server is killed and on one whose work rests on that.
#[test]
fn a_wait_fails_when_a_server_is_killed_and_the_program_can_end() {
    require_remote!();
    type Wait = fn(Queue, &Buffer<i32>) -> cl::Result<()>;
    let waits: [Wait; 3] = [
        |queue, x| queue.download(x).map(drop),
        |queue, x| pollster::block_on(async { queue.enqueue(cmd::download(x))?.await.map(drop) }),
        |queue, x| {
            let copied = queue.enqueue(cmd::copy(x, &mut queue.zeros(1)?))?;
            drop(queue);
            copied.is_complete().map(drop)
        },
    ];
    let map: Wait = |queue, x| queue.map(x).map(drop);
    let cases = waits.into_iter().flat_map(|wait| [(wait, 0, 2), (wait, 1, 2)]);
    // Only a context of one device has maps.
    for (wait, waiter, count) in cases.chain([(map, 0, 1)]) {
        Child::new().two_devices().run(|| {
            let devices = Device::all()?;
            let context = Context::builder(&devices[..count]).build()?;
            let other = Context::new(&devices[1])?;
            let doomed = Queue::new(&context, &devices[0])?;
            let (endless, mut x) = (context.build(ENDLESS)?.kernel("endless")?, doomed.zeros(1)?);
            // SAFETY: one work-item, which reads the one element.
            unsafe { doomed.launch(&endless, 1, &mut x)? };
            let queue = Queue::new(&context, &devices[waiter])?;
            thread::spawn(|| {
                thread::sleep(Duration::from_millis(300));
                Servers::of_this_process().kill(0);
            });
            assert_error(wait(queue, &x), ErrorKind::CommandFailed, &["connection", "is lost"]);
            assert_error(doomed.fill(&mut x, 1), ErrorKind::CommandFailed, &["is lost"]);

            // The other server no longer answers.
            assert_error(Context::new(&devices[1]), ErrorKind::CommandFailed, &["device 0"]);
            assert_error(Queue::new(&other, &devices[1]), ErrorKind::CommandFailed, &["device 0"]);
            assert_error(other.build(ENDLESS), ErrorKind::CommandFailed, &["is lost"]);
            Ok(())
        });
    }
}

/// The kill comes in the middle of a transfer, whether of that server or of the other.
#[test]
fn transfers_of_slices_fail_when_a_server_is_killed() {
    require_remote!();
    for (servers, victim) in [(1, 0), (2, 0), (2, 1)] {
        for reads in [false, true] {
            let child = if servers == 2 { Child::new().two_devices() } else { Child::new() };
            child.limit(Duration::from_secs(30)).run(|| {
                let device = &Device::all()?[0];
                let queue = Queue::new(&Context::new(device)?, device)?;
                let mut host = vec![7u8; 16 << 20];
                let mut x = queue.upload(&host)?;
                thread::spawn(move || {
                    thread::sleep(Duration::from_millis(100));
                    Servers::of_this_process().kill(victim);
                });
                let failure = loop {
                    let result =
                        if reads { queue.read(&x, &mut host) } else { queue.write(&mut x, &host) };
                    if result.is_err() {
                        break result;
                    }
                };
                assert_error(failure, ErrorKind::CommandFailed, &["is lost"]);
                Ok(())
            });
        }
    }
}

#[test]
fn what_the_driver_would_get_wrong_is_unsupported() -> cl::Result<()> {
    require_remote!();
    let queue = queue();
    let refused =
        |result: cl::Result<()>, words| assert_error(result, ErrorKind::Unsupported, words);
    let (x, mut host) = (queue.zeros::<u8>(4)?, [0; 8]);
    let with_gaps = cmd::read_rect(&x, [2, 2], &mut host).on_host(Rect::new([2, 2]).within(4));
    refused(queue.submit(with_gaps), &["gaps", "`on_host`"]);

    let image = |shape: ImageShape| Image::<Rgba8>::builder(&queue, shape);
    refused(image(ImageShape::array_1d(2, 2)).zeros().map(drop), &["arrays"]);
    refused(image(2.into()).host_access(HostAccess::None).zeros().map(drop), &["host access"]);
    let square = image([2, 2].into()).zeros()?;
    refused(queue.map_image(&square.region([0, 0], [1, 2])?).map(drop), &["part of an image"]);

    let library = Program::builder(queue.context()).source(ENDLESS).library();
    refused(library.map(drop), &["libraries"]);
    Ok(())
}

#[test]
fn more_buffers_than_the_driver_has_room_for_are_an_error() {
    require_remote!();
    Child::new().run(|| {
        let queue = queue();
        let mut buffers =
            (0..2000).map(|_| queue.filled(7u8, 1)).collect::<cl::Result<Vec<_>>>()?;
        assert_error(queue.zeros::<u8>(1), ErrorKind::OutOfMemory, &["only 2000 buffers"]);
        assert_eq!(queue.download(&buffers[1999])?, [7]);
        buffers.truncate(1000);
        assert_eq!(queue.download(&queue.filled(8u8, 100)?)?, [8; 100]);
        Ok(())
    });
}

/// The bytes that this process gets from its servers while `work` runs. Each request has one reply,
/// and the driver waits for that before it sends its queue's next, so a round trip more shows here.
fn bytes_received(work: impl FnOnce() -> cl::Result<()>) -> cl::Result<u64> {
    let so_far = || -> u64 {
        let of_socket = |fd| {
            // The last of these is `tcpi_bytes_received`.
            let mut info = [0u64; 17];
            let mut size = size_of_val(&info) as libc::socklen_t;
            // SAFETY: `info` has room for `size` bytes. The call fails for all but a TCP socket.
            unsafe {
                let info = info.as_mut_ptr().cast();
                libc::getsockopt(fd, libc::IPPROTO_TCP, libc::TCP_INFO, info, &raw mut size)
            };
            info[16]
        };
        (0..64).map(of_socket).sum()
    };
    let before = so_far();
    work().map(|()| so_far() - before)
}

#[test]
fn a_frame_takes_the_round_trips_of_c_whatever_its_size() {
    require_remote!();
    Child::new().run(|| {
        let queue = queue();
        let (add, raw_add) = (sample::kernel(&queue, "add"), sample::kernel(&queue, "add"));
        for len in [32, 1 << 16, 1 << 20, (1 << 23) + 1] {
            let (mut x, mut host) = (queue.zeros::<i32>(len)?, vec![0; len]);
            queue.finish()?;
            let ours = bytes_received(|| {
                queue.write(&mut x, &host)?;
                // SAFETY: one work-item for each of the first elements.
                (0..10).try_for_each(|_| unsafe { queue.launch(&add, 32, (&mut x, 1)) })?;
                queue.read(&x, &mut host)?;
                queue.finish()
            })?;
            // SAFETY: the same commands, on objects that are idle. The read blocks.
            let in_c = bytes_received(|| unsafe {
                let (queue, kernel, x) = (queue.as_raw(), raw_add.as_raw(), x.as_raw());
                let (bytes, host, one) = (4 * len, host.as_mut_ptr().cast(), 1i32);
                sys::clEnqueueWriteBuffer(queue, x, 0, 0, bytes, host, 0, null(), null_mut());
                sys::clSetKernelArg(kernel, 0, size_of_val(&x), (&raw const x).cast());
                sys::clSetKernelArg(kernel, 1, 4, (&raw const one).cast());
                for _ in 0..10 {
                    let (none, size) = (null(), &32);
                    sys::clEnqueueNDRangeKernel(
                        queue,
                        kernel,
                        1,
                        none,
                        size,
                        none,
                        0,
                        null(),
                        null_mut(),
                    );
                }
                sys::clEnqueueReadBuffer(queue, x, 1, 0, bytes, host, 0, null(), null_mut());
                Ok(())
            })?;
            assert_eq!(host[31], 20);
            assert!(in_c > 4 * len as u64, "{in_c}");
            assert_eq!(ours, in_c, "with {len} elements");
        }
        Ok(())
    });
}

/// Runs what `prepare` gives while the server answers nothing, and kills the server meanwhile.
fn beside_dying_server<F>(prepare: impl Fn(&Queue) -> cl::Result<F>)
where
    F: FnOnce(&Queue) -> cl::Result<()>,
{
    Child::new().limit(Duration::from_secs(30)).run(|| {
        let queue = queue();
        queue.context().set_pool_limit(0);
        let call = prepare(&queue)?;
        queue.finish()?;
        // The driver's threads let go of their references a moment later.
        thread::sleep(Duration::from_millis(100));
        Servers::of_this_process().stop(0);
        thread::spawn(|| {
            thread::sleep(Duration::from_millis(200));
            Servers::of_this_process().kill(0);
        });
        let mut outcome = call(&queue);
        // A drop cannot tell of the loss, so a later call does.
        while outcome.is_ok() {
            outcome = queue.finish();
        }
        assert_error(outcome, ErrorKind::CommandFailed, &["is lost"]);
        Ok(())
    });
}

#[test]
fn making_an_object_fails_when_the_server_ends_meanwhile() {
    require_remote!();
    let makers: [fn(&Queue) -> cl::Result<()>; 3] = [
        |queue| Context::new(queue.device()).map(drop),
        |queue| Queue::new(queue.context(), queue.device()).map(drop),
        |queue| sampler(queue).map(drop),
    ];
    makers.into_iter().for_each(|make| beside_dying_server(|_| Ok(make)));
    beside_dying_server(|queue| {
        let program = queue.context().build(ENDLESS)?;
        Ok(move |_: &Queue| program.kernel("endless").map(drop))
    });
    beside_dying_server(|queue| {
        let object = Program::builder(queue.context()).source(ENDLESS).compile()?;
        Ok(move |queue: &Queue| Program::builder(queue.context()).link(&object).build().map(drop))
    });
}

#[test]
fn a_drop_returns_when_the_server_ends_meanwhile() {
    require_remote!();
    fn drop_of<T>(make: fn(&Queue) -> cl::Result<T>) {
        beside_dying_server(|queue| {
            let object = make(queue)?;
            Ok(|_: &Queue| {
                drop(object);
                Ok(())
            })
        });
    }
    drop_of(|queue| Context::new(queue.device()));
    drop_of(|queue| Queue::new(queue.context(), queue.device()));
    drop_of(|queue| queue.context().build(ENDLESS)?.kernel("endless"));
    drop_of(|queue| queue.zeros::<u8>(9));
    drop_of(sampler);
}

fn sampler(queue: &Queue) -> cl::Result<cl::Sampler> {
    queue.context().sampler(AddressingMode::NONE, FilterMode::NEAREST)
}

#[test]
fn a_build_fails_when_its_server_is_killed() {
    require_remote!();
    Child::new().limit(Duration::from_secs(30)).run(|| {
        let context = Context::new(&Device::all()?[0])?;
        // Each macro doubles the one before, so the server is still compiling when it is killed.
        let macros: String = (1..=20).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
        let source =
            format!("#define M0 x[*x] += 1;\n{macros} kernel void slow(global int *x) {{ M20 }}");
        thread::spawn(|| {
            thread::sleep(Duration::from_millis(500));
            Servers::of_this_process().kill(0);
        });
        assert_error(context.build(&source), ErrorKind::CommandFailed, &["is lost"]);
        Ok(())
    });
}

#[test]
fn a_local_device_beside_a_remote_one_compiles_deeply_nested_code() {
    require_remote!();
    Child::new().env("POCL_KERNEL_CACHE", "0").run(|| {
        // SAFETY: no other thread of this process reads the environment yet.
        unsafe { std::env::set_var("POCL_DEVICES", "cpu remote") };
        let devices = Device::all()?;
        assert_eq!(devices.len(), 2);
        let cases: String =
            (0..1500).map(|i| format!("if (*x == {i}) x[1] = {i}; else\n")).collect();
        let source = format!("kernel void deep(global int *x) {{ {cases} x[1] = 0; }}");
        Context::builder(&devices).build()?.build(&source)?.kernel("deep").map(drop)
    });
}

#[test]
fn an_exit_handler_that_runs_after_ours_can_make_objects() {
    static CONTEXT: OnceLock<Context> = OnceLock::new();
    extern "C" fn make_queue() {
        let context = CONTEXT.get().unwrap();
        // A panic here aborts the process.
        Queue::new(context, &context.devices()[0]).unwrap();
    }
    require_remote!();
    Child::new().run(|| {
        let device = Device::auto()?;
        // SAFETY: it runs after the handler that the first context registers, and before the driver's.
        assert_eq!(unsafe { libc::atexit(make_queue) }, 0);
        CONTEXT.set(Context::new(&device)?).unwrap();
        Ok(())
    });
}
