//! What the loops ask the user, and how they word what they record.

use crate::base::error::excerpt;
use crate::base::exec;

/// Asks the user a question. `None` if nobody is there.
pub type Ask<'a> = Option<&'a dyn Fn(&str) -> Option<String>>;

pub(super) fn confirms(ask: Ask, question: &str) -> bool {
    let answer = ask.and_then(|ask| ask(&format!("{question} [y/N]")));
    answer.is_some_and(|it| matches!(it.to_ascii_lowercase().as_str(), "y" | "yes"))
}

/// Somebody's text as one masked line.
pub(super) fn plain(text: &str) -> String {
    exec::mask(text).replace(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'), " ")
}

/// The gist of an agent's reply: its `SUMMARY:` line, or else its first.
pub(super) fn gist(reply: &str) -> Option<String> {
    let lines = || {
        reply.lines().map(|line| line.trim().trim_start_matches(['#', '*', '-', '`', ' '])).filter(|it| !it.is_empty())
    };
    let line = lines().filter_map(|line| line.strip_prefix("SUMMARY:")).next_back().or_else(|| lines().next())?;
    Some(excerpt(plain(line).trim_matches(['*', ' ']), 100)).filter(|it| !it.is_empty())
}

pub(super) fn timestamp() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

pub(super) fn short(commit: &str) -> &str {
    commit.get(..12).unwrap_or(commit)
}
