//! Whether a use that matches a definition by its name alone is as good as certain. Only a certain use dangles.

use serde::Serialize;

use super::Item;
use super::resolve::{Meaning, Resolver, Spot};
use super::targets::Sight;
use crate::syntax::survey::{Access, How, Kind, Level, Visibility};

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

impl Doubt {
    fn unless(self, is_settled: bool) -> Option<Doubt> {
        if is_settled { None } else { Some(self) }
    }
}

/// A name such as `read` or `ReadDir`, which any library may have too; not `_read`, `#read` or `read_next_row`.
fn is_plain_word(name: &str) -> bool {
    name.chars().all(char::is_alphanumeric)
}

impl Sight<'_> {
    pub fn doubt(&self) -> Option<Doubt> {
        let Sight { file, mention, item, .. } = *self;
        match &mention.how {
            How::Text(_) | How::Member { .. } if self.is_private_to_type_checker() => {
                Doubt::Receiver.unless(mention.access == Access::Untyped)
            }
            How::Text(_) if item.visibility >= Visibility::Internal || item.kind == Kind::Import => Some(Doubt::Text),
            // As `-delete` in a Makefile.
            How::Text(of) if of.is_empty() && file.language.is_none() && is_plain_word(&item.name) && !item.ambient => {
                Some(Doubt::Text)
            }
            How::Text(of) if !of.is_empty() && item.level == Level::Module => Some(Doubt::Text),
            How::Text(_) => {
                Doubt::Namesake.unless(self.is_unique() || (self.is_at_home() && item.level == Level::Module))
            }
            How::Unparsed => Doubt::Text.unless(item.kind != Kind::Import || self.is_at_home()),
            How::Prefix(_) => Doubt::ComputedName.unless(self.is_at_home() && !mention.name.is_empty()),
            How::Stem => Some(Doubt::ComputedName),
            How::Macro if item.level == Level::Module => {
                Doubt::Macro.unless(!item.file.table().has_macros || self.is_expanded_at_home())
            }
            How::Macro | How::Argument => Some(Doubt::Macro),
            How::Member { .. } if item.level == Level::Member => Doubt::Receiver.unless(self.is_likely_member()),
            How::Member { .. } if item.file.table().is_private_name(&item.name) => Doubt::Receiver.unless(
                item.kind != Kind::Import && self.view.definitions(&item.name).iter().all(|it| self.is_it(*it)),
            ),
            // Where the files of the modules above it are not loaded, the end of a path has to do.
            How::Member { of, path: true } | How::Import(of)
                if item.file.table().declares_modules && item.level == Level::Module =>
            {
                let is_in_crate =
                    item.file.imports().sees_internal(self.view.project, item.file.as_module(), file.as_module());
                Doubt::Indirect.unless(
                    is_in_crate
                        && item.owner.is_none()
                        && self.view.names_module(file, of, item.file)
                        && self.is_only_one_there(of),
                )
            }
            How::Name(_) if item.level == Level::Member => Some(Doubt::Namesake),
            _ => Some(Doubt::Indirect),
        }
    }

    /// Whether `other` is the definition, in any version of its file.
    fn is_it(&self, other: Item) -> bool {
        other.file.path == self.item.file.path
            && other.owner().map(|it| &it.get().name) == self.item.owner().map(|it| &it.get().name)
    }

    fn is_unique(&self) -> bool {
        let mut others = self.view.definitions(&self.item.name).iter().filter(|it| !self.is_it(**it));
        others.all(|it| it.level != self.item.level)
    }

    fn is_only_one_there(&self, module: &str) -> bool {
        let mut others = self.view.definitions(&self.item.name).iter();
        others.all(|it| {
            it.level != Level::Module
                || !self.view.names_module(self.file, module, it.file)
                || std::ptr::eq(it.get(), self.item.get())
        })
    }

    /// Whether the file of the definition calls the macro that holds the use.
    fn is_expanded_at_home(&self) -> bool {
        let holder = self.file.survey.lineage(self.mention.within).next().filter(|_| !self.is_at_home());
        holder.is_some_and(|it| self.item.file.uses_of(&it.name).iter().any(|it| it.access == Access::Call))
    }

    fn is_likely_member(&self) -> bool {
        let Sight { view, file, mention, item } = *self;
        let (table, How::Member { of, .. }) = (item.file.table(), &mention.how) else { return false };
        let receivers = Resolver::new(view, None).value(Spot::of_use(file, mention), mention.receiver);
        let has_own_name = item.name.starts_with(|first| table.private_starts.contains(first));
        let is_foreign = receivers.iter().any(|it| matches!(it, Meaning::Foreign(_)));
        if !self.is_unique() || (is_foreign && !(has_own_name && table.has_static_types)) {
            return false;
        }
        // In a file that never names our type, `x.is_empty()` is as likely a library's.
        let knows_our_type = self.is_at_home() || item.owner().is_some_and(|it| !file.uses_of(&it.name).is_empty());
        // So is `a.b.is_empty()`. Where types are checked, the compiler settles it.
        let is_variable = !of.is_empty() && !of.contains('.');
        let is_left_to_compiler = table.has_static_types && item.visibility == Visibility::Internal;
        has_own_name
            || (table.is_self(of) && table.has_inheritance)
            || (knows_our_type && !is_left_to_compiler && !of.is_empty() && (is_variable || !table.has_exact_types))
    }
}
