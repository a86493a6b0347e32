//! The agent CLIs: how each is started without a session and with no more tools than it needs, and how its output reads.

use serde_json::Value;
use tempfile::TempDir;

use super::spec::{Backend, Spec};
use super::{Powers, Reply, Request, Setting, Usage, failed, run};
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{Extras, quote};
use crate::project::commands::detect::is_installed;

/// kimi takes its prompt as an argument, and Linux allows one of 128 KiB.
const ARGUMENT_BYTES: usize = 100_000;
const REFUSED: &str = "the model refused the request.";

pub fn check(spec: &Spec) -> Result<()> {
    let missing = || {
        Refusal::new(
            Code::Usage,
            format!("`{}` is not on the PATH", spec.name()),
            "Install it and log in, or name another --agent.",
        )
    };
    is_installed(spec.name()).then_some(()).ok_or_else(missing)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// One request and one answer, with none of the project's hooks or extensions.
    Once,
    /// As `channel` speaks it.
    Channel,
}

/// A command line that starts a CLI, and the files that it names.
pub(super) struct Launch {
    pub script: String,
    pub env: Vec<(&'static str, String)>,
    scratch: TempDir,
}

fn unwritable(error: std::io::Error) -> Refusal {
    failed(format!("cannot write the prompt: {error}"), "Check that TMPDIR is writable.")
}

impl Launch {
    fn add(&mut self, words: &[&str]) {
        self.script.extend(words.iter().map(|word| format!(" {}", quote(word))));
    }

    fn option(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.add(&[name, value]);
        }
    }

    fn save(&self, name: &str, content: &str) -> Result<String> {
        let path = self.scratch.path().join(name);
        std::fs::write(&path, content).map(|()| path.to_string_lossy().into_owned()).map_err(unwritable)
    }

    pub fn new(spec: &Spec, system: &str, powers: Powers, mode: Mode) -> Result<Launch> {
        let scratch = tempfile::tempdir().map_err(unwritable)?;
        let mut it = Launch { script: format!("exec {}", spec.name()), env: Vec::new(), scratch };
        let (provider, effort, edits) = (spec.provider.as_deref(), spec.effort.as_deref(), powers > Powers::Read);
        let tools = |levels: [&str; 3]| levels[..=powers as usize].join(",");
        let usual_tools = tools(["Read,Grep,Glob", "Edit,Write", "Bash"]);
        match spec.backend {
            Backend::Claude => {
                it.add(&["--print", "--no-session-persistence", "--strict-mcp-config", "--tools", &usual_tools]);
                it.add(&["--permission-mode", if edits { "acceptEdits" } else { "dontAsk" }]);
                if mode == Mode::Channel {
                    it.add(&["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
                } else {
                    it.add(&["--output-format", "json"]);
                    // A hook is a command, and the project can bring its own.
                    it.add(&["--settings", r#"{"disableAllHooks":true}"#]);
                }
                it.option("--allowedTools", (powers == Powers::Run).then_some("Bash"));
                it.add(&["--model", &spec.model, "--append-system-prompt", system]);
                it.option("--effort", effort);
                let switches = [
                    ("bedrock", "CLAUDE_CODE_USE_BEDROCK"),
                    ("vertex", "CLAUDE_CODE_USE_VERTEX"),
                    ("foundry", "CLAUDE_CODE_USE_FOUNDRY"),
                ];
                let switch = switches.into_iter().find(|(name, _)| provider == Some(name));
                it.env.extend(switch.map(|(_, variable)| (variable, "1".to_owned())));
            }
            Backend::Codex if mode == Mode::Channel => it.add(&["app-server"]),
            Backend::Codex => {
                let sandbox = if edits { "workspace-write" } else { "read-only" };
                it.add(&["exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", sandbox]);
                it.add(&["--config", "features.hooks=false"]);
                for (key, value) in [("model_provider", provider), ("model_reasoning_effort", effort)] {
                    it.option("--config", value.map(|value| format!("{key}={}", Value::from(value))).as_deref());
                }
                it.add(&["--model", &spec.model, "-"]);
            }
            Backend::Pi => {
                it.add(match mode {
                    Mode::Channel => &["--mode", "rpc"],
                    Mode::Once => &["--print", "--mode", "json", "--no-approve"],
                });
                it.add(&["--no-session", "--no-mcp", "--tools", &tools(["read,grep,find,ls", "edit,write", "bash"])]);
                it.add(&["--model", &spec.model, "--append-system-prompt", &it.save("system.md", system)?]);
                it.option("--provider", provider);
                it.option("--thinking", effort);
            }
            Backend::Anthropic | Backend::OpenAi => unreachable!("an API is no program"),
            Backend::Kimi => {
                let profile = format!(
                    "---\nname: bridge\ndescription: Answers bridge's requests\ntools: [{usual_tools}]\n---\n{system}"
                );
                let model = provider.map_or(spec.model.clone(), |provider| format!("{provider}/{}", spec.model));
                it.add(&["--output-format", "stream-json", "--model", &model]);
                it.add(&["--agent-file", &it.save("bridge.md", &profile)?]);
                it.env.extend(effort.map(|effort| ("KIMI_MODEL_THINKING_EFFORT", effort.to_owned())));
            }
        }
        Ok(it)
    }
}

/// One request and one answer.
pub fn ask(spec: &Spec, request: &Request, powers: Powers, setting: Setting) -> Result<Reply> {
    let (mut launch, mut input) = (Launch::new(spec, request.system, powers, Mode::Once)?, request.user.clone());
    if spec.backend == Backend::Codex {
        input = format!("{}\n{input}", request.system);
    } else if spec.backend == Backend::Kimi {
        if input.len() > ARGUMENT_BYTES {
            input =
                format!("Read all of {}, which holds the request, and answer it.", launch.save("request.md", &input)?);
            launch.script += &format!(" --add-dir {}", quote(launch.scratch.path()));
        }
        launch.script += " --prompt \"$(cat)\"";
    }
    let extras = Extras { stdin: Some(input.into_bytes()), env: launch.env.clone(), ..Extras::default() };
    let (stdout, failure) = run(&launch.script, extras, setting)?;
    let (mut reply, mut complaint) = (Reply::default(), None);
    let lines = stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    // With `verbose` in its settings, claude prints one list of all its events.
    for event in lines.flat_map(|line| if let Value::Array(events) = line { events } else { vec![line] }) {
        read(spec.backend, &event, &mut reply, &mut complaint);
    }
    if let Some(reason) = complaint.as_ref().filter(|it| it.starts_with(REFUSED)) {
        return Err(super::declined(reason));
    }
    complaint
        .map(|it| format!("{} failed: {it}", spec.name()))
        .or(failure)
        .map_or(Ok(reply), |cause| Err(broken(cause)))
}

pub(super) fn broken(cause: String) -> Refusal {
    failed(cause, "Run the CLI by hand, and check its login and the model's name.")
}

/// The text of a message's content, which is a string or a list of blocks.
pub(super) fn content_text(content: &Value) -> String {
    let blocks = content
        .as_array()
        .into_iter()
        .flatten()
        .filter(|block| block["type"] == "text")
        .filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}

/// Takes from an event the latest answer, and the error that ended it, if one did.
pub(super) fn read(backend: Backend, event: &Value, reply: &mut Reply, complaint: &mut Option<String>) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match (backend, event["type"].as_str().unwrap_or_default()) {
        (Backend::Claude, "result") => {
            let usage = Usage::anthropic(&event["usage"]);
            *reply = Reply {
                text: text(&event["result"]),
                cut_off: event["stop_reason"] == "max_tokens",
                usage: Usage { cost_usd: event["total_cost_usd"].as_f64(), ..usage },
            };
            *complaint = (event["is_error"] == true)
                .then(|| format!("{} {}", reply.text, event.get("errors").map_or(String::new(), Value::to_string)));
            if event["stop_reason"] == "refusal" {
                *complaint = Some(format!("{REFUSED} {}", reply.text));
            }
        }
        (Backend::Codex, "item.completed") if event["item"]["type"] == "agent_message" => {
            reply.text = text(&event["item"]["text"])
        }
        (Backend::Codex, "turn.completed") => {
            reply.usage.add(Usage::read(&event["usage"], &["input_tokens"], "output_tokens"))
        }
        (Backend::Codex, "turn.failed") => *complaint = Some(text(&event["error"]["message"])),
        (Backend::Pi, "message_end") if event["message"]["role"] == "assistant" => {
            let message = &event["message"];
            let usage = Usage::read(&message["usage"], &["input", "cacheRead", "cacheWrite"], "output");
            reply.usage.add(Usage { cost_usd: message["usage"]["cost"]["total"].as_f64(), ..usage });
            (reply.text, reply.cut_off) = (content_text(&message["content"]), message["stopReason"] == "length");
            *complaint = matches!(message["stopReason"].as_str(), Some("error" | "aborted"))
                .then(|| text(&message["errorMessage"]));
        }
        (Backend::Kimi, _) if event["role"] == "assistant" => reply.text = content_text(&event["content"]),
        _ => {}
    }
}
