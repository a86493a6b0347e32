//! Rust's executor is built as an example of the crate, so that the compiler decides what is public.

use std::path::Path;

use super::rust_members::Interface;
use crate::base::error::Result;
use crate::base::exec::quote;
use crate::base::exec::shell;
use crate::base::paths;
use crate::base::template::fill;
use crate::judge::behaviour::carve::{self, Meaning};
use crate::judge::behaviour::catalogue::Declarations;
use crate::judge::behaviour::harness::{
    Bench, FileEdit, Harness, RunTests, Setup, Source, compile_failure, write_files,
};
use crate::project::packages::Project;
use crate::store::scratch::WorkDir;
use crate::syntax::rust::lexed;

const EXECUTOR: &str = include_str!("../../../../harnesses/rust/executor.rs");
const MAIN: &str = include_str!("../../../../harnesses/rust/main.template");
const HITS: &str = include_str!("../../../../harnesses/rust/hits.template");
const EXAMPLE: &str = "bridge_executor";
/// How often the list of members is cut down to what compiles. Names, types and borrows each take a round.
const BUILDS: usize = 6;

pub struct Rust;

impl Harness for Rust {
    fn package_folder(&self, project: &Project, path: &str) -> String {
        let is_crate = |folder: &&str| project.exists(&paths::join(folder, "Cargo.toml"));
        paths::folders_around(path).find(is_crate).unwrap_or_default().to_owned()
    }

    /// With macro calls spelled as plain calls, and without the code that the tests are about.
    fn test_text(&self, text: &str) -> Option<String> {
        let tokens = lexed::tokens(text);
        let find = |texts: &[&str]| (0..tokens.len()).find(|&at| lexed::starts_with(&tokens[at..], texts));
        let first = find(&["#", "[", "cfg", "(", "test", ")", "]", "mod"])
            .or_else(|| find(&["#", "[", "test", "]"]).and(Some(0)))?;
        let (mut plain, mut done) = (String::new(), tokens[first].start);
        for call in tokens[first..].windows(3) {
            let name = match [call[0].text, call[1].text, call[2].text] {
                [name @ ("assert" | "assert_eq" | "assert_ne"), "!", "("] => format!("{name}_"),
                ["vec", "!", "["] => String::new(),
                _ => continue,
            };
            plain += &text[done..call[0].start];
            plain += &name;
            done = call[1].end();
        }
        Some(plain + &text[done..])
    }

    fn prepare<'a>(&self, bench: &'a Bench<'a>, _: RunTests) -> Result<Setup<'a>> {
        let manifest_path = paths::join(bench.folder, "Cargo.toml");
        let manifest = bench.project.read_toml(&manifest_path).unwrap_or_default();
        let name = manifest["lib"]["name"]
            .as_str()
            .or(manifest["package"]["name"].as_str())
            .unwrap_or_default()
            .replace('-', "_");
        let mut addition =
            format!("\n[[example]]\nname = \"{EXAMPLE}\"\npath = '{{tools}}/main.rs'\nedition = \"2021\"\n");
        let mut root = paths::join(bench.folder, manifest["lib"]["path"].as_str().unwrap_or("src/lib.rs"));
        if !bench.project.exists(&root) {
            // A program is built as a library, so that what it marks `pub` can be called.
            root = paths::join(bench.folder, "src/main.rs");
            addition += "\n[lib]\npath = \"src/main.rs\"\n";
        }
        let interface = Interface::new(bench.sources, &root, &name);
        let names = |_: &Source, used: &str| match used {
            _ if interface.has_type(used) || used == name => Some(Meaning::Entry(used.to_owned())),
            _ => interface.has_function(used).then(|| Meaning::Member(name.clone(), used.to_owned())),
        };
        let steps = carve::steps(bench.tests, bench.table, &names);
        let mut edits = vec![
            (manifest_path, FileEdit::Append(addition)),
            (root, FileEdit::Append(HITS.replace("{probes}", &bench.probes.to_string()))),
        ];
        let mut members = interface.members;
        for (number, call) in bench.calls.iter().enumerate() {
            let body =
                format!("{{ {}\ncrate::__bridge::s::format!(\"{{:?}}\", {{ {}\n}}) }}", call.setup, call.expression);
            let function = format!("pub fn run() -> crate::__bridge::s::string::String {body}");
            let item =
                format!("\n#[allow(warnings)] #[doc(hidden)] impl crate::__bridge::Case<{number}> {{ {function} }}\n");
            edits.push((call.path.to_owned(), FileEdit::Append(item)));
            members.push(format!("all.push((\"case {number}\", |_| Some(Outcome(\"value\", {name}::__bridge::Case::<{number}>::run(), \"\"))));"));
        }
        let (opening, closing) =
            ("fn members() -> Vec<(&'static str, Member)> { let mut all: Vec<(&str, Member)> = Vec::new();", "all }");
        let lines = [
            "use prelude::*;".to_owned(),
            interface.items.join("\n"),
            opening.to_owned(),
            members.join("\n"),
            closing.to_owned(),
        ];
        let main = fill(MAIN, &[("lines", &lines.join("\n")), ("crate", &name)]);
        Ok(Setup {
            entries: Vec::new(),
            spare_entries: Vec::new(),
            call_entries: vec![name; bench.calls.len()],
            declarations: Declarations { types: interface.types.into_values().collect(), ..Declarations::default() },
            steps,
            edits,
            build: Box::new(move |dir, folder| build(bench, dir, folder, &main)),
        })
    }
}

/// The lines of `main` are guesses from the syntax. Those that the compiler refuses are dropped.
fn build(bench: &Bench, dir: &WorkDir, folder: &Path, main: &str) -> Result<String, String> {
    // Only some of the code is there under the default features.
    let words: Vec<_> = shell::split(bench.command, &dir.folder).into_iter().flat_map(|simple| simple.words).collect();
    let is_feature = |index: &usize| {
        words[*index].ends_with("-features")
            || words[*index].starts_with("--features=")
            || words[index.saturating_sub(1)] == "--features"
    };
    let features: Vec<_> = (0..words.len()).filter(is_feature).map(|index| quote(&words[index])).collect();
    let messages = folder.join("messages");
    let script = format!(
        "cd {} && cargo build --offline --example {EXAMPLE} {} --message-format json-diagnostic-short >{}",
        quote(dir.folder.join(bench.folder)),
        features.join(" "),
        quote(&messages)
    );
    let mut lines: Vec<_> = main.lines().collect();
    let mut output = String::new();
    for _ in 0..BUILDS {
        write_files(folder, &[("main.rs", &lines.join("\n")), ("executor.rs", EXECUTOR)])?;
        let outcome = bench.compile(dir, &script);
        let messages = crate::base::text::read_file(&messages).unwrap_or_default();
        let messages: Vec<serde_json::Value> =
            messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        if let Some(executable) =
            messages.iter().filter(|it| it["target"]["name"] == EXAMPLE).find_map(|it| it["executable"].as_str())
        {
            let hidden: Vec<_> = bench.lone_names.iter().map(quote).collect();
            return Ok(format!("{} {}", quote(executable), hidden.join(" ")));
        }
        let errors: Vec<_> = messages.iter().filter(|it| it["message"]["level"] == "error").collect();
        output = errors.iter().filter_map(|it| it["message"]["rendered"].as_str()).collect::<String>()
            + &outcome.err().unwrap_or_default();
        log::debug!("{output}");
        let own = errors
            .iter()
            .filter(|it| it["target"]["name"] == EXAMPLE)
            .filter_map(|it| it["message"]["spans"].as_array())
            .flatten();
        let spans = own.filter(|span| span["is_primary"] == true).flat_map(|span| [span, &span["expansion"]["span"]]);
        let is_guess = |index: &usize| {
            lines
                .get(*index)
                .is_some_and(|line| ["all.push", "use ::", "object!"].iter().any(|it| line.starts_with(it)))
        };
        let faulty: Vec<_> =
            spans.filter_map(|span| (span["line_start"].as_u64()? as usize).checked_sub(1)).filter(is_guess).collect();
        if faulty.is_empty() {
            break;
        }
        for index in faulty {
            lines[index] = "";
        }
    }
    Err(compile_failure(output))
}
