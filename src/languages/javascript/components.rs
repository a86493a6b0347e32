//! The scripts of Vue, Svelte and Astro components.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::language::is_component;

pub struct Scripts {
    /// The component with only its scripts left, each on its own lines.
    pub text: String,
    /// The component's path, with the extension of the scripts' language added.
    pub path: String,
}

/// Between two lines of `---` at the top, as Astro has it.
fn front_matter(text: &str) -> Option<Range<usize>> {
    let start = text.len() - text.trim_start().strip_prefix("---\n")?.len();
    Some(start..start + text[start..].find("\n---")?)
}

/// `None` for any other file.
pub fn scripts(path: &str, text: &str) -> Option<Scripts> {
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?ms)^[ \t]*<script(\s(?:"[^"]*"|'[^']*'|[^>"'/])*)?>(.*?)</script>"#)
            .expect("the pattern is valid")
    });
    if !is_component(path.as_ref()) {
        return None;
    }
    let mut spans = Vec::from_iter(front_matter(text));
    let mut extension = if spans.is_empty() { "js" } else { "ts" };
    let markup = spans.first().map_or(0, |span| span.end);
    for script in SCRIPT.captures_iter(&text[markup..]) {
        let attributes = script.get(1).map_or("", |it| it.as_str()).replace(['"', '\''], "");
        let attribute = |name: &str| attributes.split_whitespace().find_map(|it| it.strip_prefix(name));
        // Such as JSON for a search engine.
        if attribute("type=").is_some_and(|kind| kind != "module" && !kind.ends_with("script")) {
            continue;
        }
        match attribute("lang=") {
            Some("ts" | "typescript") if extension != "tsx" => extension = "ts",
            Some("tsx") => extension = "tsx",
            _ => {}
        }
        spans.extend(script.get(2).map(|code| markup + code.start()..markup + code.end()));
    }
    let (mut kept, mut done) = (String::new(), 0);
    for span in spans {
        kept.extend(text[done..span.start].matches('\n'));
        kept.push_str(&text[span.clone()]);
        done = span.end;
    }
    Some(Scripts { text: kept, path: format!("{path}.{extension}") })
}
