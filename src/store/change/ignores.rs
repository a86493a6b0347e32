//! Whether the ignore files put one path out of reach.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustc_hash::FxHashMap;

use crate::base::root::{IGNORE_FILES, Root};
use crate::base::text;

pub struct Ignores<'a> {
    root: &'a Root,
    /// By path, as text, which is hashed several times as fast.
    files: FxHashMap<OsString, Option<Arc<Gitignore>>>,
    /// By folder, the rule that ignores it or one above it.
    folders: HashMap<PathBuf, Option<String>>,
}

impl<'a> Ignores<'a> {
    pub fn new(root: &'a Root) -> Self {
        Ignores { root, files: FxHashMap::default(), folders: HashMap::new() }
    }

    /// The pattern and file that ignore the real path `path`. As in git, nothing below an ignored folder comes back;
    /// nor does one kind of ignore file overrule another.
    pub fn rule_for(&mut self, path: &Path) -> Option<String> {
        self.rule_at_or_above(path, false)
    }

    fn rule_at_or_above(&mut self, path: &Path, is_folder: bool) -> Option<String> {
        if path == self.root.path {
            return None;
        }
        if let Some(rule) = IGNORE_FILES.iter().find_map(|name| self.rule(path, is_folder, name)) {
            return Some(rule);
        }
        let folder = path.parent()?;
        if let Some(known) = self.folders.get(folder) {
            return known.clone();
        }
        let rule = self.rule_at_or_above(folder, true);
        self.folders.insert(folder.to_owned(), rule.clone());
        rule
    }

    /// Whether `path` is in the work tree, and in no submodule or other repository inside it.
    pub fn is_own_file(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root.top);
        path.exists() && (self.root.git_dir.is_none() || !folders.any(|folder| folder.join(".git").exists()))
    }

    fn rule(&mut self, path: &Path, is_folder: bool, name: &str) -> Option<String> {
        for folder in path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root.top)) {
            let file = folder.join(name);
            let rules = self.files.entry(file.clone().into_os_string()).or_insert_with(|| load(folder, &file));
            let Some(rules) = rules else { continue };
            match rules.matched(path, is_folder) {
                Match::Ignore(glob) => return Some(format!("`{}` in {}", glob.original(), self.root.relative(&file))),
                Match::Whitelist(_) => return None,
                Match::None => {}
            }
        }
        None
    }
}

fn load(folder: &Path, file: &Path) -> Option<Arc<Gitignore>> {
    /// By file, its last text and what that compiles to. `suggest` asks for each of hundreds of proposals.
    static COMPILED: Mutex<BTreeMap<PathBuf, (String, Arc<Gitignore>)>> = Mutex::new(BTreeMap::new());
    if !file.is_file() {
        return None;
    }
    let content = text::decode_plain(&std::fs::read(file).ok()?)?;
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((known, rules)) = compiled.get(file)
        && *known == content
    {
        return Some(rules.clone());
    }
    let mut builder = GitignoreBuilder::new(folder);
    for line in content.lines() {
        // Git passes over a faulty pattern too.
        let _ = builder.add_line(None, line);
    }
    let rules = Arc::new(builder.build().ok()?);
    compiled.insert(file.to_owned(), (content, rules.clone()));
    Some(rules)
}
