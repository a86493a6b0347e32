//! Something that can go, with all that must go with it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::graph::index::{File, Item};
use crate::project::packaging::Audience;
use crate::syntax::rewrite::assumption::Assumption;
use crate::syntax::survey::{Kind, Level, Span, Visibility};

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    UnusedFile,
    UnusedDefinition,
    UnusedMember,
    UnusedImport,
    UnusedExport,
    UnusedLocal,
    UnusedParameter,
    UnusedDependency,
    UnusedTranslation,
    UnusedStyle,
    UnusedTemplate,
    UnusedAsset,
    Unreachable,
    ConstantBranch,
    Wrapper,
    StaleFlag,
    Duplicate,
    NeedlessLayer,
    ConstantParameter,
    SettledCondition,
    SameBranches,
    GuardClause,
    LinterFix,
}

pub(super) enum Cut<'a> {
    /// The span is all of it.
    File(&'a File, Span),
    Definition(Item<'a>),
    Statements(&'a File, Span),
    /// One of a list, with its comma.
    Entry(&'a File, Span),
    Rewrite(&'a File, Span, String),
    /// By its name, from a manifest.
    Dependency(&'a File, Span, String),
    /// The text that goes of a catalogue, a sheet or a template, and the numbers of the names in its outline.
    Resources(&'a File, Vec<Span>, HashSet<usize>),
}

/// What shows that a finding is right.
#[derive(Clone, Copy, PartialEq)]
pub enum Proof {
    /// The code is dead.
    References,
    /// The tests must run the code.
    Tests,
    /// It rewrites live code, so the behaviour gate must pass it.
    Behaviour,
}

pub struct Finding<'a> {
    pub reason: Reason,
    pub summary: String,
    pub proof: Proof,
    /// The lock files that change with it.
    pub locks: Vec<String>,
    /// The values of another file's constants that it puts in. The gates read one file at a time, and must be told them.
    pub constants: Vec<Assumption>,
    /// The compilers and their like that have agreed.
    pub confirmed_by: Vec<String>,
    pub(super) cuts: Vec<Cut<'a>>,
}

impl<'a> Cut<'a> {
    pub fn file(file: &'a File) -> Cut<'a> {
        Cut::File(file, 0..file.survey.text.len())
    }

    pub fn place(&self) -> (&'a File, &Span) {
        match self {
            Cut::Definition(item) => (item.file, &item.get().extent),
            Cut::File(file, span) | Cut::Statements(file, span) | Cut::Entry(file, span) => (file, span),
            Cut::Rewrite(file, span, _) | Cut::Dependency(file, span, _) => (file, span),
            Cut::Resources(file, spans, _) => (file, &spans[0]),
        }
    }

    /// Whether it removes translations, styles, a template or an asset, and no code.
    pub fn is_resource(&self) -> bool {
        match self {
            Cut::File(file, _) => file.language.is_none(),
            _ => matches!(self, Cut::Resources(..)),
        }
    }

    /// What no other finding may touch. A variable takes the `export const` before it.
    pub fn claim(&self) -> (&'a str, Span) {
        let (file, span) = self.place();
        match self {
            Cut::Definition(item) if item.kind == Kind::Variable => (&file.path, item.group.clone()),
            _ => (&file.path, span.clone()),
        }
    }

    /// The whole lines of code that it puts in.
    fn added_lines(&self) -> u32 {
        let Cut::Rewrite(file, _, text) = self else { return 0 };
        let comment = file.language.map_or("//", |it| &it.table.line_comment);
        let is_code =
            |line: &&str| line.ends_with('\n') && !line.trim().is_empty() && !line.trim_start().starts_with(comment);
        if text.ends_with('\n') { text.split_inclusive('\n').filter(is_code).count() as u32 } else { 0 }
    }

    pub fn lines(&self) -> u32 {
        let (file, span) = self.place();
        let lines = |span: &Span| file.survey.lines.sloc_between(file.line(span.start), file.line(span.end.max(1) - 1));
        match self {
            _ if span.is_empty() => 0,
            Cut::Resources(_, spans, _) => spans.iter().map(|it| file.line(it.end - 1) + 1 - file.line(it.start)).sum(),
            Cut::Rewrite(..) if file.survey.text[span.clone()].ends_with('\n') => lines(span),
            Cut::Rewrite(_, _, text) => lines(span).saturating_sub(text.lines().count().max(1) as u32),
            Cut::File(..) | Cut::Definition(_) | Cut::Statements(..) | Cut::Entry(..) | Cut::Dependency(..) => {
                lines(span)
            }
        }
    }
}

impl<'a> Finding<'a> {
    pub(super) fn dead(reason: Reason, summary: String, cuts: Vec<Cut<'a>>) -> Finding<'a> {
        Finding {
            reason,
            summary,
            proof: Proof::References,
            locks: Vec::new(),
            constants: Vec::new(),
            confirmed_by: Vec::new(),
            cuts,
        }
    }

    /// The same for as long as its code is, wherever that moves in its file.
    pub fn id(&self) -> String {
        let code = self.cuts.iter().map(Cut::place).map(|(file, span)| {
            let within =
                file.items().filter(|it| it.extent.contains(&span.start)).map(Item::qualified).collect::<Vec<_>>();
            // Every `export` keyword reads the same, and may stand outside the extent of its definition.
            let end = if self.reason == Reason::UnusedExport {
                file.survey.lines.span(file.line(span.end - 1)).end
            } else {
                span.end
            };
            format!("{} {within:?} {}", file.path, &file.survey.text[span.start..end])
        });
        text::sha256(code.collect::<String>().as_bytes())[..16].to_owned()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.cuts.iter().map(|cut| cut.place().0.path.as_str()).chain(self.locks.iter().map(String::as_str))
    }

    /// For each cut, its file and about how many lines of code go.
    pub fn lines_by_path(&self) -> impl Iterator<Item = (&str, u32)> {
        // The lines that a rewrite puts in, wherever that is, count against those that it takes out.
        let mut added = self.cuts.iter().map(Cut::added_lines).sum::<u32>();
        self.cuts.iter().map(move |cut| {
            let offset = cut.lines().min(added);
            added -= offset;
            (cut.place().0.path.as_str(), cut.lines() - offset)
        })
    }

    pub fn lines(&self) -> u32 {
        self.lines_by_path().map(|(_, lines)| lines).sum()
    }

    /// The names by which other files could know what it removes.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for cut in self.cuts.iter().filter(|cut| !cut.is_resource()) {
            match cut {
                Cut::Definition(item) if item.kind != Kind::Import => names.push(item.get().name.as_str()),
                Cut::File(file, _) => names.push(crate::graph::index::module_name(file)),
                Cut::Dependency(_, _, name) => names.extend(name.split(['@', '/', '-']).filter(|it| !it.is_empty())),
                Cut::Rewrite(file, span, _) if self.reason == Reason::UnusedExport => {
                    let exported = file.items().filter(|it| it.group.start == span.start);
                    names.extend(exported.map(|it| it.get().name.as_str()));
                }
                Cut::Definition(_) | Cut::Statements(..) | Cut::Entry(..) | Cut::Rewrite(..) | Cut::Resources(..) => {}
            }
        }
        names
    }

    /// The code that it removes, and that could be called by a name which the graph does not see.
    pub fn callable_code(&self) -> impl Iterator<Item = (&str, &Span)> {
        let is_callable = |cut: &&Cut| match cut {
            Cut::Definition(item) => {
                item.visibility == Visibility::Internal && matches!(item.kind, Kind::Function | Kind::Type)
            }
            Cut::File(..) => true,
            _ => false,
        };
        let places = self.cuts.iter().filter(is_callable).map(Cut::place);
        places
            .filter(|(file, _)| {
                !file.table().reflected_members.is_empty() && file.exposure.audience != Audience::Everyone
            })
            .map(|(file, span)| (file.path.as_str(), span))
    }

    /// Its summary, with the tools that have agreed.
    pub fn described(&self) -> String {
        match &self.confirmed_by[..] {
            [] => self.summary.clone(),
            tools => format!("{} (confirmed by {})", self.summary, tools.join(", ")),
        }
    }

    pub fn start(&self) -> (&str, u32) {
        let (file, span) = self.cuts[0].place();
        (&file.path, file.line(span.start))
    }

    /// The summary without its place.
    pub fn what(&self) -> &str {
        let rest = self.summary.strip_prefix(self.start().0).and_then(|rest| rest.split_once(": "));
        rest.map_or(&self.summary, |(_, what)| what)
    }

    /// A function takes a branch with it. Other code in a block may only give way to a `pass`.
    pub(super) fn surely_gains(&self) -> bool {
        let gains = |cut: &Cut| match cut {
            Cut::Definition(item) => {
                item.kind == Kind::Function || (item.level == Level::Module && item.kind != Kind::Variable)
            }
            Cut::File(..) | Cut::Dependency(..) | Cut::Resources(..) => true,
            Cut::Rewrite(..) => self.reason == Reason::UnusedExport,
            Cut::Statements(..) | Cut::Entry(..) => false,
        };
        !self.is_rewrite() && self.cuts.iter().all(gains)
    }

    /// Whether it changes any of these lines.
    pub fn touches(&self, path: &str, lines: &std::ops::RangeInclusive<u32>) -> bool {
        self.cuts.iter().map(Cut::place).any(|(file, span)| {
            file.path == path
                && file.line(span.start) <= *lines.end()
                && *lines.start() <= file.line(span.end.max(span.start + 1) - 1)
        })
    }

    pub fn is_rewrite(&self) -> bool {
        self.proof == Proof::Behaviour
    }

    pub fn is_dead(&self) -> bool {
        self.proof == Proof::References
    }
}

/// Things that can only go together, by their numbers.
pub(super) struct Clusters(Vec<usize>);

impl Clusters {
    pub fn new(count: usize) -> Clusters {
        Clusters((0..count).collect())
    }

    fn leader(&mut self, mut number: usize) -> usize {
        while self.0[number] != number {
            self.0[number] = self.0[self.0[number]];
            number = self.0[number];
        }
        number
    }

    pub fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.0[one.max(other)] = one.min(other);
    }

    pub fn groups(mut self) -> Vec<Vec<usize>> {
        let mut groups = vec![Vec::new(); self.0.len()];
        for number in 0..self.0.len() {
            groups[self.leader(number)].push(number);
        }
        groups.retain(|group| !group.is_empty());
        groups
    }
}
