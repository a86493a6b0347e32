//! The tools, and the command line that each call stands for. No argument of a call can become a flag.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Policy;
use crate::cli::report::{input_schema, measurement, output_schema};
use crate::engine;
use crate::graph::{duplicates, index};
use crate::propose::rank;
use crate::store::change::{self, real_path};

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
struct Paths {
    /// Files, folders and globs, from the root.
    #[serde(default)]
    paths: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Apply {
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(with = "change::Form")]
    proposal: Value,
    /// In place of a proposal, the id of one from suggest.
    id: Option<String>,
    /// Run only the checks that need no write, and return the diff.
    #[serde(default)]
    dry_run: bool,
    /// Cut the change into parts that stand alone, keep those that pass, and say why the others do not.
    #[serde(default)]
    split: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Sift {
    /// The branch or commit that the work started from. Without it, the uncommitted change is sifted.
    base: Option<String>,
    /// A new branch for the parts that pass. Without it, nothing is written.
    branch: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Check {
    /// The branch or commit to compare with. Without it, the uncommitted change is checked.
    base: Option<String>,
    /// Check only what is staged.
    #[serde(default)]
    staged: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Reach {
    /// A source file, from the root.
    path: String,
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

/// Under `--brief`, the tools that only read also take `page` and `whole`.
pub fn list(is_brief: bool) -> Vec<Tool> {
    let mut tools = all(is_brief);
    for tool in tools.iter_mut().filter(|tool| is_brief && only_reads(tool)) {
        let properties = Arc::make_mut(&mut tool.input_schema).entry("properties").or_insert(json!({}));
        properties["page"] =
            json!({"type": "integer", "minimum": 1, "description": "A later page of a result that was cut."});
        properties["whole"] =
            json!({"type": "boolean", "description": "Leave nothing out, however long the result is."});
    }
    tools
}

fn only_reads(tool: &Tool) -> bool {
    tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true))
}

/// Takes `page` and `whole` out of a call's arguments, and returns the flag for them.
pub fn brevity(name: &str, input: &mut JsonObject) -> Result<Option<String>, String> {
    if !all(true).iter().any(|tool| tool.name == name && only_reads(tool)) {
        return Ok(Some("--brief".to_owned()));
    }
    match (input.remove("page").unwrap_or_default(), input.remove("whole").unwrap_or_default()) {
        (_, Value::Bool(true)) => Ok(None),
        (Value::Null, Value::Null | Value::Bool(false)) => Ok(Some("--brief".to_owned())),
        (Value::Number(page), Value::Null | Value::Bool(false)) => Ok(Some(format!("--page={page}"))),
        _ => {
            Err("The arguments do not fit the tool's schema: `page` is a number, and `whole` true or false.".to_owned())
        }
    }
}

fn all(is_brief: bool) -> Vec<Tool> {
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
        tool::<Paths>(
            "suggest",
            "Proposals that remove dead code or a duplicate. Give one to apply, or only its id.",
            with_list("proposals", json!({"type": "object", "required": [if is_brief { "id" } else { "changeSet" }]})),
            reads(),
        ),
        tool::<Paths>(
            "duplicates",
            "Repeated functions and blocks, with all their places.",
            output_schema::<duplicates::Duplicates>(),
            reads(),
        ),
        tool::<Check>(
            "check",
            "Reviews a git diff for lost API, dangling uses, new dead code and new copies. Use it on edits that did not go through apply.",
            with_list("findings", json!({"type": "object", "required": ["code", "level", "path", "line", "message"]})),
            reads(),
        ),
        tool::<Reach>(
            "reach",
            "Runs the tests in a scratch copy, and lists the lines of a file that they never run. Ask before you change a file.",
            output_schema::<engine::Reach>(),
            reads(),
        ),
        tool::<Apply>(
            "apply",
            "Applies a change set, and keeps it only if it is simpler, leaves tests and public API alone, and passes the tests. Otherwise the files stay as they were, and `hint` says what to send instead.",
            output_schema::<engine::Report>(),
            writes(true),
        ),
        tool::<Sift>(
            "sift",
            "Edit freely, then call this once. It cuts the work in the tree into parts, and says which are simpler and do what the old code did. The files stay as they are.",
            output_schema::<engine::Report>(),
            writes(false),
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
            let (top, since) = (
                format!("--top={}", it.top.unwrap_or(RANKED)),
                format!("--since={}", it.since.unwrap_or(rank::Since::default().text)),
            );
            with_paths([in_program("rank"), vec![top, since]].concat(), it.paths)
        }),
        "refs" => read(input).and_then(|it: Refs| with_paths(in_program("refs"), vec![it.target])),
        "why" => read(input).and_then(|it: Refs| with_paths(in_program("why"), vec![it.target])),
        "suggest" => read(input)
            .and_then(|it: Paths| with_paths([in_program("suggest"), policy.rewriting.clone()].concat(), it.paths)),
        "duplicates" => read(input).and_then(|it: Paths| with_paths(words(&["duplicates"]), it.paths)),
        "check" => read(input).map(|it: Check| {
            let flags = it
                .base
                .map(|base| format!("--base={base}"))
                .into_iter()
                .chain(it.staged.then(|| "--staged".to_owned()));
            (in_program("check").into_iter().chain(flags).collect(), String::new())
        }),
        "reach" => read(input).and_then(|it: Reach| {
            with_paths([words(&["reach", &policy.checks_flag()?]), policy.trials.clone()].concat(), vec![it.path])
        }),
        "apply" => read(input).and_then(|it: Apply| {
            let validate = policy.checks_flag()?;
            let mode = if it.dry_run { "--dry-run" } else { "--fail-fast" };
            let proposal = it.proposal.as_str().map_or_else(|| it.proposal.to_string(), str::to_owned);
            if it.id.is_some() != it.proposal.is_null() {
                return Err("Give either a proposal, or the id of one from suggest.".to_owned());
            }
            let id = Vec::from_iter(it.id.map(|id| format!("--id={id}")));
            // To `apply`, coverage would stand for what the tests run.
            let program = policy.program.iter().filter(|flag| !flag.starts_with("--coverage=")).cloned().collect();
            let split = Vec::from_iter(it.split.then(|| "--split".to_owned()));
            let flags = [id, split, policy.gates.clone(), policy.trials.clone(), program].concat();
            Ok(([words(&["apply", "--wait", mode, &validate]), flags].concat(), proposal))
        }),
        "sift" => read(input).and_then(|it: Sift| {
            let limit = policy.trials.iter().filter(|flag| flag.starts_with("--validate-timeout-ms=")).cloned();
            let named = [("base", it.base), ("branch", it.branch)]
                .into_iter()
                .filter_map(|(flag, value)| Some(format!("--{flag}={}", value?)));
            Ok((
                in_program("sift")
                    .into_iter()
                    .chain(["--wait".to_owned(), policy.checks_flag()?])
                    .chain(limit)
                    .chain(named)
                    .collect(),
                String::new(),
            ))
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
