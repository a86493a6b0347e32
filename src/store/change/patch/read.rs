//! Reads the files and hunks of a diff, also from a mail or from a model's reply.

use std::sync::LazyLock;

use regex::Regex;

use super::hunk::{Hunk, Line, Mark, Position};
use super::names::{self, Side};

/// The `@@ -1,2 +1,3 @@` of a hunk. A count that is left out is 1.
const HEADER: &str = r"^@@+ *-([0-9]+)(?:,([0-9]+))? +\+([0-9]+)(?:,([0-9]+))?";

/// Where the contents of the new file come from.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Origin {
    #[default]
    Same,
    Renamed,
    Copied,
}

/// A side that is `None` does not exist.
#[derive(Default)]
pub struct FilePatch {
    pub old: Option<String>,
    pub new: Option<String>,
    pub origin: Origin,
    pub hunks: Vec<Hunk>,
}

struct Header {
    old_start: usize,
    old_count: usize,
    new_count: usize,
}

struct Reader<'a> {
    lines: Vec<&'a str>,
    next: usize,
}

/// Why a diff cannot be used.
type Result<T> = std::result::Result<T, String>;

pub fn files(text: &str) -> Result<Vec<FilePatch>> {
    let mut reader = Reader { lines: text.lines().collect(), next: 0 };
    let mut files = Vec::new();
    // A removed or added line after a file's last hunk means that something cut the hunk short.
    let mut follows_hunk = false;
    while let Some(line) = reader.peek() {
        if line.starts_with("diff --git ") || reader.is_at_names() {
            files.push(reader.file()?);
            follows_hunk = true;
            continue;
        }
        if ["Binary files ", "Only in ", "diff --cc ", "diff --combined "].iter().any(|it| line.starts_with(it)) {
            return Err(format!("line {} is about a change that it does not hold: {line}", reader.next + 1));
        }
        if line.starts_with("```") || reader.is_at_signature() {
            follows_hunk = false;
        } else if line.starts_with("@@") || (follows_hunk && line.starts_with(['+', '-'])) {
            return Err(format!(
                "line {} belongs to no hunk, as a line above it starts with no space, `+` or `-`, or names no file",
                reader.next + 1
            ));
        }
        reader.next += 1;
    }
    Ok(files)
}

impl Header {
    fn parse(line: &str) -> Option<Header> {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(HEADER).expect("the pattern is valid"));
        let found = PATTERN.captures(line)?;
        let number = |group| found.get(group).map_or(Some(1), |digits| digits.as_str().parse().ok());
        Some(Header { old_start: number(1)?, old_count: number(2)?, new_count: number(4)? })
    }
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<&'a str> {
        self.lines.get(self.next).copied()
    }

    fn starts(&self, ahead: usize, prefix: &str) -> bool {
        self.lines.get(self.next + ahead).is_some_and(|line| line.starts_with(prefix))
    }

    fn is_at_names(&self) -> bool {
        self.starts(0, "--- ") && self.starts(1, "+++ ")
    }

    /// `git format-patch` ends with `-- ` and git's version.
    fn is_at_signature(&self) -> bool {
        let version = self.lines.get(self.next + 1);
        self.peek() == Some("-- ") && version.is_some_and(|line| line.starts_with(|c: char| c.is_ascii_digit()))
    }

    fn file(&mut self) -> Result<FilePatch> {
        let mut file = match self.peek().and_then(|line| line.strip_prefix("diff --git ")) {
            Some(names) => self.git_header(names)?,
            None => FilePatch::default(),
        };
        if self.is_at_names() {
            let [old, new] = [0, 1].map(|ahead| Side::parse(&self.lines[self.next + ahead][4..]));
            self.next += 2;
            if file.origin == Origin::Same {
                let path = file.new.or(file.old).unwrap_or_else(|| names::path(&old, &new));
                file.old = (!old.is_absent).then(|| path.clone());
                file.new = (!new.is_absent).then_some(path);
            }
            if !self.starts(0, "@@") && file.old.is_some() && file.new.is_some() && file.origin == Origin::Same {
                return Err(format!("no hunk follows line {}", self.next));
            }
        }
        // The lines that the hunks above have added, less those that they have removed.
        let mut growth = 0;
        while self.starts(0, "@@") {
            let hunk = self.hunk(growth)?;
            growth += hunk.count_without(Mark::Removed) as isize - hunk.count_without(Mark::Added) as isize;
            file.hunks.push(hunk);
        }
        Ok(file)
    }

    fn git_header(&mut self, names: &str) -> Result<FilePatch> {
        let path = names::git_path(names);
        let mut file = FilePatch { old: path.clone(), new: path, ..FilePatch::default() };
        self.next += 1;
        while let Some(line) = self.peek() {
            let words: Vec<_> = line.trim_end().splitn(3, ' ').collect();
            match words[..] {
                [verb @ ("rename" | "copy"), "from", name] => {
                    file.origin = if verb == "rename" { Origin::Renamed } else { Origin::Copied };
                    file.old = Some(names::unquote(name));
                }
                ["rename" | "copy", "to", name] => file.new = Some(names::unquote(name)),
                ["new", "file", "mode 100644"] => file.old = None,
                ["deleted", "file", "mode 100644" | "mode 100755"] => file.new = None,
                ["index", _] | ["index", _, "100644" | "100755"] | ["similarity" | "dissimilarity", "index", _] => {}
                ["new" | "deleted", "file", _]
                | ["old" | "new", "mode", _]
                | ["index", _, _]
                | ["GIT", "binary", _] => {
                    return Err(format!("{names} is binary, a symlink or a submodule, or gets another mode"));
                }
                _ => break,
            }
            self.next += 1;
        }
        Ok(file)
    }

    /// Takes all the lines that look like a hunk's, whatever its header counts.
    fn hunk(&mut self, growth: isize) -> Result<Hunk> {
        let header = self.peek().and_then(Header::parse);
        self.next += 1;
        let number = self.next;
        let mut hunk = Hunk { position: Position::Unknown, lines: Vec::new() };
        while let Some(line) = self.peek() {
            if (self.is_at_names() && self.starts(2, "@@")) || self.is_at_signature() {
                break;
            }
            let mark = match line.bytes().next() {
                // An empty line is context that lost its space.
                Some(b' ') | None => Some(Mark::Context),
                Some(b'-') => Some(Mark::Removed),
                Some(b'+') => Some(Mark::Added),
                Some(b'\\') => None,
                Some(_) => break,
            };
            if let Some(mark) = mark {
                hunk.lines.push(Line { mark, text: line.get(1..).unwrap_or("").to_owned(), is_terminated: true });
            } else if let Some(last) = hunk.lines.last_mut() {
                last.is_terminated = false;
            }
            self.next += 1;
        }
        drop_blank_lines_after(&mut hunk, header.as_ref().map_or(0, |it| it.old_count));
        let Some(last) = hunk.lines.last() else { return Err(format!("the hunk at line {number} is empty")) };
        let Some(header) = header else { return Ok(hunk) };
        let (old_count, new_count) = (hunk.count_without(Mark::Added), hunk.count_without(Mark::Removed));
        let is_short = old_count < header.old_count || new_count < header.new_count;
        if is_short && last.mark != Mark::Context && self.peek().is_none() {
            return Err(format!("the hunk at line {number} has fewer lines than it counts, and seems to be cut off"));
        }
        // A hunk without old lines names the line before it.
        let before = if old_count == 0 { header.old_start } else { header.old_start.saturating_sub(1) };
        hunk.position = Position::After(before.saturating_add_signed(growth));
        Ok(hunk)
    }
}

/// Blank lines at the end are context only if the header counts them. Others separate the hunk from what follows.
fn drop_blank_lines_after(hunk: &mut Hunk, old_count: usize) {
    let is_blank = |line: &&Line| line.mark == Mark::Context && line.text.trim().is_empty();
    let blanks = hunk.lines.iter().rev().take_while(is_blank).count();
    let surplus = hunk.count_without(Mark::Added).checked_sub(old_count).unwrap_or(blanks);
    hunk.lines.truncate(hunk.lines.len() - blanks.min(surplus));
}
