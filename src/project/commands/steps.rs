//! The steps of a shell command, also those inside the package scripts that it starts.

use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::base::exec::{package_scripts, quote};

/// Package scripts that call each other are followed this far.
const DEPTH: usize = 5;
const KEYWORDS: [&str; 15] =
    ["if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac", "!", "{", "}"];

/// A simple command, with the folder that it runs in.
pub struct Step<'a> {
    pub text: &'a str,
    pub folder: &'a Path,
}

/// Returns the text that replaces a step, or `None` to leave it.
pub type Edit<'a> = dyn FnMut(&Step) -> Option<String> + 'a;

/// Where the simple commands are, between the control operators. A `$(…)` is part of its word.
pub fn spans(command: &str) -> Vec<Range<usize>> {
    let bytes = command.as_bytes();
    let mut spans = Vec::new();
    let mut start = 0;
    let mut quote = None;
    let mut substitutions = 0;
    let mut at = 0;
    while at < bytes.len() {
        let before = at.checked_sub(1).map(|at| bytes[at]);
        match (bytes[at], quote) {
            (b'\\', None | Some(b'"')) => at += 1,
            (byte @ (b'\'' | b'"' | b'`'), None) => quote = Some(byte),
            (byte, Some(open)) if byte == open => quote = None,
            (_, Some(_)) => {}
            (b'(', None) if before == Some(b'$') || substitutions > 0 => substitutions += 1,
            (b')', None) if substitutions > 0 => substitutions -= 1,
            _ if substitutions > 0 => {}
            // As in `2>&1`.
            (b'&', None) if matches!(before, Some(b'>' | b'<')) => {}
            (b'#', None) if before.is_none_or(|it| it.is_ascii_whitespace()) => {
                spans.push(start..at);
                at = command[at..].find('\n').map_or(bytes.len(), |length| at + length);
                start = at;
            }
            (b';' | b'&' | b'|' | b'(' | b')' | b'\n', None) => {
                spans.push(start..at);
                start = at + 1;
            }
            _ => {}
        }
        at += 1;
    }
    spans.push(start..bytes.len());
    let trimmed = |span: Range<usize>| {
        let start = span.end - command[span.clone()].trim_start().len();
        start..start + command[span].trim().len()
    };
    spans.into_iter().map(trimmed).filter(|span| !span.is_empty()).collect()
}

/// `command` with the steps that `edit` replaces. A package script is written out only if a step in it changes.
pub fn rewrite(command: &str, folder: &Path, edit: &mut Edit) -> String {
    rewrite_to_depth(command, folder.to_owned(), edit, DEPTH)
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

fn rewrite_to_depth(command: &str, mut folder: PathBuf, edit: &mut Edit, depth: usize) -> String {
    // The lines of a here-document are no steps.
    if command.contains("<<") {
        return command.to_owned();
    }
    let mut result = String::new();
    let mut done = 0;
    let mut outer_folders = Vec::new();
    for span in spans(command) {
        let operators = &command[done..span.start];
        for operator in operators.chars() {
            if operator == '(' {
                outer_folders.push(folder.clone());
            } else if operator == ')' {
                folder = outer_folders.pop().unwrap_or(folder);
            }
        }
        result += operators;
        done = span.end;
        let step = Step { text: &command[span], folder: &folder };
        let words = shlex::split(step.text).unwrap_or_default();
        let replacement = match words.first() {
            Some(first) if KEYWORDS.contains(&first.as_str()) || first == "cd" => None,
            _ => edit(&step).or_else(|| rewrite_package_script(&step, &words, edit, depth)),
        };
        result += replacement.as_deref().unwrap_or(step.text);
        if let [program, target] = &words[..]
            && program == "cd"
        {
            folder.push(target);
        }
    }
    result + &command[done..]
}

fn rewrite_package_script(step: &Step, words: &[String], edit: &mut Edit, depth: usize) -> Option<String> {
    let words: Vec<_> = words.iter().map(String::as_str).filter(|word| !matches!(*word, "-s" | "--silent")).collect();
    let (name, arguments) = match words[..] {
        ["npm" | "pnpm" | "yarn" | "bun", "run" | "run-script", name, ref rest @ ..] => (name, rest),
        ["npm", name @ ("test" | "t"), ref rest @ ..] | ["pnpm" | "yarn", name, ref rest @ ..] => (name, rest),
        _ => return None,
    };
    let scripts = package_scripts(&[name], step.folder);
    let mut rewritten = Vec::new();
    for script in &scripts {
        rewritten.push(rewrite_to_depth(script, step.folder.to_owned(), edit, depth.checked_sub(1)?));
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

    fn steps(command: &str) -> Vec<&str> {
        spans(command).into_iter().map(|span| &command[span]).collect()
    }

    #[test]
    fn operators_split_but_quotes_substitutions_and_comments_do_not() {
        assert_eq!(steps("( a 1 && b ) || c | d; e\nf"), ["a 1", "b", "c", "d", "e", "f"]);
        assert_eq!(steps("a 'x; y' \"z && \\\" é\" \\; 2>&1"), ["a 'x; y' \"z && \\\" é\" \\; 2>&1"]);
        assert_eq!(steps("a $(b; (c)) `d | e` && f # g; h\ni # j"), ["a $(b; (c)) `d | e`", "f", "i"]);
        assert_eq!(steps("a \\"), ["a \\"]);
    }

    #[test]
    fn each_step_knows_its_folder() {
        let mut edit = |step: &Step| Some(step.folder.display().to_string());
        let rewritten = rewrite("(cd x && a) && if b; then c; fi; d", Path::new("/r"), &mut edit);
        assert_eq!(rewritten, "(cd x && /r/x) && if b; then c; fi; /r");
    }
}
