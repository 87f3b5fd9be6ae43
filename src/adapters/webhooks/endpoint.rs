//! Sends POST requests to one webhook.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Response, Url, redirect};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use serde_json::Value;

use crate::domain::error::{Error, ErrorCode, Result};
use crate::domain::secrets::Redactor;
use crate::domain::text::{one_line, plain};

const DELIVERY_HEADER: &str = "x-specorch-delivery";
pub const MAX_REPLY_BYTES: usize = 1024 * 1024;
const MAX_EXCERPT_CHARS: usize = 200;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// n8n sends this with status 200, and drops the request.
const STARTING_UP: &str = "n8n is starting up";

/// The body of a request.
#[derive(Debug, Clone)]
pub enum Payload {
    Json(Value),
    Text(String),
}

/// The configured headers, with their values from the environment.
#[derive(Clone, Default)]
pub struct WebhookHeaders {
    map: HeaderMap,
    /// Redacts the header values, which a workflow may echo back.
    redactor: Redactor,
}

impl WebhookHeaders {
    pub fn resolve(
        variables: &BTreeMap<String, String>,
        lookup: impl Fn(&str) -> Option<String>,
    ) -> Result<Self> {
        let (mut map, mut secrets) = (HeaderMap::new(), Vec::new());
        for (header, variable) in variables {
            let invalid = |problem: String| {
                let message = format!("cannot send the webhook header {header}: {problem}");
                let hint = "Set the variable, or correct `headers` under [webhooks].";
                Error::new(ErrorCode::InvalidConfig, message, hint)
            };
            let name = HeaderName::try_from(header).map_err(|cause| invalid(cause.to_string()))?;
            let text = lookup(variable).ok_or_else(|| invalid(format!("{variable} is not set")))?;
            let mut value = HeaderValue::try_from(text.trim())
                .map_err(|_| invalid(format!("{variable} contains a control character")))?;
            value.set_sensitive(true);
            map.insert(name, value);
            // The token of `Bearer TOKEN` is a secret by itself.
            secrets.extend(text.split_whitespace().last().map(str::to_owned));
            secrets.push(text);
        }
        Ok(Self { map, redactor: Redactor::new([], secrets) })
    }
}

/// One webhook. Errors never include the URL, whose path is often the webhook's only secret.
pub struct WebhookEndpoint {
    name: &'static str,
    url: String,
    headers: Result<WebhookHeaders>,
    redactor: Redactor,
    client: OnceLock<Result<Client>>,
}

impl WebhookEndpoint {
    pub fn new(
        name: &'static str,
        url: String,
        headers: Result<WebhookHeaders>,
        redactor: Redactor,
    ) -> Self {
        Self { name, url, headers, redactor, client: OnceLock::new() }
    }

    /// Posts `body` and discards the reply's text.
    pub async fn notify(&self, id: &str, body: Payload, limit: Duration) -> Result<()> {
        self.post(Some(id), body, limit).await.map(drop)
    }

    /// Posts `body`, and returns the text of the reply.
    pub async fn request(&self, body: &Value, limit: Duration) -> Result<String> {
        let reply = self.post(None, Payload::Json(body.clone()), limit).await?;
        if reply.len() > MAX_REPLY_BYTES {
            return Err(self.failure(ErrorCode::TooLarge, "replied with more than 1 MiB"));
        }
        Ok(reply)
    }

    /// `text` from the receiver, without secrets or terminal escapes.
    pub fn redact(&self, text: &str) -> String {
        let mut text = plain(text);
        self.redactors().for_each(|redactor| redactor.redact_in_place(&mut text));
        text
    }

    pub fn excerpt(&self, reply: &str) -> String {
        Some(one_line(&self.redact(reply), MAX_EXCERPT_CHARS))
            .filter(|excerpt| !excerpt.is_empty())
            .unwrap_or_else(|| "an empty body".into())
    }

    pub fn failure(&self, code: ErrorCode, problem: &str) -> Error {
        let name = self.name;
        let hint = format!("Check `{name}` under [webhooks], and that its workflow is active.");
        Error::new(code, format!("the {name} webhook {problem}"), hint)
    }

    async fn post(&self, id: Option<&str>, body: Payload, limit: Duration) -> Result<String> {
        let headers = self.headers.as_ref().map_err(Error::clone)?;
        let client =
            self.client.get_or_init(|| self.build_client()).as_ref().map_err(Error::clone)?;
        let request = client.post(&self.url).headers(headers.map.clone()).timeout(limit);
        let mut request = match body {
            Payload::Json(mut json) => {
                self.redactors().for_each(|redactor| redactor.redact_json(&mut json));
                request.json(&json)
            }
            Payload::Text(text) => request.body(self.redact(&text)),
        };
        if let Some(id) = id {
            request = request.header(DELIVERY_HEADER, id);
        }

        let response = request.send().await.map_err(|cause| self.unreachable(cause, limit))?;
        let status = response.status();
        let reply = read_head(response).await.map_err(|cause| self.unreachable(cause, limit))?;
        if status.is_success() && !reply.starts_with(STARTING_UP) {
            return Ok(reply);
        }
        let detail = if status.is_redirection() {
            "redirects are not followed".into()
        } else {
            self.excerpt(&reply)
        };
        Err(self.failure(ErrorCode::Io, &format!("replied {status}: {detail}")))
    }

    fn build_client(&self) -> Result<Client> {
        let unusable = |cause: &dyn std::error::Error| {
            self.failure(ErrorCode::InvalidConfig, &format!("cannot be used: {cause}"))
        };
        let url = Url::parse(&self.url).map_err(|cause| unusable(&cause))?;
        let builder = Client::builder()
            .tls_backend_preconfigured(tls_for(&url).map_err(|cause| unusable(&cause))?)
            .user_agent(concat!("specorch/", env!("CARGO_PKG_VERSION")))
            // A redirect would take the headers to a host that nobody configured.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            // A pooled connection keeps a timer running in an idle service.
            .pool_max_idle_per_host(0);
        let builder = if is_loopback(&url) { builder.no_proxy() } else { builder };
        builder.build().map_err(|cause| unusable(&cause))
    }

    fn unreachable(&self, cause: reqwest::Error, limit: Duration) -> Error {
        if cause.is_timeout() && !cause.is_connect() {
            let limit = humantime::format_duration(limit);
            return self.failure(ErrorCode::Timeout, &format!("did not respond within {limit}"));
        }
        let cause = cause.without_url();
        let mut root: &dyn std::error::Error = &cause;
        while let Some(source) = root.source() {
            root = source;
        }
        self.failure(ErrorCode::Io, &format!("cannot be reached: {root}"))
    }

    fn redactors(&self) -> impl Iterator<Item = &Redactor> {
        self.headers.iter().map(|headers| &headers.redactor).chain([&self.redactor])
    }
}

/// Builds the TLS configuration. The process-wide default provider is left to an embedding program.
fn tls_for(url: &Url) -> Result<ClientConfig, rustls::Error> {
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far quicker to build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    // Plain HTTP must work on a machine without root certificates, and need not load them.
    let builder = match url.scheme() {
        "https" => builder.with_platform_verifier()?,
        _ => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']', '.']);
    match host.parse::<IpAddr>() {
        Ok(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
        Err(_) => host == "localhost" || host.ends_with(".localhost"),
    }
}

/// The body, or a little more than [`MAX_REPLY_BYTES`] of it.
async fn read_head(mut response: Response) -> reqwest::Result<String> {
    let mut bytes = Vec::new();
    while bytes.len() <= MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
