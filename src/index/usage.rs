//! Whether a use of a name is a use of this definition of it.

use std::collections::HashMap;

use super::receivers::Receiver;
use super::{File, Item, View};
use crate::analysis::survey::{How, Kind, Level, Use, Visibility};
use crate::language::is_test_path;
use crate::language::references::Modules;
use crate::project::paths::{extension, folder, last_segment};

#[derive(Clone, Copy)]
pub struct User<'a> {
    pub file: &'a File,
    pub mention: &'a Use,
    /// If not, another definition would serve as well. It keeps code from being dead, but does not dangle.
    pub sure: bool,
}

const SURE: Option<bool> = Some(true);
const MAYBE: Option<bool> = Some(false);

/// A name such as `read` or `ReadDir`, which any library may have too; not `_read`, `#read` or `read_next_row`.
fn is_plain_word(name: &str) -> bool {
    name.chars().all(char::is_alphanumeric)
}

impl User<'_> {
    pub fn line(&self) -> u32 {
        self.file.line(self.mention.at)
    }

    pub fn source_line(&self) -> &str {
        self.file.survey.text[self.file.survey.lines.span(self.line())].trim()
    }
}

impl<'a> View<'a> {
    /// The uses of `item`, which may be from another version of a file of this view.
    pub fn users<'s>(&'s self, item: Item<'s>) -> impl Iterator<Item = User<'a>> + 's {
        self.mentions(item).filter_map(move |(file, mention)| self.user(item, file, mention))
    }

    /// The uses of any of `members`, which have one name. Each use is compared with few of them, as it can be certain
    /// only for a member of its own file, or of the type that it names.
    pub fn users_of_namesakes(&self, members: &[Item<'a>]) -> Vec<User<'a>> {
        let mut by_key: HashMap<&str, Vec<Item>> = HashMap::new();
        for &member in members {
            let owner = member.owner().map_or("", |owner| &owner.get().name);
            for key in [member.file.path.as_str(), owner] {
                by_key.entry(key).or_default().push(member);
            }
        }
        let Some(&widest) = members.iter().find(|it| it.visibility > Visibility::File).or(members.first()) else {
            return Vec::new();
        };
        let own = members.iter().flat_map(|it| it.file.uses_of(&it.name).iter().map(|mention| (it.file, mention)));
        let mut users = Vec::new();
        for (file, mention) in self.mentions(widest).chain(own) {
            let qualifier = match &mention.how {
                How::Member { of, .. } | How::Import(of) => last_segment(of),
                _ => "",
            };
            let likely = [file.path.as_str(), qualifier].into_iter().filter_map(|key| by_key.get(key)).flatten();
            let as_user = |member: &Item| self.user(*member, file, mention);
            let certain = likely.filter_map(as_user).find(|user| user.sure);
            users.extend(certain.or_else(|| members.iter().find_map(as_user)));
        }
        users
    }

    fn user(&self, item: Item, file: &'a File, mention: &'a Use) -> Option<User<'a>> {
        Some(User { file, mention, sure: self.relation(item, file, mention)? })
    }

    /// The places that spell the name of `item`, or a start of it.
    fn mentions<'s>(&'s self, item: Item<'s>) -> impl Iterator<Item = (&'a File, &'a Use)> + 's {
        let (name, home) = (item.get().name.as_str(), self.files.get(item.file.path.as_str()).copied());
        let reaches_out =
            item.level != Level::Local && (item.visibility > Visibility::File || item.file.table().reflective);
        let starts = name.char_indices().map(|(at, _)| &name[..at]);
        let named = move |word: &'s str| {
            let own = home.into_iter().flat_map(move |file| file.uses_of(word).iter().map(move |it| (file, it)));
            let others =
                self.outward.get(word).filter(|_| reaches_out && !word.is_empty()).into_iter().flatten().copied();
            own.chain(others.filter(move |(file, _)| file.path != item.file.path))
        };
        let is_prefix = |(_, it): &(&File, &Use)| matches!(it.how, How::Prefix(_) | How::Stem);
        named(name).filter(move |it| !is_prefix(it)).chain(starts.flat_map(named).filter(is_prefix))
    }

    /// The importers that could not do without it: a package lives on in its other files.
    pub fn dependants(&self, target: &File) -> impl Iterator<Item = User<'a>> + use<'a> {
        let is_sibling = |path: &str| {
            path != target.path
                && extension(path) == extension(&target.path)
                && folder(path) == folder(&target.path)
                && !is_test_path(path)
        };
        let lives_on = target.table().modules == Modules::Folders
            && self.project.starting_with(folder(&target.path)).any(is_sibling);
        self.importers(target).into_iter().filter(move |it| !lives_on || it.mention.how != How::Module)
    }

    fn relation(&self, item: Item, file: &File, it: &Use) -> Option<bool> {
        let (table, at_home) = (item.file.table(), file.path == item.file.path);
        let is_kin = file.family() == item.file.family();
        let is_foreign = file.language.is_none() && table.named_in.iter().any(|it| it == extension(&file.path));
        let by_string = matches!(it.how, How::Text(_) | How::Prefix(_));
        let in_sight = match item.visibility {
            // A macro is looked up where it is used.
            _ if it.how == How::Macro && table.modules == Modules::Tree => {
                self.crate_of(&item.file.path) == self.crate_of(&file.path)
            }
            Visibility::File => false,
            Visibility::Package => at_home || self.sees_private(item.file, file),
            Visibility::Project if table.modules == Modules::Tree => {
                self.crate_of(&item.file.path) == self.crate_of(&file.path)
            }
            _ => true,
        };
        if !(at_home || ((is_kin || is_foreign) && (in_sight || by_string && table.reflective))) {
            return None;
        }
        match (&it.how, item.level) {
            (How::Name(Some(binding)), _) => {
                (std::ptr::eq(file, item.file) && *binding == item.binding).then_some(true)
            }
            (How::Module | How::Path, _) => None,
            (How::Unparsed, _) => Some(item.kind != Kind::Import || at_home),
            (How::Prefix(level), _) if it.name.is_empty() => (*level == item.level).then_some(false),
            (How::Name(None), Level::Local) => {
                Some(self.shares_owner(item, file, it) && !std::ptr::eq(file, item.file))
            }
            (_, Level::Local) => None,
            (How::Stem, _) => {
                let joins = it.name.ends_with('_') || item.name[it.name.len()..].starts_with('_');
                MAYBE.filter(|_| joins && table.reflective && item.kind == Kind::Function)
            }
            (How::Text(_) | How::Member { .. }, Level::Member)
                if !at_home && table.modules == Modules::Paths && item.visibility == Visibility::Package =>
            {
                let before = file.survey.text[..it.at].trim_end_matches(['"', '\'', '.', ')', ',', ' ']);
                let has_own = matches!(&it.how, How::Member { of, .. } if table.is_self(of));
                (!has_own).then(|| before.ends_with("any") || (by_string && before.ends_with('[')))
            }
            // A plain string reaches only what can be looked up at run time.
            _ if by_string
                && !(at_home
                    || is_foreign
                    || table.reflective
                    || item.ambient && table.modules == Modules::Paths
                    || item.visibility >= Visibility::Internal) =>
            {
                None
            }
            (How::Prefix(_), _) => (item.kind != Kind::Import
                && (table.reflective || item.level == Level::Member && table.unmarked_overrides))
                .then_some(at_home),
            (_, Level::Module) => self.module_relation(item, file, it),
            (_, Level::Member) => self.member_relation(item, file, it),
        }
    }

    fn crate_of<'p>(&self, path: &'p str) -> Option<&'p str> {
        path.rmatch_indices('/')
            .map(|(at, _)| &path[..=at])
            .find(|folder| self.project.exists(&format!("{folder}Cargo.toml")))
    }

    fn shares_owner(&self, item: Item, file: &File, it: &Use) -> bool {
        let (owner, place) = (item.file.survey.qualified(item.owner), file.survey.qualified(it.within));
        file.path == item.file.path
            && (owner.is_empty()
                || place.strip_prefix(&owner).is_some_and(|rest| rest.is_empty() || rest.starts_with('.')))
    }

    /// For a use in a macro's rules. Macros call each other, so any call of one that is ours may lead here.
    fn macro_relation(&self, item: Item, file: &File, it: &Use) -> Option<bool> {
        let is_macro = |name: &str| self.definitions(name).iter().any(|it| it.ambient);
        let calls = |it: &Use| {
            matches!(it.how, How::Name(_))
                && item.file.survey.text[it.at + it.name.len()..].starts_with('!')
                && is_macro(&it.name)
        };
        let is_called =
            file.survey.lineage(it.within).next().is_some_and(|it| item.file.uses_of(&it.name).iter().any(calls));
        (item.visibility > Visibility::Package || item.file.survey.uses.iter().any(calls)).then_some(is_called)
    }

    /// For a bare name in a file with glob imports.
    fn glob_relation(&self, item: Item, file: &File) -> Option<bool> {
        let mut globs = file.survey.definitions.iter().filter(|it| it.name == "*").filter_map(|it| it.import.as_ref());
        let is_hidden = item.file.table().modules == Modules::Dotted && item.name.starts_with('_');
        Some(globs.any(|glob| self.leads_to(file, &glob.module, item.file))).filter(|_| !is_hidden)
    }

    /// Whether no other file defines its name, at any level that `counts`.
    fn is_only_ours(&self, item: Item, counts: fn(Level) -> bool) -> bool {
        self.definitions(&item.name)
            .iter()
            .all(|it| it.kind == Kind::Import || !counts(it.level) || it.file.path == item.file.path)
    }

    fn module_relation(&self, item: Item, file: &File, it: &Use) -> Option<bool> {
        let (table, at_home) = (item.file.table(), file.path == item.file.path);
        let (is_import, is_public) = (item.kind == Kind::Import, item.visibility >= Visibility::Internal);
        let is_module = |of: &str| {
            self.names_module(file, of, item.file) || item.owner().is_some_and(|inline| inline.name == last_segment(of))
        };
        let has_namesake = |level| {
            self.definitions(&item.name)
                .iter()
                .any(|it| it.level == level && (level == Level::Member || it.file.path != item.file.path))
        };
        // Through a re-export, which is not followed. Where only this index protects a name, it takes no chances.
        let is_ours = || item.visibility == Visibility::Internal && self.is_only_ours(item, |_| true);
        let indirectly = (is_public || table.modules == Modules::Tree && !is_import).then(is_ours);
        match &it.how {
            How::Name(_) if at_home => SURE,
            How::Name(_)
                if item.ambient && (table.modules != Modules::Folders || self.sees_private(item.file, file)) =>
            {
                // Files that are built for different platforms define the same names.
                let is_variant = |it: &Item| it.ambient && it.level == Level::Module && it.file.path != item.file.path;
                let mut variants = self.definitions(&item.name).iter().filter(|it| is_variant(it));
                Some(table.modules != Modules::Folders || !variants.any(|it| self.sees_private(it.file, file)))
            }
            How::Name(_) if file.has_glob => self.glob_relation(item, file),
            How::Import(module)
                if self.leads_to(file, module, item.file) || item.owner().is_some() && is_module(module) =>
            {
                SURE
            }
            How::Import(of) | How::Member { of, path: true } if self.is_standard(file, of) => None,
            // A build may install the package under another name, and only we define this private one.
            How::Import(_) if table.modules == Modules::Dotted && !is_import && item.name.starts_with('_') => {
                MAYBE.filter(|_| self.is_only_ours(item, |level| level == Level::Module))
            }
            How::Import(_) => indirectly,
            How::Member { of, .. } if table.modules == Modules::Paths && item.ambient => {
                matches!(of.as_str(), "window" | "globalThis" | "self").then_some(true)
            }
            How::Member { .. } if item.visibility == Visibility::File => None,
            How::Member { of, path } if (*path || table.modules != Modules::Tree) && is_module(of) => SURE,
            How::Member { .. } if matches!(self.receiver(file, it), Receiver::ExternalModule) => None,
            How::Member { .. } if table.modules == Modules::Folders => MAYBE.filter(|_| is_public),
            How::Member { path: true, .. } => indirectly,
            // A module is a value like any other, so this may be ours.
            How::Member { of, .. }
                if table.modules == Modules::Dotted
                    && !is_import
                    && !table.is_self(of)
                    && !self.is_import(file, of) =>
            {
                Some(item.name.starts_with('_') && !has_namesake(Level::Member))
            }
            How::Member { .. } => indirectly.filter(|_| is_public),
            How::Text(of) if is_module(of) && item.visibility > Visibility::File => SURE,
            How::Text(of) if of.is_empty() && !is_import => Some(at_home || !has_namesake(Level::Module)),
            How::Text(_) => indirectly.filter(|_| is_public),
            How::Macro if at_home => Some(table.modules != Modules::Tree),
            How::Macro if table.modules == Modules::Tree => self.macro_relation(item, file, it),
            _ => None,
        }
    }

    /// Whether a path leads into the language's standard library.
    fn is_standard(&self, file: &File, path: &str) -> bool {
        let head = |path: &'_ str| path.split(':').next().unwrap_or_default().to_owned();
        let imports = self.definitions_in(file, &head(path)).iter().filter_map(|it| it.get().import.as_ref());
        imports.map(|it| head(&it.module)).chain([head(path)]).any(|head| file.table().standard_modules.contains(&head))
    }

    fn is_import(&self, file: &File, name: &str) -> bool {
        self.definitions_in(file, name).iter().any(|it| it.kind == Kind::Import)
    }

    /// Whether the type `name` has its own namesake of `member`, and no object of that type can be of `member`'s.
    fn has_only_own_member(&self, name: &str, member: Item) -> bool {
        let is_its_own = |it: &Item| it.owner().is_some_and(|owner| owner.name == name && !it.effect);
        // Where a subclass or a look-alike can stand in for a type, its name proves nothing.
        member.file.table().has_exact_types
            && !self.derived.contains_key(name)
            && self.definitions(&member.name).iter().any(is_its_own)
    }

    fn member_relation(&self, item: Item, file: &File, it: &Use) -> Option<bool> {
        let table = item.file.table();
        let owner = item.owner().map_or("", |owner| owner.get().name.as_str());
        let is_namesake = |it: &&Item| {
            it.level == Level::Member && it.owner().is_none_or(|it| it.name != owner || it.file.path != item.file.path)
        };
        let namesakes = || self.definitions(&item.name).iter().filter(is_namesake);
        let class = || file.survey.lineage(it.within).find(|it| matches!(it.kind, Kind::Type | Kind::Extension));
        // A method of another type may be overridden by ours, or override it.
        let may_be_related = || {
            table.modules != Modules::Tree
                && item.owner().into_iter().map(Item::get).chain(class()).any(|it| !it.bases.is_empty())
        };
        match &it.how {
            How::Name(_) if table.members_in_scope => Some(file.path == item.file.path || namesakes().next().is_none()),
            How::Name(_) => (table.modules == Modules::Dotted
                && file.path == item.file.path
                && it.within.is_some_and(|within| file.survey.definitions[within].name == owner)
                && !std::ptr::eq(file, item.file))
            .then_some(true),
            How::Import(module) => (last_segment(module) == owner).then_some(true),
            How::Member { of, .. }
                if table.is_self(of)
                    && let Some(class) = class() =>
            {
                let is_own = |it: &Item| is_namesake(&it) && it.owner().is_some_and(|it| it.name == class.name);
                let has_own = self.definitions_in(file, &item.name).iter().any(is_own);
                match () {
                    _ if has_own => may_be_related().then_some(false),
                    _ if class.name == owner => {
                        Some(file.path == item.file.path && class.bases.is_empty() || namesakes().next().is_none())
                    }
                    _ => Some(table.modules != Modules::Tree && namesakes().next().is_none()),
                }
            }
            How::Member { of, .. } if !of.is_empty() && last_segment(of) == owner => {
                Some(item.owner().is_some_and(|it| it.bases.is_empty()) || namesakes().next().is_none())
            }
            // Another type's, unless that is an alias, a parameter or an import under another name.
            How::Member { of, path: true } if !of.is_empty() => {
                let name = last_segment(of);
                let renames = |it: &Item| it.import.as_ref().is_some_and(|import| import.name.as_deref() != Some(name));
                let may_be_owner = self.definitions(name).iter().any(|it| it.kind == Kind::Type || renames(it))
                    || self.variable_before(file, name, it).iter().any(renames);
                MAYBE.filter(|_| may_be_owner)
            }
            How::Member { .. } => match self.receiver(file, it) {
                Receiver::ExternalModule => None,
                Receiver::Foreign => MAYBE,
                // A module of ours may hand out an object, and a module of another's has names of its own.
                Receiver::Module => Some(!is_plain_word(&item.name) && namesakes().next().is_none()),
                Receiver::Own(name) if name != owner && self.has_only_own_member(name, item) => None,
                Receiver::Own(name) if name == owner => Some(namesakes().next().is_none()),
                Receiver::Own(_) | Receiver::Unknown => {
                    // In a file that never names our type, `x.is_empty()` is as likely a library's.
                    let is_likely_ours = item.name.starts_with(|first| table.private_starts.contains(first))
                        || file.path == item.file.path
                        || !file.uses_of(owner).is_empty();
                    Some(is_likely_ours && namesakes().next().is_none())
                }
            },
            // As `-delete` in a Makefile.
            How::Text(of) if of.is_empty() && file.language.is_none() && is_plain_word(&item.name) => MAYBE,
            How::Text(_) => Some(namesakes().next().is_none()),
            _ => MAYBE.filter(|_| matches!(it.how, How::Macro | How::Argument)),
        }
    }
}
