//! What only a guess keeps, grouped by that guess. One answer from the user releases each group.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use serde::Serialize;

use super::unused::{self, Going};
use super::{Finding, Suggester};
use crate::base::error::excerpt;
use crate::graph::index::{Edge, State, Symbol};
use crate::project::config::LIBRARY_DOUBT;
use crate::syntax::survey::Kind;

/// One guess, without which `findings` proposals of `lines` lines would be made.
#[derive(Clone, Serialize)]
pub struct Doubt {
    pub id: String,
    pub path: String,
    pub line: u32,
    pub reason: String,
    pub lines: u32,
    pub findings: usize,
    /// The summaries of the largest of those.
    pub holds: Vec<String>,
}

const SHOWN_FINDINGS: usize = 50;

impl Doubt {
    /// For a person, in one line.
    pub fn sentence(&self) -> String {
        let stay = if self.lines == 1 { "line stays" } else { "lines stay" };
        format!("{}  {}:{}: {} {stay} because {}", self.id, self.path, self.line, self.lines, self.reason)
    }
}

pub fn note<'a, 'g>(suggester: &Suggester<'a>, candidates: &[Symbol<'a>], state: &dyn Fn(Symbol) -> State<'g>) {
    let mut groups = BTreeMap::<_, (&Edge, Vec<_>)>::new();
    for &symbol in candidates {
        if let State::Doubted(edge) = state(symbol)
            && let Some(guess) = edge.guess()
        {
            groups.entry(&guess.id).or_insert((edge, Vec::new())).1.push(symbol);
        }
    }
    let groups: Vec<_> = groups.into_values().collect();
    let doubts = suggester.workers.map(&groups, |(edge, symbols)| doubt(suggester, edge, symbols));
    *suggester.doubts.lock().unwrap_or_else(PoisonError::into_inner) = doubts.into_iter().flatten().collect();
}

fn doubt<'a>(suggester: &Suggester<'a>, edge: &Edge, symbols: &[Symbol<'a>]) -> Option<Doubt> {
    let (guess, all) = (edge.guess()?, Going::new(symbols.to_vec()));
    let free = symbols.iter().copied().filter(|it| unused::reason_to_stay(suggester, *it, &all).is_none());
    let mut going = Going::new(free.collect());
    going.dismissed = Some(guess.id.clone());
    let mut findings = unused::findings(suggester, &going, &[]);
    findings.sort_by_key(|it| std::cmp::Reverse(it.lines()));
    let lines = findings.iter().map(Finding::lines).sum();
    let line = guess.line.or_else(|| Some(suggester.view.user(edge)?.line())).unwrap_or(1);
    let mut reason = guess.reason.clone();
    if is_silent(suggester, &going) {
        reason += "; by the coverage that was given, none of it has run";
    }
    let holds = findings.iter().take(SHOWN_FINDINGS).map(|it| it.summary.clone()).collect();
    (lines > 0).then(|| Doubt {
        id: guess.id.clone(),
        path: guess.path.clone(),
        line,
        reason,
        lines,
        findings: findings.len(),
        holds,
    })
}

/// Whether the coverage has watched all its functions. One that had run would be alive.
fn is_silent(suggester: &Suggester, going: &Going) -> bool {
    let mut functions =
        going.symbols.iter().filter(|it| it.item().is_none_or(|item| item.kind == Kind::Function)).peekable();
    functions.peek().is_some() && functions.all(|it| suggester.settings.coverage.of(&it.file().path).next().is_some())
}

impl Suggester<'_> {
    /// Those that came up while the findings were made, with the most lines first.
    pub fn doubts(&self) -> Vec<Doubt> {
        let mut doubts = self.doubts.lock().unwrap_or_else(PoisonError::into_inner).clone();
        doubts.sort_by(|a, b| (b.lines, &a.path, a.line).cmp(&(a.lines, &b.path, b.line)));
        doubts
    }

    /// A warning for each id of `dismiss` that matches no doubt.
    pub fn idle_dismissals(&self) -> Vec<String> {
        let is_used =
            |id: &String| self.view.dismissed().contains(id) || (self.settings.application && *id == LIBRARY_DOUBT);
        let idle = self.settings.dismissed.iter().filter(|id| !is_used(id));
        idle.map(|id| format!("warning: no doubt has the id {}; `bridge suggest` lists them", excerpt(id, 40)))
            .collect()
    }
}
