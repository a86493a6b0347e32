//! The variables that a function has from outside itself.

use std::collections::BTreeSet;

use crate::judge::behaviour::trace::region::Subject;
use crate::syntax::survey::{Access, How, Level};
use crate::syntax::tree::{Kind, Role};

#[derive(Default)]
pub struct Variables<'s> {
    /// Those of its module, and globals.
    pub of_module: BTreeSet<&'s str>,
    /// Those of the functions around it.
    pub of_closure: BTreeSet<&'s str>,
    pub assigned: BTreeSet<&'s str>,
    /// Its own, that its inner functions use.
    pub captured: BTreeSet<&'s str>,
}

impl<'s> Variables<'s> {
    pub fn of(subject: &Subject<'s>) -> Variables<'s> {
        let (survey, span, mut variables) = (&subject.source.file.survey, subject.node.span(), Variables::default());
        for mention in survey.uses.iter().filter(|it| span.contains(&it.at) && it.access != Access::Type) {
            let How::Name(binding) = mention.how else { continue };
            let (name, node) = (mention.name.as_str(), subject.source.tree.node_at(mention.at));
            let definition = binding.map(|it| &survey.definitions[it]);
            let around = || std::iter::once(node).chain(node.ancestors()).take_while(|it| *it != subject.node);
            let is_cast = |it: crate::syntax::tree::Node| {
                it.role() != Role::Value && it.parent().is_some_and(|it| it.kind() == Kind::Parenthesized)
            };
            let is_type = around().any(|it| it.kind() == Kind::Type || is_cast(it))
                || definition.is_some_and(|it| it.import.as_ref().is_some_and(|import| import.is_type_only));
            if is_type || node.text() != name {
                continue;
            }
            match definition {
                Some(own) if span.contains(&own.at) && own.name != subject.name => {
                    if around().any(|it| it.is_function() && !it.span().contains(&own.at)) {
                        variables.captured.insert(name);
                    }
                    continue;
                }
                Some(outer) if outer.level == Level::Local => variables.of_closure.insert(name),
                _ => variables.of_module.insert(name),
            };
            if mention.access == Access::Write {
                variables.assigned.insert(name);
            }
        }
        variables
    }
}
