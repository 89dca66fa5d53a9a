//! Every getter gets short, long, empty, unterminated, non-UTF-8 and unknown replies.

use std::{
    fmt::Debug,
    sync::{Arc, Mutex},
};

use cl::{
    ErrorKind, Extension, Image, Program,
    enums::{AddressingMode, FilterMode},
    pixel::Rgba,
    sys,
};
use cl_tests::{
    queue, rng,
    shim::{self, Reply, Shim},
    supported,
};

const RANDOM_REPLIES: usize = 40;

/// Results that are read through a pointer in the reply. Nothing can tell a wild pointer from a
/// good one, so these get only zeros.
const FOLLOW_POINTERS: &[&str] =
    &["Platform", "Device", "Context", "Queue", "DeviceQueue", "Program", "Kernel", "strings"];

/// Gives getters odd replies, and checks what they make of them.
struct Checker {
    shim: Shim,
    rng: fastrand::Rng,
    /// The query under test, and its reply.
    current: Arc<Mutex<Option<(u32, Reply)>>>,
}

impl Checker {
    /// Reports the latest version and every extension, so that no getter stops at its gate.
    fn new(shim: &Shim) -> Self {
        shim.pose_as(3, 1);
        shim.reply(sys::CL_DEVICE_MAX_NUM_SUB_GROUPS, 1u32.to_ne_bytes());
        for extension in Extension::ALL {
            shim.add_extension(extension.name(), [1, 0, 0]);
        }
        let current = Arc::new(Mutex::new(None::<(u32, Reply)>));
        let shared = current.clone();
        shim.answer_queries(move |call, driver| {
            let current = shared.lock().unwrap().clone();
            current
                .filter(|(query, _)| call.arg("param_name") == u64::from(*query))
                .map_or_else(driver, |(_, reply)| reply)
        });
        Self { shim: *shim, rng: rng(), current }
    }

    /// `reading` is the getter's result type, or the name of its special reader.
    fn getter<T: Debug>(
        &mut self,
        name: &str,
        query: u32,
        reading: &str,
        get: impl Fn() -> cl::Result<T>,
    ) {
        self.check(name, query, reading, &|| get().map(|value| format!("{value:?}")));
    }

    fn check(
        &mut self,
        name: &str,
        query: u32,
        reading: &str,
        get: &dyn Fn() -> cl::Result<String>,
    ) {
        // Only the last line shows if a getter panics or crashes.
        println!("{name}");
        let ask = |reply: Reply| {
            *self.current.lock().unwrap() = Some((query, reply));
            get()
        };
        let error = ask(Err(sys::CL_OUT_OF_RESOURCES)).expect_err(name);
        assert_eq!(error.code(), Some(cl::ErrorCode::OUT_OF_RESOURCES), "{name}: {error}");
        assert!(error.to_string().contains(name), "{name}: {error}");

        let mut words = reading.split(|c: char| !c.is_alphanumeric());
        let only_zeros = words.any(|word| FOLLOW_POINTERS.contains(&word));
        for mut bytes in replies(&mut self.rng) {
            if only_zeros {
                bytes.fill(0);
            }
            let result = ask(Ok(bytes.clone()));
            let context = format!("{name} gave {result:?} for {bytes:?}");
            match (result, expected(reading, &bytes)) {
                (Ok(value), Some(expected)) => assert_eq!(Some(value), expected, "{context}"),
                (Ok(value), None) => {
                    assert!(reading != "Vec<String>" || !value.contains("\\0\""), "{context}")
                }
                (Err(_), Some(Some(_))) => panic!("{context}"),
                (Err(error), _) => assert_eq!(error.kind(), ErrorKind::Driver, "{context}"),
            }
        }
        *self.current.lock().unwrap() = None;
        assert_eq!(self.shim.take_misuses(), [""; 0], "{name}");
    }
}

fn replies(rng: &mut fastrand::Rng) -> Vec<Vec<u8>> {
    let texts: [&[u8]; 5] =
        [b"\0", b"unterminated", b"several\0\0\0", b"\xff\xfe bad\xc3\0", b"a\0b\0"];
    let sizes = [0, 1, 3, 4, 5, 8, 12, 16, 24, 68, 136, 4096];
    let mut replies: Vec<_> = texts.map(Vec::from).into();
    replies.extend(sizes.iter().flat_map(|&size| [vec![0; size], vec![0xFF; size]]));
    replies.extend([7u32.to_ne_bytes().into(), 7u64.to_ne_bytes().into()]);
    for _ in 0..RANDOM_REPLIES {
        let size = if rng.bool() { sizes[rng.usize(..sizes.len() - 1)] } else { rng.usize(..200) };
        replies.push((0..size).map(|_| rng.u8(..)).collect());
    }
    replies
}

/// For the plain types: the one right value, or `Some(None)` if only an error is right.
fn expected(reading: &str, bytes: &[u8]) -> Option<Option<String>> {
    // Drivers disagree on whether an integer has 4 bytes or 8.
    let integer = match bytes.len() {
        4 => Some(u32::from_ne_bytes(bytes.try_into().unwrap()).into()),
        8 => Some(u64::from_ne_bytes(bytes.try_into().unwrap())),
        _ => None,
    };
    let narrow = integer.and_then(|integer| u32::try_from(integer).ok());
    Some(match reading {
        "u64" | "usize" => integer.map(|integer: u64| integer.to_string()),
        "u32" => narrow.map(|integer| integer.to_string()),
        "bool" => narrow.map(|integer| (integer != 0).to_string()),
        "String" => {
            let text = bytes.split(|&byte| byte == 0).next().unwrap();
            Some(format!("{:?}", String::from_utf8_lossy(text)))
        }
        "Vec<u8>" => Some(format!("{bytes:?}")),
        "Vec<usize>" => {
            let (items, rest) = bytes.as_chunks();
            let items: Vec<_> = items.iter().copied().map(usize::from_ne_bytes).collect();
            rest.is_empty().then(|| format!("{items:?}"))
        }
        _ => return None,
    })
}

#[test]
fn platforms_and_devices() {
    shim::run(|shim| {
        let mut checker = Checker::new(shim);
        let device = cl::Device::auto()?;
        clGetPlatformInfo!(checker, device.platform());
        clGetDeviceInfo!(checker, device);
        Ok(())
    });
}

#[test]
fn contexts_queues_events_and_memory() {
    shim::run(|shim| {
        let mut checker = Checker::new(shim);
        let queue = queue();
        let (buffer, event) = (queue.upload(&[1u8; 4])?, queue.marker()?);
        queue.finish()?;
        clGetContextInfo!(checker, queue.context());
        clGetCommandQueueInfo!(checker, queue);
        clGetMemObjectInfo!(checker, buffer);
        clGetGLTextureInfo!(checker, buffer);
        clGetEventInfo!(checker, event);
        Ok(())
    });
}

#[test]
fn programs_and_kernels() {
    shim::run(|shim| {
        let mut checker = Checker::new(shim);
        let queue = queue();
        let builder = Program::builder(queue.context()).standard(cl::Version::V1_2);
        let program = builder.source("kernel void nothing(int x) {}").build()?;
        let (kernel, device) = (program.kernel("nothing")?, queue.device());
        clGetProgramInfo!(checker, program);
        clGetProgramBuildInfo!(checker, program, device);
        clGetKernelInfo!(checker, kernel);
        clGetKernelWorkGroupInfo!(checker, kernel, device);
        clGetKernelSubGroupInfo!(checker, kernel, device);
        Ok(())
    });
}

#[test]
fn images_and_samplers() {
    shim::run(|shim| {
        let mut checker = Checker::new(shim);
        let queue = queue();
        let image = supported!(Image::<Rgba<f32>>::builder(&queue, [2, 2]).upload(&[[0.0; 4]; 4]));
        let sampler = queue.context().sampler(AddressingMode::CLAMP, FilterMode::NEAREST)?;
        clGetImageInfo!(checker, image);
        clGetSamplerInfo!(checker, sampler);
        Ok(())
    });
}

#[test]
fn pipes() {
    shim::run(|shim| {
        let mut checker = Checker::new(shim);
        let pipe = supported!(queue().context().pipe::<u32>(4));
        clGetPipeInfo!(checker, pipe);
        Ok(())
    });
}

#[test]
#[cfg(unix)]
fn semaphores_and_usm_pointers() {
    shim::run(|shim| {
        crate::external::offer_semaphores(*shim);
        let mut checker = Checker::new(shim);
        let queue = queue();
        let semaphore = cl::Semaphore::new(queue.context(), queue.device())?;
        clGetSemaphoreInfoKHR!(checker, semaphore);
        clGetMemAllocInfoINTEL!(checker, cl::usm::UsmPointer::new(queue.context(), &0));
        Ok(())
    });
}
