//! One hunk, and how it is placed in a file.

use crate::base::error::{Code, Refusal, Result};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Context,
    Removed,
    Added,
}

#[derive(Debug)]
pub struct Line {
    pub mark: Mark,
    pub text: String,
    /// False before `\ No newline at end of file`.
    pub is_terminated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Position {
    /// After this many lines, once the hunks above it are applied.
    After(usize),
    /// The header has no numbers.
    Unknown,
    WholeFile,
}

#[derive(Debug)]
pub struct Hunk {
    pub position: Position,
    pub lines: Vec<Line>,
}

/// The content of a new file. `None` if a hunk expects lines to be there.
pub fn added_text(hunks: &[Hunk]) -> Option<String> {
    let mut content = String::new();
    for line in hunks.iter().flat_map(|hunk| &hunk.lines) {
        // An empty line is an added one that lost its mark.
        if line.mark != Mark::Added && !line.text.is_empty() {
            return None;
        }
        content += &line.text;
        if line.is_terminated {
            content.push('\n');
        }
    }
    Some(content)
}

fn without_line_end(line: &str) -> &str {
    line.trim_start_matches('\u{FEFF}').trim_end_matches(['\n', '\r'])
}

fn without_trailing_space(line: &str) -> &str {
    without_line_end(line).trim_end()
}

impl Hunk {
    /// The hunks of a deleted file as one, which must match all that the file holds.
    pub fn whole_file(hunks: Vec<Hunk>) -> Hunk {
        Hunk { position: Position::WholeFile, lines: hunks.into_iter().flat_map(|hunk| hunk.lines).collect() }
    }

    pub fn count_without(&self, mark: Mark) -> usize {
        self.lines.iter().filter(|line| line.mark != mark).count()
    }

    /// The hunk's own line if it fits there, and else up to two other places where it does.
    fn places(&self, file: &[&str], comparable: fn(&str) -> &str) -> Vec<usize> {
        let old: Vec<_> =
            self.lines.iter().filter(|line| line.mark != Mark::Added).map(|line| comparable(&line.text)).collect();
        let fits = |start: usize| {
            let there = file.get(start..start.saturating_add(old.len()));
            there.is_some_and(|there| there.iter().map(|line| comparable(line)).eq(old.iter().copied()))
        };
        match self.position {
            Position::WholeFile if old.len() == file.len() && fits(0) => vec![0],
            Position::WholeFile => Vec::new(),
            Position::After(start) if fits(start) => vec![start],
            Position::After(_) | Position::Unknown => (0..=file.len()).filter(|start| fits(*start)).take(2).collect(),
        }
    }

    fn place(&self, file: &[&str], path: &str) -> Result<usize> {
        let mut places = self.places(file, without_line_end);
        if places.is_empty() {
            // Models and editors drop and add white space at the ends of lines.
            places = self.places(file, without_trailing_space);
        }
        let (code, problem) = match places[..] {
            [start] => return Ok(start),
            [] => (Code::MatchNotFound, "does not fit"),
            _ => (Code::MatchAmbiguous, "is not there, and fits in several other places"),
        };
        let which = match self.position {
            Position::After(lines) => format!("the hunk for line {}", lines.saturating_add(1)),
            Position::WholeFile => "the hunk for line 1".to_owned(),
            Position::Unknown => "a hunk without line numbers".to_owned(),
        };
        let hint = format!("Make the diff again, from what {path} holds now.");
        Err(Refusal::new(code, format!("{path}: {which} {problem}"), hint))
    }

    /// Lines that stay keep their bytes, and new ones get the line end of the place where they land.
    pub fn apply(&self, content: &str, path: &str) -> Result<String> {
        let file: Vec<_> = content.split_inclusive('\n').collect();
        let start = self.place(&file, path)?;
        let neighbour = file.get(start).filter(|line| line.ends_with('\n')).or(file.first());
        let line_end = if neighbour.is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
        let mut result = file[..start].concat();
        let mut rest = file[start..].iter().copied();
        for line in &self.lines {
            match line.mark {
                Mark::Context => result.extend(rest.next()),
                Mark::Removed => drop(rest.next()),
                Mark::Added => {
                    // A model does not say that the last line had no line end.
                    if !result.is_empty() && !result.ends_with('\n') {
                        result += line_end;
                    }
                    result += without_line_end(&line.text);
                    if line.is_terminated {
                        result += line_end;
                    }
                }
            }
        }
        result.extend(rest);
        Ok(result)
    }
}
