//! Which file an import or a path means. Where that takes a build to know, every candidate counts.

use super::{File, View};
use crate::analysis::survey::{How, Use};
use crate::language::references::Modules;

/// A Rust file in one of these folders is the root of a crate.
const CRATE_FOLDERS: [&str; 4] = ["bin", "tests", "examples", "benches"];

/// On a line with one of these, a plain word in a string may name a module.
const LOADERS: [&str; 4] = ["import_module(", "__import__(", "run_module(", "pytest_plugins"];

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn extension(path: &str) -> &str {
    path.rsplit('/').next().and_then(|name| name.rsplit_once('.')).map_or("", |(_, extension)| extension)
}

fn without_extension(path: &str) -> &str {
    let rest = path.strip_suffix(extension(path)).and_then(|rest| rest.strip_suffix('.')).unwrap_or(path);
    rest.strip_suffix(".d").unwrap_or(rest)
}

pub fn stem(path: &str) -> &str {
    without_extension(path).rsplit('/').next().unwrap_or_default()
}

pub fn last_segment(path: &str) -> &str {
    path.rsplit(['.', ':', '/']).next().unwrap_or(path)
}

/// Its path without the extension; or its folder, if it stands for that.
fn module_path(file: &File) -> &str {
    let stands_for_folder = file.table().folder_files.iter().any(|name| name == stem(&file.path));
    if stands_for_folder { folder(&file.path) } else { without_extension(&file.path) }
}

/// The name that it is imported by.
pub fn module_name(file: &File) -> &str {
    module_path(file).rsplit('/').next().unwrap_or_default()
}

/// What the paths of all files that can see its private names start with.
pub fn package_folder(file: &File) -> String {
    let is_root = CRATE_FOLDERS.contains(&last_segment(folder(&file.path))) || stem(&file.path) == "build";
    let folder = if file.table().modules == Modules::Tree && !is_root { module_path(file) } else { folder(&file.path) };
    if folder.is_empty() || file.table().modules == Modules::Paths { String::new() } else { format!("{folder}/") }
}

pub fn same_package(home: &File, other: &str) -> bool {
    // Java's tests share the package from another source folder.
    let package = |path| folder(path).rsplit_once("/java").map_or(folder(path), |(_, package)| package);
    match home.table().modules {
        Modules::Folders => {
            package(&home.path) == package(other)
                && (home.table().members_in_scope || folder(&home.path) == folder(other))
        }
        _ => other.starts_with(&package_folder(home)),
    }
}

/// The part of `path` before `tail`, if it ends in those whole segments.
fn above<'a>(path: &'a str, tail: &str) -> Option<&'a str> {
    path.strip_suffix(tail).filter(|rest| !tail.is_empty() && (rest.is_empty() || rest.ends_with('/')))
}

fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<_> = folder.split('/').filter(|part| !part.is_empty()).collect();
    for part in relative.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." { parts.truncate(parts.len().saturating_sub(1)) } else { parts.push(part) }
    }
    parts.join("/")
}

impl View<'_> {
    /// Whether `module`, as written in `from`, may be `target`.
    pub fn leads_to(&self, from: &File, module: &str, target: &File) -> bool {
        let own = module_path(target);
        match target.table().modules {
            Modules::Dotted => {
                let name = module.trim_start_matches('.');
                match module.len() - name.len() {
                    // The root may itself be a package, and inside another.
                    0 if self.exists("__init__.py") && above(&name.replace('.', "/"), own).is_some() => true,
                    // A folder above it that is a package would be part of its name.
                    0 => above(own, &name.replace('.', "/"))
                        .is_some_and(|rest| rest.is_empty() || !self.exists(&format!("{rest}__init__.py"))),
                    dots => own == join(folder(&from.path), &("../".repeat(dots - 1) + &name.replace('.', "/"))),
                }
            }
            Modules::Paths => {
                let module = module.split('?').next().unwrap_or(module);
                let names = |is: &dyn Fn(&str, &str) -> bool, path: &str| {
                    [own, without_extension(&target.path)]
                        .iter()
                        .any(|own| is(own, path) || is(own, without_extension(path)))
                };
                if module.starts_with('.') {
                    return names(&|own, path| own == path, &join(folder(&from.path), module));
                }
                let unaliased = module
                    .split_once('/')
                    .filter(|_| module.starts_with(['@', '~', '#', '$']))
                    .map_or(module, |(_, rest)| rest);
                names(&|own, path| above(own, path).is_some(), unaliased)
            }
            Modules::Tree => match last_segment(module) {
                "self" => from.path == target.path,
                "super" => from.path == target.path || same_package(target, &from.path),
                "crate" => matches!(stem(&target.path), "lib" | "main") && same_package(target, &from.path),
                name => name == module_name(target),
            },
            Modules::Folders => {
                let path = if module.contains('/') { module.to_owned() } else { module.replace('.', "/") };
                let package = folder(&target.path);
                above(own, &path).or(above(package, &path)).or(above(&path, package)).is_some()
            }
        }
    }

    /// Whether the qualifier `of`, as written in `from`, may be the module `target`.
    pub(super) fn names_module(&self, from: &File, of: &str, target: &File) -> bool {
        if of.is_empty() || target.table().is_self(of) && target.table().modules != Modules::Tree {
            return false;
        }
        let mut imports = self
            .definitions(of)
            .iter()
            .filter(|it| it.file.path == from.path)
            .filter_map(|it| it.get().import.as_ref());
        last_segment(of) == module_name(target)
            || (target.table().modules != Modules::Paths && self.leads_to(from, of, target))
            || imports.any(|import| match &import.name {
                Some(name) if name != "default" => {
                    let dot = if import.module.ends_with('.') { "" } else { "." };
                    self.leads_to(from, &format!("{}{dot}{name}", import.module), target)
                }
                _ => self.leads_to(from, &import.module, target),
            })
    }

    /// Whether a use in `from` imports `target`, or spells its path.
    pub fn names_file(&self, from: &File, it: &Use, target: &File) -> bool {
        let is_kin = from.family() == target.family();
        match (&it.how, target.table().modules) {
            (How::Module, Modules::Tree) => {
                is_kin
                    && it.name == module_name(target)
                    && format!("{}/", folder(module_path(target)))
                        .trim_start_matches('/')
                        .starts_with(&package_folder(from))
            }
            (How::Module, _) => is_kin && self.leads_to(from, &it.name, target),
            (How::Import(module), Modules::Folders) => {
                is_kin && above(module_path(target), &format!("{module}.{}", it.name).replace('.', "/")).is_some()
            }
            (How::Path, modules) => {
                let text = it.name.trim_end_matches(['.', ':']);
                let (text, is_entry_point) = text.split_once(':').map_or((text, false), |(module, _)| (module, true));
                let is_path = text.contains('/') || extension(text) == extension(&target.path);
                let loads = || {
                    is_kin
                        && (!from.survey.parsed
                            || LOADERS
                                .iter()
                                .any(|word| from.survey.text[from.survey.lines.span(from.line(it.at))].contains(word)))
                };
                if is_path {
                    let tail = join("", text);
                    above(&target.path, &tail).or(above(&tail, &target.path)).is_some()
                        || (modules == Modules::Paths && self.leads_to(from, text, target))
                } else if modules == Modules::Dotted && (text.contains('.') || is_entry_point || loads()) {
                    // `shop.cart.Cart` names `shop.cart` too.
                    let mut modules = text.match_indices('.').map(|(at, _)| &text[..at]).chain([text]);
                    modules.any(|module| self.leads_to(from, module, target))
                } else {
                    text == module_name(target) && loads()
                }
            }
            _ => false,
        }
    }
}
