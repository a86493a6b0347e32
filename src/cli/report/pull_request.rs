//! What a run has done, for the reviewer of its pull request: as Markdown, and as a page with the diffs.

use std::fmt::Write;

use super::markdown::{escaped, table};
use crate::base::error::{counted, excerpt, json_name};
use crate::base::exec::mask;
use crate::base::template::fill;
use crate::propose::review::account::{Kept, Refused};
use crate::propose::suggest::Doubt;

const PAGE: &str = include_str!("pull_request.html");
const DOUBTS: usize = 5;
const COMMIT_COLUMNS: [&str; 5] = ["commit", "lines", "reason", "evidence", "confirmed by"];

pub struct PullRequest<'a> {
    /// `simplify` or `sift`.
    pub command: &'a str,
    /// It ends the sentence that starts with the command.
    pub headline: String,
    pub kept: &'a [Kept],
    /// What the passing checks must not be taken to mean.
    pub limits: Vec<String>,
    pub refused: &'a [Refused],
    /// The largest first.
    pub doubts: &'a [Doubt],
}

fn commit_row(kept: &Kept) -> [String; 5] {
    let id = kept.commit.as_ref().map_or(String::new(), |id| format!("{} ", id.get(..8).unwrap_or(id)));
    let reason = match &kept.reasons[..] {
        [] => String::new(),
        [only] => only.clone(),
        [first, rest @ ..] => format!("{first}; and {} more", rest.len()),
    };
    [
        format!("{id}{}", kept.subject),
        kept.lines.to_string(),
        reason,
        kept.assurance.map_or("not asked for".to_owned(), |it| json_name(&it)),
        Vec::from_iter(kept.confirmed_by.iter().map(String::as_str)).join(", "),
    ]
}

fn html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn html_list(items: &[String]) -> String {
    format!("<ul>{}</ul>", items.iter().map(|it| format!("<li>{}</li>", html(it))).collect::<String>())
}

/// A summary that opens to show a diff.
fn html_details(summary: &str, above: &str, diff: &str) -> String {
    let mut lines = String::new();
    for line in mask(diff).lines() {
        let tag = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', ..] => "b",
            [b'+', ..] => "ins",
            [b'-', ..] => "del",
            _ => "span",
        };
        let _ = writeln!(lines, "<{tag}>{}</{tag}>", html(line));
    }
    format!("<details><summary>{}</summary>{above}<pre tabindex=\"0\">{lines}</pre></details>\n", html(summary))
}

impl PullRequest<'_> {
    fn to_look_at(&self) -> Vec<String> {
        self.kept.iter().flat_map(|it| &it.weak_pieces).chain(&self.limits).cloned().collect()
    }

    fn largest_doubts(&self) -> Vec<String> {
        self.doubts.iter().take(DOUBTS).map(Doubt::sentence).collect()
    }

    /// `overview` is Markdown already, and follows the commits.
    pub fn markdown(&self, overview: &str) -> String {
        let mut text = format!("**bridge {}** {}\n", self.command, escaped(&self.headline));
        let rows: Vec<_> = self.kept.iter().map(|it| commit_row(it).map(|cell| escaped(&cell)).to_vec()).collect();
        text += &table(&COMMIT_COLUMNS, &rows);
        let refused = self.refused.iter().map(|it| format!("{}: {}", it.what, excerpt(&mask(&it.why), 400)));
        let sections =
            [("Look at", self.to_look_at()), ("Refused", refused.collect()), ("Largest doubts", self.largest_doubts())];
        for (title, items) in sections {
            text += &table(&[title], &items.iter().map(|it| vec![escaped(it)]).collect::<Vec<_>>());
        }
        text + overview
    }

    pub fn page(&self) -> String {
        let cells = |tag: &str, row: &[String]| {
            format!("<tr>{}</tr>", row.iter().map(|it| format!("<{tag}>{}</{tag}>", html(it))).collect::<String>())
        };
        let (mut commits, mut refused) = (String::new(), String::new());
        if !self.kept.is_empty() {
            let rows: String = self.kept.iter().map(|it| cells("td", &commit_row(it))).collect();
            let _ = writeln!(commits, "<table>{}{rows}</table>", cells("th", &COMMIT_COLUMNS.map(str::to_owned)));
        }
        for kept in self.kept {
            let summary = format!("{} ({})", kept.subject, counted(kept.lines.max(0) as usize, "line"));
            commits += &html_details(&summary, &html_list(&kept.reasons), &kept.diff);
        }
        for it in self.refused {
            refused += &html_details(&it.what, &format!("<p>{}</p>", html(&mask(&it.why))), &it.diff);
        }
        let list = |items: Vec<String>| if items.is_empty() { String::new() } else { html_list(&items) };
        let sections = [
            ("commits", "Commits", commits),
            ("look", "Look at", list(self.to_look_at())),
            ("refused", "Refused", refused),
            ("doubts", "Largest doubts", list(self.largest_doubts())),
        ];
        let mut body = String::new();
        for (id, title, content) in sections.iter().filter(|(_, _, content)| !content.is_empty()) {
            let _ = writeln!(body, "<section id=\"{id}\"><h2>{title}</h2>\n{content}</section>");
        }
        fill(PAGE, &[("command", self.command), ("headline", &html(&self.headline)), ("body", &body)])
    }
}
