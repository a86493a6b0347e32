//! Whether an exported method is there for an interface, in a language whose types do not say which they implement.
//!
//! The compiler refuses a change that takes a method from a type which is used as an interface. It cannot know of an
//! interface that is asked for at run time, nor of callers outside the project.

use super::{Item, View};
use crate::syntax::survey::{Kind, Level, Visibility};

impl View<'_> {
    /// What would silently miss `item`, although nothing names it.
    pub fn unseen_caller(&self, item: Item) -> Option<String> {
        let caller = item.called_by.clone().filter(|_| item.level != Level::Local)?;
        let interfaces = &item.file.table().asserted_interfaces;
        let Some(owner) = item.owner().filter(|owner| owner.kind == Kind::Extension && !interfaces.is_empty()) else {
            return Some(caller);
        };
        let is_named = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => item.name.starts_with(start),
            None => *pattern == item.name,
        };
        let has_method = |name: &String| {
            let is_sibling = |it: &Item| it.owner().is_some_and(|it| it.name == owner.name);
            is_named(name) || self.definitions(name).iter().any(is_sibling)
        };
        let fits = interfaces.iter().any(|methods| methods.iter().any(is_named) && methods.iter().all(has_method));
        (fits || (item.visibility != Visibility::Internal && self.is_handed_out(owner))).then_some(caller)
    }

    /// Whether a type that is not exported stands in a public definition, as what a constructor returns.
    fn is_handed_out(&self, owner: Item) -> bool {
        for file in self.ordered.iter().filter(|file| self.sees_private(owner.file, file)) {
            for mention in file.uses_of(&owner.name) {
                let mut holders = file.survey.lineage(mention.within);
                let is_own_method = holders.any(|it| it.kind == Kind::Extension && it.name == owner.name);
                let outermost = file.survey.lineage(mention.within).filter(|it| it.level != Level::Local).last();
                if !is_own_method && outermost.is_some_and(|it| it.visibility == Visibility::Public) {
                    return true;
                }
            }
        }
        false
    }
}
