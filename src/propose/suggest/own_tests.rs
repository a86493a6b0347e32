//! The tests that exist only for dead code, and go with it.

use super::unused::Going;
use super::{Cut, Suggester};
use crate::graph::index::own_tests::{is_test_code, tests_around};
use crate::graph::index::{File, Item, Symbol, User};
use crate::syntax::survey::{How, Kind, Span, covers};

pub type Test<'a> = (&'a File, Span);

pub fn is_from_test(user: &User) -> bool {
    is_test_code(user.file, user.mention.within)
}

/// Where a use stands. For an import, that is where the name that it binds is used.
fn places(user: &User) -> Vec<usize> {
    let mut imports = user.file.items().filter(|it| it.kind == Kind::Import && it.extent.contains(&user.mention.at));
    match imports.next() {
        Some(import) => uses_of(import).collect(),
        None => vec![user.mention.at],
    }
}

fn uses_of(import: Item) -> impl Iterator<Item = usize> {
    let uses = import.file.uses_of(&import.get().name).iter();
    uses.filter(move |it| it.how == How::Name(Some(import.binding))).map(|it| it.at)
}

/// For each symbol that goes, its tests. `None` if one of them is also about other code, or cannot be told from the rest.
pub fn of<'a>(suggester: &Suggester<'a>, going: &Going<'a>) -> Vec<Option<Vec<Test<'a>>>> {
    let goes = |item: Item| going.has(item);
    let tests_of = |symbol: &Symbol<'a>| {
        let mut tests = Vec::new();
        let item = symbol.item().filter(|_| suggester.settings.remove_own_tests);
        for user in item.into_iter().flat_map(|it| suggester.view.users(it)).filter(is_from_test) {
            // An import that nothing uses would be left to dangle.
            let places = Some(places(&user)).filter(|it| !it.is_empty() && suggester.may_change(user.file))?;
            for at in places {
                let mut around = tests_around(user.file, at).into_iter();
                tests.push((user.file, around.find(|span| suggester.view.is_own_test(user.file, span, goes))?));
            }
        }
        Some(tests)
    };
    suggester.workers.map(&going.symbols, tests_of)
}

/// The tests, each once, and the imports that only they need.
pub fn cuts<'a>(mut tests: Vec<Test<'a>>) -> Vec<Cut<'a>> {
    tests.sort_by_key(|(file, span)| (&file.path, span.start, std::cmp::Reverse(span.end)));
    tests.dedup_by(|(file, span), (outer_file, outer)| file.path == outer_file.path && covers(outer, span));
    let mut cuts = Vec::new();
    for tests in tests.chunk_by(|(one, _), (other, _)| one.path == other.path) {
        let (file, goes) = (tests[0].0, |at: usize| tests.iter().any(|(_, span)| span.contains(&at)));
        for import in file.items().filter(|it| it.kind == Kind::Import && !it.effect && !goes(it.at)) {
            if is_test_code(file, Some(import.index)) && uses_of(import).next().is_some() && uses_of(import).all(goes) {
                cuts.push(Cut::Definition(import));
            }
        }
        cuts.extend(tests.iter().map(|(_, span)| Cut::Statements(file, span.clone())));
    }
    cuts
}
