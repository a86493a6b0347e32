//! Each framework's file, on a small application. `fixtures/cases/frameworks.txt` says what must stay.

use std::collections::BTreeMap;

use serde_json::json;

use crate::project::{Project, fixtures};

/// What a line of the cases asks for, by kind.
type Things<'a> = BTreeMap<&'a str, Vec<&'a str>>;

fn of_kind<'a>(things: &Things<'a>, kind: &str) -> Vec<&'a str> {
    things.get(kind).cloned().unwrap_or_default()
}

fn each(names: &[&str], form: &str) -> String {
    names.iter().map(|name| form.replace("NAME", name)).collect()
}

/// An application whose class `Cart` has the used method `total`, and the members. `Shelf` has the unused `spare`, and
/// the calls. One of its objects goes to each module that it is `handed` to.
fn application<'a>(language: &str, dependencies: &[&str], things: &Things<'a>) -> Vec<(String, String)> {
    let (members, bases, marks) = (of_kind(things, "member"), of_kind(things, "base"), of_kind(things, "decorator"));
    let (calls, handed, wrappers) = (of_kind(things, "call"), of_kind(things, "handed"), of_kind(things, "wrapper"));
    // A base or a wrapper is written `MODULE=NAME`.
    let imported = || bases.iter().chain(&wrappers).filter_map(|it| it.split_once('='));
    let imports = |form: &str| {
        imported().map(|(module, name)| form.replace("MODULE", module).replace("NAME", name)).collect::<String>()
    };
    let plain = |names: &[&'a str]| names.iter().filter_map(|it| it.rsplit('=').next()).collect::<Vec<_>>();
    let (bases, marks) = (plain(&bases), [marks, plain(&wrappers)].concat());
    let (files, loaded): (Vec<(&str, String)>, _) = match language {
        "javascript" => {
            let list: BTreeMap<_, _> = dependencies.iter().map(|name| (name, "1")).collect();
            let cart = format!("export class Cart {{ total() {{}} {} }}\n", each(&members, "NAME() {} "));
            let shelf = format!(
                "{}{}export class Shelf {}{{ size() {{}} spare() {{}} {} }}\n",
                imports("import { NAME } from 'MODULE';\n"),
                each(&marks, "@NAME() "),
                each(&bases, "extends NAME "),
                each(&calls, "NAME() {} ")
            );
            let main = "import { Cart } from './cart';\nimport { Shelf } from './shelf';\nnew Cart().total(new Shelf().size());\n";
            let main = each(&handed, "import { take } from 'NAME';\ntake(new Shelf());\n") + main;
            let manifest = json!({"private": true, "dependencies": list}).to_string();
            (
                vec![("package.json", manifest), ("src/cart.ts", cart), ("src/shelf.ts", shelf), ("src/main.ts", main)],
                "export const loaded = 1;\n",
            )
        }
        "python" => {
            let cart =
                format!("class Cart:\n    def total(self): pass\n{}", each(&members, "    def NAME(self): pass\n"));
            let shelf = format!(
                "{}{}class Shelf({}):\n    def size(self): pass\n    def spare(self): pass\n{}",
                imports("from MODULE import NAME\n"),
                each(&marks, "@NAME\n"),
                bases.concat(),
                each(&calls, "    def NAME(self): pass\n")
            );
            let main = "from shop.cart import Cart\nfrom shop.shelf import Shelf\nCart().total(Shelf().size())\n";
            let main = main.to_owned() + &each(&handed, "import NAME\nNAME.take(Shelf())\n");
            (
                vec![
                    ("requirements.txt", each(dependencies, "NAME\n")),
                    ("shop/cart.py", cart),
                    ("shop/shelf.py", shelf),
                    ("main.py", main),
                ],
                "def loaded(): pass\n",
            )
        }
        "java" => {
            let cart = format!("package shop;\npublic class Cart {{ {} }}\n", each(&members, "public void NAME() {} "));
            let shelf = format!(
                "package shop;\n{}{}public class Shelf {{ public void {SPARE}() {{}} {} }}\n",
                imports("import MODULE.NAME;\n"),
                each(&marks, "@NAME "),
                each(&calls, "public void NAME() {} "),
                SPARE = if handed.is_empty() { "spare" } else { "newInstance" }
            );
            let main = format!(
                "package shop;\n{}class Main {{ public static void main(String[] a) {{ new Cart(); new Shelf(); {} }} }}\n",
                each(&handed, "import NAME.Taker;\n"),
                each(&handed, "Taker.take(new Shelf()); ")
            );
            let build = format!("mainClass = 'shop.Main'\n{}", each(dependencies, "implementation 'NAME:x:1'\n"));
            (
                vec![
                    ("build.gradle", build),
                    ("shop/Cart.java", cart),
                    ("shop/Shelf.java", shelf),
                    ("shop/Main.java", main),
                ],
                "public class Loaded {}\n",
            )
        }
        "go" => {
            let main = format!(
                "package main\n{}type Shelf struct{{}}\ntype Size int\nfunc (Shelf) Spare() {{}}\n{}func main() {{ _ = Shelf{{}}; {} }}\n",
                each(&handed, "import taker \"NAME\"\n"),
                each(&calls, "func (Shelf) NAME(Size) {}\n"),
                each(&handed, "taker.Take(Shelf{})")
            );
            (
                vec![
                    ("go.mod", format!("module shop\n{}", each(dependencies, "require NAME v1.0.0\n"))),
                    ("main.go", main),
                ],
                "",
            )
        }
        _ => {
            let manifest = format!("[package]\nname = 'shop'\n[dependencies]\n{}", each(dependencies, "NAME = '1'\n"));
            let main = format!(
                "pub struct Cart;\nimpl Cart {{ {} }}\nfn main() {{ Cart; }}\n",
                each(&members, "pub fn NAME() {} ")
            );
            (vec![("Cargo.toml", manifest), ("src/main.rs", main)], "pub fn loaded() {}\n")
        }
    };
    let loaded = of_kind(things, "file").into_iter().map(|path| (path, loaded.to_owned()));
    files.into_iter().chain(loaded).map(|(path, text)| (path.to_owned(), text)).collect()
}

/// The summaries of all proposals. A file that no framework loads may also be held by a doubt.
fn proposed(language: &str, dependency: Option<&str>, things: &Things) -> String {
    let project = Project::without_git(&[]);
    let dependencies: Vec<_> = dependency.into_iter().chain(of_kind(things, "dependency")).collect();
    application(language, &dependencies, things).iter().for_each(|(path, text)| project.write(path, text));
    let run = project.run(&["suggest", "--whole-program"]).ends(0, "");
    let doubted = if things.contains_key("file") { run.column("doubts", "holds") } else { json!([]) };
    format!("{} {doubted}", run.column("proposals", "rationale"))
}

#[test]
fn each_framework_keeps_what_it_loads_and_only_where_it_is_used() {
    let folder = fixtures().join("../grammars/frameworks");
    let cases = std::fs::read_to_string(fixtures().join("cases/frameworks.txt")).unwrap();
    let lines: Vec<Vec<_>> =
        cases.lines().filter(|it| !it.starts_with('#')).map(|it| it.split(' ').collect()).collect();
    assert_eq!(lines.len(), std::fs::read_dir(&folder).unwrap().count());
    let mut failures = Vec::new();
    // What is said of `Shelf` needs imports, which would explain a dependency. So it gets a project of its own.
    let is_of_shelf = |word: &str| !["file:", "member:", "dependency:"].iter().any(|kind| word.starts_with(kind));
    let halves = lines.iter().flat_map(|words| {
        let (shelf, others): (Vec<_>, Vec<_>) = words[2..].iter().copied().partition(|word| is_of_shelf(word));
        let wanted = [(!shelf.is_empty(), shelf), (!others.is_empty() || words.len() == 2, others)];
        wanted.into_iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, half)| [&words[..2], &half].concat())
    });
    for words in halves {
        let data = std::fs::read_to_string(folder.join(format!("{}.toml", words[0]))).unwrap();
        let language = data.lines().find_map(|line| line.strip_prefix("language = ")).unwrap().trim_matches('"');
        let (dependency, mut things) = (Some(words[1]).filter(|it| *it != "-"), Things::new());
        for (kind, name) in words[2..].iter().filter_map(|word| word.split_once(':')) {
            things.entry(kind).or_default().push(name);
        }
        let (with, without) =
            (proposed(language, dependency, &things), dependency.map(|_| proposed(language, None, &things)));
        if dependency.is_some_and(|it| things.is_empty() && with.contains(it)) {
            failures.push(format!("{}: {with}", words[0]));
        }
        for (kind, name) in things.iter().flat_map(|(kind, names)| names.iter().map(move |name| (*kind, *name))) {
            let (text, stays) = match kind {
                "base" | "decorator" | "wrapper" => ("Shelf.spare".to_owned(), false),
                "handed" if words[0].starts_with("go-") => continue,
                "handed" if language == "java" => ("Shelf.newInstance".to_owned(), false),
                "handed" => (if language == "go" { "Shelf.Spare" } else { "Shelf.spare" }.to_owned(), false),
                "call" => {
                    failures.extend(
                        with.contains(&format!("{name}`")).then(|| format!("{} call:{name}: {with}", words[0])),
                    );
                    continue;
                }
                "file" => (name.to_owned(), true),
                _ => (format!("{name}`"), true),
            };
            if with.contains(&text) == stays || without.as_ref().is_some_and(|it| it.contains(&text) != stays) {
                failures.push(format!("{} {kind}:{name}\n  with: {with}\n  without: {without:?}", words[0]));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn users_can_describe_their_own() {
    let settings = "whole_program = true\n[[frameworks]]\nname = 'jobs'\nlanguage = 'python'\nmembers = ['spare']\n\
                    [[frameworks.loads]]\nfiles = ['shop/*_job.py']\nexports = ['perform']\n";
    let project = Project::without_git(&[
        ("bridge.toml", settings),
        ("shop/mail_job.py", "def perform(): pass\ndef old(): pass\n"),
    ]);
    application("python", &[], &Things::new()).iter().for_each(|(path, text)| project.write(path, text));
    assert_eq!(project.run(&["suggest"]).column("proposals", "rationale"), json!(["shop/mail_job.py:2: unused `old`"]));
    project.write("bridge.toml", settings.replace("*_job", "[job"));
    project.run(&["suggest"]).refuses("in the framework `jobs`");
}

#[test]
fn an_alembic_revision_stays_in_any_folder() {
    let project = Project::without_git(&[
        ("shop/changes/a1.py", "revision = 'a1'\ndown_revision = None\ndef upgrade(): pass\n"),
        ("shop/changes/old.py", "def convert(): pass\n"),
    ]);
    for (path, text) in application("python", &["alembic"], &Things::new()) {
        project.write(&path, text);
    }
    let proposed = project.run(&["suggest", "--whole-program"]).column("proposals", "rationale").to_string();
    assert!(proposed.contains("old.py") && !proposed.contains("a1.py"), "{proposed}");
}
