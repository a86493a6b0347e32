//! Translations, styles, templates and assets that the graph does not reach.
//!
//! ```json
//! {"cart": {"total": "Total", "coupon": "Coupon"}}   // nothing spells `cart.coupon`, so it goes from every locale
//! ```
//!
//! One that only dead code uses goes with that code. The others of one sheet, or of one group of keys, are one finding.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::finding::Clusters;
use super::spared::{self, Spared};
use super::{Cut, Finding, Reason, Suggester, is_within_reach};
use crate::base::error::{excerpt, listing};
use crate::graph::index::{File, Resource, Symbol, SymbolId};
use crate::store::change::Ignores;
use crate::syntax::resources::{Format, Kind};

/// Those that may go, as far as the settings and the ignore files say.
pub fn candidates<'a, 's>(suggester: &'s Suggester<'a>) -> (Vec<Symbol<'a>>, Vec<&'s Resource>) {
    let (view, mut ignores, mut known) = (&suggester.view, Ignores::new(suggester.root), HashMap::new());
    let mut may_change = |id: SymbolId| {
        *known.entry(id).or_insert_with(|| {
            view.symbol(id).map(Symbol::file).is_some_and(|file| {
                suggester.is_in_scope(file)
                    && !file.survey.text.contains("bridge: keep")
                    && is_within_reach(&file.path, suggester.settings, &mut ignores, suggester.root)
            })
        })
    };
    let mut files: Vec<_> = view.resources().files.keys().copied().filter(|it| may_change(*it)).collect();
    files.sort_unstable();
    let is_free = |it: &&Resource| {
        !suggester.settings.keep_names.contains(&it.name) && it.places.iter().all(|(file, _)| may_change(*file))
    };
    (
        files.into_iter().filter_map(|id| view.symbol(id)).collect(),
        view.resources().names.iter().filter(is_free).collect(),
    )
}

/// Names the files that are left alone as a whole.
pub fn note_left_alone(suggester: &Suggester) {
    let resources = suggester.view.resources();
    let unparsed = resources.unparsed.iter().map(|path| (path, spared::Reason::DoesNotParse, None));
    let extracted = resources.extracted.iter().map(|(path, command)| {
        (path, spared::Reason::Extracted, Some(format!("a tool writes it; `{command}` removes the unused keys")))
    });
    for (path, reason, detail) in unparsed.chain(extracted) {
        let name = crate::base::paths::file_name(path).to_owned();
        suggester.spare(Spared { path: path.clone(), line: 1, name, reason, detail });
    }
}

/// Ties each of `going` to the code and the other resources that must go with it. Its place in `clusters` is `first` plus its
/// own, and `place_of` gives that of any code or file that goes.
pub fn tie(
    suggester: &Suggester,
    going: &[&Resource],
    ignored: Option<&str>,
    (clusters, first): (&mut Clusters, usize),
    place_of: &dyn Fn(Symbol) -> Option<usize>,
) {
    let view = &suggester.view;
    let places: HashMap<_, _> = going.iter().map(|it| it.id).zip(first..).collect();
    let code_at = |id: SymbolId| view.symbol(id).and_then(place_of);
    let mut of_code = HashSet::new();
    for (resource, place) in going.iter().zip(first..) {
        // A key belongs to no one file.
        let home = resource.places.first().map(|(file, _)| *file).filter(|_| resource.kind != Kind::Key);
        for neighbour in view.neighbours(resource.id, ignored).into_iter().chain(home) {
            if let Some(other) = code_at(neighbour) {
                clusters.join(place, other);
                of_code.insert(place);
            } else if let Some(other) = places.get(&neighbour) {
                clusters.join(place, *other);
            }
        }
    }
    let mut groups = HashMap::new();
    for (resource, place) in going.iter().zip(first..).filter(|(_, place)| !of_code.contains(place)) {
        clusters.join(place, *groups.entry(&resource.group).or_insert(place));
    }
}

/// One for each file that loses some of the names, but for the files that go whole.
pub fn cuts<'a>(suggester: &Suggester<'a>, resources: &[&Resource], whole: &[&File]) -> Vec<Cut<'a>> {
    let mut by_file = BTreeMap::<_, HashSet<_>>::new();
    for (file, number) in resources.iter().flat_map(|it| &it.places) {
        by_file.entry(*file).or_default().insert(*number);
    }
    let mut cuts = Vec::new();
    for (id, names) in by_file {
        let Some(file) = suggester.view.symbol(id).map(Symbol::file).filter(|it| !whole.contains(it)) else { continue };
        let removed = file.outline().map(|it| it.removed(&|name| names.contains(&name))).unwrap_or_default();
        if !removed.is_empty() {
            cuts.push(Cut::Resources(file, removed, names));
        }
    }
    cuts
}

/// The reason for which a file loses resources. `None` for code.
pub fn reason(file: &File) -> Option<Reason> {
    Some(match Format::of(&file.path)? {
        Format::Catalogue => Reason::UnusedTranslation,
        Format::Sheet | Format::Component => Reason::UnusedStyle,
        Format::Template => Reason::UnusedTemplate,
        Format::Asset => Reason::UnusedAsset,
    })
}

/// For names that no dead code takes along. `None` if none of their text can go.
pub fn finding<'a>(resources: &[&Resource], cuts: Vec<Cut<'a>>) -> Option<Finding<'a>> {
    let (file, span) = cuts.first()?.place();
    let spelled =
        |it: &&Resource| format!("`{}{}`", if it.kind == Kind::Class { "." } else { "" }, excerpt(&it.name, 80));
    let (what, more) = match (resources.first()?.kind, cuts.len()) {
        (Kind::Key, 1) => ("translation", String::new()),
        (Kind::Key, locales) => ("translation", format!(", in {locales} files")),
        (Kind::Macro, _) => ("macro", String::new()),
        _ => ("style", String::new()),
    };
    let summary = format!(
        "{}: unused {what} {}{more}",
        file.place(span.start),
        listing(&Vec::from_iter(resources.iter().map(spelled)))
    );
    Some(Finding::dead(reason(file)?, summary, cuts))
}
