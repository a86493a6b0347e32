//! Whether one mention of a name means one definition of it.

mod member;
#[cfg(test)]
mod tests;
mod top_level;

use serde::Serialize;

use super::{File, Item, View, module_name};
use crate::base::paths::{extension, folder};
use crate::syntax::survey::{Access, How, Kind, Level, Use, Visibility};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    No,
    /// It keeps the definition from being dead, but does not dangle.
    Possible(Doubt),
    Certain,
}

/// Why a use may mean something else.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Doubt {
    /// Another definition of the name would serve as well.
    Namesake,
    /// The object before the dot may be of another type.
    Receiver,
    /// The name is put together at run time.
    ComputedName,
    /// It comes through an import or a re-export that is not followed.
    Indirect,
    /// It stands in a macro.
    Macro,
    /// It is a word in a string, or in a file that does not parse.
    Text,
}

impl Match {
    fn certain_if(is_meant: bool) -> Match {
        if is_meant { Match::Certain } else { Match::No }
    }
}

impl Doubt {
    /// The use is possible, and certain if `is_settled`.
    fn unless(self, is_settled: bool) -> Match {
        if is_settled { Match::Certain } else { Match::Possible(self) }
    }

    /// The use is at most possible.
    fn only_if(self, is_possible: bool) -> Match {
        if is_possible { Match::Possible(self) } else { Match::No }
    }
}

/// The question whether `mention`, in `file`, means `item`.
#[derive(Clone, Copy)]
struct Question<'q, 'a> {
    view: &'q View<'a>,
    /// It may be from another version of a file of the view.
    item: Item<'q>,
    file: &'q File,
    mention: &'q Use,
}

impl View<'_> {
    pub(super) fn refers_to(&self, file: &File, mention: &Use, item: Item) -> Match {
        Question { view: self, item, file, mention }.answer()
    }
}

impl Question<'_, '_> {
    fn is_at_home(&self) -> bool {
        self.file.path == self.item.file.path
    }

    /// False where the mention is in the file as a change leaves it, and the definition is from before.
    fn is_same_version(&self) -> bool {
        std::ptr::eq(self.file, self.item.file)
    }

    fn is_by_string(&self) -> bool {
        matches!(self.mention.how, How::Text(_) | How::Prefix(_))
    }

    /// Whether the file is in no language, but of a kind that names code: a template, a manifest.
    fn is_in_data_file(&self) -> bool {
        let (table, kind) = (self.item.file.table(), extension(&self.file.path));
        let is_built = table.is_built_beside(kind) && folder(&self.file.path) == folder(&self.item.file.path);
        // A template of any kind can call a method, and any settings can name a class.
        let is_exported = self.item.visibility == Visibility::Internal
            && (self.item.level == Level::Member || self.item.file.table().reflective || self.file.is_page());
        // It can also hold a handler that calls a script's global.
        let is_open_to_all = is_exported || (self.item.ambient && !self.item.file.table().global_objects.is_empty());
        self.file.language.is_none() && (is_open_to_all || is_built || table.is_named_in(kind))
    }

    /// Whether the mention is in code that no parser reads, such as a notebook's, and that names the definition's module.
    fn is_in_embedded_code(&self) -> bool {
        let is_embedded = self.item.file.table().embedded_in.iter().any(|kind| kind == extension(&self.file.path));
        is_embedded && self.item.level != Level::Local && !self.file.uses_of(module_name(self.item.file)).is_empty()
    }

    /// Whether the mention is in a related language, such as Kotlin, and is no whole string that reflection could use.
    fn is_bound_by_privacy(&self) -> bool {
        let (text, at) = (&self.file.survey.text, self.mention.at);
        let is_related = self.item.file.table().related.iter().any(|kind| kind == extension(&self.file.path));
        is_related && !text[at..].contains(&format!("{}\"", self.mention.name))
    }

    /// Settings and layouts can bind an object's private fields by their bare names, but not those of a class.
    fn is_stray_word(&self) -> bool {
        let Question { item, file, mention, .. } = *self;
        let is_static_field =
            item.file.table().members_in_scope && item.kind == Kind::Variable && !item.is_instance_field;
        let names_class = item.owner().is_some_and(|class| file.survey.text.contains(&class.name));
        is_static_field && file.language.is_none() && matches!(mention.how, How::Text(_)) && !names_class
    }

    fn sees_internal(&self) -> bool {
        self.item.file.imports().sees_internal(self.view.project, self.item.file.as_module(), self.file.as_module())
    }

    /// Whether the language lets the file use the definition at all.
    fn is_in_sight(&self) -> bool {
        let table = self.item.file.table();
        if self.is_at_home() {
            return true;
        }
        if self.file.family() != self.item.file.family() && !self.is_in_data_file() {
            return false;
        }
        if self.item.visibility == Visibility::File && (self.is_bound_by_privacy() || self.is_stray_word()) {
            return false;
        }
        if self.is_by_string() && table.reflective {
            return true;
        }
        match self.item.visibility {
            // A macro's names are looked up where it is used.
            _ if table.has_macros && self.mention.how == How::Macro => self.sees_internal(),
            Visibility::File => false,
            Visibility::Package => self.view.sees_private(self.item.file, self.file),
            Visibility::Project => self.sees_internal(),
            Visibility::Internal | Visibility::Public => true,
        }
    }

    /// A string reaches only what can be looked up at run time.
    fn is_open_to_strings(&self) -> bool {
        let table = self.item.file.table();
        self.is_at_home()
            || self.is_in_data_file()
            || table.reflective
            || (self.item.ambient && !table.global_objects.is_empty())
            || self.item.visibility >= Visibility::Internal
    }

    /// Whether it is a call with no arguments of a method that needs some, or the other way round.
    fn calls_other_overload(&self) -> bool {
        let Question { item, file, mention, .. } = *self;
        let is_call = mention.access == Access::Call && file.survey.parsed;
        if !item.file.table().members_in_scope || item.kind != Kind::Function || !is_call {
            return false;
        }
        let list = |file: &'_ File, at: usize| {
            let rest = file.survey.text[at + item.name.len()..].trim_start().strip_prefix('(')?;
            Some(rest[..rest.find(')')?].trim().to_owned()).filter(|list| !list.contains("/*") && !list.contains("//"))
        };
        let Some((parameters, arguments)) = list(item.file, item.at).zip(list(file, mention.at)) else { return false };
        parameters.is_empty() != arguments.is_empty() && !parameters.contains("...") && !parameters.contains('(')
    }

    fn answer(&self) -> Match {
        let Question { item, mention, .. } = *self;
        let table = item.file.table();
        if !self.is_in_sight() || self.calls_other_overload() {
            return Match::No;
        }
        match (&mention.how, item.level) {
            (How::Name(Some(binding)), _) => Match::certain_if(self.is_same_version() && *binding == item.binding),
            (How::Module | How::Path, _) => Match::No,
            // An import counts only if the code takes all names, as with `%run`.
            (How::Text(of), Level::Module) if self.is_in_embedded_code() && self.for_top_level() != Match::Certain => {
                let text = &self.file.survey.text;
                let takes_all = text.contains("%run") || text.contains("import *");
                Doubt::Text.only_if(item.kind != Kind::Import || takes_all || of == module_name(item.file))
            }
            (How::Unparsed, _) => Doubt::Text.unless(item.kind != Kind::Import || self.is_at_home()),
            (How::Prefix(level), _) if mention.name.is_empty() => Doubt::ComputedName.only_if(*level == item.level),
            (How::Name(None), Level::Local) => {
                Doubt::Namesake.unless(self.is_in_its_owner() && !self.is_same_version())
            }
            (_, Level::Local) => Match::No,
            (How::Stem, _) => {
                let joins = mention.name.ends_with('_') || item.name[mention.name.len()..].starts_with('_');
                Doubt::ComputedName.only_if(joins && table.reflective && item.kind == Kind::Function)
            }
            (How::Text(_) | How::Member { .. }, Level::Member) if self.is_private_to_type_checker() => {
                self.past_types()
            }
            _ if self.is_by_string() && !self.is_open_to_strings() => Match::No,
            (How::Prefix(_), _) => {
                let can_be_computed = table.reflective || (item.level == Level::Member && table.unmarked_overrides);
                if item.kind == Kind::Import || !can_be_computed {
                    return Match::No;
                }
                Doubt::ComputedName.unless(self.is_at_home())
            }
            (_, Level::Module) => self.for_top_level(),
            (_, Level::Member) => self.for_member(),
        }
    }

    /// Whether the mention stands in the function that held a local definition.
    fn is_in_its_owner(&self) -> bool {
        let owner = self.item.file.survey.qualified(self.item.owner);
        let place = self.file.survey.qualified(self.mention.within);
        let is_inside = place.strip_prefix(&owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        self.is_at_home() && (owner.is_empty() || is_inside)
    }

    /// TypeScript's `private`, seen from another file.
    fn is_private_to_type_checker(&self) -> bool {
        !self.is_at_home() && self.item.file.table().is_privacy_in_types && self.item.visibility == Visibility::Package
    }

    /// `(cart as any).total` and `cart["total"]` get past the type checker.
    fn past_types(&self) -> Match {
        if matches!(&self.mention.how, How::Member { of, .. } if self.item.file.table().is_self(of)) {
            return Match::No;
        }
        Doubt::Receiver.unless(self.mention.access == Access::Untyped)
    }
}
