//! The texts in `prompts/`.

pub const SIMPLIFY_SYSTEM: &str = include_str!("../../prompts/simplify-system.md");
pub const SIMPLIFY_REQUEST: &str = include_str!("../../prompts/simplify-request.md");
pub const NO_TOOLS: &str = include_str!("../../prompts/no-tools.md");
pub const WRAP_UP: &str = include_str!("../../prompts/wrap-up.md");
pub const REMINDER: &str = include_str!("../../prompts/reminder.md");
pub const REPAIR: &str = include_str!("../../prompts/repair.md");

/// Puts each value in place of its `{name}`, in one pass, so that braces in a value stay as they are.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut pieces = template.split('{');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let known = piece
            .split_once('}')
            .and_then(|(name, rest)| Some((values.iter().find(|(known, _)| *known == name)?.1, rest)));
        let (value, rest) = known.unwrap_or(("{", piece));
        text + value + rest
    })
}
