//! What keeps a definition in use although nothing names it.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

use super::modules::{folder, last_segment};
use super::{Item, View};
use crate::analysis::survey::{Kind, Level, Visibility};

const BASE_HOPS: usize = 16;
const KEEP: &str = "bridge: keep";

fn matches(pattern: &'static str, text: &str) -> bool {
    static COMPILED: LazyLock<Mutex<HashMap<&str, Regex>>> = LazyLock::new(Mutex::default);
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    !pattern.is_empty()
        && compiled
            .entry(pattern)
            .or_insert_with(|| Regex::new(pattern).expect("the patterns in grammars/ are valid"))
            .is_match(text)
}

impl Item<'_> {
    /// Whether a comment or an attribute on it, on what holds it or on its file says to keep it.
    pub fn is_marked(self) -> bool {
        let (survey, table) = (&self.file.survey, self.file.table());
        let says_keep = |text: &str| text.contains(KEEP) || matches(&table.keep, text);
        let comments_on = |line: u32| {
            let span = survey.lines.span(line);
            let rest = &survey.comments[survey.comments.partition_point(|it| it.end < span.start)..];
            rest.iter().take_while(move |it| it.start < span.end).map(|it| &survey.text[it.clone()])
        };
        let marked = survey.lineage(Some(self.index)).any(|it| {
            let [first, own, last] =
                [it.group.start, it.at, it.group.end.saturating_sub(1)].map(|at| survey.lines.line(at));
            // A comment after the code of the line above belongs to that code.
            let above = Some(first - 1).filter(|&line| line > 0 && survey.lines.sloc_between(line, line) == 0);
            let last = Some(last).filter(|_| it.kind == Kind::Import);
            it.marks.iter().any(|mark| says_keep(mark))
                || [first, own].into_iter().chain(above).chain(last).flat_map(comments_on).any(says_keep)
        });
        let head = &survey.text[..survey.header.min(survey.text.len())];
        let for_file =
            survey.comments.iter().map(|it| &survey.text[it.clone()]).filter(|it| it.len() < 200).chain(head.lines());
        marked
            || for_file
                .filter(|it| it.contains(['!', ':', '-', '=']) || it.contains("exported"))
                .any(|it| it.contains("bridge: keep-file") || matches(&table.keep_file, it))
    }
}

impl<'a> View<'a> {
    /// A base class outside the project that may call this member.
    pub fn outside_base(&self, item: Item) -> Option<String> {
        let overrides =
            item.level == Level::Member && item.file.table().unmarked_overrides && item.visibility > Visibility::File;
        let owner = item.owner().filter(|_| overrides && item.name != "constructor" && item.name != "__init__")?;
        // A mixin meets the bases of its subclasses.
        let subclasses = self.derived.get(owner.name.as_str()).into_iter().flatten().copied();
        let base = std::iter::once(owner).chain(subclasses).find_map(|class| self.first_outside(class, BASE_HOPS))?;
        Some(format!("the base class `{base}`, from outside the project, may call it"))
    }

    fn first_outside(&self, class: Item, hops: usize) -> Option<String> {
        let mut bases = class.get().bases.iter().filter(|base| !class.file.table().is_inert_base(base));
        bases.find_map(|base| match self.base_class(class, base).filter(|_| hops > 0) {
            Some(found) => self.first_outside(found, hops - 1),
            None => Some(base.clone()),
        })
    }

    fn base_class<'s>(&'s self, class: Item<'s>, base: &str) -> Option<Item<'s>> {
        let head = base.split('.').next().unwrap_or(base);
        let own = class.file.items().filter(|it| it.name == head && it.index != class.index).last()?;
        let Some(import) = &own.get().import else {
            return Some(own).filter(|it| it.kind == Kind::Type && head == base);
        };
        let name =
            import.name.as_deref().filter(|name| head == base && *name != "default").unwrap_or(last_segment(base));
        let is_ours = import.module.starts_with('.');
        let package = import.module.split('.').next().unwrap_or_default();
        let mut types = self
            .definitions(name)
            .iter()
            .copied()
            .filter(|it| it.kind == Kind::Type && it.file.path != class.file.path);
        types
            .clone()
            .find(|it| self.leads_to(class.file, &import.module, it.file))
            // Through a package's re-export.
            .or_else(|| types.find(|it| is_ours || folder(&it.file.path).split('/').any(|part| part == package)))
    }
}
