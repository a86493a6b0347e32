//! What an episode can show of the path that it took, and how much of that a change needs before it is vouched for.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::region::{Region, Subject, Version, called_names};
use crate::judge::behaviour::Request;
use crate::judge::behaviour::conditions::whole_condition;
use crate::judge::revision::Side;
use crate::syntax::survey::{Span, covers};
use crate::syntax::tree::{Kind, Role};

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    /// This site has run.
    Site(usize),
    /// A condition was false. The next mark says that it was true.
    False,
    True,
}

/// Its number is its place among those of its version.
pub struct Mark {
    /// The place of the innermost subject around it.
    pub subject: usize,
    pub span: Span,
    pub meaning: Meaning,
    /// For a part of a condition, the words of the whole.
    condition: String,
}

/// Something that compared episodes must show.
pub struct Need {
    pub version: Version,
    pub any_of: Vec<usize>,
    /// What to say if they do not.
    pub lack: String,
}

impl Need {
    /// `marks` are of its own version.
    pub fn is_met_by(&self, marks: &BTreeSet<usize>) -> bool {
        self.any_of.iter().any(|mark| marks.contains(mark))
    }
}

/// The conditions that an episode has met, and the ways that they went, in a form that is the same for both versions.
pub fn route<'m>(marks: &'m [Mark], taken: &BTreeSet<usize>) -> Vec<(&'m str, bool)> {
    let conditions = taken.iter().filter_map(|it| marks.get(*it)).filter(|it| !it.condition.is_empty());
    let mut route: Vec<_> = conditions.map(|it| (it.condition.as_str(), it.meaning == Meaning::True)).collect();
    route.sort_unstable();
    route
}

pub fn of(region: &Region, version: Version) -> Vec<Mark> {
    let (subjects, mut marks) = (region.subjects(version), Vec::new());
    for outermost in subjects.iter().filter(|it| it.outer.is_none()) {
        let holder =
            |span: &Span| subjects.iter().rposition(|it| it.unit == outermost.unit && covers(&it.body.span(), span));
        for (number, site) in outermost.source.file.survey.sites.iter().enumerate() {
            if let Some(probe) = &site.probe
                && covers(&outermost.body.span(), &probe.around)
                && let Some(subject) = holder(&probe.around)
            {
                let (span, meaning) = (site.span.clone(), Meaning::Site(number));
                marks.push(Mark { subject, span, meaning, condition: String::new() });
            }
        }
        for (operand, whole) in outermost.body.descendants().filter_map(|it| Some((it, whole_condition(it)?))) {
            let Some(subject) = holder(&operand.span()) else { continue };
            let condition = whole.words().filter(|it| !matches!(*it, "(" | ")")).collect::<Vec<_>>().join(" ");
            let mark = |meaning| Mark { subject, span: operand.span(), meaning, condition: condition.clone() };
            marks.extend([mark(Meaning::False), mark(Meaning::True)]);
        }
    }
    marks
}

/// The tokens of a subject that the other version lacks.
pub fn changed_tokens<'a>(side: &'a Side, subject: &Subject) -> impl Iterator<Item = usize> + use<'a> {
    side.survey().tokens_in(&subject.body.span()).filter(|token| side.partners[*token].is_none())
}

pub fn side<'a>(request: &Request<'a>, revision: usize, version: Version) -> &'a Side {
    let revision = &request.revisions[revision];
    if version == Version::Old { &revision.old } else { &revision.new }
}

/// What must be seen of one changed function: that each changed site runs, and each changed condition goes both ways.
pub fn needs(request: &Request, region: &Region, marks: &[Vec<Mark>; 2], number: usize) -> Vec<Need> {
    let (target, mut needs) = (&request.targets[number], Vec::new());
    for version in Version::BOTH {
        let (subjects, own_marks) = (region.subjects(version), version.of(marks));
        let side = side(request, target.revision, version);
        let is_own =
            |subject: &Subject| subject.targets.contains(&number) && subject.source.file.path == side.file.path;
        let (survey, token_sites) = (side.survey(), side.survey().token_sites());
        let mut sites: Vec<_> = match version {
            Version::Old => target.sites.clone(),
            Version::New => {
                let tokens = region.changed(version).filter(|it| is_own(it)).flat_map(|it| changed_tokens(side, it));
                tokens
                    .filter(|token| survey.token(*token).contains(char::is_alphanumeric))
                    .map(|it| token_sites[it])
                    .collect()
            }
        };
        sites.sort_unstable();
        sites.dedup();
        for site in sites.into_iter().map(|site| &survey.sites[site]) {
            let is_within = |mark: &Mark| is_own(&subjects[mark.subject]) && covers(&site.span, &mark.span);
            let any_of: Vec<_> = (0..own_marks.len()).filter(|it| is_within(&own_marks[*it])).collect();
            let lack =
                format!("nothing ran line {} of the {} version", side.file.line(site.span.start), version.name());
            if !any_of.is_empty() {
                needs.push(Need { version, any_of, lack });
            }
        }
        let others = version
            .other()
            .of(marks)
            .iter()
            .filter(|it| !region.subjects(version.other())[it.subject].targets.is_empty());
        let kept: HashSet<_> = others.map(|it| &it.condition).collect();
        let dropped = dropped_steps(region, version, number);
        for (place, mark) in own_marks.iter().enumerate().filter(|(_, it)| !it.condition.is_empty()) {
            let subject = &subjects[mark.subject];
            if (is_own(subject) && !kept.contains(&mark.condition)) || dropped.contains(&subject.name) {
                let (file, way) = (&subject.source.file, mark.meaning == Meaning::True);
                let lack = format!(
                    "the condition at {} in the {} version was never {way}",
                    file.place(mark.span.start),
                    version.name()
                );
                needs.push(Need { version, any_of: vec![place], lack });
            }
        }
    }
    needs
}

/// The helpers that only this version of a function calls just for what they do. One that only checks its arguments shows
/// nothing until a check fails.
pub fn dropped_steps<'u>(region: &Region<'u>, version: Version, target: usize) -> Vec<&'u str> {
    let mut counts: BTreeMap<&str, i64> = BTreeMap::new();
    for (call, name) in
        region.changed(version).filter(|it| it.targets.contains(&target)).flat_map(|it| called_names(it.body))
    {
        if super::dialects::is_dropped(call) {
            counts.insert(name, 1);
        }
    }
    for (_, name) in region.changed(version.other()).flat_map(|it| called_names(it.body)) {
        counts.remove(name);
    }
    let is_unchanged = |name: &&str| region.changed(version).all(|it| it.name != *name);
    counts.into_keys().filter(is_unchanged).collect()
}

/// A field that only the old version of a function sets, and that the new code still has. A trace shows such a write only
/// if the field held something else before.
pub fn dropped_write<'u>(region: &Region<'u>, target: usize) -> Option<&'u str> {
    let written = |subject: &Subject<'u>| {
        let assignments = subject.body.descendants().filter(|it| it.kind() == Kind::Assign);
        let places = assignments.filter_map(|it| it.get(Role::Target)).filter(|it| it.words().any(|word| word == "."));
        places
            .filter_map(|it| it.words().last().filter(|word| word.starts_with(char::is_alphabetic)))
            .collect::<Vec<_>>()
    };
    let is_still_named = |field: &str| region.changed(Version::New).any(|it| it.body.words().any(|word| word == field));
    let is_still_there =
        |field: &str| region.changed(Version::New).any(|it| it.source.tree.root().words().any(|word| word == field));
    let mut fields = region.changed(Version::Old).filter(|it| it.targets.contains(&target)).flat_map(written);
    fields.find(|field| !is_still_named(field) && is_still_there(field))
}
