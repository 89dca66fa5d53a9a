//! Replies that have tripped other bindings.

use cl::{Context, ErrorKind, Program, Queue, sys};
use cl_tests::{
    Child, Driver, assert_error, device, require,
    shim::{self, Setup},
};

#[test]
fn a_string_with_several_nuls_or_no_bytes_is_clean_text() {
    shim::run(|shim| {
        let device = device();
        shim.reply(sys::CL_DEVICE_VENDOR, "Vendor\0\0\0\0");
        assert_eq!(device.vendor()?, "Vendor");
        shim.reply(sys::CL_DEVICE_VENDOR, "");
        assert_eq!(device.vendor()?, "");
        shim.reply(sys::CL_DEVICE_BUILT_IN_KERNELS, "a;b\0\0\0");
        assert_eq!(device.built_in_kernels()?, ["a", "b"]);
        Ok(())
    });
}

#[test]
fn a_reply_of_the_wrong_size_is_the_right_value_or_an_error() {
    shim::run(|shim| {
        let device = device();
        shim.reply(sys::CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, 7u32.to_ne_bytes());
        assert_eq!(device.global_mem_cache_size()?, 7);
        shim.reply(sys::CL_DEVICE_VENDOR_ID, 7u64.to_ne_bytes());
        assert_eq!(device.vendor_id()?, 7);
        shim.reply(sys::CL_DEVICE_VENDOR_ID, [7; 3]);
        assert_error(device.vendor_id(), ErrorKind::Driver, &["CL_DEVICE_VENDOR_ID", "3 bytes"]);
        Ok(())
    });
}

#[test]
fn a_query_that_the_registry_does_not_know_is_asked_by_number() {
    const VENDORS_OWN: u32 = 0x7FF0;
    shim::run(|shim| {
        let device = device();
        assert_eq!(
            device.info_bytes(VENDORS_OWN).unwrap_err().code(),
            Some(cl::ErrorCode::INVALID_VALUE)
        );
        shim.reply(VENDORS_OWN, [1, 0, 3]);
        assert_eq!(device.info_bytes(VENDORS_OWN)?, [1, 0, 3]);
        Ok(())
    });
}

#[test]
fn a_scalar_getter_makes_one_call() {
    shim::run(|shim| {
        let device = device();
        let (units, calls) = shim.record(|| device.max_compute_units());
        assert!(units? > 0);
        assert_eq!(calls.len(), 1, "{calls:?}");
        Ok(())
    });
}

#[test]
fn the_binaries_for_two_devices_both_come_back_whole() {
    require!(Driver::current().can_have_two_devices(), "only PoCL can be given two devices");
    Setup::default().child(Child::new().two_devices()).run(|_| {
        let devices = device().platform().devices()?;
        let context = Context::builder(&devices).build()?;
        let binaries = context.build("kernel void set(global int *x) { *x = 7; }")?.binaries()?;
        assert_eq!((devices.len(), binaries.len()), (2, 2));
        for (binary, device) in binaries.into_iter().zip(&devices) {
            assert_eq!(&binary.device, device);
            let queue = Queue::new(&Context::new(device)?, device)?;
            // SAFETY: the driver has just made it.
            let program = unsafe { Program::builder(queue.context()).binary(device, binary.bytes) }
                .build()?;
            let mut number = queue.zeros::<i32>(1)?;
            // SAFETY: one work-item writes the one element.
            unsafe { queue.launch(&program.kernel("set")?, 1, (&mut number,))? };
            assert_eq!(queue.download(&number)?, [7]);
        }
        Ok(())
    });
}
