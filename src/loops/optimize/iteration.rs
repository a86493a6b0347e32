//! One iteration: the agent's change, the checks on it, and the measurement.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::log::{Row, Status};
use super::{CHANGE_STRATEGY, Run, noise};
use crate::agent::prompt::fill;
use crate::agent::{Clock, Conversation, Powers, Setting};
use crate::change::is_protected_name;
use crate::error::{Code, Refusal, Result, excerpt, listing};
use crate::exec::{self, Extras, Outcome};
use crate::loops::{gist, plain};
use crate::text;

const SYSTEM: &str = include_str!("../../../prompts/optimize-system.md");
const REQUEST: &str = include_str!("../../../prompts/optimize-request.md");
const STRATEGY: &str = include_str!("../../../prompts/optimize-strategy.md");
const SLOW_VERIFY: Duration = Duration::from_secs(30);
const HISTORY_ROWS: usize = 40;

/// A result, or why the change is discarded.
type Verdict<T> = Result<std::result::Result<T, String>>;

impl Run<'_> {
    fn execute(&self, script: &str) -> Result<Outcome> {
        // A .pyc would pass for fresh after an edit of the same size in the same second.
        let env = vec![("PYTHONDONTWRITEBYTECODE", "1".to_owned())];
        exec::finish(
            script,
            &self.root.path,
            self.settings.limit,
            Extras { env, output_bytes: 4096, ..Extras::default() },
        )
    }

    pub(super) fn measure(&mut self, best: &[f64]) -> Verdict<Vec<f64>> {
        let mut samples = Vec::new();
        while !self.settings.noise.has_enough(&samples, best, self.settings.sign) {
            let outcome = self.execute(&self.settings.verify)?;
            if outcome.elapsed > SLOW_VERIFY && !std::mem::replace(&mut self.warned_slow, true) {
                (self.notify)(&format!(
                    "Verify takes {} s, and runs several times for each change; a quicker one, or --noise low, saves time",
                    outcome.elapsed.as_secs()
                ));
            }
            match text::decode_plain(&outcome.stdout)
                .filter(|_| outcome.stdout.len() < 4096)
                .and_then(|it| noise::number(&it))
            {
                _ if !outcome.passed() => return Ok(Err(format!("Verify {}", outcome.describe()))),
                None => {
                    return Ok(Err(format!(
                        "Verify printed no single number: `{}`",
                        excerpt(outcome.stdout_tail.trim(), 200)
                    )));
                }
                Some(number) => samples.push(number),
            }
        }
        Ok(Ok(samples))
    }

    pub(super) fn guard(&self) -> Verdict<()> {
        let outcome = self.settings.guard.as_ref().map(|guard| self.execute(guard)).transpose()?;
        Ok(outcome.filter(|it| !it.passed()).map_or(Ok(()), |it| Err(format!("Guard {}", it.describe()))))
    }

    /// The real paths of the files that judge a change.
    pub(super) fn judges(&self) -> Vec<PathBuf> {
        let named = self.settings.guard.iter().flat_map(|guard| exec::files_named_by(guard, &self.root.path));
        let all = named.chain(exec::scripts_run_by(&self.settings.verify, &self.root.path));
        all.filter(|path| !self.state.artefacts.contains(&self.root.relative(path))).collect()
    }

    pub(super) fn is_in_scope(&self, path: &Path) -> bool {
        let shown = self.root.shown(path);
        self.settings.scope.contains(&shown) && !shown.starts_with("../") && !is_protected_name(path)
    }

    fn scope_objection(&self, paths: &[PathBuf]) -> Option<String> {
        let chosen = |holds: &dyn Fn(&PathBuf) -> bool| {
            self.root.all_shown(&paths.iter().filter(|it| holds(it)).cloned().collect::<Vec<_>>())
        };
        let (outside, judges) =
            (chosen(&|it| !self.is_in_scope(it)), chosen(&|it| self.judges.contains(&self.root.top.join(it))));
        match paths {
            [] => Some("no change".to_owned()),
            _ if !outside.is_empty() => Some(format!("outside Scope: {}", listing(&outside))),
            _ if !judges.is_empty() => Some(format!("Guard or Verify depends on {}", listing(&judges))),
            _ => None,
        }
    }

    fn ask(&mut self) -> Result<String> {
        let (settings, state) = (self.settings, &self.state);
        let (best, scope) = (noise::median(&state.best).to_string(), settings.scope.entries().join(", "));
        let judges = listing(
            &self
                .judges
                .iter()
                .filter(|it| it.starts_with(&self.root.path))
                .map(|it| self.root.relative(it))
                .collect::<Vec<_>>(),
        );
        let values = [
            ("goal", &*settings.goal),
            ("scope", &scope),
            ("verify", &exec::mask(&settings.verify)),
            ("guard", &exec::mask(settings.guard.as_deref().unwrap_or("none"))),
            ("protected", if judges.is_empty() { "none" } else { &judges }),
            ("direction", if settings.sign > 0.0 { "higher" } else { "lower" }),
            ("best", &best),
            ("history", &state.table(HISTORY_ROWS)),
            ("strategy", if state.discards_in_a_row() >= CHANGE_STRATEGY { STRATEGY } else { "" }),
        ];
        let env = [
            ("GIT_COMMITTER_NAME", self.agent_name()),
            ("BRIDGE_ITERATION", state.rows.len().to_string()),
            ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
        ];
        let mut conversation = Conversation::new(&settings.agent, SYSTEM, Powers::Run);
        if settings.agent.is_http() {
            let tracked = self.home.git.call(&["ls-files", "-z"]).paths()?;
            conversation.files =
                tracked.iter().filter(|it| self.is_in_scope(it)).map(|it| self.root.shown(it)).collect();
        }
        let setting = Setting { folder: &self.root.path, limit: settings.agent_limit, notify: self.notify, env: &env };
        let reply = conversation.turn(&fill(REQUEST, &values), Clock::default(), setting);
        self.usage.add(conversation.usage);
        reply
    }

    /// Has the agent make a change, and commits it if it may be judged.
    pub(super) fn propose(&mut self, row: &mut Row) -> Verdict<()> {
        let hashes = |paths: &[PathBuf]| {
            paths.iter().map(|path| std::fs::read(path).ok().map(|it| text::sha256(&it))).collect::<Vec<_>>()
        };
        let before = hashes(&self.judges);
        let reply = match self.ask() {
            Err(refusal) if refusal.code != Code::AgentFailed => return Err(refusal),
            reply => reply,
        };
        self.range()?;
        let (git, unsaved) = (&self.home.git, self.unsaved()?);
        let mut changed = [unsaved.clone(), git.differences(&self.state.tip, "HEAD")?].concat();
        changed.sort();
        changed.dedup();
        let edited = self
            .judges
            .iter()
            .zip(before)
            .zip(hashes(&self.judges))
            .filter(|((_, old), new)| old != new)
            .map(|it| it.0.0);
        if let Some(path) = edited.into_iter().find(|path| !changed.iter().any(|it| self.root.top.join(it) == **path)) {
            let message = format!(
                "{} changed during the agent's turn; Guard or Verify depends on it, and git does not track it",
                path.display()
            );
            return Err(Refusal::new(Code::PathProtected, message, "Check that file, and run the same command again."));
        }
        let fallback = || {
            if changed.is_empty() {
                "nothing".to_owned()
            } else {
                plain(&format!("edit {}", listing(&self.root.all_shown(&changed))))
            }
        };
        row.description = reply.as_deref().ok().and_then(gist).unwrap_or_else(fallback);
        if let Some(objection) = reply.err().map(|it| it.message).or_else(|| self.scope_objection(&changed)) {
            return Ok(Err(objection));
        }
        self.state.pending = Some(row.clone());
        self.save()?;
        if unsaved.is_empty() {
            return Ok(Ok(()));
        }
        match git.commit(&unsaved, &format!("optimize: {}\n\n{}", row.description, self.trailer())) {
            Err(refusal) if refusal.code != Code::Interrupted => Ok(Err(refusal.message)),
            committed => committed.map(|_| Ok(())),
        }
    }

    /// Measures what is committed. Returns its samples if it is to be kept.
    pub(super) fn judge(&mut self, row: &mut Row) -> Verdict<Vec<f64>> {
        let (head, best) = (self.home.git.head()?, self.state.best.clone());
        row.commit = Some(head.clone());
        // A hook may have added to it.
        if let Some(objection) = self.scope_objection(&self.home.git.differences(&self.state.tip, &head)?) {
            return Ok(Err(objection));
        }
        if self.range()?.has_foreign || !self.unsaved()?.is_empty() {
            return Ok(Err("somebody else changed the repository meanwhile".to_owned()));
        }
        self.is_measuring = true;
        let samples = match self.measure(&best)? {
            Ok(samples) => samples,
            failure => return Ok(failure),
        };
        row.metric = Some(noise::median(&samples));
        row.delta = Some(noise::difference(noise::median(&samples), noise::median(&best)));
        match noise::objection(&samples, &best, self.settings.sign, self.settings.min_delta) {
            Some(objection) => Ok(Err(objection)),
            None => Ok(self.guard()?.map(|()| samples)),
        }
    }
}

impl Row {
    pub(super) fn discard(&mut self, reason: &str) {
        (self.status, self.reason) = (Status::Discard, Some(excerpt(plain(reason).trim(), 400)));
    }
}
