//! Whether a mention means a method or a field of one type.

use super::{Doubt, Match, Question};
use crate::base::paths::last_segment;
use crate::graph::index::Item;
use crate::graph::index::receivers::Receiver;
use crate::syntax::survey::{Definition, How, Kind, Level, Visibility};

/// A name such as `read` or `ReadDir`, which any library may have too; not `_read`, `#read` or `read_next_row`.
fn is_plain_word(name: &str) -> bool {
    name.chars().all(char::is_alphanumeric)
}

impl Question<'_, '_> {
    pub(super) fn for_member(&self) -> Match {
        let Question { item, file, mention, .. } = *self;
        let table = item.file.table();
        match &mention.how {
            // Without a call, `row.len` can only be a field.
            How::Member { path: false, .. } if table.has_macros && item.kind == Kind::Function && !self.is_called() => {
                Match::No
            }
            // Such names are common, and a word in a string is seldom meant as one.
            How::Text(_) if item.visibility == Visibility::Internal => Match::Possible(Doubt::Text),
            How::Name(_) if table.members_in_scope => Doubt::Namesake.unless(self.is_at_home() || self.is_unique()),
            // After `use Shape::*`.
            How::Name(_) | How::Import(_) if item.is_loose && table.has_macros => Match::Possible(Doubt::Indirect),
            // Python's class body sees its own names.
            How::Name(_) => {
                let is_in_class =
                    mention.within.is_some_and(|it| file.survey.definitions[it].name == self.owner_name());
                let was_bound = self.is_at_home() && is_in_class && !self.is_same_version();
                Match::certain_if(table.class_body_is_scope && was_bound)
            }
            How::Import(module) => Match::certain_if(last_segment(module) == self.owner_name()),
            How::Member { of, .. }
                if table.is_self(of)
                    && let Some(class) = self.class_around() =>
            {
                self.on_self(class)
            }
            How::Member { of, .. } if !of.is_empty() && last_segment(of) == self.owner_name() => {
                let inherits_nothing = item.owner().is_some_and(|owner| owner.bases.is_empty());
                Doubt::Namesake.unless(inherits_nothing || self.is_unique())
            }
            How::Member { of, path: true } if !of.is_empty() => self.on_other_type(last_segment(of)),
            How::Member { .. } => self.on_value(),
            // As `-delete` in a Makefile.
            How::Text(of) if of.is_empty() && file.language.is_none() && is_plain_word(&item.name) => {
                Match::Possible(Doubt::Text)
            }
            How::Text(_) => Doubt::Namesake.unless(self.is_unique()),
            How::Macro | How::Argument => Match::Possible(Doubt::Macro),
            _ => Match::No,
        }
    }

    /// By its text, which also holds in a macro's arguments.
    fn is_called(&self) -> bool {
        let rest = self.file.survey.text.get(self.mention.at + self.mention.name.len()..).unwrap_or_default();
        ["(", "::", "$"].iter().any(|start| rest.trim_start().starts_with(start))
    }

    fn owner_name(&self) -> &str {
        self.item.owner().map_or("", |owner| &owner.get().name)
    }

    fn class_around(&self) -> Option<&Definition> {
        self.file.survey.lineage(self.mention.within).find(|it| matches!(it.kind, Kind::Type | Kind::Extension))
    }

    fn is_namesake(&self, other: &Item) -> bool {
        let is_our_type = |owner: Item| owner.name == self.owner_name() && owner.file.path == self.item.file.path;
        other.level == Level::Member && !other.owner().is_some_and(is_our_type)
    }

    /// Whether no other type of the project has a member of this name.
    fn is_unique(&self) -> bool {
        !self.view.definitions(&self.item.name).iter().any(|other| self.is_namesake(other))
    }

    /// For `self.name` in a method of `class`.
    fn on_self(&self, class: &Definition) -> Match {
        let has_inheritance = self.item.file.table().has_inheritance;
        let is_its_own = |it: &Item| self.is_namesake(it) && it.owner().is_some_and(|owner| owner.name == class.name);
        if self.view.definitions_in(self.file, &self.item.name).iter().any(is_its_own) {
            // Either method may override the other.
            let has_bases = !class.bases.is_empty() || self.item.owner().is_some_and(|owner| !owner.bases.is_empty());
            return Doubt::Namesake.only_if(has_inheritance && has_bases);
        }
        if class.name == self.owner_name() {
            return Doubt::Namesake.unless((self.is_at_home() && class.bases.is_empty()) || self.is_unique());
        }
        Doubt::Namesake.unless(has_inheritance && self.is_unique())
    }

    /// For `Other::name`. That may be an alias of our type, or its import under another name.
    fn on_other_type(&self, name: &str) -> Match {
        let renames = |it: &Item| it.import.as_ref().is_some_and(|import| import.name.as_deref() != Some(name));
        let may_be_ours = self.view.definitions(name).iter().any(|it| it.kind == Kind::Type || renames(it))
            || self.view.variable_before(self.file, name, self.mention).iter().any(renames);
        Doubt::Receiver.only_if(may_be_ours)
    }

    fn on_value(&self) -> Match {
        let Question { view, item, file, mention } = *self;
        match view.receiver(file, mention) {
            Receiver::ExternalModule => Match::No,
            Receiver::Foreign => Match::Possible(Doubt::Receiver),
            // A module of ours may hand out an object, and any other has names of its own.
            Receiver::Module => Doubt::Receiver.unless(!is_plain_word(&item.name) && self.is_unique()),
            Receiver::Own(name) if name == self.owner_name() => Doubt::Namesake.unless(self.is_unique()),
            Receiver::Own(name) if self.has_its_own(name) => Match::No,
            Receiver::Own(_) | Receiver::Unknown => {
                // In a file that never names our type, `x.is_empty()` is as likely a library's.
                let knows_our_type = self.is_at_home() || !file.uses_of(self.owner_name()).is_empty();
                // So is `a.b.is_empty()`. Where types are exact, the compiler settles it.
                let is_variable = matches!(&mention.how, How::Member { of, .. } if !of.is_empty() && !of.contains('.'));
                let table = item.file.table();
                let is_likely_ours = item.name.starts_with(|first| table.private_starts.contains(first))
                    || (knows_our_type && (is_variable || !table.has_exact_types) && !self.is_left_to_compiler());
                Doubt::Receiver.unless(is_likely_ours && self.is_unique())
            }
        }
    }

    /// An exported method with a plain name may as well be a library's.
    fn is_left_to_compiler(&self) -> bool {
        self.item.visibility == Visibility::Internal
            && self.item.file.table().has_static_types
            && is_plain_word(&self.item.name)
    }

    /// Whether the type `name` has a member of this name itself, and no other type can stand in for it.
    fn has_its_own(&self, name: &str) -> bool {
        // An interface's methods have an effect: they are demanded of other types.
        let is_its_own =
            |it: &Item| it.owner().is_some_and(|owner| owner.name == name) && (!it.effect || it.is_instance_field);
        self.item.file.table().has_exact_types
            && self.view.definitions(name).iter().filter(|it| it.kind == Kind::Type).count() == 1
            && !self.view.derived.contains_key(name)
            && self.view.definitions(&self.item.name).iter().any(is_its_own)
    }
}
