//! Variables that are given values which nothing reads.

use super::{File, Item, View};
use crate::syntax::stores::{Value, store_at};
use crate::syntax::survey::{Access, How, Kind, Level, Span, Use, Visibility};
use crate::syntax::surveyor::words;
use crate::syntax::tree::Tree;

/// Values of these types hold no object, so a field cannot be there to keep one from being collected.
const SCALARS: [&str; 9] = ["boolean", "byte", "char", "short", "int", "long", "float", "double", "String"];

/// What removing some stores takes on trust.
#[derive(Clone, Copy, PartialEq)]
pub enum Reliance {
    None,
    /// That reading a property does nothing else. Tests must have run it.
    PlainProperties,
}

impl View<'_> {
    pub fn is_never_read(&self, item: Item) -> bool {
        let file = item.file;
        if item.binding != item.index || !matches!(item.kind, Kind::Variable | Kind::Parameter) {
            return false;
        }
        if item.level == Level::Local {
            return item.is_unread && !self.may_be_listed(item);
        }
        // Fields of other languages are written where an object is made.
        let is_private = item.visibility <= Visibility::Package && !file.table().has_exact_types && !item.effect;
        if !is_private || !file.uses_of(&item.name).iter().any(|it| it.access == Access::Write) {
            return false;
        }
        self.is_inert(item)
            && self.users(item).all(|it| it.file.path == file.path && it.mention.access == Access::Write)
    }

    /// Whether the function of a local variable can read it without its name, as through `locals()` or `eval`.
    pub fn may_be_listed(&self, local: Item) -> bool {
        local.file.uses_of("").iter().any(|it| {
            it.how == How::Prefix(Level::Local) && local.owner().is_none_or(|owner| owner.extent.contains(&it.at))
        })
    }

    /// Whether the code at `span` may read a property for what its getter does. The type of another object is unknown,
    /// so there only the getters count that may change their own.
    pub fn may_run_getter(&self, file: &File, span: &Span) -> bool {
        let code = &file.survey.text[span.clone()];
        let is_on_self = words(code).any(|(_, word)| file.table().is_self(word));
        let mut members = words(code).filter(|(at, _)| code[..*at].trim_end().ends_with('.'));
        members.any(|(_, name)| self.getters(file, name).any(|getter| is_on_self || may_change_its_object(getter)))
    }

    /// The properties of this name that run code, in the language of `file`.
    pub fn getters(&self, file: &File, name: &str) -> impl Iterator<Item = Item<'_>> {
        let is_getter = |it: &Item| match it.kind {
            Kind::Function => !it.marks.is_empty() || it.file.survey.text[..it.at].ends_with("get "),
            // As `size = property(read_size)`.
            Kind::Variable => it.file.survey.text[it.extent.clone()].contains("property("),
            _ => false,
        };
        let family = file.family().filter(|it| !it.semantics().is_static());
        let members = self.definitions(name).iter().copied().filter(|it| it.level == Level::Member);
        members.filter(move |it| it.file.family() == family).filter(is_getter)
    }

    /// Whether an export is used, but by no other file.
    pub fn is_used_only_at_home(&self, item: Item) -> bool {
        let mut users = self
            .users(item)
            .filter(|it| !std::ptr::eq(it.file, item.file) || !item.extent.contains(&it.mention.at))
            .peekable();
        users.peek().is_some() && users.all(|it| it.file.path == item.file.path) && self.implicit_use(item).is_none()
    }
}

/// Whether it writes anything, or calls a method of its own object.
fn may_change_its_object(getter: Item) -> bool {
    // The code of `size = property(read_size)` is elsewhere, so it may do anything.
    if getter.kind == Kind::Variable {
        return true;
    }
    let table = getter.file.table();
    let changes = |mention: &Use| match &mention.how {
        How::Member { of, .. } if mention.access == Access::Call => of.split('.').any(|part| table.is_self(part)),
        _ => mention.access == Access::Write,
    };
    getter.file.survey.uses.iter().any(|mention| getter.extent.contains(&mention.at) && changes(mention))
}

/// The statements that declare and write a variable which is never read. `None` if one of them does more.
pub fn removable(item: Item, tree: &Tree) -> Option<(Vec<Span>, Reliance)> {
    let (file, survey) = (item.file, item.file.in_full());
    let mut spans = Vec::new();
    let mut places: Vec<_> = match item.level {
        Level::Local => {
            let declarations = file.items().skip(item.index).filter(|it| it.binding == item.binding).map(|it| it.at);
            let writes = survey.uses.iter().filter(|it| it.how == How::Name(Some(item.binding))).map(|it| it.at);
            declarations.chain(writes).collect()
        }
        Level::Module | Level::Member => {
            if file.items().any(|it| it.group == item.group && it.index != item.index) {
                return None;
            }
            spans.push(item.group.clone());
            let is_ours = |how: &How| !matches!(how, How::Name(Some(other)) if *other != item.binding);
            let mentions = survey.uses.iter().filter(|it| it.name == item.name && !item.extent.contains(&it.at));
            let has_namesake =
                file.items().any(|it| it.name == item.name && it.level != Level::Local && it.index != item.index);
            Some(mentions.filter(|it| is_ours(&it.how)).map(|it| it.at).collect()).filter(|_| !has_namesake)?
        }
    };
    places.sort_unstable();
    places.dedup();
    let semantics = file.language?.semantics();
    let may_hold_object = item.level == Level::Member
        && semantics.is_static()
        && item.declared_type.as_ref().is_none_or(|it| !SCALARS.contains(&it.as_str()));
    let mut reliance = Reliance::None;
    for at in places {
        let store = store_at(tree, at)?;
        match store.value {
            Value::Literal => {}
            // A move decides when a value is dropped.
            Value::Plain | Value::Property if semantics.drops_values || may_hold_object => return None,
            Value::Plain | Value::Property
                if semantics.has_finalisers && may_outlive_source(file, &store.statement, at) =>
            {
                return None;
            }
            Value::Plain => {}
            Value::Property => reliance = Reliance::PlainProperties,
        }
        spans.push(store.statement);
    }
    Some((spans, reliance))
}

/// Whether a statement that stores to the name at `target` reads a variable that is set again or deleted. The store may
/// then be all that keeps the old value alive.
fn may_outlive_source(file: &File, statement: &Span, target: usize) -> bool {
    let survey = file.in_full();
    let sources = survey.uses.iter().filter(|it| statement.contains(&it.at) && it.at != target);
    sources.into_iter().any(|source| {
        let How::Name(Some(binding)) = source.how else { return false };
        let is_set = |it: &Use| {
            it.how == source.how
                && (it.access == Access::Write || survey.text[..it.at].ends_with("del "))
                && it.at > target
        };
        survey.uses.iter().any(is_set) || survey.definitions.iter().any(|it| it.binding == binding && it.at > target)
    })
}
