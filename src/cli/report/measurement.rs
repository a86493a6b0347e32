//! What `measure` prints as JSON.

use serde::Serialize;

use crate::judge::gate::metric::Totals;
use crate::project::scan::{self, Measured, Scan, Skipped};
use crate::syntax::facts::Function;

pub fn total(scan: &Scan) -> Totals {
    scan.files.iter().fold(Totals::default(), |sum, file| sum.plus(&file.metrics))
}

#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Json<'a> {
    total: Totals,
    #[schemars(with = "std::collections::BTreeMap<String, FileJson>")]
    per_file: PerFile<'a>,
    skipped: &'a [Skipped],
}

struct PerFile<'a>(&'a [Measured], scan::Options);

#[derive(Serialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FileJson<'a> {
    language: &'a str,
    sloc: u32,
    cyclomatic: u32,
    exports: u32,
    nesting: u32,
    longest_function: u32,
    parse_errors: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    functions: Option<&'a [Function]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    export_names: Option<&'a [String]>,
}

impl Serialize for PerFile<'_> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|Measured { path, language, metrics }| {
            let file = FileJson {
                language: language.name(),
                sloc: metrics.sloc,
                cyclomatic: metrics.cyclomatic,
                exports: metrics.exports,
                nesting: metrics.nesting,
                longest_function: metrics.longest_function,
                parse_errors: metrics.parse_errors,
                functions: self.1.functions.then_some(&metrics.functions),
                export_names: self.1.export_names.then_some(&metrics.export_names),
            };
            (path, file)
        }))
    }
}

impl<'a> Json<'a> {
    pub fn new(scan: &'a Scan, options: scan::Options) -> Self {
        Json { total: total(scan), per_file: PerFile(&scan.files, options), skipped: &scan.skipped }
    }
}
