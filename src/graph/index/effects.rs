//! Which definitions could go if nothing reached them. The others stay for as long as what holds them does.

use super::{File, Item, User, View};
use crate::syntax::survey::{Caller, Kind, Level, Visibility};
use crate::syntax::surveyor::is_word;
use crate::syntax::values::Value;

/// Whether a mention of a type is as in `*T`, `&T{}` or `new(T)`, or as in `it := T{}` ahead of `return &it`.
fn is_behind_pointer(user: &User) -> bool {
    let (before, after) = user.file.survey.text.split_at(user.mention.at);
    let before = before.trim_end_matches(|c| is_word(c) || c == '.');
    if before.ends_with(['*', '&']) || before.ends_with("new(") {
        return true;
    }
    let Some(declaration) = before.strip_suffix(" := ") else { return false };
    let variable = &declaration[declaration.trim_end_matches(is_word).len()..];
    let rest_of_function = after.split("\n}").next().unwrap_or(after);
    rest_of_function.contains(&format!("return &{variable}"))
}

impl<'a> View<'a> {
    /// Whether it stays although nothing reaches it.
    pub fn is_pinned(&self, item: Item) -> bool {
        match item.kind {
            Kind::Extension => self.subjects(item).is_empty(),
            _ => item.visibility == Visibility::Public || self.has_effect(item),
        }
    }

    /// Whether it could go if nothing named it.
    pub fn is_inert(&self, item: Item) -> bool {
        !self.is_pinned(item) && self.holds(item).next().is_none()
    }

    /// Whether outside code could use a member if it had the object, and only then.
    pub(super) fn is_open_to_outside(&self, member: Item) -> bool {
        // Reflection can reach what is private to a package too.
        let is_in_package = member.visibility == Visibility::Package && member.file.table().members_in_scope;
        member.holds_code()
            && !member.only_forwards
            && member.level == Level::Member
            && (member.visibility == Visibility::Internal || (is_in_package && self.settings.whole_program))
    }

    /// What an extension is only there for.
    pub(super) fn subjects<'i>(&'i self, extension: Item<'i>) -> Vec<Item<'i>> {
        let mut subjects = self.hierarchy().subjects(self, extension);
        if subjects.is_empty() && !extension.file.table().has_static_types {
            let own = self.definitions_in(extension.file, &extension.name).iter();
            subjects.extend(
                own.filter(|it| it.level == Level::Module && matches!(it.kind, Kind::Function | Kind::Variable)),
            );
        }
        subjects
    }

    pub fn has_effect(&self, item: Item) -> bool {
        if !item.effect || !self.settings.has_internal_code() {
            return item.effect;
        }
        if item.is_loose && self.settings.whole_program {
            return self.is_numbered(item) || self.is_laid_out(item) || self.may_be_compared(item);
        }
        let is_idle_default =
            item.is_default_export && item.kind == Kind::Function && item.visibility == Visibility::Internal;
        !is_idle_default && self.initialiser(item).is_none()
    }

    /// The function that makes the value of a top-level variable. That its call has an effect is a guess.
    pub(super) fn initialiser<'i>(&self, variable: Item<'i>) -> Option<&'i str> {
        let is_plain = variable.kind == Kind::Variable && variable.level == Level::Module && variable.name != "_";
        match variable.value {
            Value::Call(callee) if is_plain && variable.effect && self.settings.whole_program => {
                variable.file.survey.text.get(callee.span())
            }
            _ => None,
        }
    }

    /// Whether a Go method has a name that libraries ask a value for while the program runs.
    pub(super) fn fits_asserted_interface(&self, method: Item) -> bool {
        let is_named = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => method.name.starts_with(start),
            None => *pattern == method.name,
        };
        let has_method = |name: &String| {
            let owner = |it: &Item<'_>| it.owner().map(|it| it.name.clone());
            is_named(name) || self.definitions(name).iter().any(|it| owner(it) == owner(&method))
        };
        let mut interfaces = method.file.table().asserted_interfaces.iter();
        method.called_by == Some(Caller::Interface)
            && interfaces.any(|methods| methods.iter().any(is_named) && methods.iter().all(has_method))
    }

    /// Whether a cast may show the number of a variant, which the removal of one before it would change.
    fn is_numbered(&self, variant: Item) -> bool {
        let Some(owner) = variant.owner().filter(|it| it.is_enum) else { return false };
        let has_cast = |file: &File| {
            [" as u", " as i", " as _", "transmute", "discriminant"].iter().any(|it| file.survey.text.contains(it))
        };
        let is_last = !variant.file.survey.text[variant.extent.end..owner.extent.end].contains(is_word);
        !is_last && (has_cast(owner.file) || self.mentions(&owner.name).iter().any(|(file, _)| has_cast(file)))
    }

    /// Whether code may rely on the order or the size of the fields around `field`.
    fn is_laid_out(&self, field: Item) -> bool {
        let Some(owner) = field.owner().filter(|_| field.is_instance_field && field.file.table().compares_structs)
        else {
            return false;
        };
        let is_raw = ["unsafe", "C", "binary", "syscall", "unix", "windows", "reflect"]
            .iter()
            .any(|package| !field.file.uses_of(package).is_empty());
        let is_positional = |user: User| {
            let rest = &user.file.survey.text[user.mention.at + owner.name.len()..];
            let first = rest.strip_prefix('{').and_then(|it| it.split([',', '}']).next()).unwrap_or_default();
            !first.trim().is_empty() && !first.contains(':')
        };
        // An unused field of such a type is a message to a tool.
        let is_marker = field.declared_type.as_ref().is_some_and(|it| it.to_lowercase().contains("nocopy"))
            || ["[0]", "struct{}"].iter().any(|it| field.file.survey.text[field.extent.clone()].contains(it));
        is_raw || is_marker || owner.kind != Kind::Type || self.spellings_of(owner).any(is_positional)
    }

    /// Whether the value of `field` may tell one struct from another, as in `==` or as the key of a map.
    fn may_be_compared(&self, field: Item) -> bool {
        let Some(owner) = field.owner().filter(|_| field.is_instance_field) else { return false };
        if !field.file.table().compares_structs || self.spellings_of(field).next().is_none() {
            return false;
        }
        // Pointers to structs with no fields may all be equal.
        let has_one_field = field.file.items().filter(|it| it.owner == field.owner).count() == 1;
        has_one_field || !self.spellings_of(owner).all(|user| is_behind_pointer(&user))
    }

    /// The places in its package that spell its name. This needs no edges, which in turn depend on effects.
    fn spellings_of<'s>(&'s self, item: Item<'s>) -> impl Iterator<Item = User<'s>> {
        let own = item.file.uses_of(&item.name).iter().map(move |mention| (item.file, mention));
        let is_beside = move |(file, _): &(&File, _)| file.path != item.file.path && self.sees_private(item.file, file);
        let others = self.mentions(&item.name).iter().copied().filter(is_beside);
        own.chain(others).map(|(file, mention)| User { file, mention, doubt: None })
    }
}
