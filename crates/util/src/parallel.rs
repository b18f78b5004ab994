//! Shares independent jobs among a few threads.

use std::collections::BTreeMap;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::thread;

use crate::lock;

const MAX_THREADS: usize = 4;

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
    let shares = items.chunks(items.len().div_ceil(threads().min(items.len() / least)));
    let mut results = Vec::with_capacity(items.len());
    for_each(shares, run, |share| results.extend(share));
    results
}

/// Gives each job's result to `take`, in order. Each thread draws a job when it is free, so making
/// the jobs overlaps with doing them. No thread is started for a single job.
pub fn for_each<T: Send, R: Send>(
    mut jobs: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
    mut take: impl FnMut(R) + Send,
) {
    let first: Vec<_> = jobs.by_ref().take(2).collect();
    if first.len() < 2 {
        return first.into_iter().for_each(|job| take(work(job)));
    }
    let jobs = Mutex::new(first.into_iter().chain(jobs).enumerate());
    let output = Mutex::new((take, 0, BTreeMap::new()));
    let run = || {
        for (number, job) in std::iter::from_fn(|| lock(&jobs).next()) {
            let result = work(job);
            let (take, next, early) = &mut *lock(&output);
            early.insert(number, result);
            while let Some(result) = early.remove(next) {
                take(result);
                *next += 1;
            }
        }
    };
    thread::scope(|scope| {
        (1..threads()).for_each(|_| _ = scope.spawn(run));
        run();
    });
}

/// Runs `other` on a new thread while this one runs `own`.
pub fn join<A: Send, B>(other: impl FnOnce() -> A + Send, own: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let (other, own) = (scope.spawn(other), own());
        (other.join().unwrap_or_else(|panic| resume_unwind(panic)), own)
    })
}

/// Returns how many threads should share one piece of work.
pub fn threads() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_item_gives_its_result_in_order() {
        for length in 0..40 {
            let items: Vec<_> = (0..length).collect();
            assert_eq!(super::map(&items, 3, |item| *item), items);
            let mut taken = Vec::new();
            let slow_if_even = |item: u64| {
                std::thread::sleep(std::time::Duration::from_micros(200 - item % 2 * 200));
                item
            };
            super::for_each(0..length, slow_if_even, |item| taken.push(item));
            assert_eq!(taken, items);
        }
    }
}
