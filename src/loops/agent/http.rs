//! Calls a model's HTTP API: the connection, and what is tried again.

use std::sync::{Arc, Once, mpsc};
use std::time::{Duration, Instant, SystemTime};

use serde_json::Value;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::api::{Answer, Api, LimitFields};
use super::spec::Spec;
use super::{REPLY_BYTES, Reply, Request, Setting, declined, failed, timed_out};
use crate::base::error::{Refusal, Result, excerpt};
use crate::base::exec::{interrupt, mask};

const ATTEMPTS: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);
const BYTES_PER_TOKEN: usize = 4;
/// Local servers usually start with a context of 4,096 tokens, and cut a longer request without a word.
const LOCAL_WARNING_TOKENS: usize = 16_000;

pub struct Endpoint<'a> {
    spec: &'a Spec,
    api: Api,
    uri: Uri,
    /// Without the query, which may hold a key.
    shown: String,
    headers: Vec<(&'static str, String)>,
    output_tokens: Option<u32>,
}

struct Response {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

/// What came of one request.
enum Attempt {
    Answered(Reply),
    /// Another try may do better.
    Failed {
        cause: String,
        retry_after: Option<Duration>,
    },
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// From `retry-after-ms`, or else from `retry-after`, which holds seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let seconds = |text: &str, unit: f64| Duration::try_from_secs_f64(text.parse::<f64>().ok()? * unit).ok();
    if let Some(wait) = header("retry-after-ms").and_then(|text| seconds(text, 0.001)) {
        return Some(wait);
    }
    let text = header("retry-after")?;
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    seconds(text, 1.0).or_else(until)
}

/// Those of `SSL_CERT_FILE` and `SSL_CERT_DIR`, or else the system's. A system without any gets Mozilla's.
fn root_certificates() -> RootCerts {
    let found = rustls_native_certs::load_native_certs().certs;
    if found.is_empty() {
        RootCerts::WebPki
    } else {
        found.iter().map(|it| Certificate::from_der(it).to_owned()).into()
    }
}

/// Waits for `receiver` until `deadline`, and stays open to signals.
fn wait<T>(receiver: &mpsc::Receiver<T>, deadline: Instant) -> Result<Option<T>> {
    while Instant::now() < deadline {
        interrupt::check()?;
        if let Ok(value) = receiver.recv_timeout(POLL) {
            return Ok(Some(value));
        }
    }
    Ok(None)
}

impl<'a> Endpoint<'a> {
    pub fn new(spec: &'a Spec, api: Api, base_url: Option<&str>) -> Result<Self> {
        let (prefix, credentials) = (api.variable_prefix(), api.credentials());
        let base = base_url.map(str::to_owned).or_else(|| variable(&format!("{prefix}_BASE_URL")));
        if base.is_none() && credentials.is_none() {
            let hint = format!("Set it; or for a server that needs no key, give --base-url or {prefix}_BASE_URL.");
            return Err(Refusal::usage(format!("{prefix}_API_KEY is not set"), hint));
        }
        let base = base.as_deref().unwrap_or(api.default_base());
        let (place, query) = base.split_at(base.find('?').unwrap_or(base.len()));
        let url = api.url(place.trim_end_matches('/'));
        let uri =
            format!("{url}{query}").parse::<Uri>().ok().filter(|it| matches!(it.scheme_str(), Some("http" | "https")));
        let Some(uri) = uri else {
            let hint = "Write it as http://localhost:11434/v1, or with https.";
            return Err(Refusal::usage(format!("{} is no base URL", mask(place)), hint));
        };
        let limit = variable("BRIDGE_MAX_OUTPUT_TOKENS").map(|text| text.parse::<std::num::NonZeroU32>()).transpose();
        let Ok(limit) = limit else {
            return Err(Refusal::usage(
                "BRIDGE_MAX_OUTPUT_TOKENS is no number of tokens",
                "Set it to one such as 32000.",
            ));
        };
        let headers = api.fixed_headers().into_iter().chain(credentials).collect();
        Ok(Endpoint { spec, api, uri, shown: url, headers, output_tokens: limit.map(u32::from) })
    }

    fn is_local(&self) -> bool {
        matches!(self.uri.host(), Some("localhost" | "127.0.0.1" | "[::1]"))
    }

    /// By the variable for the URL's scheme, as curl does it. ureq would take any of them for any URL.
    fn proxy(&self) -> Result<Option<ureq::Proxy>, ureq::Error> {
        let own = format!("{}_proxy", self.uri.scheme_str().unwrap_or_default());
        let mut names = [own.as_str(), "all_proxy"].into_iter().flat_map(|name| [name.to_owned(), name.to_uppercase()]);
        let is_exempt = self.is_local() || ureq::Proxy::try_from_env().is_some_and(|it| it.is_no_proxy(&self.uri));
        if is_exempt {
            return Ok(None);
        }
        names.find_map(|name| variable(&name)).map(|url| ureq::Proxy::new(&url)).transpose()
    }

    /// On a thread of its own, as a request cannot be interrupted.
    fn send(&self, body: String, limit: Duration) -> Result<mpsc::Receiver<Result<Response, ureq::Error>>> {
        let proxy = self.proxy().map_err(|error| {
            Refusal::usage(format!("cannot use the proxy: {error}"), "Correct HTTPS_PROXY or its like.")
        })?;
        // A redirect would take the key and the code to a host that the user did not name.
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(proxy)
            .timeout_global(Some(limit + Duration::from_secs(1)));
        // A proxy may need TLS although the server does not.
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, and aws-lc takes minutes to compile")]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(ring);
        if self.uri.scheme_str() == Some("https") {
            tls = tls.root_certs(root_certificates());
        }
        let mut post = config
            .tls_config(tls.build())
            .build()
            .new_agent()
            .post(&self.uri)
            .header("content-type", "application/json");
        for (name, value) in &self.headers {
            post = post.header(*name, value);
        }
        let (sender, receiver) = mpsc::channel();
        let exchange = move || {
            let mut response = post.send(&body)?;
            let retry_after = retry_after(response.headers());
            let body = response.body_mut().with_config().limit(REPLY_BYTES as u64).read_to_vec()?;
            Ok(Response { status: response.status().as_u16(), retry_after, body })
        };
        std::thread::spawn(move || drop(sender.send(exchange())));
        Ok(receiver)
    }

    fn warn_of_size(&self, body: &str, setting: Setting) {
        static WARNED: Once = Once::new();
        let tokens = body.len() / BYTES_PER_TOKEN;
        if self.is_local() && tokens > LOCAL_WARNING_TOKENS {
            WARNED.call_once(|| {
                (setting.notify)(&format!(
                    "warning: this request has about {tokens} tokens. A local server often holds 4,096 and drops the rest; \
                     raise its context length, or choose smaller files"
                ));
            });
        }
    }

    /// Fails if no other try would help.
    fn outcome(&self, sent: Result<Response, ureq::Error>) -> Result<Attempt> {
        let hint = "Check the base URL, the key and the model's name, or try again later.";
        let Response { status, retry_after, body } = match sent {
            Ok(response) => response,
            Err(error) if error.to_string().contains("certificate") => {
                let hint = "If the server or a proxy has a certificate of its own, name its authority's file in SSL_CERT_FILE.";
                return Err(failed(format!("cannot trust {}: {error}", self.shown), hint));
            }
            Err(error @ (ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_))) => {
                return Ok(Attempt::Failed {
                    cause: format!("cannot reach {}: {error}", self.shown),
                    retry_after: None,
                });
            }
            Err(error) => return Err(failed(format!("cannot call {}: {error}", self.shown), hint)),
        };
        let value: Value = serde_json::from_slice(&body).unwrap_or_default();
        let cause = |said: Option<String>| {
            let said = said.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
            format!("{} answered {status}: {}", self.shown, excerpt(&mask(said.trim()), 300))
        };
        match self.api.answer(status, &value) {
            Answer::Reply(reply) => Ok(Attempt::Answered(reply)),
            Answer::Declined(reason) => Err(declined(&reason)),
            Answer::Passing(said) => Ok(Attempt::Failed { cause: cause(said), retry_after }),
            Answer::Lasting(said) => Err(failed(cause(said), hint)),
        }
    }

    fn refuses_limit(&self, response: &Response) -> bool {
        let said = String::from_utf8_lossy(&response.body);
        let names_field = said.contains("max_tokens") || said.contains("max_completion_tokens");
        self.api == Api::OpenAi && self.output_tokens.is_some() && matches!(response.status, 400 | 422) && names_field
    }

    pub fn ask(&self, request: &Request, setting: Setting) -> Result<Reply> {
        let mut fields = if self.uri.host() == Some("api.openai.com") { LimitFields::Newer } else { LimitFields::Both };
        let body = |fields| self.api.body(self.spec, request, self.output_tokens, fields).to_string();
        let deadline = Instant::now() + setting.limit.min(Duration::from_secs(1 << 30));
        let left = || deadline.saturating_duration_since(Instant::now());
        self.warn_of_size(&body(fields), setting);
        for attempt in 1.. {
            let Some(sent) = wait(&self.send(body(fields), left())?, deadline)? else { break };
            if let Some(next) = fields.next()
                && sent.as_ref().is_ok_and(|response| self.refuses_limit(response))
            {
                fields = next;
                continue;
            }
            let (cause, asked) = match self.outcome(sent)? {
                Attempt::Answered(reply) => return Ok(reply),
                Attempt::Failed { cause, retry_after } => (cause, retry_after),
            };
            let pause = asked.unwrap_or(FIRST_WAIT * 2u32.pow(attempt - 1));
            if attempt >= ATTEMPTS || pause >= left() {
                let message = format!("{cause} (attempt {attempt}; the next would wait {} s)", pause.as_secs());
                return Err(failed(message, "Check the base URL, or try again later."));
            }
            (setting.notify)(&format!("{}; trying again in {:.1} s", mask(&cause), pause.as_secs_f64()));
            let (_sender, never) = mpsc::channel::<()>();
            wait(&never, Instant::now() + pause)?;
        }
        Err(timed_out(setting.limit))
    }
}
