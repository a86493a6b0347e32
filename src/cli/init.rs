//! A project's first settings, and what its agents need to know. It overwrites nothing.

use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::error::{Refusal, Result};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::base::template::fill;
use crate::base::{exec, platform};
use crate::engine::verify::Project;
use crate::project::commands::{self, Check, Extent};
use crate::project::config::{Flags, SETTINGS_FILES, Settings};
use crate::project::packaging::application;
use crate::project::scan::{self, Workers};
use crate::store::scratch::WorkDir;

const TEMPLATE: &str = include_str!("../../templates/bridge.toml");
const SKILL: &str = include_str!("../../templates/SKILL.md");
/// Where Claude Code and Codex look.
const SKILL_PATHS: [&str; 2] = [".claude/skills/bridge/SKILL.md", ".agents/skills/bridge/SKILL.md"];
/// By lock file.
const SET_UPS: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm install --frozen-lockfile"),
    ("yarn.lock", "yarn install"),
    ("package-lock.json", "npm ci"),
    ("uv.lock", "uv sync"),
    ("poetry.lock", "poetry install"),
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Initialised {
    pub written: Vec<&'static str>,
    /// They were there already.
    pub left_alone: Vec<&'static str>,
    pub validate: Option<String>,
    /// For `.mcp.json`.
    pub claude_code: Value,
    /// For `~/.codex/config.toml`.
    pub codex: &'static str,
}

/// The checks that `simplify` would hold a change to. A detected type check or build is run, to see if it counts.
fn passing_checks(project: &Project, notify: Notify) -> Result<Vec<Check>> {
    let mut passing = Vec::new();
    for check in project.selected_checks()? {
        if check.optional {
            notify(&format!("running {}, to see whether it passes", exec::mask(&check.command)));
            let outcome =
                WorkDir::root(project.root).run_check(&check.command, Extent::Whole, project.settings.timeout(None))?;
            if !outcome.passed() {
                notify(&format!("it is left out, as it {}", commands::describe(&outcome)));
                continue;
            }
        }
        passing.push(check);
    }
    Ok(passing)
}

/// Why it looks like an application, and whether its manifests are sure of that.
pub fn application_sign(root: &Root, workers: &Workers) -> Option<(String, bool)> {
    let project = crate::project::packages::Project::new(scan::list(root, workers.count()));
    Some((application::application_sign(&project)?, application::is_unpublished(&project)))
}

pub fn init(root: &Root, with_skill: bool, workers: &Workers, notify: Notify) -> Result<Initialised> {
    let settings = &Settings::load(root, &Flags::default())?;
    let checks = passing_checks(&Project { root, settings, workers, scope: None }, notify)?;
    let validate = commands::joined(&checks);
    let line = |key: &str, value: &str| format!("{key} = {}", toml::Value::from(value));
    let commands: Vec<_> = checks.iter().map(|check| check.command.as_str()).collect();
    // A value here would override that of overnight.yaml, and so its surfaces.
    let is_configured = root.path.join(SETTINGS_FILES[1]).exists();
    let validate_line = match commands[..] {
        [one] if !is_configured => line("validate", one),
        [_, _, ..] if !is_configured => format!("validate = {}", toml::Value::from(commands)),
        _ => format!("# {}", line("validate", "make test")),
    };
    let setup = SET_UPS.iter().find(|(file, _)| root.path.join(file).exists()).map_or("make deps", |it| it.1);
    // Only the manifests are sure enough to let bridge decide. Any other sign is for the user to confirm.
    let whole_program = &match application_sign(root, workers) {
        Some((sign, is_sure)) => {
            notify(&format!(
                "this looks like an application, as {sign}. If nobody imports it, set `application = true` in bridge.toml"
            ));
            format!(
                "{}whole_program = true\n# It looks like an application, as {sign}. If nobody imports any of it:\n# application = true",
                if is_sure { "" } else { "# " }
            )
        }
        None => "# whole_program = true\n# If nobody imports any of this project:\n# application = true".to_owned(),
    };
    let values = [("validate", &*validate_line), ("setup", &line("setup", setup)), ("whole_program", whole_program)];
    let content = fill(TEMPLATE, &values);
    let mut result = Initialised {
        written: Vec::new(),
        left_alone: Vec::new(),
        validate: validate.as_deref().map(exec::mask),
        claude_code: json!({"mcpServers": {"bridge": {"command": "bridge", "args": ["mcp", "--brief"]}}}),
        codex: "[mcp_servers.bridge]\ncommand = \"bridge\"\nargs = [\"mcp\", \"--brief\"]\ntool_timeout_sec = 1800",
    };
    let skills = SKILL_PATHS.into_iter().filter(|_| with_skill).map(|path| (path, SKILL));
    for (path, content) in [(SETTINGS_FILES[0], content.as_str())].into_iter().chain(skills) {
        let place = root.path.join(path);
        let created = std::fs::create_dir_all(place.parent().unwrap_or(&place))
            .and_then(|()| platform::create_new(&place, false));
        match created.and_then(|mut file| file.write_all(content.as_bytes())) {
            Ok(()) => result.written.push(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists && place.symlink_metadata().is_ok() => {
                result.left_alone.push(path)
            }
            Err(error) => return Err(Refusal::unwritable(&place, error)),
        }
    }
    Ok(result)
}
