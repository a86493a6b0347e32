//! What may look dead and is not proposed, with the reason.

use serde::Serialize;

use super::{Finding, Suggester};
use crate::base::paths::file_name;
use crate::graph::index::{Cause, File, Hold, Item, State, Symbol};
use crate::syntax::survey::{Kind, Level};

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// By a comment, an attribute or the settings.
    Marked,
    /// The file is pasted into another, as by `include!`.
    IncludedFile,
    /// A trait is imported for its methods.
    MayBeTrait,
    /// The compiler allows no unused import, so the package has another name than its path suggests.
    PackageName,
    /// Importing the module does more than define names.
    ImportHasEffect,
    /// Below running code, an import is usually there for when it happens.
    LateImport,
    /// Other files or a framework may take the name from here.
    MayBeReexported,
    /// The compiler's settings name it, as for a JSX factory.
    NamedInSettings,
    /// Its declaration runs code, or decides a layout.
    HasEffect,
    /// A framework, a base class, reflection or a tool may use it.
    UsedImplicitly,
    /// A glob or a computed name may load the file.
    LoadedByPattern,
    /// The file looks like a program that is run by hand.
    MayBeScript,
    /// So much of its package looks dead that an entry point must be missing.
    NoEntryPoint,
    /// It alone reads a private field that other code writes, and the compiler allows no unread one.
    LastReader,
    /// A test that uses it is also about other code.
    SharedTest,
    /// The lock file cannot be updated.
    LockFile,
    /// A gate refuses the removal.
    Refused,
    /// A compiler or a type checker misses it.
    Unconfirmed,
    /// A catalogue or a sheet does not parse, so it keeps all that it has and that it may use.
    DoesNotParse,
    /// A tool writes the catalogue, and removes its keys.
    Extracted,
    /// The user has said no.
    Declined,
}

#[derive(Serialize)]
pub struct Spared {
    pub path: String,
    pub line: u32,
    pub name: String,
    pub reason: Reason,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl Spared {
    /// Whether it is a catalogue or a sheet that was not looked into.
    pub fn is_whole_resource(&self) -> bool {
        matches!(self.reason, Reason::DoesNotParse | Reason::Extracted)
    }

    pub(super) fn new(item: Item, reason: Reason) -> Spared {
        Spared { path: item.file.path.clone(), line: item.line(), name: item.qualified(), reason, detail: None }
    }

    pub(super) fn file(file: &File, reason: Reason, detail: Option<String>) -> Spared {
        Spared { path: file.path.clone(), line: 1, name: file_name(&file.path).to_owned(), reason, detail }
    }

    pub(super) fn finding(finding: &Finding, reason: Reason, detail: Option<String>) -> Spared {
        let (path, line) = finding.start();
        Spared { path: path.to_owned(), line, name: finding.what().to_owned(), reason, detail }
    }
}

impl Reason {
    fn of(hold: &Hold) -> Reason {
        match hold.cause {
            Cause::Caller | Cause::Outside | Cause::Interface => Reason::UsedImplicitly,
            Cause::Effect => Reason::HasEffect,
            Cause::Pattern => Reason::LoadedByPattern,
            Cause::Script => Reason::MayBeScript,
            Cause::NoEntryPoint => Reason::NoEntryPoint,
        }
    }
}

impl Suggester<'_> {
    /// Notes a symbol that stays although nothing names it, or that several guesses keep, so that no one doubt lists it.
    pub(super) fn note_if_held(&self, symbol: Symbol, state: State) {
        let view = &self.view;
        let hold = || view.holds(symbol).min_by_key(|hold| hold.guess.is_some());
        match symbol {
            Symbol::File(file) if matches!(state, State::Contested) || view.importers(file).is_empty() => {
                if let Some(hold) = hold() {
                    self.spare(Spared::file(file, Reason::of(hold), Some(hold.reason.clone())));
                }
            }
            Symbol::Item(item) if looks_dead(item) => {
                let is_unnamed = {
                    view.users(item).all(|it| it.file.path == item.file.path && item.extent.contains(&it.mention.at))
                };
                let (reason, detail) = match (state, is_unnamed, if is_unnamed { hold() } else { None }) {
                    (_, true, Some(hold)) if hold.cause == Cause::Effect => {
                        (Reason::HasEffect, Some(hold.reason.clone()))
                    }
                    (_, true, Some(hold)) => (Reason::UsedImplicitly, Some(hold.reason.clone())),
                    (_, true, None) if view.has_effect(item) => (Reason::HasEffect, None),
                    (State::Contested, false, _) if view.users(item).take(50).all(|it| !it.is_certain()) => (
                        Reason::UsedImplicitly,
                        view.users(item)
                            .next()
                            .map(|it| format!("{} and other guesses may name it", it.file.place(it.mention.at))),
                    ),
                    _ => return,
                };
                self.spare(Spared { detail, ..Spared::new(item, reason) });
            }
            Symbol::File(_) | Symbol::Item(_) => {}
        }
    }
}

/// Fields, overrides and `main` do not look dead to anybody.
fn looks_dead(item: Item) -> bool {
    let is_expected = match item.level {
        Level::Member => item.effect || item.called_by.is_some(),
        Level::Local => item.effect && item.kind == Kind::Variable,
        Level::Module => item.called_by.is_some() && (item.marks.is_empty() || item.name == "main"),
    };
    let is_named = matches!(item.kind, Kind::Function | Kind::Type | Kind::Variable) && item.binding == item.index;
    is_named && !is_expected && !item.is_default_export && item.at != 0
}
