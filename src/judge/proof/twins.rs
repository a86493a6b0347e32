//! Proves a change that removes a function, and has its callers call another that is the same.

use super::Changed;
use crate::graph::index::{Item, View};
use crate::judge::revision::Revision;
use crate::syntax::survey::{Kind, Level, Span, Survey};

/// The function of the new code that the file now uses in place of `removed`.
fn twin<'a>(removed: Item, revision: &Revision, before: &View, after: &View<'a>) -> Option<Item<'a>> {
    let (old, new) = (&revision.old.file, &revision.new.file);
    let fingerprint = before.fingerprints(&[removed]).pop()??;
    let mut names: Vec<_> = new.survey.uses.iter().map(|it| it.name.as_str()).collect();
    names.dedup();
    names.retain(|name| *name == removed.name || new.uses_of(name).len() > old.uses_of(name).len());
    let is_twin = |other: &Item| {
        other.kind != Kind::Import
            && other.level == removed.level
            && (other.level == Level::Module
                || other.file.table().members_in_scope
                || (other.file.path == new.path && other.owner().map(Item::key) == removed.owner().map(Item::key)))
            && after.users(*other).any(|user| user.is_certain() && user.file.path == new.path)
            && after.definitions_in(new, &other.name).iter().filter(|it| it.kind != Kind::Export).count() <= 1
            && after.fingerprints(&[*other]).pop().flatten().is_some_and(|it| it == fingerprint)
    };
    names.into_iter().flat_map(|name| after.definitions(name)).copied().find(is_twin)
}

fn words<'s>(survey: &'s Survey, span: &Span) -> Vec<&'s str> {
    survey.tokens_in(span).map(|token| survey.token(token)).collect()
}

/// Marks the removed twins as equivalent, and the functions in which only such a name has changed.
pub fn mark(changed: &mut [Changed], revisions: &[Revision], before: &View, after: &View) {
    for (number, revision) in revisions.iter().enumerate() {
        let (old, new) = (revision.old.survey(), revision.new.survey());
        let mut renamed = Vec::new();
        for function in changed.iter_mut().filter(|it| it.revision == number && it.new.is_none() && !it.is_equivalent) {
            let is_it =
                |it: &Item| it.level != Level::Local && it.kind != Kind::Export && it.qualified() == function.name;
            let Some(removed) = revision.old.lone_items().find(is_it) else { continue };
            // Other files may have got something else in its place.
            let is_used_elsewhere = before.users(removed).any(|user| user.file.path != removed.file.path);
            if let Some(twin) = twin(removed, revision, before, after).filter(|_| !is_used_elsewhere) {
                function.is_equivalent = true;
                renamed.push((removed.get().name.as_str(), twin.get().name.as_str()));
            }
        }
        for function in changed.iter_mut().filter(|it| it.revision == number && !renamed.is_empty()) {
            let (Some(old_span), Some(new_span)) = (&function.old, &function.new) else { continue };
            let (was, is) = (words(old, old_span), words(new, new_span));
            let indentation =
                |text: &str| text.lines().map(|line| line.len() - line.trim_start().len()).collect::<Vec<_>>();
            let is_call_of_twin = |place: usize| {
                let is_local = |it: Item| {
                    it.level == Level::Local
                        && it.extent.start >= old_span.start
                        && it.extent.end <= old_span.end
                        && [was[place], is[place]].contains(&it.name.as_str())
                };
                let is_foreign =
                    place > 1 && was[place - 1] == "." && !revision.old.file.table().is_self(was[place - 2]);
                renamed.contains(&(was[place], is[place]))
                    && was.get(place + 1) == Some(&"(")
                    && !is_foreign
                    && !revision.old.file.items().any(is_local)
            };
            function.is_equivalent |= was.len() == is.len()
                && indentation(&old.text[old_span.clone()]) == indentation(&new.text[new_span.clone()])
                && (0..was.len()).all(|place| was[place] == is[place] || is_call_of_twin(place));
        }
    }
}
