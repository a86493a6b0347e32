//! Runs trials in workspaces, for as long as the project's commands really use the code that is there.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use super::WorkDir;
use super::mirror::{Difference, Workspace};
use super::tree::{self, Tree};
use crate::base::error::{Code, Refusal, Result, listing};
use crate::base::exec::interrupt;
use crate::base::platform::Opens;
use crate::base::root::Root;
use crate::base::text;
use crate::project::config::Settings;
use crate::store::change::{FileChange, Plan};
use crate::store::txn;
use crate::syntax::tables::{COMMON, Language};

/// The user's editor or `grep` opens files too. Only a command opens the same one in every run.
const WATCHED_RUNS: usize = 3;
/// Where opens cannot be watched, this many files are broken on purpose, each for a run of its own.
const BROKEN_FILES: usize = 8;

/// What flags say. What they leave open comes from the settings.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub jobs: Option<usize>,
    pub in_place: bool,
}

pub struct Lab<'a> {
    root: &'a Root,
    notify: &'a dyn Fn(&str),
    pub jobs: usize,
    /// How often work was done again, to show whose code it uses.
    pub repeats: u32,
    limit_bytes: u64,
    /// False once trials have to run in the root.
    is_open: bool,
    /// Why they cannot run in a workspace, unless that is the user's choice.
    obstacle: Option<String>,
    workspaces: Vec<(Workspace, WorkDir)>,
    tree: Option<Tree>,
    /// The checkout's files that the commands have been seen not to use.
    cleared: HashSet<PathBuf>,
    /// What every workspace holds in place of the checkout's files, unless a plan says otherwise.
    underlay: Vec<FileChange>,
}

/// What came of some work on one plan.
pub struct Tried<T> {
    pub result: T,
    pub dir: WorkDir,
    /// The source files, relative to the root, that the work itself rewrote.
    pub rewritten: BTreeSet<String>,
    /// The plan's files that are known not to have been opened in the workspace.
    pub unread: Vec<String>,
    /// False if that is all of them.
    pub read_the_change: bool,
}

/// Gets the number of a plan, and the folder that holds it.
pub type Work<'w, T> = &'w (dyn Fn(usize, &WorkDir) -> Result<T> + Sync);

impl<'a> Lab<'a> {
    pub fn new(root: &'a Root, settings: &Settings, options: Options, notify: &'a dyn Fn(&str)) -> Self {
        Lab {
            root,
            notify,
            jobs: options.jobs.unwrap_or(settings.jobs),
            repeats: 0,
            limit_bytes: settings.workspace_bytes,
            is_open: !options.in_place && !settings.in_place,
            obstacle: None,
            workspaces: Vec::new(),
            tree: None,
            cleared: HashSet::new(),
            underlay: Vec::new(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// From now on, trials start from these versions of the checkout's files.
    pub fn lay_under(&mut self, files: Vec<FileChange>) {
        self.underlay = files;
    }

    pub fn has_underlay(&self) -> bool {
        !self.underlay.is_empty()
    }

    /// Empty if there is none.
    pub fn underlay_hash(&self) -> String {
        self.underlay
            .iter()
            .map(|file| format!("\0{} {:?}", file.path, file.after.as_deref().map(text::sha256)))
            .collect()
    }

    fn with_underlay(&self, plan: &Plan) -> Plan {
        let others = self.underlay.iter().filter(|file| plan.files.iter().all(|it| it.path != file.path));
        let mut files: Vec<_> = plan.files.iter().chain(others).cloned().collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Plan { files, witnesses: Vec::new(), inherited: plan.inherited.clone() }
    }

    /// From now on, no trial runs in a workspace.
    pub fn give_up(&mut self, reason: &str) {
        if self.is_open {
            (self.is_open, self.obstacle) = (false, Some(reason.to_owned()));
            (self.notify)(&format!("{reason}, so no workspace can be used"));
        }
    }

    /// Fails unless the user has asked for trials in the checkout, where a commit of theirs could take one along.
    pub fn check_in_place(&self) -> Result<()> {
        let Some(reason) = &self.obstacle else { return Ok(()) };
        let hint = "Nothing was tried in your files. To try changes there, pass --in-place or set `in_place = true` in \
                    bridge.toml, and do not commit or stash while bridge runs.";
        Err(Refusal::new(Code::NoWorkspace, format!("changes cannot be tried in a workspace: {reason}"), hint))
    }

    /// The checkout as it was first seen since `refresh`.
    pub fn tree(&mut self) -> &Tree {
        self.tree.get_or_insert_with(|| Tree::read(self.root))
    }

    pub fn refresh(&mut self) {
        self.tree = None;
    }

    fn update(&mut self, plans: &[&Plan]) -> io::Result<()> {
        let bytes = tree::bytes_in(&self.tree().nodes);
        if bytes.saturating_mul(plans.len() as u64) > self.limit_bytes {
            return Err(io::Error::other(format!("copies of {} MiB exceed workspace_limit_mb", bytes >> 20)));
        }
        while self.workspaces.len() < plans.len() {
            let workspace = Workspace::open(self.root)?;
            let dir = WorkDir::of(self.root, &workspace)?;
            self.workspaces.push((workspace, dir));
        }
        let tree = self.tree.as_ref().expect("it was just read");
        let plans: Vec<_> = plans.iter().map(|plan| self.with_underlay(plan)).collect();
        for ((workspace, _), plan) in self.workspaces.iter_mut().zip(&plans) {
            workspace.update(tree, plan)?;
        }
        Ok(())
    }

    /// Gives each plan a workspace. False if there is none to be had.
    fn prepare(&mut self, plans: &[&Plan]) -> Result<bool> {
        if self.is_open
            && let Err(error) = self.update(plans)
        {
            interrupt::check()?;
            self.give_up(&format!("a workspace cannot be made: {error}"));
        }
        Ok(self.is_open)
    }

    /// A workspace for an agent to edit, also where the checks must run in the root.
    pub fn workspace_to_edit(&mut self) -> io::Result<WorkDir> {
        Ok(self.workspaces_to_edit(1)?.remove(0))
    }

    pub fn workspaces_to_edit(&mut self, count: usize) -> io::Result<Vec<WorkDir>> {
        self.update(&vec![&Plan::default(); count])?;
        Ok(self.workspaces[..count].iter().map(|(_, dir)| dir.clone()).collect())
    }

    /// What has changed in the one of that number, and its top.
    pub fn edits(&self, number: usize) -> Option<(Vec<Difference>, &Path)> {
        let (workspace, _) = self.workspaces.get(number)?;
        Some((workspace.differences(self.tree.as_ref()?), &workspace.top))
    }

    /// Does `work` on each plan, all at once, and does not ask whose code it used. `None` if the lab is given up.
    pub fn run<T: Send>(&mut self, plans: &[&Plan], work: Work<T>) -> Result<Option<Vec<Tried<T>>>> {
        if !self.prepare(plans)? {
            return Ok(None);
        }
        let done = self.run_prepared(plans, work)?;
        Ok(Some(self.inspect(plans, done)))
    }

    /// Each result comes with the files of its plan that the work has not read.
    fn run_prepared<T: Send>(&self, plans: &[&Plan], work: Work<T>) -> Result<Vec<(T, Vec<String>)>> {
        let workspaces = &self.workspaces;
        let one = |number: usize| {
            let ((_, dir), plan) = (&workspaces[number], plans[number]);
            let copies = plan.files.iter().filter(|it| it.after.is_some()).map(|it| dir.folder.join(&it.path));
            let opens = plan.files.iter().any(|it| it.after.is_some()).then(|| Opens::watch(copies)).flatten();
            let result = work(number, dir)?;
            let Some(opened) = opens.map(Opens::finish) else { return Ok((result, Vec::new())) };
            let unread =
                plan.files.iter().filter(|it| it.after.is_some() && !opened.contains(&dir.folder.join(&it.path)));
            Ok((result, unread.map(|it| it.path.clone()).collect()))
        };
        let one = &one;
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..plans.len()).map(|number| scope.spawn(move || one(number))).collect();
            threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        })
    }

    /// Finds out what the work has rewritten. This reads the checkout's files, so they must not be watched any more.
    fn inspect<T>(&self, plans: &[&Plan], done: Vec<(T, Vec<String>)>) -> Vec<Tried<T>> {
        let tree = self.tree.as_ref().expect("the workspaces were made from it");
        let mut tried = Vec::new();
        for (((workspace, dir), plan), (result, unread)) in self.workspaces.iter().zip(plans).zip(done) {
            let rewritten = rewritten(self.root, &workspace.differences(tree), dir, &self.with_underlay(plan));
            let read_the_change =
                unread.is_empty() || unread.len() < plan.files.iter().filter(|it| it.after.is_some()).count();
            tried.push(Tried { result, dir: dir.clone(), rewritten, unread, read_the_change });
        }
        tried
    }

    /// As `run`, and shows that the work used the workspace's copy of each plan's files, and not the checkout's.
    ///
    /// `needs_proof` picks the results that would be wrong otherwise, such as a pass.
    pub fn run_proven<T: Send>(
        &mut self,
        plans: &[&Plan],
        work: Work<T>,
        needs_proof: &dyn Fn(&T) -> bool,
    ) -> Result<Option<Vec<Tried<T>>>> {
        let mut suspects = BTreeMap::new();
        for run in 0..WATCHED_RUNS {
            if run > 0 {
                (self.notify)(
                    "something read the checkout's copy of a changed file meanwhile; running again to see what",
                );
                self.repeats += 1;
            }
            if !self.prepare(plans)? {
                return Ok(None);
            }
            // Anew for each run, as the last one may have left a compiled copy in the checkout.
            suspects = self.originals(plans);
            let opens = Opens::watch(suspects.keys().cloned());
            let done = self.run_prepared(plans, work)?;
            let opened = opens.map(Opens::finish);
            let tried = self.inspect(plans, done);
            let proven: Vec<_> = (0..plans.len()).filter(|number| needs_proof(&tried[*number].result)).collect();
            if proven.is_empty() {
                return Ok(Some(tried));
            }
            let Some(opened) = opened else {
                return Ok(self.notices_breakage(plans, &proven, work, needs_proof)?.then_some(tried));
            };
            let opened: HashSet<_> = opened.iter().map(|path| suspects[path].clone()).collect();
            self.cleared.extend(suspects.values().filter(|source| !opened.contains(*source)).cloned());
            suspects.retain(|_, source| opened.contains(source));
            if suspects.is_empty() {
                return Ok(Some(tried));
            }
        }
        let names: BTreeSet<_> = suspects.values().map(|source| self.root.relative(source)).collect();
        self.give_up(&format!("the command reads the checkout's own {}", listing(&Vec::from_iter(names))));
        Ok(None)
    }

    /// What a command opens if it uses the checkout's version of the plans' files, each with the file that it stands for.
    fn originals(&self, plans: &[&Plan]) -> BTreeMap<PathBuf, PathBuf> {
        let mut originals = BTreeMap::new();
        let sources: BTreeSet<_> = plans.iter().flat_map(|plan| &plan.files).map(|file| &file.real).collect();
        let mut folders = BTreeSet::new();
        for source in sources {
            originals.insert(source.clone(), source.clone());
            originals.extend(txn::compiled_copies(source).into_iter().map(|copy| (copy, source.clone())));
            folders.extend(source.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root.top)));
        }
        // A build that is up to date opens only its manifest.
        for manifest in folders.iter().flat_map(|folder| COMMON.manifests.iter().map(|name| folder.join(name))) {
            originals.insert(manifest.clone(), manifest);
        }
        originals.retain(|_, source| !self.cleared.contains(source));
        originals
    }

    /// Whether the work has another result when a changed file is broken in the workspace, for a file of each folder.
    fn notices_breakage<T: Send>(
        &mut self,
        plans: &[&Plan],
        proven: &[usize],
        work: Work<T>,
        needs_proof: &dyn Fn(&T) -> bool,
    ) -> Result<bool> {
        let mut runs = 0;
        for &number in proven {
            for (index, file) in plans[number].files.iter().enumerate() {
                let folder = file.real.parent().unwrap_or(&file.real).to_owned();
                if self.cleared.contains(&folder) {
                    continue;
                }
                let mut broken = Plan::of(plans[number].files.clone());
                broken.files[index] = FileChange { after: Some(b") broken on purpose (\n".to_vec()), ..file.clone() };
                runs += 1;
                self.repeats += 1;
                let tried = if runs > BROKEN_FILES { None } else { self.run(&[&broken], &|_, dir| work(number, dir))? };
                if tried.is_none_or(|tried| needs_proof(&tried[0].result)) {
                    self.give_up(&format!("nothing shows that the command uses a workspace's copy of {}", file.path));
                    return Ok(false);
                }
                self.cleared.insert(folder);
            }
        }
        Ok(true)
    }
}

/// The plan's files that no longer hold what was put there, and the other source files that have changed.
fn rewritten(root: &Root, differences: &[Difference], dir: &WorkDir, plan: &Plan) -> BTreeSet<String> {
    let mut rewritten = BTreeSet::new();
    for difference in differences {
        if let Difference::Changed(path) = difference
            && Language::by_extension(path).is_some()
        {
            rewritten.insert(root.shown(path));
        }
    }
    for file in &plan.files {
        if std::fs::read(dir.folder.join(&file.path)).ok() == file.after {
            rewritten.remove(&file.path);
        } else {
            rewritten.insert(file.path.clone());
        }
    }
    rewritten
}

impl Drop for Lab<'_> {
    fn drop(&mut self) {
        if self.workspaces.is_empty() {
            return;
        }
        let tree = &self.tree.take().unwrap_or_else(|| Tree::read(self.root));
        Workspace::prune_idle(self.root, tree);
        for (workspace, _) in self.workspaces.drain(..).rev() {
            workspace.close(tree, self.limit_bytes);
        }
    }
}
