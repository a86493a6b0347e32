//! Rust as tokens. Unlike the parser's tree, they also show what stands inside a macro.

use ra_ap_parser::SyntaxKind::{self, *};
use ra_ap_parser::{Edition, LexedStr};

/// Each sign is a token of its own, so `::` is two.
#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub kind: SyntaxKind,
    pub text: &'a str,
    pub start: usize,
}

impl Token<'_> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }
}

/// Without comments and white space.
pub fn tokens(text: &str) -> Vec<Token<'_>> {
    let lexed = LexedStr::new(Edition::Edition2021, text);
    let token =
        |index| Token { kind: lexed.kind(index), text: &text[lexed.text_range(index)], start: lexed.text_start(index) };
    (0..lexed.len()).map(token).filter(|token| !token.kind.is_trivia()).collect()
}

/// Whether the tokens start with these texts.
pub fn starts_with(tokens: &[Token], texts: &[&str]) -> bool {
    tokens.iter().take(texts.len()).map(|token| token.text).eq(texts.iter().copied())
}

/// The last name of the path that the tokens start with, and the tokens after it.
pub fn split_path<'t, 'a>(mut tokens: &'t [Token<'a>]) -> Option<(&'a str, &'t [Token<'a>])> {
    while tokens.len() > 3 && starts_with(&tokens[1..], &[":", ":"]) && tokens[3].kind == IDENT {
        tokens = &tokens[3..];
    }
    let (name, rest) = tokens.split_first()?;
    if name.kind == IDENT { Some((name.text, rest)) } else { None }
}

/// What a file says about modules.
#[derive(Default)]
pub struct ModuleLines<'a> {
    /// The names of `mod x;`, for those that other crates cannot see.
    pub private: Vec<&'a str>,
    /// And for those that they may see.
    pub public: Vec<&'a str>,
    /// The names in all re-exports, and in the imports that give something another name.
    pub reexported: Vec<&'a str>,
    /// A macro's argument is re-exported, and that may be any name.
    pub reexports_argument: bool,
}

pub fn module_lines(text: &str) -> ModuleLines<'_> {
    let (tokens, mut lines) = (tokens(text), ModuleLines::default());
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        // In a macro, `$visibility` may be `pub`.
        let is_public = matches!(tokens[..at], [.., Token { kind: PUB_KW, .. }] | [.., Token { kind: DOLLAR, .. }, _]);
        at += 1;
        match (token.kind, &tokens[at..]) {
            (MOD_KW, [name, end, ..]) if end.kind == SEMICOLON && is_public => lines.public.push(name.text),
            (MOD_KW, [name, end, ..]) if end.kind == SEMICOLON => lines.private.push(name.text),
            // `use<'a>` is a bound.
            (USE_KW, rest) if !starts_with(rest, &["<"]) => {
                let paths = &rest[..rest.iter().position(|it| it.kind == SEMICOLON).unwrap_or(rest.len())];
                if is_public || paths.iter().any(|it| it.kind == AS_KW) {
                    lines.reexported.extend(paths.iter().filter(|it| it.kind == IDENT).map(|it| it.text));
                    lines.reexports_argument |=
                        paths.windows(2).any(|it| it[0].kind == DOLLAR && it[1].kind != CRATE_KW);
                }
            }
            _ => {}
        }
    }
    lines
}

/// The files that `#[path = "…"]` and `include!("…")` name.
pub fn mounted_files(text: &str) -> Vec<&str> {
    let (tokens, mut files) = (tokens(text), Vec::new());
    for (at, token) in tokens.iter().enumerate().filter(|(_, token)| token.kind == STRING) {
        let follows = |texts: &[&str]| at >= texts.len() && starts_with(&tokens[at - texts.len()..], texts);
        let file = token.text.trim_start_matches('r').trim_matches(['#', '"']);
        if file.ends_with(".rs") && (follows(&["path", "="]) || follows(&["include", "!", "("])) {
            files.push(file);
        }
    }
    files
}
