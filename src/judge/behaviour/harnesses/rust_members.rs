//! Writes a line of Rust for each public function of a crate, by which the executor calls it.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::base::paths;
use crate::graph::index::{Item, module_name};
use crate::judge::behaviour::catalogue::{Described, Passing};
use crate::judge::behaviour::harness::Source;
use crate::judge::behaviour::program::{Action, entry_kind};
use crate::judge::behaviour::types::{Aliases, Type};
use crate::syntax::functions::{self, Function};
use crate::syntax::rust::lexed;
use crate::syntax::survey::{Kind, Level, Visibility};
use crate::syntax::tree::{self, Node, Role};

/// Their methods are of no use without more than an argument can be.
const UNCALLED_TRAITS: [&str; 8] = ["Drop", "Hash", "Debug", "Display", "Serialize", "Deserialize", "Future", "Error"];
/// What a trait gives, whether derived or written: its name, and its method's name, parameters and result.
const STANDARD_METHODS: [(&str, &str, &[&str], &str); 4] = [
    ("Ord", "cmp", &["&Self", "&Self"], "Ordering"),
    ("PartialEq", "eq", &["&Self", "&Self"], "bool"),
    ("Clone", "clone", &["&Self"], "Self"),
    ("Default", "default", &[], "Self"),
];

#[derive(Default)]
pub struct Interface {
    /// `use` lines, and those that make a type an argument.
    pub items: Vec<String>,
    pub members: Vec<String>,
    pub types: BTreeMap<String, Described>,
    /// Each public type, with the arguments that it is used with: `Parser<'static>` for `Parser`.
    spellings: HashMap<String, String>,
    iterators: HashSet<String>,
    functions: HashSet<String>,
    keys: HashSet<String>,
}

/// Something to call, with its types made concrete.
struct Callable<'a> {
    /// The type that it belongs to, or the crate.
    owner: &'a str,
    name: &'a str,
    action: Action,
    has_receiver: bool,
    parameters: Vec<String>,
    result: String,
    /// With `a0`, `a1` and so on for the arguments.
    expression: String,
}

impl Interface {
    pub fn new(sources: &[Source], root: &str, crate_name: &str) -> Interface {
        let paths = public_paths(sources, root, crate_name);
        let mut interface = Interface::default();
        let items = || sources.iter().flat_map(|it| it.file.items());
        let types: Vec<_> = items()
            .filter(|it| {
                it.kind == Kind::Type && it.visibility >= Visibility::Internal && paths.contains_key(&*it.name)
            })
            .collect();
        for item in &types {
            let declared = &item.file.survey.text[item.at..item.extent.end];
            let head = declared.split(['{', '(', ';']).next().unwrap_or_default();
            if item.is_alias || interface.spellings.contains_key(&item.name) {
                continue;
            }
            interface.items.push(format!("use {} as {};", paths[&*item.name], item.name));
            if !item.is_interface {
                let names: Vec<_> = generic_parameters(head)
                    .into_iter()
                    .map(|it| it.split([':', '=']).next().unwrap_or_default().trim())
                    .collect();
                let spelling =
                    if names.is_empty() { item.name.clone() } else { format!("{}<{}>", item.name, names.join(", ")) };
                let spelling = concrete(&spelling, head, "").unwrap_or_default();
                interface.items.push(format!("object!({spelling});"));
                interface.spellings.insert(item.name.clone(), spelling);
            }
        }
        let implementations: Vec<_> = items().filter(|it| it.kind == Kind::Extension).collect();
        let implements = |name: &str, wanted: &str| {
            implementations
                .iter()
                .any(|it| it.name == name && it.bases.iter().any(|base| paths::last_segment(base) == wanted))
        };
        interface.iterators =
            types.iter().filter(|it| implements(&it.name, "Iterator")).map(|it| it.name.clone()).collect();
        for source in sources {
            for function in functions::outermost(&source.tree) {
                interface.add_function(&function, &paths, crate_name);
            }
        }
        for item in types.into_iter().filter(|it| !it.is_alias && !it.is_interface) {
            let derives = |wanted: &str| {
                item.marks.iter().flat_map(|mark| mark.split(|c: char| !c.is_alphanumeric())).any(|word| word == wanted)
            };
            interface.add_standard_methods(&item.name, |wanted| derives(wanted) || implements(&item.name, wanted));
            interface.add_values(item);
        }
        interface
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.spellings.contains_key(name)
    }

    pub fn has_function(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    fn add_function(&mut self, function: &Function, paths: &HashMap<&str, String>, crate_name: &str) -> Option<()> {
        let (node, tree) = (function.node, function.node.tree());
        let head_of = |node: Node| {
            tree.text
                [node.span().start..node.children().find(|it| it.text().starts_with('{')).unwrap_or(node).span().start]
                .to_owned()
        };
        let block = node.ancestors().find(|it| it.kind() == tree::Kind::Class && it.has_token("impl"));
        let implemented = block
            .filter(|it| it.has_token("for"))
            .and_then(|it| it.children().find(|it| it.kind() == tree::Kind::Type));
        let words: Vec<_> = function.head().take_while(|word| *word != "fn").collect();
        let is_public = words.windows(2).all(|pair| pair != ["pub", "("]) && words.contains(&"pub");
        let is_uncalled = implemented.is_some_and(|it| it.words().any(|word| UNCALLED_TRAITS.contains(&word)));
        if !(is_public || implemented.is_some()) || is_uncalled || words.contains(&"unsafe") || words.contains(&"async")
        {
            return None;
        }
        let (owner, own_type) = match block {
            Some(_) => (function.owner.as_str(), self.spellings.get(&function.owner)?.clone()),
            None => (crate_name, String::new()),
        };
        let callee = if block.is_some() {
            format!("<{own_type}>::{}", function.name)
        } else {
            paths.get(function.name)?.clone()
        };
        let generics = format!("{}, {}", block.map(head_of).unwrap_or_default(), head_of(node));
        let mut parameters = Vec::new();
        for parameter in node.all(Role::Parameter) {
            let written = match parameter.get(Role::Type) {
                Some(written) => written.text(),
                None if !parameter.has_token("&") => "Self",
                None if parameter.has_token("mut") => "&mut Self",
                None => "&Self",
            };
            parameters.push(concrete(written, &generics, &own_type)?);
        }
        let arguments: Vec<_> = (0..parameters.len()).map(|index| format!("a{index}")).collect();
        self.functions.extend(block.is_none().then(|| function.name.to_owned()));
        self.add(Callable {
            owner,
            name: function.name,
            action: Action::Call,
            has_receiver: node.get(Role::Parameter).is_some_and(|it| it.words().any(|word| word == "self")),
            parameters,
            result: node
                .get(Role::Type)
                .map_or("", Node::text)
                .replace("Self::", "Associated::")
                .replace("Self", &own_type),
            expression: format!("{callee}({})", arguments.join(", ")),
        });
        Some(())
    }

    fn add_standard_methods(&mut self, owner: &str, has: impl Fn(&str) -> bool) {
        let Some(own_type) = self.spellings.get(owner).cloned() else { return };
        let mut add = |name, parameters: &[&str], result: &str, expression| {
            let parameters: Vec<_> = parameters.iter().map(|it| it.replace("Self", &own_type)).collect();
            let (has_receiver, result) = (!parameters.is_empty(), result.replace("Self", &own_type));
            self.add(Callable { owner, name, action: Action::Call, has_receiver, parameters, result, expression });
        };
        for (implemented, name, parameters, result) in
            STANDARD_METHODS.into_iter().filter(|(implemented, ..)| has(implemented))
        {
            add(
                name,
                parameters,
                result,
                format!("<{own_type} as {implemented}>::{name}({})", ["a0", "a1"][..parameters.len()].join(", ")),
            );
        }
        if has("Debug") {
            add("debug", &["&Self"], "String", "executor::debug(a0)".to_owned());
        }
        // A width and a precision are inputs of `Display` too.
        if has("Display") {
            add(
                "format",
                &["&Self", "u8", "u8"],
                "String",
                "format!(\"{0:1$}|{0:*>1$.2$}\", a0, a1 as usize, a2 as usize)".to_owned(),
            );
        }
    }

    /// Variants without fields, constants, and the literal of a struct that nothing else makes.
    fn add_values(&mut self, item: Item) {
        let Some(own_type) = self.spellings.get(&item.name).cloned() else { return };
        let is_own = |it: &Item| {
            it.kind == Kind::Variable
                && it.level == Level::Member
                && it.owner().is_some_and(|owner| owner.name == item.name)
        };
        let (fields, values): (Vec<_>, Vec<_>) = item.file.items().filter(is_own).partition(|it| it.is_instance_field);
        let rest = |it: &Item<'_>| item.file.survey.text[it.at + it.name.len()..it.extent.end].trim().to_owned();
        let mut add = |name: &str, action, parameters, expression| {
            self.add(Callable {
                owner: &item.name,
                name,
                action,
                has_receiver: false,
                parameters,
                result: own_type.clone(),
                expression,
            });
        };
        for value in values.iter().filter(|it| it.visibility >= Visibility::Internal) {
            if rest(value).is_empty()
                || [": Self ", &format!(": {} ", item.name), "="].iter().any(|it| rest(value).starts_with(it))
            {
                add(&value.name, Action::Get, Vec::new(), format!("<{own_type}>::{}", value.name));
            }
        }
        let is_made = self.members.iter().any(|line| {
            line.contains(&format!("run.keep(result, \"{}\"", item.name)) && line.starts_with("all.push((\"entry")
        });
        if !is_made && !fields.is_empty() && fields.iter().all(|it| it.visibility >= Visibility::Internal) {
            let parameters =
                fields.iter().filter_map(|it| concrete(rest(it).trim_start_matches(':'), "", &own_type)).collect();
            let listed: Vec<_> =
                fields.iter().enumerate().map(|(index, it)| format!("{}: a{index}", it.name)).collect();
            let expression = format!("{} {{ {} }}", item.name, listed.join(", "));
            self.add(Callable {
                owner: &item.name,
                name: "with_fields",
                action: Action::Call,
                has_receiver: false,
                parameters,
                result: own_type,
                expression,
            });
        }
    }

    fn add(&mut self, callable: Callable) {
        let kind = if callable.has_receiver { callable.owner.to_owned() } else { entry_kind(callable.owner) };
        let key = format!("{kind} {}", callable.name);
        let Some(bindings) = callable
            .parameters
            .iter()
            .enumerate()
            .map(|(index, it)| self.binding(index, it))
            .collect::<Option<String>>()
        else {
            return;
        };
        if !self.keys.insert(key.clone()) {
            return;
        }
        let ending = self.ending(&callable, bindings.contains("borrow"));
        self.members.push(
            format!("all.push((\"{key}\", |run| {{ {bindings} let result = {}; {ending} }}));", callable.expression)
                .replace('\n', " "),
        );
        let declared = |it: &String| (String::new(), it.clone(), Passing::Required);
        let parameters = callable.parameters.iter().skip(usize::from(callable.has_receiver)).map(declared).collect();
        let described = self.types.entry(kind.clone()).or_insert((kind, Vec::new(), Vec::new()));
        described.2.push((callable.action, callable.name.to_owned(), String::new(), parameters));
    }

    /// The statements that make argument number `index`. `None` if it has a type that cannot be made.
    fn binding(&self, index: usize, written: &str) -> Option<String> {
        let lent = written.strip_prefix('&').map(|it| it.trim_start_matches("'static").trim_start());
        let (is_changed, inner) =
            lent.map_or((false, written), |it| it.strip_prefix("mut ").map_or((false, it), |it| (true, it)));
        let mut names =
            inner.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| word.starts_with(char::is_uppercase));
        if names.any(|name| !self.has_type(name) && matches!(Type::parse(name, &Aliases::new()), Type::Object(_))) {
            return None;
        }
        let is_object = self.has_type(inner.split('<').next().unwrap_or(inner));
        let (argument, slot) =
            (format!("a{index}"), format!("let s{index} = run.slot({index})?; let mut b{index} = s{index}"));
        Some(match (lent, is_changed) {
            (Some(_), false) if is_object => {
                format!("{slot}.try_borrow().ok()?; let {argument}: &{inner} = b{index}.as_ref()?.downcast_ref()?;")
            }
            (Some(_), true) if is_object => format!(
                "{slot}.try_borrow_mut().ok()?; let {argument}: &mut {inner} = b{index}.as_mut()?.downcast_mut()?;"
            ),
            (_, true) => {
                let owned = inner
                    .strip_prefix('[')
                    .and_then(|it| it.strip_suffix(']'))
                    .map_or(inner.to_owned(), |item| format!("Vec<{item}>"));
                format!(
                    "let s{index} = run.lend::<{owned}>({index})?; let mut b{index} = s{index}.borrow_mut(); let {argument} = &mut *b{index};"
                )
            }
            _ => format!("let {argument}: {written} = run.get({index})?;"),
        })
    }

    /// What becomes of `result`. An object that may borrow from an argument can only be shown.
    fn ending(&self, callable: &Callable, borrows: bool) -> String {
        let (mut ending, mut rest) = (String::new(), callable.result.as_str());
        while let Some((wrapper @ ("Result" | "Option"), after)) = lexed::split_path(&lexed::tokens(rest)) {
            rest = after.get(1).map_or("", |inner| &rest[inner.start..]);
            ending += match wrapper {
                "Result" => {
                    "let result = match result { Ok(it) => it, Err(it) => return Some(Outcome(\"error\", show!(it), \"\")) };"
                }
                _ if self.has_type(first_word(rest)) => {
                    "let result = match result { Some(it) => it, None => return Some(Outcome(\"value\", \"None\".into(), \"\")) };"
                }
                _ => break,
            };
        }
        let name = first_word(rest);
        let shown = "Some(Outcome(\"value\", show!(result), \"\"))";
        ending
            + &match self.spellings.get(name) {
                _ if (name == "impl" && rest.contains("Iterator")) || (self.iterators.contains(name) && borrows) => {
                    format!("let result: Vec<_> = result.take(200).collect(); {shown}")
                }
                _ if callable.has_receiver
                    && first_word(rest.trim_start_matches("&mut ")) == callable.owner
                    && rest.starts_with("&mut") =>
                {
                    format!("run.same(\"{}\")", callable.owner)
                }
                Some(spelling) if !(borrows && spelling.contains("'static")) => {
                    format!("run.keep(result, \"{name}\", |it| show!(*it))")
                }
                _ => shown.to_owned(),
            }
    }
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}

/// `T: Ord` and `'a` for `Tree<'a, T: Ord>`.
fn generic_parameters(head: &str) -> Vec<&str> {
    head.find('<').map(|start| top_level_parts(&head[start + 1..])).unwrap_or_default()
}

/// The comma-separated parts of `text`, up to the bracket that closes around it.
fn top_level_parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, c) in text.char_indices().chain([(text.len(), '>')]) {
        depth += i32::from("<([".contains(c)) - i32::from(">)]".contains(c) && !text[..at].ends_with('-'));
        if depth < 0 || (depth == 0 && c == ',') {
            parts.extend(Some(text[start..at].trim()).filter(|part| !part.is_empty()));
            start = at + 1;
        }
        if depth < 0 {
            break;
        }
    }
    parts
}

/// A type with `'static` lifetimes, and a type of our choice for each of the parameters that `generics` declares.
fn concrete(written: &str, generics: &str, own_type: &str) -> Option<String> {
    let tokens = lexed::tokens(written);
    let (mut result, mut done, mut rest) = (String::new(), tokens.first().map_or(0, |it| it.start), &tokens[..]);
    while let [token, after @ ..] = rest {
        let (replacement, after) = match (token.text, lexed::split_path(rest)) {
            ("&", _) if after.first().is_some_and(|it| it.text.starts_with('\'')) => ("&".to_owned(), after),
            ("&", _) => ("&'static ".to_owned(), after),
            ("impl", _) => (satisfying(written[token.end()..].trim(), own_type)?, &[][..]),
            ("Self", _) => (own_type.to_owned(), after),
            (text, _) if text.starts_with('\'') => ("'static".to_owned(), after),
            (_, Some((name, after))) if name.starts_with(char::is_uppercase) => {
                let bounds = bounds_of(name, generics);
                let is_parameter = !bounds.is_empty() || name.len() == 1;
                (if is_parameter { satisfying(&bounds.join(" + "), own_type)? } else { name.to_owned() }, after)
            }
            (text, _) => (text.to_owned(), after),
        };
        result += &written[done..token.start];
        result += &replacement;
        (done, rest) = (rest[rest.len() - after.len() - 1].end(), after);
    }
    Some(result)
}

/// `Ord + Copy` and `Debug` for `T` in `T: Ord + Copy, U where T: Debug`.
fn bounds_of<'g>(parameter: &str, generics: &'g str) -> Vec<&'g str> {
    let tokens = lexed::tokens(generics);
    let declarations = tokens.windows(3).filter(|it| lexed::starts_with(it, &[parameter, ":"]) && it[2].text != ":");
    declarations.filter_map(|it| top_level_parts(&generics[it[2].start..]).first().copied()).collect()
}

/// A type that meets these bounds.
fn satisfying(bounds: &str, own_type: &str) -> Option<String> {
    let after = |start: &str| {
        let inner = top_level_parts(bounds.split_once(start)?.1).first().copied()?;
        concrete(inner.trim_start_matches([' ', '=']), "", own_type)
    };
    let has = |name: &str| bounds.split(|c: char| !c.is_alphanumeric()).any(|word| word == name);
    Some(match ["AsRef<", "Into<", "Borrow<"].into_iter().find_map(after) {
        _ if has("Fn") || has("FnMut") || has("FnOnce") => return None,
        _ if has("IntoIterator") => format!("Vec<{}>", after("Item").unwrap_or("String".to_owned())),
        _ if has("Iterator") => format!("std::vec::IntoIter<{}>", after("Item")?),
        Some(target) if target.starts_with('[') => format!("Vec<{}>", target.trim_matches(['[', ']'])),
        Some(target) if target.starts_with("Path") => "PathBuf".to_owned(),
        Some(target) if !target.contains("str") && !target.contains("Str") => target,
        None if has("Read") || has("BufRead") => "Cursor<Vec<u8>>".to_owned(),
        None if has("Write") && !has("fmt") => "Vec<u8>".to_owned(),
        None if !has("Write") && !has("Display") && !has("ToString") => "i64".to_owned(),
        _ => "String".to_owned(),
    })
}

/// By name, the path at which outside code finds each public item.
fn public_paths<'a>(sources: &'a [Source], root: &str, crate_name: &str) -> HashMap<&'a str, String> {
    let items = || {
        sources
            .iter()
            .flat_map(|it| it.file.items())
            .filter(|it| it.level == Level::Module && it.visibility >= Visibility::Internal)
    };
    let public_modules: HashSet<_> =
        items().filter(|it| it.kind == Kind::Module).map(|it| it.get().name.as_str()).collect();
    let module_of = |item: Item| {
        let file = if item.file.path == root {
            Some("")
        } else {
            paths::below(item.file.as_module().module_path, paths::folder(root))
        }?;
        let inline = item.file.survey.qualified(item.owner);
        let segments: Vec<_> = file.split('/').chain(inline.split('.')).filter(|it| !it.is_empty()).collect();
        segments
            .iter()
            .all(|it| public_modules.contains(it))
            .then(|| [&["", crate_name], &segments[..]].concat().join("::"))
    };
    let mut found = HashMap::new();
    for item in items().filter(|it| matches!(it.kind, Kind::Type | Kind::Function)) {
        let hands_on = |import: &Item| {
            let Some(imported) = &import.import else { return false };
            imported.name.as_deref() == Some(&item.name)
                || (import.name == "*" && paths::last_segment(&imported.module) == module_name(item.file))
        };
        let exported = |import: Item| {
            Some(format!("{}::{}", module_of(import)?, if import.name == "*" { &item.name } else { &import.name }))
        };
        let path = module_of(item)
            .map(|module| format!("{module}::{}", item.name))
            .or_else(|| items().filter(hands_on).find_map(exported));
        if let Some(path) = path {
            found.entry(item.get().name.as_str()).or_insert(path);
        }
    }
    found
}
