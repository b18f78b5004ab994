//! The connection to one API. It sends the configured headers, and none of the caller's.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{ACCEPT, HeaderMap, HeaderName, HeaderValue, USER_AGENT};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, Response};
use url::Url;

use crate::config::{self, Fault, Report, Secret, Text};
use crate::net;
use crate::registry::ToolError;
use crate::wording::{causes, size};

const CONNECT_TIME: Duration = Duration::from_secs(5);
const MOST_REDIRECTS: usize = 5;

pub struct Client {
    pub name: Text,
    pub base: Url,
    headers: HeaderMap,
    /// Made at the first call, since reading the system's certificates would slow the start.
    http: OnceLock<reqwest::Result<reqwest::Client>>,
}

impl Client {
    pub fn new(api: &config::Api, report: &mut Report) -> Option<Self> {
        let Secret(url) = &api.url;
        let base =
            Url::parse(url.get_ref()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let base =
            report.keep(base.ok_or_else(|| {
                Fault::at(url, "expected a URL that begins with https:// or http://")
            }));
        let mut headers = HeaderMap::from_iter([
            (ACCEPT, HeaderValue::from_static("application/json")),
            (
                USER_AGENT,
                HeaderValue::from_static(concat!("toolbooth/", env!("CARGO_PKG_VERSION"))),
            ),
        ]);
        for (name, Secret(value)) in &api.headers {
            let name = HeaderName::try_from(name.get_ref())
                .map_err(|_| Fault::at(name, "this is not a header's name"));
            let text = HeaderValue::try_from(value.get_ref()).map_err(|_| {
                Fault::at(value, "a header cannot hold a line break or control character")
            });
            if let Some((name, mut text)) = report.keep(name).zip(report.keep(text)) {
                text.set_sensitive(true);
                headers.insert(name, text);
            }
        }
        Some(Self { name: api.name.clone(), base: base?, headers, http: OnceLock::new() })
    }

    pub fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, ToolError> {
        let http = self
            .http
            .get_or_init(|| self.build())
            .as_ref()
            .map_err(|error| ToolError::internal(causes(error)))?;
        Ok(http.request(method, url))
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Response, ToolError> {
        request.send().await.map_err(|error| self.failure(error))
    }

    pub async fn body(&self, mut response: Response, limit: usize) -> Result<Vec<u8>, ToolError> {
        let mut body = Vec::new();
        let announced = response.content_length().unwrap_or(0);
        while announced <= limit as u64 && body.len() <= limit {
            match response.chunk().await.map_err(|error| self.failure(error))? {
                Some(chunk) => body.extend_from_slice(&chunk),
                None => return Ok(body),
            }
        }
        let limit = size(limit as u64);
        Err(ToolError::failed(format!(
            "The reply of `{}` is over {limit} (limits.reply_bytes). Ask for less.",
            self.name
        )))
    }

    fn build(&self) -> reqwest::Result<reqwest::Client> {
        let roots = if self.base.scheme() == "https" {
            net::system_roots()
        } else {
            Arc::new(rustls::RootCertStore::empty())
        };
        // Another origin would be sent the API's headers, and could be anything that this server can reach.
        let origin = self.base.origin();
        let redirects = Policy::custom(move |attempt| {
            match attempt.url().origin() == origin && attempt.previous().len() <= MOST_REDIRECTS {
                true => attempt.follow(),
                false => attempt.stop(),
            }
        });
        let builder = reqwest::Client::builder()
            .tls_backend_preconfigured(
                net::tls_builder().with_root_certificates(roots).with_no_client_auth(),
            )
            .default_headers(self.headers.clone())
            .redirect(redirects)
            .referer(false)
            .connect_timeout(CONNECT_TIME);
        if self.base.host_str().is_some_and(net::is_loopback) {
            builder.no_proxy()
        } else {
            builder
        }
        .build()
    }

    /// Without the URL, which holds the arguments.
    fn failure(&self, error: reqwest::Error) -> ToolError {
        let message =
            format!("The API `{}` is not available just now. Try again later.", self.name);
        ToolError::failed(message).because(causes(&error.without_url()))
    }
}
