//! The part of a language's table that says what its code means, as far as a proof has to know.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Semantics {
    /// What a function gives that returns no value.
    pub nothing: String,
    /// How true, false and null are written.
    pub literals: [String; 3],
    /// What stands before a condition to negate it, and between two of which one must hold.
    pub not: String,
    pub or: String,
    /// The name of the object that a method is called on, where no parameter gives it one.
    pub receiver: String,
    /// To ask whether a value is true may run code or fail: Python calls `__bool__`, and Java unboxes.
    pub truth_runs_code: bool,
    /// A type can give `!=` a meaning that is not the opposite of its `==`.
    pub overloads_inequality: bool,
    /// `(a.b)()` has `a` as its receiver, and `(c ? a.b : d)()` has none.
    pub calls_take_receivers: bool,
    /// In `a.b = c`, `c` is worked out before `a`.
    pub assigns_value_first: bool,
    /// In `a + f()`, `a` may be read after the call.
    pub has_unordered_reads: bool,
    /// An assignment anywhere in a function makes the name a variable of the whole function.
    pub assignment_declares: bool,
    /// The first words of the statements that hold for their whole function, even if they never run.
    pub function_wide: Vec<String>,
    /// Words by which a function can see its own variables or shape. A function with one is never proven.
    pub unprovable: Vec<String>,
    /// Words by which code can see the variables of its caller. Nothing is proven in a file that has one.
    pub frame_readers: Vec<String>,
    /// Words that mean something else in another file.
    pub situated: Vec<String>,
    pub environment: Environment,
    /// Constants that a type checker takes for true.
    pub checker_flags: Vec<String>,
    /// The type of every condition. Without one, any value can be a condition, and types are erased.
    pub boolean_type: Option<String>,
    /// The comparisons that run no code of their operands.
    pub identities: Vec<String>,
    /// The operators whose result is always true or false.
    pub boolean_operators: Vec<String>,
    /// Each operator with the one that it negates.
    pub opposites: BTreeMap<String, String>,
    /// How a switch compares its value with a label. Without it, a switch is not looked into.
    pub case_operator: Option<String>,
    pub falls_through: bool,
    /// A caller may pass an argument by its parameter's name.
    pub names_arguments: bool,
    /// Assigning a struct copies it.
    pub copies_values: bool,
    /// A value may run code as soon as no variable holds it, as a temporary folder does that removes itself.
    pub has_finalisers: bool,
    /// That happens at the end of a block or a statement, and assigning moves a value.
    pub drops_values: bool,
    /// The type of a variable or a number may follow from any later use of it.
    pub infers_types: bool,
    /// The types on which no operator runs code of the program.
    pub plain_types: Vec<String>,
    /// The types in which it shows whether the arms of a conditional were converted to one type first.
    pub revealing_types: Vec<String>,
    /// The first words of the declarations that hold for their whole block.
    pub hoisted: Vec<String>,
    /// Tokens that would mean something else in the caller, so that a helper with one cannot be inlined.
    pub unmovable: Vec<String>,
    /// The macros that hide no `return`.
    pub plain_macros: Vec<String>,
    /// The methods that every object has, made of its other methods.
    pub derived_members: Vec<String>,
    /// Patterns for spellings of a type, each with the usual one.
    type_spellings: Vec<(String, String)>,
    /// Generic types that have a shorter form. `{}` is the arguments, and `{|}` their union.
    generic_spellings: BTreeMap<String, String>,
    #[serde(skip)]
    patterns: OnceLock<Vec<Regex>>,
}

/// The expressions that read the environment variable `{}`, without white space. A `*` is any default.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Environment {
    pub values: Vec<String>,
    pub is_set: Vec<String>,
    pub is_unset: Vec<String>,
}

impl Semantics {
    pub fn is_static(&self) -> bool {
        self.boolean_type.is_some()
    }

    /// `text` with each type in it spelled in one way: `list[str]|None` for `Optional[List[str]]`.
    pub fn with_usual_types(&self, text: &str) -> String {
        let compile =
            |(pattern, _): &(String, String)| Regex::new(pattern).expect("the patterns in grammars/ are valid");
        let patterns = self.patterns.get_or_init(|| self.type_spellings.iter().map(compile).collect());
        let mut text = text.to_owned();
        for (pattern, (_, usual)) in patterns.iter().zip(&self.type_spellings) {
            text = pattern.replace_all(&text, usual).into_owned();
        }
        for (name, form) in &self.generic_spellings {
            let starts: Vec<_> = text.rmatch_indices(name).map(|(start, _)| start).collect();
            for start in starts {
                let is_word_start = !text[..start].ends_with(|c: char| c.is_alphanumeric() || c == '_' || c == '.');
                let rest = &text[start + name.len()..];
                let Some((arguments, length)) = type_arguments(rest).filter(|_| is_word_start) else { continue };
                let mut listed = arguments.join(", ");
                if form.contains("{}[]") && listed.contains(['|', '&', '=', ' ']) {
                    listed = format!("({listed})");
                }
                let usual = form.replace("{|}", &arguments.join("|")).replace("{}", &listed);
                text.replace_range(start..start + name.len() + length, &usual);
            }
        }
        text
    }
}

/// The arguments in the brackets with which `text` starts, and the length of all that.
fn type_arguments(text: &str) -> Option<(Vec<&str>, usize)> {
    let (mut arguments, mut start, mut depth) = (Vec::new(), 1, 0);
    for (at, c) in text.char_indices().take_while(|_| text.starts_with(['[', '<'])) {
        match c {
            '[' | '<' | '(' | '{' => depth += 1,
            '>' if text[..at].ends_with('=') => {}
            ']' | '>' | ')' | '}' => depth -= 1,
            _ => {}
        }
        if depth == 0 || (depth == 1 && c == ',') {
            arguments.push(text[start..at].trim());
            start = at + 1;
        }
        if depth == 0 {
            return Some((arguments, at + 1));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use crate::syntax::tables::Language;

    fn usual(language: &str, text: &str) -> String {
        Language::named(language).unwrap().semantics().with_usual_types(text)
    }

    #[test]
    fn a_type_has_one_usual_spelling() {
        assert_eq!(usual("python", "Optional[Dict[str, Union[int, t.List[str]]]]"), "dict[str, int|list[str]]|None");
        assert_eq!(usual("python", "MyOptional[Lister]"), "MyOptional[Lister]");
        assert_eq!(usual("typescript", "Array<Array<a|b>>"), "((a|b)[])[]");
        assert_eq!(usual("go", "map[string]interface{}"), "map[string]any");
    }
}
