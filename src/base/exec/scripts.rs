//! Which files a shell command runs as its scripts. A change to one would be grading its own work.
//!
//! A file that is merely an argument (`grep x shop.py`, `python -m py_compile shop.py`) is not run.

use std::fs;
use std::path::{Path, PathBuf};

use super::shell;

/// Commands within commands: `sh -c`, and package scripts that call each other.
const DEPTH: usize = 5;

/// Words that only lead up to the real command.
const LEAD_INS: [&str; 20] = [
    "env",
    "exec",
    "time",
    "timeout",
    "nice",
    "nohup",
    "command",
    "xvfb-run",
    "cross-env",
    "npx",
    "bunx",
    "uvx",
    "uv",
    "poetry",
    "pipenv",
    "pdm",
    "hatch",
    "c8",
    "nyc",
    "run",
];
/// Run the first file that they are given.
const INTERPRETERS: [&str; 16] = [
    "python",
    "pypy",
    "coverage",
    "node",
    "nodejs",
    "tsx",
    "ts-node",
    "deno",
    "bun",
    "java",
    "sh",
    "bash",
    "dash",
    "zsh",
    "source",
    "rust-script",
];
/// Run every file that they are given.
const RUNNERS: [&str; 12] =
    ["pytest", "py.test", "unittest", "nose", "mocha", "jest", "vitest", "ava", "tap", "tape", "uvu", "jasmine"];
/// Options whose value is code to load.
const LOADING: [&str; 7] = ["-r", "--require", "--import", "--loader", "--config", "--test-reporter", "--setupFiles"];
/// Options whose value is no script.
const VALUED: [&str; 10] =
    ["-W", "-X", "-k", "--cov", "--source", "--ignore", "--deselect", "-cp", "-classpath", "--class-path"];

/// The real paths of the existing files that `command` runs when started in `folder`.
pub fn scripts_run_by(command: &str, folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    gather(command, folder, DEPTH, &mut found);
    found.into_iter().filter_map(|path| fs::canonicalize(path).ok()).filter(|path| path.is_file()).collect()
}

/// The real paths of the existing files that `command` runs or is given. A folder or a glob names none.
pub fn files_named_by(command: &str, folder: &Path) -> Vec<PathBuf> {
    let mut found = scripts_run_by(command, folder);
    for shell::Simple { text, words, folder: here, .. } in shell::split_all(command, folder) {
        let read = text.split('>').next().unwrap_or(text);
        // Also inside `--config=x`, `x::test`, `$(cat x)` and the script of `sh -c`.
        let parts = read.split(|c: char| c.is_whitespace() || "=:,;<()`'\"".contains(c));
        let names = words.iter().map(String::as_str).take_while(|word| !word.contains('>')).chain(parts);
        let places = names.flat_map(|name| [here.join(name), folder.join(name)]);
        found.extend(places.filter(|path| path.is_file()).filter_map(|path| fs::canonicalize(path).ok()));
    }
    found
}

fn gather(command: &str, folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    let leads = |word: &&str| {
        LEAD_INS.contains(word)
            || shell::KEYWORDS.contains(word)
            || word.contains('=')
            || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    for simple in shell::split_all(command, folder) {
        let words = simple.words.iter().map(String::as_str).skip_while(leads);
        let words: Vec<_> = words.take_while(|word| !word.contains('>') || word.contains(' ')).collect();
        if let [program, ref arguments @ ..] = words[..] {
            invocation(program, arguments, &simple.folder, depth, found);
        }
    }
}

fn invocation(program: &str, arguments: &[&str], folder: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    if program.contains('/') {
        found.push(folder.join(program));
    }
    let name = program.rsplit('/').next().unwrap_or(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if matches!(name, "npm" | "pnpm" | "yarn" | "bun") && depth > 0 {
        package_scripts(arguments, folder).iter().for_each(|script| gather(script, folder, depth - 1, found));
    }
    let mut runs_all = RUNNERS.contains(&name) || (name == "go" && arguments.first() == Some(&"run"));
    if !runs_all && !INTERPRETERS.contains(&name) {
        return;
    }
    let is_shell = name.ends_with("sh");
    let mut arguments = arguments.iter().copied();
    while let Some(argument) = arguments.next() {
        let (option, attached) =
            argument.split_once('=').map_or((argument, None), |(option, value)| (option, Some(value)));
        let mut value = || attached.or_else(|| arguments.next()).unwrap_or_default();
        match option {
            _ if is_shell && option.starts_with('-') && option.ends_with('c') && depth > 0 => {
                return gather(value(), folder, depth - 1, found);
            }
            "-m" if !runs_all => {
                let module = value();
                found.extend(module_files(folder, module));
                return invocation(module, &arguments.collect::<Vec<_>>(), folder, depth.saturating_sub(1), found);
            }
            "-c" if runs_all => found.push(folder.join(value())),
            "-c" | "--check" | "--doctest-modules" | "check" => return,
            "-e" | "-p" | "--eval" if !is_shell && !runs_all => return,
            "--test" | "test" if !runs_all => runs_all = true,
            _ if LOADING.contains(&option) => found.push(folder.join(value())),
            _ if VALUED.contains(&option) => drop(value()),
            _ if option.starts_with('-') || option == "run" => {}
            _ => {
                let file = argument.trim_start_matches('<').split("::").next().unwrap_or(argument);
                found.extend([folder.join(file), folder.join(format!("{file}.js"))]);
                if name == "unittest" {
                    found.extend(
                        file.match_indices('.')
                            .map(|(at, _)| &file[..at])
                            .chain([file])
                            .flat_map(|it| module_files(folder, it)),
                    );
                }
                if !runs_all && !file.is_empty() {
                    return;
                }
            }
        }
    }
}

fn module_files(folder: &Path, module: &str) -> [PathBuf; 2] {
    let path = module.replace('.', "/");
    [folder.join(format!("{path}.py")), folder.join(path).join("__main__.py")]
}

/// The scripts of `package.json` that `npm test` or `npm run NAME` starts.
pub fn package_scripts(arguments: &[&str], folder: &Path) -> Vec<String> {
    let manifest = fs::read(folder.join("package.json")).ok().and_then(|bytes| crate::base::text::decode_plain(&bytes));
    let manifest: serde_json::Value = manifest.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
    let name = arguments.iter().find(|word| !word.starts_with('-') && !matches!(**word, "run" | "run-script"));
    let name = name.map_or("", |&name| if name == "t" { "test" } else { name });
    ["pre", "", "post"]
        .iter()
        .filter_map(|stage| manifest["scripts"][format!("{stage}{name}")].as_str().map(str::to_owned))
        .collect()
}
