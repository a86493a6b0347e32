//! Functions that are the same, where the callers of one can call the other.
//!
//! ```python
//! # orders.py                         # orders.py
//! def _slug(title):              →    from .posts import _slug
//!     words = title.lower().split()
//!     return "-".join(words)          # posts.py keeps its copy
//! ```

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Rewrite, comments, comments_of, imports};
use crate::graph::index::outline::outline;
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::twins::Meaning;
use crate::graph::index::{File, Item};
use crate::propose::suggest::{Cut, Reason, Suggester, callers};
use crate::syntax::survey::{Access, How, Kind, Level, Part, Use, Visibility};

/// Two shorter functions are often alike by chance, and their names say more than their code.
const SMALLEST_TOKENS: usize = 24;
/// How many copies of one function are tried as the one that stays.
const HOMES: usize = 8;

pub fn find<'a>(suggester: &Suggester<'a>, files: &[&'a File]) -> Vec<Rewrite<'a>> {
    let of_file = |file: &&'a File| {
        let candidates = file.items().filter(|it| is_candidate(*it));
        candidates.filter_map(|it| Some(((outline(it, SMALLEST_TOKENS)?, confinement(it)), it))).collect::<Vec<_>>()
    };
    let mut candidates = suggester.workers.map(files, of_file).concat();
    let mut counts = HashMap::new();
    for (key, _) in &candidates {
        *counts.entry(*key).or_insert(0) += 1;
    }
    candidates.retain(|(key, _)| counts[key] > 1);
    let candidates: Vec<_> = candidates.into_iter().map(|(_, item)| item).collect();
    let by_file: Vec<_> = candidates.chunk_by(|a, b| std::ptr::eq(a.file, b.file)).collect();
    let fingerprints = suggester.workers.map(&by_file, |items| suggester.view.fingerprints(items));
    let mut groups: HashMap<_, Vec<Item>> = HashMap::new();
    for (fingerprint, item) in fingerprints.into_iter().flatten().zip(&candidates) {
        if let Some(fingerprint) = fingerprint.filter(|it| it.tokens() >= SMALLEST_TOKENS) {
            groups.entry(fingerprint).or_default().push(*item);
        }
    }
    let mut groups: Vec<_> = groups.into_values().filter(|group| group.len() > 1).collect();
    groups.sort_by_key(|group| (&group[0].file.path, group[0].at));
    suggester.workers.map(&groups, |group| merges(suggester, group.clone())).into_iter().flatten().collect()
}

fn is_candidate(item: Item) -> bool {
    let is_in_place = item.level == Level::Member || (item.level == Level::Module && item.owner.is_none());
    let is_code = item.kind == Kind::Function || (item.kind == Kind::Variable && item.file.table().imports_are_paths);
    is_in_place
        && is_code
        && item.extent.len() > 2 * SMALLEST_TOKENS
        && item.marks.is_empty()
        && !is_test_code(item.file, Some(item.index))
}

/// The file and the type that a method's twin must be in, where methods cannot be called without an object.
fn confinement<'a>(item: Item<'a>) -> Option<(&'a str, &'a str)> {
    let owner = item.owner().filter(|_| item.level == Level::Member && !item.file.table().members_in_scope)?;
    Some((&item.file.path, &owner.get().name))
}

fn merges<'a>(suggester: &Suggester<'a>, mut copies: Vec<Item<'a>>) -> Vec<Rewrite<'a>> {
    // The copy that most can use stays, or else the one that is explained best.
    copies.sort_by_cached_key(|it| {
        Reverse((it.visibility as u8, comments_of(*it).len(), suggester.view.users(*it).take(100).count()))
    });
    let (mut rewrites, mut taken) = (Vec::new(), vec![false; copies.len()]);
    for home in 0..copies.len().min(HOMES) {
        if taken[home] || suggester.view.users(copies[home]).next().is_none() {
            continue;
        }
        let before = rewrites.len();
        for copy in (0..copies.len()).filter(|copy| *copy != home) {
            if !taken[copy]
                && let Some(rewrite) = merge(suggester, copies[copy], copies[home])
            {
                rewrites.push(rewrite);
                taken[copy] = true;
            }
        }
        taken[home] = rewrites.len() > before;
    }
    rewrites
}

fn merge<'a>(suggester: &Suggester<'a>, copy: Item<'a>, home: Item<'a>) -> Option<Rewrite<'a>> {
    // Both may be documented in their own words, but a remark within the code must stay.
    let explained = comments_of(home);
    let remarks = comments(copy.file, &(copy.at..copy.extent.end));
    let loses_comment = comments_of(copy).len() > explained.len()
        || remarks.iter().any(|it| it.starts_with(['#', '/']) && !explained.contains(it));
    // Two names for one short statement are most often there for what each says.
    let is_only_a_name = copy.name != home.name
        && copy
            .file
            .in_full()
            .sites
            .iter()
            .filter(|it| it.part == Part::Statement && it.span.start > copy.at && it.span.end <= copy.extent.end)
            .count()
            == 1
        && copy.file.survey.lines.sloc_between(copy.line(), copy.file.line(copy.extent.end - 1)) <= 3;
    if loses_comment || is_only_a_name || copy.level != home.level || home.is_default_export || copy.is_default_export {
        return None;
    }
    let is_in_same_type = copy.file.path == home.file.path
        && copy.owner().map(|it| &it.get().name) == home.owner().map(|it| &it.get().name);
    let is_static =
        copy.file.table().members_in_scope && copy.file.survey.text[copy.extent.start..copy.at].contains("static");
    let has_namesake =
        home.file.items().any(|it| it.name == home.name && it.index != home.index && it.kind != Kind::Export);
    let may_be_overridden =
        home.level == Level::Member && !is_static && suggester.view.definitions(&home.name).len() > 1;
    if has_namesake || may_be_overridden || (copy.level == Level::Member && !is_in_same_type && !is_static) {
        return None;
    }
    let uses = callers::uses(suggester, copy)?;
    let mut cuts = vec![Cut::Definition(copy)];
    for own in uses.chunk_by(|a, b| a.0.path == b.0.path) {
        let mentions: Vec<_> = own
            .iter()
            .map(|it| it.1)
            .filter(|it| own[0].0.path != copy.file.path || !copy.extent.contains(&it.at))
            .collect();
        cuts.extend(redirect(suggester, own[0].0, &mentions, copy, home)?);
    }
    if uses.iter().any(|(file, _)| !can_see(file, home)) {
        let sharing =
            home.file.family()?.table.cutting.sharing.as_ref().filter(|_| suggester.is_editable(home.file))?;
        let survey = home.file.in_full();
        let at = survey.tokens[survey.tokens_in(&home.group).start].start;
        cuts.push(Cut::Rewrite(home.file, at..at, sharing.clone()));
    }
    let what = format!("`{}` is the same as `{}` in {}", copy.qualified(), home.qualified(), home.file.place(home.at));
    Some(Rewrite { reason: Reason::Duplicate, place: (copy.file, copy.at), what, cuts })
}

fn can_see(file: &File, home: Item) -> bool {
    let table = file.table();
    let is_enough = home.visibility > Visibility::Package
        || (table.packages_are_folders && (home.ambient || home.visibility > Visibility::File));
    file.path == home.file.path || table.private_prefix.is_some() || is_enough
}

/// Has the `mentions` of `copy` in one file mean `home`.
fn redirect<'a>(
    suggester: &Suggester<'a>,
    file: &'a File,
    mentions: &[&Use],
    copy: Item<'a>,
    home: Item<'a>,
) -> Option<Vec<Cut<'a>>> {
    let (table, is_at_home) = (file.table(), file.path == home.file.path);
    let Some(first) = mentions.first() else { return Some(Vec::new()) };
    let binding =
        |it: &&Use| if let How::Name(Some(binding)) = it.how { Some(Item { file, index: binding }) } else { None };
    let old_import = mentions.iter().find_map(binding).filter(|it| it.kind == Kind::Import);
    let is_bound =
        suggester.view.meaning(file, &home.name) == Meaning::Defined(home.file.path.clone(), Some(home.name.clone()));
    let needs_import = !is_bound && !table.packages_are_folders && copy.level == Level::Module;
    let is_taken = |it: Item| it.name == home.name && (it.level == Level::Local || needs_import);
    let is_renamed = first.name != home.name;
    let clashes = is_renamed && (file.items().any(is_taken) || (needs_import && !file.uses_of(&home.name).is_empty()));
    if clashes || (!is_at_home && !is_bound && !imports::may_depend(suggester, file, home.file)) {
        return None;
    }
    let is_other_class =
        table.members_in_scope && home.owner().is_some_and(|it| !is_at_home || !it.extent.contains(&first.at));
    let name = if is_other_class { home.qualified() } else { home.name.clone() };
    let mut cuts = Vec::from_iter(old_import.map(Cut::Definition));
    for mention in mentions {
        let is_plain = matches!(mention.how, How::Name(_)) || (copy.level == Level::Member && !is_other_class);
        // Another use may rely on the name, or on which function it is.
        let runs_too_early = is_at_home && mention.within.is_none() && mention.at < home.at;
        if !is_plain
            || runs_too_early
            || (mention.access != Access::Call && (is_renamed || mention.access != Access::Read))
        {
            return None;
        }
        if name != mention.name {
            cuts.push(Cut::Rewrite(file, mention.at..mention.at + mention.name.len(), name.clone()));
        }
    }
    if needs_import {
        cuts.push(imports::add(suggester, file, home.file, &home.name, old_import)?);
    }
    Some(cuts)
}

#[cfg(test)]
mod tests {
    use super::super::testing::check;

    const SLUG: &str = "def _slug(title):\n    words = title.lower().split()\n    return \"-\".join(words[:LIMIT])\n";

    #[test]
    fn a_copy_gives_way_to_an_import() {
        let other = SLUG.replace("words", "parts");
        check(&format!(
            "--- shop/__init__.py\n--- shop/limits.py\nLIMIT = 3\n--- shop/a.py\nfrom .limits import LIMIT\n\n\n{SLUG}\n\ndef a(x):\n    return _slug(x), _slug(x)\n\
             --- shop/b.py\n«from .limits import LIMIT→from .a import _slug»\n\n\n«{other}\n\n»def b(x):\n    return [_slug(x)]\n"
        ));
    }

    #[test]
    fn a_free_name_must_mean_the_same() {
        let file = |limit| format!("LIMIT = {limit}\n{SLUG}def a(x):\n    return [_slug(x)]\n");
        check(&format!("--- shop/__init__.py\n--- shop/a.py\n{}--- shop/b.py\n{}", file(3), file(4)));
    }

    #[test]
    fn no_cycle_is_made() {
        let slug = SLUG.replace("LIMIT", "3");
        check(&format!(
            "--- shop/__init__.py\n--- shop/a.py\nfrom .b import «→_slug, »b\n«{slug}»def a(x):\n    return _slug(x), _slug(b)\n\
             --- shop/b.py\n{slug}def b(x):\n    return [_slug(x)]\n"
        ));
    }

    #[test]
    fn a_key_is_more_than_a_name() {
        check(
            "--- m.mjs\nfunction a(x, n) {\n  if (n > 1) { log(x, n, 1); }\n  return { x };\n}\n\
             function b(y, n) {\n  if (n > 1) { log(y, n, 1); }\n  return { y };\n}\nexport const c = () => [a(1, 2), b(3, 4)];\n",
        );
    }

    #[test]
    fn a_go_package_shares_one_copy_that_every_build_has() {
        let sum = "(xs []int) int {\n\tt := 0\n\tfor _, x := range xs {\n\t\tt += x\n\t}\n\treturn t\n}\n";
        check(&format!(
            "--- go.mod\nmodule m\n--- a_linux.go\npackage m\n\n«func sum{sum}\n»func A(x []int) int {{ return «sum(x) + sum→total(x) + total»(x) }}\n\
             --- b.go\npackage m\n\nfunc total{sum}\nfunc B(x []int) int {{ return total(x) }}\n"
        ));
    }

    #[test]
    fn rust_shares_within_the_crate() {
        let sum =
            "fn sum(xs: &[i32]) -> i32 {\n    let mut t = 0;\n    for x in xs {\n        t += x;\n    }\n    t\n}\n\n";
        let user = "pub fn f(x: &[i32]) -> i32 {\n    sum(x) + 1\n}\n";
        check(&format!(
            "--- Cargo.toml\n[package]\nname = \"m\"\n--- src/lib.rs\npub mod a;\npub mod b;\n--- src/a.rs\n«→pub(crate) »{sum}{user}\
             --- src/b.rs\n«{sum}→use crate::a::sum;\n\n»{user}"
        ));
    }

    #[test]
    fn java_calls_the_static_method_of_its_package() {
        let sum = "static int sum(int[] xs) {\n    int t = 0;\n    for (int x : xs) t += x;\n    return t;\n  }\n\n";
        check(&format!(
            "--- A.java\nclass A {{\n  {sum}  public int f(int[] x) {{ return sum(x) + 1; }}\n}}\n\
             --- B.java\nclass B {{\n«  private {sum}»  public int g(int[] x) {{ return «→A.»sum(x) + 2; }}\n}}\n"
        ));
    }
}
