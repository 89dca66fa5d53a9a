//! Safe programs that try to misbehave.

use std::{
    cell::Cell,
    mem::forget,
    ops::{Bound, RangeBounds},
    sync::mpsc,
    thread,
    time::Duration,
};

use cl::{
    ErrorCode, ErrorKind, KernelAccess, UserEvent, View, ViewMut,
    enums::MemObjectType,
    image::ImageFormat,
    pixel::{Pixel, Rgba, Rgba8},
    prelude::*,
};
use cl_tests::{Child, Driver, assert_error, queue, require, supported, under_wine};

/// Memory that is a different buffer each time that it is asked, and lies about its length.
struct Fickle {
    buffers: [Buffer<u32>; 2],
    asked: Cell<usize>,
}

impl Fickle {
    fn next(&self) -> usize {
        self.asked.replace(self.asked.get() + 1) % 2
    }
}

impl DeviceSlice for Fickle {
    type Element = u32;

    fn as_view(&self) -> View<'_, u32> {
        self.buffers[self.next()].as_view()
    }

    fn len(&self) -> usize {
        usize::MAX
    }
}

impl DeviceSliceMut for Fickle {
    fn as_view_mut(&mut self) -> ViewMut<'_, u32> {
        self.buffers[self.next()].as_view_mut()
    }
}

#[test]
fn memory_that_answers_differently_each_time_is_asked_once() -> cl::Result<()> {
    let queue = queue();
    let buffers = [queue.upload(&[1])?, queue.upload(&[2; 4096])?];
    let mut fickle = Fickle { buffers, asked: Cell::new(0) };
    let mut other = queue.zeros::<u32>(1)?;
    let mut first = |attempt: &mut dyn FnMut(&mut Fickle) -> cl::Result<Vec<u32>>| {
        fickle.asked.set(0);
        let seen = attempt(&mut fickle).unwrap();
        assert_eq!((seen, fickle.asked.get()), (vec![1], 1));
    };
    first(&mut |memory| queue.download(memory));
    first(&mut |memory| queue.enqueue(cmd::download(memory))?.wait());
    first(&mut |memory| queue.download(&queue.duplicate(memory)?));
    first(&mut |memory| Ok(queue.map(memory)?.to_vec()));
    first(&mut |memory| Ok(queue.map_mut(memory)?.to_vec()));
    first(&mut |memory| queue.enqueue(cmd::read_rect(memory, 1, vec![0]))?.wait());
    first(&mut |memory| queue.enqueue(cmd::write(memory, vec![1]))?.wait());
    first(&mut |memory| queue.fill(memory, 1).map(|()| vec![1]));
    first(&mut |memory| queue.copy(memory, &mut other).and_then(|()| queue.download(&other)));
    first(&mut |memory| queue.download(&memory.split_at_mut(1)?.0));
    assert_eq!(queue.download(&fickle.buffers[1])?, [2; 4096]);
    Ok(())
}

#[test]
fn a_range_that_grows_once_it_is_checked_stays_in_bounds() -> cl::Result<()> {
    struct Growing(Cell<&'static usize>);
    impl RangeBounds<usize> for Growing {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Excluded(self.0.replace(&usize::MAX))
        }
    }
    let (queue, growing) = (queue(), || Growing(Cell::new(&2)));
    assert_eq!(queue.download(&queue.upload(&[1, 2, 3])?.slice(growing())?)?, [1, 2]);
    let mut pinned = cl::Pinned::<i32>::zeros(queue.context(), 3)?;
    queue.submit(cmd::read(&queue.upload(&[7, 8])?, pinned.slice_mut(growing())?))?;
    assert_eq!(*pinned.host()?, [7, 8, 0]);
    Ok(())
}

#[test]
fn elements_and_pixels_without_bytes_are_refused() -> cl::Result<()> {
    struct Nothing;
    impl Pixel for Nothing {
        type Data = ();
        type Color = [f32; 4];
        const FORMAT: ImageFormat = Rgba8::FORMAT;
    }
    let (queue, invalid) = (queue(), ErrorKind::InvalidInput);
    assert_error(queue.upload(&[(); 9]), invalid, &["no bytes"]);
    assert_error(queue.zeros::<u8>(0)?.cast::<()>(), invalid, &["no bytes"]);
    assert_error(queue.zeros::<u8>(4)?.as_view().cast::<[u8; 0]>(), invalid, &["no bytes"]);
    assert_error(cl::Pinned::<()>::zeros(queue.context(), 9), invalid, &["no bytes"]);
    assert_error(cl::svm::CoarseSvm::<()>::zeros(&queue, 9), invalid, &["no bytes"]);
    assert_error(queue.context().pipe::<()>(9), invalid, &["no bytes"]);
    assert_error(Image::<Nothing>::builder(&queue, 9).upload(&[(); 9]), invalid, &["take 0"]);
    assert_error(
        Image::<Rgba8>::builder(&queue, 9).zeros()?.cast::<Nothing>(),
        invalid,
        &["take 0"],
    );
    Ok(())
}

#[test]
fn a_forgotten_command_recording_or_pending_map_frees_and_shares_nothing() -> cl::Result<()> {
    let queue = queue();
    let [mut unmapped, mut pending, mut recorded] = [(); 3].map(|()| queue.upload(&[1u8]).unwrap());
    forget(cmd::unmap(queue.map_mut(&mut unmapped)?));
    forget(queue.enqueue(cmd::map_mut(&mut pending))?);
    for buffer in [&mut unmapped, &mut pending] {
        assert_error(queue.download(buffer), ErrorKind::InUse, &["writing"]);
        assert_error(queue.migrate(&mut *buffer), ErrorKind::InUse, &["writing"]);
        assert_error(queue.map(buffer), ErrorKind::InUse, &["writing"]);
    }
    let mut recording = queue.record();
    recording.add(cmd::fill(&mut recorded, 2))?;
    forget(recording);
    assert_eq!(queue.download(&recorded)?, [1]);
    drop((unmapped, pending, recorded));
    assert_eq!(queue.context().pooled_bytes(), 0);
    Ok(())
}

#[test]
fn the_shape_of_an_image_over_a_buffer_makes_no_image_without_one() -> cl::Result<()> {
    let queue = queue();
    let shape = supported!(Image::<Rgba<u32>>::builder(&queue, 4).over(queue.zeros(4)?)).shape();
    let builder = Image::<Rgba<u32>>::builder(&queue, shape);
    assert_error(builder.zeros(), ErrorKind::InvalidInput, &["`over`"]);
    assert_error(builder.upload(&[[1; 4]; 4]), ErrorKind::InvalidInput, &["`over`"]);
    assert_eq!(queue.download_image(&builder.over(queue.filled([1; 4], 4)?)?)?, [[1; 4]; 4]);
    Ok(())
}

#[test]
fn an_image_over_a_buffer_does_not_keep_its_failed_context_alive() -> cl::Result<()> {
    require!(Driver::current() != Driver::Pocl6, "it leaks the context of such an image, in C too");
    let (queue, (sender, destroyed)) = (queue(), mpsc::channel());
    let image = supported!(Image::<Rgba<u32>>::builder(&queue, 4).over(queue.zeros(4)?));
    supported!(queue.context().on_destroyed(move || sender.send(()).unwrap()));
    queue.finish()?;
    let failing = UserEvent::new(queue.context())?;
    // SAFETY: nothing is released before it ends. Its handle counts as a waiter.
    _ = unsafe { failing.as_event() }.as_raw();
    failing.fail(ErrorCode::OUT_OF_RESOURCES)?;
    assert!(queue.context().failure().is_some());
    drop((image, queue));
    destroyed.recv_timeout(Duration::from_secs(10)).unwrap();
    Ok(())
}

#[test]
fn formats_are_listed_only_for_kinds_of_images() {
    let context = queue().context().clone();
    let unknown = [0, 0x10FF, u32::MAX].map(MemObjectType::from_raw);
    for kind in [MemObjectType::BUFFER, MemObjectType::PIPE].into_iter().chain(unknown) {
        let formats = context.image_formats(kind, KernelAccess::ReadOnly);
        assert_error(formats, ErrorKind::InvalidInput, &["kind of image"]);
    }
}

#[test]
fn any_object_can_be_asked_any_number() {
    require!(!under_wine(), "Wine crashes if asked for the size of one query's reply");
    Child::new().env("OPENCL_CACHE", "off").run(|| {
        let queue = queue();
        let (context, device) = (queue.context(), queue.device());
        let program = context.build(CLEAR)?;
        let (kernel, event) = (program.kernel("clear")?, queue.marker()?);
        let (buffer, image) =
            (queue.zeros::<u8>(1)?, Image::<Rgba8>::builder(&queue, [1, 1]).zeros()?);
        let sampler =
            context.sampler(cl::enums::AddressingMode::NONE, cl::enums::FilterMode::NEAREST)?;
        let getters: [&dyn Fn(u32) -> cl::Result<Vec<u8>>; 14] = [
            &|name| device.platform().info_bytes(name),
            &|name| device.info_bytes(name),
            &|name| context.info_bytes(name),
            &|name| queue.info_bytes(name),
            &|name| program.info_bytes(name),
            &|name| program.build_info_bytes(device, name),
            &|name| kernel.info_bytes(name),
            &|name| kernel.work_group_info_bytes(device, name),
            &|name| kernel.arg_info_bytes(u32::MAX, name).or(kernel.arg_info_bytes(0, name)),
            &|name| event.profiling_info_bytes(name).or(event.info_bytes(name)),
            &|name| buffer.info_bytes(name),
            &|name| image.info_bytes(name),
            &|name| image.image_info_bytes(name),
            &|name| sampler.info_bytes(name),
        ];
        for (index, get) in getters.iter().enumerate() {
            let names = (0x900..0x1300).chain(0x2000..0x2100).chain(0x4000..0x4300);
            let answered = names.chain([0, u32::MAX]).filter(|&name| get(name).is_ok()).count();
            assert!(answered > 0, "getter {index} knows no query");
        }
        Ok(())
    });
}

const CLEAR: &str = "kernel void clear(global int *x) { *x = 0; }";

#[test]
fn options_that_would_crash_a_driver_are_refused() {
    let queue = queue();
    let builder = || Program::builder(queue.context()).source(CLEAR);
    let mut cases = vec![
        ("-I", "a value"),
        ("-w -D \n", "a value"),
        ("-DX=\"a", "quote"),
        (r#"-DX=\"a""#, "quote"),
    ];
    if matches!(
        Driver::current(),
        Driver::Rusticl | Driver::Oclgrind | Driver::Pocl3 | Driver::Pocl6
    ) {
        cases.extend([("-w stray", "stray"), ("-", "no option"), ("-DX=\"a b\"", "no option")]);
    }
    for (option, why) in cases {
        assert_error(builder().option(option).build(), ErrorKind::InvalidInput, &[why]);
        assert_error(builder().link_option(option).build(), ErrorKind::InvalidInput, &[why]);
    }
    assert!(builder().option("-D").option("X=1").build().is_ok());
}

#[test]
fn an_embedded_header_may_have_any_name() -> cl::Result<()> {
    let queue = queue();
    let names = [&"a".repeat(5000), "../up.h", "./here.h", "in/a/folder.h", "in/a", "open/"];
    let mut builder = Program::builder(queue.context());
    for (index, name) in names.into_iter().enumerate() {
        builder = builder.header(name, CLEAR.replace("clear", &format!("clear{index}")));
        builder = builder.source(format!("#include \"{name}\""));
    }
    assert_eq!(builder.build()?.kernel_names()?.len(), names.len());
    Ok(())
}

#[test]
fn an_object_is_not_linked_twice() -> cl::Result<()> {
    require!(!under_wine(), "Wine has no linker");
    let queue = queue();
    let object = Program::builder(queue.context()).source(CLEAR).compile()?;
    let twice = Program::builder(queue.context()).link(&object).link(&object.clone()).build();
    assert_error(twice, ErrorKind::InvalidInput, &["twice"]);
    Ok(())
}

#[test]
fn a_replay_over_thousands_of_buffers_needs_no_deep_stack() -> cl::Result<()> {
    require!(Driver::current() != Driver::Oclgrind, "it needs a deep stack itself");
    require!(Driver::current() != Driver::Remote, "it has no room for so many buffers");
    let queue = queue();
    let mut buffers = (0..4000).map(|_| queue.zeros::<u8>(1)).collect::<cl::Result<Vec<_>>>()?;
    let mut recording = queue.record();
    for buffer in &mut buffers {
        recording.add(cmd::fill(buffer, 7))?;
    }
    let commands = recording.finish_emulated()?;
    // SAFETY: it has no launch.
    let replay_twice = || (0..2).try_for_each(|_| unsafe { queue.replay(&commands) });
    let small = thread::Builder::new().stack_size(256 << 10);
    thread::scope(|scope| small.spawn_scoped(scope, replay_twice).unwrap().join().unwrap())?;
    assert_eq!(queue.download(&buffers[3999])?, [7]);
    Ok(())
}

#[test]
fn a_suggested_local_size_is_safe_with_a_number_for_a_hidden_sampler() {
    const SOURCE: &str = "typedef sampler_t Filter;
    kernel void peek(read_only image2d_t image, Filter filter, global float4 *out) {
        *out = read_imagef(image, filter, (int2)(0));
    }";
    Child::new().run(|| {
        let queue = queue();
        let kernel = queue.context().build(SOURCE)?.kernel("peek")?;
        let (image, mut out) =
            (Image::<Rgba8>::builder(&queue, [1, 1]).zeros()?, queue.zeros::<f32>(4)?);
        match kernel.suggest_local_size(&queue, 8, (&image, 0x1230u64, &mut out)) {
            Ok(range) => assert!(8usize.is_multiple_of(range.local_size().unwrap()[0])),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Argument, "{error}"),
        }
        Ok(())
    });
}
