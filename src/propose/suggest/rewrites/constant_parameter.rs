//! Parameters to which every caller gives the same constant.
//!
//! ```python
//! def _fee(weight, express):          def _fee(weight):
//!     if express:                →        return weight * 2
//!         return weight * 5
//!     return weight * 2
//! total = _fee(3, False)              total = _fee(3)
//! ```

use super::{Rewrite, Source};
use crate::graph::index::Item;
use crate::propose::suggest::callers::{self, Trees};
use crate::propose::suggest::{Cut, Reason, parameters};
use crate::syntax::rewrite::conditions::decides;
use crate::syntax::rewrite::literal::Literal;
use crate::syntax::survey::{Access, How, Kind as DefinitionKind, Level, Visibility};
use crate::syntax::tree::{Kind, Role};

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let (mut trees, mut rewrites) = (Trees::default(), Vec::new());
    let is_parameter =
        |it: &Item| it.kind == DefinitionKind::Parameter && it.effect && !source.file.table().is_self(&it.name);
    let all: Vec<_> = source.file.items().filter(is_parameter).collect();
    for own in all.chunk_by(|a, b| a.owner == b.owner) {
        let Some(function) = own[0].owner().filter(|it| it.level != Level::Local && it.visibility < Visibility::Public)
        else {
            continue;
        };
        let Some(calls) = callers::calls(source.suggester, function) else { continue };
        rewrites.extend(own.iter().find_map(|parameter| rewrite(source, function, *parameter, &calls, &mut trees)));
    }
    rewrites
}

fn rewrite<'a>(
    source: Source<'_, 'a>,
    function: Item<'a>,
    parameter: Item<'a>,
    calls: &[(&'a crate::graph::index::File, usize)],
    trees: &mut Trees<'a>,
) -> Option<Rewrite<'a>> {
    let file = source.file;
    let declaration = source.tree.node_at(parameter.at).parent()?;
    let default = declaration.get(Role::Value).and_then(|it| Some((Literal::of(it)?, it.text().to_owned())));
    let (span, place) = parameters::declared(parameter, function, source.tree)?;
    let (mut cuts, mut constant) = (vec![Cut::Entry(file, span)], None);
    for &(caller, at) in calls {
        if parameters::passes_receiver(function, caller, at) {
            return None;
        }
        let argument = parameters::argument(trees.of(caller)?, at, &parameter.name, place)?;
        let (value, text) = match argument.map(parameters::given) {
            Some(given) => (Literal::of(given)?, given.text().to_owned()),
            None => default.clone()?,
        };
        if constant.get_or_insert((value.clone(), text)).0 != value {
            return None;
        }
        cuts.extend(argument.map(|it| Cut::Entry(caller, it.span())));
    }
    let ((value, text), survey) = (constant?, file.in_full());
    let uses: Vec<_> =
        survey.uses.iter().filter(|it| it.how == How::Name(Some(parameter.binding)) && it.at != parameter.at).collect();
    let reads: Vec<_> = uses.iter().map(|it| source.tree.node_at(it.at)).collect();
    let is_set_again = uses.iter().any(|it| it.access == Access::Write)
        || reads.iter().any(|it| crate::syntax::rewrite::context::is_written(*it))
        || file.items().any(|it| it.binding == parameter.binding && it.index != parameter.index);
    // A value that decides nothing would only lose its name, unless it keeps one as a named argument, or is a word.
    let keeps_its_sense = |read: &crate::syntax::tree::Node| {
        let is_named = read.parent().is_some_and(|it| matches!(it.kind(), Kind::NamedArgument | Kind::Pair))
            && read.role() == Role::Value;
        let is_operand =
            matches!(read.role(), Role::Argument | Role::Left | Role::Right) && matches!(value, Literal::Text(_));
        reads.len() == 1 && calls.len() > 1 && default.is_none() && (is_named || is_operand)
    };
    if reads.is_empty()
        || is_set_again
        || !reads.iter().all(|it| it.kind() == Kind::Name && (decides(*it) || keeps_its_sense(it)))
    {
        return None;
    }
    cuts.extend(reads.iter().map(|read| Cut::Rewrite(file, read.span(), text.clone())));
    let what = format!("every caller of `{}` gives `{}` the value {text}", function.qualified(), parameter.name);
    Some(Rewrite { reason: Reason::ConstantParameter, place: (file, parameter.at), what, cuts })
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    #[test]
    fn the_value_is_folded_into_the_body() {
        check(
            "--- m.py\ndef _fee(weight«, express=False»):\n«    if express:\n        return 5\n»    log(weight)\n    return 2\ndef f():\n    return _fee(3«, express=False»), _fee(4)\n",
        );
        check(
            "--- A.java\nclass A {\n  private int fee(«boolean fast, »int n) {\n    log(n);\n    return «fast ? n : 0→n»;\n  }\n  public int f() { return fee(«true, »1) + fee(«true, »2); }\n}\n",
        );
    }

    #[test]
    fn one_other_value_or_a_write_keeps_it() {
        let body = "    if express:\n        return 5\n    return 2\n";
        check(&format!("--- m.py\ndef _fee(express=False):\n{body}def f():\n    return _fee(True), _fee()\n"));
        check(&format!(
            "--- m.py\ndef _fee(express):\n    express = express or late()\n{body}def f():\n    return _fee(False)\n"
        ));
    }

    #[test]
    fn a_number_keeps_its_name() {
        check("--- m.py\ndef _wait(seconds=30):\n    log()\n    sleep(seconds)\ndef f():\n    _wait()\n    _wait()\n");
    }
}
