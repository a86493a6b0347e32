//! Functions of several files whose bodies differ only in literals or names. One file gets the helper, and the others import it.
//!
//! A mere block is not worth a new tie between two files.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::interface::{Interface, Variables};
use super::run::{self, Run};
use super::writing::{self, Dialect};
use super::{COPIES, SMALLEST_LINES, SMALLEST_SAVING, added_lines, lines, naming};
use crate::graph::index::File;
use crate::propose::suggest::rewrites::{Rewrite, Source, imports, is_off_limits};
use crate::propose::suggest::{Cut, Reason, Suggester};
use crate::syntax::analysis;
use crate::syntax::survey::{How, Level};
use crate::syntax::tree::{Kind, Node, Role};

/// How many copies are tried as the one whose file gets the helper.
const HOMES: usize = 4;

#[derive(Clone, Copy)]
struct Body<'s, 'a> {
    source: Source<'s, 'a>,
    variables: &'s Variables,
    statements: &'s [Node<'s>],
}

/// The bodies of a file's outermost functions that are long enough, without their docstrings, and each with its shape.
fn bodies<'s>(source: Source<'s, '_>) -> Vec<(u64, Vec<Node<'s>>)> {
    let is_outermost = |node: &Node| node.is_function() && !node.ancestors().any(Node::is_function);
    let is_text = |node: &Node| node.kind() == Kind::Statement && node.children().all(|it| it.kind() == Kind::String);
    let mut bodies = Vec::new();
    for function in source.tree.root().descendants().filter(is_outermost) {
        let Some(block) = function.get(Role::Body).filter(|it| it.kind() == Kind::Block) else { continue };
        let statements: Vec<_> = block.children().filter(|it| it.kind() != Kind::Empty).skip_while(is_text).collect();
        if statements.is_empty() || lines(source, &run::span_of(&statements)) < SMALLEST_LINES {
            continue;
        }
        let mut hasher = DefaultHasher::new();
        source.language.name().hash(&mut hasher);
        statements.iter().for_each(|it| run::shape(*it).hash(&mut hasher));
        bodies.push((hasher.finish(), statements));
    }
    bodies
}

pub fn shapes(source: Source) -> Vec<u64> {
    if Dialect::of(source.language).is_none() {
        return Vec::new();
    }
    bodies(source).into_iter().map(|(shape, _)| shape).collect()
}

/// `shapes` has those of each file.
pub fn find<'a>(suggester: &Suggester<'a>, shapes: &[(&'a File, Vec<u64>)]) -> Vec<Rewrite<'a>> {
    let mut groups = BTreeMap::<u64, Vec<&File>>::new();
    for (file, own) in shapes {
        for shape in own {
            let files = groups.entry(*shape).or_default();
            if files.len() < COPIES && files.last().is_none_or(|last| last.path != file.path) {
                files.push(file);
            }
        }
    }
    let groups: Vec<_> = groups.into_iter().filter(|(_, files)| files.len() > 1).collect();
    let found = suggester.workers.map(&groups, |(shape, files)| merge_group(suggester, *shape, files));
    let mut rewrites: Vec<_> = found.into_iter().flatten().collect();
    rewrites.sort_by_key(|it| (&it.place.0.path, it.place.1));
    rewrites
}

fn merge_group<'a>(suggester: &Suggester<'a>, shape: u64, files: &[&'a File]) -> Option<Rewrite<'a>> {
    let mut parsed = Vec::new();
    for &file in files {
        let language = file.language?;
        parsed.push((
            file,
            language,
            analysis::tree(&file.path, language, &file.survey.text)?,
            Variables::of(file.in_full()),
        ));
    }
    let mut found = Vec::new();
    for (file, language, tree, variables) in &parsed {
        let source = Source { suggester, file, language, tree };
        let own = bodies(source).into_iter().filter(|(own, _)| *own == shape).map(|(_, statements)| statements);
        let open = own.filter(|it| !is_off_limits(suggester, file, it[0].span().start));
        found.extend(open.map(|statements| (source, variables, statements)));
    }
    let copies: Vec<_> = found
        .iter()
        .take(COPIES)
        .map(|(source, variables, statements)| Body { source: *source, variables, statements })
        .collect();
    (0..copies.len().min(HOMES)).find_map(|home| {
        let others = copies.iter().enumerate().filter(|(place, _)| *place != home).map(|(_, it)| *it);
        merge(&can_share(copies[home], others)?)
    })
}

fn runs_of<'s>(copies: &[Body<'s, '_>]) -> Option<Vec<Run<'s>>> {
    copies.iter().map(|it| Run::new(it.statements.to_vec())).collect()
}

fn interface_of<'s>(copies: &[Body<'s, '_>], runs: &[Run<'s>]) -> Option<Interface<'s>> {
    let variables: Vec<_> = copies.iter().map(|it| it.variables).collect();
    Interface::of(runs, &variables).filter(|it| !it.is_method)
}

/// `home`, and those of the `others` that a helper in its file can serve with it. `None` if they are all in that file.
fn can_share<'s, 'a>(home: Body<'s, 'a>, others: impl Iterator<Item = Body<'s, 'a>>) -> Option<Vec<Body<'s, 'a>>> {
    let (suggester, file) = (home.source.suggester, home.source.file);
    let kept_comments = home.source.comments(&run::span_of(home.statements));
    let mut copies = vec![home];
    for other in others {
        let comments = other.source.comments(&run::span_of(other.statements));
        let can_reach = other.source.file.path == file.path || imports::may_depend(suggester, other.source.file, file);
        if !can_reach || comments.iter().any(|it| !kept_comments.contains(it)) {
            continue;
        }
        copies.push(other);
        let interface = runs_of(&copies).and_then(|runs| interface_of(&copies, &runs));
        if !interface.is_some_and(|it| names_mean_the_same(&copies, &it)) {
            copies.pop();
        }
    }
    if copies.iter().all(|it| it.source.file.path == file.path) { None } else { Some(copies) }
}

/// Whether each name that the helper takes from its file means the same in the files of all copies.
fn names_mean_the_same(copies: &[Body], interface: &Interface) -> bool {
    let Source { suggester, file, language, tree } = copies[0].source;
    let (survey, span) = (file.in_full(), run::span_of(copies[0].statements));
    let situated = &language.semantics().situated;
    if tree.tokens_in(&span).any(|word| situated.iter().any(|it| it == word)) {
        return false;
    }
    let is_passed = |at: usize| interface.holes.iter().flat_map(|it| &it.places).any(|it| it.span().contains(&at));
    for mention in survey.uses.iter().filter(|it| span.contains(&it.at) && !is_passed(it.at)) {
        let How::Name(binding) = mention.how else { continue };
        if binding.is_some_and(|it| survey.definitions[it].level == Level::Local) {
            continue;
        }
        let meaning = suggester.view.meaning(file, &mention.name);
        if copies.iter().any(|it| suggester.view.meaning(it.source.file, &mention.name) != meaning) {
            return false;
        }
    }
    true
}

/// The helper goes into the file of the first copy.
fn merge<'a>(copies: &[Body<'_, 'a>]) -> Option<Rewrite<'a>> {
    let Source { suggester, file: home, language, .. } = copies[0].source;
    let (dialect, runs) = (Dialect::of(language)?, runs_of(copies)?);
    let interface = interface_of(copies, &runs)?;
    let name = naming::helper(&runs, &interface, dialect)?;
    if copies.iter().any(|it| it.source.tree.root().words().any(|word| word == name)) {
        return None;
    }
    let mut edits = writing::edits(&home.survey.text, dialect, &runs, &interface, &name)?;
    let mut importers: Vec<_> = copies.iter().map(|it| it.source.file).filter(|it| it.path != home.path).collect();
    importers.dedup_by_key(|it| &it.path);
    let removed: u32 = copies.iter().zip(&runs).map(|(copy, run)| lines(copy.source, &run.span)).sum();
    if added_lines(&edits) + importers.len() as u32 + SMALLEST_SAVING > removed {
        return None;
    }
    edits[0].1.insert_str(0, language.family().table.cutting.sharing.as_deref().unwrap_or_default());
    let files = [home].into_iter().chain(copies.iter().map(|it| it.source.file));
    let mut cuts: Vec<_> = files.zip(edits).map(|(file, (span, text))| Cut::Rewrite(file, span, text)).collect();
    for file in &importers {
        cuts.push(imports::add(suggester, file, home, &name, None)?);
    }
    let what = format!("{} copies in {} files become `{name}`", copies.len(), importers.len() + 1);
    Some(Rewrite { reason: Reason::Duplicate, place: (home, runs[0].span.start), what, cuts })
}

#[cfg(test)]
mod tests {
    use super::super::super::testing::check;

    fn loading(table: &str) -> String {
        format!(
            "rows = db.select({table})\n    if not rows:\n        db.log(LEVEL)\n        raise KeyError({table})\n    rows.sort()\n    \
             rows.reverse()\n    db.log(len(rows))\n    return rows"
        )
    }

    #[test]
    fn the_helper_goes_where_no_cycle_comes_of_it() {
        let (helper, users, teams) = (loading("name"), loading("'users'"), loading("'teams'"));
        check(&format!(
            "--- shop/__init__.py\n--- shop/a.py\nfrom .b import «LEVEL→_load», other\n\n\ndef load_teams(db):\n    \
             «{teams}→return _load(db, 'teams')»\n\n\ndef more():\n    return other\n\
             --- shop/b.py\nLEVEL = 1\nother = 2\n\n\n«→def _load(db, name):\n    {helper}\n\n\n»def load_users(db):\n    \
             «{users}→return _load(db, 'users')»\n"
        ));
    }

    #[test]
    fn a_free_name_must_mean_the_same() {
        let file = |name: &str| format!("LEVEL = 1\n\n\ndef load_{name}(db):\n    {}\n", loading(&format!("'{name}'")));
        check(&format!("--- shop/__init__.py\n--- shop/a.py\n{}--- shop/b.py\n{}", file("users"), file("teams")));
    }

    #[test]
    fn packages_that_do_not_depend_on_each_other_keep_their_copies() {
        let file = |name: &str| format!("def load_{name}(db):\n    {}\n", loading(&format!("'{name}'")));
        check(&format!(
            "--- a/pyproject.toml\n--- a/one.py\n{}--- b/pyproject.toml\n--- b/two.py\n{}",
            file("users"),
            file("teams")
        ));
    }

    #[test]
    fn javascript_exports_the_helper() {
        let body = |table: &str| {
            format!(
                "const rows = db.select({table});\n  if (!rows) {{\n    db.log(0);\n    throw new Error({table});\n  }}\n  \
                 rows.sort();\n  rows.reverse();\n  db.log(rows);\n  return rows;"
            )
        };
        check(&format!(
            "--- a.mjs\n«→export function load(db, name) {{\n  {}\n}}\n\n»export function loadUsers(db) {{\n  «{}→return load(db, 'users');»\n}}\n\
             --- b.mjs\n«→import {{ load }} from './a.mjs';\n\n»export function loadTeams(db) {{\n  «{}→return load(db, 'teams');»\n}}\n",
            body("name"),
            body("'users'"),
            body("'teams'")
        ));
    }
}
