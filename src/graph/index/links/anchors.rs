//! The edges for what calls a definition without naming it: the runtime, a decorator, a template, native code.

use super::{Basis, Cause, Edge, Guess, Hold, Linker};
use crate::base::paths::{folder, last_segment};
use crate::graph::index::resolve::{Meaning, Spot};
use crate::graph::index::{File, Item, View};
use crate::syntax::survey::{Access, Caller, How, Kind, Level, Use, Visibility};
use crate::syntax::tables::frameworks::fits_any;

/// `app.route` for `@app.route("/")`.
pub fn mark_path(mark: &str) -> &str {
    mark.trim_start_matches(['@', '#', '[']).split(['(', ']', '<']).next().unwrap_or_default().trim()
}

impl<'a> Linker<'a> {
    pub(super) fn anchors(&mut self) {
        let (view, file) = (self.view, self.file);
        for item in file.items().filter(|it| it.holds_code()) {
            if item.kind == Kind::Extension {
                let subjects = view.subjects(item).into_iter().filter_map(|it| view.id(it));
                let edges: Vec<_> =
                    subjects.map(|from| Edge::new(from, self.own(item), Basis::Resolved).weak()).collect();
                self.edges.extend(edges);
            }
            if let Some(hold) = self.caller(item) {
                self.start_class(item, &hold);
                self.edges.push(Edge::held(self.container(item), self.own(item), hold));
            }
            if let Some(reason) = self.outside_user(item) {
                self.edges.push(Edge::held(self.container(item), self.own(item), Hold::sure(Cause::Outside, reason)));
            }
            if let Some(callee) = view.initialiser(item) {
                let reason = format!("a call of `{callee}` may do more than make a value");
                let guess = Guess::new(&["call", callee], &file.path, Some(item.line()), reason);
                self.edges.push(Edge::held(self.container(item), self.own(item), Hold::guessed(Cause::Effect, guess)));
            }
        }
    }

    fn caller(&mut self, item: Item<'a>) -> Option<Hold> {
        let reason = match item.get().called_by.as_ref()? {
            Caller::Runtime if item.level == Level::Member => {
                "the language or a library calls it by its name".to_owned()
            }
            Caller::Runtime => "the runtime calls it".to_owned(),
            Caller::Mark => self.registrar(item)?,
            Caller::Directive(comment) => format!("`{comment}` hands it to a tool"),
            Caller::Trait(name) => format!("the trait `{name}` may call it"),
            Caller::AnonymousClass => "it belongs to an anonymous class, which must fit another type".to_owned(),
            Caller::Native => "native code implements it".to_owned(),
            Caller::Interface => return self.interface(item),
        };
        Some(Hold::sure(Cause::Caller, reason))
    }

    /// For an exported method, in a language whose types do not say which interfaces they implement.
    fn interface(&self, method: Item) -> Option<Hold> {
        let reason = "it may be there for an interface";
        if self.view.fits_asserted_interface(method) {
            return Some(Hold::sure(Cause::Caller, reason));
        }
        // In an application, an escape says whether a library gets its object.
        if method.visibility == Visibility::Internal {
            return None;
        }
        let is_handed_out = method.owner().is_some_and(|owner| self.is_handed_out(owner));
        Some(Hold::sure(if is_handed_out { Cause::Caller } else { Cause::Interface }, reason))
    }

    /// Whether a type that is not exported stands in a public definition, as what a constructor returns.
    fn is_handed_out(&self, owner: Item) -> bool {
        let own = self
            .view
            .subjects(owner)
            .into_iter()
            .flat_map(|it| it.file.uses_of(&it.get().name).iter().map(move |mention| (it.file, mention)));
        let mut mentions = own.chain(self.view.mentions(&owner.name).iter().copied());
        mentions.any(|(file, mention)| {
            let around = || file.survey.lineage(mention.within);
            self.view.sees_private(owner.file, file)
                && !around().any(|it| it.kind == Kind::Extension && it.name == owner.name)
                && around()
                    .filter(|it| it.level != Level::Local)
                    .last()
                    .is_some_and(|it| it.visibility == Visibility::Public)
        })
    }

    /// Says which of its decorators, attributes or annotations may put it to use.
    fn registrar(&mut self, item: Item<'a>) -> Option<String> {
        let table = item.file.table();
        let marks: Vec<_> = item.get().marks.iter().filter(|mark| table.may_register(mark)).collect();
        if marks.is_empty() {
            return Some("an attribute on its module may register it".to_owned());
        }
        for mark in marks {
            // Whoever is handed its class reads what the mark says of a field.
            if item.kind == Kind::Variable && self.only_wraps(item, mark) {
                self.edges.push(Edge::held(
                    self.container(item),
                    self.own(item),
                    Hold::sure(Cause::Outside, format!("`{}` describes it", mark_path(mark))),
                ));
            }
            let is_tag = self.view.frameworks(item.file).any(|it| fits_any(&it.template_tags, mark_path(mark)));
            if is_tag && self.view.settings.whole_program {
                self.template_tag(item, mark);
            } else if !self.only_wraps(item, mark) && !self.only_marks_override(item, mark) {
                return Some(format!("`{}` may register it", mark_path(mark)));
            }
        }
        None
    }

    pub(super) fn only_wraps(&self, item: Item<'a>, mark: &'a str) -> bool {
        let path = mark_path(mark);
        let is_listed = |name: &str| self.view.frameworks(item.file).any(|it| fits_any(&it.wrappers, name));
        let meanings = self.resolver.refuelled().spelled(Spot::of_definition(item.file, &item), path);
        meanings.iter().all(|meaning| match meaning {
            Meaning::Definition(decorator) => decorator.only_wraps,
            Meaning::Outside(module) | Meaning::Foreign(module) => {
                is_listed(&format!("{module}:{}", last_segment(path))) || is_listed(last_segment(path))
            }
            // As for an attribute or an annotation whose import has a `*`.
            _ => item.file.table().has_static_types && is_listed(last_segment(path)),
        })
    }

    /// `@Override` says no more than the edges between the two methods, if the other is the project's own.
    fn only_marks_override(&self, method: Item<'a>, mark: &str) -> bool {
        let hierarchy = self.view.hierarchy();
        let Some(class) = method.owner().filter(|_| matches!(last_segment(mark_path(mark)), "Override" | "override"))
        else {
            return false;
        };
        let ancestors = hierarchy.ancestors(self.view, class);
        let is_above = |other: &Item| other.owner().is_some_and(|it| ancestors[1..].contains(&it));
        self.view.settings.whole_program && hierarchy.overrides(self.view, method).iter().any(is_above)
    }

    /// A template names the function by the string in its decorator, or else by its own name, which is an edge already.
    fn template_tag(&mut self, function: Item<'a>, mark: &str) {
        let is_filter = mark_path(mark).contains("filter");
        let is_call = |file: &File, name: &str| {
            let text = &file.survey.text;
            let follows_bar = |(at, _): (usize, &str)| {
                let before = text[..at].trim_end();
                before.ends_with(['|', '"', '\'']) || before.ends_with("filter")
            };
            (file.is_template() || text.contains("{{") || text.contains("{%"))
                && (!is_filter || text.match_indices(name).any(follows_bar))
        };
        for name in mark.split(['"', '\'']).skip(1).step_by(2) {
            let is_use = |(file, it): &&(&File, &Use)| {
                !(file.path == function.file.path && function.extent.contains(&it.at)) && is_call(file, name)
            };
            for (file, mention) in self.view.mentions(name).iter().filter(is_use) {
                let hold = Hold::sure(Cause::Caller, format!("{} uses it as `{name}`", file.place(mention.at)));
                let from = self.view.file_id(file).unwrap_or(self.id);
                self.edges.push(Edge::held(from, self.own(function), hold).weak());
            }
        }
    }

    /// A runtime, a framework or a scan starts from a class by one of its members, and needs no import.
    fn start_class(&mut self, member: Item<'a>, hold: &Hold) {
        let Some(class) = member.owner().filter(|it| it.kind == Kind::Type && member.level == Level::Member) else {
            return;
        };
        let starts = match member.called_by {
            Some(Caller::Runtime) => member.file.table().members_in_scope && member.name.ends_with("main"),
            Some(Caller::Mark) if member.file.table().members_in_scope => {
                member.kind == Kind::Function && member.marks.iter().any(|mark| mark != "@Override")
            }
            // These decorators run when the class is declared.
            Some(Caller::Mark) => class.effect,
            _ => false,
        };
        if starts {
            let hold = Hold::sure(Cause::Caller, format!("it has a member of which this holds: {}", hold.reason));
            self.edges.push(Edge::held(self.container(class), self.own(class), hold));
        }
    }

    /// What may use it from outside the project's code, although it is not public itself.
    fn outside_user(&self, item: Item<'a>) -> Option<String> {
        if item.level == Level::Local || (item.visibility == Visibility::Public && item.owner.is_none()) {
            return None;
        }
        self.convention(item)
            .or_else(|| self.serialiser(item))
            .or_else(|| self.registering_owner(item))
            .or_else(|| self.compiled_template(item))
            .or_else(|| self.native_caller(item))
            .or_else(|| self.loaded_submodule(item))
            .or_else(|| self.assembly_offset(item))
    }

    fn convention(&self, item: Item) -> Option<String> {
        if item.visibility != Visibility::Internal {
            return None;
        }
        if item.level == Level::Member
            && item.owner().is_some_and(|it| !matches!(it.kind, Kind::Type | Kind::Extension))
            && item.file.table().has_static_types
        {
            return Some("it belongs to an anonymous type".to_owned());
        }
        let mut frameworks = self.view.frameworks(item.file);
        let framework = frameworks
            .find(|it| fits_any(if item.level == Level::Member { &it.members } else { &it.exports }, &item.name))?;
        Some(format!("by the conventions of {}, it is found by its name", framework.name))
    }

    /// Such a serialiser reads private fields too, and any object may get there in a collection.
    fn serialiser(&self, field: Item) -> Option<String> {
        let mut readers = field.file.table().field_readers.iter().filter(|_| field.is_instance_field);
        let reader = readers.find(|name| !self.view.mentions(name).is_empty())?;
        Some(format!("`{reader}` may read it by reflection"))
    }

    /// An attribute on an `impl`, such as `#[pymethods]`, may export all that is in it.
    fn registering_owner(&self, item: Item) -> Option<String> {
        let owner = item.owner().filter(|it| it.kind == Kind::Extension && it.called_by.is_some())?;
        let mark = owner.get().marks.iter().find(|mark| item.file.table().may_register(mark));
        Some(format!("`{}` on its `impl` may export it", mark.map_or("an attribute", |it| mark_path(it))))
    }

    /// A template that is compiled into the code sees all that the code does.
    fn compiled_template(&self, item: Item) -> Option<String> {
        let (framework, templates) =
            self.view.frameworks(item.file).find_map(|it| Some((it, it.templates.as_ref()?)))?;
        if fits_any(&templates.uses, &item.name) {
            return Some(format!("by the conventions of {}, templates use it", framework.name));
        }
        let (file, mention) = self.view.mentions(&item.name).iter().find(|(file, _)| file.language.is_none())?;
        Some(format!("{} may be a template that uses it", file.place(mention.at)))
    }

    /// Native code gets the object, and can look up any of its members. If the project has no C or C++, which would name
    /// them, nobody can tell which.
    fn native_caller(&self, item: Item) -> Option<String> {
        let method = self.native_method.filter(|_| item.level == Level::Member)?;
        let is_c = |path: &str| [".c", ".cc", ".cpp", ".cxx", ".m", ".mm"].iter().any(|ending| path.ends_with(ending));
        let project = self.view.project;
        let has_c = project.remember("has C", || Some(project.listed.iter().any(|file| is_c(&file.path))));
        (has_c == Some(false)).then(|| format!("the native method `{}` may use it", method.name))
    }

    /// `from a.b import c` also makes `a.b` work, wherever code has only imported `a`.
    fn loaded_submodule(&self, item: Item) -> Option<String> {
        let view = self.view;
        let import = item.import.as_ref().filter(|_| item.file.table().imports_are_dotted)?;
        let is_used = item
            .file
            .uses_of(&item.name)
            .iter()
            .any(|it| it.how == How::Name(Some(item.binding)) && it.within.is_none());
        if is_used || item.effect {
            return None;
        }
        let path: Vec<_> = import.module.split('.').filter(|it| !it.is_empty()).chain(import.name.as_deref()).collect();
        for (length, pair) in (2..).zip(path.windows(2)) {
            let module = path[..length].join(".");
            // `import a.b` is never removed, so a file that has it needs no other.
            let loads_it = |file: &File| {
                let is_it = |it: &Item| it.import.as_ref().is_some_and(|it| it.name.is_none() && it.module == module);
                view.definitions_in(file, path[0]).iter().any(|it| is_it(it) && it.effect)
            };
            let means_parent = |file: &File, of: &str| {
                let is_alias = |it: &Item| it.import.as_ref().is_some_and(|it| last_segment(&it.module) == pair[0]);
                last_segment(of) == pair[0] || view.definitions_in(file, of).iter().any(is_alias)
            };
            for (file, mention) in view.qualifiers(pair[1]) {
                let How::Member { of, .. } = &mention.how else { continue };
                // A last name may be a function, which loads nothing. A module is followed by one of its own names.
                let is_module = length < path.len() || import.name.is_none() || mention.access == Access::Qualifier;
                if is_module && means_parent(file, of) && !loads_it(file) && !loads_it(item.file) {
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
        let names_it = |it: &Use| it.name.contains('_') && it.name.split('_').any(|part| part == item.name);
        let mut sources = self.assembly.iter().filter(|_| matches!(item.kind, Kind::Variable | Kind::Type));
        Some(format!("{} may use it", sources.find(|file| file.survey.uses.iter().any(names_it))?.path))
    }
}

/// The files of assembly that are built with `file`.
pub fn assembly<'a>(view: &View<'a>, file: &File) -> Vec<&'a File> {
    if !file.table().is_built_beside("s") {
        return Vec::new();
    }
    let has_any =
        view.project.remember("has assembly", || Some(view.project.listed.iter().any(|it| it.path.ends_with(".s"))));
    let own = folder(&file.path);
    let beside = view.files.range(own..).take_while(|(path, _)| has_any == Some(true) && path.starts_with(own));
    beside.map(|(_, it)| *it).filter(|it| it.path.ends_with(".s") && folder(&it.path) == own).collect()
}
