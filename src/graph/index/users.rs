//! What uses a definition: the edges that lead to it, and for one that a change removes, the uses that it leaves behind.

use rustc_hash::FxHashSet;

use super::links::Basis;
use super::resolve::Resolver;
use super::targets::{Sight, Targets};
use super::{Doubt, Edge, File, Hold, Item, Symbol, View};
use crate::syntax::survey::{How, Level, Use};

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
    /// The edges into `symbol`, and those into a node that stands for it among others, if `is_followed` accepts its edge.
    fn edges_into(&self, symbol: Symbol, is_followed: fn(&Edge) -> bool) -> impl Iterator<Item = &Edge> + use<'_, 'a> {
        let links = self.links();
        let direct = self.symbol_id(symbol).into_iter().flat_map(|id| links.edges_into(id));
        direct.flat_map(move |edge| {
            let is_joined = edge.from >= links.root() && edge.hold.is_none() && is_followed(edge);
            let through = is_joined.then(|| links.edges_into(edge.from)).into_iter().flatten();
            std::iter::once(edge).chain(through)
        })
    }

    /// The places that name `item`. If it is of another version of its file, those that would.
    pub fn users<'s>(&'s self, item: Item<'s>) -> Box<dyn Iterator<Item = User<'a>> + 's> {
        let Some(home) = self.number(item.file).map(|number| self.ordered[number]) else {
            return Box::new(self.uses_left_by(item).into_iter());
        };
        if item.level == Level::Local {
            let uses = home.uses_of(&item.name).iter().filter(move |it| it.how == How::Name(Some(item.binding)));
            let computed =
                home.uses_of("").iter().filter(move |it| item.holds_code() && it.how == How::Prefix(Level::Local));
            let user = move |mention, doubt| User { file: home, mention, doubt };
            return Box::new(
                uses.map(move |it| user(it, None)).chain(computed.map(move |it| user(it, Some(Doubt::ComputedName)))),
            );
        }
        Box::new(
            self.edges_into(Symbol::Item(item), |it| it.basis == Basis::NameOnly)
                .filter_map(move |edge| self.user_of(item, edge)),
        )
    }

    /// The uses of any of `items`. Those that lead to all of them through one node are looked at once.
    pub fn users_of_all(&self, items: &[Item]) -> Vec<User<'a>> {
        let (links, mut users, mut joints) = (self.links(), Vec::new(), FxHashSet::default());
        for &item in items {
            let edges = self.id(item).into_iter().flat_map(|id| links.edges_into(id));
            let (direct, joined): (Vec<_>, Vec<_>) = edges.partition(|edge| self.symbol(edge.from).is_some());
            let joined =
                joined.into_iter().filter(|edge| joints.insert(edge.from)).flat_map(|edge| links.edges_into(edge.from));
            users.extend(direct.into_iter().chain(joined).filter_map(|edge| self.user_of(item, edge)));
        }
        users
    }

    fn user_of(&self, item: Item, edge: &Edge) -> Option<User<'a>> {
        let user = self.user(edge)?;
        let sight = Sight { view: self, file: user.file, mention: user.mention, item };
        Some(User { doubt: if edge.basis == Basis::Resolved { None } else { sight.doubt() }, ..user })
    }

    /// The use that an edge stands for.
    pub fn user(&self, edge: &Edge) -> Option<User<'a>> {
        let file = self.symbol(edge.from)?.file();
        Some(User { file, mention: &file.survey.uses[edge.mention? as usize], doubt: None })
    }

    /// What may use `symbol` without naming it.
    pub fn holds<'i, S: Into<Symbol<'i>>>(&self, symbol: S) -> impl Iterator<Item = &Hold> + use<'_, 'a, S> {
        self.edges_into(symbol.into(), |it| it.basis != Basis::NameOnly)
            .filter(|edge| edge.mention.is_none())
            .filter_map(|edge| edge.hold.as_deref())
    }

    pub fn implicit_use(&self, item: Item) -> Option<String> {
        self.holds(item).next().map(|hold| hold.reason.clone())
    }

    /// The uses that would mean `removed` if it were still there.
    fn uses_left_by(&self, removed: Item) -> Vec<User<'a>> {
        let resolver = Resolver::new(self, Some(removed));
        let name = removed.name.as_str();
        let mut mentions = self.mentions(name).to_vec();
        if let Some(&home) = self.files.get(removed.file.path.as_str()) {
            let bound = home.uses_of(name).iter().filter(|it| matches!(it.how, How::Name(Some(_))));
            mentions.extend(bound.map(|it| (home, it)));
        }
        if removed.is_default_export {
            mentions.extend(self.mentions("default"));
        }
        let mut users = Vec::new();
        for (file, mention) in mentions {
            let (targets, sight) =
                (Targets::of(&resolver, file, mention), Sight { view: self, file, mention, item: removed });
            if targets.resolved.contains(&removed) {
                // A base class, another platform's file or a glob may still supply it.
                let is_alone = targets.resolved.iter().all(|it| *it == removed) && !resolver.may_be_inherited(removed);
                users.push(User { file, mention, doubt: if is_alone { None } else { Some(Doubt::Namesake) } });
            } else if targets.namesakes.is_some_and(|it| it.hold(removed)) && mention.name == name && sight.is_clear() {
                users.push(User { file, mention, doubt: sight.doubt() });
            }
        }
        for start in name.char_indices().skip(1).map(|(at, _)| &name[..at]).filter(|_| removed.level != Level::Local) {
            for &(file, mention) in self.prefixes.get(start).into_iter().flatten() {
                let sight = Sight { view: self, file, mention, item: removed };
                if sight.is_clear() {
                    users.push(User { file, mention, doubt: sight.doubt() });
                }
            }
        }
        users
    }
}
