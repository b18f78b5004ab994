//! The HTTP server and its routes.

mod auth;
mod body;
mod capacity;
mod console;
mod cors;
mod endpoint;
mod forwarded;
mod headers;
mod respond;
mod shutdown;
mod socket;
mod socket_output;
mod sse;
mod status;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use actix_web::dev::{
    HttpServiceFactory, Service as _, ServiceRequest, ServiceResponse, WebService,
};
use actix_web::http::{ConnectionType, StatusCode};
use actix_web::{App, HttpResponse, HttpServer, web};
use futures_util::TryFutureExt;
use futures_util::future::{Either, ok};

use crate::access::{ConcurrencyLimit, OAuth};
use crate::protocol::Dispatcher;
use shutdown::{Drain, Signals};

/// Longer than the 60 s for which common load balancers keep an idle connection. If this side
/// closed first, a request that was just being sent would be lost.
const KEEP_ALIVE: Duration = Duration::from_secs(75);
/// How long a client may take to send a request's head.
const HEAD_TIME: Duration = Duration::from_secs(5);

pub struct Options {
    pub listener: TcpListener,
    pub tls: Option<rustls::ServerConfig>,
    pub workers: usize,
    /// How long to go on serving after SIGTERM.
    pub drain: Duration,
}

struct State {
    dispatcher: Arc<Dispatcher>,
    drain: Drain,
    /// Keeps `/readyz` passing, so that indexing after a reload does not fail all replicas at once.
    was_ready: AtomicBool,
    /// Counts the large request bodies that are still being read.
    large_bodies: ConcurrencyLimit,
}

/// Serves until the process is told to stop.
pub async fn serve(dispatcher: Arc<Dispatcher>, options: Options) -> io::Result<()> {
    let signals = Signals::listen()?;
    if let Err(error) = capacity::limit_stalls(&options.listener) {
        log::warn!("a client that never reads will not be timed out: {error}");
    }
    let longest_request = body::TIME + dispatcher.service().limits.budget.time;
    let state = web::Data::new(State {
        dispatcher,
        drain: Drain::default(),
        was_ready: false.into(),
        large_bodies: ConcurrencyLimit::default(),
    });
    let (for_app, for_connections) = (state.clone(), state.clone());
    let server = HttpServer::new(move || {
        let state = for_app.clone();
        let app = App::new().app_data(state.clone()).configure(|it| routes(it, &state));
        app.wrap_fn(move |request, next| {
            let (origin, state) = (cors::origin(&state.dispatcher, request.head()), state.clone());
            let response = match origin.as_ref().and_then(|_| cors::preflight(request.head())) {
                Some(response) => Either::Left(ok(request.into_response(response))),
                None => Either::Right(next.call(request)),
            };
            response.map_ok(move |mut response| {
                if let Some(origin) = origin {
                    cors::allow(origin, response.headers_mut());
                }
                if state.drain.has_begun() && response.status() != StatusCode::SWITCHING_PROTOCOLS {
                    response.response_mut().head_mut().set_connection_type(ConnectionType::Close);
                }
                response
            })
        })
    })
    .on_connect(move |_, data| drop(data.insert(for_connections.drain.connection())))
    .workers(options.workers)
    .max_connections(capacity::connections().div_ceil(options.workers))
    .tcp_nodelay(true)
    // This lets actix notice a client that disconnects while its call runs.
    .h1_allow_half_closed(false)
    .keep_alive(KEEP_ALIVE)
    .client_request_timeout(HEAD_TIME)
    .disable_signals()
    .shutdown_timeout(longest_request.as_secs() + 1);
    let listener = options.listener.try_clone()?;
    let (server, scheme) = match options.tls.clone() {
        Some(tls) => (server.listen_rustls_0_23(listener, tls)?.run(), "https"),
        None => (server.listen(listener)?.run(), "http"),
    };
    let address = options.listener.local_addr()?;
    log::info!("listening on {scheme}://{address}/mcp, with the console at {scheme}://{address}/");
    let stop = state.drain.stop_on(signals, server.handle(), &state.dispatcher, options);
    tokio::select! {
        result = server => result,
        () = stop => Ok(()),
        () = state.dispatcher.keep_recording_omitted() => Ok(()),
    }
}

fn routes(routes: &mut web::ServiceConfig, state: &web::Data<State>) {
    let metadata = format!("{}{{resource:(/.*)?}}", OAuth::METADATA_PATH);
    routes
        // Both spellings are served: a redirect would lose the key behind a proxy.
        .service(mcp(web::service("/mcp"), state.clone()))
        .service(mcp(web::service("/mcp/"), state.clone()))
        .service(mcp(web::service(["/mcp/{toolset}", "/mcp/{toolset}/"]), state.clone()))
        .service(web::resource(["/ws", "/ws/", "/ws/{toolset}"]).to(socket::handle))
        .service(web::resource(metadata).to(status::oauth_metadata))
        .service(web::resource("/healthz").to(status::health))
        .service(web::resource("/readyz").to(status::readiness))
        .service(web::resource("/metrics").to(status::metrics))
        .configure(console::routes)
        .default_service(web::to(not_found));
}

/// Serves the endpoint as a bare service, since a resource's routes and extractors cost each call.
fn mcp(paths: WebService, state: web::Data<State>) -> impl HttpServiceFactory {
    paths.finish(move |request: ServiceRequest| {
        let (state, (request, payload)) = (state.clone(), request.into_parts());
        async move {
            let response = endpoint::handle(&state, &request, payload).await;
            Ok(ServiceResponse::new(request, response))
        }
    })
}

async fn not_found() -> HttpResponse {
    respond::refuse(StatusCode::NOT_FOUND, "no such path; send JSON-RPC to POST /mcp")
}
