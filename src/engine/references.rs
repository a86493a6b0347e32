//! Loads what the reference gates need to know about a plan.

use crate::base::paths;
use crate::base::root::Root;
use crate::graph::index::{Exposure, Index, Item, View, Want, module_name};
use crate::judge::gate::{Objection, resources};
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
    /// The changes to translations, styles, templates and assets.
    pub resources: Vec<resources::Change>,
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
        // Without the whole program, the gate still has to refuse a change to a component's styles.
        let is_judged = |file: &&FileChange| {
            settings.whole_program || (file.language().is_none() && language_of(file, settings).is_some())
        };
        let mut resources =
            workers.each(&Vec::from_iter(plan.files.iter().filter(is_judged)), |file, _| resources::Change::of(file));
        resources.sort_by(|a, b| a.path.cmp(&b.path));
        for change in &mut resources {
            change.old.expose(&index.project, settings);
        }
        let is_code = |file: &&FileChange| {
            language_of(file, settings).is_some()
                && !resources.iter().any(|it| it.path == file.path && it.is_whole_file())
        };
        let known: Vec<_> = plan.files.iter().filter(is_code).collect();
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
        if revisions.iter().any(is_internal)
            || (settings.whole_program && revisions.len() < plan.files.len())
            || !resources.is_empty()
        {
            index.add_absent_files(root);
            index.load_all();
            return References { revisions, resources, index };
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
        References { revisions, resources, index }
    }

    fn paths(&self) -> Vec<&str> {
        // A template that goes keeps no code. Its own gate sees to it that nothing renders it.
        let deleted = self.resources.iter().filter(|it| it.is_deleted()).map(|it| it.path.as_str());
        self.revisions.iter().map(|it| it.old.file.path.as_str()).chain(deleted).collect()
    }

    /// What the gate on resources objects to.
    pub fn resource_objections(&self, plan: &Plan) -> Vec<Objection> {
        if self.resources.is_empty() {
            return Vec::new();
        }
        let code = self.revisions.iter().filter(|it| it.new.exists).map(|it| &it.new.file);
        let view = self.index.view_with(&self.paths(), code.chain(self.resources.iter().map(|it| &it.old)));
        let is_new = |name: &str| {
            let has = |version: &Option<Vec<u8>>| {
                version.as_ref().is_some_and(|it| memchr::memmem::find(it, name.as_bytes()).is_some())
            };
            let is_its_file = |file: &FileChange| file.before.is_none() && paths::file_name(&file.path) == name;
            plan.files
                .iter()
                .any(|file| is_its_file(file) || (file.language().is_none() && has(&file.after) && !has(&file.before)))
        };
        resources::objections(&self.resources, &view.with_resources(), &is_new)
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
