//! Makes a new program from an old one: other arguments, more calls, another order.

use std::collections::HashSet;
use std::rc::Rc;

use fastrand::Rng;

use super::catalogue::{Catalogue, Member, Parameter, Passing};
use super::program::{Action, Argument, Id, Program, STEPS, Step, Value};
use super::scalars::{Literals, chance, pick};
use super::types::Type;
use super::values::Maker;

/// What a new call is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    Anything,
    /// To get at objects of other types, in which the change may be.
    Objects,
}

pub struct Editor<'e> {
    pub rng: &'e mut Rng,
    pub catalogue: &'e Catalogue,
    pub literals: &'e Literals,
    /// The names of the members that lead to the change, or may.
    pub wanted: &'e HashSet<String>,
    pub program: Program,
    /// The step that has reached the change.
    pub focus: Option<Id>,
}

impl<'e> Editor<'e> {
    /// Makes a few edits. One that does not apply changes nothing.
    pub fn edit(&mut self) {
        let edits = 1 + self.rng.usize(..3) * self.rng.usize(..2);
        let mut done = 0;
        for _ in 0..4 * edits {
            let outcome = match self.rng.u8(..100) {
                0..10 => self.vary_file(),
                10..48 => self.vary_argument(),
                48..55 => self.borrow_arguments(),
                55..63 => self.add_argument(),
                63..73 => self.add_calls(Aim::Anything),
                73..78 => self.repeat(),
                78..87 => self.prepare_object(),
                87..91 => self.swap_member(),
                91..95 => self.swap_receiver(),
                95..98 => self.remove(),
                _ => self.reorder(),
            };
            done += usize::from(outcome.is_some());
            if done == edits {
                break;
            }
        }
        self.program.retain(|place| place < STEPS);
    }

    /// Lets `work` make values for a step at `place`, and returns where that place is afterwards.
    fn with_maker<T>(
        &mut self,
        place: usize,
        member: &str,
        work: impl FnOnce(&mut Maker) -> Option<T>,
    ) -> Option<(usize, T)> {
        let mut relatives = Vec::new();
        let mut note = |value: &Value| {
            if let Value::Text(text) | Value::File { text: Some(text), .. } = value {
                relatives.push(text.clone());
            }
        };
        self.program.walk(&mut note);
        let example = self.catalogue.examples.get(member).and_then(|it| pick(self.rng, &it.items)?.steps.last());
        for value in example.into_iter().flat_map(Step::values) {
            value.walk(&mut note);
        }
        let mut rest = self.program.steps.split_off(place);
        let before = std::mem::take(&mut self.program);
        let mut maker =
            Maker { rng: self.rng, catalogue: self.catalogue, literals: self.literals, before, relatives, depth: 0 };
        let made = work(&mut maker);
        self.program = maker.before;
        if made.is_none() {
            self.program.steps.truncate(place);
        }
        let place = self.program.steps.len();
        self.program.steps.append(&mut rest);
        Some((place, made?))
    }

    /// Mostly a step that the focus depends on.
    fn choose_step(&mut self, is_fit: impl Fn(&Step) -> bool) -> Option<usize> {
        let focus = self.focus.filter(|_| chance(self.rng, 85));
        let is_near = focus.map(|focus| self.program.needed_by(&[focus], self.rng.bool()));
        let is_open = |place: &usize| {
            let step = &self.program.steps[*place];
            let is_fixed = step.is_private() || matches!(step.action, Action::Case | Action::Spoil);
            is_fit(step) && !is_fixed && is_near.as_ref().is_none_or(|is_near| is_near[*place])
        };
        let places: Vec<_> = (0..self.program.steps.len()).filter(is_open).collect();
        let own = places.iter().find(|place| Some(self.program.steps[**place].id) == focus);
        own.filter(|_| chance(self.rng, 35)).or_else(|| pick(self.rng, &places)).copied()
    }

    fn vary_argument(&mut self) -> Option<()> {
        // Another object is a far leap, and another value inside the same one a small step.
        let takes_objects = chance(self.rng, 30);
        let place = self.choose_step(|step| {
            step.arguments.iter().any(|it| takes_objects || !matches!(it.value, Value::Result(_)))
        })?;
        let step = self.program.steps[place].clone();
        let index = self.rng.usize(..step.arguments.len());
        let member = self.catalogue.member_of(&self.program, &step);
        let parameter = member.and_then(|member| member.parameter_for(&step, index));
        let mut value = step.arguments[index].value.clone();
        let of = parameter.map_or(&Type::Unknown, |it| &it.of);
        let (place, ()) = self.with_maker(place, &step.name, |maker| {
            maker.vary(&mut value, of);
            (value != step.arguments[index].value).then_some(())
        })?;
        self.program.steps[place].arguments[index].value = value;
        Some(())
    }

    /// A file is often the real input, however deep in the arguments its name is.
    fn vary_file(&mut self) -> Option<()> {
        let mut files = Vec::new();
        self.program.walk(|value| files.extend(matches!(value, Value::File { .. }).then(|| value.clone())));
        let old = pick(self.rng, &files)?;
        let mut new = old.clone();
        self.with_maker(0, "", |maker| {
            maker.vary(&mut new, &Type::Unknown);
            Some(())
        })?;
        for value in self.program.steps.iter_mut().flat_map(Step::values_mut) {
            value.walk_mut(&mut |value| {
                if value == old {
                    value.clone_from(&new);
                }
            });
        }
        Some(())
    }

    /// Takes one or all arguments from another call of the same member.
    fn borrow_arguments(&mut self) -> Option<()> {
        let place = self.choose_step(|step| step.action != Action::Get)?;
        let step = &self.program.steps[place];
        let (name, kind, action) = (step.name.clone(), self.program.kind_of(&step.on)?, step.action);
        let (place, mut arguments) =
            self.with_maker(place, &name, |maker| example_arguments(maker, &kind, action, &name))?;
        let own = &mut self.program.steps[place].arguments;
        let index = self.rng.usize(..arguments.len().max(1));
        if chance(self.rng, 30) || index >= arguments.len() {
            *own = arguments;
        } else if let Some(same) = own
            .iter_mut()
            .enumerate()
            .find(|(at, it)| it.name == arguments[index].name && (it.name.is_some() || *at == index))
        {
            *same.1 = arguments.swap_remove(index);
        } else if arguments[index].name.is_some() || (index == own.len() && own.iter().all(|it| it.name.is_none())) {
            own.push(arguments.swap_remove(index));
        }
        Some(())
    }

    /// Gives an optional argument, or leaves one out.
    fn add_argument(&mut self) -> Option<()> {
        let place = self.choose_step(|step| matches!(step.action, Action::Call | Action::New))?;
        let step = self.program.steps[place].clone();
        let member = self.catalogue.member_of(&self.program, &step)?;
        let positional = step.arguments.iter().filter(|it| it.name.is_none()).count();
        let is_open = |(index, it): &(usize, &Parameter)| match it.passing {
            Passing::Optional => {
                (*index == positional || index + 1 == positional) && positional == step.arguments.len()
            }
            Passing::Named => *index >= positional,
            Passing::Required | Passing::Keyword => false,
        };
        let open: Vec<_> = member.parameters.iter().enumerate().filter(is_open).collect();
        let &(index, parameter) = pick(self.rng, &open)?;
        let name = (parameter.passing == Passing::Named).then(|| parameter.name.clone());
        let given = if name.is_some() {
            step.arguments.iter().position(|it| it.name == name)
        } else {
            (index < positional).then_some(index)
        };
        if let Some(given) = given {
            self.program.steps[place].arguments.remove(given);
            return Some(());
        }
        let (place, value) = self.with_maker(place, &step.name, |maker| value_for(maker, parameter))?;
        self.program.steps[place].arguments.push(Argument { name, value });
        Some(())
    }

    fn choose_member(&mut self, kind: &str, aim: Aim) -> Option<&'e Rc<Member>> {
        let members = self.catalogue.members_of(kind);
        let some: Vec<_> = match if aim == Aim::Objects && chance(self.rng, 60) { 4 } else { self.rng.u8(..10) } {
            0..4 => members.iter().filter(|it| self.wanted.contains(&it.name)).collect(),
            // Those that lead to other objects, with each type of object as likely as the next.
            4..6 if let Some(yields) = self.catalogue.yields.get(kind) => {
                let kinds = Vec::from_iter(std::collections::BTreeSet::from_iter(yields.values()));
                let goal = pick(self.rng, &kinds).copied();
                members.iter().filter(|it| yields.get(&it.name) == goal).collect()
            }
            6..8 => members.iter().filter(|it| self.catalogue.examples.contains_key(&it.name)).collect(),
            _ => Vec::new(),
        };
        pick(self.rng, &some).copied().or_else(|| pick(self.rng, members))
    }

    /// Puts a use of `member` at `place`, and returns where it is.
    fn insert_call(&mut self, place: usize, on: &Value, member: &Member) -> Option<usize> {
        let kind = self.program.kind_of(on)?;
        let (place, arguments) = self.with_maker(place, &member.name, |maker| arguments_for(maker, &kind, member))?;
        let mut step = Step { arguments, ..Step::new(member.action, on.clone(), &member.name, Vec::new()) };
        step.kind = self.catalogue.yields.get(&kind).and_then(|it| it.get(&member.name)).cloned().unwrap_or_default();
        self.program.steps.insert(place, step);
        Some(place)
    }

    /// An object that the step at `place` uses or gives.
    fn object_at(&mut self, place: usize, with_result: bool) -> Option<Value> {
        let step = &self.program.steps[place];
        let own = with_result.then_some(step.id);
        let objects: Vec<_> = step
            .needs()
            .into_iter()
            .chain(own)
            .map(Value::Result)
            .filter(|it| self.program.kind_of(it).is_some())
            .collect();
        pick(self.rng, &objects).cloned()
    }

    /// Goes on with an object, and then with what that gives.
    pub fn add_calls(&mut self, aim: Aim) -> Option<()> {
        let place = self.choose_step(|_| true)?;
        let mut on = self
            .object_at(place, true)
            .filter(|_| chance(self.rng, 90))
            .unwrap_or(self.program.steps[place].on.clone());
        for _ in 0..self.rng.usize(1..4) {
            let member = self.choose_member(&self.program.kind_of(&on)?, aim)?;
            let place = self.insert_call(self.program.steps.len(), &on, member)?;
            let step = &self.program.steps[place];
            if !step.kind.is_empty() && chance(self.rng, 75) {
                on = Value::Result(step.id);
            }
        }
        Some(())
    }

    /// Does something to an object before it is used. If that gives an object of its type, that may be used instead.
    fn prepare_object(&mut self) -> Option<()> {
        let place = self.choose_step(|step| !step.needs().is_empty())?;
        let on = self.object_at(place, false)?;
        let kind = self.program.kind_of(&on)?;
        let member = self.choose_member(&kind, Aim::Anything)?;
        let place = self.insert_call(place, &on, member)?;
        let (id, is_fluent) = (self.program.steps[place].id, self.program.steps[place].kind == kind);
        if is_fluent && chance(self.rng, 80) {
            for value in self.program.steps[place + 1].values_mut() {
                value.walk_mut(&mut |value| {
                    if *value == on {
                        *value = Value::Result(id);
                    }
                });
            }
        }
        Some(())
    }

    fn repeat(&mut self) -> Option<()> {
        let place = self.choose_step(|_| true)?;
        let copy = self.program.steps[place].again();
        let later = self.rng.usize(place + 1..=self.program.steps.len());
        self.program.steps.insert(if self.rng.bool() { later } else { self.program.steps.len() }, copy);
        Some(())
    }

    /// Gives the same arguments to a member that takes the same, as `parseAsync` for `parse`.
    fn swap_member(&mut self) -> Option<()> {
        let place = self.choose_step(|step| step.action == Action::Call && !step.arguments.is_empty())?;
        let step = &self.program.steps[place];
        let own = self.catalogue.member_of(&self.program, step)?;
        let is_alike = |other: &&Rc<Member>| {
            let is_same = |index| match (own.parameter_for(step, index), other.parameter_for(step, index)) {
                (Some(a), Some(b)) => {
                    a.of == b.of && (a.of != Type::Unknown || (a.name == b.name && !a.name.is_empty()))
                }
                _ => false,
            };
            let is_given = other.parameters.iter().skip(step.arguments.len()).all(|it| it.passing != Passing::Required);
            other.action == Action::Call && other.name != own.name && is_given && (0..step.arguments.len()).all(is_same)
        };
        let alike: Vec<_> =
            self.catalogue.members_of(&self.program.kind_of(&step.on)?).iter().filter(is_alike).collect();
        self.program.steps[place].name.clone_from(&pick(self.rng, &alike)?.name);
        Some(())
    }

    fn swap_receiver(&mut self) -> Option<()> {
        let place = self.choose_step(|step| matches!(step.on, Value::Result(_)))?;
        let kind = self.program.kind_of(&self.program.steps[place].on)?;
        let (place, other) = self.with_maker(place, "", |maker| maker.object(&[&kind]))?;
        self.program.steps[place].on = other;
        Some(())
    }

    fn remove(&mut self) -> Option<()> {
        let is_needed = self.program.needed_by(self.focus.as_slice(), false);
        let spare: Vec<_> = (0..is_needed.len()).filter(|place| !is_needed[*place]).collect();
        let gone = *pick(self.rng, &spare)?;
        self.program.retain(|place| place != gone);
        Some(())
    }

    fn reorder(&mut self) -> Option<()> {
        let place = self.choose_step(|_| true)?;
        let needs = self.program.steps[place].needs();
        let earliest = needs.iter().filter_map(|id| self.program.place(*id)).max().map_or(0, |last| last + 1);
        let to = self.rng.usize(earliest..=place);
        self.program.steps[to..=place].rotate_right(1);
        (to < place).then_some(())
    }

    /// Starts with nothing, and ends with a use of `member`.
    pub fn start_with(&mut self, kind: &str, member: &Member) -> Option<()> {
        let on = match kind.strip_prefix("entry ") {
            Some(entry) => Value::Entry(entry.to_owned()),
            None => self.with_maker(0, "", |maker| maker.object(&[kind]))?.1,
        };
        let place = self.insert_call(self.program.steps.len(), &on, member)?;
        self.focus = Some(self.program.steps[place].id);
        Some(())
    }

    /// Looks at the objects around the focus, through up to `count` of their members.
    pub fn observe(&mut self, count: usize) {
        let Some(place) = self.focus.and_then(|focus| self.program.place(focus)) else { return };
        let step = &self.program.steps[place];
        let mut observers = Vec::new();
        for on in step.needs().into_iter().chain([step.id]).map(Value::Result) {
            let members = self.program.kind_of(&on).map_or(&[][..], |kind| self.catalogue.members_of(&kind));
            observers.extend(members.iter().filter(|it| it.is_observer()).map(|member| (on.clone(), member)));
        }
        self.rng.shuffle(&mut observers);
        for (on, member) in observers.into_iter().take(count) {
            let visitor = member
                .parameters
                .iter()
                .filter(|it| it.passing == Passing::Required)
                .map(|_| Value::Absent.wrapped("callback"));
            self.program.steps.push(Step::new(member.action, on, &member.name, visitor.collect()));
        }
    }

    /// Changes what was passed in or handed out near the focus, and then asks again.
    pub fn spoil(&mut self) -> Option<()> {
        let place = self.choose_step(|step| matches!(step.action, Action::Call | Action::New | Action::Get))?;
        let step = self.program.steps[place].clone();
        let what = if step.arguments.is_empty() || chance(self.rng, 30) { "result" } else { "arguments" };
        let later = if self.rng.bool() { place + 1 } else { self.program.steps.len() };
        self.program.steps.insert(later, Step::new(Action::Spoil, Value::Result(step.id), what, Vec::new()));
        if what == "result" {
            self.program.steps.push(step.again());
        }
        Some(())
    }
}

/// The arguments of a call in the tests, on an object of this type if there is one.
fn example_arguments(maker: &mut Maker, kind: &str, action: Action, name: &str) -> Option<Vec<Argument>> {
    let catalogue = maker.catalogue;
    let examples = &catalogue.examples.get(name)?.items;
    let is_alike = |example: &&Program| {
        let Some(step) = example.steps.last().filter(|step| step.action == action) else { return false };
        let own = catalogue.members_of(kind).iter().filter(|it| it.name == name);
        let signature =
            |it: &Rc<Member>| it.parameters.iter().map(|it| (it.name.clone(), it.of.clone())).collect::<Vec<_>>();
        example.kind_of(&step.on).as_deref() == Some(kind)
            || catalogue
                .member_of(example, step)
                .is_some_and(|other| own.map(signature).any(|it| it == signature(other)))
    };
    let mut example = (0..4).filter_map(|_| pick(maker.rng, examples)).find(is_alike)?.clone();
    example.steps.last_mut()?.on = Value::Absent;
    Some(maker.borrow(&example.slice(example.steps.len() - 1, false))?.arguments)
}

fn value_for(maker: &mut Maker, parameter: &Parameter) -> Option<Value> {
    let real = maker.named(&parameter.name).filter(|value| parameter.of.fits(value));
    if real.is_some() && maker.rng.bool() { real } else { maker.make(&parameter.of).or(real) }
}

fn arguments_for(maker: &mut Maker, kind: &str, member: &Member) -> Option<Vec<Argument>> {
    // Setting a field is an outside caller's right only as far as the tests show, or for a switch.
    let is_made_up = member.action != Action::Set || member.parameters.iter().all(|it| it.of == Type::Bool);
    let has_unknown = member.parameters.iter().any(|it| it.of == Type::Unknown);
    if (!is_made_up || has_unknown || maker.rng.bool())
        && let Some(arguments) = example_arguments(maker, kind, member.action, &member.name)
    {
        return Some(arguments);
    }
    let mut arguments = Vec::new();
    for parameter in member.parameters.iter().filter(|_| is_made_up) {
        let name = matches!(parameter.passing, Passing::Named | Passing::Keyword).then(|| parameter.name.clone());
        let is_required = matches!(parameter.passing, Passing::Required | Passing::Keyword);
        let value = if is_required || chance(maker.rng, 40) { value_for(maker, parameter) } else { None };
        match value {
            Some(value) => arguments.push(Argument { name, value }),
            None if is_required => return None,
            None if parameter.passing == Passing::Optional => break,
            None => {}
        }
    }
    is_made_up.then_some(arguments)
}
