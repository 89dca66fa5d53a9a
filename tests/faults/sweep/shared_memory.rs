//! SVM and USM.

use std::sync::atomic::Ordering::SeqCst;

use cl::{
    prelude::*,
    svm::{AtomicSvm, CoarseSvm, FineSvm},
    usm::{DeviceUsm, HostUsm, SharedUsm},
};

use super::{both_orders, in_order};

#[test]
fn coarse_svm() {
    both_orders().run(|queue| {
        let from = again!(CoarseSvm::upload(queue, &[1u32, 2]));
        let mut to = again!(CoarseSvm::filled(queue, 9u32, 3));
        again!(queue.copy(&from, &mut to.slice_mut(..2)?));
        drop(from);
        again!(queue.migrate(&to));
        again!(queue.map_mut(&mut to))[2] += 1;
        assert_eq!(again!(queue.download(&to)), [1, 2, 10]);
        queue.submit(cmd::free_svm(to)).or_else(|error| {
            let kept: CoarseSvm<u32> = error.recover().expect("the memory comes back");
            assert_eq!(queue.download(&kept)?, [1, 2, 10]);
            queue.submit(cmd::free_svm(kept))
        })
    });
}

#[test]
fn fine_svm() {
    both_orders().run(|queue| {
        let mut fine = again!(FineSvm::filled(queue, 3u32, 2));
        again!(fine.host_mut())[0] += 1;
        assert_eq!(again!(queue.download(&fine)), [4, 3]);
        let atomic = again!(AtomicSvm::filled(queue, 5u32, 1));
        assert_eq!(again!(atomic.atomics())[0].load(SeqCst), 5);
        Ok(())
    });
}

#[test]
fn usm() {
    in_order().run(|queue| {
        let host = again!(HostUsm::upload(queue, &[1u32, 2]));
        let mut device = again!(DeviceUsm::<u32>::zeros(queue, 2));
        let mut shared = again!(SharedUsm::filled(queue, 9u32, 3));
        again!(queue.copy(&host, &mut device));
        again!(queue.copy(&device, &mut shared.slice_mut(..2)?));
        drop((host, device));
        again!(queue.migrate(&shared));
        assert_eq!(*again!(shared.host()), [1, 2, 9]);
        Ok(())
    });
}
