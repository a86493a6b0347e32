//! Code that loads files by a pattern, or by a name that it computes. All that it could load stays.

use std::collections::{BTreeSet, HashSet};

use super::{File, Item, User, View};
use crate::base::paths::{self, folder};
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
pub(super) struct Loader {
    /// Its number in the view.
    file: usize,
    at: usize,
    /// What it may load, as paths in which `*` stands for any text.
    patterns: Vec<String>,
    /// It computes a name, so its strings only hint at what it loads.
    is_computed: bool,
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

pub(super) fn mentions<'f>(file: &'f File, functions: &'f [String]) -> impl Iterator<Item = &'f Use> {
    functions.iter().flat_map(move |function| {
        file.uses_of(paths::last_segment(function)).iter().filter(move |it| spells(file, it, function))
    })
}

/// Whether `mention` is called, and with no plain string among its first `count` arguments.
pub(super) fn is_called_with_computed_name(file: &File, mention: &Use, count: usize) -> bool {
    let rest = file.survey.text.get(mention.at + mention.name.len()..).unwrap_or_default();
    let Some(arguments) = rest.strip_prefix('(') else { return mention.name == "[]" };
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
    !arguments.split(')').next().unwrap_or_default().split(',').take(count).any(is_plain)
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
        let mut patterns = Vec::new();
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
            if path.starts_with("./") || path.starts_with("../") {
                let end = if path.ends_with('/') { "/*" } else { "*" };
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

    /// The callers of a function that loads code may tell it where to look.
    fn hints_of_callers(&self, function: Item) -> Vec<String> {
        let (mut patterns, mut seen) = (Vec::new(), HashSet::new());
        for User { file, mention, .. } in self.users(function) {
            if file.language.is_none() || !seen.insert((&file.path, &mention.name)) {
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
        let is_computed = |it: &&Use| is_called_with_computed_name(file, it, 1) && !self.loads_from_library(file, it);
        let computed = mentions(file, &table.loaders).find(is_computed);
        let scanner = mentions(file, &table.scanners).find(|it| it.access != Access::Read);
        let call = computed.or(scanner);
        let globs = if file.table().imports_are_paths { self.globs(file, call.is_some()) } else { Vec::new() };
        let at = call.map(|it| it.at).or(globs.first().map(|(at, _)| *at))?;
        let is_computed = computed.is_some() || (scanner.is_some() && globs.is_empty());
        let mut patterns: Vec<_> = globs.into_iter().map(|(_, pattern)| pattern).collect();
        if is_computed {
            patterns.extend(self.hints(file, |_| true));
            if let Some(function) = file.items().filter(|it| it.level != Level::Local && it.extent.contains(&at)).last()
            {
                patterns.extend(self.hints_of_callers(function));
            }
            if mentions(file, &table.own_folder).next().is_some() {
                patterns.push(paths::join(folder(&file.path), "*"));
            }
        }
        patterns.sort_unstable();
        patterns.dedup();
        Some(Loader { file: number, at, patterns, is_computed })
    }

    /// Those that can load `target`, each with its file.
    fn loaders(&self, target: &File) -> impl Iterator<Item = (&'a File, &Loader)> {
        let all =
            self.loaders.get_or_init(|| (0..self.ordered.len()).filter_map(|number| self.loader(number)).collect());
        let family = target.family();
        all.iter().map(|loader| (self.ordered[loader.file], loader)).filter(move |(file, _)| file.family() == family)
    }

    /// The place that may load `target` by a pattern, and its offset.
    pub fn pattern_loader(&self, target: &File) -> Option<(&'a File, usize)> {
        let mut others = self.loaders(target).filter(|(file, _)| file.path != target.path);
        let (file, loader) = others.find(|(_, loader)| fits_any(&loader.patterns, &target.path))?;
        Some((file, loader.at))
    }

    /// A place that loads code of the language of `target` by a name that it computes.
    pub fn computing_loader(&self, target: &File) -> Option<String> {
        self.loaders(target).find(|(_, loader)| loader.is_computed).map(|(file, loader)| file.place(loader.at))
    }

    /// A class that is loaded by its name can be used only through a base, or by reflection.
    pub fn may_be_scanned(&self, class: Item) -> Option<String> {
        let has_base = class.bases.iter().any(|base| !class.file.table().is_inert_base(base));
        let place = self.computing_loader(class.file).filter(|_| has_base && class.file.table().reflective)?;
        Some(format!("{place} loads classes by a computed name"))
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
