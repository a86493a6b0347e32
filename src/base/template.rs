//! Fills in templates, such as prompts and generated programs.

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
