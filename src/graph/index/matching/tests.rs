use super::*;
use crate::base::root::Root;
use crate::graph::index::Index;
use crate::project::config::{Flags, Settings};
use crate::project::scan::Workers;

/// How the last mention of `name` in the last file matches its first definition in the first.
fn matched(name: &str, files: &[(&str, &str)]) -> Match {
    let folder = tempfile::tempdir().unwrap();
    for (path, content) in files {
        std::fs::write(folder.path().join(path), content).unwrap();
    }
    let root = Root::find(Some(folder.path())).unwrap();
    let (settings, workers) = (Settings::load(&root, &Flags::default()).unwrap(), Workers::new(Some(1)));
    let mut index = Index::new(&root, &settings, &workers);
    index.load_paths(|_| true);
    let [home, user] = [files[0].0, files[files.len() - 1].0].map(|path| index.get(path).unwrap());
    let item = home.items().find(|item| item.name == name).unwrap();
    index.view().refers_to(user, user.uses_of(name).last().unwrap(), item)
}

#[test]
fn a_receiver_counts_by_its_declared_type() {
    let shelf = ("shelf.py", "class Shelf:\n    def read(self): pass\n");
    let on = |code| matched("read", &[shelf, ("user.py", code)]);
    assert_eq!(on("from shelf import Shelf\ndef f(x: Shelf): x.read()\n"), Match::Certain);
    assert_eq!(on("from shelf import Shelf\nx = Shelf()\nx.read()\n"), Match::Certain);
    assert_eq!(on("from typing import IO\ndef f(x: IO[str]): x.read()\n"), Match::Possible(Doubt::Receiver));
    assert_eq!(on("def f(x): x.read()\n"), Match::Possible(Doubt::Receiver));
}

#[test]
fn a_struct_uses_its_own_method_and_an_interface_any() {
    let types = ("a.go", "package m\ntype a int\ntype b int\ntype i interface{ run() }\n");
    let [ours, other] = [("ours.go", "package m\nfunc (a) run() {}\n"), ("b.go", "package m\nfunc (b) run() {}\n")];
    let on = |code| matched("run", &[ours, other, types, ("user.go", code)]);
    assert_eq!(on("package m\nfunc f(x *b) { x.run() }\n"), Match::No);
    assert_eq!(on("package m\nfunc f(x i) { x.run() }\n"), Match::Possible(Doubt::Receiver));
}

#[test]
fn an_import_counts_for_the_file_that_it_resolves_to() {
    let util = ("util.py", "def _f(): pass\n");
    let other = ("other.py", "def _f(): pass\n");
    assert_eq!(matched("_f", &[util, other, ("user.py", "from util import _f\n")]), Match::Certain);
    assert_eq!(matched("_f", &[util, other, ("user.py", "from other import _f\n")]), Match::No);
    assert_eq!(matched("_f", &[util, ("user.py", "from installed import _f\n")]), Match::Possible(Doubt::Indirect));
}
