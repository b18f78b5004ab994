//! Scheduling of async tasks.

use std::future::poll_fn;
use std::task::Poll;

/// Lets the thread's other ready tasks run first. Unlike tokio's `yield_now`, it does not also wait
/// for the next look at the sockets, which would cost a system call.
pub async fn yield_to_ready_tasks() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
