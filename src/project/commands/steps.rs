//! The steps of a shell command, also those inside the package scripts that it starts.

use std::path::Path;

use crate::base::exec::shell::{self, KEYWORDS, Simple};
use crate::base::exec::{package_scripts, quote};

/// Package scripts that call each other are followed this far.
const DEPTH: usize = 5;

/// Returns the text that replaces a step, or `None` to leave it.
pub type Edit<'a> = dyn FnMut(&Simple) -> Option<String> + 'a;

/// `command` with the steps that `edit` replaces. A package script is written out only if a step in it changes.
pub fn rewrite(command: &str, folder: &Path, edit: &mut Edit) -> String {
    rewrite_to_depth(command, folder, edit, DEPTH)
}

/// The steps of `command`, and of the package scripts that it starts.
pub fn all(command: &str, folder: &Path) -> Vec<String> {
    let mut steps = Vec::new();
    rewrite(command, folder, &mut |step| {
        steps.push(step.text.to_owned());
        None
    });
    steps
}

fn rewrite_to_depth(command: &str, folder: &Path, edit: &mut Edit, depth: usize) -> String {
    // The lines of a here-document are no steps.
    if command.contains("<<") {
        return command.to_owned();
    }
    let mut result = String::new();
    let mut done = 0;
    for step in shell::split(command, folder) {
        let replacement = match step.words.first() {
            Some(first) if KEYWORDS.contains(&first.as_str()) || first == "cd" => None,
            _ => edit(&step).or_else(|| rewrite_package_script(&step, edit, depth)),
        };
        result += &command[done..step.span.start];
        result += replacement.as_deref().unwrap_or(step.text);
        done = step.span.end;
    }
    result + &command[done..]
}

fn rewrite_package_script(step: &Simple, edit: &mut Edit, depth: usize) -> Option<String> {
    let words: Vec<_> =
        step.words.iter().map(String::as_str).filter(|word| !matches!(*word, "-s" | "--silent")).collect();
    let (name, arguments) = match words[..] {
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name, ref rest @ ..] => (name, rest),
        ["npm", name @ ("test" | "t"), ref rest @ ..] | ["pnpm" | "yarn", name, ref rest @ ..] => (name, rest),
        _ => return None,
    };
    let scripts = package_scripts(&[name], &step.folder);
    let mut rewritten = Vec::new();
    for script in &scripts {
        rewritten.push(rewrite_to_depth(script, &step.folder, edit, depth.checked_sub(1)?));
    }
    // With more words, such as a filter or a redirection, only the package manager knows what is run.
    if rewritten == scripts || !arguments.is_empty() {
        return None;
    }
    let body = format!("export npm_lifecycle_event={}; {}", quote(name), crate::project::config::all_of(&rewritten)?);
    // The package manager gives the script its PATH and its variables, such as `npm_package_version`.
    let launcher = match words[0] {
        "yarn" if step.folder.ancestors().any(|folder| folder.join(".pnp.cjs").exists()) => "yarn exec",
        _ if super::is_installed("npm") => "npm exec --offline --no-workspaces --call",
        "pnpm" => "pnpm exec sh -c",
        "yarn" => "yarn exec -- sh -c",
        _ => "bun exec",
    };
    Some(format!("{launcher} {}", quote(body)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_step_knows_its_folder() {
        let mut edit = |step: &Simple| Some(step.folder.display().to_string());
        let rewritten = rewrite("(cd x && a) && if b; then c; fi; d", Path::new("/r"), &mut edit);
        assert_eq!(rewritten, "(cd x && /r/x) && if b; then c; fi; /r");
    }
}
