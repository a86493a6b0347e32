//! An input: a short program of calls to the public interface, in no particular language.

use std::sync::atomic::{AtomicU32, Ordering};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::{Value as Json, json};

/// No program is longer.
pub const STEPS: usize = 40;
/// How many of the earlier steps that use an object are taken to have shaped it.
const INFLUENCES: usize = 12;

/// Names a step, wherever it stands in its program.
pub type Id = u32;

#[derive(Clone, Debug, Deserialize, PartialEq)]
pub enum Value {
    Null,
    /// `undefined`, or the zero value of whatever type is asked for.
    Absent,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(String),
    List(Vec<Value>),
    Map(Vec<(Value, Value)>),
    /// What the executor makes of the inner value by this name, such as `tuple`, `bytes` or `callback`.
    As(String, Box<Value>),
    /// The path of a file that is made before the program runs, unless it has no text. `suffix` follows its name.
    File {
        name: String,
        text: Option<String>,
        suffix: String,
    },
    /// A module, a package or a class.
    Entry(String),
    Result(Id),
    /// An expression, and the values of its names. `data` is for what has no source.
    Code {
        text: String,
        data: String,
        scope: Vec<(String, Value)>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Without a name, the receiver itself is called.
    Call,
    New,
    Get,
    Set,
    /// The receiver becomes the result.
    Make,
    /// Sets or removes an environment variable.
    Env,
    /// The caller changes the containers that it passed to a step, or got from it. That shows what shares them.
    Spoil,
    /// A proposal's own expression. Its arguments are the set-up and its number.
    Case,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Argument {
    pub name: Option<String>,
    pub value: Value,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Step {
    pub id: Id,
    pub action: Action,
    pub on: Value,
    pub name: String,
    pub arguments: Vec<Argument>,
    /// The type of its result when it last ran, if that is an object.
    #[serde(default)]
    pub kind: String,
    /// The test that it comes from.
    #[serde(default)]
    pub scene: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub steps: Vec<Step>,
}

fn fresh_id() -> Id {
    // Those of a recording are lower.
    static NEXT: AtomicU32 = AtomicU32::new(1 << 24);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Value {
    pub fn text(text: &str) -> Value {
        Value::Text(text.to_owned())
    }

    pub fn wrapped(self, name: &str) -> Value {
        Value::As(name.to_owned(), Box::new(self))
    }

    /// Calls `visit` for itself and all values in it.
    pub fn walk<'v>(&'v self, visit: &mut impl FnMut(&'v Value)) {
        visit(self);
        match self {
            Value::List(items) => items.iter().for_each(|item| item.walk(visit)),
            Value::Map(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).for_each(|it| it.walk(visit)),
            Value::As(_, inner) => inner.walk(visit),
            Value::Code { scope, .. } => scope.iter().for_each(|(_, value)| value.walk(visit)),
            _ => {}
        }
    }

    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Value)) {
        visit(self);
        match self {
            Value::List(items) => items.iter_mut().for_each(|item| item.walk_mut(visit)),
            Value::Map(pairs) => {
                for it in pairs.iter_mut().flat_map(|(key, value)| [key, value]) {
                    it.walk_mut(visit);
                }
            }
            Value::As(_, inner) => inner.walk_mut(visit),
            Value::Code { scope, .. } => scope.iter_mut().for_each(|(_, value)| value.walk_mut(visit)),
            _ => {}
        }
    }

    /// Whether it needs no other step.
    pub fn is_plain(&self) -> bool {
        let mut is_plain = true;
        self.walk(&mut |value| is_plain &= !matches!(value, Value::Result(_)));
        is_plain
    }

    /// As an executor reads it: JSON of nothing but arrays and strings, which any language can parse in a few lines.
    fn wire(&self, places: &FxHashMap<Id, usize>) -> Json {
        match self {
            Value::Null => json!(["null"]),
            Value::Absent => json!(["absent"]),
            Value::Bool(value) => json!(["bool", value.to_string()]),
            Value::Int(value) => json!(["int", value.to_string()]),
            Value::Float(value) => json!(["float", value.to_string()]),
            Value::Text(text) => json!(["text", text]),
            Value::File { name, suffix, .. } => json!(["text", format!("{name}{suffix}")]),
            Value::List(items) => tagged("list", items.iter().map(|item| item.wire(places)).collect()),
            Value::Map(pairs) => tagged(
                "map",
                pairs.iter().map(|(key, value)| Json::from([key.wire(places), value.wire(places)])).collect(),
            ),
            Value::As(name, inner) => Json::from(["as".into(), name.as_str().into(), inner.wire(places)]),
            Value::Entry(name) => json!(["entry", name]),
            Value::Result(id) => places.get(id).map_or(json!(["absent"]), |place| json!(["result", place.to_string()])),
            Value::Code { text, data, scope } => {
                let scope: Vec<_> = scope.iter().map(|(name, value)| json!([name, value.wire(places)])).collect();
                json!(["code", text, data, scope])
            }
        }
    }
}

fn tagged(tag: &str, parts: Vec<Json>) -> Json {
    Json::from([tag.into(), Json::Array(parts)])
}

impl Step {
    pub fn new(action: Action, on: Value, name: &str, values: Vec<Value>) -> Step {
        let arguments = values.into_iter().map(|value| Argument { name: None, value }).collect();
        Step { id: fresh_id(), action, on, name: name.to_owned(), arguments, kind: String::new(), scene: 0 }
    }

    pub fn again(&self) -> Step {
        Step { id: fresh_id(), ..self.clone() }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        [&self.on].into_iter().chain(self.arguments.iter().map(|argument| &argument.value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        [&mut self.on].into_iter().chain(self.arguments.iter_mut().map(|argument| &mut argument.value))
    }

    /// The steps whose results it uses.
    pub fn needs(&self) -> Vec<Id> {
        let mut ids = Vec::new();
        for value in self.values() {
            value.walk(&mut |value| {
                if let Value::Result(id) = value {
                    ids.push(*id);
                }
            });
        }
        ids
    }

    /// A test may call what is private, but nobody outside can pass it anything else.
    pub fn is_private(&self) -> bool {
        let is_private = |name: &str| name.starts_with('_') && !name.ends_with("__");
        is_private(&self.name)
            || matches!(&self.on, Value::Entry(entry) if entry.rsplit(':').next().is_some_and(is_private))
    }
}

impl Program {
    pub fn wire(&self) -> String {
        let places: FxHashMap<_, _> = self.steps.iter().enumerate().map(|(place, step)| (step.id, place)).collect();
        let step = |step: &Step| {
            let argument =
                |it: &Argument| Json::from([it.name.as_deref().unwrap_or_default().into(), it.value.wire(&places)]);
            let action = format!("{:?}", step.action).to_lowercase();
            Json::from([
                action.into(),
                step.on.wire(&places),
                step.name.as_str().into(),
                step.arguments.iter().map(argument).collect(),
            ])
        };
        self.steps.iter().map(step).collect::<Json>().to_string()
    }

    pub fn place(&self, id: Id) -> Option<usize> {
        self.steps.iter().position(|step| step.id == id)
    }

    /// The type of an object, as the catalogue names it.
    pub fn kind_of(&self, value: &Value) -> Option<String> {
        match value {
            Value::Entry(name) => Some(entry_kind(name)),
            Value::Result(id) => Some(self.steps[self.place(*id)?].kind.clone()).filter(|kind| !kind.is_empty()),
            _ => None,
        }
    }

    pub fn walk<'p>(&'p self, mut visit: impl FnMut(&'p Value)) {
        for value in self.steps.iter().flat_map(Step::values) {
            value.walk(&mut visit);
        }
    }

    /// The modules, packages and classes that it starts from.
    pub fn entries(&self) -> Vec<String> {
        let mut entries = Vec::new();
        self.walk(|value| {
            if let Value::Entry(entry) = value {
                entries.push(entry.clone());
            }
        });
        entries
    }

    /// Keeps the steps that `keep` accepts by their places, unless they need one that goes.
    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let (mut kept, mut place) = (FxHashSet::default(), 0);
        self.steps.retain(|step| {
            place += 1;
            keep(place - 1) && step.needs().iter().all(|id| kept.contains(id)) && kept.insert(step.id)
        });
    }

    /// For each step, whether one of `wanted` needs it. With `influences`, so are those that used an object on the way.
    pub fn needed_by(&self, wanted: &[Id], influences: bool) -> Vec<bool> {
        let mut ids: FxHashSet<Id> = wanted.iter().copied().collect();
        let mut is_needed = vec![false; self.steps.len()];
        let mut has_begun = false;
        for (place, step) in self.steps.iter().enumerate().rev() {
            let needs = step.needs();
            has_begun |= ids.contains(&step.id);
            if ids.contains(&step.id) || (influences && has_begun && needs.iter().any(|id| ids.contains(id))) {
                is_needed[place] = true;
                ids.extend(needs);
            }
        }
        is_needed
    }

    /// What it takes to get to the step at `place`.
    pub fn slice(&self, place: usize, influences: bool) -> Program {
        let is_needed = self.needed_by(&[self.steps[place].id], influences);
        Program {
            steps: self.steps.iter().zip(is_needed).filter(|(_, it)| *it).map(|(step, _)| step.clone()).collect(),
        }
    }

    /// A copy that can stand in one program with the original.
    pub fn with_fresh_ids(&self) -> Program {
        let mut copy = Program { steps: self.steps.iter().map(Step::again).collect() };
        let ids: FxHashMap<_, _> = self.steps.iter().zip(&copy.steps).map(|(old, new)| (old.id, new.id)).collect();
        for value in copy.steps.iter_mut().flat_map(Step::values_mut) {
            value.walk_mut(&mut |value| {
                if let Value::Result(id) = value {
                    *id = ids.get(id).copied().unwrap_or(*id);
                }
            });
        }
        copy
    }
}

pub fn entry_kind(name: &str) -> String {
    format!("entry {name}")
}

/// Cuts all that the tests do into programs that stand by themselves. Each step is in at least one.
pub fn split(steps: &[Step]) -> Vec<Program> {
    let places: FxHashMap<_, _> = steps.iter().enumerate().map(|(place, step)| (step.id, place)).collect();
    let needs: Vec<Vec<usize>> =
        steps.iter().map(|it| it.needs().iter().filter_map(|id| places.get(id).copied()).collect()).collect();
    let mut users = vec![Vec::new(); steps.len()];
    let mut settings: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for (place, step) in steps.iter().enumerate() {
        for needed in &needs[place] {
            users[*needed].push(place);
        }
        if step.action == Action::Env {
            settings.entry(step.scene).or_default().push(place);
        }
    }
    let (mut programs, mut is_covered) = (Vec::new(), vec![false; steps.len()]);
    for last in (0..steps.len()).rev() {
        if is_covered[last] {
            continue;
        }
        let scene = steps[last].scene;
        let earlier_settings = settings.get(&scene).into_iter().flatten().filter(|place| **place < last).rev().take(4);
        let (mut taken, mut pending) = (Vec::new(), Vec::from_iter(earlier_settings.copied().chain([last])));
        while let Some(place) = pending.pop().filter(|_| taken.len() < STEPS) {
            if taken.contains(&place) {
                continue;
            }
            taken.push(place);
            if taken.len() + pending.len() < STEPS / 2 {
                let earlier = &users[place][..users[place].partition_point(|user| *user < last)];
                let is_related = |user: &&usize| [scene, steps[place].scene].contains(&steps[**user].scene);
                // An object is set up first, and then used in many ways.
                let related: Vec<_> = earlier.iter().take(1000).filter(is_related).copied().collect();
                let (first, rest) = related.split_at(related.len().min(INFLUENCES));
                pending.extend(first.iter().chain(rest.iter().rev().take(2)));
            }
            pending.extend(&needs[place]);
        }
        taken.sort_unstable();
        for place in &taken {
            is_covered[*place] = true;
        }
        let mut program = Program { steps: taken.iter().map(|place| steps[*place].clone()).collect() };
        program.retain(|_| true);
        programs.push(program);
    }
    programs.reverse();
    programs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_holds_what_shaped_its_objects_and_nothing_else() {
        let call = |on: Value, name| Step::new(Action::Call, on, name, Vec::new());
        let (cart, other) = (call(Value::Entry("shop".into()), "cart"), call(Value::Entry("shop".into()), "other"));
        let [add, total] = ["add", "total"].map(|name| call(Value::Result(cart.id), name));
        let programs = split(&[cart, other, add, total]);
        let names: Vec<Vec<_>> = programs.iter().map(|it| it.steps.iter().map(|step| &*step.name).collect()).collect();
        assert_eq!(names, [vec!["other"], vec!["cart", "add", "total"]]);
    }
}
