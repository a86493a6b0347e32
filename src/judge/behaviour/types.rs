//! What a parameter accepts, read from its type as any of the languages writes it.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::program::Value;

/// How deep types are read. An alias may hold itself.
const DEPTH: usize = 5;
/// How many parts of one type are read.
const PARTS: usize = 400;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// Nothing says what it takes, so it gets only what the tests show.
    Unknown,
    /// It is declared to take anything.
    Any,
    Bool,
    Int {
        least: i128,
        most: i128,
    },
    Float,
    Char,
    Text,
    File,
    Exactly(Value),
    List(Box<Type>),
    Tuple(Vec<Type>),
    Map(Box<Type>, Box<Type>),
    Record(Vec<Field>),
    Union(Vec<Type>),
    /// As `Value::As`.
    As(&'static str, Box<Type>),
    Object(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub of: Type,
    pub is_optional: bool,
}

/// The text of each type alias and interface, by its name.
pub type Aliases = HashMap<String, String>;

struct Reader<'a> {
    words: Vec<&'a str>,
    next: usize,
    aliases: &'a Aliases,
    depth: usize,
    fuel: &'a Cell<usize>,
}

impl Type {
    /// A name that it does not know is that of an object.
    pub fn parse(text: &str, aliases: &Aliases) -> Type {
        Reader::new(text, aliases, 0, &Cell::new(PARTS)).union()
    }

    fn list_of(item: Type) -> Type {
        if item == (Type::Int { least: 0, most: 255 }) { Type::Text } else { Type::List(Box::new(item)) }
    }

    /// The alternative that `value` belongs to.
    pub fn narrowed_to(&self, value: &Value) -> &Type {
        let Type::Union(alternatives) = self else { return self };
        let mut narrowed = alternatives.iter().map(|it| it.narrowed_to(value));
        narrowed.find(|it| it.fits(value)).unwrap_or(&Type::Unknown)
    }

    /// Whether `value` is of this kind, on the surface.
    pub fn fits(&self, value: &Value) -> bool {
        match (self, value) {
            (Type::Union(alternatives), _) => alternatives.iter().any(|it| it.fits(value)),
            (Type::Exactly(only), _) => only == value,
            (Type::As(name, _), Value::As(other, _)) => name == other,
            (Type::Unknown | Type::Any, _)
            | (Type::Bool, Value::Bool(_))
            | (Type::Int { .. } | Type::Float, Value::Int(_))
            | (Type::Float, Value::Float(_))
            | (Type::Text | Type::Char | Type::File, Value::Text(_) | Value::File { .. })
            | (Type::List(_) | Type::Tuple(_), Value::List(_))
            | (Type::Map(..) | Type::Record(_), Value::Map(_))
            | (Type::Object(_), Value::Result(_) | Value::Entry(_)) => true,
            _ => false,
        }
    }

    pub fn has_object(&self) -> bool {
        match self {
            Type::Object(_) | Type::Unknown => true,
            Type::List(inner) | Type::As(_, inner) => inner.has_object(),
            Type::Map(key, value) => key.has_object() || value.has_object(),
            Type::Tuple(parts) | Type::Union(parts) => parts.iter().any(Type::has_object),
            _ => false,
        }
    }
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, aliases: &'a Aliases, depth: usize, fuel: &'a Cell<usize>) -> Self {
        static WORD: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"//.*|(?s:/\*.*?\*/)|"[^"]*"|'[^' ]*'|'\w+|-?[\w$]+(?:(?:\.|::)\w+)*|=>|\.\.\.|\S"#)
                .expect("it is valid")
        });
        let is_noise = |word: &&str| {
            let is_lifetime = word.starts_with('\'') && !word.ends_with('\'');
            is_lifetime
                || word.starts_with("//")
                || word.starts_with("/*")
                || matches!(*word, "mut" | "readonly" | "dyn")
        };
        let words = WORD.find_iter(text).map(|word| word.as_str()).filter(|word| !is_noise(word)).collect();
        Reader { words, next: 0, aliases, depth, fuel }
    }

    fn peek(&self) -> &'a str {
        self.words.get(self.next).copied().unwrap_or_default()
    }

    fn take(&mut self) -> &'a str {
        self.next += 1;
        self.words.get(self.next - 1).copied().unwrap_or_default()
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_next = self.peek() == word;
        self.next += usize::from(is_next);
        is_next
    }

    /// Skips to the end of the list entry, and says whether that was needed.
    fn skip_rest(&mut self) -> bool {
        let (start, mut depth) = (self.next, 0);
        loop {
            match self.peek() {
                "" => break,
                "," | ";" | ")" | "]" | "}" | ">" if depth == 0 => break,
                "(" | "[" | "{" | "<" => depth += 1,
                ")" | "]" | "}" | ">" => depth -= 1,
                _ => {}
            }
            self.next += 1;
        }
        self.next > start
    }

    fn union(&mut self) -> Type {
        self.fuel.set(self.fuel.get().saturating_sub(1));
        if self.depth >= DEPTH || self.fuel.get() == 0 {
            self.skip_rest();
            return Type::Unknown;
        }
        self.depth += 1;
        self.eat("|");
        let mut alternatives = vec![self.suffixed()];
        while self.eat("|") {
            alternatives.push(self.suffixed());
        }
        self.depth -= 1;
        if alternatives.len() == 1 { alternatives.remove(0) } else { Type::Union(alternatives) }
    }

    fn suffixed(&mut self) -> Type {
        let mut of = self.atom();
        while self.peek() == "[" && self.words.get(self.next + 1) == Some(&"]") {
            self.next += 2;
            of = Type::List(Box::new(of));
        }
        // An intersection, a conditional type.
        if matches!(self.peek(), "&" | "extends" | "[") && self.skip_rest() { Type::Unknown } else { of }
    }

    /// Reads up to the closing bracket.
    fn list(&mut self) -> Vec<Type> {
        let mut parts = Vec::new();
        while !matches!(self.peek(), "" | ")" | "]" | "}" | ">") {
            let part = self.union();
            parts.push(if self.skip_rest() { Type::Unknown } else { part });
            let _ = self.eat(",") || self.eat(";");
        }
        self.take();
        parts
    }

    fn record(&mut self) -> Type {
        let mut fields = Vec::new();
        while !matches!(self.peek(), "" | ")" | "]" | "}" | ">") {
            if self.peek() == "[" {
                self.skip_rest();
            } else {
                let (name, is_optional) = (self.take().trim_matches(['"', '\'']).to_owned(), self.eat("?"));
                let of = if self.eat(":") { self.union() } else { self.skipped(Type::Unknown) };
                fields.push(Field { name, of, is_optional });
            }
            let _ = self.eat(",") || self.eat(";");
        }
        self.take();
        if fields.is_empty() { Type::Unknown } else { Type::Record(fields) }
    }

    fn skipped(&mut self, instead: Type) -> Type {
        self.skip_rest();
        instead
    }

    fn atom(&mut self) -> Type {
        while self.eat("&") {}
        if matches!(self.peek(), "" | "," | ";" | ")" | "]" | "}" | ">") {
            return Type::Unknown;
        }
        match self.take() {
            "{" => self.record(),
            "(" => {
                let mut parts = self.list();
                match parts.len() {
                    _ if self.eat("=>") => Type::As("callback", Box::new(self.union())),
                    1 => parts.remove(0),
                    _ => Type::Tuple(parts),
                }
            }
            "[" => match &self.list()[..] {
                [item] => Type::list_of(item.clone()),
                parts => Type::Tuple(parts.to_vec()),
            },
            "keyof" | "typeof" | "new" | "<" => self.skipped(Type::Unknown),
            word if word.starts_with(['"', '\'']) => Type::Exactly(Value::text(word.trim_matches(['"', '\'']))),
            word if let Ok(number) = word.parse() => Type::Exactly(Value::Int(number)),
            word => {
                let is_generic =
                    self.peek() == "<" || (self.peek() == "[" && self.words.get(self.next + 1) != Some(&"]"));
                self.next += usize::from(is_generic);
                let arguments = if is_generic { self.list() } else { Vec::new() };
                self.named(word.rsplit(['.', ':']).next().unwrap_or(word), arguments)
            }
        }
    }

    fn named(&self, name: &str, arguments: Vec<Type>) -> Type {
        let argument = |index: usize| Box::new(arguments.get(index).cloned().unwrap_or(Type::Unknown));
        let wrapped = |wrapper, inner| Type::As(wrapper, Box::new(inner));
        let int = |least: i128, most: i128| Type::Int { least, most };
        match name {
            "Any" | "any" | "unknown" | "Hashable" => Type::Any,
            "_" => Type::Unknown,
            "None" | "NoneType" | "null" => Type::Exactly(Value::Null),
            "undefined" | "void" => Type::Exactly(Value::Absent),
            "true" | "True" | "false" | "False" => Type::Exactly(Value::Bool(name.len() == 4)),
            "bool" | "boolean" => Type::Bool,
            "int" => int(-(1 << 31), 1 << 31),
            "isize" | "i128" => int(i64::MIN.into(), i64::MAX.into()),
            "usize" | "u128" => int(0, u64::MAX.into()),
            "i8" | "i16" | "i32" | "i64" | "u8" | "u16" | "u32" | "u64" => {
                let values = 1 << name[1..].parse().unwrap_or(8);
                if name.starts_with('u') { int(0, values - 1) } else { int(-values / 2, values / 2 - 1) }
            }
            "float" | "number" | "f32" | "f64" => Type::Float,
            "char" => Type::Char,
            "str" | "string" | "String" | "AnyStr" => Type::Text,
            "bytes" | "Buffer" => wrapped("bytes", Type::Text),
            "bigint" => wrapped("bigint", int(-(1 << 31), 1 << 31)),
            "Date" => wrapped("date", int(-(1 << 40), 1 << 41)),
            "Path" | "PathLike" | "PathBuf" => wrapped("path", Type::File),
            "IO" | "TextIO" | "StringIO" if arguments.iter().all(|it| *it == Type::Text) => {
                wrapped("stream", Type::Text)
            }
            "Callable" => wrapped("callback", *argument(1)),
            "Optional" | "Option" => Type::Union(vec![*argument(0), Type::Exactly(Value::Null)]),
            "Union" | "Literal" => Type::Union(arguments),
            "Box" | "Cursor" | "Rc" | "Arc" | "Readonly" | "Annotated" | "Promise" => *argument(0),
            "Cow" => arguments.last().cloned().unwrap_or(Type::Unknown),
            "Partial" if let Type::Record(fields) = *argument(0) => {
                Type::Record(fields.into_iter().map(|field| Field { is_optional: true, ..field }).collect())
            }
            "list" | "List" | "Sequence" | "MutableSequence" | "Iterable" | "Collection" | "Array"
            | "ReadonlyArray" | "Vec" | "VecDeque" | "IntoIter" => Type::list_of(*argument(0)),
            "set" | "Set" | "HashSet" | "BTreeSet" => wrapped("set", Type::List(argument(0))),
            "tuple" | "Tuple" if arguments.contains(&Type::Object("...".to_owned())) => {
                wrapped("tuple", Type::List(argument(0)))
            }
            "tuple" | "Tuple" if !arguments.is_empty() => wrapped("tuple", Type::Tuple(arguments)),
            "dict" | "Dict" | "Mapping" | "MutableMapping" | "Record" | "HashMap" | "BTreeMap" => {
                Type::Map(argument(0), argument(1))
            }
            _ if let Some(text) = self.aliases.get(name) => {
                Reader::new(text, self.aliases, self.depth, self.fuel).union()
            }
            _ => Type::Object(name.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Type {
        Type::parse(text, &Aliases::from([("Mode".to_owned(), "'a' | Mode[]".to_owned())]))
    }

    #[test]
    fn each_language_spells_the_same_types() {
        let texts = Type::List(Box::new(Type::Text));
        for text in ["string[]", "Array<string>", "typing.List[str]", "&'a [&'a str]", "Vec<String>"] {
            assert_eq!(parse(text), texts, "{text}");
        }
        assert_eq!(parse("Optional[bool]"), parse("boolean | null"));
        assert_eq!(parse("Option<u8>").narrowed_to(&Value::Int(1)), &Type::Int { least: 0, most: 255 });
    }

    #[test]
    fn what_is_not_understood_is_unknown() {
        let Type::Record(fields) = parse("{ a?: keyof T; b: Mode\n c(x: T): void; d: A & B }") else { panic!() };
        let known: Vec<_> = fields.iter().map(|it| (&*it.name, it.is_optional, it.of != Type::Unknown)).collect();
        assert_eq!(known, [("a", true, false), ("b", false, true), ("c", false, false), ("d", false, false)]);
    }
}
