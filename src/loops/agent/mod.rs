//! One interface over agent CLIs, HTTP APIs and shell commands. Every call starts from a fresh context.

mod api;
mod channel;
mod cli;
mod conversation;
mod disclosure;
mod http;
pub mod prompt;
mod spec;

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::error::{Code, Refusal, Result, excerpt, last_bytes};
use crate::base::exec::{self, Ending, Extras, interrupt};
use crate::base::text;
pub use conversation::{Clock, Conversation, Powers};
use disclosure::Masks;
pub use disclosure::sendable;
use spec::Backend;
pub use spec::Spec;

/// The most that is read of a reply, or of a CLI's stream of events.
const REPLY_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub enum Agent {
    Named {
        spec: Spec,
        base_url: Option<String>,
    },
    /// A shell command: the request as JSON in, the reply out.
    Command(String),
    /// `cmd:…`, a shell command that reads the prompt as text.
    Script(String),
}

pub struct Request {
    pub kind: &'static str,
    pub system: &'static str,
    pub user: String,
    /// What `user` says, as an object, for scripts.
    pub fields: Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub calls: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Where the backend reports it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

/// Unmasked, as it is to be parsed.
#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// It ran into the model's limit on output.
    pub cut_off: bool,
    pub usage: Usage,
}

/// Where and how long a call may run.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub folder: &'a Path,
    pub limit: Duration,
    pub notify: &'a dyn Fn(&str),
    pub env: &'a [(&'static str, String)],
}

impl Agent {
    /// The same agent, with `edit` applied to its shell command if it is one.
    pub fn with_command(&self, edit: impl Fn(&str) -> String) -> Agent {
        match self {
            Agent::Command(command) => Agent::Command(edit(command)),
            Agent::Script(command) => Agent::Script(edit(command)),
            Agent::Named { .. } => self.clone(),
        }
    }
}

impl Usage {
    pub fn add(&mut self, other: Usage) {
        self.calls += other.calls;
        self.input_tokens = self.input_tokens.saturating_add(other.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(other.output_tokens);
        self.cost_usd = [self.cost_usd, other.cost_usd].into_iter().flatten().reduce(|a, b| a + b);
    }

    /// As Anthropic's API and Claude Code report it.
    fn anthropic(usage: &Value) -> Usage {
        Usage::read(usage, &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"], "output_tokens")
    }

    /// From a usage object, by the names that the backends give its counts.
    fn read(usage: &Value, input: &[&str], output: &str) -> Usage {
        let count = |key: &str| usage[key].as_u64().unwrap_or(0);
        Usage {
            input_tokens: input.iter().map(|key| count(key)).fold(0, u64::saturating_add),
            output_tokens: count(output),
            ..Usage::default()
        }
    }
}

fn failed(cause: impl AsRef<str>, hint: &str) -> Refusal {
    Refusal::new(Code::AgentFailed, excerpt(&exec::mask(cause.as_ref()), 1000), hint)
}

const DECLINED_HINT: &str = "The same request would meet the same answer. Choose other files, or another model.";

/// The model or a content filter will not answer.
fn declined(reason: &str) -> Refusal {
    failed(reason.trim(), DECLINED_HINT)
}

/// Whether asking again is of no use.
pub fn is_declined(refusal: &Refusal) -> bool {
    refusal.hint == DECLINED_HINT
}

fn timed_out(limit: Duration) -> Refusal {
    failed(
        format!("the agent gave no answer within {} ms", limit.as_millis()),
        "If it needs longer, raise --agent-timeout-ms.",
    )
}

/// The stdout of a command, and why it failed if it did.
fn run(script: &str, extras: Extras, setting: Setting) -> Result<(String, Option<String>)> {
    let extras = Extras { output_bytes: REPLY_BYTES, env: [&extras.env, setting.env].concat(), ..extras };
    let outcome = exec::run_with(script, setting.folder, setting.limit, extras)
        .map_err(|error| failed(format!("cannot start the agent: {error}"), "Check that /bin/sh runs."))?;
    let stdout =
        text::decode_plain(&outcome.stdout).unwrap_or_else(|| String::from_utf8_lossy(&outcome.stdout).into_owned());
    let tail = outcome.stderr_tail.trim();
    match outcome.ending {
        Ending::Interrupted => Err(interrupt::refusal()),
        Ending::TimedOut => Err(timed_out(setting.limit)),
        Ending::Exited(0) => Ok((stdout, None)),
        Ending::Exited(code) => {
            let said = last_bytes(tail, 600);
            Ok((
                stdout,
                Some(format!("the agent exited with status {code}: {said}").trim_end_matches([':', ' ']).to_owned()),
            ))
        }
    }
}

impl Agent {
    /// `cmd:COMMAND`, or a `Spec`.
    pub fn parse(text: &str, base_url: Option<&str>) -> Result<Agent> {
        let invalid = |cause: &str| {
            Refusal::usage(
                format!("`{}` is no agent", excerpt(&exec::mask(text), 200)),
                format!("Write cmd:COMMAND, or {cause}."),
            )
        };
        match text.strip_prefix("cmd:") {
            Some(script) if !script.trim().is_empty() => Ok(Agent::Script(script.to_owned())),
            _ => Ok(Agent::Named {
                spec: text.parse().map_err(|cause: String| invalid(&cause))?,
                base_url: base_url.map(str::to_owned),
            }),
        }
    }

    pub fn is_http(&self) -> bool {
        matches!(self, Agent::Named { spec, .. } if spec.is_http())
    }

    /// Whether it can be told something in the middle of a turn.
    pub fn can_be_steered(&self) -> bool {
        matches!(self, Agent::Named { spec, .. } if channel::exists(spec))
    }

    /// Whether it says what a call cost, and whether it counts tokens.
    pub fn reports(&self) -> (bool, bool) {
        match self {
            Agent::Named { spec, .. } => {
                (matches!(spec.backend, Backend::Claude | Backend::Pi), spec.backend != Backend::Kimi)
            }
            _ => (false, false),
        }
    }

    /// Whether it can be called at all, which is worth knowing before any test runs.
    pub fn check(&self) -> Result<()> {
        match self {
            Agent::Named { spec, base_url } if let Some(api) = spec.api() => {
                http::Endpoint::new(spec, api, base_url.as_deref()).map(drop)
            }
            Agent::Named { spec, .. } => cli::check(spec),
            Agent::Command(_) | Agent::Script(_) => Ok(()),
        }
    }

    /// Whether it has tools of its own.
    pub fn is_cli(&self) -> bool {
        matches!(self, Agent::Named { spec, .. } if !spec.is_http())
    }

    /// Sends the request with its secrets masked, and returns the reply with them back in. An agent CLI gets only tools
    /// that read.
    pub fn ask(&self, request: &Request, setting: Setting) -> Result<Reply> {
        self.ask_with(Powers::Read, request, setting)
    }

    pub fn ask_with(&self, powers: Powers, request: &Request, setting: Setting) -> Result<Reply> {
        let masks = Masks::of(request);
        let reply = self.send(powers, &masks.hide(request), setting)?;
        // What is cut off is not used, and may end in the middle of a mask.
        let text = if reply.cut_off { reply.text } else { masks.restore(&reply.text)? };
        Ok(Reply { text, ..reply })
    }

    fn send(&self, powers: Powers, request: &Request, setting: Setting) -> Result<Reply> {
        match self {
            Agent::Named { spec, base_url } if let Some(api) = spec.api() => {
                http::Endpoint::new(spec, api, base_url.as_deref())?.ask(request, setting)
            }
            Agent::Named { spec, .. } => cli::ask(spec, request, powers, setting),
            Agent::Script(script) => {
                let stdin = Some(format!("{}\n{}", request.system, request.user).into_bytes());
                match run(script, Extras { stdin, ..Extras::default() }, setting)? {
                    (text, None) => Ok(Reply { text, ..Reply::default() }),
                    (_, Some(cause)) => Err(failed(
                        cause,
                        "Run the command by hand: it gets the prompt on stdin, and must exit with 0.",
                    )),
                }
            }
            Agent::Command(script) => {
                let mut input = request.fields.clone();
                (input["systemPrompt"], input["userPrompt"], input["requestKind"]) =
                    (json!(request.system), json!(request.user), json!(request.kind));
                let (stdout, failure) = run(
                    script,
                    Extras { stdin: Some(format!("{input}\n").into_bytes()), ..Extras::default() },
                    setting,
                )?;
                failure.map_or(Ok(()), |cause| {
                    Err(failed(
                        cause,
                        "Run the command by hand: it must read JSON on stdin, print its answer, and exit with 0.",
                    ))
                })?;
                let wrapped = serde_json::from_str::<Value>(&stdout).ok().filter(|it| it.get("changeSet").is_none());
                let text = wrapped.and_then(|it| Some(it["text"].as_str()?.to_owned())).unwrap_or(stdout);
                Ok(Reply { text, ..Reply::default() })
            }
        }
    }
}
