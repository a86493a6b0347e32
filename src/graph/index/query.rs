//! Who uses a name or a file.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Doubt, File, Index, Item, User, Want};
use crate::base::error::{Code, Refusal, Result, excerpt};
use crate::syntax::survey::{Access, How, Kind, Level, Visibility};
use crate::syntax::tables;

#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Defined {
    pub name: String,
    pub kind: Kind,
    pub path: String,
    pub line: u32,
    pub public: bool,
    /// What uses it without naming it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub implicit_use: Option<String>,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Place {
    pub path: String,
    pub line: u32,
    /// False where a namesake may be meant.
    pub certain: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doubt: Option<Doubt>,
    pub access: Access,
    pub test: bool,
    pub text: String,
}

#[derive(Serialize, schemars::JsonSchema)]
pub struct Answer {
    pub definitions: Vec<Defined>,
    pub users: Vec<Place>,
    /// The files of the users.
    pub files: BTreeSet<String>,
}

fn is_declared(item: &Item) -> bool {
    item.level != Level::Local && !matches!(item.kind, Kind::Import | Kind::Export | Kind::Extension | Kind::Parameter)
}

/// Whether the dotted `name` is the end of its module's name and its own.
pub(super) fn is_called(item: &Item, name: &str) -> bool {
    is_declared(item)
        && format!(".{}.{}", super::module_name(item.file), item.qualified()).ends_with(&format!(".{name}"))
}

/// `name` may have its owner before it, as in `Cart.total` or `Cart::total`.
pub fn by_name(index: &mut Index, name: &str) -> Result<Answer> {
    let name = name.replace("::", ".");
    let last = name.rsplit('.').next().unwrap_or(&name);
    index.load_mentions(&[Want::name(last)]);
    let is_meant = |item: &Item| item.name == last && is_called(item, &name);
    let answer = answer(index, is_meant, None);
    if answer.definitions.is_empty() {
        let hint = "Give the name of a function, type, variable or member, or the path of a source file.";
        return Err(Refusal::new(
            Code::Usage,
            format!("nothing in the project is called {}", excerpt(&name, 200)),
            hint,
        ));
    }
    Ok(answer)
}

/// The other files that import it, or use what it defines.
pub fn by_file(index: &mut Index, path: &str) -> Result<Answer> {
    index.load_paths(|file| file.path == path);
    let Some(file) = index.get(path).filter(|file| file.language.is_some()) else {
        let hint = format!("Name a file in the root that git does not ignore. The languages are {}.", tables::names());
        return Err(Refusal::new(Code::Usage, format!("{path} is not a source file of this project"), hint));
    };
    index.load_mentions(&Want::importers(&index.project, file));
    Ok(answer(index, |item| item.file.path == path && item.level == Level::Module && is_declared(item), Some(path)))
}

/// An import, and the uses of the name that it binds.
fn with_imported(user: User<'_>) -> impl Iterator<Item = User<'_>> {
    let imports = user.file.items().filter(move |it| {
        matches!(user.mention.how, How::Import(_)) && it.kind == Kind::Import && it.at == user.mention.at
    });
    let imports =
        imports.filter(move |it| it.import.as_ref().is_some_and(|it| it.name.as_deref() == Some(&user.mention.name)));
    let uses = imports.flat_map(move |item| {
        user.file.uses_of(&item.name).iter().filter(move |it| it.how == How::Name(Some(item.binding)))
    });
    uses.map(move |mention| User { mention, ..user }).chain([user])
}

fn answer(index: &mut Index, is_meant: impl Fn(&Item) -> bool, target: Option<&str>) -> Answer {
    let wants: Vec<_> = index
        .files()
        .flat_map(File::items)
        .filter(&is_meant)
        .flat_map(|item| Want::users(&index.project, item))
        .collect();
    let relatives = Want::relatives(index.files().flat_map(File::items).filter(&is_meant));
    index.load_mentions(&wants);
    index.load_relatives(relatives);
    let view = index.view();
    let items: Vec<_> = index.files().flat_map(File::items).filter(is_meant).collect();
    let importers = target.and_then(|path| index.get(path)).into_iter().flat_map(|file| view.importers(file));
    let place = |user: User| Place {
        path: user.file.path.clone(),
        line: user.line(),
        certain: user.is_certain(),
        doubt: user.doubt,
        access: user.mention.access,
        test: user.file.has_test_path,
        text: excerpt(user.source_line(), 200),
    };
    let is_listed = |user: &User| target.is_none_or(|path| user.file.path != path && user.is_certain());
    // Many types may have a member of the name, and a use that matches it by name is one of each.
    let mut seen = HashMap::new();
    let is_new = |user: &User| {
        let was_certain = seen.get(&std::ptr::from_ref(user.mention)).copied();
        let is_better = was_certain.is_none_or(|was_certain: bool| user.is_certain() && !was_certain);
        if is_better {
            seen.insert(std::ptr::from_ref(user.mention), user.is_certain());
        }
        is_better
    };
    let mut users: Vec<_> = view
        .users_of_all(&items)
        .into_iter()
        .filter(is_new)
        .flat_map(with_imported)
        .filter(is_listed)
        .chain(importers)
        .map(place)
        .collect();
    users.sort_by(|a, b| (&a.path, a.line, b.certain).cmp(&(&b.path, b.line, a.certain)));
    users.dedup_by(|a, b| (&a.path, a.line) == (&b.path, b.line));
    let defined = |item: &Item| Defined {
        name: item.qualified(),
        kind: item.kind,
        path: item.file.path.clone(),
        line: item.line(),
        public: item.visibility == Visibility::Public,
        implicit_use: view.implicit_use(*item),
    };
    Answer {
        definitions: items.iter().map(defined).collect(),
        files: users.iter().map(|it| it.path.clone()).collect(),
        users,
    }
}
