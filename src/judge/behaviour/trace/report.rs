//! Says how much is known of each changed function.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::Deed;
use super::episode::Outcome;
use super::findings::{Findings, Tally, Witness};
use super::marks::{self, Meaning};
use super::recorder::Recorder;
use super::region::{Subject, Unit, Version};
use super::variations::{Trust, is_answer};
use super::wording::Wording;
use crate::base::error::excerpt;
use crate::base::paths;
use crate::judge::behaviour::{Counterexample, Doubt, Level, Suspects, harness};
use crate::syntax::survey::{self, Access, How, Span};
use crate::syntax::tables::Language;
use crate::syntax::tree::{Kind, Role};

/// These guard against what tests seldom bring about, and no probe shows whether they did.
const GUARDS: [&str; 5] = ["?.", "??", "??=", "try", "finally"];

#[derive(Default)]
pub struct Traced {
    /// By the number of the target.
    pub functions: BTreeMap<usize, Known>,
    pub counterexamples: Vec<(Suspects, Counterexample)>,
    pub test_runs: u32,
    pub have_tests_passed: bool,
}

/// Of one changed function.
#[derive(Clone)]
pub struct Known {
    pub level: Level,
    pub inputs: usize,
    pub varied: usize,
    pub is_cut_short: bool,
    /// It has run where the two versions differed, perhaps through another function's fault.
    pub is_masked: bool,
    /// The parts of a sift that may have caused the doubt about it.
    pub doubted_parts: BTreeSet<usize>,
    /// The two versions differ on a value that can probably turn up, so nothing else may vouch for it.
    pub is_suspect: bool,
    pub doubt: Option<Doubt>,
    pub note: Option<String>,
    /// Its sites that have been compared, in the old version and in the new.
    pub sites: [Vec<usize>; 2],
}

pub fn report(
    recorder: &Recorder,
    language: &Language,
    units: &[Unit],
    findings: &Findings,
    trouble: Option<&str>,
) -> Traced {
    let mut traced = Traced { test_runs: recorder.runs, ..Traced::default() };
    for (suspects, witness) in &findings.differences.all {
        traced.counterexamples.push((suspects.clone(), counterexample(recorder, language, witness)));
    }
    let unseen = Version::BOTH.map(|version| recorder.unseen(version));
    for (&target, tally) in &findings.tallies {
        let (level, lack) = level(recorder, units, target, tally, findings, &unseen);
        let doubt = tally.doubt.as_ref().map(|(trust, witness)| {
            let Counterexample { input, old, new, .. } = counterexample(recorder, language, witness);
            let [input, old, new] = [input, old, new].map(|it| excerpt(&it, 200));
            log::debug!("{trust:?} doubt: for `{input}`, before: {old}; after: {new}");
            format!("the two may differ: for `{input}`, before: {old}; after: {new}")
        });
        let sites = Version::BOTH.map(|version| {
            let own = version.of(&findings.compared).iter().filter_map(|it| version.of(recorder.marks).get(*it));
            let revision = Some(recorder.request.targets[target].revision);
            let subject = |mark: &marks::Mark| &recorder.region.subjects(version)[mark.subject];
            let own = own
                .filter(|it| subject(it).targets.contains(&target) && units[subject(it).unit].revision() == revision);
            own.filter_map(|it| if let Meaning::Site(site) = it.meaning { Some(site) } else { None }).collect()
        });
        let dropped = marks::dropped_write(recorder.region, target).filter(|_| !recorder.dialect.replays());
        let doubt = doubt.or(dropped.map(|field| format!("it no longer sets `{field}`, which a later call may read")));
        let level = if dropped.is_some() { Level::Unobserved } else { level };
        let suspects = tally.doubt.as_ref().map(|(_, witness)| findings.suspects_in([&witness.old, &witness.new]));
        let standing = tally
            .doubt
            .as_ref()
            .zip(suspects.as_ref())
            .map(|((_, witness), all)| standing(recorder, target, witness, all));
        let note = match (trouble.filter(|_| level == Level::Unobserved), doubt) {
            (Some(trouble), Some(doubt)) => Some(format!("{trouble}; {doubt}")),
            (trouble, doubt) => trouble.map(str::to_owned).or(doubt).or(lack),
        };
        let known = Known {
            doubt: standing,
            level,
            inputs: tally.traced + tally.replayed,
            varied: tally.replayed,
            is_cut_short: tally.is_cut_short,
            is_masked: tally.masked > 0,
            doubted_parts: suspects.iter().flatten().map(|it| recorder.request.part_of(*it)).collect(),
            is_suspect: dropped.is_some() || tally.doubt.as_ref().is_some_and(|(trust, _)| *trust >= Trust::Likely),
            note,
            sites,
        };
        // A short replay does not find again all that kept a long one from vouching for it.
        let earlier = recorder.request.known_before(target).filter(|it| it.level == Level::Unobserved);
        let known = match earlier {
            Some(earlier) if recorder.dialect.replays() && !known.is_suspect => earlier.clone(),
            _ => known,
        };
        traced.functions.insert(target, known);
    }
    traced
}

fn standing(recorder: &Recorder, target: usize, witness: &Witness, suspects: &Suspects) -> Doubt {
    let called = recorder.region.subject(Version::Old, witness.old.function).map_or(&[][..], |it| &it.targets);
    let is_callee = !called.contains(&target) && called.iter().any(|it| suspects.contains(it));
    Doubt { suspects: suspects.len(), is_callee }
}

/// With the reason, where that is `Unobserved` and there is no doubt to give.
fn level(
    recorder: &Recorder,
    units: &[Unit],
    target: usize,
    tally: &Tally,
    findings: &Findings,
    unseen: &[Vec<(usize, Span, String)>; 2],
) -> (Level, Option<String>) {
    let unobserved = |lack: String| (Level::Unobserved, Some(lack));
    if tally.doubt.is_some() {
        return (Level::Unobserved, None);
    }
    if tally.traced + tally.replayed == 0 {
        return unobserved("no test was seen to run it".to_owned());
    }
    if let Some(need) = tally.first_unmet(&findings.compared) {
        return unobserved(need.lack.clone());
    }
    if tally.replayed > 0 {
        return (Level::Replayed, None);
    }
    for version in Version::BOTH {
        for subject in recorder.region.changed(version).filter(|it| it.targets.contains(&target)) {
            let Some(revision) = units[subject.unit].revision() else { continue };
            let side = marks::side(recorder.request, revision, version);
            if let Some(step) = marks::dropped_steps(recorder.region, version, target).first() {
                return unobserved(format!("a trace cannot show all that `{step}` does"));
            }
            for token in marks::changed_tokens(side, subject) {
                let (at, word) = (side.survey().tokens[token].start, side.survey().token(token));
                let is_unseen =
                    version.of(unseen).iter().any(|(unit, span, _)| *unit == subject.unit && span.contains(&at));
                if is_unseen || GUARDS.contains(&word) || (!recorder.dialect.replays() && changes_a_global(subject, at))
                {
                    return unobserved(format!(
                        "a trace cannot show all that line {} of the {} version does",
                        side.file.line(at),
                        version.name()
                    ));
                }
            }
        }
    }
    (Level::Traced, None)
}

/// Whether the statement at `at` starts with a variable that is no input, and so does not show afterwards.
fn changes_a_global(subject: &Subject, at: usize) -> bool {
    let (file, node) = (&subject.source.file, subject.source.tree.node_at(at));
    let statement =
        std::iter::once(node).chain(node.ancestors()).find(|it| it.parent().is_some_and(|it| it.kind() == Kind::Block));
    let Some(statement) = statement.filter(|it| matches!(it.kind(), Kind::Statement | Kind::Assign | Kind::Other))
    else {
        return false;
    };
    let Some(first) = statement.descendants().find(|it| it.kind() == Kind::Name && it.role() != Role::Callee) else {
        return false;
    };
    match file.uses_of(first.text()).iter().find(|it| it.at == first.span().start).map(|it| (&it.how, it.access)) {
        Some((How::Name(Some(binding)), _)) => {
            let definition = &file.survey.definitions[*binding];
            definition.kind == survey::Kind::Variable
                && definition.level != survey::Level::Local
                && !definition.is_instance_field
        }
        Some((How::Name(None), access)) => {
            access != Access::Call && file.table().packages_are_folders && !first.text().starts_with(char::is_uppercase)
        }
        _ => false,
    }
}

fn counterexample(
    recorder: &Recorder,
    language: &Language,
    Witness { gap, old, new, changes, finder }: &Witness,
) -> Counterexample {
    let style = harness::table(language).map(|it| &it.style).expect("each dialect has a table");
    let wording = Wording::new(style, &[old, new], &[old.world()]);
    let subject = recorder.region.subject(Version::Old, old.function);
    let function = subject
        .and_then(|it| it.targets.first())
        .map(|it| recorder.request.targets[*it].name.clone())
        .unwrap_or_default();
    let called = match subject {
        Some(inner) if inner.outer.is_some() => format!("{function}.{}", inner.name),
        _ => function.clone(),
    };
    let folder = format!("{}/", recorder.folder.canonicalize().unwrap_or_default().display());
    let from_test = wording.text(&old.test.replace(&folder, ""));
    // A call with nothing but data can be pasted into a test.
    let is_plain = !old.inputs.to_string().contains("\"$")
        && old.calls.is_empty()
        && subject.is_some_and(|it| it.outer.is_none() && it.owner.is_empty());
    let input = wording.input(&called, &old.inputs, if is_plain { &[] } else { changes });
    let pinned = match (&gap.old, subject) {
        (Deed::Ends(Outcome::Returns(_)), Some(subject)) if is_plain => {
            let module = if language.name() == "python" {
                format!("{}.", paths::stem(&subject.source.file.path))
            } else {
                String::new()
            };
            style.pin(&format!("{module}{input}"), &wording.deed(&gap.old))
        }
        _ => String::new(),
    };
    let is_made_up = old.world.is_none() && recorder.dialect.replays();
    let origin = if is_made_up { "On made-up objects".to_owned() } else { format!("From the test {from_test}") };
    Counterexample {
        input: input.replace(&folder, ""),
        old: wording.deed(&gap.old).replace(&folder, ""),
        new: wording.deed(&gap.new).replace(&folder, ""),
        test: format!("{}\n{pinned}", style.remark(&origin)).trim_end().to_owned(),
        needs_made_up_answer: changes.iter().any(is_answer) || (is_made_up && !old.calls.is_empty()),
        from_test: if is_made_up { None } else { Some(from_test) },
        function,
        finder: finder.clone(),
    }
}
