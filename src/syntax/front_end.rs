//! What each parser is asked.

use super::facts::Facts;
use super::limits::Unmeasurable;
use super::source::Source;
use super::survey::Survey;
use super::tree::Tree;

/// Reads one language. No parser's types leave it.
pub trait FrontEnd: Sync {
    /// The metrics, and in full detail the outline that the gates compare.
    fn facts(&self, source: Source) -> Result<Facts, Unmeasurable>;

    /// The definitions and uses, and in full detail the tokens and all sites.
    fn survey(&self, source: Source) -> Result<Survey, Unmeasurable>;

    /// The statements and expressions. `None` if the file has a syntax error.
    fn tree(&self, source: Source) -> Option<Tree>;

    /// Whether it reads a few small files sooner than a cache is opened.
    fn is_quick(&self) -> bool {
        true
    }
}
