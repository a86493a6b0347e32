//! The first page of the help, with the commands grouped by their job.

use std::fmt::Write;

const START: &str = "\
Start with:
  bridge simplify    preview the dead code; add --yes to remove it and run the tests
  bridge rank        see which files most need work
  bridge check       review your uncommitted change";

pub const GROUPS: [(&str, &[&str]); 5] = [
    ("Look", &["rank", "measure", "suggest", "duplicates", "why", "refs", "reach"]),
    ("Shrink", &["simplify", "undo", "recover"]),
    ("Gate a change", &["check", "sift", "apply", "verify", "session"]),
    ("Run unattended", &["run", "clean", "optimize", "distill"]),
    ("Set up", &["init", "mcp", "schema", "completions", "man"]),
];

/// clap has no headings for commands, so the template lists them.
pub fn grouped(command: clap::Command) -> clap::Command {
    let mut lists = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(lists, "\n{title}:");
        for inner in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let _ = writeln!(lists, "  {:13}{}", inner.get_name(), inner.get_about().unwrap_or_default());
        }
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{START}\n{lists}\nOptions:\n{{options}}{{after-help}}"
    ))
}
