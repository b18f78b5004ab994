//! How much one caller may ask for, so that the others are served too. It counts per process.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::lock::lock;

#[derive(Default)]
pub struct Quotas(Mutex<HashMap<String, Arc<Quota>>>);

#[derive(Default)]
pub struct Quota {
    pub pace: Pace,
    pub calls: Places,
    pub streams: Places,
}

/// A rate limit. It holds the time at which all that it let through would have been due.
#[derive(Default)]
pub struct Pace(Mutex<Option<Instant>>);

/// A count of things that are under way.
#[derive(Default)]
pub struct Places(Arc<AtomicUsize>);

/// Counts as one of them until it is dropped.
pub struct Place(Arc<AtomicUsize>);

impl Quotas {
    pub fn of(&self, caller: &str) -> Arc<Quota> {
        let mut quotas = lock(&self.0);
        if let Some(quota) = quotas.get(caller) {
            return quota.clone();
        }
        if quotas.len() == quotas.capacity() {
            quotas.retain(|_, quota| Arc::strong_count(quota) > 1 || !quota.is_unused());
        }
        quotas.entry(caller.to_owned()).or_default().clone()
    }
}

impl Quota {
    fn is_unused(&self) -> bool {
        lock(&self.pace.0).is_none_or(|due| due < Instant::now())
            && self.calls.taken() + self.streams.taken() == 0
    }
}

impl Pace {
    /// Lets through `burst` at once, and then one each `interval`. An error is how long to wait.
    pub fn admit(&self, interval: Duration, burst: u32) -> Result<(), Duration> {
        let (mut due, now) = (lock(&self.0), Instant::now());
        let next = due.map_or(now, |due| due.max(now)) + interval;
        match (next - now).saturating_sub(interval * burst) {
            Duration::ZERO => *due = Some(next),
            wait => return Err(wait),
        }
        Ok(())
    }
}

impl Places {
    /// `None` if `most` are taken.
    pub fn take(&self, most: usize) -> Option<Place> {
        let taken = self.0.try_update(Relaxed, Relaxed, |taken| (taken < most).then(|| taken + 1));
        taken.ok().map(|_| Place(self.0.clone()))
    }

    pub fn taken(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_callers_who_are_owed_nothing_are_forgotten() {
        let (quotas, hour) = (Quotas::default(), Duration::from_secs(3600));
        assert_eq!(quotas.of("paced").pace.admit(hour, 1), Ok(()));
        let _place = quotas.of("busy").calls.take(1);
        (0..10_000).for_each(|number| drop(quotas.of(&number.to_string())));
        assert!(lock(&quotas.0).len() < 100);
        assert!(quotas.of("paced").pace.admit(hour, 1).is_err());
        assert!(quotas.of("busy").calls.take(1).is_none());
    }
}
