//! Makes up and varies arguments, keeping to their types.

use fastrand::Rng;

use super::catalogue::Catalogue;
use super::program::{Program, Step, Value};
use super::scalars::{Literals, chance, pick};
use super::types::Type;

const ITEMS: usize = 40;
const DEPTH: usize = 4;
/// The range of a number whose type is not declared.
const UNDECLARED: (i128, i128) = (-(1 << 31), 1 << 31);

/// Makes values for one step of a program.
pub struct Maker<'m> {
    pub rng: &'m mut Rng,
    pub catalogue: &'m Catalogue,
    pub literals: &'m Literals,
    /// The steps before that one. Those that a new value needs are added to them.
    pub before: Program,
    /// The texts of the whole program, and those that the tests pass to the same member.
    pub relatives: Vec<String>,
    pub depth: usize,
}

impl Maker<'_> {
    fn chance(&mut self, percent: u8) -> bool {
        chance(self.rng, percent)
    }

    fn relative(&mut self) -> String {
        pick(self.rng, &self.relatives).cloned().unwrap_or_else(|| self.literals.text(self.rng))
    }

    /// Adds all steps of `program` but its last, which it returns.
    pub fn borrow(&mut self, program: &Program) -> Option<Step> {
        let mut copy = program.with_fresh_ids();
        let last = copy.steps.pop()?;
        self.before.steps.append(&mut copy.steps);
        Some(last)
    }

    /// An object of one of these types: one that the program has, or a new one.
    pub fn object(&mut self, kinds: &[&str]) -> Option<Value> {
        let own: Vec<_> =
            self.before.steps.iter().filter(|step| kinds.contains(&&*step.kind)).map(|step| step.id).collect();
        if !own.is_empty() && self.chance(40) {
            return pick(self.rng, &own).copied().map(Value::Result);
        }
        let recipes: Vec<_> = kinds.iter().filter_map(|kind| self.catalogue.recipes.get(*kind)).collect();
        let recipes = *pick(self.rng, &recipes)?;
        let recipe = (0..2).filter_map(|_| pick(self.rng, &recipes.items)).min_by_key(|it| it.steps.len())?;
        let last = self.borrow(recipe)?;
        let value = Value::Result(last.id);
        self.before.steps.push(last);
        Some(value)
    }

    /// A value that the tests give to a parameter or a key of this name.
    pub fn named(&mut self, name: &str) -> Option<Value> {
        pick(self.rng, &self.catalogue.named_values.get(name)?.items).cloned()
    }

    /// `None` if nothing is known that is surely of this type.
    pub fn make(&mut self, of: &Type) -> Option<Value> {
        if self.depth >= DEPTH {
            return None;
        }
        self.depth += 1;
        let value = self.make_within_depth(of);
        self.depth -= 1;
        value
    }

    fn make_within_depth(&mut self, of: &Type) -> Option<Value> {
        Some(match of {
            Type::Unknown => return None,
            Type::Any => return self.anything(),
            Type::Bool => Value::Bool(self.rng.bool()),
            Type::Int { least, most } => Value::Int(self.literals.vary_int(self.rng, 1, *least, *most)),
            Type::Float => Value::Float(self.literals.vary_float(self.rng, 1.0)),
            Type::Char => {
                Value::Text(self.literals.text(self.rng).chars().find(|c| c.len_utf16() == 1).unwrap_or('a').into())
            }
            Type::Text if self.chance(50) => Value::Text(self.relative()),
            Type::Text => Value::Text(self.literals.text(self.rng)),
            Type::File => Value::File { name: "file".to_owned(), text: Some(self.relative()), suffix: String::new() },
            Type::Exactly(value) => value.clone(),
            Type::List(item) => Value::List((0..self.rng.usize(..4)).filter_map(|_| self.make(item)).collect()),
            Type::Tuple(parts) => Value::List(parts.iter().map(|part| self.make(part)).collect::<Option<_>>()?),
            Type::Map(key, value) => Value::Map(
                (0..self.rng.usize(..3)).filter_map(|_| Some((self.make(key)?, self.make(value)?))).collect(),
            ),
            Type::Record(fields) => {
                let mut pairs = Vec::new();
                for field in fields {
                    if field.is_optional && self.chance(if self.literals.keys.contains(&field.name) { 40 } else { 80 })
                    {
                        continue;
                    }
                    match self.make(&field.of) {
                        Some(value) => pairs.push((Value::text(&field.name), value)),
                        None if field.is_optional => {}
                        None => return None,
                    }
                }
                Value::Map(pairs)
            }
            // Absence is one case among many.
            Type::Union(alternatives) => {
                let mut chosen = pick(self.rng, alternatives)?;
                if matches!(chosen, Type::Exactly(Value::Null | Value::Absent)) && self.chance(70) {
                    chosen = pick(self.rng, alternatives)?;
                }
                return self.make_within_depth(chosen);
            }
            // With nothing to return, a callback hands its argument back.
            Type::As("callback", result) => {
                self.make(result).filter(|_| self.chance(60)).unwrap_or(Value::Absent).wrapped("callback")
            }
            Type::As(name, inner) => self.make(inner)?.wrapped(name),
            Type::Object(kind) => return self.object(&self.catalogue.subtypes(kind)),
        })
    }

    fn anything(&mut self) -> Option<Value> {
        let int = Type::Int { least: -1000, most: 1000 };
        let of = match self.rng.u8(..14) {
            13 => Type::Exactly(Value::Absent),
            12 => Type::Exactly(Value::Null),
            0..5 => Type::Text,
            5..8 => int,
            8 => Type::Bool,
            9 => Type::Float,
            10 => Type::List(Box::new(Type::Any)),
            _ => Type::Map(Box::new(Type::Text), Box::new(Type::Any)),
        };
        self.make_within_depth(&of)
    }

    /// Something like `value`, and of its type.
    pub fn vary(&mut self, value: &mut Value, declared: &Type) {
        let is_container = matches!(value, Value::List(_) | Value::Map(_) | Value::Code { .. });
        let of = declared.narrowed_to(value);
        let is_fixed = matches!(value, Value::Null | Value::Absent) || matches!(of, Type::Exactly(_) | Type::Char);
        if is_fixed || self.chance(if is_container { 8 } else { 20 }) {
            if let Some(other) = self.make(declared) {
                *value = other;
                return;
            } else if is_fixed {
                return;
            }
        }
        match value {
            Value::Null | Value::Absent | Value::Entry(_) => {}
            Value::Bool(flag) => *flag = !*flag,
            Value::Int(number) => match of {
                Type::Float => *value = Value::Float(self.literals.vary_float(self.rng, *number as f64)),
                Type::Int { least, most } => *number = self.literals.vary_int(self.rng, *number, *least, *most),
                _ => *number = self.literals.vary_int(self.rng, *number, UNDECLARED.0, UNDECLARED.1.max(*number)),
            },
            Value::Float(number) => *number = self.literals.vary_float(self.rng, *number),
            Value::Text(text) => self.vary_text(text),
            Value::File { text, suffix, .. } => match (self.rng.u8(..12), &mut *text) {
                (0, _) => *value = Value::text(""),
                (1, _) => *text = None,
                (2, _) => *suffix = ["", "/", "/inner", "/../other"][self.rng.usize(..4)].to_owned(),
                (3..7, Some(text)) => self.add_line(text),
                (_, Some(text)) => self.vary_text(text),
                (_, None) => *text = Some(self.relative()),
            },
            Value::List(items) => self.vary_list(items, of),
            Value::Map(pairs) => self.vary_map(pairs, of),
            Value::As(name, inner) => match (of, &mut **inner) {
                (Type::As(_, of), inner) => self.vary(inner, of),
                // The length of a tuple is a part of its type.
                (_, Value::List(items)) if name == "tuple" => self.vary_list(items, &Type::Tuple(Vec::new())),
                (_, inner) => self.vary(inner, &Type::Unknown),
            },
            Value::Code { scope, .. } if !scope.is_empty() => {
                let place = self.rng.usize(..scope.len());
                self.vary(&mut scope[place].1, &Type::Unknown);
            }
            Value::Code { .. } => {}
            Value::Result(_) => {
                if let Some(other) = self.before.kind_of(value).and_then(|kind| self.object(&[&kind])) {
                    *value = other;
                }
            }
        }
    }

    fn vary_text(&mut self, text: &mut String) {
        let relative = self.relative();
        *text = self.literals.vary_text(self.rng, text, &relative);
    }

    /// Puts a line of another of the tests' files into a file.
    fn add_line(&mut self, text: &mut String) {
        let other = pick(self.rng, &self.catalogue.files.items).map_or(text.as_str(), String::as_str);
        let line =
            pick(self.rng, &other.lines().collect::<Vec<_>>()).map(|line| (*line).to_owned()).unwrap_or_default();
        let mut lines: Vec<_> = text.lines().collect();
        lines.insert(self.rng.usize(..=lines.len()), &line);
        *text = lines.join("\n") + "\n";
    }

    fn vary_list(&mut self, items: &mut Vec<Value>, of: &Type) {
        let place = self.rng.usize(..items.len().max(1));
        let item_type = match of {
            Type::List(item) => item,
            Type::Tuple(parts) => parts.get(place).unwrap_or(&Type::Unknown),
            Type::Any => of,
            _ => &Type::Unknown,
        };
        match if matches!(of, Type::Tuple(_)) { u8::MAX } else { self.rng.u8(..16) } {
            u8::MAX if items.is_empty() => {}
            _ if items.is_empty() => items.extend(self.make(item_type)),
            0 => items.clear(),
            1..3 => drop(items.remove(place)),
            3 => items.reverse(),
            4 => self.rng.shuffle(items),
            5..9 if items.len() < ITEMS => {
                let mut copy = items[place].clone();
                if self.chance(60) {
                    self.vary(&mut copy, item_type);
                }
                items.insert(self.rng.usize(..=items.len()), copy);
            }
            _ => self.vary(&mut items[place], item_type),
        }
    }

    fn vary_map(&mut self, pairs: &mut Vec<(Value, Value)>, of: &Type) {
        let place = self.rng.usize(..pairs.len().max(1));
        let field = |key: &Value| match (of, key) {
            (Type::Record(fields), Value::Text(key)) => fields.iter().find(|field| field.name == *key),
            _ => None,
        };
        let value_type = |key: &Value| match of {
            Type::Map(_, value) => &**value,
            Type::Any => of,
            _ => field(key).map_or(&Type::Unknown, |field| &field.of),
        };
        match self.rng.u8(..12) {
            choice if choice < 3 || pairs.is_empty() => {
                let Some((key, value)) = self.entry(of, pairs.get(place)).filter(|_| pairs.len() < ITEMS) else {
                    return;
                };
                pairs.retain(|(other, _)| *other != key);
                pairs.insert(self.rng.usize(..=pairs.len()), (key, value));
            }
            3 if field(&pairs[place].0).is_none_or(|field| field.is_optional) => drop(pairs.remove(place)),
            4 => pairs.reverse(),
            5 if let Value::Text(key) = &pairs[place].0
                && *value_type(&pairs[place].0) == Type::Unknown
                && let Some(other) = self.named(key) =>
            {
                pairs[place].1 = other;
            }
            _ => {
                let (key, value) = &mut pairs[place];
                self.vary(value, value_type(key));
            }
        }
    }

    /// A new entry for a map that has `sibling`.
    fn entry(&mut self, of: &Type, sibling: Option<&(Value, Value)>) -> Option<(Value, Value)> {
        match of {
            Type::Map(key, value) if !key.has_object() && !value.has_object() => {
                Some((self.make(key)?, self.make(value)?))
            }
            Type::Record(fields) => {
                let field = pick(self.rng, fields)?;
                Some((Value::text(&field.name), self.make(&field.of)?))
            }
            Type::Any if self.chance(50) => Some((self.make(&Type::Text)?, self.anything()?)),
            _ if self.chance(50) => {
                let key = pick(self.rng, &self.literals.keys)?;
                Some((Value::text(key), self.named(key)?))
            }
            _ => {
                let (mut key, value) = sibling?.clone();
                self.vary(&mut key, &Type::Unknown);
                Some((key, value))
            }
        }
    }
}
