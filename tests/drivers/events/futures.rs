//! Awaiting.

use std::{
    mem,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    task::{self, Poll, Wake, Waker},
};

use cl::{EventFuture, Pending, StreamFuture, prelude::*};
use cl_tests::{
    Child,
    process::{eventually, threads},
    queue,
};
use pollster::block_on;

use super::{add, add_kernel, both_kinds, hold};

#[derive(Default)]
struct Wakes(AtomicUsize);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

fn poll<F: Future + Unpin>(future: &mut F, wakes: &Arc<Wakes>) -> Poll<F::Output> {
    Pin::new(future).poll(&mut task::Context::from_waker(&Waker::from(Arc::clone(wakes))))
}

const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<(EventFuture, StreamFuture, Pending<Vec<u8>>, Pending<cl::memory::Mapped<u8>>)>();
};

#[test]
fn commands_are_awaited_without_a_flush() -> cl::Result<()> {
    for queue in both_kinds() {
        let (kernel, mut buffer) = (add_kernel(&queue)?, queue.zeros(2)?);
        block_on(async {
            for round in 1..=50 {
                queue.enqueue(add(&kernel, &mut buffer, 1))?.await?;
                assert_eq!(queue.enqueue(cmd::download(&buffer))?.await?, [round; 2]);
                assert_eq!(*queue.enqueue(cmd::map(&buffer))?.await?, [round; 2]);
            }
            queue.marker()?.await
        })?;
    }
    Ok(())
}

#[test]
fn only_the_latest_waker_of_a_live_future_is_woken() -> cl::Result<()> {
    struct Panics;
    impl Wake for Panics {
        fn wake(self: Arc<Self>) {
            panic!("on purpose");
        }
    }
    let queue = queue();
    let go = hold(&queue)?;
    let marker = queue.marker()?;
    let [mut broken, mut dropped, mut forgotten, mut moved] =
        [(); 4].map(|()| (&marker).into_future());
    let [stale, latest, of_forgotten] = [(); 3].map(|()| Arc::<Wakes>::default());
    let panics = Waker::from(Arc::new(Panics));
    assert!(Pin::new(&mut broken).poll(&mut task::Context::from_waker(&panics)).is_pending());
    assert!(poll(&mut dropped, &stale).is_pending() && poll(&mut moved, &stale).is_pending());
    assert!(poll(&mut forgotten, &of_forgotten).is_pending());
    assert!(poll(&mut moved, &latest).is_pending());
    drop(dropped);
    mem::forget(forgotten);
    assert_eq!(Arc::strong_count(&stale), 1);

    go.complete()?;
    eventually(|| latest.0.load(SeqCst) == 1 && Arc::strong_count(&of_forgotten) == 1);
    assert!(matches!(poll(&mut moved, &latest), Poll::Ready(Ok(()))));
    assert_eq!(stale.0.load(SeqCst), 0);
    Ok(())
}

#[test]
fn ten_thousand_futures_share_one_thread_that_ends_when_idle() {
    Child::new().run(|| {
        for queue in both_kinds() {
            let mut buffer = queue.zeros::<u32>(1)?;
            let (go, wakes) = (hold(&queue)?, Arc::<Wakes>::default());
            let fill = |value| queue.enqueue(cmd::fill(&mut buffer, value)).map(Event::into_future);
            let mut futures = (0..10_000).map(fill).collect::<cl::Result<Vec<_>>>()?;
            assert!(futures.iter_mut().all(|future| poll(future, &wakes).is_pending()));
            assert!(threads("cl-") <= 1);
            go.complete()?;
            eventually(|| wakes.0.load(SeqCst) == futures.len());
            assert!(futures.iter_mut().all(|f| matches!(poll(f, &wakes), Poll::Ready(Ok(())))));
            assert_eq!(queue.download(&buffer)?, [9_999]);
            eventually(|| threads("cl-") == 0);
        }
        Ok(())
    });
}
