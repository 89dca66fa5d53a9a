//! Finding the library, its platforms and their functions.

use std::{
    ffi::CStr,
    fs,
    os::unix::fs::symlink,
    ptr::{self, null_mut},
    sync::Barrier,
    thread,
};

use cl::{
    Device, ErrorKind, Platform, Queue, Version,
    enums::{AddressingMode, FilterMode},
    sys,
};
use cl_tests::{
    Child, assert_error, device, queue,
    shim::{self, Setup, Shim, TypedCall, functions},
    supported,
};

const NAMES: [&str; 2] = ["libOpenCL.so.1", "libOpenCL.so"];

/// Runs `body` where the library has only these of its usual names.
fn with_library_named(names: &[&str], body: impl FnOnce() -> cl::Result<()>) {
    let folder = (!Child::is_this_process()).then(|| tempfile::tempdir().unwrap());
    let mut child = Child::new().env_remove("OPENCL_LIBRARY");
    if let Some(folder) = folder.as_ref().map(|folder| folder.path()) {
        sys::load().unwrap();
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        let loader = maps.split_whitespace().find(|word| word.contains("/libOpenCL.so")).unwrap();
        for name in NAMES {
            // An empty file ends the search for its name, and so hides the system's library.
            let path = folder.join(name);
            if names.contains(&name) { symlink(loader, path) } else { fs::write(path, "") }
                .unwrap();
        }
        let others = std::env::var("LD_LIBRARY_PATH").unwrap_or_default();
        child = child.env("LD_LIBRARY_PATH", format!("{}:{others}", folder.display()));
    }
    child.run(body);
}

fn run_a_kernel() -> cl::Result<()> {
    let queue = Queue::auto()?;
    let source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";
    let kernel = queue.context().build(source)?.kernel("twice")?;
    let mut numbers = queue.upload(&[1, 2, 3])?;
    // SAFETY: one work-item for each element.
    unsafe { queue.launch(&kernel, 3, (&mut numbers,))? };
    assert_eq!(queue.download(&numbers)?, [2, 4, 6]);
    Ok(())
}

/// Lists a made-up platform first. It describes itself as the real one does, and asking for its
/// devices gives `status`. Returns its handle.
fn add_platform(shim: &Shim, status: sys::cl_int) -> usize {
    const MADE_UP: usize = 0x1000;
    let mut platforms = [null_mut(); 8];
    // SAFETY: there is room for 7 after the first.
    unsafe { sys::clGetPlatformIDs(7, &raw mut platforms[1], null_mut()) };
    let real = platforms.into_iter().map(|platform| platform as usize).filter(|&id| id != 0);
    let all: Vec<_> = [MADE_UP].into_iter().chain(real).collect();
    let model = all[1];

    // SAFETY: the caller has room for `num_entries`, and may ask for the count.
    shim.replace(move |call: functions::clGetPlatformIDs| unsafe {
        for (index, &id) in all.iter().enumerate().take(call.num_entries as usize) {
            *call.platforms.add(index) = id as _;
        }
        if let Some(count) = call.num_platforms.as_mut() {
            *count = all.len() as u32;
        }
        sys::CL_SUCCESS
    });
    shim.replace(move |call: functions::clGetPlatformInfo| {
        let platform = if call.platform as usize == MADE_UP { model as _ } else { call.platform };
        // SAFETY: the platform is a real one.
        unsafe { functions::clGetPlatformInfo { platform, ..call }.forward() }
    });
    shim.replace(move |call: functions::clGetDeviceIDs| {
        // SAFETY: the call is unchanged.
        if call.platform as usize == MADE_UP { status } else { unsafe { call.forward() } }
    });
    MADE_UP
}

#[test]
fn with_no_library_the_error_has_the_names_tried_and_how_to_get_a_driver() {
    with_library_named(&[], || {
        let words = ["libOpenCL.so.1 (", "libOpenCL.so (", "To get a driver"];
        assert_error(Queue::auto(), ErrorKind::NoDriver, &words);
        assert_error(Device::all(), ErrorKind::NoDriver, &words);
        Ok(())
    });
}

#[test]
fn a_library_that_was_asked_for_has_no_fallback() {
    for path in ["/no/such/library.so", "libm.so.6"] {
        Child::new().env("OPENCL_LIBRARY", path).run(|| {
            assert_error(Queue::auto(), ErrorKind::NoDriver, &[path]);
            Ok(())
        });
    }
}

#[test]
fn either_name_of_the_library_is_enough() {
    for name in NAMES {
        with_library_named(&[name], || {
            assert!(!Device::all()?.is_empty());
            assert_eq!(sys::load().unwrap().path(), name);
            Ok(())
        });
    }
}

#[test]
fn a_library_with_only_the_functions_of_1_2_works() {
    Setup::default().hide_symbols(|function| function.since > Some((1, 2))).run(|shim| {
        run_a_kernel()?;
        assert_eq!(device().version(), Version::V1_2);
        assert!(shim.count("clCreateCommandQueue") > 0);
        let sampler =
            supported!(queue().context().sampler(AddressingMode::CLAMP, FilterMode::LINEAR));
        assert_eq!(sampler.filter_mode()?, FilterMode::LINEAR);
        Ok(())
    });
}

#[test]
fn an_older_platform_works_and_refuses_newer_functions_before_the_driver() {
    shim::run(|shim| {
        shim.pose_as(1, 2);
        run_a_kernel()?;
        assert_error(device().host_timer(), ErrorKind::Unsupported, &["OpenCL 2.1"]);
        assert_error(device().max_pipe_args(), ErrorKind::Unsupported, &["OpenCL 2.0"]);
        Ok(())
    });
}

#[test]
fn a_loader_without_drivers_lists_nothing_and_says_how_to_get_one() {
    let check = || {
        assert_eq!((Platform::all()?, Device::all()?), (vec![], vec![]));
        assert_error(Queue::auto(), ErrorKind::NoDriver, &["To get a driver"]);
        Ok(())
    };
    let child = Child::new().env("OCL_ICD_VENDORS", "/no/such/folder/");
    child.env_remove("OCL_ICD_FILENAMES").run(check);
    shim::run(|shim| {
        shim.replace(|_: functions::clGetPlatformIDs| sys::CL_PLATFORM_NOT_FOUND_KHR);
        check()
    });
}

#[test]
fn a_platform_that_is_empty_or_fails_hides_no_other() {
    for status in [sys::CL_DEVICE_NOT_FOUND, sys::CL_OUT_OF_RESOURCES] {
        shim::run(|shim| {
            let made_up = add_platform(shim, status);
            let first = Platform::all()?[0];
            assert_eq!(first.as_raw() as usize, made_up);
            assert_eq!(first.devices().ok(), (status == sys::CL_DEVICE_NOT_FOUND).then(Vec::new));
            assert!(!Device::all()?.is_empty());
            Queue::auto()?.finish()
        });
    }
}

#[test]
fn two_platforms_with_one_extension_each_use_their_own_functions() {
    extern "system" fn answer<const N: sys::cl_int>(_: sys::cl_context) -> sys::cl_int {
        N
    }
    shim::run(|shim| {
        shim.add_extension("cl_khr_terminate_context", [1, 0, 0]);
        let made_up = add_platform(shim, sys::CL_DEVICE_NOT_FOUND);
        shim.replace(move |call: functions::clGetExtensionFunctionAddressForPlatform| {
            // SAFETY: the caller passes a C string.
            match unsafe { CStr::from_ptr(call.func_name) }.to_bytes() {
                b"clTerminateContextKHR" if call.platform as usize == made_up => answer::<1> as _,
                b"clTerminateContextKHR" => answer::<2> as _,
                _ => ptr::null_mut(),
            }
        });
        let platforms = Platform::all()?;
        let functions = [0, 1, 0].map(|index| platforms[index].extension_functions());
        // SAFETY: neither function looks at the context.
        let answers = unsafe { functions.map(|table| table.clTerminateContextKHR(null_mut())) };
        assert_eq!(answers, [1, 2, 1]);
        Ok(())
    });
}

#[test]
fn a_program_can_fork_before_its_first_use() {
    shim::run(|shim| {
        let _ = (Device::filter().version(Version::V1_2), cl::Settings::from_env());
        assert_eq!(shim.counts(), [].into());
        let mut status = -1;
        // SAFETY: the other threads are asleep and hold no lock. The fork ends without returning.
        unsafe {
            match libc::fork() {
                0 => libc::_exit(
                    std::panic::catch_unwind(run_a_kernel).map_or(2, |run| run.is_err().into()),
                ),
                fork => libc::waitpid(fork, &raw mut status, 0),
            };
        }
        assert_eq!(status, 0);
        Ok(())
    });
}

#[test]
fn threads_that_list_devices_first_together_each_get_the_whole_list() {
    // Without the shim, whose lock would take the edge off the race.
    for _ in 0..3 {
        Child::new().run(|| {
            let start = Barrier::new(8);
            let list = || {
                start.wait();
                Device::all()?
                    .iter()
                    .map(Device::max_mem_alloc_size)
                    .collect::<cl::Result<Vec<_>>>()
            };
            let lists = thread::scope(|scope| {
                [(); 8].map(|()| scope.spawn(list)).map(|t| t.join().unwrap())
            });
            let count = Device::all()?.len();
            for sizes in lists {
                let sizes = sizes?;
                assert!(count > 0 && sizes.len() == count && !sizes.contains(&0), "{sizes:?}");
            }
            Ok(())
        });
    }
}
