//! Private functions that only hand their arguments on, and have one caller.

use super::{Cut, Finding, Reason, Suggester, is_test_code};
use crate::analysis::survey::{How, Kind, Level, Part, Visibility, covers};
use crate::index::{File, Item};
use crate::language::references::Modules;

pub fn find<'a>(suggester: &Suggester<'a>, file: &'a File) -> Vec<Finding<'a>> {
    let is_plain = |it: &Item| {
        it.kind == Kind::Function
            && it.level == Level::Module
            && it.marks.is_empty()
            && it.visibility < Visibility::Internal
    };
    // In an example, the shape of the code is the point.
    file.items()
        .filter(|_| !file.path.split('/').any(|part| part == "examples"))
        .filter(is_plain)
        .filter_map(|item| finding(suggester, item))
        .collect()
}

/// `a.b` for a function whose whole body is `return a.b(<its parameters>)`, and how many those are.
fn callee(item: Item<'_>) -> Option<(&str, usize)> {
    let survey = &item.file.survey;
    let tokens = survey.tokens_in(&item.extent);
    (tokens.len() < 80).then_some(())?;
    let mut statements = survey.sites.iter().filter(|it| it.part == Part::Statement && covers(&item.extent, &it.span));
    let body = survey.tokens_in(&statements.next().filter(|_| statements.next().is_none())?.span);
    let is_special =
        |token| matches!(survey.token(token), "=" | "*" | "**" | "..." | "async" | "unsafe" | "?" | "<" | "/");
    if (tokens.start..body.start).any(is_special) {
        return None;
    }
    let words: Vec<_> = body.clone().map(|token| survey.token(token)).collect();
    // In Rust the value needs no `return`, and a `;` would drop it.
    let skipped = usize::from(words.first() == Some(&"return"));
    (skipped == 1 || (item.file.table().modules == Modules::Tree && words.last() != Some(&";"))).then_some(())?;
    let open = words.iter().position(|word| *word == "(")?;
    let is_path = open > skipped
        && words[skipped..open].iter().enumerate().all(|(index, word)| {
            if index % 2 == 0 { word.chars().all(|c| c.is_alphanumeric() || c == '_') } else { *word == "." }
        });
    let parameters: Vec<_> =
        survey.definitions.iter().filter(|it| it.owner == Some(item.index)).map(|it| it.name.as_str()).collect();
    let passes_all = words[open..].concat().trim_end_matches(';') == format!("({})", parameters.join(","));
    let path = &survey.text[survey.tokens[body.start + skipped].start..survey.tokens[body.start + open].start];
    (is_path
        && passes_all
        && !parameters.contains(&words[skipped])
        && !matches!(words[skipped], "this" | "eval" | "super" | "locals"))
    .then_some((path, parameters.len()))
}

/// How many plain arguments the call whose name is at `at` has.
fn arguments(file: &File, at: usize) -> Option<usize> {
    let survey = &file.survey;
    let name = survey.tokens_in(&(at..at + 1)).start;
    (name > 0
        && survey.tokens.get(name)?.start == at
        && survey.token(name - 1) != "new"
        && survey.text[survey.tokens[name].end..].starts_with('('))
    .then_some(())?;
    let (mut depth, mut count, mut starts) = (0, 0, true);
    for word in (name + 2..survey.tokens.len()).map(|token| survey.token(token)) {
        match word {
            ")" if depth == 0 => return Some(count),
            "=" | "..." if depth == 0 => return None,
            "*" | "**" if starts => return None,
            _ => {}
        }
        count += usize::from(starts);
        depth += i32::from(matches!(word, "(" | "[" | "{")) - i32::from(matches!(word, ")" | "]" | "}"));
        starts = word == "," && depth == 0;
    }
    None
}

fn finding<'a>(suggester: &Suggester<'a>, item: Item<'a>) -> Option<Finding<'a>> {
    let (file, modules) = (item.file, item.file.table().modules);
    let (callee, parameters) = callee(item)?;
    let mut users = suggester.view.users(item);
    let user = users.next().filter(|_| users.next().is_none())?;
    let at = user.mention.at;
    let is_call = user.file.path == file.path
        && matches!(user.mention.how, How::Name(_))
        && !item.extent.contains(&at)
        && arguments(file, at) == Some(parameters);
    // It must mean the same at the caller. Where there are types, a function from elsewhere may be generic.
    let is_in_scope = |it: &Item| it.owner().is_none_or(|owner| owner.extent.contains(&at));
    let meanings: Vec<_> =
        file.items().filter(|it| callee.split('.').next() == Some(&it.name)).filter(is_in_scope).collect();
    let is_typed = matches!(modules, Modules::Tree | Modules::Folders);
    let is_same = meanings
        .iter()
        .all(|it| it.level == Level::Module && it.owner == item.owner && (user.mention.within.is_some() || it.at < at))
        && (!is_typed || meanings.iter().any(|it| it.kind == Kind::Function && it.name == callee));
    let is_private = !item.ambient || modules == Modules::Folders;
    let is_private = is_private && (modules != Modules::Dotted || item.name.starts_with('_'));
    // `allowed.includes` says less than the wrapper's name does.
    let names_function = callee.matches('.').count() <= usize::from(meanings.iter().all(|it| it.kind == Kind::Import));
    let is_alone = file.items().filter(|it| it.name == item.name).count() == 1;
    (is_call
        && names_function
        && is_same
        && is_private
        && is_alone
        && suggester.view.is_inert(item)
        && !suggester.is_kept(item)
        && !is_test_code(file, user.mention.within))
    .then(|| Finding {
        reason: Reason::Wrapper,
        summary: format!("{}:{}: `{}` only calls `{callee}`, for one caller", file.path, item.line(), item.name),
        cuts: vec![Cut::Definition(item), Cut::Rewrite(file, at..at + item.name.len(), callee.to_owned())],
    })
}
