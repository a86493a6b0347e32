//! What keeps a definition in use although nothing names it.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, PoisonError};

use regex::Regex;

use super::modules::module_name;
use super::{File, Item, User, View};
use crate::language::COMMON;
use crate::project::paths::{folder, last_segment};
use crate::syntax::survey::{Access, How, Kind, Survey, Use, Visibility};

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

impl File {
    fn says_keep(&self, text: &str) -> bool {
        text.contains(KEEP) || matches(&self.table().keep, text)
    }

    /// The comments on this line, and on those above that hold nothing else.
    fn comments_at(&self, line: u32, above: u32) -> impl Iterator<Item = &str> {
        let Survey { text, lines, comments, .. } = &self.survey;
        let is_comment =
            |line: &u32| lines.sloc_between(*line, *line) == 0 && !text[lines.span(*line)].trim().is_empty();
        let first = (1..line).rev().take(above as usize).take_while(is_comment).last().unwrap_or(line);
        let span = lines.span(first).start..lines.span(line).end;
        let rest = &comments[comments.partition_point(|it| it.end <= span.start)..];
        rest.iter().take_while(move |it| it.start < span.end).map(|it| &text[it.clone()])
    }

    /// Whether a comment on this line, or alone on the one above, says to keep it.
    pub fn is_marked_at(&self, line: u32) -> bool {
        self.is_kept() || self.comments_at(line, 1).any(|it| self.says_keep(it))
    }

    /// Whether a comment there says, in so many words, that it is unused on purpose.
    pub fn is_explained_at(&self, line: u32) -> bool {
        self.comments_at(line, 20).any(|it| it.starts_with(['#', '/']) && matches(&COMMON.sparing_comments, it))
    }

    /// Whether a comment or an attribute says to keep all of it.
    fn is_kept(&self) -> bool {
        *self.is_kept.get_or_init(|| {
            let Survey { text, comments, header, .. } = &self.survey;
            let mut texts = comments.iter().map(|it| &text[it.clone()]).chain(text[..*header].lines());
            texts.any(|it| it.contains("bridge: keep-file") || matches(&self.table().keep_file, it))
        })
    }
}

impl Item<'_> {
    /// Whether a comment or an attribute on it, on what holds it or on its file says to keep it.
    pub fn is_marked(self) -> bool {
        self.file.survey.lineage(Some(self.index)).any(|it| {
            let end = (it.kind == Kind::Import).then(|| it.group.end - 1);
            it.marks.iter().any(|mark| self.file.says_keep(mark))
                || [it.group.start, it.at].into_iter().chain(end).any(|at| self.file.is_marked_at(self.file.line(at)))
        })
    }
}

impl<'a> View<'a> {
    /// What may use it from outside the project, although it is not public itself.
    pub fn outside_use(&self, item: Item) -> Option<String> {
        self.outside_base(item).or_else(|| self.exposure(item)).or_else(|| self.serialiser(item))
    }

    /// Which objects reach a serialiser takes data flow to know, so any may.
    fn serialiser(&self, item: Item) -> Option<String> {
        let mut readers = item.file.table().field_readers.iter().filter(|_| item.is_instance_field);
        let reader = readers.find(|name| self.outward.contains_key(name.as_str()))?;
        Some(format!("`{reader}` may read it by reflection"))
    }

    /// A place that hands on the whole of an internal module.
    fn exposure(&self, item: Item) -> Option<String> {
        if item.visibility != Visibility::Internal {
            return None;
        }
        let known = || self.exposures.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(exposure) = known().get(&item.file.path) {
            return exposure.clone();
        }
        let exposure = self.find_exposure(item.file);
        known().insert(item.file.path.clone(), exposure.clone());
        exposure
    }

    fn find_exposure(&self, module: &File) -> Option<String> {
        let is_glob = |file: &File, at: usize| match file.items().find(|it| it.name == "*" && it.at == at) {
            Some(import) => {
                let is_package = file.unit().module_path == folder(&file.path);
                import.visibility == Visibility::Public || (file.table().imports_are_handed_on && is_package)
            }
            // A re-export binds nothing.
            None => true,
        };
        let importers = self.importers(module);
        let glob_in = |file: &'a File| {
            let is_ours = |it: &&Use| matches!(&it.how, How::Import(from) if self.leads_to(file, from, module));
            file.uses_of("*").iter().filter(is_ours).find(|it| is_glob(file, it.at)).map(|it| (file, it.at))
        };
        let glob = if module.table().declares_modules {
            // A `use` names no file, so its module has no importers to start from.
            self.outward.get("*").into_iter().flatten().find_map(|(file, _)| glob_in(file))
        } else {
            importers.iter().find_map(|user| glob_in(user.file))
        };
        let escapes = |user: &User| {
            let file = user.file;
            let mut bound =
                file.items().filter(|it| it.kind == Kind::Import && it.group.contains(&user.mention.at)).peekable();
            let is_whole = |it: &Item| {
                it.import
                    .as_ref()
                    .is_some_and(|import| import.name.as_ref().is_none_or(|name| name == module_name(module)))
            };
            let is_value = |it: &Use| {
                module.table().modules_are_values && matches!(it.how, How::Name(_)) && it.access != Access::Qualifier
            };
            match bound.peek() {
                Some(_) => bound
                    .filter(is_whole)
                    .any(|it| it.visibility == Visibility::Public || file.uses_of(&it.name).iter().any(is_value)),
                None => user.mention.how == How::Module && user.mention.access == Access::Load,
            }
        };
        let (file, at) = glob.or_else(|| importers.into_iter().find(escapes).map(|it| (it.file, it.mention.at)))?;
        Some(format!("{}:{} hands its whole module on", file.path, file.line(at)))
    }

    /// A base class outside the project that may call this member.
    fn outside_base(&self, item: Item) -> Option<String> {
        let owner =
            item.owner().filter(|_| item.may_override() && item.name != "constructor" && item.name != "__init__")?;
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
