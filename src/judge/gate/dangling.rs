//! `SIMPLIFY_DANGLING_REFERENCE`: nothing may go that is still used, whether or not a test would notice.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::{Ground, Objection};
use crate::base::error::{Code, Refusal, Result, excerpt, listing};
use crate::graph::index::own_tests::is_test_code;
use crate::graph::index::{Cause, File, Hold, Item, Symbol, User, View, folder};
use crate::judge::leftovers;
use crate::judge::revision::Revision;
use crate::project::packaging::Audience;
use crate::syntax::survey::{How, Kind, Level, Visibility};

pub fn check(revisions: &[Revision], before: &View, after: &View) -> Result<()> {
    super::first(objections(revisions, before, after))
}

pub fn objections(revisions: &[Revision], before: &View, after: &View) -> Vec<Objection> {
    let mut found = Vec::new();
    // What holds a definition may go with it, as a loader goes with its plugins.
    let dead = LazyCell::new(|| {
        let deleted = revisions.iter().filter(|it| !it.new.exists).map(|it| Symbol::File(&it.old.file));
        let removed: Vec<_> =
            revisions.iter().flat_map(|it| it.old.lone_items()).map(Symbol::Item).chain(deleted).collect();
        before.dead(&removed, |_, _| false).into_iter().filter_map(|it| before.symbol_id(it)).collect::<HashSet<_>>()
    });
    for (revision, leftovers) in revisions.iter().zip(leftovers::of(revisions, before)) {
        let Revision { old, new } = revision;
        if !new.exists {
            let (certain, doubtful): (Vec<_>, Vec<_>) = after.dependants(&old.file).partition(User::is_certain);
            let possible =
                || Some(Objection { ground: Ground::Possible, ..refuse(&old.file.path, doubtful.into_iter())? });
            found.extend(refuse(&old.file.path, certain.into_iter()).or_else(possible));
        }
        if leftovers.is_orphan {
            continue;
        }
        for item in leftovers::unexported(revision) {
            let what = format!("the export `{}` ({})", item.name, old.file.place(item.at));
            let importers = after.users(item).filter(|user| user.is_certain() && user.file.path != old.file.path);
            found.extend(refuse(&what, importers).or_else(|| {
                Some(presume(
                    &what,
                    item,
                    before.holds(item).find(|it| it.cause == Cause::Outside || it.cause == Cause::Pattern)?,
                ))
            }));
        }
        let names: HashSet<_> = new.file.items().filter(|it| it.kind != Kind::Extension).map(Item::qualified).collect();
        let is_exported =
            |name: &str| new.file.items().any(|it| it.name == name && it.visibility >= Visibility::Internal);
        let is_gone = |item: Item| match item.kind {
            Kind::Export => !is_exported(&item.name),
            _ => !names.contains(&item.qualified()) && !has_moved(item, revisions),
        };
        for item in old.lone_items().filter(|it| it.kind != Kind::Extension) {
            // What goes with its owner is judged with it. A method outside its type stays with the type.
            let goes_too = |owner: Item| match owner.kind {
                Kind::Extension if owner.bases.is_empty() => {
                    old.lone_items().any(|it| it.kind == Kind::Type && it.name == owner.name)
                }
                _ => old.lone[owner.index],
            };
            if item.owner().is_some_and(goes_too) || leftovers.own_tests.iter().any(|span| span.contains(&item.at)) {
                continue;
            }
            let what = format!("`{}` ({}:{})", item.qualified(), old.file.path, item.line());
            if item.kind == Kind::Import {
                found.extend(refuse(&what, left_by_import(item, revision, after).into_iter()));
            }
            if item.name == "*" || !is_gone(item) {
                continue;
            }
            if let Some(objection) = refuse(&what, after.users(item).filter(User::is_certain)) {
                found.push(objection);
                continue;
            }
            // The gate on tests speaks for those.
            if is_test_code(item.file, Some(item.index)) {
                continue;
            }
            if is_promoted(item, revision) {
                continue;
            }
            // A method that the project itself called is its own helper, whatever the base class.
            let is_unnamed =
                || item.level == Level::Module || (item.kind == Kind::Function && before.users(item).next().is_none());
            let counts = |hold: &&Hold| match hold.cause {
                Cause::Caller => item.level != Level::Local,
                // The compiler notices the one, and the gate on evidence the other.
                Cause::Interface | Cause::Effect => false,
                Cause::Outside | Cause::Pattern | Cause::Script | Cause::NoEntryPoint => is_unnamed(),
            };
            let hold = before.holds(item).filter(counts).min_by_key(|hold| hold.guess.is_some());
            if let Some(hold) = hold
                && !before.id(item).is_some_and(|id| dead.contains(&id))
            {
                found.push(presume(&what, item, hold));
            }
        }
    }
    found
}

/// Whether the type of a method names something new outside its members, which may supply it: a base, an embedded type, or a
/// macro that derives. The compiler checks that.
fn is_promoted(method: Item, Revision { old, new }: &Revision) -> bool {
    let suppliers = |file: &File| {
        let is_owner = |it: &Item| it.kind == Kind::Type && method.owner().is_some_and(|owner| owner.name == it.name);
        let Some(owner) = file.items().find(is_owner) else { return 0 };
        owner.bases.len() + file.survey.uses.iter().filter(|it| it.within == Some(owner.index)).count()
    };
    method.file.table().has_static_types && suppliers(&new.file) > suppliers(&old.file)
}

fn presume(what: &str, item: Item, hold: &Hold) -> Objection {
    let way_out = match &hold.guess {
        Some(guess) => format!("pass --dismiss {}", guess.id),
        None => "remove it without --require-simplify".to_owned(),
    };
    let hint = format!("Keep it: code that bridge cannot see may call it. If you know that none does, {way_out}.");
    let refusal =
        Refusal::new(Code::SimplifyDanglingReference, format!("{what} counts as used: {}", hold.reason), hint);
    let is_internal = item.file.exposure.audience != Audience::Everyone;
    // An annotation on a field says how it is stored or filled in, and not that anybody reads it.
    let is_plain_member = item.level == Level::Member
        && (item.kind == Kind::Variable || item.marks.iter().all(|mark| mark == "@Override"));
    let is_guess = is_internal && (hold.guess.is_some() || is_plain_member);
    let ground = if is_guess { Ground::Possible } else { Ground::Presumed };
    Objection { path: item.file.path.clone(), line: item.line(), refusal, ground }
}

/// Whether it is now in another file, from which the same places can use it.
fn has_moved(item: Item, revisions: &[Revision]) -> bool {
    let is_free = item.ambient || item.owner().is_some_and(|owner| owner.kind == Kind::Extension);
    let mut arrived = revisions.iter().flat_map(|it| it.new.lone_items());
    is_free
        && arrived.any(|it| {
            it.kind == item.kind
                && it.name == item.name
                && it.qualified() == item.qualified()
                && (!item.ambient || folder(&it.file.path) == folder(&item.file.path))
        })
}

/// The uses that relied on a glob import, or on the submodule of `import a.b`.
fn left_by_import<'a>(item: Item, revision: &'a Revision, after: &View) -> Vec<User<'a>> {
    let (file, Some(import)) = (&revision.new.file, &item.get().import) else { return Vec::new() };
    let imports =
        |module: &str| file.items().filter_map(|it| it.get().import.as_ref()).any(|it| it.module.starts_with(module));
    let was_free = |name: &str| item.file.uses_of(name).iter().any(|it| it.how == How::Name(None));
    let is_left = |it: &&crate::syntax::survey::Use| match &it.how {
        How::Name(None) if item.name == "*" => {
            was_free(&it.name)
                && after.definitions(&it.name).iter().any(|it| {
                    it.level == Level::Module
                        && it.file.path != file.path
                        && after.leads_to(file, &import.module, it.file)
                })
        }
        How::Member { of, .. } if item.effect && import.name.is_none() => {
            import.module.rsplit_once('.') == Some((of, &it.name))
                && import.module != "os.path"
                && !imports(&import.module)
        }
        _ => false,
    };
    file.survey.uses.iter().filter(is_left).map(|mention| User { file, mention, doubt: None }).collect()
}

fn refuse<'a>(what: &str, users: impl Iterator<Item = User<'a>>) -> Option<Objection> {
    let mut users: Vec<_> = users.collect();
    users.sort_by_key(|user| (&user.file.path, user.mention.at));
    let mut places: Vec<_> = users.iter().map(|user| format!("{}:{}", user.file.path, user.line())).collect();
    places.dedup();
    let first = users.first()?;
    let message = format!("{what} is still used at {}: {}", places[0], excerpt(first.source_line(), 160));
    let hint = format!(
        "Keep it, or remove its uses in the same proposal: {}. A use in a test cannot be removed, so then it has to stay.",
        listing(&places)
    );
    Some(Objection {
        path: first.file.path.clone(),
        line: first.line(),
        ground: Ground::Seen,
        refusal: Refusal::new(Code::SimplifyDanglingReference, message, hint),
    })
}
