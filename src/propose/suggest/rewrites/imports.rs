//! Lets a file use a definition of another: whether it may, and the import in the file's own style.

use std::collections::BTreeSet;

use crate::base::paths;
use crate::graph::index::{File, Item, View};
use crate::project::imports::Resolution;
use crate::propose::suggest::{Cut, Suggester, purposes};
use crate::syntax::rewrite::lines::{after_line, indentation, line_start};
use crate::syntax::survey::{How, Kind, Level};

/// A file that loads more modules than this, by way of others, is no home for a shared function.
const LOADED_MODULES: usize = 300;

fn top_imports(file: &File) -> impl Iterator<Item = Item<'_>> {
    let is_top = |it: &Item| it.group.start == line_start(&file.survey.text, it.group.start);
    file.items()
        .filter(move |it| it.kind == Kind::Import && it.level == Level::Module && it.owner.is_none() && is_top(it))
}

fn module_of(import: Item<'_>) -> &str {
    import.get().import.as_ref().map_or("", |it| &it.module)
}

fn means(view: &View, from: &File, module: &str, target: &File) -> bool {
    match &*view.resolve(from, module) {
        Resolution::Files(paths) => *paths == [target.path.as_str()],
        Resolution::External => false,
        Resolution::Unresolved => from.table().declares_modules && view.leads_to(from, module, target),
    }
}

/// The paths of the files that `file` loads, however indirectly, and the names of the outside modules that they do.
fn loaded(view: &View, file: &File, limit: usize) -> Option<BTreeSet<String>> {
    let (mut loaded, mut pending) = (BTreeSet::new(), vec![file]);
    while let Some(file) = pending.pop() {
        for module in file.survey.uses.iter().filter(|it| it.how == How::Module).map(|it| it.name.as_str()) {
            if let Resolution::Files(paths) = &*view.resolve(file, module) {
                let fresh = paths.iter().filter(|path| loaded.insert((*path).clone()));
                pending.extend(fresh.filter_map(|path| view.files.get(path.as_str())));
            } else {
                let root =
                    if file.table().imports_are_dotted { module.split('.').next().unwrap_or(module) } else { module };
                let is_everywhere =
                    file.table().imports_are_dotted && file.reflection().built_in_modules.iter().any(|it| it == root);
                loaded.extend((!is_everywhere && !root.is_empty()).then(|| root.to_owned()));
            }
        }
        if loaded.len() > limit {
            return None;
        }
    }
    Some(loaded)
}

/// Whether `file` can depend on `home` with no new cycle, no other package and nothing new loaded but `home` itself.
pub fn may_depend(suggester: &Suggester, file: &File, home: &File) -> bool {
    let (view, table) = (&suggester.view, file.table());
    let package =
        |file: &'_ File| paths::folders_around(&file.path).find(|it| view.project.has_manifest(it)).map(str::to_owned);
    if package(file) != package(home) || file.family() != home.family() {
        return false;
    }
    let is_imported = |from: &File, target: &File| {
        top_imports(from)
            .any(|it| !it.import.as_ref().is_some_and(|it| it.is_type_only) && means(view, from, module_of(it), target))
    };
    if !table.packages_are_folders && is_imported(file, home) {
        return true;
    }
    let is_gated = std::iter::successors(suggester.declaration(home), |it| suggester.declaration(it.file))
        .any(|it| !it.marks.is_empty());
    if is_gated || home.imports().is_conditional(&home.path, &home.survey.text) {
        return false;
    }
    if table.packages_are_folders {
        return paths::folder(&file.path) == paths::folder(&home.path);
    }
    if table.declares_modules {
        return !is_imported(home, file);
    }
    if home.exposure.entry.is_some() || home.may_be_script() || purposes::runs_statements(home) {
        return false;
    }
    let Some(needed) = loaded(view, home, LOADED_MODULES) else { return false };
    !needed.contains(&file.path) && loaded(view, file, usize::MAX).is_some_and(|present| needed.is_subset(&present))
}

/// Imports `name` from `home`. `leaving` is an import that the same rewrite removes.
pub fn add<'a>(
    suggester: &Suggester<'a>,
    file: &'a File,
    home: &File,
    name: &str,
    leaving: Option<Item>,
) -> Option<Cut<'a>> {
    let (view, text) = (&suggester.view, &file.survey.text);
    let is_sibling = |it: &Item| {
        let is_named = it.import.as_ref().is_some_and(|it| {
            !it.is_type_only && it.name.as_ref().is_some_and(|name| name != "default" && name != "*")
        });
        is_named && leaving.is_none_or(|leaving| leaving.group != it.group) && means(view, file, module_of(*it), home)
    };
    let siblings: Vec<_> = top_imports(file).filter(is_sibling).filter(|_| !file.table().declares_modules).collect();
    if let Some(last) = siblings.last() {
        let next = siblings.iter().find(|it| it.name.as_str() > name && it.group == last.group);
        let at = next.unwrap_or(last).extent.start;
        let gap = if text[line_start(text, at)..at].trim().is_empty() {
            format!(",\n{}", indentation(text, at))
        } else {
            ", ".to_owned()
        };
        return Some(match next {
            Some(_) => Cut::Rewrite(file, at..at, format!("{name}{gap}")),
            None => Cut::Rewrite(file, last.extent.end..last.extent.end, format!("{gap}{name}")),
        });
    }
    let known: Vec<_> = top_imports(file).map(module_of).collect();
    let specifiers = file.imports().specifiers(view.project, file.as_module(), home.as_module(), &known);
    let module = specifiers.into_iter().find(|it| means(view, file, it, home))?;
    let mut statement =
        file.family()?.table.cutting.import.as_ref()?.replace("{module}", &module).replace("{name}", name);
    if file.table().imports_are_paths {
        // A file that uses `require` takes no `import`.
        if [file, home].iter().any(|it| {
            !it.uses_of("require").is_empty() || !it.uses_of("exports").is_empty() || it.items().any(|it| it.ambient)
        }) {
            return None;
        }
        let sample = top_imports(file)
            .next()
            .map_or(text.as_str(), |it| &text[it.group.start..after_line(text, it.group.end - 1)]);
        if sample.matches('\'').count() > sample.matches('"').count() {
            statement = statement.replace('"', "'");
        }
        if !sample.contains(";\n") {
            statement.pop();
        }
    }
    Some(line(file, &module, &statement))
}

/// Puts an import statement among those of its kind, in the order of their modules.
pub fn line<'a>(file: &'a File, module: &str, statement: &str) -> Cut<'a> {
    let (survey, text) = (file.in_full(), &file.survey.text);
    let code =
        file.items().filter(|it| !matches!(it.kind, Kind::Import | Kind::Module | Kind::Export)).map(|it| it.at).min();
    let imports: Vec<_> = top_imports(file).filter(|it| code.is_none_or(|code| it.at < code)).collect();
    let root = |module: &'_ str| module.split(['.', '/', ':']).next().unwrap_or_default().to_owned();
    let kindred: Vec<_> = imports.iter().filter(|it| root(module_of(**it)) == root(module)).collect();
    let (at, inserted) = if let Some(next) = kindred.iter().find(|it| module_of(***it) > module) {
        (next.group.start, format!("{statement}\n"))
    } else if let Some(last) = kindred.last().copied().or(imports.last()) {
        // The project's own modules form a block of their own.
        let starts_block = kindred.is_empty() && !file.table().imports_are_paths && !statement.starts_with("import");
        (after_line(text, last.group.end - 1), format!("{}{statement}\n", if starts_block { "\n" } else { "" }))
    } else {
        let first =
            survey.tokens.get(survey.tokens_in(&(survey.header..text.len())).start).map_or(text.len(), |it| it.start);
        let paragraph = text[..first].rfind("\n\n").map_or(0, |at| at + 2);
        let at = if paragraph < survey.header { line_start(text, first) } else { paragraph };
        (at, format!("{statement}\n{}", if file.table().imports_are_dotted { "\n\n" } else { "\n" }))
    };
    Cut::Rewrite(file, at..at, inserted)
}
