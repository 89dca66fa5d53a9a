//! When SVM and USM are freed, and what is gated.

use std::{ptr::null_mut, sync::atomic::Ordering::SeqCst};

use cl::{
    ErrorKind, UserEvent,
    prelude::*,
    svm::CoarseSvm,
    sys,
    usm::{DeviceUsm, HostUsm, SharedUsm},
};
use cl_tests::{
    assert_error, queue,
    shim::{self, TypedCall, functions},
    supported,
};

#[test]
fn a_free_waits_for_pending_work_and_for_open_user_events() {
    fn check<M: DeviceSliceMut<Element = u8>>(
        free: &str,
        allocate: fn(&Queue, usize) -> cl::Result<M>,
    ) {
        shim::run(|shim| {
            let queue = queue();
            let (mut busy, idle) = (supported!(allocate(&queue, 64)), allocate(&queue, 64)?);
            queue.enqueue(cmd::download(&idle))?.wait()?;
            let go = UserEvent::new(queue.context())?;
            // SAFETY: it is completed before anything waits.
            queue.submit(cmd::fill(&mut busy, 1).after([unsafe { go.as_event() }]))?;
            drop((busy, idle));
            queue.context().trim();
            assert_eq!(shim.count(free), 0);
            go.complete()?;
            queue.finish()?;
            queue.context().trim();
            assert_eq!(shim.count(free), 2);
            Ok(())
        });
    }
    check("clSVMFree", CoarseSvm::zeros);
    check("clMemFreeINTEL", DeviceUsm::zeros);
}

#[test]
fn dropped_svm_does_not_pile_up() {
    shim::run(|shim| {
        let queue = queue();
        for _ in 0..50 {
            let svm = supported!(CoarseSvm::filled(&queue, 1u8, 64));
            assert_eq!(queue.download(&svm)?, [1; 64]);
        }
        assert!(shim.count("clSVMFree") >= 48, "{:?}", shim.counts());
        Ok(())
    });
}

#[test]
fn adopted_svm_is_freed_once_and_a_refused_free_gives_it_back() {
    shim::run(|shim| {
        let queue = queue();
        supported!(queue.submit(cmd::free_svm(supported!(CoarseSvm::<u8>::zeros(&queue, 1)))));
        // SAFETY: the device has SVM, and the new allocation is filled before it is read.
        let mut svm = unsafe {
            let raw = sys::clSVMAlloc(queue.context().as_raw(), sys::CL_MEM_READ_WRITE, 8, 0);
            CoarseSvm::<u32>::from_raw(queue.context(), raw.cast(), 2)?
        };
        queue.fill(&mut svm, 6)?;
        let refused = cl_tests::queue().submit(cmd::free_svm(svm));
        let error = assert_error(refused, ErrorKind::WrongContext, &[]);
        assert_eq!(queue.download(&error.recover::<CoarseSvm<u32>>().unwrap())?, [6, 6]);
        drop(queue);
        shim.assert_clean();
        assert_eq!(shim.count("clSVMFree"), 1);
        Ok(())
    });
}

#[test]
fn a_view_of_atomics_never_lends_its_thread_to_the_driver() {
    shim::run(|shim| {
        let queue = queue();
        let svm = supported!(cl::svm::AtomicSvm::<u32>::filled(&queue, 7, 1 << 24));
        // SAFETY: the call is passed on as it came, and its list has an event.
        shim.replace(|call: functions::clWaitForEvents| unsafe {
            let (query, mut status) = (sys::CL_EVENT_COMMAND_EXECUTION_STATUS, sys::CL_QUEUED);
            sys::clGetEventInfo(*call.event_list, query, 4, (&raw mut status).cast(), null_mut());
            if status == sys::CL_COMPLETE { call.forward() } else { sys::CL_INVALID_OPERATION }
        });
        assert_eq!(svm.atomics()?[0xff_ffff].load(SeqCst), 7);
        shim.reset();
        Ok(())
    });
}

#[test]
fn svm_needs_opencl_2() {
    shim::run(|shim| {
        shim.pose_as(1, 2);
        assert_error(CoarseSvm::<u8>::zeros(&queue(), 1), ErrorKind::Unsupported, &["OpenCL 2.0"]);
        Ok(())
    });
}

#[test]
fn each_kind_of_usm_needs_its_own_capability() {
    shim::run(|shim| {
        let queue = queue();
        supported!(DeviceUsm::<u8>::zeros(&queue, 1));
        for query in [
            sys::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL,
            sys::CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
            sys::CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
        ] {
            shim.reply(query, 0u64.to_ne_bytes());
        }
        assert_error(HostUsm::<u8>::zeros(&queue, 1), ErrorKind::Unsupported, &["host USM"]);
        assert_error(SharedUsm::<u8>::zeros(&queue, 1), ErrorKind::Unsupported, &["shared USM"]);
        assert_eq!(queue.download(&DeviceUsm::filled(&queue, 2u8, 1)?)?, [2]);
        Ok(())
    });
}
