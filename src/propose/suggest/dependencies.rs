//! Dependencies that nothing uses.

use super::spared::{self, Spared};
use super::{Cut, Finding, Reason, Suggester};
use crate::engine::locks::obstacle;
use crate::graph::index::dependencies::Usage;
use crate::project::packages::locks;

pub fn find<'a>(suggester: &Suggester<'a>) -> Vec<Finding<'a>> {
    let (view, mut findings) = (&suggester.view, Vec::new());
    for (&file, usages) in suggester.manifests.iter().zip(view.dependencies_of_each(&suggester.manifests)) {
        for (dependency, usage) in usages {
            let spare = |reason, detail| {
                let (path, line) = (file.path.clone(), file.line(dependency.span.start));
                suggester.spare(Spared { path, line, name: dependency.name.clone(), reason, detail: Some(detail) });
            };
            match usage {
                Usage::Named(_) => {}
                Usage::Possible(cause) => spare(spared::Reason::UsedImplicitly, cause),
                Usage::Unused if let Some(refusal) = obstacle(view.project, &file.path) => {
                    spare(spared::Reason::LockFile, refusal.message);
                }
                Usage::Unused => {
                    let summary =
                        format!("{}: unused dependency `{}`", file.place(dependency.span.start), dependency.name);
                    let locks = locks::of(view.project, &file.path).into_iter().map(|(path, _)| path).collect();
                    let cuts = vec![Cut::Dependency(file, dependency.span, dependency.name)];
                    findings.push(Finding { locks, ..Finding::dead(Reason::UnusedDependency, summary, cuts) });
                }
            }
        }
    }
    findings
}
