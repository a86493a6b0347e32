//! The long-run loop: agents take turns on one task, and a cleaner keeps their workspace and its history small.

mod archive;
mod cleaning;
mod copy;
mod delivery;
mod parameters;
mod snapshot;
mod start;
mod state;
mod tidiness;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::agent::{Conversation, Powers, Setting, Usage};
use super::arguments::Arguments;
use super::home::Home;
use super::talk::{Ask, gist};
use crate::base::error::{Code, Refusal, Result, listing};
use crate::base::exec::interrupt;
use crate::base::notify::Notify;
use crate::base::platform;
use crate::base::root::Root;
use crate::base::template::fill;
use crate::engine::Failure;
use crate::project::config::{Flags, Settings};
use crate::store::repository::{self, Committer, Hooks};
pub use archive::{Archives, Label};
use copy::WorkingCopy;
pub use parameters::PARAMETERS;
use parameters::Parameters;
use snapshot::{Entry, Store};
use state::{Cleaning, State};

pub const ROLES: [&str; 2] = ["second", "cleaner"];
const NEXT: &str = "NEXT.md";
/// This many empty or failed turns in a row end the run.
const STRIKES: u32 = 3;
const SYSTEM: &str = include_str!("../../../prompts/distill/agent.md");
const REQUEST: &str = include_str!("../../../prompts/distill/agent-request.md");

pub struct Options<'a> {
    pub arguments: Arguments,
    pub resume: bool,
    pub rewrite_history: bool,
    pub ask: Ask<'a>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    Duration,
    Cost,
    Turns,
    Empty,
    Error,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub stopped: Stop,
    pub turns: u32,
    pub epochs: u32,
    pub cleanings: Vec<Cleaning>,
    pub archives: String,
    pub usage: Usage,
    #[serde(flatten)]
    pub failure: Failure,
}

struct Run<'a> {
    home: &'a Home,
    copy: WorkingCopy,
    task: &'a str,
    parameters: &'a Parameters,
    notify: Notify<'a>,
    archives: Archives,
    store: Store,
    state: State,
    start: Start,
}

/// Budgets count from the start of this process, not of the run that it resumes.
struct Start {
    time: Instant,
    cost: f64,
    turns: u32,
}

/// The saved state of the run to resume, or `None` for a new run.
fn resumed_state(home: &Home, options: &Options) -> Result<Option<State>> {
    if !options.resume {
        return Ok(None);
    }
    match home.folder.load::<State>(Home::STATE, state::VERSION)? {
        Some(state) => Ok(Some(state)),
        None => Err(Refusal::usage("there is no run to resume", "Start one with `bridge distill TASK`.")),
    }
}

pub fn run(root: &Root, options: &Options, notify: Notify) -> Result<Summary> {
    let home = Home::open(root, "distill", notify)?;
    let saved = resumed_state(&home, options)?;
    let arguments = match &saved {
        Some(state) => options.arguments.over(&state.arguments)?,
        None => options.arguments.clone().with_usual_agent(&Settings::load(root, &Flags::default())?),
    };
    let task = arguments.get("task").filter(|it| !it.trim().is_empty()).ok_or_else(|| {
        Refusal::usage("there is no task", "Give it as in `bridge distill 'Write a parser' …`, or pass --resume.")
    })?;
    let (parameters, branch) = (Parameters::new(&arguments)?, start::check_repository(root, &home.git)?);
    home.checkout.check_can_commit()?;
    let archives = Archives::of(root, arguments.get("archive-dir"))?;
    // The consent that started a run holds for it.
    let has_consent = saved
        .as_ref()
        .is_some_and(|it| it.arguments.get("cleanup_turns").is_none_or(|turns| turns.trim().parse() != Ok(0)));
    let mut state = saved.unwrap_or_else(|| start::new_state(branch.clone(), &arguments));
    let has_copy = start::has_copy(&home.git, &archives, &state)?;
    if !has_consent {
        start::get_consent(root, &branch, &parameters, options, notify)?;
    }
    let mut store = archives.store()?;
    let copy = if has_copy {
        WorkingCopy::open(root, &archives)?
    } else {
        start::depart(&home, &archives, &mut store, &mut state, notify)?
    };
    notify(&format!("the agents work in {}", copy.root.path.display()));
    state.arguments = arguments.masked();
    let start = Start { time: Instant::now(), cost: state.usage.cost_usd.unwrap_or(0.0), turns: state.turns };
    let mut run = Run { home: &home, copy, task, parameters: &parameters, notify, archives, store, state, start };

    let (stopped, failure) = match run.run_and_deliver() {
        Ok(stop) => (stop, Failure::default()),
        Err(refusal) => (Stop::Error, Failure::of(Some(refusal))),
    };
    Ok(Summary {
        stopped,
        turns: run.state.turns,
        epochs: run.state.epochs(),
        cleanings: run.state.cleanings,
        archives: run.archives.folder.to_string_lossy().into_owned(),
        usage: run.state.usage,
        failure,
    })
}

/// The `--archive-dir` of the last run.
pub fn archive_dir(root: &Root) -> Option<String> {
    let state =
        crate::store::ledger::Folder::of(root).inner("distill").load::<State>(Home::STATE, state::VERSION).ok()??;
    state.arguments.get("archive-dir").map(str::to_owned)
}

impl Run<'_> {
    fn save(&self) -> Result<()> {
        self.home.folder.save(Home::STATE, &self.state)
    }

    /// The root of the agents' copy.
    fn root(&self) -> &Root {
        &self.copy.root
    }

    /// Takes turns until something stops them, and hands the work over as it is then.
    fn run_and_deliver(&mut self) -> Result<Stop> {
        let mut ending = self.finish_delivery().and_then(|()| self.settle()).and_then(|()| self.turns());
        // A turn that the budget cuts off is no failure.
        if let Err(Refusal { code: Code::AgentFailed, .. }) = ending
            && let Some(stop) = self.spent()
        {
            ending = Ok(stop);
        }
        let delivered = if self.state.pending.is_none() { self.deliver() } else { Ok(()) };
        if let (Err(_), Err(refusal)) = (&ending, &delivered) {
            (self.notify)(&refusal.message);
        }
        let stop = ending?;
        delivered.map(|()| stop)
    }

    /// Moves the run's branch in the copy, and the index with it.
    fn move_branch(&self, commit: &str) -> Result<()> {
        if let Some(saved) = repository::reset_to(&self.copy.git, &self.state.branch, commit)? {
            (self.notify)(&format!("what was staged, and in no file, is saved as {saved}"));
        }
        Ok(())
    }

    fn committer(&self) -> Committer<'_> {
        Committer { git: &self.copy.git, limit: Duration::ZERO }
    }

    /// The budget of time or money that has run out.
    fn spent(&self) -> Option<Stop> {
        let cost = self.state.usage.cost_usd.unwrap_or(0.0) - self.start.cost;
        if self.parameters.duration.is_some_and(|budget| self.start.time.elapsed() >= budget) {
            Some(Stop::Duration)
        } else if self.parameters.cost.is_some_and(|budget| cost >= budget) {
            Some(Stop::Cost)
        } else {
            None
        }
    }

    fn check_budget(&self) -> Result<()> {
        if self.spent().is_some() {
            return Err(Refusal::new(Code::AgentFailed, "the budget is spent", "Pass --resume to go on."));
        }
        Ok(())
    }

    fn time_left(&self, at_most: Duration) -> Duration {
        match self.parameters.duration {
            Some(budget) => budget.saturating_sub(self.start.time.elapsed()).min(at_most),
            None => at_most,
        }
    }

    fn prompt(&self, template: &str, values: &[(&str, &str)]) -> String {
        let next =
            self.next().map_or("There is none yet.".to_owned(), |text| crate::base::error::excerpt(&text, 50_000));
        let paths = self.parameters.work_paths.entries().join(", ");
        let check = match &self.parameters.check_command {
            Some(command) => crate::base::exec::mask(&self.copy.dir.translate(command)),
            None => "no command is set".to_owned(),
        };
        let common = [("task", self.task), ("next", &next), ("work_paths", &paths), ("check_command", &check)];
        fill(template, &[values, &common].concat())
    }

    fn converse(&mut self, conversation: &mut Conversation, role: &str, prompt: &str) -> Result<String> {
        self.check_budget()?;
        let env = [
            ("BRIDGE_ROLE", role.to_owned()),
            ("BRIDGE_TURN", (self.state.turns + u32::from(role != "cleaner")).to_string()),
        ];
        let env = [&self.copy.dir.env[..], &env].concat();
        let setting = Setting {
            folder: &self.copy.root.path,
            limit: self.time_left(self.parameters.turn_limit),
            notify: self.notify,
            env: &env,
        };
        let reply = conversation.turn(prompt, self.parameters.clock, setting);
        self.state.usage.add(self.parameters.priced(std::mem::take(&mut conversation.usage)));
        self.save()?;
        reply
    }

    fn is_oversized(&self, path: &Path) -> bool {
        self.root()
            .path
            .join(path)
            .symlink_metadata()
            .is_ok_and(|it| it.is_file() && it.len() > self.parameters.max_tracked_bytes)
    }

    /// Copying may have given a link another target, which must not be committed.
    fn is_link_as_copied(&self, path: &Path, origin: &snapshot::Snapshot) -> bool {
        let Some(Entry::Link { blob }) = origin.get(path) else { return false };
        let copied = self.store.content(*blob).map(|target| platform::path_from_bytes(&target));
        std::fs::read_link(self.root().path.join(path)).ok() == copied
    }

    /// The last committed tree with the work as it is now, and the files that are too large to be in it.
    fn work_tree(&self) -> Result<(String, Vec<String>)> {
        let oversized = RefCell::new(Vec::new());
        let origin = self.store.load(&self.state.origin)?;
        let tree = repository::tree_from_disk(&self.copy.git, &self.state.tree, |path| {
            if !self.is_work(path) || self.is_link_as_copied(path, &origin) {
                return false;
            }
            if self.is_oversized(path) {
                oversized.borrow_mut().push(self.root().shown(path));
                return false;
            }
            true
        })?;
        Ok((tree, oversized.into_inner()))
    }

    fn commit_work(&mut self, subject: &str) -> Result<()> {
        let (git, (tree, oversized)) = (&self.copy.git, self.work_tree()?);
        if !oversized.is_empty() {
            (self.notify)(&format!("too large to commit: {}", listing(&oversized)));
        }
        let head = git.head()?;
        let is_new = git.tree_of(&head)? != tree;
        let commit = if is_new { self.committer().prepare(&tree, &head, subject, Hooks::None)? } else { head };
        self.move_branch(&commit)?;
        self.state.tree = tree;
        Ok(())
    }

    /// Two lists of these differ if a file was written in between.
    fn stamps(&self) -> Result<Vec<(PathBuf, platform::Stamp)>> {
        let mut stamps = Vec::new();
        for (path, metadata) in snapshot::walk(&self.copy.root.path)? {
            if !metadata.is_dir() {
                stamps.push((path, platform::stamp(&metadata)));
            }
        }
        Ok(stamps)
    }

    /// Whether the agent said or did anything. A turn that is cut off after doing something counts.
    fn turn(&mut self) -> Result<bool> {
        let (parameters, number) = (self.parameters, self.state.turns + 1);
        let before = self.stamps()?;
        let began = Instant::now();
        let (role, agent) = &parameters.agents[self.state.turns as usize % parameters.agents.len()];
        (self.notify)(&format!("turn {number}: {role}"));
        let agent = agent.with_command(|command| self.copy.dir.translate(command));
        let reply =
            self.converse(&mut Conversation::new(&agent, SYSTEM, Powers::Run), role, &self.prompt(REQUEST, &[]));
        let has_changed = self.stamps()? != before;
        let said = reply.as_deref().ok().and_then(gist);
        self.commit_work(&format!("turn {number}: {}", said.as_deref().unwrap_or("work")))?;
        let counts = match reply {
            Err(refusal)
                if refusal.code == Code::AgentFailed && has_changed && began.elapsed() >= parameters.turn_limit =>
            {
                (self.notify)("the turn was cut off");
                true
            }
            Err(refusal) => return Err(refusal),
            Ok(_) => has_changed || said.is_some(),
        };
        self.state.turns += u32::from(counts);
        self.save()?;
        Ok(counts)
    }

    fn turns(&mut self) -> Result<Stop> {
        let (every, mut strikes) = (self.parameters.cleanup_turns, 0);
        loop {
            interrupt::check()?;
            if let Some(stop) = self.spent() {
                return Ok(stop);
            } else if every > 0 && self.state.turns.saturating_sub(self.state.cleaned_at) >= every {
                self.clean()?;
                continue;
            } else if self.parameters.turns.is_some_and(|budget| self.state.turns - self.start.turns >= budget) {
                return Ok(Stop::Turns);
            }
            strikes += 1;
            match self.turn() {
                Ok(true) => strikes = 0,
                Ok(false) if strikes >= STRIKES => return Ok(Stop::Empty),
                Ok(false) => (self.notify)("the turn was empty, and is taken again"),
                Err(refusal) if refusal.code != Code::AgentFailed || strikes >= STRIKES || self.spent().is_some() => {
                    return Err(refusal);
                }
                Err(refusal) => (self.notify)(&format!("the turn failed, and is taken again: {}", refusal.message)),
            }
        }
    }
}
