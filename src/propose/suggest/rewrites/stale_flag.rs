//! Flags that are decided: by the user's word, or by a constant that nothing changes.
//!
//! ```python
//! _NEW_CART = True
//! def total(cart):                    def total(cart):
//!     if _NEW_CART:              →        return new_total(cart)
//!         return new_total(cart)
//!     return old_total(cart)
//! ```

use super::{Rewrite, Source, is_off_limits};
use crate::graph::index::Item;
use crate::propose::suggest::callers::{self, Trees};
use crate::propose::suggest::spared::{self, Spared};
use crate::propose::suggest::{Cut, Reason, Suggester};
use crate::syntax::rewrite::assumption::{Assumption, substitutions};
use crate::syntax::rewrite::blocks;
use crate::syntax::rewrite::conditions::decides;
use crate::syntax::survey::{Kind as DefinitionKind, Level};
use crate::syntax::tree::{Kind, Node, Role};

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let mut trees = Trees::default();
    let constants = source.file.items().filter_map(|item| fixed(source, item, value_of(source, item)?, &mut trees));
    assumed(source).into_iter().chain(constants).collect()
}

/// All reads in one file go together, so that what only they kept alive goes with them.
fn assumed<'a>(source: Source<'_, 'a>) -> Option<Rewrite<'a>> {
    let (file, assumptions) = (source.file, &source.suggester.settings.assumptions);
    let mut edits = substitutions(assumptions, &file.path, source.language, &file.survey.text);
    edits.retain(|(span, _)| !is_off_limits(source.suggester, file, span.start));
    let (first, _) = edits.first()?;
    let what = format!("`{}` is taken as decided", crate::base::error::excerpt(&file.survey.text[first.clone()], 80));
    let place = (file, first.start);
    let cuts = edits.into_iter().map(|(span, text)| Cut::Rewrite(file, span, text)).collect();
    Some(Rewrite { reason: Reason::StaleFlag, place, what, cuts })
}

/// The `true` or `false` that a constant holds. Once a flag is assumed, also the one that is all a function returns.
fn value_of<'s>(source: Source<'s, '_>, item: Item) -> Option<Node<'s>> {
    let is_shared = item.level == Level::Module || (item.level == Level::Member && item.file.table().members_in_scope);
    let may_be_function = !source.suggester.settings.assumptions.is_empty();
    let is_of_kind = (item.kind == DefinitionKind::Variable && is_shared)
        || (item.kind == DefinitionKind::Function && may_be_function);
    let rest = &item.file.survey.text[item.at..item.group.end.max(item.extent.end).max(item.at)];
    if !is_of_kind || !source.language.semantics().literals[..2].iter().any(|it| rest.contains(it)) {
        return None;
    }
    let declaration = source.tree.node_at(item.at).parent()?;
    let mut value = declaration.children().last()?.without_parentheses();
    if let Some(function) = [declaration, value].into_iter().find(|it| it.is_function()) {
        let [only] = blocks::statements(function.get(Role::Body)?)[..] else { return None };
        let has_arguments =
            function.all(Role::Parameter).any(|it| !it.words().any(|word| item.file.table().is_self(word)));
        if !may_be_function || has_arguments || function.has_token("async") {
            return None;
        }
        value = Some(blocks::inner(only))
            .filter(|it| it.kind() == Kind::Return)
            .map_or(Some(only), |it| it.get(Role::Value))?;
    } else if !declaration.has_token("=") || declaration.all(Role::Target).count() > 1 {
        return None;
    }
    Some(value).filter(|it| matches!(it.kind(), Kind::True | Kind::False))
}

fn fixed<'a>(source: Source<'_, 'a>, item: Item<'a>, value: Node, trees: &mut Trees<'a>) -> Option<Rewrite<'a>> {
    let is_function = value.ancestors().any(Node::is_function);
    let (mut cuts, mut is_switch) = (vec![Cut::Definition(item)], item.file.is_switch_at(item.line()));
    for (file, mention) in callers::uses(source.suggester, item)? {
        let tree = trees.of(file)?;
        let name = tree.node_at(mention.at);
        let qualified = name.ancestors().take_while(|it| {
            matches!(it.kind(), Kind::Member | Kind::Other)
                && it.span().end == name.span().end
                && !it.text().contains(char::is_whitespace)
        });
        let read = if is_function { callers::call_at(tree, mention.at)? } else { qualified.last().unwrap_or(name) };
        // Elsewhere the name says more than its value would, or the variable is handed on to be set.
        if !decides(read) || read.text().matches('(').count() > usize::from(is_function) {
            return None;
        }
        let function = read.ancestors().find(|it| it.is_function()).unwrap_or(read);
        is_switch |= [read, function].iter().any(|it| file.is_open_question_at(file.line(it.span().start)));
        cuts.push(Cut::Rewrite(file, read.span(), value.text().to_owned()));
    }
    if is_switch || source.language.semantics().checker_flags.contains(&item.name) {
        source.suggester.spare(Spared::new(item, spared::Reason::Marked));
        return None;
    }
    let what = format!("`{}` is always {}", item.qualified(), value.text());
    Some(Rewrite { reason: Reason::StaleFlag, place: (item.file, item.at), what, cuts })
}

/// What a constant, which an assumption has decided, is in the other files that read it.
pub fn imported_values(suggester: &Suggester, rewrite: &Rewrite) -> Vec<Assumption> {
    let mut values = Vec::new();
    if rewrite.reason != Reason::StaleFlag || suggester.settings.assumptions.is_empty() {
        return values;
    }
    for cut in &rewrite.cuts {
        if let Cut::Rewrite(file, read, value) = cut
            && file.path != rewrite.place.0.path
        {
            values.extend(format!("{}={value}", &file.survey.text[read.clone()]).parse::<Assumption>());
        }
    }
    values.dedup_by(|a, b| a.text == b.text);
    values
}

#[cfg(test)]
mod tests {
    use super::super::testing::{check, check_assuming};

    #[test]
    fn a_constant_takes_its_branch_and_what_only_that_used() {
        check(
            "--- m.py\n«import json\n\n_NEW = True\n\n\ndef _old(x):\n    return json.dumps(x, indent=4)\n\n\n»def f(x):\n«    if not _NEW:\n        return _old(x)\n»    return x\n",
        );
    }

    #[test]
    fn a_switch_stays() {
        for head in [
            "# Set this to see the queries.\n_A = False",
            "_A = False\ndef on():\n    global _A\n    _A = True",
            "A = False\n_A = A",
        ] {
            check(&format!("--- m.py\n{head}\ndef f(x):\n    if _A:\n        print(x)\n    return x\n"));
        }
        check("--- m.go\npackage m\n\nvar a = false\n\nfunc F() {\n\tparse(&a)\n\tif a {\n\t\tg()\n\t}\n}\n");
    }

    #[test]
    fn constants_of_compiled_languages_fold() {
        check("--- m.rs\n«const FAST: bool = true;\n\n»pub fn f() -> u8 {\n    «if FAST { 1 } else { 2 }→1»\n}\n");
        check("--- m.go\npackage m\n\n«const fast = false\n\n»func F() {\n«\tif fast {\n\t\tg()\n\t}\n»\th()\n}\n");
        check(
            "--- A.java\nclass A {\n«  private static final boolean FAST = true;\n\n»  public int f() {\n    return «FAST ? 1 : 2→1»;\n  }\n}\n",
        );
    }

    #[test]
    fn an_assumed_variable_is_compared_and_folded() {
        check_assuming(
            &["NEW=1"],
            "--- m.py\n«import os\n\n\n»def f():\n    return «2 if os.getenv('NEW', '').lower() in ('1', 'yes') else 3→2»\n",
        );
    }
}
