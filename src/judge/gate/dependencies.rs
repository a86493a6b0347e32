//! Where the whole program is known, a manifest may lose dependencies that nothing uses, and nothing else.

use super::Subject;
use crate::base::error::{Code, Refusal, Result};
use crate::graph::index::View;
use crate::graph::index::dependencies::Usage;
use crate::project::packages::manifest::Format;
use crate::store::change::FileChange;

/// The dependencies that a change takes from a manifest. Empty if it does anything else to the file.
pub fn removed(file: &FileChange) -> Vec<String> {
    let Some(format) = Format::of(&file.path).filter(|_| file.after.is_some()) else { return Vec::new() };
    let Some((old, new)) = file.text_of(&file.before).zip(file.text_of(&file.after)) else { return Vec::new() };
    let left = format.dependencies(&new);
    let mut names: Vec<_> = format.dependencies(&old).into_iter().map(|it| it.name).collect();
    names.retain(|name| left.iter().all(|it| it.name != *name));
    let expected = format.without(&old, &names.iter().map(String::as_str).collect::<Vec<_>>());
    if format.says_the_same(&expected, &new) { names } else { Vec::new() }
}

/// `after` holds the sources as the change leaves them, and the manifests as they were.
pub fn check(subjects: &[Subject], after: &View) -> Result<()> {
    for Subject { file, removed_dependencies, .. } in subjects.iter().filter(|it| !it.removed_dependencies.is_empty()) {
        let usages =
            after.files.get(file.path.as_str()).map(|manifest| after.dependencies(manifest)).unwrap_or_default();
        for name in removed_dependencies {
            let cause = match usages.iter().find(|(dependency, _)| dependency.name == *name) {
                Some((_, Usage::Unused)) => continue,
                Some((_, Usage::Named(place))) => format!("is still used at {place}"),
                Some((_, Usage::Possible(cause))) => format!("counts as used: {cause}"),
                None => "is in a file that bridge does not search".to_owned(),
            };
            let hint = "Keep it. If you know that nothing needs it, remove it with your package manager.";
            let message = format!("the dependency `{name}` ({}) {cause}", file.path);
            return Err(Refusal::new(Code::SimplifyDanglingReference, message, hint));
        }
    }
    Ok(())
}
