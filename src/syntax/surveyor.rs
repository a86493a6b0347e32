//! Builds a `Survey` while a front end walks its tree, so that scopes and strings mean the same in every language.

use std::collections::HashMap;

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::Lines;
use super::source::{Detail, Source};
use super::survey::{
    Access, Cause, Definition, How, Kind, Level, Part, Probe, Site, Span, Survey, Unreachable, Use, Visibility,
};
use super::tables::references::References;
use super::values::{Argument, Flow, Flows, Holder, Value, Word};

/// Longer strings are data, not paths.
pub(super) const PATH_BYTES: usize = 300;

/// Where the walk is. A front end saves it before a node, and puts it back after.
#[derive(Clone, Copy, Default)]
pub struct Context {
    pub scope: usize,
    pub owner: Option<usize>,
    pub site: usize,
    /// No probe may stand here, as in a constant.
    pub frozen: bool,
    /// What a name here is used for, unless a note says otherwise.
    pub access: Access,
    /// A framework may compile the strings here, as Angular does those of a decorator.
    pub strings_are_code: bool,
    /// `this` is an object of the class around it, and of no anonymous one.
    pub has_this: bool,
    /// Where the values that are read here go.
    pub sink: Option<Holder>,
    /// What the names that are declared or written here are given.
    pub source: Option<Holder>,
    /// Where a `return` sends its value.
    pub returns: Option<Holder>,
}

/// A bare name, which is looked up when all definitions are known.
struct Pending {
    mention: Use,
    scope: usize,
    lookup: Lookup,
    sink: Option<Holder>,
    source: Option<Holder>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Value,
    /// A variable does not hide it.
    Type,
    /// Only a macro or an import does.
    Macro,
}

pub struct Surveyor<'a> {
    pub text: &'a str,
    pub table: &'static References,
    pub context: Context,
    pub definitions: Vec<Definition>,
    pub exports: Vec<Definition>,
    pub macro_calls: Vec<Span>,
    pub idle_statements: Vec<Span>,
    pub header: usize,
    pub package: String,
    detail: Detail,
    uses: Vec<Use>,
    /// By the offsets of names.
    notes: FxHashMap<usize, Access>,
    sites: Vec<Site>,
    unreachable: Vec<Unreachable>,
    /// Each scope's parent and level.
    scopes: Vec<(usize, Level)>,
    /// By scope and name: from where each definition is visible, and its index.
    bound: FxHashMap<(usize, CompactString), Vec<(usize, usize)>>,
    pending: Vec<Pending>,
    flows: Flows,
    junctions: u32,
    /// The offsets of the names that some `Value` stands for.
    read: FxHashSet<usize>,
}

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The words of `text` that could be names, with their offsets.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let words = text.split(|c| !is_word(c)).filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()));
    words.map(move |word| (word.as_ptr() as usize - text.as_ptr() as usize, word))
}

/// `a.b` for a word that follows `a.b.` or `a.b:`, and `a::b` for one that follows `a::b::`.
pub(super) fn qualifier(before: &str) -> &str {
    let Some(rest) = before.strip_suffix("::").or(before.strip_suffix(['.', ':'])) else { return "" };
    let rest = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(PATH_BYTES))..];
    let mut start = rest.trim_end_matches(|c| is_word(c) || c == '.');
    while let Some(outer) = start.strip_suffix("::") {
        start = outer.trim_end_matches(is_word);
    }
    &rest[start.len()..]
}

impl<'a> Surveyor<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Surveyor::with_table(source.text, source.language.references(), source.detail)
    }

    pub(super) fn with_table(text: &'a str, table: &'static References, detail: Detail) -> Self {
        Surveyor {
            detail,
            notes: FxHashMap::default(),
            idle_statements: Vec::new(),
            text,
            table,
            context: Context::default(),
            definitions: Vec::new(),
            exports: Vec::new(),
            macro_calls: Vec::new(),
            header: 0,
            package: String::new(),
            uses: Vec::new(),
            sites: vec![Site { span: 0..text.len(), part: Part::Declaration, parent: 0, probe: None }],
            unreachable: Vec::new(),
            scopes: vec![(0, Level::Module)],
            bound: FxHashMap::default(),
            pending: Vec::new(),
            flows: Flows::default(),
            junctions: 0,
            read: FxHashSet::default(),
        }
    }

    pub fn level(&self) -> Level {
        self.scopes[self.context.scope].1
    }

    pub fn open_scope(&mut self, level: Level) {
        self.scopes.push((self.context.scope, level));
        self.context.scope = self.scopes.len() - 1;
    }

    pub fn open_site(&mut self, span: Span, part: Part, probe: Option<(Span, &'static str)>) {
        if self.detail == Detail::Brief && self.context.site != 0 {
            return;
        }
        // An arm of a constant expression is as good as the constant.
        if !(self.context.frozen && part == Part::Expression) {
            let probe =
                probe.filter(|_| !self.context.frozen).map(|(around, form)| Probe { around, form: form.into() });
            self.sites.push(Site { span, part, parent: self.context.site, probe });
            self.context.site = self.sites.len() - 1;
        }
    }

    pub fn unreachable(&mut self, span: Span, live: Option<Span>, cause: Cause) {
        self.unreachable.push(Unreachable { span, live, cause });
    }

    /// Says what the name at `at` is used for. It may be recorded before or after.
    pub fn note(&mut self, at: usize, access: Access) {
        self.notes.insert(at, access);
    }

    /// Makes what extends a type of this file no more visible than that type. What extends an alias extends the type
    /// behind it.
    pub fn narrow_extensions(&mut self) {
        let definitions = &mut self.definitions;
        // Of several types of one name, the most visible may be meant. Those within functions are kept apart.
        let mut types = HashMap::new();
        for it in definitions.iter() {
            let visibility = match it.kind {
                Kind::Type if !it.is_alias => it.visibility,
                Kind::Import if it.owner.is_none() => Visibility::Public,
                _ => continue,
            };
            let widest = types.entry((it.name.clone(), it.level == Level::Local)).or_insert(visibility);
            *widest = visibility.max(*widest);
        }
        for index in 0..definitions.len() {
            let owner = definitions[index].owner.map(|owner| &definitions[owner]);
            let is_internal = owner.is_some_and(|it| it.kind == Kind::Extension && it.visibility < Visibility::Public);
            let definition = &mut definitions[index];
            if definition.kind == Kind::Extension {
                let in_sight = [false, definition.level == Level::Local];
                let meant = in_sight.iter().filter_map(|is_local| types.get(&(definition.name.clone(), *is_local)));
                definition.visibility = meant.copied().max().unwrap_or(Visibility::Public);
            } else if is_internal && definition.visibility == Visibility::Public {
                definition.visibility = Visibility::Project;
            }
        }
    }

    /// Defines a name for the whole of the current scope.
    pub fn define(&mut self, definition: Definition) -> usize {
        self.define_from(0, definition)
    }

    /// Defines a name that hides any other from the offset `visible` on.
    pub fn define_from(&mut self, visible: usize, mut definition: Definition) -> usize {
        let index = self.definitions.len();
        (definition.level, definition.owner, definition.binding) = (self.level(), self.context.owner, index);
        if definition.group.is_empty() {
            definition.group = definition.extent.clone();
        }
        if definition.kind != Kind::Extension {
            let earlier = self.bound.entry((self.context.scope, definition.name.as_str().into())).or_default();
            match earlier.last() {
                Some(&(0, first)) if visible == 0 => definition.binding = first,
                _ => earlier.insert(earlier.partition_point(|(from, _)| *from <= visible), (visible, index)),
            }
        }
        if let (Kind::Variable | Kind::Parameter, Some(source)) = (definition.kind, self.context.source) {
            self.flow(source, Holder::Definition(definition.binding as u32));
        }
        self.definitions.push(definition);
        index
    }

    /// Records code that is only there for the definition `name` of this file, which may be a member of `owner`.
    pub fn attach(&mut self, name: &str, owner: Option<&str>, extent: Span, group: Span) {
        let (name, at, declared_type) = (name.to_owned(), extent.start, owner.map(str::to_owned));
        self.exports.push(Definition {
            name,
            at,
            extent,
            group,
            declared_type,
            kind: Kind::Extension,
            ..Definition::default()
        });
    }

    /// A parameter, or another name that cannot be removed by itself.
    pub fn bind(&mut self, name: &str, at: usize, visible: usize, kind: Kind) {
        let extent = at..at + name.len();
        self.define_from(
            visible,
            Definition { name: name.to_owned(), at, extent, kind, effect: true, ..Definition::default() },
        );
    }

    /// Gives the last definition the type that is spelled so.
    pub fn declare_type(&mut self, spelled: &str) {
        let name = self.table.type_name(spelled).map(str::to_owned);
        if let Some(definition) = self.definitions.last_mut() {
            definition.declared_type = name;
        }
    }

    /// The value of the name or the member at `at`.
    pub fn read(&mut self, name: &str, at: usize) -> Value {
        self.read.insert(at);
        Value::Read(Word::new(name, at))
    }

    pub fn flow(&mut self, from: Holder, to: Holder) {
        self.flows.steps.push(Flow { from, to });
    }

    /// From here on, values are read for `sink`.
    pub fn flow_to(&mut self, sink: Option<Holder>) {
        (self.context.sink, self.context.source) = (sink, None);
    }

    /// From here on, names are given the values of `source`.
    pub fn flow_from(&mut self, source: Option<Holder>) {
        (self.context.sink, self.context.source) = (None, source);
    }

    /// Records that `this` is read.
    pub fn this(&mut self) {
        let mut around = std::iter::successors(self.context.owner, |&index| self.definitions[index].owner);
        if let Some(sink) = self.context.sink
            && !matches!(sink, Holder::Receiver(_))
            && let Some(class) = around.find(|&index| self.definitions[index].kind == Kind::Type)
        {
            self.flow(Holder::Definition(class as u32), sink);
        }
    }

    pub fn junction(&mut self) -> Holder {
        self.junctions += 1;
        Holder::Junction(self.junctions)
    }

    /// The holder for an argument of a call.
    pub fn argument(&mut self, callee: Value, position: Option<usize>, at: usize) -> Holder {
        let (junction, position) = (self.junction(), position.and_then(|it| u8::try_from(it).ok()));
        self.flows.arguments.push(Argument { junction, callee, position, at: at as u32 });
        junction
    }

    /// Records the flows into and out of a name.
    fn pass(&mut self, holder: Holder, sink: Option<Holder>, source: Option<Holder>) {
        if let Some(sink) = sink {
            self.flow(holder, sink);
        }
        if let Some(source) = source {
            self.flow(source, holder);
        }
    }

    fn new_use(&self, name: &str, at: usize, how: How, access: Access) -> Use {
        Use { name: name.into(), at, how, access, receiver: Value::Unknown, arity: None, within: self.context.owner }
    }

    pub fn mention(&mut self, name: &str, at: usize, how: How) -> &mut Use {
        let access = if matches!(how, How::Import(_) | How::Module) { Access::Import } else { self.context.access };
        let mention = self.new_use(name, at, how, access);
        self.uses.push_mut(mention)
    }

    fn is_qualifier(&self, name: &str, at: usize) -> bool {
        matches!(self.text.as_bytes().get(at + name.len()..), Some([b'.', ..] | [b':', b':', ..]))
    }

    pub fn name(&mut self, name: &str, at: usize, lookup: Lookup) {
        if name == self.table.blank {
            return;
        }
        let access = if self.is_qualifier(name, at) { Access::Qualifier } else { self.context.access };
        let Context { scope, sink, source, .. } = self.context;
        self.pending.push(Pending {
            mention: self.new_use(name, at, How::Name(None), access),
            scope,
            lookup,
            sink,
            source,
        });
    }

    /// Says how many arguments the last bare name is called with.
    pub fn count_arguments(&mut self, arity: Option<u8>) {
        if let Some(last) = self.pending.last_mut() {
            last.mention.arity = arity;
        }
    }

    /// `of` is the source of the object, which is kept only if it is a plain path.
    pub fn member(&mut self, name: &str, at: usize, of: &str, path: bool) -> &mut Use {
        let plain = of.len() <= PATH_BYTES && of.chars().all(|c| is_word(c) || matches!(c, '.' | ':' | '$'));
        self.pass(Holder::Use(Word::new(name, at)), self.context.sink, self.context.source);
        let is_qualifier = self.is_qualifier(name, at);
        let mention = self.mention(name, at, How::Member { of: if plain { of } else { "" }.into(), path });
        if is_qualifier {
            mention.access = Access::Qualifier;
        }
        mention
    }

    /// Code that no parser sees, such as a doctest or a quoted type.
    pub fn code(&mut self, span: Span) {
        let code = &self.text[span.clone()];
        for (at, word) in words(code) {
            self.name(word, span.start + at, Lookup::Type);
            if code[..at].ends_with(['.', '#', ':']) {
                // With no parser to say what stands before it, that may be a module as well as an object.
                self.member(word, span.start + at, qualifier(&code[..at]), true);
            }
        }
    }

    /// Whether a `+` follows the string that ends at `end`.
    pub fn is_joined(&self, end: usize) -> bool {
        self.text[end..].trim_start_matches(' ').starts_with('+')
    }

    /// A string, or a piece of one. Its words count unless it reads as prose. If `continued`, a value is appended.
    pub fn string(&mut self, span: Span, continued: bool) {
        let literal = self.text.get(span.clone()).unwrap_or_default();
        let opening = literal.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '#');
        let quoted = if opening.starts_with(['"', '\'', '`']) { opening } else { literal };
        let content = quoted.trim_matches(['"', '\'', '`']);
        let start = span.start + (content.as_ptr() as usize - literal.as_ptr() as usize);
        let terse = !content.contains(char::is_whitespace);
        let is_template = !terse && content.contains("{{");
        // Markup may bind any name, as in `<p [title]="tone">`.
        let is_code = self.context.strings_are_code || content.contains("</") || content.contains("/>");
        for (at, word) in words(content) {
            let (of, rest) = (qualifier(&content[..at]), &content[at + word.len()..]);
            let is_in_template = is_code || (is_template && content[..at].ends_with(['.', ' ']));
            if terse || is_in_template || !of.is_empty() || rest.starts_with(['(', '[']) || content[..at].ends_with('{')
            {
                self.mention(word, start + at, How::Text(of.into()));
            }
            if terse && word.len() > 2 && (rest.starts_with(['{', '%']) || (continued && rest.is_empty())) {
                self.mention(word, start + at, How::Prefix(Level::Member));
            } else if word == content && word.len() > 2 && word.starts_with('_') {
                self.mention(word, start, How::Stem);
            }
        }
        if terse && !content.is_empty() && content.len() <= PATH_BYTES {
            self.mention(content, start, How::Path);
        }
    }

    /// Adds the bindings that a name may mean, from the inside out. `None` stands for a name from outside the file.
    fn resolve(&self, mention: &Use, from: usize, lookup: Lookup, found: &mut Vec<Option<usize>>) {
        let (at, mut key) = (mention.at, (from, mention.name.clone()));
        loop {
            let (parent, level) = self.scopes[key.0];
            let hidden = level == Level::Member && key.0 != from && !self.table.members_in_scope;
            let visible =
                |list: &Vec<(usize, usize)>| list[..list.partition_point(|(from, _)| *from <= at)].last().copied();
            let fits = |it: &Definition| lookup != Lookup::Macro || it.ambient || it.kind == Kind::Import;
            let bound = self.bound.get(&key).filter(|_| !hidden).and_then(visible);
            if let Some((_, index)) = bound {
                let definition = &self.definitions[index];
                found.push(Some(definition.binding));
                let is_variable = matches!(definition.kind, Kind::Variable | Kind::Parameter);
                // A member may be defined from its namesake outside, as in `json = json`.
                let passes = level == Level::Member && !self.table.members_in_scope;
                if fits(definition) && !(passes || lookup == Lookup::Type && is_variable && level != Level::Module) {
                    return;
                }
            }
            if key.0 == 0 {
                found.push(None);
                return;
            }
            key.0 = parent;
        }
    }

    /// `ignored` are the comments and docstrings, in order.
    pub fn finish(mut self, tokens: impl IntoIterator<Item = Span>, ignored: Vec<Span>) -> Survey {
        let is_brief = self.detail == Detail::Brief;
        let is_local_variable =
            |it: &Definition| it.level == Level::Local && matches!(it.kind, Kind::Variable | Kind::Parameter);
        let (mut bindings, mut is_read) = (Vec::new(), vec![false; self.definitions.len()]);
        // A function, a class or an import may give a local variable its value, and then the variable's uses are its own.
        let mut is_shared = vec![false; self.definitions.len()];
        for definition in self.definitions.iter().filter(|it| !is_local_variable(it)) {
            is_shared[definition.binding] = true;
        }
        for Pending { mention, scope, lookup, sink, source } in std::mem::take(&mut self.pending) {
            self.resolve(&mention, scope, lookup, &mut bindings);
            match bindings[..] {
                [Some(local)] if is_local_variable(&self.definitions[local]) => {
                    self.pass(Holder::Definition(local as u32), sink, source)
                }
                _ => self.pass(Holder::Use(Word::new(&mention.name, mention.at)), sink, source),
            }
            for binding in bindings.drain(..) {
                let is_local = binding.is_some_and(|binding| is_local_variable(&self.definitions[binding]));
                if let Some(binding) = binding.filter(|&binding| is_local && !is_read[binding]) {
                    is_read[binding] = self.notes.get(&mention.at) != Some(&Access::Write);
                }
                let is_needed = || self.read.contains(&mention.at) || binding.is_some_and(|it| is_shared[it]);
                if !(is_brief && is_local) || is_needed() {
                    self.uses.push(Use { name: mention.name.clone(), how: How::Name(binding), ..mention });
                }
            }
        }
        for definition in &mut self.definitions {
            definition.is_unread = is_local_variable(definition) && !is_read[definition.binding];
        }
        for mention in self.uses.iter_mut().filter(|mention| mention.access != Access::Qualifier) {
            mention.access = self.notes.get(&mention.at).copied().unwrap_or(mention.access);
        }
        self.flows.steps.sort_unstable();
        let is_ignored = |token: &Span| {
            ignored.get(ignored.partition_point(|it| it.end <= token.start)).is_some_and(|it| it.start <= token.start)
        };
        let is_code =
            |token: &Span| self.text.get(token.clone()).is_some_and(|it| !it.trim().is_empty()) && !is_ignored(token);
        Survey {
            text: self.text.to_owned(),
            lines: Lines::new(self.text, &ignored),
            tokens: if is_brief { Vec::new() } else { tokens.into_iter().filter(is_code).collect() },
            comments: ignored,
            definitions: self.definitions,
            exports: self.exports,
            uses: self.uses,
            flows: self.flows,
            sites: self.sites,
            unreachable: self.unreachable,
            macro_calls: self.macro_calls,
            idle_statements: self.idle_statements,
            header: self.header,
            package: self.package,
            parsed: true,
        }
    }
}
