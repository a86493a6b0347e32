//! Python: a module has all that it defines or imports, and a package has its modules too.

use super::{Meaning, Meanings, Resolver, Scopes, Spot};
use crate::base::paths;
use crate::graph::index::File;
use crate::syntax::survey::{Definition, How};

pub struct Python;

fn is_built_in(file: &File, module: &str) -> bool {
    file.reflection().built_in_modules.iter().any(|it| module.split('.').next() == Some(it))
}

fn starred<'a>(resolver: &Resolver<'a>, file: &'a File, name: &'a str) -> Meanings<'a> {
    resolver.through_globs(file, None, name, |it| it.owner.is_none())
}

impl Scopes for Python {
    fn free_name<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, name: &'a str) -> Meanings<'a> {
        let found = starred(resolver, spot.file, name);
        if found.is_empty() { vec![Meaning::Foreign(name)] } else { found }
    }

    fn module<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, spelled: &'a str) -> Meanings<'a> {
        let found = resolver.view.modules(spot.file, spelled);
        if !found.is_empty() {
            found
        } else if spelled.starts_with('.') || resolver.view.project.python().is_folder(spelled) {
            vec![Meaning::AnyTopLevel]
        } else {
            vec![Meaning::Outside(spelled)]
        }
    }

    fn in_module<'a>(&self, resolver: &Resolver<'a>, module: Meaning<'a>, name: &'a str) -> Meanings<'a> {
        let Meaning::Module(file) = module else { return Vec::new() };
        let mut found: Meanings = resolver.top_level(file, name).map(Meaning::Definition).collect();
        found.extend(starred(resolver, file, name));
        if file.as_module().module_path == paths::folder(&file.path) {
            let inner = resolver.view.files_of_module(&paths::join(paths::folder(&file.path), name));
            found.extend(inner.iter().filter(|it| it.family() == file.family()).map(|it| Meaning::Module(it)));
        }
        if found.is_empty() { vec![Meaning::AnyTopLevel] } else { found }
    }

    fn imported<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, module: &'a str, name: &'a str) -> Meanings<'a> {
        let modules = self.module(resolver, spot, module);
        if matches!(modules[..], [Meaning::AnyTopLevel]) {
            // A package need have no `__init__.py`.
            let dot = if module.ends_with('.') { "" } else { "." };
            let inner = resolver.view.modules(spot.file, &format!("{module}{dot}{name}"));
            if !inner.is_empty() {
                return inner;
            }
        }
        let mut found = resolver.members(&modules, name);
        // A build may install the project under another name.
        if matches!(modules[..], [Meaning::Outside(_)]) && !is_built_in(spot.file, module) {
            found.push(Meaning::AnyTopLevel);
        }
        found
    }

    /// `import a.b` binds `a`.
    fn whole<'a>(&self, resolver: &Resolver<'a>, spot: Spot<'a>, definition: &'a Definition) -> Meanings<'a> {
        let module = definition.import.as_ref().map_or("", |it| &it.module);
        let is_head = module.split('.').next() == Some(&definition.name);
        self.module(resolver, spot, if is_head { &definition.name } else { module })
    }

    fn qualified<'a>(
        &self,
        resolver: &Resolver<'a>,
        spot: Spot<'a>,
        of: &'a str,
        name: &'a str,
    ) -> Option<Meanings<'a>> {
        let is_imported = of.contains('.') && spot.file.uses_of(of).iter().any(|it| it.how == How::Module);
        is_imported.then(|| resolver.members(&self.module(resolver, spot, of), name))
    }
}
