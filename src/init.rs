//! A project's first settings, and what its agents need to know. It overwrites nothing.

use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::prompt::fill;
use crate::config::{Root, SETTINGS_FILES, Settings};
use crate::error::{Refusal, Result};
use crate::platform;

const TEMPLATE: &str = include_str!("../templates/bridge.toml");
const SKILL: &str = include_str!("../templates/SKILL.md");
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

pub fn init(root: &Root, with_skill: bool) -> Result<Initialised> {
    let settings = Settings::load(root)?;
    let validate = settings.validation(root, &[String::new()]);
    let line = |key: &str, value: &str| format!("{key} = {}", toml::Value::from(value));
    // A value here would override that of overnight.yaml, and so its surfaces.
    let is_configured = root.path.join(SETTINGS_FILES[1]).exists();
    let validate_line = validate
        .as_deref()
        .filter(|_| !is_configured)
        .map_or(format!("# {}", line("validate", "make test")), |it| line("validate", it));
    let setup = SET_UPS.iter().find(|(file, _)| root.path.join(file).exists()).map_or("make deps", |it| it.1);
    let content = fill(TEMPLATE, &[("validate", &validate_line), ("setup", &line("setup", setup))]);
    let mut result = Initialised {
        written: Vec::new(),
        left_alone: Vec::new(),
        validate: validate.as_deref().map(crate::exec::mask),
        claude_code: json!({"mcpServers": {"bridge": {"command": "bridge", "args": ["mcp"]}}}),
        codex: "[mcp_servers.bridge]\ncommand = \"bridge\"\nargs = [\"mcp\"]\ntool_timeout_sec = 1800",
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
