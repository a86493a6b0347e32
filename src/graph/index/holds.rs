//! What keeps a definition in use although nothing names it.

use std::sync::PoisonError;

use super::modules::module_name;
use super::{File, Item, User, View};
use crate::base::paths::{folder, last_segment};
use crate::syntax::survey::{Access, How, Kind, Level, Survey, Use, Visibility};
use crate::syntax::tables::COMMON;
use crate::syntax::tables::frameworks::fits_any;

const BASE_HOPS: usize = 16;
/// A name with more definitions and more uses than this is not followed, as each pair would be compared.
const NAMESAKES: usize = 1000;
const KEEP: &str = "bridge: keep";

impl File {
    fn says_keep(&self, text: &str) -> bool {
        text.contains(KEEP) || self.table().keep.matches(text)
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
        self.comments_at(line, 20).any(|it| it.starts_with(['#', '/']) && COMMON.sparing_comments.matches(it))
    }

    /// Whether a comment there says that people change the constant.
    pub fn is_switch_at(&self, line: u32) -> bool {
        self.comments_at(line, 20).any(|it| COMMON.switch_comments.matches(it))
    }

    /// Whether a comment there says that the code is not finished.
    pub fn is_open_question_at(&self, line: u32) -> bool {
        self.comments_at(line, 20).any(|it| it.contains("TODO") || it.contains("FIXME"))
    }

    /// Whether a comment or an attribute says to keep all of it.
    fn is_kept(&self) -> bool {
        *self.is_kept.get_or_init(|| {
            let Survey { text, comments, header, .. } = &self.survey;
            let mut texts = comments.iter().map(|it| &text[it.clone()]).chain(text[..*header].lines());
            texts.any(|it| it.contains("bridge: keep-file") || self.table().keep_file.matches(it))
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
        let hold = self
            .outside_base(item)
            .or_else(|| self.serialiser(item))
            .or_else(|| self.registering_owner(item))
            .or_else(|| self.compiled_template(item))
            .or_else(|| self.native_caller(item))
            .or_else(|| self.loaded_submodule(item))
            .or_else(|| self.assembly_offset(item));
        // Reflection can reach what is private to a package too.
        let is_in_package = item.visibility == Visibility::Package && item.file.table().members_in_scope;
        if hold.is_some()
            || !(item.visibility == Visibility::Internal || (is_in_package && self.settings.whole_program))
        {
            return hold;
        }
        if self.has_too_many_namesakes(item) {
            return Some("its name is too common to tell which definition a use means".to_owned());
        }
        match item.level {
            Level::Member if item.kind == Kind::Type => self.started_type(item),
            Level::Member if item.is_loose => None,
            Level::Member => self.unnamed_caller(item),
            Level::Module | Level::Local => self.exposure(item.file).or_else(|| self.started_type(item)),
        }
    }

    pub fn has_too_many_namesakes(&self, item: Item) -> bool {
        self.definitions(&item.name).len() > NAMESAKES
            && self.outward.get(item.name.as_str()).is_some_and(|uses| uses.len() > NAMESAKES)
    }

    /// A template that is compiled into the code sees all that the code does.
    fn compiled_template(&self, item: Item) -> Option<String> {
        let (framework, templates) = self.frameworks(item.file).find_map(|it| Some((it, it.templates.as_ref()?)))?;
        if fits_any(&templates.uses, &item.name) {
            return Some(format!("by the conventions of {}, templates use it", framework.name));
        }
        let mentions = self.outward.get(item.name.as_str()).filter(|_| item.level != Level::Local)?;
        let (file, mention) = mentions.iter().find(|(file, _)| file.language.is_none())?;
        Some(format!("{} may be a template that uses it", file.place(mention.at)))
    }

    /// An attribute on an `impl`, such as `#[pymethods]`, may export all that is in it.
    fn registering_owner(&self, item: Item) -> Option<String> {
        item.owner().filter(|owner| owner.kind == Kind::Extension)?.called_by.clone()
    }

    /// Native code gets the object, and can look up any of its members. If the project has no C or C++, which
    /// would name them, nobody can tell which.
    fn native_caller(&self, item: Item) -> Option<String> {
        if item.level != Level::Member
            || !item.file.table().members_in_scope
            || !item.file.survey.text.contains(" native ")
        {
            return None;
        }
        let is_native = |it: &Item| it.called_by.as_deref() == Some(crate::syntax::survey::NATIVE);
        let method = item.file.items().find(is_native)?;
        let is_c = |path: &str| [".c", ".cc", ".cpp", ".cxx", ".m", ".mm"].iter().any(|ending| path.ends_with(ending));
        if self.project.listed.iter().any(|file| is_c(&file.path)) {
            return None;
        }
        Some(format!("the native method `{}` may use it", method.name))
    }

    /// `from a.b import c` also makes `a.b` work, wherever code has only imported `a`.
    fn loaded_submodule(&self, item: Item) -> Option<String> {
        let import = item
            .import
            .as_ref()
            .filter(|_| item.file.table().imports_are_dotted && !item.file.table().members_in_scope)?;
        let path: Vec<_> = import.module.split('.').filter(|it| !it.is_empty()).chain(import.name.as_deref()).collect();
        for (length, pair) in (2..).zip(path.windows(2)) {
            let module = path[..length].join(".");
            // `import a.b` is never removed, so a file that has it needs no other.
            let loads_it = |file: &File| {
                let is_it = |it: &Item| it.import.as_ref().is_some_and(|it| it.name.is_none() && it.module == module);
                file.items().any(|it| is_it(&it) && it.effect)
            };
            let means_parent = |file: &File, of: &str| {
                let is_alias = |it: &Item| it.import.as_ref().is_some_and(|it| last_segment(&it.module) == pair[0]);
                last_segment(of) == pair[0] || self.definitions_in(file, of).iter().any(is_alias)
            };
            // A last name may be a function, which loads nothing. A module is followed by one of its own names.
            let is_module = |mention: &Use, file: &File| {
                length < path.len()
                    || import.name.is_none()
                    || file.survey.text[mention.at + mention.name.len()..].starts_with('.')
            };
            for (file, mention) in self.outward.get(pair[1]).into_iter().flatten() {
                let How::Member { of, .. } = &mention.how else { continue };
                if means_parent(file, of) && is_module(mention, file) && !loads_it(file) && !loads_it(item.file) {
                    return Some(format!(
                        "{} uses `{module}`, which this import may be the one to load",
                        file.place(mention.at)
                    ));
                }
            }
        }
        None
    }

    /// Go's assembly knows a constant as `const_name`, and a struct by `name_field` and `name__size`.
    fn assembly_offset(&self, item: Item) -> Option<String> {
        if !item.file.table().is_built_beside("s") || !matches!(item.kind, Kind::Variable | Kind::Type) {
            return None;
        }
        let own = folder(&item.file.path);
        let beside = self.files.range(own..).take_while(|(path, _)| path.starts_with(own)).map(|(_, file)| file);
        let mut sources = beside.filter(|it| it.path.ends_with(".s") && folder(&it.path) == own);
        let names_it = |it: &Use| it.name.contains('_') && it.name.split('_').any(|part| part == item.name);
        Some(format!("{} may use it", sources.find(|file| file.survey.uses.iter().any(names_it))?.path))
    }

    /// A class that the runtime, a framework or a scan can start from, with no import.
    fn started_type(&self, class: Item) -> Option<String> {
        if class.kind != Kind::Type {
            return None;
        }
        let is_started = |member: &Item| {
            let is_marked = member.called_by.is_some() && member.marks.iter().any(|mark| mark != "@Override");
            class.file.table().members_in_scope
                && (member.name == "main" || (is_marked && member.kind == Kind::Function))
        };
        let members = class.file.items().skip(class.index + 1).take_while(|it| class.extent.contains(&it.at));
        let started = members.into_iter().find(is_started).and_then(|member| member.called_by.clone());
        started
            .map(|cause| format!("it has a method of which this holds: {cause}"))
            .or_else(|| self.may_be_scanned(class))
    }

    /// Which objects reach a serialiser takes data flow to know, so any may.
    fn serialiser(&self, item: Item) -> Option<String> {
        let mut readers = item.file.table().field_readers.iter().filter(|_| item.is_instance_field);
        let reader = readers.find(|name| self.outward.contains_key(name.as_str()))?;
        Some(format!("`{reader}` may read it by reflection"))
    }

    /// What may use any export of an internal module.
    pub fn exposure(&self, module: &File) -> Option<String> {
        let known = || self.exposures.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(exposure) = known().get(&module.path) {
            return exposure.clone();
        }
        let exposure = self.find_exposure(module, BASE_HOPS).or_else(|| {
            let (file, at) = self.pattern_loader(module)?;
            Some(format!("{} may load it by a pattern", file.place(at)))
        });
        known().insert(module.path.clone(), exposure.clone());
        exposure
    }

    /// Whether a string names the module as a whole, as the settings of a tool that loads it do.
    fn is_named_whole(&self, user: &User, module: &File) -> bool {
        let text = &user.mention.name;
        let names_member = module.table().imports_are_dotted
            && !text.contains('/')
            && !text.ends_with(".py")
            && !self.leads_to(user.file, text, module);
        user.mention.how == How::Path
            && module.table().modules_are_values
            && !names_member
            && !self.settings.is_test(&user.file.path)
    }

    fn find_exposure(&self, module: &File, hops: usize) -> Option<String> {
        let is_glob = |file: &File, at: usize| match file.items().find(|it| it.name == "*" && it.at == at) {
            // A module of the project's own that hands all on is as safe as its own users are.
            Some(export) if export.kind == Kind::Export && export.visibility == Visibility::Internal => {
                let is_loaded = self.pattern_loader(file).is_some();
                hops == 0 || is_loaded || self.find_exposure(file, hops / 2).is_some()
            }
            Some(import) => {
                let is_entry = file.table().imports_are_handed_on && file.exposure.entry.is_some();
                let is_package = file.as_module().module_path == folder(&file.path);
                is_entry
                    || import.visibility == Visibility::Public
                    || (file.table().imports_are_handed_on && is_package)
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
                it.import.as_ref().is_some_and(|import| {
                    let is_submodule = |name: &str| name == module_name(module) && !module.table().imports_are_paths;
                    let is_commonjs_default = |name: &str| name == "default" && !module.uses_of("exports").is_empty();
                    import.name.as_ref().is_none_or(|name| is_submodule(name) || is_commonjs_default(name))
                })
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
        // `exports[name]` may mean any of them.
        let is_used_whole = |it: &&Use| {
            it.access != Access::Qualifier
                && it.access != Access::Write
                && !module.survey.text[it.at + it.name.len()..].starts_with('.')
        };
        let own = module.uses_of("exports").iter().filter(|_| module.table().imports_are_paths).find(is_used_whole);
        if let Some(mention) = own.or(module.uses_of("").iter().find(|it| it.how == How::Prefix(Level::Module))) {
            return Some(format!("{} uses all its exports at once", module.place(mention.at)));
        }
        if let Some(user) = importers.iter().find(|user| self.is_named_whole(user, module)) {
            return Some(format!("{} names its file", user.file.place(user.mention.at)));
        }
        // A module that is only named, and does nothing when it is run, is read whole, as a server reads its settings.
        if importers.is_empty()
            && let Some(user) = self.namers(module).first()
            && !module.may_be_script()
        {
            return Some(format!("no code imports it, and {} may name it", user.file.place(user.mention.at)));
        }
        let (file, at) = glob.or_else(|| importers.into_iter().find(escapes).map(|it| (it.file, it.mention.at)))?;
        Some(format!("{}:{} hands its whole module on", file.path, file.line(at)))
    }

    /// A base class outside the project that may call this member.
    fn outside_base(&self, item: Item) -> Option<String> {
        let owner =
            item.owner().filter(|_| item.may_override() && item.name != "constructor" && item.name != "__init__")?;
        // A mixin meets the bases of its subclasses.
        let subclasses = self.derived.get(owner.name.as_str()).into_iter().flatten().copied();
        let mut classes = std::iter::once(owner).chain(subclasses);
        let base = classes.find_map(|class| self.first_outside(class, item, BASE_HOPS))?;
        Some(format!("the base class `{base}`, from outside the project, may call it"))
    }

    /// The first base of `class` that may call `member` unseen.
    fn first_outside(&self, class: Item, member: Item, hops: usize) -> Option<String> {
        let is_internal = member.visibility == Visibility::Internal;
        // `dict` calls no private method, but its users call the public ones.
        let is_harmless = |base: &str| {
            let is_bare = !class.file.table().imports_are_dotted
                || matches!(last_segment(base), "object" | "ABC" | "Generic" | "Enum" | "NamedTuple");
            class.file.table().is_inert_base(base) && (is_bare || !is_internal)
        };
        for base in class.get().bases.iter().filter(|base| !is_harmless(base)) {
            let plain = base.split('<').next().unwrap_or(base);
            let outside = match self.base_class(class, plain).filter(|found| hops > 0 && !found.is_alias) {
                // Where an interface's members are no definitions, its text says which it demands.
                Some(found)
                    if found.is_interface && found.file.survey.text[found.extent.clone()].contains(&member.name) =>
                {
                    Some(base.clone())
                }
                Some(found) => self.first_outside(found, member, hops - 1),
                None if is_internal && self.is_unknown_to_base(class.file, plain, &member.name) => None,
                None => Some(base.clone()),
            };
            if outside.is_some() {
                return outside;
            }
        }
        None
    }

    fn base_class<'s>(&'s self, class: Item<'s>, base: &str) -> Option<Item<'s>> {
        let head = base.split('.').next().unwrap_or(base);
        let is_named = |it: &Item| it.name == head && it.index != class.index && it.kind != Kind::Export;
        let Some(own) = class.file.items().filter(is_named).last() else {
            let is_beside = |it: &Item| it.ambient && it.kind == Kind::Type && self.sees_private(it.file, class.file);
            return self
                .definitions(base)
                .iter()
                .copied()
                .find(is_beside)
                .filter(|_| class.file.table().members_in_scope);
        };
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
