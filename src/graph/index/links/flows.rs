//! Where an object can go: through variables, fields, arguments and results, and at last to code outside the project.

use rustc_hash::FxHashMap;

use super::{Basis, Cause, Links};
use crate::graph::index::resolve::{Meaning, Resolver, Spot};
use crate::graph::index::targets::Targets;
use crate::graph::index::{File, Item, SymbolId, User, View};
use crate::syntax::survey::{How, Kind, Level, Use, Visibility};
use crate::syntax::values::{Argument, Holder, Value, Word};

/// The name of a language, which stands for those that are built with it too.
type Family = Option<&'static str>;

fn family(file: &File) -> Family {
    file.family().map(|it| it.name())
}

/// Something that can hold an object, anywhere in the project. Files are given by their ids.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum Place<'a> {
    /// A variable, what a function returns, or the objects of a type.
    Definition(SymbolId),
    Parameter(SymbolId, Option<u8>),
    /// A name or a member, where it is read.
    Read(SymbolId, Word),
    /// The same, where it is written.
    Write(SymbolId, Word),
    /// Any other holder within one file.
    Inner(SymbolId, Holder),
    /// A member of this name, on an object of no known type.
    Field(&'a str, Family),
    /// What any method of this name is given.
    Given(&'a str, Family, Option<u8>),
}

impl Place<'_> {
    /// For the log.
    pub fn describe(self, view: &View) -> Option<String> {
        match self {
            Place::Definition(id) | Place::Parameter(id, _) => view.item(id).map(Item::qualified),
            Place::Read(id, word) | Place::Write(id, word) => Some(view.symbol(id)?.file().place(word.at as usize)),
            Place::Field(name, _) | Place::Given(name, ..) => Some(format!("any `{name}`")),
            Place::Inner(..) => None,
        }
    }
}

/// Outside code gets what a place holds.
pub struct Exit<'a> {
    /// The code that must be alive for that.
    pub from: SymbolId,
    pub file: &'a File,
    pub at: usize,
    /// The module that gets it, if that is known.
    pub package: Option<&'a str>,
}

impl Exit<'_> {
    /// Whether it goes to a function that looks any member up, such as `getattr`.
    pub fn is_lookup(&self) -> bool {
        self.package.is_some_and(|package| self.file.reflection().object_lookups.iter().any(|it| it == package))
    }
}

#[derive(Default)]
pub struct Next<'a> {
    pub places: Vec<Place<'a>>,
    pub exits: Vec<Exit<'a>>,
}

pub struct Flows<'a> {
    view: &'a View<'a>,
    links: &'a Links,
    resolver: Resolver<'a>,
    /// By file and member, the holders that stand before its dot.
    receivers: FxHashMap<SymbolId, FxHashMap<Word, Vec<Holder>>>,
}

fn word(mention: &Use) -> Word {
    Word::new(&mention.name, mention.at)
}

impl<'a> Flows<'a> {
    pub fn new(view: &'a View<'a>, links: &'a Links) -> Self {
        Flows { view, links, resolver: Resolver::new(view, None), receivers: FxHashMap::default() }
    }

    pub fn next(&mut self, place: Place<'a>) -> Next<'a> {
        let (view, mut next) = (self.view, Next::default());
        let file = |id| view.symbol(id).map(|it| it.file());
        match place {
            Place::Definition(id) if let Some(item) = view.item(id) => self.of_definition(id, item, &mut next),
            Place::Parameter(id, position) if let Some(function) = view.item(id) => {
                self.of_parameter(id, function, position, &mut next)
            }
            Place::Read(id, word) if let Some(file) = file(id) => self.steps(file, Holder::Use(word), &mut next),
            Place::Write(id, word) if let Some(file) = file(id) => self.of_write(file, word, &mut next),
            Place::Inner(id, holder) if let Some(file) = file(id) => self.of_inner(id, file, holder, &mut next),
            Place::Field(name, own) => {
                let reads = view.mentions(name).iter().filter(|(file, it)| {
                    matches!(it.how, How::Member { .. }) && !file.has_test_path && family(file) == own
                });
                next.places.extend(reads.filter_map(|(file, it)| Some(Place::Read(view.file_id(file)?, word(it)))));
            }
            Place::Given(name, own, position) => {
                let methods =
                    view.definitions(name).iter().filter(|it| it.level == Level::Member && family(it.file) == own);
                next.places.extend(methods.filter_map(|it| view.id(*it)).map(|id| Place::Parameter(id, position)));
            }
            _ => {}
        }
        next
    }

    /// The place that a holder of `file` is, as the end of a step.
    fn place(&self, file: &File, holder: Holder) -> Option<Place<'a>> {
        let id = self.view.file_id(file)?;
        let own = |index: u32| SymbolId(id.0 + 1 + index);
        Some(match holder {
            Holder::Use(word) => Place::Write(id, word),
            Holder::Definition(index) => Place::Definition(own(index)),
            Holder::Parameter(index, position) => Place::Parameter(own(index), position),
            Holder::Receiver(_) | Holder::Junction(_) | Holder::Exports => Place::Inner(id, holder),
        })
    }

    fn steps(&self, file: &File, from: Holder, next: &mut Next<'a>) {
        let steps = file.survey.flows.from(from).iter().take_while(|it| it.from == from);
        next.places.extend(steps.filter_map(|it| self.place(file, it.to)));
    }

    fn exit(&self, file: &'a File, at: usize, package: Option<&'a str>, next: &mut Next<'a>) {
        next.exits.extend(self.view.scope_id(file, file.holder(at)).map(|from| Exit { from, file, at, package }));
    }

    /// An exit for each way in which outside code calls it, reads it or makes objects of it.
    fn used_outside(&self, id: SymbolId, item: Item<'a>, next: &mut Next<'a>) {
        let exit = |from| Exit { from, file: item.file, at: item.at, package: None };
        if item.visibility == Visibility::Public && item.level == Level::Module {
            return next.exits.push(exit(id));
        }
        for edge in self.links.edges_into(id).filter(|_| !item.file.table().constructors.contains(&item.name)) {
            let is_given_away = match (self.view.user(edge), &edge.hold) {
                // As the name of a class in the settings.
                (Some(User { file, mention, .. }), _) => {
                    let is_named = matches!(&mention.how, How::Text(of) if !of.is_empty() || file.language.is_none());
                    item.kind == Kind::Type && is_named && !file.has_test_path
                }
                // The members of a class have edges of their own for its decorators and its bases.
                (None, Some(hold)) => {
                    hold.cause == Cause::Outside || (hold.cause == Cause::Caller && item.kind != Kind::Type)
                }
                // Its whole module is handed on.
                (None, None) => {
                    edge.basis == Basis::Resolved
                        && self.view.symbol(edge.from).is_none()
                        && !self.links.is_unused(edge.from)
                }
            };
            if is_given_away {
                next.exits.push(exit(edge.from));
            }
        }
    }

    /// In Go and TypeScript, what is declared to be of a library's type needs the methods of that type, and does not say so.
    fn fitted_outside(&self, item: Item<'a>, next: &mut Next<'a>) {
        let table = item.file.table();
        let Some(declared) =
            item.get().declared_type.as_deref().filter(|_| table.compares_structs || table.is_privacy_in_types)
        else {
            return;
        };
        let head = declared.split('.').next().unwrap_or_default();
        if declared.contains('.') || self.view.definitions_in(item.file, head).iter().any(|it| it.kind == Kind::Import)
        {
            for meaning in self.resolver.refuelled().declared(item.file, item.get()).unwrap_or_default() {
                if let Meaning::Foreign(package) = meaning {
                    self.exit(item.file, item.at, Some(package), next);
                }
            }
        }
    }

    fn of_definition(&self, id: SymbolId, item: Item<'a>, next: &mut Next<'a>) {
        let view = self.view;
        // In `db, err := open()`, only the first is the object.
        if item.name == "err" && item.file.table().has_static_types {
            return;
        }
        self.steps(item.file, Holder::Definition(item.index as u32), next);
        self.fitted_outside(item, next);
        if item.level == Level::Local && matches!(item.kind, Kind::Variable | Kind::Parameter) {
            return;
        }
        self.used_outside(id, item, next);
        for edge in self.links.edges_into(id) {
            if edge.basis == Basis::Dispatch {
                next.places.push(Place::Definition(edge.from));
            } else if edge.basis == Basis::NameOnly && view.symbol(edge.from).is_none() {
                next.places.push(Place::Field(&item.get().name, family(item.file)));
            }
            let Some(user) = view.user(edge).filter(|it| !it.file.has_test_path && edge.basis != Basis::Text) else {
                continue;
            };
            let (file, at) = (user.file, user.mention.at);
            if view.item(edge.from).is_some_and(|it| matches!(it.kind, Kind::Import | Kind::Export)) {
                next.places.push(Place::Definition(edge.from));
            } else if file.survey.exports.iter().any(|it| it.extent.contains(&at)) {
                self.exit(file, at, None, next);
            }
            next.places.extend(view.file_id(file).map(|id| Place::Read(id, word(user.mention))));
        }
    }

    fn of_parameter(&self, id: SymbolId, function: Item<'a>, position: Option<u8>, next: &mut Next<'a>) {
        let index = function.index as u32;
        for step in function.file.survey.flows.from(Holder::Parameter(index, None)) {
            match step.from {
                Holder::Parameter(own, taken) if own == index => {
                    if taken.is_none() || position.is_none() || taken == position {
                        next.places.extend(self.place(function.file, step.to));
                    }
                }
                _ => break,
            }
        }
        let overrides = self.links.edges_from(id).iter().filter(|it| it.basis == Basis::Dispatch);
        next.places.extend(overrides.map(|it| Place::Parameter(it.to, position)));
        // A framework reads the types of a handler's parameters, and makes their objects.
        if function.called_by.is_some() {
            self.used_outside(id, function, next);
        }
    }

    fn of_write(&self, file: &'a File, word: Word, next: &mut Next<'a>) {
        for mention in file.uses_at(word) {
            let targets = Targets::of(&self.resolver, file, mention);
            next.places.extend(targets.resolved.iter().filter_map(|it| self.view.id(*it)).map(Place::Definition));
            if !matches!(mention.how, How::Member { .. }) || !targets.resolved.is_empty() {
                continue;
            }
            next.places.push(Place::Field(&mention.name, family(file)));
            let receivers = self.resolver.refuelled().value(Spot::of_use(file, mention), mention.receiver);
            // The key of a literal has no receiver, and its value goes with the literal.
            let is_ours = receivers.iter().all(|it| matches!(it, Meaning::Object(_) | Meaning::Definition(_)));
            if !is_ours && mention.receiver != Value::Unknown {
                self.exit(file, mention.at, None, next);
            }
        }
    }

    fn of_inner(&mut self, id: SymbolId, file: &'a File, holder: Holder, next: &mut Next<'a>) {
        self.steps(file, holder, next);
        match holder {
            Holder::Receiver(word) if self.may_give_back(file, word) => next.places.push(Place::Read(id, word)),
            Holder::Exports => self.of_exports(id, file, next),
            _ => {
                if let Some(argument) = file.survey.flows.argument(holder) {
                    self.of_argument(id, file, argument, next);
                }
            }
        }
    }

    /// Whether a member may be that of a collection or a wrapper, which gives back the object that it holds.
    fn may_give_back(&self, file: &'a File, member: Word) -> bool {
        let name = file.survey.text.get(member.span()).unwrap_or_default();
        if !self.view.definitions(name).iter().any(|it| it.level == Level::Member) {
            return true;
        }
        let is_unresolved = |it: &'a Use| Targets::of(&self.resolver, file, it).resolved.is_empty();
        file.table().collection_methods.iter().any(|it| it == name) && file.uses_at(member).any(is_unresolved)
    }

    fn of_exports(&self, id: SymbolId, file: &'a File, next: &mut Next<'a>) {
        let view = self.view;
        if file.exposure.offers("default") || view.exports_node(file).is_some_and(|it| !self.links.is_unused(it)) {
            next.exits.push(Exit { from: id, file, at: 0, package: None });
        }
        for user in view.importers(file).into_iter().filter(|it| !it.file.has_test_path) {
            let is_bound = |it: &Item| it.import.as_ref().is_some_and(|it| it.module == user.mention.name);
            let takes_it = |it: &Item| {
                it.import.as_ref().is_some_and(|it| it.name.as_ref().is_none_or(|name| name == "default"))
                    || !file.uses_of("exports").is_empty()
            };
            next.places.extend(
                user.file.items().filter(is_bound).filter(takes_it).filter_map(|it| view.id(it)).map(Place::Definition),
            );
        }
    }

    fn of_argument(&mut self, id: SymbolId, file: &'a File, argument: &Argument, next: &mut Next<'a>) {
        let (view, at, position) = (self.view, argument.at as usize, argument.position);
        let spot = Spot { file, at, within: file.holder(at).map(|it| it.index) };
        let word = if let Value::Read(word) = argument.callee { Some(word) } else { None };
        let name = word.and_then(|it| file.survey.text.get(it.span())).unwrap_or_default();
        let is_method = word.is_some_and(|it| file.uses_at(it).any(|it| matches!(it.how, How::Member { .. })));
        for callee in self.resolver.refuelled().value(spot, argument.callee) {
            let package = match callee {
                Meaning::Definition(class) | Meaning::Object(class)
                    if class.kind == Kind::Type
                        && (matches!(callee, Meaning::Definition(_)) || argument.callee == Value::Super) =>
                {
                    self.constructed(file, at, class, position, next);
                    continue;
                }
                Meaning::Definition(function) => {
                    next.places.extend(view.id(function).map(|id| Place::Parameter(id, position)));
                    continue;
                }
                Meaning::Outside(package) | Meaning::Foreign(package) => Some(package),
                _ => None,
            };
            // A function that is the value of a variable, or a method of an object of no known type.
            let named = word
                .into_iter()
                .flat_map(|it| file.uses_at(it))
                .flat_map(|it| self.resolver.refuelled().lookup(file, it));
            let functions: Vec<_> = named.filter_map(|it| self.function_behind(it)).collect();
            let has_own = is_method
                && package.is_none()
                && view.definitions(name).iter().any(|it| {
                    it.level == Level::Member && it.kind == Kind::Function && family(it.file) == family(file)
                });
            next.places.extend(functions.iter().map(|id| Place::Parameter(*id, position)));
            next.places.extend(has_own.then_some(Place::Given(name, family(file), position)));
            let is_outside = functions.is_empty() && !has_own;
            let is_scalar = package.is_some_and(|it| file.reflection().scalar_makers.iter().any(|known| known == it));
            // Its result may hold the argument, as that of `list(carts)` does.
            next.places.extend(word.filter(|_| is_outside && !is_scalar).map(|word| Place::Read(id, word)));
            match word.filter(|_| is_method && package.is_none_or(|it| self.has_collections(file, it))) {
                Some(word) if file.table().storing_methods.iter().any(|it| it == name) => {
                    self.stored(id, file, word, next)
                }
                Some(_) if file.table().collection_methods.iter().any(|it| it == name) => {}
                _ if is_outside => self.exit(file, at, package, next),
                _ => {}
            }
        }
    }

    fn has_collections(&self, file: &File, package: &str) -> bool {
        package.is_empty() || file.reflection().collections.iter().any(|it| it == package)
    }

    /// The variable that is given a function, as in `const add = (cart) => …`, behind any imports.
    fn function_behind(&self, meaning: Meaning<'a>) -> Option<SymbolId> {
        let Meaning::Definition(mut item) = meaning else { return None };
        for _ in 0..8 {
            let index = item.index as u32;
            if item
                .file
                .survey
                .flows
                .from(Holder::Parameter(index, None))
                .first()
                .is_some_and(|it| matches!(it.from, Holder::Parameter(own, _) if own == index))
            {
                return self.view.id(item);
            }
            let mut edges = self
                .links
                .edges_from(self.view.id(item)?)
                .iter()
                .filter(|_| matches!(item.kind, Kind::Import | Kind::Export));
            item = edges
                .find(|it| it.basis == Basis::Resolved && it.mention.is_some())
                .and_then(|it| self.view.item(it.to))?;
        }
        None
    }

    fn constructed(&self, file: &'a File, at: usize, class: Item<'a>, position: Option<u8>, next: &mut Next<'a>) {
        // Go has no constructors: a key names its field, and a conversion makes an object of the type itself.
        if class.file.table().compares_structs {
            return;
        }
        let (view, hierarchy) = (self.view, self.view.hierarchy());
        for ancestor in hierarchy.ancestors(view, class) {
            let names = class.file.table().constructors.iter().chain([&ancestor.get().name]);
            let constructors: Vec<_> = names
                .flat_map(|name| hierarchy.members_named(view, ancestor, name))
                .filter_map(|it| view.id(it))
                .collect();
            if !constructors.is_empty() {
                return next.places.extend(constructors.into_iter().map(|id| Place::Parameter(id, position)));
            }
            // With no constructor, the arguments fill its fields, or go to its base.
            let fields = hierarchy.members(view, ancestor).into_iter().filter(|it| it.kind == Kind::Variable);
            next.places.extend(fields.chain([ancestor]).filter_map(|it| view.id(it)).map(Place::Definition));
            for base in hierarchy
                .outside_bases(view, ancestor)
                .iter()
                .filter(|it| !class.file.table().is_inert_base(&it.spelled))
            {
                self.exit(file, at, base.package.as_deref(), next);
            }
        }
    }

    /// The argument of a collection's method goes into whatever holds that collection.
    fn stored(&mut self, id: SymbolId, file: &'a File, method: Word, next: &mut Next<'a>) {
        let receivers = self.receivers.entry(id).or_insert_with(|| {
            let mut receivers = FxHashMap::<_, Vec<_>>::default();
            for step in &file.survey.flows.steps {
                if let Holder::Receiver(word) = step.to {
                    receivers.entry(word).or_default().push(step.from);
                }
            }
            receivers
        });
        let holders = receivers.get(&method).cloned().unwrap_or_default();
        next.places.extend(holders.into_iter().filter_map(|it| self.place(file, it)));
    }
}
