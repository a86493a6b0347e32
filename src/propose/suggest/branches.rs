//! Statements that cannot be reached, and branches on a constant.

use super::{Cut, Finding, Reason};
use crate::graph::index::File;
use crate::syntax::survey::{Cause, How, Level, Part, Span, Survey, Unreachable, covers};

pub fn find(file: &File) -> Vec<Finding<'_>> {
    if file.survey.unreachable.is_empty() {
        return Vec::new();
    }
    let survey = file.in_full();
    let mut merged: Vec<Unreachable> = Vec::new();
    for next in &survey.unreachable {
        let adjoins = |last: &Unreachable| survey.tokens_in(&last.span).end == survey.tokens_in(&next.span).start;
        match merged.last_mut() {
            Some(last) if covers(&last.span, &next.span) => {}
            // One may declare what the next uses.
            Some(last) if last.live.is_none() && next.live.is_none() && adjoins(last) => last.span.end = next.span.end,
            _ => merged.push(next.clone()),
        }
    }
    merged.into_iter().filter_map(|unreachable| finding(file, unreachable)).collect()
}

/// The white space before `at`, if nothing else stands before it on its line.
fn indent(survey: &Survey, at: usize) -> Option<&str> {
    Some(&survey.text[survey.lines.span(survey.lines.line(at)).start..at]).filter(|it| it.trim().is_empty())
}

fn finding(file: &File, Unreachable { span, live, cause }: Unreachable) -> Option<Finding<'_>> {
    let (survey, line) = (file.in_full(), file.line(span.start));
    let is_dead = |at: usize| span.contains(&at) && !live.as_ref().is_some_and(|live| live.contains(&at));
    // In a list of statements, so that no `else` or loop is left without a body.
    let site = survey.sites.iter().find(|it| it.span.start == span.start && it.part == Part::Statement)?;
    let is_listed = site.probe.as_ref().is_none_or(|probe| probe.form != "body");
    let mut declared = survey.definitions.iter().filter(|it| is_dead(it.at));
    let is_needed = declared.any(|it| {
        let is_sole = !survey.definitions.iter().any(|other| other.binding == it.binding && !is_dead(other.at));
        it.level != Level::Local
            || (is_sole
                && survey.uses.iter().any(|mention| !is_dead(mention.at) && mention.how == How::Name(Some(it.binding))))
    });
    if !is_listed || is_needed || file.is_marked_at(line) {
        return None;
    }
    let (reason, what) = match cause {
        Cause::ConstantCondition => (Reason::ConstantBranch, "a branch on a constant"),
        Cause::Jump => (Reason::Unreachable, "unreachable code"),
    };
    let cut = match live.filter(|live| !live.is_empty()) {
        None => Cut::Statements(file, span),
        Some(live) => Cut::Rewrite(file, span.clone(), unwrapped(survey, &span, live)?),
    };
    Some(Finding::dead(reason, format!("{}:{line}: {what}", file.path), vec![cut]))
}

/// The text of `live` with its comments, at the indentation of `span`.
fn unwrapped(survey: &Survey, span: &Span, mut live: Span) -> Option<String> {
    let tokens = survey.tokens_in(&live);
    let gap = survey.tokens[tokens.start.checked_sub(1)?].end
        ..survey.tokens.get(tokens.end).map_or(span.end, |it| it.start.min(span.end));
    for comment in survey.comments.iter().filter(|it| covers(&gap, it)) {
        live = live.start.min(comment.start)..live.end.max(comment.end);
    }
    let text = &survey.text[live.clone()];
    if !text.contains('\n') {
        return Some(text.to_owned());
    }
    // The lines of a string cannot move.
    tokens.clone().all(|token| !survey.token(token).contains('\n')).then_some(())?;
    let outer = indent(survey, span.start)?;
    Some(text.replace(&format!("\n{}", indent(survey, live.start).unwrap_or(outer)), &format!("\n{outer}")))
}
