//! Detects changes in what one caller can see. Each listener compares its view with its last copy,
//! so it needs no queue and never learns of hidden items.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, Weak};

use futures_util::future::join_all;

use super::{Revision, Subscriptions, prompts, resources, tools};
use crate::protocol::guard::guarded;
use crate::protocol::{RequestScope, Service};
use crate::registry::{CallOptions, Census};

#[derive(Debug, PartialEq, Eq)]
pub enum Change {
    Tools,
    Prompts,
    Resources,
    /// The content of a subscribed URI has changed.
    Content(String),
}

pub struct Seen {
    service: Weak<Service>,
    /// Hashes of the lists of tools, prompts and templates.
    lists: [u64; 3],
    /// The state of each resource family, by URI template.
    families: BTreeMap<String, Family>,
}

struct Family {
    /// The family's most recent census, if it has had one.
    census: Option<Arc<Census>>,
    /// Whether the last poll found no census, in which case clients got lists without this family.
    was_missing: bool,
}

impl Seen {
    /// Records the current lists. The resources are recorded by the first call of `resources`.
    pub fn new(scope: &RequestScope) -> Self {
        let service = Arc::downgrade(&scope.service);
        Self { service, lists: lists(scope), families: BTreeMap::new() }
    }

    /// Returns the lists that have changed since the last poll.
    pub fn lists(&mut self, scope: &RequestScope) -> Vec<Change> {
        if std::ptr::eq(self.service.as_ptr(), &*scope.service) {
            return Vec::new();
        }
        self.service = Arc::downgrade(&scope.service);
        let before = std::mem::replace(&mut self.lists, lists(scope));
        let changes = [Change::Tools, Change::Prompts, Change::Resources].into_iter().enumerate();
        changes.filter(|(at, _)| before[*at] != self.lists[*at]).map(|(_, change)| change).collect()
    }

    /// Returns the changes to resources since the last poll.
    pub async fn resources(
        &mut self,
        scope: &RequestScope<'_>,
        subscriptions: &Subscriptions,
    ) -> Vec<Change> {
        let mut before = std::mem::take(&mut self.families);
        let (mut pairs, mut has_arrived) = (Vec::new(), false);
        let cx = scope.context(CallOptions::until(scope.peer.disconnected.clone()));
        // A slow census must not delay another, which would then miss a change made meanwhile.
        let censuses = scope.resources().map(async |resources| {
            let census = guarded(&cx, async { resources.census(&cx).await }).await;
            (&resources.family().template, census.ok().flatten())
        });
        for (template, new) in join_all(censuses).await {
            let old = before.remove(template);
            has_arrived |= new.is_some() && old.as_ref().is_some_and(|old| old.was_missing);
            let old = old.map(|old| old.census);
            let census = new.clone().or(old.clone().flatten());
            self.families.insert(template.clone(), Family { census, was_missing: new.is_none() });
            match (old, new) {
                (Some(Some(old)), Some(new)) if !Arc::ptr_eq(&old, &new) => pairs.push((old, new)),
                // The first census was both built and replaced since the last poll.
                (Some(None), Some(new)) if !new.is_first => pairs.push((Arc::default(), new)),
                _ => {}
            }
        }
        let removed = before.into_values().filter_map(|old| old.census);
        pairs.extend(removed.map(|old| (old, Arc::default())));
        let is_listed_anew =
            has_arrived || pairs.iter().any(|(old, new)| old.listing != new.listing);
        let has_changed = |uri: &str| pairs.iter().any(|(old, new)| old.mark(uri) != new.mark(uri));
        let contents = subscriptions.matching(has_changed).into_iter().map(Change::Content);
        is_listed_anew.then_some(Change::Resources).into_iter().chain(contents).collect()
    }
}

fn lists(scope: &RequestScope) -> [u64; 3] {
    let lists = [
        tools::list(scope, Revision::V2026_07_28),
        prompts::list(scope),
        resources::templates(scope),
    ];
    lists.map(|list| BuildHasherDefault::<DefaultHasher>::new().hash_one(list.to_string()))
}

impl Change {
    pub fn method(&self) -> &'static str {
        match self {
            Self::Tools => "notifications/tools/list_changed",
            Self::Prompts => "notifications/prompts/list_changed",
            Self::Resources => "notifications/resources/list_changed",
            Self::Content(_) => "notifications/resources/updated",
        }
    }
}
