//! The tests that cover a file, and the command that runs no more than those.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::exec::quote;
use crate::graph::index::{Index, User};
use crate::syntax::survey::How;
use crate::syntax::tables;

/// In a validation command, stands for the covering test files.
const PLACEHOLDER: &str = "{tests}";

/// A runner that takes files, given nothing but switches.
const RUNNER: &str = r"(?x) ^ (\S+\ run\ |npx\ )? (\S*/)?
    (pytest | python[\d.]*\ -m\ (pytest|unittest) | node\ --test | jest | vitest\ run) (\ +(-[qvxb]+|--\w[\w-]*=[\w.-]+))* $";
const TEST_FILE: &str = r"(^|/)test_[^/]*\.py$|_test\.py$|\.(test|spec)\.[cm]?[jt]sx?$";

#[derive(Default)]
pub struct Covering {
    /// Test files that import the target, directly or through other files.
    pub files: BTreeSet<String>,
    pub imports_directly: bool,
}

pub fn whole(command: &str) -> String {
    command.replace(PLACEHOLDER, "")
}

impl Covering {
    pub fn find(index: &Index, target: &str) -> Covering {
        static IS_TEST: LazyLock<Regex> = LazyLock::new(|| Regex::new(TEST_FILE).expect("the pattern is valid"));
        let (view, mut covering) = (index.view(), Covering::default());
        let (mut seen, mut queue) = (BTreeSet::from([target]), Vec::from_iter(index.get(target)));
        while let Some(file) = queue.pop() {
            for User { file: user, .. } in view.importers(file).into_iter().filter(|it| it.mention.how == How::Module) {
                covering.imports_directly |= file.path == target && tables::is_test_path(&user.path);
                if seen.insert(&user.path) {
                    covering.files.extend(IS_TEST.is_match(&user.path).then(|| user.path.clone()));
                    queue.push(user);
                }
            }
        }
        covering
    }

    /// `command` for these files alone, where that is sure to mean the same; otherwise all of it.
    pub fn narrow(&self, command: &str) -> String {
        let files: Vec<_> = self
            .files
            .iter()
            .map(|path| quote(if path.starts_with('-') { format!("./{path}") } else { path.clone() }))
            .collect();
        let takes_files = Regex::new(RUNNER).expect("the pattern is valid").is_match(command.trim());
        // unittest finds a module by path only in the root, or in packages.
        let is_known = !command.contains("unittest") || self.files.iter().all(|path| !path.contains('/'));
        match files.len() {
            1..=200 if command.contains(PLACEHOLDER) => command.replace(PLACEHOLDER, &files.join(" ")),
            1..=200 if takes_files && is_known => format!("{} {}", command.trim(), files.join(" ")),
            _ => whole(command),
        }
    }
}
