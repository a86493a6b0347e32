//! Leads a command and its environment from the checkout into a copy of it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::base::exec::{Env, quote};
use crate::base::root::Root;

const SITE_CUSTOMIZE: &str = include_str!("../../../harnesses/sitecustomize.py");
/// Variables that list the places of code and programs.
const SEARCH_PATHS: [&str; 6] = ["PATH", "PYTHONPATH", "MYPYPATH", "NODE_PATH", "CLASSPATH", "GOWORK"];

/// `text` as it must be written inside the quotes that are open.
fn quoted(text: &str, open: Option<char>) -> String {
    match open {
        None => quote(text),
        Some('\'') => text.replace('\'', r"'\''"),
        Some(_) => text.chars().flat_map(|c| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c])).collect(),
    }
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || "'\";:&|()<>=`".contains(c)
}

/// Replaces the starts of words in a shell command. `replace` gets the rest of the command, and returns how many bytes
/// go and what comes in their place.
fn replace_words(command: &str, replace: impl Fn(&str) -> Option<(usize, String)>) -> String {
    let mut result = String::new();
    let mut rest = command;
    let mut open = None;
    let mut starts_word = true;
    while let Some(c) = rest.chars().next() {
        if starts_word && let Some((length, text)) = replace(rest) {
            result += &quoted(&text, open);
            rest = &rest[length..];
            starts_word = false;
            continue;
        }
        let is_escaped = open != Some('\'') && result.ends_with('\\');
        if matches!(c, '\'' | '"') && !is_escaped {
            open = if open == Some(c) { None } else { open.or(Some(c)) };
        }
        result.push(c);
        rest = &rest[c.len_utf8()..];
        starts_word = ends_word(c);
    }
    result
}

/// `command` with its paths into `from` led into `to`, but for those that only `from` has.
pub fn move_paths(command: &str, from: &Path, to: &Path) -> String {
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    replace_words(command, |rest| {
        let inner = rest.strip_prefix(&*from)?.split(ends_word).next()?;
        let has = |top: &str| Path::new(&format!("{top}{inner}")).exists();
        let is_moved = inner.is_empty() || (inner.starts_with('/') && (has(&to) || !has(&from)));
        is_moved.then(|| (from.len(), to.to_string()))
    })
}

/// `command` for the workspace `top`. What it names beside the checkout stays there, also a file that it creates.
pub fn command(command: &str, root: &Root, top: &Path) -> String {
    let moved = move_paths(command, &root.top, top);
    let changes_folder = command.split(ends_word).any(|word| matches!(word, "cd" | "pushd"));
    let Some(parent) = root.top.parent().filter(|_| root.path == root.top && !changes_folder) else { return moved };
    let back_in = format!("../{}/", root.top.file_name().unwrap_or_default().to_string_lossy());
    replace_words(&moved, |rest| {
        (rest.starts_with("../") && !rest.starts_with(&back_in)).then(|| (2, parent.to_string_lossy().into_owned()))
    })
}

/// Whether cargo builds outside the project, where the checkout would take a workspace's build for its own.
fn shares_cargo_builds(root: &Root) -> bool {
    let home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let folders = root.path.ancestors().map(|folder| folder.join(".cargo")).chain(home);
    let mut settings = folders.flat_map(|folder| ["config.toml", "config"].map(|name| folder.join(name)));
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"]
        .iter()
        .any(|it| std::env::var_os(it).is_some())
        || settings
            .any(|path| fs::read_to_string(path).is_ok_and(|it| it.contains("target-dir") || it.contains("build-dir")))
}

/// What every command in the workspace `top` gets. `tools` is a folder for helper files.
pub fn environment(root: &Root, top: &Path, tools: &Path) -> io::Result<Env> {
    let text = |path: &Path| path.to_string_lossy().into_owned();
    let script = tools.join("sitecustomize.py");
    if fs::read_to_string(&script).ok().as_deref() != Some(SITE_CUSTOMIZE) {
        fs::create_dir_all(tools)?;
        fs::write(script, SITE_CUSTOMIZE)?;
    }
    let mut env = vec![("BRIDGE_CHECKOUT", text(&root.top)), ("BRIDGE_WORKSPACE", text(top))];
    for name in SEARCH_PATHS {
        let old = std::env::var_os(name).filter(|value| !value.is_empty());
        let moved = |path: PathBuf| path.strip_prefix(&root.top).map_or_else(|_| path.clone(), |inner| top.join(inner));
        let mut paths: Vec<_> = old.iter().flat_map(std::env::split_paths).map(moved).collect();
        if name == "PYTHONPATH" {
            paths.insert(0, tools.to_owned());
        }
        let new = std::env::join_paths(paths).map_err(io::Error::other)?;
        if !new.is_empty() && Some(&new) != old.as_ref() {
            env.push((name, text(new.as_ref())));
        }
    }
    if shares_cargo_builds(root) {
        let target = text(&top.join(root.in_git("target")));
        env.extend([("CARGO_TARGET_DIR", target.clone()), ("CARGO_BUILD_BUILD_DIR", target)]);
    }
    // Either would install the workspace's copy of the project into the environment that the checkout uses.
    env.push(("pnpm_config_verify_deps_before_run", "false".to_owned()));
    if root.path.join(".venv").exists() || std::env::var_os("UV_PROJECT_ENVIRONMENT").is_some() {
        env.push(("UV_NO_SYNC", "1".to_owned()));
    }
    env.extend(poetry_environment(root).map(|path| ("VIRTUAL_ENV", path)));
    Ok(env)
}

/// Poetry finds a project's environment by the project's path, and would make an empty one for a workspace.
fn poetry_environment(root: &Root) -> Option<String> {
    if !root.path.join("poetry.lock").exists() || root.path.join(".venv").exists() {
        return None;
    }
    let extras = crate::base::exec::Extras { output_bytes: 4096, ..Default::default() };
    let asked =
        crate::base::exec::run_with("poetry env info --path", &root.path, std::time::Duration::from_secs(30), extras);
    String::from_utf8(asked.ok().filter(|it| it.passed())?.stdout).ok().map(|path| path.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moved_path_is_one_word_in_any_quotes() {
        let moved = move_paths(r#"a /r/x "/r/y z" '/r' --b=/r /rest /x/r"#, Path::new("/r"), Path::new("/Jo O'N$"));
        let words = ["a", "/Jo O'N$/x", "/Jo O'N$/y z", "/Jo O'N$", "--b=/Jo O'N$", "/rest", "/x/r"];
        assert_eq!(shlex::split(&moved).unwrap(), words);
    }
}
