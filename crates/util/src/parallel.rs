//! Shares independent jobs among a few threads.

use std::panic::resume_unwind;
use std::thread;

pub const MAX_THREADS: usize = 4;

/// Returns the result for each item, in order. No thread is started for fewer than `least` items.
pub fn map<'a, T: Sync, R: Send>(
    items: &'a [T],
    least: usize,
    work: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    let run = |items: &'a [T]| items.iter().map(&work).collect::<Vec<_>>();
    if items.len() < 2 * least {
        return run(items);
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let threads = cores.min(MAX_THREADS).min(items.len() / least);
    let mut shares = items.chunks(items.len().div_ceil(threads));
    let own = shares.next().unwrap_or_default();
    thread::scope(|scope| {
        let others: Vec<_> = shares.map(|share| scope.spawn(|| run(share))).collect();
        let mut results = run(own);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        }
        results
    })
}

/// Runs `other` on a new thread while this one runs `own`.
pub fn join<A: Send, B>(other: impl FnOnce() -> A + Send, own: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (other, own) = (scope.spawn(other), own());
        (other.join().unwrap_or_else(|panic| resume_unwind(panic)), own)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_gives_its_result_in_order() {
        for length in 0..40 {
            let items: Vec<_> = (0..length).collect();
            assert_eq!(super::map(&items, 3, |item| *item), items);
        }
    }
}
