//! Private functions and methods that only forward a call, or that hold one small expression for one caller.
//!
//! ```java
//! private int price(Item item) {
//!     return prices.of(item);       →    return prices.of(next);
//! }
//! return price(next);
//! ```

use super::settled_condition::may_change;
use super::{Rewrite, Source, comments_of, imports};
use crate::graph::index::twins::Meaning;
use crate::graph::index::{File, Item};
use crate::propose::suggest::callers::{self, Trees};
use crate::propose::suggest::{Cut, Reason};
use crate::syntax::rewrite::conditions::{is_atomic, is_literal, is_plain as is_plain_value, is_tested};
use crate::syntax::rewrite::{self, blocks, context, lines};
use crate::syntax::survey::{How, Kind as DefinitionKind, Level, Visibility};
use crate::syntax::tables::semantics::Semantics;
use crate::syntax::tree::{Kind, Node, Role};

const LONGEST_LINES: u32 = 5;
/// A helper that is not a plain forward is trivial up to this size.
const TRIVIAL_TOKENS: usize = 9;
/// Words before a function's body that make it differ from its expression.
const MODIFIERS: [&str; 7] = ["async", "unsafe", "synchronized", "is", "asserts", "mut", "?"];

struct Layer<'t, 'a> {
    item: Item<'a>,
    function: Node<'t>,
    expression: Node<'t>,
    parameters: Vec<Node<'t>>,
    /// `self`, or a Go method's name for its receiver.
    receiver: Option<&'t str>,
    /// The expression is a statement, so the function gives no value.
    is_procedure: bool,
}

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let (file, mut trees) = (source.file, Trees::default());
    let is_short = |it: &Item| {
        matches!(it.kind, DefinitionKind::Function | DefinitionKind::Variable)
            && it.level != Level::Local
            && it.visibility < Visibility::Public
            && file.survey.lines.sloc_between(it.line(), file.line(it.extent.end - 1)) <= LONGEST_LINES
    };
    let layers = file.items().filter(is_short).filter_map(|item| Layer::of(source, item));
    layers.filter_map(|layer| layer.inlined(source, &mut trees)).collect()
}

fn name_of(parameter: Node<'_>) -> &str {
    parameter.get(Role::Name).map_or("", Node::text)
}

/// The names in an expression that stand by themselves, and not after a dot.
fn variables(expression: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let is_member = |it: &Node| {
        it.role() == Role::Name
            && it.parent().is_some_and(|it| it.get(Role::Object).is_some() || it.kind() != Kind::Call)
    };
    expression.descendants().filter(move |it| it.kind() == Kind::Name && !is_member(it))
}

/// As `is_audio_url`. Such a name says what a condition means.
fn is_question(name: &str) -> bool {
    let rest = |start: &str| name.trim_start_matches(['_', '#']).strip_prefix(start);
    let mut rests = ["is", "has", "can", "should", "needs", "Is", "Has", "Can"].into_iter().filter_map(rest);
    rests.any(|rest| rest.starts_with(|c: char| c == '_' || c.is_uppercase()))
}

/// Whether it holds no literal that the helper's name explains, and nothing that binds or branches.
fn is_plain(node: Node) -> bool {
    match node.kind() {
        Kind::Number => {
            matches!(node.text(), "0" | "1" | "2") && node.role() != Role::Argument && node.role() != Role::Value
        }
        Kind::Name | Kind::True | Kind::False | Kind::Null => true,
        Kind::Call | Kind::Member | Kind::NamedArgument | Kind::Index | Kind::Binary | Kind::Not => {
            node.children().all(is_plain)
        }
        Kind::Other => context::is_path(node),
        _ => false,
    }
}

impl<'t, 'a> Layer<'t, 'a> {
    fn of(source: Source<'t, 'a>, item: Item<'a>) -> Option<Self> {
        let declaration = source.tree.node_at(item.at).parent()?;
        let function = if declaration.is_function() {
            declaration
        } else {
            declaration.children().last().filter(|it| it.is_function())?
        };
        let (body, table) = (function.get(Role::Body)?, item.file.table());
        let [only] = blocks::statements(body)[..] else { return None };
        let (expression, is_procedure) = match blocks::inner(only) {
            it if it.kind() == Kind::Return => (it.get(Role::Value).filter(|_| it.children().count() == 1)?, false),
            it => (it, only.kind() == Kind::Statement && (function.kind() != Kind::Lambda || blocks::has_braces(body))),
        };
        let mut head = source.tree.tokens_in(&(declaration.span().start..body.span().start));
        let is_generic = item.file.survey.text[item.at + item.name.len()..].starts_with(['<', '[']);
        let semantics = source.language.semantics();
        let is_movable = |word: &str| !semantics.unmovable.iter().chain(&semantics.unprovable).any(|it| it == word);
        if head.any(|word| MODIFIERS.contains(&word))
            || is_generic
            || function.has_token("*")
            || !comments_of(item).is_empty()
        {
            return None;
        }
        if !is_plain(expression)
            || expression.children().next().is_none()
            || !expression.words().all(is_movable)
            || expression.text().contains('\n')
        {
            return None;
        }
        let (own, parameters): (Vec<_>, Vec<_>) =
            function.all(Role::Parameter).partition(|it| table.is_self(name_of(*it)));
        let is_simple = |it: &Node| {
            it.kind() == Kind::Parameter
                && it.all(Role::Name).map(Node::kind).eq([Kind::Name])
                && it.get(Role::Value).is_none()
        };
        let receiver = own.into_iter().chain(function.get(Role::Object)).next().map(name_of);
        let takes_this = item.level == Level::Module && expression.words().any(|word| word == "this");
        (parameters.iter().all(is_simple) && !takes_this).then_some(Layer {
            item,
            function,
            expression,
            parameters,
            receiver,
            is_procedure,
        })
    }

    /// Whether it is one call, with all the parameters in their order.
    fn only_forwards(&self) -> bool {
        let arguments = self.expression.all(Role::Argument).map(Node::text);
        let has_one_call = self.expression.descendants().filter(|it| it.kind() == Kind::Call).count() == 1;
        let mentions =
            variables(self.expression).filter(|name| self.parameters.iter().any(|it| name_of(*it) == name.text()));
        self.expression.kind() == Kind::Call
            && has_one_call
            && arguments.eq(self.parameters.iter().map(|it| name_of(*it)))
            && mentions.count() == self.parameters.len()
    }

    /// Whether it takes nothing, and its name says more than its expression does, as `saveChanges()` may.
    fn names_a_step(&self) -> bool {
        let expression = self.expression.text().to_lowercase();
        let last_word = self.item.name.rsplit(|c: char| c == '_' || c.is_uppercase()).next().unwrap_or_default();
        self.parameters.is_empty() && !self.only_forwards() && !expression.contains(last_word)
    }

    fn free_names(&self) -> impl Iterator<Item = &'t str> {
        let is_bound = |name: &str| {
            self.item.file.table().is_self(name)
                || self.receiver == Some(name)
                || self.parameters.iter().any(|it| name_of(*it) == name)
        };
        let follows_path = |it: &Node| it.tree().text[..it.span().start].ends_with("::");
        variables(self.expression)
            .filter(move |it| !follows_path(it))
            .map(Node::text)
            .filter(move |name| !is_bound(name))
    }

    fn inlined(&self, source: Source<'_, 'a>, trees: &mut Trees<'a>) -> Option<Rewrite<'a>> {
        let (item, calls) = (self.item, callers::calls(source.suggester, self.item)?);
        let callee = self.expression.callee().map(|(object, name)| {
            (object.is_none_or(|it| Some(it.text()) == self.receiver || it.text() == "this"), name)
        });
        // For many callers, a wrapper around a library or a field is the one place to change.
        let renames_own = callee.is_some_and(|(is_bare, name)| {
            is_bare
                && source.suggester.view.definitions(name.text()).iter().any(|it| it.kind == DefinitionKind::Function)
        });
        let is_worth_it = match (self.only_forwards(), &calls[..]) {
            (true, [_]) => true,
            (true, _) => renames_own,
            (false, [(file, _)]) => file.path == item.file.path && self.expression.words().count() <= TRIVIAL_TOKENS,
            (false, _) => false,
        };
        let loses_question = is_question(&item.name) && !callee.is_some_and(|(_, name)| is_question(name.text()));
        let names_itself = self.expression.words().any(|word| word == item.name);
        let may_recurse = names_itself && callee.is_none_or(|(is_bare, _)| is_bare);
        if !is_worth_it || loses_question || may_recurse || self.names_a_step() {
            return None;
        }
        let mut cuts = vec![Cut::Definition(item)];
        for own in calls.chunk_by(|a, b| a.0.path == b.0.path) {
            let (file, mut done) = (own[0].0, 0);
            cuts.extend(self.names_brought_to(source, file)?);
            let tree = trees.of(file)?;
            for &(_, at) in own {
                let call = callers::call_at(tree, at).filter(|call| call.span().start >= done)?;
                cuts.push(Cut::Rewrite(file, call.span(), self.at_call(source, file, call)?));
                done = call.span().end;
            }
        }
        let what = format!("`{}` is only `{}`", item.qualified(), self.expression.text());
        Some(Rewrite { reason: Reason::NeedlessLayer, place: (item.file, item.at), what, cuts })
    }

    /// The imports with which the expression means the same in `file`.
    fn names_brought_to(&self, source: Source<'_, 'a>, file: &'a File) -> Option<Vec<Cut<'a>>> {
        let (suggester, home, mut cuts) = (source.suggester, self.item.file, Vec::new());
        let view = &suggester.view;
        for name in self.free_names().filter(|_| file.path != home.path) {
            let meaning = view.meaning(home, name);
            if source.language.semantics().situated.iter().any(|it| it == name) {
                return None;
            }
            if meaning == view.meaning(file, name) {
                continue;
            }
            let is_taken = !file.uses_of(name).is_empty() || !view.definitions_in(file, name).is_empty();
            // A second new import would cost more than the layer does.
            if is_taken || !cuts.is_empty() {
                return None;
            }
            let [binding] = view.definitions_in(home, name) else { return None };
            let is_shared = |it: &Item| {
                it.level == Level::Module
                    && (it.visibility > Visibility::Package || it.file.table().private_prefix.is_some())
                    && !it.is_default_export
            };
            cuts.push(match meaning {
                Meaning::Defined(path, Some(original)) if original == name => {
                    let origin = *view.files.get(path.as_str())?;
                    let is_reachable = origin.path == home.path || imports::may_depend(suggester, file, origin);
                    view.definitions_in(origin, name).iter().find(|it| is_shared(it) && is_reachable)?;
                    let leaving = view.definitions_in(file, &self.item.name).first().copied();
                    imports::add(suggester, file, origin, name, leaving)?
                }
                Meaning::External(module, _)
                    if !file.table().packages_are_folders && imports::may_depend(suggester, file, home) =>
                {
                    let is_alone = home.items().filter(|it| it.group == binding.group).count() == 1;
                    let statement = Some(&home.survey.text[binding.group.clone()]).filter(|_| is_alone)?;
                    imports::line(file, &module, statement)
                }
                Meaning::Defined(..) | Meaning::External(..) | Meaning::Unbound(..) => return None,
            });
        }
        Some(cuts)
    }

    /// The expression with the arguments of `call` in it.
    fn at_call(&self, source: Source, file: &File, call: Node) -> Option<String> {
        let (at, arguments): (_, Vec<_>) = (call.span().start, call.all(Role::Argument).collect());
        let is_around = |it: &Item| it.extent.contains(&at);
        let is_shadowed = |name: &str| {
            file.items()
                .any(|it| it.name == name && it.level == Level::Local && it.owner().is_some_and(|it| is_around(&it)))
        };
        let is_statement = call.parent().is_some_and(|it| it.kind() == Kind::Statement);
        let has_odd_part = call
            .children()
            .any(|it| it.role() == Role::None || matches!(it.kind(), Kind::Spread | Kind::NamedArgument));
        let is_misplaced = if is_statement { self.expression.kind() != Kind::Call } else { self.is_procedure };
        if arguments.len() != self.parameters.len()
            || has_odd_part
            || is_misplaced
            || !call.ancestors().any(Node::is_function)
            || self.free_names().any(is_shadowed)
        {
            return None;
        }
        let is_on_other_object = self.item.level == Level::Member && !self.is_on_own_object(file, call);
        if is_on_other_object || !self.converts_nothing(source.language.semantics(), call, &arguments) {
            return None;
        }
        let (start, mut edits) = (self.expression.span().start, Vec::new());
        for (parameter, argument) in self.parameters.iter().zip(&arguments) {
            // The expression reads an argument later than the call did, and any number of times.
            if !is_literal(*argument) && !is_steady_local(file, *argument) {
                return None;
            }
            let uses = variables(self.expression).filter(|it| it.text() == name_of(*parameter));
            let is_misread =
                |it: Node| is_literal(*argument) && it.role() != Role::Argument && it.role() != Role::Right;
            let uses: Vec<_> = uses.collect();
            if uses.iter().copied().any(is_misread) {
                return None;
            }
            edits.extend(
                uses.iter().map(|it| (it.span().start - start..it.span().end - start, argument.text().to_owned())),
            );
        }
        edits.sort_by_key(|(span, _)| span.start);
        let text = rewrite::apply(self.expression.text(), &edits);
        let is_whole_value = matches!(call.role(), Role::Argument | Role::Condition)
            || (call.role() == Role::Value
                && call.parent()?.kind() != Kind::Not
                && call.parent()?.kind() != Kind::Unary);
        let reads_well = (is_atomic(self.expression) || is_whole_value) && !call.text().contains('\n');
        (reads_well && lines::fits(&file.survey.text, &call.span(), &text)).then_some(text)
    }

    /// Whether the call is within the method's own type, and on the same object.
    fn is_on_own_object(&self, file: &File, call: Node) -> bool {
        let is_type = |it: &Item| {
            matches!(it.kind, DefinitionKind::Type | DefinitionKind::Extension)
                && it.extent.contains(&call.span().start)
        };
        let owner = |it: Item<'_>| it.name.clone();
        let is_same_type = file.items().filter(is_type).last().map(owner) == self.item.owner().map(owner);
        match call.callee().and_then(|(object, _)| object).map(Node::text) {
            // A static method needs no object, and its names have been found to mean the same.
            _ if file.table().members_in_scope && file.path != self.item.file.path => {
                self.function.words().any(|word| word == "static")
                    && self.expression.callee().is_some_and(|(object, _)| object.is_some())
            }
            Some(object) => is_same_type && object == self.receiver.unwrap_or("this"),
            None => is_same_type && file.table().members_in_scope,
        }
    }

    /// Whether no argument, and not the result, is converted, moved or dropped on its way through the function.
    fn converts_nothing(&self, semantics: &Semantics, call: Node, arguments: &[Node]) -> bool {
        if !semantics.is_static() {
            return !context::takes_meaning_from_place(call, self.expression);
        }
        let keeps_type = |(parameter, argument): (&Node, &Node)| {
            let Some(wanted) = parameter.get(Role::Type).map(Node::text) else { return false };
            let is_moved = semantics.drops_values && !wanted.starts_with('&') && !is_plain_value(*argument, semantics);
            argument.kind() == Kind::Name && context::evident_type(*argument, semantics) == Some(wanted) && !is_moved
        };
        let Some(parent) = call.parent() else { return false };
        let is_returned = (parent.kind() == Kind::Return && parent.children().count() == 1)
            || (parent.role() == Role::Body && parent.parent().is_some_and(Node::is_function));
        let caller = call.ancestors().find(|it| it.is_function());
        let keeps_result = parent.kind() == Kind::Statement
            || (is_returned
                && caller.is_some_and(|it| it.kind() == Kind::Function && results(it) == results(self.function)))
            || (is_tested(call) && self.function.get(Role::Type).map(Node::text) == semantics.boolean_type.as_deref());
        let moves_temporaries = semantics.drops_values && context::has_temporaries(self.expression);
        self.parameters.iter().zip(arguments).all(keeps_type) && keeps_result && !moves_temporaries
    }
}

/// The type of a function's result, or Go's list of them.
fn results(function: Node<'_>) -> Vec<&str> {
    let listed = function.all(Role::None).filter(|it| it.kind() == Kind::Parameter);
    function.all(Role::Type).chain(listed).map(Node::text).collect()
}

/// Whether `name` is a parameter or a local variable that gets one value, and that no other code can set.
fn is_steady_local(file: &File, name: Node) -> bool {
    let survey = file.in_full();
    let mention = survey.uses.iter().find(|it| it.at == name.span().start && name.kind() == Kind::Name);
    let Some(&How::Name(Some(binding))) = mention.map(|it| &it.how) else { return false };
    let variable = &survey.definitions[binding];
    let Some(function) = name.ancestors().filter(|it| it.is_function()).last() else { return false };
    let is_changed = |it: Node| {
        it.text() == variable.name
            && it.kind() == Kind::Name
            && it.span().start != variable.at
            && may_change(survey, it)
    };
    variable.level == Level::Local && function.span().contains(&variable.at) && !function.descendants().any(is_changed)
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn a_method_that_forwards_is_inlined() {
        check(
            "--- A.java\nclass A {\n«  private int price(Item item) {\n    return prices.of(item);\n  }\n\n»  public int f(Item next) { return «price→prices.of»(next); }\n}\n",
        );
        check(
            "--- m.py\nclass A:\n«    def _get(self, key):\n        return self.rows.find(key)\n\n»    def f(self, key):\n        return self.«_get→rows.find»(key)\n",
        );
        check(
            "--- m.go\npackage m\n\n«func (s *S) get(k K) V { return s.rows.find(k) }\n\n»func (s *S) F(k K) V { return s.«get→rows.find»(k) }\n",
        );
    }

    #[test]
    fn a_trivial_helper_is_inlined_where_it_needs_no_brackets() {
        check("--- m.mjs\n«const twice = (n) => n * 2;\n»export function f(a) {\n  return g(«twice(a)→a * 2»);\n}\n");
        check("--- m.mjs\nconst next = (n) => n + 1;\nexport function f(a) {\n  return 3 * next(a);\n}\n");
    }

    #[test]
    fn a_wrapper_in_another_file_hands_its_import_on() {
        check(
            "--- bridge.toml\nwhole_program = true\n--- package.json\n{\"private\": true}\n--- lib/store.ts\nexport function put(a: A) {\n  log(a);\n  save(a);\n}\n«export function keep(a: A) {\n  return put(a);\n}\n»\
             --- main.ts\nimport { «keep→put» } from './lib/store'\nexport function f(a: A) {\n  «keep→put»(a)\n}\n",
        );
    }

    #[test]
    fn what_the_name_explains_stays() {
        check("--- m.py\ndef _is_audio(url):\n    return PATTERN.match(url)\ndef f(url):\n    return _is_audio(url)\n");
        check(
            "--- m.py\ndef _is_weekend(day):\n    return day.weekday() >= 5\ndef f(day):\n    return _is_weekend(day)\n",
        );
        check(
            "--- m.py\ndef _load(x):\n    # The one place that knows the format.\n    return parse(x)\ndef f(x):\n    return _load(x)\n",
        );
    }

    #[test]
    fn the_expression_must_mean_the_same_at_the_call() {
        check("--- m.py\ndef _load(x):\n    return parse(x)\ndef f(x, parse):\n    return _load(x)\n");
        check("--- m.py\ndef _square(x):\n    return x * x\ndef f():\n    return _square(next_number())\n");
        check("--- m.py\ndef _load(x):\n    return parser.load(x)\ndef f():\n    return _load(new_parser())\n");
        check("--- m.py\ndef _say(x):\n    log(x)\ndef f(x):\n    return _say(x)\n");
        check(
            "--- A.java\nclass A {\n  private long square(long x) { return x * x; }\n  public long f(int n) { return square(n); }\n}\n",
        );
    }
}
