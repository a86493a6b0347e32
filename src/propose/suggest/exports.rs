//! Exports that only their own file uses.
//!
//! ```js
//! export const RATE = 3;              →    const RATE = 3;
//! export const fee = (n) => n * RATE;      export const fee = (n) => n * RATE;
//! ```

use super::{Cut, Finding, Reason, Suggester};
use crate::graph::index::{File, Item};
use crate::syntax::survey::{Access, Kind, Level, Visibility};

const KEYWORD: &str = "export ";

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    let is_exported = |item: &Item| {
        item.level == Level::Module
            && item.visibility == Visibility::Internal
            && matches!(item.kind, Kind::Function | Kind::Type | Kind::Variable)
            && !item.is_default_export
            && file.survey.text[item.group.start..].starts_with(KEYWORD)
    };
    let exported: Vec<_> = file.items().filter(is_exported).collect();
    let mut findings = Vec::new();
    for &item in &exported {
        // Overloads, merged declarations and `const a = 1, b = 2` share their fate.
        let is_shared =
            |other: &Item| other.index != item.index && (other.binding == item.binding || other.group == item.group);
        // A declaration file for another export would have to name the type.
        let is_in_export = |at: usize| exported.iter().any(|it| it.index != item.index && it.extent.contains(&at));
        let mut uses = file.uses_of(&item.name).iter();
        let is_type_of_export =
            uses.any(|it| (item.kind == Kind::Type || it.access == Access::Type) && is_in_export(it.at));
        if is_type_of_export || !suggester.view.is_used_only_at_home(item) || suggester.is_kept(item) {
            continue;
        }
        if !file.items().any(|other| other.level == Level::Module && is_shared(&other)) {
            let summary = format!("{}: `{}` is exported, and used only here", file.place(item.at), item.name);
            let keyword = item.group.start..item.group.start + KEYWORD.len();
            findings.push(Finding::dead(
                Reason::UnusedExport,
                summary,
                vec![Cut::Rewrite(file, keyword, String::new())],
            ));
        }
    }
    findings
}
