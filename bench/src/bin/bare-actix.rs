//! The floor: actix reads a request and gives a constant answer. Its argument is the port.

use std::{env, io};

use actix_web::{App, HttpResponse, HttpServer, rt, web};

const ANSWER: &str = concat!(
    r#"{"jsonrpc":"2.0","id":1,"result":{"resultType":"complete","#,
    r#""content":[{"type":"text","text":"{\"utc\":\"2026-01-01T00:00:00.000Z\"}"}],"#,
    r#""structuredContent":{"utc":"2026-01-01T00:00:00.000Z"}}}"#,
);

fn main() -> io::Result<()> {
    let port = env::args().nth(1).and_then(|port| port.parse().ok());
    let port: u16 = port.ok_or_else(|| io::Error::other("usage: bare-actix PORT"))?;
    let server = HttpServer::new(|| App::new().route("/mcp", web::post().to(answer)))
        .workers(1)
        .tcp_nodelay(true)
        .bind(("127.0.0.1", port))?;
    rt::System::new().block_on(async { server.run().await })
}

async fn answer(_body: web::Bytes) -> HttpResponse {
    HttpResponse::Ok().content_type("application/json").body(ANSWER)
}
