//! The agent's turn: it edits a workspace, and what it has changed there becomes a plan.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{CHANGE_STRATEGY, Run, noise};
use crate::base::error::{Code, Refusal, Result, listing};
use crate::base::git::Git;
use crate::base::root::Root;
use crate::base::template::fill;
use crate::base::{exec, platform};
use crate::judge::gate::{self, Subject};
use crate::loops::agent::{Clock, Conversation, Powers, Setting};
use crate::loops::talk::{gist, plain};
use crate::project::config::PathSet;
use crate::store::change::{FileChange, Plan, is_protected_name};
use crate::store::repository::Committer;
use crate::store::scratch::{Difference, WorkDir};

const SYSTEM: &str = include_str!("../../../prompts/optimize-system.md");
const REQUEST: &str = include_str!("../../../prompts/optimize-request.md");
const STRATEGY: &str = include_str!("../../../prompts/optimize-strategy.md");
const HISTORY_ROWS: usize = 40;

/// What the agent has made.
pub struct Try {
    pub plan: Plan,
    pub description: String,
    /// Why it is not even measured.
    pub objection: Option<String>,
}

impl Run<'_> {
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

    /// Fewer tests make most numbers better, and any Guard pass. So a test may change only if an entry of Scope is about tests.
    fn is_protected_test(&self, file: &FileChange) -> bool {
        let is_test = |path: &str| self.job.settings.is_test(path);
        let scope = self.settings.scope.entries();
        if file.before.is_none() {
            return false;
        }
        if is_test(&file.path) {
            let names_it = |entry: &str| {
                let sample = entry.replace("**", "a").replace('*', "a");
                PathSet::new(&[entry]).contains(&file.path) && (is_test(&sample) || is_test(&format!("{sample}/a")))
            };
            return !scope.into_iter().any(names_it);
        }
        if scope.contains(&file.path.as_str()) || file.language().is_none() {
            return false;
        }
        // The file may hold inline tests.
        let context = gate::tests::Context {
            configured: &self.job.settings.test_paths,
            scripts: Vec::new(),
            test_modules: Vec::new(),
            own_tests_only: Vec::new(),
        };
        gate::tests::check(&[Subject::new(file, &[])], &context).is_err()
    }

    fn scope_objection(&self, plan: &Plan) -> Option<String> {
        let paths = |holds: &dyn Fn(&FileChange) -> bool| {
            plan.files.iter().filter(|file| holds(file)).map(|file| file.path.as_str()).collect::<Vec<_>>()
        };
        let outside = paths(&|file| !self.is_in_scope(self.in_git(file)));
        let judges = paths(&|file| self.judges.contains(&file.real));
        let tests = paths(&|file| self.is_protected_test(file));
        if plan.files.is_empty() {
            Some("no change".to_owned())
        } else if !outside.is_empty() {
            Some(format!("outside Scope: {}", listing(&outside)))
        } else if !judges.is_empty() {
            Some(format!("Guard or Verify depends on {}", listing(&judges)))
        } else if !tests.is_empty() {
            Some(format!("tests are protected unless Scope names them: {}", listing(&tests)))
        } else {
            None
        }
    }

    fn in_git<'f>(&self, file: &'f FileChange) -> &'f Path {
        file.real.strip_prefix(&self.root.top).unwrap_or(&file.real)
    }

    fn ask(&mut self, dir: &WorkDir) -> Result<String> {
        let (settings, state) = (self.settings, &self.state);
        let (best, scope) = (noise::median(&state.best).to_string(), settings.scope.entries().join(", "));
        let own_judges = self.judges.iter().filter(|path| path.starts_with(&self.root.path));
        let judges: Vec<_> = own_judges.map(|path| self.root.relative(path)).collect();
        let judges = listing(&judges);
        let values = [
            ("goal", &*settings.goal),
            ("scope", &scope),
            ("verify", &exec::mask(&dir.translate(&settings.verify))),
            ("guard", &exec::mask(&dir.translate(settings.guard.as_deref().unwrap_or("none")))),
            ("protected", if judges.is_empty() { "none" } else { &judges }),
            ("direction", if settings.sign > 0.0 { "higher" } else { "lower" }),
            ("best", &best),
            ("history", &state.table(HISTORY_ROWS)),
            ("strategy", if state.discards_in_a_row() >= CHANGE_STRATEGY { STRATEGY } else { "" }),
        ];
        let mut env = dir.env.clone();
        env.extend([("BRIDGE_ITERATION", state.rows.len().to_string()), ("PYTHONDONTWRITEBYTECODE", "1".to_owned())]);
        let agent = settings.agent.with_command(|command| dir.translate(command));
        let mut conversation = Conversation::new(&agent, SYSTEM, Powers::Run);
        if settings.agent.is_http() {
            let tracked = self.home.git.call(&["ls-files", "-z"]).paths()?;
            let in_scope: Vec<_> =
                tracked.iter().filter(|it| self.is_in_scope(it)).map(|it| self.root.shown(it)).collect();
            conversation.show(self.root, in_scope.iter().map(String::as_str));
        }
        let setting = Setting { folder: &dir.folder, limit: settings.agent_limit, notify: self.notify, env: &env };
        let reply = conversation.turn(&fill(REQUEST, &values), Clock::default(), setting);
        self.usage.add(conversation.usage);
        reply
    }

    /// The workspace's edits, but for ignored files, and what is wrong with those that no plan can hold.
    fn collect(&self) -> Result<(Plan, Option<String>)> {
        let (differences, top) = self.job.tester.lab.edits(0).expect("the agent had a workspace");
        let mut paths: Vec<_> =
            differences.into_iter().map(|(Difference::Changed(path) | Difference::Added(path))| path).collect();
        paths.sort();
        let git = &self.home.git;
        let submodules: HashSet<_> =
            git.index()?.into_iter().filter(|it| it.mode == "160000").map(|it| it.path).collect();
        let (inside, paths): (Vec<_>, Vec<_>) =
            paths.into_iter().partition(|path| path.ancestors().any(|it| submodules.contains(it)));
        let mut objection = inside.first().map(|path| format!("{} is in a submodule", self.root.shown(path)));
        // By the user's ignore files, whatever the agent has done to the workspace's. It fails if nothing is ignored.
        let ignored = git.call(&["check-ignore", "-z", "--stdin"]).listing(&paths).paths().unwrap_or_default();
        let ignored: HashSet<_> = ignored.iter().collect();
        let mut plan = Plan::default();
        for path in paths.iter().filter(|path| !ignored.contains(path)) {
            let (real, copy, shown) = (self.root.top.join(path), top.join(path), self.root.shown(path));
            let [old, new] = [&real, &copy].map(|place| place.symlink_metadata().ok());
            let is_executable = |it: &std::fs::Metadata| platform::access(it).mode & 0o100 != 0;
            let is_plain = old.iter().chain(&new).all(|it| it.is_file())
                && old.iter().zip(&new).all(|(old, new)| is_executable(old) == is_executable(new));
            if !is_plain {
                objection = objection.or(Some(format!("{shown} gets another mode, or is no regular file")));
                continue;
            }
            if let (None, Some(new)) = (&old, &new) {
                plan.inherited.insert(shown.clone(), platform::access(new));
            }
            let [before, after] = [&real, &copy].map(|place| std::fs::read(place).ok());
            if before != after {
                plan.files.push(FileChange { path: shown, real, before, after });
            }
        }
        Ok((plan, objection))
    }

    /// The `pre-commit` hook may refuse or format the change. It does so before the change is measured.
    fn run_pre_commit(&self, dir: &WorkDir, plan: &Plan) -> Result<()> {
        let git = Git::of(&Root::find(Some(&dir.folder))?)?;
        let paths: Vec<_> = plan.files.iter().map(|file| self.in_git(file).to_owned()).collect();
        Committer { git: &git, limit: self.settings.limit }.run_pre_commit(&paths)
    }

    /// Has the agent make a change to a copy of the clean checkout.
    pub(super) fn propose(&mut self) -> Result<Try> {
        self.job.tester.lab.refresh();
        let dir = self.job.tester.lab.workspace_to_edit().map_err(|error| {
            let hint = "Free some space in XDG_CACHE_HOME, or raise workspace_limit_mb in bridge.toml.";
            Refusal::new(Code::WriteFailed, format!("cannot make a workspace for the agent: {error}"), hint)
        })?;
        // Only now, so that the copy is known to hold no line of the user's.
        self.check_clean()?;
        let reply = self.ask(&dir);
        let (mut plan, mut objection) = self.collect()?;
        let description = match reply.as_deref().ok().and_then(gist) {
            Some(gist) => gist,
            None if plan.files.is_empty() => "nothing".to_owned(),
            None => plain(&format!("edit {}", listing(&plan.files.iter().map(|it| &it.path).collect::<Vec<_>>()))),
        };
        let mut failure = reply.err();
        if failure.is_none() && objection.is_none() && self.scope_objection(&plan).is_none() {
            failure = self.run_pre_commit(&dir, &plan).err();
            (plan, objection) = self.collect()?;
        }
        match failure {
            Some(refusal) if matches!(refusal.code, Code::AgentFailed | Code::CommitFailed) => {
                objection = Some(refusal.message)
            }
            Some(refusal) => return self.put_aside(&plan).and(Err(refusal)),
            None => objection = objection.or_else(|| self.scope_objection(&plan)),
        }
        Ok(Try { plan, description, objection })
    }
}
