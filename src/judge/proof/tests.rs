use crate::base::root::Root;
use crate::graph::index::Index;
use crate::judge::revision::Revision;
use crate::project::config::{Flags, Settings};
use crate::project::scan::Workers;

/// Whether each changed function is proven. In `marked`, `«old→new»` is the change.
fn is_proven(path: &str, marked: &str) -> bool {
    let version = |side: usize| {
        let piece = |piece: &str| match piece.split_once('»') {
            Some((edit, rest)) => edit.split('→').nth(side).unwrap_or_default().to_owned() + rest,
            None => piece.to_owned(),
        };
        marked.split('«').map(piece).collect::<String>()
    };
    let folder = tempfile::tempdir().unwrap();
    let root = Root::find(Some(folder.path())).unwrap();
    let (settings, workers) = (Settings::load(&root, &Flags::default()).unwrap(), Workers::new(Some(1)));
    let (index, revisions) = (Index::new(&root, &settings, &workers), [Revision::of(path, &version(0), &version(1))]);
    let changed = super::changed_functions(&revisions, &index.view_with(&[path], [&revisions[0].old.file].into_iter()));
    assert!(!changed.is_empty() && revisions[0].new.survey().parsed, "nothing to prove in {marked}");
    changed.iter().all(|function| function.is_equivalent)
}

#[test]
fn rewrites_are_proven_and_their_near_misses_are_not() {
    let mut failures = Vec::new();
    for case in include_str!("../../../fixtures/cases/proofs.txt").split("\n=== ").skip(1) {
        let (title, marked) = case.split_once('\n').unwrap();
        let (verdict, path) = (title.split(' ').next().unwrap(), title.split([' ', ':']).nth(1).unwrap());
        if is_proven(path, &format!("{marked}\n")) != (verdict == "SAME") {
            failures.push(title);
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
