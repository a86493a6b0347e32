//! The page that `rank --html` writes. It needs nothing but itself.

use std::path::Path;

use serde_json::{Value, json};

use crate::base::error::{Refusal, Result};
use crate::base::template::fill;
use crate::propose::rank::{Candidate, RankedFunction, Ranking};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 5] = [
    include_str!("common.js"),
    include_str!("treemap.js"),
    include_str!("chart.js"),
    include_str!("table.js"),
    include_str!("page.js"),
];

/// `bridge rank --html src/*.py` must not cost a source file, so only a page of bridge's own is replaced.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let mut head = Vec::new();
    let is_page = crate::base::platform::read_start(path, 512, &mut head).is_ok()
        && memchr::memmem::find(&head, br#"<meta name="generator" content="bridge">"#).is_some();
    if path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0) && !is_page {
        let message = format!("{} exists, and is no page that bridge wrote", path.display());
        return Err(Refusal::usage(message, "Give --html another name, or remove that file."));
    }
    Ok(())
}

pub fn write(path: &Path, page: &str) -> Result<()> {
    check_replaceable(path)?;
    std::fs::write(path, page).map_err(|error| Refusal::unwritable(path, error))
}

pub fn page(title: &str, ranking: &Ranking) -> String {
    // Rows, as names for each field would double the size. common.js reads them.
    let function = |RankedFunction { function: it, score, .. }: &RankedFunction| {
        json!([it.name, it.line, score, it.sloc, it.cyclomatic, it.nesting, it.end_line - it.line + 1, it.cognitive])
    };
    let file = |it: &Candidate| {
        let (reasons, functions) = (it.reasons.join("; "), it.functions.iter().map(function).collect::<Value>());
        json!([
            it.path,
            it.score,
            it.churn,
            it.sloc,
            it.cyclomatic,
            it.nesting,
            it.longest_function,
            it.lint,
            reasons,
            functions,
            it.cognitive,
            it.duplicated_lines,
            it.removable_lines,
            it.findings.iter().map(|it| [&it.summary, &it.diff]).collect::<Vec<_>>(),
        ])
        .to_string()
    };
    let files = ranking.candidates.iter().map(file).collect::<Vec<_>>().join(",");
    let (title, since, notes) = (json!(title), json!(ranking.since), json!(ranking.notes));
    let data = format!(r#"{{"title":{title},"since":{since},"notes":{notes},"files":[{files}]}}"#);
    // They are modules so that they can be checked, and one script here so that the page is one file.
    let lines = SCRIPTS.iter().flat_map(|script| script.lines()).filter(|line| !line.starts_with("import "));
    let script = lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect::<Vec<_>>().join("\n");
    fill(PAGE, &[("style", STYLE), ("data", &data.replace('<', "\\u003c")), ("script", &script)])
}
