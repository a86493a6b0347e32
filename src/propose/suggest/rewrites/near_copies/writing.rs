//! The text of a helper, and of the calls that take the place of its copies.

use super::interface::{Across, Interface};
use super::naming;
use super::run::Run;
use crate::syntax::rewrite::lines::{above_comments, fits, indentation, reindented};
use crate::syntax::rewrite::{self, Edit};
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Node, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Dialect {
    Python,
    JavaScript,
    TypeScript,
}

impl Dialect {
    pub fn of(language: &Language) -> Option<Dialect> {
        match language.name() {
            "python" => Some(Dialect::Python),
            "javascript" => Some(Dialect::JavaScript),
            "typescript" => Some(Dialect::TypeScript),
            _ => None,
        }
    }
}

fn type_of(node: Node<'_>) -> Option<&str> {
    Some(node.get(Role::Type)?.text().trim_start_matches([':', ' ']))
}

/// What all of `texts` say, if they agree.
fn agreed<'t>(mut texts: impl Iterator<Item = Option<&'t str>>) -> Option<&'t str> {
    let first = texts.next()??;
    texts.all(|it| it == Some(first)).then_some(first)
}

/// The type that is written for a variable in each copy's function.
fn declared_type<'t>(runs: &[Run<'t>], variable: &Across<'t>) -> Option<&'t str> {
    agreed(runs.iter().zip(variable).map(|(run, name)| {
        let declares = |it: &Node| {
            let own = it.get(if it.kind() == Kind::Parameter { Role::Name } else { Role::Target });
            !it.is_function() && own.is_some_and(|own| own.text() == name.text())
        };
        run.function.descendants().find(declares).filter(|it| !it.has_token("?")).and_then(type_of)
    }))
}

fn literal_type(value: Node, dialect: Dialect) -> Option<&'static str> {
    match (value.kind(), dialect) {
        (Kind::String, Dialect::Python) if value.text().starts_with(['"', '\'']) => Some("str"),
        (Kind::Number, Dialect::Python) => Some(if value.text().contains('.') { "float" } else { "int" }),
        (Kind::String, Dialect::TypeScript) => Some("string"),
        (Kind::Number, Dialect::TypeScript) => Some("number"),
        _ => None,
    }
}

/// `start(items)end`, with one item on each line if it is too wide.
fn with_items(text: &str, indent: &str, step: &str, [start, end]: [&str; 2], items: &[String]) -> String {
    let line = format!("{start}({}){end}", items.join(", "));
    if fits(text, &(0..0), &format!("{indent}{line}\n")) {
        return line;
    }
    format!("{start}(\n{}{indent}){end}", items.iter().map(|it| format!("{indent}{step}{it},\n")).collect::<String>())
}

struct Helper<'h, 't> {
    text: &'h str,
    dialect: Dialect,
    runs: &'h [Run<'t>],
    interface: &'h Interface<'t>,
    name: &'h str,
    /// One level of indentation.
    step: &'h str,
    /// What ends a statement.
    end: &'h str,
}

/// The definition, which goes into the `text` of the first copy, and then each call. `None` if a parameter would have no good name, or in TypeScript no type.
pub fn edits(text: &str, dialect: Dialect, runs: &[Run], interface: &Interface, name: &str) -> Option<Vec<Edit>> {
    let first = &runs[0];
    let body = first.function.get(Role::Body)?.children().next()?;
    let step = indentation(text, body.span().start).strip_prefix(indentation(text, first.function.span().start))?;
    let end = if dialect != Dialect::Python && text.contains(";\n") { ";" } else { "" };
    let helper = Helper { text, dialect, runs, interface, name, step, end };
    let top = first.function.ancestors().filter(|it| it.parent().is_some()).last().unwrap_or(first.function);
    let neighbour = if interface.is_method { first.method()? } else { top }.span().start;
    let at = above_comments(text, neighbour);
    let mut edits = vec![(at..at, helper.definition(indentation(text, neighbour))?)];
    edits.extend(runs.iter().enumerate().map(|(number, run)| (run.span.clone(), helper.call(number))));
    (!step.is_empty()).then_some(edits)
}

impl Helper<'_, '_> {
    fn parameters(&self, holes: &[String]) -> Option<Vec<String>> {
        let Helper { runs, interface, dialect, .. } = *self;
        let function = runs[0].function;
        let is_typed = dialect == Dialect::TypeScript
            || std::iter::once(function).chain(function.all(Role::Parameter)).any(|it| type_of(it).is_some());
        let inputs = interface.inputs.iter().map(|it| (it[0].text(), declared_type(runs, it)));
        let hole_types =
            interface.holes.iter().map(|hole| agreed(hole.values.iter().map(|it| literal_type(*it, dialect))));
        let mut parameters =
            Vec::from_iter((interface.is_method && dialect == Dialect::Python).then(|| "self".to_owned()));
        for (name, written) in inputs.chain(holes.iter().map(String::as_str).zip(hole_types)) {
            parameters.push(match written {
                Some(written) if is_typed => format!("{name}: {written}"),
                None if dialect == Dialect::TypeScript => return None,
                _ => name.to_owned(),
            });
        }
        Some(parameters)
    }

    fn result_type(&self) -> Option<&str> {
        let first = &self.runs[0];
        match &self.interface.output {
            Some(output) => declared_type(self.runs, output),
            None if first.returns_a_value() => {
                let is_wrapped =
                    self.dialect == Dialect::TypeScript && first.function.has_token("async") && !first.waits();
                agreed(self.runs.iter().map(|it| type_of(it.function))).filter(|_| !is_wrapped)
            }
            None if self.dialect == Dialect::Python => type_of(first.function).map(|_| "None"),
            None => None,
        }
    }

    /// The first copy, with parameters in its holes.
    fn body(&self, holes: &[String], indent: &str) -> String {
        let (span, mut edits) = (&self.runs[0].span, Vec::new());
        for (hole, name) in self.interface.holes.iter().zip(holes) {
            for place in &hole.places {
                let pair = place
                    .parent()
                    .filter(|it| it.kind() == Kind::Pair && it.get(Role::Name).is_some_and(|key| key.text() == name));
                let own = pair.unwrap_or(*place).span();
                edits.push((own.start - span.start..own.end - span.start, name.clone()));
            }
        }
        edits.sort_by_key(|(span, _)| span.start);
        let code = rewrite::apply(&self.text[span.clone()], &edits);
        let mut body = reindented(&code, &(0..code.len()), indentation(self.text, span.start), indent, &[]);
        if let Some(output) = &self.interface.output {
            body += &format!("\n{indent}return {}{}", output[0].text(), self.end);
        }
        format!("{indent}{body}\n")
    }

    fn definition(&self, indent: &str) -> Option<String> {
        let Helper { text, dialect, name, step, interface, .. } = *self;
        let holes = naming::parameters(&self.runs[0], &interface.holes, dialect)?;
        let waits = if self.runs[0].waits() { "async " } else { "" };
        let start = match (dialect, interface.is_method) {
            (Dialect::Python, _) => format!("{waits}def {name}"),
            (_, false) => format!("{waits}function {name}"),
            (Dialect::JavaScript, true) => format!("{waits}{name}"),
            (Dialect::TypeScript, true) => format!("private {waits}{name}"),
        };
        let (end, closing) = match (dialect, self.result_type()) {
            (Dialect::Python, result) => {
                let gap = if interface.is_method { "\n" } else { "\n\n" };
                (result.map_or(":".to_owned(), |it| format!(" -> {it}:")), gap.to_owned())
            }
            (_, Some(result)) if interface.output.is_none() => (format!(": {result} {{"), format!("{indent}}}\n\n")),
            _ => (" {".to_owned(), format!("{indent}}}\n\n")),
        };
        let head = with_items(text, indent, step, [&start, &end], &self.parameters(&holes)?);
        Some(format!("{indent}{head}\n{}{closing}", self.body(&holes, &format!("{indent}{step}"))))
    }

    fn call(&self, number: usize) -> String {
        let (interface, dialect, run) = (self.interface, self.dialect, &self.runs[number]);
        let values = interface.inputs.iter().chain(interface.holes.iter().map(|it| &it.values));
        let arguments: Vec<_> = values.map(|it| it[number].text().to_owned()).collect();
        let taker = match interface.output.as_ref().map(|it| it[number]) {
            Some(variable) if dialect == Dialect::Python => format!("{} = ", variable.text()),
            Some(variable) => {
                let keyword = variable.ancestors().nth(1).and_then(|it| it.words().next()).unwrap_or("const");
                format!("{keyword} {} = ", variable.text())
            }
            None if run.returns_a_value() => "return ".to_owned(),
            None => String::new(),
        };
        // An async function of JavaScript waits for what it returns.
        let waits = if run.waits() && (dialect == Dialect::Python || taker != "return ") { "await " } else { "" };
        let receiver = match (interface.is_method, dialect) {
            (false, _) => "",
            (true, Dialect::Python) => "self.",
            (true, _) => "this.",
        };
        let start = format!("{taker}{waits}{receiver}{}", self.name);
        let text = &run.function.tree().text;
        with_items(text, indentation(text, run.span.start), self.step, [&start, self.end], &arguments)
    }
}
