//! The other side of the protocol: a service that lets a model investigate a ticket with the support
//! desk's tools, which it reaches over MCP.

mod desk;
mod investigation;

use std::time::Duration;

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, rt, web};
use anyhow::{Context, ensure};
use serde_json::{Value, json};

const TICKET_BYTES: usize = 16 << 10;

struct Assistant {
    desk: Endpoint,
    chat: Endpoint,
    model: String,
}

/// A URL that takes JSON and answers with JSON.
struct Endpoint {
    client: reqwest::Client,
    url: String,
    key: Option<String>,
}

fn main() -> anyhow::Result<()> {
    #[expect(deprecated, reason = "it is the provider that toolbooth is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    // A connection belongs to the thread that opened it, so the server has one worker.
    let client = reqwest::Client::builder().timeout(Duration::from_secs(180)).build()?;
    let endpoint = |url, key| Endpoint { client: client.clone(), url, key: variable(key) };
    let base = variable("MODEL_URL").context("set MODEL_URL, such as http://127.0.0.1:8081/v1")?;
    let desk = variable("TOOLBOOTH_URL").unwrap_or("http://127.0.0.1:8080/mcp".into());
    let assistant = web::Data::new(Assistant {
        desk: endpoint(desk, "TOOLBOOTH_KEY"),
        chat: endpoint(format!("{}/chat/completions", base.trim_end_matches('/')), "MODEL_KEY"),
        model: variable("MODEL_NAME").context("set MODEL_NAME to the model's name")?,
    });
    let listen = variable("ASSISTANT_LISTEN").unwrap_or("127.0.0.1:8090".into());
    let app = move || {
        App::new()
            .app_data(assistant.clone())
            .app_data(web::PayloadConfig::new(TICKET_BYTES))
            .service(web::resource("/tickets/investigate").post(investigate))
    };
    rt::System::new().block_on(async {
        let server = HttpServer::new(app).workers(1).bind(&listen).context(listen)?;
        eprintln!("listening on http://{}/tickets/investigate", server.addrs()[0]);
        Ok(server.run().await?)
    })
}

async fn investigate(
    to: web::Data<Assistant>,
    request: HttpRequest,
    ticket: String,
) -> HttpResponse {
    // Any web page can post plain text to loopback, and would spend the model's key.
    if request.headers().contains_key("origin") {
        return HttpResponse::Forbidden().json(json!({"error": "web pages may not call this"}));
    }
    if ticket.trim().is_empty() {
        return HttpResponse::BadRequest().json(json!({"error": "send the ticket as the body"}));
    }
    match investigation::run(&to, &ticket).await {
        Ok(report) => HttpResponse::Ok().json(report),
        Err(error) => HttpResponse::BadGateway().json(json!({"error": format!("{error:#}")})),
    }
}

impl Endpoint {
    async fn post(&self, headers: &[(&str, &str)], body: &Value) -> anyhow::Result<Value> {
        let mut request = self.client.post(&self.url).header("Content-Type", "application/json");
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        let response = request.body(body.to_string()).send().await.map_err(|e| e.without_url())?;
        // The body of a refusal may repeat the key, so it is not passed on.
        ensure!(response.status().is_success(), "it answered HTTP {}", response.status());
        serde_json::from_slice(&response.bytes().await?).context("its answer is not JSON")
    }
}
