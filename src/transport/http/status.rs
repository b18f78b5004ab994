//! What probes ask. They need no key and take any `Host`, since a kubelet sends a Pod's address.

use actix_web::http::StatusCode;
use actix_web::web;

use super::State;

pub async fn health() -> &'static str {
    "ok\n"
}

pub async fn readiness(state: web::Data<State>) -> (&'static str, StatusCode) {
    if state.service.registry.indexes().any(|index| index.status().is_none()) {
        return ("indexing\n", StatusCode::SERVICE_UNAVAILABLE);
    }
    ("ready\n", StatusCode::OK)
}
