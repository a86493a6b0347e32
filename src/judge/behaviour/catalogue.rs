//! What is known of the public interface: the members of each type, how the tests call them, and how to get an object.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use fastrand::Rng;
use serde::Deserialize;

use super::program::{Action, Program, Step, Value};
use super::types::{Aliases, Type};

/// The most examples that are kept of one thing.
const EXAMPLES: usize = 200;
/// A longer way to an object is not worth repeating.
const RECIPE_STEPS: usize = 16;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Passing {
    Required,
    Optional,
    /// Optional, and given by its name.
    Named,
    /// Required, and given by its name.
    Keyword,
}

/// Its name, its type as text, and how it is passed.
pub type Declared = (String, String, Passing);
/// A member as an executor describes it. The third part is the key of its parameters in the source, if they are there.
pub type DescribedMember = (Action, String, String, Vec<Declared>);
/// A type's name, the types that it can stand for, and its members.
pub type Described = (String, Vec<String>, Vec<DescribedMember>);

pub struct Parameter {
    pub name: String,
    pub of: Type,
    pub passing: Passing,
}

pub struct Member {
    pub action: Action,
    pub name: String,
    pub parameters: Vec<Parameter>,
}

/// What the source says, where the running program does not know it.
#[derive(Default)]
pub struct Declarations {
    pub types: Vec<Described>,
    /// By the function's qualified name.
    pub parameters: HashMap<String, Vec<Declared>>,
    pub aliases: Aliases,
}

#[derive(Default)]
pub struct Catalogue {
    declarations: Declarations,
    pub members: BTreeMap<String, Vec<Rc<Member>>>,
    /// For each type, those that can stand for it, itself included.
    subtypes: HashMap<String, BTreeSet<String>>,
    /// By type, programs whose last step gives such an object.
    pub recipes: BTreeMap<String, Sample<Program>>,
    /// By a member's name, programs from the tests whose last step uses it.
    pub examples: HashMap<String, Sample<Program>>,
    /// By the name of a parameter or a key, the values that the tests give it.
    pub named_values: BTreeMap<String, Sample<Value>>,
    /// The texts of the files that the tests pass.
    pub files: Sample<String>,
    /// By type, the members that have given an object, each with that object's type.
    pub yields: HashMap<String, BTreeMap<String, String>>,
}

/// A fair choice among all that was offered.
pub struct Sample<T> {
    pub items: Vec<T>,
    offered: usize,
}

impl<T> Default for Sample<T> {
    fn default() -> Self {
        Sample { items: Vec::new(), offered: 0 }
    }
}

impl<T> Sample<T> {
    pub fn offer(&mut self, rng: &mut Rng, make: impl FnOnce() -> Option<T>) {
        self.offered += 1;
        let place = if self.items.len() < EXAMPLES { self.items.len() } else { rng.usize(..self.offered) };
        if place < EXAMPLES
            && let Some(item) = make()
        {
            self.items.push(item);
            if self.items.len() > EXAMPLES {
                self.items.swap_remove(place);
            }
        }
    }
}

impl Member {
    /// Whether it can be called with nothing, or with nothing but a visitor, as to look at its object.
    pub fn is_observer(&self) -> bool {
        let is_free = |it: &Parameter| matches!(it.passing, Passing::Optional | Passing::Named);
        let is_visitor = matches!(&self.parameters[..], [Parameter { of: Type::As("callback", _), .. }]);
        matches!(self.action, Action::Call | Action::Get) && (is_visitor || self.parameters.iter().all(is_free))
    }

    /// The parameter that gets the argument of `step` at `index`.
    pub fn parameter_for(&self, step: &Step, index: usize) -> Option<&Parameter> {
        match &step.arguments[index].name {
            Some(name) => self.parameters.iter().find(|it| it.name == *name),
            None => self.parameters.get(index),
        }
    }
}

impl Catalogue {
    pub fn new(mut declarations: Declarations) -> Catalogue {
        let types = std::mem::take(&mut declarations.types);
        let mut catalogue = Catalogue { declarations, ..Catalogue::default() };
        catalogue.add_types(types);
        catalogue
    }

    pub fn add_types(&mut self, types: Vec<Described>) {
        for (kind, supertypes, members) in types {
            for supertype in supertypes.into_iter().chain([kind.clone()]) {
                self.subtypes.entry(supertype).or_default().insert(kind.clone());
            }
            let member = |(action, name, key, parameters): DescribedMember| {
                let declared = self.declarations.parameters.get(&key).unwrap_or(&parameters);
                let parameter = |(name, text, passing): &Declared| Parameter {
                    name: name.clone(),
                    of: Type::parse(text, &self.declarations.aliases),
                    passing: *passing,
                };
                Rc::new(Member { action, name, parameters: declared.iter().map(parameter).collect() })
            };
            let members = members.into_iter().map(member).collect();
            self.members.entry(kind).or_insert(members);
        }
    }

    pub fn members_of(&self, kind: &str) -> &[Rc<Member>] {
        self.members.get(kind).map_or(&[], Vec::as_slice)
    }

    /// The member that `step` uses. Of several with its name, the one that its arguments fit.
    pub fn member_of(&self, program: &Program, step: &Step) -> Option<&Rc<Member>> {
        let members = self.members_of(&program.kind_of(&step.on)?).iter();
        let misfits = |member: &&Rc<Member>| {
            let is_misfit = |&index: &usize| {
                !member.parameter_for(step, index).is_some_and(|it| it.of.fits(&step.arguments[index].value))
            };
            (0..step.arguments.len()).filter(is_misfit).count() + member.parameters.len().abs_diff(step.arguments.len())
        };
        members.filter(|it| it.name == step.name && it.action == step.action).min_by_key(misfits)
    }

    pub fn subtypes(&self, kind: &str) -> Vec<&str> {
        self.subtypes.get(kind).into_iter().flatten().map(String::as_str).collect()
    }

    /// Notes the object that the step at `place` has given.
    pub fn add_recipe(&mut self, program: &Program, place: usize, rng: &mut Rng) {
        let step = &program.steps[place];
        if step.kind.is_empty() || step.is_private() {
            return;
        }
        if let Some(receiver) = program.kind_of(&step.on) {
            self.yields.entry(receiver).or_default().insert(step.name.clone(), step.kind.clone());
        }
        let recipe = || {
            Some(program.slice(place, true))
                .filter(|it| it.steps.len() <= RECIPE_STEPS)
                .or_else(|| Some(program.slice(place, false)))
        };
        self.recipes.entry(step.kind.clone()).or_default().offer(rng, recipe);
    }

    /// Notes how a test has used the member at `place`.
    pub fn add_example(&mut self, program: &Program, place: usize, rng: &mut Rng) {
        let step = &program.steps[place];
        self.examples.entry(step.name.clone()).or_default().offer(rng, || Some(program.slice(place, false)));
        let member = self.member_of(program, step).cloned();
        let mut named = Vec::new();
        for (index, argument) in step.arguments.iter().enumerate() {
            let declared = member.as_ref().and_then(|member| member.parameter_for(step, index)).map(|it| &it.name);
            named.extend(argument.name.as_ref().or(declared).map(|name| (name, &argument.value)));
            argument.value.walk(&mut |value| {
                if let Value::File { text: Some(text), .. } = value {
                    self.files.offer(rng, || Some(text.clone()));
                }
                let Value::Map(pairs) = value else { return };
                for (key, value) in pairs {
                    if let Value::Text(key) = key {
                        named.push((key, value));
                    }
                }
            });
        }
        for (name, value) in named.into_iter().filter(|(name, value)| !name.is_empty() && value.is_plain()) {
            self.named_values.entry(name.clone()).or_default().offer(rng, || Some(value.clone()));
        }
    }
}
