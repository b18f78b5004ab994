//! `server_clock` on rmcp, stateless and with JSON answers. Its argument is the port.

use std::convert::Infallible;
use std::sync::{Arc, LazyLock};
use std::{env, io};

use chrono::{FixedOffset, SecondsFormat, Utc};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use jiff::Timestamp;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::CallToolResult;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ServerHandler, schemars, tool, tool_handler, tool_router};
use serde::Deserialize;
use serde_json::json;
use tokio::net::TcpListener;

// rmcp makes a handler for each request. Left to itself, each would build the router again.
static TOOLS: LazyLock<ToolRouter<Clock>> = LazyLock::new(Clock::tool_router);

// One thread and hyper with no framework, so that the cost is rmcp's own.
#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<()> {
    let port = env::args().nth(1).and_then(|port| port.parse().ok());
    let port: u16 = port.ok_or_else(|| io::Error::other("usage: rmcp-clock PORT"))?;
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .with_sse_keep_alive(None);
    let sessions = Arc::new(NeverSessionManager::default());
    // As a tower service it would be cloned for each request, with its config.
    let mcp = &*Box::leak(Box::new(StreamableHttpService::new(|| Ok(Clock), sessions, config)));
    let answer = move |request| async move { Ok::<_, Infallible>(mcp.handle(request).await) };
    let listener = TcpListener::bind(("127.0.0.1", port)).await?;
    loop {
        let (socket, _) = listener.accept().await?;
        socket.set_nodelay(true)?;
        tokio::spawn(
            http1::Builder::new().serve_connection(TokioIo::new(socket), service_fn(answer)),
        );
    }
}

struct Clock;

#[derive(Deserialize, schemars::JsonSchema)]
struct Arguments {
    /// IANA time zone, such as Asia/Tokyo. Leave it out for UTC alone.
    timezone: Option<String>,
}

#[tool_router]
impl Clock {
    #[tool(description = "The current date and time, in UTC and in a time zone.")]
    fn server_clock(&self, arguments: Parameters<Arguments>) -> Result<CallToolResult, String> {
        let now = Utc::now();
        let mut time = json!({ "utc": now.to_rfc3339_opts(SecondsFormat::Millis, true) });
        if let Some(name) = arguments.0.timezone {
            let offset = offset_in(&name).ok_or_else(|| format!("unknown time zone {name}"))?;
            let local = now.with_timezone(&offset);
            time["local"] = local.to_rfc3339_opts(SecondsFormat::Millis, false).into();
            time["timezone"] = name.into();
            time["weekday"] = local.format("%A").to_string().into();
        }
        Ok(CallToolResult::structured(time))
    }
}

#[tool_handler(router = TOOLS)]
impl ServerHandler for Clock {}

fn offset_in(zone: &str) -> Option<FixedOffset> {
    FixedOffset::east_opt(jiff::tz::db().get(zone).ok()?.to_offset(Timestamp::now()).seconds())
}
