//! The built-in proposer: what the reference index shows can go. Precision comes before recall.

mod branches;
mod layout;
mod listed;
mod render;
mod sparing;
mod unused;
mod wrappers;

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, OnceLock};

use serde::Serialize;
use serde_json::{Value, json};

use crate::change::{Ignores, Plan, Proposal, Scope};
use crate::config::{PathSet, Root, Settings};
use crate::error::Result;
use crate::index::{File, Index, Item, View, module_name};
use crate::scan::{self, Workers};
use crate::syntax::survey::{Kind, Level, Span};
use crate::{engine, language, text};

/// How many groups the findings of one file are screened in.
const GROUPS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    UnusedImport,
    UnusedDefinition,
    UnusedFile,
    Unreachable,
    ConstantBranch,
    Wrapper,
}

enum Cut<'a> {
    Definition(Item<'a>),
    Statements(&'a File, Span),
    Rewrite(&'a File, Span, String),
}

/// Something that can go, with all that must go with it.
pub struct Finding<'a> {
    pub reason: Reason,
    pub summary: String,
    cuts: Vec<Cut<'a>>,
}

pub struct Suggester<'a> {
    root: &'a Root,
    settings: &'a Settings,
    workers: &'a Workers,
    view: View<'a>,
    /// The files that may be changed.
    files: Vec<&'a File>,
    /// By path and depth, whether importing a module does more than define names.
    working_modules: Mutex<HashMap<(String, usize), bool>>,
    /// Filled in while the findings are made.
    spared: OnceLock<Vec<sparing::Spared>>,
}

impl<'a> Cut<'a> {
    fn place(&self) -> (&'a File, &Span) {
        match self {
            Cut::Definition(item) => (item.file, &item.get().extent),
            Cut::Statements(file, span) | Cut::Rewrite(file, span, _) => (file, span),
        }
    }
}

impl Finding<'_> {
    /// The same for as long as its code is, wherever that moves in its file.
    pub fn id(&self) -> String {
        let code = self.cuts.iter().map(Cut::place).map(|(file, span)| {
            let within =
                file.items().filter(|it| it.extent.contains(&span.start)).map(Item::qualified).collect::<Vec<_>>();
            format!("{} {within:?} {}", file.path, &file.survey.text[span.clone()])
        });
        text::sha256(code.collect::<String>().as_bytes())[..16].to_owned()
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.cuts.iter().map(|cut| cut.place().0.path.as_str())
    }

    /// The names by which other files could know what it removes.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for cut in &self.cuts {
            if let Cut::Definition(item) = cut
                && item.kind != Kind::Import
            {
                names.push(item.get().name.as_str());
            }
        }
        names
    }

    pub fn start(&self) -> (&str, u32) {
        let (file, span) = self.cuts[0].place();
        (&file.path, file.line(span.start))
    }

    /// A function takes a branch with it. Other code in a block may only give way to a `pass`.
    fn surely_gains(&self) -> bool {
        let gains = |cut: &Cut| matches!(cut, Cut::Definition(item) if item.kind == Kind::Function || (item.level == Level::Module && item.kind != Kind::Variable));
        self.cuts.iter().all(gains)
    }

    /// Dead code needs no test coverage; a rewrite does.
    pub fn is_dead(&self) -> bool {
        self.reason != Reason::Wrapper
    }
}

/// An index of the whole project.
pub fn load<'a>(root: &Root, settings: &'a Settings, workers: &'a Workers) -> Index<'a> {
    let mut index = Index::new(root, settings, workers);
    index.add_absent_files(root);
    index.load_all();
    index
}

/// Whether a proposer may be pointed at `file`.
pub fn is_open(file: &File, settings: &Settings, ignores: &mut Ignores, root: &Root) -> bool {
    let path = file.path.as_str();
    file.language.is_some_and(|it| !it.is_generated_path(path) && !scan::is_generated(it, &file.survey.text))
        && file.survey.parsed
        && !language::is_test_path(path)
        && !scan::is_vendored_path(path)
        && !settings.test_paths.contains(path)
        && !settings.keep_paths.contains(path)
        && settings.allowed_paths.as_ref().is_none_or(|allowed| allowed.contains(path))
        && ignores.rule_for(&root.path.join(path)).is_none()
        && ignores.is_own_file(&root.path.join(path))
}

impl<'a> Suggester<'a> {
    pub fn new(
        root: &'a Root,
        settings: &'a Settings,
        workers: &'a Workers,
        index: &'a Index,
        scope: Option<&PathSet>,
    ) -> Self {
        let mut ignores = Ignores::new(root);
        let files = index.files().filter(|file| {
            scope.is_none_or(|it| it.contains(&file.path)) && is_open(file, settings, &mut ignores, root)
        });
        Suggester {
            root,
            settings,
            workers,
            view: index.view(),
            files: files.collect(),
            working_modules: Mutex::default(),
            spared: OnceLock::new(),
        }
    }

    /// In the order of their files and lines. They do not overlap.
    pub fn findings(&self) -> Vec<Finding<'a>> {
        let mut findings = unused::find(self);
        let mut taken: HashMap<&str, Vec<Span>> = HashMap::new();
        for (file, span) in findings.iter().flat_map(|it| &it.cuts).map(Cut::place) {
            taken.entry(&file.path).or_default().push(span.clone());
        }
        let of_file = |file: &&'a File, _: &mut Vec<u8>| {
            let mut taken = taken.get(file.path.as_str()).cloned().unwrap_or_default();
            let mut found = Vec::new();
            for finding in branches::find(file).into_iter().chain(wrappers::find(self, file)) {
                let spans: Vec<_> = finding.cuts.iter().map(|cut| cut.place().1.clone()).collect();
                if !spans.iter().any(|span| taken.iter().any(|it| it.start < span.end && span.start < it.end)) {
                    taken.extend(spans);
                    found.push(finding);
                }
            }
            Some(found)
        };
        findings.extend(self.workers.each(&self.files, of_file).into_iter().flatten());
        findings.sort_by_key(|it| (&it.cuts[0].place().0.path, it.cuts[0].place().1.start));
        findings
    }

    /// What nothing uses, and is still no finding.
    pub fn spared(&self) -> &[sparing::Spared] {
        if self.spared.get().is_none() {
            unused::find(self);
        }
        self.spared.get().map_or(&[], Vec::as_slice)
    }

    fn screen(&self, command: Option<&str>, findings: &[&Finding]) -> Option<Plan> {
        let screened =
            engine::screen(self.root, self.settings, command, self.proposal(findings).to_string().as_bytes());
        if let (Err(refusal), [finding]) = (&screened, findings) {
            log::debug!("not proposing {}: {}", finding.summary, refusal.message);
        }
        screened.ok()
    }

    /// Those of `numbers` whose findings the gates refuse.
    fn refused(&self, command: Option<&str>, findings: &[Finding], numbers: &[usize]) -> Vec<usize> {
        let together: Vec<_> = numbers.iter().map(|&number| &findings[number]).collect();
        if self.screen(command, &together).is_some() {
            return Vec::new();
        }
        if numbers.len() == 1 {
            return numbers.to_vec();
        }
        let (first, second) = numbers.split_at(numbers.len() / 2);
        [self.refused(command, findings, first), self.refused(command, findings, second)].concat()
    }

    /// The findings that the gates accept each by itself.
    ///
    /// Each trial parses whole files, so those that surely gain are tried in a few groups for each file. Neighbours
    /// go to different groups, so that one cannot mend what the other breaks.
    pub fn screened(&self, command: Option<&str>) -> Vec<Finding<'a>> {
        let findings = self.findings();
        let mut groups: HashMap<_, Vec<usize>> = HashMap::new();
        for (number, finding) in findings.iter().enumerate() {
            let group = if finding.surely_gains() { number % GROUPS } else { GROUPS + number };
            groups.entry((finding.start().0, group)).or_default().push(number);
        }
        let groups: Vec<_> = groups.into_values().collect();
        let refused = self.workers.each(&groups, |group, _| Some(self.refused(command, &findings, group)));
        let refused: HashSet<_> = refused.into_iter().flatten().collect();
        findings.into_iter().zip(0..).filter(|(_, number)| !refused.contains(number)).map(|(it, _)| it).collect()
    }

    pub fn diff(&self, finding: &Finding) -> Result<String> {
        let proposal = Proposal::parse(self.proposal(&[finding]).to_string().as_bytes())?;
        Ok(Plan::new(&proposal, &Scope::check(self.root, &proposal, None)?)?.diff())
    }

    /// The findings that the gates accept, file by file where they can be, which takes far fewer parses.
    pub fn acceptable(&self, command: Option<&str>) -> Vec<Finding<'a>> {
        let findings = self.findings();
        let passes = |findings: &[&Finding]| self.screen(command, findings).is_some();
        let all: Vec<_> = findings.iter().collect();
        let files: Vec<_> = all.chunk_by(|a, b| a.paths().next() == b.paths().next()).collect();
        let refused = self
            .workers
            .each(&files, |file, _| {
                (!passes(file)).then(|| file.iter().filter(|it| !passes(&[it])).map(|it| it.id()).collect::<Vec<_>>())
            })
            .concat();
        findings.into_iter().filter(|it| refused.is_empty() || !refused.contains(&it.id())).collect()
    }

    /// One proposal that carries out all of `findings`.
    pub fn proposal(&self, findings: &[&Finding]) -> Value {
        let summaries: Vec<_> = findings.iter().map(|it| &it.summary).collect();
        let change_set = render::operations(self, findings.iter().flat_map(|it| &it.cuts));
        match findings {
            [one] => {
                let deletes_file = change_set.iter().any(|it| it["kind"] == "delete_file");
                json!({"rationale": one.summary, "reason": if deletes_file { Reason::UnusedFile } else { one.reason }, "changeSet": change_set})
            }
            _ => json!({"rationale": crate::error::listing(&summaries), "changeSet": change_set}),
        }
    }

    fn is_kept(&self, item: Item) -> bool {
        let is_listed = |name: &str, list: &PathSet| {
            list.contains(name) || name.rsplit(['.', ':']).next().is_some_and(|last| list.contains(last))
        };
        let is_kept_mark = |mark: &String| {
            let name = mark.trim_start_matches(['@', '#', '[']).split(['(', ']']).next().unwrap_or_default();
            matches!(name, "cfg" | "cfg_attr") || is_listed(name, &self.settings.keep_decorators)
        };
        is_listed(&item.qualified(), &self.settings.keep_names)
            || item.file.survey.lineage(Some(item.index)).flat_map(|it| &it.marks).any(is_kept_mark)
            || item.is_marked()
            || [item.group.start, item.at].iter().any(|at| item.file.is_explained_at(item.file.line(*at)))
            || self.declaration(item.file).is_some_and(|module| self.is_kept(module))
    }

    /// The `mod` item, in a file above this one, that makes it a module.
    fn declaration(&self, file: &File) -> Option<Item<'a>> {
        let declares = |it: &Item| {
            let depth = |file: &File| {
                2 * file.path.matches('/').count()
                    + usize::from(module_name(file) == file.path.rsplit(['/', '.']).nth(1).unwrap_or_default())
            };
            it.kind == Kind::Module
                && depth(it.file) < depth(file)
                && it
                    .file
                    .uses_of(&it.name)
                    .iter()
                    .any(|mention| mention.at == it.at && self.view.names_file(it.file, mention, file))
        };
        self.view.definitions(module_name(file)).iter().copied().find(declares)
    }
}

/// Whether it is, or is inside, a test in a source file.
fn is_test_code(file: &File, definition: Option<usize>) -> bool {
    let is_test = |mark: &String| {
        mark.split(|c: char| !c.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case("test"))
            && !mark.contains("not(")
    };
    language::is_test_path(&file.path) || file.survey.lineage(definition).flat_map(|it| &it.marks).any(is_test)
}
