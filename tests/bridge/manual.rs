//! The README's and the guide's sessions are run, in the sample projects, and must print what they show. Links must lead somewhere.

use std::path::Path;

use crate::project::Project;
use crate::runners::pytest_folder;

/// In a `console` block, a command starts with `$ `, goes on with `> `, and is followed by lines that it prints. Its exit
/// status is 0, unless `$ echo $?` shows another.
fn run_sessions(page: &str, sample: &str) {
    let mut project = Project::sample(sample).with_programs(pytest_folder()).with_identity();
    project.env.push(("BRIDGE_SEARCH_INPUTS", "10000".into()));
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let steps: Vec<_> = blocks.flat_map(|block| block.strip_prefix("$ ").unwrap().split("\n$ ")).collect();
    assert!(steps.len() > 2);
    let mut steps = steps.into_iter().peekable();
    while let Some(step) = steps.next() {
        let step = step.replace("\n> ", "\0");
        let (command, shown) = step.split_once('\n').unwrap_or((&step, ""));
        let status = steps.next_if(|it| it.starts_with("echo $?\n")).map_or("0", |it| it["echo $?\n".len()..].trim());
        let run = project.on_terminal(&format!("export NO_COLOR=1\n{}", command.replace('\0', "\n")), "");
        assert_eq!(run.status.to_string(), status, "{command}: {run:?}");
        for part in shown.lines().flat_map(|line| line.split('…')) {
            assert!(run.stdout.contains(part.trim()), "{command} does not print {part:?}:\n{}", run.stdout);
        }
    }
}

#[test]
fn the_readme_holds() {
    run_sessions(include_str!("../../README.md"), "python");
}

#[test]
fn the_guide_holds() {
    run_sessions(include_str!("../../docs/guide.md"), "application");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = walkdir::WalkDir::new(top.join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-', "")
    };
    let mut broken = Vec::new();
    for page in docs
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
        .chain(["README.md", "ARCHITECTURE.md", "grammars/README.md"].map(|it| top.join(it)))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        for link in
            text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.starts_with("http"))
        {
            let (path, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { page.clone() } else { page.parent().unwrap().join(path) };
            let has_heading = || {
                std::fs::read_to_string(&target).unwrap().lines().any(|it| it.starts_with('#') && anchor(it) == wanted)
            };
            if !target.exists() || !(wanted.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}
