//! The edges to what has run in production.

use std::sync::Arc;

use super::{Cause, Edge, Hold, Linker};
use crate::syntax::survey::Kind;

impl Linker<'_> {
    pub(super) fn coverage(&mut self) {
        let (file, root) = (self.file, self.view.root());
        for hits in self.view.settings.coverage.of(&file.path) {
            let hold = Arc::new(Hold::sure(Cause::Caller, "it has run, by the coverage that was given"));
            if hits.values().any(|has_run| *has_run) {
                self.edges.push(Edge::held(root, self.id, hold.clone()));
            }
            for function in file.items().filter(|it| it.kind == Kind::Function) {
                // Its first line runs when it is declared, so that counts only if it has no other.
                let (first, last) =
                    (function.line(), file.line(function.extent.end.saturating_sub(1)).max(function.line()));
                if hits.range((first + 1).min(last)..=last).any(|(_, has_run)| *has_run) {
                    self.edges.push(Edge::held(root, self.own(function), hold.clone()));
                }
            }
        }
    }
}
