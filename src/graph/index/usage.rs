//! The uses of a definition, across the files of a view.

use std::collections::HashMap;

use super::matching::{Doubt, Match};
use super::{File, Item, View};
use crate::base::paths::{extension, folder, last_segment};
use crate::syntax::survey::{How, Level, Use, Visibility};
use crate::syntax::tables::is_test_path;

#[derive(Clone, Copy)]
pub struct User<'a> {
    pub file: &'a File,
    pub mention: &'a Use,
    /// A doubtful use keeps code from being dead, but does not dangle.
    pub doubt: Option<Doubt>,
}

impl User<'_> {
    pub fn is_certain(&self) -> bool {
        self.doubt.is_none()
    }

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
            let certain = likely.filter_map(as_user).find(User::is_certain);
            users.extend(certain.or_else(|| members.iter().find_map(as_user)));
        }
        users
    }

    fn user(&self, item: Item, file: &'a File, mention: &'a Use) -> Option<User<'a>> {
        match self.refers_to(file, mention, item) {
            Match::No => None,
            Match::Possible(doubt) => Some(User { file, mention, doubt: Some(doubt) }),
            Match::Certain => Some(User { file, mention, doubt: None }),
        }
    }

    /// The places that spell the name of `item`, or a start of it.
    fn mentions<'s>(&'s self, item: Item<'s>) -> impl Iterator<Item = (&'a File, &'a Use)> + 's {
        let (name, home) = (item.get().name.as_str(), self.files.get(item.file.path.as_str()).copied());
        let reaches_out =
            item.level != Level::Local && (item.visibility > Visibility::File || item.file.table().reflective);
        let spelling = move |word: &'s str, home: Option<&'a File>, others: Option<&'s Vec<(&'a File, &'a Use)>>| {
            let own = home.into_iter().flat_map(move |file| file.uses_of(word).iter().map(move |it| (file, it)));
            let others = others.filter(|_| reaches_out && !word.is_empty()).into_iter().flatten().copied();
            own.chain(others.filter(move |(file, _)| file.path != item.file.path))
        };
        let whole = spelling(name, home, self.outward.get(name)).filter(|(_, it)| !it.is_prefix());
        let starts = name.char_indices().map(|(at, _)| &name[..at]);
        let home = home.filter(|file| file.has_prefix);
        let computed = starts.flat_map(move |start| spelling(start, home, self.prefixes.get(start)));
        whole.chain(computed.filter(|(_, it)| it.is_prefix()))
    }

    /// The importers that could not do without it: a package lives on in its other files.
    pub fn dependants(&self, target: &File) -> impl Iterator<Item = User<'a>> + use<'a> {
        let is_sibling = |path: &str| {
            path != target.path
                && extension(path) == extension(&target.path)
                && folder(path) == folder(&target.path)
                && !is_test_path(path)
        };
        let lives_on =
            target.table().packages_are_folders && self.project.starting_with(folder(&target.path)).any(is_sibling);
        self.importers(target).into_iter().filter(move |it| !lives_on || it.mention.how != How::Module)
    }
}
