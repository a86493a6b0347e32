//! The scripts of Vue, Svelte and Astro components.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::survey::{How, Level, Visibility};
use crate::syntax::surveyor::{Lookup, Surveyor, is_word, words};
use crate::syntax::tables::is_component;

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

/// Where the scripts are, and the component's path with their extension added.
fn find_scripts(path: &str, text: &str) -> Option<(Vec<Range<usize>>, String)> {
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
    Some((spans, format!("{path}.{extension}")))
}

/// `None` for any other file.
pub fn scripts(path: &str, text: &str) -> Option<Scripts> {
    let (spans, path) = find_scripts(path, text)?;
    let (mut kept, mut done) = (String::new(), 0);
    for span in spans {
        kept.extend(text[done..span.start].matches('\n'));
        kept.push_str(&text[span.clone()]);
        done = span.end;
    }
    Some(Scripts { text: kept, path })
}

pub struct StyleElement {
    pub whole: Range<usize>,
    pub content: Range<usize>,
}

/// Those at the top level of a component.
pub fn style_elements(text: &str) -> Vec<StyleElement> {
    static STYLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?ms)^<style(?:\s(?:"[^"]*"|'[^']*'|[^>"'/])*)?>(.*?)</style>"#).expect("the pattern is valid")
    });
    let element =
        |found: regex::Captures| Some(StyleElement { whole: found.get(0)?.range(), content: found.get(1)?.range() });
    STYLE.captures_iter(text).filter_map(element).collect()
}

/// A component, as the reference index reads it.
pub struct Component {
    /// With spaces over the markup, so that all offsets stay.
    pub scripts: String,
    pub path: String,
    markup: Vec<Range<usize>>,
}

impl Component {
    pub fn of(path: &str, text: &str) -> Option<Component> {
        let (spans, path) = find_scripts(path, text)?;
        let (mut markup, mut done) = (Vec::new(), 0);
        for span in spans {
            markup.push(done..span.start);
            done = span.end;
        }
        markup.push(done..text.len());
        Some(Component { scripts: super::blanked(text, &markup), path, markup })
    }

    /// Any word of the markup may be a name, and `cart-row` stands for `CartRow` and `cartRow` too.
    pub fn survey_markup(&self, surveyor: &mut Surveyor, tokens: &mut Vec<Range<usize>>) {
        let (text, mut seen) = (surveyor.text, std::collections::HashSet::new());
        for span in &self.markup {
            let markup = &text[span.clone()];
            for run in markup.split(|c: char| !is_word(c) && !"./-@~$".contains(c)).filter(|run| seen.insert(*run)) {
                let at = run.as_ptr() as usize - text.as_ptr() as usize;
                surveyor.code(at..at + run.len());
                for (offset, word) in words(run) {
                    surveyor.mention(word, at + offset, How::Argument);
                }
                let is_tag = text[..at].ends_with('<');
                for name in run.split(['.', '/']).filter(|name| is_tag || name.contains(['-', '$'])) {
                    let joined = pascal_case(name);
                    surveyor.mention(&lower_first(&joined), at, How::Argument);
                    for spelled in [name, &lower_first(&joined), &joined] {
                        surveyor.name(spelled, at, Lookup::Type);
                    }
                }
                if run.contains('/') {
                    surveyor.mention(run, at, How::Path);
                }
            }
            // Its styles are no code. The gate on resources speaks for them.
            let mut done = 0;
            let styles = style_elements(markup).into_iter().map(|it| it.whole);
            for gap in styles.chain(std::iter::once(markup.len()..markup.len())) {
                let code = markup[done..gap.start].trim();
                let start = code.as_ptr() as usize - text.as_ptr() as usize;
                tokens.extend((!code.is_empty()).then(|| start..start + code.len()));
                done = gap.end;
            }
        }
        tokens.sort_by_key(|token| token.start);
        // Svelte reads the store `count` as `$count`, and gives a meaning to types such as `$$Props`.
        for (at, word) in words(text).filter(|(at, _)| text[..*at].ends_with('$')) {
            let start = if text[..at].ends_with("$$") { at - 2 } else { at };
            surveyor.name(&text[start..at + word.len()], text.len(), Lookup::Type);
        }
        // Its top level is no global one, and its framework decides what an export means.
        surveyor.exports.clear();
        for definition in surveyor.definitions.iter_mut().filter(|it| it.level == Level::Module && it.ambient) {
            (definition.ambient, definition.visibility) = (false, Visibility::File);
        }
    }
}

/// `CartRow` for `cart-row` and `cart_row`.
pub fn pascal_case(name: &str) -> String {
    let mut joined = String::new();
    for word in name.split(|c: char| !c.is_alphanumeric()) {
        let mut letters = word.chars();
        joined.extend(letters.next().into_iter().flat_map(char::to_uppercase).chain(letters));
    }
    joined
}

fn lower_first(name: &str) -> String {
    let mut letters = name.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}
