//! JavaScript and TypeScript. The resolver says where an import leads; this adds the files that some build would take for
//! that path: its sources, and its variants for other platforms.

use std::path::PathBuf;

use super::{Imports, ModuleFile, Resolution};
use crate::base::paths;
use crate::project::packages::Project;
use crate::project::packages::node::{Package, split_specifier};

const EXTENSIONS: [&str; 8] = ["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];
/// What may stand between a module's name and its extension, as in `button.ios.tsx`.
const VARIANTS: [&str; 8] = ["d", "ios", "android", "native", "web", "macos", "windows", "tv"];
/// The usual names of folders that hold the build of `src`.
pub const BUILD_FOLDERS: [&str; 9] = ["dist", "build", "lib", "out", "esm", "cjs", "es", "types", "src"];

/// `a` for `a.js` and `a.d.ts`, but not for `a.service`.
pub fn without_script_extension(path: &str) -> &str {
    if EXTENSIONS.contains(&paths::extension(path)) { paths::without_extension(path) } else { path }
}

/// The files that an import of `path` loads. TypeScript imports `a.ts` as `a.js`.
fn files_at(project: &Project, path: &str) -> Vec<String> {
    let mut files = if project.exists(path) { vec![path.to_owned()] } else { Vec::new() };
    for stem in [without_script_extension(path), &paths::join(path, "index")] {
        let start = format!("{stem}.");
        for file in project.starting_with(&start) {
            let mut endings = file[start.len()..].rsplit('.');
            if endings.next().is_some_and(|it| EXTENSIONS.contains(&it)) && endings.all(|it| VARIANTS.contains(&it)) {
                files.push(file.to_owned());
            }
        }
    }
    files
}

/// As `files_at`, with the sources from which `path` is built.
pub fn sources_of(project: &Project, package: &Package, path: &str) -> Vec<String> {
    let mut files = files_at(project, path);
    let source_folder = paths::join(&package.folder, "src");
    for config in project.node().configs_around(path) {
        if let Some(inner) = config.out_dir.as_ref().and_then(|out_dir| paths::below(path, out_dir)) {
            files.extend(files_at(project, &paths::join(config.root_dir.as_ref().unwrap_or(&source_folder), inner)));
        }
    }
    let mut inner = paths::below(path, &package.folder).unwrap_or_default();
    while let Some((_, rest)) = inner.split_once('/').filter(|(folder, _)| BUILD_FOLDERS.contains(folder)) {
        files.extend(files_at(project, &paths::join(&source_folder, rest)));
        inner = rest;
    }
    files
}

/// By the package's `exports` or `imports`.
fn through(project: &Project, package: &Package, specifier: &str) -> Vec<String> {
    let targets = project.node().resolver.targets(&package.folder, specifier, &package.conditions);
    targets.iter().flat_map(|target| sources_of(project, package, target)).collect()
}

fn in_package(project: &Project, package: &Package, subpath: &str) -> Vec<String> {
    let mut files = Vec::new();
    if let Some(name) = &package.name
        && !package.exports.is_empty()
    {
        files = through(project, package, &paths::join(name, subpath));
    }
    if subpath.is_empty() {
        files.extend(package.mains.iter().flat_map(|main| sources_of(project, package, main)));
    }
    // A bundle's name says nothing of its sources, so the usual places count too.
    for folder in ["", "src"] {
        files.extend(sources_of(project, package, &paths::join(&paths::join(&package.folder, folder), subpath)));
    }
    files
}

/// As `jobs/mail.handler`, which names an export for a host. A file type is shorter.
fn is_handler(path: &str) -> bool {
    paths::extension(path).len() > 4 || matches!(paths::extension(path), "main" | "run" | "get" | "post" | "list")
}

fn is_relative(specifier: &str) -> bool {
    matches!(specifier.split('/').next(), Some("." | ".."))
}

fn without_query(specifier: &str) -> &str {
    specifier.split('?').next().unwrap_or(specifier)
}

pub struct JavaScript;

impl Imports for JavaScript {
    fn specifiers(&self, project: &Project, from: ModuleFile, target: ModuleFile, known: &[&str]) -> Vec<String> {
        let mut relative = known.iter().filter(|it| is_relative(it)).map(|it| paths::extension(it)).peekable();
        let is_run_as_it_is =
            !from.path.contains(".ts") && project.node().around(from.path).next().is_some_and(|it| it.is_module);
        let is_unknown = relative.peek().is_none();
        let path = match (relative.find(|it| EXTENSIONS.contains(it)), paths::extension(target.path)) {
            (Some("js"), "ts" | "tsx") => format!("{}.js", paths::without_extension(target.path)),
            (Some(_), _) | (_, "mjs") => target.path.to_owned(),
            (None, _) if is_unknown && is_run_as_it_is => target.path.to_owned(),
            (None, _) => target.module_path.to_owned(),
        };
        let (ups, rest) = paths::way(paths::folder(from.path), &path);
        let mut specifiers = Vec::new();
        // An alias such as `@/`, where the file uses one and the way would lead upward.
        for alias in
            known.iter().filter(|it| ups > 0 && !is_relative(it)).filter_map(|it| it.split_once('/')).map(|it| it.0)
        {
            specifiers.extend(
                paths::folders_around(&path).filter_map(|it| Some(format!("{alias}/{}", paths::below(&path, it)?))),
            );
        }
        specifiers.push(if ups == 0 { format!("./{rest}") } else { "../".repeat(ups) + rest });
        specifiers
    }

    fn is_conditional(&self, path: &str, text: &str) -> bool {
        let mut endings = paths::file_name(path).split('.').skip(1);
        endings.any(|it| VARIANTS.contains(&it) || matches!(it, "server" | "client"))
            || ["use client", "use server", "server-only"].iter().any(|it| text.contains(it))
    }

    fn refuses_unread_names(&self, project: &Project, path: &str) -> bool {
        paths::extension(path).contains("ts") && project.node().configs_around(path).any(|it| it.has_no_unused_locals)
    }

    fn drops_unused_imports(&self, project: &Project, path: &str) -> bool {
        const KEEPING: [&str; 5] = [
            "verbatimModuleSyntax",
            "preserveValueImports",
            "importsNotUsedAsValues",
            "onlyRemoveTypeImports",
            "strip-types",
        ];
        let has_keeping_option = || {
            let is_settings = |path: &&str| {
                ["tsconfig", "babel", "package.json"].iter().any(|it| paths::file_name(path).contains(it))
            };
            let settings = project.listed.iter().map(|file| file.path.as_str()).filter(is_settings);
            // What a package's settings say, such as those of `@tsconfig/node22`, is not known.
            let keeps = |text: String| KEEPING.iter().any(|it| text.contains(it)) || text.contains("\"extends\": \"@");
            Some(settings.filter_map(|path| project.read(path)).any(keeps))
        };
        matches!(paths::extension(path), "ts" | "tsx")
            && project.node().configs_around(path).next().is_some()
            && project.remember("imports are kept", has_keeping_option) == Some(false)
    }

    fn refuses_unused_factory(&self, project: &Project, path: &str) -> bool {
        let modes: Vec<_> =
            project.node().configs_around(path).filter_map(|it| it.resolved.compiler_options.jsx.as_deref()).collect();
        let is_automatic = !modes.is_empty() && modes.iter().all(|mode| mode.starts_with("react-jsx"));
        is_automatic && self.refuses_unread_names(project, path)
    }

    fn resolve(&self, project: &Project, from: &str, specifier: &str) -> Resolution {
        let (specifier, node) = (without_query(specifier), project.node());
        if is_relative(specifier) {
            let path = paths::join(paths::folder(from), specifier);
            let mut files = files_at(project, &path);
            if let Some(package) = node.at(&path) {
                files.extend(in_package(project, package, ""));
            } else if files.is_empty()
                && let Some(package) = node.around(&path).next()
            {
                files = sources_of(project, package, &path);
            }
            return Resolution::of(files);
        }
        let mut files = Vec::new();
        for config in node.configs_around(from) {
            for target in config.resolved.resolve_path_alias_or_base_url(specifier) {
                files.extend(files_at(project, &node.resolver.in_project(&target)));
            }
        }
        if specifier.starts_with('#')
            && let Some(own) = node.around(from).next()
        {
            files.extend(through(project, own, specifier));
        }
        let (name, subpath) = split_specifier(specifier);
        for package in node.named(name) {
            files.extend(in_package(project, package, subpath));
        }
        let is_dependency = || node.around(from).any(|package| package.dependencies.contains(name));
        if files.is_empty()
            && node.named(name).next().is_none()
            && (is_dependency() || node.resolver.is_builtin(specifier))
        {
            return Resolution::External;
        }
        Resolution::of(files)
    }

    /// A bundler's alias is taken to end as the path does.
    fn may_mean(&self, project: &Project, from: ModuleFile, specifier: &str, target: ModuleFile) -> bool {
        let specifier = without_query(specifier);
        let names = [target.module_path, paths::without_extension(target.path), target.path];
        if is_relative(specifier) {
            return names.contains(&without_script_extension(&paths::join(paths::folder(from.path), specifier)));
        }
        if project.node().named(split_specifier(specifier).0).any(|it| paths::below(target.path, &it.folder).is_some())
        {
            return true;
        }
        // Each package has aliases of its own.
        let package =
            |path| project.node().around(path).find(|it| it.name.is_some() || it.is_private).map(|it| &it.folder);
        if package(from.path).is_some_and(|folder| paths::below(target.path, folder).is_none()) {
            return false;
        }
        let tail = match specifier.split_once('/') {
            Some((alias, rest)) if alias.is_empty() || alias.starts_with(['@', '~', '#', '$']) => rest,
            _ => specifier,
        };
        names.iter().any(|name| paths::above(name, without_script_extension(tail)).is_some())
    }

    /// `dist/jobs/mail.js` and `jobs/mail.send` may both be `src/jobs/mail.ts`.
    fn may_be_built_from(&self, path: &str, target: ModuleFile) -> bool {
        let is_script = without_script_extension(path) != path;
        let is_place =
            |part: &&str| BUILD_FOLDERS.contains(part) || matches!(*part, "" | "." | ".." | "~" | "@" | "~~");
        let parts: Vec<_> = path.split('/').skip_while(is_place).collect();
        let (inner, name) = (parts.join("/"), paths::without_extension(target.path));
        let stem = if is_script { without_script_extension(&inner) } else { &inner };
        let is_telling = stem != "index" && (is_script || (parts.len() > 1 && !path.starts_with('/')));
        is_telling
            && (paths::above(name, stem).is_some()
                || (parts.len() > 1
                    && paths::above(name, paths::without_extension(stem)).is_some()
                    && is_handler(stem)))
    }

    /// TypeScript's `private` holds only for the type checker.
    fn sees_private(&self, _: &Project, _: ModuleFile, _: ModuleFile) -> bool {
        true
    }

    fn aliases(&self, project: &Project, target: ModuleFile) -> Vec<String> {
        let start = |pattern: &str| pattern.split('*').next().unwrap_or_default().to_owned();
        let mut aliases = Vec::new();
        if target.module_path == paths::folder(target.path) {
            aliases.extend(["'.", "\"."].map(str::to_owned));
        }
        if let Some((name, _)) = paths::stem(target.path).rsplit_once('.') {
            aliases.push(name.to_owned());
        }
        let node = project.node();
        for (pattern, targets) in
            node.configs().flat_map(|it| &it.resolved.compiler_options.paths).flat_map(|it| it.iter())
        {
            let leads_there =
                |it: &PathBuf| target.path.starts_with(without_script_extension(&start(&node.resolver.in_project(it))));
            if targets.iter().any(leads_there) {
                aliases.push(start(pattern));
            }
        }
        if let Some(package) = project.node().around(target.path).next() {
            aliases.extend(package.name.clone());
            aliases.extend(package.imports.iter().map(|pattern| start(pattern)));
        }
        aliases
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(paths: &[&str]) -> Resolution {
        Resolution::Files(paths.iter().map(|path| (*path).to_owned()).collect())
    }

    #[test]
    fn a_relative_import_finds_sources_variants_and_indexes() {
        let names = ["a.ts", "a.ios.tsx", "a.test.ts", "a.css", "b/index.js"];
        let (project, _folder) = Project::of(&names.map(|name| (name, "")));
        let resolve = |specifier| JavaScript.resolve(&project, "b/c.ts", specifier);
        assert_eq!(resolve("../a.js"), files(&["a.ios.tsx", "a.ts"]));
        assert_eq!(resolve("../a.css?inline"), files(&["a.css"]));
        assert_eq!(resolve("."), files(&["b/index.js"]));
        assert_eq!(resolve("./gone"), Resolution::Unresolved);
    }

    #[test]
    fn bare_specifiers_go_by_the_manifests() {
        let (project, _folder) = Project::of(&[
            ("base.json", r#"{"compilerOptions": {"paths": {"~/*": ["./app/src/*"]}}} // shared"#),
            ("app/tsconfig.json", r#"{"extends": "../base",}"#),
            ("app/package.json", r##"{"dependencies": {"zod": "4"}, "imports": {"#db": {"node": "./src/db.js"}}}"##),
            ("app/src/db.ts", ""),
            ("app/src/zod.ts", ""),
            ("ui/package.json", r#"{"name": "@x/ui", "exports": {"./*": "./gen/*/view.js"}}"#),
            ("ui/tsconfig.json", r#"{"compilerOptions": {"rootDir": "code", "outDir": "gen"}}"#),
            ("ui/code/knob/view.tsx", ""),
        ]);
        let resolve = |specifier| JavaScript.resolve(&project, "app/src/main.ts", specifier);
        assert_eq!(resolve("~/db"), files(&["app/src/db.ts"]));
        assert_eq!(resolve("#db"), files(&["app/src/db.ts"]));
        assert_eq!(resolve("@x/ui/knob"), files(&["ui/code/knob/view.tsx"]));
        assert_eq!(resolve("zod"), Resolution::External);
        assert_eq!(resolve("fs/promises"), Resolution::External);
        assert_eq!(resolve("@alias/db"), Resolution::Unresolved);
    }

    #[test]
    fn every_condition_counts_and_a_package_may_hold_the_compilers_settings() {
        let exports = r#"{"name": "kit", "exports": {".": {"node": {"import": "./a.js", "default": "./b.js"}, "default": "./c.js"}}}"#;
        let (project, _folder) = Project::of(&[
            ("kit/package.json", exports),
            ("kit/a.ts", ""),
            ("kit/b.ts", ""),
            ("kit/c.ts", ""),
            ("kit/d.ts", ""),
            ("shared/package.json", r#"{"name": "@x/settings"}"#),
            ("shared/base.json", r#"{"compilerOptions": {"paths": {"@/*": ["${configDir}/code/*"]}}}"#),
            ("app/tsconfig.json", r#"{"extends": ["not-installed/tsconfig.json", "@x/settings/base.json"]}"#),
            ("app/code/db.ts", ""),
        ]);
        let resolve = |specifier| JavaScript.resolve(&project, "app/main.ts", specifier);
        assert_eq!(resolve("kit"), files(&["kit/a.ts", "kit/b.ts", "kit/c.ts"]));
        assert_eq!(resolve("@/db"), files(&["app/code/db.ts"]));
    }
}
