//! An agent that edits files, over one turn or several.

use std::time::Duration;

use serde_json::Value;

use super::channel::{self, Channel};
use super::{Agent, Reply, Request, Setting, Usage, disclosure, failed, prompt};
use crate::base::error::{Result, last_bytes};
use crate::base::root::Root;
use crate::base::{template, text};
use crate::engine::{self, Validation};
use crate::store::change::{self, Proposal};

/// How much of the files is sent to a model that cannot read them itself.
const FILES_BYTES: usize = 300_000;

/// What an agent CLI is allowed.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Powers {
    Read,
    Edit,
    Run,
}

/// When an agent is spoken to in the middle of a turn.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub wrap_up: Option<Duration>,
    pub idle: Option<Duration>,
}

/// It starts fresh. Dropping it ends the agent's processes.
pub struct Conversation<'a> {
    agent: &'a Agent,
    system: &'static str,
    powers: Powers,
    /// What a model without tools is shown, relative to the folder.
    files: Vec<String>,
    pub usage: Usage,
    channel: Option<Channel>,
    /// The earlier turns, for an agent that does not remember them.
    transcript: String,
}

impl<'a> Conversation<'a> {
    pub fn new(agent: &'a Agent, system: &'static str, powers: Powers) -> Self {
        let (files, usage, channel, transcript) = Default::default();
        Conversation { agent, system, powers, files, usage, channel, transcript }
    }

    /// Has a model without tools shown the agent's copies of these files of the user's, as far as they may be sent.
    pub fn show<'p>(&mut self, root: &Root, paths: impl IntoIterator<Item = &'p str>) {
        self.files = disclosure::sendable(root, paths).into_iter().map(str::to_owned).collect();
    }

    /// The agent's reply, once it has made its edits in `setting.folder`.
    pub fn turn(&mut self, text: &str, clock: Clock, setting: Setting) -> Result<String> {
        let user = if self.channel.is_some() { text.to_owned() } else { format!("{}{text}", self.transcript) };
        let request = Request { kind: "edit", system: self.system, user, fields: Value::Null };
        self.usage.calls += 1;
        let reply = match self.agent {
            Agent::Named { spec, .. } if channel::exists(spec) => {
                let open = || Channel::open(spec, self.system, self.powers, setting);
                let mut channel = self.channel.take().map_or_else(open, Ok)?;
                let reply = channel.turn(&request.user, clock, setting, &mut self.usage)?;
                self.channel = (!channel.was_steered).then_some(channel);
                reply
            }
            agent if agent.is_http() => self.propose(request, setting)?,
            // It is sent no file, and would write a mask into those that it edits.
            _ => self.agent.send(self.powers, &request, setting)?,
        };
        self.transcript +=
            &format!("{text}\n\n## Your reply\n\n{}\n\n## The next message\n\n", last_bytes(&reply.text, 20_000));
        Ok(reply.text)
    }

    /// A model behind an API has no tools, so it is shown the files and answers with a proposal.
    fn propose(&mut self, mut request: Request, setting: Setting) -> Result<Reply> {
        let (mut shown, mut bytes) = (String::new(), Vec::new());
        for path in self.files.iter().filter(|path| disclosure::is_plain_file(setting.folder, path)) {
            let room = FILES_BYTES.saturating_sub(shown.len());
            let is_whole = crate::base::platform::read_start(&setting.folder.join(path), room as u64, &mut bytes)
                .is_ok()
                && bytes.len() < room;
            if let Some(content) = text::decode_plain(&bytes).filter(|_| is_whole) {
                shown += &format!("<file path={path:?}>\n{content}</file>\n");
            }
        }
        request.user += &template::fill(prompt::NO_TOOLS, &[("files", &shown)]);
        let reply = self.agent.ask(&request, setting)?;
        self.usage.add(Usage { calls: 0, ..reply.usage });
        let proposal = change::extract(&reply.text).unwrap_or_default();
        if proposal["cannotSimplify"] != true {
            let options = engine::Options { validation: Validation::Skipped, wait: true, ..engine::Options::default() };
            let report = engine::apply(
                &Root::find(Some(setting.folder))?,
                Proposal::parse(reply.text.as_bytes()),
                &options,
                setting.notify,
            );
            if let Some(refusal) = report.failure.refusal() {
                return Err(if refusal.code.is_fatal() { refusal } else { failed(refusal.message, &refusal.hint) });
            }
        }
        Ok(Reply { text: proposal["rationale"].as_str().unwrap_or_default().to_owned(), ..reply })
    }
}
