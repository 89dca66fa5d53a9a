//! Sharing with OpenGL. No driver here has it, so the shim stands in, with a real buffer or image
//! for each object of OpenGL's.

use std::{
    collections::HashMap,
    ptr,
    sync::{Arc, Mutex},
};

use cl::{
    ErrorKind, KernelAccess, enums::GlObjectType, gl::GlContext, pixel::Rgba8, prelude::*, sys,
};
use cl_tests::{
    assert_error,
    shim::{self, Shim, functions},
};

pub const GL_TEXTURE_2D: u32 = 0x0DE1;
const RW: KernelAccess = KernelAccess::ReadWrite;

#[derive(Default)]
pub struct FakeGl {
    /// The kind and name of each shared object, by its handle.
    objects: HashMap<usize, (u32, u32)>,
    /// The properties of the last context, and each acquire and release with its objects' names.
    properties: Vec<isize>,
    log: Vec<(&'static str, Vec<u32>)>,
    refuses_once: bool,
}

/// Each object holds 16 bytes, which are all its name.
pub fn pose(shim: &Shim) -> Arc<Mutex<FakeGl>> {
    shim.add_extension("cl_khr_gl_sharing", [1, 0, 0]);
    let (shim, fake) = (*shim, Arc::new(Mutex::new(FakeGl::default())));

    let gl = fake.clone();
    let create = move |context, flags, kind, name: u32, status| {
        let (mut data, flags) = ([name as u8; 16], flags | sys::CL_MEM_COPY_HOST_PTR);
        let (data, order) = (data.as_mut_ptr().cast(), sys::CL_RGBA);
        let format = sys::cl_image_format {
            image_channel_order: order,
            image_channel_data_type: sys::CL_UNORM_INT8,
        };
        // SAFETY: the arguments are the caller's, `data` is large enough, and zeros are a valid shape.
        let object = shim.unseen(|| unsafe {
            let image_type = sys::CL_MEM_OBJECT_IMAGE2D;
            let shape = sys::cl_image_desc {
                image_type,
                image_width: 2,
                image_height: 2,
                ..std::mem::zeroed()
            };
            match kind {
                sys::CL_GL_OBJECT_BUFFER => sys::clCreateBuffer(context, flags, 16, data, status),
                _ => sys::clCreateImage(context, flags, &format, &shape, data, status),
            }
        });
        gl.lock().unwrap().objects.insert(object.addr(), (kind, name));
        object
    };
    let (buffer, texture) = (create.clone(), create.clone());
    shim.replace(move |c: functions::clCreateFromGLBuffer| {
        buffer(c.context, c.flags, sys::CL_GL_OBJECT_BUFFER, c.bufobj, c.errcode_ret)
    });
    shim.replace(move |c: functions::clCreateFromGLTexture| {
        assert_eq!((c.target, c.miplevel), (GL_TEXTURE_2D, 1));
        texture(c.context, c.flags, sys::CL_GL_OBJECT_TEXTURE2D, c.texture, c.errcode_ret)
    });
    shim.replace(move |c: functions::clCreateFromGLRenderbuffer| {
        create(c.context, c.flags, sys::CL_GL_OBJECT_RENDERBUFFER, c.renderbuffer, c.errcode_ret)
    });

    let gl = fake.clone();
    shim.replace(move |c: functions::clGetGLObjectInfo| {
        let found = gl.lock().unwrap().objects.get(&c.memobj.addr()).copied();
        let Some(found) = found else { return sys::CL_INVALID_GL_OBJECT };
        // SAFETY: `cl` passes a place for each.
        unsafe { (*c.gl_object_type, *c.gl_object_name) = found };
        sys::CL_SUCCESS
    });

    macro_rules! handover {
        ($function:ident, $verb:literal) => {
            let gl = fake.clone();
            // SAFETY: the arguments are the caller's.
            shim.replace(move |c: functions::$function| unsafe {
                let objects = std::slice::from_raw_parts(c.mem_objects, c.num_objects as usize);
                let mut gl = gl.lock().unwrap();
                if std::mem::take(&mut gl.refuses_once) {
                    return sys::CL_INVALID_OPERATION;
                }
                let mut names: Vec<_> = objects.iter().map(|o| gl.objects[&o.addr()].1).collect();
                names.sort_unstable();
                gl.log.push(($verb, names));
                let (count, waits) = (c.num_events_in_wait_list, c.event_wait_list);
                shim.unseen(|| {
                    sys::clEnqueueMarkerWithWaitList(c.command_queue, count, waits, c.event)
                })
            });
        };
    }
    handover!(clEnqueueAcquireGLObjects, "acquire");
    handover!(clEnqueueReleaseGLObjects, "release");

    let gl = fake.clone();
    // SAFETY: the list ends in zero. The real driver gets the call without it.
    shim.replace(move |c: functions::clCreateContext| unsafe {
        let list = (0..).map(|i| *c.properties.add(i)).take_while(|&word| word != 0);
        gl.lock().unwrap().properties = list.collect();
        let (none, status) = (ptr::null_mut(), c.errcode_ret);
        shim.unseen(|| {
            sys::clCreateContext(ptr::null(), c.num_devices, c.devices, None, none, status)
        })
    });
    fake
}

fn handle(number: usize) -> *mut std::ffi::c_void {
    ptr::without_provenance_mut(number)
}

pub fn shared_queue() -> cl::Result<Queue> {
    let device = Device::auto()?;
    // SAFETY: the stand-in never looks at the handles.
    let gl = unsafe { GlContext::egl(handle(1), handle(2)) };
    Queue::new(&Context::builder([&device]).share_gl(&gl).build()?, &device)
}

#[test]
fn each_window_system_passes_its_properties() {
    shim::run(|shim| {
        let (fake, device) = (pose(shim), Device::auto()?);
        let (one, two, context) = (handle(1), handle(2), sys::CL_GL_CONTEXT_KHR);
        // SAFETY: the stand-in never looks at the handles.
        let cases = unsafe {
            [
                (GlContext::glx(one, two), vec![context, 1, sys::CL_GLX_DISPLAY_KHR as _, 2]),
                (GlContext::egl(one, two), vec![context, 1, sys::CL_EGL_DISPLAY_KHR as _, 2]),
                (GlContext::wgl(one, two), vec![context, 1, sys::CL_WGL_HDC_KHR as _, 2]),
                (GlContext::cgl(one), vec![sys::CL_CGL_SHAREGROUP_KHR as _, 1]),
            ]
        };
        let platform = device.platform();
        for (gl, mut expected) in cases {
            Context::builder([&device]).share_gl(&gl).build()?;
            expected.extend([sys::CL_CONTEXT_PLATFORM, platform.as_raw() as isize]);
            assert_eq!(fake.lock().unwrap().properties, expected);

            shim.reply(sys::CL_DEVICES_FOR_GL_CONTEXT_KHR, device.as_raw().addr().to_ne_bytes());
            shim.reply(sys::CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, []);
            assert_eq!(gl.devices(platform)?, std::slice::from_ref(&device));
            assert_eq!(gl.current_device(platform)?, None);
        }
        Ok(())
    });
}

#[test]
fn shared_objects_work_only_while_acquired() {
    shim::run(|shim| {
        let (fake, queue) = (pose(shim), shared_queue()?);
        let context = queue.context();
        // SAFETY: the stand-in has these objects, and never uses them itself.
        let (mut buffer, texture, target) = unsafe {
            let texture = context.gl_texture(GL_TEXTURE_2D, 2, 1, KernelAccess::ReadOnly)?;
            (context.gl_buffer::<[u8; 4]>(1, RW)?, texture, context.gl_renderbuffer(3, RW)?)
        };
        let described = target.gl_object()?;
        assert_eq!((described.kind, described.name), (GlObjectType::RENDERBUFFER, 3));
        shim.reply(sys::CL_GL_TEXTURE_TARGET, GL_TEXTURE_2D.to_ne_bytes());
        assert_eq!(texture.gl_texture_target()?, GL_TEXTURE_2D);
        let texture = texture.cast::<Rgba8>()?;
        let kernel = context.build("kernel void k(global uchar4 *x) {}")?.kernel("k")?;
        let mut recording = queue.record();
        recording.add(cmd::copy_from_image(&texture, &mut buffer))?;
        let commands = recording.finish_emulated()?;

        for _ in 0..2 {
            let refused = |result| assert_error(result, ErrorKind::InUse, &["not acquired"]);
            refused(queue.fill(&mut buffer, [0; 4]));
            refused(queue.map(&buffer).map(drop));
            refused(queue.download_image(&target).map(drop));
            refused(queue.submit(cmd::release_gl(&[&buffer])));
            // SAFETY: the kernel does nothing, and the recording has none.
            unsafe {
                refused(queue.launch(&kernel, 1, (&buffer,)));
                refused(queue.replay(&commands));
            }
            let acquired = queue.acquire_gl(&[&buffer, &texture, &target, &buffer])?;
            assert_error(queue.acquire_gl(&[&buffer]), ErrorKind::InUse, &["already"]);
            assert_eq!(queue.download_image(&target)?, [3; 16]);
            // SAFETY: the recording has no kernel.
            unsafe { queue.replay(&commands) }?;
            assert_eq!(queue.download(&buffer)?, [[2; 4]; 4]);
            drop(acquired);
        }
        let round = [("acquire", vec![1, 2, 3]), ("release", vec![1, 2, 3])];
        assert_eq!(fake.lock().unwrap().log, [round.clone(), round].concat());
        Ok(())
    });
}

#[test]
fn a_release_waits_for_the_work_of_another_queue() {
    shim::run(|shim| {
        let (_fake, queue) = (pose(shim), shared_queue()?);
        let other = Queue::new(queue.context(), queue.device())?;
        // SAFETY: the stand-in has this object, and never uses it itself.
        let mut buffer = unsafe { queue.context().gl_buffer::<u32>(1, RW) }?;
        let mut stream = queue.stream();
        stream.then(cmd::acquire_gl(&[&buffer]))?;
        other.fill(&mut buffer, 5)?;
        let (released, calls) = shim.record(|| stream.then(cmd::release_gl(&[&buffer])));
        let release = calls.iter().find(|call| call.name() == "clEnqueueReleaseGLObjects");
        assert_eq!(release.unwrap().arg("num_events_in_wait_list"), 1);
        released?.wait()?;
        let acquired = queue.acquire_gl(&[&buffer])?;
        assert_eq!(queue.download(&buffer)?, [5; 4]);
        acquired.release()
    });
}

#[test]
fn a_refused_handover_changes_nothing() {
    shim::run(|shim| {
        let (fake, queue) = (pose(shim), shared_queue()?);
        // SAFETY: the stand-in has this object, and never uses it itself.
        let (shared, plain) =
            (unsafe { queue.context().gl_buffer::<u8>(1, RW) }?, queue.zeros::<u8>(4)?);
        assert_error(
            queue.acquire_gl(&[&shared, &plain]),
            ErrorKind::InvalidInput,
            &["not shared"],
        );
        assert_error(
            queue.submit(cmd::release_gl(&[&plain])),
            ErrorKind::InvalidInput,
            &["not shared"],
        );
        fake.lock().unwrap().refuses_once = true;
        assert_error(queue.acquire_gl(&[&shared]), ErrorKind::Driver, &[]);
        assert_error(queue.download(&shared), ErrorKind::InUse, &["not acquired"]);

        queue.submit(cmd::acquire_gl(&[&shared]))?;
        let map = queue.map(&shared)?;
        assert_error(queue.submit(cmd::release_gl(&[&shared])), ErrorKind::InUse, &["view"]);
        assert_eq!((&map[..], queue.download(&plain)?), (&[1; 16][..], vec![0; 4]));
        drop(map);
        queue.submit(cmd::release_gl(&[&shared]))
    });
}
