//! The definitions that one use may mean: those that it resolves to, and its namesakes where that leaves it open.

use super::resolve::{Meaning, Resolver};
use super::{File, Item, View, module_name};
use crate::base::paths::{extension, folder, last_segment};
use crate::syntax::survey::{Access, How, Kind, Level, Use, Visibility};

/// Which definitions of a name a use may mean, besides those that it resolves to.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Namesakes {
    Members,
    TopLevel,
    All,
}

#[derive(Default)]
pub struct Targets<'a> {
    pub resolved: Vec<Item<'a>>,
    pub modules: Vec<&'a File>,
    pub namesakes: Option<Namesakes>,
}

impl Namesakes {
    pub fn hold(self, item: Item) -> bool {
        item.kind != Kind::Extension
            && item.name != "_"
            && match item.level {
                Level::Member => self != Namesakes::TopLevel,
                Level::Module => self != Namesakes::Members,
                Level::Local => false,
            }
    }
}

impl<'a> Targets<'a> {
    pub fn of(resolver: &Resolver<'a>, file: &'a File, mention: &'a Use) -> Targets<'a> {
        let namesakes = match &mention.how {
            How::Name(_) | How::Member { .. } | How::Import(_) => return Targets::of_name(resolver, file, mention),
            How::Text(of) if !of.is_empty() => return Targets::of_dotted_text(resolver, file, mention, of),
            How::Text(_) | How::Macro | How::Unparsed => Some(Namesakes::All),
            How::Argument => Some(Namesakes::Members),
            How::Module | How::Path | How::Prefix(_) | How::Stem => None,
        };
        Targets { namesakes, ..Targets::default() }
    }

    fn of_name(resolver: &Resolver<'a>, file: &'a File, mention: &'a Use) -> Targets<'a> {
        let mut targets = Targets::default();
        let meanings = resolver.refuelled().lookup(file, mention);
        let is_foreign = matches!(meanings[..], [Meaning::Foreign(package), Meaning::AnyMember] if package.contains('/') && !package.contains('.'));
        for meaning in meanings {
            match meaning {
                Meaning::Definition(item) => targets.resolved.push(item),
                Meaning::Module(module) => targets.modules.push(module),
                // Where nothing is hidden, any variable may hold a module.
                Meaning::AnyMember if file.table().private_prefix.is_some() => targets.widen(Namesakes::All),
                Meaning::AnyMember => targets.widen(Namesakes::Members),
                Meaning::AnyTopLevel => targets.widen(Namesakes::TopLevel),
                _ => {}
            }
        }
        // A library's object has fields of its own. Only the call of a method may come back to one of ours.
        if is_foreign && file.table().compares_structs && mention.access != Access::Call {
            targets.namesakes = None;
        }
        // If none fits, it comes from a type that is not known to be there, as through `Deref`.
        let named = targets.resolved.len();
        targets.resolved.retain(|item| fits_call(file, mention, *item));
        if targets.resolved.len() < named && targets.resolved.is_empty() {
            targets.widen(Namesakes::Members);
        }
        if matches!(mention.how, How::Member { .. }) && resolver.view().hierarchy().has_strays(&mention.name) {
            targets.widen(Namesakes::Members);
        }
        targets
    }

    /// As `"shop.cart.Cart"` in the settings.
    fn of_dotted_text(resolver: &Resolver<'a>, file: &'a File, mention: &'a Use, of: &str) -> Targets<'a> {
        let view = resolver.view();
        let is_in_module = |item: &Item| {
            item.level == Level::Module
                && item.visibility > Visibility::File
                && (file.language.is_none() || file.family() == item.file.family())
                && (view.names_module(file, of, item.file)
                    || item.owner().is_some_and(|it| it.name == last_segment(of)))
        };
        let resolved = resolver.named(&mention.name).take(super::links::CROWD).filter(is_in_module).collect();
        Targets { resolved, namesakes: Some(Namesakes::All), ..Targets::default() }
    }

    fn widen(&mut self, more: Namesakes) {
        self.namesakes = Some(if self.namesakes.is_none_or(|it| it == more) { more } else { Namesakes::All });
    }
}

/// Rust tells a field from a method by the call, and Java tells overloads apart by their arguments.
fn fits_call(file: &File, mention: &Use, item: Item) -> bool {
    let is_after_dot = matches!(mention.how, How::Member { path: false, .. });
    if file.table().has_macros && is_after_dot && item.level == Level::Member {
        // By its text, which also holds in a macro's arguments and in a doctest.
        let rest = file.survey.text.get(mention.at + mention.name.len()..).unwrap_or_default().trim_start();
        return (item.kind == Kind::Function) == ["(", "::"].iter().any(|start| rest.starts_with(start))
            || rest.starts_with('$');
    }
    mention.arity.zip(item.arity).is_none_or(|(given, taken)| given == taken)
}

/// The question whether a use that does not resolve to a definition of its name can still mean it.
pub struct Sight<'q> {
    pub view: &'q View<'q>,
    pub file: &'q File,
    pub mention: &'q Use,
    /// It may be from another version of a file of the view.
    pub item: Item<'q>,
}

impl Sight<'_> {
    pub fn is_clear(&self) -> bool {
        let Sight { file, mention, item, .. } = *self;
        if !self.is_visible() || !fits_call(file, mention, item) {
            return false;
        }
        let is_import = item.kind == Kind::Import;
        match &mention.how {
            How::Text(_) if is_import => self.is_in_embedded_code() && self.takes_all_names(),
            How::Text(_) => self.is_open_to_strings(),
            How::Stem => {
                let joins = mention.name.ends_with('_') || item.name[mention.name.len()..].starts_with('_');
                joins && item.file.table().reflective && item.kind == Kind::Function
            }
            How::Prefix(_) => {
                let table = item.file.table();
                let is_at_joint =
                    mention.name.ends_with('_') || !item.name[mention.name.len()..].starts_with(char::is_lowercase);
                !is_import
                    && is_at_joint
                    && (table.reflective || (item.level == Level::Member && table.unmarked_overrides))
            }
            How::Macro if self.is_at_home() => !self.is_needless_factory(),
            How::Macro => item.file.table().has_macros,
            How::Unparsed => true,
            How::Member { of, .. } if self.is_private_to_type_checker() => !item.file.table().is_self(of),
            // A script's global is found as such, and a module has only its exports.
            _ if item.level == Level::Module && item.file.table().imports_are_paths => {
                item.visibility >= Visibility::Internal && !self.is_at_home()
            }
            // What comes from a module that is not known would have to be imported there.
            How::Import(_) | How::Member { .. } if is_import && item.file.table().imports_are_handed_on => {
                let module = module_name(item.file);
                !self.is_at_home()
                    && file.survey.uses.iter().any(|it| it.how == How::Module && last_segment(&it.name) == module)
            }
            _ => true,
        }
    }

    pub fn is_at_home(&self) -> bool {
        self.file.path == self.item.file.path
    }

    /// TypeScript's `private`, seen from another file.
    pub fn is_private_to_type_checker(&self) -> bool {
        !self.is_at_home() && self.item.file.table().is_privacy_in_types && self.item.visibility == Visibility::Package
    }

    /// Whether the language lets the file use the definition at all.
    fn is_visible(&self) -> bool {
        let Sight { view, file, mention, item } = *self;
        let table = item.file.table();
        if self.is_at_home() {
            return true;
        }
        if file.family() != item.file.family() && !self.is_in_data_file() {
            return false;
        }
        if item.visibility == Visibility::File && (self.is_bound_by_privacy() || self.is_stray_word()) {
            return false;
        }
        if matches!(mention.how, How::Text(_) | How::Prefix(_)) && table.reflective {
            return true;
        }
        let sees_internal = || item.file.imports().sees_internal(view.project, item.file.as_module(), file.as_module());
        match item.visibility {
            // A macro's names are looked up where it is used.
            _ if table.has_macros && mention.how == How::Macro => sees_internal(),
            Visibility::File => false,
            Visibility::Package => view.sees_private(item.file, file),
            Visibility::Project => sees_internal(),
            Visibility::Internal | Visibility::Public => true,
        }
    }

    /// Whether the file is in no language, but of a kind that names code: a template, a manifest.
    fn is_in_data_file(&self) -> bool {
        let Sight { file, item, .. } = *self;
        let (table, kind) = (item.file.table(), extension(&file.path));
        let is_built = table.is_built_beside(kind) && folder(&file.path) == folder(&item.file.path);
        // A template of any kind can call a method, and any settings can name a class.
        let is_exported = item.visibility == Visibility::Internal
            && (item.level == Level::Member || table.reflective || file.is_page());
        // It can also hold a handler that calls a script's global.
        let is_global = item.ambient && !table.global_objects.is_empty();
        file.language.is_none() && (is_exported || is_global || is_built || table.is_named_in(kind))
    }

    /// Whether the use is in code that no parser reads, such as a notebook's, and that names the definition's module.
    fn is_in_embedded_code(&self) -> bool {
        let is_embedded = self.item.file.table().embedded_in.iter().any(|kind| kind == extension(&self.file.path));
        is_embedded && !self.file.uses_of(module_name(self.item.file)).is_empty()
    }

    fn takes_all_names(&self) -> bool {
        ["%run", "import *"].iter().any(|sign| self.file.survey.text.contains(sign))
    }

    /// Whether the use is in a related language, such as Kotlin, and is no whole string that reflection could use.
    fn is_bound_by_privacy(&self) -> bool {
        let is_related = self.item.file.table().related.iter().any(|kind| kind == extension(&self.file.path));
        is_related && !self.file.survey.text[self.mention.at..].contains(&format!("{}\"", self.mention.name))
    }

    /// Settings and layouts can bind an object's private fields by their bare names, but not those of a class.
    fn is_stray_word(&self) -> bool {
        let Sight { item, file, .. } = *self;
        let is_static_field =
            item.file.table().members_in_scope && item.kind == Kind::Variable && !item.is_instance_field;
        is_static_field
            && file.language.is_none()
            && item.owner().is_none_or(|class| file.uses_of(&class.name).is_empty())
    }

    /// A string reaches only what can be looked up while the program runs.
    fn is_open_to_strings(&self) -> bool {
        let Sight { item, file, .. } = *self;
        let table = item.file.table();
        if file.language.is_none() || table.reflective || (item.ambient && !table.global_objects.is_empty()) {
            return true;
        }
        let is_exported = item.visibility >= Visibility::Internal;
        match item.level {
            // A module that is used as an object is an edge of its own.
            Level::Module if is_exported => (table.has_macros && self.is_in_attribute()) || self.finds_exports(),
            _ => is_exported || self.is_at_home() || self.is_private_to_type_checker(),
        }
    }

    fn finds_exports(&self) -> bool {
        let is_imported =
            |module: &String| self.file.survey.uses.iter().any(|it| it.how == How::Module && it.name == *module);
        self.file.table().export_finders.iter().any(is_imported)
    }

    /// As the name of a function in `#[serde(default = "port")]`.
    fn is_in_attribute(&self) -> bool {
        let line = self.file.survey.lines.span(self.file.line(self.mention.at));
        let before = self.file.survey.text[line.start..self.mention.at].trim_start();
        before.starts_with('#') || (before.contains("= \"") && !before.starts_with("let "))
    }

    /// A tag mentions `React`, at no place, in case that the compiler calls it.
    fn is_needless_factory(&self) -> bool {
        let is_implied = self.mention.at == 0 && self.item.kind == Kind::Import;
        is_implied && self.file.imports().refuses_unused_factory(self.view.project, &self.file.path)
    }
}
