//! The HTTP server and its routes.

mod endpoint;
mod guard;
mod status;

use std::io;
use std::net::TcpListener;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::{App, HttpResponse, HttpServer, web};

use crate::access::Gate;
use crate::protocol::Service;

/// Longer than the 60 s for which common load balancers keep an idle connection. If this side
/// closed first, a request that was just being sent would be lost.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// How long a client may take to send a request's head.
const HEAD_TIME: Duration = Duration::from_secs(5);

pub struct Options {
    pub listener: TcpListener,
    pub gate: Gate,
    pub workers: usize,
}

struct State {
    service: Service,
    gate: Gate,
}

/// Serves until the process is told to stop.
pub async fn serve(service: Service, options: Options) -> io::Result<()> {
    let state = web::Data::new(State { service, gate: options.gate });
    let server = HttpServer::new(move || App::new().app_data(state.clone()).configure(routes))
        .workers(options.workers)
        .tcp_nodelay(true)
        .keep_alive(KEEP_ALIVE)
        .client_request_timeout(HEAD_TIME)
        .listen(options.listener)?;
    server.run().await
}

fn routes(routes: &mut web::ServiceConfig) {
    routes
        // Both spellings are served: a redirect would lose the key behind a proxy.
        .service(web::resource("/mcp").to(endpoint::handle))
        .service(web::resource("/mcp/").to(endpoint::handle))
        .service(web::resource("/healthz").to(status::health))
        .service(web::resource("/readyz").to(status::readiness))
        .default_service(web::to(not_found));
}

async fn not_found() -> HttpResponse {
    guard::refuse(StatusCode::NOT_FOUND, "no such path; send JSON-RPC to POST /mcp")
}
