//! The modes in which claude, codex and pi take further messages while they work.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::cli::{self, Launch, Mode, broken};
use super::spec::{Backend, Spec};
use super::{Clock, Powers, Reply, Setting, Usage, prompt, timed_out};
use crate::base::error::{Result, last_bytes};
use crate::base::exec::{Dialogue, Heard, interrupt};

pub fn exists(spec: &Spec) -> bool {
    matches!(spec.backend, Backend::Claude | Backend::Codex | Backend::Pi)
}

pub struct Channel {
    spec: Spec,
    dialogue: Dialogue,
    _launch: Launch,
    /// codex: the parameters of `thread/start`, the ids that it hands out, and what waits for one of them.
    thread_settings: Value,
    thread: Value,
    turn: Value,
    unsent: Vec<String>,
    requests: u64,
    /// What it has reported so far, where its figures are running totals.
    total: Usage,
    /// claude: by id, the usage of each message of this turn.
    messages: HashMap<String, Usage>,
    /// A message that came too late may still start a turn of its own.
    pub was_steered: bool,
}

impl Channel {
    pub fn open(spec: &Spec, system: &str, powers: Powers, setting: Setting) -> Result<Channel> {
        let launch = Launch::new(spec, system, powers, Mode::Channel)?;
        let dialogue = Dialogue::start(&launch.script, setting.folder, &[&launch.env, setting.env].concat())
            .map_err(|error| broken(format!("cannot start {}: {error}", spec.name())))?;
        let thread_settings = json!({
            "model": spec.model, "modelProvider": spec.provider, "cwd": setting.folder.to_string_lossy(),
            "approvalPolicy": "never", "sandbox": "workspace-write", "developerInstructions": system, "ephemeral": true,
        });
        let (thread, turn, unsent, requests, total, was_steered) = Default::default();
        let mut channel = Channel {
            spec: spec.clone(),
            dialogue,
            _launch: launch,
            thread_settings,
            thread,
            turn,
            unsent,
            requests,
            total,
            messages: HashMap::new(),
            was_steered,
        };
        if spec.backend == Backend::Codex {
            channel
                .request("initialize", json!({"clientInfo": {"name": "bridge", "version": env!("CARGO_PKG_VERSION")}}));
        }
        Ok(channel)
    }

    fn request(&mut self, method: &str, params: Value) {
        self.requests += 1;
        self.dialogue.say(json!({"id": format!("{method} {}", self.requests), "method": method, "params": params}));
    }

    fn send(&mut self, text: &str, mid_turn: bool) {
        self.was_steered |= mid_turn;
        let input = json!([{"type": "text", "text": text, "text_elements": []}]);
        match self.spec.backend {
            Backend::Claude => self.dialogue.say(json!({"type": "user", "message": {"role": "user", "content": text}})),
            Backend::Pi => {
                self.dialogue.say(json!({"type": if mid_turn { "steer" } else { "prompt" }, "message": text}))
            }
            _ if self.thread.is_null() || (mid_turn && self.turn.is_null()) => self.unsent.push(text.to_owned()),
            _ if mid_turn => self
                .request("turn/steer", json!({"threadId": self.thread, "input": input, "expectedTurnId": self.turn})),
            _ => {
                self.request("turn/start", json!({"threadId": self.thread, "input": input, "effort": self.spec.effort}))
            }
        }
    }

    /// Runs one turn. What it used is added to `usage` however it ends.
    pub fn turn(&mut self, text: &str, clock: Clock, setting: Setting, usage: &mut Usage) -> Result<Reply> {
        let mut reply = Reply::default();
        self.messages.clear();
        self.send(text, false);
        let ending = self.follow(&mut reply, clock, setting);
        usage.add(reply.usage);
        ending.map(|()| reply)
    }

    fn follow(&mut self, reply: &mut Reply, mut clock: Clock, setting: Setting) -> Result<()> {
        let (began, mut last_heard, mut complaint) = (Instant::now(), Instant::now(), None);
        let name = self.spec.name();
        let is_past = |since: Instant, limit: &Duration| since.elapsed() >= *limit;
        loop {
            interrupt::check()?;
            match self.dialogue.listen() {
                Heard::End(stderr) => {
                    return Err(broken(format!("{name} ended early: {}", last_bytes(stderr.trim(), 600))));
                }
                Heard::Silence => {}
                Heard::Line(line) => {
                    last_heard = Instant::now();
                    if self.hear(&serde_json::from_slice(&line).unwrap_or_default(), reply, &mut complaint) {
                        return complaint.map_or(Ok(()), |it| Err(broken(format!("{name} failed: {it}"))));
                    }
                }
            }
            if is_past(began, &setting.limit) {
                return Err(timed_out(setting.limit));
            } else if clock.wrap_up.take_if(|limit| is_past(began, limit)).is_some() {
                (setting.notify)("the turn is past its time, so the agent is told to wrap up");
                self.send(prompt::WRAP_UP, true);
            } else if clock.idle.is_some_and(|limit| is_past(last_heard, &limit)) {
                (setting.notify)("the agent is idle, so it gets a reminder");
                self.send(prompt::REMINDER, true);
                last_heard = Instant::now();
            }
        }
    }

    /// Whether `event` ends the turn.
    fn hear(&mut self, event: &Value, reply: &mut Reply, complaint: &mut Option<String>) -> bool {
        if self.spec.backend == Backend::Codex {
            return self.hear_codex(event, reply, complaint);
        }
        cli::read(self.spec.backend, event, reply, complaint);
        match event["type"].as_str().unwrap_or_default() {
            "result" => {
                let before = std::mem::replace(&mut self.total.cost_usd, reply.usage.cost_usd);
                reply.usage.cost_usd = reply.usage.cost_usd.map(|total| (total - before.unwrap_or(0.0)).max(0.0));
                true
            }
            // Stands until the result comes, which it does not for a turn that is cut off.
            "assistant" if self.spec.backend == Backend::Claude => {
                // Each block of a message is an event of its own, with the usage of the whole message so far.
                let id = event["message"]["id"].as_str().map_or_else(|| self.messages.len().to_string(), str::to_owned);
                self.messages.insert(id, Usage::anthropic(&event["message"]["usage"]));
                reply.usage = Usage::default();
                for usage in self.messages.values() {
                    reply.usage.add(*usage);
                }
                false
            }
            // An extension of pi's waits for an answer, and nobody is here to give one.
            "extension_ui_request"
                if matches!(event["method"].as_str(), Some("select" | "confirm" | "input" | "editor")) =>
            {
                self.dialogue.say(json!({"type": "extension_ui_response", "id": event["id"], "cancelled": true}));
                false
            }
            "response" if event["command"] == "prompt" && event["success"] == false => {
                *complaint = Some(event["error"].as_str().unwrap_or_default().to_owned());
                true
            }
            kind => kind == "agent_settled",
        }
    }

    fn hear_codex(&mut self, event: &Value, reply: &mut Reply, complaint: &mut Option<String>) -> bool {
        let (params, result) = (&event["params"], &event["result"]);
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let answered = event["id"].as_str().and_then(|id| id.split(' ').next());
        match event["method"].as_str().or(answered).unwrap_or_default() {
            _ if event.get("method").is_some() && event.get("id").is_some() => {
                self.dialogue
                    .say(json!({"id": event["id"], "error": {"code": -32601, "message": "nobody is here to ask"}}));
            }
            "initialize" | "thread/start" | "turn/start" if event.get("error").is_some() => {
                *complaint = Some(text(&event["error"]["message"]));
                return true;
            }
            "initialize" => {
                self.dialogue.say(json!({"method": "initialized"}));
                self.request("thread/start", self.thread_settings.clone());
            }
            "thread/start" if !self.unsent.is_empty() => {
                self.thread = result["thread"]["id"].clone();
                let first = self.unsent.remove(0);
                self.send(&first, false);
            }
            // Its subagents report on the same channel.
            _ if params["threadId"] != self.thread => {}
            "turn/started" => {
                self.turn = params["turn"]["id"].clone();
                for text in &std::mem::take(&mut self.unsent) {
                    self.send(text, true);
                }
            }
            "item/completed" if params["item"]["type"] == "agentMessage" => reply.text = text(&params["item"]["text"]),
            "thread/tokenUsage/updated" => {
                let total = Usage::read(&params["tokenUsage"]["total"], &["inputTokens"], "outputTokens");
                reply.usage.input_tokens += total.input_tokens.saturating_sub(self.total.input_tokens);
                reply.usage.output_tokens += total.output_tokens.saturating_sub(self.total.output_tokens);
                self.total = total;
            }
            "turn/completed" => {
                self.turn = Value::Null;
                *complaint =
                    (params["turn"]["status"] != "completed").then(|| text(&params["turn"]["error"]["message"]));
                return true;
            }
            _ => {}
        }
        false
    }
}
