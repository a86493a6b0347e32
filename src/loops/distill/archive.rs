//! The numbered archives, outside the repository. Each is a folder of git bundles, and none is ever deleted.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::snapshot::{Snapshot, Store, failed};
use crate::base::error::{Refusal, Result};
use crate::base::git::Git;
use crate::base::root::Root;
use crate::base::{fault, platform};
use crate::loops::talk::timestamp;

const VERSION: u64 = 1;
const LABEL: &str = "archive.json";
const BUNDLE: &str = "workspace.bundle";
/// A snapshot. Its parent is the branch's commit at that time.
const WORKSPACE: &str = "refs/heads/workspace";
const HISTORY: &str = "refs/heads/history";

pub struct Archives {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Label {
    version: u64,
    #[serde(default)]
    pub number: u32,
    pub time: String,
    pub reason: String,
    pub branch: String,
    pub head: String,
    pub commits: u64,
    pub files: usize,
    /// How many later states it holds, from after the cleaner's work.
    #[serde(default)]
    pub later: u32,
    #[serde(default)]
    pub bundle: String,
}

/// A snapshot that is safe in an archive.
#[derive(Clone, Serialize, Deserialize)]
pub struct Archived {
    pub number: u32,
    pub commit: String,
}

fn later_name(index: u32) -> String {
    format!("later-{index}.bundle")
}

/// Into `refs/heads/workspace` of a bare repository, which is made if need be. git checks every object on the way.
fn unpack(bundle: &Path, into: &Path) -> Result<String> {
    Store::open(into)?;
    let git = Git::bare(into);
    git.call(&["fetch", "--quiet", "--no-auto-gc", "--no-tags"])
        .arg(bundle)
        .arg(format!("+{WORKSPACE}:{WORKSPACE}"))
        .bytes()?;
    git.run(&["rev-parse", WORKSPACE])
}

impl Archives {
    pub fn of(root: &Root, named: Option<&str>) -> Result<Archives> {
        let usual = || Some(platform::user_folder("XDG_DATA_HOME", ".local/share")?.join("archives"));
        let folder = named
            .map(PathBuf::from)
            .or_else(usual)
            .and_then(|it| crate::store::change::real_path(&root.current_dir, &it));
        let outside =
            folder.filter(|it| !it.starts_with(&root.top)).map(|it| Archives { folder: it.join(root.label()) });
        outside.ok_or_else(|| {
            Refusal::usage("the archives need a folder outside the repository", "Name one with --archive-dir.")
        })
    }

    pub fn store(&self) -> Result<Store> {
        fs::create_dir_all(&self.folder).and_then(|()| platform::set_mode(&self.folder, 0o700)).map_err(failed)?;
        Store::open(&self.folder.join("store.git"))
    }

    fn place(&self, number: u32) -> PathBuf {
        self.folder.join(number.to_string())
    }

    fn numbers(&self) -> Vec<u32> {
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut numbers: Vec<_> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        numbers.sort_unstable();
        numbers
    }

    fn label(&self, number: u32) -> Result<Label> {
        let place = self.place(number);
        let unusable = |cause: String| {
            Refusal::usage(
                format!("cannot read archive {number} in {}: {cause}", self.folder.display()),
                "`bridge distill history` lists the archives. `git clone` reads their bundles too.",
            )
        };
        let text = crate::base::text::read_file(&place.join(LABEL)).map_err(|error| unusable(error.to_string()))?;
        let label: Label = serde_json::from_str(&text).map_err(|error| unusable(error.to_string()))?;
        if label.version > VERSION {
            return Err(unusable(format!("it has version {}, and this release reads up to {VERSION}", label.version)));
        }
        let later = (1..).take_while(|index| place.join(later_name(*index)).exists()).count() as u32;
        Ok(Label { number, later, bundle: place.join(BUNDLE).to_string_lossy().into_owned(), ..label })
    }

    pub fn list(&self) -> Vec<Result<Label>> {
        self.numbers().into_iter().map(|number| self.label(number)).collect()
    }

    /// Commits `snapshot` on top of the user's history, and bundles all of that which `base` lacks.
    fn bundle(
        &self,
        store: &Store,
        user: &Git,
        snapshot: &Snapshot,
        reason: &str,
        base: Option<&Archived>,
        to: &Path,
    ) -> Result<String> {
        let git = Git::bare(store.folder());
        git.call(&["fetch", "--quiet", "--no-auto-gc", "--no-tags"])
            .arg(user.top())
            .arg(format!("+HEAD:{HISTORY}"))
            .bytes()?;
        let commit = store.commit(snapshot, reason, &[&git.run(&["rev-parse", HISTORY])?])?;
        git.run(&["update-ref", WORKSPACE, &commit])?;
        git.run(&["update-ref", &format!("refs/snapshots/{commit}"), &commit])?;
        // With the old snapshot as a parent, what has not changed is left out.
        let tip = base.map_or(Ok(commit.clone()), |base| {
            store.commit(snapshot, reason, &[&git.run(&["rev-parse", HISTORY])?, &base.commit])
        })?;
        git.run(&["update-ref", WORKSPACE, &tip])?;
        let range = base.map_or(HISTORY.to_owned(), |base| format!("^{}", base.commit));
        git.call(&["bundle", "create", "--quiet"]).arg(to).arg(WORKSPACE).arg(range).bytes()?;
        fs::File::open(to).and_then(|file| file.sync_all()).map_err(failed)?;
        let check = to.with_file_name("check.git");
        base.iter().try_for_each(|base| unpack(&self.place(base.number).join(BUNDLE), &check).map(drop))?;
        let found = unpack(to, &check)?;
        fs::remove_dir_all(check).map_err(failed)?;
        if found == tip { Ok(commit) } else { Err(failed("the bundle does not hold what was put in")) }
    }

    /// An empty folder, in which an archive is made before it gets its name.
    fn draft(&self) -> Result<PathBuf> {
        let draft = self.folder.join("draft");
        let _ = fs::remove_dir_all(&draft);
        fs::create_dir(&draft).map(|()| draft).map_err(failed)
    }

    fn publish(from: &Path, to: &Path) -> Result<()> {
        let sync = |path: &Path| platform::sync_folder(path.parent().unwrap_or(path));
        fault::step("archive").and_then(|()| fs::rename(from, to)).and_then(|()| sync(to)).map_err(failed)
    }

    /// A new archive, which stands by itself.
    pub fn add(&self, store: &Store, user: &Git, snapshot: &Snapshot, reason: &str) -> Result<Archived> {
        let (draft, number) = (self.draft()?, self.numbers().last().map_or(0, |last| last + 1));
        let commit = self.bundle(store, user, snapshot, reason, None, &draft.join(BUNDLE))?;
        let label = Label {
            version: VERSION,
            number,
            time: timestamp(),
            reason: reason.to_owned(),
            branch: user.branch().unwrap_or_default(),
            head: user.head()?,
            commits: user.run(&["rev-list", "--count", "HEAD", "--"])?.parse().unwrap_or(0),
            files: snapshot.values().filter(|it| !matches!(it, super::snapshot::Entry::Folder { .. })).count(),
            later: 0,
            bundle: BUNDLE.to_owned(),
        };
        let mut file = fs::File::create(draft.join(LABEL)).map_err(failed)?;
        serde_json::to_writer_pretty(&mut file, &label).map_err(failed)?;
        file.sync_all().and_then(|()| platform::sync_folder(&draft)).map_err(failed)?;
        Archives::publish(&draft, &self.place(number)).map(|()| Archived { number, commit })
    }

    /// Adds a later state to an archive, and returns its index there.
    pub fn extend(&self, store: &Store, user: &Git, base: &Archived, snapshot: &Snapshot) -> Result<u32> {
        let (draft, index) = (self.draft()?.join(BUNDLE), self.label(base.number)?.later + 1);
        self.bundle(store, user, snapshot, "later", Some(base), &draft)?;
        Archives::publish(&draft, &self.place(base.number).join(later_name(index))).map(|()| index)
    }

    /// Makes a new repository in `to` with the history and the files of an archive, from its bundles alone.
    pub fn restore(&self, number: u32, later: Option<u32>, to: &Path) -> Result<Label> {
        let label = self.label(number)?;
        if later.is_some_and(|index| index > label.later) {
            return Err(Refusal::usage(
                format!("archive {number} has no such later state"),
                "`bridge distill history` says how many it has.",
            ));
        } else if to.symlink_metadata().is_ok() && !fs::read_dir(to).is_ok_and(|mut it| it.next().is_none()) {
            return Err(Refusal::usage(
                format!("{} is not an empty folder", to.display()),
                "Give --to a new folder, so that nothing is overwritten.",
            ));
        }
        let to =
            fs::create_dir_all(to).and_then(|()| to.canonicalize()).map_err(|error| Refusal::unwritable(to, error))?;
        let dir = to.join(".git");
        let mut commit = unpack(&self.place(number).join(BUNDLE), &dir)?;
        if let Some(index) = later {
            commit = unpack(&self.place(number).join(later_name(index)), &dir)?;
        }
        let store = Store::open(&dir)?;
        store.restore(&to, &Snapshot::new(), &store.load(&commit)?)?;
        let branch = Some(label.branch.as_str()).filter(|it| it.starts_with("refs/heads/")).unwrap_or(HISTORY);
        let git = Git::bare(&dir);
        git.run(&["config", "core.bare", "false"])?;
        git.run(&["update-ref", "-d", WORKSPACE])?;
        git.run(&["update-ref", branch, &format!("{commit}^")])?;
        git.run(&["symbolic-ref", "HEAD", branch])?;
        Git::of(&Root::find(Some(&to))?)?.run(&["reset", "--quiet"]).map(|_| label)
    }
}
