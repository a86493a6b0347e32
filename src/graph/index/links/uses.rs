//! The edges for the names that a file spells.

use std::sync::Arc;

use super::{Basis, CROWD, Cause, Crowd, Edge, Guess, Hold, Linker};
use crate::graph::index::resolve::{Meaning, Spot};
use crate::graph::index::targets::{Namesakes, Sight, Targets};
use crate::graph::index::{File, Item, SymbolId, View};
use crate::syntax::survey::{Access, How, Kind, Level, Use, Visibility};
use crate::syntax::values::{Value, Word};

/// The names of all definitions, if some use is the start of a computed one.
pub fn sorted_names<'a>(view: &View<'a>) -> Vec<&'a str> {
    let mut names = if view.prefixes.is_empty() { Vec::new() } else { view.defined.keys().copied().collect() };
    names.sort_unstable();
    names
}

fn named<'v, 'a>(
    view: &'v View<'a>,
    sorted_names: &'v [&str],
    crowd: Crowd<'v>,
) -> impl Iterator<Item = Item<'a>> + 'v {
    let longer =
        if crowd.is_prefix { &sorted_names[sorted_names.partition_point(|it| *it <= crowd.name)..] } else { &[] };
    let names = longer.iter().copied().take_while(move |it| it.starts_with(crowd.name));
    names.chain((!crowd.is_prefix).then_some(crowd.name)).flat_map(|name| view.definitions(name)).copied()
}

/// They take no account of where a use is, which only keeps more. A use has edges of its own to what its file keeps to itself.
pub fn edges_of_crowd(view: &View, sorted_names: &[&str], crowd: Crowd, node: SymbolId) -> Vec<Edge> {
    let mut edges = Vec::new();
    for item in named(view, sorted_names, crowd).filter(|it| crowd.namesakes.hold(*it) && is_in_crowd(*it)) {
        if crowd.family.is_none_or(|it| item.file.family().is_some_and(|own| own.name() == it)) {
            let edge = |to| Edge { is_weak: item.level == Level::Member, ..Edge::new(node, to, Basis::NameOnly) };
            edges.extend(view.id(item).map(edge));
        }
    }
    edges
}

fn is_in_crowd(item: Item) -> bool {
    let is_seen = item.visibility > Visibility::File || item.ambient || item.level == Level::Member;
    is_seen && (item.kind != Kind::Import || item.visibility >= Visibility::Project && item.file.table().has_macros)
}

/// One use, with what its edges share.
#[derive(Clone, Copy)]
struct Source<'a> {
    mention: &'a Use,
    number: u32,
    from: SymbolId,
}

impl Source<'_> {
    fn edge(self, to: SymbolId, basis: Basis) -> Edge {
        Edge { mention: Some(self.number), ..Edge::new(self.from, to, basis) }
    }
}

impl<'a> Linker<'a> {
    pub(super) fn uses(&mut self, sorted_names: &[&str]) {
        let file = self.file;
        // A template calls what it names. Any other text only may.
        let text_hold = (!file.is_template()).then(|| Arc::new(Hold::guessed(Cause::Outside, Guess::of_text(file))));
        for (number, mention) in (0..).zip(&file.survey.uses) {
            let is_local = matches!(mention.how, How::Name(Some(binding)) if !file.bound(binding).any(|it| it.holds_code() || it.level != Level::Local));
            let is_unknown =
                matches!(mention.how, How::Text(_) | How::Argument) && self.view.definitions(&mention.name).is_empty();
            if is_local || is_unknown || matches!(mention.how, How::Module | How::Path) {
                continue;
            }
            let source = Source { mention, number, from: self.holder(mention.at) };
            if let (How::Prefix(level), "") = (&mention.how, mention.name.as_str()) {
                self.any_name(source, *level);
                continue;
            }
            let targets = Targets::of(&self.resolver, file, mention);
            for to in targets.resolved.iter().filter_map(|it| self.view.id(*it)) {
                self.edges.push(source.edge(to, Basis::Resolved));
            }
            self.used_whole(source, &targets);
            let namesakes = if mention.is_prefix() { Some(Namesakes::All) } else { targets.namesakes };
            // The edges into a file see to its default export.
            if let Some(namesakes) =
                namesakes.filter(|_| !(mention.name == "default" && file.table().imports_are_paths))
            {
                self.by_name(source, namesakes, &targets.resolved, sorted_names, &text_hold);
            }
        }
    }

    fn by_name(
        &mut self,
        source: Source<'a>,
        namesakes: Namesakes,
        resolved: &[Item],
        sorted_names: &[&str],
        text_hold: &Option<Arc<Hold>>,
    ) {
        let (view, file, mention) = (self.view, self.file, source.mention);
        let is_text = matches!(mention.how, How::Text(_) | How::Prefix(_) | How::Stem);
        let edge = |to| match is_text {
            true => Edge { hold: text_hold.clone(), ..source.edge(to, Basis::Text) },
            false => source.edge(to, Basis::NameOnly),
        };
        let crowd = Crowd {
            name: &mention.name,
            is_prefix: mention.is_prefix(),
            namesakes,
            family: file.family().map(|it| it.name()),
        };
        let is_crowded = named(view, sorted_names, crowd).nth(CROWD).is_some();
        if is_crowded {
            self.crowded.push((edge(source.from), crowd));
        }
        let own = view.definitions_in(file, &mention.name).iter().copied().filter(|it| !is_in_crowd(*it)).take(CROWD);
        let candidates: Vec<_> = if is_crowded { own.collect() } else { named(view, sorted_names, crowd).collect() };
        for item in candidates {
            if namesakes.hold(item) && !resolved.contains(&item) && (Sight { view, file, mention, item }).is_clear() {
                // An unknown object can be a module only if something has loaded that.
                let is_on_object =
                    matches!(mention.how, How::Member { path: false, .. }) && file.table().private_prefix.is_some();
                let is_weak = item.level == Level::Member || is_on_object;
                self.edges.extend(view.id(item).map(|to| Edge { is_weak, ..edge(to) }));
            }
        }
    }

    /// A name that is computed as a whole, as in `globals()[name]` or `this[name]`.
    fn any_name(&mut self, source: Source<'a>, level: Level) {
        let (view, file, mention) = (self.view, self.file, source.mention);
        let mut earlier = file.survey.uses[..source.number as usize].iter().rev().take(2);
        if earlier.any(|it| it.name.is_empty() && it.how == mention.how && self.holder(it.at) == source.from) {
            return;
        }
        let mut items = Vec::new();
        for meaning in self.resolver.refuelled().value(Spot::of_use(file, mention), mention.receiver) {
            match meaning {
                Meaning::Object(class) if mention.receiver == Value::This => {
                    let family =
                        [view.hierarchy().ancestors(view, class), view.hierarchy().descendants(view, class)].concat();
                    items.extend(family.into_iter().flat_map(|it| view.hierarchy().members(view, it)));
                }
                _ => items
                    .extend(file.items().filter(|it| it.level == level && (level != Level::Local || it.holds_code()))),
            }
        }
        let holder = file.holder(mention.at).map(Item::qualified).unwrap_or_default();
        let reason = format!("{} looks a name up that it computes", file.place(mention.at));
        let hold = Arc::new(Hold::guessed(
            Cause::Outside,
            Guess::new(&["lookup", &file.path, &holder], &file.path, None, reason),
        ));
        for to in items.into_iter().filter_map(|it| view.id(it)) {
            self.edges.push(Edge { hold: Some(hold.clone()), ..source.edge(to, Basis::Text) }.weak());
        }
    }

    /// A module or an enum that is used as a value gives away all that is in it.
    fn used_whole(&mut self, source: Source<'a>, targets: &Targets<'a>) {
        let (view, file, mention) = (self.view, self.file, source.mention);
        if !view.settings.has_internal_code() || !file.table().modules_are_values {
            return;
        }
        let is_before_dot =
            file.survey.text.get(mention.at + mention.name.len()..).is_some_and(|it| it.starts_with(['.', '?']));
        let is_value = !matches!(mention.access, Access::Qualifier | Access::Import | Access::Write | Access::Type)
            && !is_before_dot;
        let is_passed_on = |it: &Item| it.import.is_some() || it.is_enum || it.kind == Kind::Export;
        if !is_value
            || matches!(mention.how, How::Text(_))
            || (targets.modules.is_empty() && !targets.resolved.iter().any(is_passed_on))
        {
            return;
        }
        // An entry of `export { … }` hands it on under a name.
        if file
            .holder(mention.at)
            .is_some_and(|it| it.kind == Kind::Export && it.value == Value::Read(Word::new(&mention.name, mention.at)))
        {
            return;
        }
        let named = targets
            .resolved
            .iter()
            .copied()
            .map(Meaning::Definition)
            .chain(targets.modules.iter().copied().map(Meaning::Module));
        for meaning in self.resolver.refuelled().follow(named.collect()) {
            self.open(source.from, meaning, mention.at);
        }
    }

    /// Lets `from` reach all the exports of a module, or all the members of an enum.
    pub(super) fn open(&mut self, from: SymbolId, meaning: Meaning<'a>, at: usize) {
        let view = self.view;
        match meaning {
            Meaning::Module(module) if !module.exposure.offers_all() => {
                let edge = view.exports_node(module).map(|to| Edge::held(from, to, handed_on(module, self.file, at)));
                self.edges.extend(edge);
            }
            Meaning::Definition(item) if item.is_enum => {
                let hold =
                    Arc::new(Hold::sure(Cause::Outside, format!("{} uses its enum as a whole", self.file.place(at))));
                let members = view.hierarchy().members(view, item).into_iter().filter_map(|it| view.id(it));
                self.edges.extend(members.map(|to| Edge::held(from, to, hold.clone())));
            }
            _ => {}
        }
    }
}

pub fn handed_on(module: &File, user: &File, at: usize) -> Hold {
    let reason = format!("{} hands on the whole of {}", user.place(at), module.path);
    Hold::guessed(Cause::Outside, Guess::new(&["module", &module.path], &user.path, Some(user.line(at)), reason))
}
