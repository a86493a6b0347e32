//! A unified diff as a proposal.

use diffy::Line;
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};

use super::proposal::{Action, Operation, Proposal};
use crate::error::{Code, Refusal, Result, excerpt};

#[derive(Debug)]
pub struct Hunk {
    /// How many lines come before it, once the hunks above it are applied.
    offset: usize,
    /// Each with its mark: ` `, `-` or `+`.
    lines: Vec<(char, String)>,
    /// It must match the whole file.
    is_whole: bool,
}

fn invalid(cause: impl std::fmt::Display) -> Refusal {
    let hint =
        "Send a unified diff of text files, with paths from the root, as `git diff --no-renames --no-color` prints it.";
    Refusal::new(Code::ProposalInvalid, format!("not a usable patch: {}", excerpt(&cause.to_string(), 400)), hint)
}

impl Proposal {
    pub fn from_patch(bytes: &[u8]) -> Result<Proposal> {
        let mut text = Proposal::decode(bytes)?;
        // No line of a diff starts like a fence.
        if let Some((_, inner)) = format!("\n{text}")
            .split("\n```")
            .nth(1)
            .and_then(|it| it.split_once('\n'))
            .filter(|it| it.1.contains("\n@@ "))
        {
            text = inner.to_owned();
        }
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let options = if text.lines().any(|line| line.starts_with("diff --git ")) {
            ParseOptions::gitdiff()
        } else {
            ParseOptions::unidiff()
        };
        let files = PatchSet::parse(&text, options).map(|file| operations(&file.map_err(invalid)?));
        let operations: Vec<_> = files.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
        if operations.is_empty() {
            return Err(invalid("it changes nothing"));
        }
        Proposal { operations, manifest: Vec::new(), metric_claim: serde_json::Value::Null }.checked()
    }
}

fn operations(file: &FilePatch<str>) -> Result<Vec<Operation>> {
    let path = match file.operation() {
        FileOperation::Create(path) => path.strip_prefix("b/").unwrap_or(path),
        FileOperation::Delete(path) => path.strip_prefix("a/").unwrap_or(path),
        FileOperation::Modify { original, modified } => {
            modified.strip_prefix("b/").filter(|_| original.starts_with("a/")).unwrap_or(modified)
        }
        _ => return Err(invalid("it renames or copies a file")),
    };
    let is_plain = match (file.old_mode(), file.new_mode()) {
        (_, None) => true,
        (None, Some(mode)) => *mode == FileMode::Regular || !file.operation().is_create(),
        (old, new) => old == new,
    };
    let patch = file
        .patch()
        .as_text()
        .filter(|_| is_plain)
        .ok_or_else(|| invalid(format!("{path} is binary, or gets another mode")))?;
    let hunk = |it: &diffy::Hunk<str>| {
        let line = |line: &Line<str>| match *line {
            Line::Context(text) => (' ', text.to_owned()),
            Line::Delete(text) => ('-', text.to_owned()),
            Line::Insert(text) => ('+', text.to_owned()),
        };
        let offset = it.new_range().start().saturating_sub(usize::from(!it.new_range().is_empty()));
        Hunk { offset, lines: it.lines().iter().map(line).collect(), is_whole: file.operation().is_delete() }
    };
    let mut hunks: Vec<_> = patch.hunks().iter().map(hunk).collect();
    let actions = if file.operation().is_create() {
        vec![Action::CreateFile { content: hunks.into_iter().flat_map(|it| it.lines).map(|(_, text)| text).collect() }]
    } else {
        if file.operation().is_delete() && hunks.is_empty() {
            hunks.push(Hunk { offset: 0, lines: Vec::new(), is_whole: true });
        }
        hunks
            .into_iter()
            .map(Action::Hunk)
            .chain(file.operation().is_delete().then_some(Action::DeleteFile {}))
            .collect()
    };
    Ok(actions.into_iter().map(|action| Operation { path: path.to_owned(), action }).collect())
}

fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{FEFF}').trim_end_matches(['\n', '\r'])
}

impl Hunk {
    /// At its own line if it fits there, and else at the one place where it does. Other lines keep their ends.
    pub fn apply(&self, content: &str, path: &str) -> Result<String> {
        let lines: Vec<_> = content.split_inclusive('\n').collect();
        let old: Vec<_> = self.lines.iter().filter(|(mark, _)| *mark != '+').map(|(_, text)| bare(text)).collect();
        let fits = |&at: &usize| {
            let there =
                lines.get(at..at.saturating_add(old.len())).filter(|it| !self.is_whole || it.len() == lines.len());
            there.is_some_and(|it| it.iter().map(|line| bare(line)).eq(old.iter().copied()))
        };
        let places: Vec<_> =
            if fits(&self.offset) { vec![self.offset] } else { (0..lines.len()).filter(fits).take(2).collect() };
        let [start] = places[..] else {
            let (code, how) = if places.is_empty() {
                (Code::MatchNotFound, "does not fit")
            } else {
                (Code::MatchAmbiguous, "is not there, and fits in several other places")
            };
            let message = format!("{path}: the hunk for line {} {how}", self.offset.saturating_add(1));
            return Err(Refusal::new(code, message, format!("Make the diff again, from what {path} holds now.")));
        };
        let end = if lines
            .get(start)
            .or(lines.first())
            .filter(|it| it.ends_with('\n'))
            .or(lines.first())
            .is_some_and(|it| it.ends_with("\r\n"))
        {
            "\r\n"
        } else {
            "\n"
        };
        let (mut result, mut rest) = (lines[..start].concat(), lines[start..].iter().copied());
        for (mark, text) in &self.lines {
            match mark {
                '+' => result.extend([bare(text), if text.ends_with('\n') { end } else { "" }]),
                '-' => drop(rest.next()),
                _ => result.extend(rest.next()),
            }
        }
        result.extend(rest);
        Ok(result)
    }
}
