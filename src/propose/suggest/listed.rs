//! What is worth a person's look, but is never proposed: unused public names, and code that only tests use.

use serde::Serialize;

use super::{Suggester, is_test_code};
use crate::graph::index::{File, Item};
use crate::syntax::survey::{Kind, Level, Visibility};
use crate::syntax::tables::is_conventional_path;

#[derive(Serialize)]
pub struct Listed {
    pub path: String,
    pub line: u32,
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub unused_public: Vec<Listed>,
    pub test_only: Vec<Listed>,
    /// How to have unused exports proposed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<&'static str>,
}

const INTERNAL_HINT: &str = "If nothing outside the project imports these, as in an application, pass --whole-program. Or list their folders under `internal` in bridge.toml, and the files that are run or imported from outside under `entry_points`.";
const PRIVATE_MODULE: &str = "its module's name is private; if the module is, list it under `internal` in bridge.toml";

impl Suggester<'_> {
    pub fn listing(&self) -> Listing {
        let mut listing = Listing::default();
        for part in self.workers.map(&self.files, |file| self.listing_of(file)) {
            listing.unused_public.extend(part.unused_public);
            listing.test_only.extend(part.test_only);
        }
        listing.hint = (!listing.unused_public.is_empty() && !self.settings.whole_program).then_some(INTERNAL_HINT);
        listing
    }

    fn listing_of(&self, file: &File) -> Listing {
        let mut listing = Listing::default();
        let is_named = |it: &Item| {
            matches!(it.kind, Kind::Function | Kind::Type | Kind::Variable)
                && it.level != Level::Local
                && it.binding == it.index
                && !it.name.starts_with("__")
        };
        for item in
            file.items().filter(is_named).filter(|it| it.called_by.is_none() && !is_test_code(file, Some(it.index)))
        {
            let table = item.file.table();
            let is_by_spelling = table.private_prefix.is_some();
            let is_public = item.visibility == Visibility::Public
                || (is_by_spelling && !table.is_private_name(&item.name) && item.visibility != Visibility::Internal);
            let is_for_framework = is_by_spelling && is_conventional_path(&item.file.path);
            if is_public && (item.level == Level::Member || item.is_default_export || is_for_framework) {
                continue;
            }
            let mut users = self
                .view
                .users(item)
                .filter(|it| it.file.path != item.file.path || !item.extent.contains(&it.mention.at))
                .peekable();
            let list = match users.peek().copied() {
                None if is_public => &mut listing.unused_public,
                Some(_) if users.all(|it| is_test_code(it.file, it.mention.within)) => &mut listing.test_only,
                _ => continue,
            };
            if !self.is_kept(item) {
                let is_hidden = is_public
                    && item.file.path.split('/').any(|part| table.is_private_name(part) && !part.starts_with("__"));
                list.push(Listed {
                    path: item.file.path.clone(),
                    line: item.line(),
                    name: item.qualified(),
                    note: is_hidden.then_some(PRIVATE_MODULE),
                });
            }
        }
        listing
    }
}
