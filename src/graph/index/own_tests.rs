//! Whole tests, and the project code that each is about.

use super::resolve::{Meaning, Resolver};
use super::targets::{Sight, Targets};
use super::{File, Item, View};
use crate::syntax::survey::{Access, How, Kind, Level, Part, Span, Use, covers};

/// The functions whose calls declare a test or a suite.
const DECLARERS: [&str; 3] = ["it", "test", "describe"];
/// What a runner hands to any test. Other parameters are fixtures, which may reach any code.
const OWN_PARAMETERS: [&str; 5] = ["self", "t", "b", "f", "done"];

/// Whether it is, or is inside, a test in a source file.
pub fn is_test_code(file: &File, definition: Option<usize>) -> bool {
    file.has_test_path || file.survey.lineage(definition).flat_map(|it| &it.marks).any(|mark| is_test_mark(mark))
}

fn is_test_mark(mark: &str) -> bool {
    mark.split(|c: char| !c.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case("test")) && !mark.contains("not(")
}

/// The tests and suites around the offset `at`, from the outside in.
pub fn tests_around(file: &File, at: usize) -> Vec<Span> {
    let is_test = |item: &Item| {
        let is_named =
            ["test", "Test", "Benchmark", "Example", "Fuzz"].iter().any(|start| item.name.starts_with(start));
        matches!(item.kind, Kind::Function | Kind::Type | Kind::Module)
            && item.level != Level::Local
            && (item.marks.iter().any(|mark| is_test_mark(mark)) || (is_named && file.has_test_path))
    };
    let mut spans: Vec<_> =
        file.items().filter(|it| it.extent.contains(&at)).filter(is_test).map(|it| it.extent.clone()).collect();
    let calls: Vec<_> =
        DECLARERS.iter().flat_map(|name| file.uses_of(name)).filter(|it| it.access == Access::Call).collect();
    if !calls.is_empty() && file.has_test_path {
        let statements = file.in_full().sites.iter().filter(|it| it.part == Part::Statement && it.span.contains(&at));
        spans.extend(
            statements.filter(|it| calls.iter().any(|call| call.at == it.span.start)).map(|it| it.span.clone()),
        );
    }
    spans.sort_by_key(|span| span.start);
    spans
}

/// What an import or an export stands for, and any other definition itself.
fn passed_on<'a>(resolver: &Resolver<'a>, item: Item<'a>) -> Vec<Item<'a>> {
    if !matches!(item.kind, Kind::Import | Kind::Export) {
        return vec![item];
    }
    let ends = resolver.refuelled().behind(item.file, item.get()).into_iter();
    ends.filter_map(|it| if let Meaning::Definition(end) = it { Some(end) } else { None }).collect()
}

impl View<'_> {
    /// The project's definitions that the test at `span` uses. `None` if it has helpers or fixtures, through which it
    /// may test anything.
    fn subjects_of<'s>(&'s self, file: &'s File, span: &Span) -> Option<Vec<Item<'s>>> {
        let is_fixture = |it: Item| {
            let head = it.owner().filter(|owner| covers(span, &owner.extent)).map_or(span.start, |owner| owner.at);
            it.kind == Kind::Parameter
                && file.line(it.at) == file.line(head)
                && !OWN_PARAMETERS.contains(&it.name.as_str())
        };
        if file.items().filter(|it| span.contains(&it.at)).any(is_fixture) {
            return None;
        }
        let mut subjects = Vec::new();
        for mention in file.survey.uses.iter().filter(|it| span.contains(&it.at)) {
            match &mention.how {
                How::Member { of, .. } if of == "self" && !mention.name.starts_with("assert") => return None,
                How::Name(Some(binding)) => {
                    let bound = Item { file, index: *binding };
                    if bound.kind == Kind::Import {
                        let imports = file.survey.uses.iter().filter(|it| matches!(it.how, How::Import(_)));
                        imports
                            .filter(|it| bound.extent.contains(&it.at))
                            .try_for_each(|it| self.add_meant(file, it, &mut subjects))?;
                    } else if !span.contains(&bound.at) {
                        if is_test_code(file, Some(*binding)) {
                            return None;
                        }
                        self.add_meant(file, mention, &mut subjects)?;
                    }
                }
                How::Name(None) | How::Member { .. } | How::Import(_) => {
                    self.add_meant(file, mention, &mut subjects)?
                }
                _ => {}
            }
        }
        Some(subjects)
    }

    /// `None` if it may mean a helper of the tests.
    fn add_meant<'s>(&'s self, file: &'s File, mention: &'s Use, subjects: &mut Vec<Item<'s>>) -> Option<()> {
        let is_code =
            |it: &Item| matches!(it.kind, Kind::Function | Kind::Type | Kind::Variable) && it.level != Level::Local;
        let resolver = Resolver::new(self, None);
        let targets = Targets::of(&resolver, file, mention);
        for item in targets.resolved.into_iter().flat_map(|it| passed_on(&resolver, it)).filter(is_code) {
            if !is_test_code(item.file, Some(item.index)) {
                subjects.push(item);
            } else if item.file.path != file.path || item.at != mention.at {
                return None;
            }
        }
        let is_meant = |&item: &Item| {
            targets.namesakes.is_some_and(|it| it.hold(item))
                && !is_test_code(item.file, Some(item.index))
                && Sight { view: self, file, mention, item }.is_clear()
        };
        subjects.extend(self.definitions(&mention.name).iter().copied().filter(is_code).filter(is_meant));
        Some(())
    }

    /// Whether the test at `span` is only about code that `goes`.
    pub fn is_own_test(&self, file: &File, span: &Span, goes: impl Fn(Item) -> bool) -> bool {
        let goes = |item: &Item| goes(*item) || item.owner().is_some_and(&goes);
        self.subjects_of(file, span).is_some_and(|subjects| !subjects.is_empty() && subjects.iter().all(goes))
    }
}
