//! The tools, and the command line that each call stands for. No argument of a call can become a flag.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Policy;
use crate::change::{self, real_path};
use crate::report::{input_schema, measurement, output_schema};
use crate::{engine, index, rank};

const RANKED: u32 = 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Measure {
    /// Files and folders, from the root. Without any, the whole project.
    #[serde(default)]
    paths: Vec<String>,
    /// List each function too.
    #[serde(default)]
    functions: bool,
    /// List the exported names too.
    #[serde(default)]
    exports: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rank {
    /// Files, folders and globs, from the root.
    #[serde(default)]
    paths: Vec<String>,
    /// How many files to list; 20 by default.
    top: Option<u32>,
    /// The span in which commits count, such as 6.months.
    since: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Refs {
    /// A name such as Cart.total, or the path of a source file.
    target: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Suggest {
    /// Files, folders and globs, from the root.
    #[serde(default)]
    paths: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Apply {
    #[schemars(with = "change::Form")]
    proposal: Value,
    /// Run only the checks that need no write, and return the diff.
    #[serde(default)]
    dry_run: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Record {
    /// The report of apply, or an object with an `outcome`.
    entry: JsonObject,
    /// What was proposed.
    summary: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

fn tool<Input: JsonSchema>(
    name: &'static str,
    description: &'static str,
    output: Value,
    hints: ToolAnnotations,
) -> Tool {
    let object = |schema: Value| Arc::new(schema.as_object().cloned().unwrap_or_default());
    Tool::new(name, description, object(input_schema::<Input>()))
        .with_raw_output_schema(object(output))
        .with_annotations(hints.open_world(false))
}

pub fn list() -> Vec<Tool> {
    let reads = || ToolAnnotations::new().read_only(true).destructive(false);
    let writes = |destroys| ToolAnnotations::new().read_only(false).destructive(destroys);
    let with_list = |name: &str, items: Value| json!({"type": "object", "required": [name], "properties": {name: {"type": "array", "items": items}}});
    let round = json!({"type": "object", "required": ["round", "outcome"], "properties": {"round": {"type": "integer"}, "outcome": {"type": "string"}}});
    vec![
        tool::<Measure>(
            "measure",
            "Size, complexity and exports of source files.",
            output_schema::<measurement::Json>(),
            reads(),
        ),
        tool::<Rank>(
            "rank",
            "The files and functions that most need tidying, with reasons.",
            output_schema::<rank::Ranking>(),
            reads(),
        ),
        tool::<Refs>("refs", "Who uses a name or a file.", output_schema::<index::query::Answer>(), reads()),
        tool::<Refs>(
            "why",
            "The chain of uses that keeps a name or a file alive, or that it is dead.",
            output_schema::<index::why::Why>(),
            reads(),
        ),
        tool::<Suggest>(
            "suggest",
            "Proposals that remove dead code, each ready for apply.",
            with_list("proposals", json!({"type": "object", "required": ["changeSet"]})),
            reads(),
        ),
        tool::<Apply>(
            "apply",
            "Applies a change set, and keeps it only if it is simpler, leaves tests and public API alone, and passes the tests. Otherwise the files stay as they were, and `hint` says what to send instead.",
            output_schema::<engine::Report>(),
            writes(true),
        ),
        tool::<Nothing>(
            "undo",
            "Takes back the last change that was kept.",
            output_schema::<engine::Settled>(),
            writes(true),
        ),
        tool::<Nothing>(
            "ledger",
            "The rounds so far: what was kept, what was not, and why.",
            with_list("rounds", round.clone()),
            reads(),
        ),
        tool::<Record>("ledger_append", "Records a round in the ledger.", round, writes(false)),
    ]
}

/// The arguments for bridge, and its stdin. `None` if there is no such tool.
pub fn command(policy: &Policy, name: &str, input: JsonObject) -> Option<Result<(Vec<String>, String), String>> {
    fn read<T: DeserializeOwned>(input: JsonObject) -> Result<T, String> {
        serde_json::from_value(input.into())
            .map_err(|error| format!("The arguments do not fit the tool's schema: {error}."))
    }
    let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
    let in_program = |command: &str| [words(&[command]), policy.program.clone()].concat();
    let with_paths = |words: Vec<String>, paths: Vec<String>| {
        let is_inside = |path: &&String| {
            real_path(&policy.root.path, path.as_ref()).is_some_and(|it| it.starts_with(&policy.root.path))
        };
        match paths.iter().find(|path| !is_inside(path)) {
            Some(path) => Err(format!("{path} is outside the root. Give paths from the root.")),
            None => Ok(([words, vec!["--".to_owned()], paths].concat(), String::new())),
        }
    };
    Some(match name {
        "measure" => read(input).and_then(|it: Measure| {
            let flags = [(true, "measure"), (it.functions, "--functions"), (it.exports, "--exports")];
            with_paths(flags.iter().filter(|flag| flag.0).map(|flag| flag.1.to_owned()).collect(), it.paths)
        }),
        "rank" => read(input).and_then(|it: Rank| {
            let (top, since) = (format!("--top={}", it.top.unwrap_or(RANKED)), format!("--since={}", it.since.unwrap_or(rank::Since::default().text)));
            with_paths(words(&["rank", &top, &since]), it.paths)
        }),
        "refs" => read(input).and_then(|it: Refs| with_paths(in_program("refs"), vec![it.target])),
        "why" => read(input).and_then(|it: Refs| with_paths(in_program("why"), vec![it.target])),
        "suggest" => read(input).and_then(|it: Suggest| with_paths(in_program("suggest"), it.paths)),
        "apply" => read(input).and_then(|it: Apply| {
            let missing = "No test command was found when the server started. Ask the user to set `validate` in bridge.toml, and to restart it.";
            if policy.checks.is_empty() {
                return Err(missing.to_owned());
            }
            let validate = format!("--checks={}", json!(policy.checks));
            let mode = if it.dry_run { "--dry-run" } else { "--fail-fast" };
            let proposal = it.proposal.as_str().map_or_else(|| it.proposal.to_string(), str::to_owned);
            Ok(([words(&["apply", "--wait", mode, &validate]), policy.gates.clone(), policy.program.clone()].concat(), proposal))
        }),
        "undo" => read(input).map(|Nothing {}| (words(&["undo", "--wait"]), String::new())),
        "ledger" => read(input).map(|Nothing {}| (words(&["session", "show"]), String::new())),
        "ledger_append" => read(input).map(|it: Record| {
            let summary = it.summary.map(|text| format!("--summary={text}"));
            (words(&["session", "append"]).into_iter().chain(summary).collect(), Value::from(it.entry).to_string())
        }),
        _ => return None,
    })
}
