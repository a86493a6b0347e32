//! What is said to Anthropic's Messages API, and to OpenAI's chat completions as any compatible server offers them.

use serde_json::{Value, json};

use super::cli::content_text;
use super::http::variable;
use super::{Reply, Request, Spec, Usage};

/// Anthropic's API needs a limit on output, and thinking counts towards it.
const OUTPUT_TOKENS: u32 = 32_000;
const OUTPUT_TOKENS_AT_HIGH_EFFORT: u32 = 64_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Anthropic,
    OpenAi,
}

/// What a response comes to. An error comes with the server's own message, if it gave one.
pub enum Answer {
    Reply(Reply),
    /// The model or a content filter will not answer this request.
    Declined(String),
    /// Another try may succeed.
    Passing(Option<String>),
    Lasting(Option<String>),
}

/// The fields that carry a limit on output to an OpenAI-compatible server. Many read only the older `max_tokens` and
/// pass over the other in silence, while some refuse it, or refuse to get both.
#[derive(Clone, Copy, PartialEq)]
pub enum LimitFields {
    Both,
    Newer,
    Older,
}

impl LimitFields {
    /// What to try after a server has refused these.
    pub fn next(self) -> Option<LimitFields> {
        match self {
            LimitFields::Both => Some(LimitFields::Newer),
            LimitFields::Newer => Some(LimitFields::Older),
            LimitFields::Older => None,
        }
    }
}

impl Api {
    pub fn variable_prefix(self) -> &'static str {
        match self {
            Api::Anthropic => "ANTHROPIC",
            Api::OpenAi => "OPENAI",
        }
    }

    pub fn default_base(self) -> &'static str {
        match self {
            Api::Anthropic => "https://api.anthropic.com",
            Api::OpenAi => "https://api.openai.com/v1",
        }
    }

    pub fn url(self, base: &str) -> String {
        match self {
            Api::Anthropic => format!("{}/v1/messages", base.strip_suffix("/v1").unwrap_or(base)),
            Api::OpenAi => format!("{base}/chat/completions"),
        }
    }

    pub fn fixed_headers(self) -> Vec<(&'static str, String)> {
        match self {
            Api::Anthropic => vec![("anthropic-version", "2023-06-01".to_owned())],
            Api::OpenAi => Vec::new(),
        }
    }

    /// The header that carries the user's key or token.
    pub fn credentials(self) -> Option<(&'static str, String)> {
        let bearer = |name: &str| variable(name).map(|token| ("authorization", format!("Bearer {token}")));
        match self {
            Api::Anthropic => {
                variable("ANTHROPIC_API_KEY").map(|key| ("x-api-key", key)).or_else(|| bearer("ANTHROPIC_AUTH_TOKEN"))
            }
            Api::OpenAi => bearer("OPENAI_API_KEY"),
        }
    }

    /// The nearest effort that the API knows.
    fn effort(self, given: &str) -> &str {
        match (self, given) {
            (Api::Anthropic, "off" | "none" | "minimal") => "low",
            (Api::OpenAi, "off") => "none",
            (Api::Anthropic | Api::OpenAi, _) => given,
        }
    }

    pub fn body(self, spec: &Spec, request: &Request, output_tokens: Option<u32>, fields: LimitFields) -> Value {
        let (user, effort) =
            (json!({"role": "user", "content": request.user}), spec.effort.as_deref().map(|it| self.effort(it)));
        let mut body = match self {
            Api::Anthropic => {
                let usual = if matches!(effort, Some("high" | "xhigh" | "max")) {
                    OUTPUT_TOKENS_AT_HIGH_EFFORT
                } else {
                    OUTPUT_TOKENS
                };
                let config = effort.map(|effort| json!({"effort": effort}));
                json!({"model": spec.model, "max_tokens": output_tokens.unwrap_or(usual), "system": request.system, "messages": [user], "output_config": config})
            }
            Api::OpenAi => {
                let messages = [json!({"role": "system", "content": request.system}), user];
                let (newer, older) = match fields {
                    LimitFields::Both => (output_tokens, output_tokens),
                    LimitFields::Newer => (output_tokens, None),
                    LimitFields::Older => (None, output_tokens),
                };
                json!({"model": spec.model, "messages": messages, "reasoning_effort": effort, "max_completion_tokens": newer, "max_tokens": older})
            }
        };
        if let Some(fields) = body.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        body
    }

    pub fn answer(self, status: u16, value: &Value) -> Answer {
        // A gateway that has already sent its status puts a later error into the body.
        let error = [&value["error"], &value["choices"][0]["error"]].into_iter().find(|it| !it.is_null());
        let Some(error) = error else {
            return match self.reply(value).filter(|_| status == 200) {
                Some(answer) => answer,
                None if is_passing(status.into()) => Answer::Passing(None),
                None => Answer::Lasting(None),
            };
        };
        let said = error["message"].as_str().or(error.as_str()).map(str::to_owned);
        let is = |words: &[&str]| {
            [&error["code"], &error["type"]].iter().any(|it| it.as_str().is_some_and(|it| words.contains(&it)))
        };
        let may_pass = match (status, error["code"].as_u64()) {
            (200, Some(inner)) => is_passing(inner),
            (200, None) => {
                !is(&["invalid_request_error", "authentication_error", "permission_error", "not_found_error"])
            }
            _ => is_passing(status.into()) || is(&["overloaded_error"]),
        };
        if is(&["content_filter", "content_policy_violation"]) {
            Answer::Declined(format!("a content filter stopped the request. {}", said.unwrap_or_default()))
        } else if may_pass && !is(&["insufficient_quota"]) {
            Answer::Passing(said)
        } else {
            Answer::Lasting(said)
        }
    }

    /// `None` if it is no answer of this API.
    fn reply(self, value: &Value) -> Option<Answer> {
        Some(match self {
            Api::Anthropic => {
                let (text, usage) = (content_text(value.get("content")?), Usage::anthropic(&value["usage"]));
                match value["stop_reason"].as_str() {
                    Some("refusal") => Answer::Declined(format!("the model refused the request. {text}")),
                    reason => Answer::Reply(Reply {
                        text,
                        cut_off: matches!(reason, Some("max_tokens" | "model_context_window_exceeded")),
                        usage,
                    }),
                }
            }
            Api::OpenAi => {
                let (choice, usage) =
                    (value["choices"].get(0)?, Usage::read(&value["usage"], &["prompt_tokens"], "completion_tokens"));
                match (
                    choice["message"]["refusal"].as_str().filter(|it| !it.is_empty()),
                    choice["finish_reason"].as_str(),
                ) {
                    (Some(refusal), _) => Answer::Declined(format!("the model refused the request. {refusal}")),
                    (None, Some("content_filter")) => {
                        Answer::Declined("a content filter stopped the reply.".to_owned())
                    }
                    (None, Some("error")) => Answer::Passing(None),
                    (None, reason) => Answer::Reply(Reply {
                        text: content_text(&choice["message"]["content"]),
                        cut_off: reason == Some("length"),
                        usage,
                    }),
                }
            }
        })
    }
}

fn is_passing(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}
