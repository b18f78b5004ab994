//! Publishes services, and revokes keys and scopes without waiting for a reload.
//!
//! A reload can fail or wait for a database, but a revocation must not. So the active authenticator
//! is that of the served config, minus whatever the newest version of the file has removed. New
//! grants apply only once that version is served, since they were written for its tools.

use std::sync::{Arc, Mutex};

use toolbooth_util::lock;

use crate::access::{Authenticator, Grants};
use crate::config::Report;
use crate::protocol::{Dispatcher, Service};

pub struct ServicePublisher {
    dispatcher: Arc<Dispatcher>,
    /// Locked only while publishing, and never while a source is being opened.
    versions: Mutex<Versions>,
}

struct Versions {
    /// The authenticator of the served config, before any revocation.
    auth: Authenticator,
    served: Grants,
    newest: Grants,
}

impl ServicePublisher {
    /// `report` must belong to the config that `dispatcher` is serving.
    pub fn new(dispatcher: Arc<Dispatcher>, report: &Report) -> Self {
        let [served, newest] = [report; 2].map(Grants::of_valid);
        let auth = dispatcher.service().auth.clone();
        Self { dispatcher, versions: Mutex::new(Versions { auth, served, newest }) }
    }

    /// Immediately revokes whatever the served config grants and `newest` does not.
    pub fn revoke(&self, newest: Grants) {
        let mut versions = lock(&self.versions);
        versions.newest = newest;
        self.dispatcher.publish_auth(versions.current_auth());
    }

    /// Publishes a service, given the `report` of its config. If a newer version of the file
    /// appeared while the service was being built, its revocations stay in effect.
    pub fn publish(&self, service: Service, report: &Report) {
        let served = Grants::of_valid(report);
        let mut versions = lock(&self.versions);
        (versions.auth, versions.served) = (service.auth.clone(), served);
        self.dispatcher.publish(Service { auth: versions.current_auth(), ..service });
    }
}

impl Versions {
    fn current_auth(&self) -> Authenticator {
        self.auth.without_revoked(&self.served, &self.newest)
    }
}
