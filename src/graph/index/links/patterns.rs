//! Code that loads files by a pattern, or by a name that it computes. All that it could load stays.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::{Cause, Guess, Hold};
use crate::base::paths::{self, folder};
use crate::graph::index::{File, Item, View};
use crate::project::imports::Resolution;
use crate::syntax::survey::{Access, How, Level, Use};
use crate::syntax::tables::frameworks::fits_any;
use crate::syntax::tables::{Language, is_component};

/// The first folders of a pattern that say where a build or an alias puts the code, and not which code it is.
const PLACES: [&str; 9] = ["", ".", "..", "@", "~", "src", "dist", "build", "out"];
/// Past this many, the braces of a glob are not worked out.
const ALTERNATIVES: usize = 256;

/// How far from a call its arguments are looked for.
const NEAR_LINES: u32 = 5;

/// One file that loads others.
struct Loader {
    /// Its number in the view.
    file: usize,
    /// The offsets of its calls, or of its globs.
    places: Vec<usize>,
    /// What it may load, as paths in which `*` stands for any text.
    patterns: Vec<String>,
    /// If it computes a name, its strings only hint at what it loads, and this is a guess.
    hold: Arc<Hold>,
}

pub struct Loaders(Vec<Loader>);

impl Loaders {
    pub fn of(view: &View) -> Loaders {
        let numbers =
            if view.settings.has_internal_code() { Vec::from_iter(0..view.ordered.len()) } else { Vec::new() };
        Loaders(view.workers.map(&numbers, |number| view.loader(*number)).into_iter().flatten().collect())
    }

    fn places<'a>(
        &self,
        view: &View<'a>,
        is_meant: impl Fn(&File, &Loader) -> bool,
    ) -> Vec<(&'a File, usize, &Arc<Hold>)> {
        let mut places = Vec::new();
        for loader in self.0.iter().filter(|it| is_meant(view.ordered[it.file], it)) {
            places.extend(loader.places.iter().map(|at| (view.ordered[loader.file], *at, &loader.hold)));
        }
        places
    }

    /// The places that may load `target` by a pattern.
    pub fn of_file<'a>(&self, view: &View<'a>, target: &File) -> Vec<(&'a File, usize, &Arc<Hold>)> {
        self.places(view, |file, loader| {
            file.family() == target.family() && file.path != target.path && fits_any(&loader.patterns, &target.path)
        })
    }

    /// The places that load code by a name that they compute.
    pub fn computing<'a>(&self, view: &View<'a>) -> Vec<(&'a File, usize, &Arc<Hold>)> {
        self.places(view, |_, loader| loader.hold.guess.is_some())
    }
}

/// Whether the text before the end of `mention` spells `function`, as in `Class.forName`.
fn spells(file: &File, mention: &Use, function: &str) -> bool {
    let before = file.survey.text.get(..mention.at + mention.name.len()).unwrap_or_default();
    match mention.how {
        How::Name(_) | How::Macro => !function.contains('.'),
        // `record.import(row)` loads nothing.
        How::Member { .. } if !function.contains('.') => !matches!(function, "import" | "require"),
        How::Member { .. } => before.ends_with(function),
        _ => false,
    }
}

/// The calls of any of `functions` whose first argument is no plain string.
pub fn computed_calls<'f>(file: &'f File, functions: &'f [String]) -> impl Iterator<Item = &'f Use> {
    mentions(file, functions).filter(|it| is_called_with_computed_name(file, it) && !lacks_its_name(file, it))
}

/// `request.getMethod()` looks nothing up. Only a function that lists or counts, as `getMethods()`, needs no name.
fn lacks_its_name(file: &File, mention: &Use) -> bool {
    mention.arity == Some(0) && !mention.name.ends_with('s') && file.table().members_in_scope
}

fn mentions<'f>(file: &'f File, functions: &'f [String]) -> impl Iterator<Item = &'f Use> {
    functions.iter().flat_map(move |function| {
        file.uses_of(paths::last_segment(function)).iter().filter(move |it| spells(file, it, function))
    })
}

/// Whether `mention` is called, and with no plain string for its first argument.
fn is_called_with_computed_name(file: &File, mention: &Use) -> bool {
    let rest = file.survey.text.get(mention.at + mention.name.len()..).unwrap_or_default();
    let Some(arguments) = rest.strip_prefix('(') else { return false };
    let is_plain = |argument: &str| {
        let argument = argument.trim();
        // The string of a constant is a use where it stands.
        let name = paths::last_segment(argument);
        if name.len() > 1 && name.chars().all(|c| c.is_ascii_uppercase() || c == '_') && !argument.contains(['+', '('])
        {
            return true;
        }
        argument.len() > 1
            && ['"', '\''].iter().any(|&quote| argument.starts_with(quote) && argument.ends_with(quote))
            && !argument.contains(['+', '%'])
    };
    !arguments.split(')').next().unwrap_or_default().split(',').take(1).any(is_plain)
}

/// `a.js` and `a.ts` for `a.{js,ts}`.
fn without_braces(glob: &str) -> Vec<String> {
    let (mut pending, mut done) = (vec![glob.to_owned()], Vec::new());
    while let Some(glob) = pending.pop() {
        let group = glob.find(['}', ')']).and_then(|close| Some((glob[..close].rfind(['{', '('])?, close)));
        match group {
            Some((open, _)) if pending.len() + done.len() > ALTERNATIVES => return vec![format!("{}*", &glob[..open])],
            Some((open, close)) => {
                let (start, end) = (glob[..open].trim_end_matches(['@', '+', '?']), &glob[close + 1..]);
                let choices = glob[open + 1..close].split([',', '|']);
                pending.extend(
                    choices.map(|choice| [start, if start.ends_with('!') { "*" } else { choice }, end].concat()),
                );
            }
            None => done.push(glob.replace("**/", "*").replace('!', "")),
        }
    }
    done
}

impl<'a> View<'a> {
    /// The places that `spelled` may mean in `file`: beside it, in its package, or wherever its folders fit.
    fn placed(&self, file: &File, spelled: &str) -> Vec<String> {
        let package = self.project.node().around(&file.path).next().map_or("", |it| &it.folder);
        let mut places = vec![paths::join(folder(&file.path), spelled)];
        let rest: Vec<_> =
            spelled.split('/').skip_while(|part| PLACES.contains(part) || part.starts_with(['#', '$'])).collect();
        if rest.len() > 1 && !rest[0].contains('*') {
            places.extend([rest.join("/"), format!("*/{}", rest.join("/"))]);
        } else if !spelled.starts_with('.') || spelled.starts_with("./src") {
            places.push(paths::join(&paths::join(package, "src"), &rest.join("/")));
            places.push(paths::join(package, spelled));
        }
        places
    }

    /// The globs in `file` that match code. Unless `file` is known to load code, they must name more than a file type.
    fn globs(&self, file: &File, is_loader: bool) -> Vec<(usize, String)> {
        let mut patterns = Vec::new();
        for mention in file.survey.uses.iter().filter(|it| it.how == How::Path && it.name.contains('*')) {
            for glob in without_braces(&mention.name).into_iter().filter(|_| !mention.name.starts_with('!')) {
                let is_code = Language::by_extension(glob.as_ref()).is_some() || is_component(glob.as_ref());
                let stem = if is_code { paths::without_extension(&glob) } else { &glob };
                let is_specific = stem.split('/').any(|part| !PLACES.contains(&part.trim_matches('*')));
                if is_loader || (is_code && is_specific) {
                    // A glob for built files stands for their sources.
                    let is_built = glob.ends_with("js") || !is_code;
                    let pattern = if is_built && is_code { format!("{stem}.*s*") } else { glob.replace("[jt]", "*") };
                    patterns.extend(self.placed(file, &pattern).into_iter().map(|it| (mention.at, it)));
                }
            }
        }
        patterns
    }

    /// The folders and starts of paths that the strings of `file` may name.
    fn hints(&self, file: &File, is_near: impl Fn(usize) -> bool) -> Vec<String> {
        let (mut patterns, is_scanning) = (Vec::new(), mentions(file, &file.reflection().scanners).next().is_some());
        for mention in file.survey.uses.iter().filter(|it| is_near(it.at)) {
            let text = match &mention.how {
                How::Path if file.uses_of(&mention.name).iter().all(|it| it.how != How::Module) => {
                    mention.name.as_str()
                }
                // As `plugins.__path__`.
                How::Member { of, .. } if file.reflection().own_folder.iter().any(|it| *it == mention.name) => of,
                _ => continue,
            };
            let text = text.split(['{', '%', '*']).next().unwrap_or_default();
            let path = if file.table().imports_are_paths { text.to_owned() } else { text.replace('.', "/") };
            if path.starts_with("./") || path.starts_with("../") || (path == "." && is_scanning) {
                let end = if path.ends_with(['/', '.']) { "/*" } else { "*" };
                patterns.push(
                    format!("{}{end}", paths::join(folder(&file.path), &path)).trim_start_matches('/').to_owned(),
                );
            }
            let inner: Vec<_> = path.split('/').filter(|part| !PLACES.contains(part)).collect();
            if !inner.is_empty() && !mention.name.contains('*') {
                let inner = inner.join("/");
                patterns.extend([format!("{inner}/*"), format!("*/{inner}/*")]);
                patterns.extend((path.contains('/') && !path.ends_with('/')).then(|| format!("*/{inner}*")));
            }
        }
        patterns
    }

    /// What a call can load whose argument starts with a folder, as `import_module(f"shop.plugins.{name}")` does.
    fn fixed_start(&self, file: &File, call: usize) -> Option<Vec<String>> {
        let (_, argument) = file.survey.text[call..].split_once('(')?;
        let mut argument = argument.trim_start();
        while let Some((_, rest)) = argument.strip_prefix("/*").and_then(|it| it.split_once("*/")) {
            argument = rest.trim_start();
        }
        let text = argument.strip_prefix('f').unwrap_or(argument).strip_prefix(['"', '\'', '`'])?;
        let start = text.split(['{', '$', '%', '"', '\'', '`']).next()?;
        let at = start.as_ptr() as usize - file.survey.text.as_ptr() as usize;
        let patterns = self.hints(file, |other| other == at);
        (start.trim_start_matches('.').contains(['.', '/']) && !patterns.is_empty()).then_some(patterns)
    }

    /// The callers of a function that loads code may tell it where to look.
    fn hints_of_callers(&self, function: Item) -> Vec<String> {
        let (mut patterns, mut seen) = (Vec::new(), HashSet::new());
        let own = function.file.uses_of(&function.name).iter().map(|it| (function.file, it));
        for (file, mention) in own.chain(self.mentions(&function.name).iter().copied()) {
            if file.family() != function.file.family() || !seen.insert((&file.path, &mention.name)) {
                continue;
            }
            let calls: BTreeSet<_> = file.uses_of(&mention.name).iter().map(|call| file.line(call.at)).collect();
            let is_near = |at| {
                let line = file.line(at);
                calls.range(line.saturating_sub(NEAR_LINES)..=line + NEAR_LINES).next().is_some()
            };
            patterns.extend(self.hints(file, is_near));
        }
        patterns
    }

    /// Whether the computed name starts with that of a dependency, as `dayjs/locale/${name}` does.
    fn loads_from_library(&self, file: &File, call: &Use) -> bool {
        let arguments = &file.survey.text[call.at..];
        let arguments = &arguments[..arguments.find(')').unwrap_or(0)];
        let start =
            arguments.rsplit("*/").next().and_then(|rest| rest.split(['`', '"', '\'']).nth(1)).unwrap_or_default();
        start.contains('/') && *self.resolve(file, start) == Resolution::External
    }

    fn loader(&self, number: usize) -> Option<Loader> {
        let file = self.ordered[number];
        let table = file.reflection();
        if file.language.is_none()
            || file.has_test_path
            || fits_any(&table.inspecting_settings, paths::file_name(&file.path))
        {
            return None;
        }
        let is_own = |it: &&Use| !self.loads_from_library(file, it);
        let mut places: Vec<_> = computed_calls(file, &table.loaders).filter(is_own).map(|it| it.at).collect();
        let computes = !places.is_empty();
        places.extend(mentions(file, &table.scanners).filter(|it| it.access != Access::Read).map(|it| it.at));
        let globs = if file.table().imports_are_paths { self.globs(file, !places.is_empty()) } else { Vec::new() };
        let is_computed = computes || (!places.is_empty() && globs.is_empty());
        if places.is_empty() {
            places.extend(globs.iter().map(|(at, _)| *at));
            places.dedup();
        }
        let at = *places.first()?;
        let mut patterns: Vec<_> = globs.into_iter().map(|(_, pattern)| pattern).collect();
        let fixed: Option<Vec<_>> = places.iter().map(|at| self.fixed_start(file, *at)).collect();
        if let Some(fixed) = fixed.filter(|_| is_computed) {
            patterns.extend(fixed.concat());
        } else if is_computed {
            patterns.extend(self.hints(file, |_| true));
            let function =
                |at: &usize| file.items().filter(|it| it.level != Level::Local && it.extent.contains(at)).last();
            for function in places.iter().take(8).filter_map(function) {
                patterns.extend(self.hints_of_callers(function));
            }
            if mentions(file, &table.own_folder).next().is_some() {
                patterns.push(paths::join(folder(&file.path), "*"));
            }
        }
        patterns.sort_unstable();
        patterns.dedup();
        let reason = format!("{} may load it by a pattern", file.place(at));
        let hold = if is_computed {
            Hold::guessed(Cause::Pattern, Guess::new(&["loader", &file.path], &file.path, Some(file.line(at)), reason))
        } else {
            Hold::sure(Cause::Pattern, reason)
        };
        Some(Loader { file: number, places, patterns, hold: hold.into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_and_groups_are_worked_out() {
        assert_eq!(without_braces("a/**/*.entity{.ts,.js}"), ["a/**.entity.js", "a/**.entity.ts"]);
        assert_eq!(without_braces("*.@(js|ts)"), ["*.ts", "*.js"]);
    }
}
