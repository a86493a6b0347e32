//! `bridge.toml`, over `overnight.yaml`, over detection.

use std::fs;
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

use super::PathSet;
use super::coverage::Coverage;
use super::overnight::Overnight;
use crate::base::error::{Code, Refusal, Result, did_you_mean};
use crate::base::root::Root;
use crate::base::text;
use crate::syntax::rewrite::assumption::Assumption;
use crate::syntax::tables;
use crate::syntax::tables::frameworks::Framework;

pub const SETTINGS_FILES: [&str; 2] = ["bridge.toml", "overnight.yaml"];
/// The id of the doubt that the project may be a library. To dismiss it is to set `application`.
pub const LIBRARY_DOUBT: &str = "library";
const VERSION: u32 = 1;
const DEFAULT_TIMEOUT_MS: u64 = 600_000;
const DEFAULT_WORKSPACE_MB: u32 = 20 << 10;
const DEFAULT_SEARCH_INPUTS: u32 = 5000;
const DEFAULT_SEARCH_MS: u32 = 60_000;
const FILE_BYTES: u64 = 1 << 20;

/// What makes a change simpler.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Simpler {
    /// Fewer lines, lower cyclomatic complexity or fewer exports, and more of none
    #[default]
    Strict,
    /// Fewer tokens and lower cognitive complexity count too, and a new function is no branch
    Broad,
}

#[derive(Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BridgeToml {
    /// Of this format: 1.
    version: Option<u32>,
    /// The commands that must pass after a change.
    validate: Option<OneOrMore>,
    /// The commands that make a fresh checkout ready for its tests.
    setup: Option<OneOrMore>,
    /// The time limit for a command.
    validate_timeout_ms: Option<std::num::NonZeroU64>,
    /// What makes a change simpler.
    simpler: Simpler,
    /// The agent for `run`, `optimize` and `distill`, where `--agent` is not given. Code is sent to it.
    agent: Option<String>,
    /// How many inputs are made up in search of a difference.
    search_inputs: Option<std::num::NonZeroU32>,
    /// The time limit for that search.
    search_ms: Option<std::num::NonZeroU32>,
    /// How many workspaces run tests at once.
    jobs: Option<std::num::NonZeroU16>,
    /// Run probes and trials in the checkout itself, and in no workspace.
    in_place: Option<bool>,
    /// The most disk space that all workspaces together keep, in MiB.
    workspace_limit_mb: Option<u32>,
    /// Only these files, folders and globs may change.
    allowed_paths: Option<OneOrMore>,
    /// Test code beyond the conventions.
    test_paths: Option<OneOrMore>,
    /// Surfaces that may go without a suite, or "all".
    accept_gaps: Option<OneOrMore>,
    /// Infer entry points and public API from the manifests, and take all else for internal.
    whole_program: bool,
    /// Nobody imports this project, so all that its entry points do not reach can go.
    application: bool,
    /// The ids of doubts that keep nothing.
    dismiss: Option<OneOrMore>,
    /// LCOV files of what ran in production. What they hit is alive.
    coverage: Option<OneOrMore>,
    /// Let code that only tests use go, with the tests that exist only for it.
    remove_own_tests: bool,
    /// Also apply the rules that rewrite live code, each behind the behaviour gate.
    rewrite: bool,
    /// What frameworks load and call, besides those that bridge knows.
    frameworks: Vec<Framework>,
    /// Paths whose exports are no public API.
    internal: Option<OneOrMore>,
    /// Paths among those whose exports are.
    entry_points: Option<OneOrMore>,
    /// Names that are never proposed for removal.
    keep_names: Option<OneOrMore>,
    /// Decorators that keep what they stand on.
    keep_decorators: Option<OneOrMore>,
    /// Paths in which nothing is proposed.
    keep_paths: Option<OneOrMore>,
}

#[derive(Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    fn list(self) -> Vec<String> {
        match self {
            OneOrMore::One(one) => vec![one],
            OneOrMore::More(more) => more,
        }
    }
}

/// The settings that the command line has switched on.
#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "program")]
pub struct Flags {
    /// Infer entry points and public API from the manifests, and take all else for internal
    #[arg(long)]
    pub whole_program: bool,
    /// Nobody imports this project, so all that its entry points do not reach can go
    #[arg(long)]
    pub application: bool,
    /// This doubt keeps nothing; `bridge suggest` lists them. Can be repeated
    #[arg(long, value_name = "ID")]
    pub dismiss: Vec<String>,
    /// An LCOV file; what it hits is alive. For `apply` it is also what the tests run, and implies --require-evidence
    #[arg(long, value_name = "FILE")]
    pub coverage: Vec<PathBuf>,
    /// Let code that only tests use go, with the tests that exist only for it
    #[arg(long)]
    pub remove_own_tests: bool,
    /// Only some commands offer these two.
    #[arg(skip)]
    pub rewrite: bool,
    #[arg(skip)]
    pub assumptions: Vec<Assumption>,
}

#[derive(Clone)]
pub struct Settings {
    validate: Vec<String>,
    /// What makes a fresh checkout ready for its tests.
    pub setup: Option<String>,
    overnight: Overnight,
    validate_timeout_ms: Option<u64>,
    pub simpler: Simpler,
    pub agent: Option<String>,
    pub search_inputs: usize,
    pub search_time: Duration,
    pub jobs: usize,
    pub in_place: bool,
    pub workspace_bytes: u64,
    pub accept_gaps: Vec<String>,
    /// `application` implies it.
    pub whole_program: bool,
    pub application: bool,
    /// The ids of the doubts that keep nothing.
    pub dismissed: Vec<String>,
    pub coverage: Coverage,
    pub remove_own_tests: bool,
    pub rewrite: bool,
    /// The flags that the user says are decided.
    pub assumptions: Vec<Assumption>,
    pub frameworks: Vec<Framework>,
    pub internal: PathSet,
    pub entry_points: PathSet,
    /// What is never proposed. Names and decorators are globs, like paths.
    pub keep_names: PathSet,
    pub keep_decorators: PathSet,
    pub keep_paths: PathSet,
    pub allowed_paths: Option<PathSet>,
    /// Test code beyond each language's conventions.
    pub test_paths: PathSet,
}

impl Settings {
    pub fn load(root: &Root, flags: &Flags) -> Result<Settings> {
        let [toml_name, yaml_name] = SETTINGS_FILES;
        let own = parse_toml(&read(root, toml_name)?).map_err(|cause| invalid(toml_name, &cause))?;
        let overnight = Overnight::parse(&read(root, yaml_name)?).map_err(|cause| invalid(yaml_name, &cause))?;
        let mut test_paths = own.test_paths.map(OneOrMore::list).unwrap_or_default();
        test_paths.extend(overnight.test_paths());
        let set = |entries: Option<OneOrMore>| PathSet::new(&entries.map(OneOrMore::list).unwrap_or_default());
        for framework in &own.frameworks {
            framework.check().map_err(|cause| invalid(toml_name, &cause))?;
        }
        let list = |entries: Option<OneOrMore>| entries.map(OneOrMore::list).unwrap_or_default();
        let reports = list(own.coverage).into_iter().map(|path| root.path.join(path)).chain(flags.coverage.clone());
        let dismissed: Vec<_> =
            list(own.dismiss).iter().chain(&flags.dismiss).map(|id| id.to_ascii_lowercase()).collect();
        let application = own.application || flags.application || dismissed.iter().any(|id| id == LIBRARY_DOUBT);
        let whole_program = own.whole_program || flags.whole_program || application;
        Ok(Settings {
            whole_program,
            application,
            dismissed,
            coverage: Coverage::read(reports)?,
            remove_own_tests: own.remove_own_tests || flags.remove_own_tests,
            rewrite: own.rewrite || flags.rewrite,
            assumptions: flags.assumptions.clone(),
            frameworks: own.frameworks,
            internal: set(own.internal),
            entry_points: set(own.entry_points),
            keep_names: set(own.keep_names),
            keep_decorators: set(own.keep_decorators),
            keep_paths: set(own.keep_paths),
            validate: own.validate.map(OneOrMore::list).unwrap_or_default(),
            setup: all_of(&own.setup.map_or_else(|| overnight.setup.clone(), OneOrMore::list)),
            overnight,
            simpler: own.simpler,
            agent: own.agent,
            search_inputs: own.search_inputs.map_or_else(default_search_inputs, u32::from) as usize,
            search_time: Duration::from_millis(own.search_ms.map_or(DEFAULT_SEARCH_MS, u32::from).into()),
            jobs: own.jobs.map_or(1, |jobs| jobs.get().into()),
            in_place: own.in_place.unwrap_or(false),
            workspace_bytes: u64::from(own.workspace_limit_mb.unwrap_or(DEFAULT_WORKSPACE_MB)) << 20,
            accept_gaps: own.accept_gaps.map(OneOrMore::list).unwrap_or_default(),
            validate_timeout_ms: own.validate_timeout_ms.map(u64::from),
            allowed_paths: own.allowed_paths.map(|paths| PathSet::new(&paths.list())),
            test_paths: PathSet::new(&test_paths),
        })
    }

    /// Whether any export can be dead.
    pub fn has_internal_code(&self) -> bool {
        self.whole_program || !self.internal.entries().is_empty()
    }

    pub fn is_test(&self, path: &str) -> bool {
        tables::is_test_path(path) || self.test_paths.contains(path)
    }

    /// The time limit for a command, unless a flag gives one.
    pub fn timeout(&self, flag_ms: Option<u64>) -> Duration {
        Duration::from_millis(flag_ms.or(self.validate_timeout_ms).unwrap_or(DEFAULT_TIMEOUT_MS))
    }

    /// The configured commands that check `paths`, each with the file that it comes from.
    pub fn commands(&self, paths: &[String]) -> Vec<(String, &'static str)> {
        let [toml_name, yaml_name] = SETTINGS_FILES;
        let (commands, name) = if self.validate.is_empty() {
            (self.overnight.validation(paths), yaml_name)
        } else {
            (self.validate.clone(), toml_name)
        };
        commands.into_iter().filter(|command| !command.trim().is_empty()).map(|command| (command, name)).collect()
    }
}

/// Adds `id` to `dismiss` in `bridge.toml`, and leaves the rest of that file as it is.
pub fn write_dismissal(root: &Root, id: &str) -> Result<()> {
    let name = SETTINGS_FILES[0];
    let old = read(root, name)?;
    let mut document: toml_edit::DocumentMut = old.parse().map_err(|error| invalid(name, &format!("{error}")))?;
    if id == LIBRARY_DOUBT {
        document["application"] = toml_edit::value(true);
    } else if let Some(list) = document.get_mut("dismiss").and_then(toml_edit::Item::as_array_mut) {
        list.push(id);
    } else {
        let earlier = document.get("dismiss").and_then(toml_edit::Item::as_str).map(str::to_owned);
        document["dismiss"] = toml_edit::value(toml_edit::Array::from_iter(earlier.as_deref().into_iter().chain([id])));
    }
    let new = text::with_lf(&document.to_string()).replace('\n', if old.contains("\r\n") { "\r\n" } else { "\n" });
    let path = root.path.join(name);
    let path = path.canonicalize().unwrap_or(path);
    // A crash must leave the old settings or the new ones.
    let write = || {
        let mut temp = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&root.path))?;
        temp.write_all(new.as_bytes())?;
        temp.as_file()
            .set_permissions(fs::metadata(&path).map_or(fs::Permissions::from_mode(0o644), |it| it.permissions()))?;
        temp.as_file().sync_all()?;
        temp.persist(&path).map(drop).map_err(std::io::Error::from)
    };
    write().map_err(|error| Refusal::unwritable(&path, error))
}

fn default_search_inputs() -> u32 {
    // The tests of other features have no time for a whole search.
    let shortened = std::env::var("BRIDGE_SEARCH_INPUTS").ok().filter(|_| cfg!(debug_assertions));
    shortened.and_then(|it| it.parse().ok()).unwrap_or(DEFAULT_SEARCH_INPUTS)
}

fn parse_toml(text: &str) -> Result<BridgeToml, String> {
    // The version comes first: a later one may have keys that this release does not know.
    let table: toml::Table = toml::from_str(text).map_err(|error| error.to_string())?;
    if let Some(version) =
        table.get("version").and_then(toml::Value::as_integer).filter(|&version| version > VERSION.into())
    {
        return Err(format!("it has version {version}, and this release reads up to {VERSION}; upgrade bridge"));
    }
    toml::from_str(text).map_err(|error| {
        // serde's message quotes the key, and then those that it knows.
        let mut quoted =
            error.message().strip_prefix("unknown field").unwrap_or_default().split('`').skip(1).step_by(2);
        format!("{error}{}", quoted.next().map(|key| did_you_mean(key, quoted)).unwrap_or_default())
    })
}

fn invalid(name: &str, cause: &str) -> Refusal {
    Refusal::new(
        Code::Usage,
        format!("cannot use {name}: {}", cause.trim_end()),
        format!("Correct {name} in the root, or remove it."),
    )
}

/// The text of a settings file; empty if there is none.
fn read(root: &Root, name: &str) -> Result<String> {
    let path = root.path.join(name);
    match fs::metadata(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        Ok(found) if !found.is_file() || found.len() > FILE_BYTES => {
            return Err(invalid(name, "it is not a file of at most 1 MiB"));
        }
        _ => {}
    }
    let bytes = fs::read(path).map_err(|error| invalid(name, &error.to_string()))?;
    text::decode_plain(&bytes).ok_or_else(|| invalid(name, "it is not text"))
}

/// One shell command that passes only if each of `commands` does, each starting in the root.
pub fn all_of(commands: &[String]) -> Option<String> {
    let mut distinct: Vec<&str> = Vec::new();
    for command in commands.iter().map(|command| command.trim()) {
        if !command.is_empty() && !distinct.contains(&command) {
            distinct.push(command);
        }
    }
    let isolated = |command: &&str| match command {
        _ if command.contains(['#', '\n', '&']) => format!("( {command}\n)"),
        _ => format!("( {command} )"),
    };
    match distinct[..] {
        [] => None,
        [one] => Some(one.to_owned()),
        _ => Some(distinct.iter().map(isolated).collect::<Vec<_>>().join(" && ")),
    }
}
