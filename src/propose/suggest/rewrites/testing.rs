//! Runs the rules on a small project, for the tests beside each.

use super::Rewrites;
use crate::base::root::Root;
use crate::project::config::{Flags, Settings};
use crate::project::scan::Workers;
use crate::propose::suggest::{self, Suggester, render};
use crate::syntax::rewrite;

/// `--- path` starts a file, and `«old→new»` marks all that the rewrites of one round must do.
#[track_caller]
pub fn check(project: &str) {
    check_assuming(&[], project);
}

#[track_caller]
pub fn check_assuming(assumptions: &[&str], project: &str) {
    let side = |marked: &str, side: usize| {
        let piece = |piece: &str| match piece.split_once('»') {
            Some((edit, rest)) => edit.split('→').nth(side).unwrap_or_default().to_owned() + rest,
            None => piece.to_owned(),
        };
        marked.split('«').map(piece).collect::<String>()
    };
    let files: Vec<_> = project.split("--- ").filter_map(|file| file.split_once('\n')).collect();
    let folder = tempfile::tempdir().unwrap();
    for (path, marked) in &files {
        let location = folder.path().join(path);
        std::fs::create_dir_all(location.parent().unwrap()).unwrap();
        std::fs::write(location, side(marked, 0)).unwrap();
    }
    crate::base::cache::turn_off();
    let root = Root::find(Some(folder.path())).unwrap();
    let (mut settings, workers) = (Settings::load(&root, &Flags::default()).unwrap(), Workers::new(Some(1)));
    settings.assumptions = assumptions.iter().map(|it| it.parse().unwrap()).collect();
    let index = suggest::load(&root, &settings, &workers);
    let suggester = Suggester::new(&root, &settings, &workers, &index, None);
    let mut findings = super::find(&suggester, &suggester.files, Rewrites::All);
    suggest::keep_apart_from(0, &mut findings);
    for (path, marked) in files {
        let Some(file) = index.get(path).filter(|it| it.language.is_some()) else { continue };
        let cuts: Vec<_> = findings.iter().flat_map(|it| &it.cuts).filter(|cut| cut.place().0.path == path).collect();
        let edits = if cuts.is_empty() { Some(Vec::new()) } else { render::edits(&suggester, file, &cuts) };
        let text = edits.map(|edits| rewrite::apply(&file.survey.text, &edits)).unwrap_or_default();
        assert!(text == side(marked, 1), "{path} is:\n{text}");
    }
}
