//! The tokens around a branch that are only there for the code in it. They go when all of that does.
//!
//! ```python
//! if TYPE_CHECKING:             # the frame
//!     from shop import Cart     # the branch
//! ```

use std::ops::Range;

use super::survey::{Part, Survey};
use super::surveyor::is_word;

const COMPARISONS: [&str; 13] = ["==", "!=", "===", "!==", "<", ">", "<=", ">=", "&&", "||", "!", "(", ")"];

/// A block, by the indices of its tokens.
pub struct Block {
    /// Its `{`, or the `:` before it.
    pub opening: usize,
    pub inside: Range<usize>,
    /// After its `}`, if it has one.
    pub end: usize,
}

impl Survey {
    /// The block that holds just the tokens `inside`, if there is one.
    pub fn block_of(&self, inside: Range<usize>) -> Option<Block> {
        let opening = inside.start.checked_sub(1).filter(|_| !inside.is_empty())?;
        let is_closed = inside.end < self.tokens.len() && self.token(inside.end) == "}";
        let is_indented = || self.sites.iter().any(|it| it.part == Part::Block && self.tokens_in(&it.span) == inside);
        match self.token(opening) {
            "{" if is_closed => Some(Block { opening, end: inside.end + 1, inside }),
            ":" if is_indented() => Some(Block { opening, end: inside.end, inside }),
            _ => None,
        }
    }

    /// The block that the token `opening` starts.
    pub fn block_at(&self, opening: usize) -> Option<Block> {
        let first = self.tokens.get(opening + 1)?.start;
        if self.token(opening) == ":" {
            let site = self.sites.iter().find(|it| it.part == Part::Block && it.span.start == first)?;
            return self.block_of(self.tokens_in(&site.span));
        }
        let mut depth = 0;
        let is_closing = |&token: &usize| {
            depth += i32::from(matches!(self.token(token), "{" | "${")) - i32::from(self.token(token) == "}");
            depth == 0
        };
        self.block_of(opening + 1..(opening..self.tokens.len()).find(is_closing)?)
    }

    /// The first token of an `else`, or of an `if` that has none and whose condition only compares names.
    pub fn frame_start(&self, block: &Block) -> Option<usize> {
        let last = block.opening.checked_sub(1)?;
        if self.token(last) == "else" {
            return Some(last);
        }
        let is_for_types = self.token(last) == "TYPE_CHECKING";
        let is_plain = |token: usize| {
            let (text, is_called) = (self.token(token), self.token(token + 1) == "(");
            let is_name =
                text.chars().all(is_word) && !matches!(text, "in" | "await" | "yield" | "let" | "new" | "delete");
            (is_name && !is_called) || COMPARISONS.contains(&text) || (text == "." && is_for_types)
        };
        let start =
            (0..=last).rev().take(16).find(|&token| matches!(self.token(token), "if" | "elif") || !is_plain(token))?;
        let has_else = block.end < self.tokens.len() && matches!(self.token(block.end), "else" | "elif");
        let is_statement =
            || self.sites.iter().any(|it| it.part != Part::Expression && it.span.start == self.tokens[start].start);
        match (self.token(start), start.checked_sub(1).map(|before| self.token(before))) {
            _ if has_else => None,
            ("if", Some("else")) => Some(start - 1),
            ("if" | "elif", _) if is_statement() => Some(start),
            _ => None,
        }
    }

    /// Whether a block is that of a condition or a loop.
    pub fn is_branch(&self, block: &Block) -> bool {
        let line = &self.text[self.lines.span(self.lines.line(self.tokens[block.opening].start))];
        let first = line.split(|c| !is_word(c)).find(|word| !word.is_empty());
        matches!(first, Some("if" | "elif" | "else" | "for" | "while"))
    }
}
