//! What may call a public member of an application's type, although nothing names it.

use super::loading::{is_called_with_computed_name, mentions};
use super::{File, Item, View};
use crate::base::paths::last_segment;
use crate::project::imports::Resolution;
use crate::syntax::survey::{How, Kind, Level, Visibility};
use crate::syntax::tables::frameworks::{Framework, fits_any};

impl<'a> View<'a> {
    pub fn frameworks(&self, file: &File) -> impl Iterator<Item = &'a Framework> + use<'a> {
        let (project, settings) = (self.project, self.settings);
        let active = file.language.into_iter().flat_map(move |it| project.frameworks(&settings.frameworks, it));
        active.map(|active| &active.framework)
    }

    /// For a member that is exported, but only to the project.
    pub(super) fn unnamed_caller(&self, member: Item) -> Option<String> {
        let Some(owner) = member.owner().filter(|it| matches!(it.kind, Kind::Type | Kind::Extension)) else {
            return Some("it belongs to an anonymous type".to_owned());
        };
        if member.is_instance_field {
            return Some("a serialiser may read it".to_owned());
        }
        let calls_it =
            |it: &&Framework| member.visibility == Visibility::Internal && fits_any(&it.members, &member.name);
        if let Some(framework) = self.frameworks(member.file).find(calls_it) {
            return Some(format!("by the conventions of {}, it is called by its name", framework.name));
        }
        if let Some(mark) = self.unknown_decorator(owner) {
            return Some(format!("{mark}, and call its methods"));
        }
        if let Some(place) = self.member_lookup(owner) {
            return Some(format!("{place} looks members up by a computed name"));
        }
        let table = member.file.table();
        if !table.asserted_interfaces.is_empty() && self.imports_library(member.file) {
            return Some("it may be there for an interface of a library that its file imports".to_owned());
        }
        // Where no type says which methods a library needs, it takes those that it finds.
        let is_duck_typed = !table.has_static_types || !table.asserted_interfaces.is_empty();
        (is_duck_typed && member.kind == Kind::Function && self.is_handed_to_library(owner))
            .then(|| "a string names its type, or the project calls no method of it, so a library may".to_owned())
    }

    fn unknown_decorator(&self, owner: Item) -> Option<String> {
        let is_known = |mark: &&String| {
            let name = last_segment(mark.trim_start_matches('@').split('(').next().unwrap_or_default());
            self.frameworks(owner.file).any(|framework| fits_any(&framework.decorators, name))
        };
        let unknown: Vec<_> = owner.marks.iter().filter(|mark| !is_known(mark)).cloned().collect();
        owner.file.table().registrar(&unknown)
    }

    fn lookups(&self) -> impl Iterator<Item = (&'a File, usize)> {
        let in_file = |(number, file): (usize, &&File)| {
            let lookups = mentions(file, &file.reflection().member_lookups).filter(|_| !file.has_test_path);
            lookups.filter(|it| is_called_with_computed_name(file, it, 2)).map(|it| (number, it.at)).collect::<Vec<_>>()
        };
        let all = self.lookups.get_or_init(|| self.ordered.iter().enumerate().flat_map(in_file).collect());
        all.iter().map(|&(number, at)| (self.ordered[number], at))
    }

    /// Most such lookups are for plain data, so the code around one must show that it has the type at hand. In Go they
    /// are rare, and meant for any type.
    fn member_lookup(&self, owner: Item) -> Option<String> {
        let may_be_meant = |&(file, at): &(&File, usize)| {
            if file.family() != owner.file.family() {
                return false;
            }
            let is_near = |other: usize| {
                let line = &file.survey.text[file.survey.lines.span(file.line(at))];
                let is_on_field = file.table().self_names.iter().any(|own| line.contains(&format!("{own}.")));
                let mut around = file.items().filter(|it| it.level != Level::Local && it.extent.contains(&at));
                let scope = if is_on_field || file.table().has_static_types { around.next() } else { around.last() };
                scope.is_none_or(|scope| scope.extent.contains(&other))
            };
            let instances =
                file.items().filter(|it| it.declared_type.as_deref().map(last_segment) == Some(&owner.name));
            let mut names = std::iter::once(owner.name.as_str()).chain(instances.map(|it| it.get().name.as_str()));
            let is_at_home = file.path == owner.file.path;
            !file.table().asserted_interfaces.is_empty()
                || (is_at_home && owner.extent.contains(&at))
                || ((is_at_home || !file.uses_of(&owner.name).is_empty())
                    && names.any(|name| file.uses_of(name).iter().any(|it| is_near(it.at))))
        };
        self.lookups().find(may_be_meant).map(|(file, at)| file.place(at))
    }

    fn imports_library(&self, file: &File) -> bool {
        let is_library = |module: &str| module.split('/').next().is_some_and(|host| host.contains('.'));
        let mut modules = file.survey.uses.iter().filter(|it| it.how == How::Module && is_library(&it.name));
        modules.any(|it| *self.resolve(file, &it.name) == Resolution::External)
    }

    /// Whether the project names the type in a string, or uses none of its methods from outside it.
    fn is_handed_to_library(&self, owner: Item) -> bool {
        let mut mentions = self.outward.get(owner.name.as_str()).into_iter().flatten();
        if mentions.any(|(file, it)| matches!(&it.how, How::Text(of) if !of.is_empty()) && !file.has_test_path) {
            return true;
        }
        let is_ours = |it: &Item| it.owner().is_some_and(|it| it.name == owner.name);
        let mut members = owner.file.items().filter(|it| it.level == Level::Member).filter(is_ours);
        !members.any(|member| {
            let is_inside =
                |user: &super::User| user.file.path == owner.file.path && owner.extent.contains(&user.mention.at);
            !member.name.starts_with('_')
                && member.name != "constructor"
                && !self.users(member).all(|user| is_inside(&user))
        })
    }

    /// Whether a framework says which methods the base class `base` calls, and `name` is none of them.
    pub(super) fn is_unknown_to_base(&self, file: &File, base: &str, name: &str) -> bool {
        let known = self.frameworks(file).flat_map(|framework| &framework.bases);
        let mut known = known.filter(|known| fits_any(&known.names, last_segment(base))).peekable();
        known.peek().is_some() && known.all(|known| !fits_any(&known.calls, name))
    }
}
