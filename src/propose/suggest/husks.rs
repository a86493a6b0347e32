//! A file whose definitions are all dead goes as a whole, with the lines that make it part of the build.

use super::unused::Going;
use super::{Cut, Suggester};
use crate::graph::index::{File, Item, User};
use crate::syntax::survey::{How, Kind, Part, Visibility, covers};
use crate::syntax::tables::{is_component, is_conventional_path};

/// Whether nothing but imports would be left of `file` without `dead`, which are its own.
fn is_emptied(file: &File, dead: &[Item]) -> bool {
    let survey = &file.survey;
    let goes = |at: usize| dead.iter().any(|it| it.group.contains(&at));
    let is_import = |it: &Item| it.kind == Kind::Import && it.visibility < Visibility::Public;
    let stays = |it: &Item| !is_import(it) && !dead.iter().any(|dead| covers(&dead.extent, &it.extent));
    let mut statements = survey.sites.iter().filter(|it| it.parent == 0 && it.part == Part::Statement);
    !file.items().any(|it| stays(&it))
        && dead.iter().any(|it| it.kind != Kind::Import)
        && survey.macro_calls.iter().all(|call| goes(call.start))
        && statements.all(|it| goes(it.span.start) || file.items().any(|import| import.group == it.span))
}

/// The `mod` line or the `export *` that `user` is.
fn declaration<'a>(suggester: &Suggester<'a>, user: &User<'a>) -> Option<Item<'a>> {
    let is_it = |it: &Item| {
        (it.kind == Kind::Module || (it.kind == Kind::Export && it.name == "*")) && it.at == user.mention.at
    };
    let item = user.file.items().find(is_it).filter(|_| user.mention.how == How::Module)?;
    let is_named_elsewhere = item.kind == Kind::Module && suggester.view.users(item).next().is_some();
    let is_free = item.visibility < Visibility::Public && suggester.files.iter().any(|it| it.path == user.file.path);
    (is_free && !is_named_elsewhere && !suggester.is_kept(item)).then_some(item)
}

#[derive(Default)]
pub struct Husk<'a> {
    /// What goes besides the file.
    pub cuts: Vec<Cut<'a>>,
    /// The places among what goes of the code that loads it.
    pub users: Vec<usize>,
}

/// `None` if the file has to stay. `dead` are its own definitions among all that is `going`.
pub fn complete<'a>(suggester: &Suggester<'a>, file: &'a File, dead: &[Item], going: &Going) -> Option<Husk<'a>> {
    let standing_texts = &file.family()?.table.cutting.standing_texts;
    let is_loaded = file.exposure.entry.is_some()
        || (!file.exposure.is_removable() && is_conventional_path(&file.path))
        || file.imports().starts_build(suggester.view.project, file.as_module())
        || file.survey.text.starts_with("#!")
        || is_component(file.path.as_ref());
    if is_loaded || !is_emptied(file, dead) || standing_texts.iter().any(|text| file.survey.text.contains(text)) {
        return None;
    }
    let mut husk = Husk::default();
    for user in suggester.view.dependants(file) {
        let bound = user.file.items().filter(|it| it.import.is_some() && it.group.contains(&user.mention.at));
        let places: Option<Vec<_>> = bound.map(|it| going.around(user.file, it.at)).collect();
        match (going.around(user.file, user.mention.at), places) {
            (_, Some(places)) if !places.is_empty() => husk.users.extend(places),
            (Some(place), Some(_)) => husk.users.push(place),
            _ => husk.cuts.push(Cut::Definition(declaration(suggester, &user)?)),
        }
    }
    let is_declared_by_macro = husk.cuts.is_empty() && !suggester.view.declaring_macros(file).is_empty();
    (!is_declared_by_macro).then_some(husk)
}
