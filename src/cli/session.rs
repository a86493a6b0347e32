//! `bridge session`.

use std::io::{self, IsTerminal, Read};

use serde_json::{Value, json};

use super::global::Global;
use super::output;
use crate::base::error::{Code, Refusal, Result};
use crate::base::text;
use crate::loops::simplify::Outcome;
use crate::store::ledger::session::{self, Entry, Header, Session};

const ENTRY_BYTES: u64 = 16 << 20;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say what the next rounds are for. Earlier rounds stay
    Init {
        #[arg(long, default_value = "simplify")]
        mode: String,
        #[arg(long, value_name = "TEXT", default_value = "")]
        objective: String,
        /// The files to work on, comma-separated
        #[arg(long, value_delimiter = ',')]
        files: Vec<String>,
    },
    /// Add a round: an entry, or the report of `apply`
    Append {
        /// The JSON [default: stdin]
        entry: Option<String>,
        /// What was proposed, for a report, which does not say
        #[arg(long, value_name = "TEXT")]
        summary: Option<String>,
    },
    /// Print the session with all its rounds
    Show,
    /// Print what was tried and not kept, with the hints
    Tried,
}

fn read_entry(given: Option<String>) -> Result<Entry> {
    let invalid = |cause: String| {
        let hint = r#"Pipe in the report of `bridge apply`, or an object such as {"outcome": "kept", "filesTouched": ["a.py"], "proposalSummary": "…"}."#;
        Refusal::new(Code::Usage, format!("cannot use the entry: {cause}"), hint)
    };
    let mut bytes = given.clone().unwrap_or_default().into_bytes();
    if given.is_none() && !io::stdin().is_terminal() {
        io::stdin().take(ENTRY_BYTES).read_to_end(&mut bytes).map_err(|error| invalid(error.to_string()))?;
    }
    let value: Value = serde_json::from_str(&text::decode_plain(&bytes).unwrap_or_default())
        .map_err(|error| invalid(error.to_string()))?;
    if value.get("outcome").is_none() && value.get("applied").is_some() {
        let code: Option<Code> =
            serde_json::from_value(value["errorCode"].clone()).map_err(|error| invalid(error.to_string()))?;
        let is_dry = code.is_none() && value["applied"] == false;
        let outcome = if is_dry { "dry-run".to_owned() } else { Outcome::of(code, value["rolledBack"] == true).name() };
        return Ok(Entry { outcome, ..Entry::from_report(&value) });
    }
    let entry = Entry::parse(value).map_err(|error| invalid(error.to_string()))?;
    if entry.outcome.is_empty() { Err(invalid("it has no `outcome`".to_owned())) } else { Ok(entry) }
}

pub fn run(command: Command, global: &Global) -> Result<u8> {
    let mut session = Session::open(&global.root()?)?;
    match command {
        Command::Init { mode, objective, files } => {
            session.begin(Header { mode, objective, files, ..Header::default() })?;
            output::result(global, &json!({"ledger": session::PATH, "rounds": session.rounds.len()}), |out| {
                writeln!(out, "The ledger is {}.", session::PATH)
            })
        }
        Command::Append { entry, summary } => {
            let entry = read_entry(entry)?;
            let entry =
                session.append(Entry { proposal_summary: summary.unwrap_or(entry.proposal_summary), ..entry })?;
            output::result(global, entry, |out| writeln!(out, "Recorded round {}.", entry.round))
        }
        Command::Show => {
            output::result(global, &session, |out| session.page().lines().try_for_each(|line| output::line(out, line)))
        }
        Command::Tried => output::result(global, &json!({"tried": session.tried().collect::<Vec<_>>()}), |out| {
            session.tried().try_for_each(|it| {
                let rejected = it.rejected("summary");
                let own = (!it.is_kept())
                    .then(|| format!("{} {} {}", it.proposal_summary, it.text("error"), it.text("hint")));
                own.into_iter()
                    .chain(rejected.map(str::to_owned))
                    .try_for_each(|text| output::line(out, &format!("round {}: {}", it.round, text.trim())))
            })
        }),
    }?;
    Ok(0)
}
