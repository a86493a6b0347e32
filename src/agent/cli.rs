//! The agent CLIs: how each is started without a session or tools that write, and how its output reads.

use serde_json::Value;

use super::spec::{Backend, Spec};
use super::{Reply, Request, Setting, Usage, failed, run};
use crate::config::detect::is_installed;
use crate::error::{Code, Refusal, Result};
use crate::exec::Extras;

/// kimi takes its prompt as an argument, and Linux allows one of 128 KiB.
const ARGUMENT_BYTES: usize = 100_000;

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

pub fn ask(spec: &Spec, request: &Request, setting: Setting) -> Result<Reply> {
    let unwritable =
        |error: std::io::Error| failed(format!("cannot write the prompt: {error}"), "Check that TMPDIR is writable.");
    let scratch = tempfile::tempdir().map_err(unwritable)?;
    let save = |name: &str, content: &str| {
        let path = scratch.path().join(name);
        std::fs::write(&path, content).map(|()| path.to_string_lossy().into_owned()).map_err(unwritable)
    };
    let (mut words, mut env, mut input, mut tail) =
        (vec![spec.name().to_owned()], Vec::new(), request.user.clone(), "");
    let mut add = |more: &[&str]| words.extend(more.iter().map(|&word| word.to_owned()));
    let (provider, effort) = (spec.provider.as_deref(), spec.effort.as_deref());
    match spec.backend {
        Backend::Claude => {
            add(&[
                "--print",
                "--output-format",
                "json",
                "--no-session-persistence",
                "--strict-mcp-config",
                "--permission-mode",
                "dontAsk",
            ]);
            add(&["--tools", "Read,Grep,Glob", "--model", &spec.model, "--append-system-prompt", request.system]);
            effort.into_iter().for_each(|effort| add(&["--effort", effort]));
            let switches = [
                ("bedrock", "CLAUDE_CODE_USE_BEDROCK"),
                ("vertex", "CLAUDE_CODE_USE_VERTEX"),
                ("foundry", "CLAUDE_CODE_USE_FOUNDRY"),
            ];
            env.extend(
                switches
                    .into_iter()
                    .filter(|(name, _)| provider == Some(name))
                    .map(|(_, variable)| (variable, "1".to_owned())),
            );
        }
        Backend::Codex => {
            add(&[
                "exec",
                "--json",
                "--ephemeral",
                "--skip-git-repo-check",
                "--sandbox",
                "read-only",
                "--model",
                &spec.model,
            ]);
            for (key, value) in [("model_provider", provider), ("model_reasoning_effort", effort)] {
                value.into_iter().for_each(|value| add(&["--config", &format!("{key}={}", Value::from(value))]));
            }
            add(&["-"]);
            input = format!("{}\n{input}", request.system);
        }
        Backend::Pi => {
            add(&[
                "--print",
                "--mode",
                "json",
                "--no-session",
                "--no-mcp",
                "--tools",
                "read,grep,find,ls",
                "--model",
                &spec.model,
            ]);
            add(&["--append-system-prompt", &save("system.md", request.system)?]);
            provider.into_iter().for_each(|provider| add(&["--provider", provider]));
            effort.into_iter().for_each(|effort| add(&["--thinking", effort]));
        }
        _ => {
            let profile = format!(
                "---\nname: bridge\ndescription: Answers bridge's requests\ntools: [Read, Grep, Glob]\n---\n{}",
                request.system
            );
            let model = provider.map_or(spec.model.clone(), |provider| format!("{provider}/{}", spec.model));
            add(&["--output-format", "stream-json", "--model", &model, "--agent-file", &save("bridge.md", &profile)?]);
            env.extend(effort.map(|effort| ("KIMI_MODEL_THINKING_EFFORT", effort.to_owned())));
            if input.len() > ARGUMENT_BYTES {
                add(&["--add-dir", &scratch.path().to_string_lossy()]);
                input = format!("Read all of {}, which holds the request, and answer it.", save("request.md", &input)?);
            }
            tail = " --prompt \"$(cat)\"";
        }
    }
    let script = shlex::try_join(words.iter().map(String::as_str))
        .map_err(|error| failed(error.to_string(), "Check the --agent."))?;
    let (stdout, failure) = run(
        &format!("exec {script}{tail}"),
        Extras { stdin: Some(input.into_bytes()), env, ..Extras::default() },
        setting,
    )?;
    let (reply, complaint) = read(spec.backend, &stdout);
    match complaint.map(|it| format!("{} failed: {it}", spec.name())).or(failure) {
        Some(cause) => Err(failed(cause, "Run the CLI by hand, and check its login and the model's name.")),
        None => Ok(reply),
    }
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

/// The last answer in a stream of JSON events, and the error that ended it, if one did.
fn read(backend: Backend, stdout: &str) -> (Reply, Option<String>) {
    let (mut reply, mut complaint) = (Reply::default(), None);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let lines = stdout.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    // With `verbose` in its settings, claude prints one list of all its events.
    for event in lines.flat_map(|line| if let Value::Array(events) = line { events } else { vec![line] }) {
        match (backend, event["type"].as_str().unwrap_or_default()) {
            (Backend::Claude, "result") => {
                let usage = Usage::anthropic(&event["usage"]);
                reply = Reply {
                    text: text(&event["result"]),
                    cut_off: event["stop_reason"] == "max_tokens",
                    usage: Usage { cost_usd: event["total_cost_usd"].as_f64(), ..usage },
                };
                complaint = (event["is_error"] == true)
                    .then(|| format!("{} {}", reply.text, event.get("errors").map_or(String::new(), Value::to_string)));
            }
            (Backend::Codex, "item.completed") if event["item"]["type"] == "agent_message" => {
                reply.text = text(&event["item"]["text"])
            }
            (Backend::Codex, "turn.completed") => {
                reply.usage.add(Usage::read(&event["usage"], &["input_tokens"], "output_tokens"))
            }
            (Backend::Codex, "turn.failed") => complaint = Some(text(&event["error"]["message"])),
            (Backend::Pi, "message_end") if event["message"]["role"] == "assistant" => {
                let message = &event["message"];
                let usage = Usage::read(&message["usage"], &["input", "cacheRead", "cacheWrite"], "output");
                reply.usage.add(Usage { cost_usd: message["usage"]["cost"]["total"].as_f64(), ..usage });
                (reply.text, reply.cut_off) = (content_text(&message["content"]), message["stopReason"] == "length");
                complaint = matches!(message["stopReason"].as_str(), Some("error" | "aborted"))
                    .then(|| text(&message["errorMessage"]));
            }
            (Backend::Kimi, _) if event["role"] == "assistant" => reply.text = content_text(&event["content"]),
            _ => {}
        }
    }
    (reply, complaint)
}
