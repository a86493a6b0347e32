//! The fixes of the project's own linters, one finding for each function.
//!
//! ```python
//! if len([x for x in rows]) > 0:    →    if len(list(rows)) > 0:
//! ```

use std::collections::BTreeMap;

use super::{Rewrite, definition_at, finding, is_off_limits};
use crate::graph::index::File;
use crate::propose::suggest::{Cut, Finding, Reason, Suggester};
use crate::syntax::rewrite::{self, Edit};
use crate::syntax::survey::Kind;
use crate::syntax::surveyor::words;

/// What one linter has made of one file.
pub struct Fixed {
    pub linter: String,
    pub path: String,
    pub text: String,
}

pub fn findings<'a>(suggester: &Suggester<'a>, fixes: &[Fixed]) -> Vec<Finding<'a>> {
    let of_file = |fixed: &Fixed| {
        let file = suggester.view.files.get(fixed.path.as_str()).filter(|file| suggester.is_editable(file));
        let rewrites = file.map(|file| split(suggester, file, fixed)).unwrap_or_default();
        rewrites.iter().filter_map(|rewrite| finding(suggester, rewrite)).collect::<Vec<_>>()
    };
    suggester.workers.map(fixes, of_file).into_iter().flatten().collect()
}

fn split<'a>(suggester: &Suggester<'a>, file: &'a File, fixed: &Fixed) -> Vec<Rewrite<'a>> {
    let text = &file.survey.text;
    let (mut by_function, mut outside) = (BTreeMap::<_, Vec<Edit>>::new(), Vec::new());
    for (span, replacement) in rewrite::differences(text, &fixed.text) {
        let start = span.end - text[span.clone()].trim_start().len();
        let function = definition_at(file, start).or_else(|| definition_at(file, start.saturating_sub(1)));
        match function.filter(|it| !matches!(it.kind, Kind::Import | Kind::Module)) {
            Some(function) => by_function.entry(function.index).or_default().push((span, replacement)),
            None => outside.push((span, replacement)),
        }
    }
    let mut rewrites = Vec::new();
    for (index, mut edits) in by_function {
        let at = edits[0].0.start;
        let loses_comment = |(span, _): &Edit| {
            super::comments(file, span).iter().any(|comment| !edits.iter().any(|(_, text)| text.contains(comment)))
        };
        if is_off_limits(suggester, file, file.survey.definitions[index].at) || edits.iter().any(loses_comment) {
            continue;
        }
        // A fix may need an import that the linter has added.
        let is_new = |word: &str| file.uses_of(word).is_empty() && file.items().all(|it| it.name != word);
        let needed: Vec<_> =
            edits.iter().flat_map(|(_, text)| words(text)).map(|(_, word)| word).filter(|word| is_new(word)).collect();
        let provides = |(span, added): &&Edit| {
            words(added).any(|(_, word)| needed.contains(&word) && !text[span.clone()].contains(word)) && span.end <= at
        };
        let imports: Vec<_> = outside.iter().filter(provides).cloned().collect();
        edits.extend(imports);
        let what = format!("a fix by {} in `{}`", fixed.linter, file.survey.qualified(Some(index)));
        let cuts = edits.into_iter().map(|(span, text)| Cut::Rewrite(file, span, text)).collect();
        rewrites.push(Rewrite { reason: Reason::LinterFix, place: (file, at), what, cuts });
    }
    rewrites
}
