//! The limits on one file, and how the recursive parsers are kept from overflowing the stack.
//!
//! `screen` refuses absurd nesting cheaply, but only guesses at the syntax. The guarantee is `with_stack`: a parser
//! cannot recurse more often than there are tokens, so it gets address space for that, of which it touches little.

use std::time::Duration;

pub const FILE_BYTES: u64 = 8 << 20;
/// Levels of a syntax tree, and brackets open at once.
pub const DEPTH: usize = 10_000;
/// Bounds the size of a syntax tree, and so the memory for one file.
pub const TOKENS: usize = 1_000_000;
/// Hundreds of steps that tree-sitter may take while it recovers from errors.
pub const RECOVERY_STEPS: usize = 300;
/// For tree-sitter, whose error recovery can take very long.
pub const PARSE_TIME: Duration = Duration::from_secs(10);
/// The stack that lets a thread parse most files without mapping another.
pub const THREAD_STACK: usize = 64 << 20;

/// Tokens with no separator between them, nor a line end that could close a statement.
const CHAIN: usize = 100_000;
/// Open levels that cost nothing, and how many bytes the others may have the parser read again.
const FREE_LEVELS: usize = 100;
const REREAD_BYTES: usize = 4 << 20;
/// Smaller files cannot cost much, however they nest.
const SCREEN_FROM_BYTES: usize = 64 << 10;
/// Stack for each token: over twice the largest frame cycle that the parsers have.
const STACK_PER_TOKEN: usize = if cfg!(debug_assertions) { 8 << 10 } else { 2 << 10 };
const STACK_BASE: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unmeasurable {
    #[error("it is larger than {} MiB", FILE_BYTES >> 20)]
    TooLarge,
    #[error("it has more than {TOKENS} tokens")]
    TooManyTokens,
    #[error("it has so many syntax errors that the parser gave up")]
    TooBroken,
    #[error("it is not text")]
    Binary,
    #[error("it is XML, and no code")]
    Xml,
    #[error("its syntax nests deeper than {DEPTH} levels")]
    TooDeep,
    #[error("parsing it takes longer than {} s", PARSE_TIME.as_secs())]
    TooSlow,
    #[error("it nests arrows, brackets or `<` so deeply that the parser would backtrack for too long")]
    Backtracks,
    #[error("the parser failed on it")]
    ParserFailed,
}

/// Runs `parse` on a stack that no nesting in `text` can overflow.
pub fn with_stack<T>(text: &str, parse: impl FnOnce() -> T) -> T {
    let need = |tokens: usize| STACK_BASE + tokens * STACK_PER_TOKEN;
    if stacker::remaining_stack().is_some_and(|remaining| remaining >= need(text.len())) {
        return parse();
    }
    let size = need(openers(text.as_bytes()));
    stacker::maybe_grow(size, size, parse)
}

/// An upper bound on the tokens that can open a level: all but white space, closers, separators and a word's tail.
fn openers(bytes: &[u8]) -> usize {
    let opens = |(before, byte): (&u8, &u8)| {
        let word_tail = before.is_ascii_alphabetic() & byte.is_ascii_alphanumeric();
        u32::from(!word_tail & !matches!(byte, b' ' | b'\t' | b'\n' | b')' | b']' | b'}' | b',' | b';'))
    };
    1 + bytes.iter().zip(bytes.iter().skip(1)).map(opens).sum::<u32>() as usize
}

/// Refuses text that nests too deeply both as raw bytes and with strings and comments skipped, as either reading
/// alone misjudges some real files.
pub fn screen(text: &str, line_comment: &str) -> Result<(), Unmeasurable> {
    let deep = |comment| nests_deeply(text.as_bytes(), comment);
    if text.len() >= SCREEN_FROM_BYTES && deep(None) && deep(Some(line_comment.as_bytes())) {
        return Err(Unmeasurable::TooDeep);
    } else if text.len() > TOKENS && tokens(text.as_bytes(), line_comment.as_bytes()) > TOKENS {
        return Err(Unmeasurable::TooManyTokens);
    }
    Ok(())
}

/// Words, signs, strings and comments.
fn tokens(bytes: &[u8], line_comment: &[u8]) -> usize {
    let (mut count, mut at, mut in_word) = (0, 0, false);
    while let Some(&byte) = bytes.get(at) {
        let word = byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        count += usize::from(!(byte.is_ascii_whitespace() || (word && in_word)));
        (at, in_word) = (at + inert_length(&bytes[at..], line_comment).unwrap_or(1), word);
    }
    count
}

fn nests_deeply(bytes: &[u8], line_comment: Option<&[u8]>) -> bool {
    let (mut brackets, mut chain, mut at, mut in_word) = (0usize, 0, 0, false);
    while let Some(&byte) = bytes.get(at) {
        if let Some(length) = line_comment.and_then(|comment| inert_length(&bytes[at..], comment)) {
            at += length;
            continue;
        }
        let word = byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii();
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' => brackets = brackets.saturating_sub(1),
            b'}' => (brackets, chain) = (brackets.saturating_sub(1), 0),
            b',' | b';' => chain = 0,
            b'\n' if !bytes[..at].last().is_some_and(|last| b"-+~!<:?=>.*&|".contains(last)) => chain = 0,
            b' ' | b'\t' => {}
            _ => chain += usize::from(!(word && in_word)),
        }
        if brackets > DEPTH || chain > CHAIN {
            return true;
        }
        (at, in_word) = (at + 1, word);
    }
    false
}

/// Refuses JavaScript on which oxc would take quadratic time and memory, as it cannot be cancelled. It reads
/// `a<b<c<…`, `(a = (b = …` and `a ? (b) : c => …` again for each level that is open.
pub fn screen_backtracking(text: &str) -> Result<(), Unmeasurable> {
    let code = || {
        let (mut rest, mut code) = (text.as_bytes(), Vec::new());
        while let Some(&byte) = rest.first() {
            let inert = inert_length(rest, b"//");
            code.extend(inert.is_none().then_some(byte));
            rest = rest.get(inert.unwrap_or(1)..).unwrap_or_default();
        }
        code
    };
    if backtracks(text.as_bytes()) && backtracks(&code()) { Err(Unmeasurable::Backtracks) } else { Ok(()) }
}

/// Counts by the block, which vectorises.
fn backtracks(bytes: &[u8]) -> bool {
    const BLOCK: usize = 128;
    let (mut round, mut angle, mut conditions, mut cost) = (0usize, 0usize, 0, 0);
    for block in bytes.as_chunks::<BLOCK>().0 {
        let count = |wanted: u8| usize::from(block.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>());
        round = (round + count(b'(')).saturating_sub(count(b')'));
        (angle, conditions) = match count(b';') + count(b'}') {
            0 => {
                let closers = count(b'>');
                ((angle + count(b'<')).saturating_sub(closers), conditions + count(b'?').min(closers))
            }
            _ => (0, 0),
        };
        cost += BLOCK * (round + angle + conditions).saturating_sub(FREE_LEVELS);
    }
    cost > REREAD_BYTES
}

/// The length of the comment, string or escape that `rest` starts with.
fn inert_length(rest: &[u8], line_comment: &[u8]) -> Option<usize> {
    let through = |from: usize, end: &[u8]| {
        memchr::memmem::find(&rest[from..], end).map_or(rest.len(), |at| from + at + end.len())
    };
    match rest {
        [b'\\', _, ..] => Some(2),
        [b'/', b'*', ..] => Some(through(2, b"*/")),
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => Some(through(3, &rest[..3])),
        [quote @ (b'"' | b'\'' | b'`'), ..] => {
            let mut at = 1;
            while let Some(byte) = rest.get(at).filter(|&&byte| byte != *quote && (byte != b'\n' || *quote == b'`')) {
                at += if *byte == b'\\' { 2 } else { 1 };
            }
            Some(at + usize::from(rest.get(at) == Some(quote)))
        }
        _ if rest.starts_with(line_comment) => Some(memchr::memchr(b'\n', rest).unwrap_or(rest.len())),
        _ => None,
    }
}
