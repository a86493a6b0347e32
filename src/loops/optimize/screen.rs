//! Looks at a command's text for the classic disasters. A seat belt, and no sandbox.

use std::path::Path;

use regex::Regex;

use super::Options;
use super::settings::Settings;
use crate::base::error::{Code, Refusal, Result};
use crate::base::exec::{self, shell};
use crate::base::notify::Notify;
use crate::base::root::Root;
use crate::loops::talk::confirms;

#[derive(Debug, PartialEq)]
enum Finding {
    Refuse(&'static str),
    Warn(&'static str),
}

const PIPED_DOWNLOAD: &str = r#"(?x)
    \b(curl|wget|fetch)\b [^;\n]* [^|] \| &? \s* ((sudo|doas|env|xargs)\s+(-\S+\s+|\w+=\S*\s+)*)* (\S*/)?
      ( (ba|z|da|k|fi|a|c)?sh\b ([^.\w-]|$) | (python[\d.]*|perl|ruby|node|php) (\s+-)? \s*($|[;|&)]) )
  | (\b(ba|z|da|k)?sh|\beval|\bsource|(^|[\s;&])\.) \s+ (-\w+\s+|<\s+)* ["']? (<\(|\$\(|`) \s* (curl|wget)\b"#;
const FORK_BOMB: &str = r"([\w:.]+)\s*(?:\(\s*\))?\s*\{\s*([\w:.]+)\s*[|&]\s*([\w:.]+)\s*&";
const WARNINGS: [(&str, &str); 4] = [
    (
        r#"(?x) \bcurl\b [^;|&]* \s ( (-\w*X|--request)[\s=]*["']?(?i:POST|PUT|PATCH|DELETE) | -[sSfLkvi]*[dFT] | --(data|form|json|upload-file) )
          | \bwget\b [^;|&]* --(post-|body-|method) | \bgit\s+(-\S+\s+\S+\s+)*push\b | \b(npm|yarn|pnpm|cargo|poetry|uv)\s+publish\b
          | \btwine\s+upload\b | \bdocker\s+push\b | \b(scp|rsync)\b [^;|&]* \s[\w.@-]+: | \baws\s+s3\s+(cp|sync|mv|rm)\b
          | /dev/(tcp|udp)/ | (^|[;|&(])\s*(nc|ncat|netcat|ssh|sftp)\s | \bhttps?\s+(POST|PUT|PATCH|DELETE)\b"#,
        "writes to another machine",
    ),
    (
        r"(?i)\bcurl\b[^;|&]*\s(-u|--user)[\s=]*\S+:[^\s$]|--password[= ][^\s$]|\b\w*(password|secret|token|api_?key)=[\w/+-]",
        "holds a credential",
    ),
    (r#"(^|[\s;|&(`"'/])(sudo|doas|pkexec)\s"#, "runs as root"),
    (r"\bchmod\s+(-\S+\s+)*(0?777|(a|ugo)[+=]rwx)\b", "makes files writable by everybody"),
];

/// The words of each simple command, also of those inside quotes, as for `sh -c`.
fn commands(text: &str) -> Vec<Vec<String>> {
    let plain = text.replace("\\\n", " ").replace(['"', '\'', '\\', '#'], "").replace("${HOME}", "$HOME");
    shell::split_all(&plain, Path::new("")).into_iter().map(|simple| simple.words).collect()
}

fn after<'a>(words: &'a [String], programs: &[&str]) -> Option<&'a [String]> {
    let at = words.iter().position(|word| programs.contains(&word.rsplit('/').next().unwrap_or(word)))?;
    Some(&words[at + 1..])
}

/// `root` is where the command runs, and `home` the user's folder.
fn screen(command: &str, root: &Path, home: &Path) -> Vec<Finding> {
    let compile = |pattern| Regex::new(pattern).expect("the patterns are valid");
    let (mut findings, mut here) = (Vec::new(), root.to_owned());
    for words in commands(command) {
        let place = |word: &String| {
            let in_home = ["~", "$HOME"]
                .iter()
                .find_map(|it| word.strip_prefix(it).filter(|rest| rest.is_empty() || rest.starts_with('/')));
            let word = in_home.map_or(word.clone(), |rest| format!("{}{rest}", home.display()));
            crate::base::root::normalise(
                &here.join(
                    word.strip_suffix("/*")
                        .map_or(if word == "*" { "." } else { &word }, |it| if it.is_empty() { "/" } else { it }),
                ),
            )
        };
        let operands = |words: &[String]| words.iter().filter(|it| !it.starts_with('-')).map(place).collect::<Vec<_>>();
        let is_vital = |words: &[String]| operands(words).iter().any(|it| home.starts_with(it));
        let recurses = |it: &String| {
            it == "--recursive" || (it.starts_with('-') && !it.starts_with("--") && it.contains(['r', 'R']))
        };
        let removes = after(&words, &["rm"]).is_some_and(|rest| rest.iter().any(recurses) && is_vital(rest));
        let finds = after(&words, &["find"])
            .is_some_and(|rest| rest.iter().any(|it| it == "-delete" || it == "rm") && is_vital(&rest[..1]));
        if removes || finds {
            findings.push(Finding::Refuse("wipes / or the home folder"));
        }
        let owned = after(&words, &["chown", "chgrp"]).map(operands).unwrap_or_default();
        if owned.iter().skip(1).any(|it| !it.starts_with(root)) {
            findings.push(Finding::Warn("changes ownership outside the repository"));
        }
        if words.first().is_some_and(|it| it == "cd") {
            here = words.get(1).map_or(home.to_owned(), place);
        }
    }
    if compile(FORK_BOMB).captures_iter(command).any(|it| it[1] == it[2] && it[2] == it[3])
        || command.contains("fork while fork")
    {
        findings.push(Finding::Refuse("is a fork bomb"));
    }
    if compile(PIPED_DOWNLOAD).is_match(command) {
        findings.push(Finding::Refuse("runs what it downloads"));
    }
    for (pattern, what) in WARNINGS {
        let is_masked = what.contains("credential") && exec::mask(command) != command;
        if is_masked || compile(pattern).is_match(command) {
            findings.push(Finding::Warn(what));
        }
    }
    findings
}

/// Refuses a Verify or Guard that is dangerous, and asks about one that may be.
pub fn check_commands(root: &Root, settings: &Settings, options: &Options, notify: Notify) -> Result<()> {
    let home = std::env::home_dir().unwrap_or("/".into());
    let mut warnings = Vec::new();
    for (name, command) in [("Verify", Some(&settings.verify)), ("Guard", settings.guard.as_ref())] {
        let Some(command) = command else { continue };
        for finding in screen(command, &root.path, &home) {
            match finding {
                Finding::Refuse(what) => {
                    let hint = "Nothing was run. Take that part out of the command.";
                    return Err(Refusal::new(Code::CommandUnsafe, format!("{name} {what}"), hint));
                }
                Finding::Warn(what) => warnings.push(format!("{name} {what}")),
            }
        }
    }
    if warnings.is_empty() {
        return Ok(());
    }
    let warning = warnings.join("; ");
    if options.yes {
        notify(&format!("warning: {warning}"));
    } else if !confirms(options.ask, &format!("{warning}. It will run many times. Go on?")) {
        return Err(Refusal::new(Code::CommandUnsafe, warning, "Nothing was run. If that is meant, pass --yes."));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On strings alone: none of these is ever run.
    #[test]
    fn screens() {
        let cases: toml::Table = toml::from_str(include_str!("../../../fixtures/screen.toml")).unwrap();
        for (kind, commands) in &cases {
            for command in commands.as_array().unwrap().iter().map(|it| it.as_str().unwrap()) {
                let findings = screen(command, Path::new("/home/u/project"), Path::new("/home/u"));
                let is_refused = findings.iter().any(|it| matches!(it, Finding::Refuse(_)));
                let found = if is_refused {
                    "refused"
                } else if findings.is_empty() {
                    "harmless"
                } else {
                    "warned"
                };
                assert_eq!(found, kind, "{command}: {findings:?}");
            }
        }
    }
}
