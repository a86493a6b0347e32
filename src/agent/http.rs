//! Anthropic's Messages API, and OpenAI's chat completions as any compatible server offers them.

use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use super::cli::content_text;
use super::spec::{Backend, Spec};
use super::{REPLY_BYTES, Reply, Request, Setting, Usage, failed, timed_out};
use crate::error::{Code, Refusal, Result, excerpt};
use crate::exec::interrupt;

const ATTEMPTS: u32 = 6;
const FIRST_WAIT: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);
/// Anthropic's API needs a limit. This one leaves room for thinking.
const OUTPUT_TOKENS: u32 = 16_000;

pub struct Endpoint<'a> {
    spec: &'a Spec,
    url: String,
    key: Option<String>,
    is_local: bool,
}

struct Response {
    status: u16,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

/// Seconds, or a date.
fn retry_after(text: &str) -> Option<Duration> {
    let until = || Some(httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).or_else(until)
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
    pub fn new(spec: &'a Spec, base_url: Option<&str>) -> Result<Self> {
        let (prefix, default, path) = match spec.backend {
            Backend::Anthropic => ("ANTHROPIC", "https://api.anthropic.com", "/v1/messages"),
            _ => ("OPENAI", "https://api.openai.com/v1", "/chat/completions"),
        };
        let (base, key) = (
            base_url.map(str::to_owned).or_else(|| variable(&format!("{prefix}_BASE_URL"))),
            variable(&format!("{prefix}_API_KEY")),
        );
        if base.is_none() && key.is_none() {
            let hint = format!("Set it; or for a server that needs no key, give --base-url or {prefix}_BASE_URL.");
            return Err(Refusal::new(Code::Usage, format!("{prefix}_API_KEY is not set"), hint));
        }
        let base = base.as_deref().unwrap_or(default).trim_end_matches('/');
        let url = [base.strip_suffix("/v1").filter(|_| path.starts_with("/v1")).unwrap_or(base), path].concat();
        let parsed = url.parse::<ureq::http::Uri>().ok().filter(|it| matches!(it.scheme_str(), Some("http" | "https")));
        let invalid = || {
            Refusal::new(
                Code::Usage,
                format!("{} is no base URL", crate::exec::mask(base)),
                "Write it as http://localhost:11434/v1, or with https.",
            )
        };
        let is_local = matches!(parsed.ok_or_else(invalid)?.host(), Some("localhost" | "127.0.0.1" | "[::1]"));
        Ok(Endpoint { spec, url, key, is_local })
    }

    fn body(&self, request: &Request) -> Value {
        let (model, user) = (&self.spec.model, json!({"role": "user", "content": request.user}));
        let (mut body, key, effort) = match self.spec.backend {
            Backend::Anthropic => (
                json!({"model": model, "max_tokens": OUTPUT_TOKENS, "system": request.system, "messages": [user]}),
                "output_config",
                json!({"effort": self.spec.effort}),
            ),
            _ => (
                json!({"model": model, "messages": [{"role": "system", "content": request.system}, user]}),
                "reasoning_effort",
                json!(self.spec.effort),
            ),
        };
        if self.spec.effort.is_some() {
            body[key] = effort;
        }
        body
    }

    /// On a thread of its own, as a request cannot be interrupted.
    fn send(&self, body: String, limit: Duration) -> mpsc::Receiver<Result<Response, ureq::Error>> {
        // A redirect would take the key and the code to a host that the user did not name.
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_global(Some(limit + Duration::from_secs(1)));
        let config = if self.is_local { config.proxy(None) } else { config };
        let mut post = config.build().new_agent().post(&self.url).header("content-type", "application/json");
        post = match (self.spec.backend, &self.key) {
            (Backend::Anthropic, key) => {
                post.header("anthropic-version", "2023-06-01").header("x-api-key", key.as_deref().unwrap_or("none"))
            }
            (_, Some(key)) => post.header("authorization", format!("Bearer {key}")),
            (_, None) => post,
        };
        let (sender, receiver) = mpsc::channel();
        let exchange = move || {
            let mut response = post.send(&body)?;
            let retry_after = response.headers().get("retry-after").and_then(|it| retry_after(it.to_str().ok()?));
            let body = response.body_mut().with_config().limit(REPLY_BYTES as u64).read_to_vec()?;
            Ok(Response { status: response.status().as_u16(), retry_after, body })
        };
        std::thread::spawn(move || drop(sender.send(exchange())));
        receiver
    }

    pub fn ask(&self, request: &Request, setting: Setting) -> Result<Reply> {
        let (body, deadline) =
            (self.body(request).to_string(), Instant::now() + setting.limit.min(Duration::from_secs(1 << 30)));
        let hint = "Check the base URL, the key and the model's name, or try again later.";
        for attempt in 1.. {
            let left = deadline.saturating_duration_since(Instant::now());
            let (cause, asked) = match wait(&self.send(body.clone(), left), deadline)?
                .ok_or_else(|| timed_out(setting.limit))?
            {
                Ok(Response { status, retry_after, body }) => {
                    let value: Value = serde_json::from_slice(&body).unwrap_or_default();
                    if let Some(reply) = self.reply(&value).filter(|_| status == 200) {
                        return Ok(reply);
                    }
                    let said = value["error"]["message"]
                        .as_str()
                        .map_or_else(|| String::from_utf8_lossy(&body).into_owned(), str::to_owned);
                    let cause =
                        format!("{} answered {status}: {}", self.url, excerpt(&crate::exec::mask(said.trim()), 300));
                    let is_passing =
                        matches!(status, 408 | 429 | 500..) || value["error"]["type"] == "overloaded_error";
                    if !is_passing || value["error"]["code"] == "insufficient_quota" {
                        return Err(failed(cause, hint));
                    }
                    (cause, retry_after)
                }
                Err(error @ (ureq::Error::Io(_) | ureq::Error::ConnectionFailed | ureq::Error::Protocol(_))) => {
                    (format!("cannot reach {}: {error}", self.url), None)
                }
                Err(error) => return Err(failed(format!("cannot call {}: {error}", self.url), hint)),
            };
            let pause = asked.unwrap_or(FIRST_WAIT * 2u32.pow(attempt - 1));
            if attempt == ATTEMPTS || pause >= deadline.saturating_duration_since(Instant::now()) {
                return Err(failed(
                    format!("{cause} (attempt {attempt}; the next would wait {} s)", pause.as_secs()),
                    hint,
                ));
            }
            (setting.notify)(&format!("{}; trying again in {:.1} s", crate::exec::mask(&cause), pause.as_secs_f64()));
            let (_sender, never) = mpsc::channel::<()>();
            wait(&never, Instant::now() + pause)?;
        }
        Err(timed_out(setting.limit))
    }

    /// `None` if it is no answer of this API.
    fn reply(&self, value: &Value) -> Option<Reply> {
        if self.spec.backend == Backend::Anthropic {
            let usage = Usage::anthropic(&value["usage"]);
            let cut_off = matches!(value["stop_reason"].as_str(), Some("max_tokens" | "model_context_window_exceeded"));
            return Some(Reply { text: content_text(value.get("content")?), cut_off, usage });
        }
        let (choice, usage) =
            (value["choices"].get(0)?, Usage::read(&value["usage"], &["prompt_tokens"], "completion_tokens"));
        Some(Reply {
            text: content_text(&choice["message"]["content"]),
            cut_off: choice["finish_reason"] == "length",
            usage,
        })
    }
}
