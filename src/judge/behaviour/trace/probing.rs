//! Puts the probes into one version of the region. What is particular to a language is in its dialect.

use std::collections::{BTreeMap, HashSet};

use super::dialects::Dialect;
use super::marks::{Mark, Meaning};
use super::region::{Region, Subject, Version};
use crate::judge::behaviour::harness::Source;
use crate::judge::reach::Insertions;
use crate::syntax::survey::{Span, covers};
use crate::syntax::tree::{Kind, Node};

/// How far from an added line a blank one is looked for.
const BORROWING_LINES: usize = 80;

/// The lines, each with its file's name, in which a compiler has refused the probe of a call.
pub type Spared = HashSet<(String, u32)>;

/// The work on one file.
pub struct Probing<'a> {
    pub source: &'a Source,
    pub unit: usize,
    /// Those of the file.
    pub subjects: Vec<&'a Subject<'a>>,
    /// The names of the region's functions, in all its files.
    pub functions: &'a HashSet<&'a str>,
    pub insertions: Insertions,
    /// The calls and arguments that no probe shows, each with the name that is called.
    pub unseen: Vec<(Span, String)>,
    spared: &'a Spared,
}

impl<'a> Probing<'a> {
    pub fn wrap(&mut self, node: Node, before: impl Into<String>, after: impl Into<String>) {
        self.insertions.wrap(node.span(), before, after);
    }

    pub fn miss(&mut self, node: Node, name: &str) {
        self.unseen.push((node.span(), name.to_owned()));
    }

    pub fn is_spared(&self, node: Node) -> bool {
        let (file, span) = (&self.source.file, node.span());
        let name = crate::base::paths::file_name(&file.path);
        self.spared
            .iter()
            .any(|(path, line)| path == name && (file.line(span.start)..=file.line(span.end - 1)).contains(line))
    }

    /// Makes up for a line that is added at `at`, by taking out a blank one, so that the lines of code keep their numbers.
    pub fn borrow_line(&mut self, at: usize) {
        let (file, tree) = (&self.source.file, &self.source.tree);
        let (own, last) = (file.line(at), file.line(tree.text.len().saturating_sub(1)));
        let earlier = (1..own).rev().take(BORROWING_LINES);
        for line in earlier.chain((own..last).take(BORROWING_LINES)) {
            let start = file.survey.lines.span(line).start;
            let Some(length) = tree.text[start..].find('\n') else { continue };
            let is_between_statements =
                || matches!(tree.node_at(start).kind(), Kind::Block | Kind::Class | Kind::Function);
            if tree.text[start..start + length].trim().is_empty()
                && !self.insertions.is_removed(start)
                && is_between_statements()
            {
                return self.insertions.remove(start..start + length + 1);
            }
        }
    }

    pub fn finish(self, span: Span) -> String {
        self.insertions.apply(&self.source.tree.text, span)
    }
}

pub struct Prober<'a> {
    pub dialect: &'static dyn Dialect,
    pub subjects: &'a [Subject<'a>],
    pub marks: &'a [Mark],
    functions: HashSet<&'a str>,
    spared: &'a Spared,
}

impl<'a> Prober<'a> {
    pub fn new(
        dialect: &'static dyn Dialect,
        region: &'a Region<'a>,
        version: Version,
        marks: &'a [Mark],
        spared: &'a Spared,
    ) -> Self {
        let subjects = region.subjects(version);
        Prober { dialect, subjects, marks, functions: subjects.iter().map(|it| it.name).collect(), spared }
    }

    pub fn files(&self) -> Vec<Probing<'_>> {
        let mut by_unit: BTreeMap<usize, Vec<&Subject>> = BTreeMap::new();
        for subject in self.subjects {
            by_unit.entry(subject.unit).or_default().push(subject);
        }
        by_unit.into_values().map(|subjects| self.probe(subjects)).collect()
    }

    /// One function with those within it, as it is cut out for a replay.
    pub fn alone(&self, top: &Subject) -> Probing<'_> {
        let is_within = |it: &&Subject| it.unit == top.unit && covers(&top.node.span(), &it.node.span());
        self.probe(self.subjects.iter().filter(is_within).collect())
    }

    fn probe(&self, mut subjects: Vec<&'a Subject<'a>>) -> Probing<'_> {
        let (source, unit, dialect) = (subjects[0].source, subjects[0].unit, self.dialect);
        subjects.retain(|it| dialect.can_probe(it));
        let (insertions, unseen) = Default::default();
        let mut probing = Probing {
            source,
            unit,
            subjects: subjects.clone(),
            functions: &self.functions,
            insertions,
            unseen,
            spared: self.spared,
        };
        for subject in &subjects {
            let outer = subject.outer.filter(|outer| subjects.iter().any(|it| it.number == *outer));
            dialect.frame(subject, outer, &mut probing);
        }
        let forms = source.file.family().map(|family| &family.table.probes.forms);
        for (number, mark) in self.marks.iter().enumerate() {
            let subject = &self.subjects[mark.subject];
            if !subjects.iter().any(|it| it.number == subject.number) {
                continue;
            }
            match mark.meaning {
                Meaning::Site(site) => {
                    let Some(probe) = &source.file.survey.sites[site].probe else { continue };
                    let Some((before, after)) = forms.and_then(|it| it.get(&*probe.form)) else { continue };
                    let call = dialect.hit(subject, number);
                    probing.insertions.wrap(
                        probe.around.clone(),
                        before.replace("{call}", &call),
                        after.replace("{call}", &call),
                    );
                }
                Meaning::False => probing.insertions.wrap(mark.span.clone(), dialect.test(subject, number), "))"),
                Meaning::True => {}
            }
        }
        for subject in &subjects {
            let mut pending = vec![subject.body];
            while let Some(node) = pending.pop() {
                let has_own_frame = node.is_function() && subjects.iter().any(|it| it.node == node);
                if !has_own_frame && !matches!(node.kind(), Kind::Class | Kind::Type) {
                    dialect.node(node, subject, &mut probing);
                    pending.extend(node.children().filter(|child| dialect.looks_into(*child)));
                }
            }
        }
        probing
    }
}
