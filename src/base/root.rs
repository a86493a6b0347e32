//! The root that all paths are relative to.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::error::{Code, Refusal, Result};
use super::text;

/// The files whose patterns put a path out of reach, in gitignore syntax.
pub const IGNORE_FILES: [&str; 3] = [".gitignore", ".bridgeignore", ".xoloop-ignore"];

/// All its paths are real: absolute, and free of symlinks.
#[derive(Clone, Debug)]
pub struct Root {
    pub path: PathBuf,
    /// The git work tree that holds the root, or else the root itself.
    pub top: PathBuf,
    pub git_dir: Option<PathBuf>,
    pub current_dir: PathBuf,
}

impl Root {
    /// `named`, else the enclosing git work tree, else the current directory.
    pub fn find(named: Option<&Path>) -> Result<Root> {
        let real_folder = |path: &Path| match fs::canonicalize(path) {
            Ok(real) if real.is_dir() => Ok(real),
            found => {
                let cause = found.map_or_else(|error| error.to_string(), |_| "it is not a folder".to_owned());
                let message = format!("cannot work in {}: {cause}", path.display());
                Err(Refusal::new(Code::Usage, message, "Give --root an existing folder, or run bridge inside one."))
            }
        };
        let named = named.map(real_folder).transpose()?;
        let current_dir = real_folder(Path::new(".")).or_else(|refusal| named.clone().ok_or(refusal))?;
        let start = named.as_ref().unwrap_or(&current_dir);
        let (top, git_dir) = match start.ancestors().find_map(|folder| Some((folder, git_dir(folder)?))) {
            Some((top, git_dir)) => (top.to_owned(), Some(git_dir)),
            None => (start.clone(), None),
        };
        Ok(Root { path: named.unwrap_or_else(|| top.clone()), top, git_dir, current_dir })
    }

    /// The ref that HEAD names, read without starting git.
    pub fn branch(&self) -> Option<String> {
        let head = fs::read_to_string(self.git_dir.as_ref()?.join("HEAD")).ok()?;
        // A repository that keeps its refs in tables has only a placeholder here.
        Some(head.strip_prefix("ref: ")?.trim().to_owned()).filter(|name| name != "refs/heads/.invalid")
    }

    /// An absolute path as reports show it: relative to the root, with `/`.
    pub fn relative(&self, path: &Path) -> String {
        // Nearly every path of a walk is of this plain kind, and comparing components is slow.
        let inner =
            path.to_str().zip(self.path.to_str()).and_then(|(path, root)| path.strip_prefix(root)?.strip_prefix('/'));
        if let Some(inner) = inner.filter(|it| it.split('/').all(|part| !matches!(part, "" | "."))) {
            return inner.to_owned();
        }
        let mut above = self.path.ancestors().enumerate();
        let (ups, rest) =
            above.find_map(|(ups, folder)| Some((ups, path.strip_prefix(folder).ok()?))).unwrap_or((0, path));
        let parts: Vec<_> = std::iter::repeat_n("..".to_owned(), ups).chain(rest.iter().map(text::from_os)).collect();
        if parts.is_empty() { ".".to_owned() } else { parts.join("/") }
    }

    /// The path from the root of the file that a command line names, if it names one.
    pub fn file_named(&self, argument: &str) -> Option<String> {
        let base = if self.current_dir.starts_with(&self.path) { &self.current_dir } else { &self.path };
        base.join(argument).canonicalize().ok().filter(|path| path.is_file()).map(|path| self.relative(&path))
    }

    /// A path that git printed, as reports show it.
    pub fn shown(&self, from_top: &Path) -> String {
        self.relative(&self.top.join(from_top))
    }

    pub fn all_shown(&self, from_top: &[PathBuf]) -> Vec<String> {
        from_top.iter().map(|path| self.shown(path)).collect()
    }

    /// A path that is relative to the root, as git knows it.
    pub fn in_git(&self, path: &str) -> PathBuf {
        self.path.strip_prefix(&self.top).unwrap_or(Path::new("")).join(path)
    }

    /// A folder name that is this root's alone, for what is kept outside it.
    pub fn label(&self) -> String {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        let name: String = name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        format!("{name}-{}", &text::sha256(self.path.as_os_str().as_encoded_bytes())[..12])
    }

    /// What all work trees of the repository share.
    pub fn common_git_dir(&self) -> Option<PathBuf> {
        self.git_dir.as_deref().map(|own| normalise(&common_dir(own)))
    }

    /// Where the lock, the journal and the undo history live.
    pub fn state_dir(&self) -> PathBuf {
        self.git_dir.as_ref().map_or_else(|| self.path.join(".bridge"), |git_dir| git_dir.join("bridge"))
    }
}

/// What all work trees share with the one whose git folder is `own`.
pub fn common_dir(own: &Path) -> PathBuf {
    fs::read_to_string(own.join("commondir")).map_or_else(|_| own.to_owned(), |it| own.join(it.trim_end()))
}

/// `.git` is a folder, or in a linked work tree or a submodule a file that names one.
pub fn git_dir(folder: &Path) -> Option<PathBuf> {
    let mut path = folder.join(".git");
    if path.is_file() {
        path = folder.join(fs::read_to_string(&path).ok()?.strip_prefix("gitdir:")?.trim());
    }
    path.join("HEAD").exists().then(|| fs::canonicalize(path).ok())?
}

/// Whether `folder` is a work tree that `git worktree add` made. A submodule is none.
pub fn is_linked_worktree(folder: &Path) -> bool {
    // Its git folder may be gone, or on another disk.
    let names = |text: String| Path::new(text.trim()).parent().is_some_and(|it| it.ends_with("worktrees"));
    fs::read_to_string(folder.join(".git")).is_ok_and(names)
}

/// An absolute path with `.` and `..` worked out, without asking the file system.
pub fn normalise(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => drop(result.pop()),
            Component::CurDir => {}
            other => result.push(other),
        }
    }
    result
}
