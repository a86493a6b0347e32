//! What the formats have in common: names, and pieces of text that can go with them.

use std::collections::HashMap;

use crate::syntax::survey::Span;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Kind {
    Key,
    Class,
    Keyframes,
    /// `--accent`.
    Property,
    /// `$accent`.
    Variable,
    /// Also a function or a placeholder of SCSS.
    Mixin,
    Macro,
}

/// What can wear a class.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Scope {
    Global,
    /// The markup of its component, and the roots of the components within that.
    Component,
    /// Only code that imports its CSS module.
    Module,
}

pub struct Name {
    pub kind: Kind,
    /// For a key, with those around it: `cart.total`.
    pub text: String,
    pub scope: Scope,
    /// Of its first definition.
    pub at: usize,
    /// Some rule starts with this class and needs no `!important`, as the rules for one's own markup do.
    pub has_own_rule: bool,
}

/// A key, a rule, one selector of a rule, or a declaration.
#[derive(Default)]
pub struct Piece {
    pub span: Span,
    /// It comes before its children.
    pub parent: Option<usize>,
    /// It goes if one of these names does, as `.card .title` needs both its classes.
    pub names: Vec<usize>,
    /// But only if all of these do too, whose rules are nested in it, as in `.card { &-title { … } }`.
    pub heirs: Vec<usize>,
    /// Its parent goes with the last of its selectors.
    pub is_selector: bool,
    /// Commas part it from its siblings.
    pub is_listed: bool,
    /// It has more than its children, and so stays when they go.
    pub has_content: bool,
}

#[derive(Default)]
pub struct Outline {
    pub names: Vec<Name>,
    pub pieces: Vec<Piece>,
    /// The text that may use names, in order. The rest only defines them.
    pub uses: Vec<Use>,
    /// The text that it accounts for, if that is not all.
    pub parts: Option<Vec<Span>>,
    /// It has a mixin that makes selectors out of those around its call.
    pub makes_selectors: bool,
    numbers: HashMap<(Kind, Scope, String), usize>,
}

pub struct Use {
    pub span: Span,
    /// It counts for as long as one of these names is there. `None` for as long as the file is.
    pub owners: Option<Vec<usize>>,
}

impl Outline {
    /// The number of a name, which is added if it is new.
    pub(super) fn name(&mut self, kind: Kind, scope: Scope, text: String, at: usize) -> usize {
        *self.numbers.entry((kind, scope, text)).or_insert_with_key(|(_, _, text)| {
            self.names.push(Name { kind, text: text.clone(), scope, at, has_own_rule: false });
            self.names.len() - 1
        })
    }

    pub(super) fn add(&mut self, piece: Piece) -> usize {
        self.pieces.push(piece);
        self.pieces.len() - 1
    }

    /// The number that a name of another version of the file has here.
    pub fn find(&self, name: &Name) -> Option<usize> {
        self.numbers.get(&(name.kind, name.scope, name.text.clone())).copied()
    }

    /// For each name, how many pieces it can take along.
    pub fn piece_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.names.len()];
        for name in self.pieces.iter().flat_map(|it| &it.names) {
            counts[*name] += 1;
        }
        counts
    }
}
