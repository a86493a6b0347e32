//! The README's and the guide's sessions are run, in the sample project, and must print what they show.

use crate::runners::python;

/// In a `console` block, a command starts with `$ `, goes on with `> `, and is followed by lines that it prints.
fn run_sessions(page: &str) {
    let project = python().with_identity();
    let blocks = page.split("```console\n").skip(1).filter_map(|rest| rest.split("```").next());
    let steps: Vec<_> = blocks.flat_map(|block| block.strip_prefix("$ ").unwrap().split("\n$ ")).collect();
    assert!(steps.len() > 2);
    for step in steps {
        let (command, shown) = step
            .replace("\n> ", "\0")
            .split_once('\n')
            .map_or((step.replace("\n> ", "\0"), String::new()), |(a, b)| (a.to_owned(), b.to_owned()));
        let run = project.on_terminal(&format!("export NO_COLOR=1\n{}", command.replace('\0', "\n")), "");
        assert!(run.status == 0 || !shown.trim().is_empty(), "{command}: {run:?}");
        for part in shown.lines().flat_map(|line| line.split('…')) {
            assert!(run.stdout.contains(part.trim()), "{command} does not print {part:?}:\n{}", run.stdout);
        }
    }
}

#[test]
fn the_readme_holds() {
    run_sessions(include_str!("../../README.md"));
}

#[test]
fn the_guide_holds() {
    run_sessions(include_str!("../../docs/guide.md"));
}
