//! Asks the project's compilers and type checkers: all findings are carried out in a workspace, and those that the new
//! errors name are taken back.

use std::collections::HashSet;
use std::time::Duration;

use super::spared::{Reason, Spared};
use super::{Cut, Finding, Suggester};
use crate::base::error::{Result, excerpt};
use crate::base::exec::{self, interrupt};
use crate::base::notify::Notify;
use crate::base::paths;
use crate::graph::index::Item;
use crate::project::commands::tools;
use crate::store::change::{Plan, Scope};
use crate::store::scratch::Lab;
use crate::syntax::survey::Kind;
use crate::syntax::surveyor::words;
use crate::syntax::tables::table::Compiler;
use crate::syntax::tables::{self, Language};

/// Past this many runs of one compiler, the findings that it has not cleared are left out.
const RUNS: usize = 24;

pub struct Bench<'b, 'l> {
    pub lab: &'b mut Lab<'l>,
    pub limit: Duration,
    pub notify: Notify<'b>,
}

/// One compiler, in one package.
struct Asking<'s, 'a, 'b, 'l> {
    suggester: &'s Suggester<'a>,
    bench: &'s mut Bench<'b, 'l>,
    folder: &'s str,
    command: String,
    /// What it says of the code as it is, without the numbers of lines.
    known: HashSet<String>,
    runs: usize,
}

struct Said {
    has_passed: bool,
    text: String,
}

fn without_numbers(line: &str) -> String {
    line.replace(|c: char| c.is_ascii_digit(), "")
}

impl<'a> Suggester<'a> {
    /// Leaves out the findings whose code a compiler misses, and notes on the others who has agreed.
    pub fn confirm(&self, findings: &mut Vec<Finding<'a>>, mut bench: Bench) -> Result<()> {
        bench.lab.refresh();
        for language in tables::ALL.iter().filter(|it| it.family() == *it) {
            let mut asked = HashSet::new();
            for compiler in &language.table.cutting.compilers {
                for (folder, command) in tools::set_up(self.root, self.view.project, compiler) {
                    if findings.iter().any(|it| concerns(it, language, folder)) && asked.insert(folder) {
                        let asking = Asking {
                            suggester: self,
                            bench: &mut bench,
                            folder,
                            command,
                            known: HashSet::new(),
                            runs: 0,
                        };
                        asking.ask(compiler, language, findings)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A dependency is left to the gate on lock files.
fn concerns(finding: &Finding, language: &Language, folder: &str) -> bool {
    let is_its_own = |cut: &Cut| {
        let file = cut.place().0;
        !cut.is_resource() && file.family() == Some(language) && paths::below(&file.path, folder).is_some()
    };
    finding.is_dead() && finding.cuts.iter().any(is_its_own)
}

impl Asking<'_, '_, '_, '_> {
    fn ask(mut self, compiler: &Compiler, language: &Language, findings: &mut Vec<Finding>) -> Result<()> {
        (self.bench.notify)(&format!("asking {} to confirm the dead code", compiler.name));
        let Some(before) = self.run(&self.command.clone(), &[])? else { return Ok(()) };
        let lists_errors = compiler.lists_all_errors
            && before.text.lines().any(|line| line.contains("): error") || line.contains(": error:"));
        if !before.has_passed && !lists_errors {
            let cause = before.text.lines().find(|line| line.to_lowercase().contains("error")).unwrap_or_default();
            (self.bench.notify)(&format!(
                "{} confirms nothing, as it fails on the code as it is: {}",
                compiler.name,
                excerpt(&exec::mask(cause), 160)
            ));
            return Ok(());
        }
        self.known = before.text.lines().map(without_numbers).collect();
        let report = match compiler.reporter.as_ref().map(|it| &it.run) {
            Some(Some(command)) => match tools::located(self.suggester.root, "file", command) {
                Some(command) => self.run(&command, &[])?.map(|it| it.text),
                None => None,
            },
            _ => Some(before.text),
        };
        let own: Vec<_> = findings.iter().filter(|it| concerns(it, language, self.folder)).collect();
        let mut cleared = Vec::new();
        self.settle(own, &mut cleared, &compiler.name)?;
        let cleared: HashSet<_> = cleared.into_iter().map(|it| std::ptr::from_ref(it).addr()).collect();
        let verdicts: Vec<_> = findings
            .iter()
            .map(|it| concerns(it, language, self.folder).then(|| cleared.contains(&std::ptr::from_ref(it).addr())))
            .collect();
        let mut verdicts = verdicts.into_iter();
        findings.retain_mut(|finding| {
            let verdict = verdicts.next().flatten();
            if verdict == Some(true) {
                finding.confirmed_by.push(compiler.name.clone());
                let reporter = compiler
                    .reporter
                    .as_ref()
                    .filter(|it| report.as_ref().is_some_and(|text| is_reported(finding, text, &it.signs)));
                finding.confirmed_by.extend(reporter.map(|it| it.name.clone()));
            }
            verdict != Some(false)
        });
        Ok(())
    }

    /// `None` if there is no workspace to run it in.
    fn run(&mut self, command: &str, findings: &[&Finding]) -> Result<Option<Said>> {
        let proposal = self.suggester.proposal(findings);
        let plan = if findings.is_empty() {
            Plan::default()
        } else {
            Plan::new(&proposal, &Scope::check(self.suggester.root, &proposal, None)?)?
        };
        let (folder, limit) = (exec::quote(self.folder), self.bench.limit);
        let tried = self.bench.lab.run(&[&plan], &|_, dir| {
            dir.run_script(&format!("cd ./{folder} && {}", dir.translate(command)), limit, &[])
        })?;
        interrupt::check()?;
        let outcome = tried.and_then(|mut it| it.pop()).map(|it| it.result);
        Ok(outcome.map(|it| Said { has_passed: it.passed(), text: exec::without_colours(&it.text()) }))
    }

    /// Moves those of `pending` to `cleared` that bring no new error.
    fn settle<'f, 'a>(
        &mut self,
        mut pending: Vec<&'f Finding<'a>>,
        cleared: &mut Vec<&'f Finding<'a>>,
        name: &str,
    ) -> Result<()> {
        while !pending.is_empty() {
            self.runs += 1;
            let said = if self.runs <= RUNS {
                self.run(&self.command.clone(), &[&cleared[..], &pending].concat())?
            } else {
                None
            };
            let Some(said) = said else {
                pending
                    .iter()
                    .for_each(|it| self.take_back(it, format!("{name} fails without this or another finding")));
                return Ok(());
            };
            let is_new = |line: &&str| !self.known.contains(&without_numbers(line)) && !line.contains("warning");
            let errors: Vec<_> = said.text.lines().filter(is_new).filter(|line| !line.trim().is_empty()).collect();
            if said.has_passed || (errors.is_empty() && !self.known.is_empty() && said.text.contains("error")) {
                cleared.append(&mut pending);
                return Ok(());
            }
            let count = pending.len();
            pending.retain(|finding| {
                let names = finding.names();
                let error =
                    errors.iter().find(|line| count == 1 || quoted_words(line).any(|word| names.contains(&word)));
                error
                    .inspect(|line| {
                        self.take_back(finding, format!("{name} says: {}", excerpt(&exec::mask(line), 200)))
                    })
                    .is_none()
            });
            if pending.len() == count && count == 1 {
                self.take_back(pending.remove(0), format!("{name} fails without it"));
            } else if pending.len() == count {
                let second = pending.split_off(count / 2);
                self.settle(std::mem::replace(&mut pending, second), cleared, name)?;
            }
        }
        Ok(())
    }

    fn take_back(&self, finding: &Finding, cause: String) {
        (self.bench.notify)(&format!("left alone: {} ({cause})", finding.summary));
        self.suggester.spare(Spared::finding(finding, Reason::Unconfirmed, Some(cause)));
    }
}

/// The words of an error that may be names, and no prose: those in quotes, and those after Go's and Java's fixed phrases.
fn quoted_words(line: &str) -> impl Iterator<Item = &str> {
    const LEAD_INS: [&str; 10] = ["`", "'", "\"", "/", ".", "undefined: ", "method ", "variable ", "field ", "class "];
    let start = line.find(": ").unwrap_or(0);
    words(line)
        .filter(move |(at, _)| *at > start && LEAD_INS.iter().any(|it| line[..*at].ends_with(it)))
        .map(|(_, word)| word)
}

/// Whether a report calls each function of a finding dead, or else each of its definitions.
fn is_reported(finding: &Finding, report: &str, signs: &[String]) -> bool {
    let items = finding.cuts.iter().flat_map(|cut| match cut {
        Cut::Definition(item) => vec![*item],
        Cut::File(file, _) => file.items().filter(|it| it.kind == Kind::Function).collect(),
        _ => Vec::new(),
    });
    let mut items: Vec<_> = items.filter(|it| it.kind != Kind::Extension).collect();
    if items.iter().any(|it| it.kind == Kind::Function) {
        items.retain(|it| it.kind == Kind::Function);
    }
    let lines: Vec<_> = report.lines().filter(|line| signs.iter().any(|sign| line.contains(sign))).collect();
    let is_listed = |item: &Item| {
        lines.iter().any(|line| {
            line.contains(paths::file_name(&item.file.path)) && words(line).any(|(_, word)| word == item.name)
        })
    };
    !items.is_empty() && items.iter().all(is_listed)
}
