//! Where the whole program is known, translations, styles, templates and assets may lose what nothing uses, and nothing else.

use std::collections::HashSet;

use serde::Serialize;

use super::{Ground, Objection};
use crate::base::error::{Code, Refusal, excerpt};
use crate::graph::index::{Basis, File, Reach, State, SymbolId, View};
use crate::store::change::FileChange;
use crate::syntax::javascript::components::style_elements;
use crate::syntax::resources::{Format, Outline};
use crate::syntax::rewrite;
use crate::syntax::source::Detail;

/// What has gone of such files. It is no code, and is counted apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
pub struct Size {
    pub lines: i64,
    pub bytes: i64,
}

/// A change to such a file.
pub struct Change {
    pub path: String,
    format: Format,
    /// As it was. A component has the script and the markup that the change leaves it.
    pub old: File,
    /// `None` if the file is deleted. Of a component, only its styles.
    new: Option<String>,
    pub size: Size,
}

impl Size {
    pub fn is_zero(&self) -> bool {
        *self == Size::default()
    }

    pub fn plus(self, other: Size) -> Size {
        Size { lines: self.lines + other.lines, bytes: self.bytes + other.bytes }
    }
}

fn styles_of(component: &str) -> String {
    style_elements(component).into_iter().map(|it| format!("{}\n", &component[it.whole])).collect()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty())
}

impl Change {
    /// `None` for a file of another kind, for a new one, and for a script that loses more than keys.
    pub fn of(file: &FileChange) -> Option<Change> {
        let format = Format::of(&file.path).filter(|_| file.before.is_some() && file.before != file.after)?;
        let text = |version| if format == Format::Asset { Some(String::new()) } else { file.text_of(version) };
        let (mut old, mut new) = (text(&file.before)?, text(&file.after)?);
        let length = |version: &Option<Vec<u8>>| version.as_ref().map_or(0, Vec::len) as i64;
        let mut size = Size {
            lines: lines(&new).count() as i64 - lines(&old).count() as i64,
            bytes: length(&file.after) - length(&file.before),
        };
        if format == Format::Component {
            let (old_styles, new_styles) = (styles_of(&old), styles_of(&new));
            if old_styles == new_styles || file.after.is_none() {
                return None;
            }
            size = Size {
                lines: lines(&new_styles).count() as i64 - lines(&old_styles).count() as i64,
                bytes: new_styles.len() as i64 - old_styles.len() as i64,
            };
            let without_styles: Vec<_> = style_elements(&new).into_iter().map(|it| (it.whole, String::new())).collect();
            (old, new) = (format!("{}\n{old_styles}", rewrite::apply(&new, &without_styles)), new_styles);
        }
        let old = File::of_text(&file.path, file.language(), &old, Detail::Full);
        let change = Change { path: file.path.clone(), format, old, new: file.after.as_ref().map(|_| new), size };
        let is_code = file.language().is_some() && (file.after.is_none() || !change.is_only(&change.lost_names()));
        if is_code { None } else { Some(change) }
    }

    pub fn is_deleted(&self) -> bool {
        self.new.is_none()
    }

    /// Whether the gates on code must leave the file to this one.
    pub fn is_whole_file(&self) -> bool {
        self.format != Format::Component
    }

    /// The numbers of the names that have fewer pieces afterwards.
    fn lost_names(&self) -> HashSet<usize> {
        let Some(old) = self.old.outline() else { return HashSet::new() };
        let new = match &self.new {
            // Whether its styles are scoped depends on the markup.
            Some(styles) if self.format == Format::Component => {
                let markup = if self.old.survey.text.contains("<template") { "<template></template>\n" } else { "" };
                self.format.outline(&self.path, &format!("{markup}{styles}"))
            }
            Some(text) => self.format.outline(&self.path, text),
            None => Some(Outline::default()),
        };
        let Some(new) = new else { return HashSet::new() };
        let (before, after) = (old.piece_counts(), new.piece_counts());
        (0..old.names.len()).filter(|it| new.find(&old.names[*it]).map_or(0, |it| after[it]) < before[*it]).collect()
    }

    /// Whether the change does nothing but take out these names. Blank lines may differ.
    fn is_only(&self, names: &HashSet<usize>) -> bool {
        let (Some(outline), Some(new)) = (self.old.outline(), &self.new) else { return false };
        let mut expected = outline.without(&self.old.survey.text, &|name| names.contains(&name));
        if self.format == Format::Component {
            expected = styles_of(&expected);
        }
        let is_comment = |line: &&str| {
            self.format != Format::Catalogue
                && line.trim_start().starts_with("/*")
                && line.find("*/") == Some(line.len() - 2)
        };
        !names.is_empty() && lines(&expected).filter(|it| !is_comment(it)).eq(lines(new).filter(|it| !is_comment(it)))
    }
}

/// `view` has the code as the change leaves it, and the `old` of each of `changes`. `is_new` says whether the change adds a
/// file of this name, or a name of this text, to which a loose spelling may lead instead.
pub fn objections(changes: &[Change], view: &View, is_new: &dyn Fn(&str) -> bool) -> Vec<Objection> {
    let mut removals = Vec::new();
    for change in changes {
        let (file, lost) = (view.file_id(&change.old), change.lost_names());
        let mut nodes = Vec::new();
        for resource in &view.resources().names {
            let own = resource.places.iter().filter(|(place, number)| Some(*place) == file && lost.contains(number));
            nodes.extend(own.map(|(_, number)| (*number, resource.id)));
        }
        let whole = file.filter(|id| change.new.is_none() && view.resources().files.contains_key(id));
        removals.push((change, whole, nodes));
    }
    let candidates = removals.iter().flat_map(|(_, whole, nodes)| nodes.iter().map(|(_, id)| *id).chain(*whole));
    let reach = view.reach(&[], &Vec::from_iter(candidates), |_, _| false);
    let mut found = Vec::new();
    for (change, whole, nodes) in removals {
        if let Some(id) = whole {
            let is_replaced = is_new(crate::base::paths::file_name(&change.path));
            found.extend(still_used(view, &reach, id, [&change.path, &change.path], is_replaced));
            continue;
        }
        let dead = nodes.iter().filter(|(_, id)| reach.is_dead(*id)).map(|(number, _)| *number).collect();
        if change.is_only(&dead) {
            continue;
        }
        let used = nodes.iter().filter_map(|(number, id)| {
            let name = &change.old.outline()?.names[*number].text;
            still_used(
                view,
                &reach,
                *id,
                [&format!("`{}` ({})", excerpt(name, 100), change.path), &change.path],
                is_new(name),
            )
        });
        let before = found.len();
        found.extend(used.take(20));
        if found.len() == before {
            let message = format!("{} is in no supported language, and loses more than what nothing uses", change.path);
            let hint = "With --whole-program, unused keys, styles, templates and assets can go. Send any other change without --require-simplify.";
            let refusal = Refusal::new(Code::SimplifyUnknownLanguage, message, hint);
            found.push(Objection { path: change.path.clone(), line: 1, refusal, ground: Ground::Possible });
        }
    }
    found
}

/// `None` if the node is dead. `what` names it, and `home` is its file.
fn still_used(
    view: &View,
    reach: &Reach,
    id: SymbolId,
    [what, home]: [&str; 2],
    is_replaced: bool,
) -> Option<Objection> {
    let live = view.uses_of_node(id).filter(|edge| !reach.is_dead(edge.from));
    let edge = live
        .min_by_key(|edge| (edge.basis != Basis::Resolved, edge.guess().is_some()))
        .filter(|_| !reach.is_dead(id))?;
    let is_certain = edge.basis == Basis::Resolved && !is_replaced && matches!(reach.state(edge.from), State::Live);
    let (path, line, cause, hint) = match (view.resources().spelled_at(edge.from, id), edge.guess()) {
        (Some((path, line)), _) => (
            path,
            line,
            format!("is still used at {path}:{line}"),
            "Keep it, or remove that use in the same change.".to_owned(),
        ),
        (None, Some(guess)) => {
            let hint = format!("Keep it. If you know better, pass --dismiss {}.", guess.id);
            (guess.path.as_str(), guess.line.unwrap_or(1), format!("counts as used: {}", guess.reason), hint)
        }
        (None, None) => {
            let reason = edge.hold.as_ref().map_or("code names it", |it| &it.reason);
            (
                home,
                1,
                format!("counts as used: {reason}"),
                "Keep it, or remove it without --require-simplify.".to_owned(),
            )
        }
    };
    let refusal = Refusal::new(Code::SimplifyDanglingReference, format!("{what} {cause}"), hint);
    Some(Objection {
        path: path.to_owned(),
        line,
        refusal,
        ground: if is_certain { Ground::Seen } else { Ground::Possible },
    })
}
