//! Loads what the reference gates need to know about a plan.

use crate::base::root::Root;
use crate::graph::index::{Exposure, Index, Item, View, Want, module_name};
use crate::judge::pieces;
use crate::judge::revision::Revision;
use crate::project::config::Settings;
use crate::project::packages::Project;
use crate::project::packaging::Audience;
use crate::project::scan::Workers;
use crate::store::change::{FileChange, Plan};
use crate::syntax::survey::{How, Kind, Level, Visibility};
use crate::syntax::tables::{self, Language};

pub struct References<'a> {
    /// One for each file of the plan that is in a known language.
    pub revisions: Vec<Revision>,
    pub index: Index<'a>,
}

/// Where exports can be dead, components count as source files too.
pub fn language_of(file: &FileChange, settings: &Settings) -> Option<&'static Language> {
    file.language().or_else(|| tables::of_component(&file.path).filter(|_| settings.has_internal_code()))
}

pub fn exposure(project: &Project, settings: &Settings, file: &FileChange) -> Exposure {
    if !settings.has_internal_code() {
        return Exposure::default();
    }
    let text = file.text_of(if file.before.is_some() { &file.before } else { &file.after }).unwrap_or_default();
    Exposure::of(project, settings, &file.path, language_of(file, settings), &text)
}

impl<'a> References<'a> {
    pub fn load(root: &Root, settings: &'a Settings, plan: &Plan, workers: &'a Workers) -> Self {
        let mut index = Index::new(root, settings, workers);
        let known: Vec<_> = plan.files.iter().filter(|file| language_of(file, settings).is_some()).collect();
        let mut revisions =
            workers.each(&known, |file, _| Revision::new(file, &exposure(&index.project, settings, file)));
        revisions.sort_by(|a, b| a.old.file.path.cmp(&b.old.file.path));
        let items: Vec<_> = revisions.iter().flat_map(pieces::touched).collect();
        // What stays public is judged by other gates, and is never dead.
        let is_open = |item: &Item| {
            item.visibility < Visibility::Public
                || revisions.iter().any(|it| std::ptr::eq(&it.old.file, item.file) && it.old.lone[item.index])
        };
        let items: Vec<_> = items.into_iter().filter(is_open).collect();
        // Patterns, templates and reflection can reach internal code without naming it, from anywhere.
        let is_internal = |it: &Revision| it.old.file.exposure.audience != Audience::Everyone;
        if revisions.iter().any(is_internal) || (settings.whole_program && revisions.len() < plan.files.len()) {
            index.add_absent_files(root);
            index.load_paths(|_| true);
            return References { revisions, index };
        }
        let mut wants: Vec<_> = items.iter().flat_map(|item| Want::users(&index.project, *item)).collect();
        for deleted in revisions.iter().filter(|it| !it.new.exists) {
            wants.extend(Want::importers(&index.project, &deleted.old.file));
        }
        if !wants.is_empty() {
            index.add_absent_files(root);
        }
        index.load_mentions(&wants);
        index.load_relatives(Want::relatives(items.iter().copied()));
        let globs: Vec<_> = items
            .iter()
            .filter(|it| it.name == "*")
            .filter_map(|it| it.get().import.as_ref()?.module.rsplit(['.', ':', '/']).next())
            .collect();
        index.load_paths(|file| {
            file.language.is_some()
                && globs.iter().any(|glob| file.path.rsplit(['/', '.']).take(3).any(|part| part == *glob))
        });
        References { revisions, index }
    }

    fn paths(&self) -> Vec<&str> {
        self.revisions.iter().map(|it| it.old.file.path.as_str()).collect()
    }

    pub fn before(&self) -> View<'_> {
        self.index.view_with(&self.paths(), self.revisions.iter().filter(|it| it.old.exists).map(|it| &it.old.file))
    }

    pub fn after(&self) -> View<'_> {
        self.index.view_with(&self.paths(), self.revisions.iter().filter(|it| it.new.exists).map(|it| &it.new.file))
    }

    /// How many pieces of the change are not dead.
    pub fn live_pieces(&self) -> usize {
        pieces::of(&self.revisions, &self.before()).iter().flatten().filter(|piece| !piece.sites.is_empty()).count()
    }

    /// The internal names of a touched file that another module makes public.
    pub fn reexported(&self, before: &View, path: &str) -> Vec<String> {
        // In the other languages only what is public can be re-exported.
        let revision =
            self.revisions.iter().find(|it| it.old.file.path == path && it.old.file.table().private_prefix.is_some());
        let internal = revision
            .into_iter()
            .flat_map(pieces::touched)
            .filter(|it| it.level == Level::Module && it.visibility < Visibility::Public);
        internal.filter(|it| is_reexported(before, *it, 4)).map(|it| it.name.clone()).collect()
    }
}

fn is_reexported(view: &View, item: Item, hops: usize) -> bool {
    view.users(item).filter(|user| user.is_certain() && user.file.path != item.file.path).any(|user| {
        let binds = |it: &Item| match &user.mention.how {
            How::Import(_) => it.kind == Kind::Import && it.at == user.mention.at,
            // `name = module._name`
            How::Member { of, .. } => {
                it.kind == Kind::Variable
                    && it.extent.end == user.mention.at + item.name.len()
                    && of.ends_with(module_name(item.file))
            }
            _ => false,
        };
        let mut bound = user.file.items().filter(|it| it.level == Level::Module).filter(binds);
        bound.any(|it| it.visibility == Visibility::Public || (hops > 0 && is_reexported(view, it, hops - 1)))
    })
}
