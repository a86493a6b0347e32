//! Runs the project's own linters in a workspace, and reads what they have made of its files.

use super::Run;
use crate::base::error::{Refusal, Result};
use crate::base::exec::{self, interrupt};
use crate::base::{paths, text};
use crate::graph::index::Index;
use crate::project::commands::{self, tools};
use crate::propose::suggest::Fixed;
use crate::syntax::tables;

pub fn fixes(run: &mut Run, index: &Index) -> Result<Vec<Fixed>> {
    let (mut fixes, mut has_run) = (Vec::new(), false);
    for language in tables::ALL.iter() {
        let files: Vec<_> = index.files().filter(|file| file.family() == Some(language)).collect();
        for fixer in language.table.cutting.fixers.iter().filter(|_| !files.is_empty()) {
            let mut folders = tools::folders(&index.project, &fixer.files);
            if folders.is_empty() && fixer.runs_anywhere {
                folders.push("");
            }
            for folder in folders {
                let Some(command) = tools::located(run.root, &paths::join(folder, "file"), &fixer.run) else {
                    continue;
                };
                let linter = &fixer.name;
                (run.notify)(&format!("asking {linter} for its fixes"));
                run.job.tester.lab.refresh();
                let site = run.job.tester.lab.workspace_to_edit().map_err(|error| {
                    Refusal::usage(
                        format!("--fixers needs a workspace, and none can be made: {error}"),
                        "Raise workspace_limit_mb, or go without --fixers.",
                    )
                })?;
                let script = format!("cd ./{} && {}", exec::quote(folder), site.translate(&command));
                let outcome = site.run_script(&script, run.job.tester.limit, &[])?;
                interrupt::check()?;
                let before = fixes.len();
                for file in files.iter().filter(|file| paths::below(&file.path, folder).is_some()) {
                    let Ok(fixed) = text::read_file(&site.folder.join(&file.path)) else { continue };
                    let text = text::with_lf(&fixed).into_owned();
                    fixes.extend((text != file.survey.text).then(|| Fixed {
                        linter: linter.clone(),
                        path: file.path.clone(),
                        text,
                    }));
                }
                // A linter also fails for what it cannot fix.
                if fixes.len() == before && !outcome.passed() {
                    (run.notify)(&format!("{linter} fixed nothing: it {}", commands::describe(&outcome)));
                }
                has_run = true;
            }
        }
    }
    if !has_run {
        (run.notify)("found no linter to ask: --fixers needs ruff, ESLint, oxlint, clippy or Go to be installed");
    }
    Ok(fixes)
}
