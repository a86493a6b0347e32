//! The formula, and its reasons in words. docs/reference/commands.md states it.

use super::{Candidate, RankedFunction};
use crate::base::error::counted;
use crate::project::scan::Measured;
use crate::syntax::facts::Function;

const CHURN_HALF: f64 = 10.0;
/// The share of the score that code gets although nobody touches it.
const DORMANT: f64 = 0.6;

/// A measurement, its weight, and the value at which it counts half.
struct Factor {
    value: f64,
    weight: f64,
    half: f64,
}

/// From 0 towards 1, so that no one giant drowns the other factors.
fn share(value: f64, half: f64) -> f64 {
    value / (value + half)
}

fn factor(value: impl Into<f64>, weight: f64, half: f64) -> Factor {
    Factor { value: value.into(), weight, half }
}

fn score(factors: &[Factor], churn: u32) -> f64 {
    let mess = factors.iter().map(|it| it.weight * share(it.value, it.half)).sum::<f64>()
        / factors.iter().map(|it| it.weight).sum::<f64>();
    (10_000.0 * mess * (DORMANT + (1.0 - DORMANT) * share(churn.into(), CHURN_HALF))).round() / 100.0
}

/// The factors that stand out, or else the largest, each put into words by its index.
fn reasons(factors: &[Factor], words: impl Fn(usize) -> String) -> Vec<String> {
    let mut order: Vec<_> = factors.iter().map(|it| share(it.value, it.half)).enumerate().collect();
    order.sort_by(|a, b| b.1.total_cmp(&a.1));
    let notable = order.iter().take_while(|(_, share)| *share >= 0.4).count();
    order[..notable.max(1)].iter().map(|(index, _)| words(*index)).collect()
}

pub fn length(function: &Function) -> u32 {
    function.end_line - function.line + 1
}

fn function(function: Function, churn: u32) -> RankedFunction {
    let Function { sloc, cyclomatic, nesting, .. } = function;
    let factors = [factor(sloc, 3.0, 60.0), factor(cyclomatic, 4.0, 12.0), factor(nesting, 3.0, 4.0)];
    let reasons = reasons(&factors, |index| match index {
        0 => format!("{} of code", counted(sloc as usize, "line")),
        1 => format!("complexity {cyclomatic}"),
        _ => format!("nested {nesting} deep"),
    });
    RankedFunction { function, score: score(&factors, churn), reasons }
}

/// A function's figure already holds those of the functions inside it.
fn cognitive(functions: &[Function]) -> u32 {
    let mut ordered: Vec<_> = functions.iter().collect();
    ordered.sort_by_key(|it| (it.line, std::cmp::Reverse(it.end_line)));
    ordered.dedup_by(|inner, outer| inner.end_line <= outer.end_line);
    ordered.iter().map(|it| it.cognitive).sum()
}

pub fn file(Measured { path, metrics: it, .. }: Measured, churn: u32, lint: Option<u32>) -> Candidate {
    let density = lint.map(|count| 100.0 * f64::from(count) / f64::from(it.sloc.max(1)));
    let mut factors = vec![
        factor(it.sloc, 2.0, 400.0),
        factor(it.longest_function, 2.5, 60.0),
        factor(it.cyclomatic, 2.5, 80.0),
        factor(it.nesting, 2.0, 4.0),
    ];
    factors.extend(density.map(|density| factor(density, 1.0, 5.0)));
    let name = |key: fn(&Function) -> u32| {
        it.functions.iter().rev().max_by_key(|it| key(it)).map_or("code outside functions", |it| &it.name)
    };
    let mut reasons = reasons(&factors, |index| match index {
        0 => format!("{} of code", counted(it.sloc as usize, "line")),
        1 => format!("{} is {} long", name(length), counted(it.longest_function as usize, "line")),
        2 => format!("complexity {}, most of all in {}", it.cyclomatic, name(|it| it.cyclomatic)),
        3 => format!("{} is nested {} deep", name(|it| it.nesting), it.nesting),
        _ => format!("{:.1} lint findings in 100 lines", density.unwrap_or(0.0)),
    });
    reasons.extend((churn > 2).then(|| format!("changed in {churn} commits")));
    let cognitive = cognitive(&it.functions);
    let mut functions: Vec<_> = it.functions.into_iter().map(|it| function(it, churn)).collect();
    functions.sort_by(|a, b| b.score.total_cmp(&a.score));
    Candidate {
        path,
        score: score(&factors, churn),
        churn,
        sloc: it.sloc,
        cyclomatic: it.cyclomatic,
        nesting: it.nesting,
        longest_function: it.longest_function,
        cognitive,
        duplicated_lines: None,
        removable_lines: None,
        findings: Vec::new(),
        lint,
        reasons,
        functions,
    }
}
