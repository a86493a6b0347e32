//! What only a guess keeps, grouped by that guess. One answer from the user releases each group.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use serde::Serialize;

use super::unused::{self, Going};
use super::{Finding, Reason, Suggester};
use crate::base::error::{counted, excerpt};
use crate::graph::index::{Edge, Reach, Resource, State, Symbol, SymbolId};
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
        // Assets have no lines.
        let (count, unit) = if self.lines == 0 { (self.findings, "file") } else { (self.lines as usize, "line") };
        let stay = if count == 1 { "stays" } else { "stay" };
        format!("{}  {}:{}: {} {stay} because {}", self.id, self.path, self.line, counted(count, unit), self.reason)
    }
}

/// What one guess keeps.
#[derive(Default)]
struct Held<'a, 'r> {
    symbols: Vec<Symbol<'a>>,
    names: Vec<&'r Resource>,
}

pub fn note<'a>(suggester: &Suggester<'a>, candidates: &[Symbol<'a>], names: &[&Resource], reach: &Reach) {
    let mut groups = BTreeMap::<_, (&Edge, Held)>::new();
    let doubted =
        |id: SymbolId| if let State::Doubted(edge) = reach.state(id) { Some((&edge.guess()?.id, edge)) } else { None };
    for &symbol in candidates {
        if let Some((id, edge)) = suggester.view.symbol_id(symbol).and_then(doubted) {
            groups.entry(id).or_insert((edge, Held::default())).1.symbols.push(symbol);
        }
    }
    for &name in names {
        if let Some((id, edge)) = doubted(name.id) {
            groups.entry(id).or_insert((edge, Held::default())).1.names.push(name);
        }
    }
    let groups: Vec<_> = groups.into_values().collect();
    let doubts = suggester.workers.map(&groups, |(edge, held)| doubt(suggester, edge, held));
    *suggester.doubts.lock().unwrap_or_else(PoisonError::into_inner) = doubts.into_iter().flatten().collect();
}

fn doubt<'a>(suggester: &Suggester<'a>, edge: &Edge, Held { symbols, names }: &Held<'a, '_>) -> Option<Doubt> {
    let (guess, all) = (edge.guess()?, Going::new(symbols.to_vec()));
    let free = symbols.iter().copied().filter(|it| unused::reason_to_stay(suggester, *it, &all).is_none());
    let mut going = Going::new(free.collect());
    going.dismissed = Some(guess.id.clone());
    let mut findings = unused::findings(suggester, &going, names, &[]);
    findings.sort_by_key(|it| std::cmp::Reverse(it.lines()));
    let lines = findings.iter().map(Finding::lines).sum();
    let line = guess.line.or_else(|| Some(suggester.view.user(edge)?.line())).unwrap_or(1);
    let mut reason = guess.reason.clone();
    if is_silent(suggester, &going) {
        reason += "; by the coverage that was given, none of it has run";
    }
    let holds = findings.iter().take(SHOWN_FINDINGS).map(|it| it.summary.clone()).collect();
    let has_assets = findings.iter().any(|it| it.reason == Reason::UnusedAsset);
    (lines > 0 || has_assets).then(|| Doubt {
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
