//! Statements that one Python or JavaScript file repeats with other literals or names. They become a helper with parameters.
//!
//! ```python
//! def load_users(db):                    def _load(db, name):
//!     rows = db.select("users")              rows = db.select(name)
//!     …                             →        …
//! def load_teams(db):                    def load_users(db):
//!     rows = db.select("teams")              return _load(db, "users")
//!     …                                  def load_teams(db):
//!                                            return _load(db, "teams")
//! ```
//!
//! A reviewer thanks nobody for a helper with many parameters or a meaningless name, so those copies stay.

pub mod across_files;
mod interface;
mod naming;
mod run;
mod writing;

use std::collections::HashMap;

use super::{Rewrite, Source};
use crate::propose::suggest::Reason;
use crate::syntax::rewrite::{Edit, collide};
use crate::syntax::survey::Span;
use crate::syntax::tree::{Kind, Node};
use interface::{Interface, Variables};
use run::Run;

const SMALLEST_LINES: u32 = 4;
const SMALLEST_SAVING: u32 = 3;
/// Bounds on the search: the statements in one run, the groups of one file, and the copies in one group.
const STATEMENTS: usize = 24;
const GROUPS: usize = 300;
const COPIES: usize = 16;

pub fn find<'a>(source: Source<'_, 'a>) -> Vec<Rewrite<'a>> {
    let Some(dialect) = writing::Dialect::of(source.language) else { return Vec::new() };
    let groups = groups(source);
    if groups.is_empty() {
        return Vec::new();
    }
    let variables = Variables::of(source.file.in_full());
    let variables = [&variables; COPIES];
    let (mut rewrites, mut taken, mut names) = (Vec::new(), Vec::<Span>::new(), Vec::new());
    for group in groups {
        let mut runs: Vec<Run> = Vec::new();
        for statements in group.into_iter().take(COPIES) {
            let Some(run) = Run::new(statements) else { continue };
            if taken.iter().chain(runs.iter().map(|it| &it.span)).all(|it| !collide(it, &run.span)) {
                runs.push(run);
                if Interface::of(&runs, &variables).is_none() || !keeps_comments(source, &runs) {
                    runs.pop();
                }
            }
        }
        let Some(interface) = Interface::of(&runs, &variables).filter(|_| runs.len() > 1) else { continue };
        let Some(name) = naming::helper(&runs, &interface, dialect) else { continue };
        if names.contains(&name) || source.tree.root().words().any(|word| word == name) {
            continue;
        }
        let Some(edits) = writing::edits(&source.file.survey.text, dialect, &runs, &interface, &name) else { continue };
        if added_lines(&edits) + SMALLEST_SAVING <= runs.iter().map(|it| lines(source, &it.span)).sum() {
            taken.extend(runs.iter().map(|it| it.span.clone()));
            let what = format!("{} copies of {} lines become `{name}`", runs.len(), lines(source, &runs[0].span));
            rewrites.push(source.rewrite(Reason::Duplicate, runs[0].statements[0], &what, edits));
            names.push(name);
        }
    }
    rewrites
}

fn added_lines(edits: &[Edit]) -> u32 {
    edits.iter().flat_map(|(_, text)| text.lines()).filter(|it| !it.trim().is_empty()).count() as u32
}

fn lines(source: Source, span: &Span) -> u32 {
    source.file.survey.lines.sloc_between(source.file.line(span.start), source.file.line(span.end - 1))
}

/// The helper gets the comments of the first copy, so the others may have none of their own.
fn keeps_comments(source: Source, runs: &[Run]) -> bool {
    let kept = source.comments(&runs[0].span);
    runs.iter().flat_map(|run| source.comments(&run.span)).all(|comment| kept.contains(&comment))
}

/// The rows of statements that have one shape, with the group that could save most first.
fn groups<'s>(source: Source<'s, '_>) -> Vec<Vec<Vec<Node<'s>>>> {
    let is_in_function = |block: &Node| block.kind() == Kind::Block && block.ancestors().any(Node::is_function);
    let blocks = source.tree.root().descendants().filter(is_in_function);
    let blocks: Vec<Vec<_>> = blocks.map(|it| it.children().filter(|it| it.kind() != Kind::Empty).collect()).collect();
    let shapes: Vec<Vec<_>> = blocks.iter().map(|block| block.iter().map(|it| run::shape(*it)).collect()).collect();
    let mut by_shape = HashMap::<&[u64], Vec<&[Node]>>::new();
    for (block, shapes) in blocks.iter().zip(&shapes) {
        for start in 0..block.len() {
            for end in start + 1..=block.len().min(start + STATEMENTS) {
                if lines(source, &run::span_of(&block[start..end])) >= SMALLEST_LINES {
                    by_shape.entry(&shapes[start..end]).or_default().push(&block[start..end]);
                }
            }
        }
    }
    let mut groups: Vec<_> = by_shape.into_values().filter(|group| group.len() > 1).collect();
    for group in &mut groups {
        group.sort_by_key(|it| it[0].span().start);
    }
    groups.sort_by_key(|group| {
        let span = run::span_of(group[0]);
        (std::cmp::Reverse((lines(source, &span) - 1) * (group.len() as u32 - 1)), span.start, span.end)
    });
    groups.into_iter().take(GROUPS).map(|group| group.into_iter().map(<[Node]>::to_vec).collect()).collect()
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    fn loading(table: &str) -> String {
        format!(
            "rows = db.select({table})\n    if not rows:\n        db.log(0)\n        raise KeyError({table})\n    rows.sort()\n    \
             db.log(len(rows))\n    return rows"
        )
    }

    #[test]
    fn functions_that_differ_in_a_literal_share_a_helper() {
        let (helper, users, teams) = (loading("name"), loading("'users'"), loading("'teams'"));
        check(&format!(
            "--- m.py\n«→def _load(db, name):\n    {helper}\n\n\n»# Users.\ndef load_users(db):\n    \"\"\"All users.\"\"\"\n    \
             «{users}→return _load(db, 'users')»\n\n\ndef load_teams(db):\n    «{teams}→return _load(db, 'teams')»\n"
        ));
    }

    #[test]
    fn copies_stay_without_a_name_or_with_a_comment_of_their_own() {
        let (users, teams) = (loading("'users'"), loading("'teams'"));
        check(&format!("--- m.py\ndef users(db):\n    {users}\n\n\ndef teams(db):\n    {teams}\n"));
        let explained = teams.replace("rows.sort()", "rows.sort()  # By age.");
        check(&format!("--- m.py\ndef load_users(db):\n    {users}\n\n\ndef load_teams(db):\n    {explained}\n"));
    }

    #[test]
    fn a_block_hands_back_its_one_variable() {
        let block = |limit: &str| {
            format!(
                "const rows = await this.db.all({{ limit{limit} }});\n    if (!rows.length) {{\n      log(id);\n      \
                 throw new Error(id);\n    }}\n    rows.sort();\n    rows.reverse();\n    log(rows);"
            )
        };
        check(&format!(
            "--- m.mjs\nexport class A {{\n«→  async #getRows(id, limit) {{\n    {}\n    return rows;\n  }}\n\n»  async a(id) {{\n    \
             «{}→const rows = await this.#getRows(id, 5);»\n    return rows[0];\n  }}\n\n  async b(id) {{\n    \
             «{}→const rows = await this.#getRows(id, 9);»\n    show(rows);\n  }}\n}}\n",
            block(""),
            block(": 5"),
            block(": 9")
        ));
    }

    #[test]
    fn a_block_that_leaves_its_loop_stays() {
        let body = format!("    for x in xs:\n{}", "        if log(x):\n            break\n".repeat(4));
        check(&format!("--- m.py\ndef go_a(xs):\n{body}        g(x)\n\n\ndef go_b(xs):\n{body}        x.h()\n"));
    }
}
