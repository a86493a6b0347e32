//! Finds the programs that a project installs for itself, such as its formatter.

use super::is_installed;
use crate::base::root::Root;
use crate::base::{exec, paths};
use crate::project::packages::Project;
use crate::syntax::tables;
use crate::syntax::tables::table::Compiler;

const TOOL_FOLDERS: [&str; 3] = ["node_modules/.bin", ".venv/bin", "venv/bin"];

/// The program that `command` starts, after the variables that it sets.
pub fn program(command: &str) -> Option<&str> {
    command.split(' ').find(|word| !word.contains('='))
}

/// `command`, with the copy of its program that is nearest to the file at `path`. `None` if there is none, nor one on
/// the `PATH`.
pub fn located(root: &Root, path: &str, command: &str) -> Option<String> {
    let program = program(command)?;
    let mut own = paths::folders_around(path)
        .flat_map(|it| TOOL_FOLDERS.map(|tools| root.path.join(it).join(tools).join(program)));
    let Some(found) = own.find(|path| path.is_file()) else {
        return is_installed(program).then(|| command.to_owned());
    };
    let start = program.as_ptr() as usize - command.as_ptr() as usize;
    Some([&command[..start], &exec::quote(found), &command[start + program.len()..]].concat())
}

/// The folders in which the project has set a tool up and installed it, each with its command there.
pub fn set_up<'p>(root: &Root, project: &'p Project, tool: &Compiler) -> Vec<(&'p str, String)> {
    let mut found = Vec::new();
    for folder in folders(project, &tool.files) {
        let mut settings = tool.files.iter().filter_map(|name| project.read(&paths::join(folder, name)));
        if tool.containing.as_ref().is_none_or(|sign| settings.any(|text| text.contains(sign))) {
            found.extend(located(root, &paths::join(folder, "file"), &tool.run).map(|command| (folder, command)));
        }
    }
    found
}

/// The outermost folders that hold one of a tool's files.
pub fn folders<'p>(project: &'p Project, files: &[String]) -> Vec<&'p str> {
    let is_its_file =
        |path: &&str| files.iter().any(|name| name == paths::file_name(path)) && !tables::is_test_path(path);
    let all: Vec<_> = project.starting_with("").filter(is_its_file).map(paths::folder).collect();
    let mut outermost: Vec<_> = all
        .iter()
        .copied()
        .filter(|it| !all.iter().any(|outer| outer != it && paths::below(it, outer).is_some()))
        .collect();
    outermost.sort_unstable();
    outermost.dedup();
    outermost
}
