//! What probes and scrapers ask. Probes need no key and may send any `Host`, as a kubelet does.

use actix_web::http::StatusCode;
use actix_web::{HttpRequest, HttpResponse, web};

use super::{State, guard};
use crate::observe::Metrics;

pub async fn health() -> &'static str {
    "ok\n"
}

pub async fn readiness(state: web::Data<State>) -> (&'static str, StatusCode) {
    if state.drain.has_begun() {
        return ("stopping\n", StatusCode::SERVICE_UNAVAILABLE);
    }
    if !state.service.is_ready() {
        return ("indexing\n", StatusCode::SERVICE_UNAVAILABLE);
    }
    ("ready\n", StatusCode::OK)
}

pub async fn metrics(state: web::Data<State>, request: HttpRequest) -> HttpResponse {
    guard::denial(&state.gate, &request).unwrap_or_else(|| {
        HttpResponse::Ok().content_type(Metrics::CONTENT_TYPE).body(state.service.render_metrics())
    })
}
