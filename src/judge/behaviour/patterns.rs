//! The regular expressions that a change touches, and texts that tell the old ones from the new. Chance seldom makes those.

use std::collections::BTreeSet;

use fastrand::Rng;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::literals;
use super::program::Value;
use super::scalars::pick;
use super::targets::Target;
use crate::judge::revision::{Revision, Side};
use crate::syntax::survey::{Span, Survey};

/// What stands before a string that is a pattern, as in `re.sub(` or `Regex::new(`.
const MAKERS: [&str; 5] = ["re", "regexp", "Regex", "RegExp", "Pattern"];
/// How many of a change's patterns are sampled, how many texts are made of each, and how many of all those are kept.
const PATTERNS: usize = 8;
const TRIES: usize = 100;
const SAMPLES: usize = 6;
const SAMPLE_BYTES: usize = 200;

#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Pattern {
    source: String,
    /// The letters after a JavaScript literal.
    flags: String,
}

fn patterns(survey: &Survey, spans: &[Span]) -> BTreeSet<Pattern> {
    let mut found = BTreeSet::new();
    for place in spans.iter().flat_map(|span| survey.tokens_in(span)) {
        let token = survey.token(place);
        let mut before = (place.saturating_sub(5)..place).rev().map(|it| survey.token(it));
        if let Some((source, flags)) = token.strip_prefix('/').and_then(|it| it.rsplit_once('/')) {
            if !source.is_empty() {
                found.insert(Pattern { source: source.to_owned(), flags: flags.to_owned() });
            }
        } else if token.contains(['"', '\'', '`'])
            && before.next() == Some("(")
            && before.any(|it| MAKERS.contains(&it))
        {
            let source = match literals::value_of(token) {
                Some(Value::Text(text)) => text,
                _ => token.to_owned(),
            };
            found.insert(Pattern { source, flags: String::new() });
        }
    }
    found
}

/// Whether the change puts another regular expression in the place of one.
pub fn is_altered(target: &Target, revision: &Revision) -> bool {
    let own = |side: &Side, spans: &[Span]| {
        // The spans of a constant are its users.
        let definitions = side.file.items().filter(|it| it.qualified() == target.name).map(|it| it.extent.clone());
        patterns(side.survey(), &Vec::from_iter(definitions.chain(spans.iter().cloned())))
    };
    let (old, new) = (own(&revision.old, &target.spans[0]), own(&revision.new, &target.spans[1]));
    !old.is_subset(&new) && !new.is_subset(&old)
}

/// Short texts in which the patterns of only the old version find something else than those of only the new.
pub fn telling_texts(revision: &Revision) -> Vec<String> {
    let [old, new] = [&revision.old, &revision.new]
        .map(|side| patterns(side.survey(), std::slice::from_ref(&(0..side.survey().text.len()))));
    // One that looks around or back is beyond this crate, and gives no texts.
    let [old, new] = [old.difference(&new), new.difference(&old)]
        .map(|lone| lone.take(PATTERNS).filter_map(|it| Regex::new(&it.source).ok()).collect::<Vec<_>>());
    let matches = |all: &[Regex], text: &str| {
        all.iter().flat_map(|it| it.find_iter(text).map(|found| found.range())).collect::<Vec<_>>()
    };
    let (mut rng, mut texts) = (Rng::with_seed(0), BTreeSet::new());
    for tree in old.iter().chain(&new).filter_map(|it| regex_syntax::parse(it.as_str()).ok()) {
        for attempt in 0..TRIES {
            let mut text = String::new();
            write_match(&tree, &mut rng, &mut text);
            // A greedy pattern shows only in two matches, and an anchor only beside other text.
            if attempt % 2 == 1 {
                text += " a ";
                write_match(&tree, &mut rng, &mut text);
            }
            if matches(&old, &text) != matches(&new, &text) {
                texts.insert((text.len(), text));
            }
        }
    }
    let step = texts.len().div_ceil(SAMPLES).max(1);
    texts.into_iter().step_by(step).map(|(_, text)| text).collect()
}

fn write_match(tree: &Hir, rng: &mut Rng, text: &mut String) {
    if text.len() > SAMPLE_BYTES {
        return;
    }
    match tree.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        HirKind::Literal(literal) => *text += &String::from_utf8_lossy(&literal.0),
        HirKind::Class(Class::Unicode(class)) => {
            let is_in_class = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            let usual: Vec<_> = (' '..='~').chain(['\t', '\n', '\u{a0}', 'é']).filter(is_in_class).collect();
            text.extend(pick(rng, &usual).copied().or(class.iter().next().map(|range| range.start())));
        }
        HirKind::Repetition(repetition) => {
            let count = repetition.min.saturating_add(rng.u32(..3)).min(repetition.max.unwrap_or(u32::MAX));
            for _ in 0..count {
                write_match(&repetition.sub, rng, text);
            }
        }
        HirKind::Capture(capture) => write_match(&capture.sub, rng, text),
        HirKind::Concat(parts) => {
            for part in parts {
                write_match(part, rng, text);
            }
        }
        HirKind::Alternation(choices) => write_match(&choices[rng.usize(..choices.len())], rng, text),
    }
}
